"""The test against clumps: a family-wise randomization test of each filament or wall.

It uses the shuffles of the significance test (`result/shuffles.py`), but many more, so it needs no fitted
tail. Each feature's cluster mass is compared with the largest one of each shuffle.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.settings import compute_min_draws
from ridgeci_core.structure.protocols import ResultLike

DEFAULT_SHUFFLE_COUNT = 99
MAX_SHUFFLE_COUNT = 10_000


@dataclass(frozen=True)
class ChanceTest:
    """The outcome of the test against clumps. `str` gives it as a sentence.

    A size is the length or area of the segments that are as strong as the weakest significant one.
    """

    p_values: Array
    """For each filament or wall, the probability that a shuffle has a segment of at least its mass."""
    passed: Array
    """Whether each of `p_values` is at most alpha."""
    size: float
    """The size in the observed sample."""
    chance_sizes: Array
    """The size in each shuffle."""

    @classmethod
    def of(cls, result: ResultLike, shuffles: list[tuple[float, float]]) -> ChanceTest:
        """Compute the test from the outcomes of its trials.

        Parameters
        ----------
        result : Result
            The result to test.
        shuffles
            For each trial, the largest cluster mass and the size, as `ChanceTrialRunner` returns them.

        Returns
        -------
        ChanceTest
        """
        stages = result.stages
        alpha = stages.settings.alpha
        max_masses, chance_sizes = np.reshape(shuffles, (-1, 2)).T
        features = [*stages.topology.filaments, *stages.topology.walls]
        segments = stages.significance.segments
        masses = np.array([segments.cluster_mass[feature.ridge_points].max() for feature in features])
        p_values = (1 + (max_masses >= masses[:, None]).sum(axis=1)) / (1 + len(max_masses))
        size = segments.point_sizes[stages.significance.q_values <= alpha].sum()
        return cls(p_values, p_values <= alpha, float(size), chance_sizes)

    def __str__(self) -> str:
        amount = f"{np.median(self.chance_sizes) / self.size:.0%} as much" if self.size else "some"
        return (
            f"{self.passed.sum():,} of {len(self.passed):,} stand out from clumps placed at random, "
            f"which give {amount} significant ridge (the median of {len(self.chance_sizes):,} shuffles)."
        )


def get_default_shuffle_count(alpha: float) -> int:
    """Return `DEFAULT_SHUFFLE_COUNT`, or the minimum count for a p-value of `alpha` if that is larger."""
    return max(DEFAULT_SHUFFLE_COUNT, compute_min_draws(alpha))


def resolve_shuffle_count(count: int | None, alpha: float, parameter: str = "shuffles") -> int:
    """Validate a number of shuffles, or supply the default.

    Parameters
    ----------
    count
        The requested number, or None for the default.
    alpha
        The significance level.
    parameter
        The name of `count` in the error.

    Returns
    -------
    int

    Raises
    ------
    ParameterError
        If the number is too small for a p-value of `alpha`, or exceeds `MAX_SHUFFLE_COUNT`.
    """
    if count is None:
        count = get_default_shuffle_count(alpha)
    min_count = compute_min_draws(alpha)
    max_count = MAX_SHUFFLE_COUNT
    rule = f"be from {min_count:,}, the minimum for a significance level of {alpha:g}, to {max_count:,}"
    require(min_count <= count <= max_count, parameter, rule, count)
    return count
