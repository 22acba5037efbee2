"""The layers of the explorer's map. In three dimensions they are restricted to the slice or section."""

from collections.abc import Iterator
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.results import ConfidenceBand, RidgeFit
from ridgeci_app.plots.map import LayerUpdate, MapPlot
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.layer_renderer import LayerRenderer
from ridgeci_core import maps
from ridgeci_core.frontend import Array, Stability
from ridgeci_core.maps import MARK_LAYERS, POINT_LAYERS, RECURRENCE_LAYERS, WALL_LAYERS, Viewport

_FIT_LAYERS = ("unsearched", "density", "bandwidth")
_SCALE_LAYERS = ("scale", "scale_label")
_REGION_LAYERS = ("possible", "rho_set")
_FEATURE_LAYERS = ("clusters", *WALL_LAYERS, "wall_numbers", "numbers")
_CATALOGUE_LAYERS = (*_FEATURE_LAYERS, "faint")
_TOOLBAR_WIDTH_PIXELS = 40
_TOOLBAR_HEIGHT_PIXELS = 290  # with its margin and the scale bar below it


class MapLayers(ExplorerView):
    """Draws the explorer's outputs on `plot`.

    The ridge and its region are drawn first, and the filaments and their band after the fit.

    Attributes
    ----------
    shows_band : bool
        Whether the layer "band" has the band of the centerlines. See `set_significance_display`.
    """

    def __init__(self, explorer: Explorer, plot: MapPlot) -> None:
        super().__init__(explorer)
        self._plot = plot
        self._displayed_data: ProjectedDataset | None = None
        self.shows_band = True
        self._shows_ridge_significance = True
        self._fit_renderer = LayerRenderer(explorer, plot, self._show_rendered_layer)
        self._region_renderer = LayerRenderer(explorer, plot, self._show_rendered_layer)
        self._band_renderer = LayerRenderer(explorer, plot, self._show_rendered_band)
        self._rendered_band: ConfidenceBand | None = None
        """In three dimensions, the result whose band is on the plane."""
        self._pinned_renderer = LayerRenderer(explorer, plot, self._show_rendered_layer)
        self._catalogue_renderer = LayerRenderer(explorer, plot, self._show_rendered_layer)
        self._recurrence_renderer = LayerRenderer(explorer, plot, self._show_rendered_recurrence)
        self._applied_style: Any = None
        self.watch_parameters(self._clear_layers, "projected_data")
        self.watch_parameters(
            self._update_overlays, "projected_data", "lines", "pinned_band", "slicing", "footprint"
        )
        self.watch_parameters(self._update_ridge, "fit", "significant_ridge", "slicing")
        self.watch_parameters(lambda: plot.draw_layer("rho_set", explorer.rho_set), "rho_set")
        self.watch_parameters(self._update_region, "band", "hidden_layers", "pinned_band")
        self.watch_parameters(self._update_band, "tested_band", "hidden_layers")
        self.watch_parameters(self._update_catalogue, "tested_band", "hidden_layers", "catalogue_open")
        self.watch_parameters(self._update_path_marks, "path_marks", "slicing")
        self.watch_parameters(self._update_recurrence, "stability")
        self.watch_parameters(self._update_truth, "truth", "slicing")
        self.watch_parameters(self._update_cut, "cut", "slicing")
        self.watch_parameters(
            self._update_style,
            "palette",
            "fit",
            "band",
            "tested_band",
            "significant_ridge",
            "hidden_layers",
            "diagnostics_open",
            "catalogue_open",
        )

    def set_significance_display(self, *, band: bool, ridge: bool) -> None:
        """Choose between the explorer's picture and the paper's.

        Parameters
        ----------
        band : bool
            False draws the ridge region in the strong layer "band", and no band of the centerlines.
        ridge : bool
            False draws the entire ridge instead of the filaments.
        """
        self.shows_band = band
        self._shows_ridge_significance = ridge
        self._update_ridge()
        self._update_region()
        self._update_band()
        self._update_catalogue()
        self._update_style()

    def update_viewport_layers(self) -> None:
        """Recompute the layers that depend on the plot's projection, view or size."""
        explorer = self.explorer
        projected_data = explorer.get_projected_data()

        def show_layer(drawing: LayerUpdate) -> None:
            if explorer.projected_data is projected_data:
                self._plot.draw_layer(*drawing)

        split = projected_data.split
        job = self._plot.create_base_layer_job(projected_data.xy, split.labels if split else None)
        explorer.worker.submit_job(f"backdrop {id(self)}", job, show_layer, explorer.store.report_error)
        self._update_scale_bar()
        self._update_region()
        self._update_band()
        self._update_catalogue()
        self._update_recurrence()

    def _clear_layers(self) -> None:
        """Clear the map for new data, except for a new sample of the same example, to avoid flicker."""
        previous_data = self._displayed_data
        self._displayed_data = projected_data = self.explorer.projected_data
        if not (projected_data and previous_data and projected_data.is_resample_of(previous_data)):
            for layer in (*_FIT_LAYERS, *_REGION_LAYERS, "band", *POINT_LAYERS, "land", "coast"):
                self._plot.draw_layer(layer, None)

    def _show_positions(self, layer: str, positions: Array | None) -> None:
        """Flatten `positions` onto the map's plane and draw them in `layer`. None clears the layer."""
        xy = None if positions is None else self.explorer.projection.flatten_positions(positions)
        self._plot.draw_layer(layer, xy)

    def _show_rendered_layer(self, layer: str, content: maps.LayerContent) -> None:
        """Draw `content`, unless it belongs to the catalogue of an outdated estimate."""
        if self.explorer.tested_band or layer not in (*_CATALOGUE_LAYERS, "ridge"):
            self._plot.draw_layer(layer, content)

    def _select_visible(self, layers: tuple[str, ...]) -> tuple[str, ...]:
        visible_layers = self.explorer.visible_layers
        return tuple(layer for layer in layers if layer in visible_layers)

    def _update_ridge(self) -> None:
        explorer = self.explorer
        entire_ridge = explorer.fit.ridge if explorer.fit else None
        if not self._shows_ridge_significance:
            self._show_positions("ridge", entire_ridge)
        elif explorer.significant_ridge is None:
            self._show_positions("ridge", None)
            self._show_positions("faint", entire_ridge)
        elif explorer.get_fit().result.settings.ridge_dim == 1:
            self._show_positions("ridge", explorer.significant_ridge)

    def _update_scale_bar(self) -> None:
        plot = self._plot
        if plot.frame_size and (fit := self.explorer.fit):
            width, height = plot.frame_size
            view = plot.view
            if height < _TOOLBAR_HEIGHT_PIXELS and width > 4 * _TOOLBAR_WIDTH_PIXELS:  # it covers the corner
                view = view._replace(right=view.right - view.width * _TOOLBAR_WIDTH_PIXELS / width)
                width -= _TOOLBAR_WIDTH_PIXELS
            viewport = Viewport(plot.projection, view, width, height)
            for layer in _SCALE_LAYERS:
                plot.draw_layer(layer, maps.compute_layer_content(layer, maps.PlotData(fit.result), viewport))

    def _update_region(self) -> None:
        """Draw the region, and request the fit's rasters only afterwards, so that they never delay it."""
        explorer = self.explorer
        band = explorer.band
        if not band:
            return
        if explorer.get_projected_data().box:
            self._region_renderer.submit_job(_compute_layers, band, self._select_visible(_REGION_LAYERS))
            self._pinned_renderer.submit_job(_compute_pinned_layer, explorer.pinned_band)
        elif self.shows_band:
            self._plot.draw_layer("possible", band.outline)
        else:
            self._plot.draw_layer("possible", None)
            self._plot.draw_layer("band", band.outline)
        self._fit_renderer.submit_job(_compute_layers, explorer.fit, self._select_visible(_FIT_LAYERS))

    def _update_band(self) -> None:
        tested_band = self.explorer.tested_band
        if not self.shows_band:
            return
        if tested_band is None:
            self._plot.draw_layer("band", None)
        elif not self.explorer.get_projected_data().box:
            self._plot.draw_layer("band", tested_band.get_layer("band"))
        elif "band" in self.explorer.visible_layers:
            self._band_renderer.submit_job(_compute_band_layer, tested_band)

    def _show_rendered_band(self, band: ConfidenceBand, content: maps.LayerContent) -> None:
        if band is self.explorer.tested_band:
            self._rendered_band = band
            self._plot.draw_layer("band", content)
            self._update_style()

    def _update_catalogue(self) -> None:
        if tested_band := self.explorer.tested_band:
            has_walls = tested_band.result.settings.ridge_dim > 1
            layers = ("ridge", *_CATALOGUE_LAYERS) if has_walls else _CATALOGUE_LAYERS
            self._catalogue_renderer.submit_job(_compute_layers, tested_band, self._select_visible(layers))
        else:
            for layer in _FEATURE_LAYERS:
                self._plot.draw_layer(layer, None)

    def _update_recurrence(self) -> None:
        explorer = self.explorer
        if explorer.stability:
            self._recurrence_renderer.submit_job(
                _compute_recurrence_layers, explorer.band, explorer.stability
            )
        else:
            for layer in RECURRENCE_LAYERS:
                self._plot.draw_layer(layer, None)

    def _show_rendered_recurrence(self, stability: Stability, contents: dict[str, maps.LayerContent]) -> None:
        if stability is self.explorer.stability:
            for layer, content in contents.items():
                self._plot.draw_layer(layer, content)

    def _update_overlays(self) -> None:
        """Draw the window, the reference lines and, in two dimensions, the pinned band."""
        explorer = self.explorer
        if not explorer.fit:
            return
        projected_data = explorer.get_projected_data()
        plot_data = maps.PlotData(
            explorer.fit.result, lines=explorer.dataset.lines, proposed_window=explorer.footprint_outline
        )
        viewport = Viewport(explorer.projection, projected_data.default_extent, 1, 1)
        for layer in ("window", "lines"):
            self._plot.draw_layer(layer, maps.compute_layer_content(layer, plot_data, viewport))
        pinned_band = explorer.pinned_band
        if not pinned_band:
            self._plot.draw_layer("pinned", None)
        elif not projected_data.box:  # a filter or a window may have changed the projection since the pin
            pinned_data = maps.PlotData(pinned_band.result)
            layer = pinned_data.primary_layer if self.shows_band else "possible"
            self._plot.draw_layer("pinned", maps.compute_layer_content(layer, pinned_data, viewport))

    def _update_path_marks(self) -> None:
        for layer in MARK_LAYERS:
            self._show_positions(layer, (self.explorer.path_marks or {}).get(layer))

    def _update_truth(self) -> None:
        truth = self.explorer.truth
        self._show_positions("truth", truth.lines if truth else None)
        self._show_positions("escaped", truth.uncovered_points if truth else None)

    def _update_cut(self) -> None:
        cut = self.explorer.cut
        self._plot.draw_layer(
            "cut", self.explorer.projection.project_lines([cut.points[::4]]) if cut else None
        )

    def _update_style(self) -> None:
        explorer = self.explorer
        is_3d = bool(explorer.projected_data and explorer.projected_data.box)
        is_ridge_untested = self._shows_ridge_significance and explorer.significant_ridge is None
        invisible_layers = explorer.invisible_layers
        self._plot.set_hidden_layers(invisible_layers - {"faint"} if is_ridge_untested else invisible_layers)
        stale_layers = set(explorer.stale_layers if self.shows_band or not explorer.band else ())
        if is_3d and self._rendered_band is not explorer.band:
            stale_layers.add("band")
        style: dict[str, Any] = {
            "stale_layers": stale_layers,
            "is_region_primary": self.shows_band and explorer.is_region_primary,
            "untested_ridge": is_ridge_untested,
            "walls": bool(explorer.fit and explorer.fit.result.settings.ridge_dim > 1),
        }
        if (explorer.palette, style) != self._applied_style:
            self._applied_style = (explorer.palette, style)
            self._plot.apply_palette(explorer.palette, **style)


def _compute_layers(
    viewport: Viewport, output: RidgeFit | ConfidenceBand, layers: tuple[str, ...]
) -> Iterator[LayerUpdate]:
    return ((layer, output.get_layer(layer, viewport)) for layer in layers)


def _compute_band_layer(
    viewport: Viewport, band: ConfidenceBand
) -> Iterator[tuple[ConfidenceBand, maps.LayerContent]]:
    yield band, band.get_layer("band", viewport)


def _compute_recurrence_layers(
    viewport: Viewport, band: ConfidenceBand, stability: Stability
) -> Iterator[tuple[Stability, dict[str, maps.LayerContent]]]:
    plot_data = maps.PlotData(band.result, stability=stability)
    yield (
        stability,
        {name: maps.compute_layer_content(name, plot_data, viewport) for name in RECURRENCE_LAYERS},
    )


def _compute_pinned_layer(viewport: Viewport, pinned_band: ConfidenceBand | None) -> Iterator[LayerUpdate]:
    if pinned_band:
        plot_data = maps.PlotData(pinned_band.result)
        yield "pinned", maps.compute_layer_content(plot_data.primary_layer, plot_data, viewport)
    else:
        yield "pinned", None
