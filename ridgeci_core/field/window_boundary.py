"""Distances to the boundary of a polygon window, which tell where it needs no quadrature."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ridgeci_core.arrays import Array, norm
from ridgeci_core.sample.geometry import AngularGeometry, Geometry, SphereGeometry
from ridgeci_core.sample.sample import is_in_polygon

_SEGMENT_COUNT = 2048
_SEARCH_TOLERANCE = 0.1  # relative; the exact nearest vertex of a distant curve is slow to find
_UNIT_SPHERE = SphereGeometry("sky", 2, radius=1.0)


class WindowBoundary:
    """The boundary of the `polygon` that bounds the first two coordinates of `geometry`."""

    def __init__(self, polygon: shapely.Geometry, geometry: Geometry) -> None:
        self._polygon = polygon
        self._geometry = geometry
        rings = shapely.get_rings(
            shapely.get_parts(shapely.segmentize(polygon, polygon.length / _SEGMENT_COUNT))
        )
        xy, ring_indices = shapely.get_coordinates(rings, return_index=True)
        vertices = self._to_metric_space(xy)
        self._max_error = norm(np.diff(vertices))[np.diff(ring_indices) == 0].max() / 2
        self._tree = cKDTree(vertices.T, balanced_tree=False)

    def is_interior(self, points: Array, margins: Array | float) -> Array:
        """Return which of the (D, n) `points` are inside the window, and over `margins` from its boundary."""
        coordinates = self._geometry.to_coordinates(points)
        if isinstance(self._geometry, AngularGeometry):
            margins = margins / norm(points).clip(1e-300)
        min_distances = np.broadcast_to(
            (margins + self._max_error) * (1 + _SEARCH_TOLERANCE), len(coordinates)
        )
        queries = self._to_metric_space(coordinates).T
        distances = np.empty(len(queries))
        # A bounded search ends at once for a point that is far from the boundary.
        max_distances = 2 ** np.ceil(np.log2(min_distances))
        for max_distance in np.unique(max_distances):
            mask = max_distances == max_distance
            distances[mask] = self._tree.query(
                queries[mask], eps=_SEARCH_TOLERANCE, distance_upper_bound=max_distance
            )[0]
        return (distances > min_distances) & is_in_polygon(self._polygon, coordinates, self._geometry)

    def _to_metric_space(self, coordinates: Array) -> Array:
        """Convert the first two of the (n, d) `coordinates` to unit vectors, or to the geometry's unit."""
        if isinstance(self._geometry, AngularGeometry):
            return _UNIT_SPHERE.embed_coordinates(np.c_[coordinates[:, 0], coordinates[:, 1].clip(-90, 90)])
        return (coordinates[:, :2] / (self._geometry.axis_scales or (1, 1))[:2]).T
