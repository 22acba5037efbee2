"""The explorer's map, with its legend, tools and keyboard commands. In three dimensions it shows a slice."""

from collections.abc import Callable
from typing import Any

import numpy as np
import param
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.results import ConfidenceBand
from ridgeci_app.model.state import DEFAULT_HIDDEN_LAYERS
from ridgeci_app.plots.map import MapPlot
from ridgeci_app.resources import read_web_asset
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.map_layers import MapLayers
from ridgeci_app.views.volume_view import SliceControls, VolumeView
from ridgeci_app.widgets.controls import ButtonGroup, KeyboardOverlay, TextBlock, build_legend_items
from ridgeci_app.widgets.layout import create_box
from ridgeci_core import maps
from ridgeci_core.frontend import Array
from ridgeci_core.maps import LEGEND_ORDER, MARK_LAYERS, unproject_section_line

ZOOM_FACTORS = {"+": 1 / 1.5, "=": 1 / 1.5, "-": 1.5}
"""The factor by which each key scales the extent of the view."""
ZOOM_BUTTON_ITEMS: list[dict[str, Any]] = [
    {"key": "+", "label": "Zoom in", "icon": "M10 4v12M4 10h12"},
    {"key": "-", "label": "Zoom out", "icon": "M4 10h12"},
    {"key": "0", "label": "Reset the view", "icon": "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4"},
]
NAVIGATION_KEY_HELP = "Arrows pan · + and − zoom · 0 resets"

_DRAWING_BUTTON_ITEMS = [
    {
        "key": "box",
        "label": "Analyse a box",
        "icon": "M3 4h3m2.5 0h3M14 4h3v3m0 2v2m0 2v3h-3m-2.5 0h-3M6 16H3v-3m0-2V9m0-2V4",
    },
    {"key": "section", "label": "Draw a cross-section", "icon": "M4 16L16 4M2 13l5 5M13 2l5 5"},
    {"key": "lasso", "label": "Draw a window", "icon": "M4 7l6-4 7 3-2 9-6 2-1-5z"},
]
_PAN_DIRECTIONS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, 1), "ArrowDown": (0, -1)}
_KEY_HELP = f"{NAVIGATION_KEY_HELP} · Enter cuts at the cross · B analyses this view"
_EXPAND_LEGEND_KEY = "more"
_PICK_RADIUS_PIXELS = 30  # the maximum distance from a click to the filament or wall that it selects
_DEFAULT_HEIGHT_PIXELS = 600  # assumed until the browser reports the plot's size
_SHALLOW_BOX_RATIO = 0.65  # a box is shallow if its height over its longest side is below this
_PANES_STYLESHEET = read_web_asset("panes.css")
_TOOLBAR_CLASSES_BY_PLACEMENT = {"alone": "tools", "under": "tools small", "beside": "tools small level"}


