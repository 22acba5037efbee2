"""Remove comments from delimited text and escape unmatched quotes, so that no rows are merged.

Only lines with a "#" or an unmatched quote are examined. The csv module determines where each record ends.
"""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial

from ridgeci_core.reading.formats.layout import COMMENT_PATTERN, Row
from ridgeci_core.reading.formats.skipped_lines import SkippedLineLog
from ridgeci_core.reading.limits import ReadError


def format_line_location(text: bytes, offset: int) -> str:
    """Return "line N" for the 1-based line of `text` that contains the byte `offset`."""
    line_number = text.count(b"\n", 0, offset) + 1
    return f"line {line_number:,}"


def repair_quoting(text: bytes, start: int, end: int, separator: str, skipped_lines: SkippedLineLog) -> bytes:
    """Return the data rows with comments removed and unmatched quotes escaped.

    Parameters
    ----------
    text : bytes
        The contents of the file, encoded as UTF-8.
    start : int
        The byte offset of the first data row.
    end : int
        The byte offset at which the data end.
    separator : str
        The field delimiter. A space stands for any run of whitespace.
    skipped_lines : SkippedLineLog
        The log that receives the comments and a note about unmatched quotes.

    Returns
    -------
    bytes
        Text with a blank line for each comment, which preserves line numbers.

    Raises
    ------
    ReadError
        If a quoted cell spans several data rows.
    """
    layout = skipped_lines.layout
    delimiter = r"[ \t]" if separator == " " else re.escape(separator)
    repeat = "+" if separator == " " else ""
    padding = "\r\n " if separator == " " else "\r\n"
    odd_quote_pattern = r'[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+"[^"\n]*+$'
    ditto_pattern = rf'(?:[^\n]*{delimiter})?"{delimiter}"(?:{delimiter}|\r?$)'
    candidate_line_regex = re.compile(
        rf"(?m)^(?:(?P<comment>{COMMENT_PATTERN})|{odd_quote_pattern}|{ditto_pattern})".encode()
    )
    field_regex = re.compile(
        rf' *(?:"(?!{delimiter})((?:[^"]|"")*+)"|(.*?))(?:{delimiter}{repeat}|(?P<last>$))'
    )

    def iterate_lines(offset: int) -> Iterator[str]:
        while offset < end:
            stop = text.find(b"\n", offset, end) + 1 or end
            yield text[offset:stop].decode()
            offset = stop

    def split_literally(line: str) -> Row:
        """Split `line` into cells, treating a quote as literal unless the same cell closes it."""
        cells = []
        for match in field_regex.finditer(line.strip(padding)):
            cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            if match["last"] is not None:
                break
        return cells

    chunks = []
    position = start
    unmatched_quotes = []
    while match := candidate_line_regex.search(text, position, end):
        offset = match.start()
        remaining_lines = (line for line in iterate_lines(match.start()) if line.strip())
        line = next(remaining_lines)
        next_line = next(remaining_lines, None)
        cells = split_literally(line)
        stop = offset + len(line.encode())
        chunks.append(text[position:offset])
        record = _read_record_lines(iterate_lines(offset), separator)
        record_cells = next(csv.reader(record, delimiter=separator, skipinitialspace=True), cells)
        if match["comment"] and layout.is_comment(cells) and layout.is_comment(record_cells):
            skipped_lines.classify_line(
                [cell.strip() for cell in cells], partial(format_line_location, text, offset)
            )
            chunks.append(b"\n")
        else:
            if len(record) == 1 and not match["comment"] and _is_complete_record(line, cells, separator):
                chunks.append(line.encode())  # a literal quote within a cell, such as an inch sign
            elif layout.matches_row(cells) and (
                len(record) < 2 or layout.matches_row(split_literally(next_line or line))
            ):
                if any('"' in cell for cell in cells):
                    unmatched_quotes.append(offset)
                chunks.append(_serialize_row(cells, separator))
            elif sum(layout.matches_row(split_literally(record_line)) for record_line in record[1:]) > 1:
                location = format_line_location(text, offset)
                raise ReadError(f"the quotation mark in {location} opens a cell that spans several data rows")
            else:
                chunks.append("".join(record or [line]).encode())
                stop = offset + len(chunks[-1])
        position = stop
    if unmatched_quotes:
        skipped_lines.notes.append(
            f"Quotation marks that open no cell are read as text. Lines with one: "
            f"{len(unmatched_quotes):,}, from {format_line_location(text, unmatched_quotes[0])}."
        )
    return b"".join([*chunks, text[position:end]])


def _read_record_lines(lines: Iterator[str], separator: str) -> list[str]:
    """Return the lines of the first CSV record, or an empty list if it is invalid."""
    consumed_lines: list[str] = []

    def track_lines() -> Iterator[str]:
        for line in lines:
            consumed_lines.append(line)
            yield line

    try:
        next(csv.reader(track_lines(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []
    return consumed_lines


def _is_complete_record(line: str, cells: Row, separator: str) -> bool:
    """Return whether the csv module finds at least as many cells in `line` as there are in `cells`."""
    return len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) >= len(cells)


def _serialize_row(cells: Row, separator: str) -> bytes:
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerow(cells)
    return stream.getvalue().encode()
