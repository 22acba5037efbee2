"""Two-dimensional projections of a box: slices normal to an axis, and vertical cross-sections."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.maps.box import BoxProjection
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.view import View
from ridgeci_core.region.polygons import to_multipolygon
from ridgeci_core.sample.geometry import EARTH_RADIUS_KM

if TYPE_CHECKING:
    from ridgeci_core.structure.features import Wall

SectionLine = tuple[float, float, float, float]
"""The line (x0, y0, x1, y1) of a cross-section, in the first two of the user's coordinates."""
_DENSE_SLAB_FRACTION = 1 / 5  # thickness of a slice of a dense box, over the length of the axis
_SECTION_THICKNESS_FRACTION = 1 / 5  # thickness of a cross-section, over its length
_MIN_SECTION_POINT_COUNT = 30  # with fewer points in its slab, a section's vertical extent uses all points
_ENDPOINT_RESOLUTION_FRACTION = 1 / 20  # coarsest last digit of a labeled endpoint, over the section's length
_COMPASS_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_MAX_FLAT_EARTH_KM = 150.0  # horizontal size below which the Earth's curvature is negligible


@dataclass(frozen=True, kw_only=True)
class PlaneProjection(Projection, ABC):
    """An orthographic projection of the slab of a box that surrounds a plane.

    Attributes
    ----------
    box : BoxProjection
    half_thickness : float
        The maximum distance of a visible point from the plane.
    is_thick : bool
        Whether surfaces are drawn as their silhouettes in the slab, instead of as intersections with the
        plane.
    """

    box: BoxProjection
    half_thickness: float
    is_thick: bool = False

    @property
    def has_depth_axis(self) -> bool:
        """Whether the vertical axis is the negative of the depth in the Earth."""
        return False

    @abstractmethod
    def box_to_local(self, xyz: Array) -> Array:
        """Convert (n, 3) box positions to (n, 3) local ones: map x, map y and offset from the plane."""

    @abstractmethod
    def local_to_box(self, local_positions: Array) -> Array:
        """Convert (n, 3) local positions to box positions. This is the inverse of `box_to_local`."""

    def flatten_positions(self, positions: Array) -> Array:
        """Convert (n, 3) box `positions` to (n, 2) map positions, with NaN outside the slab."""
        local_positions = self.box_to_local(positions)
        is_in_slab = np.abs(local_positions[:, 2:]) <= self.half_thickness
        return np.where(is_in_slab, local_positions[:, :2], np.nan)

    def project_points(self, coordinates: Array) -> Array:
        """Return the (n, 2) map positions of the (n, 3) `coordinates`, with NaN outside the slab."""
        return self.flatten_positions(self.box.project_points(coordinates))

    def unproject_points(self, xy: Array, offset: float = 0.0) -> Array:
        """Return the (n, 3) coordinates of the (n, 2) map positions `xy`, at `offset` from the plane."""
        local_positions = np.insert(np.asarray(xy, float), 2, offset, axis=1)
        return self.box.unproject_points(self.local_to_box(local_positions))

    def project_lines(self, polylines: Iterable[Array]) -> Array:
        """Project the (k, 3) `polylines`, and replace the vertices outside the slab with NaN."""
        return self.flatten_positions(self.box.project_lines(polylines))


