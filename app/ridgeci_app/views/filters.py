"""Editors of the row filters: ranges of numbers or times, and included or excluded text values."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import param

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import parse_number
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import FormField, create_box
from ridgeci_core.reading import Filter, Match, Range, Table, column_ranges, column_values, time_columns

_BOUND_LABELS = {"low": "from", "high": "to"}
_REMOVE_ICON = "M5 5l10 10M15 5L5 15"
_PLACEHOLDER_DIGITS = 6

type _FilterTransform = Callable[[Any], Filter | None]
"""Maps a column's filter to its replacement. None stands for no filter."""


class _ColumnSummary(NamedTuple):
    time_columns: list[str]
    ranges: dict[str, Any]
    value_counts: dict[str, Any]


class _RangeFilterEditor:
    """Text inputs for the two bounds of a `Range`, either of which may be blank."""

    def __init__(
        self, column: str, data_range: tuple[Any, Any], on_edit: Callable[[_FilterTransform], None]
    ) -> None:
        self._column = column
        self._data_range = data_range
        self._on_edit = on_edit
        self._fields = [
            FormField(f"{column} {label}", partial(self._set_bound, bound_name))
            for bound_name, label in _BOUND_LABELS.items()
        ]
        low, high = (_format_bound(value, _PLACEHOLDER_DIGITS) for value in data_range)
        self.controls = [field.widget for field in self._fields]
        self.footer = TextBlock(variant="small", text=f"It runs from {low} to {high}." if low else "")

    def show_filter(self, row_filter: Range) -> None:
        # A date without a time means midnight as a lower bound, but the end of the day as an upper bound.
        texts = (_format_bound(row_filter.low).removesuffix("T00:00:00"), _format_bound(row_filter.high))
        for field, text, data_bound in zip(self._fields, texts, self._data_range, strict=True):
            field.set_value(text, placeholder=_format_bound(data_bound, _PLACEHOLDER_DIGITS))

    def _set_bound(self, bound_name: str, text: str) -> None:
        def transform_filter(row_filter: Range) -> Range:
            value: Any = text.strip() or None
            if value and not isinstance(self._data_range[0], pd.Timestamp):
                value = parse_number(text, f"{self._column} {_BOUND_LABELS[bound_name]}")
            return replace(row_filter, **{bound_name: value})

        self._on_edit(transform_filter)


class _MatchFilterEditor:
    """Menus for the mode and values of a `Match`, and a button to remove each selected value."""

    def __init__(
        self, column: str, value_counts: dict[str, int], on_edit: Callable[[_FilterTransform], None]
    ) -> None:
        self._column = column
        self._value_counts = value_counts
        self._on_edit = on_edit
        self._exclude_field = FormField(
            f"Rows by {column}", lambda _: self._edit_values(), {"Keep only": False, "Leave out": True}
        )
        self._value_field = FormField(f"{column} is", lambda value: self._edit_values(added=value), {})
        self.controls = [self._exclude_field.widget, self._value_field.widget]
        self.footer = ButtonGroup(
            lambda value: self._edit_values(removed=value), label=f"Chosen for {column}"
        )

    def show_filter(self, row_filter: Match | None) -> None:
        selected_values = row_filter.values if row_filter else ()
        if row_filter:
            self._exclude_field.set_value(row_filter.exclude)
        options = {
            f"{value} ({count:,})": value
            for value, count in self._value_counts.items()
            if value and value not in selected_values
        }
        self._value_field.set_value("", options={"(add)" if selected_values else "(choose)": ""} | options)
        self.footer.items = [
            {"key": value, "label": f"{value} ✕", "name": f"Drop {value}"} for value in selected_values
        ]

    def _edit_values(self, added: str = "", removed: str = "") -> None:
        def transform_filter(row_filter: Match | None) -> Match | None:
            old_values = row_filter.values if row_filter else ()
            values = tuple(value for value in (*old_values, added) if value and value != removed)
            return Match(self._column, values, self._exclude_field.widget.value) if values else None

        self._on_edit(transform_filter)


type _FilterEditor = _RangeFilterEditor | _MatchFilterEditor


