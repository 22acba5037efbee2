"""Stage 6: tests and diagnostics of the estimate: significance, clusters, flatness and sharpness."""
