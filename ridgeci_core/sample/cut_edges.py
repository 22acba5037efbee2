"""Detect the edges at which a catalogue was cut, and build the window that has only those edges.

At a natural boundary the density decays. At a cut, the outermost points are as dense as those behind them,
and they reach one line or circle all along it. The candidates are the sides of the convex hull and the
enclosing circle, so they move with the points under any rotation, translation or change of unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import ConvexHull, QhullError

from ridgeci_core.arrays import Array

_SHELL_COUNT = 100_000  # per mean radius, for the subsample
_QUARTER_SEGMENT_COUNT = 32  # of a circle
_RELATIVE_TOLERANCE = 1e-6  # of the extent; depths that differ by less are equal
_MAX_LONGITUDE_RANGE = 180


@dataclass(frozen=True)
class EdgeTuning:
    """Constants of `detect_cut_edges`.

    A point's *depth* is its distance from a candidate edge. The *rim* is the points of least depth, and its
    *span* is their range along the edge. *Size* is the sample's larger extent, along or across the edge.
    """

    min_rows: int = 400
    """A smaller sample has no detected edge."""
    max_rows: int = 40_000
    """Larger inputs are subsampled."""
    min_rim_count: int = 40
    """The rim has sqrt(n) / 2 points, and at least this many."""
    max_mean_depths: tuple[float, float] = (0.63, 0.6)
    """Upper bounds on the mean depth over the greatest, for the rim and for three times as many points.

    That ratio is 1/2 at a cut, and 2/3 where the density falls linearly to zero.
    """
    bin_count: int = 10
    """The number of bins into which the span is divided."""
    reference_rank: int = 8
    """A bin's reference depth is that of its point of this rank."""
    max_gap_ratio: float = 0.19
    """Upper bound on the median over bins of the least depth over the reference depth; 0.09 at a cut."""
    min_span: float = 0.15
    """Lower bound on span over size. A filament's tip is narrower."""
    max_reference_depth: float = 0.2
    """Upper bound on the median reference depth over the span. Sparser points cannot show a straight edge."""
    full_span: float = 0.76
    """That bound is waived above this span over size, which a round boundary does not reach."""
    min_interior_density: float = 0.1
    """Lower bound on the density behind the edge over the rim's. A denser rim is itself a filament."""
    min_angle_degrees: float = 20
    """Of the hull's sides whose directions differ by less, only the longest is a candidate."""
    open_radius: float = 3.0
    """Where the data are not cut, the window ends at this multiple of their radius."""


DEFAULT_EDGE_TUNING = EdgeTuning()


class CutEdges(NamedTuple):
    """A window that contains every row, and the (k, 2) outward normals of its cuts. k is 0 for a circle."""

    window: shapely.Polygon
    normals: Array


def detect_cut_edges(
    xy: Array, *, angular: bool, tuning: EdgeTuning = DEFAULT_EDGE_TUNING
) -> CutEdges | None:
    """Find the straight or circular edges at which points were cut.

    Parameters
    ----------
    xy : ndarray of shape (2, n)
        Coordinates in a common unit.
    angular : bool
        Whether they are longitudes and latitudes in degrees. Those must span at most half of the longitudes.
    tuning : EdgeTuning

    Returns
    -------
    CutEdges or None
        None if no edge is cut.
    """
    if xy.shape[1] < tuning.min_rows:
        return None
    scales = np.ones(2)
    if angular:
        if np.ptp(xy[0]) > _MAX_LONGITUDE_RANGE:  # the data may cross the longitude discontinuity
            west = xy[0].min() - 180
            xy = np.array([(xy[0] - west) % 360 + west, xy[1]])
            if np.ptp(xy[0]) > _MAX_LONGITUDE_RANGE:
                return None
        scales[0] = 1 / np.cos(np.radians(xy[1].mean()))
    center = xy.mean(axis=1)
    points = np.array([(xy[0] - center[0]) / scales[0], xy[1] - center[1]])
    radii = np.sqrt(np.einsum("in,in->n", points, points))
    subsample = points
    if len(radii) > tuning.max_rows and radii.any():
        shells = radii * (_SHELL_COUNT / radii.mean())  # unlike a stride, shells do not depend on row order
        subsample = points.compress(shells - np.floor(shells) < tuning.max_rows / len(radii), axis=1)
        if subsample.shape[1] < tuning.min_rows:  # nearly all rows are ties
            return None
    try:
        hull = subsample.T[ConvexHull(subsample.T).vertices]
    except QhullError:  # the points are collinear
        return None

    cuts: list[tuple[Array, float]] = []
    window = _find_circular_edge(points, subsample, hull, tuning)
    if window is None:
        cuts = list(_find_straight_edges(subsample, hull, angular, tuning))
        if not cuts:
            return None
        radius = tuning.open_radius * radii.max()
        window = shapely.Point(0, 0).buffer(radius, _QUARTER_SEGMENT_COUNT)
        for normal, margin in cuts:
            corners = np.array([(0, -2), (0, 2), (-2, 2), (-2, -2)]) @ [normal, (-normal[1], normal[0])]
            window &= shapely.Polygon(((normal @ points).max() + margin) * normal + radius * corners)
    window = shapely.transform(window, lambda vertices: vertices * scales + center)
    if angular:
        middle = (xy[0].min() + xy[0].max()) / 2
        window &= shapely.box(middle - 179, -90, middle + 179, 90)
    return CutEdges(window, np.reshape([normal for normal, _ in cuts], (-1, 2)))


