"""Gaussian kernel sums with their first two derivatives.

Each cell of a binned sample is a *source*: one Gaussian, widened by the cell's scatter. For a source with
precision a, at an offset of u bandwidths from a *target* point, the gradient of the log kernel is a u. The
gradient of the log density is the kernel-weighted mean of a u. Its Hessian is the covariance of a u minus the
mean precision times the identity.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.kd_tree import NODE_START, NODE_STOP, FlatKDTree, build_kd_tree, find_sources_in_range
from ridgeci_core.jit import Axes, allocate_stack_array, exp2, f32, jit_cached, jit_inline
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.symmetric import compute_trace

WEIGHT_ROW, COUNT_ROW, UNGROUPED_COUNT_ROW, GRADIENT_ROW = range(4)
"""Rows of the output of `KernelSum.fill_sums`. The gradient has D rows, and the packed Hessian follows it."""
_TARGET_LEAF_SIZE = 32  # points
_TARGET_LEAF_SIDE = 5.0  # bandwidths
_SOURCE_LEAF_SIZE = 32
_SOURCE_LEAF_SIDE = 6.0
_VECTOR_LANES = 16  # float32 values in the widest SIMD register
_EXPONENT_BIAS = 72.0  # added to every base-2 exponent, so that kernel values use the whole float32 range


@dataclass(frozen=True)
class KernelSumTuning:
    """Constants that decide where each source's kernel is truncated."""

    min_cutoff_radius: float = 4.8
    """The cutoff radius of a light source, in bandwidths."""
    light_weight_quantile: float = 0.05
    """The fraction of the total weight in sources below the reference weight of the sparse regions."""


DEFAULT_KERNEL_SUM_TUNING = KernelSumTuning()


def compute_cutoff_radii(
    weight: Array, min_radius: float, tuning: KernelSumTuning = DEFAULT_KERNEL_SUM_TUNING
) -> Array:
    """Return the distance at which each source contributes as little as a light source does at `min_radius`.

    A source's contribution is proportional to its weight. It is compared with the noise in the sparse parts
    of the support, which is proportional to the square root of the weight there.

    Parameters
    ----------
    weight : ndarray of shape (m,)
    min_radius : float
        In bandwidths.
    tuning : KernelSumTuning

    Returns
    -------
    ndarray of shape (m,)
        In bandwidths, and at least `min_radius`.
    """
    sorted_weight = np.sort(weight)
    light_index = sorted_weight.cumsum().searchsorted(tuning.light_weight_quantile * weight.sum())
    light_weight = max(sorted_weight[light_index], 1)
    return np.sqrt(min_radius**2 + 2 * np.log(np.maximum(weight / np.sqrt(light_weight), 1)))


class KernelSum:
    """The Gaussian kernel sum of a binned sample, for target bandwidths close to a nominal one.

    Parameters
    ----------
    cells : BinnedSample
        The sources.
    bandwidth : float
        The nominal bandwidth, in the geometry's unit.
    geometry : Geometry
    max_bandwidth_ratio : float
        The maximum ratio between a target's bandwidth and `bandwidth`.
    tuning : KernelSumTuning

    Attributes
    ----------
    total_weight : float
        The sum of the weights of `cells`.
    """

    def __init__(
        self,
        cells: BinnedSample,
        bandwidth: float,
        geometry: Geometry,
        max_bandwidth_ratio: float = 1.0,
        tuning: KernelSumTuning = DEFAULT_KERNEL_SUM_TUNING,
    ) -> None:
        self._bandwidth = bandwidth
        self._geometry = geometry
        self.total_weight = cells.weight.sum()

        cutoff_radii = compute_cutoff_radii(cells.weight, tuning.min_cutoff_radius, tuning)
        max_distance = max_bandwidth_ratio * bandwidth * cutoff_radii.max()
        points, cell_indices = geometry.compute_periodic_images(
            geometry.project_points(cells.points), max_distance
        )
        self._sources = build_kd_tree(
            points / bandwidth, cutoff_radii[cell_indices], _SOURCE_LEAF_SIZE, _SOURCE_LEAF_SIDE
        )

        max_weight = cells.weight.max()
        precision = 1 / (1 + compute_trace(cells.scatter) / (geometry.dim * bandwidth**2))
        log2_peak = (
            np.log2(cells.weight / max_weight) + geometry.dim / 2 * np.log2(precision) + _EXPONENT_BIAS
        )
        variance_ratio = cells.weight_variance / cells.weight
        ungrouped_ratio = cells.ungrouped_variance / cells.weight
        parameters = np.stack([log2_peak, precision, variance_ratio, ungrouped_ratio], axis=1, dtype=f32)
        self._source_parameters = parameters[cell_indices].take(self._sources.order, axis=0)
        self._weight_unit = float(max_weight * 2**-_EXPONENT_BIAS)

    def build_target_tree(self, points: Array, bandwidth: Array) -> FlatKDTree:
        """Group (D, n) `points`, each with its entry of the (n,) `bandwidth`, into leaves for `fill_sums`."""
        scaled_points = self._geometry.wrap_points(points) / self._bandwidth
        return build_kd_tree(scaled_points, bandwidth / self._bandwidth, _TARGET_LEAF_SIZE, _TARGET_LEAF_SIDE)

    def fill_sums(self, output: Array, targets: FlatKDTree, leaves: Array) -> None:
        """Write the kernel sums of the targets in `leaves` to their columns of `output`.

        Parameters
        ----------
        output : ndarray of shape (GRADIENT_ROW + D + D (D + 1) / 2, n)
            Receives the weight under a kernel whose peak is 1, both effective counts, and the log
            derivatives along the embedding's axes. All are zero beyond the cutoff radius of every source.
        targets : FlatKDTree
            From `build_target_tree`. Its `order` gives the column of each target.
        leaves : ndarray of shape (k,)
            Node indices in `targets`.
        """
        _fill_sums(
            output,
            targets,
            leaves,
            self._sources,
            self._source_parameters,
            self._weight_unit,
            np.empty(len(self._source_parameters), np.uintp),
            (0,) * len(targets.points),
        )


