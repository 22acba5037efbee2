"""Round clusters: density peaks with positive contrast and similar curvature in every direction."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, norm, subsample_on_grid
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.inference.ball_sampling import evaluate_on_balls
from ridgeci_core.inference.contrast import compute_contrast
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.symmetric import compute_eigensystem, compute_eigenvalues

_MAX_COUNTED_POINTS = 200_000


@dataclass(frozen=True)
class PeakDetectionTuning:
    """Constants of `PeakDetector`. Derivatives are of the log density, in units of the local bandwidth."""

    min_curvature_ratio: float = 0.5
    """Lower limit of a round peak's smallest curvature over its largest."""
    rim_radius_factor: float = 1.25
    """Radius of the circle on which isotropy is checked, in peak radii."""
    max_rim_variation: float = 0.3
    """Upper limit of the density's range on that circle, over the peak's height. It excludes crossings."""
    newton_iterations: int = 3
    """Number of Newton steps from each start point."""
    min_newton_curvature: float = 0.05
    """Lower limit of the curvature by which a Newton step divides."""
    max_newton_step: float = 1.5
    """A point whose Newton step is at least this long, in bandwidths, is dropped."""
    gradient_tolerance: float = 0.05
    """A point has converged if its gradient norm is below this."""
    coarse_bandwidth_factor: float = 2.0
    """Bandwidth factor of a second search: a broad peak is noisy at its local bandwidth."""
    tests_per_kernel_volume: int = 2
    """Number of independent tests in each h^d of the support, for the Bonferroni correction."""


DEFAULT_PEAK_DETECTION_TUNING = PeakDetectionTuning()


@dataclass(frozen=True)
class Cluster:
    """A round peak of the density."""

    centre: Array
    """(d,) position in the user's coordinates."""
    radius: float
    """Two standard deviations of the smoothed cluster."""
    n_points: int
    """The number of sample points within `radius`."""
    p_value: float
    """The p-value, corrected for multiple testing over the whole support."""


class PeakDetector:
    """Finds the round peaks of one estimate on first use, and caches them.

    Parameters
    ----------
    estimate
        The ridge estimate, whose density and support are searched.
    tuning
        The algorithm's constants.
    """

    def __init__(
        self, estimate: RidgeEstimate, tuning: PeakDetectionTuning = DEFAULT_PEAK_DETECTION_TUNING
    ) -> None:
        self._estimate = estimate
        self._tuning = tuning

    def find_clusters(self, alpha: float) -> list[Cluster]:
        """Return the peaks whose p-value is at most `alpha`, in descending order of `n_points`."""
        return [peak for peak in self._peaks if peak.p_value <= alpha]

    @cached_property
    def _peaks(self) -> list[Cluster]:
        """All round peaks, significant or not."""
        sample = self._estimate.problem.field.sample
        geometry = sample.geometry
        centers, radii, scores = self._search_bandwidths()
        indices = np.argsort(-scores)
        if indices.size:
            indices = indices[select_separated_indices(geometry, centers[:, indices], radii[indices])]
        centers = centers[:, indices]
        radii = radii[indices]
        p_values = np.minimum(self._count_tests() * special.ndtr(-scores[indices]), 1)
        subsample = sample.subsample_points(_MAX_COUNTED_POINTS)
        subsample_counts = geometry.build_spatial_index(subsample, balanced_tree=False).query_ball_point(
            centers.T, radii, return_length=True
        )
        point_counts = np.round(subsample_counts * sample.size / subsample.shape[1]).astype(int)
        peaks = map(
            Cluster,
            geometry.to_coordinates(centers),
            radii.tolist(),
            point_counts.tolist(),
            p_values.tolist(),
            strict=True,
        )
        return sorted(peaks, key=lambda peak: -peak.n_points)

    def _count_tests(self) -> float:
        """Return the effective number of independent tests in the support."""
        estimate = self._estimate
        scaled_volumes = (
            estimate.mesh.volumes / estimate.mesh.derivatives.bandwidth**estimate.problem.geometry.dim
        )
        support_volume = scaled_volumes[estimate.node_support_margin >= 0].sum()
        return self._tuning.tests_per_kernel_volume * max(support_volume, 1)

    def _search_bandwidths(self) -> tuple[Array, Array, Array]:
        """Run `_find_round_peaks` at the estimate's bandwidth and, if that is local, at a coarser one."""
        problem = self._estimate.problem
        field = problem.field
        start_points = problem.geometry.project_points(field.cells.points)
        problems = [problem]
        if field.bandwidth_function.is_adaptive:
            coarse_scale = field.bandwidth_function.rescale_to_median(
                field.bandwidth_function.median * self._tuning.coarse_bandwidth_factor
            )
            problems.append(replace(problem, field=replace(field, bandwidth_function=coarse_scale)))
        searches = [_find_round_peaks(problem, start_points, self._tuning) for problem in problems]
        centers, radii, scores = (np.concatenate(arrays, axis=-1) for arrays in zip(*searches, strict=True))
        return centers, radii, scores


def _find_round_peaks(
    problem: RidgeProblem, start_points: Array, tuning: PeakDetectionTuning
) -> tuple[Array, Array, Array]:
    """Return the (D, k) centers, the radii and the contrasts of the round peaks, by Newton's method."""
    no_peaks = (start_points[:, :0], np.zeros(0), np.zeros(0))
    points = start_points
    for _ in range(tuning.newton_iterations):
        points = points[:, subsample_on_grid(points, problem.scale.evaluate_at(points))]
        derivatives = problem.field(points)
        curvatures, axes = compute_eigensystem(derivatives.hessian)
        axis_gradients = np.einsum("ijn,jn->in", axes, derivatives.gradient)
        axis_steps = axis_gradients / np.maximum(-curvatures, tuning.min_newton_curvature)
        is_candidate = (curvatures[0] < 0) & (norm(axis_steps) < tuning.max_newton_step)
        is_candidate &= problem.compute_support_margin(derivatives) >= 0
        if not is_candidate.any():
            return no_peaks
        steps = np.einsum("ijn,in->jn", axes, axis_steps)
        points = problem.move_points(points[:, is_candidate], steps[:, is_candidate])
    derivatives = problem.field(points)
    curvatures = compute_eigenvalues(derivatives.hessian)
    is_peak = norm(derivatives.gradient) < tuning.gradient_tolerance
    is_peak &= curvatures[0] < np.minimum(tuning.min_curvature_ratio * curvatures[-1], 0)
    if not is_peak.any():
        return no_peaks
    points = points[:, is_peak]
    derivatives = derivatives[is_peak]
    radii = 2 * derivatives.bandwidth / np.sqrt(-curvatures[:, is_peak].mean(axis=0))
    rim_density = evaluate_on_balls(
        problem, points, tuning.rim_radius_factor * radii, lambda rim: rim.density, include_interior=False
    )
    peak_heights = derivatives.density - rim_density.min(axis=0)
    is_isotropic = np.ptp(rim_density, axis=0) < tuning.max_rim_variation * peak_heights
    scores = compute_contrast(problem, points, derivatives, tangent_dim=0)
    return points[:, is_isotropic], radii[is_isotropic], scores[is_isotropic]
