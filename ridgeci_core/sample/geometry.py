"""The spaces that contain the sample points.

A geometry embeds the user's (n, d) coordinates as (D, n) points of a Euclidean space, where the kernel is a
Gaussian of chord distance, and supplies tangent frames. On a sphere that is the von Mises-Fisher kernel.
The embedding is the geometry's *Cartesian* space, moved rigidly by a `Frame` if the geometry has one.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

import numpy as np
from scipy.spatial import cKDTree

from ridgeci_core.arrays import Array, norm, to_c_order
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.sample.frame import Frame

GeometryName = Literal["euclidean", "standardized", "earth", "sky"]
GEOMETRIES = get_args(GeometryName)
EARTH_RADIUS_KM = 6371.0088
MAX_REDSHIFT = 20.0
_PERIOD_TOLERANCE = 0.01  # the points' extent may exceed the period by this fraction; the excess is wrapped
_COMOVING_TABLE_SIZE = 2000


@dataclass(frozen=True)
class Geometry:
    """Euclidean space with optionally rescaled axes, and the base class of the other geometries."""

    name: str
    """One of `GEOMETRIES`."""
    dim: int
    """The intrinsic dimension d."""
    unit: str = ""
    """The unit of the bandwidth and of every length; empty if unknown."""
    axis_scales: tuple[float, ...] | None = None
    """The divisor of each coordinate; None if the axes are not rescaled."""
    radius: float = np.inf
    """The radius of curvature, in `unit`."""
    period: tuple[float, ...] | None = None
    """The side lengths of a periodic box; None in other geometries."""
    frame: Frame | None = None
    """The motion from Cartesian space to the embedding, which `canonicalize_sample` derives from the data."""

    @property
    def base_length(self) -> float:
        """The length from which the sizes of nested grids and the octaves of bandwidths are counted."""
        return 1.0 if self.frame is None else self.frame.base_length

    def floor_to_octave(self, length: Array | float) -> Array:
        """Round `length` down to `base_length` times a power of two."""
        return self.base_length * 2 ** np.floor(np.log2(length / self.base_length))

    def to_tangent_space(self) -> Geometry:
        """Return unbounded Euclidean space with the same dimension and `base_length`."""
        return Geometry("euclidean", self.dim, frame=Frame.from_base_length(self.dim, self.base_length))

    def embed_coordinates(self, coordinates: Array) -> Array:
        """Convert the user's (n, d) `coordinates` to (D, n) points of the embedding."""
        points = self._to_cartesian(coordinates)
        return points if self.frame is None else self.frame.transform_points(points)

    def to_coordinates(self, points: Array) -> Array:
        """Convert (D, n) `points` of the embedding to the user's (n, d) coordinates."""
        return self._from_cartesian(points if self.frame is None else self.frame.restore_points(points))

    def to_cartesian_vectors(self, vectors: Array) -> Array:
        """Convert (D, ...) `vectors` of the embedding to Cartesian space."""
        return vectors if self.frame is None else self.frame.restore_vectors(vectors)

    def to_local_components(self, points: Array, vectors: Array) -> Array:
        """Return the (d, n) components along `compute_local_axes` of (D, n) `vectors` at (D, n) `points`."""
        return self.to_cartesian_vectors(vectors)

    def to_user_components(self, points: Array, vectors: Array) -> Array:
        """Convert (d, n) `vectors` in the tangent frames of (D, n) `points` to Cartesian components."""
        return self.to_cartesian_vectors(vectors)

    def _to_cartesian(self, coordinates: Array) -> Array:
        return np.ascontiguousarray(
            (coordinates if self.axis_scales is None else coordinates / self.axis_scales).T
        )

    def _from_cartesian(self, points: Array) -> Array:
        return points.T.copy() if self.axis_scales is None else points.T * self.axis_scales

    def project_points(self, points: Array) -> Array:
        """Return the nearest point of the manifold to each of the (D, n) `points`."""
        return points

    def compute_tangent_frames(self, points: Array) -> Array | None:
        """Return (d, D, n) orthonormal tangent vectors at `points`; None if they are the embedding's axes."""
        return None

    def embed_vectors(self, points: Array, vectors: Array) -> Array:
        """Convert tangent `vectors` to vectors of the embedding.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        vectors : ndarray of shape (d, n, ...)
            Components in the tangent frame at each of `points`.

        Returns
        -------
        ndarray of shape (D, n, ...)
        """
        frames = self.compute_tangent_frames(points)
        return vectors if frames is None else np.einsum("ijn,in...->jn...", frames, vectors)

    def compute_centroid(self, coordinates: Array) -> Array:
        """Return the (d,) coordinates of the center of mass of (n, d) `coordinates`."""
        return self.to_coordinates(
            self.project_points(self.embed_coordinates(coordinates).mean(axis=1, keepdims=True))
        )[0]

    def compute_local_axes(self, point: Array) -> Array:
        """Return the (d, D) local axes at a (D,) `point`. In flat space they are the user's axes."""
        return self.to_cartesian_vectors(np.eye(self.dim))

    def to_geodesic_distance(self, chord_length: Array) -> Array:
        """Convert `chord_length`, a distance in the embedding, to the distance along the manifold."""
        return chord_length

    # The next five methods are trivial except in `PeriodicGeometry`.

    def wrap_points(self, points: Array) -> Array:
        """Return the images of (D, ...) `points` that lie inside the periodic box."""
        return points

    def compute_displacements(self, start: Array, end: Array) -> Array:
        """Return the shortest (D, ...) vectors from the points `start` to the points `end`."""
        return end - start

    def unwrap_path(self, path: Array) -> Array:
        """Return a continuous version of the (D, k) `path`, which may extend outside the periodic box."""
        return path

    def compute_periodic_images(self, points: Array, max_distance: float) -> tuple[Array, Array | slice]:
        """Return `points` together with their periodic images near the box.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        max_distance : float
            Images up to this far outside the box along each axis are included.

        Returns
        -------
        images : ndarray of shape (D, m)
        source_indices : ndarray of shape (m,), or slice
            The index in `points` of each image.
        """
        return points, slice(None)

    def split_path(self, path: Array) -> list[Array]:
        """Split a `path` of (k, d) coordinates wherever it crosses a face of the periodic box."""
        return [path]

    def build_spatial_index(self, points: Array, **options: Any) -> cKDTree:
        """Build a k-d tree of `points` whose metric is the length of `compute_displacements`.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        **options
            Passed to `cKDTree`.

        Returns
        -------
        cKDTree
        """
        return cKDTree(self.wrap_points(points).T, boxsize=self.period, **options)

    def find_close_pairs(self, points: Array, max_distance: float) -> Array:
        """Find all pairs of `points` that are at most `max_distance` apart.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        max_distance : float
            A distance in the embedding.

        Returns
        -------
        ndarray of shape (2, k)
            Indices into `points`, with the lower index in the first row.
        """
        tree = self.build_spatial_index(points, balanced_tree=False, compact_nodes=False)
        return to_c_order(tree.query_pairs(max_distance, output_type="ndarray").T)


