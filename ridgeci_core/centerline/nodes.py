"""The positions of the nodes on fitted curves: free ends by likelihood, and other nodes by intersection."""

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, dot
from ridgeci_core.centerline.mixture import STRIP_COUNT
from ridgeci_core.centerline.runs import Runs
from ridgeci_core.centerline.solver import Solution
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING, SplineSet

_MIN_NODE_SEPARATION = 0.25  # knot intervals
_SHIFT_GRID = np.linspace(-1, 1, 15)  # squared, so that it is finest at the current end
_MAX_BLUR_DISTANCE = 6.0  # standard deviations
_INTERSECTION_STEP_COUNT = 3
_INTERSECTION_DAMPING = 0.02  # keeps the node of nearly parallel curves in place


def compute_exposures(splines: SplineSet, intervals: Array, fractions: Array) -> Array:
    """Return the (n,) relative intensity of a curve at `intervals` and `fractions`.

    It is 1 between the curve's ends, and 0 beyond them, blurred by the scatter.
    """
    curves = splines.curve_indices
    ends = np.where(splines.is_closed[:, None], [-np.inf, np.inf], splines.end_positions)
    # The two ends' positions, relative to each interval
    starts, stops = ends[curves].T + splines.interval_bounds[curves] - np.arange(len(curves))
    blurs = _get_blurs(splines)
    is_near_end = np.minimum(-starts, stops - 1) < _MAX_BLUR_DISTANCE * blurs
    indices = np.flatnonzero(is_near_end[intervals])
    intervals, near_fractions = intervals[indices], fractions[indices]
    after_start, after_stop = (
        special.ndtr((near_fractions - limits[intervals]) / blurs[intervals]) for limits in (starts, stops)
    )
    exposures = np.ones(len(fractions))
    exposures[indices] = after_start - after_stop
    return exposures


def estimate_free_ends(
    splines: SplineSet, node_ids: list[Array], solution: Solution, max_shifts: Array
) -> tuple[list[Array], Array]:
    """Estimate where the points of each curve stop, at the ends that no other curve shares.

    Parameters
    ----------
    splines
        The curves with which the points of `solution` were paired.
    node_ids
        The nodes of each curve.
    solution
        The fit.
    max_shifts : (curves, 2) array
        Upper limits of the ends' outward moves, in knot intervals.

    Returns
    -------
    node_positions : list of arrays
        Those of `splines`, with the posterior mean of each free end.
    end_errors : (curves, 2) array
        The posterior standard deviations, in knot intervals; 0 for the other ends.
    """
    mixture = solution.mixture
    pairs = mixture.pairs
    degrees = np.bincount(np.concatenate(node_ids))
    is_free = degrees[[ids[[0, -1]] for ids in node_ids]] == 1
    signal, total = mixture.compute_intensities(solution.residuals)
    odds = signal / np.maximum(total - signal * pairs.exposures, 1e-9 * total)
    curves = splines.curve_indices
    weight_sums, variance_sums = (
        np.bincount(curves, mixture.sum_by_block(mixture.memberships * values)) + 1e-100
        for values in (pairs.weights, pairs.weight_variances)
    )
    evidence_scales = weight_sums / variance_sums / solution.smoothing.dispersions

    intervals, fractions = splines.strips
    strip_curves = curves[intervals]
    strip_positions = intervals - splines.interval_bounds[strip_curves] + fractions
    strip_totals = (mixture.parameters.signal_density * splines.interval_lengths)[intervals] / STRIP_COUNT
    blurs = _get_blurs(splines)[intervals]
    ends = splines.end_positions
    margin = DEFAULT_SPLINE_TUNING.margin_interval_count
    shifts = margin * _SHIFT_GRID * np.abs(_SHIFT_GRID)
    shift_steps = np.gradient(shifts)
    end_shifts, end_errors = np.zeros((2, *ends.shape))
    for side, outward in enumerate((-1, 1)):
        overshoots = outward * (strip_positions - ends[strip_curves, side])
        is_near = is_free[strip_curves, side] & (overshoots > -margin - 1)
        strips = np.flatnonzero(is_near)
        other_overshoots = outward * (ends[strip_curves, 1 - side] - strip_positions)
        exposures = special.ndtr((shifts[:, None] - overshoots[strips]) / blurs[strips])
        exposures = (exposures - special.ndtr(other_overshoots / blurs)[strips]).clip(0)
        near = np.flatnonzero(is_near[pairs.strip_indices])
        gains = exposures.take((is_near.cumsum() - 1)[pairs.strip_indices[near]], axis=1)
        gains = pairs.weights[near] * np.log1p(odds[near] * gains)
        log_likelihoods = Runs(curves[pairs.block_indices[near]], len(ends)).sum_values(gains)
        log_likelihoods -= Runs(strip_curves[strips], len(ends)).sum_values(strip_totals[strips] * exposures)

        last_spans = np.array([abs(p[-side] - p[1 - 3 * side]) for p in splines.node_positions])
        is_allowed = (shifts >= -last_spans[:, None] / 3) & (shifts <= max_shifts[:, side, None])
        log_posteriors = (evidence_scales * log_likelihoods).T + np.log(shift_steps)
        posteriors = special.softmax(np.where(is_allowed, log_posteriors, -np.inf), axis=1)
        means = posteriors @ shifts
        variances = (posteriors * ((shifts - means[:, None]) ** 2 + shift_steps**2 / 12)).sum(axis=1)
        end_shifts[:, side] = is_free[:, side] * outward * means
        end_errors[:, side] = is_free[:, side] * np.sqrt(variances)
    node_positions = [positions.copy() for positions in splines.node_positions]
    for positions, (first_shift, last_shift) in zip(node_positions, end_shifts, strict=True):
        positions[0] += first_shift
        positions[-1] += last_shift
    return node_positions, end_errors


