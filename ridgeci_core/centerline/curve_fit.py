"""One round of the fit of all curves: pair the points with them, solve, and move their ends and nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.centerline.curves import Curve, LocalParameters
from ridgeci_core.centerline.mixture import (
    DEFAULT_MIXTURE_TUNING,
    STRIP_COUNT,
    BlockLayout,
    Pairs,
    ScatterMixture,
)
from ridgeci_core.centerline.nodes import compute_exposures, estimate_free_ends, intersect_at_nodes
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.centerline.regression import LinearTerms
from ridgeci_core.centerline.runs import enumerate_runs
from ridgeci_core.centerline.solver import LinearModel, Solution, solve_locations
from ridgeci_core.centerline.spline_construction import build_splines
from ridgeci_core.centerline.splines import SplineSet, evaluate_basis
from ridgeci_core.centerline.uncertainty import ErrorModel, build_error_models
from ridgeci_core.field.nearest import NearestNeighborIndex

_MIN_VOLUME_FACTOR = 0.3  # near the center of curvature, where the normal planes converge


@dataclass(frozen=True)
class CurveFitTuning:
    """Constants of `fit_curves`."""

    turning_prior: float = 0.5
    """The prior standard deviation of a curve's mean turn in one knot interval, in radians."""
    ridge_prior: float = 1.5
    """The prior standard deviation of a control point's offset from the ridge, in smoothed widths."""
    max_step: float = 0.75
    """Upper limit of a control point's move in one round, in knot intervals, for the linearization."""
    max_growth: float = 2.5
    """Upper limit of an end's distance from the ridge, in bandwidths."""
    end_tolerance: float = 0.5
    """A fit has converged only if no end moves by more than this many knot intervals."""


DEFAULT_CURVE_FIT_TUNING = CurveFitTuning()


@dataclass(frozen=True, eq=False)
class CurveFit:
    """The result of `fit_curves`."""

    splines: SplineSet
    """The fitted curves, with the mixture's parameters and the nodes' positions."""
    node_ids: list[Array]
    """The nodes of each curve."""
    end_errors: Array
    """(curves, 2) the standard errors of the positions of free ends; 0 for other ends."""
    solution: Solution
    """The last Newton step."""
    observations: Observations
    """The fitted points."""
    is_converged: bool
    """Whether the round changed so little that a single further one suffices."""

    @cached_property
    def error_models(self) -> list[ErrorModel]:
        """The sampling distribution of each curve."""
        groups = self.observations.field.sample.groups
        if groups is not None:
            groups = groups[self.observations.rows[self.solution.mixture.pairs.point_indices]]
        return build_error_models(self.solution, groups)

    def to_curves(self) -> list[Curve]:
        """Return the splines as polylines, which can be joined, split and fitted again."""
        splines = self.splines
        all_ranges = np.column_stack([np.zeros(len(splines.is_closed)), np.diff(splines.interval_bounds)])
        starts, ends = np.where(splines.is_closed[:, None], splines.end_positions, all_ranges).T
        segment_counts = np.round(STRIP_COUNT * (ends - starts)).astype(int)
        curve_indices, ranks = enumerate_runs(segment_counts + 1)
        positions = starts[curve_indices] + ranks * ((ends - starts) / segment_counts)[curve_indices]
        points = splines.evaluate_at(*splines.locate_positions(curve_indices, positions))
        points = splines.geometry.unwrap_path(points)
        parameters = np.array(splines.interpolate_parameters(curve_indices, positions))
        arcs = np.cumulative_sum(norm(np.diff(points)), include_initial=True)
        bounds = np.cumulative_sum(segment_counts + 1, include_initial=True)
        return [
            Curve(
                points[:, first:stop],
                LocalParameters(*parameters[:, first:stop]),
                self.node_ids[index],
                np.interp(splines.node_positions[index], positions[first:stop], arcs[first:stop])
                - arcs[first],
                bool(splines.is_closed[index]),
            )
            for index, (first, stop) in enumerate(pairwise(bounds))
        ]


