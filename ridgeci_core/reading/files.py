"""Read one table from a file, an archive, a directory or a list of files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ridgeci_core.reading import archives, formats, limits
from ridgeci_core.reading.column_detection import has_coordinates
from ridgeci_core.reading.derived import add_derived_columns
from ridgeci_core.reading.formats.arrays import read_npz
from ridgeci_core.reading.formats.gis import SHAPEFILE_MAGIC, read_shapefile
from ridgeci_core.reading.limits import EmptyTableError, ReadError, TooLarge
from ridgeci_core.reading.questions import Option, Question
from ridgeci_core.reading.source import (
    Source,
    decode_file_name,
    get_source_name,
    load_bytes,
    wrap_read_errors,
)
from ridgeci_core.reading.stacking import concatenate_tables, group_compatible_tables, parse_files_jointly
from ridgeci_core.reading.table import Table, TableLoaders, format_name_list

Sources = Source | Sequence[Source] | Mapping[str, bytes]
"""One file, a sequence of files, or a mapping of file names to contents."""
_MAX_LISTED_NAMES = 8


class _AlternativeTables(TableLoaders):
    """Loaders for files with incompatible columns, whose order implies no preference."""


def read_table(source: Sources, name: str | None = None, table: str | int | None = None) -> Table:
    """Read a file, or several files, as one table.

    Parameters
    ----------
    source : Sources
        A path to a file or directory, the contents of a file, a sequence of those, or a mapping of file names
        to contents.
    name : str, optional
        The name used in messages. The default is derived from `source`.
    table : str or int, optional
        The table, sheet or layer to read, by name or 1-based index. The default is the first one with
        coordinates, or else the longest.

    Returns
    -------
    Table

    Raises
    ------
    ReadError
        If the file is corrupt, empty, too large or in an unsupported format.
    Question
        If `table` does not exist, or is needed to choose among incompatible files.
    """
    name = decode_file_name(name or format_sources_name(source))
    with wrap_read_errors(name):
        return replace(load_table(open_tables(source), name, table), name=name)


def format_sources_name(source: Sources) -> str:
    """Return a name for one or more files, such as "a.csv and 3 other files".

    Parameters
    ----------
    source : Sources
        The files, as for `read_table`.

    Returns
    -------
    str
    """
    if isinstance(source, Source):
        return get_source_name(source)
    names = [get_source_name(item) for item in source]
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1:,} other files"


def open_tables(source: Sources) -> TableLoaders:
    """Detect the container and format of `source`, and return its table loaders.

    Parameters
    ----------
    source : Sources
        The files, as for `read_table`.

    Returns
    -------
    TableLoaders
    """
    if isinstance(source, Mapping):
        return _open_multiple_files(archives.load_files(source.items(), keep_order=True), strict=True)
    if not isinstance(source, Source):
        if len(source) == 1:
            return open_tables(source[0])
        return _open_multiple_files(archives.read_listed_files(source), strict=True)
    if not isinstance(source, bytes) and Path(source).is_dir():
        return _open_multiple_files(archives.read_directory_files(Path(source)))
    data = load_bytes(source)
    if not isinstance(source, bytes) and data.startswith(SHAPEFILE_MAGIC):
        return _open_multiple_files(archives.read_listed_files([source]))
    if not archives.is_archive(data):
        return formats.open_file_tables(data)
    files = archives.read_archive_files(data)
    return {"": partial(read_npz, files)} if _is_npz(files) else _open_multiple_files(files)


def _is_npz(files: dict[str, bytes]) -> bool:
    """Return whether `files` are the columns from `np.savez`, not numbered tables such as run1.npy."""
    stems = {re.sub(r"\d+", "", name) for name in files}
    all_npy = len(files) > 1 and all(re.fullmatch(r"[^/]+\.npy", name) for name in files)
    return all_npy and (len(stems) > 1 or stems == {"arr_.npy"})


def load_table(loaders: TableLoaders, name: str, requested: str | int | None = None) -> Table:
    """Load one table and add its derived columns.

    Parameters
    ----------
    loaders : TableLoaders
        The tables of the file.
    name : str
        The file name for messages.
    requested : str or int, optional
        A table name or 1-based index. The default is the first table with coordinates, or else the longest.

    Returns
    -------
    Table
    """
    if requested is not None:
        part = resolve_table_name(loaders, name, requested)
        table = _load_and_complete(loaders, part)
    else:
        part, table = _load_default_table(loaders, name)
    if len(loaders) == 1:
        return table
    notes = table.notes
    if requested is None:
        unread_names = format_name_list([key for key in loaders if key != part])
        notes += (f"Of the file's {len(loaders):,} tables, {part!r} is read, and not {unread_names}.",)
    return replace(table, part=part, parts=tuple(loaders), notes=notes)


def resolve_table_name(loaders: TableLoaders, name: str, requested: str | int) -> str:
    """Return the key of `loaders` that `requested` identifies.

    Parameters
    ----------
    loaders : TableLoaders
        The tables of the file.
    name : str
        The file name for messages.
    requested : str or int
        A 1-based index, or a name in any letter case, with or without its directory.

    Returns
    -------
    str

    Raises
    ------
    Question
        If no table matches.
    """
    text = str(requested).strip()
    matches = [
        part for part in loaders if text.casefold() in (part.casefold(), part.casefold().rpartition("/")[2])
    ]
    if isinstance(requested, str) and (requested in loaders or len(matches) == 1):
        return requested if requested in loaders else matches[0]
    if text.isdecimal() and 1 <= int(text) <= len(loaders):
        return list(loaders)[int(text) - 1]
    options = [Option(part or "1", part or name) for part in loaders]
    raise Question(f"{name} has no table {requested!r}.", "table", options)


def _load_and_complete(loaders: TableLoaders, part: str) -> Table:
    """Load the table `part`, validate its size and add its derived columns."""
    table = loaders[part]()
    limits.check_shape(*table.frame.shape)
    if table.frame.empty:
        advice = "the file contains no points; its lines can be a map overlay, and its polygons a window"
        raise EmptyTableError(advice if table.shapes else "empty table: the file has no rows")
    return add_derived_columns(table)


def _load_default_table(loaders: TableLoaders, name: str) -> tuple[str, Table]:
    """Return the name and contents of the first table with coordinates, or else of the longest."""
    tables = {}
    errors = []
    cell_count = 0
    for part in loaders:
        try:
            table = tables[part] = _load_and_complete(loaders, part)
        except TooLarge:
            raise
        except ReadError as error:
            errors.append(error)
            continue
        if len(loaders) == 1 or (not isinstance(loaders, _AlternativeTables) and has_coordinates(table)):
            return part, table
        cell_count += table.frame.size
        limits.check_limit(cell_count, limits.MAX_CELLS, "cells")
    if not tables:
        raise errors[0] if errors else EmptyTableError("no table found: the file has no rows")
    if isinstance(loaders, _AlternativeTables) and len(tables) > 1:
        parts_with_coordinates = [part for part, table in tables.items() if has_coordinates(table)]
        if len(parts_with_coordinates) == 1:
            return parts_with_coordinates[0], tables[parts_with_coordinates[0]]
        options = [
            Option(part, f"{part} ({len(table.frame):,} rows)", tuple(table.frame)[:_MAX_LISTED_NAMES])
            for part, table in tables.items()
        ]
        raise Question(
            f"The files of {name} differ in their columns or units. Which are to be read?", "table", options
        )
    return max(tables.items(), key=lambda entry: len(entry[1].frame))


def _open_multiple_files(files: dict[str, bytes], strict: bool = False) -> TableLoaders:
    """Return one loader for each group of compatible files. With `strict`, all files must be readable."""
    shapefiles = {
        name: archives.pop_sidecar_files(files, name)
        for name in list(files)
        if files.get(name, b"").startswith(SHAPEFILE_MAGIC) and not name.lower().endswith(".shx")
    }

    def open_file(name: str) -> TableLoaders:
        if name in shapefiles:
            return {"": partial(read_shapefile, files[name], shapefiles[name])}
        if strict and archives.is_archive(files[name]):
            return _open_multiple_files(archives.read_archive_files(files[name]))
        return formats.open_file_tables(load_bytes(files[name]))

    if len(files) == 1:
        return open_file(next(iter(files)))
    if (combined_table := parse_files_jointly(files)) is not None:
        return {"": lambda: combined_table}
    tables = {}
    errors = {}
    row_count = cell_count = 0
    for name in files:
        try:
            with wrap_read_errors(name):
                loaders = open_file(name)
                table = tables[name] = _load_member_table(loaders, name)
        except TooLarge:
            raise
        except ReadError as error:
            errors[name] = error
            continue
        row_count += len(table.frame)
        cell_count += table.frame.size
        limits.check_limit(row_count, limits.MAX_ROWS, "rows")
        limits.check_limit(cell_count, limits.MAX_CELLS, "cells")
    data_suffixes = {Path(name).suffix.lower() for name in tables}
    for name, file_error in errors.items():  # a corrupt data file must not be skipped silently
        if not tables or (
            not isinstance(file_error, EmptyTableError)
            and (strict or Path(name).suffix.lower() in data_suffixes)
        ):
            raise ReadError(str(file_error).removeprefix("Cannot read "))
    notes = (
        (f"These files hold no rows, and are left out: {format_name_list(list(errors))}.",) if errors else ()
    )
    alternatives = _AlternativeTables()
    for group in group_compatible_tables(tables):
        label = next(iter(group))
        if len(group) > 1:
            label += f" and {len(group) - 1:,} more"
        alternatives[label] = partial(concatenate_tables, group, notes)
    return alternatives


def _load_member_table(loaders: TableLoaders, name: str) -> Table:
    """Load the default table of one file among several. It may contain only shapes."""
    if len(loaders) != 1:
        return load_table(loaders, name)
    table = next(iter(loaders.values()))()
    return table if table.shapes and table.frame.empty else _load_and_complete({"": lambda: table}, "")
