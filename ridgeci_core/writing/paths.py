"""The whole paths of the catalogue, with their centerlines and gaps, as DataFrames."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.paths import FilamentPath
from ridgeci_core.structure.topology import Topology
from ridgeci_core.writing.columns import Columns, build_frame
from ridgeci_core.writing.labels import get_length_unit
from ridgeci_core.writing.quantities import (
    build_coordinate_columns,
    build_density_columns,
    build_derived_location_columns,
    build_length_columns,
)


def measure_path(topology: Topology, path: FilamentPath) -> dict[str, float]:
    """Return the median `band_width` and `scatter`, mean `linear_density` and `n_points` of `path`."""
    centerline = path.centerline
    return {
        "band_width": 2 * float(np.median(centerline.half_width)),
        "scatter": float(np.median(centerline.scatter)),
        "linear_density": float(np.trapezoid(centerline.linear_density, centerline.arc_length)) / path.length,
        "n_points": sum(topology.filaments[number - 1].n_points for number in path.filament_numbers),
    }


def compute_path_recurrence(topology: Topology, stability: Stability) -> Array:
    """Return for each path the mean recurrence of its filaments, weighted by length."""
    path_indices = np.array([filament.path_number - 1 for filament in topology.filaments], int)
    lengths = np.array([filament.length for filament in topology.filaments])
    recurring_lengths = np.bincount(path_indices, lengths * stability.filament_recurrence)
    return recurring_lengths / np.bincount(path_indices, lengths)


def format_filament_numbers(paths: list[FilamentPath]) -> Array:
    """Return the numbers of each path's filaments, which label it on the map, separated by spaces."""
    return np.array([" ".join(map(str, path.filament_numbers)) for path in paths], str)


def path_table(dataset: Dataset, result: Result, stability: Stability | None = None) -> pd.DataFrame:
    """Return a table with one row for each of `result.topology.paths`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.
    stability : Stability, optional
        The stability of `result`. It adds the column `recurrence`.

    Returns
    -------
    pandas.DataFrame
        Filament numbers, ends, length, widths and point counts. Column names end in their unit.
    """
    paths = result.topology.paths
    measures = [measure_path(result.topology, path) for path in paths]
    columns: Columns = {
        "path_number": np.array([path.number for path in paths], int),
        "filament_numbers": format_filament_numbers(paths),
        "is_closed": np.array([path.is_closed for path in paths], bool),
    }
    for prefix, index in (("from_", 0), ("to_", -1)):
        columns |= build_coordinate_columns(
            dataset, [path.centerline.points[index] for path in paths], prefix
        )
    columns |= build_length_columns(dataset, "length", [path.length for path in paths])
    for name in ("band_width", "scatter"):
        columns |= build_length_columns(dataset, name, [entry[name] for entry in measures])
    columns |= build_density_columns(dataset, [entry["linear_density"] for entry in measures])
    columns["n_points"] = np.array([entry["n_points"] for entry in measures], int)
    columns["n_gaps"] = np.array([len(path.gaps) for path in paths], int)
    if stability is not None:
        columns["recurrence"] = compute_path_recurrence(result.topology, stability)
    return build_frame(columns)


def centerline_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return a table with one row for each vertex of each path's centerline, in order along it.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    pandas.DataFrame
        The arrays of `Centerline`, with pointwise intervals of the scatter and the linear density.
    """
    paths = result.topology.paths

    def join_attribute(name: str) -> Array:
        return concatenate_arrays(getattr(path.centerline, name) for path in paths)

    points = join_attribute("points").reshape(-1, result.geometry.dim)
    scatter_intervals = concatenate_arrays(np.column_stack(path.scatter_interval) for path in paths)
    density_intervals = concatenate_arrays(np.column_stack(path.linear_density_interval) for path in paths)
    numbers = concatenate_arrays(np.full(len(path.centerline.points), path.number) for path in paths)
    columns: Columns = {"path_number": numbers}
    columns |= build_coordinate_columns(dataset, points)
    for name in ("arc_length", "standard_error", "half_width"):
        columns |= build_length_columns(dataset, name, join_attribute(name))
    columns |= build_length_columns(dataset, "scatter", join_attribute("scatter"), scatter_intervals)
    columns |= build_density_columns(dataset, join_attribute("linear_density"), density_intervals)
    unit = get_length_unit(dataset)
    columns[f"curvature_per_{unit}" if unit else "curvature"] = join_attribute("curvature")
    return build_frame(columns | build_derived_location_columns(dataset, points))


def gap_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return a table with one row for each of the `gaps` of each path.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    pandas.DataFrame
        Each gap's path, ends, length, observed and expected counts, and p-value.
    """
    paths = result.topology.paths
    gaps = [gap for path in paths for gap in path.gaps]
    columns: Columns = {"path_number": np.array([path.number for path in paths for _ in path.gaps], int)}
    for prefix, index in (("from_", 0), ("to_", -1)):
        columns |= build_coordinate_columns(dataset, [gap.parts[index][index] for gap in gaps], prefix)
    columns |= build_length_columns(dataset, "start", [gap.start for gap in gaps])
    columns |= build_length_columns(dataset, "end", [gap.end for gap in gaps])
    columns |= build_length_columns(dataset, "length", [gap.end - gap.start for gap in gaps])
    for name in ("observed_count", "expected_count", "p_value"):
        columns[name] = np.array([getattr(gap, name) for gap in gaps], float)
    return build_frame(columns)


def concatenate_arrays(arrays: Iterable[Array]) -> Array:
    """Flatten and concatenate `arrays`. Without any, return an empty integer array."""
    return np.concatenate([np.zeros(0, int), *map(np.ravel, arrays)])
