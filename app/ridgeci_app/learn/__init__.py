"""Interactive lessons, whose steps run in a separate explorer. They are defined in assets/lessons."""
