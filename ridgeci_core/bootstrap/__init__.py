"""The bootstrap: replicates of the density estimate, and the suprema of their deviations."""