@dataclass(frozen=True)
class PeriodicGeometry(Geometry):
    """A box with periodic boundary conditions. The origin of the embedding is its lower corner."""

    lower_corner: tuple[float, ...] = ()
    """The lower corner, in the user's coordinates."""

    def _to_cartesian(self, coordinates: Array) -> Array:
        """Convert (n, d) `coordinates` to (d, n) offsets from the lower corner, wrapped into the box."""
        return self.wrap_points(super()._to_cartesian(coordinates - self.lower_corner))

    def _from_cartesian(self, points: Array) -> Array:
        """Convert (d, n) `points` to the user's (n, d) coordinates, without wrapping them."""
        return points.T + self.lower_corner

    def wrap_points(self, points: Array) -> Array:
        """Return `points` modulo the period, strictly below the upper faces."""
        periods = self._broadcast_period(points)
        return np.minimum(points % periods, np.nextafter(periods, 0))

    def compute_displacements(self, start: Array, end: Array) -> Array:
        """Return the vectors from `start` to the nearest images of `end`."""
        displacements = end - start
        periods = self._broadcast_period(displacements)
        return displacements - periods * np.round(displacements / periods)

    def unwrap_path(self, path: Array) -> Array:
        """Return the (d, k) `path` with each vertex replaced by its image nearest to the previous vertex."""
        return np.c_[path[:, :1], self.compute_displacements(path[:, :-1], path[:, 1:])].cumsum(axis=1)

    def compute_periodic_images(self, points: Array, max_distance: float) -> tuple[Array, Array]:
        """Return the images of `points` within `max_distance` of the box, and their indices in `points`."""
        points = self.wrap_points(points)
        source_indices = np.arange(points.shape[1])
        for axis, period in enumerate(self._broadcast_period(points).ravel()):
            max_shift = np.ceil(max_distance / period)
            shifted = points[axis] + period * np.arange(-max_shift, max_shift + 1)[:, None]
            is_near_box = np.abs(shifted - period / 2) <= period / 2 + max_distance
            shift_indices, point_indices = np.nonzero(is_near_box)
            points = points.take(point_indices, axis=1)
            points[axis] = shifted[shift_indices, point_indices]
            source_indices = source_indices[point_indices]
        return points, source_indices

    def split_path(self, path: Array) -> list[Array]:
        """Split the (k, d) `path` at steps of over half a period, dropping parts with a single vertex."""
        is_jump = (np.abs(np.diff(path, axis=0)) > self._broadcast_period(path.T).T / 2).any(axis=1)
        return [part for part in np.split(path, np.flatnonzero(is_jump) + 1) if len(part) > 1]

    def compute_centroid(self, coordinates: Array) -> Array:
        """Return the (d,) circular mean of (n, d) `coordinates` along each axis."""
        wavenumber = 2 * np.pi / self._broadcast_period(coordinates.T)
        resultant = np.exp(1j * wavenumber * self.embed_coordinates(coordinates)).sum(axis=1, keepdims=True)
        return self.to_coordinates(self.wrap_points(np.angle(resultant) / wavenumber))[0]

    def compute_face_distance(self, points: Array) -> Array:
        """Return the distance from each of the (d, n) `points` to the nearest face; negative outside."""
        return np.minimum(points, self._broadcast_period(points) - points).min(axis=0)

    def _broadcast_period(self, points: Array) -> Array:
        """Return `period` shaped to broadcast along the first axis of `points`."""
        return np.reshape(self.period or (), (-1,) + (1,) * (points.ndim - 1))


