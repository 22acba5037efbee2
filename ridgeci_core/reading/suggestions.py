"""Suggest groups, weights, counts and splits, which are applied only if the user accepts them."""

from dataclasses import replace

import numpy as np

from ridgeci_core.reading.blocks import compute_elapsed_days, is_time_or_day_column, suggest_block_sizes
from ridgeci_core.reading.catalogue import select
from ridgeci_core.reading.questions import Option, Question, format_sample_values
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.splits import choose_split_value, read_split_values
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.tracks import count_track_labels
from ridgeci_core.reading.values import infer_column_type, parse_numbers
from ridgeci_core.sample.sample import MIN_GROUPS


def group_columns(table: Table) -> list[str]:
    """Return the columns that identify a track or file and are usable as groups.

    Parameters
    ----------
    table : Table
        The source table.

    Returns
    -------
    list[str]
        The columns without missing values that have at least `MIN_GROUPS` distinct values, and fewer than
        there are rows.
    """
    return [name for name, count in count_track_labels(table).items() if count >= MIN_GROUPS]


def time_columns(table: Table) -> list[str]:
    """Return the columns that are usable for time blocks.

    Parameters
    ----------
    table : Table
        The source table.

    Returns
    -------
    list[str]
        The timestamp columns, followed by the columns of day numbers such as MJD.
    """
    names = [name for name in table.frame if is_time_or_day_column(table, name)]
    return sorted(names, key=lambda name: infer_column_type(table, name) != "time")


def space_time_blocks(table: Table, selection: Selection, column: str | None = None) -> Selection:
    """Return `selection` with groups that are local in space and time, as aftershocks require.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The block sizes are fitted to the rows that it selects.
    column : str, optional
        The time column. The default is the first of `time_columns`.

    Returns
    -------
    Selection
        A copy with `groups`, `block_days` and `block_size` set.
    """
    column = column or next(iter(time_columns(table)), None)
    if column is None:
        raise ValueError(f"space-time blocks require a column of times. {table.format_column_list()}")
    catalogue = select(table, replace(selection, groups=column, block_days=1.0, block_size=None))
    block_days, block_size = suggest_block_sizes(
        compute_elapsed_days(table, column, catalogue.rows), catalogue.points, selection
    )
    return replace(selection, groups=column, block_days=block_days, block_size=block_size)


def suggest_split(table: Table, selection: Selection, column: str) -> Selection:
    """Return `selection` with a comparison by `column`, split at its median or its most frequent label.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The value is chosen from the rows that it selects.
    column : str
        A column of numbers, times or labels.

    Returns
    -------
    Selection
        A copy with `compare` set, and `compare_value` unless the column has at most two distinct values.
    """
    rows = select(table, replace(selection, compare=None, compare_value=None)).rows
    values = read_split_values(table, selection, column).iloc[rows].dropna()
    return replace(selection, compare=column, compare_value=choose_split_value(values))


def weights_or_counts(table: Table, name: str) -> Question | None:
    """Return the question whether an integer column contains weights or counts.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        The column that is proposed as the weights.

    Returns
    -------
    Question or None
        None unless the values are non-negative integers with a maximum of at least 2.
    """
    values = parse_numbers(table, name) if infer_column_type(table, name) == "number" else np.zeros(0)
    values = values[np.isfinite(values)]
    if not len(values) or (values != np.round(values)).any() or values.min() < 0 or values.max() < 2:
        return None
    samples = format_sample_values(table, name)
    options = [
        Option("counts", "Counts: each row stands for that many observations", samples),
        Option("weights", "Weights: each row is one observation, of that importance", samples),
    ]
    return Question(
        f"Column {name!r} holds whole numbers. Are they counts or weights?", "amounts", options, name
    )