@dataclass(frozen=True, kw_only=True)
class AxisSlice(PlaneProjection):
    """A plane that is normal to one axis of a box.

    Attributes
    ----------
    axis : int
        The index of the normal axis.
    position : float
        The position of the plane on that axis.
    """

    axis: int
    position: float

    @classmethod
    def from_position(cls, box: BoxProjection, axis: int, position: float, bandwidth: float) -> AxisSlice:
        """Create the slice at a position on an axis.

        Parameters
        ----------
        box : BoxProjection
        axis : int
            The index of the normal axis.
        position : float
            It is clipped to the limits of the box.
        bandwidth : float
            The thickness of the slice. In a dense box a fixed fraction of the axis is used instead.

        Returns
        -------
        AxisSlice
        """
        position = float(np.clip(position, *box.limits[axis]))
        thickness = _DENSE_SLAB_FRACTION * box.side_lengths[axis] if box.is_dense else bandwidth
        return cls._from_slab(box, axis, position, thickness / 2 * box.axis_scales[axis], box.is_dense)

    @classmethod
    def from_entire_box(cls, box: BoxProjection, axis: int) -> AxisSlice:
        """Create the slice that shows all of `box`, viewed along the axis with index `axis`."""
        low, high = box.limits[axis]
        return cls._from_slab(box, axis, (low + high) / 2, (high - low) / 2, True)

    @classmethod
    def _from_slab(
        cls, box: BoxProjection, axis: int, position: float, half_thickness: float, is_thick: bool
    ) -> AxisSlice:
        x_scale, y_scale = np.delete(box.axis_scales, axis)
        aspect = x_scale / y_scale
        return cls(
            aspect, box=box, axis=axis, position=position, half_thickness=half_thickness, is_thick=is_thick
        )

    @property
    def axis_indices(self) -> list[int]:
        return [axis for axis in range(3) if axis != self.axis]

    @property
    def base_map(self) -> Projection:
        if self.axis == 2 and self.box.plan_projection is not None:
            return self.box.plan_projection
        return self

    @property
    def is_spherical(self) -> bool:
        return self.base_map is not self

    @property
    def has_depth_axis(self) -> bool:
        """Whether the slice is vertical, and so small that the Earth's curvature is negligible."""
        if self.axis == 2 or self.box.plan_projection is None:
            return False
        return self.box.side_lengths[:2].max() < _MAX_FLAT_EARTH_KM

    def box_to_local(self, xyz: Array) -> Array:
        """Reorder the columns of `xyz` (n, 3), with the offset along the normal axis last."""
        return xyz[:, [*self.axis_indices, self.axis]] - [0, 0, self.position]

    def local_to_box(self, local_positions: Array) -> Array:
        """Convert (n, 3) `local_positions` to box positions."""
        return np.insert(local_positions[:, :2], self.axis, local_positions[:, 2] + self.position, axis=1)

    def get_default_extent(self, xy: Array) -> View:
        """Return the limits of the box on the two visible axes. `xy` is ignored."""
        return View(*np.array(self.box.limits)[self.axis_indices].ravel().tolist())

    def unproject_polygon(self, vertices: Array) -> shapely.MultiPolygon:
        """Convert the polygon with `vertices` (k, 2) to a window. The slice must be normal to axis 2."""
        polygons = super().unproject_polygon(vertices)
        globe = self.box.globe
        if globe is None or polygons.is_empty:
            return polygons
        polygons = shapely.segmentize(polygons, polygons.length / 100)
        on_globe = shapely.transform(
            polygons, lambda xy: globe.project_points(self.unproject_points(xy)[:, :2])
        )
        rings = (shapely.get_coordinates(part.exterior) for part in shapely.get_parts(on_globe))
        return to_multipolygon(shapely.union_all([globe.unproject_polygon(ring) for ring in rings]))


