"""The trials of `estimate_stability`: analyze a subsample, and find the observed features in its catalogue.

Subsamples are drawn without replacement. A row that was drawn twice would look like a clump to the
significance test and to the bandwidth selection.
"""

from dataclasses import dataclass, replace

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.result.pipeline import StagePipeline
from ridgeci_core.result.stages import StageOutputs
from ridgeci_core.sample.sample import Sample
from ridgeci_core.structure.protocols import ResultLike, StageOutputsLike

_RANDOM_STREAM = 1  # distinguishes the subsamples' random numbers from those of other stages


@dataclass(frozen=True)
class StabilityTuning:
    """Constants of `StabilityTrialRunner`."""

    subsample_fraction: float = 2 / 3
    """The fraction of the observations or groups in a subsample. If a feature's evidence is normal and the
    threshold is four standard errors, one with a recurrence of 0.9 is then found in 90% of new samples."""
    feature_tolerance: float = 1.0
    """A point of a feature recurs within this multiple of the feature's smoothed width."""
    junction_tolerance: float = 2.0
    """A junction recurs within this many local bandwidths."""


DEFAULT_STABILITY_TUNING = StabilityTuning()


@dataclass(frozen=True, eq=False)
class StabilityTrial:
    """The observed features that recur in one other catalogue, and that catalogue's counts."""

    feature_fractions: Array
    """For each observed filament or wall, the fraction of its length or area that recurs."""
    junction_mask: Array
    """Whether each observed junction recurs."""
    components: int
    loops: int


class CatalogueMatcher:
    """Finds the features of one catalogue in others with the same coordinates. It can be pickled.

    Features are matched by position and not by number, so it does not matter how the other catalogue divides
    a curve into filaments.

    Parameters
    ----------
    stages
        The outputs of the observed analysis. No reference to them is kept.
    tuning
        The tolerances.
    """

    def __init__(self, stages: StageOutputsLike, tuning: StabilityTuning = DEFAULT_STABILITY_TUNING) -> None:
        problem = stages.estimate.problem
        topology = stages.topology
        self._geometry = problem.geometry
        self._ridge_dim = stages.settings.ridge_dim
        self._tuning = tuning
        self._features = topology.measures.feature_patches if topology.measures else None
        self._junctions = self._geometry.embed_coordinates(topology.junctions)
        bandwidths = problem.scale.evaluate_at(self._junctions) if len(topology.junctions) else np.zeros(0)
        self._junction_tolerances = tuning.junction_tolerance * bandwidths

    def match_catalogue(self, other: StageOutputsLike) -> StabilityTrial:
        """Return the observed features that recur in the catalogue of `other`."""
        topology = other.topology
        return StabilityTrial(
            self._match_features(other),
            self._match_junctions(topology.junctions),
            int(topology.components),
            int(topology.loops),
        )

    def _match_features(self, other: StageOutputsLike) -> Array:
        features = self._features
        if features is None:
            return np.zeros(0)
        feature_count = len(features.smoothed_widths)
        if other.topology.measures is None:
            return np.zeros(feature_count)
        # Another sample has its own embedding, so positions pass through the user's coordinates.
        centers = self._geometry.to_coordinates(self._geometry.project_points(features.patches.centers))
        other_features = other.topology.measures.feature_patches
        distances = other_features.patches.find_nearest(other_features.geometry, centers)[0]
        indices = features.feature_indices
        is_found = distances <= self._tuning.feature_tolerance * features.smoothed_widths[indices]
        sizes = features.patches.radii**self._ridge_dim
        return np.bincount(indices, sizes * is_found, feature_count) / np.bincount(
            indices, sizes, feature_count
        )

    def _match_junctions(self, other_junctions: Array) -> Array:
        if not (len(other_junctions) and self._junctions.size):
            return np.zeros(self._junctions.shape[1], bool)
        sites = self._geometry.embed_coordinates(other_junctions)
        distances = NearestNeighborIndex(sites, geometry=self._geometry)(self._junctions)[0]
        return distances <= self._junction_tolerances


class StabilityTrialRunner:
    """A picklable callable from a trial's index to its `StabilityTrial`.

    A trial depends only on its index and on the result's sample and settings, which include `rng`.

    Parameters
    ----------
    result : Result
        The observed result. No reference to it is kept.
    tuning
        The algorithm's constants.
    """

    def __init__(self, result: ResultLike, tuning: StabilityTuning = DEFAULT_STABILITY_TUNING) -> None:
        stages = result.stages
        self._sample = stages.estimate.problem.field.sample
        self._settings = stages.settings
        self._fraction = tuning.subsample_fraction
        self._matcher = CatalogueMatcher(stages, tuning)

    def __call__(self, index: int) -> StabilityTrial:
        """Repeat the analysis on subsample `index`, with its own seed and its own automatic bandwidth."""
        rng = np.random.default_rng([self._settings.rng, index, _RANDOM_STREAM])
        settings = replace(self._settings, rng=int(rng.integers(2**63)))
        shared_stages, _ = StagePipeline(draw_subsample(self._sample, self._fraction, rng)).fit_stages(
            settings
        )
        return self._matcher.match_catalogue(StageOutputs(settings, shared_stages))


def draw_subsample(sample: Sample, fraction: float, rng: np.random.Generator) -> Sample:
    """Draw `fraction` of the independent units of `sample`, without replacement.

    Parameters
    ----------
    sample
        Its units are its groups if it has any, or else the observations that its `counts` represent, or else
        its rows.
    fraction
        Between 0 and 1.
    rng

    Returns
    -------
    Sample
        With consecutive group labels, and weights of mean 1 per observation.
    """
    if sample.groups is None and sample.counts is not None:
        counts = rng.binomial(sample.counts.astype(np.int64), fraction).astype(sample.counts.dtype)
        weights = None if sample.weights is None else sample.weights * counts / sample.counts
        subsample = replace(sample, counts=counts, weights=weights).select_rows(counts > 0)
    else:
        labels = np.arange(len(sample.coordinates)) if sample.groups is None else sample.groups
        unit_count = int(labels.max()) + 1
        subsample = sample.select_rows((rng.permutation(unit_count) < round(fraction * unit_count))[labels])
    weights, groups = subsample.weights, subsample.groups
    return replace(
        subsample,
        weights=None if weights is None else weights * (subsample.size / weights.sum()),
        groups=None if groups is None else np.unique_inverse(groups).inverse_indices,
    )
