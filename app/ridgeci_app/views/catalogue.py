"""The Catalogue side tab, whose outputs are computed only while it is open."""

from typing import Any

import param

from ridgeci_app.model.controllers.catalogue import CatalogueController
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.table_format import format_unit_power
from ridgeci_app.model.trials import ShuffleTrials, StabilityTrials
from ridgeci_app.plots.profile import ProfilePlot
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.comparison import ComparisonView
from ridgeci_app.views.map_view import MapView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.views.straightened import StraightenedPathView
from ridgeci_app.views.trials import CHANCE_TEST_TEXTS, STABILITY_TEXTS, TrialView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock, build_legend_items
from ridgeci_app.widgets.layout import create_box
from ridgeci_app.widgets.table import SortableTable
from ridgeci_core import Result
from ridgeci_core.frontend import format_count
from ridgeci_core.writing import get_length_unit

_TABLE_HELP = (
    "A path is one whole curve, and its filaments are its pieces between junctions. The map shows the "
    "filaments’ numbers. Angles run clockwise from north, or from the "
    "second axis, and their intervals are at the band's level. Scatter is the standard deviation of a row's "
    "own points across it, without the kernel's blur. p is the share of chance stretches that are as strong, "
    "and q the smallest false discovery rate at which the row is listed. A candidate stands out from "
    "unclustered points but not from the data’s own clumps; it has no band, and is in no count. The "
    "confidence level does not apply to the counts: Stability gives their ranges."
)
_STACKED_PROFILE_HELP = (
    "Every point by its distance from the nearest row of the table, over the room that the window leaves at "
    "that distance. Both axes are logarithmic. In each profile the shading is the interval of each bin, at "
    "the band's level."
)


_SECTION_TITLES = {
    "path": "Along a path",
    "profiles": "Profiles",
    "compare": "Two samples",
    "stability": "Stability",
    "clumps": "Clumps",
}
_SECTION_ERROR_FIELDS = {
    "path": StraightenedPathView.ERROR_FIELDS,
    "compare": ComparisonView.ERROR_FIELDS,
    "stability": (StabilityTrials.OUTPUT_NAME,),
    "clumps": (ShuffleTrials.OUTPUT_NAME,),
}
_WALL_SECTIONS = ("profiles", "stability", "clumps")


