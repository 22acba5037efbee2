"""The transverse difference between two samples along one section of a path, with a simultaneous band.

The section is cut into *units*, and each gives one difference of mean offsets. These are regressed on
piecewise linear bases of several sizes. The errors come from the residuals between units, so they include
whatever clumps lie within one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.centerline.mixture import STRIP_COUNT
from ridgeci_core.centerline.sampling import Section
from ridgeci_core.structure.section_points import SectionPoints


@dataclass(frozen=True)
class ShiftTuning:
    """Constants of `fit_shifts`."""

    min_unit_count: float = 2.5
    """Each unit holds at least this many members of each sample."""
    max_unit_count: int = 200
    """Upper limit of the number of units in a section."""
    basis_sizes: tuple[int, ...] = (1, 2, 3, 6, 12, 24)
    """The numbers of knots. Each needs two units for every knot."""
    support_radius: float = 2.0
    """A vertex has an estimate if each sample has a member within this many knot intervals."""


DEFAULT_SHIFT_TUNING = ShiftTuning()


@dataclass(frozen=True, eq=False)
class ShiftFit:
    """The difference in one basis, at a section's k vertices. It is NaN where a sample has no points."""

    shifts: Array
    """(q, k) the second sample's offset minus the first's, along each normal."""
    standard_errors: Array
    """(k,) the norm of the shift over its Mahalanobis norm."""
    degrees_of_freedom: float
    """Those of `standard_errors`."""
    tube_length: float
    """The length of the curve of normalized regression weights, which sets the rate of level crossings."""
    prediction_error: float
    """The leave-one-out sum of squares of the units."""

    @property
    def p_value(self) -> float:
        """The probability that noise has so large a standardized shift at any vertex."""
        return self.compute_tail_probability(float(np.nanmax(norm(self.shifts) / self.standard_errors)))

    def scale_variance(self, factor: float) -> ShiftFit:
        """Return the fit with its variance multiplied by `factor`."""
        return replace(self, standard_errors=self.standard_errors * np.sqrt(factor))

    def compute_tail_probability(self, level: float) -> float:
        """Return Rice's bound on the probability that the standardized error exceeds `level` anywhere."""
        q, degrees = len(self.shifts), self.degrees_of_freedom
        log_ratio = special.gammaln((degrees + q - 1) / 2) - special.gammaln([degrees / 2, q / 2]).sum()
        ratio = level**2 / degrees
        crossing_rate = ratio ** ((q - 1) / 2) * np.exp(log_ratio - (degrees + q - 1) / 2 * np.log1p(ratio))
        crossing_count = self.tube_length * crossing_rate / np.sqrt(np.pi)
        return min(float(special.fdtrc(q, degrees, level**2 / q) + crossing_count), 1.0)

    def compute_critical_value(self, alpha: float) -> float:
        """Return the level at which `compute_tail_probability` is `alpha`."""
        log_level = optimize.brentq(lambda x: self.compute_tail_probability(np.exp(x)) - alpha, -20, 60)
        return float(np.exp(log_level))


class _Units(NamedTuple):
    """The m units of a section. Offsets are whitened, so that a typical member's have unit variance."""

    arc_lengths: Array
    """(m,) their centers."""
    differences: Array
    """(m, q) the differences of the two samples' means."""
    variances: Array
    """(m,) their variances for independent points."""
    group_covariance: Array
    """(m, m) their covariance between groups; 0 without groups."""
    group_degrees_of_freedom: float
    """Its degrees of freedom; infinite without groups."""


