"""Binning: points are summarized on the grid cells that they occupy, so later cost is independent of n."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ridgeci_core.arrays import Array, concatenate_records, index_records, label_columns
from ridgeci_core.jit import Axes, allocate_stack_array64, jit_cached, to_contiguous_array
from ridgeci_core.parallel import parallel_map
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.symmetric import compute_trace, get_packed_indices, get_unpacking_indices

_MIN_BATCH_SIZE = 2**16
_MAX_BATCH_SIZE = 2**20
_BATCH_POINTS_PER_CELL = 8


@dataclass(frozen=True)
class BinningTuning:
    """Constants that trade the accuracy of a binned sample against its number of cells."""

    max_cell_side_2d: float = 0.25
    """Upper bound on the side of the finest cells in two dimensions, in bandwidths."""
    max_cell_side_nd: float = 0.35
    """The same bound in three or more dimensions."""
    max_anisotropy: float = 0.035
    """Upper bound on a merged cell's anisotropy times the square root of its effective count.

    In squared bandwidths, per dimension after the first.
    """


DEFAULT_BINNING_TUNING = BinningTuning()


@dataclass(frozen=True)
class BinnedSample:
    """The first two moments of the points in each of m cells. A cell with one point has zero `scatter`."""

    points: Array
    """(D, m) centers of mass."""
    weight: Array
    """(m,) total weight of each cell."""
    weight_variance: Array
    """(m,) sampling variance of `weight`."""
    ungrouped_variance: Array
    """(m,) the value of `weight_variance` without groups: the sum of the points' squared weights."""
    scatter: Array
    """(D (D + 1) / 2, m) packed covariance matrix of each cell's points."""

    @classmethod
    def from_isotropic_cells(
        cls, points: Array, weight: Array, spatial_variance: Array | float
    ) -> BinnedSample:
        """Create cells whose covariance is a multiple of the identity matrix.

        Parameters
        ----------
        points : ndarray of shape (D, m)
            The centers.
        weight : ndarray of shape (m,)
            Each cell counts as one observation of this weight.
        spatial_variance : float or ndarray of shape (m,)
            The variance along every axis.

        Returns
        -------
        BinnedSample
        """
        is_diagonal = np.equal(*get_packed_indices(len(points)))
        scatter = np.outer(is_diagonal, np.full(len(weight), spatial_variance, float))
        return cls(points, weight, weight**2, weight**2, scatter)

    def __getitem__(self, index: Array | slice) -> BinnedSample:
        return index_records(self, index)

    def merge_cells(self, cell_size: Array | float) -> tuple[BinnedSample, Array]:
        """Merge the cells onto a coarser grid, preserving total weight, center of mass and covariance.

        Parameters
        ----------
        cell_size : float or ndarray of shape (m,)
            As for `bin_points`.

        Returns
        -------
        merged : BinnedSample
        parent_indices : ndarray of shape (m,)
            The index in `merged` of each original cell.
        """
        merged, parent_indices = bin_points(
            self.points, cell_size, self.weight, self.weight_variance, self.scatter
        )
        ungrouped_variance = np.bincount(parent_indices, self.ungrouped_variance)
        return replace(merged, ungrouped_variance=ungrouped_variance), parent_indices

    def select_probe_points(self, max_count: int, weight: Array) -> tuple[Array, Array]:
        """Select cell centers by systematic sampling, in proportion to `weight`.

        Parameters
        ----------
        max_count : int
            The number of draws.
        weight : ndarray of shape (m,)

        Returns
        -------
        points : ndarray of shape (D, k)
            The k <= `max_count` distinct centers that were drawn.
        draw_counts : ndarray of shape (k,)
            The number of draws of each, which is its weight as a probe.
        """
        cumulative_weight = np.cumsum(weight)
        draw_levels = (np.arange(max_count) + 0.5) / max_count * cumulative_weight[-1]
        indices, draw_counts = np.unique(np.searchsorted(cumulative_weight, draw_levels), return_counts=True)
        return self.points[:, indices], draw_counts

    def coarsen_cells(
        self, bandwidth: Array | float, geometry: Geometry, tuning: BinningTuning = DEFAULT_BINNING_TUNING
    ) -> BinnedSample:
        """Merge cells as far as `bandwidth` allows, except into heavy anisotropic cells, as on a fault.

        Kernel sums treat cells as isotropic. The resulting error, in standard errors, is proportional to
        the square root of a cell's effective count times the anisotropic part of its covariance.

        Parameters
        ----------
        bandwidth : float or ndarray of shape (m,)
        geometry : Geometry
        tuning : BinningTuning

        Returns
        -------
        BinnedSample
        """
        dim = geometry.dim
        merged, parent_indices = self.merge_cells(2 * compute_cell_side(bandwidth, geometry, tuning))
        tolerance = np.empty(len(merged.weight))
        tolerance[parent_indices] = tuning.max_anisotropy * (dim - 1) * bandwidth**2
        squared_norm = (merged.scatter[get_unpacking_indices(len(self.points))] ** 2).sum(axis=(0, 1))
        squared_anisotropy = squared_norm - compute_trace(merged.scatter) ** 2 / dim
        is_isotropic = squared_anisotropy * merged.weight**2 / merged.weight_variance < tolerance**2
        return concatenate_records(merged[is_isotropic], self[~is_isotropic[parent_indices]])


