"""The catalogue as DataFrames. The page and every export take their column names and values from here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.candidates import Candidate
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.structure.features import Filament, Wall
from ridgeci_core.writing.columns import Columns, InputName, build_frame
from ridgeci_core.writing.labels import get_coordinate_headers, get_length_unit
from ridgeci_core.writing.quantities import (
    build_coordinate_columns,
    build_density_columns,
    build_length_columns,
    build_measure_columns,
)


def filament_table(
    dataset: Dataset, result: Result, chance: ChanceTest | None = None, stability: Stability | None = None
) -> pd.DataFrame:
    """Return a table with one row for each of `result.topology.filaments`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.
    chance : ChanceTest, optional
        The chance test of `result`. It adds the column `chance_p_value`.
    stability : Stability, optional
        The stability of `result`. It adds the column `recurrence`.

    Returns
    -------
    pandas.DataFrame
        Path, end nodes, length, orientation, widths, point counts and p-values. Names end in their unit.
    """
    filaments = result.topology.filaments
    dim = result.geometry.dim
    columns: Columns = {"filament": np.array([filament.number for filament in filaments], int)}
    columns["path_number"] = np.array([filament.path_number for filament in filaments], int)
    for prefix, end_index in (("from_", 0), ("to_", -1)):
        columns[f"{prefix}node"] = np.array([filament.ends[end_index] for filament in filaments], int)
        end_points = [filament.points[end_index] for filament in filaments]
        columns |= build_coordinate_columns(dataset, end_points, prefix)
    columns |= build_length_columns(
        dataset,
        "length",
        [filament.length for filament in filaments],
        [filament.length_interval for filament in filaments],
    )
    if dim <= 3:
        columns |= build_measure_columns(
            "azimuth",
            "deg",
            [filament.direction for filament in filaments],
            [filament.direction_interval for filament in filaments],
        )
    if dim == 3:
        columns |= build_measure_columns(
            "plunge",
            "deg",
            [filament.plunge for filament in filaments],
            [filament.plunge_interval for filament in filaments],
        )
    columns |= _build_size_columns(dataset, filaments)
    columns |= build_density_columns(
        dataset,
        [filament.linear_density for filament in filaments],
        [filament.linear_density_interval for filament in filaments],
    )
    columns["share_significant"] = np.array([filament.share_significant for filament in filaments], float)
    columns |= _build_significance_columns(filaments, chance, stability)
    return build_frame(columns)


def wall_table(
    dataset: Dataset, result: Result, chance: ChanceTest | None = None, stability: Stability | None = None
) -> pd.DataFrame:
    """Return a table with one row for each of `result.topology.walls`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the three coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.
    chance : ChanceTest, optional
        The chance test of `result`. It adds the column `chance_p_value`.
    stability : Stability, optional
        The stability of `result`. It adds the column `recurrence`.

    Returns
    -------
    pandas.DataFrame
        Center, strike, dip, area, depth range, widths, point counts and p-values. Column names end in their
        unit.
    """
    walls = result.topology.walls
    columns: Columns = {"wall": np.array([wall.number for wall in walls], int)}
    columns |= build_coordinate_columns(
        dataset, [result.geometry.compute_centroid(wall.points) for wall in walls]
    )
    columns |= build_measure_columns(
        "strike", "deg", [wall.strike for wall in walls], [wall.strike_interval for wall in walls]
    )
    columns |= build_measure_columns(
        "dip", "deg", [wall.dip for wall in walls], [wall.dip_interval for wall in walls]
    )
    columns |= _build_area_column(dataset, walls)
    depth_header = get_coordinate_headers(dataset)[2]
    depth_ranges = np.reshape([wall.depth_range for wall in walls], (-1, 2))
    columns[InputName(f"least_{depth_header}")] = depth_ranges[:, 0]
    columns[InputName(f"greatest_{depth_header}")] = depth_ranges[:, 1]
    columns |= _build_size_columns(dataset, walls)
    columns |= _build_significance_columns(walls, chance, stability)
    return build_frame(columns)


def candidate_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return a table with one row for each of `result.topology.candidates`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the units.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    pandas.DataFrame
        Number, center, length or area, bandwidth, contrast, and the p-value and q-value against clumps.
    """
    candidates = result.topology.candidates
    columns: Columns = {"candidate": np.array([candidate.number for candidate in candidates], int)}
    columns |= build_coordinate_columns(
        dataset, [result.geometry.compute_centroid(candidate.points) for candidate in candidates]
    )
    if result.settings.ridge_dim == 1:
        columns |= build_length_columns(dataset, "length", [candidate.length for candidate in candidates])
    else:
        columns |= _build_area_column(dataset, candidates)
    columns |= build_length_columns(dataset, "bandwidth", [candidate.bandwidth for candidate in candidates])
    return build_frame(columns | _build_significance_columns(candidates, None, None))