@dataclass(frozen=True)
class AngularGeometry(Geometry):
    """Base class of geometries whose first two coordinates are longitude (or RA) and latitude in degrees."""

    west: float = -180.0
    """Longitudes are reported from `west` to `west` + 360, to match the convention of the input."""

    def compute_local_axes(self, point: Array) -> Array:
        """Return the (d, 3) unit vectors east, north and, if d = 3, up at a (3,) `point`."""
        return self.compute_east_north_up(point[:, None])[: self.dim, :, 0]

    def compute_east_north_up(self, points: Array) -> Array:
        """Return the (3, 3, n) unit vectors east, north and up at (3, n) `points`."""
        up = self.to_cartesian_vectors(points) / np.maximum(norm(points), 1e-300)
        axes = np.r_[SphereGeometry(self.name, 2, radius=1.0).compute_tangent_frames(up), up[None]]
        return axes if self.frame is None else np.array([self.frame.transform_vectors(axis) for axis in axes])

    def to_local_components(self, points: Array, vectors: Array) -> Array:
        """Return the (d, n) east, north and, if d = 3, up components of (3, n) `vectors` at `points`."""
        return np.einsum("kin,in->kn", self.compute_east_north_up(points)[: self.dim], vectors)

    def _to_unit_vectors(self, coordinates: Array) -> Array:
        """Validate the latitudes of `coordinates`, and return their (3, n) directions from the center."""
        latitudes = coordinates[:, 1]
        invalid_latitudes = latitudes[np.abs(latitudes) > 90]
        if invalid_latitudes.size:
            rule = "have latitudes (second column) between -90 and 90"
            raise ParameterError("points", rule, invalid_latitudes[0])
        lon, lat = np.radians(coordinates[:, 0]), np.radians(latitudes)
        cos_lat = np.cos(lat)
        return np.stack([cos_lat * np.cos(lon), cos_lat * np.sin(lon), np.sin(lat)])

    def _to_lon_lat(self, points: Array) -> list[Array]:
        """Return the longitudes and the latitudes of (3, n) `points`, in degrees."""
        x, y, z = points
        lon = (np.degrees(np.arctan2(y, x)) - self.west) % 360 + self.west
        return [lon, np.degrees(np.arctan2(z, np.hypot(x, y)))]


