"""Actions that open data or replace the `DataSpec`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ridgeci_app.model.controllers.input_tasks import InputTaskRunner
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.sources import (
    DataSource,
    DataSpec,
    FileContents,
    UploadedWindow,
    WindowSpec,
)
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.store import StateStore
from ridgeci_core.reading import Selection

_WINDOW_REMOVED_MESSAGE = (
    "The window was in the other columns' coordinates, so it is gone. Undo brings both back."
)
_CRS_CHANGED_MESSAGE = (
    "Lines and windows from files were placed by the other reference system. Open them again, or undo."
)


class DataController:
    """Requests states with different data. A `field` argument names the control that displays an error."""

    def __init__(self, store: StateStore, output_store: OutputStore, tasks: InputTaskRunner) -> None:
        self._store = store
        self._output_store = output_store
        self._tasks = tasks

    def open_state(self, state: AnalysisState, field: str = "") -> None:
        """Request `state`, and dismiss a prompt that concerns a different source."""
        prompt = self._output_store.current.prompt
        if prompt and prompt.spec.source is not state.data.source:
            self._output_store.set_prompt(None)
        self._store.propose(state, field)

    def open_spec(self, spec: DataSpec, field: str = "data", **changes: Any) -> None:
        """Open `spec` with the current method, and with `changes` to settings or fields of the state."""
        self.open_state(self._store.requested_state.with_new_data(spec).with_changes(**changes), field)

    def open_source(self, source: DataSource, field: str = "data") -> None:
        """Open `source` in its last state, or else in its saved state, or else with the current method."""
        state = self._store.committed_history.get_last_state(source)
        if state is None and source.is_saved_analysis:
            state = AnalysisState.from_source(source)
        self.open_state(state or self._store.requested_state.with_new_data(source.initial_spec), field)

    def open_file(
        self, name: str, contents: FileContents, on_read: Callable[[DataSource], None] | None = None
    ) -> None:
        """Read an uploaded table or saved analysis in the background.

        Parameters
        ----------
        name : str
            The file name.
        contents : FileContents
        on_read : callable, optional
            Called with the new source. The default opens it.
        """
        read_source = partial(DataSource.from_upload, name, contents)
        on_read = on_read or partial(self.open_source, field="file")
        self._tasks.submit_task("file", f"Reading {name}", read_source, on_read)

    def update_spec(self, **changes: Any) -> None:
        """Apply `changes` to the `n`, `seed`, `added_points` or `window` of the requested data."""
        field = next(iter(changes))
        state = self._store.requested_state
        try:
            spec = replace(state.data, **changes)
        except ValueError as error:
            self._store.report_error(error, field)
        else:
            self._store.propose(replace(state, data=spec), field)

    def answer_prompt(self, index: int) -> None:
        """Apply the option at `index` of the current prompt. An invalid index is ignored."""
        prompt = self._output_store.current.prompt
        if prompt is None or index not in range(len(prompt.options)):
            return
        self.dismiss_prompt()
        outcome = prompt.options[index].outcome
        if isinstance(outcome, DataSpec):
            self.apply_selection(outcome, prompt.field)
        else:
            outcome()

    def dismiss_prompt(self) -> None:
        """Close the current prompt without an answer."""
        self._output_store.set_prompt(None)

    def get_editable_state(self) -> AnalysisState:
        """Return the requested state if it has the displayed table, and otherwise the committed state."""
        requested_state = self._store.requested_state
        committed_state = self._store.committed_state
        return (
            requested_state if requested_state.data.has_same_table(committed_state.data) else committed_state
        )

    def get_editable_selection(self) -> Selection:
        """Return the selection of `get_editable_state`, or the inferred one if it has none."""
        selection = self.get_editable_state().data.selection
        return selection or self._output_store.current.get_projected_data().dataset.selection

    def apply_selection(self, spec: DataSpec, field: str) -> None:
        """Open `spec`. If it has the displayed table, keep the settings and the window that remain valid."""
        displayed = self._output_store.current.projected_data
        selection = spec.selection
        if not (displayed and selection and spec.has_same_table(displayed.spec)):
            self.open_spec(spec, field)
            return
        state = self.get_editable_state()
        previous_selection = self.get_editable_selection()
        try:
            window = _adapt_window(state.data.window, previous_selection, selection)
        except ValueError as error:
            self._store.report_error(error, field)
            return
        # Shapes from files were transformed into the reference system that the data had when they were read.
        has_new_crs = displayed.dataset.crs is not None and selection.crs != previous_selection.crs
        spec = replace(spec, window=None if has_new_crs and isinstance(window, UploadedWindow) else window)
        has_same_axes = selection.axes == previous_selection.axes
        new_state = replace(state, data=spec) if has_same_axes else state.with_new_data(spec)
        self.open_state(replace(new_state, lines=()) if has_new_crs else new_state, field)
        if has_new_crs and (state.lines or spec.window is not window):
            self._store.report_error(_CRS_CHANGED_MESSAGE, field)
        elif window is None and state.data.window is not None:
            self._store.report_error(_WINDOW_REMOVED_MESSAGE, field)


def _adapt_window(window: WindowSpec, old_selection: Selection, new_selection: Selection) -> WindowSpec:
    """Return `window` for `new_selection`, or None if the first two columns or their units have changed."""
    if _get_planar_axes(new_selection) != _get_planar_axes(old_selection):
        return None
    if not isinstance(window, UploadedWindow) or not isinstance(window.shape, np.ndarray):
        return window
    random_points = window.shape
    dimension = len(new_selection.columns)
    if random_points.shape[1] == dimension:
        return window
    if random_points.shape[1] < dimension:
        raise ValueError(
            f"The window's random points, from {window.name}, have no third coordinate. "
            "Remove the window first, and then open one that has."
        )
    return UploadedWindow(window.name, random_points[:, :dimension])


def _get_planar_axes(selection: Selection) -> list[tuple[str, str | None]]:
    """Return the name and unit of the first two coordinate columns."""
    units = dict(selection.units)
    return [(name, units.get(name)) for name in selection.columns[:2]]