def node_table(dataset: Dataset, result: Result, stability: Stability | None = None) -> pd.DataFrame:
    """Return a table with one row for each of `result.topology.nodes`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns.
    result : Result
        A result of `dataset.analysis`.
    stability : Stability, optional
        The stability of `result`. It adds the column `recurrence`, which is NaN except for junctions.

    Returns
    -------
    pandas.DataFrame
        Each node's number, kind, degree (the column `filaments`) and coordinates.
    """
    nodes = result.topology.nodes
    end_nodes = np.array([end for filament in result.topology.filaments for end in filament.ends], int)
    columns: Columns = {
        "node": np.array([node.number for node in nodes], int),
        "kind": np.array([node.kind for node in nodes], str),
        "filaments": np.bincount(end_nodes, minlength=1)[1:],
    }
    columns |= build_coordinate_columns(dataset, [node.position for node in nodes])
    if stability is not None:
        recurrence = stability.junction_recurrence
        columns["recurrence"] = np.r_[recurrence, np.full(len(nodes) - len(recurrence), np.nan)]
    return build_frame(columns)


def cluster_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return a table with one row for each of `result.clusters`.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the coordinate columns and the unit of the radius.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    pandas.DataFrame
        Each cluster's number, center, radius, point count and p-value.
    """
    clusters = result.clusters
    columns: Columns = {"cluster": np.arange(len(clusters)) + 1}
    columns |= build_coordinate_columns(dataset, [cluster.centre for cluster in clusters])
    columns |= build_length_columns(dataset, "radius", [cluster.radius for cluster in clusters])
    columns["n_points"] = np.array([cluster.n_points for cluster in clusters], int)
    columns["p_value"] = np.array([cluster.p_value for cluster in clusters], float)
    return build_frame(columns)


def profile_table(dataset: Dataset, result: Result) -> pd.DataFrame:
    """Return the stacked profile: point density as a function of distance from the filaments or walls.

    Parameters
    ----------
    dataset : Dataset
        Determines the length unit.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    pandas.DataFrame
        One row for each distance bin, with its edges, its density and the density's interval. It has no rows
        if there are no filaments or walls.
    """
    profile = result.topology.stacked_profile()
    edges = profile.edges if profile else np.zeros(0)
    densities = profile.density if profile else np.zeros(0)
    intervals = np.c_[profile.low, profile.high] if profile else []
    return build_frame(
        build_length_columns(dataset, "from_distance", edges[:-1])
        | build_length_columns(dataset, "to_distance", edges[1:])
        | build_density_columns(dataset, densities, intervals, result.geometry.dim)
    )


def get_features(result: Result) -> list[Filament | Wall]:
    """Return the filaments or the walls of `result`."""
    return [*result.topology.filaments, *result.topology.walls]


def has_catalogue(result: Result) -> bool:
    """Return whether `result` is of filaments, or of walls in three dimensions. Only those have a band."""
    return result.settings.ridge_dim == 1 or result.geometry.dim == 3


def label_ridge_points(result: Result) -> tuple[Array, Array]:
    """Return the number and the `band_width` of the first feature through each ridge point, or 0 and NaN."""
    numbers = np.zeros(len(result.ridge.points), int)
    band_widths = np.full(len(numbers), np.nan)
    for feature in reversed(get_features(result)):
        numbers[feature.ridge_points] = feature.number
        band_widths[feature.ridge_points] = feature.band_width
    return numbers, band_widths


def records(table: pd.DataFrame) -> list[Any]:
    """Convert `table` to a list of dicts.

    Parameters
    ----------
    table : pandas.DataFrame
        Any table of this module.

    Returns
    -------
    list of dict
        One dict for each row. Values have built-in Python types, and NaN becomes None.
    """
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _build_area_column(dataset: Dataset, features: Sequence[Wall | Candidate]) -> Columns:
    unit = get_length_unit(dataset)
    return build_measure_columns("area", f"{unit}2" if unit else "", [feature.area for feature in features])


def _build_size_columns(dataset: Dataset, features: Sequence[Filament | Wall]) -> Columns:
    """Return the width and point count columns that filaments and walls have in common."""
    return {
        **build_length_columns(dataset, "band_width", [feature.band_width for feature in features]),
        **build_length_columns(
            dataset,
            "scatter",
            [feature.scatter for feature in features],
            [feature.scatter_interval for feature in features],
        ),
        **build_length_columns(dataset, "bandwidth", [feature.bandwidth for feature in features]),
        "n_points": np.array([feature.n_points for feature in features], int),
    }


def _build_significance_columns(
    features: Sequence[Filament | Wall | Candidate], chance: ChanceTest | None, stability: Stability | None
) -> Columns:
    columns: Columns = {
        "contrast": np.array([feature.contrast for feature in features], float),
        "p_value": np.array([feature.p_value for feature in features], float),
        "q_value": np.array([feature.q_value for feature in features], float),
    }
    if chance is not None:
        columns["chance_p_value"] = chance.p_values
    if stability is not None:
        columns["recurrence"] = stability.feature_recurrence
    return columns
