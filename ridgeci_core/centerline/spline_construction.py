"""Approximate polylines by splines. All curves are processed at once, in flat arrays."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.centerline.curves import Curve, LocalParameters, interpolate_columns
from ridgeci_core.centerline.runs import enumerate_runs
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING, SplineSet, SplineTuning
from ridgeci_core.sample.geometry import Geometry, SphereGeometry

_PADDING_KNOT_COUNT = 2  # beyond each end of a spline; its control points depend on them
_MIN_CLOSED_INTERVAL_COUNT = 8


class _Knots(NamedTuple):
    """The result of `_place_knots`, for curves with J knot intervals in all."""

    interval_counts: Array
    """(curves,) the number of intervals."""
    points: Array
    """(D, k) the knots of each curve in turn, with `_PADDING_KNOT_COUNT` more at both ends."""
    node_positions: list[Array]
    """The positions of each curve's nodes, in intervals from its first knot."""
    parameters: LocalParameters
    """The parameters in each interval."""


def build_splines(
    geometry: Geometry, curves: list[Curve], tuning: SplineTuning = DEFAULT_SPLINE_TUNING
) -> SplineSet:
    """Approximate each of `curves` by a spline.

    Parameters
    ----------
    geometry
        The geometry of the embedding.
    curves
        At least one curve.
    tuning
        The resolution.

    Returns
    -------
    SplineSet
    """
    is_closed = np.array([curve.is_closed for curve in curves])
    knots = _place_knots(curves, tuning)
    interval_counts = knots.interval_counts
    # There is a control point for every knot but the first and the last of each curve.
    point_counts = interval_counts + 2 * _PADDING_KNOT_COUNT - 1
    point_curves, ranks = enumerate_runs(point_counts)
    knot_indices = np.arange(len(ranks)) + 2 * point_curves + np.arange(3)[:, None]
    before, center, after = geometry.project_points(knots.points)[:, knot_indices].swapaxes(0, 1)
    points = center - (before - 2 * center + after) / 6  # makes the spline pass through the knots
    normals = _compute_normals(
        geometry, points, (after - before) / norm(after - before), point_counts, is_closed
    )

    # On a closed curve, alternating between the two directions keeps the normal equations banded.
    periods = interval_counts[point_curves]
    closed_ranks = np.minimum(2 * (ranks % periods), 2 * (periods - ranks % periods) - 1)
    control_counts = np.where(is_closed, interval_counts, point_counts)
    control_indices = (control_counts.cumsum() - control_counts)[point_curves]
    control_indices += np.where(is_closed[point_curves], closed_ranks, ranks)
    windows = np.flatnonzero(ranks < periods) + np.arange(4)[:, None]
    return SplineSet(
        geometry,
        np.cumulative_sum(interval_counts, include_initial=True),
        is_closed,
        knots.node_positions,
        knots.parameters,
        control_indices[windows],
        points.take(windows, axis=1),
        normals.take(windows, axis=2),
    )


