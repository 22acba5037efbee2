"""Find the stretches of a path that hold significantly fewer points than the path on both sides of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, dot, label_columns, norm
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.sampling import Section, SectionChain
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.sample.duplicates import estimate_rounding_steps
from ridgeci_core.sample.sample import Sample
from ridgeci_core.structure.section_points import collect_section_points

_TRANSVERSE_PROBE_COUNT = 8
_SEGMENT_PROBE_COUNT = 32
_MAX_LATTICE_ROW_COUNT = 5000


@dataclass(frozen=True)
class GapTuning:
    """Constants of `find_gaps`. An interval's *flanks* are the stretches of the path next to it."""

    tube_fraction_range: tuple[float, float] = (0.85, 0.99)
    """Limits of the fraction of a path's members in the tube in which points are counted. It is the
    fraction of points that are members, so the tube narrows over a heavy background."""
    max_foreign_fraction: float = 0.3
    """A strip is omitted if more than this fraction of its points belong to other curves."""
    min_expected_count: float = 4.0
    """The shortest interval holds this many points at the path's mean density."""
    width_range: tuple[float, float] = (1e-4, 0.4)
    """Limits of an interval's length, as fractions of the path's."""
    widths_per_octave: int = 4
    """The number of lengths that are scanned in each factor of two."""
    steps_per_width: int = 8
    """The number of positions that are scanned in each length."""
    overlap_factor: float = 4.0
    """The number of independent tests for each disjoint interval and octave, from simulation."""
    flank_ratio: float = 3.0
    """The length of each flank over that of the interval."""
    max_density_ratio: float = 0.5
    """The density of members in a gap is at most this fraction of that in its flanks."""
    smooth_density_ratio: float = 0.4
    """The null hypothesis lets the density of a long interval fall to this fraction of its flanks'."""
    smooth_length: float = 0.08
    """The length at which an interval is long in that sense, as a fraction of the path's."""
    min_dispersion_bin_count: int = 20
    """The dispersion of counts is estimated in at least this many bins."""
    outlier_square: float = 6.0
    """A squared difference between bins may be a gap's, so it is capped at this many dispersions."""


DEFAULT_GAP_TUNING = GapTuning()


@dataclass(frozen=True, eq=False)
class Gap:
    """A stretch of a path with significantly too few points."""

    start: float
    """The arc length at which it starts."""
    end: float
    """The arc length at which it ends. Across the first vertex of a closed path, it exceeds the length."""
    p_value: float
    """The probability that a path of smoothly varying density has so strong a gap anywhere."""
    observed_count: float
    """The number of points near the path in the gap, including the background's."""
    expected_count: float
    """The number that the path on its two sides predicts."""
    parts: list[Array] = field(repr=False, default_factory=list)
    """The stretch of the centerline as (k, d) polylines, split at the faces of a periodic box."""


class _Tube(NamedTuple):
    """The points near a path. A *position* is the fraction of the observed length that precedes a point."""

    positions: Array
    """(n,) in ascending order."""
    rows: Array
    weights: Array
    cumulative_weights: Array
    """(n + 1,) the weight that precedes each point, and then the total."""
    weight_variances: Array
    member_fraction: float
    """The fraction of the weight that is not background."""
    scatter: float
    """The median scatter, as a fraction of the path's length."""
    resolution: float
    """The spacing of the lattice of rounded coordinates, as such a fraction; 0 without one."""
    edge_arc_lengths: Array
    """(m,) arc lengths, with the positions `edge_positions`."""
    edge_positions: Array


def find_gaps(
    fit: CurveFit, chain: SectionChain, alpha: float, tuning: GapTuning = DEFAULT_GAP_TUNING
) -> list[Gap]:
    """Scan a path for gaps, with intervals of every length.

    Each interval is compared with each of its flanks by a quasi-binomial likelihood ratio, and the weaker
    result counts, so a step or a taper of the density is no gap. The p-value is multiplied by the effective
    number of intervals, of which each octave of length gets an equal share of `alpha`.

    Parameters
    ----------
    fit
        The fitted curves.
    chain
        The path.
    alpha
        The probability of any false gap on the path.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of Gap
        In order along the path, without their `parts`.
    """
    check_interrupt()
    tube = _build_tube(fit, chain, tuning)
    min_width, max_width = tuning.width_range
    min_width = max(min_width, tuning.min_expected_count / (tube.weights.sum() + 1e-100))
    if min_width >= max_width or not len(tube.rows):
        return []
    octave_count = np.log2(max_width / min_width)
    widths = np.geomspace(min_width, max_width, 1 + int(tuning.widths_per_octave * octave_count))
    sample = fit.observations.field.sample
    groups = None if sample.groups is None else sample.groups[tube.rows]
    estimate_dispersion = cache(partial(_estimate_dispersion, tube, groups, tuning))
    test_density = tuning.overlap_factor * max(octave_count, 1)
    scans = np.hstack(
        [
            _scan_intervals(
                tube, estimate_dispersion, width, chain.is_closed, alpha * width / test_density, tuning
            )
            for width in widths
        ]
    )
    scans[2] *= test_density / (scans[1] - scans[0])

    gaps = []
    while scans.size:
        start, end, _, _, observed, expected = scans[:, scans[3].argmax()]
        is_overlapping = np.any([(scans[0] + k < end) & (scans[1] + k > start) for k in (-1, 0, 1)], axis=0)
        p_value = scans[2, is_overlapping].min()
        scans = scans[:, ~is_overlapping]
        laps, positions = np.divmod([start, end], 1)
        arcs = np.interp(positions, tube.edge_positions, tube.edge_arc_lengths)
        arcs += laps * tube.edge_arc_lengths[-1]
        counts = sample.count_per_weight * np.array([observed, expected])
        gaps.append(Gap(*np.r_[arcs, p_value, counts].tolist()))
    return sorted(gaps, key=lambda gap: gap.start)


