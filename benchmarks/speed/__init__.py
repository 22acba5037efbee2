"""Timings of every feature through Python, the command line and the browser."""
