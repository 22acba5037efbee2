"""The mean of a per-point quantity in bins of a coordinate, with intervals that allow for dependence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ridgeci_core.arrays import Array, find_first_indices, label_columns
from ridgeci_core.errors import require
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.sample.validation import to_float_array
from ridgeci_core.structure.clumps import get_clump_labels

_MAX_BIN_COUNT = 10_000


@dataclass(frozen=True)
class BinningTuning:
    """Constants of `compute_binned_means`."""

    max_default_bin_count: int = 20
    """Upper limit of the default number of bins."""
    min_points_per_bin: int = 20
    """Lower limit of the mean number of points in a default bin."""
    min_degrees_of_freedom: float = 3.0
    """Lower limit of the degrees of freedom of the variance between units."""


DEFAULT_BINNING_TUNING = BinningTuning()


def compute_binned_means(
    field: KernelDensityEstimate,
    alpha: float,
    coordinates: ArrayLike,
    values: ArrayLike,
    weights: ArrayLike | None,
    bins: int | ArrayLike | None,
    tuning: BinningTuning = DEFAULT_BINNING_TUNING,
) -> pd.DataFrame:
    """Compute the table of `Topology.bin_values`.

    A bin may hold only one or two clumps, so the variance between clumps is estimated from all bins, as a
    random effect. The same is done for groups, and the wider interval is returned.

    Parameters
    ----------
    field
        The density estimate, which supplies the sample.
    alpha
        The intervals have confidence 1 - alpha.
    coordinates, values, weights, bins
        As for `Topology.bin_values`.
    tuning
        The algorithm's constants.

    Returns
    -------
    pandas.DataFrame
    """
    sample = field.sample
    rows, fractions = sample.map_input_rows()
    x = _validate_column(coordinates, "coordinates", len(rows))
    y = _validate_column(values, "values", len(rows))
    factors = np.ones(len(rows)) if weights is None else _validate_column(weights, "weights", len(rows))
    require(not (factors < 0).any(), "weights", "be non-negative", np.nan_to_num(factors).min())
    w = factors * fractions * (1 if sample.weights is None else sample.weights[rows])
    is_used = np.isfinite(x) & np.isfinite(y) & np.isfinite(w) & (w > 0)
    edges = _resolve_edges(x[is_used], bins, tuning)
    is_used &= (x >= edges[0]) & (x <= edges[-1])
    x, y, w, rows = x[is_used], y[is_used], w[is_used], rows[is_used]

    bin_count = len(edges) - 1
    indices = (np.searchsorted(edges, x, "right") - 1).clip(0, bin_count - 1)
    point_counts = np.bincount(indices, None if sample.counts is None else sample.counts[rows], bin_count)
    means, half_widths = np.full((2, bin_count), np.nan)
    if len(x):
        occupied, indices = np.unique(indices, return_inverse=True)
        w = w / np.bincount(indices, w)[indices]
        means[occupied] = np.bincount(indices, w * y)
        partitions = [get_clump_labels(field)] + ([] if sample.groups is None else [sample.groups])
        residuals = y - means[occupied][indices]
        if len(occupied) > 1:  # a trend within a bin is no variance between its units
            centers = np.bincount(indices, w * x)
            residuals -= np.gradient(means[occupied], centers)[indices] * (x - centers[indices])
        half_widths[occupied] = np.max(
            [
                _compute_half_widths(indices, rows, labels[rows], w, residuals, alpha, tuning)
                for labels in partitions
            ],
            axis=0,
        )
    return pd.DataFrame(
        {
            "start": edges[:-1],
            "end": edges[1:],
            "center": (edges[:-1] + edges[1:]) / 2,
            "point_count": point_counts.astype(int),
            "mean": means,
            "low": means - half_widths,
            "high": means + half_widths,
        }
    )


def _validate_column(values: ArrayLike, parameter: str, row_count: int) -> Array:
    array = to_float_array(values, parameter)
    rule = f"have one value for each of the {row_count:,} points"
    require(array.shape == (row_count,), parameter, rule, array.shape)
    return array


def _resolve_edges(coordinates: Array, bins: int | ArrayLike | None, tuning: BinningTuning) -> Array:
    """Return the edges that `bins` specifies for the finite `coordinates`."""
    if bins is None:
        bins = int(np.clip(len(coordinates) // tuning.min_points_per_bin, 1, tuning.max_default_bin_count))
    rule = f"be a count from 1 to {_MAX_BIN_COUNT:,}, or ascending finite edges"
    if isinstance(bins, int | np.integer):
        require(1 <= bins <= _MAX_BIN_COUNT, "bins", rule, bins)
        return np.histogram_bin_edges(coordinates, bins)
    edges = to_float_array(bins, "bins")
    is_valid = edges.ndim == 1 and len(edges) > 1 and np.isfinite(edges).all()
    require(is_valid and (np.diff(edges) > 0).all(), "bins", rule, bins)
    return edges


def _compute_half_widths(
    bin_indices: Array,
    rows: Array,
    units: Array,
    weights: Array,
    residuals: Array,
    alpha: float,
    tuning: BinningTuning,
) -> Array:
    """Return each bin's half-width under a random effect of `units`. `weights` sum to 1 in each bin."""

    def sum_by_cell(labels: Array) -> tuple[Array, Array, Array, Array]:
        cells, cell_count = label_columns([bin_indices, labels])
        cell_bins = bin_indices[find_first_indices(cells, cell_count)]
        return cells, cell_bins, np.bincount(cells, weights), np.bincount(cells, weights * residuals)

    # Copies of one sample row are one observation.
    row_cells, row_bins, row_weights, row_sums = sum_by_cell(rows)
    squared_weights = np.bincount(row_bins, row_weights**2)
    point_degrees = 1 / squared_weights - 1
    has_variance = point_degrees > 1e-6
    point_degrees = np.where(has_variance, point_degrees, np.inf)
    point_variances = np.bincount(row_bins, row_sums**2) * (1 + 1 / point_degrees)

    # The analysis-of-variance estimator, in which each bin counts by its number of independent points.
    cells, cell_bins, cell_weights, cell_sums = sum_by_cell(units)
    cell_squares = np.bincount(cells, weights * row_weights[row_cells])
    concentrations = np.bincount(cell_bins, cell_weights**2)
    null_squares = np.bincount(cell_bins, cell_squares / cell_weights) / squared_weights - 1
    excess = np.bincount(cell_bins, cell_sums**2 / cell_weights) - point_variances * null_squares
    information = (1 - concentrations) / squared_weights
    unit_variance = max((excess / squared_weights).sum() / (information.sum() + 1e-9), 0)
    unit_degrees = max(float(information.sum() ** 2 / (information @ information + 1e-100)), 1) * max(
        float(np.average(1 / concentrations - 1, weights=information + 1e-100)), 0
    )
    unit_variances = unit_variance * (concentrations - squared_weights).clip(0)

    variances = point_variances + unit_variances + 1e-150
    degrees = 1 / (
        (point_variances / variances) ** 2 / np.maximum(point_degrees, 1)
        + (unit_variances / variances) ** 2 / max(unit_degrees, tuning.min_degrees_of_freedom)
        + 1e-9
    )
    return np.where(has_variance, special.stdtrit(degrees, 1 - alpha / 2) * np.sqrt(variances), np.nan)
