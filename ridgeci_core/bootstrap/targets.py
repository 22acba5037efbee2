"""The target points that discretize the set over which the supremum is taken."""

from dataclasses import dataclass, replace

import numpy as np

from ridgeci_core.arrays import Array, concatenate_records, count_true_per_row, subsample_on_grid
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.mesh import find_unique_edges
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.statistic import Statistic


@dataclass(frozen=True)
class TargetSelectionTuning:
    """Tuning constants of `select_ridge_targets` and `select_support_targets`."""

    ridge_spacing_2d: float = 0.26
    """The grid size for subsampling the ridge points in two dimensions, in bandwidths."""
    ridge_spacing_nd: float = 0.39
    """The grid size for subsampling the ridge points in three or more dimensions, in bandwidths."""
    node_spacing_2d: float = 0.6
    """The grid size for subsampling the nodes of a large mesh in two dimensions, in bandwidths."""
    node_spacing_nd: float = 1.2
    """The grid size for subsampling the nodes of a large mesh in three or more dimensions, in bandwidths."""
    max_midpoint_gap_score: float = 3.0
    """The eigenvalue gap at a node, in standard errors, below which its edge midpoints can be targets."""
    max_midpoint_z_score: float = 1.5
    """The value that the standardized statistic at that node must also be below."""
    max_midpoint_count: int = 400
    """The maximum number of edge midpoints. Those with the smallest gaps are used."""


DEFAULT_TARGET_SELECTION_TUNING = TargetSelectionTuning()


@dataclass(frozen=True)
class BootstrapTargets:
    """The points at which replicates are compared with the original estimate.

    Attributes
    ----------
    points : (D, n) array
        The targets, in the embedding.
    derivatives : Derivatives
        The derivatives of the original estimate at `points`.
    levels : (n,) array
        The smallest rho_n at which each target is in the set.
    baselines : (n,) array
        The value that is subtracted from a replicate's statistic at each target.
    """

    points: Array
    derivatives: Derivatives
    levels: Array
    baselines: Array

    def __getitem__(self, index: Array) -> BootstrapTargets:
        return BootstrapTargets(
            self.points[:, index], self.derivatives[index], self.levels[index], self.baselines[index]
        )


def select_support_targets(
    estimate: RidgeEstimate,
    statistic: Statistic,
    tuning: TargetSelectionTuning = DEFAULT_TARGET_SELECTION_TUNING,
) -> BootstrapTargets:
    """Select targets throughout the support of `estimate`, from its mesh nodes and edge midpoints.

    Parameters
    ----------
    estimate : RidgeEstimate
        The original estimate.
    statistic : Statistic
        Its value at each target is the level and the baseline.
    tuning : TargetSelectionTuning
        The node spacing and the criteria for midpoints.

    Returns
    -------
    BootstrapTargets
    """
    mesh = estimate.mesh
    problem = estimate.problem
    is_2d = problem.geometry.dim == 2
    node_indices = np.flatnonzero(mesh.volumes > 0)
    targets = _build_targets(problem, statistic, mesh.points[:, node_indices], mesh.derivatives[node_indices])
    if problem.has_large_mesh:
        spacing = tuning.node_spacing_2d if is_2d else tuning.node_spacing_nd
        targets = targets[subsample_on_grid(targets.points, spacing * targets.derivatives.bandwidth)]
    if is_2d:
        midpoints = _find_small_gap_midpoints(estimate, tuning)
        targets = concatenate_records(
            targets, _build_targets(problem, statistic, midpoints, problem.field(midpoints))
        )
    if statistic.needs_curvature_check:
        targets = targets[problem.compute_nonridgeness(targets.derivatives).curvature < 0]
    return targets


