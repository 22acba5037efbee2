"""Locate the header, units and data among the title, comment and footer rows of text or a sheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from ridgeci_core.reading.cells import MISSING_VALUE_PATTERN
from ridgeci_core.reading.column_names import infer_role
from ridgeci_core.reading.limits import EmptyTableError, ReadError, check_shape
from ridgeci_core.reading.times import DATE_PATTERN

Row = list[str]

COMMENT_PATTERN = r"[ \t]*#(?!N/A|[A-Z/0]+[!?])"  # excludes spreadsheet errors such as #N/A and #DIV/0!
_VALUE_PATTERN = re.compile(
    r"(?:[(+\u2212-]|[NSEW] ?|[nsew](?=\d+[^\w]))?[.,]?\d"
    r"(?:(?:[\d.,:hdmo°º˚*'′’´\"″ \xa0\u2009\u202fNSEWnsw]|e(?=\d+\.)|deg|min|-(?=[\d.-]+ ?[NSEW]$))*\d)?"
    r"\.?(?:[eE][+-]?\d+)?[-)s°º˚'′’´\"″”]*(?: ?(?:(?i:[nsew]|north|south|east|west)|k?m|deg|ft|[kM]?pc))?"
    rf"|(?:{DATE_PATTERN})[\d:.TZ +-]*(?:[A-Z]{{2,4}}[\d:+-]*)?(?: \([\w ]*\))?|[+-]?(?i:inf)"
    r"|(?i:(?:SRID=\d+;)?(?:MULTI)?(?:POINT|LINESTRING|POLYGON)\s?Z?\s?\(.*\))|0[01]0[0-7]0000[\dA-Fa-f]{34,}"
)
_UNIT_PATTERN = re.compile(
    r"(?i)[(\[].*[)\]]|°.?|deg\w*( \w+)?|rad|[kc]?m|[km]?pc|mag|arc(sec|min)|mas"
    r"|(kilo)?met(er|re)s?|feet|ft|radians?|[nuµ]m|km/s|s|utc|\"?[hd]:m:s\"?|hours?"
)
_WKT_PREFIXES = ("SRID", "POINT", "MULTI", "LINESTRING", "POLYGON")
HASH_LABEL_PATTERN = re.compile(r"#(\d+|[\da-fA-F]{6})\s*$")
HASH_TAG_PATTERN = re.compile(r"#[A-Za-z][\w.-]*\s*$|" + HASH_LABEL_PATTERN.pattern)
# Matches the words of a comment, each followed by a tab, if they form a phrase.
_PROSE_PATTERN = re.compile(
    r"(?i:(^|\t)(the|and|of|is|are|was|were|with|this|these|that|has|have)\t)"
    r"|(?P<without_coordinates>(^|\t)(=|[(\[][^)\]\t]*|[^\t]*[:,;])\t|[a-z]{4}\t(in|to|from|for|at|on|by)\t."
    r"|^[A-Z][a-z]{3,}\t([a-z]{3,}\t)*[a-z]{4,}\t)"
)
_SUMMARY_PATTERN = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average)\b:?")


@dataclass(frozen=True)
class HeaderDetectionTuning:
    """Thresholds for distinguishing header rows from data rows.

    Attributes
    ----------
    min_numeric_fraction : float
        The fraction of the data rows in which a numeric column must have a value.
    min_matching_cells : int
        The number of numeric columns in which a data row must have values, and a header must have text.
    max_comment_distance : int
        A comment without coordinate names can be the header only within this many non-empty rows above the
        data.
    """

    min_numeric_fraction: float = 0.25
    min_matching_cells: int = 2
    max_comment_distance: int = 5


_TUNING = HeaderDetectionTuning()


@dataclass(frozen=True)
class TableLayout:
    """The structure of a table within a list of rows.

    Attributes
    ----------
    names : Row
        The column names, with "" for unnamed columns.
    units : Row
        The cells of the units row, or an empty list.
    start : int
        The index of the first data row.
    numeric_columns : list[int]
        The indices of the columns that contain numbers or times.
    has_tagged_rows : bool
        Whether every data row starts with "#".
    """

    names: Row
    units: Row
    start: int
    numeric_columns: list[int]
    has_tagged_rows: bool = False

    def matches_row(self, row: Row) -> bool:
        """Return whether `row` has the table's column count, and values in its numeric columns."""
        if len(row) != len(self.names):
            return False
        cells = [row[i].strip() for i in self.numeric_columns if i < len(row)]
        return sum(map(is_value, cells)) >= max(1, min(2, len(cells)), sum(map(_is_text, cells)) + 1)

    def is_comment(self, row: Row) -> bool:
        """Return whether `row` is a comment. In a text column, a label such as #12 or #ff8800 is data."""
        is_data = 0 not in self.numeric_columns and len(row) == len(self.names)
        is_data = is_data and _has_hash_label(
            row, HASH_TAG_PATTERN if self.has_tagged_rows else HASH_LABEL_PATTERN
        )
        return _has_comment_marker(row) and not is_data


