"""The ridge in two dimensions, as the zero crossings of the normal gradient on the edges of a mesh."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, assign_records, dot
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.ridge.edges import EdgeInterpolator
from ridgeci_core.ridge.mesh import Mesh, find_unique_edges
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.roots import compute_secant_root, find_roots, make_unit_bracket, narrow_bracket


@dataclass(frozen=True)
class ZeroCrossingTuning:
    """Tuning constants of `trace_zero_crossings`. Gradients are of the log density, per bandwidth."""

    refinement_threshold: float = 10.0
    """The change of the statistic along a crossed edge, in standard errors, above which it is bisected.

    Above it, the band is much thinner than the edge is long.
    """
    max_refinements: int = 2
    """The maximum number of rounds of bisection."""
    interpolation_iterations: int = 2
    """The number of false-position iterations on interpolated derivatives, for the initial guess."""
    bracket_guard: float = 0.1
    """The minimum distance of those iterates from either end of the bracket, as a fraction of it."""
    max_iterations: int = 6
    """The maximum number of evaluations of the density estimate for each root."""
    position_tolerance: float = 0.004
    """The maximum error in the position of a converged root, in bandwidths."""
    score_tolerance: float = 0.1
    """The maximum normal gradient at a converged root, in standard errors."""
    max_relative_residual: float = 0.03
    """The maximum ratio of the normal gradient to the gradient norm at a root that is on the ridge."""
    min_gradient_norm_squared: float = 0.1
    """The lower bound on the squared gradient norm in that ratio."""


DEFAULT_ZERO_CROSSING_TUNING = ZeroCrossingTuning()


def trace_zero_crossings(
    problem: RidgeProblem, mesh: Mesh, tuning: ZeroCrossingTuning = DEFAULT_ZERO_CROSSING_TUNING
) -> tuple[Mesh, Array, Array]:
    """Split `mesh` along the ridge, so that an arbitrarily thin band contains nodes.

    Parameters
    ----------
    problem : RidgeProblem
        A problem in two dimensions.
    mesh : Mesh
        A triangle mesh over its support.
    tuning : ZeroCrossingTuning
        The refinement and root-finding constants.

    Returns
    -------
    mesh : Mesh
        The split mesh.
    ridge_nodes : (m,) int array
        The indices of its nodes that are on the ridge.
    links : (2, k) int array
        Pairs of adjacent ridge nodes, as indices into `ridge_nodes`.
    """
    for remaining_refinements in range(tuning.max_refinements, -1, -1):
        normals, normal_gradient = _compute_normal_gradient(problem, mesh.points, mesh.derivatives)
        side_indices, tails, heads = _find_reversing_sides(mesh, normals * normal_gradient)
        nonridgeness = problem.compute_nonridgeness(mesh.derivatives)
        in_support = problem.compute_support_margin(mesh.derivatives) >= 0
        is_concave = nonridgeness.curvature < 0
        z_scores = nonridgeness.compute_standardized()
        is_candidate = (in_support[tails] | in_support[heads]) & (is_concave[tails] | is_concave[heads])
        is_steep = z_scores[tails] + z_scores[heads] > tuning.refinement_threshold
        steep_triangles = side_indices[is_candidate & is_steep] // 3
        side_indices = side_indices[is_candidate]
        if not (remaining_refinements and steep_triangles.size):
            break
        mesh = _refine_triangles(problem, mesh, steep_triangles)

    is_crossed = np.zeros(mesh.cells.shape, bool)
    is_crossed.flat[side_indices] = True
    edge_indices, tails, heads = find_unique_edges(mesh.cells, is_crossed)
    points, derivatives, residuals = _find_roots(
        problem, mesh, tails, heads, normals, normal_gradient, tuning
    )

    # Where two eigenvalues coincide, the normal flips, so the sign changes without a root.
    nonridgeness = problem.compute_nonridgeness(derivatives)
    gradient_norm = np.sqrt(np.maximum(nonridgeness.gradient_norm_squared, tuning.min_gradient_norm_squared))
    is_on_ridge = residuals < tuning.max_relative_residual * gradient_norm
    is_on_ridge &= (nonridgeness.curvature < 0) & (problem.compute_support_margin(derivatives) >= 0)

    # A triangle with exactly two ridge nodes on its sides links them.
    has_ridge_node = is_on_ridge[edge_indices]
    triangle_indices = side_indices[has_ridge_node] // 3
    ridge_indices = (np.cumsum(is_on_ridge) - 1)[edge_indices[has_ridge_node]]
    is_linked = np.bincount(triangle_indices)[triangle_indices] == 2
    links = np.sort(ridge_indices[is_linked].reshape(-1, 2).T, axis=0)
    ridge_nodes = mesh.points.shape[1] + np.flatnonzero(is_on_ridge)
    return mesh.split_triangles(is_crossed, edge_indices, points, derivatives), ridge_nodes, links


def _find_reversing_sides(mesh: Mesh, node_vectors: Array) -> tuple[Array, Array, Array]:
    """Return the triangle sides along which `node_vectors` (D, n) reverses direction.

    The result is their indices in the flattened `mesh.cells`, their start nodes and their end nodes. The sign
    of an eigenvector is arbitrary, but the projection of the gradient onto it is well defined.
    """
    corner_vectors = node_vectors.take(mesh.cells.T, axis=1)
    is_reversed = [dot(corner_vectors[:, k], corner_vectors[:, (k + 1) % 3]) < 0 for k in range(3)]
    side_indices = np.flatnonzero(np.column_stack(is_reversed))
    next_corners = side_indices + np.where(side_indices % 3 == 2, -2, 1)
    return side_indices, mesh.cells.take(side_indices), mesh.cells.take(next_corners)


def _compute_normal_gradient(
    problem: RidgeProblem, points: Array, derivatives: Derivatives
) -> tuple[Array, Array]:
    """Return the ridge normals (D, n) in the embedding, and the gradient components (n,) along them."""
    normals = problem.compute_eigensystem(derivatives)[1][1]
    return problem.geometry.embed_vectors(points, normals), dot(normals, derivatives.gradient)


def _refine_triangles(problem: RidgeProblem, mesh: Mesh, triangle_indices: Array) -> Mesh:
    """Bisect every edge whose two nodes are corners of triangles in `triangle_indices`."""
    is_corner = np.zeros(mesh.points.shape[1], bool)
    is_corner[mesh.cells[triangle_indices]] = True
    side_mask = is_corner[mesh.cells] & is_corner[mesh.cells[:, [1, 2, 0]]]
    edge_indices, tails, heads = find_unique_edges(mesh.cells, side_mask)
    midpoints = problem.geometry.project_points((mesh.points[:, tails] + mesh.points[:, heads]) / 2)
    return mesh.split_triangles(side_mask, edge_indices, midpoints, problem.field(midpoints))


def _find_roots(
    problem: RidgeProblem,
    mesh: Mesh,
    tails: Array,
    heads: Array,
    normals: Array,
    normal_gradient: Array,
    tuning: ZeroCrossingTuning,
) -> tuple[Array, Derivatives, Array]:
    """Return the root of `normal_gradient` on each edge, the derivatives there, and the absolute residual.

    The initial guess comes from interpolated derivatives, and is refined on the density estimate itself.
    """
    interpolator = EdgeInterpolator(problem.geometry, mesh.points, mesh.derivatives, tails, heads)
    start_points = mesh.points[:, tails]
    alignment = np.sign(dot(normals[:, tails], normals[:, heads]))
    reference_normals = normals[:, tails] + normals[:, heads] * alignment
    reference_normals *= np.sign(normal_gradient[tails])  # the oriented gradient is positive at `tails`

    def compute_oriented_gradient(
        points: Array, derivatives: Derivatives, edge_indices: Array | slice = slice(None)
    ) -> Array:
        point_normals, components = _compute_normal_gradient(problem, points, derivatives)
        return components * np.sign(dot(point_normals, reference_normals[:, edge_indices]))

    bracket = make_unit_bracket(np.abs(normal_gradient[tails]), -np.abs(normal_gradient[heads]))
    t = find_roots(
        lambda t: compute_oriented_gradient(start_points, interpolator.interpolate_derivatives(t)),
        bracket,
        tuning.interpolation_iterations,
        tuning.bracket_guard,
    )

    roots = start_points.copy()
    root_derivatives = mesh.derivatives[tails]
    residuals = np.zeros(len(t))
    active_edges = np.arange(len(t))
    for _ in range(tuning.max_iterations):
        trial_points = interpolator.interpolate_points(t, active_edges)
        trial_derivatives = problem.field(trial_points)
        roots[:, active_edges] = trial_points
        assign_records(root_derivatives, active_edges, trial_derivatives)
        oriented_gradient = compute_oriented_gradient(trial_points, trial_derivatives, active_edges)
        curvature = problem.compute_nonridgeness(trial_derivatives).curvature
        trial_residuals = np.abs(oriented_gradient)
        residuals[active_edges] = trial_residuals
        is_unconverged = trial_residuals > tuning.position_tolerance * np.abs(curvature)
        is_unconverged |= trial_residuals * np.sqrt(trial_derivatives.precision) > tuning.score_tolerance
        if not is_unconverged.any():
            break
        active_edges = active_edges[is_unconverged]
        bracket = narrow_bracket(bracket, t, oriented_gradient)[:, is_unconverged]
        t = compute_secant_root(bracket)
    return roots, root_derivatives, residuals
