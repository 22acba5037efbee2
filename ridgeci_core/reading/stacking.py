"""Concatenate the tables of several files, with a column that names the file of each row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ridgeci_core.reading import formats
from ridgeci_core.reading.column_names import LATITUDE_ROLES, LONGITUDE_ROLES, infer_role
from ridgeci_core.reading.derived import add_derived_columns
from ridgeci_core.reading.formats import delimited
from ridgeci_core.reading.limits import ReadError, TooLarge
from ridgeci_core.reading.table import SetAside, Table, deduplicate_names
from ridgeci_core.reading.values import get_column_unit

_POSITION_ROLES = (*LONGITUDE_ROLES, *LATITUDE_ROLES, "x", "y")
_MIN_FILES_FOR_JOINT_PARSE = 20
_MAX_FILE_NOTES = 3


def group_compatible_tables(tables: dict[str, Table]) -> list[dict[str, Table]]:
    """Group the tables that can be concatenated.

    Tables are compatible if they have the same reference system and their position columns have the same
    roles and units. Without position columns, all column names must match.

    Parameters
    ----------
    tables : dict[str, Table]
        Tables by file name.

    Returns
    -------
    list[dict[str, Table]]
        The groups, in order of first appearance.
    """
    groups: dict[object, dict[str, Table]] = {}
    for name, table in tables.items():
        keys = set(_get_column_keys(table).values())
        position_keys = frozenset(key for key in keys if key[0] in _POSITION_ROLES and not key[1])
        columns_key = position_keys if len(position_keys) > 1 else frozenset(keys)
        signature = name if table.frame.empty else columns_key
        groups.setdefault((signature, table.crs), {})[name] = table
    return list(groups.values())


def _get_column_keys(table: Table) -> dict[str, tuple[str, str, str]]:
    """Return the key that matches each column across files: its role or name, and its unit."""
    keys: dict[str, tuple[str, str, str]] = {}
    for name in table.frame:
        column_role = table.role(name)
        key = ("", name.casefold(), table.units.get(name, ""))
        if column_role:
            key = (column_role, infer_role(name)[1], get_column_unit(table, name).removeprefix("deg"))
        keys[name] = ("", name, "duplicate") if key in keys.values() else key
    return keys


def concatenate_tables(tables: dict[str, Table], notes: tuple[str, ...] = ()) -> Table:
    """Concatenate the rows of `tables`.

    A column keeps its first spelling. It is null for a file that lacks it or has it in a different unit.

    Parameters
    ----------
    tables : dict[str, Table]
        Compatible tables by file name.
    notes : tuple[str, ...], optional
        Messages to append to the notes of the result.

    Returns
    -------
    Table
        With several inputs, it has a file name column, which `Table.groups` identifies.
    """
    first_table = next(iter(tables.values()))
    if len(tables) == 1:
        return replace(first_table, notes=first_table.notes + notes)
    keys = {file: _get_column_keys(table) for file, table in tables.items()}
    names_by_key: dict[tuple[str, str, str], str] = {}
    for file_keys in keys.values():
        for name, key in file_keys.items():
            names_by_key.setdefault(key, name)
    names_by_key = dict(zip(names_by_key, deduplicate_names(names_by_key.values()), strict=True))
    frames = []
    units = dict[str, str]()
    for file, table in tables.items():
        names = {name: names_by_key[key] for name, key in keys[file].items()}
        frames.append(table.frame.rename(columns=names))
        units |= {names[name]: declared_unit for name, declared_unit in table.units.items() if name in names}
    frame = pd.concat(frames, ignore_index=True)
    for name in frame.columns[frame.dtypes == np.dtype(object)]:  # mixed numeric and text columns
        frame[name] = frame[name].map(str, na_action="ignore").astype("str")
    file_notes = [f"{file}: {note}" for file, table in tables.items() for note in table.notes]
    if (omitted_count := len(file_notes) - _MAX_FILE_NOTES) > 0:
        file_notes[_MAX_FILE_NOTES:] = [f"There are {omitted_count:,} more such remarks on the files."]
    combined_table = replace(
        first_table,
        frame=frame,
        units=units,
        set_aside=_merge_skipped_rows(tables),
        notes=(*file_notes, *notes),
        shapes=tuple(shape for table in tables.values() for shape in table.shapes),
    )
    return _add_file_column(combined_table, {file: len(table.frame) for file, table in tables.items()})


def _merge_skipped_rows(tables: dict[str, Table]) -> tuple[SetAside, ...]:
    """Sum the skipped rows of `tables` by reason."""
    totals: dict[str, SetAside] = {}
    for file, table in tables.items():
        for skipped in table.set_aside:
            total = totals.get(skipped.reason, replace(skipped, count=0, first=f"{skipped.first} of {file}"))
            totals[skipped.reason] = replace(total, count=total.count + skipped.count)
    return tuple(totals.values())


def _add_file_column(table: Table, row_counts: dict[str, int]) -> Table:
    column = deduplicate_names([*table.frame, "file"])[-1]
    labels = pd.Series(list(row_counts), dtype="str").repeat(list(row_counts.values())).reset_index(drop=True)
    note = f"{len(row_counts):,} files are read as one table, and column {column!r} names each row's file."
    return replace(
        table, frame=table.frame.assign(**{column: labels}), groups=column, notes=(note, *table.notes)
    )


def parse_files_jointly(files: dict[str, bytes]) -> Table | None:
    """Parse many small delimited files with identical headers as one text, which is faster.

    Parameters
    ----------
    files : dict[str, bytes]
        File contents by name.

    Returns
    -------
    Table or None
        None unless every line yields exactly one row and the column types match those of the first file.
    """
    texts = list(files.values())
    if len(texts) < _MIN_FILES_FOR_JOINT_PARSE or not all(
        text.isascii() and text.endswith(b"\n") for text in texts
    ):
        return None
    try:
        if not formats.is_delimited(texts[0]):
            return None
        first_table = delimited.read_delimited(texts[0])
        header_line_count = texts[0].count(b"\n") - len(first_table.frame)
        header = b"".join(texts[0].splitlines(keepends=True)[:header_line_count])
        bodies = [text[len(header) :] for text in texts]
        if not all(text.startswith(header) for text in texts) or re.search(rb"(?m)^\s*$\n", b"".join(bodies)):
            return None
        table = delimited.read_delimited(b"".join([header, *bodies]))
    except TooLarge:
        raise
    except ReadError:
        return None
    row_counts = {name: body.count(b"\n") for name, body in zip(files, bodies, strict=True)}
    has_same_schema = list(table.frame) == list(first_table.frame) and table.frame.dtypes.eq("str").equals(
        first_table.frame.dtypes.eq("str")
    )
    is_complete = (
        len(table.frame) == sum(row_counts.values()) and all(row_counts.values()) and not table.notes
    )
    is_equivalent = has_same_schema and is_complete and not table.frame.isna().all(axis=1).any()
    return _add_file_column(add_derived_columns(table), row_counts) if is_equivalent else None
