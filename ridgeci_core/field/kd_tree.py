"""A k-d tree stored in flat arrays, which Numba functions can traverse.

Sources and targets each have a tree. A kernel sum takes one leaf of targets at a time, finds the sources in
range of it, and loops over both. Its cost is therefore proportional to the occupied area, in any dimension.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.jit import Axes, jit_cached, jit_inline

NODE_START, NODE_STOP, NODE_SKIP = range(3)
"""The columns of `FlatKDTree.nodes`."""
_MAX_COORDINATE = 1e100  # coordinates are clipped to this, so that squared distances stay finite
_SPLIT_SAMPLE_SIZE = 24  # the number of points from which a large node estimates its bounding box


class FlatKDTree(NamedTuple):
    """A k-d tree of n points in m nodes, stored depth first so that a left child follows its parent."""

    points: Array
    """(D, n) points, ordered leaf by leaf."""
    order: Array
    """(n,) index of each point in the caller's arrays."""
    radii: Array
    """(n,) length associated with each point: a source's cutoff radius, or a target's bandwidth."""
    nodes: Array
    """(m, 3) node table.

    A node contains the points from `NODE_START` up to, but excluding, `NODE_STOP`. `NODE_SKIP` is the first
    node after its subtree.
    """
    box_low: Array
    """(m, D) lower corner of each node's bounding box."""
    box_high: Array
    """(m, D) upper corner of each node's bounding box."""
    max_radii: Array
    """(m,) maximum of `radii` in each node."""
    leaves: Array
    """The indices of the leaf nodes, in increasing order."""

    def split_leaves(self, batch_size: int, leaf_overhead: int = 0) -> list[Array]:
        """Split `leaves` into consecutive batches.

        Parameters
        ----------
        batch_size : int
            The approximate number of points in a batch.
        leaf_overhead : int
            The number of additional points that each leaf counts as.

        Returns
        -------
        list of ndarray
            The node indices of each batch. No batch is empty.
        """
        batch_count = (len(self.order) + leaf_overhead * len(self.leaves)) // batch_size + 1
        boundaries = sorted({len(self.leaves) * k // batch_count for k in range(batch_count + 1)})
        return [self.leaves[start:stop] for start, stop in pairwise(boundaries)]

    def get_point_indices(self, leaves: Array) -> Array:
        """Return the caller's indices of the points in `leaves`, which must be consecutive leaves."""
        return self.order[self.nodes[leaves[0], NODE_START] : self.nodes[leaves[-1], NODE_STOP]]


def build_kd_tree(
    points: Array, radii: Array | None, max_leaf_size: int, max_leaf_side: float = np.inf
) -> FlatKDTree:
    """Build a k-d tree by bisecting the longest side of each node's bounding box.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    radii : ndarray of shape (n,), or None
        The values for `FlatKDTree.radii`. None gives zeros.
    max_leaf_size : int
        The maximum number of points in a leaf.
    max_leaf_side : float
        The maximum side of a leaf's bounding box, in the unit of `points`.

    Returns
    -------
    FlatKDTree
    """
    dim, point_count = points.shape
    points = points.clip(-_MAX_COORDINATE, _MAX_COORDINATE, out=np.empty((dim, point_count)))
    order = np.arange(point_count)
    nodes = np.empty((2 * point_count, 3), np.intp)
    node_count = _build_nodes(
        order, nodes, points, max_leaf_size, float(max_leaf_side), np.empty((point_count + 1, 2), np.intp)
    )
    ordered_radii = np.zeros(point_count) if radii is None else np.asarray(radii[order], float)
    box_low, box_high = np.empty((2, node_count, dim))
    max_radii = np.empty(node_count)
    nodes = nodes[:node_count].copy()
    leaves = np.flatnonzero(nodes[:, NODE_SKIP])
    tree = FlatKDTree(
        points.take(order, axis=1), order, ordered_radii, nodes, box_low, box_high, max_radii, leaves
    )
    _fill_node_bounds(tree)
    return tree


@jit_cached
def _build_nodes(
    order: Array, nodes: Array, points: Array, max_leaf_size: int, max_leaf_side: float, stack: Array
) -> int:
    """Partition `order` in place, fill `nodes`, and return the number of nodes.

    The `NODE_SKIP` column is left as a flag: 1 for a leaf and 0 otherwise. `stack` is workspace.
    """
    node_count = 0
    stack_size = 1 if len(order) else 0
    stack[0, NODE_START], stack[0, NODE_STOP] = 0, len(order)
    while stack_size:
        stack_size -= 1
        start, stop = stack[stack_size, NODE_START], stack[stack_size, NODE_STOP]
        stride = 1 if stop - start <= max_leaf_size else 1 + (stop - start) // _SPLIT_SAMPLE_SIZE
        longest_side = 0.0
        split_value = 0.0
        split_axis = 0
        for axis in range(len(points)):
            low, high = np.inf, -np.inf
            for i in range(start, stop, stride):
                x = points[axis, np.uintp(order[np.uintp(i)])]
                low = x if x < low else low
                high = x if x > high else high
            if high - low > longest_side:
                longest_side = high - low
                split_value = (low + high) / 2
                split_axis = axis
        is_leaf = stop - start <= max_leaf_size and longest_side <= max_leaf_side
        nodes[node_count, NODE_START], nodes[node_count, NODE_STOP] = start, stop
        nodes[node_count, NODE_SKIP] = is_leaf
        node_count += 1
        if is_leaf:
            continue

        split_index = start
        for i in range(np.uintp(start), np.uintp(stop)):  # an unconditional swap is faster than a branch
            point = order[i]
            order[i], order[np.uintp(split_index)] = order[np.uintp(split_index)], point
            split_index += points[split_axis, np.uintp(point)] < split_value
        if not start < split_index < stop:  # the points coincide
            split_index = (start + stop) // 2
        stack[stack_size, NODE_START], stack[stack_size, NODE_STOP] = split_index, stop
        stack[stack_size + 1, NODE_START], stack[stack_size + 1, NODE_STOP] = start, split_index
        stack_size += 2
    return node_count


@jit_cached
def _fill_node_bounds(tree: FlatKDTree) -> None:
    """Fill each node's bounding box, maximum radius and `NODE_SKIP`, from the leaves to the root."""
    nodes = tree.nodes
    box_low, box_high = tree.box_low, tree.box_high
    max_radii = tree.max_radii
    for node in range(len(nodes) - 1, -1, -1):
        is_leaf = nodes[node, NODE_SKIP]
        if is_leaf:
            point_range = range(np.uintp(nodes[node, NODE_START]), np.uintp(nodes[node, NODE_STOP]))
            nodes[node, NODE_SKIP] = node + 1
            max_radius = 0.0
            for i in point_range:
                max_radius = tree.radii[i] if tree.radii[i] > max_radius else max_radius
            max_radii[node] = max_radius
            for axis in range(len(tree.points)):
                low, high = np.inf, -np.inf
                for i in point_range:
                    x = tree.points[axis, i]
                    low = x if x < low else low
                    high = x if x > high else high
                box_low[node, axis], box_high[node, axis] = low, high
        else:
            left, right = node + 1, nodes[node + 1, NODE_SKIP]
            nodes[node, NODE_SKIP] = nodes[right, NODE_SKIP]
            max_radii[node] = max(max_radii[left], max_radii[right])
            for axis in range(len(tree.points)):
                box_low[node, axis] = min(box_low[left, axis], box_low[right, axis])
                box_high[node, axis] = max(box_high[left, axis], box_high[right, axis])


@jit_inline
def compute_squared_box_distance(
    tree_a: FlatKDTree, node_a: int, tree_b: FlatKDTree, node_b: int, axes: Axes
) -> float:
    """Return the squared distance between the boxes of `node_a` and `node_b`. For Numba callers only."""
    squared_distance = 0.0
    for axis in range(len(axes)):
        gap_below = tree_a.box_low[node_a, axis] - tree_b.box_high[node_b, axis]
        gap_above = tree_b.box_low[node_b, axis] - tree_a.box_high[node_a, axis]
        squared_distance += _compute_interval_distance(gap_below, gap_above) ** 2
    return squared_distance


@jit_inline
def find_sources_in_range(
    candidates: Array, sources: FlatKDTree, targets: FlatKDTree, leaf: int, axes: Axes
) -> int:
    """List the sources whose cutoff radius may include a target in `leaf`. For Numba callers only.

    Parameters
    ----------
    candidates : ndarray of uintp, with one entry per source
        Receives indices into `sources.points`.
    sources : FlatKDTree
        Its `radii` are cutoff radii, in units of a target's bandwidth.
    targets : FlatKDTree
        Its `radii` are bandwidths.
    leaf : int
        A node index in `targets`.
    axes : tuple of length D

    Returns
    -------
    int
        The number of valid entries at the start of `candidates`.
    """
    target_bandwidth = targets.max_radii[leaf]
    candidate_count = 0
    node = 0
    while node < len(sources.nodes):
        if (
            compute_squared_box_distance(sources, node, targets, leaf, axes)
            > (sources.max_radii[node] * target_bandwidth) ** 2
        ):
            node = sources.nodes[node, NODE_SKIP]
            continue
        if sources.nodes[node, NODE_SKIP] == node + 1:  # a leaf
            for source in range(
                np.uintp(sources.nodes[node, NODE_START]), np.uintp(sources.nodes[node, NODE_STOP])
            ):
                squared_distance = 0.0
                for axis in range(len(axes)):
                    gap_below = targets.box_low[leaf, axis] - sources.points[axis, source]
                    gap_above = sources.points[axis, source] - targets.box_high[leaf, axis]
                    squared_distance += _compute_interval_distance(gap_below, gap_above) ** 2
                # Branchless append: the entry is overwritten unless the count advances.
                candidates[np.uintp(candidate_count)] = source
                candidate_count += squared_distance <= (sources.radii[source] * target_bandwidth) ** 2
        node += 1
    return candidate_count


@jit_inline
def _compute_interval_distance(gap_below: float, gap_above: float) -> float:
    """Return the distance to an interval, `max(gap_below, gap_above, 0)`, from signed gaps to its ends."""
    gap = gap_below if gap_below > gap_above else gap_above
    return gap if gap > 0 else 0.0
