"""The Plots side tab."""

from collections.abc import Iterator
from functools import partial
from math import sqrt

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.results import RidgeFit
from ridgeci_app.plots.inference import StatisticPlot, SupremaPlot, TransectPlot
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.layer_renderer import LayerRenderer
from ridgeci_app.views.map_view import MapView
from ridgeci_app.widgets.controls import TextBlock
from ridgeci_app.widgets.layout import create_box
from ridgeci_core import Result, maps
from ridgeci_core.frontend import BandCrossing, Statistic, Transect, format_length

_FIELD_PIXEL_COUNT = 60_000
_COLOR_LIMIT_STANDARD_ERRORS = 10.0
_HELP_BY_TITLE = {
    "Nonridgeness": "How far each place is from being a ridge: zero on it, and rising to either side. The "
    "ridge region is where this stays under the threshold. It pans and zooms with the map.",
    "Bootstrap suprema": "Each replicate resamples the points and records how far its nonridgeness strays, "
    "at worst, over the ρₙ set. The dashed threshold leaves a share α of them to its right.",
    "Cut": "Click the map to cut across the nearest ridge. The curve is nonridgeness and the hill is the "
    "density. The ridge region is where the curve stays under the dashed threshold. The band is about the "
    "filament’s centerline, which is fitted to the points and can lie beside the ridge.",
}


class SidePlots(ExplorerView):
    """Captioned plots of the nonridgeness in the viewport of `map_view`, the suprema and the cut."""

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._map_layers = map_view.layers
        self._field_plot = StatisticPlot(map_view.plot)
        self._suprema_plot = SupremaPlot()
        self._cut_plot = TransectPlot()
        plots = (self._field_plot, self._suprema_plot, self._cut_plot)
        captions = [
            TextBlock(lead=title, help_text=help_text, variant="caption")
            for title, help_text in _HELP_BY_TITLE.items()
        ]
        self._field_caption, self._suprema_caption, self._cut_caption = captions
        self._field_renderer = LayerRenderer(explorer, map_view.plot, self._field_plot.draw_raster)
        figures = [
            create_box("fill tight", caption, plot.pane)
            for caption, plot in zip(captions, plots, strict=True)
        ]
        self.layout = create_box("plots fill", *figures)

        self.watch_parameters(self._update_field, "viewport_changed", owner=map_view)
        self.watch_parameters(self._apply_palette, "palette")
        self.watch_parameters(self._apply_cut_palette, "palette", "cut")
        self.watch_parameters(lambda: self._field_plot.draw_raster(None), "projected_data")
        self.watch_parameters(self._update_suprema, "band")
        self.watch_parameters(self._update_field, "band", "projected_data")
        self.watch_parameters(self._update_cut, "cut", "band_crossing")

    def _apply_palette(self) -> None:
        self._field_plot.apply_palette(self.explorer.palette)
        self._suprema_plot.apply_palette(self.explorer.palette)

    def _apply_cut_palette(self) -> None:
        is_region_primary = self.explorer.is_region_primary or not self._map_layers.shows_band
        self._cut_plot.apply_palette(self.explorer.palette, is_region_primary=is_region_primary)

    def _update_field(self) -> None:
        if band := self.explorer.band:
            self._field_renderer.submit_job(
                partial(_compute_field_raster, band.result), self.explorer.fit, band.result.settings.kind
            )

    def _update_suprema(self) -> None:
        if band := self.explorer.band:
            self._suprema_plot.draw_suprema(band.result)
            statistic = band.result.settings.kind
            unit_text = "in standard errors" if statistic.is_in_standard_errors else "raw, as in the paper"
            self._field_caption.text = "on the slice" if self.explorer.get_projected_data().box else unit_text
            self._suprema_caption.text = f"threshold {band.result.threshold:.3g}"

    def _update_cut(self) -> None:
        if cut := self.explorer.cut:
            result = self.explorer.get_band().result
            crossing = self.explorer.band_crossing if self._map_layers.shows_band else None
            self._cut_plot.draw_transect(result, cut, crossing)
            self._cut_caption.text = _format_cut_caption(result, cut, crossing)


def _format_cut_caption(result: Result, cut: Transect, crossing: BandCrossing | None) -> str:
    """Describe the widths of the band and the region at `cut`, and the local bandwidth if it varies."""
    unit = result.geometry.unit
    widths = [f"band {format_length(2 * crossing.half_width, unit)}"] if crossing else []
    if cut.band:
        qualifier = "at least " if cut.capped else ""
        widths.append(f"region {qualifier}{format_length(cut.band[1] - cut.band[0], unit)}")
    caption = f"{' and '.join(widths)} wide here" if widths else "no ridge region here"
    if result.scale.is_adaptive:
        caption += f", at bandwidth {format_length(result.bandwidth_at([cut.centre])[0], unit)}"
    return caption


def _compute_field_raster(
    result: Result, viewport: maps.Viewport, fit: RidgeFit, statistic: Statistic
) -> Iterator[tuple[maps.Raster, float]]:
    """Yield the raster of `statistic` and the upper limit of its color scale.

    `fit` only identifies the request, so that `LayerRenderer` skips a new `result` of the same fit.
    """
    grid = viewport.get_grid(sqrt(viewport.width * viewport.height / _FIELD_PIXEL_COUNT))
    if statistic.is_in_standard_errors:
        color_limit = _COLOR_LIMIT_STANDARD_ERRORS
    else:
        color_limit = 2 * result.stages.resampling.max_rho
    yield maps.compute_statistic_raster(viewport.projection, result, *grid), color_limit
