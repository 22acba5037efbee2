"""The confidence region: membership, polygons, the boundary surface and widths."""
