"""Stage 1: validated points, their geometry, and their binned summary."""