def fit_shifts(
    section: Section,
    points: SectionPoints,
    fractions: Array,
    clumps: Array | None,
    groups: Array | None,
    is_closed: bool,
    tuning: ShiftTuning = DEFAULT_SHIFT_TUNING,
) -> list[ShiftFit]:
    """Estimate the difference between two samples along `section`, in each basis that its units allow.

    Parameters
    ----------
    section, points
        The section and its n points.
    fractions : (2, n) array
        The fraction of each point's weight in each sample.
    clumps : (n,) int array, optional
        Labels of clumps, which are kept within one unit; None if the samples' labels are independent.
    groups : (n,) int array, optional
        The points' groups.
    is_closed
        Whether the section is periodic.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of ShiftFit
        Empty if either sample has too few points.
    """
    factors = points.memberships * points.location_factors
    counts = fractions * factors * points.weights**2 / points.weight_variances
    unit_indices = _assign_units(points, counts, clumps, tuning)
    unit_count = unit_indices.max(initial=0) + 1
    is_supported = _find_supported_vertices(section, points, counts, tuning)
    if unit_count < 2 or not is_supported.any():
        return []

    # Uncertain membership pulls a mean towards the pooled centerline, by a ratio of mean squares.
    weights = points.weights * factors / points.variances
    squares = weights * dot(points.offsets, points.offsets) + 1e-100
    offsets = points.offsets / max(squares @ points.memberships / squares.sum(), 0.1)
    covariance = (offsets * weights) @ offsets.T / weights.sum()
    root = np.linalg.cholesky(covariance + 1e-9 * points.variances.min() * np.eye(len(offsets)))
    units = _summarize_units(
        points, np.linalg.solve(root, offsets), fractions * weights, unit_indices, groups
    )
    return [
        _regress_units(units, section, size, is_closed, root, is_supported)
        for size in tuning.basis_sizes
        if 2 * size <= unit_count and not (is_closed and size == 2)
    ]


def _assign_units(points: SectionPoints, counts: Array, clumps: Array | None, tuning: ShiftTuning) -> Array:
    """Return each point's unit: a run of strips with enough of the (2, n) `counts`, ending between clumps."""
    strips = points.strip_indices
    strip_counts = np.array([np.bincount(strips, row, 1) for row in counts]).T
    min_length = len(strip_counts) / tuning.max_unit_count
    is_boundary = np.ones(len(strip_counts), bool)
    if clumps is not None:
        matrix = sparse.csr_array(
            (counts.sum(axis=0), (strips, clumps)), (len(strip_counts), clumps.max(initial=0) + 1)
        )
        is_boundary[:-1] = np.diff(matrix.argmax(axis=1)) != 0
        min_length = max(min_length, STRIP_COUNT)

    strip_units = np.zeros(len(strip_counts), int)
    unit, length, totals = 0, 0, np.zeros(2)
    for strip, row in enumerate(strip_counts):
        strip_units[strip] = unit
        length, totals = length + 1, totals + row
        if is_boundary[strip] and length >= min_length and totals.min() >= tuning.min_unit_count:
            unit, length, totals = unit + 1, 0, np.zeros(2)
    return np.minimum(strip_units, max(unit - 1, 0))[strips]


def _find_supported_vertices(
    section: Section, points: SectionPoints, counts: Array, tuning: ShiftTuning
) -> Array:
    """Return a (k,) mask of the vertices that have members of both samples nearby."""
    positions = STRIP_COUNT * np.abs(section.positions - section.positions[0])
    radii = STRIP_COUNT * tuning.support_radius * np.array([[-1], [1]])
    first, stop = np.searchsorted(points.strip_indices + 0.5, positions + radii)
    totals = np.cumulative_sum(counts, axis=1, include_initial=True)
    return (totals[:, stop] - totals[:, first]).min(axis=0) >= 0.5


