"""Heuristic checks for a sample that needs a window or a different geometry."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.sample.cut_edges import detect_cut_edges


@dataclass(frozen=True)
class ScaleCheckTuning:
    """Constants of `spreads_differ`."""

    max_rows: int = 100_000
    """Larger inputs are subsampled."""
    percentiles: tuple[float, float] = (5, 95)
    """An axis's range is measured between these percentiles, which excludes outliers."""
    max_range_ratio: float = 10
    """Scales are unequal if the largest range exceeds the smallest by more than this factor."""


DEFAULT_SCALE_CHECK_TUNING = ScaleCheckTuning()


def is_truncated(coordinates: Array, *, angular: bool) -> bool:
    """Return whether the sample appears cut at an edge.

    Parameters
    ----------
    coordinates : ndarray of shape (n, d)
    angular : bool
        Whether the first two columns are longitude and latitude in degrees.

    Returns
    -------
    bool
    """
    if detect_cut_edges(coordinates.T[:2], angular=angular):
        return True
    pairs = (coordinates.T[[1, axis]] for axis in range(2, coordinates.shape[1]))
    return any(
        detect_cut_edges(pair / pair.std(axis=1, keepdims=True).clip(1e-300), angular=False) for pair in pairs
    )


def spreads_differ(coordinates: Array, tuning: ScaleCheckTuning = DEFAULT_SCALE_CHECK_TUNING) -> bool:
    """Return whether the columns of `coordinates` have very different ranges.

    Parameters
    ----------
    coordinates : ndarray of shape (n, d)
        NaN, outliers and constant columns are ignored.
    tuning : ScaleCheckTuning

    Returns
    -------
    bool
    """
    subsample = coordinates[:: len(coordinates) // tuning.max_rows + 1]
    low, high = np.nanpercentile(subsample, tuning.percentiles, axis=0)
    ranges = (high - low)[high > low]
    return len(ranges) > 1 and bool(ranges.max() > tuning.max_range_ratio * ranges.min())
