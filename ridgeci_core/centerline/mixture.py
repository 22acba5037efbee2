"""The intensity near a set of features: a Gaussian cross-section for each, on a locally uniform background.

A feature is divided into *blocks*, and each block into four *strips* along it. A *pair* is a point with a
block whose window contains it, so a point near a crossing has several pairs, which share its weight.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, compute_ball_volume, dot
from ridgeci_core.centerline.curves import LocalParameters
from ridgeci_core.centerline.runs import Runs

STRIP_COUNT = 4
STRIP_FRACTIONS = (np.arange(STRIP_COUNT) + 0.5) / STRIP_COUNT
_MAX_LOG_EXTENSIONS = (0.2, 0.3, 0.8)  # of the scatter and of the two densities, in one step
# Orthogonal to a constant and to a trend over the strips, and with the variance of their sum.
_ROUGHNESS_CONTRASTS = np.array([[1, -1, -1, 1], np.array([-1, 3, -3, 1]) / np.sqrt(5)])


@dataclass(frozen=True)
class MixtureTuning:
    """Constants of `ScatterMixture`."""

    window_radius: float = 5.0
    """The transverse radius of a block's window, in scatters. It is at least one bandwidth."""
    density_smoothing_steps: int = 3
    """The number of times that the densities are averaged over adjacent blocks."""
    scatter_smoothing_steps: int = 18
    """The same for the scatter, which must not adapt to a single clump."""
    scatter_prior_count: float = 30.0
    """The weight of a feature's mean scatter in its local scatter, in independent points."""
    min_scatter: float = 1e-3
    """Lower limit of the scatter, in bandwidths."""
    max_acceleration: float = 6.0
    """Upper limit of the factor by which a Newton step exceeds that of expectation-maximization."""
    outlier_roughness: tuple[float, float] = (5.0, 1.5)
    """A block that is this many times rougher than its feature holds a large clump, and is downweighted. The
    first value is for independent points, of which one block in 150 exceeds it, and the second for clumps."""

    def compute_window_radii(self, parameters: LocalParameters) -> Array:
        """Return the window's radius at each location of `parameters`."""
        return np.maximum(self.window_radius * parameters.total_scatter, parameters.bandwidth)


DEFAULT_MIXTURE_TUNING = MixtureTuning()


@dataclass(frozen=True, eq=False)
class BlockLayout:
    """The J blocks of a set of features."""

    feature_indices: Array
    """(J,) the feature of each block."""
    sizes: Array
    """(J,) lengths or areas."""
    window_radii: Array
    """(J,) transverse radii."""
    strip_exposures: Array
    """(J, 4) the fraction of each strip that the feature occupies. It falls to 0 beyond an end."""
    adjacent_pairs: Array
    """(2, m) indices of adjacent blocks of one feature."""

    def sum_by_feature(self, values: Array) -> Array:
        """Return the sum of (J,) `values` over the feature of each block, as a (J,) array."""
        return np.bincount(self.feature_indices, values)[self.feature_indices]

    def smooth_values(self, values: Array, step_count: int) -> Array:
        """Return (J, ...) `values` after `step_count` steps of diffusion, which preserves their sum."""
        for matrix in [self._cubed_diffusion_matrix] * (step_count // 3) + [self._diffusion_matrix] * (
            step_count % 3
        ):
            values = matrix @ values
        return values

    def count_smoothed_blocks(self, step_count: int) -> float:
        """Return the effective number of blocks that `smooth_values` averages."""
        dim = self._max_degree / 2
        return float((8 * np.pi * step_count / (1 + self._max_degree)) ** (dim / 2))

    @cached_property
    def _max_degree(self) -> int:
        return int(np.bincount(self.adjacent_pairs.ravel(), minlength=1).max(initial=2))

    @cached_property
    def _cubed_diffusion_matrix(self) -> sparse.csr_array:
        return self._diffusion_matrix @ self._diffusion_matrix @ self._diffusion_matrix

    @cached_property
    def _diffusion_matrix(self) -> sparse.csr_array:
        i, j = self.adjacent_pairs
        diagonal = np.arange(len(self.sizes))
        rate = 1 / (1 + self._max_degree)
        retained = 1 - rate * np.bincount(np.r_[i, j], minlength=len(diagonal))
        values = np.r_[np.full(2 * len(i), rate), retained]
        return sparse.csr_array((values, (np.r_[i, j, diagonal], np.r_[j, i, diagonal])))


