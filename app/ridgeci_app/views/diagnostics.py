"""The Diagnostics side tab, whose outputs are computed only while it is open."""

from collections.abc import Iterator

import numpy as np

from ridgeci_app.model.diagnostics import RidgeDiagnostics
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.results import RidgeFit
from ridgeci_app.plots.map import LayerUpdate
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.layer_renderer import LayerRenderer
from ridgeci_app.views.map_view import MapView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock, build_legend_items
from ridgeci_app.widgets.layout import create_box
from ridgeci_core import maps

_HELP_BY_TITLE = {
    "Sharpness": "The paper's β′: the power of distance with which nonridgeness grows, where the ridge is "
    "least sharp. It is measured between half a bandwidth and one, so it has no units.",
    "Flatness": "A test of whether the density is the same all along the ridge (the paper's case b) or "
    "varies (case a), at the risk α. The band is made the same way in both cases.",
    "Eigenvalue gap": "Assumption (F2): the density must bend clearly more across a ridge than along it. The "
    "shading is full where the gap between the two is zero, and gone at 6 standard errors.",
}
_GAP_DESCRIPTION = "Where it is small, as at junctions, the ridge has no clear direction."
_LINEAR_GROWTH_TOLERANCE = 0.25  # the error of the estimated beta-prime on ridges whose true value is 1


class DiagnosticsView(ExplorerView):
    """Describes the ridge's sharpness and flatness, and shades small eigenvalue gaps on `map_view`."""

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._map_plot = map_view.plot
        self._gap_renderer = LayerRenderer(explorer, self._map_plot, self._map_plot.draw_layer)
        self._sharpness_caption, self._flatness_caption, gap_caption = (
            TextBlock(lead=title, help_text=help_text, variant="caption")
            for title, help_text in _HELP_BY_TITLE.items()
        )
        self._sharpness_text = TextBlock(variant="finding")
        self._flatness_text = TextBlock(variant="finding")
        self._formulas_text = TextBlock(variant="small", visible=False)
        self._formulas_button = ButtonGroup(self._toggle_formulas, variant="links", label="Formulas")
        self._gap_button = ButtonGroup(
            explorer.analysis_controller.toggle_layer, variant="legend", label="Small gap", sizing_mode=None
        )
        self.layout = create_box(
            "form fill scroll",
            create_box("tight", self._sharpness_caption, self._sharpness_text),
            create_box(
                "tight",
                self._flatness_caption,
                self._flatness_text,
                self._formulas_button,
                self._formulas_text,
            ),
            create_box(
                "tight",
                create_box("row", gap_caption, self._gap_button),
                TextBlock(text=_GAP_DESCRIPTION, variant="finding"),
            ),
        )
        self._update_formulas_button()
        self.watch_parameters(self._update_texts, "diagnostics", "progress")
        self.watch_parameters(lambda: self._map_plot.draw_layer("gap", None), "fit")
        self.watch_parameters(self._update_gap_layer, "hidden_layers", "diagnostics_open", "fit")
        self.watch_parameters(self._update_gap_layer, "viewport_changed", owner=map_view)

    def _update_texts(self) -> None:
        diagnostics = self.explorer.diagnostics
        is_running = bool(self.explorer.progress)
        if diagnostics:
            self._sharpness_caption.text = f"β′ = {diagnostics.sharpness:.2f}".replace("-", "−")
            self._flatness_caption.text = f"p = {diagnostics.flatness.p_value:.2g}"
            self._sharpness_text.text = _describe_sharpness(diagnostics.sharpness)
            self._flatness_text.text = _describe_flatness(diagnostics)
            self._formulas_text.text = _describe_literal_formulas(diagnostics)
        elif not is_running or not self._sharpness_text.text:
            placeholder = "Measuring…" if is_running else "There is no ridge."
            self._sharpness_text.text = self._flatness_text.text = placeholder
            self._sharpness_caption.text = self._flatness_caption.text = self._formulas_text.text = ""
        css_class = "finding stale" if is_running and not diagnostics else "finding"
        self._sharpness_text.variant = self._flatness_text.variant = css_class

    def _toggle_formulas(self, key: str) -> None:
        self._formulas_text.visible = not self._formulas_text.visible
        self._update_formulas_button()

    def _update_formulas_button(self) -> None:
        label = "Equations (28) and (29) as printed"
        self._formulas_button.items = [
            {"key": "literal", "label": label, "pressed": self._formulas_text.visible}
        ]

    def _update_gap_layer(self) -> None:
        explorer = self.explorer
        self._gap_button.items = build_legend_items({"gap": "Small gap"}, explorer.hidden_layers)
        if explorer.fit and "gap" not in explorer.invisible_layers:
            self._gap_renderer.submit_job(_compute_gap_layer, explorer.fit)


def _compute_gap_layer(viewport: maps.Viewport, fit: RidgeFit) -> Iterator[LayerUpdate]:
    """Yield the raster of the eigenvalue gap, which is darkest where the gap is zero."""
    yield "gap", fit.get_layer("gap", viewport)


def _describe_sharpness(exponent: float) -> str:
    if abs(exponent - 1) <= _LINEAR_GROWTH_TOLERANCE:
        return "Sharp: nonridgeness grows in step with distance from the ridge."
    if exponent > 1:
        return "Blunt in places: nonridgeness is slow to grow off the ridge, which widens the band."
    return "Narrow in places: nonridgeness levels off within a bandwidth of the ridge."


def _describe_flatness(diagnostics: RidgeDiagnostics) -> str:
    if diagnostics.flatness.reject:
        return "The density rises and falls along the ridge, by more than chance would make it."
    return "The density may be the same all along the ridge: chance could explain its ups and downs."


def _describe_literal_formulas(diagnostics: RidgeDiagnostics) -> str:
    """Describe the values of the paper's equations (28) and (29)."""
    formulas = diagnostics.literal_formulas
    test = diagnostics.flatness
    if np.isnan(formulas.radius):
        flatness_text = "no value: its radius needs β′ > −1"
    else:
        flatness_text = f"Tₙ = {formulas.flatness_statistic:.3g}, with radius {formulas.radius:.3g}"
    return (
        f"(28) gives β′ = {formulas.beta_prime:.3g}.\n(29) gives {flatness_text}.\n".replace("= -", "= −")
        + "Both change with the units, so the data are scaled into the unit cube. The test above is in "
        f"standard errors: {test.statistic:.3g}, against a critical value of {test.critical_value:.3g}."
    )
