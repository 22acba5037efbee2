"""Data sources for arrays and data frames that a program passes to the page."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ridgeci_app.model.sources import DataSource
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Table, build_table, guess_selection, read_table


def create_in_memory_source(
    key: str,
    title: str,
    points: Any,
    *,
    columns: Sequence[str | int] | None = None,
    geometry: str | None = None,
    weights: str | None = None,
    groups: str | None = None,
    window: Any = None,
    **settings: Any,
) -> DataSource:
    """Return a source that holds a copy of `points`.

    Parameters
    ----------
    key, title : str
        As for `DataSource`.
    points : array-like of shape (n, d), DataFrame, or a table with `to_pandas`
    columns, geometry, weights, groups, window, **settings
        The selection, window and settings that the source opens with, as for `ridgeci_app.explore`.

    Returns
    -------
    DataSource
    """
    table = _copy_to_table(points, key)
    selection = replace(guess_selection(table, columns, geometry), weights=weights, groups=groups)
    return DataSource(key, title, Dataset(table, selection, window), settings=Settings(**settings))


def _copy_to_table(points: Any, name: str) -> Table:
    if hasattr(points, "to_pandas"):  # Astropy, Polars and Arrow tables
        points = points.to_pandas()
    if isinstance(points, pd.DataFrame):
        frame = points.reset_index(drop=True).copy()
        return replace(build_table(frame.columns, (column for _, column in frame.items())), name=name)
    array: Any = np.ma.asarray(points)
    if not array.dtype.names:
        array = array.astype(float)
    buffer = io.BytesIO()
    np.save(buffer, array.filled(np.nan), allow_pickle=False)
    return read_table(buffer.getvalue(), name)