def _find_straight_edges(
    points: Array, hull: Array, angular: bool, tuning: EdgeTuning
) -> Iterator[tuple[Array, float]]:
    """Yield the outward normal of each cut edge, and the edge's distance from the outermost point."""
    sides = np.roll(hull, -1, axis=0) - hull
    lengths = np.hypot(*sides.T)
    normals = (sides[:, ::-1] * [1, -1] / lengths[:, None])[np.argsort(-lengths)]
    if angular:  # catalogues are cut along meridians and parallels
        normals = np.r_[np.eye(2), -np.eye(2), normals]
    while len(normals):
        normal = normals[0]
        normals = normals[normals @ normal < np.cos(np.radians(tuning.min_angle_degrees))]
        heights, positions = np.array([normal, (-normal[1], normal[0])]) @ points
        depths = heights.max() - heights
        size = max(np.ptp(positions), depths.max())
        if margin := _measure_cut_margin(depths, positions, size, (0.2 * size, 0.3 * size), tuning):
            yield normal, margin


def _find_circular_edge(
    points: Array, subsample: Array, hull: Array, tuning: EdgeTuning
) -> shapely.Polygon | None:
    """Return the disc to which `points` were cut by a search within a radius, if they were."""
    center = shapely.minimum_bounding_circle(shapely.multipoints(hull)).centroid
    x, y = subsample - shapely.get_coordinates(center).T
    squared_radii = x**2 + y**2
    radius = np.sqrt(squared_radii.max())
    depths = (squared_radii.max() - squared_radii) / (2 * radius)  # uniform for a uniform disc
    # Angles start at the sparsest part of the hull, which moves with the points.
    hull_angles = np.sort(np.arctan2(hull[:, 1] - center.y, hull[:, 0] - center.x))
    gaps = np.diff(hull_angles, append=hull_angles[0] + 2 * np.pi)
    if gaps.max() > np.radians(2 * tuning.min_angle_degrees):  # a polygon
        return None
    angles = (np.arctan2(y, x) - hull_angles[gaps.argmax()] - gaps.max() / 2) % (2 * np.pi)
    margin = _measure_cut_margin(depths, radius * angles, 2 * radius, (3 / 8 * radius, radius / 2), tuning)
    if not margin:
        return None
    radius = np.hypot(points[0] - center.x, points[1] - center.y).max() + margin
    return center.buffer(radius / np.cos(np.pi / 4 / _QUARTER_SEGMENT_COUNT), _QUARTER_SEGMENT_COUNT)


def _measure_cut_margin(
    depths: Array, positions: Array, size: float, interior: tuple[float, float], tuning: EdgeTuning
) -> float:
    """Return the expected distance from the outermost point to the edge, or 0 if the edge is not a cut.

    `positions` are along the edge, and `interior` is the range of depths that counts as behind it.
    """
    tolerance = _RELATIVE_TOLERANCE * size
    step = depths.min(where=depths > tolerance, initial=size)  # on a grid, the distance between its rows
    rim_count = max(tuning.min_rim_count, round(len(depths) ** 0.5 / 2))
    counts = [rim_count, 3 * rim_count]
    widths = np.maximum(np.partition(depths, counts)[counts], 2 * step) + tolerance
    for width, max_mean_depth in zip(widths, tuning.max_mean_depths, strict=True):
        if depths[depths <= width].mean() + step / 2 > max_mean_depth * (width + step):
            return 0.0

    rim_positions = positions[depths <= widths[0]]
    start, end = np.quantile(rim_positions, [0.05, 0.95])
    span = end - start
    if span < tuning.min_span * size:
        return 0.0
    bins = np.floor((positions - start) / span * tuning.bin_count)
    interior_count = np.count_nonzero(
        (bins >= 0) & (bins < tuning.bin_count) & (depths >= interior[0]) & (depths <= interior[1])
    )
    rim_density = len(rim_positions) / (widths[0] + step)
    if interior_count < tuning.min_interior_density * rim_density * (interior[1] - interior[0]):
        return 0.0

    least_depths, reference_depths = np.full((2, tuning.bin_count), size)
    for index in range(tuning.bin_count):
        if len(bin_depths := np.sort(depths[bins == index])) >= tuning.reference_rank:
            least_depths[index] = bin_depths[0]
            reference_depths[index] = bin_depths[tuning.reference_rank - 1] + step
    is_resolved = (
        span > tuning.full_span * size or np.median(reference_depths) < tuning.max_reference_depth * span
    )
    is_straight = np.median(least_depths / reference_depths) < tuning.max_gap_ratio
    return float(step / 2 + 1 / rim_density) if is_resolved and is_straight else 0.0