def _build_tube(fit: CurveFit, chain: SectionChain, tuning: GapTuning) -> _Tube:
    """Select the points near a path, and measure its length by the exposure of each part."""
    columns, edges, exposures = [], [np.zeros(1)], []
    for start, section in zip(chain.start_arc_lengths, chain.sections, strict=False):
        points = collect_section_points(fit, section)
        squares = dot(points.offsets, points.offsets) / points.variances
        min_square, max_square = special.chdtri(len(points.offsets), 1 - np.array(tuning.tube_fraction_range))
        near_weights = points.weights * (squares < max_square)
        member_fraction = near_weights @ points.memberships / (near_weights.sum() + 1e-100)
        is_used = squares < max(
            min(special.chdtri(len(points.offsets), 1 - member_fraction), max_square), min_square
        )
        is_used &= (points.arc_lengths > 0) & (points.arc_lengths < section.arc_lengths[-1])

        segments = np.searchsorted(section.arc_lengths[1:-1], points.arc_lengths)
        foreign = 1 - points.memberships - points.background_memberships - tuning.max_foreign_fraction
        is_shared = (
            np.bincount(segments, is_used * points.weights * foreign, len(section.arc_lengths) - 1) > 0
        )
        is_used &= ~is_shared[segments]
        completeness = _compute_completeness(fit, section)
        ranks = np.linspace(0, len(completeness), completeness.size + 1)
        arcs = np.interp(ranks, np.arange(len(section.arc_lengths)), section.arc_lengths)
        edges.append(start + arcs[1:])
        exposures.append(np.diff(arcs) * (completeness * ~is_shared[:, None]).ravel())
        values = [start + points.arc_lengths, points.rows, points.weights, points.weight_variances]
        columns.append(np.array([*values, points.memberships])[:, is_used])
    arc_lengths, rows, weights, variances, memberships = np.hstack(columns)
    edge_arc_lengths = np.concatenate(edges)
    edge_positions = np.cumulative_sum(np.concatenate(exposures), include_initial=True)
    edge_positions /= edge_positions[-1] + 1e-100
    scatters = np.concatenate([section.parameters.total_scatter for section in chain.sections])
    return _Tube(
        np.interp(arc_lengths, edge_arc_lengths, edge_positions),
        rows.astype(int),
        weights,
        np.cumulative_sum(weights, include_initial=True),
        variances,
        weights @ memberships / (weights.sum() + 1e-100),
        float(np.median(scatters) / edge_arc_lengths[-1]),
        _estimate_resolution(fit.observations.field.sample) / edge_arc_lengths[-1],
        edge_arc_lengths,
        edge_positions,
    )


def _estimate_resolution(sample: Sample) -> float:
    """Return the diagonal of a cell of the lattice to which `sample` was rounded; 0 if it was not."""
    coordinates = sample.coordinates[sample.subsample_rows(_MAX_LATTICE_ROW_COUNT)]
    center, steps = np.median(coordinates, axis=0), estimate_rounding_steps(coordinates)
    corners = (center + np.outer([-0.5, 0.5], steps)).clip(coordinates.min(axis=0), coordinates.max(axis=0))
    start, end = np.split(sample.geometry.embed_coordinates(corners), 2, axis=1)
    return float(norm(sample.geometry.compute_displacements(start, end))[0])


def _compute_completeness(fit: CurveFit, section: Section) -> Array:
    """Return the observed fraction of the cross-section, in m equal parts of each segment, as (k - 1, m)."""
    density = fit.observations.field
    if density.sample.window is None:
        return np.ones((len(section.arc_lengths) - 1, 1))
    quantiles = special.ndtri((np.arange(_TRANSVERSE_PROBE_COUNT) + 0.5) / _TRANSVERSE_PROBE_COUNT)
    moves = np.einsum("ain,n,b->iabn", section.normals, section.parameters.total_scatter, quantiles)
    probes = section.points[:, None, None] + moves
    # The density of random points is smooth, but a polygon's edge is sharp.
    count = 1 if isinstance(density.sample.window, np.ndarray) else _SEGMENT_PROBE_COUNT
    probes = probes[..., :-1, None] + np.diff(probes)[..., None] * (np.arange(count) + 0.5) / count
    points = density.geometry.project_points(probes.reshape(len(probes), -1))
    return density.compute_completeness(points).reshape(probes.shape[1:]).mean(axis=(0, 1))


