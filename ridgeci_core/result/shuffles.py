"""Repeat the analysis on shuffled copies of the sample, for the significance test and `chance_test`."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ridgeci_core.caching import LRUCache
from ridgeci_core.inference.randomization import SampleRandomizer
from ridgeci_core.inference.segments import RidgeSegments
from ridgeci_core.inference.significance import ShuffleOutcome
from ridgeci_core.result.estimation import (
    estimate_sample_ridge,
    resolve_bandwidth,
    select_automatic_bandwidth,
)
from ridgeci_core.sample.sample import Sample
from ridgeci_core.settings import NullModelName, Settings
from ridgeci_core.structure.protocols import ResultLike


@dataclass(frozen=True)
class ShuffleTuning:
    """Limits on the cost of a shuffle. The test scales its counts up to the size of the sample's ridge."""

    max_row_count: int = 60_000
    """A larger sample is thinned."""
    max_uniform_row_count: int = 4000
    """The limit for unclustered points with an automatic bandwidth, whose masses do not depend on it."""
    max_ridge_size: float = 1200
    """If the sample has more ridge than this, in bandwidths, a shuffle has only a fraction of its clumps."""


DEFAULT_SHUFFLE_TUNING = ShuffleTuning()


class ShuffleRunner:
    """A callable from a shuffle's index to its cached `ShuffleOutcome`.

    Parameters
    ----------
    segments
        The segments of the sample's ridge.
    settings
        The settings from which its estimate was computed, and the random seed.
    null_model
        The kind of shuffle.
    tuning
        The limits on the cost.
    """

    def __init__(
        self,
        segments: RidgeSegments,
        settings: Settings,
        null_model: NullModelName,
        tuning: ShuffleTuning = DEFAULT_SHUFFLE_TUNING,
    ) -> None:
        self._segments = segments
        self._settings = settings
        self._null_model = null_model
        self._tuning = tuning
        self._outcomes = LRUCache[ShuffleOutcome](np.inf)

    def __call__(self, index: int) -> ShuffleOutcome:
        """Return the outcome of the shuffle `index`."""
        return self._outcomes.get_or_compute(index, partial(self._run_shuffle, index))

    def _run_shuffle(self, index: int) -> ShuffleOutcome:
        fraction = 1 / max(self._segments.residual_size / self._tuning.max_ridge_size, 1)
        outcome = _analyze_shuffle(self._randomizer.draw_sample(index, fraction), self._settings)
        # Chance segments can also lie in the space that the dominant ones occupy.
        return outcome._replace(ridge_size=outcome.ridge_size * self._randomizer.open_fraction)

    @cached_property
    def _randomizer(self) -> SampleRandomizer:
        settings = self._settings
        is_scale_free = self._null_model == "poisson" and settings.bandwidth is None
        max_row_count = self._tuning.max_uniform_row_count if is_scale_free else self._tuning.max_row_count
        return SampleRandomizer(self._segments, self._null_model, settings.rng, max_row_count)


class ChanceTrialRunner:
    """A picklable callable from a trial's index to the outcome that `ChanceTest.of` takes.

    A trial shuffles all clumps. It depends only on its index and on the result's sample and settings.

    Parameters
    ----------
    result : Result
        The result to test. No reference to it is kept.
    """

    def __init__(self, result: ResultLike) -> None:
        stages = result.stages
        settings = self._settings = stages.settings
        significance = stages.significance
        self._randomizer = SampleRandomizer(significance.segments, "clustered", settings.rng)
        significant_masses = significance.segments.cluster_mass[significance.q_values <= settings.alpha]
        self._min_mass = significant_masses.min(initial=np.inf)

    def __call__(self, index: int) -> tuple[float, float]:
        """Return the largest mass in trial `index`, and the size of its segments of significant mass."""
        outcome = _analyze_shuffle(self._randomizer.draw_sample(index), self._settings)
        significant_size = outcome.sizes[outcome.masses >= self._min_mass].sum()
        return float(outcome.masses.max(initial=0)), float(significant_size)


def _analyze_shuffle(sample: Sample, settings: Settings) -> ShuffleOutcome:
    scale = resolve_bandwidth(settings, partial(select_automatic_bandwidth, sample, settings)).scale
    segments = RidgeSegments(estimate_sample_ridge(sample, scale, settings))
    return ShuffleOutcome(segments.masses, segments.sizes, float(segments.scaled_sizes.sum()))
