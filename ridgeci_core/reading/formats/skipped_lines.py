"""Count the lines of a text file or sheet that are not table rows."""

import re
from collections.abc import Callable
from dataclasses import replace

from ridgeci_core.reading.formats.layout import Row, TableLayout
from ridgeci_core.reading.table import SetAside, Table

Location = str | Callable[[], str]  # lazy, because computing a line number requires a pass over the file


_NON_DATA_REASON = ""  # for comments, notes and totals, which are not reported as skipped rows


class SkippedLineLog:
    """A log of the lines that a reader excludes from a table.

    Parameters
    ----------
    layout : TableLayout
        The layout of the table, which determines whether a line resembles data.

    Attributes
    ----------
    notes : list of str
        Additional messages for the user.
    """

    def __init__(self, layout: TableLayout) -> None:
        self.layout = layout
        self.notes: list[str] = []
        self._skipped_by_reason: dict[str, SetAside] = {}

    def classify_line(self, row: Row, location: Location, above_data: bool = False) -> None:
        """Record a line outside the table, as a skipped row if it resembles data and otherwise as a note.

        Parameters
        ----------
        row : Row
            The cells of the line.
        location : Location
            Text such as "line 12", or a function that returns it.
        above_data : bool, optional
            Whether the line precedes the first data row.
        """
        is_comment = self.layout.is_comment(row)
        uncommented = [re.sub(r"^[#\s]+", "", row[0]), *row[1:]] if is_comment else row
        has_separate_marker = is_comment and not uncommented[0] and len(uncommented) > len(self.layout.names)
        in_preamble = above_data and (row == self.layout.names or (is_comment and any(self.layout.names)))
        if (
            (is_comment or above_data)
            and not in_preamble
            and self.layout.matches_row(uncommented[1:] if has_separate_marker else uncommented)
        ):
            self.record_skipped_line(
                "it is commented out with #" if is_comment else "it stands above the header", location
            )
        elif any(row) and not above_data:
            self.record_skipped_line(_NON_DATA_REASON, location)

    def record_skipped_line(self, reason: str, location: Location) -> None:
        """Increment the count of skipped lines for `reason`.

        Parameters
        ----------
        reason : str
            The reason, as a clause for the user.
        location : Location
            Text such as "line 12", or a function that returns it. Only the first for each reason is
            evaluated.
        """
        entry = self._skipped_by_reason.get(reason) or SetAside(
            reason, 0, location if isinstance(location, str) else location()
        )
        self._skipped_by_reason[reason] = replace(entry, count=entry.count + 1)

    def annotate_table(self, table: Table) -> Table:
        """Attach the logged lines to `table`.

        Parameters
        ----------
        table : Table
            The source table.

        Returns
        -------
        Table
            A copy with `set_aside` and `notes` replaced.
        """
        notes = list(self.notes)
        if non_data := self._skipped_by_reason.get(_NON_DATA_REASON):
            notes.append(
                f"Lines of comments, notes or totals are not read as rows: {non_data.count:,}, "
                f"from {non_data.first}."
            )
        set_aside = tuple(entry for entry in self._skipped_by_reason.values() if entry.reason)
        return replace(table, set_aside=set_aside, notes=tuple(notes))
