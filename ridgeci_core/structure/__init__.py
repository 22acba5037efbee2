"""Stage 7: the catalogue of the significant ridge: a graph of filaments, or a list of planar walls."""
