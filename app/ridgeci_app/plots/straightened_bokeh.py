"""The straightened view as Bokeh figures, on which a dragged box selects rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh import events
from bokeh.document import Document
from bokeh.models import BoxSelectTool, FixedTicker, LinearColorMapper, PlainText
from bokeh.models.annotations.legends import ColorBar
from holoviews.plotting.bokeh import BokehRenderer

from ridgeci_app.plots.base import AXIS_STYLE, HOLOVIEWS_LOCK, TICK_LABEL_STYLE
from ridgeci_app.plots.straightened import POINTS_GROUP, ViewPanel, build_panels
from ridgeci_app.plots.styles import FONT_FAMILY
from ridgeci_app.plots.value_scales import ValueScale
from ridgeci_core.frontend import Array
from ridgeci_core.maps import Palette
from ridgeci_core.runtime import check_interrupt
from ridgeci_core.writing import StraightenedView

_UNIT_HEIGHT_PIXELS = 76
_AXIS_HEIGHT_PIXELS = 40
_COLOR_BAR_HEIGHT_PIXELS = 46
_LEFT_BORDER_PIXELS = 68  # the same for all panels, which aligns their frames
_LABEL_FONT_SIZE = "0.75rem"

type BoxCallback = Callable[[str, tuple[float, float], tuple[float, float]], None]


class StraightenedFigures:
    """The figures of one view. They belong to no document, so they can be created in a worker thread.

    Parameters
    ----------
    view : StraightenedView
    palette : Palette

    Attributes
    ----------
    view : StraightenedView
    figures : list of bokeh.plotting.figure
        From top to bottom. Each is named "path NAME", and its markers "path NAME rows".
    """

    def __init__(self, view: StraightenedView, palette: Palette) -> None:
        self.view = view
        self.figures: list[Any] = []
        self._marker_sources: list[tuple[Any, Array]] = []
        with HOLOVIEWS_LOCK:
            self._panels = build_panels(view, palette, "bokeh")
        for panel in self._panels:
            check_interrupt()
            self.figures.append(self._render_panel(panel, palette))

    def subscribe(self, on_box: BoxCallback, on_tap: Callable[[], None]) -> None:
        """Call `on_box` with the arguments of `StraightenedView.select_rows`, and `on_tap` on a click."""
        for panel, figure in zip(self._panels, self.figures, strict=True):

            def handle_geometry(event: Any, name: str = panel.name) -> None:
                box = event.geometry
                if event.final and box["type"] == "rect":
                    on_box(name, (box["x0"], box["x1"]), (box["y0"], box["y1"]))

            figure.on_event(events.SelectionGeometry, handle_geometry)
            figure.on_event(events.Tap, lambda event: on_tap())

    def highlight_rows(self, mask: Array | None) -> None:
        """Dim the markers of the rows outside `mask` (n,). None restores all."""
        for renderer, rows in self._marker_sources:
            indices = [] if mask is None else np.flatnonzero(mask[rows]).tolist()
            renderer.data_source.selected.indices = indices
            # Bokeh takes an empty selection for none, and then draws `glyph`.
            is_all_dimmed = mask is not None and not indices
            renderer.glyph.fill_alpha = (
                renderer.nonselection_glyph if is_all_dimmed else renderer.selection_glyph
            ).fill_alpha

    def _render_panel(self, panel: ViewPanel, palette: Palette) -> Any:
        with HOLOVIEWS_LOCK:
            overlay = panel.overlay.opts(backend="bokeh", responsive=True, toolbar=None)
            # In any other mode HoloViews modifies Bokeh's current document, which may be another session's.
            plot = BokehRenderer.instance(mode="server").get_plot(overlay, Document())
        figure = plot.state
        for (group, *_), subplot in plot.subplots.items():
            if group == POINTS_GROUP:
                renderer = subplot.handles["glyph_renderer"]
                renderer.update(name=f"path {panel.name} rows", selection_glyph=renderer.glyph.clone())
                self._marker_sources.append((renderer, panel.rows))

        has_x_label = bool(figure.xaxis[0].axis_label)
        for axis in figure.axis:
            label = axis.axis_label
            axis.update(**AXIS_STYLE)
            axis.update(major_label_text_color=palette.muted, axis_label_text_color=palette.text)
            # Bokeh would render "$$" in a string as TeX.
            axis.update(axis_label=PlainText(text=label or ""), axis_label_text_font_size=_LABEL_FONT_SIZE)
        figure.xaxis.visible = has_x_label or panel.name == "offset"  # the last panel may be scrolled away
        figure.yaxis[0].ticker.desired_num_ticks = 3
        height = round(_UNIT_HEIGHT_PIXELS * panel.relative_height) + _AXIS_HEIGHT_PIXELS * has_x_label
        if panel.color_scale:
            figure.add_layout(_create_color_bar(panel.color_scale, palette), "above")
            height += _COLOR_BAR_HEIGHT_PIXELS

        tool = BoxSelectTool(renderers=[], dimensions="both" if len(panel.rows) else "width")
        figure.update(name=f"path {panel.name}", tools=[tool], title=None, output_backend="canvas")
        figure.toolbar.update(active_drag=tool, active_scroll=None)
        figure.update(sizing_mode="stretch_width", height=height, styles={"cursor": "crosshair"})
        figure.update(min_border_left=_LEFT_BORDER_PIXELS, min_border_right=10)
        figure.update(min_border_top=5, min_border_bottom=5, lod_threshold=None)
        figure.update(background_fill_color=None, border_fill_color=None, outline_line_color=palette.grid)
        figure.html_attributes = {"role": "img", "aria-label": f"Straightened view: {panel.name}"}
        return figure


def _create_color_bar(scale: ValueScale, palette: Palette) -> Any:
    color_bar = ColorBar(
        color_mapper=LinearColorMapper(palette=scale.colors, low=scale.low, high=scale.high),
        title=PlainText(text=scale.label),
        title_text_font=FONT_FAMILY,
        title_text_font_size=_LABEL_FONT_SIZE,
        title_text_font_style="normal",
        title_text_color=palette.text,
        title_standoff=1,
        major_label_text_color=palette.muted,
        major_tick_line_color=None,
        background_fill_color=None,
        label_standoff=2,
        height=7,
        padding=2,
        **TICK_LABEL_STYLE,
    )
    if scale.ticks:
        color_bar.ticker = FixedTicker(ticks=[value for value, _ in scale.ticks])
        color_bar.major_label_overrides = {value: PlainText(text=text) for value, text in scale.ticks}
    return color_bar
