"""The sampling distribution of one feature's control points, from which its replicates are drawn.

It has two parts. The first is the regression's posterior, which allows for the smoothing bias, times the
dispersion, which allows for clumps. With groups, the second is the sandwich covariance of their scores. It
replaces as much of the first as it explains.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ridgeci_core.arrays import Array, label_columns
from ridgeci_core.centerline.solver import Solution
from ridgeci_core.interrupt import check_interrupt

_BIAS_FRACTION = 1 / 6  # of the posterior variance, for a penalty on the third derivative
_MIN_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The errors of the normal displacements of a feature's k control points."""

    controls: slice
    """The feature's range among all control points."""
    posterior_factor: Array
    """(k, k) a square root of the posterior covariance for independent points."""
    dispersion_nodes: Array
    """(m,) factors of that covariance."""
    dispersion_probabilities: Array
    """(m,) their probabilities."""
    group_factor: Array
    """(k, r) a square root of the covariance between groups; r is 0 without groups."""
    group_degrees_of_freedom: float
    """The degrees of freedom with which that is estimated."""
    anisotropy: Array
    """(q, q) a square root of the covariance between the normals, whose mean variance is 1."""
    design_effect: float
    """The variance of a mean over the whole feature, over that for independent points."""

    def compute_standard_errors(self, design: sparse.csr_array) -> Array:
        """Return the standard errors of `design @ displacements` along one normal, for (n, K) `design`."""
        check_interrupt()
        local_design = design[:, self.controls]
        dispersion = (self.dispersion_probabilities @ np.sqrt(self.dispersion_nodes)) ** 2
        posterior_variances = ((local_design @ self.posterior_factor) ** 2).sum(axis=1)
        return np.sqrt(
            dispersion * posterior_variances + ((local_design @ self.group_factor) ** 2).sum(axis=1)
        )

    def draw_errors(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` replicates of the errors, as a (q, k, `count`) array."""
        normal_dim = len(self.anisotropy)
        dispersions = rng.choice(self.dispersion_nodes, count, p=self.dispersion_probabilities)
        degrees = self.group_degrees_of_freedom
        errors = sum(
            factor @ rng.standard_normal((normal_dim, factor.shape[1], count)) * np.sqrt(variances)
            for factor, variances in [
                (self.posterior_factor, dispersions),
                (self.group_factor, degrees / rng.chisquare(degrees, count)),
            ]
        )
        return np.einsum("ab,bkn->akn", self.anisotropy, errors)


def build_error_models(solution: Solution, groups: Array | None) -> list[ErrorModel]:
    """Build the error model of each feature.

    Parameters
    ----------
    solution
        The fit.
    groups : (n,) int array, optional
        The group of each pair's point.

    Returns
    -------
    list of ErrorModel
    """
    mixture = solution.mixture
    smoothing = solution.smoothing
    scores = solution.location_scores[0]
    block_indices = mixture.pairs.block_indices
    pair_features = mixture.blocks.feature_indices[block_indices]
    feature_count = len(smoothing.penalty_weights)
    control_bounds = np.searchsorted(solution.control_features, np.arange(feature_count + 1))
    anisotropies = _estimate_anisotropies(scores, pair_features, feature_count)
    # At worst, all the points of a feature form one clump.
    member_weights = mixture.sum_by_block(mixture.pairs.weights * mixture.memberships) * mixture.block_weights
    max_dispersions = np.maximum(np.bincount(mixture.blocks.feature_indices, member_weights), 1)
    if groups is not None:
        sandwich = _GroupSandwich(solution, label_columns([pair_features, groups])[0], pair_features)

    models = []
    for index, dispersion in enumerate(smoothing.dispersions):
        controls = slice(*control_bounds[index : index + 2])
        bands = solution.cholesky_bands[:, controls]
        posterior_factor = linalg.lapack.dtbtrs(bands, np.eye(bands.shape[1]))[0]
        nodes = np.minimum(smoothing.dispersion_nodes[index], max_dispersions[index])
        group_factor = posterior_factor[:, :0]
        degrees_of_freedom = design_effect = 1.0
        if groups is not None:
            group_factor, explained, degrees_of_freedom, design_effect = sandwich.compute_terms(
                index, controls, posterior_factor @ posterior_factor.T
            )
            nodes = np.maximum(nodes - explained, _BIAS_FRACTION * nodes)
        models.append(
            ErrorModel(
                controls,
                posterior_factor,
                nodes,
                smoothing.dispersion_probabilities[index],
                group_factor,
                degrees_of_freedom,
                anisotropies[index],
                max(design_effect, dispersion),
            )
        )
    return models


class _GroupSandwich:
    """The covariance of the scores of *units*: the points that share a group and a feature."""

    def __init__(self, solution: Solution, unit_labels: Array, pair_features: Array) -> None:
        scores, precisions = solution.location_scores
        design = solution.block_design
        feature_count = len(solution.smoothing.penalty_weights)
        indices = (unit_labels, solution.mixture.pairs.block_indices)
        shape = (unit_labels.max(initial=0) + 1, design.shape[0])
        unit_scores = sparse.vstack([sparse.csr_array((row, indices), shape) @ design for row in scores])
        self._score_covariance = (unit_scores.T @ unit_scores).tocsr() / len(scores)
        self._information = (design.T * solution.mixture.sum_by_block(precisions) @ design).tocsr()
        unit_precisions = np.bincount(unit_labels, precisions)
        totals = np.bincount(pair_features, precisions, feature_count) + 1e-100
        squares = np.bincount(pair_features, precisions * unit_precisions[unit_labels], feature_count)
        self._unit_counts = totals**2 / (squares + 1e-200)

    def compute_terms(self, index: int, controls: slice, inverse: Array) -> tuple[Array, float, float, float]:
        """Return the covariance's root, the dispersion that it explains, its degrees of freedom, and the
        design effect, for the feature `index` whose penalized normal matrix has the given `inverse`."""
        degrees_of_freedom = max(self._unit_counts[index] - 1, _MIN_DEGREES_OF_FREEDOM)
        covariance = self._score_covariance[controls, controls].toarray() * (1 + 1 / degrees_of_freedom)
        information = self._information[controls, controls].toarray()
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        return (
            inverse @ eigenvectors * np.sqrt(eigenvalues.clip(0)),
            (inverse * covariance).sum() / ((inverse * information).sum() + 1e-100),
            degrees_of_freedom,
            covariance.sum() / (information.sum() + 1e-100),
        )


def _estimate_anisotropies(scores: Array, pair_features: Array, feature_count: int) -> Array:
    """Return (features, q, q) roots of the scores' covariance. A ribbon is located worse along its width."""
    normal_dim = len(scores)
    sums = np.array([[np.bincount(pair_features, a * b, feature_count) for a in scores] for b in scores]).T
    sums = sums + 1e-6 * (np.trace(sums, axis1=1, axis2=2) + 1e-100)[:, None, None] * np.eye(normal_dim)
    return np.linalg.cholesky(normal_dim * sums / np.trace(sums, axis1=1, axis2=2)[:, None, None])
