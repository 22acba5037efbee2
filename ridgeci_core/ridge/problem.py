"""The ridge problem: a density estimate, the requested type of ridge, and the support to search."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, clip_below, compute_weighted_quantile, dot, subsample_on_grid
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.ridge.nonridgeness import Nonridgeness, compute_nonridgeness, select_hessian
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.lattice import MESH_SPACING, require_mesh_within_limit
from ridgeci_core.symmetric import compute_eigensystem, compute_eigenvalues

MIN_EFFECTIVE_COUNT = 2.0
"""The default minimum number of independent points or groups under the kernel, wherever data are required."""


@dataclass(frozen=True)
class SupportTuning:
    """Tuning constants of the support, and of the seed points from which the mesh grows."""

    min_effective_count: float = MIN_EFFECTIVE_COUNT
    """The minimum number of independent points or groups under the kernel, in the automatic support."""
    max_data_distance: float = 1.25
    """The maximum distance to those points, in bandwidths. It excludes the tails of distant points."""
    max_seed_count: int = 5000
    """The maximum number of seed points beyond three dimensions."""
    seed_count_fraction: float = 0.75
    """The fraction of `min_effective_count` that a seed point needs, in the automatic support."""
    seed_density_fraction: float = 0.8
    """The fraction of the density floor that a seed point needs, if there is a floor."""
    floor_tolerance: float = 1e-4
    """The relative amount by which the density floor is lowered.

    All isolated points have the same density, and rounding error must not decide which are in the support.
    """


DEFAULT_SUPPORT_TUNING = SupportTuning()


@dataclass(frozen=True, eq=False)
class RidgeProblem:
    """All inputs that define a ridge and its support.

    Attributes
    ----------
    field : KernelDensityEstimate
        The density estimate.
    ridge_dim : int
        The dimension of the ridge: 1 for filaments, 2 for walls.
    log_density : bool
        Whether the ridge is that of the log density or of the plain density.
    min_density : float or None
        The density floor, at which the support ends. With None, the support is automatic: it ends where the
        data become insufficient, as `tuning` defines.
    seed_points : (D, k) array
        Data points inside or near the support.
    support_slack : float
        An extension of the support, in units of log density.
    tuning : SupportTuning
        The constants of the automatic support.
    """

    field: KernelDensityEstimate
    ridge_dim: int
    log_density: bool
    min_density: float | None
    seed_points: Array
    support_slack: float = 0.0
    tuning: SupportTuning = DEFAULT_SUPPORT_TUNING

    @property
    def geometry(self) -> Geometry:
        """The geometry of the density estimate."""
        return self.field.geometry

    @property
    def scale(self) -> BandwidthFunction:
        """The bandwidth function of the density estimate."""
        return self.field.bandwidth_function

    @property
    def has_large_mesh(self) -> bool:
        """Whether the support is automatic or the bandwidth local. The mesh then covers mostly noise."""
        return self.min_density is None or self.scale.is_adaptive

    def compute_nonridgeness(self, derivatives: Derivatives) -> Nonridgeness:
        """Compute the nonridgeness from `derivatives`, for this problem's type of ridge.

        Parameters
        ----------
        derivatives : Derivatives
            Of any trailing shape.

        Returns
        -------
        Nonridgeness
        """
        return compute_nonridgeness(derivatives, self.ridge_dim, self.log_density)

    def compute_eigensystem(self, derivatives: Derivatives) -> tuple[Array, Array]:
        """Compute the eigenvalues and eigenvectors of the Hessian that defines the ridge.

        Parameters
        ----------
        derivatives : Derivatives
            Of any trailing shape.

        Returns
        -------
        eigenvalues : (d, ...) array
            In descending order.
        eigenvectors : (d, d, ...) array
            In the tangent frame. The first axis matches that of `eigenvalues`.
        """
        return compute_eigensystem(select_hessian(derivatives, self.log_density))

    def compute_support_margin(self, derivatives: Derivatives) -> Array:
        """Compute a continuous function that is nonnegative inside the support and negative outside.

        Parameters
        ----------
        derivatives : Derivatives
            The derivatives at n points.

        Returns
        -------
        (n,) array
            In units of log density.
        """
        if self.min_density is not None:
            margin = _compute_clipped_log(derivatives.density / self.min_density)
        else:
            count_margin = _compute_clipped_log(derivatives.effective_count / self.tuning.min_effective_count)
            convexity = clip_below(
                compute_eigenvalues(derivatives.hessian)[0], 0
            )  # positive between two point sets
            gradient_norm_squared = dot(derivatives.gradient, derivatives.gradient)
            distance_margin = (self.tuning.max_data_distance**2 - gradient_norm_squared - convexity / 2) / 2
            margin = np.minimum(count_margin, distance_margin)
        return np.minimum(margin + self.support_slack, _compute_clipped_log(derivatives.window_coverage))

    def move_points(self, points: Array, vectors: Array) -> Array:
        """Move `points` by the tangent `vectors`.

        Parameters
        ----------
        points : (D, n) array
            In the embedding.
        vectors : (d, n) array
            In the tangent frames of `points`, in local bandwidths.

        Returns
        -------
        (D, n) array
        """
        return self.geometry.project_points(
            points + self.scale.evaluate_at(points) * self.geometry.embed_vectors(points, vectors)
        )


def make_ridge_problem(
    field: KernelDensityEstimate,
    ridge_dim: int,
    log_density: bool,
    floor_quantile: float | None,
    tuning: SupportTuning = DEFAULT_SUPPORT_TUNING,
) -> RidgeProblem:
    """Define the ridge problem for `field`, with its support and seed points.

    Parameters
    ----------
    field : KernelDensityEstimate
        The density estimate.
    ridge_dim : int
        The dimension of the ridge.
    log_density : bool
        Whether the ridge is that of the log density or of the plain density.
    floor_quantile : float or None
        The quantile of the density at the sample points that is the density floor (section 3.8). None selects
        the automatic support.
    tuning : SupportTuning
        The constants of the support and of its seed points.

    Returns
    -------
    RidgeProblem

    Raises
    ------
    ValueError
        If the bandwidth is so small that the lattice would exceed its size limit.
    """
    dim = field.geometry.dim
    scale = field.bandwidth_function
    points = field.cells.points
    weights = field.cells.weight
    if dim <= 3:
        occupied_block_count = len(subsample_on_grid(points, 3 * scale.max_bandwidth))
        require_mesh_within_limit(occupied_block_count * (3 / MESH_SPACING[dim]) ** dim / 2, scale.median)
    elif len(weights) > tuning.max_seed_count:  # no lattice grows from the seeds, so a subsample suffices
        points, weights = field.cells.select_probe_points(tuning.max_seed_count, weights)
    points = field.geometry.project_points(points)

    if floor_quantile is None:
        seed_points = _select_seed_points(field, points, weights, tuning)
        return RidgeProblem(field, ridge_dim, log_density, None, seed_points, tuning=tuning)
    density = field.compute_density(points)
    min_density = compute_weighted_quantile(density, weights, floor_quantile)
    min_density *= 1 - tuning.floor_tolerance
    seed_points = points[:, density >= min_density * tuning.seed_density_fraction]
    return RidgeProblem(field, ridge_dim, log_density, min_density, seed_points, tuning=tuning)


def _select_seed_points(
    field: KernelDensityEstimate, points: Array, weights: Array, tuning: SupportTuning
) -> Array:
    """Subsample `points` for the automatic support. With a constant bandwidth, drop the isolated ones."""
    dim = field.geometry.dim
    indices = subsample_on_grid(points, MESH_SPACING.get(dim, 1.0) * field.bandwidth_function.max_bandwidth)
    points = points[:, indices]
    if field.bandwidth_function.is_adaptive:
        return points
    # A bin whose own effective count is sufficient needs no kernel sum.
    counts = (weights**2 / field.cells.weight_variance)[indices] if dim <= 3 else np.zeros(len(indices))
    needs_kernel_sum = counts < tuning.min_effective_count
    counts[needs_kernel_sum] = field(points[:, needs_kernel_sum]).effective_count
    min_count = min(tuning.seed_count_fraction * tuning.min_effective_count, counts.max())
    return points[:, counts >= min_count]


def _compute_clipped_log(ratio: Array) -> Array:
    return np.log(clip_below(ratio, 1e-30))