def _place_knots(curves: list[Curve], tuning: SplineTuning) -> _Knots:
    """Divide each of `curves` into intervals of about the local knot spacing, and add the margins."""
    polylines = _Polylines(curves)
    is_closed = np.array([curve.is_closed for curve in curves])
    counts, inner_arcs = _space_inner_knots(polylines, is_closed, tuning)
    inner_points = polylines.interpolate_points(enumerate_runs(counts + 1)[0], inner_arcs)
    last_indices = (counts + 1).cumsum() - 1
    end_indices = np.array([last_indices - counts, last_indices])

    # An outer knot is an image of an inner one if the curve is closed, and is otherwise extrapolated.
    margins = np.where(is_closed, 0, tuning.margin_interval_count)
    outer_counts = margins + _PADDING_KNOT_COUNT
    knot_curves, ranks = enumerate_runs(counts + 1 + 2 * outer_counts)
    ranks -= outer_counts[knot_curves]
    inner_ranks = ranks.clip(0, counts[knot_curves])
    overshoots = ranks - inner_ranks
    sides = (overshoots > 0).astype(int)
    indices = end_indices[0, knot_curves] + inner_ranks
    extensions = _extrapolate_knots(inner_points, end_indices, outer_counts.max())
    laps, wrapped_ranks = np.divmod(ranks, counts[knot_curves])
    drifts = inner_points[:, end_indices[1]] - inner_points[:, end_indices[0]]
    points = np.where(
        is_closed[knot_curves],
        inner_points[:, end_indices[0, knot_curves] + wrapped_ranks] + laps * drifts[:, knot_curves],
        inner_points[:, indices] + extensions[:, np.abs(overshoots), sides, knot_curves],
    )
    end_spacings = np.diff(inner_arcs)[end_indices - [[0], [1]]]
    arcs = inner_arcs[indices] + overshoots * end_spacings[sides, knot_curves]

    interval_counts = counts + 2 * margins
    first_knots = np.searchsorted(knot_curves, np.arange(len(curves))) + _PADDING_KNOT_COUNT
    node_positions = [
        np.interp(origin + curve.node_arcs, arcs[first : first + count + 1], np.arange(count + 1.0))
        for curve, origin, first, count in zip(
            curves, polylines.origin_arcs, first_knots, interval_counts, strict=True
        )
    ]
    interval_curves, interval_ranks = enumerate_runs(interval_counts)
    starts = first_knots[interval_curves] + interval_ranks
    center_arcs = ((arcs[starts] + arcs[starts + 1]) / 2).clip(*polylines.end_arcs[:, interval_curves])
    return _Knots(
        interval_counts,
        points,
        node_positions,
        polylines.interpolate_parameters(interval_curves, center_arcs),
    )


class _Polylines:
    """The concatenated vertices of `curves`. Arc lengths continue from each curve to the next."""

    def __init__(self, curves: list[Curve]) -> None:
        self._points = np.concatenate([curve.points for curve in curves], axis=1)
        self._parameters = np.concatenate([curve.parameters for curve in curves], axis=1)
        self.bounds = np.cumsum([0, *(curve.points.shape[1] for curve in curves)])
        steps = norm(np.diff(self._points))
        steps[self.bounds[1:-1] - 1] = 0
        self.arcs = np.cumulative_sum(steps, include_initial=True)
        self.origin_arcs = self.arcs[self.bounds[:-1]]
        self.end_arcs = self.origin_arcs + np.array([(c.node_arcs[0], c.node_arcs[-1]) for c in curves]).T

    def interpolate_points(self, curve_indices: Array, arcs: Array) -> Array:
        """Return the (D, n) points at (n,) `arcs`. Beyond its vertices, a polyline continues straight."""
        indices, fractions = self._locate_arcs(curve_indices, arcs)
        return interpolate_columns(self._points, indices, indices + 1, fractions)

    def interpolate_parameters(self, curve_indices: Array, arcs: Array) -> LocalParameters:
        """Return the parameters at (n,) `arcs`. Beyond the vertices, they are constant."""
        indices, fractions = self._locate_arcs(curve_indices, arcs)
        return LocalParameters(
            *interpolate_columns(self._parameters, indices, indices + 1, fractions.clip(0, 1))
        )

    def _locate_arcs(self, curve_indices: Array, arcs: Array) -> tuple[Array, Array]:
        indices = np.searchsorted(self.arcs, arcs) - 1
        indices = indices.clip(self.bounds[curve_indices], self.bounds[curve_indices + 1] - 2)
        return indices, (arcs - self.arcs[indices]) / (self.arcs[indices + 1] - self.arcs[indices])


