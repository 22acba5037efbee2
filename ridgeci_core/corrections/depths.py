"""Detect the default depths that a seismic network assigns to events whose depth it cannot determine."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.sample.sample import MIN_POINTS


@dataclass(frozen=True)
class DefaultDepthTuning:
    """Constants of `find_default_depths`."""

    min_count: int = 15
    """A default depth has at least this many rows."""
    min_fraction: float = 0.01
    """It also has at least this fraction of all rows."""
    min_distinct_count: int = 20
    """With fewer distinct depths, a frequent one may be a thin layer on a coarse scale."""
    neighbor_fraction: float = 0.1
    """A depth is compared with the distinct depths that hold this fraction of the rows on each side of it."""
    min_count_ratio: float = 4
    """Lower bound on its count over the second largest among those. The largest may be another default."""


DEFAULT_DEPTH_TUNING = DefaultDepthTuning()


def find_default_depths(depths: Array, tuning: DefaultDepthTuning = DEFAULT_DEPTH_TUNING) -> Array:
    """Return the values among the (n,) finite `depths` that are far more frequent than rounding explains.

    Parameters
    ----------
    depths : ndarray of shape (n,)
    tuning : DefaultDepthTuning

    Returns
    -------
    ndarray
        In ascending order. It is empty if too few rows for an analysis have other depths.
    """
    ordered = np.sort(depths)
    min_count = max(tuning.min_count, int(tuning.min_fraction * len(ordered)))
    if not (ordered[min_count - 1 :] == ordered[: max(len(ordered) - min_count + 1, 0)]).any():
        return ordered[:0]
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    counts = np.diff(starts, append=len(ordered))
    if len(counts) < tuning.min_distinct_count:
        return ordered[:0]
    neighbor_row_count = tuning.neighbor_fraction * len(ordered)
    indices = []
    for index in np.flatnonzero(counts >= min_count):
        low = np.searchsorted(starts, starts[index] - neighbor_row_count, side="right") - 1
        high = np.searchsorted(starts, starts[index] + counts[index] + neighbor_row_count)
        neighbor_counts = np.r_[
            counts[max(min(low, index - 2), 0) : index], counts[index + 1 : max(high, index + 3)]
        ]
        if counts[index] >= tuning.min_count_ratio * np.partition(neighbor_counts, -2)[-2]:
            indices.append(index)
    return ordered[starts[indices]] if len(ordered) - counts[indices].sum() >= MIN_POINTS else ordered[:0]


def describe_default_depths(row_count: int, values: Array) -> str:
    """Return the message for `row_count` rows that are left out because their depth is one of `values`."""
    value_text = " or ".join(f"{value:.10g}" for value in values)
    return (
        f"{row_count:,} rows are left out because their depth is exactly {value_text}: a network's default "
        "depth, which would make a flat wall."
    )
