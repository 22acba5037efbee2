"""The plots that explain the ridge region: the test statistic, the bootstrap suprema and a transect."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from bokeh import events
from bokeh.models import CustomJS, PanTool, WheelZoomTool
from bokeh.models.annotations.legends import ColorBar

from ridgeci_app.plots.base import TICK_LABEL_STYLE, LayeredPlot
from ridgeci_app.plots.map import MapPlot
from ridgeci_app.plots.styles import build_glyph_style
from ridgeci_app.resources import read_web_asset
from ridgeci_core import Result
from ridgeci_core.frontend import BandCrossing, Transect
from ridgeci_core.maps import Palette, Raster, View, interpolate_colors

_BIN_COUNT = 36
_BAND_HEIGHT_FRACTION = 0.62  # of a transect's plot; the region has the full height
_LABEL_HEIGHT_FRACTIONS = {"region": 0.91, "band": 0.71}
_MAP_LAYER_BY_TRANSECT_LAYER = {
    "extent": "possible",
    "band_extent": "band",
    "centerline": "ridge",
    "extent_labels": "numbers",
}
_COPY_VIEW_SCRIPT = read_web_asset("copy-view.js")


class StatisticPlot(LayeredPlot):
    """An image of the nonridgeness statistic.

    Parameters
    ----------
    map_plot : MapPlot
        The map whose view this plot shares. Panning or zooming either plot moves both.
    """

    def __init__(self, map_plot: MapPlot) -> None:
        super().__init__("field", "Map of nonridgeness", {"statistic": "image", "cut_marker": "line"})
        figure = self.figure
        zoom_tool = WheelZoomTool(zoom_on_axis=False)
        figure.axis.visible = False
        figure.add_tools(PanTool(), zoom_tool)
        figure.toolbar.active_scroll = zoom_tool
        self.get_renderer("cut_marker").data_source = map_plot.get_renderer("cut").data_source
        self._color_mapper = self.get_color_mapper("statistic")
        self.get_renderer("statistic")
        self._color_bar: Any = ColorBar(color_mapper=self._color_mapper, width=7, padding=6, label_standoff=4)
        self._color_bar.update(background_fill_color=None, major_tick_line_color=None, **TICK_LABEL_STYLE)
        figure.add_layout(self._color_bar, "right")
        figure.on_event(events.RangesUpdate, map_plot.handle_ranges_update)
        figure.on_event(events.Tap, lambda event: map_plot.on_tap(np.array([event.x, event.y])))
        self._link_view(map_plot.figure)

    def _link_view(self, map_figure: Any) -> None:
        """Derive this plot's ranges from those of `map_figure`, and forward this plot's gestures to it."""
        figure = self.figure
        to_map = CustomJS(
            args={"source": figure, "target": map_figure, "targetIsMap": True}, code=_COPY_VIEW_SCRIPT
        )
        for gesture in (events.Pan, events.MouseWheel, events.Pinch):
            figure.js_on_event(gesture, to_map)
        # This callback adds the plot to the map's document, which ignores event handlers added later.
        from_map = CustomJS(
            args={"source": map_figure, "target": figure, "targetIsMap": False}, code=_COPY_VIEW_SCRIPT
        )
        document = map_figure.document
        with document.models.freeze() if document else nullcontext():  # recompute the model graph only once
            for axis_range in (map_figure.x_range, map_figure.y_range):
                axis_range.js_on_change("start", from_map)
                axis_range.js_on_change("end", from_map)
            for plot in (map_figure, figure):
                plot.js_on_change("inner_width", from_map)
                plot.js_on_change("inner_height", from_map)

    def draw_raster(self, raster: Raster | None, max_value: float = 1) -> None:
        """Replace the image.

        Parameters
        ----------
        raster : Raster or None
            The statistic's values. None clears the plot.
        max_value : float, default 1
            The upper end of the color scale.
        """
        self._color_mapper.high = max_value
        self.set_layer_image("statistic", raster)

    def apply_palette(self, palette: Palette) -> None:
        """Style the image, the color bar and the transect's line with `palette`."""
        super().apply_palette(palette)
        self._color_bar.major_label_text_color = palette.muted
        self.set_image_colors("statistic", interpolate_colors(palette.statistic))
        self.set_line_style("cut_marker", palette.text, 1.3)


