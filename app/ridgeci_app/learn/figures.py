"""The map, plots and coverage lab of a lesson step. Each is built when a step first requires it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from ridgeci_app.lab.model import CoverageLab
from ridgeci_app.lab.sample_map import SampleMap
from ridgeci_app.lab.tally_view import TallyView
from ridgeci_app.learn.controller import LessonController
from ridgeci_app.learn.lessons import render_inline_markdown
from ridgeci_app.learn.measures import THUMBNAIL_BANDWIDTHS
from ridgeci_app.learn.plots import AngularProfilePlot, AnnotationLayers, PartialSupremaPlot
from ridgeci_app.model.state import DEFAULT_HIDDEN_LAYERS, AnalysisState
from ridgeci_app.plots.base import LayeredPlot
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.map_view import NAVIGATION_KEY_HELP, MapView
from ridgeci_app.views.messages import AlertView
from ridgeci_app.views.side_plots import SidePlots
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import create_box
from ridgeci_app.widgets.teaching import LessonTextBlock, create_teaching_box
from ridgeci_core.frontend import Array

_SIDE_PLOT_NAMES = ("field", "suprema", "cut")
_SINGLE_HISTOGRAM_FIGURES = ({"partial_suprema"}, {"suprema"})  # these are drawn shorter than the map
_THUMBNAIL_HALF_WIDTH = 1.55  # in map units


class LessonMap(MapView):
    """A map with only the current step's layers. Significance is styled only in steps that request it.

    Parameters
    ----------
    controller : LessonController
    """

    def __init__(self, controller: LessonController) -> None:
        self._controller = controller  # the base class's constructor already requires it
        super().__init__(controller.explorer, "lesson map", allow_drawing=False)
        self.overlay_container.append(AlertView(self.explorer, lambda: controller.step.sliders))
        annotations = AnnotationLayers(self.plot)
        self.watch_parameters(lambda: annotations.apply_palette(self.explorer.palette), "palette")
        self.watch_parameters(
            lambda: annotations.draw_measurements(controller.measurements), "measurements", owner=controller
        )
        self.watch_parameters(self._update_significance_styles, "step", owner=controller)
        self.watch_parameters(self.update_legend, "step", owner=controller)
        self.watch_parameters(self._update_keyboard_help, "step", owner=controller)

    def set_probe(self, xy: Array) -> None:
        """Pass a click at the map coordinates `xy` to the controller."""
        self._controller.handle_click(self.plot.projection.unproject_points(xy[None])[0])

    def get_legend_labels(self) -> dict[str, str]:
        """Return the legend labels of the step's layers."""
        step = self._controller.step
        labels = super().get_legend_labels()
        if "significant" not in step.layers:
            labels["ridge"] = "Ridge"
        if not step.shows_band:
            labels["band"] = labels["possible"]
        return {layer: label for layer, label in labels.items() if layer in step.layers}

    def _update_keyboard_help(self) -> None:
        step = self._controller.step
        if step.allows_added_points:
            enter_action = "adds points"
        elif step.probe:
            enter_action = "probes"
        elif "cut" in step.layers:
            enter_action = "cuts"
        else:
            enter_action = ""
        self.keyboard_area.help_text = (
            f"{NAVIGATION_KEY_HELP} · Enter {enter_action} at the cross"
            if enter_action
            else NAVIGATION_KEY_HELP
        )

    def _update_significance_styles(self) -> None:
        step = self._controller.step
        self.layers.set_significance_display(band=step.shows_band, ridge="significant" in step.layers)


