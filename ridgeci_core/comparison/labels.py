"""Two samples within one: each row's weight in the second, and whether nearby rows share their label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.sample.sample import Sample


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The division of a sample's n rows into two samples."""

    labels: tuple[Any, Any]
    """The two values, in ascending order if they can be ordered."""
    sample_indices: Array
    """For each input row, 0 or 1; -1 if its label is missing."""
    fractions: Array
    """(2, n) the fraction of each row's weight in each sample. A row of merged duplicates may be in both."""


def split_sample(sample: Sample, labels: Any) -> LabelledRows:
    """Validate `labels`, one for each input row of `sample`, and divide the sample by them.

    Raises
    ------
    ParameterError
        If `labels` has the wrong shape, or other than two distinct values among the analyzed rows.
    """
    rows, row_fractions = sample.map_input_rows()
    shape = getattr(labels, "shape", None) or np.asarray(labels, object).shape
    require(shape == rows.shape, "labels", f"have one value for each of the {len(rows):,} points", shape)
    series = pd.Series(labels)
    is_kept = rows >= 0
    values = pd.factorize(series[is_kept], sort=True)[1]
    require(len(values) == 2, "labels", "have two distinct values among the analyzed points", len(values))
    indices = values.get_indexer(pd.Index(series))
    fractions = [
        np.bincount(rows[is_kept], (row_fractions * (indices == index))[is_kept]) for index in range(2)
    ]
    first, second = values.tolist()
    return LabelledRows((first, second), indices, np.array(fractions))


def compute_label_covariance(
    weights: Array, variances: Array, counts: Array, cells: Array, share: float
) -> Array:
    """Sum the products of the centered labels over the pairs of rows that share a cell.

    Parameters
    ----------
    weights : (2, n) array
        Each row's weight in each sample.
    variances : (n,) array
        The sampling variance of each row's total weight.
    counts : (n,) array
        The number of observations in each row.
    cells : (n,) int array
        Each row's cell.
    share
        The fraction of the weight in the second sample, on which the labels are centered.

    Returns
    -------
    (2,) array
        The sum, and its variance if the labels are independent. Clumps of one label make the sum positive.
    """
    totals = weights.sum(axis=0) + 1e-100
    deviations = weights[1] - share * totals
    squares = deviations**2 / counts
    null_squares = share * (1 - share) * variances
    cell_sums, cell_squares = (np.bincount(cells, values) for values in (deviations, null_squares))
    # Centering the labels makes the expected sum negative.
    centering = cell_squares @ np.bincount(cells, totals) / (totals.sum() + 1e-100)
    return np.array(
        [
            cell_sums @ cell_sums - squares.sum() + centering,
            2 * (cell_squares @ cell_squares - null_squares @ (null_squares / counts)),
        ]
    )
