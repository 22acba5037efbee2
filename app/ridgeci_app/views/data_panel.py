"""The Data side tab."""

import json
import re
from functools import partial
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import LABELS, format_number_input, parse_number
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.sources import UploadedWindow
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.coordinates import CoordinatesView
from ridgeci_app.views.filters import FiltersView
from ridgeci_app.views.map_view import MapView
from ridgeci_app.views.messages import UNDO_LABELS, FieldErrorView, get_applied_corrections
from ridgeci_app.views.prompt import PromptView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import FormField, create_box, create_button
from ridgeci_app.widgets.upload import UploadButton
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import CORRECTIONS, HEURISTIC_REASON_SUFFIXES, find_error_columns
from ridgeci_core.writing import get_length_unit

_RESAMPLING_FIELDS = ("weights", "counts", "groups", "block_days", "block_size", "location_error")
_HELP_BY_TITLE = {
    "Rows": "Filters keep the rows within a range, or those with some text. Weights make some points matter "
    "more, and counts say how many observations each row stands for. Points of one group, such as a track or "
    "a burst of aftershocks, are resampled together. With location errors, precise points count for more, "
    "and the scatter is the intrinsic one.",
    "Window": "Where points could have been observed. Points outside it are left out, and its edges make no "
    "false ridges. A file may hold polygons, or random points that fill a survey's footprint. "
    "Trace draws an outline about the points, for you to accept. A simulation's periodic box has no edges.",
    "Your lines": "Known faults, plate boundaries or any other lines, to compare with the band: GeoJSON, "
    "GeoPackage, KML, GPX, GeoParquet, or a shapefile with the files beside it. A filament matches a line "
    "where it lies within the tolerance.",
}


