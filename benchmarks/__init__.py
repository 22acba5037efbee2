"""Timings and simulation studies. Run each from the repository root as `python -m benchmarks.NAME`."""
