"""Ridge estimation: nonridgeness, a mesh over the support, and the estimated ridge."""
