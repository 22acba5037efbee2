"""The contrast statistic: how far the density on a ridge exceeds that in every normal direction."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.window import MIN_WINDOW_COVERAGE
from ridgeci_core.ridge.problem import RidgeProblem


@dataclass(frozen=True)
class ContrastTuning:
    """Constants of `compute_contrast`."""

    comparison_distance: float = 2.5
    """Distance from a point to the points that it is compared with, in bandwidths."""
    min_effective_count: float = 1e-3
    """At or below this effective count, the density per observation is taken from the center point."""


DEFAULT_CONTRAST_TUNING = ContrastTuning()


def compute_contrast(
    problem: RidgeProblem,
    points: Array,
    derivatives: Derivatives,
    tangent_dim: int,
    tuning: ContrastTuning = DEFAULT_CONTRAST_TUNING,
) -> Array:
    """Compute the minimum excess of the density at or along `points` over that in any normal direction.

    In a round cluster of any profile, some normal offset is at least as near the center as the lower of
    the two tangent offsets. At an edge, the density does not fall on one side. Neither has positive
    contrast, and nor has a tube if `tangent_dim` is 2.

    Parameters
    ----------
    problem
        The density estimate and the definition of its ridge.
    points : (D, n) array
        Points in the embedding.
    derivatives
        The derivatives at `points`.
    tangent_dim
        The number of leading Hessian eigenvectors that are tangents. The rest are normals.
    tuning
        The algorithm's constants.

    Returns
    -------
    (n,) array
        The contrast in standard errors; 0 where a compared point is outside the window.
    """
    geometry = problem.geometry
    dim = geometry.dim
    origins = np.tile(points, 2 * dim)
    h = np.tile(derivatives.bandwidth, 2 * dim)
    directions = np.concatenate(
        [sign * axis for axis in problem.compute_eigensystem(derivatives)[1] for sign in (1, -1)], axis=1
    )
    offsets = tuning.comparison_distance * h * geometry.embed_vectors(origins, directions)
    offset_derivatives = problem.field(geometry.project_points(origins + offsets), h)

    def stack_values(center_values: Array, offset_values: Array) -> Array:
        return np.r_[center_values, offset_values].reshape(1 + 2 * dim, -1)

    density = stack_values(derivatives.density, offset_derivatives.density)
    effective_count = stack_values(derivatives.effective_count, offset_derivatives.effective_count)
    unit_density = density / np.maximum(effective_count, tuning.min_effective_count)  # per observation
    unit_density = np.where(effective_count > tuning.min_effective_count, unit_density, unit_density[0])
    on_ridge = (slice(None, 1 + 2 * tangent_dim), None)
    off_ridge = (None, slice(1 + 2 * tangent_dim, None))
    # A kernel count N has variance N / 2^(d/2). Counts at a distance of r bandwidths have correlation
    # exp(-r^2 / 4).
    squared_distances = np.r_[1, np.full(2 * tangent_dim, 2)][:, None, None] * tuning.comparison_distance**2
    decorrelation = -np.expm1(-squared_distances / 4)
    # The square root of a count has constant variance, so a few points beside none have a large contrast.
    variance = (unit_density[on_ridge] + unit_density[off_ridge]) * decorrelation / (4 * 2 ** (dim / 2))
    z_scores = (np.sqrt(density[on_ridge]) - np.sqrt(density[off_ridge])) / np.sqrt(variance + 1e-300)
    in_window = (
        stack_values(derivatives.window_coverage, offset_derivatives.window_coverage) > MIN_WINDOW_COVERAGE
    ).all(axis=0)
    return np.where(in_window, z_scores.min(axis=(0, 1)), 0)
