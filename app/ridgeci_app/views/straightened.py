"""The straightened view in the Catalogue tab, with its controls and its marks on the map."""

from collections.abc import Iterator

import numpy as np
import panel as pn
from bokeh.models import Column

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.straightened import ERROR_FIELD, StraightenedController
from ridgeci_app.plots.straightened import describe_view
from ridgeci_app.plots.straightened_bokeh import StraightenedFigures
from ridgeci_app.plots.straightened_figure import render_view
from ridgeci_app.plots.styles import STALE_OPACITY_FACTOR, build_glyph_style
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.map_view import MapView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import FormField, create_box
from ridgeci_app.widgets.menu import DownloadMenu
from ridgeci_core.frontend import format_count, format_length
from ridgeci_core.maps import Palette
from ridgeci_core.writing import FIGURE_FORMATS, StraightenedView

_BRUSH_LAYER = "brushed"
_ENDS_LAYER = "path_ends"
_MAX_BRUSH_MARKER_COUNT = 5000
_RENDER_QUEUE = "straightened figures"
_AXIS_OPTIONS = {"Arc length": "arc_length", "Distance": "distance"}
_HINT = "Pick a path in the table or on the map to lay it out straight."
_HELP = (
    "The path is laid out from the end that the map labels 0. On a flat map, a negative offset is to its "
    "left. The band holds along the whole path, and the intervals at each position. Along a path, a mean "
    "counts each point by its probability of belonging to it. Drag a box to select points here and on the "
    "map, and click to deselect."
)


