"""Evaluate fitted curves at closely spaced vertices, and chain them into paths through their corners."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.curves import LocalParameters, trace_chains
from ridgeci_core.centerline.mixture import STRIP_COUNT
from ridgeci_core.centerline.splines import evaluate_basis
from ridgeci_core.centerline.uncertainty import ErrorModel
from ridgeci_core.interrupt import check_interrupt

_MAX_CHORD_ERROR = 0.1  # standard errors; the distance between the polyline and its spline
_END_EFFECT_LENGTH = 3.0  # scatters
_VERTEX_COUNT_RANGE = (3, 48)  # in each knot interval


@dataclass(frozen=True, eq=False)
class Section:
    """One curve of a `CurveFit` at k vertices, in the direction of its path."""

    curve_index: int
    """The curve's index in the fit."""
    positions: Array
    """(k,) the vertices' positions on the spline, in ascending or descending order."""
    node_ids: Array
    """(m,) the nodes, in the section's direction."""
    node_indices: Array
    """(m,) the vertex of each node."""
    points: Array
    """(D, k) the vertices, continuous across the faces of a periodic box."""
    tangents: Array
    """(D, k) unit tangents."""
    normals: Array
    """(q, D, k) the unit normals along which the errors are expressed."""
    curvatures: Array
    """(k,) the norm of the curvature."""
    arc_lengths: Array
    """(k,) the distance from the first vertex, in the geometry's unit."""
    parameters: LocalParameters
    """The mixture's parameters."""
    design: sparse.csr_array
    """(k, controls) maps the errors of the curve's control points to those of the vertices."""
    standard_errors: Array
    """(k,) the standard error along one normal."""
    error_model: ErrorModel
    """The curve's sampling distribution."""


@dataclass(frozen=True, eq=False)
class SectionChain:
    """A whole path: sections that follow one another at corners."""

    sections: list[Section]
    """The sections, in order."""
    is_closed: bool
    """Whether the path returns to its first node."""

    @cached_property
    def start_arc_lengths(self) -> Array:
        """The distance along the path to the start of each section, and then its length."""
        return np.cumsum([0, *(section.arc_lengths[-1] for section in self.sections)])


def build_section_chains(fit: CurveFit) -> list[SectionChain]:
    """Return the paths of `fit`, longest first. Each starts at its lexicographically smaller end."""
    degrees = np.bincount(np.concatenate([np.r_[ids, ids[1:-1]] for ids in fit.node_ids]))
    ends_by_corner = defaultdict(list)
    for end_id, node_id in enumerate(np.ravel([ids[[0, -1]] for ids in fit.node_ids])):
        if degrees[node_id] == 2:
            ends_by_corner[node_id].append(end_id)
    links = list(ends_by_corner.values())
    links += [[2 * index, 2 * index + 1] for index in np.flatnonzero(fit.splines.is_closed).tolist()]
    partners = {a: b for link in links for a, b in (link, link[::-1])}

    def get_end_point(end_id: int) -> tuple[float, ...]:
        position = fit.splines.node_positions[end_id // 2][[-(end_id % 2)]]
        point = fit.splines.evaluate_at(*fit.splines.locate_positions(end_id // 2, position))
        return tuple(fit.splines.geometry.to_coordinates(point)[0])

    chains = []
    for entry_ids, is_closed in trace_chains(range(len(fit.node_ids)), partners):
        if not is_closed and get_end_point(entry_ids[0]) > get_end_point(entry_ids[-1] ^ 1):
            entry_ids = [end_id ^ 1 for end_id in reversed(entry_ids)]
        sections = [_sample_section(fit, end_id // 2, is_reversed=bool(end_id % 2)) for end_id in entry_ids]
        chains.append(SectionChain(sections, is_closed))
    return sorted(chains, key=lambda chain: -chain.start_arc_lengths[-1])


def _sample_section(fit: CurveFit, curve_index: int, *, is_reversed: bool) -> Section:
    check_interrupt()
    splines = fit.splines
    error_model = fit.error_models[curve_index]
    node_positions = splines.node_positions[curve_index]

    # The vertices are evenly spaced between nodes, and close enough for the chords to stay inside the band.
    probes = np.arange(node_positions[0], node_positions[-1], 1 / STRIP_COUNT)
    intervals, fractions = splines.locate_positions(curve_index, probes)
    sagittas = (
        norm(splines.compute_frames(intervals, fractions)[2]) * splines.interval_lengths[intervals] ** 2 / 8
    )
    errors = error_model.compute_standard_errors(splines.build_matrix(evaluate_basis(fractions), intervals))
    density = np.clip(np.sqrt((sagittas / errors).max() / _MAX_CHORD_ERROR), *_VERTEX_COUNT_RANGE)
    node_indices = np.r_[0, np.maximum(np.ceil(density * np.diff(node_positions)), 2).cumsum()].astype(int)
    positions = np.interp(np.arange(node_indices[-1] + 1), node_indices, node_positions)

    node_ids = fit.node_ids[curve_index]
    if is_reversed:
        positions, node_ids, node_indices = (
            positions[::-1],
            node_ids[::-1],
            node_indices[-1] - node_indices[::-1],
        )
    intervals, fractions = splines.locate_positions(curve_index, positions)
    points = splines.geometry.unwrap_path(splines.evaluate_at(intervals, fractions))
    tangents, normals, curvatures = splines.compute_frames(intervals, fractions)
    design = splines.build_matrix(evaluate_basis(fractions), intervals)
    arc_lengths = np.r_[0, splines.geometry.to_geodesic_distance(norm(np.diff(points))).cumsum()]
    parameters = splines.interpolate_parameters(curve_index, positions)
    standard_errors = error_model.compute_standard_errors(design)
    if not splines.is_closed[curve_index]:
        # The correction for curvature assumes points on both sides, so near an end it counts as an error.
        scatters = parameters.total_scatter
        end_distances = np.minimum(arc_lengths, arc_lengths[-1] - arc_lengths) / scatters
        corrections = scatters**2 * norm(curvatures) / 2
        standard_errors = np.hypot(standard_errors, corrections * np.exp(-end_distances / _END_EFFECT_LENGTH))
    direction = -1 if is_reversed else 1
    return Section(
        curve_index,
        positions,
        node_ids,
        node_indices,
        points,
        direction * tangents,
        direction * normals,
        norm(curvatures),
        arc_lengths,
        parameters,
        design[:, error_model.controls],
        standard_errors,
        error_model,
    )
