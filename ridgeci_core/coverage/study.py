"""Monte Carlo estimation of coverage, from repeated samples of a population with a known ridge."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

import numpy as np
from scipy import special

from ridgeci_core.analysis import Analysis
from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.suprema import compute_upper_quantile
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.examples import Population, TrueRidge
from ridgeci_core.facade import Result
from ridgeci_core.processes import create_process_pool
from ridgeci_core.settings import Settings

_TRIALS_PER_BATCH = 4
_MAX_PENDING_BATCHES = 64


def escaped(result: Result, truth: TrueRidge) -> Array:
    """Return the points of `truth` that are inside the support of `result` but outside its region.

    Parameters
    ----------
    result : Result
        The analysis of one sample.
    truth : TrueRidge
        The ridge of the population.

    Returns
    -------
    (k, d) array
        In the user's coordinates. It is empty if the region covers the true ridge.
    """
    in_band, in_support = result.membership(truth.points)
    return truth.points[in_support & ~in_band]


def true_supremum(result: Result, truth: TrueRidge) -> float | None:
    """Return the smallest threshold at which the region of `result` would cover `truth` (Theorems 11, 14).

    Parameters
    ----------
    result : Result
        The analysis of one sample.
    truth : TrueRidge
        The ridge of the population.

    Returns
    -------
    float or None
        None if no point of `truth` is inside the support.
    """
    evaluation = result.evaluate(truth.points)
    values = evaluation.statistic
    if result.settings.kind.needs_curvature_check:
        is_concave = evaluation.eigenvalues[:, result.settings.ridge_dim] < 0
        values = np.where(is_concave, values, np.inf)
    return float(values[evaluation.in_support].max()) if evaluation.in_support.any() else None


@dataclass(frozen=True)
class SupremumScore:
    """One confidence set's largest error, with the bootstrap's estimate of that error's distribution."""

    suprema: Array
    """The supremum of each replicate."""
    true_supremum: float
    """The smallest threshold at which the set contains its target."""

    def covers(self, alpha: float) -> bool:
        """Return whether the set at confidence level 1 - `alpha` contains its target."""
        return self.true_supremum <= compute_upper_quantile(self.suprema, alpha)


class ScoredTrial(Protocol):
    """The members of `Trial` and `BandTrial` that a `Tally` counts."""

    @property
    def scores(self) -> tuple[SupremumScore, ...]:
        """One score for each confidence set that is judged."""

    @property
    def support_fraction(self) -> float:
        """The fraction of the support that the sets occupy."""


@dataclass(frozen=True)
class Trial:
    """The outcome of one sample in a `Study`.

    Attributes
    ----------
    index : int
        The index of the sample, from which `Study.result` reproduces it.
    bandwidth : float
        The median bandwidth of its analysis.
    support_fraction : float
        The fraction of the support that its region occupies.
    true_supremum : float or None
        The value of the function `true_supremum` for this sample.
    """

    index: int
    bandwidth: float
    support_fraction: float
    suprema: Array
    """The supremum of each bootstrap replicate."""
    true_supremum: float | None

    @property
    def scores(self) -> tuple[SupremumScore, ...]:
        """The region's score, or none if no true ridge point is inside the support."""
        return () if self.true_supremum is None else (SupremumScore(self.suprema, self.true_supremum),)

    def covers(self, alpha: float) -> bool | None:
        """Return whether the region at confidence level 1 - `alpha` contains the true ridge.

        Parameters
        ----------
        alpha : float
            The significance level. It can differ from the study's.

        Returns
        -------
        bool or None
            None if no true ridge point is inside the support.
        """
        return self.scores[0].covers(alpha) if self.scores else None


