"""A sortable table of numbers."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import param

from ridgeci_app.widgets.base import TEMPLATE_ONLY, TemplateWidget


class SortableTable(TemplateWidget):
    """A table with sortable columns and one selectable row.

    Parameters
    ----------
    on_select : callable
        Called with the index in `rows` of the row that the user selects.
    **params
        Values of the widget's parameters.
    """

    label = param.String(**TEMPLATE_ONLY)
    columns = param.List(doc="A (title, unit) pair for each column.", **TEMPLATE_ONLY)
    rows = param.List(doc="For each row, a (sort key, text) pair for each cell.", **TEMPLATE_ONLY)
    parent_indices = param.List(
        doc="For each row, the index of the row under which it is listed, or None. Empty for a flat table.",
        **TEMPLATE_ONLY,
    )
    tentative_indices = param.Parameter((), doc="The indices of the rows to set in italics.", **TEMPLATE_ONLY)
    selected_index = param.Integer(-1, doc="An index in `rows`, or -1 for none.", **TEMPLATE_ONLY)
    is_stale = param.Boolean(False, doc="Whether `rows` is being recomputed.", **TEMPLATE_ONLY)
    sort_column = param.Parameter(None, doc="An element of `columns`.", **TEMPLATE_ONLY)
    is_descending = param.Boolean(False, **TEMPLATE_ONLY)
    MAX_ROWS = 300
    CSS = (*TemplateWidget.CSS, "table.css")

    def __init__(self, on_select: Callable[[int], Any], **params: Any) -> None:
        def dispatch_message(message: dict[str, int]) -> None:
            if "select" in message:
                on_select(message["select"])
            else:
                self._sort_by_column(message["sort"])

        super().__init__(dispatch_message, **params)

    @property
    def visible_row_indices(self) -> list[int]:
        """The indices of the first `MAX_ROWS` rows, and of the selected row. Siblings are in sort order."""
        column_index = self.sort_column_index
        sorted_indices = sorted(
            range(len(self.rows)),
            key=lambda row_index: self.rows[row_index][column_index][0],
            reverse=self.is_descending,
        )
        children: dict[int | None, list[int]] = defaultdict(list)
        for row_index in sorted_indices:
            children[self.parent_indices[row_index] if self.parent_indices else None].append(row_index)
        listed_indices = [index for parent in children[None] for index in (parent, *children[parent])]
        return [
            row_index
            for rank, row_index in enumerate(listed_indices)
            if rank < self.MAX_ROWS or row_index == self.selected_index
        ]

    @property
    def sort_column_index(self) -> int:
        """The index of `sort_column`, which shifts when other columns are added or removed; 0 if absent."""
        return self.columns.index(self.sort_column) if self.sort_column in self.columns else 0

    def _sort_by_column(self, column_index: int) -> None:
        """Reverse the order, or sort by a new column: ascending for the first, otherwise descending."""
        if column_index not in range(len(self.columns)):
            return
        is_descending = not self.is_descending if column_index == self.sort_column_index else column_index > 0
        self.param.update(sort_column=self.columns[column_index], is_descending=is_descending)
