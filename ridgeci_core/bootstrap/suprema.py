"""The supremum of |statistic* - statistic| over {statistic <= rho_n}, for each replicate (section 3.7.2).

The targets are partitioned into fixed intervals of the statistic's level. For each replicate and interval,
only the deviations that exceed the maximum over all lower intervals are stored, with their levels. A change
of rho_n or alpha is then a lookup, and additional replicates only add chunks.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from ridgeci_core.arrays import Array, concatenate_records
from ridgeci_core.bootstrap.draws import CHUNK_SIZE
from ridgeci_core.bootstrap.replicates import Resampler
from ridgeci_core.bootstrap.targets import (
    DEFAULT_TARGET_SELECTION_TUNING,
    BootstrapTargets,
    TargetSelectionTuning,
    select_ridge_targets,
    select_support_targets,
)
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.interrupt import hold_lock_interruptibly
from ridgeci_core.ridge.estimate import RidgeEstimate, estimate_ridge
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.statistic import Statistic

_MIN_REPLICATE_WEIGHT = 1e-9  # replaces zero and negative weights in the ridge of a replicate


@dataclass(frozen=True)
class SupremaTuning:
    """Tuning constants of `BootstrapSuprema`."""

    max_standardized_rho: float = 3.0
    """The value of `BootstrapSuprema.max_rho` for the standardized statistic, in standard errors."""
    target_selection: TargetSelectionTuning = DEFAULT_TARGET_SELECTION_TUNING
    """The constants that discretize the set over which the supremum is taken."""


DEFAULT_SUPREMA_TUNING = SupremaTuning()


@dataclass(frozen=True)
class RunningMaxima:
    """The deviations of one chunk, in one level interval, that can be the supremum for some rho_n.

    Attributes
    ----------
    base_suprema : (CHUNK_SIZE,) array
        The supremum of each replicate at the lower bound of the interval.
    levels, replicate_indices, deviations : (k,) arrays
        For each deviation that exceeds `base_suprema`: the level of its target, its replicate, and its value.
    """

    base_suprema: Array
    levels: Array
    replicate_indices: Array
    deviations: Array

    def compute_suprema(self, rho: float) -> Array:
        """Return the (CHUNK_SIZE,) suprema over the targets whose level is at most `rho`."""
        suprema = self.base_suprema.copy()
        is_included = self.levels <= rho
        np.maximum.at(suprema, self.replicate_indices[is_included], self.deviations[is_included])
        return suprema


def compute_upper_quantile(suprema: Array, alpha: float) -> float:
    """Return the order statistic of `suprema` that a new draw exceeds with probability at most `alpha`.

    Parameters
    ----------
    suprema : (n,) array
        The bootstrap distribution.
    alpha : float
        The upper tail probability.

    Returns
    -------
    float
        The maximum, if n is too small for `alpha`.

    Raises
    ------
    FloatingPointError
        If the quantile is NaN. Every comparison with NaN is false, so it would give an empty band.
    """
    rank = min(math.ceil((len(suprema) + 1) * (1 - alpha) - 1e-9), len(suprema))
    quantile = float(np.sort(suprema)[max(rank, 1) - 1])
    if math.isnan(quantile):
        nan_count = np.count_nonzero(np.isnan(suprema))
        raise FloatingPointError(
            f"the quantile at alpha={alpha} is NaN: {nan_count} of {len(suprema)} suprema are NaN"
        )
    return quantile


def get_chunk_indices(n_boot: int) -> range:
    """Return the indices of the chunks that contain the first `n_boot` replicates.

    Parameters
    ----------
    n_boot : int
        The number of replicates.

    Returns
    -------
    range
    """
    return range((n_boot + CHUNK_SIZE - 1) // CHUNK_SIZE)


class BootstrapSuprema:
    """The bootstrap distribution of the supremum for one estimate, computed on demand. It is thread-safe.

    Parameters
    ----------
    estimate : RidgeEstimate
        The original estimate.
    resampler : Resampler
        Generates the replicates of its density.
    statistic : Statistic
        The statistic whose deviations are maximized.
    pilot_points : (D, k) array or None
        Ridge points of an estimate with a larger bandwidth, to allow for smoothing bias.
    tuning : SupremaTuning
        The range of rho_n and the spacing of the targets.
    """

    def __init__(
        self,
        estimate: RidgeEstimate,
        resampler: Resampler,
        statistic: Statistic,
        pilot_points: Array | None,
        tuning: SupremaTuning = DEFAULT_SUPREMA_TUNING,
    ) -> None:
        self.estimate = estimate
        self.resampler = resampler
        self.statistic = statistic
        self.tuning = tuning
        self._pilot_points = pilot_points
        self._maxima: dict[tuple[int, int], RunningMaxima] = {}  # by interval index and chunk index
        self._lock = Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = Lock()

    @cached_property
    def max_rho(self) -> float:
        """The largest useful rho_n. For the raw statistic, it is the median over the support."""
        if self.statistic.is_in_standard_errors:
            return self.tuning.max_standardized_rho
        estimate = self.estimate
        in_support = (estimate.node_support_margin >= 0) & (estimate.mesh.volumes > 0)
        if not in_support.any():
            return 1 / estimate.problem.scale.median
        return float(np.median(self.statistic.compute_values(estimate.node_nonridgeness)[in_support]))

    def is_cached(self, n_boot: int, rho: float) -> bool:
        """Return whether `compute_suprema` needs no resampling for these arguments.

        Parameters
        ----------
        n_boot, rho
            As for `compute_suprema`.

        Returns
        -------
        bool
        """
        interval_index = self._find_interval(rho)
        return all((interval_index, chunk_index) in self._maxima for chunk_index in get_chunk_indices(n_boot))

    def compute_suprema(self, n_boot: int, rho: float) -> Array:
        """Return the suprema of the first `n_boot` replicates, computing the chunks that are not cached.

        Parameters
        ----------
        n_boot : int
            The number of replicates.
        rho : float
            The level rho_n, in the unit of the statistic.

        Returns
        -------
        (n_boot,) array
        """
        last_interval = self._find_interval(rho)
        chunk_indices = get_chunk_indices(n_boot)
        if not self.is_cached(n_boot, rho):
            with hold_lock_interruptibly(self._lock):
                for interval_index in range(last_interval + 1):
                    missing_chunks = [i for i in chunk_indices if (interval_index, i) not in self._maxima]
                    if missing_chunks:
                        self._compute_maxima(interval_index, missing_chunks)
        chunk_suprema = [self._maxima[last_interval, i].compute_suprema(rho) for i in chunk_indices]
        return np.concatenate(chunk_suprema)[:n_boot]

    def estimate_replicate_ridge(self, replicate_index: int) -> RidgeEstimate:
        """Estimate the ridge of one replicate. Negative multiplier weights are treated as zero.

        Parameters
        ----------
        replicate_index : int
            The index of the replicate, counted over all chunks.

        Returns
        -------
        RidgeEstimate
        """
        problem = self.estimate.problem
        chunk_index, index_in_chunk = divmod(replicate_index, CHUNK_SIZE)
        weights = self.resampler.draw_weight_changes(chunk_index).compute_weights(index_in_chunk)
        weights = np.maximum(weights, _MIN_REPLICATE_WEIGHT)
        bins = BinnedSample.from_isotropic_cells(problem.field.resampling_units.points, weights, 0)
        field = replace(
            problem.field, cells=replace(bins, weight_variance=weights, ungrouped_variance=weights)
        )
        return estimate_ridge(replace(problem, field=field), self.estimate.tuning)

    @cached_property
    def _interval_bounds(self) -> list[float]:
        return [-np.inf, self.statistic.default_rho_n, self.max_rho, np.inf]

    def _find_interval(self, rho: float) -> int:
        """Return the index of the level interval (lower, upper] that contains `rho`."""
        return int(np.searchsorted(self._interval_bounds, rho)) - 1

    @cached_property
    def _support_targets(self) -> BootstrapTargets:
        return select_support_targets(self.estimate, self.statistic, self.tuning.target_selection)

    def _select_targets(self, interval_index: int) -> BootstrapTargets:
        """Return the targets of one level interval. The first interval includes the ridge."""
        levels = self._support_targets.levels
        lower, upper = self._interval_bounds[interval_index : interval_index + 2]
        targets = self._support_targets[(levels > lower) & (levels <= upper)]
        if interval_index > 0:
            return targets
        ridge_targets = select_ridge_targets(
            self.estimate, self.statistic, self._pilot_points, self.tuning.target_selection
        )
        return concatenate_records(targets, ridge_targets)

    def _compute_maxima(self, interval_index: int, chunk_indices: list[int]) -> None:
        """Compute and cache the `RunningMaxima` of `chunk_indices`. The lower intervals must be cached."""
        targets = self._select_targets(interval_index)
        if interval_index == 0:
            base_by_chunk = {i: np.zeros(CHUNK_SIZE) for i in chunk_indices}
        else:
            base_by_chunk = {
                i: self._maxima[interval_index - 1, i].compute_suprema(np.inf) for i in chunk_indices
            }
        empty_batch = (np.zeros(0), np.zeros(0, int), np.zeros(0))
        batches_by_chunk: dict[int, list[tuple[Array, ...]]] = {i: [empty_batch] for i in chunk_indices}

        def compute_deviations(target_indices: Array, derivatives: Derivatives) -> Array:
            deviations = self.statistic.compute_values(
                self.estimate.problem.compute_nonridgeness(derivatives)
            )
            deviations -= targets.baselines[target_indices, None].astype(deviations.dtype)
            return np.abs(deviations, out=deviations)

        for chunk_index, target_indices, deviations in self.resampler.map_replicates(
            targets.points, targets.derivatives, chunk_indices, compute_deviations
        ):
            levels = targets.levels[target_indices]
            base_suprema = base_by_chunk[chunk_index]
            np.maximum(base_suprema, deviations[levels == 0].max(axis=0, initial=0), out=base_suprema)
            flat_indices = np.flatnonzero(deviations > base_suprema.astype(deviations.dtype))
            batch = (
                levels[flat_indices // CHUNK_SIZE],
                flat_indices % CHUNK_SIZE,
                deviations.ravel()[flat_indices],
            )
            batches_by_chunk[chunk_index].append(batch)

        for chunk_index, batches in batches_by_chunk.items():
            base_suprema = base_by_chunk[chunk_index]
            levels, replicate_indices, deviations = map(np.concatenate, zip(*batches, strict=True))
            exceeds_base = deviations > base_suprema[replicate_indices]
            self._maxima[interval_index, chunk_index] = RunningMaxima(
                base_suprema, levels[exceeds_base], replicate_indices[exceeds_base], deviations[exceeds_base]
            )
