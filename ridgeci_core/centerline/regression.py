"""Penalized regression of the blocks' mean residuals on the displacements of the control points.

All features are solved in one banded system. Each has its own penalty weight and its own *dispersion*: the
variance of its blocks' residuals over that of independent points. Both come from the restricted likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from ridgeci_core.arrays import Array

_FREE_PARAMETER_COUNT = 3  # a circle or a plane has no penalty
_NODE_COUNT = 20  # for each component of the dispersion's prior


@dataclass(frozen=True)
class RegressionTuning:
    """Constants of `select_smoothing`."""

    smoothing_length_range: tuple[float, float] = (0.35, 50.0)
    """The limits of the equivalent kernel's width, in blocks."""
    smoothing_length_count: int = 24
    """The number of widths at which the likelihood is evaluated."""
    penalty_quantile: float = 0.2
    """The penalty is this quantile of its posterior. The band then allows for bends that the points suggest
    but do not establish."""
    clump_prior_shape: tuple[float, float] = (1.15, 0.2)
    """The dispersion's prior is mostly log-normal. These are its mean and standard deviation over the
    logarithm of the clump size, which is an underestimate where a clump spans two strips."""
    tail_probability: float = 0.15
    """The rest of the prior has this weight, and power-law tails on both sides of the clump size."""
    max_dispersion_ratio: float = 300.0
    """The upper tail ends at this multiple of the clump size."""
    boundary_correction: float = 1.3
    """The factor of the dispersion's excess over 1. The residuals miss the pairs of a clump's points that
    lie in different blocks, which are a quarter of them if the clump is 0.6 scatters wide."""


DEFAULT_REGRESSION_TUNING = RegressionTuning()


class LinearTerms(NamedTuple):
    """The sum of squares of `matrix @ displacements - targets`, for (K, q) displacements."""

    matrix: sparse.csr_array
    """(m, K) each row involves one feature, and has no repeated column."""
    targets: Array
    """(m, q)."""

    def multiply_transposed(self, values: Array) -> Array:
        """Return `matrix.T @ values` for (m, q) `values`."""
        matrix = self.matrix
        products = matrix.data * np.repeat(values.T, np.diff(matrix.indptr), axis=1)
        return np.column_stack([np.bincount(matrix.indices, row, matrix.shape[1]) for row in products])


class Smoothing(NamedTuple):
    """The result of `select_smoothing`."""

    penalty_weights: Array
    """(features,) the factor of each feature's roughness penalty."""
    dispersion_nodes: Array
    """(features, m) values of the dispersion."""
    dispersion_probabilities: Array
    """(features, m) their posterior probabilities."""

    @property
    def dispersions(self) -> Array:
        """(features,) the posterior geometric mean of the dispersion."""
        return np.exp((self.dispersion_probabilities * np.log(self.dispersion_nodes)).sum(axis=1))


