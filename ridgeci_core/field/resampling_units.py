"""Resampling units: the independent parts of a sample, whose weights a bootstrap replicate redraws.

Independent points that share a cell form one unit, so the cost of a replicate does not depend on n. A group
that spans several cells is a separate unit.

Each cell is represented by one or two *sigma points*. A *fragment* is the part of one group that is assigned
to one sigma point.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, dot, find_first_indices, label_columns
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.sample.sample import Sample
from ridgeci_core.symmetric import compute_eigensystem

_MINOR_AXIS_TILT = 1e-3
_SIDE_TOLERANCE = 1e-8  # in bandwidths; above the rounding error of a cell's center


@dataclass(frozen=True)
class ResamplingUnitTuning:
    """Constants of `make_resampling_units`."""

    min_split_count: float = 1.5
    """A cell has two sigma points if its effective number of observations exceeds this, and otherwise one."""
    grid_shift_count: int = 4
    """The number of shifted grids over which the nearby weight of a fragment's group is averaged."""
    level_radius: float = 2
    """With an adaptive bandwidth, each power of two includes the fragments within this many octaves."""


DEFAULT_RESAMPLING_UNIT_TUNING = ResamplingUnitTuning()


@dataclass(frozen=True)
class ResamplingUnits:
    """Weighted sigma points that represent the sample, and the sampling distribution of their weights.

    There is one unit for each of the m sigma points, and one for each of the g groups that span several.
    """

    points: Array
    """(D, m) sigma points."""
    weight: Array
    """(m,) total weight at each sigma point."""
    effective_counts: Array
    """(m + g,) effective number of independent observations in each unit, with the groups last."""
    weight_std: Array
    """(m,) change in each sigma point's weight when its own unit changes by one standard deviation."""
    group_weights: sparse.csr_array | None = None
    """(m, g) the same change for each spanning group, which is its weight there; None without groups."""


def make_resampling_units(
    sample: Sample,
    cells: BinnedSample,
    cell_indices: Array | None,
    bandwidth_function: BandwidthFunction,
    tuning: ResamplingUnitTuning = DEFAULT_RESAMPLING_UNIT_TUNING,
) -> tuple[ResamplingUnits, Array | None]:
    """Build the resampling units of `sample` on `cells`.

    Parameters
    ----------
    sample : Sample
    cells : BinnedSample
        The binned `sample`.
    cell_indices : ndarray of shape (n,), or None
        The cell of each sample point. Required only if `sample` has groups.
    bandwidth_function : BandwidthFunction
    tuning : ResamplingUnitTuning

    Returns
    -------
    units : ResamplingUnits
    variance_inflation : ndarray or None
        With groups, the ratio of weight variance to weight for each of `cells`.
    """
    points, point_cells, minor_axes = _make_sigma_points(cells, sample.geometry.dim, tuning)
    point_count = len(point_cells)
    if sample.groups is None or cell_indices is None:
        points_per_cell = np.bincount(point_cells)[point_cells]
        weight = cells.weight[point_cells] / points_per_cell
        weight_variance = cells.weight_variance[point_cells] / points_per_cell
        return _make_independent_units(points, weight, weight_variance), None

    # Each row goes to the sigma point on its side of the cell, which preserves a track's lateral offset.
    is_upper = (
        dot(sample.points - cells.points.take(cell_indices, axis=1), minor_axes.take(cell_indices, axis=1))
        > _SIDE_TOLERANCE * bandwidth_function.min_bandwidth
    )
    first_point_of_cell = np.flatnonzero(np.diff(point_cells, prepend=-1))
    row_points = first_point_of_cell[cell_indices] + is_upper
    row_fragments, fragment_count = label_columns([sample.groups, row_points], sort=True)
    first_rows = find_first_indices(row_fragments, fragment_count)
    fragment_groups = sample.groups[first_rows]
    fragment_points = row_points[first_rows]
    fragment_weight = np.bincount(row_fragments, sample.weights).astype(float)

    # A group with a single fragment is pooled into the unit of its sigma point.
    is_pooled = np.bincount(fragment_groups)[fragment_groups] == 1
    pooled_weight = np.bincount(fragment_points[is_pooled], fragment_weight[is_pooled], point_count)
    pooled_variance = np.bincount(fragment_points[is_pooled], fragment_weight[is_pooled] ** 2, point_count)
    pooled_units = _make_independent_units(points, pooled_weight, pooled_variance)

    group_columns, spanning_group_count = label_columns([fragment_groups[~is_pooled]], sort=True)
    group_weights = sparse.csr_array(
        (fragment_weight[~is_pooled], (fragment_points[~is_pooled], group_columns)),
        shape=(point_count, spanning_group_count),
        dtype=np.float32,
    )
    units = ResamplingUnits(
        points,
        np.bincount(fragment_points, fragment_weight, point_count),
        np.r_[pooled_units.effective_counts, np.ones(spanning_group_count)],
        pooled_units.weight_std,
        group_weights,
    )

    if bandwidth_function.is_adaptive:
        base_length = sample.geometry.base_length
        fragment_bandwidth = bandwidth_function.evaluate_at(sample.geometry.project_points(points))[
            fragment_points
        ]
        same_group_weight = _interpolate_same_group_weight(
            points[:, fragment_points] / base_length,
            fragment_bandwidth / base_length,
            fragment_groups,
            fragment_weight,
            tuning,
        )
    else:
        same_group_weight = _compute_same_group_weight(
            points[:, fragment_points] / bandwidth_function.median, fragment_groups, fragment_weight, tuning
        )
    cell_variance = np.bincount(point_cells[fragment_points], fragment_weight * same_group_weight)
    return units, cell_variance / cells.weight


