"""Estimate the observation window from the sample's points."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import ConvexHull, Delaunay

from ridgeci_core.arrays import Array, norm, subsample_on_grid
from ridgeci_core.region.polygons import to_multipolygon
from ridgeci_core.sample.canonical import canonicalize_sample
from ridgeci_core.sample.frame import derive_flat_frame
from ridgeci_core.sample.geometry import AngularGeometry, Geometry
from ridgeci_core.sample.sample import Sample

_MAX_POINT_COUNT = 200_000


@dataclass(frozen=True)
class FootprintTuning:
    """Constants of `trace_footprint`. The *gap limit* is the width above which a gap counts as unobserved."""

    gap_separations: float = 10.0
    """The gap limit, in mean separations of the points."""
    min_gap_fraction: float = 0.04
    """Lower bound of the gap limit, over the square root of the convex hull's area."""
    max_gap_fraction: float = 0.5
    """Upper bound of the gap limit, in the same unit."""
    cells_per_gap: int = 20
    """The gap limit over the size of the grid cells on which the points are subsampled."""
    min_margin_cells: float = 1.5
    """Lower bound of the margin around the points, in cells. It keeps the dropped points inside."""
    margins_per_gap: int = 10
    """The gap limit over the largest margin. Within the bounds, the margin is half the mean separation."""
    simplification_cells: float = 0.25
    """The tolerance with which the outline is simplified, in cells."""


DEFAULT_FOOTPRINT_TUNING = FootprintTuning()


def trace_footprint(
    sample: Sample, tuning: FootprintTuning = DEFAULT_FOOTPRINT_TUNING
) -> shapely.MultiPolygon:
    """Trace an outline of the first two coordinates, for the user to inspect and pass as `window`.

    The outline spans every gap up to the gap limit. It has no holes, because a void cannot be distinguished
    from a masked area.

    Parameters
    ----------
    sample
        The sample to outline.
    tuning
        The algorithm's constants.

    Returns
    -------
    shapely.MultiPolygon
        In the user's coordinates.
    """
    coordinates = canonicalize_sample(sample).coordinates
    xy = coordinates[:: 1 + len(coordinates) // _MAX_POINT_COUNT, :2]
    projection = _FootprintProjection(xy, sample.geometry)
    xy = projection.project_points(xy)
    hull_size = np.sqrt(ConvexHull(xy).volume)
    separation = hull_size / np.sqrt(len(xy))
    gap_bounds = (tuning.min_gap_fraction * hull_size, tuning.max_gap_fraction * hull_size)
    gap_limit = float(np.clip(tuning.gap_separations * separation, *gap_bounds))
    cell_size = gap_limit / tuning.cells_per_gap
    xy = xy[subsample_on_grid(xy.T, cell_size)]
    vertices = xy[Delaunay(xy).simplices]
    longest_sides = norm((vertices - np.roll(vertices, 1, axis=1)).T).max(axis=0)
    triangles = shapely.polygons(vertices[longest_sides <= max(gap_limit, np.median(longest_sides))])
    shells = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(shapely.union_all(triangles))))
    margin = max(tuning.min_margin_cells * cell_size, min(separation / 2, gap_limit / tuning.margins_per_gap))
    tolerance = cell_size * tuning.simplification_cells
    outline = shapely.union_all(shells).buffer(margin + tolerance, 2).simplify(tolerance)
    return projection.unproject_outline(shapely.segmentize(outline, gap_limit))


class _FootprintProjection:
    """A map of the first two coordinates to a plane whose frame is derived from the (n, 2) points `xy`.

    Angles get the equal-area sinusoidal projection, cut at the widest gap in longitude.
    """

    def __init__(self, xy: Array, geometry: Geometry) -> None:
        self._is_angular = isinstance(geometry, AngularGeometry)
        self._axis_scales = np.array(geometry.axis_scales or (1.0, 1.0))[:2]
        self._central_meridian = 0.0
        if self._is_angular:
            longitudes = np.sort(xy[:, 0] % 360)
            gaps = np.diff(longitudes, append=longitudes[0] + 360)
            meridian = (longitudes[gaps.argmax()] + gaps.max() / 2) % 360 - 180
            midrange = (xy[:, 0].min() + xy[:, 0].max()) / 2
            self._central_meridian = meridian + 360 * np.round((midrange - meridian) / 360)
        self._frame = derive_flat_frame(self._flatten_points(xy).T)

    def project_points(self, xy: Array) -> Array:
        """Project (n, 2) user coordinates onto the plane."""
        return self._frame.transform_points(self._flatten_points(xy).T).T

    def unproject_outline(self, outline: shapely.Geometry) -> shapely.MultiPolygon:
        """Transform `outline` from the plane to the user's coordinates."""
        return to_multipolygon(shapely.transform(outline, self._unproject_points))

    def _unproject_points(self, xy: Array) -> Array:
        xy = self._frame.restore_points(xy.T).T
        if not self._is_angular:
            return xy * self._axis_scales
        latitudes = xy[:, 1].clip(-90, 90)
        longitudes = (xy[:, 0] / np.cos(np.radians(latitudes))).clip(-180, 180)
        return np.c_[self._central_meridian + longitudes, latitudes]

    def _flatten_points(self, xy: Array) -> Array:
        if not self._is_angular:
            return xy / self._axis_scales
        longitudes = (xy[:, 0] - self._central_meridian + 180) % 360 - 180
        return np.c_[longitudes * np.cos(np.radians(xy[:, 1])), xy[:, 1]]