@dataclass(frozen=True)
class Tally:
    """The coverage counts of a set of trials.

    Attributes
    ----------
    hits : int
        The number of trials whose region contains the true ridge, or of paths whose band contains its curve.
    samples : int
        The number of trials with true ridge points inside the support, or of paths that follow a true curve.
    """

    hits: int
    samples: int
    support_fraction: float
    """The mean fraction of the support that the sets occupy, at the `alpha` of the study's settings."""

    @classmethod
    def of(cls, trials: Sequence[ScoredTrial], alpha: float) -> Tally:
        """Count the confidence sets of `trials` that contain their targets at level 1 - `alpha`.

        Parameters
        ----------
        trials : sequence of Trial or of BandTrial
            From `Study.run` or `BandStudy.run`.
        alpha : float
            The significance level.

        Returns
        -------
        Tally
        """
        outcomes = [score.covers(alpha) for trial in trials for score in trial.scores]
        mean_support_fraction = sum(trial.support_fraction for trial in trials) / max(len(trials), 1)
        return cls(sum(outcomes), len(outcomes), mean_support_fraction)

    @property
    def coverage(self) -> float:
        """The ratio of `hits` to `samples`, or NaN if `samples` is 0."""
        return self.hits / self.samples if self.samples else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval for `coverage`."""
        misses = self.samples - self.hits
        low = special.betaincinv(self.hits, misses + 1, 0.025) if self.hits else 0.0
        high = special.betaincinv(self.hits + 1, misses, 0.975) if misses else 1.0
        return float(low), float(high)


@dataclass(frozen=True)
class BaseStudy[TrialT](ABC):
    """The samples of a coverage study. Sample i and its bootstrap depend only on `settings.rng` and i.

    Attributes
    ----------
    population : Population
        The distribution to sample, such as an `Example`.
    settings : Settings
        The settings for the analysis of every sample.
    n : int or None
        The number of points in each sample. None is the population's default size.
    """

    population: Population
    settings: Settings
    n: int | None = None

    def result(self, index: int) -> Result:
        """Draw and analyze sample `index`, reproducibly.

        Parameters
        ----------
        index : int
            The index of the sample, from 0.

        Returns
        -------
        Result
        """
        seed_sequence = np.random.SeedSequence([self.settings.rng, index])
        sample_seed, bootstrap_seed = seed_sequence.generate_state(2, np.uint64).tolist()
        analysis = Analysis(self.population.draw(self.n, sample_seed).to_sample())
        return analysis.result(replace(self.settings, rng=bootstrap_seed))

    @abstractmethod
    def run_trial(self, index: int) -> TrialT:
        """Analyze sample `index`, counted from 0, and compare its confidence set with the truth."""

    def run(self, samples: int | range, executor: Executor | None = None) -> Iterator[TrialT]:
        """Run the trials for `samples`. Closing the iterator cancels those that have not started.

        Parameters
        ----------
        samples : int or range
            The number of samples, or their indices.
        executor : concurrent.futures.Executor, optional
            Runs the trials in parallel, with identical results.

        Yields
        ------
        Trial or BandTrial
            In order of index.

        Raises
        ------
        ValueError
            If `samples` selects no sample, or the population has no known target.
        """
        indices = range(samples) if isinstance(samples, int) else samples
        require(len(indices) >= 1, "samples", "be 1 or more", samples)
        if executor is None:
            yield from map(self.run_trial, indices)
            return
        batch_starts = range(0, len(indices), _TRIALS_PER_BATCH)
        batches = (indices[start : start + _TRIALS_PER_BATCH] for start in batch_starts)
        pending_futures: deque[Future[list[TrialT]]] = deque()
        try:
            while True:
                for batch in islice(batches, _MAX_PENDING_BATCHES - len(pending_futures)):
                    pending_futures.append(executor.submit(_run_batch, self, batch))
                if not pending_futures:
                    return
                yield from pending_futures.popleft().result()
        finally:
            for future in pending_futures:
                future.cancel()


@dataclass(frozen=True)
class Study(BaseStudy[Trial]):
    """A coverage study of the paper's ridge region. Each sample is one outcome."""

    def truth(self, result: Result) -> TrueRidge:
        """Return the ridge that the region of `result` should cover.

        Parameters
        ----------
        result : Result
            The analysis of a sample of this study.

        Returns
        -------
        TrueRidge

        Raises
        ------
        ValueError
            If the population has no known ridge for the study's settings.
        """
        truth = self.population.true_ridge(result.scale, self.settings)
        if truth is None:
            density_name = "log" if self.settings.log_density else "plain"
            raise ParameterError(
                "the population",
                "have a known ridge (examples do for the log density; catalogues for the smoothed target)",
                truth,
                f"no known ridge for the {density_name} density and the {self.settings.target} target",
            )
        return truth

    def run_trial(self, index: int) -> Trial:
        """Analyze sample `index` and compare its region with the true ridge.

        Parameters
        ----------
        index : int
            The index of the sample, from 0.

        Returns
        -------
        Trial
        """
        result = self.result(index)
        supremum = true_supremum(result, self.truth(result))
        return Trial(index, result.bandwidth, result.support_fraction, result.suprema, supremum)


def process_pool(workers: int | None = None) -> Executor:
    """Create a process pool for `Study.run`.

    The calling script needs no `__main__` guard. The workers ignore SIGINT, so that it handles Ctrl-C.

    Parameters
    ----------
    workers : int, optional
        The number of processes. The default is one for each core.

    Returns
    -------
    concurrent.futures.Executor
    """
    return create_process_pool(workers)


def _run_batch[TrialT](study: BaseStudy[TrialT], indices: range) -> list[TrialT]:
    return [study.run_trial(index) for index in indices]
