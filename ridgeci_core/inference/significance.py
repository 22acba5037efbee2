"""Which segments of the ridge are filaments (or walls): a target-decoy control of the false discovery rate.

Shuffled copies of the sample have no filament, so their segments show the masses that chance produces. At any
threshold of mass, the false discovery rate is the expected number of chance segments over the number found.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.caching import LRUCache
from ridgeci_core.inference.segments import RidgeSegments

_CACHED_LEVEL_COUNT = 4


@dataclass(frozen=True)
class SignificanceTuning:
    """Constants of `SignificanceTest`."""

    min_shuffle_count: int = 4
    """The number of shuffles, unless the level requires more."""
    max_extrapolation: float = 25
    """N shuffles support probabilities down to 1 / (N times this), through the fitted tail."""
    tail_count: int = 16
    """The tail is fitted to the largest masses: this many for every `min_shuffle_count` shuffles."""
    tail_mass_scale: float = 2.5
    """The tail is exponential in log(1 + mass / this). Chains of clumps merge, which makes it heavier than an
    exponential in the mass."""
    prior_excesses: tuple[float, ...] = (0.4,) * 6
    """Pseudo-observations of that exponential, which give it a scale if the shuffles have few segments. They
    exceed the usual 0.3, because a shuffle splits the largest clumps and so has slightly weaker segments."""

    def compute_shuffle_count(self, alpha: float) -> int:
        """Return the number of shuffles that support the level `alpha`."""
        return max(self.min_shuffle_count, math.ceil(1 / (self.max_extrapolation * alpha) - 1e-9))


DEFAULT_SIGNIFICANCE_TUNING = SignificanceTuning()


class ShuffleOutcome(NamedTuple):
    """The segments of one shuffle."""

    masses: Array
    """The cluster mass of each segment."""
    sizes: Array
    """The length or area of each segment, in the geometry's unit."""
    ridge_size: float
    """The `residual_size`, in bandwidths, of a sample with as many opportunities for chance segments."""


class SignificanceTest:
    """The test of one estimate against one null model, at any level that its shuffles support.

    The shuffles run on first use. Arrays have one entry for each ridge point.

    Parameters
    ----------
    segments
        The segments of the estimate's ridge.
    run_shuffle
        Returns the outcome of the shuffle with a given index.
    shuffle_count
        The number of shuffles.
    tuning
        The algorithm's constants.

    Attributes
    ----------
    segments
        The argument of the same name.
    min_p_value : float
        The smallest p-value or q-value that the shuffles support.
    """

    def __init__(
        self,
        segments: RidgeSegments,
        run_shuffle: Callable[[int], ShuffleOutcome],
        shuffle_count: int,
        tuning: SignificanceTuning = DEFAULT_SIGNIFICANCE_TUNING,
    ) -> None:
        self.segments = segments
        self.min_p_value = 1 / (tuning.max_extrapolation * shuffle_count)
        self._run_shuffle = run_shuffle
        self._shuffle_count = shuffle_count
        self._tuning = tuning
        self._mask_cache = LRUCache[Array](_CACHED_LEVEL_COUNT)

    @property
    def is_computed(self) -> bool:
        """Whether the shuffles have run, which makes every other member cheap."""
        return "_segment_values" in vars(self)

    @property
    def p_values(self) -> Array:
        """The probability that a chance segment has at least the mass of the point's; 1 outside all."""
        return np.r_[self._segment_values[0], 1][self.segments.labels]

    @property
    def q_values(self) -> Array:
        """The smallest false discovery rate at which the point's segment is significant; 1 outside all."""
        return np.r_[self._segment_values[1], 1][self.segments.labels]

    def compute_mask(self, alpha: float) -> Array:
        """Return a bool array that marks the significant ridge points at the false discovery rate `alpha`.

        Levels at which the same segments are significant share one cached array.
        """
        is_significant = self.q_values <= alpha
        return self._mask_cache.get_or_compute(
            int(is_significant.sum()), lambda: self.segments.extend_mask(is_significant)
        )

    @cached_property
    def _segment_values(self) -> tuple[Array, Array]:
        """The p-value and the q-value of each segment."""
        masses = self.segments.masses
        if not masses.size:
            return masses, masses
        outcomes = list(map(self._run_shuffle, range(self._shuffle_count)))
        tuning = self._tuning
        chance_masses = np.concatenate([outcome.masses for outcome in outcomes])
        tail_count = tuning.tail_count * self._shuffle_count // tuning.min_shuffle_count
        counts = _estimate_exceedance_counts(masses, chance_masses, tail_count, tuning)
        # A sample with more ridge than its shuffles has more opportunities for chance segments.
        chance_ridge_size = max(sum(outcome.ridge_size for outcome in outcomes), 1)
        scale = max(1 / self._shuffle_count, self.segments.residual_size / chance_ridge_size)
        order = np.argsort(-masses, kind="stable")
        discovery_rates = scale * counts[order] / np.arange(1, len(masses) + 1)
        p_values = np.clip(counts / max(len(chance_masses), 1 / scale, 1), self.min_p_value, 1)
        q_values = np.empty(len(masses))
        q_values[order] = np.minimum.accumulate(discovery_rates[::-1])[::-1]
        return p_values, np.clip(q_values, p_values, 1)


def _estimate_exceedance_counts(
    masses: Array, chance_masses: Array, tail_count: int, tuning: SignificanceTuning
) -> Array:
    """Return the expected number of `chance_masses` that reach each of `masses`.

    The `tail_count` largest are modeled as exponential. Integrating over its unknown scale gives a power law,
    which allows for the error of the fit.
    """
    values = np.log1p(masses / tuning.tail_mass_scale)
    descending = np.r_[np.sort(np.log1p(chance_masses / tuning.tail_mass_scale))[::-1], 0]
    tail_count = min(tail_count, len(chance_masses))
    threshold = descending[tail_count]
    excesses = np.r_[descending[:tail_count] - threshold, tuning.prior_excesses]
    tail_fractions = (1 + (values - threshold).clip(0) / excesses.sum()) ** -len(excesses)
    empirical_counts = np.searchsorted(-descending, -values, side="right")
    return np.where(values > threshold, max(tail_count, 1) * tail_fractions, empirical_counts)