def _make_independent_units(points: Array, weight: Array, weight_variance: Array) -> ResamplingUnits:
    """Return one unit for each of `points`, with no spanning groups."""
    effective_counts = weight**2 / np.maximum(weight_variance, 1e-300)
    return ResamplingUnits(points, weight, effective_counts, np.sqrt(weight_variance).astype(np.float32))


def _make_sigma_points(
    cells: BinnedSample, dim: int, tuning: ResamplingUnitTuning
) -> tuple[Array, Array, Array]:
    """Represent each cell by two points that match its mean and its variance along every principal axis.

    Centers alone would lose the scatter across a thin filament, which is the noise that displaces its ridge.
    A cell with too few observations keeps its center as its only point.

    Returns the (D, m) points, the cell index of each, and each cell's minor axis (zero if it is not split).
    """
    is_split = cells.weight**2 > tuning.min_split_count * cells.weight_variance
    variances, principal_axes = compute_eigensystem(cells.scatter[:, is_split])
    # The signs decide which point gets which random draw, so rounding error must not decide them.
    principal_axes *= np.where(principal_axes.sum(axis=1, keepdims=True) < 0, -1, 1)
    # Cycling through the sign patterns cancels the correlation between axes that each pair introduces.
    signs = 1 - 2 * ((np.arange(is_split.sum()) >> np.arange(dim)[:, None]) & 1)
    signs[-1] = 1
    signed_std = signs * np.sqrt(variances[:dim].clip(0))
    offsets, minor_axes = np.zeros((2, *cells.points.shape))
    offsets[:, is_split] = np.einsum("kn,kin->in", signed_std, principal_axes[:dim])
    # The tilt separates rows that lie on the major axis, as those of a cell with two rows do.
    minor_axes[:, is_split] = principal_axes[dim - 1] + _MINOR_AXIS_TILT * signs[0] * principal_axes[0]
    point_cells = np.repeat(np.arange(len(is_split)), 1 + is_split)
    offset_signs = np.where(np.diff(point_cells, prepend=-1), -1, 1)
    return cells.points[:, point_cells] + offset_signs * offsets[:, point_cells], point_cells, minor_axes


def _interpolate_same_group_weight(
    points: Array, bandwidth: Array, groups: Array, weight: Array, tuning: ResamplingUnitTuning
) -> Array:
    """Interpolate `_compute_same_group_weight` log-linearly from powers of two to each `bandwidth`."""
    log2_bandwidth = np.log2(bandwidth)
    log_weight = np.zeros(len(weight))
    for level in np.arange(np.floor(log2_bandwidth.min()), np.ceil(log2_bandwidth.max()) + 1):
        indices = np.flatnonzero(np.abs(log2_bandwidth - level) < tuning.level_radius)
        level_weight = _compute_same_group_weight(
            points[:, indices] / 2**level, groups[indices], weight[indices], tuning
        )
        coefficients = np.maximum(1 - np.abs(log2_bandwidth[indices] - level), 0)
        log_weight[indices] += coefficients * np.log(level_weight)
    return np.exp(log_weight)


def _compute_same_group_weight(
    points: Array, groups: Array, weight: Array, tuning: ResamplingUnitTuning
) -> Array:
    """Return the weight of each fragment's group near it, which is fully correlated with its own weight.

    `points` are in bandwidths. Two kernels r bandwidths apart overlap by exp(-r^2 / 4). Cubes of side
    2 sqrt(pi) have the same integral along a track, and averaging over shifted grids avoids a pair search.
    """
    total_weight = np.zeros(len(weight))
    for shift in np.arange(tuning.grid_shift_count) / tuning.grid_shift_count:
        labels, _ = label_columns([groups, *np.floor(points / (2 * np.sqrt(np.pi)) + shift)])
        total_weight += np.bincount(labels, weight)[labels]
    return total_weight / tuning.grid_shift_count
