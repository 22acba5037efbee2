"""Matplotlib rendering of the layers and panels that `maps` describes."""
