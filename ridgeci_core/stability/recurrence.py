"""The outcome of `estimate_stability`: each feature's recurrence, and the ranges of the graph's counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.formatting import format_count
from ridgeci_core.stability.trials import StabilityTrial
from ridgeci_core.structure.protocols import ResultLike

DEFAULT_RESAMPLE_COUNT = 50
MAX_RESAMPLE_COUNT = 10_000
STABLE_RECURRENCE = 0.9
"""The recurrence from which summaries and maps call a feature stable."""


@dataclass(frozen=True, eq=False)
class Stability:
    """How much of a catalogue recurs in resamples of its data. `str` gives it as a sentence.

    A resample has two thirds of the data, so it finds less than a new sample of the full size would.
    """

    filament_recurrence: Array
    """For each of `topology.filaments`, the mean fraction of its length that a resample finds again."""
    wall_recurrence: Array
    """For each of `topology.walls`, the mean fraction of its area that a resample finds again."""
    junction_recurrence: Array
    """For each of `topology.junctions`, the fraction of the resamples that have a junction there."""
    component_range: tuple[int, int]
    """The central 1 - alpha of `component_counts`, extended to include the observed count."""
    loop_range: tuple[int, int]
    """The central 1 - alpha of `loop_counts`, extended to include the observed count."""
    component_counts: Array
    """The number of components in each resample."""
    loop_counts: Array
    """The number of loops in each resample."""

    @classmethod
    def from_trials(cls, result: ResultLike, trials: Sequence[StabilityTrial]) -> Stability:
        """Summarize the `trials` that a `StabilityTrialRunner` of `result` has returned."""
        topology = result.stages.topology
        alpha = result.stages.settings.alpha
        # Rounding keeps a mean such as 45 / 50 from falling just below a threshold.
        recurrence = np.mean([trial.feature_fractions for trial in trials], axis=0).round(12)
        component_counts = np.array([trial.components for trial in trials])
        loop_counts = np.array([trial.loops for trial in trials])
        return cls(
            filament_recurrence=recurrence[: len(topology.filaments)],
            wall_recurrence=recurrence[len(topology.filaments) :],
            junction_recurrence=np.mean([trial.junction_mask for trial in trials], axis=0),
            component_range=_compute_count_range(component_counts, topology.components, alpha),
            loop_range=_compute_count_range(loop_counts, topology.loops, alpha),
            component_counts=component_counts,
            loop_counts=loop_counts,
        )

    @property
    def resample_count(self) -> int:
        """The number of resamples."""
        return len(self.component_counts)

    @property
    def feature_recurrence(self) -> Array:
        """`filament_recurrence` or `wall_recurrence`, whichever the catalogue has."""
        return np.r_[self.filament_recurrence, self.wall_recurrence]

    def __str__(self) -> str:
        recurrences = {
            "filament": self.filament_recurrence,
            "wall": self.wall_recurrence,
            "junction": self.junction_recurrence,
        }
        stable_counts = " and ".join(
            f"{(values >= STABLE_RECURRENCE).sum():,} of {format_count(len(values), noun)}"
            for noun, values in recurrences.items()
            if len(values)
        )
        ranges = _format_count_range(self.component_range, "component")
        if len(self.filament_recurrence) or self.loop_range[1]:
            ranges += f" and {_format_count_range(self.loop_range, 'loop')}"
        sentence = f"Over {format_count(self.resample_count, 'resample')}, the catalogue has {ranges}."
        if stable_counts:
            sentence += f" The recurrence is {STABLE_RECURRENCE} or more for {stable_counts}."
        return sentence


def resolve_resample_count(count: int | None, parameter: str = "resample_count") -> int:
    """Return `count`, or the default for None. Raise a `ParameterError` for `parameter` if it is invalid."""
    if count is None:
        return DEFAULT_RESAMPLE_COUNT
    is_valid = isinstance(count, Integral) and 2 <= count <= MAX_RESAMPLE_COUNT
    require(is_valid, parameter, f"be a whole number from 2 to {MAX_RESAMPLE_COUNT:,}", count)
    return int(count)


def format_recurrence(recurrence: float) -> str:
    """Return `recurrence` with two decimals. It is rounded down, so that 0.899 does not read as stable."""
    return f"{math.floor(100 * recurrence + 1e-9) / 100:.2f}"


def _compute_count_range(counts: Array, observed_count: int, alpha: float) -> tuple[int, int]:
    low = np.quantile(counts, alpha / 2, method="lower")
    high = np.quantile(counts, 1 - alpha / 2, method="higher")
    return int(min(low, observed_count)), int(max(high, observed_count))


def _format_count_range(count_range: tuple[int, int], noun: str) -> str:
    low, high = count_range
    return format_count(high, noun) if low == high else f"{low:,} to {high:,} {noun}s"
