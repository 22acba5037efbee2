"""Beta-prime, the exponent of nonridgeness in the distance from the ridge (section 3.6.1)."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, concatenate_records, norm, subsample_on_grid
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.inference.ball_sampling import evaluate_on_balls
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.problem import RidgeProblem


@dataclass(frozen=True)
class DiagnosticsTuning:
    """Constants that set where the flatness test, the sharpness and the literal formulas are evaluated."""

    point_spacing: float = 0.3
    """Spacing of the ridge points in bandwidths, before multiplication by `ridge_dim` squared."""
    max_point_count: int = 5000
    """Upper limit of the number of ridge points."""
    centers_per_radius: int = 8
    """For the literal formulas, the ball radius over the spacing of the ball centers."""


DEFAULT_DIAGNOSTICS_TUNING = DiagnosticsTuning()


@dataclass(frozen=True)
class LiteralFormulas:
    """Equations (28) and (29) as printed, with the data scaled into the unit cube."""

    beta_prime: float
    """log(R_n) / log(r_n), with r_n = 1 / log n."""
    flatness_statistic: float
    """T_n, with rho_n equal to the median standard error of the raw nonridgeness on the ridge."""
    radius: float
    """rho_n^(1 / (beta_prime + 1)). Both it and T_n are NaN if that exponent is not positive."""


def subsample_ridge(
    estimate: RidgeEstimate, indices: Array, tuning: DiagnosticsTuning = DEFAULT_DIAGNOSTICS_TUNING
) -> Array:
    """Select evenly spaced ridge points at which to evaluate a diagnostic.

    Parameters
    ----------
    estimate
        The ridge estimate.
    indices : (n,) int array
        The candidate ridge points.
    tuning
        The spacing and the maximum count.

    Returns
    -------
    (k,) int array
        A subset of `indices`.
    """
    spacing = tuning.point_spacing * estimate.derivatives.bandwidth[indices] * estimate.problem.ridge_dim**2
    indices = indices[subsample_on_grid(estimate.points[:, indices], spacing)]
    return indices[:: 1 + len(indices) // tuning.max_point_count]


def estimate_sharpness(problem: RidgeProblem, points: Array) -> float:
    """Estimate beta-prime as the slope of log R against log radius between h / 2 and h.

    The slope does not depend on the unknown constant factor of R.

    Parameters
    ----------
    problem
        The density estimate and the definition of its ridge.
    points : (D, n) array
        Ridge points, in the embedding.

    Returns
    -------
    float
    """
    h = problem.scale.evaluate_at(points)
    return float(np.log2(_compute_vernier(problem, points, h) / _compute_vernier(problem, points, h / 2)))


def evaluate_literal_formulas(
    estimate: RidgeEstimate, tuning: DiagnosticsTuning = DEFAULT_DIAGNOSTICS_TUNING
) -> LiteralFormulas:
    """Evaluate equations (28) and (29) as printed. The support replaces the paper's cube, as in the region.

    Parameters
    ----------
    estimate
        A ridge estimate with at least one point.
    tuning
        The spacing of the ball centers.

    Returns
    -------
    LiteralFormulas
    """
    problem = estimate.problem
    sample = problem.field.sample
    in_support = estimate.node_support_margin >= 0
    cube_side = float(np.ptp(problem.geometry.to_cartesian_vectors(sample.points), axis=1).max())
    unit_cube_factor = cube_side if problem.log_density else cube_side ** (problem.geometry.dim + 1)

    def compute_gradient_unit(derivatives: Derivatives) -> Array:
        return unit_cube_factor / derivatives.bandwidth * (1 if problem.log_density else derivatives.density)

    def compute_gradient_norm(derivatives: Derivatives) -> Array:
        return norm(derivatives.gradient) * compute_gradient_unit(derivatives)

    points = np.c_[estimate.points, estimate.mesh.points[:, in_support]]
    nonridgeness = problem.compute_nonridgeness(
        concatenate_records(estimate.derivatives, estimate.mesh.derivatives[in_support])
    )
    p = nonridgeness.compute_raw() * unit_cube_factor

    def select_centers(selection: Array, radius: float) -> Array:
        """Subsample `points[:, selection]`. Ridge points come first, so they are kept in preference."""
        candidates = points[:, selection]
        return candidates[:, subsample_on_grid(candidates, radius * cube_side / tuning.centers_per_radius)]

    r_n = 1 / np.log(sample.size)
    ridge_centers = select_centers(np.arange(estimate.points.shape[1]), r_n)
    upper_bound = _compute_vernier(problem, ridge_centers, r_n * cube_side) * unit_cube_factor
    vernier = _compute_vernier(problem, select_centers(p <= upper_bound, r_n), r_n * cube_side)
    beta_prime = float(np.log(vernier * unit_cube_factor) / np.log(r_n))
    if beta_prime <= -1:
        return LiteralFormulas(beta_prime, np.nan, np.nan)
    rho_n = np.median(compute_gradient_unit(estimate.derivatives) / np.sqrt(estimate.derivatives.precision))
    radius = float(np.exp(np.clip(np.log(rho_n) / (beta_prime + 1), -700, np.log(2))))
    centers = select_centers(
        (p <= rho_n) & (nonridgeness.curvature < 0), max(radius, problem.scale.min_bandwidth / cube_side)
    )
    gradient_norms = evaluate_on_balls(problem, centers, radius * cube_side, compute_gradient_norm)
    support_margins = evaluate_on_balls(problem, centers, radius * cube_side, problem.compute_support_margin)
    statistic = np.where(support_margins >= 0, gradient_norms, np.inf).min(axis=0).max()
    return LiteralFormulas(beta_prime, float(statistic), radius)


def _compute_vernier(problem: RidgeProblem, centers: Array, radius: Array | float) -> float:
    """Return R of equation (28): the minimum over `centers` of the maximum nonridgeness within `radius`."""

    def compute_raw_nonridgeness(derivatives: Derivatives) -> Array:
        return problem.compute_nonridgeness(derivatives).compute_raw()

    ball_maxima = evaluate_on_balls(problem, centers, radius, compute_raw_nonridgeness).max(axis=0)
    return max(float(ball_maxima.min()), 1e-300)
