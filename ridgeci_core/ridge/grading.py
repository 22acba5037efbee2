"""Mesh grading: bisection of lattice cells until their size matches the local bandwidth.

The algorithm is Maubach's bisection of Kuhn simplices. Whether an edge is bisected depends only on that edge,
and the bandwidth varies slowly enough that an edge is bisected only if its parent edges were. Adjacent
simplices therefore agree on every bisection, and the mesh is conforming.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, find_first_indices, label_columns
from ridgeci_core.field.bandwidth_function import BANDWIDTH_SLOPE, BandwidthFunction
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.lattice import require_mesh_within_limit

_MAX_HALF_EDGE_LENGTH = 1.2  # a geometric upper bound on half the length of a bisected edge, in cell sizes


class GradedSimplices(NamedTuple):
    """The result of `bisect_cubes`.

    Attributes
    ----------
    points : (D, n) array
        The input nodes, followed by the k new ones.
    bandwidths : (n,) array
        The bandwidth at each node.
    simplices : (m, d + 1) int array
        The node indices of each simplex. Triangles are counterclockwise.
    volumes : (m,) array
        The area or volume of each simplex.
    parent_nodes : (2, k) int array
        The endpoints of the edge that each new node bisects.
    """

    points: Array
    bandwidths: Array
    simplices: Array
    volumes: Array
    parent_nodes: Array


def triangulate_cubes(cubes: Array) -> Array:
    """Split `cubes` into Kuhn simplices, each an edge path from the cube's first corner to its last.

    Parameters
    ----------
    cubes : (m, 2^d) int array
        The node indices of each cube.

    Returns
    -------
    (m d!, d + 1) int array
    """
    axis_strides = 2 ** np.arange(cubes.shape[1].bit_length() - 1)
    paths = np.array([np.cumsum([0, *strides]) for strides in permutations(axis_strides)])
    return cubes.take(paths, axis=1).reshape(-1, paths.shape[1])


def bisect_cubes(
    geometry: Geometry,
    scale: BandwidthFunction,
    relative_spacing: float,
    points: Array,
    bandwidths: Array,
    cubes: Array,
    cube_volumes: Array,
) -> GradedSimplices:
    """Triangulate `cubes` and bisect the simplices down to a node spacing of about `relative_spacing`.

    Parameters
    ----------
    geometry : Geometry
        The geometry of `points`.
    scale : BandwidthFunction
        The local bandwidth.
    relative_spacing : float
        The requested node spacing, in local bandwidths.
    points : (D, n) array
        The lattice nodes.
    bandwidths : (n,) array
        The bandwidth at each node.
    cubes : (m, 2^d) int array
        The node indices of each lattice cell.
    cube_volumes : (m,) array
        The area or volume of each lattice cell.

    Returns
    -------
    GradedSimplices
    """
    dim = geometry.dim
    simplices = triangulate_cubes(cubes)
    simplices_per_cube = len(simplices) // len(cubes)
    cell_size = cube_volumes.max() ** (1 / dim) / 2 ** (0.5 / dim)
    volumes = np.repeat(cube_volumes / simplices_per_cube, simplices_per_cube)
    is_clockwise = np.arange(len(simplices)) % 2 == 0
    finished_batches: list[tuple[Array, Array, Array]] = []
    finished_count = 0
    parent_nodes = [np.zeros((2, 0), np.intp)]
    k = dim  # Maubach's tag: this round bisects the edge from vertex 0 to vertex k
    while len(simplices):
        check_interrupt()
        require_mesh_within_limit((len(simplices) + finished_count) / simplices_per_cube, scale.median)

        # A midpoint is close to both endpoints, so a wide bandwidth at either one avoids evaluating `scale`.
        min_bandwidths = bandwidths - BANDWIDTH_SLOPE * scale.factor * _MAX_HALF_EDGE_LENGTH * cell_size
        may_be_coarse = relative_spacing * min_bandwidths < cell_size
        tails, heads = simplices[:, 0], simplices[:, k]
        is_split = may_be_coarse[tails] & may_be_coarse[heads]
        edges = np.array([np.minimum(tails, heads)[is_split], np.maximum(tails, heads)[is_split]])
        edge_indices, edge_count = label_columns(edges)
        edges = edges.take(find_first_indices(edge_indices, edge_count), axis=1)
        midpoints = geometry.project_points(
            (points.take(edges[0], axis=1) + points.take(edges[1], axis=1)) / 2
        )
        midpoint_bandwidths = scale.evaluate_at(midpoints)
        is_too_long = cell_size > relative_spacing * midpoint_bandwidths
        is_split[is_split] = is_too_long[edge_indices]

        finished_simplices = simplices.compress(~is_split, axis=0)
        finished_batches.append((finished_simplices, volumes[~is_split], is_clockwise[~is_split]))
        finished_count += len(finished_simplices)

        split_edge_indices = edge_indices[is_too_long[edge_indices]]
        new_nodes = (points.shape[1] + np.cumsum(is_too_long) - 1)[split_edge_indices]
        points = np.c_[points, midpoints[:, is_too_long]]
        bandwidths = np.r_[bandwidths, midpoint_bandwidths[is_too_long]]
        parent_nodes.append(edges[:, is_too_long])

        parents = simplices.compress(is_split, axis=0)
        trailing_vertices = parents[:, k + 1 :]
        simplices = np.r_[
            np.c_[parents[:, :k], new_nodes, trailing_vertices],
            np.c_[parents[:, 1 : k + 1], new_nodes, trailing_vertices],
        ]
        volumes = np.tile(volumes[is_split] / 2, 2)
        is_clockwise = np.r_[is_clockwise[is_split], is_clockwise[is_split] ^ (k % 2 == 1)]
        cell_size = cell_size / 2 ** (1 / dim)
        k = k - 1 if k > 1 else dim

    simplices, volumes, is_clockwise = map(np.concatenate, zip(*finished_batches, strict=True))
    if dim == 2:
        simplices[is_clockwise] = simplices[is_clockwise, ::-1]
    return GradedSimplices(points, bandwidths, simplices, volumes, np.concatenate(parent_nodes, axis=1))
