"""Detect causes of wrong results in the data, and correct for them."""
