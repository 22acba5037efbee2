"""Automatic bandwidth selection: a constant bandwidth, or a local bandwidth h(x)."""
