"""Data and texts that ship with the app."""
