"""The band about a curve, as polygons in two dimensions and as a triangulated tube in three."""

from itertools import product

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.sampling import Section
from ridgeci_core.region.polygons import fill_seam_ring, to_multipolygon, unwrap_path
from ridgeci_core.sample.geometry import Geometry, PeriodicGeometry, SphereGeometry

_CAP_ANGLES = np.radians([30, 60, 90, 120, 150])
_TUBE_SIDE_COUNT = 10


def build_band_polygons(
    geometry: Geometry, sections: list[Section], half_widths: list[Array], west: float | None = None
) -> shapely.MultiPolygon:
    """Return the union of the strips about `sections`, with round ends.

    Parameters
    ----------
    geometry
        A geometry of two dimensions.
    sections, half_widths
        The curves, and for each the (k,) half-width at its vertices.
    west
        On a sphere, the longitude in degrees at which the polygons are split. The default is the geometry's.

    Returns
    -------
    shapely.MultiPolygon
        In the user's coordinates, and within the box if it is periodic.
    """
    polygons = []
    for section, radii in zip(sections, half_widths, strict=True):
        sides = section.normals[0] * radii
        ahead = section.tangents * radii
        first_cap, last_cap = (
            section.points[:, [index]]
            + sign
            * (
                np.outer(sides[:, index], np.cos(_CAP_ANGLES))
                + np.outer(ahead[:, index], np.sin(_CAP_ANGLES))
            )
            for index, sign in ((0, -1), (-1, 1))
        )
        ring = np.hstack([section.points + sides, last_cap, (section.points - sides)[:, ::-1], first_cap])
        polygons.append(_fill_ring(geometry, geometry.project_points(np.c_[ring, ring[:, 0]]), west))
    return to_multipolygon(shapely.union_all(polygons))


def build_band_tubes(
    geometry: Geometry, sections: list[Section], half_widths: list[Array]
) -> tuple[Array, Array]:
    """Return a closed tube about each of `sections`, as (v, 3) coordinates and (t, 3) outward triangles.

    The tube's sides touch the circle of radius `half_widths` from outside. In a periodic box, the triangles
    that cross a face are omitted.
    """
    angles = 2 * np.pi * np.arange(_TUBE_SIDE_COUNT) / _TUBE_SIDE_COUNT
    vertex_parts, triangle_parts = [np.zeros((3, 0))], [np.zeros((0, 3), int)]
    vertex_count = 0
    for section, radii in zip(sections, half_widths, strict=True):
        first_normals = section.normals[0]
        second_normals = np.cross(section.tangents, first_normals, axis=0)
        spokes = first_normals[..., None] * np.cos(angles) + second_normals[..., None] * np.sin(angles)
        rings = section.points[..., None] + spokes * radii[:, None] / np.cos(np.pi / _TUBE_SIDE_COUNT)
        tips = section.points[:, [0, -1]] + section.tangents[:, [0, -1]] * radii[[0, -1]] * [-1, 1]
        vertex_parts += [rings.reshape(3, -1), tips]

        ring_vertex_count = rings[0].size
        grid = vertex_count + np.arange(ring_vertex_count).reshape(-1, _TUBE_SIDE_COUNT)
        vertex_count += ring_vertex_count + 2
        tip_rows = np.full((2, _TUBE_SIDE_COUNT), [[vertex_count - 2], [vertex_count - 1]])
        grid = np.r_[tip_rows[:1], grid, tip_rows[1:]]
        rotated = np.roll(grid, -1, axis=1)
        triangle_parts.append(np.stack([grid[1:-1], rotated[1:-1], rotated[2:]], axis=-1).reshape(-1, 3))
        triangle_parts.append(np.stack([grid[:-2], rotated[1:-1], grid[1:-1]], axis=-1).reshape(-1, 3))
    return wrap_surface(geometry, np.hstack(vertex_parts), np.concatenate(triangle_parts))


def wrap_surface(geometry: Geometry, vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Convert (3, v) `vertices` to coordinates, and drop the `triangles` that cross a periodic face."""
    wrapped = geometry.wrap_points(vertices)
    if geometry.period:
        images = np.round((wrapped - vertices).T / geometry.period)[triangles]
        triangles = triangles[(images == images[:, :1]).all(axis=(1, 2))]
    return geometry.to_coordinates(wrapped), triangles


def _fill_ring(geometry: Geometry, ring: Array, west: float | None) -> shapely.Geometry:
    """Return the interior of the closed (D, k) `ring`, which may cross itself, a seam or a periodic face."""
    if isinstance(geometry, SphereGeometry):
        west = geometry.west if west is None else west
        path = unwrap_path(geometry, ring, west)
        if west < path[:, 0].min() and path[:, 0].max() < west + 360:
            return to_multipolygon(shapely.Polygon(path))
        world_box = shapely.box(west, -90, west + 360, 90)
        area = fill_seam_ring(path, world_box)
        return world_box - area if area.area > world_box.area / 2 else area  # it contains the south pole
    coordinates = geometry.to_coordinates(ring)
    if not isinstance(geometry, PeriodicGeometry):
        return to_multipolygon(shapely.Polygon(coordinates))
    period = np.array(geometry.period)
    box = shapely.box(*geometry.lower_corner, *(geometry.lower_corner + period))
    shift_ranges = (range(int(row.min()), int(row.max()) + 1) for row in np.floor(ring / period[:, None]))
    images = (shapely.Polygon(coordinates - period * shift) for shift in product(*shift_ranges))
    return shapely.union_all([to_multipolygon(image) & box for image in images])
