"""Conversion of contour rings to shapely polygons in the user's coordinates."""

from itertools import compress

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.region.contour import Contour
from ridgeci_core.region.region import Region
from ridgeci_core.sample.geometry import SphereGeometry

_MAX_LONGITUDE_STEP = 2.0  # degrees per segment; near a pole, a longer segment is visibly distorted
_MAX_SUBDIVISIONS = 12


def build_region_polygons(region: Region, west: float | None = None) -> shapely.MultiPolygon:
    """Convert `region` to polygons with holes.

    Parameters
    ----------
    region : Region
        A region in two dimensions.
    west : float, optional
        On a sphere, the longitude in degrees at which the polygons are split. The default is the geometry's.

    Returns
    -------
    shapely.MultiPolygon
        In the user's coordinates. On a sphere, longitudes are from `west` to `west` + 360.
    """
    geometry = region.estimate.problem.geometry
    contour = region.contour
    if not isinstance(geometry, SphereGeometry):
        coordinates = geometry.to_coordinates(contour.points)
        return shapely.MultiPolygon(_assemble_polygons([coordinates[ring] for ring in contour.rings]))
    interior_rings, seam_area = separate_seam_area(region, contour, geometry.west if west is None else west)
    polygons = np.array(_assemble_polygons(interior_rings), object)
    if seam_area.is_empty:
        return shapely.MultiPolygon(list(polygons))
    shapely.prepare(seam_area)
    intersects_seam_area = shapely.intersects(seam_area, polygons)
    intersecting_area = to_multipolygon(shapely.MultiPolygon(list(polygons[intersects_seam_area])))
    combined_area = to_multipolygon(shapely.symmetric_difference(seam_area, intersecting_area))
    return shapely.MultiPolygon([*combined_area.geoms, *polygons[~intersects_seam_area]])


def separate_seam_area(
    region: Region, contour: Contour, west: float
) -> tuple[list[Array], shapely.MultiPolygon]:
    """Separate the rings of a region on a sphere that avoid the seam from the area that the others enclose.

    Parameters
    ----------
    region : Region
    contour : Contour
        The boundary of `region`.
    west : float
        The longitude of the seam, in degrees.

    Returns
    -------
    interior_rings : list of (k, 2) arrays
        Longitudes from `west` to `west` + 360, and latitudes.
    seam_area : shapely.MultiPolygon
        In the same coordinates. The even-odd rule on its rings and `interior_rings` gives the region.
    """
    geometry = region.estimate.problem.geometry
    assert isinstance(geometry, SphereGeometry)
    world_box = shapely.box(west, -90, west + 360, 90)
    coordinates = geometry.to_coordinates(contour.points)
    coordinates[:, 0] = (coordinates[:, 0] - west) % 360 + west

    # Most rings avoid the seam and the poles, so their longitude has no jump.
    starts, ends = contour.segments
    starts_jump = np.zeros(len(coordinates), bool)
    starts_jump[starts] = np.abs(coordinates[ends, 0] - coordinates[starts, 0]) > _MAX_LONGITUDE_STEP
    if starts_jump.any():
        ring_has_jump = [bool(starts_jump[ring].any()) for ring in contour.rings]
    else:
        ring_has_jump = [False] * len(contour.rings)
    interior_rings = [
        coordinates.take(ring, axis=0)
        for ring, has_jump in zip(contour.rings, ring_has_jump, strict=True)
        if not has_jump
    ]
    seam_rings = []
    for ring in compress(contour.rings, ring_has_jump):
        path = unwrap_path(geometry, contour.points[:, ring], west)
        if path[:, 0].min() <= west or path[:, 0].max() >= west + 360:
            seam_rings.append(path)
        else:
            interior_rings.append(path)

    # Rings are filled by the even-odd rule, counting crossings from the south pole.
    contains_south_pole = region.contains(geometry.embed_coordinates(np.array([[0.0, -90.0]])))[0]
    seam_area = world_box if contains_south_pole else shapely.Polygon()
    for ring in seam_rings:
        seam_area = shapely.symmetric_difference(seam_area, fill_seam_ring(ring, world_box))
    return interior_rings, to_multipolygon(seam_area)


def unwrap_path(sphere: SphereGeometry, points: Array, west: float) -> Array:
    """Convert the path `points` to coordinates with continuous longitude, subdividing long segments.

    Parameters
    ----------
    sphere : SphereGeometry
        The geometry of `points`.
    points : (3, n) array
        The vertices of the path, in the embedding.
    west : float
        The first longitude is in [`west`, `west` + 360).

    Returns
    -------
    (k, 2) array
        Longitude and latitude in degrees, with k >= n.
    """
    for _ in range(_MAX_SUBDIVISIONS):
        path = sphere.to_coordinates(points)
        path[:, 0] = np.unwrap((path[:, 0] - west) % 360 + west, period=360)
        long_segments = np.flatnonzero(np.abs(np.diff(path[:, 0])) > _MAX_LONGITUDE_STEP)
        if not long_segments.size:
            break
        midpoints = sphere.project_points(points[:, long_segments] + points[:, long_segments + 1])
        points = np.insert(points, long_segments + 1, midpoints, axis=1)
    return path


def to_multipolygon(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """Return the nonempty polygons of `geometry`, after repairing it if it is invalid.

    Parameters
    ----------
    geometry : shapely.Geometry
        Of any type. Points and lines are dropped.

    Returns
    -------
    shapely.MultiPolygon
    """
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon" and not part.is_empty])


def fill_seam_ring(ring: Array, world_box: shapely.Polygon) -> shapely.Geometry:
    """Return the part of `world_box` on the side of the unwrapped `ring` that excludes the south pole."""
    west = world_box.bounds[0]
    winding_number = round((ring[-1, 0] - ring[0, 0]) / 360)
    first_period = int((ring[:, 0].min() - west) // 360) - 1
    last_period = int((ring[:, 0].max() - west) // 360) + 1
    copies = [ring - [360 * period, 0] for period in range(first_period, last_period + 1)]
    if winding_number:  # the ring encircles the polar axis: join its copies, and close them above the pole
        path = np.concatenate([copy[:-1] for copy in copies[::-winding_number]])
        copies = [np.r_[path, [[path[-1, 0], 91], [path[0, 0], 91]]]]
    return shapely.union_all([to_multipolygon(shapely.Polygon(copy)) & world_box for copy in copies])


def _assemble_polygons(rings: list[Array]) -> list[shapely.Polygon]:
    """Assemble nonintersecting `rings` into polygons with holes, by the even-odd rule."""
    if not rings:
        return []
    ring_indices = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    linear_rings = shapely.linearrings(np.concatenate(rings), indices=ring_indices)
    first_vertices = shapely.points([ring[0] for ring in rings])
    outer, inner = shapely.STRtree(first_vertices).query(shapely.polygons(linear_rings), "contains")
    is_distinct = outer != inner
    outer, inner = outer[is_distinct], inner[is_distinct]
    depths = np.bincount(inner, minlength=len(rings))
    shell_indices = np.arange(len(rings))
    is_hole = (depths[inner] % 2 == 1) & (depths[outer] == depths[inner] - 1)
    shell_indices[inner[is_hole]] = outer[is_hole]
    order = np.lexsort((depths, shell_indices))
    polygon_indices = np.unique(shell_indices[order], return_inverse=True)[1]
    return list(shapely.polygons(linear_rings[order], indices=polygon_indices))