@dataclass(frozen=True)
class SphereGeometry(AngularGeometry):
    """The surface of the Earth, or the celestial sphere."""

    def _to_cartesian(self, coordinates: Array) -> Array:
        """Convert (n, 2) longitudes and latitudes to (3, n) points on the sphere."""
        return self.radius * self._to_unit_vectors(coordinates)

    def _from_cartesian(self, points: Array) -> Array:
        """Convert (3, n) `points` to (n, 2) longitudes and latitudes."""
        return np.column_stack(self._to_lon_lat(points))

    def project_points(self, points: Array) -> Array:
        """Project (3, n) `points` radially onto the sphere."""
        return points * (self.radius / norm(points))

    def compute_tangent_frames(self, points: Array) -> Array:
        """Return the (2, 3, n) tangents at `points`: east and north about the embedding's third axis."""
        x, y, z = points / self.radius
        x = x + 1e-100  # at a pole, use the east direction of longitude zero
        cos_lat = np.sqrt(x * x + y * y)
        cos_lon, sin_lon = x / cos_lat, y / cos_lat
        return np.array([[-sin_lon, cos_lon, np.zeros_like(z)], [-z * cos_lon, -z * sin_lon, cos_lat]])

    def to_user_components(self, points: Array, vectors: Array) -> Array:
        """Convert (2, n) `vectors` in the tangent frames of `points` to east and north components."""
        return self.to_local_components(points, self.embed_vectors(points, vectors))

    def to_geodesic_distance(self, chord_length: Array) -> Array:
        """Convert `chord_length` to great-circle distance."""
        return 2 * self.radius * np.arcsin(np.minimum(chord_length / (2 * self.radius), 1))


@dataclass(frozen=True)
class SolidEarthGeometry(AngularGeometry):
    """Longitude, latitude and depth in km, inside a spherical Earth."""

    def _to_cartesian(self, coordinates: Array) -> Array:
        """Convert (n, 3) longitudes, latitudes and depths to (3, n) geocentric points in km."""
        max_depth = coordinates[:, 2].max(initial=0)
        rule = "have depths (third column) in km, under 6371"
        require(max_depth < EARTH_RADIUS_KM, "points", rule, max_depth)
        return (EARTH_RADIUS_KM - coordinates[:, 2]) * self._to_unit_vectors(coordinates)

    def _from_cartesian(self, points: Array) -> Array:
        """Convert (3, n) geocentric `points` to (n, 3) longitudes, latitudes and depths."""
        return np.column_stack([*self._to_lon_lat(points), EARTH_RADIUS_KM - norm(points)])


@dataclass(frozen=True)
class RedshiftGeometry(AngularGeometry):
    """RA, Dec and redshift, embedded at comoving distances in Mpc under the Planck 2018 cosmology."""

    def _to_cartesian(self, coordinates: Array) -> Array:
        """Convert (n, 3) RA, Dec and redshift to (3, n) comoving points in Mpc."""
        redshifts = coordinates[:, 2]
        invalid_redshifts = redshifts[(redshifts < 0) | (redshifts > MAX_REDSHIFT)]
        if invalid_redshifts.size:
            rule = f"have redshifts (third column) from 0 to {MAX_REDSHIFT:g}"
            raise ParameterError("points", rule, invalid_redshifts[0])
        return np.interp(redshifts, *_get_comoving_table()) * self._to_unit_vectors(coordinates)

    def _from_cartesian(self, points: Array) -> Array:
        """Convert (3, n) comoving `points` to (n, 3) RA, Dec and redshift."""
        redshifts, distances = _get_comoving_table()
        return np.column_stack([*self._to_lon_lat(points), np.interp(norm(points), distances, redshifts)])


