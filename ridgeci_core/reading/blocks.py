"""Group rows into temporal or spatiotemporal blocks, and suggest block sizes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array, label_columns, label_grid_cells
from ridgeci_core.errors import ParameterError
from ridgeci_core.reading.column_names import tokenize_name
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.times import parse_times
from ridgeci_core.reading.values import get_column_unit, infer_column_type, parse_numbers
from ridgeci_core.sample.geometry import Geometry, make_geometry


@dataclass(frozen=True)
class BlockSizeTuning:
    """Subsample sizes for suggesting block sizes.

    Attributes
    ----------
    max_rows : int
        The number of rows above which the neighbor search uses an evenly spaced subsample.
    max_centers : int
        The number of evenly spaced rows at which neighborhood sizes are measured, at most.
    """

    max_rows: int = 20_000
    max_centers: int = 500


_TUNING = BlockSizeTuning()


def is_time_or_day_column(table: Table, name: str) -> bool:
    """Return whether the column `name` contains timestamps, or day numbers such as MJD."""
    tokens = {*tokenize_name(name), get_column_unit(table, name).lower()}
    return infer_column_type(table, name) == "time" or bool({"mjd", "jd", "day", "days"} & tokens)


def compute_elapsed_days(table: Table, name: str, rows: Array) -> Array:
    """Compute the days since the earliest of `rows`.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        A column of timestamps or day numbers.
    rows : ndarray
        Row indices, shape (n,).

    Returns
    -------
    ndarray
        Shape (n,), with NaN for missing times.
    """
    if not is_time_or_day_column(table, name):
        raise ParameterError(
            "block_days", "be used with a column of times, or of days such as MJD", name, f"column {name!r}"
        )
    if infer_column_type(table, name) == "time":
        timestamps = parse_times(table.column(name)).iloc[rows]
        return ((timestamps - timestamps.min()) / pd.Timedelta(days=1)).to_numpy(float)
    days = pd.Series(parse_numbers(table, name)[rows])
    return (days - days.min()).to_numpy(float)


def split_groups_spatially(
    labels: Array, coordinates: Array, selection: Selection, cell_size: float
) -> Array:
    """Subdivide each group on a cubic grid.

    On a sphere the grid is in the embedding space, so it has no discontinuity at the antimeridian or the
    poles.

    Parameters
    ----------
    labels : ndarray
        Group labels, shape (n,).
    coordinates : ndarray
        Shape (n, d).
    selection : Selection
        Determines the geometry.
    cell_size : float
        The side length of a cell, in the geometry's unit.

    Returns
    -------
    ndarray
        Integer labels, shape (n,).
    """
    points = embed_selected_points(coordinates, selection)[1]
    points = points - points.min(axis=1, keepdims=True)
    return label_columns([labels, label_grid_cells(points, max(cell_size, points.max() * 1e-15))[0]])[0]


def suggest_block_sizes(days: Array, coordinates: Array, selection: Selection) -> tuple[float, float]:
    """Suggest block sizes from the span of the nearest sqrt(n) rows, in time and in space.

    Each size is the median over the half of the rows with the highest temporal density, to one significant
    digit. An aftershock sequence is therefore subdivided even if it is a small part of a long, wide
    catalogue.

    Parameters
    ----------
    days : ndarray
        Elapsed days, shape (n,).
    coordinates : ndarray
        Shape (n, d).
    selection : Selection
        Determines the geometry.

    Returns
    -------
    block_days : float
        The duration, in days.
    block_size : float
        The side length, in the geometry's unit.
    """
    fraction = 1 / np.sqrt(len(days))
    geometry, points = embed_selected_points(coordinates, selection)
    diameters = np.array(
        [
            _compute_neighborhood_diameters(Geometry("time", 1), days[None], fraction),
            _compute_neighborhood_diameters(geometry, points, fraction),
        ]
    )
    duration, side = np.median(diameters[:, diameters[0] <= np.median(diameters[0])], axis=1)
    return float(f"{duration:.1g}"), float(f"{side:.1g}")


def embed_selected_points(coordinates: Array, selection: Selection) -> tuple[Geometry, Array]:
    """Return the geometry of `selection`, and the (n, d) `coordinates` as (D, n) points in it."""
    geometry = make_geometry(selection.geometry, coordinates, selection.period)
    return geometry, geometry.embed_coordinates(coordinates)


def _compute_neighborhood_diameters(geometry: Geometry, points: Array, fraction: float) -> Array:
    """Return the diameter of the ball that contains `fraction` of `points`, at a subsample of them.

    For rounded values such as dates, it is at least the distance to the nearest distinct value.
    """
    points = points[:, :: 1 + points.shape[1] // _TUNING.max_rows]
    point_count = points.shape[1]
    distinct_points = np.unique(points, axis=1)
    if distinct_points.shape[1] < 2:
        raise ValueError("space-time blocks require rows at more than one time and location")
    centers = points[:, :: 1 + point_count // _TUNING.max_centers].T
    radii = geometry.build_spatial_index(points).query(
        centers, [min(1 + int(np.ceil(fraction * point_count)), point_count)]
    )[0]
    nearest_distances = geometry.build_spatial_index(distinct_points).query(centers, [2])[0]
    return np.maximum(2 * radii, nearest_distances)
