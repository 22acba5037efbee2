"""Unique column names for every exported table, some of whose names come from the user's file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ridgeci_core.reading.table import deduplicate_names


@dataclass(frozen=True, eq=False)
class InputName:
    """A column name that derives from the input. It equals no other key, so it overwrites no dict entry."""

    text: str

    def __str__(self) -> str:
        return self.text


Columns = dict[str | InputName, Any]
"""The values of each column of a table, by name."""


def resolve_column_names(names: Iterable[str | InputName], ignore_case: bool = False) -> list[str]:
    """Return `names` as unique strings, in the same order.

    Parameters
    ----------
    names : iterable of str or InputName
        If two are equal, the `InputName`, or else the later one, gets a suffix such as " (2)".
    ignore_case : bool, optional
        Whether names that differ only in letter case are equal, as in SQL.

    Returns
    -------
    list of str
    """
    by_priority = dict(sorted(enumerate(names), key=lambda entry: isinstance(entry[1], InputName)))
    unique_names = deduplicate_names(by_priority.values(), ignore_case)
    return [name for _, name in sorted(zip(by_priority, unique_names, strict=True))]


def build_frame(columns: Columns) -> pd.DataFrame:
    """Return `columns` as a DataFrame, with the names from `resolve_column_names`."""
    return pd.DataFrame(dict(zip(resolve_column_names(columns), columns.values(), strict=True)))