@cache
def _get_comoving_table() -> tuple[Array, Array]:
    """Return redshifts and their comoving distances in Mpc, for interpolation."""
    from astropy.cosmology import Planck18  # slow to import

    redshifts = np.expm1(np.linspace(0, np.log1p(MAX_REDSHIFT), _COMOVING_TABLE_SIZE))
    return redshifts, Planck18.comoving_distance(redshifts).to_value("Mpc")


def make_geometry(name: str, coordinates: Array, period: Any = None) -> Geometry:
    """Create the geometry called `name`, with its parameters fitted to `coordinates`.

    Parameters
    ----------
    name : str
        One of `GEOMETRIES`.
    coordinates : ndarray of shape (n, d)
    period : float or sequence of d floats, optional
        The side lengths of a periodic box.

    Returns
    -------
    Geometry

    Raises
    ------
    ParameterError
        If `name` is unknown, or `coordinates` or `period` are invalid for that geometry.
    """
    require(
        name in GEOMETRIES,
        "geometry",
        f"be one of {', '.join(map(repr, GEOMETRIES))}",
        name,
        repr(name),
    )
    dim = coordinates.shape[1]
    if period is not None:
        return _make_periodic_geometry(name, coordinates, period)
    if name == "euclidean":
        return Geometry(name, dim)
    if name == "standardized":
        column_std = coordinates.std(axis=0)
        rule = "vary in every column to be standardized"
        require(column_std.all(), "points", rule, column_std, "a constant column")
        return Geometry(name, dim, "sd", axis_scales=tuple(column_std.tolist()))

    require(dim <= 3, "points", f"have 2 or 3 columns for geometry {name!r}", dim)
    west = _infer_west_longitude(name, coordinates[:, 0])
    if name == "earth":
        if dim == 3:
            return SolidEarthGeometry(name, 3, "km", west=west)
        return SphereGeometry(name, 2, "km", radius=EARTH_RADIUS_KM, west=west)
    if dim == 3:
        return RedshiftGeometry(name, 3, "Mpc", west=west)
    return SphereGeometry(name, 2, "deg", radius=180 / np.pi, west=west)


def _infer_west_longitude(name: str, longitudes: Array) -> float:
    """Validate `longitudes`, and return the start of the 360-degree range that they use."""
    low, high = longitudes.min(), longitudes.max()
    rule = "have longitudes (first column) between -360 and 360"
    require(max(high, -low) <= 360, "points", rule, high if high > 360 else low)
    if low < -180:
        return -360.0
    if low < 0 or (name == "earth" and high <= 180):
        return -180.0
    return 0.0


def _make_periodic_geometry(name: str, coordinates: Array, period: Any) -> PeriodicGeometry:
    """Validate `period` and position the box around `coordinates`.

    On each axis the box starts at 0 if that fits, or else is centered on 0, or else starts at the minimum.
    """
    dim = coordinates.shape[1]
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    rule = "be used with 2 or 3 euclidean columns"
    require(name == "euclidean" and dim <= 3, "period", rule, period, f"{dim} {name} columns")

    periods = np.atleast_1d(period)
    is_valid = periods.dtype.kind in "iuf" and periods.shape in ((1,), (dim,)) and np.isfinite(periods).all()
    require(is_valid and periods.min() > 0, "period", f"be one positive length, or {dim} of them", period)
    periods = np.broadcast_to(periods.astype(float), dim)
    rule = f"be at least the points' extent, {', '.join(f'{extent:.6g}' for extent in high - low)}"
    require((high - low <= periods * (1 + _PERIOD_TOLERANCE)).all(), "period", rule, period)

    lower_corner = low
    for candidate in (-periods / 2, np.zeros(dim)):
        lower_corner = np.where((low >= candidate) & (high <= candidate + periods), candidate, lower_corner)
    return PeriodicGeometry(
        name, dim, period=tuple(periods.tolist()), lower_corner=tuple(lower_corner.tolist())
    )
