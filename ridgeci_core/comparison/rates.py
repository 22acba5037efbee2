"""Compare a path's share of the points between two samples.

The share is the same in both if the second sample has the same fraction of the path as of all points.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ridgeci_core.arrays import Array

_MIN_WEIGHT = 0.01  # a smaller sum of memberships counts as no point
_POOLED_DEGREES_OF_FREEDOM = 4  # for the correlation, which all paths estimate together


@dataclass(frozen=True)
class RateEstimate:
    """The fraction of a path's weight that is in the second sample, as a binomial proportion."""

    fraction: float
    """The estimate."""
    pooled_fraction: float
    """The same fraction among all points."""
    effective_count: float
    """The number of independent trials that would give the variance of the difference of those two."""
    degrees_of_freedom: float
    """Those of that variance."""

    @property
    def ratio(self) -> float:
        """The path's share of the second sample over its share of the first."""
        return self._to_ratio(special.logit(self.fraction))

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a ratio of 1."""
        deviance = self._compute_deviance(special.logit(self.pooled_fraction))
        return float(2 * special.stdtr(self.degrees_of_freedom, -np.sqrt(deviance)))

    def scale_variance(self, factor: float) -> RateEstimate:
        """Return the estimate with its variance multiplied by `factor`."""
        return replace(self, effective_count=self.effective_count / factor)

    def compute_interval(self, alpha: float) -> tuple[float, float]:
        """Return the likelihood interval of `ratio` at level 1 - `alpha`. It may reach 0 or infinity."""
        critical_value = special.stdtrit(self.degrees_of_freedom, alpha / 2) ** 2
        center = np.clip(special.logit(self.fraction), -30, 30)

        def find_limit(bound: float) -> float:
            if self._compute_deviance(bound) <= critical_value:
                return self._to_ratio(bound * np.inf)
            return self._to_ratio(
                optimize.brentq(lambda x: self._compute_deviance(x) - critical_value, center, bound)
            )

        return find_limit(-30), find_limit(30)

    def _compute_deviance(self, log_odds: float) -> float:
        terms = special.rel_entr([self.fraction, 1 - self.fraction], special.expit([log_odds, -log_odds]))
        return max(2 * self.effective_count * float(terms.sum()), 0)

    def _to_ratio(self, log_odds: float) -> float:
        return float(np.exp(log_odds - special.logit(self.pooled_fraction)))


class RateEstimator:
    """Estimates the rates of paths, with the rows of each *unit* of one partition resampled together.

    Parameters
    ----------
    weights : (2, n) array
        Each sample row's weight in each sample.
    variances : (n,) array
        The sampling variance of each row's total weight.
    units : (n,) int array, optional
        Each row's unit; None if the rows are independent.
    """

    def __init__(self, weights: Array, variances: Array, units: Array | None) -> None:
        self._weights = weights
        self._variances = variances
        self._units = units
        self._totals = weights.sum(axis=1)
        self._total_variance = variances.sum()
        if units is not None:
            self._unit_weights = np.array([np.bincount(units, row) for row in weights])
            self._unit_variances = np.bincount(units, variances)

    def estimate_rates(self, paths: list[tuple[Array, Array]]) -> list[RateEstimate | None]:
        """Return the rate of each of `paths`, given as distinct rows and their memberships.

        It is None for a path without labelled members.
        """
        correlation = self._estimate_correlation(paths)
        return [self._estimate_rate(rows, memberships, correlation) for rows, memberships in paths]

    def _estimate_correlation(self, paths: list[tuple[Array, Array]]) -> float:
        """Return the correlation of the labels of two members of a path in one unit, over all paths."""
        if self._units is None:
            return 0.0
        covariance = scale = 1e-100
        for rows, memberships in paths:
            weights = self._weights[:, rows] * memberships
            totals = weights.sum(axis=0)
            deviations = weights[1] - totals * weights[1].sum() / (totals.sum() + 1e-100)
            null_squares = self._variances[rows] * memberships**2
            sums, sizes, squares = (
                np.bincount(self._units[rows], v) for v in (deviations, totals, null_squares)
            )
            share = weights[1].sum() / (totals.sum() + 1e-100)
            # Each unit counts in proportion to its size, as in the analysis of variance.
            retained = 1 - sizes / (totals.sum() + 1e-100)
            covariance += np.sum((sums**2 - share * (1 - share) * squares * retained) / (sizes + 1e-100))
            scale += np.sum((sizes**2 - squares).clip(0) * retained / (sizes + 1e-100))
        pooled = self._totals[1] / self._totals.sum()
        return float(np.clip(covariance / scale / (pooled * (1 - pooled)), 0, 1))

    def _estimate_rate(self, rows: Array, memberships: Array, correlation: float) -> RateEstimate | None:
        weights = self._weights[:, rows] * memberships
        size, total = weights.sum(), self._totals.sum()
        if size < _MIN_WEIGHT:
            return None
        counted = weights.sum(axis=1) * (weights.sum(axis=1) >= _MIN_WEIGHT / 2)
        fraction, pooled = float(counted[1] / counted.sum()), float(self._totals[1] / total)
        # Variances are relative to that of one label. A row's coefficient is its influence on the test.
        excess_terms = self._variances[rows] * ((memberships / size - 1 / total) ** 2 - 1 / total**2)
        independent_variance = max(excess_terms.sum() + self._total_variance / total**2, 1e-3 / total**2)
        if self._units is None:
            return RateEstimate(fraction, pooled, 1 / independent_variance, np.inf)

        units = self._units[rows]
        unit_count = len(self._unit_variances)
        path_weights = np.array([np.bincount(units, row, unit_count) for row in weights])
        coefficients = path_weights.sum(axis=0) / size - self._unit_weights.sum(axis=0) / total
        terms = np.bincount(units, excess_terms, unit_count) + self._unit_variances / total**2
        terms = (1 - correlation) * terms.clip(0) + correlation * coefficients**2 + 1e-100

        def compute_deletion_effects(unit_weights: Array, estimate: float) -> Array:
            sizes = unit_weights.sum(axis=0)
            return (unit_weights[1] - estimate * sizes) / np.maximum(sizes.sum() - sizes, 1e-9)

        # The binomial variance at the estimate is converted to that at the pooled fraction.
        pooled_variance = pooled * (1 - pooled)
        factor = np.sqrt(max(pooled_variance / (fraction * (1 - fraction) + 0.5 / size), 1))
        effects = factor * compute_deletion_effects(path_weights, fraction)
        effects -= compute_deletion_effects(self._unit_weights, pooled)
        variance = max(min(effects @ effects / pooled_variance, 1), terms.sum(), independent_variance)
        degrees_of_freedom = terms.sum() ** 2 / (terms @ terms) - 1 + _POOLED_DEGREES_OF_FREEDOM
        return RateEstimate(fraction, pooled, 1 / variance, degrees_of_freedom)
