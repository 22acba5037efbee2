"""The projection of three-dimensional data into a Cartesian box."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely

from ridgeci_core.arrays import Array, norm
from ridgeci_core.errors import require
from ridgeci_core.maps.globe import GlobeProjection
from ridgeci_core.maps.projection import Projection, join_polylines
from ridgeci_core.maps.view import View
from ridgeci_core.sample.geometry import (
    EARTH_RADIUS_KM,
    AngularGeometry,
    Geometry,
    PeriodicGeometry,
    SphereGeometry,
)

if TYPE_CHECKING:
    from ridgeci_core.sample.sample import Sample

_MAX_FIT_POINTS = 200_000
_MIN_SIDE_RATIO = 0.2  # shortest side of a box over its longest side
_MAX_REGIONAL_KM = 600.0  # horizontal size up to which a plan view matches a map of the surface
# A box is dense if the points occupy enough of the cells of a grid, and if no side is much the shortest.
_DENSE_CELLS_PER_SIDE = 6
_DENSE_MIN_OCCUPANCY = 0.75
_DENSE_MIN_SIDE_RATIO = 0.4


@dataclass(frozen=True, kw_only=True)
class BoxProjection(Projection):
    """A projection onto three Cartesian axes. For angular coordinates they point east, north and outward.

    Attributes
    ----------
    geometry : Geometry
    globe : GlobeProjection or None
        For angular coordinates, an azimuthal projection that is centered on the points.
    limits : tuple of (float, float)
        The lower and upper limit of each axis.
    is_dense : bool
        Whether the points fill the box, so that only a slab of it is legible.
    """

    geometry: Geometry
    globe: GlobeProjection | None = None
    limits: tuple[tuple[float, float], ...] = ()
    is_dense: bool = False

    @property
    def side_lengths(self) -> Array:
        """The (3,) lengths of the sides, in the unit of the bandwidth."""
        return np.ptp(self.limits, axis=1) / self.axis_scales

    @property
    def axis_scales(self) -> Array:
        """The (3,) number of units of each axis in one unit of the bandwidth."""
        return np.array(self.geometry.axis_scales or (1.0, 1.0, 1.0))

    @property
    def direction_names(self) -> tuple[str, str, str]:
        """The names of the axes, for angular coordinates."""
        return "East", "North", "Height" if self.geometry.name == "earth" else "Away"

    def get_axis_titles(self, coordinate_names: Iterable[str]) -> list[str]:
        """Return the titles of the three axes. For Cartesian coordinates they are `coordinate_names`."""
        if self.globe is None:
            return list(coordinate_names)
        east, north, outward = self.direction_names
        names = [f"{east} of {self.globe.longitude:.4g}°", f"{north} of {self.globe.latitude:.3g}°", outward]
        return [f"{name.replace('-', '−')} ({self.geometry.unit})" for name in names]

    def project_points(self, coordinates: Array) -> Array:
        """Return the (n, 3) box positions of the (n, 3) `coordinates`. Rows of NaN are preserved."""
        if self.globe is None:
            return np.asarray(coordinates, float)
        rotation, origin = self._local_frame
        is_finite = np.isfinite(coordinates[:, 0])
        xyz = np.full(coordinates.shape, np.nan)
        xyz[is_finite] = (rotation @ self.geometry.embed_coordinates(coordinates[is_finite])).T - origin
        return xyz

    def unproject_points(self, xy: Array) -> Array:
        """Return the (n, 3) coordinates of the (n, 3) box positions `xy`."""
        if self.globe is None:
            return np.asarray(xy, float)
        rotation, origin = self._local_frame
        return self.geometry.to_coordinates(rotation.T @ (xy + origin).T)

    def project_horizontal_points(self, coordinates: Array) -> Array:
        """Project points for which only the first two coordinates are given.

        Parameters
        ----------
        coordinates : (n, 2) array

        Returns
        -------
        (n, 3) array
            Box positions on the Earth's surface or, in other geometries, at the third coordinate of the
            box's center.
        """
        third_coordinate = 0.0
        if self.geometry.name != "earth":
            third_coordinate = self.unproject_points(np.mean(self.limits, axis=1)[None])[0, 2]
        return self.project_points(np.insert(coordinates.astype(float), 2, third_coordinate, axis=1))

    def project_lines(self, polylines: Iterable[Array]) -> Array:
        """Return the (k, 3) `polylines` as one array of box positions, separated by rows of NaN."""
        return self.project_points(join_polylines(polylines, dim=3))

    def compute_bounding_box(self, coordinates: Array) -> shapely.Polygon:
        """Return the smallest box that contains the first two columns of `coordinates`."""
        return (self.globe or Projection()).compute_bounding_box(coordinates[:, :2])

    def fit_limits(self, xyz: Array, margin: float = 0.05) -> BoxProjection:
        """Return a copy whose limits contain `xyz`, except for distant outliers.

        Parameters
        ----------
        xyz : (n, 3) array
            Box positions.
        margin : float
            Padding on each side, as a fraction of the extent.

        Returns
        -------
        BoxProjection
        """
        plan_view = View.from_points(xyz[:, :2], margin)
        side_view = View.from_points(xyz[:, ::2], margin)
        limits = np.array([plan_view[:2], plan_view[2:], side_view[2:]])
        lengths = np.ptp(limits, axis=1) / self.axis_scales
        lengths = np.maximum(lengths, _MIN_SIDE_RATIO * lengths.max()) * self.axis_scales
        limits = limits.mean(axis=1, keepdims=True) + np.outer(lengths, [-0.5, 0.5])
        return replace(self, limits=tuple(map(tuple, limits.tolist())))

    def contains_points(self, xyz: Array) -> Array:
        """Return an (n,) mask of the (n, 3) positions `xyz` that lie within `limits`."""
        low, high = np.transpose(self.limits)
        return ((xyz >= low) & (xyz <= high)).all(axis=1)

    @cached_property
    def plan_projection(self) -> GlobeProjection | None:
        """The map projection that matches a view from above, if the box is a small region of the Earth."""
        if self.globe is None or self.geometry.name != "earth":
            return None
        if self.side_lengths[:2].max() > _MAX_REGIONAL_KM:
            return None
        return replace(self.globe, sphere=replace(self.globe.sphere, radius=EARTH_RADIUS_KM, unit="km"))

    @cached_property
    def _local_frame(self) -> tuple[Array, Array]:
        """The (3, 3) matrix whose rows are the axes, and the origin: the Earth's surface, or the observer."""
        assert self.globe is not None
        outward = self.globe.sphere.embed_coordinates(np.array([[self.globe.longitude, self.globe.latitude]]))
        origin_radius = norm(self.geometry.embed_coordinates(np.zeros((1, 3))))[0]
        rotation = np.r_[self.globe.sphere.compute_tangent_frames(outward), outward[None]][..., 0]
        return rotation, np.array([0, 0, origin_radius])