def is_value(cell: str) -> bool:
    """Return whether `cell` is a number, angle, date or geometry."""
    return (len(cell) < 80 or cell.startswith(_WKT_PREFIXES)) and _VALUE_PATTERN.fullmatch(cell) is not None


def _has_comment_marker(row: Row) -> bool:
    return bool(row and re.match(COMMENT_PATTERN, row[0]))


def _has_hash_label(row: Row, label_pattern: re.Pattern[str] = HASH_LABEL_PATTERN) -> bool:
    """Return whether `row` is data whose first cell is a label that starts with "#"."""
    return len(row) > 2 and label_pattern.match(row[0]) is not None and any(map(is_value, row[1:]))


def _is_text(cell: str) -> bool:
    """Return whether `cell` is neither a value nor a missing-value marker."""
    return not is_value(cell) and not re.fullmatch(MISSING_VALUE_PATTERN, cell)


def select_data_rows(rows: list[Row]) -> list[Row]:
    """Return the `rows` that contain values and have the most frequent length."""
    candidates = [
        row
        for row in rows
        if _has_hash_label(row) or (not _has_comment_marker(row) and any(map(is_value, row)))
    ]
    rows = candidates or [row for row in rows if _has_hash_label(row, HASH_TAG_PATTERN)]
    length_counts = Counter(len(row) for row in rows)
    column_count = max(length_counts, key=lambda length: (length_counts[length], length), default=0)
    return [row for row in rows if len(row) == column_count]


def detect_layout(rows: list[Row]) -> TableLayout:
    """Detect the header, the units row and the first data row.

    Parameters
    ----------
    rows : list[Row]
        The first rows of a file or sheet, as stripped cells.

    Returns
    -------
    TableLayout

    Raises
    ------
    ReadError
        If no row contains numbers, or the header and the data differ in length.
    """
    body = select_data_rows(rows)
    if not body:
        raise _build_no_data_error(rows)
    column_count = len(body[0])
    check_shape(0, column_count)
    numeric_columns = _find_numeric_columns(body)
    min_cells = min(_TUNING.min_matching_cells, len(numeric_columns))
    layout = TableLayout([""] * column_count, [], 0, numeric_columns, all(map(_has_comment_marker, body)))
    start = _find_data_start(rows, body, layout, min_cells)
    if _is_range_header(rows[start]) and any("." in cell for cell in body[-1]):
        return replace(layout, names=rows[start], start=start + 1)

    preamble = {i: _normalize_header(row, body) for i, row in enumerate(rows[:start]) if any(row)}
    nearest_indices = list(preamble)[-_TUNING.max_comment_distance :]
    header_indices = [
        i
        for i, row in preamble.items()
        if len(row) == column_count
        and not _is_prose(rows[i], row)
        and _count_cells(_is_text, row, layout) >= min_cells
        and (not layout.is_comment(rows[i]) or i in nearest_indices or _count_coordinate_names(row) > 1)
    ]
    if not header_indices:
        return _resolve_irregular_header(rows, body, preamble, replace(layout, start=start))

    def score_header(i: int) -> tuple[int, bool, bool, int]:
        has_units = _count_cells(_UNIT_PATTERN.fullmatch, preamble[i], layout) > 0
        return _count_coordinate_names(preamble[i]), not layout.is_comment(rows[i]), not has_units, i

    header_index = max(header_indices, key=score_header)
    units: Row = []
    for i, row in preamble.items():
        if i <= header_index:
            continue
        if (
            not units
            and _count_cells(_UNIT_PATTERN.fullmatch, row, layout)
            and not _count_cells(is_value, row, layout)
        ):
            units = row
        elif not layout.is_comment(rows[i]) and not re.fullmatch(r"[-=+: ]*[-=][-=+: ]*", "".join(rows[i])):
            start = i
            break
    return replace(
        layout, names=preamble[header_index], units=[unit.strip('[]()"') for unit in units], start=start
    )


def _build_no_data_error(rows: list[Row]) -> ReadError:
    non_empty_count = sum(any(row) for row in rows)
    message = "the file contains no numbers"
    if any(map(_has_comment_marker, rows)):
        message += " outside lines that start with #"
    elif non_empty_count == 1:
        message += ": it has a header but no rows"
    return EmptyTableError(message) if non_empty_count < 2 else ReadError(message)


def _find_numeric_columns(body: list[Row]) -> list[int]:
    """Return the indices of the columns that mostly contain values, or else of those that contain any."""
    counts = [(sum(map(is_value, cells)), sum(map(_is_text, cells))) for cells in zip(*body, strict=True)]
    min_count = len(body) * _TUNING.min_numeric_fraction
    indices = [
        i for i, (value_count, text_count) in enumerate(counts) if value_count >= max(text_count, min_count)
    ]
    return indices or [i for i, (value_count, _) in enumerate(counts) if value_count]


def _count_cells(predicate: Callable[[str], object], row: Row, layout: TableLayout) -> int:
    """Count the cells of `row` in the numeric columns that satisfy `predicate`."""
    return sum(bool(predicate(row[i])) for i in layout.numeric_columns if i < len(row))


