"""The test against clumps and the stability estimate, as series of trials that can be stopped and resumed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from ridgeci_app.model.process_pool import map_in_processes
from ridgeci_app.model.state import AnalysisState, BandSpec
from ridgeci_core import Result, Settings
from ridgeci_core.frontend import (
    MAX_SHUFFLE_COUNT,
    ChanceTest,
    ChanceTrialRunner,
    Stability,
    StabilityTrial,
    StabilityTrialRunner,
    get_default_shuffle_count,
    require,
    resolve_resample_count,
)


@dataclass(frozen=True, eq=False)
class TrialSeries(ABC):
    """The completed `trials` for the data and the settings of `spec`."""

    OUTPUT_NAME: ClassVar[str]
    """The field of `AnalysisOutputs` that holds the series, which is also the field of its errors."""
    spec: BandSpec
    trials: tuple[Any, ...] = field(default=(), repr=False)

    @classmethod
    def from_state(cls, state: AnalysisState, previous: Self | None) -> Self:
        """Return `previous` if it is valid for `state`, and otherwise an instance with no trials."""
        spec = BandSpec(state.data, cls._normalize_settings(state.settings))
        return previous if previous and previous.spec == spec else cls(spec)

    @property
    @abstractmethod
    def required_count(self) -> int:
        """The number of trials in a complete series."""

    @property
    def is_complete(self) -> bool:
        """Whether all required trials have run."""
        return len(self.trials) == self.required_count

    def run_remaining_trials(self, result: Result) -> Iterator[Self]:
        """Run the remaining trials for `result`, and yield the extended instance after each."""
        trials = self.trials
        for trial in map_in_processes(self._create_runner(result), range(len(trials), self.required_count)):
            trials = (*trials, trial)
            yield replace(self, trials=trials)

    @staticmethod
    def _normalize_settings(settings: Settings) -> Settings:
        """Return `settings` with a fixed value for each field on which the trials do not depend."""
        return settings

    @abstractmethod
    def _create_runner(self, result: Result) -> Callable[[int], Any]:
        """Return the picklable function from a trial's index to its outcome."""


@dataclass(frozen=True, eq=False)
class ShuffleTrials(TrialSeries):
    """The trials of the test against clumps. They remain valid when `n_boot` or `rho_n` changes."""

    OUTPUT_NAME = "shuffles"

    @property
    def required_count(self) -> int:
        """The number of trials in a complete test."""
        return get_default_shuffle_count(self.spec.settings.alpha)

    def to_chance_test(self, result: Result) -> ChanceTest | None:
        """Return the test of `result` against the trials, or None if they are incomplete."""
        return ChanceTest.of(result, list(self.trials)) if self.is_complete else None

    @staticmethod
    def _normalize_settings(settings: Settings) -> Settings:
        return replace(settings, n_boot=Settings().n_boot, rho_n=None)

    def _create_runner(self, result: Result) -> ChanceTrialRunner:
        rule = f"be large enough to need at most {MAX_SHUFFLE_COUNT:,} shuffles"
        require(self.required_count <= MAX_SHUFFLE_COUNT, "alpha", rule, self.spec.settings.alpha)
        return ChanceTrialRunner(result)


@dataclass(frozen=True, eq=False)
class StabilityTrials(TrialSeries):
    """The trials of the stability estimate and, once they are complete, their `stability`."""

    OUTPUT_NAME = "resamples"
    stability: Stability | None = None

    @property
    def required_count(self) -> int:
        """The number of resamples in a complete estimate."""
        return resolve_resample_count(None)

    def run_remaining_trials(self, result: Result) -> Iterator[Self]:
        """Run the remaining trials for `result`. The last instance that is yielded has `stability`."""
        for series in super().run_remaining_trials(result):
            stability = Stability.from_trials(result, series.trials) if series.is_complete else None
            yield replace(series, stability=stability)

    def _create_runner(self, result: Result) -> Callable[[int], StabilityTrial]:
        return StabilityTrialRunner(result)
