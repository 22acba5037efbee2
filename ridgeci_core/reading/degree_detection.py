"""Detect longitudes and latitudes in columns without informative names."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DegreeDetectionTuning:
    """Thresholds for recognizing longitudes and latitudes by their values.

    Attributes
    ----------
    sample_size : int
        The maximum number of evenly spaced rows to examine.
    min_valid_fraction : float
        The fraction of points that must lie within ±360 and ±90.
    extent_percentiles : tuple[float, float]
        The percentiles that define the extent of an axis, which excludes outliers.
    min_global_longitude_span : float
        The longitude span of global data, in degrees.
    min_global_latitude : float
        The latitude that global data exceed in both hemispheres, in degrees.
    min_origin_offset : float
        The distance from zero to the extent of regional data on either axis, in degrees.
    min_offset_ratio : float
        That distance as a multiple of the span of the axis.
    min_overlapping_offset_ratio : float
        Replaces `min_offset_ratio` if the extents of the two axes mostly overlap, as is typical of Cartesian
        data.
    """

    sample_size: int = 5_000
    min_valid_fraction: float = 0.95
    extent_percentiles: tuple[float, float] = (1, 99)
    min_global_longitude_span: float = 300
    min_global_latitude: float = 20
    min_origin_offset: float = 5
    min_offset_ratio: float = 0.6
    min_overlapping_offset_ratio: float = 4


_TUNING = DegreeDetectionTuning()


def is_plausible_lon_lat(x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether `x` and `y` are plausibly longitude and latitude.

    The values must be in the valid ranges, and either span the globe or lie far from (0, 0). Cartesian data
    typically start near the origin, are integers, or have similar ranges on both axes.

    Parameters
    ----------
    x : ndarray
        Candidate longitudes, shape (n,).
    y : ndarray
        Candidate latitudes, shape (n,).

    Returns
    -------
    bool
    """
    step = len(x) // _TUNING.sample_size + 1
    points = np.column_stack([x[::step], y[::step]])
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    is_valid = (np.abs(points) <= [360, 90]).all(axis=1)
    if not len(points) or is_valid.mean() < _TUNING.min_valid_fraction or (points == points.round()).all():
        return False
    low, high = np.percentile(points[is_valid], _TUNING.extent_percentiles, axis=0, method="nearest")
    spans = high - low
    if (
        spans[0] > _TUNING.min_global_longitude_span
        and low[1] < -_TUNING.min_global_latitude
        and high[1] > _TUNING.min_global_latitude
    ):
        return bool(low[0] >= 0 or (low[0] >= -180 and high[0] <= 180))
    origin_offsets = np.maximum(np.maximum(low, -high), 0)
    extents_overlap = high.min() - low.max() > (high.max() - low.min()) / 2
    offset_ratio = _TUNING.min_overlapping_offset_ratio if extents_overlap else _TUNING.min_offset_ratio
    return bool((origin_offsets > np.maximum(_TUNING.min_origin_offset, spans * offset_ratio)).any())
