"""Evaluate row filters, and summarize the values that can be filtered."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ridgeci_core.errors import ParameterError
from ridgeci_core.reading.column_names import LONGITUDE_ROLES
from ridgeci_core.reading.screening import mask_missing_value_codes
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES, Filter, Match, Range, Selection
from ridgeci_core.reading.table import Table, format_name_list
from ridgeci_core.reading.times import parse_times
from ridgeci_core.reading.values import infer_column_type, parse_numbers

_MAX_LISTED_VALUES = 12


def evaluate_filter(
    table: Table, selection: Selection, row_filter: Filter, values: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Evaluate `row_filter` on every row of `table`.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        Determines the screening, and which column is a longitude.
    row_filter : Filter
        The condition to evaluate.
    values : ndarray or None
        The parsed column, shape (n,), if it is a coordinate. With None, it is parsed here.

    Returns
    -------
    passes : ndarray
        Boolean mask of the rows that satisfy the filter, shape (n,).
    is_missing : ndarray
        Boolean mask of the rows without a value in the column, shape (n,).
    """
    if isinstance(row_filter, Match):
        return _evaluate_match(table, row_filter)
    name = row_filter.column
    bounds = [row_filter.low, row_filter.high]
    column_type = infer_column_type(table, name) if values is None else "number"
    if column_type == "text":
        raise ParameterError(
            "a range filter", "use a column of numbers or times", name, f"the text column {name!r}"
        )
    if column_type == "time" and all(
        bound is None or isinstance(bound, str) or _is_year(bound) for bound in bounds
    ):
        values = parse_times(table.column(name)).to_numpy()
        low = None if row_filter.low is None else _bound_to_datetime(row_filter.low, is_upper=False)
        high = None if row_filter.high is None else _bound_to_datetime(row_filter.high, is_upper=True)
    elif any(isinstance(bound, str) for bound in bounds) or (
        column_type == "time" and not is_numeric_dtype(table.frame[name])
    ):
        expected = "dates such as 2020-03-31" if column_type == "time" else "numbers"
        raise ParameterError(
            f"the filter on {name!r}", f"have {expected} as its bounds", bounds, _format_bounds(row_filter)
        )
    else:
        if values is None:
            values = parse_numbers(table, name)
            if selection.screen:
                values = mask_missing_value_codes(values)
        # Round the bounds like the data: float32(4.1) is below 4.1, but must pass a lower bound of 4.1.
        is_float32 = table.frame[name].dtype == np.float32
        low, high = (float(np.float32(bound)) if bound and is_float32 else bound for bound in bounds)
    return _compute_range_mask(table, selection, row_filter, values, low, high), np.isnan(values)


def format_filter(row_filter: Filter) -> str:
    """Return the column and the condition of `row_filter` as text for error messages."""
    if isinstance(row_filter, Match):
        negation = "not " if row_filter.exclude else ""
        return f"{row_filter.column!r}, {negation}{' or '.join(map(repr, row_filter.values))}"
    return f"{row_filter.column!r}, {_format_bounds(row_filter)}"


def _format_bounds(row_filter: Range) -> str:
    if row_filter.low is None:
        return "without bounds" if row_filter.high is None else f"up to {row_filter.high}"
    if row_filter.high is None:
        return f"from {row_filter.low} up"
    return f"from {row_filter.low} to {row_filter.high}"


def _is_year(bound: Any) -> bool:
    return bound % 1 == 0 and 1000 <= bound <= 9999


def _bound_to_datetime(bound: Any, is_upper: bool) -> Any:
    """Return the first instant of a lower bound, or the last instant of an upper bound."""
    timestamp = np.datetime64(bound if isinstance(bound, str) else str(int(bound)))
    unit = np.datetime_data(timestamp.dtype)[0]
    if is_upper and unit in "YMD":
        return timestamp + np.timedelta64(1, unit) - np.timedelta64(1, "us")  # type: ignore[call-overload]
    return timestamp


def _compute_range_mask(
    table: Table, selection: Selection, row_filter: Range, values: Any, low: Any, high: Any
) -> np.ndarray:
    if low is not None and high is not None:
        is_longitude = (
            selection.geometry in SPHERICAL_GEOMETRIES and row_filter.column == selection.columns[0]
        )
        if is_longitude or (low > high and table.role(row_filter.column) in LONGITUDE_ROLES):
            with np.errstate(invalid="ignore"):
                return (values - low) % 360 <= (360 if high - low >= 360 else (high - low) % 360)
        if low > high:
            bounds = row_filter.low, row_filter.high
            parameter = f"the filter on {row_filter.column!r}"
            raise ParameterError(parameter, "run from low to high", bounds, f"{bounds[0]} to {bounds[1]}")
    mask = np.ones(len(values), bool) if low is None else values >= low
    return mask if high is None else mask & (values <= high)


def _evaluate_match(table: Table, row_filter: Match) -> tuple[np.ndarray, np.ndarray]:
    column = table.column(row_filter.column)
    codes, distinct = pd.factorize(column.astype("str") if column.dtype == object else column)
    is_numeric = is_numeric_dtype(column) and not is_bool_dtype(column)
    is_selected = np.zeros(len(distinct) + 1, bool)  # the last entry is for missing values
    texts = np.array([str(value).strip().casefold() for value in distinct], object)
    for value in row_filter.values:
        matches = np.asarray(distinct == pd.to_numeric(value, errors="coerce"), bool) if is_numeric else False
        matches |= texts == value.strip().casefold()
        if not np.any(matches):  # a misspelled value must not be ignored silently
            listing = format_name_list(list(column.astype("str").value_counts().index), _MAX_LISTED_VALUES)
            raise ValueError(f"no row of column {row_filter.column!r} is {value!r}. Its values are {listing}")
        is_selected[:-1] |= matches
    return is_selected[codes] != row_filter.exclude, codes < 0


def column_ranges(table: Table) -> dict[str, tuple[float, float] | tuple[pd.Timestamp, pd.Timestamp]]:
    """Return the minimum and maximum of each column that a `Range` can filter.

    Parameters
    ----------
    table : Table
        The source table.

    Returns
    -------
    dict[str, tuple[float, float] or tuple[pd.Timestamp, pd.Timestamp]]
        (minimum, maximum) by column name, as floats or UTC timestamps. Missing-value codes are ignored.
    """
    ranges: dict[str, Any] = {}
    for name in table.frame:
        with suppress(ValueError):
            if (column_type := infer_column_type(table, name)) == "time":
                timestamps = parse_times(table.frame[name]).dropna()
                if len(timestamps):
                    ranges[name] = (timestamps.min(), timestamps.max())
            elif column_type != "text":
                values = mask_missing_value_codes(parse_numbers(table, name))
                values = values[np.isfinite(values)]
                if len(values):
                    ranges[name] = (float(values.min()), float(values.max()))
    return ranges


def column_values(table: Table, most: int = 100) -> dict[str, dict[str, int]]:
    """Return the value counts of each text column that a `Match` can filter.

    Parameters
    ----------
    table : Table
        The source table.
    most : int, optional
        The maximum number of distinct values. Columns with more are omitted.

    Returns
    -------
    dict[str, dict[str, int]]
        For each column, the number of rows by value, in descending order.
    """
    counts_by_column = {}
    for name, column in table.frame.items():
        if infer_column_type(table, name) == "text" and column.head(10_000).astype("str").nunique() <= most:
            counts = column.astype("str").str.strip().value_counts()
            if 0 < len(counts) <= most:
                counts_by_column[name] = {str(value): int(count) for value, count in counts.items()}
    return counts_by_column
