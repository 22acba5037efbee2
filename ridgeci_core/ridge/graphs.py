"""Sparse graphs from edge lists, and the ordering of their nodes into polylines."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, depth_first_order

from ridgeci_core.arrays import Array, find_first_indices


def build_graph(
    tails: Array, heads: Array, node_count: int, weights: Array | None = None
) -> sparse.csr_array:
    """Build the adjacency matrix of the directed graph with edges from `tails` to `heads`.

    Parameters
    ----------
    tails, heads : (k,) int arrays
        The start node and the end node of each edge.
    node_count : int
        The number of nodes, including isolated ones.
    weights : (k,) array, optional
        The edge weights. The default is 1.

    Returns
    -------
    (node_count, node_count) sparse array
    """
    if weights is None:
        weights = np.ones(len(tails))
    return sparse.csr_array((weights, (tails, heads)), shape=(node_count, node_count))


def extract_polylines(tails: Array, heads: Array, node_count: int, *, directed: bool = False) -> list[Array]:
    """Order the nodes of a graph with maximum degree 2 into paths and cycles.

    Parameters
    ----------
    tails, heads : (k,) int arrays
        The start node and the end node of each edge.
    node_count : int
        The number of nodes. Isolated nodes are omitted from the result.
    directed : bool
        Whether each cycle is traversed in the direction of its edges.

    Returns
    -------
    list of int arrays
        The node indices along each path or cycle. A cycle repeats its first node at the end.
    """
    if not len(tails):
        return []
    component_count, labels = connected_components(build_graph(tails, heads, node_count), directed=False)
    degree = np.bincount(np.r_[tails, heads], minlength=node_count)
    start_nodes = find_first_indices(labels, component_count)
    endpoints = np.flatnonzero(degree == 1)
    start_nodes[labels[endpoints]] = endpoints

    # A path of auxiliary nodes links to every start node, so that one traversal orders all components.
    auxiliary_nodes = node_count + np.arange(component_count)
    augmented_graph = build_graph(
        np.r_[tails, auxiliary_nodes, auxiliary_nodes[:-1]],
        np.r_[heads, start_nodes, auxiliary_nodes[1:]],
        node_count + component_count,
    )
    order = depth_first_order(augmented_graph, node_count, directed=directed, return_predecessors=False)
    order = order[order < node_count]
    order = order[degree[order] > 0]

    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    stops = np.r_[starts[1:], len(order)]
    is_cycle = degree[order[starts]] == 2
    order = np.insert(order, stops[is_cycle], order[starts[is_cycle]])
    stops = stops + is_cycle.cumsum()
    return [order[start:stop] for start, stop in pairwise([0, *stops.tolist()])]