class MapView(ExplorerView):
    """The map with its toolbar and legend and, for 3-D data, the volume view and the slice controls.

    Parameters
    ----------
    explorer : Explorer
    name : str
        The name of the Bokeh figure.
    allow_drawing : bool
        Whether the user may draw a window or a cross-section.

    Attributes
    ----------
    plot : MapPlot
    layers : MapLayers
    keyboard_area : KeyboardOverlay
        The focusable area that receives keyboard commands.
    overlay_container : panel.Column
        The map without its legend. Views that are appended to it can overlay the map.
    on_select_points : callable
        Called with the vertices (k, 2) of an outline that is drawn with the tool "select".
    """

    tool: Any = param.Selector(
        objects=["pan", "box", "lasso", "section", "select"], doc="The active pointer tool."
    )
    viewport_changed = param.Event(doc="Triggered when the plot's view or size changes.")

    def __init__(self, explorer: Explorer, name: str = "map", *, allow_drawing: bool = True) -> None:
        super().__init__(explorer)
        self.plot = plot = MapPlot(explorer.palette, name)
        self._allow_drawing = allow_drawing
        self._extent_data: ProjectedDataset | None = None
        """The data that define the default extent, which new samples of the same example keep."""
        self._applied_view_key: Any = None
        self._section_start: Array | None = None
        self._is_legend_expanded = False
        self._legend_buttons = ButtonGroup(self._handle_legend_click, variant="legend", label="Layers")
        self._toolbar = ButtonGroup(self.handle_command, variant="tools", label="Map tools", sizing_mode=None)
        self._progress_text = TextBlock(variant="progress", role="status")
        command_keys = [*_PAN_DIRECTIONS, *ZOOM_FACTORS, "0", "Enter", "b", "B", "Escape"]
        self.keyboard_area = KeyboardOverlay(self.handle_command, keys=command_keys, help_text=_KEY_HELP)
        self.keyboard_area.styles = {"position": "static"}
        overlays = [create_box("over whole", self.keyboard_area), create_box("over corner", self._toolbar)]
        self._map_pane = create_box("fill flat", create_box("stage fill", plot.pane, *overlays))
        self._volume_layouts: list[Any] = []
        self._panes = create_box("fill", self._map_pane, stylesheets=[_PANES_STYLESHEET])
        self.overlay_container = create_box(
            "stage fill", self._panes, create_box("over top", self._progress_text), styles={"padding": "0"}
        )
        self.layout = create_box("fill", self.overlay_container, create_box("footer", self._legend_buttons))

        plot.on_view_change = self._handle_viewport_change
        plot.on_tap = self._handle_tap
        plot.on_polygon_select = self._handle_outline
        self.on_select_points: Callable[[Array], None] = lambda vertices: None
        plot.on_pan_zoom = lambda view: explorer.param.update(view=view)
        self.layers = MapLayers(explorer, plot)
        self.watch_parameters(self._update_tools, "tool", owner=self)
        self.watch_parameters(self._update_view, "projected_data", "view", "slicing", "fit")
        self.watch_parameters(self._update_panes, "projected_data", "slicing")
        self.watch_parameters(self._update_tools, "projected_data")
        self.watch_parameters(
            self.update_legend,
            "hidden_layers",
            "projected_data",
            "truth",
            "lines",
            "pinned_band",
            "progress",
            "tested_band",
            "band",
            "catalogue_open",
            "path_marks",
            "stability",
        )
        self.watch_parameters(self._update_progress, "progress")

    def handle_command(self, key: str) -> None:
        """Run the command of the keyboard key or toolbar button `key`."""
        explorer = self.explorer
        view = self.plot.view
        if key in ("box", "lasso", "section", "select", "Escape"):
            self.tool = "pan" if key in (self.tool, "Escape") else key
        elif key == "0":
            explorer.view = None
        elif key in ZOOM_FACTORS:
            explorer.view = view.scale_extent(ZOOM_FACTORS[key])
        elif key in _PAN_DIRECTIONS:
            offsets = np.repeat(np.multiply(_PAN_DIRECTIONS[key], [view.width, view.height]), 2) / 8
            explorer.view = maps.View(*(offsets + view).tolist())
        elif key == "Enter":
            self._handle_tap(np.array(view.center))
        elif self._allow_drawing:
            left, right, bottom, top = view
            self._set_window_from_outline(
                np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
            )

    def set_probe(self, xy: Array) -> None:
        """Request a cut across the ridge nearest to `xy` (2,), in map coordinates."""
        point = self.plot.projection.unproject_points(xy[None])[0]
        if np.isfinite(point).all():
            self.explorer.probe = tuple(point.tolist())

    def get_legend_labels(self) -> dict[str, str]:
        """Return the label of each layer that the legend offers, by layer name."""
        explorer = self.explorer
        projected_data = explorer.projected_data
        result = explorer.fit.result if explorer.fit else None
        is_2d = bool(projected_data and not projected_data.box)
        split = projected_data.split if projected_data else None
        # An entry stays while its layer is recomputed, because a shorter legend could resize the map.
        is_computing = explorer.progress or explorer.path_marks is None
        pending_layers = {item["key"] for item in self._legend_buttons.items} if is_computing else set()
        marked_layers = pending_layers | set(explorer.path_marks or ())
        if result:
            pinned = explorer.pinned_band.result if explorer.pinned_band else None
            labels = maps.PlotData(result, pinned=pinned, split=split).get_legend_labels()
        else:
            labels = {layer: maps.LAYERS[layer].label for layer in LEGEND_ORDER}
        is_available = {
            "truth": explorer.truth or "truth" in pending_layers,
            "points": split is None or np.isnan(split.labels).any(),
            "first_sample": split,
            "second_sample": split,
            **{layer: layer in marked_layers for layer in MARK_LAYERS},
            **{layer: layer in pending_layers for layer in explorer.empty_layers},
            "clusters": explorer.tested_band.result.clusters
            if explorer.tested_band
            else "clusters" in pending_layers,
            "numbers": result and result.settings.ridge_dim == 1 and not explorer.catalogue_open,
            "bandwidth": result and result.scale.is_adaptive,
            "lines": is_2d and explorer.lines,
            "window": projected_data
            and is_2d
            and isinstance(projected_data.dataset.analysis.sample.window, shapely.Geometry),
            "coast": projected_data
            and (
                projected_data.dataset.selection.geometry == "earth"
                or (is_2d and projected_data.projection.crs)
            ),
            "pinned": explorer.pinned_band,
            "scale": result and result.geometry.axis_scales is None,
            "graph": False,  # "graph" and "gap" are toggled in the side panel
            "gap": False,
        }
        return {layer: label for layer, label in labels.items() if is_available.get(layer, True)}

    def update_legend(self) -> None:
        """Rebuild the legend. Rarely used layers are collapsed while they have their default visibility."""
        labels = self.get_legend_labels()
        hidden_layers = self.explorer.hidden_layers
        collapsed_layers: set[str] = set()
        if self._allow_drawing:
            collapsible_layers = (DEFAULT_HIDDEN_LAYERS & hidden_layers) | (
                {"coast", "cut", "scale"} - hidden_layers
            )
            collapsed_layers = labels.keys() & collapsible_layers
        if not self._is_legend_expanded:
            labels = {layer: label for layer, label in labels.items() if layer not in collapsed_layers}
        is_region_primary = self.layers.shows_band and self.explorer.is_region_primary
        items = build_legend_items(labels, hidden_layers, is_region_primary=is_region_primary)
        if collapsed_layers:
            expand_label = "Fewer" if self._is_legend_expanded else "More layers…"
            items.append({"key": _EXPAND_LEGEND_KEY, "label": expand_label})
        self._legend_buttons.items = items

    @property
    def _height_pixels(self) -> int:
        return self.plot.frame_size[1] if self.plot.frame_size else _DEFAULT_HEIGHT_PIXELS

    def _handle_tap(self, xy: Array) -> None:
        projection = self.plot.projection
        if self.tool == "section":
            self._add_section_endpoint(xy)
        elif isinstance(projection, maps.AxisSlice) and projection.is_thick and self.explorer.tested_band:
            self._select_nearest_feature(self.explorer.tested_band, projection, xy)
        else:
            self.set_probe(xy)

    def _select_nearest_feature(self, band: ConfidenceBand, projection: maps.AxisSlice, xy: Array) -> None:
        """Select the filament or wall near `xy`, if any, because a click on a thick slice has no depth."""
        topology = band.result.topology
        min_distance = _PICK_RADIUS_PIXELS * self.plot.view.height / self._height_pixels
        nearest_index = 0
        nearest_point = None
        features: list[Any] = [*topology.walls, *topology.filaments]
        for index, feature in enumerate(features):
            offsets = (projection.project_points(feature.points) - xy) / [projection.aspect, 1]
            distances = np.hypot(*offsets.T)
            if (distances < min_distance).any():
                min_distance = np.nanmin(distances)
                nearest_index = index
                nearest_point = tuple(feature.points[np.nanargmin(distances)].tolist())
        if nearest_point is None:
            self.set_probe(xy)
        elif topology.walls:
            self.explorer.viewport_controller.select_wall(nearest_index, nearest_point)
        else:
            self.explorer.probe = nearest_point

    def _add_section_endpoint(self, xy: Array) -> None:
        if self._section_start is None:
            self._section_start = xy
            self.plot.draw_layer("section_ends", [maps.MapLabel(xy[0], xy[1], "A")])
            self._update_progress()
        elif (xy != self._section_start).any():
            line = unproject_section_line(
                self.explorer.get_projected_data().get_box(), np.array([self._section_start, xy])
            )
            self.tool = "pan"
            self.explorer.viewport_controller.show_section(line)

    def _handle_legend_click(self, key: str) -> None:
        if key == _EXPAND_LEGEND_KEY:
            self._is_legend_expanded = not self._is_legend_expanded
            self.update_legend()
        else:
            self.explorer.analysis_controller.toggle_layer(key)

    def _handle_outline(self, vertices: Array) -> None:
        if self.tool == "select":
            self.tool = "pan"
            self.on_select_points(vertices)
        else:
            self._set_window_from_outline(vertices)

    def _set_window_from_outline(self, vertices: Array) -> None:
        """Set the window to the polygon `vertices` (k, 2), in map coordinates, rounded to about a pixel."""
        self.tool = "pan"
        projection = self.plot.projection
        if projection.axis_indices != [0, 1]:
            self.explorer.store.report_error(
                "A window bounds the first two coordinates. Slice across the third to draw one."
            )
            return
        if len(vertices) <= 2 or not self.explorer.projected_data:
            return
        pixel_size = self.plot.view.height / self._height_pixels
        if len(vertices) > 4:  # pointer jitter would only lengthen the URL
            axis_scales = [projection.aspect, 1]
            simplified = shapely.LineString(vertices / axis_scales).simplify(2 * pixel_size)
            vertices = shapely.get_coordinates(simplified) * axis_scales
        decimals = int(np.ceil(-np.log10(pixel_size * min(projection.aspect, 1))))
        if len(vertices) > 2:
            window = projection.unproject_polygon(vertices.round(decimals))
            if not window.is_empty:
                self.explorer.shape_controller.set_window(window)

    def _update_view(self) -> None:
        """Apply the explorer's projection and view, or the default extent if it has no view."""
        projected_data = self.explorer.projected_data
        if projected_data is None:
            return
        if self._extent_data is None or not projected_data.is_resample_of(self._extent_data):
            self._extent_data = projected_data
        projection = self.explorer.projection
        if projected_data.box:
            default_extent = projection.get_default_extent(projected_data.xy).scale_extent(1.08)
        else:
            default_extent = self._extent_data.default_extent
        view = self.explorer.view or default_extent
        view_key = (projected_data, projection, view)
        if view_key != self._applied_view_key:
            self._applied_view_key = view_key
            self.plot.set_view(projection, view, _get_axis_titles(projected_data, projection))

    def _handle_viewport_change(self) -> None:
        if self.explorer.projected_data:
            self.layers.update_viewport_layers()
            self.param.trigger("viewport_changed")

    def _update_panes(self) -> None:
        """Lay out the map beside the volume view, or under it for a vertical slice of a shallow box."""
        explorer = self.explorer
        data_box = explorer.projected_data.box if explorer.projected_data else None
        if data_box and not self._volume_layouts:
            zoom_items = [item | {"label": f"{item['label']} in 3-D"} for item in ZOOM_BUTTON_ITEMS]
            volume_layout = VolumeView(explorer, zoom_items).layout
            slice_controls_layout = SliceControls(explorer).layout
            self._volume_layouts = [volume_layout, slice_controls_layout]
            self._panes.insert(0, volume_layout)
            self._map_pane.insert(0, slice_controls_layout)
        for layout in self._volume_layouts:
            layout.visible = bool(data_box)
        placement = "alone"
        size_classes = []
        if data_box:
            projection = explorer.projection
            placement = "beside"
            if projection.axis_indices == [0, 1] or isinstance(projection, maps.CrossSection):
                size_classes = ["large"]
            elif data_box.side_lengths[2] < _SHALLOW_BOX_RATIO * data_box.side_lengths.max():
                placement = "under"
        self._toolbar.variant = _TOOLBAR_CLASSES_BY_PLACEMENT[placement]
        self._panes.css_classes = ["box", "fill", "panes", placement, *size_classes]

    def _update_tools(self) -> None:
        explorer = self.explorer
        is_3d = bool(explorer.projected_data and explorer.projected_data.box)
        is_drawing = self.tool not in ("pan", "select")
        if is_drawing and explorer.projected_data and explorer.projection.axis_indices != [0, 1]:
            # Windows and section lines are drawn in the first two coordinates.
            explorer.viewport_controller.show_plan_view()
        self._section_start = None
        self.plot.draw_layer("section_ends", None)
        self.plot.set_drag_tool("lasso" if self.tool == "select" else self.tool)
        self._update_progress()
        drawing_items = [
            {**item, "pressed": item["key"] == self.tool}
            for item in _DRAWING_BUTTON_ITEMS
            if self._allow_drawing and (is_3d or item["key"] != "section")
        ]
        self._toolbar.items = [*ZOOM_BUTTON_ITEMS, *drawing_items]

    def _update_progress(self) -> None:
        text = ""
        fraction: float = 0
        if self.tool == "section":
            text = f"Click where the section {'starts' if self._section_start is None else 'ends'}"
        elif self.tool == "select":
            text = "Drag around the points to select"
        elif progress := self.explorer.progress:
            text = progress.text
            fraction = progress.fraction
        self._progress_text.param.update(text=f"{text}…" if text else "", progress_fraction=fraction)


def _get_axis_titles(projected_data: ProjectedDataset, projection: maps.Projection) -> tuple[str, ...]:
    """Return the axis titles. Those of a slice are empty, because its controls name the axes."""
    if isinstance(projection, maps.CrossSection):
        return (
            projection.format_distance_title(projection.box.geometry.unit),
            "Depth (km)" if projection.has_depth_axis else projected_data.axis_titles[2],
        )
    return ("", "") if projected_data.box else tuple(projected_data.axis_titles)
