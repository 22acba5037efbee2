"""Actions on how the displayed table is read: its coordinates, units, weights and groups."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ridgeci_app.model.controllers.data import DataController
from ridgeci_app.model.controllers.input_tasks import InputTaskRunner
from ridgeci_app.model.formatting import LABELS, parse_number
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.prompts import PromptOption, PromptRequiredError, build_columns_prompt
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.store import StateStore
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import MIN_GROUPS
from ridgeci_core.reading import (
    SPHERICAL_GEOMETRIES,
    Filter,
    Question,
    Selection,
    Table,
    column_ranges,
    guess_selection,
    select,
    set_corrections,
    space_time_blocks,
    suggest_split,
    weights_or_counts,
)

_TIME_BLOCK_COUNTS = (100, 1000, 10_000)  # tried in order, until enough blocks contain rows
_FILTERS_DROPPED_TEMPLATE = "Filtering by {} does not apply to this table, so it is off. Undo goes back."


class SelectionController:
    """Changes the `Selection` of the displayed data.

    An action that scans a whole table runs in the background. Its result is discarded if a different table is
    displayed by then.
    """

    def __init__(
        self,
        store: StateStore,
        output_store: OutputStore,
        tasks: InputTaskRunner,
        data: DataController,
        load_table: Callable[[DataSpec], Table],
    ) -> None:
        self._load_table = load_table
        self._store = store
        self._output_store = output_store
        self._tasks = tasks
        self._data = data

    def update_selection(self, **changes: Any) -> None:
        """Apply `changes` to fields of the selection. An error is reported for the first of them."""
        field = next(iter(changes))
        previous = self._data.get_editable_selection()
        try:
            columns = changes.get("columns", previous.columns)
            geometry = changes.get("geometry", previous.geometry)
            selection = replace(previous.on_axes(columns, geometry), **changes)
        except ValueError as error:
            self._store.report_error(error, field)
        else:
            self._data.apply_selection(
                replace(self._data.get_editable_state().data, selection=selection), field
            )

    def set_from_text(self, name: str, text: str) -> None:
        """Set the numeric field `name` of the selection from typed `text`. Blank text sets None."""
        try:
            value = parse_number(text, LABELS[name]) if text.strip() else None
        except ValueError as error:
            self._store.report_error(error, name)
        else:
            self.update_selection(**{name: value})

    def set_table(self, name: str) -> None:
        """Open the table `name` of the current prompt's file, or else of the displayed file.

        The filters that apply to it are kept. So are coordinates that the user chose, if it has them.
        """
        outputs = self._output_store.current
        source = (outputs.prompt or outputs.get_projected_data()).spec.source
        spec = DataSpec(source, table=name)
        previous = self._get_selection_to_carry(spec)
        if previous is None:
            self._data.open_spec(spec, "table")
            return
        previous_table = self._get_dataset().table

        def infer_selection() -> tuple[Selection | None, tuple[Filter, ...]]:
            table = self._load_table(spec)
            with suppress(ValueError):  # the pipeline raises it again, as a prompt
                has_columns = set(previous.columns) <= set(table.frame)
                if has_columns and not _is_inferred(previous_table, previous):
                    selection = guess_selection(table, previous.columns, previous.geometry)
                else:
                    selection = guess_selection(table)
                return _carry_filters(table, selection, previous.filters), previous.filters
            return None, ()

        self._tasks.submit_task(
            "table", f"Reading {name}", infer_selection, lambda outcome: self._open_table(spec, *outcome)
        )

    def set_columns(self, columns: tuple[str, ...], geometry: str | None = None) -> None:
        """Set the coordinates of the current prompt's table, or else of the displayed table.

        Parameters
        ----------
        columns : tuple of str
        geometry : str, optional
            By default the displayed geometry is kept if the user chose it, and is otherwise inferred.
        """
        prompt = self._output_store.current.prompt
        carried_filters: tuple[Filter, ...] = ()
        if prompt and prompt.table:
            spec = prompt.spec
            table = prompt.table
            if carried := self._get_selection_to_carry(spec):
                carried_filters = carried.filters
        else:
            spec = replace(
                self._data.get_editable_state().data, selection=self._data.get_editable_selection()
            )
            table = self._get_dataset().table
        previous = None if prompt and prompt.table else spec.selection

        def infer_selection() -> Selection:
            if previous and not geometry and _should_keep_geometry(table, previous, columns):
                return Selection(columns, previous.geometry)
            try:
                return _carry_filters(table, guess_selection(table, columns, geometry), carried_filters)
            except Question as question:
                raise build_columns_prompt(question, spec, table, columns) from None

        def apply_columns(selection: Selection) -> None:
            current_prompt = self._output_store.current.prompt
            if self._is_displayed(table):
                self._data.dismiss_prompt()
                self.update_selection(columns=selection.columns, geometry=selection.geometry)
            elif current_prompt and table is current_prompt.table:
                self._open_table(spec, selection, carried_filters, "columns")

        self._tasks.submit_task("columns", "Reading the columns", infer_selection, apply_columns)

    def set_unit(self, columns: tuple[str, ...], unit: str | None) -> None:
        """Read `columns` in `unit`, or in the unit that the file states if it is None."""
        units = dict(self._data.get_editable_selection().units)
        units = {name: old_unit for name, old_unit in units.items() if name not in columns}
        if unit:
            units |= dict.fromkeys(columns, unit)
        self.update_selection(units=units)

    def set_crs(self, crs: str | None) -> None:
        """Set the coordinate reference system `crs`, which also determines the geometry. None clears it."""
        if crs is None:
            self.update_selection(crs=None)
            return
        dataset = self._get_dataset()

        def apply_crs(selection: Selection) -> None:
            if self._is_displayed(dataset.table):
                self.update_selection(
                    crs=selection.crs, columns=selection.columns, geometry=selection.geometry
                )

        infer_selection = partial(guess_selection, dataset.table, dataset.selection.columns, crs=crs)
        self._tasks.submit_task("crs", "Finding the reference system", infer_selection, apply_crs)

    def set_weights(self, column: str | None) -> None:
        """Use `column` as the weights. If it holds integers, first ask whether they are counts."""
        table = self._get_dataset().table

        def check_column() -> Question | None:
            return weights_or_counts(table, column) if column else None

        def apply_weights(question: Question | None) -> None:
            if not self._is_displayed(table):
                return
            if question is None:
                self.update_selection(weights=column)
                return
            options = tuple(
                PromptOption(option.label, partial(self.update_selection, **{option.value: column}))
                for option in question.options
            )
            spec = self._store.requested_state.data
            self._output_store.set_prompt(PromptRequiredError(str(question), spec, None, options, "weights"))

        self._tasks.submit_task("weights", "Reading the weights", check_column, apply_weights)

    def set_groups(self, column: str | None) -> None:
        """Resample the rows in groups by `column`. Times are divided into blocks of an automatic length."""
        dataset = self._get_dataset()

        def choose_block_days() -> float | None:
            return _choose_block_days(dataset, column) if column else None

        def apply_groups(block_days: float | None) -> None:
            if self._is_displayed(dataset.table):
                self.update_selection(groups=column, block_days=block_days, block_size=None)

        self._tasks.submit_task("groups", "Reading the groups", choose_block_days, apply_groups)

    def switch_corrections(self, names: Collection[str], *, enabled: bool) -> None:
        """Enable or disable the automatic corrections `names`."""
        table = self._get_dataset().table
        previous = self._data.get_editable_selection()
        enabled_names = {*previous.corrections, *names} if enabled else {*previous.corrections} - {*names}

        def apply_corrections(selection: Selection) -> None:
            if self._is_displayed(table):
                self.update_selection(corrections=selection.corrections, groups=selection.groups)

        choose_selection = partial(set_corrections, table, previous, enabled_names)
        self._tasks.submit_task("corrections", "Checking the data", choose_selection, apply_corrections)

    def set_comparison(self, column: str | None) -> None:
        """Compare two samples by `column`, split at an automatic value. None ends the comparison."""
        if column is None:
            self.update_selection(compare=None, compare_value=None)
            return
        dataset = self._get_dataset()

        def apply_split(selection: Selection) -> None:
            if self._is_displayed(dataset.table):
                self.update_selection(compare=column, compare_value=selection.compare_value)

        choose_split = partial(suggest_split, dataset.table, dataset.selection, column)
        self._tasks.submit_task("compare", "Splitting the rows", choose_split, apply_split)

    def group_aftershocks(self) -> None:
        """Resample the rows in blocks of space and time, with automatic sizes."""
        dataset = self._get_dataset()
        time_column = dataset.selection.groups if dataset.selection.block_days else None

        def apply_blocks(selection: Selection) -> None:
            if self._is_displayed(dataset.table):
                self.update_selection(
                    groups=selection.groups, block_days=selection.block_days, block_size=selection.block_size
                )

        choose_blocks = partial(space_time_blocks, dataset.table, dataset.selection, time_column)
        self._tasks.submit_task("groups", "Sizing the blocks", choose_blocks, apply_blocks)

    def _get_selection_to_carry(self, spec: DataSpec) -> Selection | None:
        """Return the displayed selection, if `spec` is another table of the displayed file."""
        displayed = self._output_store.current.projected_data
        if displayed and displayed.spec.source is spec.source and displayed.spec.table != spec.table:
            return self._data.get_editable_selection()
        return None

    def _open_table(
        self, spec: DataSpec, selection: Selection | None, filters: tuple[Filter, ...], field: str = "table"
    ) -> None:
        """Open `spec` with `selection`, and report those of the previous `filters` that it lacks."""
        self._data.open_spec(replace(spec, selection=selection), field)
        if selection and (dropped := [entry for entry in filters if entry not in selection.filters]):
            columns = " and ".join(f"“{entry.column}”" for entry in dropped)
            self._store.report_error(_FILTERS_DROPPED_TEMPLATE.format(columns), field)

    def _get_dataset(self) -> Dataset:
        return self._output_store.current.get_projected_data().dataset

    def _is_displayed(self, table: Table) -> bool:
        displayed = self._output_store.current.projected_data
        return displayed is not None and table is displayed.dataset.table


def _is_inferred(table: Table, selection: Selection, columns: tuple[str, ...] | None = None) -> bool:
    """Return whether the reader infers the coordinates of `selection`, given only `columns`."""
    with suppress(ValueError):
        inferred = guess_selection(table, columns)
        return (inferred.columns, inferred.geometry) == (selection.columns, selection.geometry)
    return False


def _count_points(table: Table, selection: Selection) -> int:
    """Return the number of points that `selection` selects, or 0 if it is invalid for `table`."""
    with suppress(ValueError):
        return len(select(table, selection).points)
    return 0


def _should_keep_geometry(table: Table, selection: Selection, columns: tuple[str, ...]) -> bool:
    """Return whether the geometry of `selection` stays when its coordinates become `columns`.

    A geometry that the user chose stays. An inferred spherical one stays too, unless the name of a new column
    gives it a role or its values are invalid on the sphere.
    """
    if not _is_inferred(table, selection, selection.columns):
        return True
    has_role = any(table.role(name) for name in columns if name not in selection.columns)
    if selection.geometry not in SPHERICAL_GEOMETRIES or has_role:
        return False
    return _count_points(table, Selection(columns, selection.geometry)) > 0


def _carry_filters(table: Table, selection: Selection, filters: tuple[Filter, ...]) -> Selection:
    """Return `selection` with each of `filters` that is valid for `table` and leaves some of its rows."""
    for row_filter in filters:
        filtered = replace(selection, filters=(*selection.filters, row_filter))
        if _count_points(table, filtered):
            selection = filtered
    return selection


def _choose_block_days(dataset: Dataset, column: str) -> float | None:
    """Return a rounded block length in days for the selected rows; None if `column` has no range of times."""
    table = replace(dataset.table, frame=dataset.table.frame[[column]].iloc[dataset.rows.rows])
    start, end = column_ranges(table).get(column, (0, 0))
    if not isinstance(start, pd.Timestamp) or start == end:
        return None
    for block_count in _TIME_BLOCK_COUNTS:
        block_days = float(f"{(end - start) / pd.Timedelta(days=block_count):.1g}")
        groups = select(
            dataset.table, replace(dataset.selection, groups=column, block_days=block_days)
        ).groups
        if groups is not None and groups.max() + 1 >= MIN_GROUPS:
            break
    return block_days