@dataclass(frozen=True, eq=False)
class Pairs:
    """The n pairs of a point and a block, ordered by block. Each array has one entry for each pair."""

    point_indices: Array
    """Indices into the `Observations`."""
    strip_indices: Array
    """Four times the block's index, plus the strip's rank in it."""
    exposures: Array
    """The feature's relative intensity at the point's position along it."""
    weights: Array
    """The point's weight in the densities and the scatter."""
    weight_variances: Array
    """The sampling variance of that weight."""
    location_factors: Array
    """The point's weight in the feature's location, over `weights`."""
    error_variances: Array
    """The transverse variance of the point's location error."""
    volume_factors: Array | float = 1.0
    """The volume at the point over that on the feature, for equal steps of position and offset. It is
    1 - curvature * offset, so the background has more points outside a bend than inside."""

    @cached_property
    def block_indices(self) -> Array:
        """The block."""
        return self.strip_indices // STRIP_COUNT


class ScatterMixture:
    """Expectation-maximization of the mixture, given the points' residuals from the features.

    Parameters
    ----------
    blocks, pairs
        The blocks and their points.
    parameters
        The initial parameters of each block.
    normal_dim
        The number q of dimensions transverse to a feature.
    tuning
        The algorithm's constants.

    Attributes
    ----------
    parameters : LocalParameters
        The current estimate.
    memberships, background_memberships : (n,) array
        For each pair, the probability that the point belongs to the block's feature, or to no feature.
    block_weights : (J,) array
        The factor that converts weights to independent observations, apart from `clump_sizes`.
    clump_sizes : (features,) array
        The typical number of points in a clump, from the roughness of the density along the feature.
    """

    def __init__(
        self,
        blocks: BlockLayout,
        pairs: Pairs,
        parameters: LocalParameters,
        normal_dim: int,
        tuning: MixtureTuning = DEFAULT_MIXTURE_TUNING,
    ) -> None:
        self.blocks = blocks
        self.pairs = pairs
        self._normal_dim = normal_dim
        self._tuning = tuning
        self._window_volumes = (
            blocks.sizes * compute_ball_volume(normal_dim, 1) * blocks.window_radii**normal_dim
        )
        self._runs = Runs(pairs.block_indices, len(blocks.sizes))
        self._pair_shares = 1 / self._sum_by_point(np.ones(len(pairs.weights)))
        log_bandwidths = blocks.smooth_values(np.log(parameters.bandwidth), tuning.scatter_smoothing_steps)
        self._baseline_variances = np.exp(2 * log_bandwidths)
        self.parameters = parameters
        self.memberships = self.background_memberships = np.full(len(pairs.weights), 0.5)
        self.block_weights = np.ones(len(blocks.sizes))
        self.clump_sizes = np.ones(blocks.feature_indices[-1] + 1)
        if np.isnan(parameters.signal_density).any():
            totals = self.sum_by_block(pairs.weights * self.memberships)
            self._update_densities(totals, totals)

    @property
    def pair_variances(self) -> Array:
        """(n,) the transverse variance of each pair's point about the feature."""
        return self._runs.repeat_values(self.parameters.scatter**2) + self.pairs.error_variances

    def sum_by_block(self, values: Array) -> Array:
        """Return the (..., J) sums of (..., n) `values`."""
        return self._runs.sum_values(values)

    def compute_intensities(self, residuals: Array) -> tuple[Array, Array]:
        """Return for each pair the intensity of its feature without the exposure, and the total intensity."""
        pairs = self.pairs
        variances = self.pair_variances
        signal = np.exp(dot(residuals, residuals) / (-2 * variances))
        signal *= self._runs.repeat_values(self.parameters.signal_density)
        signal /= pairs.volume_factors * (2 * np.pi * variances) ** (self._normal_dim / 2)
        background = self._runs.repeat_values(self.parameters.background_density) * self._pair_shares
        return signal, self._sum_by_point(signal * pairs.exposures + background)

    def update_parameters(self, residuals: Array) -> None:
        """Take one step, given the (q, n) transverse `residuals` of the pairs."""
        pairs = self.pairs
        signal, total = self.compute_intensities(residuals)
        self.memberships = signal * pairs.exposures / total
        self.background_memberships = np.maximum(1 - self._sum_by_point(self.memberships), 0)
        member_weights = pairs.weights * self.memberships
        member_totals = self.sum_by_block(member_weights)
        background_totals = self.sum_by_block(pairs.weights * self.background_memberships)
        previous = self.parameters
        self._update_densities(member_totals, background_totals)
        self._update_clumps(member_weights)
        scatters, counts = self._estimate_scatters(residuals)
        complete_information = [
            2 * self._normal_dim * counts * self.clump_sizes[self.blocks.feature_indices],
            member_totals * self.block_weights,
            background_totals * self.block_weights,
        ]
        accelerated = self._accelerate_step(
            previous,
            self.parameters._replace(scatter=scatters),
            self.compute_profile_information(residuals),
            np.array(complete_information) + 1e-9,
        )
        sums = np.column_stack([self.sum_by_block(member_weights * pairs.error_variances), member_totals])
        error_sums, totals = self.blocks.smooth_values(sums, self._tuning.scatter_smoothing_steps).T
        total_scatters = np.sqrt(accelerated.scatter**2 + error_sums / (totals + 1e-100))
        self.parameters = accelerated._replace(total_scatter=total_scatters)

    def compute_location_scores(self, residuals: Array) -> tuple[Array, Array, Array]:
        """Return the terms of a Newton step for the features' locations.

        Returns
        -------
        scores : (q, n) array
            The derivative of each pair's weighted log-likelihood with respect to a normal displacement.
        precisions : (n,) array
            The expected negative derivative of that score.
        observed_fractions : (J,) array
            The number of independent observations in each block, up to 1.
        """
        pairs = self.pairs
        blocks = self.blocks
        variances = self.pair_variances
        weights = self._runs.repeat_values(self.block_weights) * pairs.weights * pairs.location_factors
        weights *= self.memberships
        # Uncertain membership loses information. The fraction that remains is a ratio of mean squares.
        squares = weights * dot(residuals, residuals) / variances
        sums = np.column_stack([self.sum_by_block(squares * self.memberships), self.sum_by_block(squares)])
        retained, total = blocks.smooth_values(sums, self._tuning.scatter_smoothing_steps).T + 1e-12
        # If the scatter is at its limit, the score's slope is less than its variance.
        feature_retained, feature_total = (blocks.sum_by_feature(column) + 1e-12 for column in sums.T)
        totals = self.sum_by_block(weights)
        excess = feature_total - self._normal_dim * blocks.sum_by_feature(totals)
        slope_ratios = (1 - excess / feature_retained).clip(0.3, 1)
        precisions = weights / variances * self._runs.repeat_values(slope_ratios)
        return (
            precisions * residuals,
            precisions * self._runs.repeat_values(slope_ratios * (retained / total).clip(0.1, 1)),
            np.minimum(totals, 1),
        )

    def compute_scatter_terms(self, residuals: Array) -> tuple[Array, Array]:
        """Return each block's estimate of the intrinsic variance, and its weight in independent points."""
        pairs = self.pairs
        ratios = self._runs.repeat_values(self.parameters.scatter**2) / self.pair_variances
        weights = pairs.weights * self.memberships * ratios**2
        excess = dot(residuals, residuals) / self._normal_dim - pairs.error_variances
        totals = self.sum_by_block(weights) + 1e-100
        counts = totals * self.block_weights / self.clump_sizes[self.blocks.feature_indices]
        return self.sum_by_block(weights * excess) / totals, counts

    def compute_profile_information(self, residuals: Array) -> Array:
        """Return the (J, 3, 3) information on the logarithms of the scatter and of the two densities."""
        pairs = self.pairs
        variances = self.pair_variances
        slopes = (dot(residuals, residuals) / variances - self._normal_dim) * (
            1 - pairs.error_variances / variances
        )
        scores = [self.memberships * slopes, self.memberships, self.background_memberships]
        sums = np.empty((3, 3, len(self.block_weights)))
        for i, score in enumerate(scores):
            weighted = pairs.weights * score
            for j in range(i + 1):
                sums[i, j] = sums[j, i] = self.sum_by_block(weighted * scores[j])
        return (sums * self.block_weights).T

    def _sum_by_point(self, values: Array) -> Array:
        """Return for each pair the sum of (n,) `values` over all pairs of its point."""
        return np.bincount(self.pairs.point_indices, values).take(self.pairs.point_indices)

    def _update_densities(self, member_totals: Array, background_totals: Array) -> None:
        """Smooth each block's weight of members and of background, with one point's worth of prior."""
        blocks = self.blocks
        step_count = self._tuning.density_smoothing_steps
        prior_weight = 1 / blocks.count_smoothed_blocks(step_count)

        def estimate_rates(totals: Array, exposures: Array) -> Array:
            mean_rates = (blocks.sum_by_feature(totals) + 0.5) / blocks.sum_by_feature(exposures)
            totals, exposures = blocks.smooth_values(np.column_stack([totals, exposures]), step_count).T
            return (totals + prior_weight) / (exposures + prior_weight / mean_rates)

        signal_rates = estimate_rates(member_totals, blocks.strip_exposures.mean(axis=1))
        background_rates = estimate_rates(background_totals, np.ones(len(blocks.sizes)))
        self.parameters = self.parameters._replace(
            signal_density=signal_rates / blocks.sizes,
            background_density=background_rates / self._window_volumes,
        )

    def _update_clumps(self, member_weights: Array) -> None:
        """Estimate `clump_sizes` and `block_weights` from the differences between the strips of each block.

        Clumps of m points give m times the variance of independent points.
        """
        pairs = self.pairs
        blocks = self.blocks
        exposures = blocks.strip_exposures + 1e-9
        strip_totals = np.bincount(pairs.strip_indices, member_weights, exposures.size).reshape(
            -1, STRIP_COUNT
        )
        totals = strip_totals.sum(axis=1)
        deviations = strip_totals - exposures * (totals / exposures.sum(axis=1))[:, None]
        variances = self.sum_by_block(pairs.weight_variances * self.memberships**2) + 1e-12
        roughness = np.mean((deviations @ _ROUGHNESS_CONTRASTS.T) ** 2, axis=1) / variances
        unit_factors = (totals + 1e-12) / (
            self.sum_by_block(pairs.weight_variances * self.memberships) + 1e-12
        )

        occupancy = np.minimum(totals * unit_factors, 1) * exposures.mean(axis=1)
        block_counts = blocks.sum_by_feature(occupancy) + 1e-9
        independent_limit, clumped_limit = self._tuning.outlier_roughness
        typical = np.ones(len(totals))
        for _ in range(6):  # a winsorized mean, which a minority of large clumps does not raise
            clipped = np.minimum(roughness, independent_limit * typical)
            typical = np.maximum(blocks.sum_by_feature(occupancy * clipped) / block_counts, 1)
        # Independent points exceed 1 by chance, with a standard error of one over the root of the count.
        clump_sizes = np.maximum(typical - 2 / np.sqrt(block_counts), 1)
        self.clump_sizes[blocks.feature_indices] = clump_sizes

        # Where there are clumps, a block's excess over its neighbors is taken for one of them.
        block_exposures = exposures.mean(axis=1)
        log_rates = np.log1p(totals * unit_factors / block_exposures)
        log_sums, exposure_sums = blocks.smooth_values(
            np.column_stack([block_exposures * log_rates, block_exposures]),
            self._tuning.density_smoothing_steps,
        ).T
        excess = (totals - block_exposures * np.expm1(log_sums / exposure_sums) / unit_factors).clip(0)
        roughness = np.maximum(roughness, (1 - 1 / clump_sizes) * excess**2 / variances)
        limits = clumped_limit + (independent_limit - clumped_limit) / typical
        self.block_weights = unit_factors / np.maximum(roughness / typical - limits + 1, 1)

    def _estimate_scatters(self, residuals: Array) -> tuple[Array, Array]:
        """Return the (J,) smoothed scatters, and each block's weight in independent points."""
        blocks = self.blocks
        step_count = self._tuning.scatter_smoothing_steps
        block_variances, counts = self.compute_scatter_terms(residuals)
        sums = counts * block_variances / self._baseline_variances
        mean_ratios = blocks.sum_by_feature(sums) / blocks.sum_by_feature(counts)
        local_sums, local_counts = blocks.smooth_values(np.column_stack([sums, counts]), step_count).T
        prior_count = self._tuning.scatter_prior_count / blocks.count_smoothed_blocks(step_count)
        variances = (
            self._baseline_variances * (local_sums + prior_count * mean_ratios) / (local_counts + prior_count)
        )
        scatters = self.parameters.scatter
        return np.sqrt(variances.clip(scatters**2 / 9, scatters**2 * 4)), counts

    def _accelerate_step(
        self,
        previous: LocalParameters,
        updated: LocalParameters,
        information: Array,
        complete_information: Array,
    ) -> LocalParameters:
        """Extend the step from `previous` to `updated` to a Newton step in each feature's mean parameters.

        Expectation-maximization alone is slow where the tails of a feature could also be background. Its
        step is too short by the ratio of the observed (J, 3, 3) `information` to the (3, J)
        `complete_information`, which is that with known memberships.
        """
        features = self.blocks.feature_indices
        old, new = (
            np.array([p.scatter, p.signal_density, p.background_density]) for p in (previous, updated)
        )
        new[0] = np.minimum(new[0], updated.max_scatter)
        starts = np.flatnonzero(np.diff(features, prepend=-1))
        scores = np.add.reduceat((complete_information * np.log(new / old)).T, starts)
        diagonals = np.add.reduceat(complete_information.T, starts)
        damping = 1 / self._tuning.max_acceleration
        matrices = (1 - damping) * np.add.reduceat(information, starts) + damping * diagonals[
            ..., None
        ] * np.eye(3)
        extensions = np.linalg.solve(matrices, scores[..., None])[..., 0] - scores / diagonals
        limits = np.array(_MAX_LOG_EXTENSIONS)
        scatters, signal_densities, background_densities = new * np.exp(
            extensions.clip(-limits, limits)[features].T
        )
        return updated._replace(
            scatter=scatters.clip(self._tuning.min_scatter * updated.bandwidth, updated.max_scatter),
            signal_density=signal_densities,
            background_density=background_densities,
        )
