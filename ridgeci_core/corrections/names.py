"""The names of the automatic corrections."""

from collections.abc import Collection

from ridgeci_core.errors import require

CORRECTIONS = ("tracks", "stops", "depths", "fingers", "rounding", "edges", "layer")
"""Every correction, in the order in which they are applied."""
DEPTH_CORRECTIONS = ("depths", "layer")
"""Those that require the third coordinate to be a depth."""


def normalize_corrections(names: Collection[str]) -> tuple[str, ...]:
    """Validate `names`, and return them without repeats, in the order of `CORRECTIONS`."""
    is_valid = isinstance(names, list | tuple | set | frozenset) and all(
        name in CORRECTIONS for name in names
    )
    require(is_valid, "corrections", f"be a list of names among {', '.join(CORRECTIONS)}", names, repr(names))
    return tuple(name for name in CORRECTIONS if name in names)
