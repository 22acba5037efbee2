"""The in-memory table that every format reader returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import shapely

from ridgeci_core.reading import column_names

TRUNCATION_REASON = "the file ends in the middle of it, so it may be cut off"


@dataclass(frozen=True)
class SetAside:
    """The rows that are skipped for one reason.

    Attributes
    ----------
    reason : str
        The reason, as a clause for the user.
    count : int
        The number of rows.
    first : str
        The location of the first row, such as "row 6" or "line 12".
    """

    reason: str
    count: int
    first: str

    def __str__(self) -> str:
        if self.count == 1:
            return f"1 row is set aside ({self.first}): {self.reason}."
        return f"{self.count:,} rows are set aside (the first is {self.first}): {self.reason}."


@dataclass(frozen=True, eq=False)
class Table:
    """The rows and columns of a file, with its metadata.

    Column names are unique strings, the index starts at 0, and values that the file declares missing are
    null.

    Attributes
    ----------
    frame : pd.DataFrame
        The data.
    name : str
        The file name used in messages.
    """

    frame: pd.DataFrame
    name: str = "data"
    units: dict[str, str] = field(default_factory=dict)
    """The units declared in metadata, by column name. Units within column names are not included."""
    coordinates: tuple[str, ...] = ()
    """The columns that the file declares as coordinates."""
    crs: str | None = None
    """The reference system of `coordinates`."""
    roles: dict[str, str] = field(default_factory=dict)
    """The declared coordinate roles, such as "lon" or "depth", by column name."""
    groups: str | None = None
    """The column that identifies the source file or track of each row."""
    counts: str | None = None
    """The column of counts, if the rows are the pixels of an image."""
    set_aside: tuple[SetAside, ...] = ()
    """The rows of the file that are not in `frame`, by reason."""
    notes: tuple[str, ...] = ()
    """Messages for the user about the conversions applied during reading."""
    part: str | None = None
    """The entry of `parts` that this table was read from."""
    parts: tuple[str, ...] = ()
    """The names of the file's tables, sheets or layers, if it has several."""
    shapes: tuple[shapely.Geometry, ...] = ()
    """The file's lines and polygons, in `crs`."""

    def column(self, name: str) -> pd.Series:
        """Return the column `name`.

        Parameters
        ----------
        name : str
            The exact column name.

        Returns
        -------
        pd.Series

        Raises
        ------
        ValueError
            If there is no such column.
        """
        if name not in self.frame:
            raise ValueError(f"{self.name} has no column {name!r}. {self.format_column_list()}")
        return self.frame[name]

    def role(self, name: str) -> str:
        """Return the coordinate role of the column `name`.

        Parameters
        ----------
        name : str
            The exact column name.

        Returns
        -------
        str
            The declared role, or else the role inferred from the name, or "" if there is neither.
        """
        return self.roles.get(name) or column_names.infer_role(name)[0]

    def format_column_list(self) -> str:
        """Return a sentence for error messages that lists the columns with their 1-based indices."""
        return "Its columns are: " + ", ".join(f"{i} {name!r}" for i, name in enumerate(self.frame, 1))


TableLoaders = dict[str, Callable[[], Table]]
"""Functions that read a file's tables, sheets or layers on demand, by name."""


def update_table(table: Table, note: str, **changes: Any) -> Table:
    """Return `table` with the fields `changes` replaced, and `note` appended to tell the user."""
    return replace(table, notes=(*table.notes, note), **changes)


def format_name_list(names: list[str], max_count: int = 8) -> str:
    """Return the first `max_count` of `names` in quotes, and the number of the others."""
    text = ", ".join(map(repr, names[:max_count]))
    return f"{text} and {len(names) - max_count:,} more" if len(names) > max_count else text


def build_table_loaders(named_loaders: Iterable[tuple[object, Callable[[], Table]]]) -> TableLoaders:
    """Return table loaders keyed by unique names.

    Parameters
    ----------
    named_loaders : Iterable[tuple[object, Callable[[], Table]]]
        (name, loader) pairs. An empty name becomes "table N", where N is the 1-based index.

    Returns
    -------
    TableLoaders
    """
    entries = list(named_loaders)
    loader_names = (name or f"table {i}" for i, (name, _) in enumerate(entries, 1))
    return dict(zip(deduplicate_names(loader_names), (loader for _, loader in entries), strict=True))


def deduplicate_names(names: Iterable[object], ignore_case: bool = False) -> list[str]:
    """Return `names` as unique, non-empty strings.

    Parameters
    ----------
    names : Iterable[object]
        Names of any type, which may be blank or repeated.
    ignore_case : bool, optional
        Whether names that differ only in letter case are duplicates.

    Returns
    -------
    list[str]
        The stripped names. A blank name becomes "column N", and duplicates of "x" become "x (2)", "x (3)" and
        so on.
    """
    base_names = [str(name).strip() or f"column {i}" for i, name in enumerate(names, 1)]
    to_key = str.lower if ignore_case else str
    reserved_keys = set(map(to_key, base_names))
    names_by_key: dict[str, str] = {}
    for name in base_names:
        candidate = name
        occurrence = 1
        while (key := to_key(candidate)) in names_by_key or (occurrence > 1 and key in reserved_keys):
            occurrence += 1
            candidate = f"{name} ({occurrence})"
        names_by_key[key] = candidate
    return list(names_by_key.values())


def build_table(names: Iterable[object], columns: Iterable[pd.Series], units: Iterable[str] = ()) -> Table:
    """Build a table from `columns` without copying them.

    Parameters
    ----------
    names : Iterable[object]
        One name for each column. They are passed through `deduplicate_names`.
    columns : Iterable[pd.Series]
        Series with a common index.
    units : Iterable[str], optional
        The units of the leading columns, with "" for no unit.

    Returns
    -------
    Table
    """
    column_names = deduplicate_names(names)
    frame = pd.DataFrame(dict(zip(column_names, columns, strict=True)), copy=False)
    return Table(frame, units={name: unit for name, unit in zip(column_names, units, strict=False) if unit})