def fit_box(sample: Sample) -> BoxProjection:
    """Choose the axes and limits of a box for a three-dimensional sample.

    Parameters
    ----------
    sample : Sample

    Returns
    -------
    BoxProjection

    Raises
    ------
    ParameterError
        If the sample is not three-dimensional.
    """
    geometry = sample.geometry
    require(geometry.dim == 3, "points", "have three dimensions for a box", geometry.dim)
    coordinates = sample.coordinates[:: 1 + len(sample.coordinates) // _MAX_FIT_POINTS]
    globe = None
    if isinstance(geometry, AngularGeometry):
        sphere = SphereGeometry(geometry.name, 2, radius=1.0, west=geometry.west)
        lon, lat = sphere.to_coordinates(sphere.embed_coordinates(coordinates).mean(axis=1, keepdims=True))[
            0
        ].tolist()
        globe = GlobeProjection(sphere=sphere, name="laea", longitude=lon, latitude=lat)
    box = BoxProjection(geometry=geometry, globe=globe)
    xyz = box.project_points(coordinates)
    if isinstance(geometry, PeriodicGeometry):
        corner = np.array(geometry.lower_corner)
        box = replace(box, limits=tuple(map(tuple, np.c_[corner, corner + geometry.period].tolist())))
    else:
        box = box.fit_limits(xyz)
    return replace(box, is_dense=_is_filled(box, xyz[box.contains_points(xyz)]))


def _is_filled(box: BoxProjection, xyz: Array) -> bool:
    """Return whether `box` is dense. A cell is occupied if it has a tenth of the mean count of `xyz`."""
    min_count = max(len(xyz) / _DENSE_CELLS_PER_SIDE**3 / 10, 1)
    occupancy = (np.histogramdd(xyz, _DENSE_CELLS_PER_SIDE)[0] >= min_count).mean()
    lengths = box.side_lengths
    return bool(occupancy >= _DENSE_MIN_OCCUPANCY and lengths.min() >= _DENSE_MIN_SIDE_RATIO * lengths.max())