def _scan_intervals(
    tube: _Tube,
    estimate_dispersion: Callable[[int], tuple[float, float]],
    width: float,
    is_closed: bool,
    max_p_value: float,
    tuning: GapTuning,
) -> Array:
    """Test the intervals of one `width`.

    Returns a (6, m) array of the deep ones whose unadjusted p-value is at most `max_p_value`: their starts,
    ends, those p-values, deviances from the flanks' density, and observed and expected weights.
    """
    step = width / tuning.steps_per_width
    starts = np.arange(0, 1, step) if is_closed else np.arange(width / 2, 1 - 1.5 * width, step)
    flank = min(tuning.flank_ratio * width, (1 - width) / 2) if is_closed else tuning.flank_ratio * width
    edges = starts + np.array([-flank, 0, width, width + flank])[:, None]
    if not is_closed:
        edges = edges.clip(0, 1)
    left, observed, right = np.diff(_accumulate_weights(tube, edges), axis=0)
    flank_weights, flank_lengths = np.array([left, right]), np.diff(edges, axis=0)[::2]
    expected = width * flank_weights.sum(axis=0) / flank_lengths.sum(axis=0)
    is_deep = observed < expected * (1 - tube.member_fraction * (1 - tuning.max_density_ratio))
    indices = np.flatnonzero(is_deep)
    if not indices.size:
        return np.zeros((6, 0))

    def compute_deviances(indices: Array, density_ratio: float) -> Array:
        # An interval can lie between the nodes of a lattice for up to one spacing.
        exposure = max(width - tube.resolution, 1e-12) * (1 - tube.member_fraction * (1 - density_ratio))
        inside, outside, lengths = (
            values.take(indices, axis=-1) for values in (observed, flank_weights, flank_lengths)
        )
        rates = (inside + outside) / (exposure + lengths) + 1e-100
        deviances = special.rel_entr(inside, rates * exposure) + special.rel_entr(outside, rates * lengths)
        return 2 * np.maximum(deviances, 0) * (inside < rates * exposure)

    smoothness = 1 - np.exp(-((width / tuning.smooth_length) ** 2))
    deviances = compute_deviances(indices, 1 - smoothness * (1 - tuning.smooth_density_ratio)).min(axis=0)
    # Bins of one scatter hold whole clumps, and shorter ones measure tight clumps more precisely.
    dispersion, degrees_of_freedom = max(
        estimate_dispersion(max(round(1 / scale), tuning.min_dispersion_bin_count))
        for scale in (width, max(width, tube.scatter))
    )
    scores = -np.sqrt(deviances / dispersion)
    is_significant = scores <= special.stdtrit(degrees_of_freedom, max_p_value)
    indices, p_values = indices[is_significant], special.stdtr(degrees_of_freedom, scores[is_significant])
    starts = starts[indices]
    flank_deviances = compute_deviances(indices, 1).sum(axis=0)
    return np.array([starts, starts + width, p_values, flank_deviances, observed[indices], expected[indices]])


def _accumulate_weights(tube: _Tube, positions: Array) -> Array:
    """Return the weight that precedes each of `positions`, which continue periodically beyond 0 and 1."""
    totals = tube.cumulative_weights
    laps = np.floor(positions)
    return laps * totals[-1] + totals[np.searchsorted(tube.positions, positions - laps)]


def _estimate_dispersion(
    tube: _Tube, groups: Array | None, tuning: GapTuning, bin_count: int
) -> tuple[float, float]:
    """Return the variance over the mean of the weight in `bin_count` bins, and its degrees of freedom.

    It is that of the weights and groups, unless adjacent bins differ by significantly more, as clumps do.
    """
    known = tube.weight_variances.sum() / tube.weights.sum()
    if groups is not None:
        labels, label_count = label_columns([(tube.positions * bin_count).astype(int), groups])
        totals = np.bincount(labels, tube.weights, label_count)
        known = totals @ totals / totals.sum()

    # Second differences of overlapping bins are free of a trend, and a square root equalizes their variances.
    cumulative = _accumulate_weights(tube, np.linspace(0, 1, 4 * bin_count + 1))
    roots = np.sqrt((cumulative[4:] - cumulative[:-4]).clip(0) / known + 3 / 8)
    squares = (roots[:-8] - 2 * roots[4:-4] + roots[8:]) ** 2 * (4 / 6)
    ratio = 1.0
    for _ in range(10):
        previous_ratio = ratio
        ratio = max(np.minimum(squares, tuning.outlier_square * ratio).sum() / len(squares), 1.0)
        if ratio == previous_ratio:
            break
    if ratio < 1 + 2 * np.sqrt(2 / bin_count):
        return known, np.inf
    return known * ratio, bin_count
