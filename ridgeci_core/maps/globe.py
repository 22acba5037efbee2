"""Equal-area projections of the sphere, and the choice of a projection for a two-dimensional sample."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.maps.projection import Projection, join_polylines
from ridgeci_core.maps.view import View
from ridgeci_core.region.polygons import separate_seam_area, to_multipolygon
from ridgeci_core.sample.geometry import SphereGeometry

if TYPE_CHECKING:
    import pyproj

    from ridgeci_core.centerline.protocols import FeatureBand
    from ridgeci_core.maps.protocols import DrawableResult
    from ridgeci_core.region.region import Region
    from ridgeci_core.sample.sample import Sample

MAX_SEGMENT_DEGREES = 1.0
"""The maximum spacing of the vertices of a line that the projection bends."""
MAX_FIT_POINTS = 100_000
"""The maximum size of the subsample from which a projection is chosen."""
# Each entry is (minimum fraction, radius in degrees, estimator of the center). The map is azimuthal if that
# fraction of the points lies within the radius of the center. The first entry matches a regional catalogue
# that also lists some distant events, and the second one that covers most of a hemisphere.
_AZIMUTHAL_CAPS: list[tuple[float, float, Any]] = [(0.95, 20.0, np.median), (0.998, 75.0, np.mean)]
_POLAR_LATITUDE = 85  # degrees; a center at a higher latitude is moved to the pole
_HORIZON_DEGREES = 150.0  # distance from the center at which an azimuthal map clips lines
_SEAM_DECAY_DEGREES = 12.0  # distance within which a seam disrupts the display of a filament


@dataclass(frozen=True, kw_only=True)
class GlobeProjection(Projection):
    """An equal-area projection of the sphere. The sky is mirrored, because it is seen from inside.

    Attributes
    ----------
    sphere : Sphere
    name : str
        The PROJ name: "laea" (Lambert azimuthal), "eqearth" (Equal Earth) or "moll" (Mollweide).
    longitude, latitude : float
        The center of the projection, in degrees.
    """

    sphere: SphereGeometry
    name: str
    longitude: float
    latitude: float = 0.0

    @property
    def is_spherical(self) -> bool:
        return True

    @property
    def is_global(self) -> bool:
        """Whether the map shows the entire sphere, with a seam opposite the central longitude."""
        return self.name != "laea"

    def project_points(self, coordinates: Array) -> Array:
        """Return the (n, 2) map positions of (n, 2) longitudes and latitudes."""
        return self._project_centered(self._center_longitudes(np.asarray(coordinates, float)))

    def project_unwrapped(self, coordinates: Array) -> Array:
        """Project `coordinates` without wrapping, so that a point on the seam stays on its side of the map.

        The longitudes must be within 180 degrees of `longitude`.
        """
        return self._project_centered(coordinates - [self.longitude, 0])

    def unproject_points(self, xy: Array) -> Array:
        """Return the longitudes and latitudes of the (n, 2) positions `xy`, with NaN outside the globe."""
        x, y = np.asarray(xy, float).T
        lon, lat = self._proj(x * self._x_sign, y, inverse=True)
        is_outside = ~(np.abs(lon) <= 180) | ~(np.abs(lat) <= 90)
        if self.is_global:
            is_outside |= np.abs(y) > self._proj(0, 90)[1]
        lon = np.where(is_outside, np.nan, lon)
        lat = np.where(is_outside, np.nan, lat)
        west = self.sphere.west
        return np.column_stack([(lon + self.longitude - west) % 360 + west, lat])

    def project_lines(self, polylines: Iterable[Array]) -> Array:
        """Project `polylines`, split at the seam of a global map or clipped at an azimuthal map's horizon."""
        path = self._center_longitudes(_densify_path(super().project_lines(polylines)))
        if not self.is_global:
            xy = self._project_centered(path)
            xy[~(np.hypot(*xy.T) < self._horizon_radius)] = np.nan
            return xy
        crossing_indices = np.flatnonzero(np.abs(np.diff(path[:, 0])) > 180)
        before, after = path[crossing_indices], path[crossing_indices + 1]
        seam_lon = np.copysign(180, before[:, 0])
        lon_step = np.maximum(np.abs(after[:, 0] + 2 * seam_lon - before[:, 0]), 1e-12)
        fraction = (seam_lon - before[:, 0]) / np.copysign(lon_step, seam_lon)
        seam_lat = before[:, 1] + fraction * (after[:, 1] - before[:, 1])
        # Three rows for each crossing: the point on the seam, a separator, and the point on the other side.
        separator = np.full_like(seam_lon, np.nan)
        seam_rows = np.stack([seam_lon, seam_lat, separator, separator, -seam_lon, seam_lat], axis=1)
        path = np.insert(path, np.repeat(crossing_indices + 1, 3), seam_rows.reshape(-1, 2), axis=0)
        return self._project_centered(path)

    def project_region(
        self, result: DrawableResult, level: float | Region | FeatureBand | None = None
    ) -> shapely.MultiPolygon:
        """Return the level set of `result` at `level` as polygons in map units, split at the seam."""
        polygons = result.outline(level, west=self.longitude - 180)
        if not self.is_global:  # a part around the antipode would be inverted, and cover the map
            antipode = shapely.multipoints([(self.longitude + side, -self.latitude) for side in (-180, 180)])
            parts = shapely.get_parts(polygons)
            is_antipodal = shapely.dwithin(parts, antipode, MAX_SEGMENT_DEGREES)
            polygons = shapely.MultiPolygon(list(parts[~is_antipodal]))
        west, _, east, _ = polygons.bounds
        touches_seam = max(self.longitude - west, east - self.longitude) > 180 - 1e-9
        if touches_seam or self.is_global:
            polygons = shapely.segmentize(polygons, MAX_SEGMENT_DEGREES)
        projected = shapely.transform(polygons, self.project_unwrapped)
        if self.is_global or not touches_seam:
            return projected
        # Around a pole the two sides of the seam coincide, so snap them together.
        return to_multipolygon(shapely.set_precision(to_multipolygon(projected), self.sphere.radius * 1e-10))

    def project_draft_outline(self, region: Region) -> Array:
        """Return the approximate rings of `region`. An azimuthal map omits those that cross its horizon."""
        if not self.is_global:
            xy = self.project_points(super().project_draft_outline(region))
            ring_indices = np.isnan(xy[:, 0]).cumsum()
            is_beyond_horizon = np.hypot(*xy.T) >= self._horizon_radius
            return xy[~np.isin(ring_indices, ring_indices[is_beyond_horizon])]
        contour = region.crossings.trace_draft_contour()
        rings, seam_area = separate_seam_area(region, contour, self.longitude - 180)
        seam_rings = shapely.get_rings(shapely.get_parts(shapely.segmentize(seam_area, MAX_SEGMENT_DEGREES)))
        return self.project_unwrapped(join_polylines([*rings, *map(shapely.get_coordinates, seam_rings)]))

    def get_default_extent(self, xy: Array) -> View:
        """Return the entire map if it is global, and otherwise the extent of the projected points `xy`."""
        return View.from_points(self.border, 0.02) if self.is_global else View.from_points(xy)

    def unproject_polygon(self, vertices: Array) -> shapely.MultiPolygon:
        """Return the part of the sphere that the polygon with `vertices` (k, 2) covers, in degrees."""
        if self.is_global:
            map_area = shapely.Polygon(self.border * (1 - 1e-7))
        else:
            map_area = shapely.Point(0, 0).buffer(self._horizon_radius, 64)
        parts = []
        for part in to_multipolygon(super().unproject_polygon(vertices) & map_area).geoms:
            boundary = shapely.get_coordinates(shapely.segmentize(part.exterior, part.length / 400))
            ring = self._center_longitudes(self.unproject_points(boundary))
            if not self.is_global:
                ring[:, 0] = np.unwrap(ring[:, 0], period=360)
            ring[:, 0] += self.longitude
            if abs(ring[-1, 0] - ring[0, 0]) > 180:  # the ring encloses a pole
                pole_lat = np.copysign(90, self.latitude)
                ring = np.r_[ring, [[ring[-1, 0], pole_lat], [ring[0, 0], pole_lat]]]
            tolerance = np.ptp(ring[:, 1]) / 2000
            rounded = ring.round(max(int(1.5 - np.log10(tolerance)), 0))
            parts.append(to_multipolygon(shapely.Polygon(rounded).simplify(tolerance)))
        return to_multipolygon(shapely.union_all(parts))

    def compute_bounding_box(self, coordinates: Array) -> shapely.Polygon:
        """Return the smallest box that contains `coordinates` and does not cross this map's seam."""
        west, south, east, north = super().compute_bounding_box(self._center_longitudes(coordinates)).bounds
        west = round(west + self.longitude - 1e-6, 6)
        east = round(east + self.longitude + 1e-6, 6)
        return shapely.box(west, south, east, north)

    @cached_property
    def border(self) -> Array:
        """The boundary of a global map as a closed (k, 2) polyline. It is empty for an azimuthal map."""
        if not self.is_global:
            return np.empty((0, 2))
        seam = np.column_stack([np.full(181, 180.0), np.linspace(-90, 90, 181)])
        return self._project_centered(np.r_[seam, -seam, seam[:1]])

    @property
    def _horizon_radius(self) -> float:
        return 2 * self.sphere.radius * np.sin(np.radians(_HORIZON_DEGREES / 2))

    @property
    def _x_sign(self) -> int:
        return -1 if self.sphere.name == "sky" else 1

    @cached_property
    def _proj(self) -> pyproj.Proj:
        import pyproj  # slow to import, and planar maps do not need it

        return pyproj.Proj(proj=self.name, lat_0=self.latitude, R=self.sphere.radius, over=self.is_global)

    def _center_longitudes(self, coordinates: Array) -> Array:
        """Return `coordinates` with longitudes relative to `longitude`, wrapped to [-180, 180)."""
        return np.column_stack([(coordinates[:, 0] - self.longitude + 180) % 360 - 180, coordinates[:, 1]])

    def _project_centered(self, centered: Array) -> Array:
        x, y = self._proj(centered[:, 0], centered[:, 1])
        xy = np.column_stack([x * self._x_sign, y])
        return np.where(np.isfinite(xy), xy, np.nan)


