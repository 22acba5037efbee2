"""Convert a result's lines, points and polygons to the conventions of GIS files.

On a sphere, longitude and right ascension range from -180 to 180 degrees, and shapes are split at the
antimeridian. Depths in km become heights in meters.
"""

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.facade import Result
from ridgeci_core.region.polygons import to_multipolygon, unwrap_path
from ridgeci_core.sample.geometry import AngularGeometry, Geometry, SolidEarthGeometry, SphereGeometry
from ridgeci_core.writing.wgs84 import points_to_wgs84


def to_gis_lines(geometry: Geometry, path: Array, crs: str | None = None) -> list[Array]:
    """Convert `path` to GIS coordinates, split at the antimeridian or at the faces of a periodic box.

    Parameters
    ----------
    geometry : Geometry
    path : ndarray of shape (k, d)
        Vertices in the data's coordinates.
    crs : str, optional
        The CRS of `path`. If it is given, the vertices are transformed to WGS 84.

    Returns
    -------
    list of ndarray of shape (k_i, d)
    """
    if crs:
        path = points_to_wgs84(path, crs)
    if isinstance(geometry, SphereGeometry):
        path = unwrap_path(geometry, geometry.embed_coordinates(path), -180)
    lines = (
        split_at_antimeridian(path)
        if crs or isinstance(geometry, AngularGeometry)
        else geometry.split_path(path)
    )
    return [_convert_depths_to_heights(geometry, line) for line in lines]


def to_gis_points(geometry: Geometry, points: Array | list[Array], crs: str | None = None) -> Array:
    """Convert `points` to GIS coordinates.

    Parameters
    ----------
    geometry : Geometry
    points : array-like of shape (n, d)
        In the data's coordinates.
    crs : str, optional
        The CRS of `points`. If it is given, they are transformed to WGS 84.

    Returns
    -------
    ndarray of shape (n, d)
    """
    points = np.reshape(points, (-1, geometry.dim))
    if crs:
        points = points_to_wgs84(points, crs)
    if isinstance(geometry, AngularGeometry):
        points = np.c_[(points[:, 0] + 180) % 360 - 180, points[:, 1:]]
    return _convert_depths_to_heights(geometry, points)


def compute_region_outline(result: Result) -> shapely.MultiPolygon:
    """Return the polygons of the ridge region.

    Parameters
    ----------
    result : Result
        A two-dimensional result.

    Returns
    -------
    shapely.MultiPolygon
    """
    return result.outline(west=-180) if isinstance(result.geometry, SphereGeometry) else result.polygons


def compute_area_layers(result: Result) -> dict[str, shapely.MultiPolygon]:
    """Return the polygon layers of `result`, by their names on the map.

    Parameters
    ----------
    result : Result
        A two-dimensional result.

    Returns
    -------
    dict of str to shapely.MultiPolygon
        "band" is the band of the centerlines, "possible" is the ridge region, and "searched" is the support.
    """
    return {
        "band": result.outline(result.filament_band, west=-180),
        "possible": compute_region_outline(result),
        "searched": result.outline(np.inf, west=-180),
    }


def to_oriented_polygons(area: shapely.Geometry) -> list[shapely.Polygon]:
    """Split `area` into polygons that follow the right-hand rule.

    Parameters
    ----------
    area : shapely.Geometry

    Returns
    -------
    list of shapely.Polygon
        Each exterior ring is counterclockwise, and each interior ring is clockwise.
    """
    return list(shapely.orient_polygons(shapely.get_parts(to_multipolygon(area))))


def split_at_antimeridian(path: Array) -> list[Array]:
    """Split `path` wherever it crosses longitude 180.

    Parameters
    ----------
    path : ndarray of shape (k, d)
        Vertices with longitude in degrees first. Each edge is taken to span at most 180 degrees.

    Returns
    -------
    list of ndarray of shape (k_i, d)
        Longitudes range from -180 to 180. The interpolated crossing ends one line and starts the next.
    """
    path = np.c_[np.unwrap(path[:, 0], period=360), path[:, 1:]]
    revolutions = (path[:, 0] + 180) // 360
    lines = []  # (vertices, revolution)
    start = 0
    previous_crossing = path[:0]
    for i in np.flatnonzero(np.diff(revolutions)).tolist():
        meridian = 360 * max(revolutions[i], revolutions[i + 1]) - 180
        edge = path[i + 1] - path[i]
        crossing = path[i] + edge * (meridian - path[i, 0]) / edge[0]
        crossing[0] = meridian
        lines.append((np.vstack([previous_crossing, path[start : i + 1], crossing]), revolutions[i]))
        start = i + 1
        previous_crossing = crossing
    lines.append((np.vstack([previous_crossing, path[start:]]), revolutions[-1]))
    for vertices, revolution in lines:
        vertices[:, 0] -= 360 * revolution
    return [vertices for vertices, _ in lines if len(lines) == 1 or np.ptp(vertices, axis=0).any()]


def _convert_depths_to_heights(geometry: Geometry, points: Array) -> Array:
    return points * [1, 1, -1000] if isinstance(geometry, SolidEarthGeometry) else points
