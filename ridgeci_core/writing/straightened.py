"""The numbers of the straightened view: a path's rows in its own coordinates, and a column's binned means."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.errors import require
from ridgeci_core.facade import Result
from ridgeci_core.reading.splits import read_split_values
from ridgeci_core.structure.paths import FilamentPath
from ridgeci_core.writing.comparison import compare_dataset_samples, has_comparison
from ridgeci_core.writing.labels import get_length_unit

if TYPE_CHECKING:
    from ridgeci_core.comparison.samples import PathComparison

COLUMN_AXES = ("arc_length", "distance")
"""The coordinates against which a column can be plotted."""
_projection_cache: WeakKeyDictionary[Result, pd.DataFrame] = WeakKeyDictionary()


@dataclass(frozen=True)
class StraighteningTuning:
    """Constants of `compute_straightened_view`."""

    offset_limit: float = 4.0
    """The largest offset that is shown, in root-mean-square offsets of the path's members."""
    scatter_limit: float = 3.0
    """The offsets that are shown also reach this multiple of the path's largest local scatter."""
    max_category_count: int = 6
    """The most categories of a text column. With more labels, the last category pools the rare ones."""
    max_distance_bin_count: int = 12
    """The most bins of distance, which hold equal numbers of rows."""
    min_rows_per_bin: int = 20
    """The fewest rows in a bin of distance."""


DEFAULT_STRAIGHTENING_TUNING = StraighteningTuning()


@dataclass(frozen=True, eq=False)
class ColumnValues:
    """A column of any type as numbers, one for each of a data set's selected rows."""

    label: str
    """The column's name, with the unit that the file declares."""
    kind: Literal["number", "time", "category"]
    """The type of the column."""
    values: Array
    """(n,) numbers, seconds since 1970 in UTC, or indices of `categories`. A missing value is NaN."""
    categories: tuple[str, ...] = ()
    """The labels of a text column, with the most frequent first."""


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column against one of `COLUMN_AXES`."""

    column: ColumnValues
    """The plotted values."""
    against: str
    """The name of the horizontal coordinate."""
    coordinates: Array
    """(n,) that coordinate of each row; NaN for a row that is not plotted."""
    tables: list[pd.DataFrame]
    """The output of `Topology.bin_values` for the mean, or for the share of each category."""


@dataclass(frozen=True, eq=False)
class StraightenedView:
    """Everything that the straightened view draws. Arrays have one entry for each selected row."""

    unit: str
    """The unit of length, or ""."""
    alpha: float
    """One minus the level of the band and the intervals."""
    is_signed: bool
    """Whether an offset has a sign, which it has in two dimensions."""
    path: FilamentPath | None
    """The path; None if only a column against distance is drawn."""
    arc_length: Array
    """(n,) arc lengths; NaN for a row that is not beside `path` and within `offset_limit`."""
    offset: Array
    """(n,) offsets from each row's nearest path."""
    offset_limit: float
    """The extent of the offset axis."""
    color: ColumnValues | None
    """The column that colors the points."""
    binned_column: BinnedColumn | None
    """The plotted column."""
    comparison: PathComparison | None
    """The shift between the data set's two samples along `path`."""

    def select_rows(self, panel: str, x_range: tuple[float, float], y_range: tuple[float, float]) -> Array:
        """Return the (n,) mask of the rows in a box on one panel.

        Parameters
        ----------
        panel : str
            "offset" or "column". Any other panel has no points, so its box is a range of arc length.
        x_range, y_range : (float, float)
            The bounds of the box, in either order.
        """
        x = self.arc_length
        y = self.offset if panel == "offset" else None
        if panel == "column" and (binned := self.binned_column):
            x = binned.coordinates
            y = None if binned.column.kind == "category" else binned.column.values
        mask = (x >= min(x_range)) & (x <= max(x_range))
        return mask if y is None else mask & (y >= min(y_range)) & (y <= max(y_range))


def compute_straightened_view(
    dataset: Dataset,
    result: Result,
    path_number: int | None = None,
    *,
    color: str | None = None,
    column: str | None = None,
    against: str = "arc_length",
    tuning: StraighteningTuning = DEFAULT_STRAIGHTENING_TUNING,
) -> StraightenedView:
    """Lay out one path straight, and bin a column.

    Parameters
    ----------
    dataset : Dataset
    result : Result
        A result of `dataset.analysis`, for filaments.
    path_number : int, optional
        The number of one of `result.topology.paths`. Only a plot against distance needs none.
    color : str, optional
        The column that colors the points.
    column : str, optional
        The column to plot.
    against : {"arc_length", "distance"}
        Along the path, where each row counts by its membership probability, or against every row's distance
        from its nearest path.
    tuning : StraighteningTuning

    Returns
    -------
    StraightenedView

    Raises
    ------
    ValueError
        If there is no such path or column.
    """
    paths = result.topology.paths
    require(against in COLUMN_AXES, "against", f"be one of {', '.join(COLUMN_AXES)}", against)
    require(paths, "the catalogue", "have at least one path", 0, "none")
    if path_number is not None or column is None or against == "arc_length":
        rule = f"be from 1 to {len(paths)}"
        require(path_number in range(1, len(paths) + 1), "the path number", rule, path_number)
    if result not in _projection_cache:
        _projection_cache[result] = result.topology.project_points(dataset.rows.points)
    projection = _projection_cache[result]
    offset = projection["offset"].to_numpy()
    path = None if path_number is None else paths[int(path_number) - 1]
    arc_length = np.full(len(offset), np.nan)
    offset_limit = 0.0
    comparison = None
    if path:
        arc_length, offset_limit = _select_path_rows(path, projection, tuning)
        if has_comparison(dataset, result):
            comparison = compare_dataset_samples(dataset, result).paths[path.number - 1]

    binned_column = None
    if column is not None:
        values = read_column_values(dataset, column, tuning)
        if path and against == "arc_length":
            weights = projection["membership_probability"].to_numpy()
            tables = _bin_column(result, values, arc_length, weights, None)
            binned_column = BinnedColumn(values, against, arc_length, tables)
        else:
            binned_column = _bin_by_distance(result, values, np.abs(offset), tuning)
    return StraightenedView(
        get_length_unit(dataset),
        result.settings.alpha,
        result.geometry.dim == 2,
        path,
        arc_length,
        offset,
        offset_limit,
        None if color is None else read_column_values(dataset, color, tuning),
        binned_column,
        comparison,
    )


