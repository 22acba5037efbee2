"""Views of 3-D data: the rotatable volume, and the controls of the slice that the map shows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import parse_number
from ridgeci_app.plots import volume
from ridgeci_app.plots.styles import STALE_OPACITY_FACTOR
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import ButtonGroup, EditWatcher, Slider
from ridgeci_app.widgets.layout import create_box
from ridgeci_app.widgets.volume import VolumeWidget
from ridgeci_core.maps import (
    MARK_LAYERS,
    POINT_LAYERS,
    RECURRENCE_LAYERS,
    WALL_LAYERS,
    AxisSlice,
    PlaneProjection,
    PlotData,
    SurfaceMesh,
    View,
    Viewport,
    choose_camera_angles,
    compute_layer_content,
    group_points_by_layer,
)

_CATALOGUE_LAYERS = (*WALL_LAYERS, "clusters", "graph", *volume.TEXT_LAYERS, "faint")
_PLAN_VIEW_KEY = "plan"


def _subsample_points(layer: str, explorer: Explorer) -> Any:
    projected_data = explorer.get_projected_data()
    split = projected_data.split
    xyz = group_points_by_layer(projected_data.xy, split.labels if split else None)[layer]
    return volume.subsample_points(projected_data.get_box(), xyz, len(projected_data.xy))


def _get_path_marks(layer: str, explorer: Explorer) -> Any:
    return (explorer.path_marks or {}).get(layer)


def _project_recurrence(layer: str, explorer: Explorer) -> Any:
    if not explorer.stability:
        return None
    band = explorer.get_band()
    viewport = Viewport(band.projection, View(0, 1, 0, 1), 1, 1)
    return compute_layer_content(layer, PlotData(band.result, stability=explorer.stability), viewport)


def _reproject_pinned_band(explorer: Explorer) -> Any:
    """Return the pinned band's mesh in the current box, which a filter or a window may have moved."""
    pinned_band = explorer.pinned_band
    if not pinned_band or not isinstance(surface := pinned_band.primary_outline, SurfaceMesh):
        return None
    points = pinned_band.projection.unproject_points(surface.vertices)
    return surface._replace(vertices=explorer.get_projected_data().get_box().project_points(points))


def _get_band_surface(explorer: Explorer) -> Any:
    return explorer.tested_band.get_layer("band") if explorer.tested_band else None


def _project_cut(explorer: Explorer) -> Any:
    if not explorer.cut:
        return None
    return explorer.get_projected_data().get_box().project_lines([explorer.cut.points[::4]])


def _project_selected_filament(explorer: Explorer) -> Any:
    if not explorer.graph:
        return None
    data_box = explorer.get_projected_data().get_box()
    return explorer.graph.project_filament(data_box, explorer.selected_feature_index)


_LAYER_SOURCES: dict[str, tuple[tuple[str, ...], Callable[[Explorer], Any]]] = {
    **{layer: ((), partial(_subsample_points, layer)) for layer in POINT_LAYERS},
    **{layer: (("path_marks",), partial(_get_path_marks, layer)) for layer in MARK_LAYERS},
    **{layer: (("stability",), partial(_project_recurrence, layer)) for layer in RECURRENCE_LAYERS},
    "pinned": (("pinned_band",), _reproject_pinned_band),
    "band": (("tested_band",), _get_band_surface),
    "ridge": (("significant_ridge",), lambda explorer: explorer.significant_ridge),
    "truth": (("truth",), lambda explorer: explorer.truth.lines if explorer.truth else None),
    "escaped": (("truth",), lambda explorer: explorer.truth.uncovered_points if explorer.truth else None),
    "cut": (("cut",), _project_cut),
    "chosen": (("graph", "probe"), _project_selected_filament),
}
"""For each layer, the explorer's parameters that it depends on, and a function that returns its content."""


