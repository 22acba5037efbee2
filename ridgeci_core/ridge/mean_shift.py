"""The ridge in three or more dimensions, by subspace constrained mean shift."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ridgeci_core.arrays import Array, dot, norm, subsample_on_grid
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.ridge.mesh import Mesh
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.sample.lattice import MESH_SPACING


@dataclass(frozen=True)
class MeanShiftTuning:
    """Tuning constants of `trace_mean_shift` and `link_ridge_points`."""

    max_iterations: int = 40
    """The number of iterations after which the remaining points are flagged as not converged."""
    tolerance: float = 2e-3
    """The step length, in bandwidths, below which a point has converged."""
    max_step_length: float = 0.5
    """The length, in bandwidths, to which each step is clipped."""
    min_concavity: float = 0.05
    """The lower bound on each negated eigenvalue that divides a step, so that the step stays finite."""
    point_spacing: float = 0.35
    """The grid size, in bandwidths, for subsampling the iterates. Results are at least half of it apart."""
    min_start_margin: float = -0.2
    """The support margin above which a mesh node can be a starting point."""
    min_iterate_margin: float = -0.5
    """The support margin at or below which an iterate is discarded."""
    link_neighbor_count: int = 8
    """The number of nearest neighbors of a ridge point that are candidates for its links."""
    max_link_length: float = 1.5
    """The maximum length of a link, in bandwidths."""
    min_link_cosine: float = 0.3
    """The minimum absolute cosine of the angle between a link and the ridge tangent."""


DEFAULT_MEAN_SHIFT_TUNING = MeanShiftTuning()


def compute_mean_shift_step(
    problem: RidgeProblem, derivatives: Derivatives, tuning: MeanShiftTuning = DEFAULT_MEAN_SHIFT_TUNING
) -> Array:
    """Compute the mean shift step normal to the ridge, divided by the curvature as in Newton's method.

    Parameters
    ----------
    problem : RidgeProblem
        Defines the type of ridge.
    derivatives : Derivatives
        Of any trailing shape.
    tuning : MeanShiftTuning
        Provides the lower bound on the divisor.

    Returns
    -------
    (d, ...) array
        The steps in the tangent frame, in bandwidths.
    """
    eigenvalues, eigenvectors = problem.compute_eigensystem(derivatives)
    normals = eigenvectors[problem.ridge_dim :]
    concavity = np.maximum(-eigenvalues[problem.ridge_dim :], tuning.min_concavity)
    components = np.einsum("ij...,j...->i...", normals, derivatives.gradient) / concavity
    return np.einsum("ij...,i...->j...", normals, components)


def trace_mean_shift(
    problem: RidgeProblem, mesh: Mesh, tuning: MeanShiftTuning = DEFAULT_MEAN_SHIFT_TUNING
) -> tuple[Array, Derivatives, Array]:
    """Find ridge points by iterating the mean shift from the nodes of `mesh`.

    Parameters
    ----------
    problem : RidgeProblem
        A problem in three or more dimensions.
    mesh : Mesh
        The nodes over its support.
    tuning : MeanShiftTuning
        The constants of the iteration.

    Returns
    -------
    points : (D, m) array
        The ridge points inside the support.
    derivatives : Derivatives
        The derivatives at `points`.
    converged : (m,) bool array
        Whether each point converged.
    """
    scale = problem.scale
    dim = problem.geometry.dim
    is_start_node = problem.compute_support_margin(mesh.derivatives) > tuning.min_start_margin
    is_start_node &= problem.compute_nonridgeness(mesh.derivatives).curvature < 0
    points = mesh.points[:, is_start_node]
    steps = compute_mean_shift_step(problem, mesh.derivatives[is_start_node], tuning)
    if dim in MESH_SPACING:  # on a lattice, every part of the ridge is within one spacing of a node
        is_close = norm(steps) < MESH_SPACING[dim]
        points = points[:, is_close]
        steps = steps[:, is_close]

    converged_batches = []
    for _ in range(tuning.max_iterations):
        step_lengths = norm(steps)
        converged_batches.append(points[:, step_lengths < tuning.tolerance])
        is_active = step_lengths >= tuning.tolerance
        points = points[:, is_active]
        h = scale.evaluate_at(points)
        damping = np.minimum(1, tuning.max_step_length / step_lengths[is_active])
        points = points + h * steps[:, is_active] * damping
        points = points[:, subsample_on_grid(points, tuning.point_spacing * h)]
        if not points.size:
            break
        derivatives = problem.field(points)
        is_near_support = problem.compute_support_margin(derivatives) > tuning.min_iterate_margin
        points = points[:, is_near_support]
        steps = compute_mean_shift_step(problem, derivatives[is_near_support], tuning)

    converged_points = np.concatenate(converged_batches, axis=1)
    points = np.c_[converged_points, points]
    # Distances are not periodic here: a point outside a periodic box must not displace its image inside.
    nonperiodic_geometry = problem.geometry.to_tangent_space()
    kept_indices = select_separated_indices(
        nonperiodic_geometry, points, tuning.point_spacing * scale.evaluate_at(points) / 2
    )
    points = points[:, kept_indices]
    converged = kept_indices < converged_points.shape[1]
    derivatives = problem.field(points)
    is_valid = (problem.compute_support_margin(derivatives) >= 0) & (
        problem.compute_nonridgeness(derivatives).curvature < 0
    )
    return points[:, is_valid], derivatives[is_valid], converged[is_valid]


def link_ridge_points(
    problem: RidgeProblem,
    points: Array,
    derivatives: Derivatives,
    is_linkable: Array,
    tuning: MeanShiftTuning = DEFAULT_MEAN_SHIFT_TUNING,
) -> Array:
    """Link the `points` that are mutual nearest neighbors along the ridge tangent.

    Parameters
    ----------
    problem : RidgeProblem
        Defines the type of ridge.
    points : (D, m) array
        The ridge points.
    derivatives : Derivatives
        The derivatives at `points`.
    is_linkable : (m,) bool array
        The points that may have links.
    tuning : MeanShiftTuning
        The limits on a link's length and direction.

    Returns
    -------
    (2, k) int array
        Indices into `points`.
    """
    linkable_indices = np.flatnonzero(is_linkable)
    point_count = len(linkable_indices)
    if point_count < 2:
        return np.zeros((2, 0), np.intp)
    points = points[:, linkable_indices]
    tangents = problem.compute_eigensystem(derivatives[linkable_indices])[1][0]

    # The first neighbor of a point is itself. A missing neighbor has an infinite distance.
    distances, neighbors = cKDTree(points.T).query(points.T, k=tuning.link_neighbor_count + 1)
    distances = distances[:, 1:]
    neighbors = np.minimum(neighbors[:, 1:], point_count - 1)
    cosines = dot(points[:, neighbors] - points[:, :, None], tangents[:, :, None]) / distances
    cosines *= distances < tuning.max_link_length * derivatives.bandwidth[linkable_indices, None]

    point_indices = np.arange(point_count)
    successors, predecessors = (
        np.where(is_candidate.any(axis=1), neighbors[point_indices, is_candidate.argmax(axis=1)], -1)
        for is_candidate in (cosines > tuning.min_link_cosine, cosines < -tuning.min_link_cosine)
    )
    tails = np.tile(point_indices, 2)
    heads = np.concatenate([successors, predecessors])
    is_mutual = (tails < heads) & ((successors[heads] == tails) | (predecessors[heads] == tails))
    return linkable_indices[np.array([tails[is_mutual], heads[is_mutual]])]
