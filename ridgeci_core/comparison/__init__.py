"""The comparison of two samples on the paths of their pooled data."""
