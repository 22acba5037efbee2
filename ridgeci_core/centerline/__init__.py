"""Fit the curves and surfaces about which the points scatter, with their sampling errors."""
