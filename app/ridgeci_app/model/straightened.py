"""The straightened view of the selected path, and the rows that are brushed on it or on the map."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import param
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_core import Result
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import Array
from ridgeci_core.maps import Projection
from ridgeci_core.runtime import check_interrupt
from ridgeci_core.writing import COLUMN_AXES, StraightenedView, compute_straightened_view

ERROR_FIELD = "straightened"
_VIEW_QUEUE = "straightened view"
_BRUSH_QUEUE = "straightened brush"
_DEBOUNCE_SECONDS = 0.3  # while a slider moves, a newer result cancels the job within this time


class StraightenedController(param.Parameterized):
    """Computes the view in the worker of `explorer`, only while it is visible and the analysis is idle."""

    is_active = param.Boolean(False, doc="Whether the view is visible.")
    color = param.String(doc="The column that colors the points; empty for none.")
    column = param.String(doc="The plotted column; empty for none.")
    against: param.Selector[str] = param.Selector(objects=list(COLUMN_AXES))

    view = param.ClassSelector(class_=StraightenedView, doc="None if there is nothing to draw.")
    is_stale = param.Boolean(False, doc="Whether `view` is that of an earlier result or choice.")
    brushed_rows = param.ClassSelector(class_=np.ndarray, doc="A mask of the selected rows, or None.")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer = explorer
        self._projected_data = explorer.projected_data
        self._request: tuple[Any, ...] | None = None
        self._result: Result | None = None
        self._brush_job: object = None
        self.param.watch(self._refresh_view, ["is_active", "color", "column", "against"])
        # With "slicing" listed, this precedes the views' watchers of it, which must see no outdated brush.
        explorer.param.watch(self._refresh_view, ["projected_data", "graph", "probe", "progress", "slicing"])

    def brush_box(self, panel: str, x_range: tuple[float, float], y_range: tuple[float, float]) -> None:
        """Select the rows in a box on the view. The arguments are those of `StraightenedView.select_rows`."""
        if self.view:
            self._brush_job = None
            self.brushed_rows = self.view.select_rows(panel, x_range, y_range)

    def brush_outline(self, vertices: Array) -> None:
        """Select the rows that the map shows inside the polygon `vertices` (k, 2), in map coordinates."""
        explorer = self._explorer
        if len(vertices) < 3 or not explorer.projected_data:
            return
        job = self._brush_job = _find_rows_in_outline(
            explorer.projection, explorer.projected_data.xy, vertices
        )

        def show_rows(mask: Array) -> None:
            if job is self._brush_job:
                self.brushed_rows = mask

        explorer.worker.submit_job(_BRUSH_QUEUE, job, show_rows, self._report_error)

    def clear_brush(self) -> None:
        """Deselect all rows."""
        self._brush_job = None
        self.brushed_rows = None

    def _refresh_view(self, *events: Any) -> None:
        explorer = self._explorer
        if explorer.projected_data is not self._projected_data:
            self._reset_for_new_data()
        graph = explorer.graph
        if graph is None or not self.is_active:
            self._cancel_job()
            return
        path_number = graph.find_nearest_path(explorer.probe)
        request = (graph.result, path_number, self.color, self.column, self.against)
        if request == self._request:
            return
        if path_number is None and not (
            graph.result.topology.paths and self.column and self.against == "distance"
        ):
            self._cancel_job()
            self.param.update(view=None, is_stale=False)
        elif explorer.progress:
            self._cancel_job()
        else:
            self._submit_job(request, explorer.get_projected_data().dataset, graph.result, path_number)

    def _submit_job(
        self, request: tuple[Any, ...], dataset: Dataset, result: Result, path_number: int | None
    ) -> None:
        compute_view = partial(
            compute_straightened_view,
            dataset,
            result,
            path_number,
            color=self.color or None,
            column=self.column or None,
            against=self.against,
        )
        delay_seconds = _DEBOUNCE_SECONDS if self.view and result is not self._result else 0
        self._request = request
        self.is_stale = True

        def show_view(view: StraightenedView) -> None:
            if request is self._request:
                self._result = result
                self.param.update(view=view, is_stale=False)
                if self._explorer.error_field == ERROR_FIELD:
                    self._explorer.store.clear_error()

        def handle_error(error: ValueError) -> None:
            self.param.update(view=None, is_stale=False)
            self._report_error(error)

        job = _compute_after_delay(compute_view, delay_seconds)
        self._explorer.worker.submit_job(_VIEW_QUEUE, job, show_view, handle_error)

    def _cancel_job(self) -> None:
        self._request = None
        self._explorer.worker.cancel_job(_VIEW_QUEUE)
        self.is_stale = True

    def _reset_for_new_data(self) -> None:
        """Drop the view and the brush, which index the previous rows, and the columns that are gone."""
        self._projected_data = projected_data = self._explorer.projected_data
        self._request = self._result = self._brush_job = None
        names = projected_data.dataset.table.frame.columns if projected_data else ()
        self.param.update(
            view=None,
            brushed_rows=None,
            color=self.color if self.color in names else "",
            column=self.column if self.column in names else "",
        )

    def _report_error(self, error: ValueError) -> None:
        self._explorer.store.report_error(error, ERROR_FIELD)


def _compute_after_delay(
    compute_view: Callable[[], StraightenedView], delay_seconds: float
) -> Iterator[StraightenedView]:
    time.sleep(delay_seconds)
    check_interrupt()
    yield compute_view()


def _find_rows_in_outline(projection: Projection, positions: Array, vertices: Array) -> Iterator[Array]:
    outline = shapely.make_valid(shapely.Polygon(vertices))
    shapely.prepare(outline)
    x, y = projection.flatten_positions(positions).T
    yield shapely.contains_xy(outline, x, y)
