"""Build tables from geographic features: one row per point, with lines and polygons in `Table.shapes`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ridgeci_core.errors import ParameterError
from ridgeci_core.reading import limits, reference_systems
from ridgeci_core.reading.cells import infer_typed_column
from ridgeci_core.reading.column_names import infer_role, tokenize_name
from ridgeci_core.reading.degree_detection import is_plausible_lon_lat
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.table import Table, build_table, deduplicate_names

Json = dict[str, Any]


def from_records(records: list[Json]) -> Table:
    """Build a table with one row for each record.

    Parameters
    ----------
    records : list[Json]
        Values by column name. Missing keys become null, and nested values become JSON text.

    Returns
    -------
    Table
    """
    names = list(dict.fromkeys(key for record in records for key in record))
    limits.check_shape(len(records), len(names))
    columns = []
    for name in names:
        values = [record.get(name) for record in records]
        values = [
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            for value in values
        ]
        is_nullable_integer = None in values and all(
            type(value) is int and abs(value) < 2**63 for value in values if value is not None
        )
        columns.append(pd.Series(values, dtype="Int64" if is_nullable_integer else None))
    return build_table(names, columns) if names else Table(pd.DataFrame(index=range(len(records))))


def from_text_records(records: list[Json]) -> Table:
    """Build a table from records of strings, as in XML, and convert the numeric columns.

    Parameters
    ----------
    records : list[Json]
        Strings by column name.

    Returns
    -------
    Table
    """
    frame = from_records(records).frame
    columns = {
        name: infer_typed_column(pa.chunked_array([pa.array(cells.astype("str"))]))
        for name, cells in frame.items()
    }
    return Table(pd.DataFrame(columns, index=frame.index))


def from_features(
    features: Iterable[tuple[Json | None, Json]], crs: str | None, as_text: bool = False
) -> Table:
    """Build a table from GeoJSON-style features.

    Parameters
    ----------
    features : Iterable[tuple[Json or None, Json]]
        (geometry, properties) pairs.
    crs : str or None
        The declared reference system, in any notation, or None if it is unknown.
    as_text : bool, optional
        Whether the property values are strings that may represent numbers.

    Returns
    -------
    Table
    """
    records: list[Json] = []
    positions = []
    feature_indices = []
    shapes = []
    for geometry, properties in features:
        for geometry_type, coordinates in _iterate_primitives(geometry):
            if geometry_type == "Point" and coordinates:
                positions.append((*coordinates, None, None)[:3])
                feature_indices.append(len(records))
            elif geometry_type == "LineString" and len(coordinates) > 1:
                shapes.append(shapely.LineString([position[:2] for position in coordinates]))
            elif geometry_type == "Polygon" and coordinates:
                shell, *holes = ([position[:2] for position in ring] for ring in coordinates)
                shapes.append(shapely.Polygon(shell, holes))
        records.append(properties)
    table = from_text_records(records) if as_text else from_records(records)
    return _prepend_coordinates(
        table, _positions_to_array(positions), np.array(feature_indices, int), tuple(shapes), crs
    )


def attach_geometries(table: Table, geometries: np.ndarray, crs: str | None) -> Table:
    """Add the points of `geometries` to `table` as coordinates, and the other geometries as shapes.

    Parameters
    ----------
    table : Table
        The attributes, with n rows.
    geometries : ndarray
        Shapely geometries or None, shape (n,).
    crs : str or None
        The declared reference system, in any notation, or None if it is unknown.

    Returns
    -------
    Table
        One row per point, so a multipoint repeats its attributes.
    """
    feature_indices = np.arange(len(geometries))
    table = replace(table, frame=table.frame.reindex(range(len(geometries))))  # it may have no columns
    while (shapely.get_type_id(geometries) > 3).any():  # collections
        geometries, index = shapely.get_parts(geometries, return_index=True)
        feature_indices = feature_indices[index]
    dimensions = np.where(shapely.is_empty(geometries), -1, shapely.get_dimensions(geometries))
    positions = shapely.get_coordinates(geometries[dimensions == 0], include_z=True)
    shapes = tuple(shapely.force_2d(geometries[dimensions > 0]))
    return _prepend_coordinates(table, positions, feature_indices[dimensions == 0], shapes, crs)


def _positions_to_array(positions: list[tuple[Any, ...]]) -> np.ndarray:
    try:
        return np.array(positions, float).reshape(-1, 3)
    except TypeError, ValueError:
        cells = pd.DataFrame(positions).astype("str")
        return cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)


def _iterate_primitives(geometry: Json | None) -> Iterator[tuple[str, Any]]:
    """Yield the type and coordinates of each point, line and polygon in `geometry`."""
    geometry_type = str(geometry.get("type")) if geometry else ""
    if geometry and geometry_type == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _iterate_primitives(member)
    elif geometry and "coordinates" in geometry:
        members = geometry["coordinates"] if geometry_type.startswith("Multi") else [geometry["coordinates"]]
        for coordinates in members:
            yield geometry_type.removeprefix("Multi"), coordinates or []


def _prepend_coordinates(
    table: Table, positions: np.ndarray, feature_indices: np.ndarray, shapes: tuple[Any, ...], crs: str | None
) -> Table:
    """Prepend `positions` as columns. A feature without a point keeps its row, with NaN coordinates."""
    try:
        crs = reference_systems.normalize_crs(crs) if crs else None
    except ParameterError as error:
        raise ReadError(error.format_message("the declared CRS")) from None
    if crs and not reference_systems.is_projected(crs) and not reference_systems.is_greenwich_degrees(crs):
        to_wgs84 = partial(reference_systems.transform_points, source=crs, target=reference_systems.WGS84)
        positions = to_wgs84(positions)
        shapes = tuple(shapely.transform(list(shapes), to_wgs84))
        crs = reference_systems.WGS84
    if not len(positions):
        return Table(pd.DataFrame(), crs=crs, shapes=shapes)
    frame = table.frame
    limits.check_shape(len(positions), frame.shape[1] + 2)
    if not np.array_equal(feature_indices, np.arange(len(frame))):
        indices_without_points = np.setdiff1d(np.arange(len(frame)), feature_indices)
        feature_indices = np.r_[feature_indices, indices_without_points]
        order = np.argsort(feature_indices, kind="stable")
        positions = np.r_[positions, np.full((len(indices_without_points), 3), np.nan)][order]
        frame = frame.iloc[feature_indices[order]].reset_index(drop=True)
    x, y, z = positions.T
    in_degrees = not reference_systems.is_projected(crs) if crs else is_plausible_lon_lat(x, y)
    coordinates = ("longitude", "latitude") if in_degrees else ("x", "y")
    coordinate_columns = {coordinates[0]: x, coordinates[1]: y}
    units = {}
    if not np.isnan(z).all():
        name, unit = _infer_vertical_column(frame, z) if in_degrees or crs else ("z", "")
        coordinate_columns[name] = z
        units = {name: unit} if unit else {}
    unique_names = deduplicate_names([*coordinate_columns, *frame])
    new_names = dict(zip(frame, unique_names[len(coordinate_columns) :], strict=True))
    frame = pd.concat([pd.DataFrame(coordinate_columns), frame.rename(columns=new_names)], axis=1)
    units |= {new_names[name]: unit for name, unit in table.units.items() if name in new_names}
    return replace(table, frame=frame, units=units, coordinates=coordinates, crs=crs, shapes=shapes)


def _infer_vertical_column(frame: pd.DataFrame, z: np.ndarray) -> tuple[str, str]:
    """Return the name and unit of `z`: a height in meters by standard, but a depth in earthquake feeds."""
    if not any(tokenize_name(name) in (["mag"], ["magnitude"]) for name in frame):
        return "elevation", "m"
    has_depth = any(infer_role(name) == ("depth", "") for name in frame)
    return "elevation" if has_depth or np.nanmedian(z) < 0 else "depth", ""
