"""Find the *dominant* segments: those so clearly real that the shuffles leave their points out.

Pieces of real filaments would join into chance ones far more often than clumps do. A chance chain of clumps
must stay in, however, since a small sample may have few other clumps.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, compute_ball_volume, label_grid_cells
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.ridge.estimate import RidgeEstimate


@dataclass(frozen=True)
class DominanceTuning:
    """Constants of `find_dominant_points`. Lengths are in bandwidths."""

    radius_factor: float = 1.0
    """An even segment needs the contrast of a clear ridge whose radius is this times log(ridge length)."""
    max_unevenness: float = 0.2
    """A segment needs twice that if its counts vary by more: the squared coefficient of variation."""
    half_width: float = 3.0
    """The points within this distance of a segment belong to it."""


DEFAULT_DOMINANCE_TUNING = DominanceTuning()


def find_dominant_points(
    estimate: RidgeEstimate,
    labels: Array,
    clear_sizes: Array,
    scaled_sizes: Array,
    tuning: DominanceTuning = DEFAULT_DOMINANCE_TUNING,
) -> Array:
    """Mark the ridge points of the dominant segments.

    Parameters
    ----------
    estimate
        The ridge estimate.
    labels : (m,) int array
        The segment of each ridge point, or -1.
    clear_sizes : (k,) array
        For each segment, the integral of its contrast over the largest contrast, in bandwidths.
    scaled_sizes : (m,) array
        The size that each ridge point represents, in bandwidths.
    tuning
        The algorithm's constants.

    Returns
    -------
    (m,) bool array
    """
    ridge_dim = estimate.problem.ridge_dim
    # The largest chance segment grows with the logarithm of the ridge's extent.
    radius = tuning.radius_factor * np.log(scaled_sizes.sum() + 2) / ridge_dim
    ratios = np.r_[clear_sizes, 0][labels] / compute_ball_volume(ridge_dim, radius)
    is_dominant = ratios >= 2
    for label in np.unique(labels[(ratios >= 1) & ~is_dominant]):
        is_member = labels == label
        is_dominant[is_member] = (
            _measure_unevenness(estimate, is_member, scaled_sizes) < tuning.max_unevenness
        )
    return is_dominant


def is_near_ridge(
    estimate: RidgeEstimate,
    ridge_mask: Array,
    points: Array,
    tuning: DominanceTuning = DEFAULT_DOMINANCE_TUNING,
) -> Array:
    """Mark the (D, n) `points` that are within `tuning.half_width` of the ridge points in `ridge_mask`."""
    indices = np.flatnonzero(ridge_mask)
    if not indices.size:
        return np.zeros(points.shape[1], bool)
    index = NearestNeighborIndex(estimate.points[:, indices], geometry=estimate.problem.geometry)
    distances, nearest = index(points)
    return distances < tuning.half_width * estimate.derivatives.bandwidth[indices[nearest]]


def _measure_unevenness(estimate: RidgeEstimate, ridge_mask: Array, scaled_sizes: Array) -> float:
    """Return the relative variance of the weight in each bandwidth of a segment, beyond that of sampling."""
    geometry = estimate.problem.geometry
    sample = estimate.problem.field.sample
    derivatives = estimate.derivatives[ridge_mask]
    bandwidths = derivatives.bandwidth
    points = estimate.points[:, ridge_mask]
    cell_labels, cell_count = label_grid_cells(points, bandwidths)
    distances, nearest = NearestNeighborIndex(points, bandwidths.max(), geometry)(sample.points)
    rows = np.flatnonzero(np.isfinite(distances))
    rows = rows[distances[rows] < bandwidths[nearest[rows]]]
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    variances = weights**2 if sample.weight_variance is None else sample.weight_variance[rows]
    observed = np.bincount(cell_labels[nearest[rows]], weights, cell_count)
    relative_volumes = (bandwidths / bandwidths.max()) ** geometry.dim
    expected = np.bincount(cell_labels, scaled_sizes[ridge_mask] * derivatives.density * relative_volumes)
    expected *= observed.sum() / expected.sum()
    return float((np.sum((observed - expected) ** 2) - variances.sum()) / max(np.sum(expected**2), 1e-300))