@dataclass(frozen=True, kw_only=True)
class CrossSection(PlaneProjection):
    """A vertical plane through a box.

    Its horizontal axis is the distance from `start`. Its vertical axis is the third axis of the box or, in
    the Earth, the height above sea level.

    Attributes
    ----------
    start, end : (float, float)
        The endpoints, on the first two axes of the box.
    """

    start: tuple[float, float]
    end: tuple[float, float]

    @classmethod
    def from_line(cls, box: BoxProjection, line: SectionLine, bandwidth: float) -> CrossSection:
        """Create the cross-section along a line.

        Parameters
        ----------
        box : BoxProjection
        line : SectionLine
            The endpoints, in the user's coordinates.
        bandwidth : float
            The minimum thickness of the slab.

        Returns
        -------
        CrossSection

        Raises
        ------
        ParameterError
            If the endpoints coincide.
        """
        endpoints = box.project_horizontal_points(np.reshape(line, (2, 2)))[:, :2]
        length = np.hypot(*(endpoints[1] - endpoints[0]) / box.axis_scales[:2])
        require(length > 0, "a cross-section", "have two distinct endpoints", line)
        start, end = map(tuple, endpoints.tolist())
        thickness = max(_SECTION_THICKNESS_FRACTION * length, bandwidth)
        return cls(1 / box.axis_scales[2], box=box, half_thickness=thickness / 2, start=start, end=end)

    @property
    def axis_indices(self) -> list[int]:
        return [0, 2]

    @property
    def has_depth_axis(self) -> bool:
        return self.box.geometry.name == "earth"

    @property
    def length(self) -> float:
        """The distance from `start` to `end`, in the unit of the bandwidth."""
        return float(np.hypot(*np.subtract(self.end, self.start) / self.box.axis_scales[:2]))

    def format_distance_title(self, unit: str, letter: str = "A") -> str:
        """Return the title of the horizontal axis, which locates the start and gives the direction.

        Parameters
        ----------
        unit : str
            The unit of distance, or "".
        letter : str, default "A"
            The name of the start. The end is its primed form.

        Returns
        -------
        str
            Two lines. For angular coordinates the direction is the compass point at the start. Other
            coordinates have no compass, so the end is located instead.
        """
        endpoints = unproject_section_line(self.box, np.array([self.start, self.end]))
        start, end = np.reshape(endpoints, (2, 2))
        title = f"Distance from {letter} ({unit})" if unit else f"Distance from {letter}"
        if self.box.globe is None:
            resolutions = _ENDPOINT_RESOLUTION_FRACTION * self.length * self.box.axis_scales[:2]
            start_text, end_text = (_format_point(point, resolutions, "") for point in (start, end))
            return f"{title}\n{letter} {start_text} to {letter}′ {end_text}"
        resolution = _ENDPOINT_RESOLUTION_FRACTION * np.hypot(*(end - start + 180) % 360 - 180)
        start_text = _format_point(start, np.full(2, resolution), "°")
        return f"{title}\n{letter} {start_text} towards {_find_compass_point(start, end)}"

    def box_to_local(self, xyz: Array) -> Array:
        """Convert the (n, 3) box positions `xyz` to distances along the section, heights and offsets."""
        distances, offsets = self._rotation @ ((xyz[:, :2] - self.start) / self.box.axis_scales[:2]).T
        heights = xyz[:, 2]
        if self.box.geometry.name == "earth":
            heights = np.hypot(np.hypot(xyz[:, 0], xyz[:, 1]), heights + EARTH_RADIUS_KM) - EARTH_RADIUS_KM
        return np.column_stack([distances, heights, offsets])

    def local_to_box(self, local_positions: Array) -> Array:
        """Convert (n, 3) `local_positions` to box positions."""
        xy = local_positions[:, ::2] @ self._rotation * self.box.axis_scales[:2] + self.start
        z = local_positions[:, 1]
        if self.box.geometry.name == "earth":
            z = np.sqrt(np.maximum((z + EARTH_RADIUS_KM) ** 2 - (xy**2).sum(axis=1), 1)) - EARTH_RADIUS_KM
        return np.column_stack([xy, z])

    def get_default_extent(self, xy: Array) -> View:
        """Return a view that spans the heights of the (n, 3) box positions `xy` that are in the slab.

        If the slab contains few of them, the view spans the heights of all.
        """
        distances, heights, offsets = self.box_to_local(xy[self.box.contains_points(xy)]).T
        is_in_slab = (np.abs(offsets) <= self.half_thickness) & (distances >= 0) & (distances <= self.length)
        if is_in_slab.sum() >= _MIN_SECTION_POINT_COUNT:
            heights = heights[is_in_slab]
        low, high = np.quantile(heights, [0.005, 0.995])
        margin = max(0.12 * (high - low), self.length / self.aspect / 100)
        return View(0, self.length, float(low - margin), float(high + margin))

    @property
    def _rotation(self) -> Array:
        """The (2, 2) matrix whose rows are the unit vectors along the section and normal to it."""
        east, north = np.subtract(self.end, self.start) / self.box.axis_scales[:2] / self.length
        return np.array([[east, north], [-north, east]])