class DataPanel(ExplorerView):
    """Controls for the coordinates, filters, weights, groups, window and reference lines.

    The window's Box and Draw buttons select tools of `map_view`.
    """

    ERROR_FIELDS = (
        *CoordinatesView.ERROR_FIELDS,
        "screen",
        "corrections",
        "filters",
        *_RESAMPLING_FIELDS,
        "window",
        "period",
        "lines",
        "tolerance",
    )

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._filters_view = FiltersView(explorer)
        self._coordinates_view = CoordinatesView(explorer)
        self._lines_section = create_box("stack", *self._build_lines_controls())
        self._options_section = create_box(
            "stack", *self._build_row_controls(), *self._build_window_controls(map_view), self._lines_section
        )
        self.layout = create_box("form fill scroll", self._coordinates_view, self._options_section)
        self.watch_parameters(self._update_controls, "ranges", owner=self._filters_view)
        self.watch_parameters(
            self._update_controls, "projected_data", "prompt", "error", "lines", "tolerance", "footprint"
        )
        self.watch_parameters(self._update_corrections, "projected_data", "tested_band")
        self.watch_parameters(self._update_line_comparison, "hints", "lines")

    def _build_row_controls(self) -> list[Any]:
        explorer = self.explorer
        controller = explorer.selection_controller
        self._notes_text = TextBlock(variant="small")
        self._screening_button = ButtonGroup(lambda key: controller.update_selection(screen=key == "screen"))
        self._correction_buttons = ButtonGroup(self._switch_correction)
        self._weights_field = FormField("Weights", lambda name: controller.set_weights(name or None), {})
        self._counts_field = FormField(
            "Counts", lambda name: controller.update_selection(counts=name or None), {}
        )
        self._errors_field = FormField(
            LABELS["location_error"],
            lambda text: controller.update_selection(location_error=json.loads(text)),
            {},
        )
        self._groups_field = FormField("Groups", lambda name: controller.set_groups(name or None), {})
        self._block_days_field = FormField(LABELS["block_days"], self._set_block_days)
        self._block_size_field = FormField(
            LABELS["block_size"], partial(controller.set_from_text, "block_size")
        )
        self._blocks_row = create_box(
            "row spaced", self._block_days_field.widget, self._block_size_field.widget
        )
        self._aftershocks_button = create_button(
            "Group aftershocks in space and time", controller.group_aftershocks
        )
        return [
            _create_heading("Rows"),
            self._notes_text,
            self._screening_button,
            self._correction_buttons,
            FieldErrorView(explorer, "screen", "corrections"),
            self._filters_view,
            create_box("row", self._weights_field.widget, self._counts_field.widget),
            PromptView(explorer, ("weights",)),
            self._errors_field.widget,
            self._groups_field.widget,
            self._blocks_row,
            self._aftershocks_button,
            FieldErrorView(explorer, *_RESAMPLING_FIELDS),
        ]

    def _build_window_controls(self, map_view: MapView) -> list[Any]:
        explorer = self.explorer
        controller = explorer.shape_controller
        self._window_text = TextBlock(variant="small")
        self._remove_window_button = create_button("Remove the window", lambda: controller.set_window(None))
        self._period_field = FormField(LABELS["period"], self._set_period)
        report_error = partial(explorer.store.report_error, field="window")
        return [
            create_box("tight", _create_heading("Window"), self._window_text),
            create_box(
                "row",
                create_button("Box", lambda: map_view.param.update(tool="box")),
                create_button("Draw", lambda: map_view.param.update(tool="lasso")),
                create_button("Trace", controller.trace_footprint),
                UploadButton(controller.open_window, report_error, label="File…"),
            ),
            self._remove_window_button,
            PromptView(explorer, ("window",)),
            self._period_field.widget,
            FieldErrorView(explorer, "window", "period"),
        ]

    def _build_lines_controls(self) -> list[Any]:
        explorer = self.explorer
        self._remove_lines_button = create_button("Remove lines", lambda: explorer.param.update(lines=()))
        self._tolerance_field = FormField(
            LABELS["tolerance"], partial(explorer.analysis_controller.set_from_text, "tolerance")
        )
        self._comparison_text = TextBlock(variant="finding", role="status")
        report_error = partial(explorer.store.report_error, field="lines")
        upload = UploadButton(explorer.shape_controller.open_lines, report_error, label="Open lines…")
        return [
            _create_heading("Your lines"),
            create_box("row", upload, self._remove_lines_button),
            PromptView(explorer, ("lines",)),
            self._tolerance_field.widget,
            FieldErrorView(explorer, "lines", "tolerance"),
            self._comparison_text,
        ]

    def _switch_correction(self, name: str) -> None:
        """Disable the correction `name`. An empty name enables all of them."""
        self.explorer.selection_controller.switch_corrections(
            [name] if name else CORRECTIONS, enabled=not name
        )

    def _update_corrections(self) -> None:
        """Show the notes, a button that undoes each applied correction, and one that enables them all."""
        projected_data = self.explorer.projected_data
        if projected_data is None:
            return
        dataset = projected_data.dataset
        messages = get_applied_corrections(projected_data, self.explorer.tested_band)
        self._notes_text.text = "\n".join(dict.fromkeys([*dataset.rows.notes, *messages.values()]))
        items = [{"key": name, "label": UNDO_LABELS[name]} for name in messages]
        if dataset.selection.corrections != CORRECTIONS and dataset.origin is None:
            items.append({"key": "", "label": "Correct automatically"})
        self._correction_buttons.param.update(items=items, visible=bool(items))

    def _set_block_days(self, text: str) -> None:
        """Set `block_days` from `text`. Blank text clears `block_size` too."""
        if text.strip():
            self.explorer.selection_controller.set_from_text("block_days", text)
        else:
            self.explorer.selection_controller.update_selection(block_days=None, block_size=None)

    def _set_period(self, text: str) -> None:
        tokens = re.split("[x×]", text) if text.strip() else []
        try:
            side_lengths = tuple(parse_number(token, LABELS["period"]) for token in tokens)
        except ValueError as error:
            self.explorer.store.report_error(error, "period")
        else:
            self.explorer.selection_controller.update_selection(period=side_lengths or None)

    def _update_line_comparison(self) -> None:
        hints = self.explorer.hints
        self._comparison_text.text = hints.line_comparison if hints and self.explorer.lines else ""

    def _update_controls(self) -> None:
        projected_data = self.explorer.projected_data
        self._options_section.visible = bool(projected_data and not self._coordinates_view.prompt)
        if projected_data is None:
            return
        dataset = projected_data.dataset
        selection = dataset.selection
        numeric_columns = [
            name for name, bounds in self._filters_view.ranges.items() if isinstance(bounds[0], float)
        ]
        self._weights_field.set_value(
            selection.weights or "", options=_build_options("(equal)", *numeric_columns, selection.weights)
        )
        self._counts_field.set_value(
            selection.counts or "", options=_build_options("(one each)", *numeric_columns, selection.counts)
        )
        self._update_error_options(dataset, numeric_columns)
        self._update_screening_button(dataset)
        self._groups_field.set_value(
            selection.groups or "", options=_build_options("(none)", *dataset.table.frame)
        )
        self._update_length_fields(dataset)
        self._remove_window_button.visible = projected_data.spec.window is not None
        self._remove_lines_button.visible = bool(self.explorer.lines)
        self._lines_section.visible = not projected_data.box
        self._window_text.text = self._describe_window(projected_data)

    def _update_error_options(self, dataset: Dataset, numeric_columns: list[str]) -> None:
        """Offer the recognized error columns first, and then each other column. A value is a JSON list."""
        selection = dataset.selection
        recognized = find_error_columns(dataset.table, selection)
        others = [(name,) for name in numeric_columns if name not in selection.columns]
        blank_label = f"(none; the file has {', '.join(recognized[0])})" if recognized else "(none)"
        options = {
            ", ".join(names) or blank_label: json.dumps(names)
            for names in ((), *recognized, selection.location_error, *others)
        }
        self._errors_field.set_value(json.dumps(selection.location_error), options=options)

    def _describe_window(self, projected_data: ProjectedDataset) -> str:
        window = projected_data.spec.window
        if self.explorer.footprint_outline is not None:
            return "A footprint is dashed on the map. Accept or drop it there."
        if projected_data.dataset.selection.period:
            return "A periodic box has no edges: filaments run on through its faces."
        if "edges" in projected_data.dataset.analysis.sample.corrections:
            return "The edges at which the data are cut. Any window of yours replaces it."
        if window is None:
            return "None, so edges are not corrected."
        if isinstance(window, UploadedWindow):
            return f"From {window.name}."
        return "It bounds the first two coordinates." if projected_data.box else "Dashed on the map."

    def _update_length_fields(self, dataset: Dataset) -> None:
        """Update the controls of the block sizes, period and tolerance."""
        selection = dataset.selection
        unit = get_length_unit(dataset)
        labels = {
            name: f"{LABELS[name]} ({unit})" if unit else LABELS[name]
            for name in ("block_size", "period", "tolerance")
        }
        self._blocks_row.visible = selection.groups in self._filters_view.ranges
        self._block_days_field.set_value(format_number_input(selection.block_days))
        self._block_size_field.set_value(
            format_number_input(selection.block_size), label=labels["block_size"], placeholder="everywhere"
        )
        self._aftershocks_button.visible = bool(self._filters_view.time_columns) and not selection.block_size
        self._period_field.set_value(
            " × ".join(map(format_number_input, selection.period or ())),
            label=labels["period"],
            placeholder="none, or such as 100, or 100 x 50",
            visible=selection.geometry == "euclidean",
        )
        self._tolerance_field.set_value(
            format_number_input(self.explorer.tolerance),
            label=labels["tolerance"],
            placeholder="automatic",
            visible=bool(self.explorer.lines),
        )

    def _update_screening_button(self, dataset: Dataset) -> None:
        """Show a button that toggles the screening of missing-value codes."""
        if not dataset.selection.screen:
            items = [{"key": "screen", "label": "Set aside codes such as -999"}]
        elif any(skipped.reason.endswith(HEURISTIC_REASON_SUFFIXES) for skipped in dataset.rows.set_aside):
            items = [{"key": "", "label": "Take those values as data"}]
        else:
            items = []
        self._screening_button.items = items
        self._screening_button.visible = bool(items)


def _create_heading(title: str) -> TextBlock:
    return TextBlock(lead=title, help_text=_HELP_BY_TITLE[title], variant="section")


def _build_options(blank_label: str, *columns: str | None) -> dict[str, str]:
    """Return menu options: `blank_label` for the empty value, then each of `columns` that is not None."""
    return {blank_label: ""} | {column: column for column in columns if column}
