"""The coverage lab: an interactive Monte Carlo estimate of the band's coverage at an explorer's settings."""
