"""The fitted points near one section of a path, in that section's coordinates."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.mixture import STRIP_COUNT, STRIP_FRACTIONS
from ridgeci_core.centerline.sampling import Section
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True, eq=False)
class SectionPoints:
    """The n points that the fit pairs with a section, in ascending order of arc length."""

    rows: Array
    """(n,) indices into the sample."""
    weights: Array
    """(n,) their weights."""
    weight_variances: Array
    """(n,) the sampling variance of each weight."""
    arc_lengths: Array
    """(n,) distance from the section's first vertex. A point beyond an end has that of the end."""
    strip_indices: Array
    """(n,) the strip of each, counted from 0 in the section's direction."""
    offsets: Array
    """(q, n) offsets along the section's normals."""
    variances: Array
    """(n,) the variance of a member's offset along one normal."""
    memberships: Array
    """(n,) the probability of belonging to the section."""
    background_memberships: Array
    """(n,) the probability of belonging to no curve."""
    location_factors: Array
    """(n,) 0 for a point whose mirror image across the section is outside the window, and otherwise 1."""


def collect_section_points(fit: CurveFit, section: Section) -> SectionPoints:
    """Return the points of `fit` within the transverse window of `section`."""
    splines = fit.splines
    mixture = fit.solution.mixture
    pairs = mixture.pairs
    first, stop = splines.interval_bounds[section.curve_index : section.curve_index + 2]
    indices = np.flatnonzero((pairs.block_indices >= first) & (pairs.block_indices < stop))
    strips = pairs.strip_indices[indices] - STRIP_COUNT * first

    intervals = np.arange(first, stop).repeat(STRIP_COUNT)
    fractions = np.tile(STRIP_FRACTIONS, stop - first)
    velocities = splines.evaluate_at(intervals, fractions, 1)[:, strips]
    displacements = splines.geometry.compute_displacements(
        splines.evaluate_at(intervals, fractions)[:, strips],
        fit.observations.points[:, pairs.point_indices[indices]],
    )
    positions = (strips + 0.5) / STRIP_COUNT + dot(displacements, velocities) / dot(velocities, velocities)
    if splines.is_closed[section.curve_index]:
        positions = (positions - section.positions.min()) % (stop - first) + section.positions.min()
    direction = 1 if section.positions[-1] > section.positions[0] else -1
    positions = positions.clip(section.positions.min(), section.positions.max())
    arc_lengths = np.interp(positions, section.positions[::direction], section.arc_lengths[::direction])

    order = np.argsort(arc_lengths, kind="stable")
    indices = indices[order]
    point_indices = pairs.point_indices[indices]
    weights = fit.observations.weights[point_indices]
    return SectionPoints(
        fit.observations.rows[point_indices],
        weights,
        fit.observations.weight_variances[point_indices],
        arc_lengths[order],
        (STRIP_COUNT * np.abs(positions[order] - section.positions[0])).astype(int),
        direction * fit.solution.residuals[:, indices],
        mixture.parameters.scatter[pairs.block_indices[indices]] ** 2 + pairs.error_variances[indices],
        mixture.memberships[indices],
        mixture.background_memberships[indices],
        pairs.location_factors[indices] * pairs.weights[indices] / weights,
    )


def cut_parts(geometry: Geometry, points: Array, arc_lengths: Array, start: float, end: float) -> list[Array]:
    """Return a stretch of a polyline for drawing, split at the faces of a periodic box.

    Parameters
    ----------
    geometry
        The geometry of the coordinates.
    points, arc_lengths : (k, d) and (k,) arrays
        The polyline, in the user's coordinates.
    start, end
        The stretch. On a closed polyline, `end` may exceed the length.
    """
    length = arc_lengths[-1]
    embedded = geometry.embed_coordinates(points)
    if end > length:
        embedded, arc_lengths = np.c_[embedded, embedded[:, 1:]], np.r_[arc_lengths, length + arc_lengths[1:]]
    arcs = np.r_[start, arc_lengths[(arc_lengths > start) & (arc_lengths < end)], end]
    stretch = np.array([np.interp(arcs, arc_lengths, row) for row in geometry.unwrap_path(embedded)])
    return geometry.split_path(geometry.to_coordinates(geometry.wrap_points(stretch)))
