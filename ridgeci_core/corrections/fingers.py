"""Compress the galaxy groups that their velocities stretch along the line of sight ("fingers of God").

Each dense spot is fitted with a Gaussian whose axis is the line of sight. If that is elongated, stands out
from its surroundings and is not a piece of a longer or tilted filament, its members' distances are scaled
about its center until it is round.
"""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ridgeci_core.arrays import Array, norm
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.sample.geometry import Geometry

_MIN_DISTANCE_MPC = 1.0  # nearer objects are no cluster members, and their logarithm diverges
_MIN_WIDTH_MPC = 1e-3
_BATCH_SIZE = 2000  # seeds


@dataclass(frozen=True)
class FingerTuning:
    """Constants of `compress_fingers`. Lengths are in Mpc; *width* and *length* are standard deviations."""

    stretch: float = 8.0
    """Neighbors are searched in an ellipsoid that is this many times longer along the line of sight."""
    min_member_count: int = 8
    """The least number of members. A seed's *radius* is the transverse distance to this many neighbors."""
    max_seed_radius: float = 2.0
    """The upper bound on that radius, and the least separation of two seeds."""
    max_seed_radius_ratio: float = 0.5
    """The upper bound on that radius, as a fraction of its 90th percentile over all galaxies."""
    max_seed_candidates: int = 100_000
    """In a larger catalogue, the seeds are sought among this many galaxies."""
    search_radius: float = 8.0
    """The transverse radius of the ellipsoid from which a seed takes its members and its surroundings."""
    iteration_count: int = 8
    """The number of times that the members and their moments are updated."""
    cutoff: float = 3.5
    """The members lie within this Mahalanobis distance."""
    min_elongation: float = 3.5
    """The lower bound on length over the larger width."""
    max_length: float = 22.0
    """The upper bound on the length, which is a velocity dispersion of about 1,500 km/s."""
    min_contrast: float = 4.0
    """The lower bound on the members' density over that of the shell out to twice `cutoff`, plus 2 errors."""
    max_tilt_correlation: float = 0.3
    """The upper bound on the correlation of radial and transverse offsets, plus two standard errors."""
    min_kurtosis: float = 2.2
    """A group is a radial filament if its kurtosis is below this, and two standard errors below 3."""


DEFAULT_FINGER_TUNING = FingerTuning()


class CompressedFingers(NamedTuple):
    """The (n,) corrected `distances`, and the numbers of groups and galaxies that were compressed."""

    distances: Array
    group_count: int
    member_count: int


def compress_fingers(points: Array, tuning: FingerTuning = DEFAULT_FINGER_TUNING) -> CompressedFingers | None:
    """Make the groups round that are elongated along the line of sight.

    Parameters
    ----------
    points : ndarray of shape (3, n)
        Comoving positions in Mpc, with the observer at the origin.
    tuning : FingerTuning

    Returns
    -------
    CompressedFingers or None
        None if no group is elongated.
    """
    distances = norm(points)
    clipped = distances.clip(_MIN_DISTANCE_MPC)
    # In these coordinates, a length is a transverse separation over the distance.
    conformal = np.r_[points / clipped, [np.log(clipped) / tuning.stretch]].T
    tree = cKDTree(conformal, balanced_tree=False, compact_nodes=False)
    seeds, radii = _select_seeds(tree, clipped, tuning)

    batches = []
    for start in range(0, len(seeds), _BATCH_SIZE):
        check_interrupt()
        batch = seeds[start : start + _BATCH_SIZE]
        neighbors = tree.query_ball_point(conformal[batch], tuning.search_radius / clipped[batch])
        rows = np.fromiter(chain.from_iterable(neighbors), np.intp)
        groups = np.repeat(np.arange(len(batch)), list(map(len, neighbors)))
        transverse = (conformal[rows, :3] - conformal[batch[groups], :3]).T * clipped[batch[groups]]
        offsets = np.r_[transverse, [distances[rows] - distances[batch[groups]]]]
        is_member, shifts, densities = _fit_fingers(
            offsets, groups, radii[start : start + _BATCH_SIZE], tuning
        )
        batches.append((rows[is_member], batch[groups[is_member]], shifts[is_member], densities[is_member]))
    if not any(len(rows) for rows, *_ in batches):
        return None

    # A galaxy in several groups moves with the one that is densest at its position.
    rows, owners, shifts, densities = map(np.concatenate, zip(*batches, strict=True))
    order = np.argsort(-densities, kind="stable")
    selected = order[np.unique(rows[order], return_index=True)[1]]
    distances[rows[selected]] += shifts[selected]
    # Several seeds converge on a large group. It is counted once, by the least row among its central members.
    central_rows = rows[order[np.unique(owners[order], return_index=True)[1]]]
    group_count = len(np.unique(owners[selected][np.searchsorted(rows[selected], central_rows)]))
    return CompressedFingers(distances, group_count, len(selected))


