"""Test each path for a shift and for a change of rate between two samples, at one error rate for all."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.centerline.regression import DEFAULT_REGRESSION_TUNING
from ridgeci_core.comparison.labels import LabelledRows, compute_label_covariance, split_sample
from ridgeci_core.comparison.rates import RateEstimate, RateEstimator
from ridgeci_core.comparison.shifts import ShiftFit, fit_shifts
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.sample import Sample
from ridgeci_core.structure.clumps import ClumpTuning, get_clump_labels, label_clumps
from ridgeci_core.structure.paths import FilamentPath, join_sections
from ridgeci_core.structure.section_points import SectionPoints, collect_section_points, cut_parts

_COLUMN_TYPES = {
    "path_number": int,
    "first_count": float,
    "second_count": float,
    "max_shift": float,
    "max_shift_arc_length": float,
    "shift_start": float,
    "shift_end": float,
    "shift_p_value": float,
    "rate_ratio": float,
    "rate_ratio_low": float,
    "rate_ratio_high": float,
    "rate_p_value": float,
    "differs": bool,
}

_COARSE_CLUMP_TUNING = ClumpTuning(center_separation=3.5, link_radius=7.0)


@dataclass(frozen=True)
class ComparisonTuning:
    """Constants of `compare_samples`."""

    max_label_clumping: float = 1.5
    """The labels count as independent unless those of nearby points agree by this many standard errors more
    than by chance. Otherwise clumps are the units of resampling, which costs power on short paths."""
    min_clump_count: float = 2.5
    """Points in fewer clumps than this are centered on the whole sample's labels, not their own."""
    min_clump_dispersion: float = 1.5
    """The next two corrections apply if the dispersion of any fitted curve exceeds this."""
    boundary_correction: float = DEFAULT_REGRESSION_TUNING.boundary_correction
    """The factor of the variances between units of clumps, which miss a clump's pairs in different units."""
    coarse_clumps: ClumpTuning = _COARSE_CLUMP_TUNING
    """A second partition for the rates, which keeps a clump whole where the bandwidth has resolved it. The
    larger p-value counts."""


DEFAULT_COMPARISON_TUNING = ComparisonTuning()


@dataclass(frozen=True, eq=False)
class PathComparison:
    """The second sample's centerline minus the first's, at the k vertices of a path's `centerline`."""

    path_number: int
    """The path's number."""
    arc_length: Array = field(repr=False)
    """(k,) distance along the path."""
    shift: Array = field(repr=False)
    """(k,) the difference: in two dimensions negative to the left, and otherwise a distance. It is NaN where
    either sample has almost no points."""
    half_width: Array = field(repr=False)
    """(k,) half-width of its band, which holds along all paths at once."""
    shifted_intervals: list[tuple[float, float]]
    """The ranges of arc length in which the band excludes 0."""
    shifted_parts: list[Array] = field(repr=False)
    """Those stretches of the centerline, as polylines in the user's coordinates."""
    rate_changed_parts: list[Array] = field(repr=False)
    """If the path's share of the points has changed, the polylines of the filaments that account for that."""

    @property
    def has_rate_changed(self) -> bool:
        """Whether the path's share of the points differs significantly."""
        return bool(self.rate_changed_parts)

    @property
    def changed_parts(self) -> list[Array]:
        """The polylines of all stretches that differ, to mark on a map."""
        return self.shifted_parts + self.rate_changed_parts

    @property
    def has_shifted(self) -> bool:
        """Whether the path has moved significantly."""
        return bool(self.shifted_intervals)


@dataclass(frozen=True, eq=False)
class SampleComparison:
    """The comparison of two samples, which `Result.compare_samples` returns."""

    labels: tuple[Any, Any]
    """The labels of the first and the second sample, in ascending order."""
    sample_indices: Array = field(repr=False)
    """For each input point, 0 or 1 for its sample; -1 if it has neither label."""
    alpha: float
    """The probability that any path is reported to differ, if none does."""
    table: pd.DataFrame
    """One row for each path, with the columns that `Result.compare_samples` describes."""
    paths: list[PathComparison] = field(repr=False)
    """The difference along each path."""


