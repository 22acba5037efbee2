"""Alternate between the mixture and the features' locations, with the points' pairing held fixed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, dot
from ridgeci_core.centerline.mixture import STRIP_COUNT, ScatterMixture
from ridgeci_core.centerline.regression import LinearTerms, PenalizedRegression, Smoothing
from ridgeci_core.interrupt import check_interrupt


@dataclass(frozen=True)
class SolverTuning:
    """Constants of `solve_locations`. Each round changes a feature about a fifth as much as the last."""

    shift_tolerance: float = 0.15
    """A feature has converged if its root-mean-square displacement is below this many scatters."""
    scatter_tolerance: float = 0.12
    """The same for the change of its scatter's logarithm."""


DEFAULT_SOLVER_TUNING = SolverTuning()


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The features near their current shapes, as linear functions of K control points' displacements."""

    offsets: Array
    """(q, n) each pair's transverse offset from its expected position, at the mixture's initial scatter."""
    strip_curvatures: Array
    """(q, 4 J) the curvature. The expected position lies outside a bend by half of it times the variance."""
    strip_design: sparse.csr_array
    """(4 J, K) the change of a strip's expected position for each unit of displacement."""
    roughness: LinearTerms
    """The penalty, before its weight."""
    prior: LinearTerms
    """A weak prior in standard deviations."""
    control_features: Array
    """(K,) the feature of each control point, in ascending order."""
    extents: Array
    """(features,) the diameter of each feature, in blocks."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The fitted displacements, and the terms from which their errors are computed."""

    mixture: ScatterMixture
    """The fitted mixture."""
    displacements: Array
    """(K, q) normal displacements of the control points."""
    residuals: Array
    """(q, n) each pair's residual after those displacements."""
    smoothing: Smoothing
    """The penalty weights and dispersions."""
    block_design: sparse.csr_array
    """(J, K) the change of a block's mean residual for each unit of displacement."""
    cholesky_bands: Array
    """The banded upper Cholesky factor of the penalized normal matrix."""
    control_features: Array
    """(K,) the feature of each control point."""
    is_converged: bool
    """Whether every feature changed so little that a single further round suffices."""

    @cached_property
    def location_scores(self) -> tuple[Array, Array]:
        """The (q, n) score and the (n,) precision of each pair, at `residuals`."""
        return self.mixture.compute_location_scores(self.residuals)[:2]


def solve_locations(
    model: LinearModel, mixture: ScatterMixture, step_count: int, tuning: SolverTuning = DEFAULT_SOLVER_TUNING
) -> Solution:
    """Fit `model` and `mixture` together.

    Parameters
    ----------
    model
        The linearized features.
    mixture
        The mixture for the same pairs. It is updated in place.
    step_count
        The number of Newton steps. The smoothing is selected in every second one, starting with the first.
    tuning
        The algorithm's constants.

    Returns
    -------
    Solution
    """
    blocks = mixture.blocks
    strip_indices = mixture.pairs.strip_indices
    residuals = model.offsets
    displacements = np.zeros((len(model.control_features), len(residuals)))
    # The floor gives an empty block a row that has no influence.
    min_precisions = 1e-9 / blocks.window_radii[:, None] ** 2
    initial_parameters = mixture.parameters

    def compute_residuals(displacements: Array) -> Array:
        variance_changes = (mixture.parameters.scatter**2 - initial_parameters.scatter**2).repeat(STRIP_COUNT)
        shifts = (model.strip_design @ displacements).T - model.strip_curvatures * variance_changes / 2
        return model.offsets - shifts.take(strip_indices, axis=1)

    for step in range(step_count):
        check_interrupt()
        mixture.update_parameters(residuals)
        residuals = compute_residuals(displacements)
        scores, precisions, observed_fractions = mixture.compute_location_scores(residuals)
        strip_precisions = np.bincount(strip_indices, precisions, STRIP_COUNT * len(blocks.sizes))
        strip_precisions = strip_precisions.reshape(-1, STRIP_COUNT) + min_precisions
        block_precisions = strip_precisions.sum(axis=1, keepdims=True)
        mean_residuals = mixture.sum_by_block(scores).T / block_precisions

        if step % 2 == 0:  # an odd step reuses the weights and the smoothing
            shares = (strip_precisions / block_precisions).ravel()
            bounds = np.arange(0, len(shares) + 1, STRIP_COUNT)
            block_design = sparse.csr_array((shares, np.arange(len(shares)), bounds)) @ model.strip_design
            roots = np.sqrt(block_precisions)
            targets = roots * (mean_residuals + block_design @ displacements)
            regression = _build_regression(
                model, mixture, LinearTerms(_scale_rows(block_design, roots[:, 0]), targets)
            )
            block_counts = np.bincount(blocks.feature_indices, observed_fractions)
            smoothing = regression.select_smoothing(block_counts, model.extents, mixture.clump_sizes)
        else:
            targets = roots * (mean_residuals + block_design @ displacements)
        displacements, cholesky_bands = regression.solve_displacements(smoothing.penalty_weights, targets)
        residuals = compute_residuals(displacements)

    shifts = (block_design @ displacements).T / mixture.parameters.total_scatter
    scatter_changes = np.log(mixture.parameters.total_scatter / initial_parameters.total_scatter)
    changes = np.maximum(
        dot(shifts, shifts) / tuning.shift_tolerance**2, (scatter_changes / tuning.scatter_tolerance) ** 2
    )
    excess = blocks.sum_by_feature((changes - 1) * blocks.strip_exposures.mean(axis=1))
    return Solution(
        mixture,
        displacements,
        residuals,
        smoothing,
        block_design,
        cholesky_bands,
        model.control_features,
        bool(excess.max() < 0),
    )


def _build_regression(model: LinearModel, mixture: ScatterMixture, data: LinearTerms) -> PenalizedRegression:
    """Rescale the prior to match `data`, which is in the standard errors of independent points."""
    matrix, targets = model.prior
    scales = np.sqrt(mixture.clump_sizes)[model.control_features[matrix.indices[matrix.indptr[:-1]]]]
    prior = LinearTerms(_scale_rows(matrix, scales), targets * scales[:, None])
    return PenalizedRegression(data, model.roughness, prior, model.control_features)


def _scale_rows(matrix: sparse.csr_array, factors: Array) -> sparse.csr_array:
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