@jit_cached
def _fill_sums(
    output: Array,
    targets: FlatKDTree,
    leaves: Array,
    sources: FlatKDTree,
    source_parameters: Array,
    weight_unit: float,
    candidates: Array,
    axes: Axes,
) -> None:
    """Implement `KernelSum.fill_sums`. `candidates` is workspace for one index per source.

    Positions are stored relative to a leaf's first target, so that float32 resolves them.
    """
    dim = len(axes)
    hessian_row = GRADIENT_ROW + dim
    precision_row = hessian_row + dim * (dim + 1) // 2
    sums = allocate_stack_array(precision_row + 1, _TARGET_LEAF_SIZE)
    x = allocate_stack_array(dim + 1, _TARGET_LEAF_SIZE)  # target positions, then their inverse bandwidths
    y = allocate_stack_array(1, dim)  # the position of one source
    for leaf in leaves:
        start = targets.nodes[leaf, NODE_START]
        target_count = targets.nodes[leaf, NODE_STOP] - start
        for lane in range(_TARGET_LEAF_SIZE):
            target = start + lane * (lane < target_count)  # unused lanes repeat the first target
            x[dim, lane] = 1 / targets.radii[target]
            for k in range(dim):
                x[k, lane] = targets.points[k, target] - targets.points[k, start]
            for row in range(precision_row + 1):
                sums[row, lane] = 0

        lane_count = (target_count + _VECTOR_LANES - 1) // _VECTOR_LANES * _VECTOR_LANES
        for k in range(find_sources_in_range(candidates, sources, targets, leaf, axes)):
            source = candidates[k]
            for i in range(dim):
                y[0, i] = sources.points[i, source] - targets.points[i, start]
            parameters = (
                source_parameters[source, 0],
                source_parameters[source, 1],
                source_parameters[source, 2],
                source_parameters[source, 3],
                f32(sources.radii[source] ** 2),
            )
            for lane in range(lane_count):
                _accumulate_source(sums, lane, x, y, parameters, axes)

        for lane in range(target_count):
            column = targets.order[start + lane]
            total = np.float64(sums[WEIGHT_ROW, lane])
            inverse_total = 1 / (total + 1e-300)
            output[WEIGHT_ROW, column] = total * weight_unit
            for count_row in (COUNT_ROW, UNGROUPED_COUNT_ROW):
                mean_variance_ratio = sums[count_row, lane] * inverse_total + 1e-300
                output[count_row, column] = total * weight_unit / mean_variance_ratio
            row = hessian_row
            for i in range(dim):
                gradient = sums[GRADIENT_ROW + i, lane] * inverse_total
                output[GRADIENT_ROW + i, column] = gradient
                for j in range(i, dim):
                    central_moment = sums[row, lane] - gradient * sums[GRADIENT_ROW + j, lane]
                    output[row, column] = (
                        central_moment - (i == j) * sums[precision_row, lane]
                    ) * inverse_total
                    row += 1


@jit_inline
def _accumulate_source(
    sums: Array, lane: int, x: Array, y: Array, parameters: tuple[f32, ...], axes: Axes
) -> None:
    """Add the source at `y` to the `sums` of the target in column `lane` of `x`."""
    log2_peak, precision, variance_ratio, ungrouped_ratio, squared_cutoff = parameters
    dim = len(axes)
    squared_distance = f32(0)
    for k in range(dim):
        squared_distance += ((y[0, k] - x[k, lane]) * x[dim, lane]) ** 2
    kernel = exp2(log2_peak - f32(0.5 / np.log(2)) * precision * squared_distance)
    # Truncating per target makes its sums independent of the other targets in the leaf.
    kernel = kernel if squared_distance < squared_cutoff else f32(0)
    sums[WEIGHT_ROW, lane] += kernel
    sums[COUNT_ROW, lane] += kernel * variance_ratio
    sums[UNGROUPED_COUNT_ROW, lane] += kernel * ungrouped_ratio
    sums[GRADIENT_ROW + dim + dim * (dim + 1) // 2, lane] += kernel * precision
    row = GRADIENT_ROW + dim
    for i in range(dim):
        kernel_gradient = kernel * (precision * ((y[0, i] - x[i, lane]) * x[dim, lane]))
        sums[GRADIENT_ROW + i, lane] += kernel_gradient
        for j in range(dim):
            if j >= i:
                sums[row, lane] += kernel_gradient * (precision * ((y[0, j] - x[j, lane]) * x[dim, lane]))
                row += 1
