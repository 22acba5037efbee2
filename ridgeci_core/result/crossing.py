"""The position and width of the confidence band on a transect of the ridge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.result.evaluation import Transect
from ridgeci_core.result.stages import StageOutputs
from ridgeci_core.sample.geometry import Geometry

if TYPE_CHECKING:
    from ridgeci_core.structure.paths import Centerline


@dataclass(frozen=True)
class CrossingTuning:
    """Constants of `find_band_crossing`. Distances are in bandwidths."""

    max_offset: float = 1.5
    """A centerline farther than this from the transect's center belongs to another ridge."""
    max_miss_distance: float = 0.5
    """The greatest distance between a centerline and the transect. In three dimensions they are skew."""
    miss_weight: float = 100.0
    """The cost of that distance relative to the offset, in the choice among segments."""


DEFAULT_CROSSING_TUNING = CrossingTuning()


class BandCrossing(NamedTuple):
    """Where a transect crosses a centerline or a wall. Lengths are in the geometry's unit."""

    offset: float
    """The position of the centerline or wall, on the scale of `Transect.offsets`."""
    half_width: float
    """The half-width of its band."""


def find_band_crossing(
    stages: StageOutputs, transect: Transect, tuning: CrossingTuning = DEFAULT_CROSSING_TUNING
) -> BandCrossing | None:
    """Locate the band on `transect`. This builds the catalogue.

    Parameters
    ----------
    stages
        The outputs of the analysis.
    transect
        A transect of their ridge.
    tuning
        The constants.

    Returns
    -------
    BandCrossing or None
        None if no filament or wall crosses `transect` near its center.
    """
    geometry = stages.estimate.problem.geometry
    middle_index = len(transect.offsets) // 2
    before, center, after = np.hsplit(
        geometry.embed_coordinates(transect.points[middle_index - 1 : middle_index + 2]), 3
    )
    direction = geometry.compute_displacements(before, after)
    direction /= norm(direction)
    bandwidth = transect.values.bandwidth[middle_index]
    topology = stages.topology
    if topology.walls and topology.band:
        candidates = _intersect_band_surface(geometry, *topology.band.build_surface(), center, direction)
    else:
        approaches = (
            _find_approaches(geometry, path.centerline, center, direction) for path in topology.paths
        )
        candidates = np.hstack([np.empty((3, 0)), *approaches])
    offsets, half_widths, miss_distances = candidates
    is_near = np.abs(offsets) <= tuning.max_offset * bandwidth + half_widths
    is_near &= miss_distances <= tuning.max_miss_distance * bandwidth
    if not is_near.any():
        return None
    index = np.where(is_near, np.abs(offsets) + tuning.miss_weight * miss_distances, np.inf).argmin()
    return BandCrossing(float(offsets[index]), float(half_widths[index]))


def _find_approaches(geometry: Geometry, centerline: Centerline, center: Array, direction: Array) -> Array:
    """Return the (3, k - 1) offset, half-width and distance where each segment is nearest to the line."""
    points = geometry.embed_coordinates(centerline.points)
    starts = geometry.compute_displacements(center, points[:, :-1])
    steps = geometry.compute_displacements(points[:, :-1], points[:, 1:])
    lateral_starts, lateral_steps = (
        vectors - direction * (direction.T @ vectors) for vectors in (starts, steps)
    )
    squared_lengths = np.maximum(dot(lateral_steps, lateral_steps), np.finfo(float).tiny)
    fractions = np.clip(-dot(lateral_starts, lateral_steps), 0, squared_lengths) / squared_lengths
    return np.array(
        [
            direction[:, 0] @ (starts + fractions * steps),
            centerline.half_width[:-1] + fractions * np.diff(centerline.half_width),
            norm(lateral_starts + fractions * lateral_steps),
        ]
    )


def _intersect_band_surface(
    geometry: Geometry, vertices: Array, triangles: Array, center: Array, direction: Array
) -> Array:
    """Return the (3, m) offset, half-width and zero distance of the line's intervals inside a surface."""
    points = geometry.embed_coordinates(vertices)
    first_corners = points[:, triangles[:, 0]]
    edges = [geometry.compute_displacements(first_corners, points[:, triangles[:, k]]) for k in (1, 2)]
    a = geometry.compute_displacements(center, first_corners).T
    b, c = (a + edge.T for edge in edges)
    line = direction[:, 0]
    # The line's barycentric coordinates, scaled by the projected area, which is positive where it exits.
    weights = np.array([np.cross(p, q) @ line for p, q in ((b, c), (c, a), (a, b))])
    areas = weights.sum(axis=0)
    is_hit = (weights * areas >= 0).all(axis=0) & (areas != 0)
    offsets = (weights * (np.array([a, b, c]) @ line)).sum(axis=0)[is_hit] / areas[is_hit]
    order = offsets.argsort()
    offsets, is_exit = offsets[order], areas[is_hit][order] > 0
    entry_indices = np.flatnonzero(~is_exit[:-1] & is_exit[1:])
    entries, exits = offsets[entry_indices], offsets[entry_indices + 1]
    return np.array([(entries + exits) / 2, (exits - entries) / 2, np.zeros_like(entries)])