class FiltersView(ExplorerView):
    """An editor for each filter, and a menu that adds one.

    Attributes
    ----------
    time_columns : list of str
        The columns that can be split into blocks of days. It is updated together with `ranges`.
    """

    ranges = param.Dict({}, doc="The minimum and maximum of each numeric or time column.")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self.time_columns: list[str] = []
        self._table: Table | None = None
        self._value_counts: dict[str, dict[str, int]] = {}
        self._pending_column: str | None = None
        """A text column that has an editor, but no filter until a value is selected."""
        self._editors: dict[tuple[str, bool], Any] = {}
        """The editors, by column and by whether the filter is a `Range`."""
        self._add_field = FormField("Add a filter", self._add_filter, options={})
        self._editor_list = create_box("stack")
        self.layout = create_box(
            "stack", self._editor_list, FieldErrorView(explorer, "filters"), self._add_field.widget
        )
        self.watch_parameters(self._update_editors, "projected_data", "error")

    def _add_filter(self, column: str) -> None:
        if column in self._value_counts:
            self._pending_column = column
            self._update_editors()
        elif column:
            self._edit_filter(column, lambda _: Range(column))

    def _edit_filter(self, column: str, transform: _FilterTransform) -> None:
        """Request the filter that `transform` returns for `column`, or report its `ValueError`."""
        explorer = self.explorer
        selection = explorer.data.selection or explorer.get_projected_data().dataset.selection
        filters = {row_filter.column: row_filter for row_filter in selection.filters}
        old_filter = filters.get(column)
        empty_filter = None if column in self._value_counts else Range(column)
        try:
            new_filter = transform(old_filter or empty_filter)
        except ValueError as error:
            explorer.store.report_error(error, "filters")
            return
        if new_filter != old_filter:
            explorer.selection_controller.update_selection(
                filters=tuple(filter(None, (filters | {column: new_filter}).values()))
            )

    def _remove_filter(self, column: str) -> None:
        if column == self._pending_column:
            self._pending_column = None
        self._edit_filter(column, lambda _: None)
        self._update_editors()

    def _update_editors(self) -> None:
        if self.explorer.projected_data is None:
            return
        dataset = self.explorer.projected_data.dataset
        if dataset.table is not self._table:
            self._request_summary(dataset.table)
        filters: dict[str, Filter | None] = {
            row_filter.column: row_filter for row_filter in dataset.selection.filters
        }
        if self._pending_column in filters:
            self._pending_column = None
        elif self._pending_column:
            filters[self._pending_column] = None
        keys = [(column, isinstance(row_filter, Range)) for column, row_filter in filters.items()]
        if keys != list(self._editors):
            self._editors = {key: self._create_editor(*key) for key in keys}
            self._editor_list.objects = [
                self._build_editor_layout(column, editor) for (column, _), editor in self._editors.items()
            ]
        self._editor_list.visible = bool(filters)
        for editor, row_filter in zip(self._editors.values(), filters.values(), strict=True):
            editor.show_filter(row_filter)
        available_columns = {
            name: name
            for name in dataset.table.frame
            if name not in filters and (name in self.ranges or name in self._value_counts)
        }
        self._add_field.set_value("", options={"(choose a column)": ""} | available_columns)

    def _request_summary(self, table: Table) -> None:
        """Clear the column summary, and compute that of `table` in the background."""
        self._table = table
        self._pending_column = None
        self._value_counts = {}
        self.time_columns = []
        self.ranges = {}
        self.explorer.worker.submit_job(
            f"ranges {id(self)}",
            _summarize_columns(table),
            self._apply_summary,
            self.explorer.store.report_error,
        )

    def _apply_summary(self, summary: _ColumnSummary) -> None:
        self.time_columns = summary.time_columns  # before `ranges`, whose watchers read it
        self.ranges = summary.ranges
        self._value_counts = summary.value_counts
        self._editors = {}
        self._update_editors()

    def _create_editor(self, column: str, is_range: bool) -> _FilterEditor:
        on_edit = partial(self._edit_filter, column)
        if is_range:
            return _RangeFilterEditor(column, self.ranges.get(column, (None, None)), on_edit)
        return _MatchFilterEditor(column, self._value_counts.get(column, {}), on_edit)

    def _build_editor_layout(self, column: str, editor: _FilterEditor) -> Any:
        remove_button = ButtonGroup(
            lambda key: self._remove_filter(column),
            variant="icons",
            items=[{"key": column, "label": f"Remove the filter on {column}", "icon": _REMOVE_ICON}],
            label=column,
            width=32,
            sizing_mode="fixed",
        )
        return create_box("tight", create_box("row", *editor.controls, remove_button), editor.footer)


def _summarize_columns(table: Table) -> Iterator[_ColumnSummary]:
    yield _ColumnSummary(time_columns(table), column_ranges(table), column_values(table))


def _format_bound(value: Any, digits: int = 15) -> str:
    """Format a timestamp, string, number or None for a text input."""
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, str):
        return value
    return "" if value is None else f"{value:.{digits}g}"