class SupremaPlot(LayeredPlot):
    """A histogram of the bootstrap suprema, with the threshold at their upper quantile.

    Parameters
    ----------
    name : str, default "suprema"
        The name of the Bokeh model.
    """

    def __init__(self, name: str = "suprema") -> None:
        glyph_types = {"histogram": "bars", "within": "area", "threshold": "line", "newest": "dots"}
        description = "Histogram of the bootstrap's suprema"
        super().__init__(name, description, glyph_types, first_overlay_layer="within")
        self.figure.yaxis.visible = False
        self.figure.update(min_border_left=8, min_border_right=8)
        self.figure.xaxis.ticker.desired_num_ticks = 5

    def draw_suprema(self, result: Result) -> None:
        """Draw the histogram and the threshold, and fit the axes to them.

        Parameters
        ----------
        result : Result
            The source of the suprema and the threshold.
        """
        suprema = result.suprema
        threshold = result.threshold
        low = suprema.min()
        high = max(np.quantile(suprema, 0.998), threshold)
        edges = np.linspace(low, high if high > low else low + 1, _BIN_COUNT + 1)
        counts = np.histogram(suprema, edges)[0].astype(float)
        view = View(edges[0], edges[-1], 0, 1.08 * counts.max())
        view = view.scale_extent(1.06)._replace(bottom=0, top=view.top)
        self.set_layer_data("histogram", left=edges[:-1], right=edges[1:], top=counts)
        self.set_layer_points("within", _build_rectangle(view.left, threshold, view.top))
        self.set_layer_points("threshold", [(threshold, 0), (threshold, view.top)])
        self.set_ranges(view)

    def apply_palette(self, palette: Palette) -> None:
        """Style the histogram and the threshold with `palette`."""
        super().apply_palette(palette)
        self.set_layer_style("within", fill_color=palette.band, fill_alpha=0.1, line_color=None)
        self.set_layer_style(
            "histogram", fill_color=palette.band, fill_alpha=0.8, line_color=palette.background
        )
        self.set_line_style("threshold", palette.text, 1.5, dash=[4, 3])


class TransectPlot(LayeredPlot):
    """The density and the statistic along a line across the ridge, with the ridge region and the band."""

    def __init__(self) -> None:
        glyph_types = {"hill": "area", "nonridgeness": "line", "extent": "area", "level": "line"}
        glyph_types |= {"band_extent": "area", "centerline": "line", "extent_labels": "text"}
        description = "Density and nonridgeness across the ridge"
        super().__init__("profile", description, glyph_types, first_overlay_layer="extent")
        self.add_renderers(glyph_types)
        self.figure.update(min_border_right=8, min_border_top=6)
        for axis in self.figure.axis:
            axis.ticker.desired_num_ticks = 4

    def draw_transect(self, result: Result, transect: Transect, crossing: BandCrossing | None) -> None:
        """Draw `transect`. The vertical axis is the statistic's, and the density is scaled to fit it.

        Parameters
        ----------
        result : Result
            The source of the threshold and of the suprema, which set the vertical range.
        transect : Transect
            The values along the line.
        crossing : BandCrossing or None
            The centerline and its band, if they are to be drawn.
        """
        offsets = transect.offsets
        values = transect.values
        threshold = result.threshold
        top = max(2.6 * float(np.median(result.suprema)), 1.15 * threshold) or 1.0
        clipped_statistic = np.where(values.in_support, np.minimum(values.statistic, 3 * top), np.nan)
        scaled_density = 0.95 * top * values.density / (values.density.max() or 1)
        density_outline = np.column_stack([np.r_[offsets, offsets[[-1, 0]]], np.r_[scaled_density, 0, 0]])
        self.set_layer_points("hill", density_outline)
        self.set_layer_points("nonridgeness", np.column_stack([offsets, clipped_statistic]))
        self.set_layer_points("level", [(offsets[0], threshold), (offsets[-1], threshold)])
        self.set_layer_points("extent", _build_rectangle(*transect.band, top) if transect.band else None)
        self._draw_band(crossing, top)
        label_offsets = {"region": sum(transect.band) / 2} if transect.band else {}
        if crossing:
            label_offsets["band"] = crossing.offset
        label_heights = [_LABEL_HEIGHT_FRACTIONS[text] * top for text in label_offsets]
        self.set_layer_data(
            "extent_labels", x=list(label_offsets.values()), y=label_heights, text=list(label_offsets)
        )
        self.set_ranges(View(offsets[0], offsets[-1], 0, top))

    def _draw_band(self, crossing: BandCrossing | None, top: float) -> None:
        if crossing is None:
            self.clear_layer("band_extent")
            self.clear_layer("centerline")
            return
        offset, half_width = crossing
        height = _BAND_HEIGHT_FRACTION * top
        self.set_layer_points(
            "band_extent", _build_rectangle(offset - half_width, offset + half_width, height)
        )
        self.set_layer_points("centerline", [(offset, 0), (offset, height)])

    def apply_palette(self, palette: Palette, *, is_region_primary: bool = False) -> None:
        """Style the layers with `palette`. The region, the band and the centerline look as on the map."""
        super().apply_palette(palette)
        self.set_layer_style(
            "hill", fill_color=palette.density, fill_alpha=palette.density_opacity, line_color=None
        )
        styles = {
            layer: build_glyph_style(map_layer, palette, is_region_primary=is_region_primary)
            for layer, map_layer in _MAP_LAYER_BY_TRANSECT_LAYER.items()
        }
        styles["extent"] |= {"line_color": palette.band, "line_width": 1, "line_alpha": 0.6}
        styles["extent_labels"] |= {"text_font_style": "normal"}
        for layer, style in styles.items():
            self.set_layer_style(layer, **style)
        self.set_line_style("level", palette.text, 1.5, dash=[4, 3])
        self.set_line_style("nonridgeness", palette.ridge, 1.8)


def _build_rectangle(left: float, right: float, top: float) -> list[tuple[float, float]]:
    """Return the vertices of a rectangle whose bottom edge is at zero."""
    return [(left, 0), (right, 0), (right, top), (left, top)]