class StraightenedPathView(ExplorerView):
    """The selected path laid out straight. Its selection of rows is shared with `map_view`.

    Attributes
    ----------
    controller : StraightenedController
    """

    ERROR_FIELDS = (ERROR_FIELD,)

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._map_view = map_view
        self.controller = controller = StraightenedController(explorer)
        self._figures: StraightenedFigures | None = None
        map_view.plot.glyph_types |= {_BRUSH_LAYER: "dots", _ENDS_LAYER: "text"}
        map_view.on_select_points = controller.brush_outline

        self._color_field = FormField("Colour by", lambda name: controller.param.update(color=name), {})
        self._column_field = FormField("Plot", lambda name: controller.param.update(column=name), {})
        axis_field = FormField("Against", lambda name: controller.param.update(against=name), _AXIS_OPTIONS)
        self._caption = TextBlock(variant="caption", help_text=_HELP)
        self._figure_column = create_box("")
        self._brush_buttons = ButtonGroup(self._handle_brush_button, label="Selection")
        self._menu = DownloadMenu(self._export_figure, label="Save figure", sizing_mode=None)
        self._actions_row = create_box("row", self._brush_buttons, self._menu)
        self.layout = create_box(
            "tight",
            create_box("row spaced", self._color_field.widget, self._column_field.widget, axis_field.widget),
            FieldErrorView(explorer, ERROR_FIELD),
            self._actions_row,
            self._caption,
            self._figure_column,
        )
        self.watch_parameters(self._update_fields, "projected_data")
        self.watch_parameters(self._apply_palette, "palette")
        self.watch_parameters(self._render_figures, "view", owner=controller)
        self.watch_parameters(self._handle_stale_change, "is_stale", owner=controller)
        self.watch_parameters(self._update_brush, "brushed_rows", "is_active", owner=controller)
        self.watch_parameters(self._update_path_ends, "view", "is_active", owner=controller)
        self.watch_parameters(self._update_brush_buttons, "tool", owner=map_view)
        self.watch_parameters(self._update_brush, "slicing", "fit")
        self.watch_parameters(self._update_path_ends, "slicing", "fit")

    def _update_fields(self) -> None:
        if projected_data := self.explorer.projected_data:
            options = {"(none)": ""} | {name: name for name in projected_data.dataset.table.frame}
            self._color_field.set_value(self.controller.color, options=options)
            self._column_field.set_value(self.controller.column, options=options)

    def _apply_palette(self) -> None:
        palette = self.explorer.palette
        plot = self._map_view.plot
        plot.set_layer_style(
            _BRUSH_LAYER, size=5, fill_color=palette.chosen, line_color=palette.text, line_width=0.5
        )
        plot.set_layer_style(_ENDS_LAYER, **build_glyph_style("section_ends", palette))
        self._render_figures()

    def _render_figures(self) -> None:
        explorer = self.explorer
        view = self.controller.view
        if view is None:
            explorer.worker.cancel_job(_RENDER_QUEUE)
            self._figures = None
            self._figure_column.objects = []
            self._actions_row.visible = False
            self._caption.param.update(lead="", text=_HINT)
        else:
            job = _create_figures(view, explorer.palette)
            explorer.worker.submit_job(_RENDER_QUEUE, job, self._show_figures, explorer.store.report_error)

    def _show_figures(self, figures: StraightenedFigures) -> None:
        controller = self.controller
        view = figures.view
        if view is not controller.view:
            return
        self._figures = figures
        figures.subscribe(controller.brush_box, controller.clear_brush)
        figures.highlight_rows(controller.brushed_rows)
        column = Column(children=figures.figures, sizing_mode="stretch_width")
        self._figure_column.objects = [pn.pane.Bokeh(column, sizing_mode="stretch_width", margin=0)]
        self._actions_row.visible = True
        lead = f"Path {view.path.number}" if view.path else "All paths"
        self._caption.param.update(lead=lead, text=describe_view(view, "bokeh"))
        self._menu.items = [
            {"key": name, "label": f"Straightened view ({name.upper()})", "detail": _get_filename(view, name)}
            for name in FIGURE_FORMATS
        ]
        self._update_opacity()

    def _handle_stale_change(self) -> None:
        if self.controller.is_stale:  # rendering would compete with the slider that made it stale
            self.explorer.worker.cancel_job(_RENDER_QUEUE)
        self._update_opacity()

    def _update_opacity(self) -> None:
        is_current = self._figures and self._figures.view is self.controller.view
        opacity = 1 if is_current and not self.controller.is_stale else STALE_OPACITY_FACTOR
        self._figure_column.styles = {"opacity": str(opacity), "transition": "opacity 0.2s"}

    def _update_brush(self) -> None:
        controller = self.controller
        mask = controller.brushed_rows
        if self._figures and self._figures.view is controller.view:
            self._figures.highlight_rows(mask)
        xy = None
        if mask is not None and controller.is_active:
            xy = self.explorer.projection.flatten_positions(self.explorer.get_projected_data().xy[mask])
            xy = xy[np.isfinite(xy).all(axis=1)]
            xy = xy[:: 1 + len(xy) // _MAX_BRUSH_MARKER_COUNT]
        self._map_view.plot.set_layer_points(_BRUSH_LAYER, xy)
        if not controller.is_active and self._map_view.tool == "select":
            self._map_view.tool = "pan"
        self._update_brush_buttons()

    def _update_brush_buttons(self) -> None:
        items = [{"key": "select", "label": "Select on the map", "pressed": self._map_view.tool == "select"}]
        if (mask := self.controller.brushed_rows) is not None:
            items.append({"key": "clear", "label": f"Deselect {format_count(int(mask.sum()), 'point')}"})
        self._brush_buttons.items = items

    def _handle_brush_button(self, key: str) -> None:
        if key == "select":
            self._map_view.handle_command("select")
        else:
            self.controller.clear_brush()

    def _update_path_ends(self) -> None:
        """Label the ends of the path on the map with their arc lengths."""
        view = self.controller.view
        plot = self._map_view.plot
        if not (view and view.path and self.controller.is_active):
            plot.clear_layer(_ENDS_LAYER)
            return
        path = view.path
        texts = ["0"] if path.is_closed else ["0", format_length(path.length, view.unit)]
        x, y = self.explorer.projection.project_points(path.centerline.points[[0, -1][: len(texts)]]).T
        plot.set_layer_data(_ENDS_LAYER, x=x.copy(), y=y.copy(), text=texts)

    def _export_figure(self, file_format: str) -> None:
        menu = self._menu
        view = self.controller.view
        if view is None or file_format not in FIGURE_FORMATS:
            menu.send_response(file_format)
        elif self.controller.is_stale:
            menu.send_response(file_format, note="The view is being updated. Try again when it is drawn.")
        else:
            self.explorer.worker.submit_job(
                f"straightened export {file_format}",
                _render_file(view, file_format),
                lambda content: menu.send_response(file_format, _get_filename(view, file_format), content),
                lambda error: menu.send_response(file_format, note=str(error)),
            )


def _create_figures(view: StraightenedView, palette: Palette) -> Iterator[StraightenedFigures]:
    yield StraightenedFigures(view, palette)


def _render_file(view: StraightenedView, file_format: str) -> Iterator[bytes]:
    yield render_view(view, file_format)


def _get_filename(view: StraightenedView, file_format: str) -> str:
    return f"path-{view.path.number}.{file_format}" if view.path else f"distance.{file_format}"