def compute_cell_side(
    bandwidth: Array | float, geometry: Geometry, tuning: BinningTuning = DEFAULT_BINNING_TUNING
) -> Array:
    """Return the side of the finest cells for `bandwidth`.

    The estimate uses cells of twice this side wherever `BinnedSample.coarsen_cells` accepts them.

    Parameters
    ----------
    bandwidth : float or ndarray
    geometry : Geometry
    tuning : BinningTuning

    Returns
    -------
    ndarray
        Powers of two times the base length, with the shape and unit of `bandwidth`.
    """
    max_side = tuning.max_cell_side_nd if geometry.dim > 2 else tuning.max_cell_side_2d
    return geometry.floor_to_octave(max_side * bandwidth)


def bin_points_in_batches(
    points: Array, cell_size: Array | float, weight: Array | None = None, weight_variance: Array | None = None
) -> BinnedSample:
    """Bin any number of `points` in parallel batches, which fit the CPU cache if there are few cells.

    Parameters
    ----------
    points, weight, weight_variance
        As for `bin_points`.
    cell_size : float

    Returns
    -------
    BinnedSample
    """

    def bin_batch(start: int, batch_size: int) -> BinnedSample:
        rows = slice(start, start + batch_size)
        batch_weight = None if weight is None else weight[rows]
        batch_variance = None if weight_variance is None else weight_variance[rows]
        return bin_points(points[:, rows], cell_size, batch_weight, batch_variance)[0]

    batches = [bin_batch(0, _MIN_BATCH_SIZE)]
    batch_size = min(max(_MIN_BATCH_SIZE, _BATCH_POINTS_PER_CELL * len(batches[0].weight)), _MAX_BATCH_SIZE)
    batch_starts = range(_MIN_BATCH_SIZE, points.shape[1], batch_size)
    for batch in parallel_map(partial(bin_batch, batch_size=batch_size), batch_starts):
        batches.append(batch)
        unmerged_cell_count = sum(len(unmerged.weight) for unmerged in batches[1:])
        if unmerged_cell_count > max(len(batches[0].weight), _MAX_BATCH_SIZE):
            batches = [concatenate_records(*batches).merge_cells(cell_size)[0]]
    return concatenate_records(*batches).merge_cells(cell_size)[0] if len(batches) > 1 else batches[0]


