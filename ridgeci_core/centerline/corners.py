"""Find the corners of fitted curves: split them at sharp turns, refit, and test the remaining angles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.curves import Curve, concatenate_curves
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING, evaluate_basis
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True)
class CornerTuning:
    """Constants of the search for corners. Lengths are in knot intervals."""

    min_angle_degrees: float = 25.0
    """A corner turns by more than this."""
    rounding_length: float = 1.5
    """A smooth fit rounds a corner over about this length on each side."""
    min_turn_ratio: float = 1.2
    """A candidate turns this many times more within that length than the curve does just outside it."""
    min_arm_length: float = 3.0
    """Lower limit of a candidate's distance from an end, and from a sharper candidate."""
    min_turn_fraction: float = 0.75
    """Lower limit of a corner's share of the turn between its two arms, at `min_arm_length` from it."""
    min_z_score: float = 3.0
    """Lower limit of a corner's angle in standard errors."""


DEFAULT_CORNER_TUNING = CornerTuning()


def split_at_corners(
    geometry: Geometry,
    curves: list[Curve],
    refit: Callable[[list[Curve]], CurveFit],
    tuning: CornerTuning = DEFAULT_CORNER_TUNING,
) -> list[Curve] | None:
    """Split `curves` at their significant corners.

    Parameters
    ----------
    geometry
        The geometry of the embedding.
    curves
        The smooth fits.
    refit
        Fits the arms of the candidates. The points of the other curves count as background there.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of Curve, or None
        None if there is no corner. The two arms of a corner share a node.
    """
    degrees = np.bincount(np.concatenate([curve.node_ids for curve in curves]))
    new_node_ids = count(len(degrees))
    marked_curves = [_insert_candidates(curve, new_node_ids, tuning) for curve in curves]

    def split_curve(curve: Curve, corner_ids: list[int]) -> list[Curve]:
        """Split at `corner_ids`, and remove the other candidates and the arbitrary start of a ring."""
        is_kept = (curve.node_ids < len(degrees)) | np.isin(curve.node_ids, corner_ids)
        curve = replace(curve.select_nodes(is_kept), is_closed=curve.is_closed)
        parts = _split_at_nodes(geometry, curve, corner_ids, tuning)
        start_id = curve.node_ids[0]
        if curve.is_closed and corner_ids and degrees[start_id] == 2 and start_id not in corner_ids:
            return [part.select_nodes(part.node_ids != start_id) for part in parts]
        return parts

    arm_lists = [split_curve(curve, ids) if ids else [] for curve, ids in marked_curves]
    if not any(arm_lists):
        return None
    trial = refit([arm for arms in arm_lists for arm in arms])
    split_curves = []
    has_corner = False
    start = 0
    for (curve, _), arms in zip(marked_curves, arm_lists, strict=True):
        joint_count = len(arms) if curve.is_closed else len(arms) - 1
        joints = [(start + rank, start + (rank + 1) % len(arms)) for rank in range(joint_count)]
        corner_ids = [int(trial.node_ids[a][-1]) for a, b in joints if _is_corner(trial, a, b, tuning)]
        split_curves += split_curve(curve, corner_ids)
        has_corner |= bool(corner_ids)
        start += len(arms)
    return split_curves if has_corner else None


def _insert_candidates(
    curve: Curve, new_node_ids: Iterator[int], tuning: CornerTuning
) -> tuple[Curve, list[int]]:
    """Return `curve` with a node at each concentrated turn, and those nodes. One may be a junction."""
    start, end = curve.node_arcs[[0, -1]]
    arcs = curve.arcs[(curve.arcs > start) & (curve.arcs < end)]
    spacings = DEFAULT_SPLINE_TUNING.compute_spacing(curve.interpolate_parameters(arcs))

    def compute_tangents(step: int) -> Array:
        shifted = arcs + step * tuning.rounding_length * spacings
        shifted = start + (shifted - start) % curve.length if curve.is_closed else shifted.clip(start, end)
        return curve.compute_tangents(shifted, spacings / 4)

    tangents = [compute_tangents(step) for step in (-3, -1, 1, 3)]
    before, turns, after = (np.arccos(dot(a, b).clip(-1, 1)) for a, b in pairwise(tangents))
    is_candidate = turns > np.maximum(
        np.radians(tuning.min_angle_degrees) / 2, tuning.min_turn_ratio * (before + after) / 2
    )
    is_candidate &= before + turns + after > np.radians(tuning.min_angle_degrees)
    if not curve.is_closed:
        is_candidate &= np.minimum(arcs - start, end - arcs) > tuning.min_arm_length * spacings

    def compute_distances(other_arcs: Array, arc: float) -> Array:
        distances = np.abs(other_arcs - arc)
        return np.minimum(distances, curve.length - distances) if curve.is_closed else distances

    node_ids = []
    while is_candidate.any():
        index = np.argmax(turns * is_candidate)
        is_candidate &= compute_distances(arcs, arcs[index]) > 2 * tuning.min_arm_length * spacings[index]
        distances = compute_distances(curve.node_arcs, arcs[index])
        if distances.min() < tuning.rounding_length * spacings[index]:
            node_ids.append(int(curve.node_ids[distances.argmin()]))
        else:
            node_ids.append(next(new_node_ids))
            curve = curve.insert_node(node_ids[-1], arcs[index])
    return curve, node_ids


def _split_at_nodes(
    geometry: Geometry, curve: Curve, node_ids: list[int], tuning: CornerTuning
) -> list[Curve]:
    """Split `curve` into consecutive open curves at `node_ids`. Each continues straight into its corners."""
    indices = np.flatnonzero(np.isin(curve.node_ids, node_ids))
    last_index = len(curve.node_ids) - 1
    if not indices.size:
        return [curve]
    if curve.is_closed:
        indices = np.r_[indices[indices < last_index], indices[0] + last_index]
        curve = concatenate_curves(geometry, [curve, curve])
    else:
        indices = np.union1d(indices, [0, last_index])
    parts = []
    for first, last in pairwise(indices):
        part = curve.select_nodes(slice(first, last + 1))
        ends = part.node_arcs[[0, -1]]
        spacings = DEFAULT_SPLINE_TUNING.compute_spacing(part.interpolate_parameters(ends))
        trims = np.minimum(tuning.rounding_length * spacings, part.length / 4) * np.isin(
            part.node_ids[[0, -1]], node_ids
        )
        parts.append(part.cut_polyline(*(ends + trims * [1, -1])))
    return parts


def _is_corner(fit: CurveFit, first_index: int, second_index: int, tuning: CornerTuning) -> bool:
    """Return whether the curve `first_index` of `fit` meets the second curve at a significant angle."""
    splines = fit.splines
    tangents = []
    variance = 0.0
    for index, side in ((first_index, -1), (second_index, 0)):
        start, end = splines.node_positions[index][[0, -1]]
        positions = (end if side else start) + np.array([0, -1 if side else 1]) * tuning.min_arm_length
        intervals, fractions = splines.locate_positions(index, positions.clip(start, end))
        tangents.append(splines.compute_tangents(intervals, fractions))
        slopes = splines.build_matrix(
            evaluate_basis(fractions, 1) / splines.interval_lengths[intervals], intervals
        )
        variance += fit.error_models[index].compute_standard_errors(slopes)[0] ** 2
    angle, wide_angle = np.arccos(dot(*tangents).clip(-1, 1))
    min_angle = max(np.radians(tuning.min_angle_degrees), tuning.min_z_score * np.sqrt(variance))
    return bool(angle > max(min_angle, tuning.min_turn_fraction * wide_angle))