def fit_curves(
    observations: Observations,
    ridge: NearestNeighborIndex,
    curves: list[Curve],
    step_count: int,
    tuning: CurveFitTuning = DEFAULT_CURVE_FIT_TUNING,
) -> CurveFit:
    """Improve all `curves` together.

    Parameters
    ----------
    observations
        The points to fit.
    ridge
        The significant ridge, near which the curves stay.
    curves
        The current curves. Those that share a node are made to meet there.
    step_count
        The number of Newton steps.
    tuning
        The algorithm's constants.

    Returns
    -------
    CurveFit
    """
    splines = build_splines(observations.geometry, curves)
    mixture, offsets = build_curve_mixture(observations, splines)
    solution = solve_locations(_linearize_curves(splines, offsets, ridge, tuning), mixture, step_count)

    max_steps = tuning.max_step * splines.interval_lengths[splines.control_slots[1]]
    step_factors = max_steps / np.maximum(norm(solution.displacements.T), max_steps)
    displaced = splines.displace_controls(solution.displacements * step_factors[:, None])
    node_ids = [curve.node_ids for curve in curves]
    intervals, fractions = splines.locate_positions(
        np.arange(len(curves)).repeat(2), splines.end_positions.ravel()
    )
    growths = ridge(splines.evaluate_at(intervals, fractions))[0]
    max_growths = tuning.max_growth * splines.parameters.bandwidth[intervals]
    max_shifts = ((max_growths - growths).clip(0) / splines.interval_lengths[intervals]).reshape(-1, 2)
    node_positions, end_errors = estimate_free_ends(splines, node_ids, solution, max_shifts)
    fitted = replace(displaced, parameters=mixture.parameters, node_positions=node_positions)
    end_limits = splines.end_positions + max_shifts * [-1, 1]
    fitted = replace(fitted, node_positions=intersect_at_nodes(fitted, node_ids, end_limits))
    end_shift = np.abs(fitted.end_positions - splines.end_positions).max()
    is_converged = solution.is_converged and bool(end_shift < tuning.end_tolerance)
    return CurveFit(fitted, node_ids, end_errors, solution, observations, is_converged)


def build_curve_mixture(observations: Observations, splines: SplineSet) -> tuple[ScatterMixture, Array]:
    """Pair `observations` with the knot intervals of `splines`, which are the mixture's blocks.

    Returns
    -------
    mixture : ScatterMixture
        At the parameters of `splines`.
    offsets : (q, n) array
        Each pair's transverse offset from its expected position.
    """
    parameters = splines.parameters
    radii = DEFAULT_MIXTURE_TUNING.compute_window_radii(parameters)
    point_indices, intervals, fractions, displacements = _pair_points(observations, splines, radii)
    strip_indices = STRIP_COUNT * intervals + (STRIP_COUNT * fractions).astype(int).clip(0, STRIP_COUNT - 1)
    tangents, normals, curvatures = splines.strip_frames
    normals = normals.take(strip_indices, axis=2)
    curvatures = curvatures.take(strip_indices, axis=1)
    offsets = np.einsum("ain,in->an", normals, displacements)
    location_factors, profile_factors = observations.compute_mirror_weights(point_indices, displacements)
    exposures = compute_exposures(splines, intervals, fractions)
    # Points beyond an end locate the curve only through its extrapolation, so they fade out.
    location_factors *= np.minimum(2 * exposures, 1)
    pairs = Pairs(
        point_indices,
        strip_indices,
        exposures,
        observations.weights[point_indices] * profile_factors,
        observations.weight_variances[point_indices] * profile_factors**2,
        location_factors / profile_factors,
        observations.project_error_variances(point_indices, normals),
        (1 - dot(curvatures, offsets)).clip(_MIN_VOLUME_FACTOR),
    )
    strip_exposures = compute_exposures(splines, *splines.strips).reshape(-1, STRIP_COUNT)
    blocks = BlockLayout(
        splines.curve_indices,
        splines.interval_lengths,
        radii,
        strip_exposures,
        splines.find_adjacent_intervals(),
    )

    # A point that scatters along a bend, with variance v, lands outside it by v times half the curvature.
    variances = (parameters.scatter**2)[intervals]
    variances += observations.project_error_variances(
        point_indices, tangents[None].take(strip_indices, axis=2)
    )
    offsets += curvatures * variances / 2
    return ScatterMixture(blocks, pairs, parameters, len(offsets)), offsets


