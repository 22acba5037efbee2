"""Kernel sums with a separate bandwidth for each target, from sources binned for each octave."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.field.bandwidth_function import BandwidthFunction, group_by_octave
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.kernel import COUNT_ROW, GRADIENT_ROW, UNGROUPED_COUNT_ROW, WEIGHT_ROW, KernelSum
from ridgeci_core.parallel import parallel_map
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.symmetric import get_packed_indices, get_unpacking_indices

_TARGETS_PER_TASK = 4000
_LEAF_OVERHEAD = 10  # the fixed cost of a leaf, in targets
_MAX_SERIAL_TARGETS = 3000  # up to this many targets, the thread pool gains nothing


class MultiscaleKernelSum:
    """Kernel sums at arbitrary bandwidths, from one lazily built `KernelSum` per octave (*scale level*).

    Parameters
    ----------
    make_sources : callable
        Returns the `BinnedSample` of sources for the nominal bandwidth of a scale level.
    bandwidth_function : BandwidthFunction
        Determines the scale levels. A constant bandwidth has only one.
    geometry : Geometry
    normalization : float, optional
        The divisor of the sums. The default is the total weight of the sources.
    """

    def __init__(
        self,
        make_sources: Callable[[float], BinnedSample],
        bandwidth_function: BandwidthFunction,
        geometry: Geometry,
        normalization: float | None = None,
    ) -> None:
        self._make_sources = make_sources
        self._bandwidth_function = bandwidth_function
        self._geometry = geometry
        self._normalization = normalization
        self._scale_levels: dict[float, KernelSum] = {}

    def __call__(self, points: Array, bandwidth: Array) -> Derivatives:
        """Evaluate the density and its log derivatives at `points`.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        bandwidth : ndarray of shape (n,)

        Returns
        -------
        Derivatives
            With infinite `window_coverage`.
        """
        geometry = self._geometry
        embedding_dim = len(points)
        sums, density = self._compute_sums(points, bandwidth)
        gradient = sums[GRADIENT_ROW : GRADIENT_ROW + embedding_dim]
        hessian = sums[GRADIENT_ROW + embedding_dim :]
        window_coverage = np.full(len(bandwidth), np.inf)
        derivatives = Derivatives(
            bandwidth, density, sums[COUNT_ROW], sums[UNGROUPED_COUNT_ROW], window_coverage, gradient, hessian
        )
        frames = geometry.compute_tangent_frames(points)
        if frames is None:
            return derivatives
        # On a sphere, the intrinsic Hessian has a curvature term proportional to the radial derivative.
        hessian[get_unpacking_indices(embedding_dim).diagonal()] -= (
            dot(gradient, points) * bandwidth / geometry.radius**2
        )
        return derivatives.rotate_frame(frames)

    def compute_density(self, points: Array, bandwidth: Array) -> Array:
        """Return the (n,) density at (D, n) `points`, each smoothed with its entry of `bandwidth`."""
        return self._compute_sums(points, bandwidth)[1]

    def _compute_sums(self, points: Array, bandwidth: Array) -> tuple[Array, Array]:
        """Return the output of `KernelSum.fill_sums` for all `points`, and the normalized density."""
        embedding_dim, point_count = points.shape
        sums = np.empty(
            (GRADIENT_ROW + embedding_dim + len(get_packed_indices(embedding_dim)[0]), point_count)
        )
        normalization = np.empty(point_count)
        all_indices = np.arange(point_count)

        def make_tasks(octave: tuple[float, Array | slice]) -> list[Callable[[], None]]:
            level_bandwidth, indices = octave
            kernel_sum = self._get_scale_level(level_bandwidth)
            normalization[indices] = self._normalization or kernel_sum.total_weight
            targets = kernel_sum.build_target_tree(points[:, indices], bandwidth[indices])
            targets = targets._replace(order=all_indices[indices][targets.order])
            leaf_batches = targets.split_leaves(_TARGETS_PER_TASK, _LEAF_OVERHEAD)
            return [partial(kernel_sum.fill_sums, sums, targets, leaves) for leaves in leaf_batches]

        octave_groups = group_by_octave(bandwidth, self._bandwidth_function)
        is_large = point_count > _MAX_SERIAL_TARGETS
        tasks_by_octave = parallel_map(
            make_tasks, octave_groups, use_pool=is_large and len(octave_groups) > 1
        )
        tasks = [task for octave_tasks in tasks_by_octave for task in octave_tasks]
        list(parallel_map(call, tasks, use_pool=is_large and len(tasks) > 1))

        # The von Mises-Fisher correction to the Gaussian's integral is 1 in flat space.
        sphere_correction = -np.expm1(-2 * (self._geometry.radius / bandwidth) ** 2)
        kernel_integral = (2 * np.pi * bandwidth**2) ** (self._geometry.dim / 2) * sphere_correction
        return sums, sums[WEIGHT_ROW] / (normalization * kernel_integral)

    def _get_scale_level(self, bandwidth: float) -> KernelSum:
        """Return the `KernelSum` for the nominal `bandwidth`. If threads race to build it, the first wins."""
        if bandwidth not in self._scale_levels:
            sources = self._make_sources(bandwidth)
            kernel_sum = KernelSum(
                sources, bandwidth, self._geometry, self._bandwidth_function.max_octave_ratio
            )
            self._scale_levels.setdefault(bandwidth, kernel_sum)
        return self._scale_levels[bandwidth]
