"""Run and cache the stages, and present their outputs in the user's coordinates and units."""