def select_ridge_targets(
    estimate: RidgeEstimate,
    statistic: Statistic,
    pilot_points: Array | None,
    tuning: TargetSelectionTuning = DEFAULT_TARGET_SELECTION_TUNING,
) -> BootstrapTargets:
    """Select targets on the ridge of `estimate` and among `pilot_points`, all with level zero.

    Parameters
    ----------
    estimate : RidgeEstimate
        The original estimate.
    statistic : Statistic
        Its value at each ridge target is the baseline.
    pilot_points : (D, k) array or None
        Ridge points of an estimate with a larger bandwidth. Their baseline is zero, so their deviation is the
        replicate's statistic itself.
    tuning : TargetSelectionTuning
        The spacing of the targets.

    Returns
    -------
    BootstrapTargets
    """
    problem = estimate.problem
    spacing = tuning.ridge_spacing_2d if problem.geometry.dim == 2 else tuning.ridge_spacing_nd
    indices = np.flatnonzero(estimate.converged)
    # The raw statistic is discontinuous where eigenvalues coincide, so it needs every ridge point.
    if not statistic.needs_curvature_check:
        indices = indices[
            subsample_on_grid(estimate.points[:, indices], spacing * estimate.derivatives.bandwidth[indices])
        ]
    if indices.size:
        targets = _build_targets(
            problem, statistic, estimate.points[:, indices], estimate.derivatives[indices]
        )
    else:  # without a ridge, use the point with the smallest nonridgeness
        targets = select_support_targets(estimate, statistic, tuning)
        targets = targets[np.argsort(targets.levels)[:1]]
    if pilot_points is not None:
        points = pilot_points[
            :, subsample_on_grid(pilot_points, spacing * problem.scale.evaluate_at(pilot_points))
        ]
        pilot_targets = _build_targets(problem, statistic, points, problem.field(points))
        targets = concatenate_records(targets, replace(pilot_targets, baselines=0 * pilot_targets.levels))
    return replace(targets, levels=0 * targets.levels)


def _build_targets(
    problem: RidgeProblem, statistic: Statistic, points: Array, derivatives: Derivatives
) -> BootstrapTargets:
    """Return the `points` inside the support, with the value of `statistic` as level and baseline."""
    values = statistic.compute_values(problem.compute_nonridgeness(derivatives))
    return BootstrapTargets(points, derivatives, values, values)[
        problem.compute_support_margin(derivatives) >= 0
    ]


def _find_small_gap_midpoints(estimate: RidgeEstimate, tuning: TargetSelectionTuning) -> Array:
    """Return the (D, k) midpoints of the mesh edges with the smallest eigenvalue gaps.

    There the eigenvectors rotate rapidly within one cell, so the nodes alone would miss the supremum.
    """
    mesh = estimate.mesh
    nonridgeness = estimate.node_nonridgeness
    gap_scores = np.where(estimate.node_support_margin >= 0, nonridgeness.compute_gap_score(), np.inf)
    is_candidate = gap_scores < tuning.max_midpoint_gap_score
    is_candidate &= nonridgeness.compute_standardized() < tuning.max_midpoint_z_score
    triangles = mesh.cells.compress(count_true_per_row(is_candidate.take(mesh.cells)), axis=0)

    corner_mask = is_candidate[triangles]
    corner_gaps = gap_scores[triangles]
    side_mask = corner_mask | corner_mask[:, [1, 2, 0]]
    side_gaps = corner_gaps + corner_gaps[:, [1, 2, 0]]
    max_side_count = 2 * tuning.max_midpoint_count  # an edge is a side of at most two triangles
    if side_mask.sum() > max_side_count:
        side_mask &= side_gaps <= np.partition(side_gaps[side_mask], max_side_count)[max_side_count]

    _, tails, heads = find_unique_edges(triangles, side_mask)
    order = np.argsort(gap_scores[tails] + gap_scores[heads], kind="stable")[: tuning.max_midpoint_count]
    midpoints = (mesh.points[:, tails[order]] + mesh.points[:, heads[order]]) / 2
    return estimate.problem.geometry.project_points(midpoints)