class VolumeView(ExplorerView):
    """The rotatable 3-D view. `zoom_items` are the items of the buttons that move its camera."""

    def __init__(self, explorer: Explorer, zoom_items: list[dict[str, Any]]) -> None:
        super().__init__(explorer)
        self._volume = VolumeWidget(self._handle_message, sizing_mode="stretch_both")
        self._region_data: Any = None
        """The data of the displayed region."""
        self._labels: dict[str, Any] = {}
        self._browser_camera: tuple[float, float] | None = None
        """The angles that the browser last reported or was sent."""
        self._rotation_count = 0
        """The number of changes to the camera that did not come from the browser."""
        toolbar = ButtonGroup(
            self._volume.send_key, variant="tools", label="3-D tools", items=zoom_items, sizing_mode=None
        )
        self.layout = create_box("stage fill", self._volume, create_box("over corner", toolbar))
        for layer, (dependencies, get_content) in _LAYER_SOURCES.items():
            self.watch_parameters(
                partial(self._update_layer, layer, get_content), "projected_data", *dependencies
            )
        self.watch_parameters(self._update_region, "projected_data", "band")
        self.watch_parameters(self._update_catalogue, "tested_band", "hidden_layers", "catalogue_open")
        self.watch_parameters(
            self._update_scene,
            "fit",
            "band",
            "tested_band",
            "slicing",
            "palette",
            "hidden_layers",
            "catalogue_open",
        )
        self.watch_parameters(self._update_camera, "camera")

    def _update_camera(self) -> None:
        if self.explorer.camera != self._browser_camera:
            self._browser_camera = self.explorer.camera
            self._rotation_count += 1
            self._update_scene()

    def _update_layer(self, layer: str, get_content: Callable[[Explorer], Any]) -> None:
        """Send the content of `layer` to the widget. `get_content` is called only for 3-D data."""
        if data_box := self.explorer.get_projected_data().box:
            setattr(self._volume, layer, volume.encode_layer(data_box, get_content(self.explorer)))

    def _update_region(self) -> None:
        """Draw the region. While the same data have no new one, the previous region stays visible."""
        band = self.explorer.band
        if band or self.explorer.projected_data is not self._region_data:
            self._region_data = self.explorer.projected_data
            self._update_layer("possible", lambda _: band.outline if band else None)

    def _update_catalogue(self) -> None:
        explorer = self.explorer
        tested_band = explorer.tested_band

        def show_layer(drawing: tuple[str, Any]) -> None:
            layer, content = drawing
            if explorer.tested_band is not tested_band:
                return
            if layer in volume.TEXT_LAYERS:
                self._labels[layer] = content
                self._update_scene()
            else:
                self._update_layer(layer, lambda _: content)

        if not tested_band:
            for layer in _CATALOGUE_LAYERS:
                show_layer((layer, None))
        elif explorer.get_projected_data().box:
            visible_layers = explorer.visible_layers
            job = (
                (name, tested_band.get_layer(name)) for name in _CATALOGUE_LAYERS if name in visible_layers
            )
            explorer.worker.submit_job(f"volume {id(self)}", job, show_layer, explorer.store.report_error)

    def _update_scene(self) -> None:
        """Send the scene's description: its axes, layer styles, labels, slice plane and camera."""
        explorer = self.explorer
        projected_data = explorer.get_projected_data()
        projection = explorer.projection
        if not isinstance(projection, PlaneProjection):
            return
        scene = volume.build_scene(
            projected_data.get_box(),
            projected_data.axis_titles,
            explorer.palette,
            len(projected_data.xy),
            explorer.visible_layers,
            self._labels,
            projection,
            is_region_primary=explorer.is_region_primary,
        )
        for layer in scene["layers"]:
            if layer["name"] in explorer.stale_layers:
                layer["opacity"] *= STALE_OPACITY_FACTOR
        if explorer.tested_band:
            scene["camera"] = choose_camera_angles(projected_data.get_box(), explorer.tested_band.result)
        scene["rotation"] = {"count": self._rotation_count, "angles": self._browser_camera}
        self._volume.scene = scene

    def _handle_message(self, message: dict[str, Any]) -> None:
        """Handle a camera move or a click in the browser."""
        explorer = self.explorer
        if "camera" in message:
            azimuth, elevation = map(float, message["camera"][:2])
            self._browser_camera = round(azimuth, 4), round(elevation, 4)
            explorer.camera = self._browser_camera
        elif data_box := explorer.get_projected_data().box:
            position = volume.to_box_coordinates(data_box, message["position"])
            point = tuple(data_box.unproject_points(position)[0].tolist())
            topology = explorer.tested_band.result.topology if explorer.tested_band else None
            # The number is 0 outside the window.
            if topology and topology.walls and (wall_number := int(topology.nearest([point])[0][0])):
                explorer.viewport_controller.select_wall(wall_number - 1, point)
            else:
                explorer.viewport_controller.focus_point(point)


class SliceControls(ExplorerView):
    """Buttons that select the slice's axis or the plan view, and a slider for the slice's position."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._axis_buttons = ButtonGroup(self._select_axis, variant="choices", label="Slice across")
        self._slider = Slider(self._set_position_from_text, label="Slice")
        self._slider_binding = EditWatcher(self._slider, self._set_position)
        self.layout = create_box(
            "tight",
            self._axis_buttons,
            self._slider,
            styles={"padding": "0.6rem 0.8rem 0", "width": "var(--slice-controls)"},
        )
        self.watch_parameters(self._update_controls, "projected_data", "slicing")

    def _select_axis(self, key: str) -> None:
        if key == _PLAN_VIEW_KEY:
            self.explorer.viewport_controller.show_plan_view()
        else:
            self.explorer.viewport_controller.move_slice(int(key))

    def _set_position_from_text(self, text: str) -> None:
        try:
            self._set_position(parse_number(text, "Slice"))
        except ValueError as error:
            self._slider.error = str(error)

    def _set_position(self, position: float) -> None:
        projection = self.explorer.projection
        if isinstance(projection, AxisSlice):
            self.explorer.viewport_controller.move_slice(projection.axis, float(position))

    def _update_controls(self) -> None:
        projected_data = self.explorer.get_projected_data()
        projection = self.explorer.projection
        if not isinstance(projection, PlaneProjection):
            return
        data_box = projection.box
        axis_names = data_box.direction_names if data_box.globe else projected_data.axis_titles
        if not isinstance(projection, AxisSlice):
            selected_key = ""
        elif projection == AxisSlice.from_entire_box(data_box, projection.axis):
            selected_key = _PLAN_VIEW_KEY
        else:
            selected_key = str(projection.axis)
        self._axis_buttons.items = [
            {"key": key, "label": label, "pressed": key == selected_key}
            for key, label in zip((_PLAN_VIEW_KEY, "0", "1", "2"), ("Plan", *axis_names), strict=True)
        ]
        self._slider.visible = selected_key.isdigit()
        if not isinstance(projection, AxisSlice):
            return
        start, end = data_box.limits[projection.axis]
        # Enough digits to distinguish the slider's steps, however far the box is from the origin.
        digits = 2 + len(str(int(max(abs(start), abs(end)) / (end - start))))
        self._slider_binding.update_silently(
            start=start,
            end=end,
            value=float(f"{projection.position:.{digits}g}"),
            significant_digits=digits,
            unit=data_box.geometry.unit if data_box.globe else "",
            description="{} across, {} up".format(*(axis_names[axis] for axis in projection.axis_indices)),
            error="",
        )