def _summarize_units(
    points: SectionPoints, offsets: Array, weights: Array, unit_indices: Array, groups: Array | None
) -> _Units:
    """Compute each unit's difference from (q, n) whitened `offsets` and each sample's (2, n) `weights`."""

    def sum_by_unit(values: Array) -> Array:
        return np.array([np.bincount(unit_indices, row) for row in values])

    shares = weights / sum_by_unit(weights)[:, unit_indices]
    means = np.array([sum_by_unit(row * offsets) for row in shares])
    relative_variances = points.variances / np.average(points.variances, weights=weights.sum(axis=0))
    terms = (shares[1] - shares[0]) ** 2 * relative_variances * points.weight_variances / points.weights**2
    # The expected square of a point's offset is not weighted by its membership, unlike the whitening.
    squares = dot(offsets, offsets) / len(offsets) / relative_variances
    terms = (terms + 1e-100) * np.average(squares + 1e-9, weights=terms + 1e-100)
    variances, moments = sum_by_unit(np.array([terms, terms * points.arc_lengths]))

    unit_count = len(variances)
    covariance, degrees_of_freedom = np.zeros((unit_count, unit_count)), np.inf
    if groups is not None:
        groups = pd.factorize(groups)[0]
        cells = pd.factorize(groups * unit_count + unit_indices)[0]
        leverages = np.array([np.bincount(cells, row)[cells] for row in shares]).clip(0, 0.75)
        scores = (shares / np.sqrt(1 - leverages))[:, None] * (offsets - means[..., unit_indices])
        for row in scores[1] - scores[0]:
            matrix = sparse.csr_array((row, (groups, unit_indices)))
            covariance += (matrix.T @ matrix).toarray() / len(offsets)
        group_variances = np.bincount(groups, weights[1] / weights[1].sum()) ** 2
        group_variances += np.bincount(groups, weights[0] / weights[0].sum()) ** 2
        degrees_of_freedom = max(group_variances.sum() ** 2 / (group_variances @ group_variances) - 2, 1)
    return _Units(moments / variances, (means[1] - means[0]).T, variances, covariance, degrees_of_freedom)


def _regress_units(
    units: _Units, section: Section, size: int, is_closed: bool, root: Array, is_supported: Array
) -> ShiftFit:
    """Fit `size` knots. `root` converts whitened offsets back, and `is_supported` masks the vertices."""
    unit_count, normal_dim = units.differences.shape
    steps = np.mean(np.diff(units.differences, axis=0) ** 2, axis=1)
    step_variances = units.variances[1:] + units.variances[:-1]
    clump_variance = max(np.average(steps - step_variances, weights=1 / step_variances) / 2, 0)
    deviations = np.sqrt(units.variances + clump_variance)

    last_rank = unit_count * (1 - 1 / size) if is_closed else unit_count - 1
    knots = np.interp(np.linspace(0, last_rank, size), np.arange(unit_count), units.arc_lengths)
    period = section.arc_lengths[-1] if is_closed else None
    unit_basis, vertex_basis = (
        np.array([np.interp(arcs, knots, row, period=period) for row in np.eye(size)]).T
        for arcs in (units.arc_lengths, section.arc_lengths[is_supported])
    )
    design, targets = unit_basis / deviations[:, None], units.differences / deviations[:, None]
    inverse = np.linalg.pinv(design)
    residuals = targets - design @ (inverse @ targets)
    leverages = dot(design.T, inverse).clip(0, 1 - 1e-9)
    deleted_squares = np.mean(residuals**2, axis=1) / (1 - leverages) ** 2

    # The jackknife's variance is large where one clump dominates. The other three bound it from below.
    weights = vertex_basis @ inverse
    squares = weights**2
    group_weights = weights / deviations
    variances = np.max(
        [
            squares.sum(axis=1) * np.sum(residuals**2) / (normal_dim * (unit_count - size)),
            squares @ deleted_squares,
            squares @ (units.variances / deviations**2),
            np.sum(group_weights @ units.group_covariance * group_weights, axis=1),
        ],
        axis=0,
    )
    whitened = (weights @ targets).T + 1e-100
    shifts, errors = np.full((normal_dim, len(is_supported)), np.nan), np.full(len(is_supported), np.nan)
    shifts[:, is_supported] = root @ whitened
    errors[is_supported] = np.sqrt(variances) * norm(root @ whitened) / norm(whitened)
    return ShiftFit(
        shifts,
        errors,
        min(unit_count - size, units.group_degrees_of_freedom),
        float(norm(np.diff(weights.T / norm(weights.T))).sum()),
        float(deleted_squares.sum()),
    )