def _select_seeds(tree: cKDTree, distances: Array, tuning: FingerTuning) -> tuple[Array, Array]:
    """Return the rows of well separated dense galaxies, and their radii."""
    rows = np.arange(len(distances))
    if len(rows) > tuning.max_seed_candidates:  # by distance, which does not depend on the order of the rows
        rows = np.flatnonzero(distances * 1e3 % 1 < tuning.max_seed_candidates / len(rows))
    radii = tree.query(tree.data[rows], [tuning.min_member_count])[0][:, 0] * distances[rows]
    max_radius = min(tuning.max_seed_radius, tuning.max_seed_radius_ratio * np.quantile(np.r_[radii, 0], 0.9))
    order = np.lexsort([distances[rows], radii])[: np.count_nonzero(radii < max_radius)]
    rows, radii = rows[order], radii[order]
    separations = tuning.max_seed_radius / distances[rows]
    indices = select_separated_indices(Geometry("euclidean", 4), tree.data[rows].T, separations)
    return rows[indices], radii[indices]


def _fit_fingers(
    offsets: Array, groups: Array, radii: Array, tuning: FingerTuning
) -> tuple[Array, Array, Array]:
    """Fit a group to each seed's neighbors.

    `offsets` (4, m) are three transverse components and the radial one, and `groups` (m,) index the seeds.
    Returns for each neighbor whether it is in a finger, its radial shift, and the fitted density there.
    """
    group_count = len(radii)
    widths = radii.clip(_MIN_WIDTH_MPC)
    lengths = widths * tuning.stretch
    residuals = offsets

    def sum_by_group(values: Array) -> Array:
        return np.bincount(groups, values, group_count)

    for _ in range(tuning.iteration_count):
        squared_radii = (residuals[:3] ** 2).sum(axis=0) / widths[groups] ** 2
        squared_radii += (residuals[3] / lengths[groups]) ** 2
        is_member = squared_radii < tuning.cutoff**2
        counts = sum_by_group(is_member).clip(1)
        # The background is the density in the shell, as far as the search reaches.
        shell_counts = sum_by_group(~is_member & (squared_radii < 4 * tuning.cutoff**2))
        width_ratios = np.minimum(tuning.search_radius / (tuning.cutoff * widths), 2)
        length_ratios = np.minimum(tuning.search_radius * tuning.stretch / (tuning.cutoff * lengths), 2)
        shell_volumes = (width_ratios**2 * length_ratios - 1).clip(0.01)  # in units of the members' volume
        background_counts = shell_counts / shell_volumes
        peak_densities = (counts - background_counts).clip(1) / (2 * np.pi) ** 1.5
        signal = peak_densities[groups] * np.exp(-squared_radii.clip(max=100) / 2)
        background = background_counts / (4 / 3 * np.pi * tuning.cutoff**3)
        weights = is_member * signal / (signal + background[groups])
        weights /= sum_by_group(weights).clip(1e-300)[groups]
        residuals = offsets - np.array([sum_by_group(weights * values) for values in offsets])[:, groups]
        widths = np.sqrt(sum_by_group(weights * (residuals[:3] ** 2).sum(axis=0)) / 2).clip(_MIN_WIDTH_MPC)
        lengths = np.sqrt(sum_by_group(weights * residuals[3] ** 2)).clip(_MIN_WIDTH_MPC)

    covariances = np.array([[sum_by_group(weights * a * b) for a in residuals] for b in residuals[:3]]).T
    major_widths = np.sqrt(np.linalg.eigvalsh(covariances[:, :3])[:, -1].clip(_MIN_WIDTH_MPC**2))
    tilt_correlations = norm(covariances[:, 3].T) / (major_widths * lengths)
    kurtoses = sum_by_group(weights * residuals[3] ** 4) / lengths**4
    is_finger = (
        (counts >= tuning.min_member_count)
        & (lengths > tuning.min_elongation * major_widths)
        & (lengths < tuning.max_length)
        & (counts > tuning.min_contrast * (background_counts + 2 * np.sqrt(counts / shell_volumes)))
        & (tilt_correlations < tuning.max_tilt_correlation + 2 / np.sqrt(counts))
        & (kurtoses > np.minimum(tuning.min_kurtosis, 3 - 2 * np.sqrt(24 / counts)))
    )
    shifts = residuals[3] * (widths / lengths - 1)[groups]
    return is_member & is_finger[groups], shifts, signal / (widths**2 * lengths)[groups]
