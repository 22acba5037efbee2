"""Marching tetrahedra: the boundary of a region in three dimensions, for drawing."""

import numpy as np

from ridgeci_core.arrays import Array, assign_records, count_true_per_row, find_first_indices, label_columns
from ridgeci_core.region.contour import find_boundary_crossings
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.edges import EdgeInterpolator
from ridgeci_core.ridge.grading import triangulate_cubes

_TRIANGLES_BY_INSIDE_COUNT = {
    1: [[(0, 1), (0, 2), (0, 3)]],
    2: [[(0, 2), (0, 3), (1, 3)], [(0, 2), (1, 3), (1, 2)]],
    3: [[(0, 3), (1, 3), (2, 3)]],
}
"""The triangles of a tetrahedron whose inside corners come first. A vertex is an (inside, outside) edge."""


def build_region_surface(region: Region) -> tuple[Array, Array]:
    """Triangulate the boundary of `region`.

    Parameters
    ----------
    region : Region
        A region in three dimensions.

    Returns
    -------
    vertices : (3, v) array
        In the embedding.
    triangles : (t, 3) int array
        Indices into `vertices`, counterclockwise as seen from outside.
    """
    estimate = region.estimate
    mesh = estimate.mesh

    # Outside nodes close to the ridge are snapped onto it, so that a band thinner than a cell is connected.
    close_nodes, foot_points, ridge_indices = estimate.node_projections
    foot_margins = region.compute_margin(estimate.derivatives[ridge_indices])
    is_snapped = (region.node_margin[close_nodes] < 0) & (foot_margins >= 0)
    node_margin = region.node_margin.copy()
    node_margin[close_nodes[is_snapped]] = foot_margins[is_snapped]
    foot_index_by_node = np.full(len(node_margin), -1)
    foot_index_by_node[close_nodes[is_snapped]] = np.flatnonzero(is_snapped)

    edges, triangles = _find_crossed_edges(mesh.cells, node_margin >= 0)
    edge_count = edges.shape[1]
    endpoint_nodes = edges.ravel()
    points = mesh.points.take(endpoint_nodes, axis=1)
    derivatives = mesh.derivatives[endpoint_nodes]
    snapped_endpoints = np.flatnonzero(foot_index_by_node[endpoint_nodes] >= 0)
    foot_indices = foot_index_by_node[endpoint_nodes[snapped_endpoints]]
    points[:, snapped_endpoints] = foot_points[:, foot_indices]
    assign_records(derivatives, snapped_endpoints, estimate.derivatives[ridge_indices[foot_indices]])

    tails = np.arange(edge_count)
    heads = edge_count + tails
    interpolator = EdgeInterpolator(estimate.problem.geometry, points, derivatives, tails, heads)
    t = find_boundary_crossings(
        interpolator, region.compute_margin, node_margin[edges], region.tuning.contour
    )
    vertices = interpolator.interpolate_points(t)

    edge_vectors = points[:, edge_count:] - points[:, :edge_count]
    outward_vectors = edge_vectors[:, triangles[:, 0]]
    a, b, c = (vertices.take(corner_indices, axis=1) for corner_indices in triangles.T)
    is_clockwise = (np.cross(b - a, c - a, axis=0) * outward_vectors).sum(axis=0) < 0
    triangles[is_clockwise] = triangles[is_clockwise, ::-1]
    return vertices, triangles


def _find_crossed_edges(cells: Array, is_inside: Array) -> tuple[Array, Array]:
    """Return the (2, v) edges from an inside node to an outside node, and (t, 3) triangles of those edges."""
    inside_counts = count_true_per_row(is_inside.take(cells))
    tetrahedra = cells[(inside_counts > 0) & (inside_counts < cells.shape[1])]
    if tetrahedra.shape[1] == 8:
        tetrahedra = triangulate_cubes(tetrahedra)
    corner_order = np.argsort(~is_inside[tetrahedra], axis=1, kind="stable")
    tetrahedra = np.take_along_axis(tetrahedra, corner_order, axis=1)
    inside_counts = is_inside[tetrahedra].sum(axis=1)
    edge_batches = [
        tetrahedra[inside_counts == inside_count][:, corner_pairs].reshape(-1, 2)
        for inside_count, corner_pairs in _TRIANGLES_BY_INSIDE_COUNT.items()
    ]
    edges = np.concatenate(edge_batches).T
    edge_indices, edge_count = label_columns(edges)
    return edges.take(find_first_indices(edge_indices, edge_count), axis=1), edge_indices.reshape(-1, 3)