def _space_inner_knots(polylines: _Polylines, is_closed: Array, tuning: SplineTuning) -> tuple[Array, Array]:
    """Return the number of intervals between each curve's end nodes, and the arc lengths of their knots."""
    end_vertices = np.array([polylines.bounds[:-1], polylines.bounds[1:] - 1])
    vertex_curves = enumerate_runs(np.diff(polylines.bounds))[0]
    arcs = polylines.arcs.clip(*polylines.end_arcs[:, vertex_curves])
    arcs[end_vertices] = polylines.end_arcs
    spacings = tuning.compute_spacing(polylines.interpolate_parameters(vertex_curves, arcs))
    steps = 2 * np.diff(arcs) / (spacings[1:] + spacings[:-1])
    steps[end_vertices[1, :-1]] = 1  # separates the curves
    positions = np.cumulative_sum(steps, include_initial=True)
    starts, ends = positions[end_vertices]
    min_counts = np.where(is_closed, _MIN_CLOSED_INTERVAL_COUNT, 1)
    counts = np.round(ends - starts).clip(min_counts, tuning.max_interval_count).astype(int)

    knot_curves, ranks = enumerate_runs(counts + 1)
    fractions = ranks / counts[knot_curves]
    knot_arcs = np.interp(
        starts[knot_curves] * (1 - fractions) + ends[knot_curves] * fractions, positions, arcs
    )
    # The knots of a short curve keep their spacing, with the whole curve inside one interval.
    is_short = (ends - starts < 1) & ~is_closed
    centers, short_spacings = polylines.end_arcs.mean(axis=0), spacings[end_vertices].mean(axis=0)
    short_arcs = centers[knot_curves] + (fractions - 0.5) * short_spacings[knot_curves]
    return counts, np.where(is_short[knot_curves], short_arcs, knot_arcs)


def _extrapolate_knots(points: Array, end_indices: Array, count: int) -> Array:
    """Continue the knots `points` beyond the (2, curves) `end_indices` at constant spacing and curvature.

    Returns the (D, `count` + 1, 2, curves) offsets from those ends, of which the first are zero.
    """
    inward = np.array([[1], [-1]])
    inner_indices = end_indices + inward * (end_indices[1] - end_indices[0] > 1)
    previous, current = (points[:, i] - points[:, i + inward] for i in (inner_indices, end_indices))
    spacings = norm(current)
    previous, current = previous / norm(previous), current / spacings
    directions = []
    for _ in range(count):
        previous, current = current, 2 * dot(previous, current) * current - previous
        directions.append(current)
    return spacings * np.cumulative_sum(np.stack(directions, axis=1), axis=1, include_initial=True)


def _compute_normals(
    geometry: Geometry, points: Array, tangents: Array, point_counts: Array, is_closed: Array
) -> Array:
    """Return (q, D, k) normals at the `points` of all curves. In two dimensions they point to the right."""
    if isinstance(geometry, SphereGeometry):
        normals = tangents[[1, 2, 0]] * points[[2, 0, 1]] - tangents[[2, 0, 1]] * points[[1, 2, 0]]
        return (normals / norm(normals))[None]
    if geometry.dim == 2:
        return np.array([[tangents[1], -tangents[0]]])
    curve_tangents = np.split(tangents, point_counts.cumsum()[:-1], axis=1)
    return np.concatenate(list(map(_transport_normals, curve_tangents, is_closed, strict=True)), axis=2)


def _transport_normals(tangents: Array, is_closed: bool) -> Array:
    """Return (q, D, k) normals without twist, for the (D, k) `tangents` of one curve."""
    # The reflection across the bisector of two consecutive tangents maps the normals of one to the other's.
    bisectors = (tangents[:, 1:] + tangents[:, :-1]).T
    bisectors /= np.linalg.norm(bisectors, axis=1, keepdims=True)
    reflections = np.eye(len(tangents)) - 2 * bisectors[:, :, None] * bisectors[:, None]
    first_normals = np.linalg.svd(tangents[:, :1].T)[2][1:]
    normals = np.array(list(accumulate(reflections, np.matmul, initial=first_normals)))
    if is_closed:  # the rotation of the normals over one period is undone evenly
        period = len(normals) - 3
        eigenvalues, eigenvectors = np.linalg.eig(normals[0] @ normals[period].T)
        powers = eigenvalues.astype(complex) ** (np.arange(len(normals)) / period)[:, None, None]
        normals = ((eigenvectors * powers) @ np.linalg.inv(eigenvectors)).real @ normals
    return normals.transpose(1, 2, 0)
