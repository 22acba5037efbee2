"""Split the rows of a table into the two samples of a comparison."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ridgeci_core.errors import ParameterError, require
from ridgeci_core.reading.screening import mask_missing_value_codes
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.table import Table, format_name_list
from ridgeci_core.reading.times import parse_times
from ridgeci_core.reading.values import infer_column_type, parse_numbers


@dataclass(frozen=True, eq=False)
class RowSplit:
    """The assignment of n rows to two samples."""

    labels: np.ndarray
    """(n,) 0 for the first sample, 1 for the second, and NaN for a row without a value."""
    names: tuple[str, str]
    """The display name of each sample, such as "mag < 3" and "mag ≥ 3"."""


def read_split_values(table: Table, selection: Selection, name: str) -> pd.Series:
    """Parse the column `name` as numbers, UTC times or stripped text.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        Its `screen` determines whether a code such as -999 is a missing value.
    name : str
        The name of a column of `table`.

    Returns
    -------
    pandas.Series
        One value for each row of `table`. A missing value is null.
    """
    column_type = infer_column_type(table, name)
    if column_type == "time":
        return parse_times(table.column(name))
    if column_type == "text":
        return table.column(name).astype("str").str.strip().replace("", None)
    values = parse_numbers(table, name)
    values = np.where(np.isfinite(values), values, np.nan)
    return pd.Series(mask_missing_value_codes(values) if selection.screen else values)


def split_values(values: pd.Series, name: str, split_value: str | None) -> RowSplit:
    """Assign each of `values` to one of two samples.

    Parameters
    ----------
    values : pandas.Series
        Rows of the output of `read_split_values`.
    name : str
        The column's name.
    split_value : str or None
        The lowest number or time of the second sample, or the label of all its rows. With None, `values` must
        have two distinct values, which are ordered as they sort.

    Returns
    -------
    RowSplit

    Raises
    ------
    ParameterError
        If `split_value` does not suit the column, or a sample would be empty.
    """
    has_value = values.notna().to_numpy()
    require(has_value.any(), "compare", "name a column with values", name, f"none in column {name!r}")
    is_second, names = _assign_samples(values[has_value], name, split_value)
    labels = np.full(len(values), np.nan)
    labels[has_value] = is_second
    return RowSplit(labels, names)


def _assign_samples(
    values: pd.Series, name: str, split_value: str | None
) -> tuple[np.ndarray, tuple[str, str]]:
    """Return the mask of the second sample among the non-null `values`, and the names of both samples."""
    if split_value is None:
        codes, distinct = pd.factorize(values, sort=True)
        texts = list(map(_format_value, distinct[:2]))
        rule = "name a column with two distinct values, or have a value at which to split it"
        if len(distinct) != 2:
            raise ParameterError("compare", rule, name, f"{name!r}, {_describe_values(values)}")
        return (codes == 1, (f"{name} = {texts[0]}", f"{name} = {texts[1]}"))
    if values.dtype.kind in "fM":
        threshold = _parse_threshold(values, name, split_value)
        is_second = (values >= threshold).to_numpy()
        operators = ("before", "from") if values.dtype.kind == "M" else ("<", "≥")
        text = _format_value(threshold)
    else:
        is_second = (values.str.casefold() == split_value.casefold()).to_numpy()
        operators = ("≠", "=")
        text = split_value
    if is_second.all() or not is_second.any():
        value_text = f"{split_value!r} for {name!r}, {_describe_values(values)}"
        raise ParameterError("compare_value", "leave rows in both samples", split_value, value_text)
    return (is_second, (f"{name} {operators[0]} {text}", f"{name} {operators[1]} {text}"))


def choose_split_value(values: pd.Series) -> str | None:
    """Return a value that `split_values` accepts: the median, or the most frequent label.

    Parameters
    ----------
    values : pandas.Series
        Rows of the output of `read_split_values`, without nulls.

    Returns
    -------
    str or None
        None if there are at most two distinct values.
    """
    if values.nunique() <= 2:
        return None
    if values.dtype.kind not in "fM":
        return str(values.mode().iloc[0])
    median = values.quantile(0.5, interpolation="higher")
    minimum = values.min()
    if values.dtype.kind == "M" and median.floor("D") > minimum:
        return _format_value(median.floor("D"))
    return _format_value(median if median > minimum else values[values > minimum].min())


def _parse_threshold(values: pd.Series, name: str, text: str) -> float | pd.Timestamp:
    if values.dtype.kind == "M":
        time = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        rule = f"be a time such as 2020-03-31 or 2020-03-31T12:00 for {name!r}"
        require(not pd.isna(time), "compare_value", rule, text, repr(text))
        return time.tz_localize(None)
    number = float(pd.to_numeric(text, errors="coerce"))
    require(math.isfinite(number), "compare_value", f"be a number for {name!r}", text, repr(text))
    single_precision = float(np.float32(number))  # float32(4.1) is below 4.1, but belongs to "≥ 4.1"
    return min(number, single_precision) if (values == single_precision).any() else number


def _format_value(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return str(
            np.float32(value) if float(np.float32(value)) == value and value % 1 else value
        ).removesuffix(".0")
    return str(value)


def _describe_values(values: pd.Series) -> str:
    if values.dtype.kind in "fM":
        return f"which runs from {_format_value(values.min())} to {_format_value(values.max())}"
    return f"whose values are {format_name_list(list(values.value_counts().index))}"