def _pair_points(
    observations: Observations, splines: SplineSet, radii: Array
) -> tuple[Array, Array, Array, Array]:
    """Find the points that lie between the normal planes at an interval's two knots, within its radius.

    Returns the indices of the points and of the intervals, the fractions, and the (D, n) displacements.
    """
    geometry = splines.geometry
    all_intervals = np.arange(len(radii)).repeat(3)
    all_fractions = np.tile([0, 0.5, 1], len(radii))
    start, center, end = (
        splines.evaluate_at(all_intervals, all_fractions).reshape(-1, len(radii), 3).transpose(2, 0, 1)
    )
    tangents = splines.compute_tangents(all_intervals, all_fractions)
    half_spaces = np.array(
        [
            np.vstack([inward, dot(knot - center, inward)])
            for knot, inward in ((start, tangents[:, ::3]), (end, -tangents[:, 2::3]))
        ]
    )
    batches = []
    for point_indices, intervals in observations.iterate_neighbors(
        center, np.hypot(radii, 0.7 * splines.interval_lengths), half_spaces
    ):
        centers = center.take(intervals, axis=1)
        vectors = geometry.compute_displacements(centers, observations.points.take(point_indices, axis=1))
        after_start, before_end = (
            dot(vectors, plane[:-1]) - plane[-1] for plane in half_spaces.take(intervals, axis=2)
        )
        fractions = after_start / (after_start + before_end)
        displacements = vectors + centers - splines.evaluate_at(intervals, fractions)
        is_near = (dot(displacements, displacements) < (radii**2)[intervals]) & (before_end > 0)
        batch = (point_indices, intervals, fractions, displacements)
        batches.append([values.compress(is_near, axis=-1) for values in batch])
    point_indices, intervals, fractions, displacements = (
        np.concatenate(values, axis=-1) for values in zip(*batches, strict=True)
    )
    return point_indices, intervals, fractions, displacements


def _linearize_curves(
    splines: SplineSet, offsets: Array, ridge: NearestNeighborIndex, tuning: CurveFitTuning
) -> LinearModel:
    """Express the expected offsets and the changes of curvature in the control points' displacements."""
    intervals, fractions = splines.strips
    # The scatter along the curve blurs a displacement, which the second derivative represents.
    blur = (splines.parameters.total_scatter / splines.interval_lengths).clip(0, 0.4)[intervals] ** 2 / 2
    strip_design = splines.build_matrix(
        evaluate_basis(fractions) + blur * evaluate_basis(fractions, 2), intervals
    )

    angles, derivatives = splines.linearize_turning()
    roughness = LinearTerms(splines.build_matrix(derivatives[1] - derivatives[0]), (angles[0] - angles[1]).T)
    interval_counts = np.diff(splines.interval_bounds)
    scales = 1 / (2 * tuning.turning_prior * np.sqrt(interval_counts))[splines.curve_indices]

    # Beyond the end of the ridge, the prior widens with the distance from it.
    slots, intervals = splines.control_slots
    points = splines.control_points[:, slots, intervals]
    vectors = splines.geometry.compute_displacements(points, ridge.sites[:, ridge(points)[1]])
    ridge_offsets = np.einsum("aik,ik->ak", splines.control_normals[:, :, slots, intervals], vectors)
    parameters = splines.parameters
    variances = tuning.ridge_prior**2 * (parameters.bandwidth**2 + parameters.total_scatter**2)[intervals]
    ridge_scales = (variances + dot(vectors, vectors) - dot(ridge_offsets, ridge_offsets)) ** -0.5
    turning_matrix = splines.build_matrix(derivatives.sum(axis=0) * scales)
    prior = LinearTerms(
        sparse.vstack([turning_matrix, sparse.diags_array(ridge_scales, format="csr")], format="csr"),
        np.c_[-angles.sum(axis=0) * scales, ridge_offsets * ridge_scales].T,
    )
    return LinearModel(
        offsets,
        splines.strip_frames[2],
        strip_design,
        roughness,
        prior,
        splines.curve_indices[intervals],
        interval_counts,
    )
