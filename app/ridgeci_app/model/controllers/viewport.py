"""Actions on the probe, the view, and the slice or section of three-dimensional data."""

from typing import Any

import numpy as np

from ridgeci_app.model.controllers.analysis import AnalysisController
from ridgeci_app.model.display import is_thin_slice, resolve_projection
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.store import StateStore
from ridgeci_core import maps
from ridgeci_core.maps import SectionLine, compute_wall_section_line


class ViewportController:
    """Changes the `VIEWPORT_FIELDS` of the state. Its methods require a committed analysis."""

    def __init__(self, store: StateStore, output_store: OutputStore, analysis: AnalysisController) -> None:
        self._store = store
        self._output_store = output_store
        self._analysis = analysis

    def move_slice(self, axis: int, position: float | None = None) -> None:
        """Slice across `axis` of the box at `position`, which defaults to the median of the points."""
        projection = self._get_projection()
        is_same_axis = isinstance(projection, maps.AxisSlice) and axis == projection.axis
        if position is None:
            position = self._output_store.current.get_projected_data().median_point[axis]
        view = self._store.committed_state.view if is_same_axis else None
        self._analysis.update_state(slicing=(axis, position), view=view)

    def show_plan_view(self) -> None:
        """Project the whole box along its third axis."""
        view = self._store.committed_state.view if self._get_projection().axis_indices == [0, 1] else None
        self._analysis.update_state(slicing=(2,), view=view)

    def show_section(self, line: SectionLine) -> None:
        """Show the vertical section along `line`, which holds the coordinates of its two end points."""
        self._analysis.update_state(slicing=tuple(float(f"{value:.10g}") for value in line), view=None)

    def select_wall(self, index: int, point: tuple[float, ...] | None = None) -> None:
        """Show the section across the wall at `index`, near `point` or else through its middle."""
        outputs = self._output_store.current
        walls = outputs.tested_band.result.topology.walls if outputs.tested_band else []
        box = outputs.get_projected_data().box if walls else None
        if box is None or index not in range(len(walls)):
            return
        self.show_section(
            compute_wall_section_line(
                box, walls[index], anchor_point=None if point is None else np.array(point)
            )
        )
        wall_points = walls[index].points
        self._analysis.update_state(probe=point or tuple(wall_points[len(wall_points) // 2].tolist()))

    def focus_point(self, point: tuple[float, ...]) -> None:
        """Set the probe to the coordinates `point`, and move the slice and the view to include it."""
        projection = self._get_projection()
        view = self._store.committed_state.view
        xy = self._output_store.current.get_projected_data().projection.project_points(np.array([point]))
        changes: dict[str, Any] = {"probe": point}
        if isinstance(projection, maps.CrossSection):
            changes |= {"slicing": (2,), "view": None}
        elif isinstance(projection, maps.AxisSlice) and is_thin_slice(projection):
            changes["slicing"] = (projection.axis, float(xy[0, projection.axis]))
        xy = xy[:, projection.axis_indices]
        if "view" not in changes and view is not None and not view.contains_points(xy)[0]:
            changes["view"] = maps.View(*(np.repeat(xy[0] - view.center, 2) + view).tolist())
        self._analysis.update_state(**changes)

    def select_feature(self, index: int) -> None:
        """Select the filament, wall or candidate at `index` of the catalogue. An invalid index is ignored."""
        graph = self._output_store.current.graph
        if graph is None or index not in range(len(graph.features)):
            return
        if index < len(graph.result.topology.walls):
            self.select_wall(index, graph.compute_midpoint(index))
        else:
            self.focus_point(graph.compute_midpoint(index))

    def _get_projection(self) -> maps.Projection:
        return resolve_projection(self._output_store.current.get_fit(), self._store.committed_state.slicing)