class CatalogueView(ExplorerView):
    """The table of paths and filaments or of walls, above one of the sections of `_SECTION_TITLES`.

    It also draws the junctions and the selected filament or path on `map_view`.
    """

    section: Any = param.Selector(objects=list(_SECTION_TITLES), doc="The requested section.")

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._map_plot = map_view.plot
        controller = CatalogueController(explorer.store, explorer.output_store, explorer.worker)
        self._controller = controller
        self._summary_text = TextBlock(variant="caption", help_text=_TABLE_HELP)
        self._junctions_button = ButtonGroup(
            explorer.analysis_controller.toggle_layer, variant="legend", label="Junctions", sizing_mode=None
        )
        self._table = SortableTable(self._select_row)
        self._source_table = explorer.projected_data and explorer.projected_data.dataset.table
        self._path_row_probe: tuple[float, ...] | None = None
        """The probe that a click on a path's own row has set, which selects the whole path."""
        self._hint_text = TextBlock(variant="small")
        self._plots = {
            "across": ProfilePlot("across", "Density across the picked filament or wall"),
            "stacked": ProfilePlot(
                "stacked", "Density against distance from the nearest one", log_scale=True
            ),
        }
        self._captions = {name: TextBlock(variant="caption") for name in self._plots}
        self._captions["stacked"].param.update(lead="Stacked profile", help_text=_STACKED_PROFILE_HELP)
        self._figures = {
            name: create_box("tight", self._captions[name], plot.pane) for name, plot in self._plots.items()
        }
        stability_view = TrialView(
            explorer, controller, controller.resampling, STABILITY_TEXTS, lambda: explorer.stability
        )
        chance_view = TrialView(
            explorer, controller, controller.shuffling, CHANCE_TEST_TEXTS, lambda: controller.chance_test
        )
        self._path_view = StraightenedPathView(explorer, map_view)
        self._sections = {
            "path": self._path_view.layout,
            "profiles": create_box("stack", self._hint_text, *self._figures.values()),
            "compare": ComparisonView(explorer, self._select_path).layout,
            "stability": stability_view.layout,
            "clumps": chance_view.layout,
        }
        self._section_bar = ButtonGroup(
            lambda key: self.param.update(section=key), variant="choices", label="Catalogue details"
        )
        self.layout = create_box(
            "form fill",
            create_box("row", self._summary_text, self._junctions_button),
            self._table,
            FieldErrorView(explorer, "catalogue"),
            self._section_bar,
            create_box("scroll details", *self._sections.values()),
            styles={"gap": "0.45rem"},
        )
        if explorer.projected_data and explorer.projected_data.dataset.selection.compare:
            self.section = "compare"
        self.watch_parameters(self._apply_palette, "palette")
        self.watch_parameters(self._reset_table, "projected_data")
        self.watch_parameters(self._update_sections, "section", owner=self)
        self.watch_parameters(self._update_sections, "fit", "catalogue_open")
        self.watch_parameters(self._update_summary, "graph", "hidden_layers")
        self.watch_parameters(self._update_table, "rows", owner=controller)
        self.watch_parameters(self._update_selection, "graph", "probe", "slicing")
        self.watch_parameters(self._update_selected_profile, "selected_profile", owner=controller)
        self.watch_parameters(self._update_stacked_profile, "stacked_profile", owner=controller)

    def _update_sections(self) -> None:
        fit = self.explorer.fit
        names = _WALL_SECTIONS if fit and fit.result.settings.ridge_dim > 1 else tuple(_SECTION_TITLES)
        active_name = self.section if self.section in names else names[0]
        self._section_bar.items = [
            {"key": name, "label": _SECTION_TITLES[name], "pressed": name == active_name} for name in names
        ]
        for name, section in self._sections.items():
            section.visible = name == active_name
        self._path_view.controller.is_active = active_name == "path" and self.explorer.catalogue_open
        self.ERROR_FIELDS = ("catalogue", *_SECTION_ERROR_FIELDS.get(active_name, ()))

    def _reset_table(self) -> None:
        """Replace the widget for a new data set, which also resets the browser's scroll position."""
        projected_data = self.explorer.projected_data
        if projected_data and projected_data.dataset.table is not self._source_table:
            self._source_table = projected_data.dataset.table
            index = self.layout.objects.index(self._table)
            self.layout[index] = self._table = SortableTable(self._select_row)

    def _select_row(self, row_index: int) -> None:
        rows = self._controller.rows
        if rows and row_index in range(len(rows.rows)):
            self.explorer.viewport_controller.select_feature(rows.feature_indices[row_index])
            is_path_row = row_index != rows.feature_indices[row_index]
            self._path_row_probe = self.explorer.probe if is_path_row else None
            self._update_selection()

    def _select_path(self, path_number: int) -> None:
        if (graph := self.explorer.graph) and (rows := self._controller.rows):
            feature_index = min(graph.result.topology.paths[path_number - 1].filament_numbers) - 1
            self._select_row(rows.parent_indices[feature_index] or feature_index)

    def _apply_palette(self) -> None:
        for plot in self._plots.values():
            plot.apply_palette(self.explorer.palette)

    def _update_summary(self) -> None:
        graph = self.explorer.graph
        self._summary_text.variant = "caption" if graph else "caption stale"
        if graph is None:
            self._summary_text.text = self._summary_text.text or "Counting…"
            return
        topology = graph.result.topology
        noun = _get_feature_noun(graph.result)
        counts = {"component": topology.components}
        if noun == "filament":
            counts = {
                "path": len(topology.paths),
                "junction": len(topology.junctions),
                "loop": topology.loops,
            } | counts
        lead = f"No {noun} is significant."
        clauses = []
        if feature_count := len(topology.filaments or topology.walls):
            lead = format_count(feature_count, noun)
            clauses.append(", ".join(format_count(count, name) for name, count in counts.items()))
        if topology.candidates:
            clauses.append(f"{format_count(len(topology.candidates), 'candidate')}, not counted")
        self._summary_text.param.update(lead=lead, text="; ".join(clauses))
        junction_items = build_legend_items({"graph": "Junctions"}, self.explorer.hidden_layers)
        self._junctions_button.items = junction_items if len(topology.junctions) else []
        self._table.label = f"{noun.capitalize()}s"
        self._hint_text.text = f"Pick a {noun} in the table or on the map to see its profile."

    def _update_table(self) -> None:
        rows = self._controller.rows
        if rows is None:
            self._table.is_stale = True
            return
        self._table.param.update(
            columns=rows.columns,
            rows=rows.rows,
            parent_indices=rows.parent_indices,
            tentative_indices=rows.candidate_indices,
            is_stale=False,
            css_classes=["grouped"] if self.explorer.get_fit().result.settings.ridge_dim == 1 else [],
        )
        self._update_selection()

    def _update_selection(self) -> None:
        """Highlight the selected feature or path in the table and on the map, and draw the junctions."""
        explorer = self.explorer
        graph = explorer.graph
        if graph is None:
            self._table.selected_index = -1
            self._map_plot.set_layer_points("graph", None)
            self._map_plot.set_layer_points("chosen", None)
            return
        index = explorer.selected_feature_index
        projection = explorer.get_projected_data().projection
        lines = graph.project_filament(projection, index)
        rows = self._controller.rows
        if (
            rows
            and index is not None
            and explorer.probe == self._path_row_probe
            and (parent_index := rows.parent_indices[index]) is not None
        ):
            topology = graph.result.topology
            numbers = topology.paths[topology.filaments[index].path_number - 1].filament_numbers
            parts = [part for number in numbers for part in topology.filaments[number - 1].parts]
            lines = projection.project_lines(parts)
            index = parent_index
        self._table.selected_index = -1 if index is None else index
        self._map_plot.set_layer_points("graph", explorer.projection.flatten_positions(graph.junctions))
        self._map_plot.set_layer_points("chosen", explorer.projection.flatten_positions(lines))

    def _update_selected_profile(self) -> None:
        profile = self._controller.selected_profile
        self._figures["across"].visible = bool(profile)
        self._hint_text.visible = not profile
        if profile:
            self._captions["across"].lead = f"Across no. {profile.number}"
            dim = self.explorer.get_fit().result.geometry.dim
            self._show_profile("across", profile.across, "distance from it", dim)

    def _update_stacked_profile(self) -> None:
        if fit := self.explorer.fit:
            axis_label = f"distance from the nearest {_get_feature_noun(fit.result)}"
            self._show_profile(
                "stacked", self._controller.stacked_profile, axis_label, fit.result.geometry.dim
            )

    def _show_profile(self, name: str, profile: Any, axis_label: str, dim: int) -> None:
        """Draw `profile`, a density per length to the power `dim`, in the plot `name`."""
        unit = get_length_unit(self.explorer.get_projected_data().dataset)
        self._plots[name].draw_profile(profile, f"{axis_label} ({unit})" if unit else axis_label)
        volume_unit = format_unit_power(f"{unit or 'unit'}{dim if dim > 1 else ''}")
        self._captions[name].text = f"points / {volume_unit}"


def _get_feature_noun(result: Result) -> str:
    return "filament" if result.settings.ridge_dim == 1 else "wall"
