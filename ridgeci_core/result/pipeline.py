"""Chain the stages for one sample, and cache each by the settings that it depends on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgeci_core.bandwidth.constant import BandwidthChoice
from ridgeci_core.bootstrap.replicates import Resampler
from ridgeci_core.bootstrap.suprema import BootstrapSuprema
from ridgeci_core.caching import LRUCache
from ridgeci_core.errors import require
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.inference.clusters import PeakDetector
from ridgeci_core.inference.segments import RidgeSegments
from ridgeci_core.inference.significance import DEFAULT_SIGNIFICANCE_TUNING, SignificanceTest
from ridgeci_core.region.region import Region
from ridgeci_core.result.estimation import (
    estimate_sample_ridge,
    resolve_bandwidth,
    select_automatic_bandwidth,
)
from ridgeci_core.result.shuffles import ShuffleRunner
from ridgeci_core.result.stages import SharedStages
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.canonical import canonicalize_sample
from ridgeci_core.sample.sample import Sample
from ridgeci_core.settings import NullModelName, Settings
from ridgeci_core.statistic import STANDARDIZED_STATISTIC

DEFAULT_ESTIMATE_CACHE_BYTES = 200e6
_BYTES_PER_MESH_NODE = 400
_CACHED_BANDWIDTH_COUNT = 8
_CACHED_BOOTSTRAP_COUNT = 8  # for each estimate
_CACHED_TEST_COUNT = 8  # for each estimate
_BYTES_PER_FITTED_ROW = 250
_CACHED_FIT_COUNT = 6  # for each estimate
_MAX_CACHED_FIT_ROWS = 300_000  # a larger sample keeps only its last fit


@dataclass(frozen=True)
class BiasCorrectionTuning:
    """Constants of the allowance for smoothing bias that `target="unsmoothed"` makes."""

    pilot_bandwidth_ratio: float = math.sqrt(2)
    """The pilot estimate's bandwidth over that of the main estimate."""


DEFAULT_BIAS_CORRECTION_TUNING = BiasCorrectionTuning()


class _EstimateCacheEntry:
    """An estimate, with the lazily evaluated stages that depend on it."""

    def __init__(self, estimate: RidgeEstimate) -> None:
        self.estimate = estimate
        self._segments = RidgeSegments(estimate)
        self._runner_cache: LRUCache[ShuffleRunner] = LRUCache(_CACHED_TEST_COUNT)
        self._test_cache: LRUCache[SignificanceTest] = LRUCache(_CACHED_TEST_COUNT)
        self.peaks = PeakDetector(estimate)
        self.support = Region(estimate, STANDARDIZED_STATISTIC, np.inf)
        self._row_count = len(estimate.problem.field.sample.coordinates)
        self.fit_cache: LRUCache[Any] = LRUCache(
            min(_CACHED_FIT_COUNT, _MAX_CACHED_FIT_ROWS / self._row_count)
        )
        self.bootstrap_cache: LRUCache[BootstrapSuprema] = LRUCache(_CACHED_BOOTSTRAP_COUNT)

    def get_significance_test(self, settings: Settings, null_model: NullModelName) -> SignificanceTest:
        """Return the test against `null_model`. Tests with more shuffles reuse those that have run."""
        key = (null_model, settings.rng, settings.bandwidth is None, settings.local)
        runner = self._runner_cache.get_or_compute(
            key, lambda: ShuffleRunner(self._segments, settings, null_model)
        )
        shuffle_count = DEFAULT_SIGNIFICANCE_TUNING.compute_shuffle_count(settings.alpha)
        return self._test_cache.get_or_compute(
            (key, shuffle_count), lambda: SignificanceTest(self._segments, runner, shuffle_count)
        )

    def estimate_bytes(self) -> float:
        """Return the entry's approximate memory use, with one fit of its centerlines."""
        return (
            self.estimate.mesh.volumes.size * _BYTES_PER_MESH_NODE + self._row_count * _BYTES_PER_FITTED_ROW
        )


class StagePipeline:
    """The stages of one sample: bandwidth, field, ridge and bootstrap. It is thread-safe.

    Parameters
    ----------
    sample
        The sample to analyze.
    cache_bytes
        The approximate memory limit of the cached estimates.
    tuning
        The constants of the bias correction.
    """

    def __init__(
        self,
        sample: Sample,
        cache_bytes: float = DEFAULT_ESTIMATE_CACHE_BYTES,
        tuning: BiasCorrectionTuning = DEFAULT_BIAS_CORRECTION_TUNING,
    ) -> None:
        self._sample = canonicalize_sample(sample)
        self._tuning = tuning
        self._bandwidth_cache: LRUCache[BandwidthChoice] = LRUCache(_CACHED_BANDWIDTH_COUNT)
        self._estimate_cache: LRUCache[_EstimateCacheEntry] = LRUCache(
            cache_bytes, _EstimateCacheEntry.estimate_bytes
        )

    def get_automatic_bandwidth(self, settings: Settings) -> BandwidthChoice:
        """Return the automatic bandwidth for `settings`, selecting it on first use."""
        self._validate_settings(settings)
        return self._bandwidth_cache.get_or_compute(
            (settings.local, settings.ridge_dim), lambda: select_automatic_bandwidth(self._sample, settings)
        )

    def fit_stages(self, settings: Settings) -> tuple[SharedStages, tuple[str, ...]]:
        """Estimate the ridge, and set up the later stages without evaluating them.

        Parameters
        ----------
        settings
            The settings of the analysis.

        Returns
        -------
        shared_stages : SharedStages
        notes : tuple of str
            Notes for the user on the sample and on the automatic bandwidth.

        Raises
        ------
        ParameterError
            If `ridge_dim` or `bandwidth` is invalid for the sample.
        """
        self._validate_settings(settings)
        choice = resolve_bandwidth(settings, lambda: self.get_automatic_bandwidth(settings))
        scale = choice.scale
        entry = self._get_estimate_entry(scale, settings)
        resampling = entry.bootstrap_cache.get_or_compute(
            (settings.bootstrap, settings.rng, settings.statistic, settings.target),
            lambda: self._create_resampling(entry.estimate, scale, settings),
        )
        shared_stages = SharedStages(
            entry.estimate,
            resampling,
            entry.get_significance_test(settings, settings.null_model),
            entry.get_significance_test(settings, "poisson"),
            entry.peaks,
            entry.support,
            entry.fit_cache,
        )
        return shared_stages, self._sample.notes + choice.notes

    def _validate_settings(self, settings: Settings) -> None:
        dim = self._sample.geometry.dim
        rule = f"be less than the number of coordinates, {dim}"
        require(settings.ridge_dim < dim, "ridge_dim", rule, settings.ridge_dim)

    def _get_estimate_entry(self, scale: BandwidthFunction, settings: Settings) -> _EstimateCacheEntry:
        return self._estimate_cache.get_or_compute(
            (scale, settings.ridge_dim, settings.log_density, settings.floor),
            lambda: _EstimateCacheEntry(estimate_sample_ridge(self._sample, scale, settings)),
        )

    def _create_resampling(
        self, estimate: RidgeEstimate, scale: BandwidthFunction, settings: Settings
    ) -> BootstrapSuprema:
        resampler = Resampler(estimate.problem.field, settings.bootstrap, settings.rng)
        pilot_points = None
        if settings.target == "unsmoothed":
            pilot_scale = scale.rescale_to_median(scale.median * self._tuning.pilot_bandwidth_ratio)
            pilot_points = self._get_estimate_entry(pilot_scale, settings).estimate.points
        return BootstrapSuprema(estimate, resampler, settings.kind, pilot_points)