def intersect_at_nodes(splines: SplineSet, node_ids: list[Array], end_limits: Array) -> list[Array]:
    """Return the `node_positions` at which the curves that share each of `node_ids` are closest together.

    An open curve's nodes stay within its row of the (curves, 2) positions `end_limits`.
    """
    _, first_visits, nodes = np.unique(np.concatenate(node_ids), return_index=True, return_inverse=True)
    curves = np.repeat(np.arange(len(node_ids)), list(map(len, node_ids)))
    positions = np.concatenate(splines.node_positions)
    identity = np.eye(len(splines.control_points))
    for _ in range(_INTERSECTION_STEP_COUNT):
        intervals, fractions = splines.locate_positions(curves, positions)
        points = splines.evaluate_at(intervals, fractions)
        points = splines.geometry.compute_displacements(points[:, first_visits[nodes]], points)
        tangents = splines.compute_tangents(intervals, fractions)
        projections = (1 + _INTERSECTION_DAMPING) * identity - np.einsum("in,jn->nij", tangents, tangents)
        matrices = np.zeros((len(first_visits), *identity.shape))
        targets = np.zeros((len(first_visits), len(identity), 1))
        np.add.at(matrices, nodes, projections)
        np.add.at(targets, nodes, projections @ points.T[..., None])
        moves = np.linalg.solve(matrices, targets)[nodes, :, 0].T - points
        positions = positions + (dot(moves, tangents) / splines.interval_lengths[intervals]).clip(-0.6, 0.6)

    node_positions = np.split(positions, np.cumsum(list(map(len, node_ids)))[:-1])
    interval_counts = np.diff(splines.interval_bounds)
    for index, values in enumerate(node_positions):
        low, high = end_limits[index].clip(0, interval_counts[index])
        if splines.is_closed[index]:
            low, high = values[0], values[0] + interval_counts[index]
            values[-1] = high
        gaps = min(_MIN_NODE_SEPARATION, (high - low) / (2 * len(values))) * np.arange(len(values))
        values[:] = np.maximum.accumulate(values - gaps).clip(low, high - gaps[-1]) + gaps
    return node_positions


def _get_blurs(splines: SplineSet) -> Array:
    """Return the (J,) scatter along the curve in knot intervals, and at least half a strip."""
    return np.maximum(splines.parameters.total_scatter / splines.interval_lengths, 0.5 / STRIP_COUNT)
