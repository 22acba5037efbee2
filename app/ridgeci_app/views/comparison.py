"""The controls and the findings of the comparison of two samples."""

from collections.abc import Callable

from ridgeci_app.model.comparison_format import describe_comparison, format_comparison_table
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import LABELS
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.widgets.controls import TextBlock
from ridgeci_app.widgets.layout import FormField, create_box
from ridgeci_app.widgets.table import SortableTable
from ridgeci_core.writing import get_length_unit

_HINT = "Choose a column to test whether each path moved, or changed its share of the points."
_HELP = (
    "A number or a time splits the rows into those below it and those from it on. A label splits its rows "
    "from all others. Both samples are compared on the paths of all rows. The p-values and intervals allow "
    "for groups, clumps and the number of paths. Along a path shows a path’s shift with its band."
)


class ComparisonView(ExplorerView):
    """Splits the rows in two, and reports what differs. `on_select` gets the number of a clicked path."""

    ERROR_FIELDS = ("compare", "compare_value")

    def __init__(self, explorer: Explorer, on_select: Callable[[int], None]) -> None:
        super().__init__(explorer)
        self._on_select = on_select
        controller = explorer.selection_controller
        self._column_field = FormField(
            LABELS["compare"], lambda name: controller.set_comparison(name or None), {}
        )
        self._value_field = FormField(
            LABELS["compare_value"],
            lambda text: controller.update_selection(compare_value=text.strip() or None),
        )
        self._finding_text = TextBlock(variant="finding", role="status", help_text=_HELP)
        self._table_box = create_box("")
        self._table: SortableTable | None = None
        self.layout = create_box(
            "tight",
            create_box("row spaced", self._column_field.widget, self._value_field.widget),
            FieldErrorView(explorer, *self.ERROR_FIELDS),
            self._finding_text,
            self._table_box,
        )
        self.watch_parameters(self._reset_table, "projected_data")
        self.watch_parameters(self._update_fields, "projected_data", "error")
        self.watch_parameters(self._update_findings, "projected_data", "comparison")
        self.watch_parameters(self._update_selection, "graph", "probe", "comparison")

    def _reset_table(self) -> None:
        self._table = None
        self._table_box.objects = []

    def _update_fields(self) -> None:
        """Show the committed split, which also reverts a rejected edit."""
        if projected_data := self.explorer.projected_data:
            dataset = projected_data.dataset
            selection = dataset.selection
            options = {"(none)": ""} | {name: name for name in dataset.table.frame}
            self._column_field.set_value(selection.compare or "", options=options)
            self._value_field.set_value(selection.compare_value or "", disabled=selection.compare is None)

    def _update_findings(self) -> None:
        explorer = self.explorer
        dataset = explorer.projected_data.dataset if explorer.projected_data else None
        if dataset is None or dataset.split is None:
            self._finding_text.param.update(lead="", text=_HINT, variant="small")
        elif comparison := explorer.comparison:
            unit = get_length_unit(dataset)
            lead, text = describe_comparison(comparison, dataset.split.names, unit)
            self._finding_text.param.update(lead=lead, text=text, variant="finding")
            columns, rows = format_comparison_table(comparison, unit)
            if self._table is None:
                self._table = SortableTable(self._select_row, label="Comparison", css_classes=["compact"])
                self._table_box.objects = [self._table]
            self._table.param.update(columns=columns, rows=rows, is_stale=False)
        elif self._table:
            self._finding_text.variant = "finding stale"
            self._table.is_stale = True
        else:
            self._finding_text.param.update(lead="", text="Comparing…", variant="small")

    def _select_row(self, row_index: int) -> None:
        if (comparison := self.explorer.comparison) and row_index in range(len(comparison.paths)):
            self._on_select(comparison.paths[row_index].path_number)

    def _update_selection(self) -> None:
        if self._table:
            graph = self.explorer.graph
            path_number = graph.find_nearest_path(self.explorer.probe) if graph else None
            self._table.selected_index = -1 if path_number is None else path_number - 1