def compare_samples(
    sample: Sample,
    paths: list[FilamentPath],
    labels: Any,
    alpha: float,
    tuning: ComparisonTuning = DEFAULT_COMPARISON_TUNING,
) -> SampleComparison:
    """Compare two samples on the paths of their pooled data.

    Parameters
    ----------
    sample
        The pooled sample.
    paths
        Its paths.
    labels
        One label for each input point.
    alpha
        The family-wise error rate, which Bonferroni's method divides among the tests.
    tuning
        The algorithm's constants.

    Returns
    -------
    SampleComparison
    """
    split = split_sample(sample, labels)
    rows, comparisons = [], []
    if paths:
        tests = _PathTests(paths[0].fit, paths, split, tuning)
        for path, result in zip(paths, tests.results, strict=True):
            comparison, row = _summarize_path(sample.geometry, path, result, alpha, tests.test_count)
            comparisons.append(comparison)
            rows.append(row)
    table = pd.DataFrame(rows, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
    return SampleComparison(split.labels, split.sample_indices, alpha, table, comparisons)


class _PathResult(NamedTuple):
    """The unadjusted tests of one path."""

    counts: Array
    """(2,) its members in each sample."""
    rate: RateEstimate | None
    rate_intervals: list[tuple[float, float]]
    """The ranges of arc length that account for the rate."""
    shift_fits: list[list[ShiftFit]]
    """Those of each section."""


class _PathTests:
    """Runs the tests. `results` has an entry for each path, and `test_count` is the number of tests."""

    def __init__(
        self, fit: CurveFit, paths: list[FilamentPath], split: LabelledRows, tuning: ComparisonTuning
    ) -> None:
        density = fit.observations.field
        sample = density.sample
        observations = Observations.from_field(density)
        self._weights = split.fractions * observations.weights
        self._variances = split.fractions.sum(axis=0) ** 2 * observations.weight_variances
        self._counts = observations.weights**2 / observations.weight_variances
        self._clumps = get_clump_labels(density)
        path_points = [[collect_section_points(fit, s) for s in path.chain.sections] for path in paths]
        members = [_merge_memberships(sections) for sections in path_points]
        is_clumped = self._detect_clumped_labels(path_points, tuning)

        def estimate_rates(units: Array | None) -> list[RateEstimate | None]:
            return RateEstimator(self._weights, self._variances, units).estimate_rates(members)

        independent_rates = estimate_rates(None)
        # A clump may span two units only if the points themselves are clumped, and not just their labels.
        has_clumps = fit.solution.smoothing.dispersions.max() > tuning.min_clump_dispersion
        factor = tuning.boundary_correction if has_clumps else 1
        partitions = [self._clumps]
        if has_clumps and is_clumped.any():
            partitions.append(label_clumps(density, tuning.coarse_clumps))
        clump_rates = list(map(estimate_rates, partitions))
        group_rates = independent_rates if sample.groups is None else estimate_rates(sample.groups)
        self.results = []
        for index, path in enumerate(paths):
            check_interrupt()
            rates = [independent_rates[index], group_rates[index]]
            shift_fits = [
                fit_shifts(
                    section,
                    points,
                    split.fractions[:, points.rows],
                    self._clumps[points.rows] if is_clumped[index] else None,
                    None if sample.groups is None else sample.groups[points.rows],
                    bool(fit.splines.is_closed[section.curve_index]),
                )
                for section, points in zip(path.chain.sections, path_points[index], strict=True)
            ]
            if is_clumped[index]:
                shift_fits = [[shift.scale_variance(factor) for shift in fits] for fits in shift_fits]
                rates += [rate.scale_variance(factor) for options in clump_rates if (rate := options[index])]
            rows, memberships = members[index]
            counts = sample.count_per_weight * self._weights[:, rows] @ memberships
            rate = max(filter(None, rates), key=lambda estimate: estimate.p_value, default=None)
            intervals = [] if rate is None else self._locate_rate_change(path, path_points[index], rate)
            self.results.append(_PathResult(counts, rate, intervals, shift_fits))
        self.test_count = sum((result.rate is not None) + any(result.shift_fits) for result in self.results)

    def _locate_rate_change(
        self, path: FilamentPath, sections: list[SectionPoints], rate: RateEstimate
    ) -> list[tuple[float, float]]:
        """Return the filaments whose fraction of the second sample is nearer the path's than the pooled one.

        A path may continue through a junction from an arm that has changed into one that has not.
        """
        intervals = []
        chain = path.chain
        difference = rate.fraction - rate.pooled_fraction
        for start, section, points in zip(chain.start_arc_lengths, chain.sections, sections, strict=False):
            node_arcs = section.arc_lengths[section.node_indices]
            ranks = np.searchsorted(node_arcs[1:-1], points.arc_lengths)
            weights = self._weights[:, points.rows] * points.memberships
            excess = weights[1] - (rate.pooled_fraction + difference / 2) * weights.sum(axis=0)
            is_changed = np.bincount(ranks, excess, len(node_arcs) - 1) * difference > 0
            intervals += _find_runs(start + node_arcs, is_changed)
        return intervals

    def _detect_clumped_labels(
        self, path_points: list[list[SectionPoints]], tuning: ComparisonTuning
    ) -> Array:
        """Return for each path whether nearby points share their label, on it or in the sample as a whole."""

        def compute_covariance(rows: Array | slice, memberships: Array, cells: Array) -> Array:
            weights = self._weights[:, rows] * memberships
            variances = self._variances[rows] * memberships**2
            # Points that form one or two clumps may be a swarm, so they get no share of their own.
            sizes = np.bincount(self._clumps[rows], weights.sum(axis=0))
            is_extended = sizes.sum() ** 2 > tuning.min_clump_count * (sizes @ sizes)
            totals = weights.sum(axis=1) if is_extended else pooled_totals
            share = totals[1] / totals.sum()
            return compute_label_covariance(weights, variances, self._counts[rows], cells, share)

        pooled_totals = self._weights.sum(axis=1)
        background = np.ones(len(self._clumps))
        terms = np.zeros((len(path_points) + 1, 2, 2))
        for index, sections in enumerate(path_points):
            for points in sections:
                background[points.rows] = points.background_memberships
                for scale, cells in enumerate((points.strip_indices, self._clumps[points.rows])):
                    terms[index, scale] += compute_covariance(points.rows, points.memberships, cells)
        terms[-1] = compute_covariance(slice(None), background, self._clumps)
        terms = np.r_[terms, terms.sum(axis=0, keepdims=True)]
        thresholds = np.maximum(tuning.max_label_clumping * np.sqrt(terms[..., 1].clip(0)), 1)
        is_clumped = (terms[..., 0] > thresholds).any(axis=1)
        return is_clumped[:-2] | is_clumped[-2:].any()


def _find_runs(edges: Array, mask: Array) -> list[tuple[float, float]]:
    """Return the start and the end of each run of True in the (k,) `mask` of bins with (k + 1,) `edges`."""
    bounds = edges[np.flatnonzero(np.diff(np.r_[False, mask, False]))]
    return [(start, end) for start, end in bounds.reshape(-1, 2).tolist()]


def _merge_memberships(sections: list[SectionPoints]) -> tuple[Array, Array]:
    """Return the distinct rows of a path's `sections`, and their memberships of the path."""
    rows, indices = np.unique(np.concatenate([points.rows for points in sections]), return_inverse=True)
    return rows, np.bincount(indices, np.concatenate([points.memberships for points in sections]))


def _summarize_path(
    geometry: Geometry,
    path: FilamentPath,
    result: _PathResult,
    alpha: float,
    test_count: int,
) -> tuple[PathComparison, dict[str, Any]]:
    """Adjust a path's tests for their number. Return its comparison and its row of the table."""
    counts, rate, rate_intervals, shift_fits = result
    row: dict[str, Any] = {"path_number": path.number, "first_count": counts[0], "second_count": counts[1]}
    if rate is not None:
        row["rate_ratio"] = rate.ratio
        row["rate_ratio_low"], row["rate_ratio_high"] = rate.compute_interval(alpha / test_count)
        row["rate_p_value"] = min(rate.p_value * test_count, 1.0)

    factor = test_count * sum(map(len, shift_fits))
    bands = [
        _select_band(fits, alpha / factor) if fits else np.full((2, len(section.arc_lengths)), np.nan)
        for section, fits in zip(path.chain.sections, shift_fits, strict=True)
    ]
    shifts, half_widths = join_sections(bands)
    centerline = path.centerline
    arcs = centerline.arc_length
    is_shifted = np.abs(shifts) > half_widths
    intervals = _find_runs(np.r_[0, (arcs[1:] + arcs[:-1]) / 2, arcs[-1]], is_shifted)
    if np.isfinite(shifts).any():
        magnitudes = np.where(is_shifted | ~is_shifted.any(), np.abs(shifts), np.nan)
        is_largest = magnitudes >= np.nanmax(magnitudes) * (1 - 1e-9)
        row["max_shift"] = np.nanmax(magnitudes)
        row["max_shift_arc_length"] = np.quantile(arcs[is_largest], 0.5, method="lower")
        row["shift_p_value"] = min(factor * min(fit.p_value for fits in shift_fits for fit in fits), 1.0)
    if intervals:
        row["shift_start"], row["shift_end"] = intervals[0][0], intervals[-1][1]

    has_rate_changed = bool(row.get("rate_p_value", 1) <= alpha)
    row["differs"] = has_rate_changed or bool(intervals)
    shifted_parts, rate_parts = (
        [part for bounds in ranges for part in cut_parts(geometry, centerline.points, arcs, *bounds)]
        for ranges in (intervals, rate_intervals if has_rate_changed else [])
    )
    return PathComparison(path.number, arcs, shifts, half_widths, intervals, shifted_parts, rate_parts), row


def _select_band(fits: list[ShiftFit], alpha: float) -> Array:
    """Return the (2, k) shifts and half-widths of the fit that predicts best, among any significant ones."""
    fit = min(fits, key=lambda fit: (fit.p_value > alpha, fit.prediction_error))
    shifts = fit.shifts[0] if len(fit.shifts) == 1 else norm(fit.shifts)
    return np.array([shifts, fit.compute_critical_value(alpha) * fit.standard_errors])
