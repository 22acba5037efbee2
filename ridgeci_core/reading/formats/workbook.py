"""Read Excel workbooks in xlsx format."""

import io
import re
import zipfile
from datetime import datetime, timedelta
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from ridgeci_core.reading import limits
from ridgeci_core.reading.cells import infer_typed_column
from ridgeci_core.reading.formats.layout import count_footer_rows, detect_layout
from ridgeci_core.reading.formats.skipped_lines import SkippedLineLog
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.source import read_zip_member
from ridgeci_core.reading.table import Table, TableLoaders, build_table

_EXCEL_EPOCH = datetime(1899, 12, 31)
_LAYOUT_SAMPLE_ROWS = 200
_NON_ELEMENT_PATTERN = re.compile(rb"(?s)<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:]]>|$)|<\?.*?(?:\?>|$)")
_UNPOSITIONED_TAG_PATTERN = re.compile(
    rb"""<(?:[^\s<>:/]+:)?(c|row)(?:\s+(?!r\s*=)[^\s<=]++\s*=\s*(?:"[^"]*"|'[^']*'))*+\s*/?>|</(?:\w+:)?row>"""
)


def open_xlsx(data: bytes) -> TableLoaders:
    """Open an xlsx workbook.

    Returns
    -------
    TableLoaders
        One loader for each visible sheet.
    """
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _check_workbook_size(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return {name: partial(_read_sheet, workbook, name) for name in names}


def _cell_to_text(cell: object) -> str:
    """Return `cell` as text. Excel stores an angle such as 28:15:07 as a duration or a time in 1900."""
    if isinstance(cell, datetime) and cell < _EXCEL_EPOCH + timedelta(days=16):
        cell -= _EXCEL_EPOCH
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _read_sheet(workbook: Any, name: str) -> Table:
    cells = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    text_rows = ([_cell_to_text(cell) for cell in row] for row in cells)
    non_empty_rows = {i: row for i, row in enumerate(text_rows, 1) if any(row)}
    first_column = min(
        (next(i for i, cell in enumerate(row) if cell) for row in non_empty_rows.values()), default=0
    )
    locations = [f"row {i} of the sheet" for i in non_empty_rows]
    rows = [row[first_column:] for row in non_empty_rows.values()]
    layout = detect_layout(rows[:_LAYOUT_SAMPLE_ROWS])
    end = len(rows) - count_footer_rows(reversed(rows[layout.start :]), layout)
    skipped_lines = SkippedLineLog(layout)
    body = []
    for i, row in enumerate(rows):
        if layout.start <= i < end and not layout.is_comment(row):
            body.append(row)
        else:
            skipped_lines.classify_line(row, locations[i], above_data=i < layout.start)
    columns = (
        pa.chunked_array([[row[i] or None for row in body]], pa.string()) for i in range(len(layout.names))
    )
    return skipped_lines.annotate_table(
        build_table(layout.names, map(infer_typed_column, columns), layout.units)
    )


def _check_workbook_size(data: bytes) -> None:
    """Reject a sheet too large for calamine, which allocates its bounding box and copies shared strings."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ReadError(
                "unsupported format: the file is a nested archive or a spreadsheet other than xlsx; "
                "extract it, or save it as xlsx"
            )
        limits.check_byte_count(sum(member.file_size for member in archive.infolist()), markup=True)
        members = {member.filename.lower(): read_zip_member(archive, member) for member in archive.infolist()}
    shared_string_lengths = [
        len(item) for item in re.split(rb"</(?:\w+:)?si>", members.get("xl/sharedstrings.xml", b""))
    ]
    for xml in members.values():
        if b"sheetData" in xml:
            _check_sheet_extent(xml)
            shared_string_references = re.finditer(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""", xml)
            limits.check_byte_count(
                sum(shared_string_lengths[int(match[1])] for match in shared_string_references)
            )


def _check_sheet_extent(xml: bytes) -> None:
    """Bound the area of a sheet, in which a row or cell without an `r` attribute follows the previous one."""
    column_letters = set(re.findall(rb"""r\s*=\s*["']([A-Za-z]+)\d""", xml))
    last_letters = max(column_letters, key=lambda name: (len(name), name.upper()), default=b"")
    last_column = reduce(lambda number, code_point: 26 * number + code_point - 64, last_letters.upper(), 0)
    row_count = max(map(int, set(re.findall(rb"""r\s*=\s*["'][A-Za-z]*(\d+)""", xml))), default=0)
    column_count = column = last_column
    for tag in _UNPOSITIONED_TAG_PATTERN.finditer(_NON_ELEMENT_PATTERN.sub(b"", xml)):
        column = column + 1 if tag[1] == b"c" else column if tag[1] else last_column
        column_count = max(column_count, column)
        row_count += tag[1] == b"row"
        if row_count * column_count > limits.MAX_SHEET_CELLS:
            break
    cell_count = max(row_count, 1) * column_count
    limits.check_limit(cell_count, limits.MAX_SHEET_CELLS, "cells in a sheet, counting empty ones")