def _format_point(point: Array, resolutions: Array, unit: str) -> str:
    """Return "(x, y)" for `point` (2,), with enough decimals to resolve `resolutions` (2,)."""
    decimal_counts = np.maximum(np.ceil(-np.log10(resolutions)), 0).astype(int)
    texts = (f"{value:z.{count}f}{unit}" for value, count in zip(point, decimal_counts, strict=True))
    return f"({', '.join(texts)})".replace("-", "−")


def _find_compass_point(start: Array, end: Array) -> str:
    """Return the compass point of the initial bearing from `start` to `end`, each (longitude, latitude)."""
    longitude_difference, start_latitude, end_latitude = np.radians([end[0] - start[0], start[1], end[1]])
    east = np.sin(longitude_difference) * np.cos(end_latitude)
    north = np.cos(start_latitude) * np.sin(end_latitude)
    north -= np.sin(start_latitude) * np.cos(end_latitude) * np.cos(longitude_difference)
    names = _COMPASS_POINTS.split()
    return names[round(np.arctan2(east, north) / (2 * np.pi) * len(names)) % len(names)]


def unproject_section_line(box: BoxProjection, endpoints: Array) -> SectionLine:
    """Convert a line on the plan view of a box to the user's coordinates.

    Parameters
    ----------
    box : BoxProjection
    endpoints : (2, 2) array
        The start and the end, on the first two axes of `box`.

    Returns
    -------
    SectionLine
    """
    z: Array | float
    if box.geometry.name == "earth":  # the surface lies below the tangent plane
        z = -(endpoints**2).sum(axis=1) / 2 / EARTH_RADIUS_KM
    else:
        z = np.mean(box.limits[2])
    x0, y0, x1, y1 = box.unproject_points(np.insert(endpoints, 2, z, axis=1))[:, :2].ravel().tolist()
    return x0, y0, x1, y1


def compute_wall_normal(box: BoxProjection, wall: Wall) -> Array:
    """Return the (3,) normal of the best-fit plane of `wall`. Unlike its strike, this needs no bootstrap."""
    return np.linalg.eigh(np.cov((box.project_points(wall.points) / box.axis_scales).T))[1][:, 0]


def compute_wall_section_line(
    box: BoxProjection, wall: Wall, *, strike: float | None = None, anchor_point: Array | None = None
) -> SectionLine:
    """Compute the line of a cross-section that is perpendicular to a wall's strike, from west to east.

    Parameters
    ----------
    box : BoxProjection
    wall : Wall
    strike : float, optional
        In degrees. The default is derived from `compute_wall_normal`.
    anchor_point : (3,) array, optional
        The line is centered on the wall's point that is nearest to these coordinates. The default is the
        wall's centroid.

    Returns
    -------
    SectionLine
    """
    xyz = box.project_points(wall.points) / box.axis_scales
    east, north, _ = compute_wall_normal(box, wall)
    angle = np.arctan2(-north, east) if strike is None else np.radians(strike)
    direction = np.array([np.cos(angle), -np.sin(angle)]) * (1 if np.cos(angle) >= 0 else -1)
    half_length = max(0.75 * np.ptp(xyz[:, :2] @ direction), 0.75 * np.ptp(xyz[:, 2]), 4 * wall.bandwidth)
    target = xyz.mean(axis=0)
    if anchor_point is not None:
        target = box.project_points(anchor_point[None])[0] / box.axis_scales
    midpoint = xyz[np.linalg.norm(xyz - target, axis=1).argmin(), :2]
    endpoints = (midpoint + np.outer([-half_length, half_length], direction)) * box.axis_scales[:2]
    return unproject_section_line(box, endpoints)