class LessonFigures(ExplorerView):
    """The figures of the current step: either the map and its plots, or the coverage lab.

    Parameters
    ----------
    controller : LessonController
    """

    def __init__(self, controller: LessonController) -> None:
        super().__init__(controller.explorer)
        self._controller = controller
        self._caption = LessonTextBlock()
        self._thumbnails = ButtonGroup(
            self._select_bandwidth, variant="actions maps", label="The ridge at five bandwidths"
        )
        self._thumbnail_panel = create_teaching_box("strip", self._thumbnails)
        self._plot_panel = create_teaching_box("figures card", sizing_mode="stretch_both")
        self._components_by_builder: dict[Callable[[], Any], Any] = {}
        self.layout = create_box("fill")
        self.watch_parameters(self._update_layout, "step", owner=controller)
        self.watch_parameters(self._update_layout, "tab", owner=controller.navigation)
        self.watch_parameters(self._draw_measurements, "measurements", owner=controller)
        self.watch_parameters(self._draw_thumbnails, "bandwidth")

    @property
    def displayed_state(self) -> AnalysisState:
        """The state that reproduces the displayed map, with the explorer's default layers."""
        shows_lab = "lab" in self._controller.step.figures
        state = self.lab.snapshot_state if shows_lab else self.explorer.store.requested_state
        return state.with_changes(hidden_layers=DEFAULT_HIDDEN_LAYERS)

    @cached_property
    def lab(self) -> CoverageLab:
        """The coverage lab of the lesson's explorer."""
        return CoverageLab(self.explorer)

    @cached_property
    def _map_view(self) -> LessonMap:
        return LessonMap(self._controller)

    @cached_property
    def _tally_view(self) -> TallyView:
        return TallyView(self.lab)

    def _update_layout(self) -> None:
        step = self._controller.step
        figures = set(step.figures)
        shows_lab = "lab" in figures
        self._caption.source_html = (
            f'<p class="finding" role="status">{render_inline_markdown(step.caption)}</p>'
        )
        self._thumbnail_panel.visible = "thumbnails" in step.measures
        self._plot_panel.visible = bool(figures)
        css_classes = ["box", "figures", "card"]
        if figures in _SINGLE_HISTOGRAM_FIGURES:
            css_classes.append("single")
        self._plot_panel.css_classes = css_classes

        self._set_visibility(self.layout, self._build_map_layout, not shows_lab)
        if self._set_visibility(self.layout, self._build_lab_layout, shows_lab):
            self._tally_view.distribution_panel.visible = "distributions" in figures
            self.lab.param.update(
                active=shows_lab and self._controller.navigation.tab == "learn",
                confidence_set="band" if step.shows_band else "region",
            )
        shows_side_plots = not figures.isdisjoint(_SIDE_PLOT_NAMES)
        if side_plots := self._set_visibility(self._plot_panel, self._build_side_plots, shows_side_plots):
            for name, plot in zip(_SIDE_PLOT_NAMES, side_plots, strict=True):
                plot.visible = name in figures
        self._set_visibility(self._plot_panel, self._build_partial_suprema, "partial_suprema" in figures)
        self._set_visibility(self._plot_panel, self._build_angular_profiles, "angular_profiles" in figures)

    def _set_visibility(self, container: Any, builder: Callable[[], Any], is_visible: bool) -> Any:
        """Show or hide the component from `builder`. Return it, or None if it has never been visible."""
        components = self._components_by_builder
        if is_visible and builder not in components:
            components[builder] = builder()
            container.append(components[builder])
        if component := components.get(builder):
            component.visible = is_visible
        return component

    def _build_map_layout(self) -> Any:
        card = create_box(
            "card fill", create_box("statement row", self._caption), self._map_view, self._thumbnail_panel
        )
        return create_teaching_box("scene row fill", card, self._plot_panel)

    def _build_lab_layout(self) -> Any:
        sample_map = SampleMap(self.lab, lambda: self._controller.step.sliders)
        return create_teaching_box("scene row fill tallied", sample_map, self._tally_view)

    def _build_side_plots(self) -> Any:
        return SidePlots(self.explorer, self._map_view).layout

    def _build_partial_suprema(self) -> Any:
        plot = PartialSupremaPlot()
        caption = TextBlock(lead="Suprema so far", text="▼ the newest", variant="caption")
        figure = self._build_figure(
            plot, caption, "partial_suprema", lambda arguments: plot.draw_first_suprema(*arguments)
        )
        return create_box("plots fill", figure)

    def _build_angular_profiles(self) -> Any:
        figures = []
        for name, title, description, palette_field, min_y_limit in (
            ("density_profile", "Density", "Density around the ridge", "density", 0.4),
            ("width_profile", "Region width", "The region's width around the ridge", "band", 0.2),
        ):
            plot = AngularProfilePlot(name, description, palette_field, min_y_limit)
            caption = TextBlock(lead=title, text="around the ring", variant="caption")
            figures.append(self._build_figure(plot, caption, name, plot.draw_profile))
        return create_box("plots fill", *figures)

    def _build_figure(
        self, plot: LayeredPlot, caption: TextBlock, measurement_name: str, draw_value: Callable[[Any], None]
    ) -> Any:
        """Return `plot` below `caption`, and call `draw_value` with each new value of the measurement."""
        controller = self._controller

        def update_plot() -> None:
            if measurement_name in controller.measurements:
                draw_value(controller.measurements[measurement_name])

        self.watch_parameters(lambda: plot.apply_palette(self.explorer.palette), "palette")
        self.watch_parameters(update_plot, "measurements", owner=controller)
        return create_box("fill tight", caption, plot.pane)

    def _draw_measurements(self) -> None:
        self._caption.placeholder_values = self._controller.placeholder_values
        self._draw_thumbnails()

    def _draw_thumbnails(self) -> None:
        measurements = self._controller.measurements
        if "curves_by_bandwidth" not in measurements:
            return
        unsmoothed_path = _to_svg_path([measurements["unsmoothed_ridge"]])
        self._thumbnails.items = [
            {
                "key": h,
                "label": f"h = {h}",
                "pressed": h == self.explorer.bandwidth,
                "paths": {"unblurred": unsmoothed_path, "ridge": _to_svg_path(curves)},
            }
            for h, curves in measurements["curves_by_bandwidth"].items()
        ]

    def _select_bandwidth(self, bandwidth: float) -> None:
        if bandwidth in THUMBNAIL_BANDWIDTHS:
            self.explorer.analysis_controller.update_state(bandwidth=bandwidth)


def _to_svg_path(curves: list[Array]) -> str:
    """Return SVG path data for `curves`, scaled so that a thumbnail extends from -1 to 1."""
    return "".join(
        "M" + " ".join(f"{x:.3f},{y:.3f}" for x, y in curve / _THUMBNAIL_HALF_WIDTH) for curve in curves
    )
