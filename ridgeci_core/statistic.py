"""The two statistics whose sublevel sets can form a region, and everything that depends on the choice."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from ridgeci_core.arrays import Array


@dataclass(frozen=True)
class Statistic:
    """A nonridgeness statistic, with its properties and the default settings that suit it."""

    compute_values: Callable[[Any], Array]
    """Computes the statistic at every point of a `Nonridgeness`."""
    is_in_standard_errors: bool
    """Whether values are in standard errors. Otherwise their unit depends on the unit of the data."""
    default_rho_n: float
    """The default for `Settings.rho_n`."""
    default_density_floor: float | None
    """The default for `Settings.density_floor`."""
    default_adaptive: bool
    """The default for `Settings.adaptive`, when no bandwidth is given."""
    needs_curvature_check: bool
    """Whether the statistic ignores the sign of lambda_(r+1).

    The region must then be clipped at lambda_(r+1) = 0, where it is discontinuous.
    """
    is_calibrated: bool
    """Whether simulations on real data find coverage close to the nominal level."""


STANDARDIZED_STATISTIC = Statistic(
    methodcaller("compute_standardized"),
    is_in_standard_errors=True,
    default_rho_n=1.0,
    default_density_floor=None,
    default_adaptive=True,
    needs_curvature_check=False,
    is_calibrated=True,
)
RAW_STATISTIC = Statistic(
    methodcaller("compute_raw"),
    is_in_standard_errors=False,
    default_rho_n=0.0,
    default_density_floor=0.05,
    default_adaptive=False,
    needs_curvature_check=True,
    is_calibrated=False,
)
STATISTICS = {"standardized": STANDARDIZED_STATISTIC, "raw": RAW_STATISTIC}
