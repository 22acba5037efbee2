"""The settings of one analysis, validated in one place for every interface."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from ridgeci_core.errors import require
from ridgeci_core.statistic import STATISTICS, Statistic

BootstrapName = Literal["empirical", "multiplier"]
NullModelName = Literal["clustered", "poisson"]
StatisticName = Literal["standardized", "raw"]
TargetName = Literal["smoothed", "unsmoothed"]
SETTING_CHOICES = {
    "bootstrap": get_args(BootstrapName),
    "null_model": get_args(NullModelName),
    "statistic": get_args(StatisticName),
    "target": get_args(TargetName),
}
"""The allowed values of each enumerated setting."""
MIN_REPLICATES = 10
MAX_REPLICATES = 100_000


def compute_min_draws(alpha: float) -> int:
    """Return the minimum number of Monte Carlo draws that can resolve the level `alpha`.

    Parameters
    ----------
    alpha : float
        Between 0 and 1.

    Returns
    -------
    int
        The smallest n for which one more draw exceeds the maximum of n draws with probability at most
        `alpha`.
    """
    return math.ceil(1 / alpha - 1e-9) - 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `confidence_region` that do not describe the data. That function documents each.

    Raises
    ------
    ParameterError
        If a value has the wrong type or is out of range.
    """

    bandwidth: float | None = None
    adaptive: bool | None = None
    alpha: float = 0.1
    rho_n: float | None = None
    n_boot: int = 1000
    bootstrap: BootstrapName = "empirical"
    statistic: StatisticName = "standardized"
    log_density: bool = True
    density_floor: float | None = None
    target: TargetName = "smoothed"
    ridge_dim: int = 1
    null_model: NullModelName = "clustered"
    rng: int = 0

    def __post_init__(self) -> None:
        """Validate every field, and convert NumPy scalars to built-in types."""

        def normalize_number(name: str, number_type: type, rule: str, is_valid: Callable[[Any], Any]) -> None:
            value = getattr(self, name)
            require(_is_number(value, number_type) and is_valid(value), name, rule, value, repr(value))
            object.__setattr__(self, name, number_type(value))

        def normalize_flag(name: str) -> None:
            value = getattr(self, name)
            require(isinstance(value, bool | np.bool_), name, "be True or False", value, repr(value))
            object.__setattr__(self, name, bool(value))

        if self.bandwidth is not None:
            normalize_number("bandwidth", float, "be a positive number", lambda x: x > 0)
        if self.rho_n is not None:
            normalize_number("rho_n", float, "be a number, zero or more", lambda x: x >= 0)
        normalize_number("alpha", float, "be between 0 and 1", lambda x: 0 < x < 1)
        if self.density_floor is not None:
            rule = "be a quantile, at least 0 and under 1"
            normalize_number("density_floor", float, rule, lambda x: 0 <= x < 1)
        rule = f"be a whole number from {MIN_REPLICATES} to {MAX_REPLICATES:,}"
        normalize_number("n_boot", int, rule, lambda x: MIN_REPLICATES <= x <= MAX_REPLICATES)
        normalize_number("ridge_dim", int, "be a whole number, 1 or more", lambda x: x >= 1)
        normalize_number("rng", int, "be a whole number, zero or more", lambda x: x >= 0)

        min_alpha = 1 / MAX_REPLICATES
        rule = f"be at least {min_alpha:.5f}, the resolution of {MAX_REPLICATES:,} replicates"
        require(self.alpha >= min_alpha, "alpha", rule, self.alpha)
        for name, choices in SETTING_CHOICES.items():
            value = getattr(self, name)
            require(value in choices, name, "be " + " or ".join(map(repr, choices)), value, repr(value))
        normalize_flag("log_density")
        if self.adaptive is not None:
            normalize_flag("adaptive")

    @property
    def replicates(self) -> int:
        """The number of bootstrap replicates: `n_boot`, or more if `alpha` requires more."""
        return max(self.n_boot, compute_min_draws(self.alpha))

    @property
    def kind(self) -> Statistic:
        """The `Statistic` that `statistic` names."""
        return STATISTICS[self.statistic]

    @property
    def local(self) -> bool:
        """`adaptive`, with None resolved: False for a given `bandwidth`, else the statistic's default."""
        if self.adaptive is not None:
            return self.adaptive
        return self.bandwidth is None and self.kind.default_adaptive

    @property
    def floor(self) -> float | None:
        """`density_floor`, with None resolved to the statistic's default."""
        return self.kind.default_density_floor if self.density_floor is None else self.density_floor

    @property
    def rho(self) -> float:
        """`rho_n`, with None resolved to the statistic's default."""
        return self.kind.default_rho_n if self.rho_n is None else self.rho_n


def _is_number(value: object, number_type: type) -> bool:
    """Return whether `value` is an integer or, if `number_type` is float, a finite real. A bool is not."""
    if isinstance(value, bool):
        return False
    if isinstance(value, Integral):
        return True
    return number_type is float and isinstance(value, Real) and math.isfinite(value)
