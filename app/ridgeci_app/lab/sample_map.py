"""The map of one trial of the coverage lab."""

from collections.abc import Callable, Collection

import numpy as np

from ridgeci_app.lab.labels import STUDY_LABELS
from ridgeci_app.lab.model import CoverageLab
from ridgeci_app.lab.snapshot import TrialSnapshot
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.plots.map import LayerUpdate, MapPlot
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.map_view import ZOOM_BUTTON_ITEMS, ZOOM_FACTORS
from ridgeci_app.views.messages import AlertView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock, build_legend_items
from ridgeci_app.widgets.layout import create_box
from ridgeci_core.coverage import BandTrial
from ridgeci_core.frontend import format_count, format_length
from ridgeci_core.maps import Projection


class SampleMap(ExplorerView):
    """A map of the lab's `snapshot`, with a caption.

    Parameters
    ----------
    lab : CoverageLab
    get_handled_fields : callable
        Returns the values of `error_field` whose errors other views display.
    """

    def __init__(self, lab: CoverageLab, get_handled_fields: Callable[[], Collection[str]]) -> None:
        super().__init__(lab.explorer)
        self._lab = lab
        self._hidden_layers = frozenset[str]()
        self._displayed_data: ProjectedDataset | None = None
        self._axis_titles: tuple[str, ...] = ()
        self._plot = plot = MapPlot(self.explorer.palette, "sample map")
        self._caption = TextBlock(variant="claim")
        self._coverage_label = TextBlock(sizing_mode=None)
        self._legend = ButtonGroup(self._toggle_layer, variant="legend", label="Layers of the sample")
        self._error_label = TextBlock(variant="question", role="alert")
        tools = ButtonGroup(
            self._zoom_map, variant="tools", label="Map tools", items=ZOOM_BUTTON_ITEMS, sizing_mode=None
        )
        alert = AlertView(self.explorer, get_handled_fields)
        overlays = [create_box("over corner", tools), create_box("over alert", self._error_label), alert]
        self.layout = create_box(
            "card fill",
            create_box("statement row wrapping", self._caption, self._coverage_label),
            create_box("stage fill", plot.pane, *overlays),
            create_box("footer", self._legend),
        )
        plot.on_view_change = self._draw_points
        plot.on_pan_zoom = lambda view: self._draw_points()
        self.watch_parameters(self._update_layer_visibility, "confidence_set", owner=lab)
        self.watch_parameters(self._apply_palette, "palette")
        self.watch_parameters(self._update_axes, "study", owner=lab)
        self.watch_parameters(self._draw_snapshot, "snapshot", "study", "error", owner=lab)

    def _update_axes(self) -> None:
        """Reset the projection, extent and axis titles if the lab's data have changed."""
        projected_data = self._lab.projected_data
        if projected_data is None or projected_data is self._displayed_data:
            return
        self._displayed_data = projected_data
        projection = projected_data.projection
        axis_titles = projected_data.dataset.selection.columns
        if volume_box := projected_data.box:
            projection = Projection(volume_box.axis_scales[0] / volume_box.axis_scales[1])
            axis_titles = tuple(volume_box.get_axis_titles(axis_titles))
        self._axis_titles = tuple(axis_titles[:2])
        self._plot.set_view(projection, projected_data.default_extent, self._axis_titles)

    def _zoom_map(self, tool_key: str) -> None:
        if self._displayed_data is None:
            return
        if tool_key in ZOOM_FACTORS:
            view = self._plot.view.scale_extent(ZOOM_FACTORS[tool_key])
        else:
            view = self._displayed_data.default_extent
        self._plot.set_view(self._plot.projection, view, self._axis_titles)

    def _draw_snapshot(self) -> None:
        snapshot = self._lab.snapshot
        self._error_label.text = self._lab.error
        if snapshot is None:
            for layer in ("band", "ridge", "truth", "escaped", "points"):
                self._plot.draw_layer(layer, None)
            self._caption.param.update(lead="", text="" if self._lab.error else "Drawing a sample…")
            self._coverage_label.text = ""
            return
        self._plot.draw_layer("band", snapshot.outline)
        self._plot.draw_layer("ridge", snapshot.estimate)
        self._plot.draw_layer("truth", snapshot.truth)
        self._plot.draw_layer("escaped", snapshot.uncovered_points)
        self._draw_points()
        self._update_caption(snapshot)

    def _update_caption(self, snapshot: TrialSnapshot) -> None:
        projected_data = self._lab.get_projected_data()
        settings = self._lab.get_study().settings
        trial = snapshot.trial
        bandwidth = format_length(trial.bandwidth, projected_data.dataset.analysis.sample.geometry.unit)
        bandwidth_label = "their own local bandwidth, of median" if settings.local else "bandwidth"
        caption = f"{len(snapshot.points):,} points at {bandwidth_label} {bandwidth}."
        labels = STUDY_LABELS[self._lab.confidence_set]
        miss_text = "✕ Misses: see the orange dots"
        if isinstance(trial, BandTrial) and trial.scores:
            paths = format_count(len(trial.scores), "path")
            caption += f" {paths}, judged along {trial.extent:.0%} of the truth."
            if len(trial.scores) > 1:
                miss_count = sum(not score.covers(settings.alpha) for score in trial.scores)
                miss_text = f"✕ Misses on {miss_count} of {paths}: see the orange dots"
        if projected_data.box:
            caption += f" Seen from above, without the {labels.set_name.lower()}."
        self._caption.param.update(lead=f"Sample {trial.index + 1}:", text=caption)
        text, style = {
            True: (f"✓ Covers the {labels.truth_name.lower()}", "covers"),
            False: (miss_text, "misses"),
            None: (labels.unjudged_text, "question"),
        }[trial.covers(settings.alpha)]
        self._coverage_label.param.update(text=text, variant=style)

    def _draw_points(self) -> None:
        """Render the points and the map's background for the current view, in the worker."""
        snapshot = self._lab.snapshot

        def show_drawing(drawing: LayerUpdate) -> None:
            if self._lab.snapshot is snapshot:
                self._plot.draw_layer(*drawing)

        drawings = self._plot.create_base_layer_job(snapshot.points if snapshot else np.empty((0, 2)))
        self.explorer.worker.submit_job("lab map", drawings, show_drawing, self.explorer.store.report_error)

    def _apply_palette(self) -> None:
        palette = self.explorer.palette
        self._plot.apply_palette(palette)
        self._plot.set_layer_style("points", fill_alpha=0.24)
        self._plot.set_layer_style(
            "escaped", size=13, fill_alpha=0.35, line_color=palette.truth, line_alpha=1
        )

    def _toggle_layer(self, layer: str) -> None:
        self._hidden_layers ^= {layer}
        self._update_layer_visibility()

    def _update_layer_visibility(self) -> None:
        labels = STUDY_LABELS[self._lab.confidence_set]
        layer_labels = {
            "points": "Points",
            "band": labels.set_name,
            "ridge": labels.estimate_name,
            "truth": labels.truth_name,
        }
        self._legend.items = build_legend_items(layer_labels, self._hidden_layers)
        self._plot.set_hidden_layers(self._hidden_layers)