def _find_data_start(rows: list[Row], body: list[Row], layout: TableLayout, min_cells: int) -> int:
    """Return the index of the first row that has values in `min_cells` numeric columns."""

    def is_data(row: Row) -> bool:
        return (
            not layout.is_comment(row)
            and _count_cells(is_value, row, layout) >= min_cells > _count_cells(_is_text, row, layout)
            and len(row) >= len(layout.names)
        )

    data_indices = [i for i, row in enumerate(rows) if is_data(row)] or [rows.index(body[0])]
    # Export metadata can resemble data, so skip what precedes the first header with coordinate names.
    header_indices = (
        i for i, row in enumerate(rows) if _count_coordinate_names(row) > 1 and not any(map(is_value, row))
    )
    header_index = next(header_indices, 0)
    if header_index and not layout.is_comment(rows[header_index]):
        return next((i for i in data_indices if i > header_index), data_indices[0])
    return data_indices[0]


def _resolve_irregular_header(
    rows: list[Row], body: list[Row], preamble: dict[int, Row], layout: TableLayout
) -> TableLayout:
    """Complete the unnamed `layout` when no row of `preamble` is a header of the right length."""
    column_count = len(layout.names)
    start = layout.start
    for i, row in reversed(preamble.items()):
        if layout.is_comment(rows[i]) or _is_prose(rows[i], row):
            # A comment of a different length can still name the leading coordinate columns.
            leading_names = list(takewhile(lambda cell: infer_role(cell)[0], row))[:column_count]
            if len(leading_names) > 1:
                return replace(
                    layout, names=leading_names + [""] * (column_count - len(leading_names)), start=start
                )
            break
        if (
            _count_coordinate_names(row) > 1
            and len(row) > column_count
            and max(map(len, rows[start:])) == len(row)
        ):
            return replace(layout, names=row, start=i + 1)  # most rows omit their trailing empty cells
        if _count_coordinate_names(row) > 1 and len(row) != column_count:
            raise ReadError(
                f"the header names {len(row)} columns, but the rows have {column_count}: {body[0]}"
            )
        if len(row) != column_count or not (all(row) or _count_cells(is_value, row, layout)):
            break
        start = i  # a data row with a missing value, not a title
    return replace(layout, start=start)


def _is_prose(row: Row, words: Row) -> bool:
    """Return whether `row` is a comment whose `words` form a phrase, and so are not column names."""
    matches = _PROSE_PATTERN.finditer("\t".join(words) + "\t") if row[0].startswith(("#", "%", "//")) else ()
    return any(not match["without_coordinates"] or _count_coordinate_names(words) < 2 for match in matches)


def _count_coordinate_names(row: Row) -> int:
    return sum(infer_role(cell)[0] != "" for cell in row)


def _is_range_header(row: Row) -> bool:
    """Return whether `row` is the default pandas header 0, 1, 2, ..."""
    cells = row[1:] if row[0] == "" else row
    return len(cells) > 1 and cells == [str(i) for i in range(len(cells))]


def _normalize_header(row: Row, body: list[Row]) -> Row:
    """Return `row` without its comment marker, aligned with the columns of `body` if possible."""
    column_count = len(body[0])
    first_cell = re.sub(r"^(#+|%|//)\s*((?i:columns?|fields):\s*)?", "", row[0])
    row = row[1:] if not first_cell and len(row) > column_count else [first_cell or row[0], *row[1:]]
    if len(row) > column_count:  # 'Lon (deg) Lat (deg)', split at its spaces
        row = re.sub(r"\0(?=[(\[])", " ", "\0".join(row)).split("\0")
    if not any(row[column_count:]) and not any(any(cells[len(row) :]) for cells in body):
        return (row + [""] * column_count)[:column_count]
    labels = {cells[0] for cells in body}
    if len(row) == column_count - 1 and len(labels) == len(body) and all(map(str.isdecimal, labels)):
        return ["", *row]  # R writes no header for its row numbers
    return row


def count_footer_rows(rows: Iterable[Row], layout: TableLayout) -> int:
    """Count the trailing rows that are blank, comments, notes or totals.

    A row that only lacks coordinates counts as data.

    Parameters
    ----------
    rows : Iterable[Row]
        The rows in reverse order, last first.
    layout : TableLayout
        The layout of the table.

    Returns
    -------
    int
    """
    index = -1
    for index, row in enumerate(rows):
        non_empty_cells = [cell for cell in row if cell]
        cells = [row[i] for i in layout.numeric_columns if i < len(row)]
        is_misaligned = len(row) != len(layout.names) or (
            len(non_empty_cells) == 1 and any(map(_is_text, cells))
        )
        has_text = any(
            re.search(r"[^\W\d]{3}|^[-=*_`]{3}|^[*\x1a]$", cell) and _is_text(cell)
            for cell in non_empty_cells
        )
        is_note = is_misaligned and has_text and sum(map(is_value, cells)) < 2
        if non_empty_cells and not (
            layout.is_comment(row) or is_note or _SUMMARY_PATTERN.fullmatch(non_empty_cells[0])
        ):
            return index
    return index + 1
