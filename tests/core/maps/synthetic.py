"""Synthetic samples and geometric checks that the tests of `maps` share."""

import numpy as np
import shapely

from ridgeci_core.maps import Projection, View, fit_projection
from ridgeci_core.sample.sample import make_sample


def sample_small_circle(lon, lat, radius=12.0, n=1500):
    """Return `n` longitudes and latitudes scattered about a circle of `radius` degrees."""
    rng = np.random.default_rng(0)
    r = np.radians(rng.normal(radius, radius / 12, n))
    azimuth = rng.uniform(0, 2 * np.pi, n)
    x, y, z = np.cos(r), np.sin(r) * np.cos(azimuth), np.sin(r) * np.sin(azimuth)
    tilt = np.radians(lat)
    x, z = x * np.cos(tilt) - z * np.sin(tilt), x * np.sin(tilt) + z * np.cos(tilt)
    return np.column_stack([(np.degrees(np.arctan2(y, x)) + lon + 180) % 360 - 180, np.degrees(np.arcsin(z))])


def sample_uniform_sphere(n=3000):
    """Return `n` longitudes and latitudes that are uniform on the sphere."""
    rng = np.random.default_rng(1)
    return np.column_stack([rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))])


def sample_segment(rng, n, center=(0, 0), length=4.0):
    """Return `n` points scattered about a horizontal segment."""
    return np.c_[rng.uniform(-0.5, 0.5, n), rng.normal(0, 0.02, n)] * length + center


def fit_projection_to_points(points, geometry) -> Projection:
    return fit_projection(make_sample(points, geometry=geometry))


def compute_default_view(projection: Projection, points) -> View:
    return projection.get_default_extent(projection.project_points(points))


def compute_polyline_length(polyline):
    return np.nansum(np.hypot(*np.diff(polyline, axis=0).T))


def compute_fill_mask(rings, xy):
    """Return the mask of the points `xy` about which `rings` have a nonzero winding number."""
    winding_numbers = np.zeros(len(xy), int)
    for rows in np.split(rings, np.flatnonzero(np.isnan(rings[:, 0]))):
        ring = rows[np.isfinite(rows[:, 0])]
        if len(ring) > 3:
            sign = 1 if shapely.LinearRing(ring).is_ccw else -1
            winding_numbers += sign * shapely.contains_xy(shapely.Polygon(ring), xy)
    return winding_numbers != 0
