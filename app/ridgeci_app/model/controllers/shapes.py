"""Actions on the window and the reference lines."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ridgeci_app.model.controllers.analysis import AnalysisController
from ridgeci_app.model.controllers.data import DataController
from ridgeci_app.model.controllers.input_tasks import InputTaskRunner
from ridgeci_app.model.footprint import FootprintProposal
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.prompts import PromptOption, PromptRequiredError
from ridgeci_app.model.sources import FileContents, UploadedWindow, WindowSpec
from ridgeci_app.model.store import StateStore
from ridgeci_core.frontend import Array
from ridgeci_core.reading import list_shape_layers


class ShapeController:
    """Sets the window and the reference lines of the displayed data."""

    def __init__(
        self,
        store: StateStore,
        output_store: OutputStore,
        tasks: InputTaskRunner,
        data: DataController,
        analysis: AnalysisController,
    ) -> None:
        self._store = store
        self._output_store = output_store
        self._tasks = tasks
        self._data = data
        self._analysis = analysis

    def set_window(self, window: WindowSpec) -> None:
        """Analyze only the points in `window`, with edge correction. None removes the window."""
        self._data.update_spec(window=window)

    def use_bounding_box(self) -> None:
        """Use the bounding box of the points as the window."""
        displayed = self._output_store.current.get_projected_data()
        self.set_window(displayed.projection.compute_bounding_box(displayed.dataset.rows.points))

    def trace_footprint(self) -> None:
        """Propose an outline of the points as the window, ignoring the current window."""

        def show_footprint(footprint: FootprintProposal) -> None:
            outputs = replace(self._output_store.current, footprint=footprint)
            self._output_store.set_outputs(outputs)
            if outputs.footprint_outline is None:
                return
            hidden_layers = self._store.requested_state.hidden_layers - {"window"}
            plan_view: dict[str, Any] = {"slicing": (2,)} if outputs.get_projected_data().box else {}
            self._analysis.update_state(hidden_layers=hidden_layers, view=None, **plan_view)

        trace = partial(FootprintProposal.from_dataset, self._output_store.current.get_projected_data())
        self._tasks.submit_task("window", "Tracing the footprint", trace, show_footprint)

    def resolve_footprint(self, *, accept: bool) -> None:
        """Remove the proposed footprint, and use it as the window if `accept`."""
        outputs = self._output_store.current
        self._output_store.set_outputs(replace(outputs, footprint=None))
        if accept and outputs.footprint_outline is not None:
            self.set_window(outputs.footprint_outline)

    def open_window(self, name: str, contents: FileContents, layer: str | None = None) -> None:
        """Read the window from a file of polygons or of random points.

        Parameters
        ----------
        name : str
            The file name.
        contents : FileContents
        layer : str, optional
            The layer to read, or "" for all. By default the user is prompted if there are several.
        """
        dataset = self._output_store.current.get_projected_data().dataset

        def read_window() -> UploadedWindow:
            if layer is None:
                self._check_single_layer("window", name, contents, self.open_window)
            return UploadedWindow(name, dataset.with_window(contents, name, layer or None).window)

        self._tasks.submit_task("window", f"Reading {name}", read_window, self.set_window)

    def open_lines(self, name: str, contents: FileContents, layer: str | None = None) -> None:
        """Read the reference lines from a file. The parameters are as for `open_window`."""
        fit = self._output_store.current.get_fit()
        geometry = fit.result.geometry

        def read_lines() -> tuple[Array, ...]:
            if layer is None:
                self._check_single_layer("lines", name, contents, self.open_lines)
            lines = fit.projected_data.dataset.with_lines(contents, name, layer or None).lines
            if geometry.dim == 2:
                geometry.embed_coordinates(
                    np.concatenate(lines)
                )  # raises for coordinates that are off the globe
            return lines

        def show_lines(lines: tuple[Array, ...]) -> None:
            hidden_layers = self._store.requested_state.hidden_layers - {"lines"}
            self._analysis.update_state(lines=lines, hidden_layers=hidden_layers)

        self._tasks.submit_task("lines", f"Reading {name}", read_lines, show_lines)

    def _check_single_layer(
        self, field: str, name: str, contents: FileContents, retry: Callable[[str, FileContents, str], None]
    ) -> None:
        """Raise a prompt if the file has several layers. Each of its options calls `retry` with a layer."""
        layers = list_shape_layers(contents, name, polygons=field == "window")
        if not layers:
            return
        layers_by_label = {layer: layer for layer in layers} | {"All of them": ""}
        options = tuple(
            PromptOption(label, partial(retry, name, contents, layer))
            for label, layer in layers_by_label.items()
        )
        spec = self._store.requested_state.data
        raise PromptRequiredError(f"Which layer of {name}?", spec, None, options, field)