class PenalizedRegression:
    """The normal equations of one Newton step.

    Parameters
    ----------
    data, roughness, prior
        The blocks' residuals in standard errors; the penalty; and a weak prior that keeps the system regular.
    control_features : (K,) int array
        The feature of each control point, in ascending order.
    """

    def __init__(
        self, data: LinearTerms, roughness: LinearTerms, prior: LinearTerms, control_features: Array
    ) -> None:
        self._control_features = control_features
        self._terms = (data, prior, roughness)
        self._data_traces = np.bincount(control_features[data.matrix.indices], data.matrix.data**2)
        grams = [_compute_gram_entries(terms.matrix) for terms in self._terms]
        shape = (1 + max(offsets.max() for offsets, _, _ in grams), len(control_features))
        data_bands, prior_bands, self._roughness_bands = (
            np.bincount(offsets * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)[::-1]
            for offsets, columns, values in grams
        )
        self._fixed_bands = data_bands + prior_bands
        self._gradients = [terms.multiply_transposed(terms.targets) for terms in self._terms]

    def solve_displacements(
        self, penalty_weights: Array, data_targets: Array | None = None
    ) -> tuple[Array, Array]:
        """Solve the equations at `penalty_weights`, with `data_targets` in place of the data's if given.

        Returns
        -------
        displacements : (K, q) array
        cholesky_bands : array
            The upper Cholesky factor of the normal matrix, in LAPACK's band storage.
        """
        data_gradient, prior_gradient, roughness_gradient = self._gradients
        if data_targets is not None:
            data_gradient = self._terms[0].multiply_transposed(data_targets)
        weights = penalty_weights[self._control_features]
        bands = self._fixed_bands + weights * self._roughness_bands
        bands[-1] *= 1 + 1e-13  # covers the rounding error of a large penalty
        gradient = data_gradient + prior_gradient + weights[:, None] * roughness_gradient
        factor, displacements, status = linalg.lapack.dpbsv(bands, gradient)
        if status:
            raise np.linalg.LinAlgError(f"The normal matrix is not positive definite at row {status}")
        return displacements, factor

    def select_smoothing(
        self,
        block_counts: Array,
        extents: Array,
        clump_sizes: Array,
        tuning: RegressionTuning = DEFAULT_REGRESSION_TUNING,
    ) -> Smoothing:
        """Choose the penalty weight from its posterior, and compute the posterior of the dispersion.

        Parameters
        ----------
        block_counts : (features,) array
            The number of blocks that contain observations.
        extents : (features,) array
            The diameter of each feature, in blocks.
        clump_sizes : (features,) array
            The dispersion that the clumping of the points predicts.
        tuning
            The algorithm's constants.

        Returns
        -------
        Smoothing
        """
        features = self._control_features
        normal_dim = self._gradients[0].shape[1]
        min_length, max_length = tuning.smoothing_length_range
        lengths = np.geomspace(min_length, (extents / 3).clip(1, max_length), tuning.smoothing_length_count)
        # A third difference has 20 times the squared norm of a unit vector, and a block's basis has half.
        unit_weights = 40 * (self._data_traces + 1e-9) / np.bincount(features, self._roughness_bands[-1])
        grid_weights = unit_weights * lengths**6
        ranks = np.bincount(features) - _FREE_PARAMETER_COUNT

        solutions = [self.solve_displacements(weights) for weights in grid_weights]
        displacements = np.stack([values for values, _ in solutions], axis=1)
        data_squares, prior_squares, roughness = (
            self._sum_squares(terms, displacements) for terms in self._terms
        )
        squares = data_squares + prior_squares + grid_weights * roughness
        log_determinants = np.array(
            [2 * np.bincount(features, np.log(factor[-1])) for _, factor in solutions]
        )
        log_determinants -= ranks * np.log(grid_weights)

        levels = (np.arange(_NODE_COUNT) + 0.5) / _NODE_COUNT
        mean, deviation = tuning.clump_prior_shape
        log_sizes = np.log(clump_sizes)[:, None]
        tail_nodes = (log_sizes + np.log(tuning.max_dispersion_ratio)) * levels
        tail_prior = tuning.tail_probability * special.softmax(-np.abs(tail_nodes - log_sizes), axis=1)
        log_nodes = np.c_[log_sizes * (mean + deviation * special.ndtri(levels)), tail_nodes]
        prior = np.c_[np.full(tail_prior.shape, (1 - tuning.tail_probability) / _NODE_COUNT), tail_prior]
        degrees_of_freedom = np.maximum(block_counts - _FREE_PARAMETER_COUNT, 0)
        deviances = squares[..., None] * np.exp(-log_nodes)
        deviances += normal_dim * (log_determinants[..., None] + degrees_of_freedom[:, None] * log_nodes)
        posterior = special.softmax(np.log(prior) - deviances / 2, axis=(0, 2))
        log_grid = np.log(grid_weights)
        probabilities = posterior.sum(axis=2)
        cumulative = probabilities.cumsum(axis=0) - probabilities / 2
        log_weights, log_medians = np.transpose(
            [
                np.interp([tuning.penalty_quantile, 0.5], *columns)
                for columns in zip(cumulative.T, log_grid.T, strict=True)
            ]
        )

        # Near interpolation the likelihood can also explain the bends as clumps, which does not describe
        # this fit. The dispersion therefore comes from the residuals at the median penalty.
        parameter_counts = _FREE_PARAMETER_COUNT - np.gradient(log_determinants, axis=0) / np.diff(
            log_grid[:2], axis=0
        )
        residual_squares, residual_counts = (
            np.array(list(map(np.interp, log_medians, log_grid.T, values.T, strict=True)))[:, None]
            for values in (data_squares, (block_counts - parameter_counts).clip(0))
        )
        deviances = residual_squares * np.exp(-log_nodes) + normal_dim * residual_counts * log_nodes
        return Smoothing(
            np.exp(log_weights),
            1 + tuning.boundary_correction * np.expm1(log_nodes).clip(0),
            special.softmax(np.log(prior) - deviances / 2, axis=1),
        )

    def _sum_squares(self, terms: LinearTerms, displacements: Array) -> Array:
        """Return the (m, features) sums of `terms` for m sets of displacements, of shape (K, m, q)."""
        fitted = terms.matrix @ displacements.reshape(len(displacements), -1)
        squares = np.square(fitted.reshape(-1, *displacements.shape[1:]) - terms.targets[:, None]).sum(axis=2)
        row_features = self._control_features[terms.matrix.indices[terms.matrix.indptr[:-1]]]
        return np.array([np.bincount(row_features, row, self._control_features[-1] + 1) for row in squares.T])


def _compute_gram_entries(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Return the terms of the upper triangle of `matrix.T @ matrix`: diagonal offsets, columns and values.

    SciPy's product spends most of its time in constructors for matrices as small as these.
    """
    row_lengths = np.diff(matrix.indptr)
    remaining_counts = np.repeat(matrix.indptr[1:], row_lengths) - np.arange(len(matrix.data))
    lags, first = np.nonzero(np.arange(row_lengths.max())[:, None] < remaining_counts)
    i, j = matrix.indices[first], matrix.indices[first + lags]
    return np.abs(i - j), np.maximum(i, j), matrix.data[first] * matrix.data[first + lags]
