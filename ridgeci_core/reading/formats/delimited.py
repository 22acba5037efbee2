"""Read delimited text: CSV, TSV and whitespace-separated values."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ridgeci_core.reading import limits
from ridgeci_core.reading.cells import infer_typed_column
from ridgeci_core.reading.formats.layout import (
    COMMENT_PATTERN,
    HASH_LABEL_PATTERN,
    HASH_TAG_PATTERN,
    Row,
    count_footer_rows,
    detect_layout,
    is_value,
    select_data_rows,
)
from ridgeci_core.reading.formats.quoting import format_line_location, repair_quoting
from ridgeci_core.reading.formats.skipped_lines import SkippedLineLog
from ridgeci_core.reading.limits import ReadError, check_shape
from ridgeci_core.reading.table import (
    TRUNCATION_REASON,
    Table,
    TableLoaders,
    build_table,
    build_table_loaders,
)

_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 16
_COMMENT_LINE_PATTERN = re.compile(rb"\n" + COMMENT_PATTERN.encode())
_SEPARATORS = ("\t", ";", "|", ",", " ")
"""The candidate delimiters. The first wins a tie."""


@dataclass(frozen=True)
class DelimitedTextTuning:
    """Thresholds for detecting the delimiter and a truncated last line.

    Attributes
    ----------
    sample_row_count : int
        The number of rows examined at each end of the file.
    space_weight : float
        The score factor for the space delimiter. It is below 1, because spaces also occur within cells.
    single_column_weight : float
        The score factor for a delimiter that yields one column, because "1,5" is more likely two numbers than
        one.
    min_rows_for_truncation : int
        The number of preceding rows required to conclude that the last number lacks digits.
    """

    sample_row_count: int = 200
    space_weight: float = 0.7
    single_column_weight: float = 0.1
    min_rows_for_truncation: int = 20


_TUNING = DelimitedTextTuning()


def open_delimited(text: bytes) -> TableLoaders:
    """Open delimited text.

    Returns
    -------
    TableLoaders
        One loader, or one for each table of a VizieR or SkyServer export, where a `#Table` line starts each
        table.
    """
    if not re.search(rb"(?m)^#Table(\t|\d|[;|,])", text[:_HEAD_BYTES]):
        return {"": partial(read_delimited, text)}
    blocks = re.split(rb"(?m)^(?=#Table(?:\t|\d|[;|,]))", text)[1:]
    names = (re.search(rb"(?m)^#Name: *(\S+)", block) or re.match(rb"#(\w+)", block) for block in blocks)
    return build_table_loaders(
        (name[1].decode() if name else None, partial(read_delimited, block if len(blocks) > 1 else text))
        for name, block in zip(names, blocks, strict=True)
    )


def read_delimited(text: bytes) -> Table:
    """Read one table from delimited text, detecting its delimiter, header, comments and footer.

    Returns
    -------
    Table
        The table, with the excluded lines in `set_aside` and `notes`.
    """
    head = _read_head_lines(text, _TUNING.sample_row_count)
    splits = {
        candidate: _split_rows(head, candidate)
        for candidate in _SEPARATORS
        if candidate == "\t" or any(candidate.encode() in line for line in head)
    }
    separator = max(splits, key=lambda candidate: _score_separator(splits[candidate][0], candidate))
    rows, offsets = splits[separator]
    layout = detect_layout(rows)
    start = offsets[layout.start]
    column_count = len(layout.names)
    skipped_lines = SkippedLineLog(layout)
    for row, offset in zip(rows[: layout.start], offsets, strict=False):
        skipped_lines.classify_line(row, format_line_location(text, offset), above_data=True)
    sample_rows = select_data_rows(rows[layout.start :])
    end = _find_data_end(text, start, separator, skipped_lines)
    # Each cell occupies at least one byte, so a smaller file cannot exceed the limits.
    if end - start > min(limits.MAX_CELLS, limits.MAX_ROWS * column_count):
        check_shape(text.count(b"\n", start, end), column_count)

    has_quotes = text.find(b'"', start, end) >= 0
    has_comments = text.find(b"#", start, end) >= 0 and _COMMENT_LINE_PATTERN.search(text, start, end)
    body = memoryview(text)[start:end]
    cells = (
        None if has_comments else _parse_with_arrow(body, separator, column_count, sample_rows, has_quotes)
    )
    if has_comments or (has_quotes and (cells is None or _has_line_breaks(cells))):
        body = memoryview(repair_quoting(text, start, end, separator, skipped_lines))
        cells = _parse_with_arrow(body, separator, column_count, sample_rows, has_quotes)
    if cells is None:
        cells = _parse_with_pandas(body, separator, column_count, text.count(b"\n", 0, start))
    names = layout.names
    columns = cells.columns
    if column_count > 1 and not names[-1] and columns[-1].null_count == len(cells):  # trailing delimiter
        names = names[:-1]
        columns = columns[:-1]
    decimal_comma = separator == ";" or any(
        re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", cell) for row in sample_rows for cell in row
    )
    return skipped_lines.annotate_table(
        build_table(names, (infer_typed_column(column, decimal_comma) for column in columns), layout.units)
    )


def _find_data_end(text: bytes, start: int, separator: str, skipped_lines: SkippedLineLog) -> int:
    """Return the byte offset at which the data end, excluding a footer or a truncated last line."""
    tail_start = max(start, text.rfind(b"\n", 0, max(0, len(text) - _TAIL_BYTES)) + 1)
    lines = text[tail_start:].splitlines(keepends=True)
    offsets = list(accumulate(map(len, lines), initial=tail_start))

    def split_line(line: bytes) -> Row:
        return _split_rows([line], separator)[0][0]

    def closes_quoted_cell(line: bytes) -> bool:
        """Return whether the first quote in `line` closes a cell that an earlier line opened."""
        delimiter = re.escape(separator)
        closing_pattern = rf'(?:[^"]|"")++(?<!{delimiter})"(?:{delimiter}|\s*$)'
        return line.count(b'"') % 2 == 1 and re.match(closing_pattern.encode(), line) is not None

    unquoted_lines = takewhile(
        lambda line: not closes_quoted_cell(line) if line.startswith(b"#") else not line.count(b'"') % 2,
        reversed(lines),
    )
    data_line_count = len(lines) - count_footer_rows(map(split_line, unquoted_lines), skipped_lines.layout)
    for line, offset in zip(lines[data_line_count:], offsets[data_line_count:], strict=False):
        skipped_lines.classify_line(split_line(line), partial(format_line_location, text, offset))
    if data_line_count == len(lines) > 1 and not text.endswith(b"\n"):
        previous_rows = [split_line(line) for line in lines[-_TUNING.sample_row_count : -1]]
        last_row = split_line(lines[-1])
        in_quoted_cell = (
            lines[-1].count(b'"') % 2 and b"".join(lines[-_TUNING.sample_row_count :]).count(b'"') % 2 == 0
        )
        previous_rows = [row for row in previous_rows if skipped_lines.layout.matches_row(row)]
        if not (in_quoted_cell or closes_quoted_cell(lines[-1])) and _is_truncated_row(
            last_row, previous_rows
        ):
            skipped_lines.record_skipped_line(TRUNCATION_REASON, format_line_location(text, offsets[-2]))
            data_line_count -= 1
    return offsets[data_line_count]


def _is_truncated_row(last_row: Row, previous_rows: list[Row]) -> bool:
    """Return whether `last_row` has fewer fields or final decimals than all of `previous_rows`."""
    if not previous_rows or len(last_row) != len(previous_rows[0]):
        return bool(previous_rows) and len(last_row) < len(previous_rows[0])
    matches = [re.fullmatch(r"[+-]?(\d*)[.,]?(\d*)", row[-1]) for row in (*previous_rows, last_row)]
    if len(previous_rows) < _TUNING.min_rows_for_truncation or not all(matches):
        return False
    *decimal_counts, last_decimal_count = (len(match[2]) for match in matches if match)
    return last_decimal_count < min(decimal_counts) and (
        last_decimal_count == 0 or min(decimal_counts) == max(decimal_counts)
    )


def _has_line_breaks(cells: pa.Table) -> bool:
    texts = (chunk for column in cells.columns if column.type == pa.large_string() for chunk in column.chunks)
    return any((np.frombuffer(chunk.buffers()[2] or b"", np.uint8) == ord("\n")).any() for chunk in texts)


def _read_head_lines(text: bytes, row_count: int) -> list[bytes]:
    """Return the first lines of `text`, up to `row_count` lines that are not comments."""
    lines = []
    remaining = row_count
    for line in io.BytesIO(text[:_HEAD_BYTES]):
        if not remaining or (len(text) > _HEAD_BYTES and not line.endswith(b"\n")):
            break
        lines.append(line)
        if not line.startswith(b"#"):
            remaining -= 1
    return lines


def _split_rows(lines: Iterable[bytes], separator: str) -> tuple[list[Row], list[int]]:
    """Return rows of stripped cells, and the byte offsets of each row and of the end."""
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))
    rows = []
    offsets = [0]
    end = 0

    def decode_lines() -> Iterator[str]:
        nonlocal end
        for line in lines:
            text = line.decode()
            starts_row = end == offsets[-1]
            end += len(line)
            label_pattern = HASH_LABEL_PATTERN if text.count('"') % 2 else HASH_TAG_PATTERN
            if starts_row and text.startswith("#") and not label_pattern.match(text.partition(separator)[0]):
                text = text.replace('"', "").replace("\xa0", " ")  # quotes in a comment are literal
            yield text.replace("\t", " ").strip() if separator == " " else text

    for row in csv.reader(decode_lines(), delimiter=separator, skipinitialspace=True):
        rows.append([cell.strip() for cell in row])
        offsets.append(end)
    return rows, offsets


def _score_separator(rows: list[Row], separator: str) -> float:
    """Score `separator` by the number of characters in the numeric cells of the data rows."""
    body = select_data_rows(rows)
    score: float = sum(len(cell) for row in body for cell in row if is_value(cell))
    if body and len(body[0]) == 1 and "(" not in body[0][0]:
        score *= _TUNING.single_column_weight
    return _TUNING.space_weight * score if separator == " " else score


def _parse_with_arrow(
    body: memoryview, separator: str, column_count: int, sample_rows: list[Row], has_quotes: bool
) -> pa.Table | None:
    """Parse rows of equal length quickly, or return None. Decimal columns become floats, others text."""
    last_line = bytes(body[-_TAIL_BYTES:]).rstrip().rpartition(b"\n")[2]
    if last_line.count(b'"') % 2 or f'{separator} "'.encode() in bytes(body[:_HEAD_BYTES]):
        return None
    names = [str(i) for i in range(column_count)]
    columns = ["\n".join(cells) for cells in zip(*sample_rows, strict=True)]
    decimal_mark = "," if separator == ";" and any(re.search(r"\d,\d", column) for column in columns) else "."
    decimal_flags = [
        decimal_mark in column
        and re.fullmatch(rf"[\d{decimal_mark}eE+\n-]+", column)
        and not re.search(r"\d-", column)
        for column in columns
    ]
    float_types = {
        name: pa.float64() for name, is_decimal in zip(names, decimal_flags, strict=False) if is_decimal
    }
    for types in (float_types, {}):
        with suppress(pa.ArrowInvalid):
            cells = arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names, block_size=1 << 22),
                arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()) | types,
                    null_values=[""],
                    strings_can_be_null=True,
                    decimal_point=decimal_mark,
                    check_utf8=False,
                ),
            )
            is_padded = separator == " " and any(column.null_count for column in cells.columns)
            return None if is_padded else cells
    return None


def _parse_with_pandas(body: memoryview, separator: str, column_count: int, line_offset: int) -> pa.Table:
    """Parse all cells as text, allowing repeated spaces and short rows. Errors give the line number."""
    names = [str(i) for i in range(column_count)]
    try:
        frame = pd.read_csv(
            io.BytesIO(separator.join(names).encode() + b"\n" + body),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype="str",
            keep_default_na=False,
            na_values=[] if separator == " " else [""],
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(?<=line )\d+",
            lambda match: str(int(match[0]) + line_offset - 1),
            str(error).split("error: ")[-1],
        )
        if "EOF inside string" in cause:
            raise ReadError("truncated file, or an unclosed quotation mark") from error
        raise ReadError(f"inconsistent field count. {cause.strip()}") from error
    frame = frame.iloc[1:]  # the synthetic first row only sets the field count
    if separator == " " and len(short_rows := frame[frame[column_count - 1].fillna("") == ""]):
        raise ReadError(
            f"row {short_rows.index[0]} has fewer than {column_count} fields, and the missing one cannot "
            "be identified in space-delimited text; write NaN for missing values"
        )
    return pa.table([pa.chunked_array(pa.array(frame[i])) for i in frame], names=names)