def bin_points(
    points: Array,
    cell_size: Array | float,
    weight: Array | None = None,
    weight_variance: Array | None = None,
    scatter: Array | None = None,
) -> tuple[BinnedSample, Array]:
    """Summarize `points` on a cubic grid.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    cell_size : float or ndarray of shape (n,)
        The side of the cells. The ratios of per-point sizes must be powers of two.
    weight : ndarray of shape (n,), optional
        The default is 1.
    weight_variance : ndarray of shape (n,), optional
        The sampling variance of each weight. The default is the squared weight.
    scatter : ndarray of shape (D (D + 1) / 2, n), optional
        Packed covariances, if the points are themselves cells.

    Returns
    -------
    cells : BinnedSample
        Sorted along the first axis.
    cell_indices : ndarray of shape (n,)
        The index in `cells` of each point.
    """
    dim = len(points)
    grid_index = np.floor(points * (1 / cell_size))
    keys = list(grid_index)
    if np.ndim(cell_size):
        size_ratio = cell_size / np.min(cell_size)
        keys = [grid_index[0] * size_ratio, np.log2(size_ratio), *grid_index[1:]]
    cell_indices, cell_count = label_columns(keys, sort=True)
    moments = np.zeros((2 + dim + len(get_packed_indices(dim)[0]), cell_count))
    _accumulate_moments(
        moments,
        np.empty(cell_count, np.uintp),
        cell_indices,
        to_contiguous_array(points),
        to_contiguous_array(cell_size),
        to_contiguous_array(() if weight is None else weight),
        to_contiguous_array(() if weight_variance is None else weight_variance),
        np.empty((0, 0)) if scatter is None else to_contiguous_array(scatter),
        (0,) * dim,
    )
    return BinnedSample(
        moments[2 : 2 + dim], moments[0], moments[1], moments[1], moments[2 + dim :]
    ), cell_indices


@jit_cached
def _accumulate_moments(
    moments: Array,
    representatives: Array,
    cell_indices: Array,
    points: Array,
    cell_size: Array,
    weight: Array,
    weight_variance: Array,
    scatter: Array,
    axes: Axes,
) -> None:
    """Fill each column of `moments` with a cell's weight, weight variance, center and packed covariance.

    Moments are summed about the cell's corner in units of its side, which keeps them accurate far from the
    origin. `representatives` is workspace for one point index per cell. An omitted argument is empty.
    """
    dim = len(axes)
    offset = allocate_stack_array64(1, dim)
    for point in range(len(cell_indices)):
        cell = np.uintp(cell_indices[point])
        point_weight = weight[point] if len(weight) else 1.0
        inverse_size = 1 / cell_size[point if len(cell_size) > 1 else 0]
        representatives[cell] = point
        moments[0, cell] += point_weight
        moments[1, cell] += weight_variance[point] if len(weight_variance) else point_weight * point_weight
        for i in range(dim):
            offset[0, i] = points[i, point] * inverse_size - np.floor(points[i, point] * inverse_size)
            moments[2 + i, cell] += point_weight * offset[0, i]
        entry = 0
        for i in range(dim):
            for j in range(i, dim):
                point_scatter = scatter[entry, point] * inverse_size * inverse_size if len(scatter) else 0.0
                moments[2 + dim + entry, cell] += point_weight * (offset[0, i] * offset[0, j] + point_scatter)
                entry += 1

    # Convert the raw sums to centers and covariances, in the unit of `points`.
    for k in range(len(representatives)):
        representative = representatives[k]
        size = cell_size[representative] if len(cell_size) > 1 else cell_size[0]
        for i in range(dim):
            offset[0, i] = moments[2 + i, k] / moments[0, k]
            moments[2 + i, k] = (np.floor(points[i, representative] * (1 / size)) + offset[0, i]) * size
        row = 2 + dim
        for i in range(dim):
            for j in range(i, dim):
                covariance = moments[row, k] / moments[0, k] - offset[0, i] * offset[0, j]
                moments[row, k] = covariance * size * size
                row += 1
