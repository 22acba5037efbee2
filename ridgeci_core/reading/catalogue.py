"""Apply a selection to a table, and record why each excluded row is excluded."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ridgeci_core.corrections.depths import describe_default_depths, find_default_depths
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.reading import filters
from ridgeci_core.reading.axes import CoordinateAxis, read_axes, resolve_crs
from ridgeci_core.reading.blocks import compute_elapsed_days, split_groups_spatially
from ridgeci_core.reading.cells import strip_cells
from ridgeci_core.reading.location_errors import read_location_errors
from ridgeci_core.reading.screening import SCREENING_TUNING, find_invalid_rows
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.splits import RowSplit, read_split_values, split_values
from ridgeci_core.reading.table import SetAside, Table
from ridgeci_core.reading.tracks import correct_tracks
from ridgeci_core.reading.values import parse_numbers


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The n rows to analyze. With `n_skipped` and `n_filtered`, they sum to the rows of the file.

    Attributes
    ----------
    points : ndarray
        Coordinates, shape (n, d).
    rows : ndarray
        Indices into the table's frame, shape (n,).
    weights : ndarray or None
        Shape (n,).
    groups : ndarray or None
        Integer labels from 0, shape (n,).
    counts : ndarray or None
        Observations per row, shape (n,).
    skipped : ndarray
        Boolean mask of the invalid rows, with one entry for each row of the frame.
    set_aside : tuple[SetAside, ...]
        The rows skipped during reading or selection, by reason.
    n_filtered : int
        The number of valid rows that the filters exclude.
    notes : tuple[str, ...]
        Messages for the user about every conversion and exclusion.
    location_errors : ndarray or None
        Standard errors of position in the geometry's unit, shape (n, 1) or (n, d).
    split : RowSplit or None
        The two samples of `Selection.compare`.
    corrections : dict[str, str]
        The message of each automatic correction that changed the rows, groups or weights, by name.
    """

    points: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    counts: np.ndarray | None
    skipped: np.ndarray
    set_aside: tuple[SetAside, ...]
    n_filtered: int
    notes: tuple[str, ...]
    location_errors: np.ndarray | None = None
    split: RowSplit | None = None
    corrections: dict[str, str] = field(default_factory=dict)

    @property
    def n_skipped(self) -> int:
        """The total number of rows in `set_aside`."""
        return sum(reason.count for reason in self.set_aside)


def select(table: Table, selection: Selection) -> Catalogue:
    """Extract the points that `selection` specifies, with their weights, groups, counts, errors and samples.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The columns, geometry, filters and screening options.

    Returns
    -------
    Catalogue

    Raises
    ------
    Question
        If the unit of a coordinate or of a location error is unknown or implausible.
    ValueError
        If `selection` does not fit the table, or no rows remain.
    """
    resolve_crs(table, selection)  # validates `selection.crs`
    for name, _ in selection.units:
        table.column(name)  # raises if the column does not exist
    axes = read_axes(table, selection)
    coordinate_values = {axis.name: axis.source_values for axis in axes}
    filter_results = [
        filters.evaluate_filter(table, selection, row_filter, coordinate_values.get(row_filter.column))
        for row_filter in selection.filters
    ]
    passes_filters = np.logical_and.reduce(
        [np.ones(len(table.frame), bool), *(passes for passes, _ in filter_results)]
    )
    skipped, set_aside = _screen_rows(table, selection, axes, passes_filters)
    set_aside = table.set_aside + set_aside
    is_selected = ~skipped
    notes = [*map(str, set_aside), *table.notes, *(axis.note for axis in axes if axis.note)]
    for row_filter, (passes, is_missing) in zip(selection.filters, filter_results, strict=True):
        if len(missing_rows := np.flatnonzero(is_selected & is_missing & ~passes)):
            notes.append(_format_missing_rows(f"The filter on {row_filter.column!r}", missing_rows))
        is_selected &= passes
        if not is_selected.any():
            raise ValueError(f"no rows are left after the filter on {filters.format_filter(row_filter)}")
    corrections = {}
    if "depths" in selection.corrections and has_depth_axis(table, selection):
        depths = axes[2].source_values
        if len(default_depths := find_default_depths(depths[is_selected])):
            is_default = is_selected & np.isin(depths, default_depths)
            set_aside += tuple(_count_default_depth(axes[2], is_default, value) for value in default_depths)
            corrections["depths"] = describe_default_depths(int(is_default.sum()), default_depths)
            skipped |= is_default
            is_selected &= ~is_default
    rows = np.flatnonzero(is_selected)
    points = np.array(
        [axis.values if len(rows) == len(is_selected) else axis.values[rows] for axis in axes]
    ).T
    weights = groups = counts = None
    if selection.weights is not None:
        weights = _read_weights_or_counts(table, selection.weights, rows, "weights")
    if selection.groups is not None:
        groups = _read_group_labels(table, selection.groups, selection, rows, points)
        groups, weights, track_corrections = correct_tracks(table, selection, rows, points, groups, weights)
        corrections |= track_corrections
    if selection.counts is not None:
        counts = _read_weights_or_counts(table, selection.counts, rows, "counts")
    errors = None
    if selection.location_error:
        errors, error_notes = read_location_errors(table, selection, rows, points)
        notes += error_notes
    split = None
    if (column := selection.compare) is not None:
        split = split_values(
            read_split_values(table, selection, column).iloc[rows], column, selection.compare_value
        )
        if len(missing_rows := rows[np.isnan(split.labels)]):
            notes.append(_format_missing_rows(f"The comparison by {column!r}", missing_rows))
    n_filtered = len(is_selected) - int(np.count_nonzero(skipped)) - len(rows)
    notes += corrections.values()
    return Catalogue(
        points,
        rows,
        weights,
        groups,
        counts,
        skipped,
        set_aside,
        n_filtered,
        tuple(notes),
        errors,
        split,
        corrections,
    )


