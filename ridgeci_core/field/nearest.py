"""Nearest-neighbor queries for many points at once.

SciPy's `KDTree` traverses the tree once for each query, and this index once for each leaf of nearby queries.
With `KDTree`, analyses of real catalogues are slower, as `benchmarks/alternatives.py` measures.
"""

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.kd_tree import (
    NODE_SKIP,
    NODE_START,
    NODE_STOP,
    FlatKDTree,
    build_kd_tree,
    compute_squared_box_distance,
)
from ridgeci_core.jit import Axes, allocate_stack_array64, jit_cached, jit_inline
from ridgeci_core.parallel import parallel_map
from ridgeci_core.sample.geometry import Geometry

_SITE_LEAF_SIZE = 12
_QUERY_LEAF_SIZE = 32
_LANE_COUNT = 8  # float64 values in the widest vector register
_BATCH_SIZE = 20_000


class NearestNeighborIndex:
    """A spatial index of sites, which returns the nearest site to each query point.

    Parameters
    ----------
    sites : (D, m) array
        Points in the embedding of `geometry`.
    max_distance : float
        Sites at this distance from a query point, or farther, are ignored.
    geometry : Geometry, optional
        The default is Euclidean. In a periodic box, distances are those to the nearest image.
    """

    def __init__(self, sites: Array, max_distance: float = np.inf, geometry: Geometry | None = None) -> None:
        self.sites = sites
        self._max_distance = float(max_distance)
        self._geometry = geometry or Geometry("euclidean", len(sites))
        half_period = max(self._geometry.period or [0]) / 2
        images, source_indices = self._geometry.compute_periodic_images(sites, min(max_distance, half_period))
        tree = build_kd_tree(images, None, _SITE_LEAF_SIZE)
        site_count = sites.shape[1]
        site_indices = np.arange(site_count)[source_indices][tree.order]
        self._tree = tree._replace(order=np.append(site_indices, site_count))  # the last entry means no site

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Find the nearest site to each of `points` (D, n).

        Returns
        -------
        distances : (n,) array
            Infinite where no site is within `max_distance`.
        indices : (n,) array
            The index of the site, or m where there is none.
        """
        dim, point_count = points.shape
        distances = np.empty(point_count)
        indices = np.empty(point_count, np.intp)

        def search_batch(start: int) -> None:
            rows = slice(start, start + _BATCH_SIZE)
            stack = np.empty(len(self._tree.nodes) + 1, np.intp)
            queries = build_kd_tree(self._geometry.wrap_points(points[:, rows]), None, _QUERY_LEAF_SIZE)
            _search_trees(
                distances[rows], indices[rows], queries, self._tree, self._max_distance, stack, (0,) * dim
            )

        list(
            parallel_map(search_batch, range(0, point_count, _BATCH_SIZE), use_pool=point_count > _BATCH_SIZE)
        )
        return distances, indices


@jit_cached
def _search_trees(
    distances: Array,
    indices: Array,
    queries: FlatKDTree,
    sites: FlatKDTree,
    max_distance: float,
    stack: Array,
    axes: Axes,
) -> None:
    """Fill `distances` and `indices`. Each leaf of `queries` traverses `sites` once, nearer child first."""
    dim = len(axes)
    no_site = len(sites.order) - 1
    x, y = allocate_stack_array64(dim, _QUERY_LEAF_SIZE), allocate_stack_array64(1, dim)
    best = allocate_stack_array64(2, _QUERY_LEAF_SIZE)  # rows: squared distance, site
    for leaf in queries.leaves:
        start = queries.nodes[leaf, NODE_START]
        query_count = queries.nodes[leaf, NODE_STOP] - start
        for t in range(_QUERY_LEAF_SIZE):  # unused lanes repeat the first query
            best[0, t] = max_distance * max_distance
            best[1, t] = no_site
            for k in range(dim):
                x[k, t] = queries.points[k, start + t * (t < query_count)]
        padded_count = (query_count + _LANE_COUNT - 1) // _LANE_COUNT * _LANE_COUNT
        pruning_bound = max_distance * max_distance
        stack[0] = 0
        depth = 1 if no_site else 0
        while depth:
            depth -= 1
            node = stack[depth]
            if compute_squared_box_distance(sites, node, queries, leaf, axes) >= pruning_bound:
                continue
            if sites.nodes[node, NODE_SKIP] > node + 1:
                near, far = node + 1, sites.nodes[node + 1, NODE_SKIP]
                far_gap = compute_squared_box_distance(sites, far, queries, leaf, axes)
                if far_gap < compute_squared_box_distance(sites, near, queries, leaf, axes):
                    near, far = far, near
                stack[depth], stack[depth + 1] = far, near
                depth += 2
                continue
            for site in range(sites.nodes[node, NODE_START], sites.nodes[node, NODE_STOP]):
                for k in range(dim):
                    y[0, k] = sites.points[k, site]
                for t in range(padded_count):
                    _update_best(best, t, x, y, site, axes)
            pruning_bound = 0.0
            for t in range(query_count):
                pruning_bound = best[0, t] if best[0, t] > pruning_bound else pruning_bound
        for t in range(query_count):
            row = queries.order[start + t]
            site = int(best[1, t])
            distances[row] = np.inf if site == no_site else np.sqrt(best[0, t])
            indices[row] = sites.order[site]


@jit_inline
def _update_best(best: Array, t: int, x: Array, y: Array, site: int, axes: Axes) -> None:
    """Record `site`, at `y`, for query `t` of `x` if it is the nearest so far."""
    squared_distance = 0.0
    for k in range(len(axes)):
        squared_distance += (x[k, t] - y[0, k]) ** 2
    is_closer = squared_distance < best[0, t]
    best[0, t] = squared_distance if is_closer else best[0, t]
    best[1, t] = np.float64(site) if is_closer else best[1, t]
