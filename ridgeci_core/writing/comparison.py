"""The comparison of a data set's two samples, as DataFrames and as a section of the summary."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ridgeci_core.dataset import Dataset
from ridgeci_core.errors import ParameterError
from ridgeci_core.facade import Result
from ridgeci_core.reading import RowSplit
from ridgeci_core.writing.catalogue import records
from ridgeci_core.writing.columns import Columns, build_frame
from ridgeci_core.writing.paths import concatenate_arrays, format_filament_numbers
from ridgeci_core.writing.quantities import build_coordinate_columns, build_length_columns

if TYPE_CHECKING:
    from ridgeci_core.comparison.samples import SampleComparison

_LENGTH_COLUMNS = ("max_shift", "max_shift_arc_length", "shift_start", "shift_end")
_comparison_cache: WeakKeyDictionary[Result, tuple[RowSplit, SampleComparison]] = WeakKeyDictionary()


def has_comparison(dataset: Dataset, result: Result) -> bool:
    """Return whether `dataset` has two samples, and `result` is of filaments, on which they are compared."""
    return dataset.selection.compare is not None and result.settings.ridge_dim == 1


def compare_dataset_samples(dataset: Dataset, result: Result) -> SampleComparison:
    """Return `result.compare_samples` for `dataset.split`. The latest one of each result is cached.

    Parameters
    ----------
    dataset : Dataset
        Its selection must have `compare`.
    result : Result
        A result of `dataset.analysis`, for filaments.

    Returns
    -------
    SampleComparison
    """
    split = _get_split(dataset)
    cached = _comparison_cache.get(result)
    if cached is None or cached[0] is not split:
        cached = _comparison_cache[result] = split, result.compare_samples(split.labels)
    return cached[1]


def comparison_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return the `table` of the comparison, with units, each path's filaments and the samples' names.

    Parameters
    ----------
    dataset, result
        As for `compare_dataset_samples`.

    Returns
    -------
    pandas.DataFrame
        One row for each path.
    """
    table = compare_dataset_samples(dataset, result).table
    columns: Columns = {}
    for name in table:
        values = table[name].to_numpy()
        columns |= build_length_columns(dataset, name, values) if name in _LENGTH_COLUMNS else {name: values}
    columns["filament_numbers"] = format_filament_numbers(result.topology.paths)
    for header, name in zip(("first_sample", "second_sample"), _get_split(dataset).names, strict=True):
        columns[header] = np.full(len(table), name)
    return build_frame(columns)


def shift_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return the shift of the second sample from the first, with the half-width of its band.

    Parameters
    ----------
    dataset, result
        As for `compare_dataset_samples`.

    Returns
    -------
    pandas.DataFrame
        One row for each row of `centerline_table`.
    """
    paths = compare_dataset_samples(dataset, result).paths
    numbers = concatenate_arrays(np.full(len(path.shift), path.path_number) for path in paths)
    points = concatenate_arrays(path.centerline.points for path in result.topology.paths)
    columns: Columns = {"path_number": numbers}
    columns |= build_coordinate_columns(dataset, points)
    for name in ("arc_length", "shift", "half_width"):
        columns |= build_length_columns(
            dataset, name, concatenate_arrays(getattr(path, name) for path in paths)
        )
    return build_frame(columns)


def summarize_comparison(dataset: Dataset, result: Result) -> dict[str, Any]:
    """Return the `names` and `n_points` of the two samples, and the comparison's table as `paths`."""
    comparison = compare_dataset_samples(dataset, result)
    sample_indices = comparison.sample_indices[result.sample.map_input_rows()[0] >= 0]
    return {
        "names": _get_split(dataset).names,
        "n_points": [int(np.count_nonzero(sample_indices == index)) for index in (0, 1)],
        "paths": records(comparison.table),
    }


def _get_split(dataset: Dataset) -> RowSplit:
    if dataset.split is None:
        raise ParameterError("compare", "name a column to compare two samples", None)
    return dataset.split