def fit_projection(sample: Sample, crs: str | None = None) -> Projection:
    """Choose a planar, regional, polar or global projection for a two-dimensional sample.

    Parameters
    ----------
    sample : Sample
    crs : str, optional
        The `Dataset.crs` of planar coordinates. A planar map with a CRS has coastlines.

    Returns
    -------
    Projection

    Raises
    ------
    ParameterError
        If the sample is not two-dimensional.
    """
    geometry = sample.geometry
    require(geometry.dim == 2, "points", "have two dimensions for a map", geometry.dim)
    if not isinstance(geometry, SphereGeometry):
        return Projection(
            1.0 if geometry.axis_scales is None else geometry.axis_scales[0] / geometry.axis_scales[1], crs
        )
    return fit_globe(geometry, sample.coordinates[:: 1 + len(sample.coordinates) // MAX_FIT_POINTS])


def fit_globe(
    sphere: SphereGeometry, coordinates: Array, *, include_outliers: bool = False
) -> GlobeProjection:
    """Choose an azimuthal or global projection for points on a sphere.

    Parameters
    ----------
    sphere : Sphere
    coordinates : (n, 2) array
        Longitudes and latitudes, in degrees.
    include_outliers : bool
        Whether the map must show every point. Otherwise it may omit a few distant ones.

    Returns
    -------
    GlobeProjection
    """
    unit_vectors = sphere.embed_coordinates(coordinates) / sphere.radius
    for min_fraction, cap_radius, estimate_center in _AZIMUTHAL_CAPS:
        center = estimate_center(unit_vectors, axis=1)
        center /= np.linalg.norm(center) or 1
        fraction_in_cap = np.mean(center @ unit_vectors > np.cos(np.radians(cap_radius)))
        if fraction_in_cap >= (1 if include_outliers else min_fraction):
            lon, lat = sphere.to_coordinates(center[:, None])[0].tolist()
            if abs(lat) > _POLAR_LATITUDE:
                lon, lat = 0.0, float(np.copysign(90, lat))
            return GlobeProjection(sphere=sphere, name="laea", longitude=lon, latitude=lat)
    central_lon = _choose_seam_longitude(coordinates[:, 0], sphere.west) + 180
    name = "moll" if sphere.name == "sky" else "eqearth"
    return GlobeProjection(sphere=sphere, name=name, longitude=central_lon)


def _choose_seam_longitude(longitudes: Array, default_lon: float) -> float:
    """Return `default_lon`, unless another longitude has less than half as many points near it."""
    counts = np.bincount(((longitudes - default_lon) % 360).astype(int) % 360, minlength=360)
    seam_offsets = np.arange(0, 360, 10)
    distances = np.abs((np.arange(360) + 0.5 - seam_offsets[:, None] + 180) % 360 - 180)
    costs = np.exp(-distances / _SEAM_DECAY_DEGREES) @ counts
    return default_lon + float(seam_offsets[costs.argmin()] if costs.min() < costs[0] / 2 else 0)


def _densify_path(path: Array) -> Array:
    """Subdivide the long segments of `path` (k, 2). Each takes the shorter direction in longitude."""
    steps = np.diff(path, axis=0, append=path[-1:])
    steps[:, 0] = (steps[:, 0] + 180) % 360 - 180
    steps = np.nan_to_num(steps)
    subdivisions = np.maximum(np.ceil(np.abs(steps).max(axis=1) / MAX_SEGMENT_DEGREES), 1).astype(int)
    segment_indices = np.repeat(np.arange(len(path)), subdivisions)
    first_indices = np.repeat(subdivisions.cumsum() - subdivisions, subdivisions)
    fractions = (np.arange(len(segment_indices)) - first_indices) / subdivisions[segment_indices]
    return path[segment_indices] + steps[segment_indices] * fractions[:, None]