def has_depth_axis(table: Table, selection: Selection) -> bool:
    """Return whether `selection` has three coordinates, of which the last is a depth below the surface."""
    if len(selection.columns) != 3:
        return False
    role = table.role(selection.columns[2])
    return (
        role != "height"
        if selection.geometry == "earth"
        else (selection.geometry, role) == ("euclidean", "depth")
    )


def _count_default_depth(axis: CoordinateAxis, is_default: np.ndarray, value: float) -> SetAside:
    rows = np.flatnonzero(is_default & (axis.source_values == value))
    return SetAside(
        f"{axis.name!r} is exactly {value:.10g}, a default depth", len(rows), f"row {rows[0] + 1:,}"
    )


def _format_missing_rows(subject: str, rows: np.ndarray) -> str:
    location = f"the first being row {rows[0] + 1:,}"
    return f"{subject} leaves out the rows with no value there: {len(rows):,}, {location}."


def _screen_rows(
    table: Table, selection: Selection, axes: list[CoordinateAxis], passes_filters: np.ndarray
) -> tuple[np.ndarray, tuple[SetAside, ...]]:
    """Return the mask of the rows to skip, and their counts under the first reason that applies."""
    skipped = np.zeros(len(passes_filters), bool)
    reasons = []
    tuning = SCREENING_TUNING
    for finding in find_invalid_rows(axes, selection):
        rows = np.flatnonzero(finding.rows & ~skipped)
        if finding.rule:
            selected_rows = rows[passes_filters[rows]]
            row_count = passes_filters.sum()
            tolerated_count = max(tuning.max_invalid_fraction * row_count, tuning.tolerated_invalid_count)
            max_invalid_count = min(tolerated_count, (row_count - 1) / 2)
            if len(selected_rows) > (max(max_invalid_count, 0) if selection.screen else 0):
                raise ValueError(
                    f"{finding.rule}; got {_format_invalid_rows(table, finding.column, selected_rows)}"
                )
        if len(rows) and (selection.screen or not finding.rule):
            skipped[rows] = True
            reasons.append(SetAside(finding.reason, len(rows), f"row {rows[0] + 1:,}"))
    if reasons and skipped.all():
        for axis in axes:
            if not np.isfinite(axis.source_values).any():
                raise ValueError(
                    f"column {axis.name!r} of {table.name} contains no numbers. {table.format_column_list()}"
                )
        raise ValueError(f"no row of {table.name} has valid coordinates. {' '.join(map(str, reasons))}")
    return skipped, tuple(reasons)


def _format_invalid_rows(table: Table, name: str, rows: np.ndarray) -> str:
    """Return the first invalid value of the column `name`, its location and the number of `rows`."""
    value = table.frame[name].iloc[rows[0]]
    text = f"{'no value' if pd.isna(value) else value} in row {rows[0] + 1} of column {name!r}"
    if len(rows) > 1:
        text += f" ({len(rows):,} such rows)"
    return text


def _read_weights_or_counts(table: Table, name: str, rows: np.ndarray, parameter: str) -> np.ndarray:
    values = parse_numbers(table, name)[rows]
    is_valid = np.isfinite(values) & (values >= 0)
    if parameter == "counts":
        is_valid &= values == np.round(values)
    if not is_valid.all():
        number_type = "whole numbers" if parameter == "counts" else "numbers"
        value_text = _format_invalid_rows(table, name, rows[~is_valid])
        raise ParameterError(parameter, f"be {number_type}, neither missing nor negative", name, value_text)
    require(values.any(), parameter, "not all be zero", name, f"only zeros in column {name!r}")
    return values


def _read_group_labels(
    table: Table, name: str, selection: Selection, rows: np.ndarray, points: np.ndarray
) -> np.ndarray:
    labels = table.column(name).iloc[rows]
    if selection.block_days is not None:
        labels = pd.Series(compute_elapsed_days(table, name, rows)) // selection.block_days
    elif labels.dtype == "str":
        labels = strip_cells(labels)
    if (missing := labels.isna().to_numpy()).any():
        value_text = _format_invalid_rows(table, name, rows[missing])
        raise ParameterError("groups", "have a value in every row", name, value_text)
    groups = pd.factorize(labels)[0]
    if selection.block_size is None:
        return groups
    return split_groups_spatially(groups, points, selection, selection.block_size)