def read_column_values(
    dataset: Dataset, name: str, tuning: StraighteningTuning = DEFAULT_STRAIGHTENING_TUNING
) -> ColumnValues:
    """Parse the column `name` of the selected rows of `dataset`. Raise `ValueError` if it has no values."""
    series = read_split_values(dataset.table, dataset.selection, name).iloc[dataset.rows.rows]
    require(series.notna().any(), "the plotted column", "have values", name, f"none in column {name!r}")
    if series.dtype.kind == "M":
        seconds = (series.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return ColumnValues(name, "time", seconds)
    if series.dtype.kind == "f":
        unit = dataset.table.units.get(name)
        return ColumnValues(f"{name} ({unit})" if unit else name, "number", series.to_numpy())
    labels = series.value_counts().index
    ranks = np.where(series.isna(), np.nan, labels.get_indexer(pd.Index(series)))
    values = ColumnValues(name, "category", ranks, tuple(labels[: tuning.max_category_count]))
    if len(labels) <= tuning.max_category_count:
        return values
    last_index = tuning.max_category_count - 1
    categories = (*values.categories[:last_index], f"{len(labels) - last_index:,} others")
    return replace(values, values=np.minimum(ranks, last_index), categories=categories)


def _select_path_rows(
    path: FilamentPath, projection: pd.DataFrame, tuning: StraighteningTuning
) -> tuple[Array, float]:
    """Return `StraightenedView.arc_length` and `offset_limit`."""
    arc_length = projection["arc_length"].to_numpy()
    offset = projection["offset"].to_numpy()
    is_beside = projection["path_number"].to_numpy() == path.number
    if not path.is_closed:  # every row beyond an end has the arc length of that end
        tolerance = 1e-9 * path.length
        is_beside &= (arc_length > tolerance) & (arc_length < path.length - tolerance)
    weights = projection["membership_probability"].to_numpy()[is_beside]
    spread = np.sqrt(weights @ offset[is_beside] ** 2 / weights.sum()) if weights.any() else 0.0
    local_limit = tuning.scatter_limit * path.centerline.scatter.max()
    limit = float(max(tuning.offset_limit * spread, local_limit, 2 * np.median(path.centerline.half_width)))
    return np.where(is_beside & (np.abs(offset) <= limit), arc_length, np.nan), limit


def _bin_by_distance(
    result: Result, column: ColumnValues, distances: Array, tuning: StraighteningTuning
) -> BinnedColumn:
    """Bin `column` at quantiles of `distances`. The `center` of a bin is its median distance."""
    used_distances = distances[np.isfinite(distances) & np.isfinite(column.values)]
    rule = "have values at two or more distances from the paths"
    require(len(used_distances) and np.ptp(used_distances) > 0, "the plotted column", rule, column.label)
    bin_count = np.clip(len(used_distances) // tuning.min_rows_per_bin, 1, tuning.max_distance_bin_count)
    edges = np.unique(np.quantile(used_distances, np.linspace(0, 1, bin_count + 1)))
    bin_indices = np.searchsorted(edges[1:-1], used_distances, "right")
    centers = pd.Series(used_distances).groupby(bin_indices).median()
    tables = [table.assign(center=centers) for table in _bin_column(result, column, distances, None, edges)]
    return BinnedColumn(column, "distance", distances, tables)


def _bin_column(
    result: Result, column: ColumnValues, coordinates: Array, weights: Array | None, edges: Array | None
) -> list[pd.DataFrame]:
    """Return `BinnedColumn.tables`."""
    bin_values = result.topology.bin_values
    if column.kind != "category":
        return [bin_values(coordinates, column.values, weights=weights, bins=edges)]
    tables = []
    for index in range(len(column.categories)):
        indicator = np.where(np.isnan(column.values), np.nan, column.values == index)
        table = bin_values(coordinates, indicator, weights=weights, bins=edges)
        tables.append(table.assign(low=table["low"].clip(0, 1), high=table["high"].clip(0, 1)))
    return tables
