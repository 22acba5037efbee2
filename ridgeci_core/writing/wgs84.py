"""Transform points and polygons from any CRS to longitude and latitude on WGS 84."""

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.errors import ParameterError
from ridgeci_core.reading import reference_systems
from ridgeci_core.region.polygons import to_multipolygon


def points_to_wgs84(points: Array, crs: str) -> Array:
    """Transform `points` from `crs` to WGS 84.

    Parameters
    ----------
    points : ndarray of shape (n, d)
    crs : str
        The CRS of the first two coordinates.

    Returns
    -------
    ndarray of shape (n, d)
        Longitude and latitude in degrees come first.

    Raises
    ------
    ParameterError
        If a point is outside the domain of `crs`.
    """
    transformed = reference_systems.transform_points(points, crs, reference_systems.WGS84)
    if np.isnan(transformed).any():
        raise ParameterError(
            "crs", "have a domain that contains the coordinates", crs, reference_systems.format_crs_name(crs)
        )
    return transformed


def region_to_wgs84(region: shapely.Geometry, crs: str) -> shapely.MultiPolygon:
    """Transform the polygons of `region` from `crs` to WGS 84.

    Parameters
    ----------
    region : shapely.Geometry
    crs : str
        The CRS of `region`.

    Returns
    -------
    shapely.MultiPolygon
        In degrees, split at the antimeridian.
    """
    polygons = []
    for polygon in to_multipolygon(region).geoms:
        shell, *holes = (
            _fill_ring(points_to_wgs84(shapely.get_coordinates(ring), crs))
            for ring in shapely.get_rings(polygon)
        )
        polygons.append(shell - shapely.union_all(holes) if holes else shell)
    return to_multipolygon(shapely.union_all(polygons))


def _fill_ring(ring: Array) -> shapely.Geometry:
    """Return the area that `ring` (k, 2) encloses, split at the antimeridian. `ring` is modified."""
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    if abs(ring[-1, 0] - ring[0, 0]) > 180:  # the ring encloses a pole
        pole_latitude = np.copysign(90, ring[:, 1].mean())
        ring = np.r_[ring, [[ring[-1, 0], pole_latitude], [ring[0, 0], pole_latitude]]]
    shifted_copies = (
        to_multipolygon(shapely.Polygon(ring + np.array([shift, 0]))) for shift in (-360, 0, 360)
    )
    world = shapely.box(-180, -90, 180, 90)
    return shapely.union_all([to_multipolygon(shifted & world) for shifted in shifted_copies])
