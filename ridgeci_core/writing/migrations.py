"""Migrate the manifest of a saved analysis to the current format, one version at a time."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ridgeci_core.reading import Selection, Table, select
from ridgeci_core.reading.column_names import (
    LATITUDE_ROLES,
    LONGITUDE_ROLES,
    infer_role,
    split_unit,
    tokenize_name,
)
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES
from ridgeci_core.reading.times import is_time_column, parse_times
from ridgeci_core.reading.units import normalize_unit

_JsonObject = dict[str, Any]
_LEGACY_PARSING_NOTE = (
    "This analysis has the points that it was saved with. Its file would be read otherwise today, for its "
    "units or its codes for missing values: open the file itself to see how."
)


def migrate_manifest(manifest: _JsonObject, frame: pd.DataFrame) -> _JsonObject:
    """Convert a `manifest` of any released version to the current one.

    Parameters
    ----------
    manifest : dict
        The contents of analysis.json.
    frame : pandas.DataFrame
        The saved table.

    Returns
    -------
    dict
    """
    if manifest["version"] == 1:
        manifest = _migrate_version_1(manifest, frame)
    if manifest["version"] == 2:
        manifest = _migrate_version_2(manifest)
    return manifest


def _migrate_version_2(manifest: _JsonObject) -> _JsonObject:
    """Convert a version 2 `manifest` to version 3, with the default figure. Early files have no tolerance."""
    return {"tolerance": None} | manifest | {"version": 3, "figure": {}, "pin": None, "page": ""}


def _migrate_version_1(manifest: _JsonObject, frame: pd.DataFrame) -> _JsonObject:
    """Convert a version 1 `manifest` to version 2.

    The units, column roles and time bounds that version 1 inferred are made explicit, so that the same rows
    give the same points. The saved window, lines and bandwidth refer to those points, even where the current
    reader would interpret the original file differently; the table then gets a note.
    """
    metadata = manifest["table"]
    selection = manifest["selection"]
    declared_units = {
        column: str(metadata["units"].get(column) or split_unit(column)[1]).strip("\"'[]() ")
        for column in selection["columns"]
    }
    units = _infer_version_1_units(declared_units, selection["geometry"], frame)
    roles = _infer_version_1_roles(declared_units, selection["geometry"])
    filters = [_migrate_version_1_filter(row_filter, frame) for row_filter in selection["filters"]]
    selection = selection | {"filters": filters}

    legacy_table = Table(frame, units=metadata["units"], roles=roles)
    legacy_points = _select_points(legacy_table, selection | {"units": units, "screen": False})
    # Keep the smallest set of overrides that reproduces the points.
    for overrides in ({}, {"screen": False}, {"units": units}, {"units": units, "screen": False}):
        if np.array_equal(_select_points(legacy_table, selection | overrides), legacy_points):
            break
    current_points = _select_points(Table(frame, units=metadata["units"]), selection)
    notes = [] if np.array_equal(current_points, legacy_points) else [_LEGACY_PARSING_NOTE]
    return manifest | {
        "version": 2,
        "table": metadata | {"roles": roles, "notes": notes},
        "selection": selection | overrides,
        "settings": manifest["settings"] | {"adaptive": False},  # version 1 had only a constant bandwidth
    }


def _infer_version_1_units(
    declared_units: dict[str, str], geometry_name: str, frame: pd.DataFrame
) -> dict[str, str]:
    """Return the unit that version 1 assumed for each coordinate column.

    It converted only radians, hours of right ascension, a depth in "m" and a velocity in "km/s".
    """
    columns = list(declared_units)
    units = {}
    if geometry_name == "earth" and len(columns) > 2:
        units[columns[2]] = "m" if declared_units[columns[2]].lower() == "m" else "km"
    elif geometry_name == "sky" and len(columns) > 2:
        unit = declared_units[columns[2]].lower()
        is_velocity = unit in ("km/s", "km.s-1") or (not unit and tokenize_name(columns[2]) == ["cz"])
        units[columns[2]] = "km/s" if is_velocity else "redshift"
    elif geometry_name == "euclidean":
        first_unit = declared_units[columns[0]]
        if first_unit and len(set(declared_units.values()) - {""}) > 1:
            units = dict.fromkeys(columns, first_unit)
    for axis, (column, unit) in enumerate(declared_units.items()):
        column_role = infer_role(column)[0]
        is_angle = column_role in LONGITUDE_ROLES + LATITUDE_ROLES or (
            geometry_name in SPHERICAL_GEOMETRIES and axis < 2
        )
        is_right_ascension = column_role == "ra" or (geometry_name == "sky" and axis == 0)
        is_in_hours = is_right_ascension and normalize_unit(unit) == "hourangle"
        if is_angle and unit and not is_in_hours and is_numeric_dtype(frame[column]):
            units[column] = "rad" if column_role and normalize_unit(unit) == "rad" else "deg"
    return units


def _infer_version_1_roles(declared_units: dict[str, str], geometry_name: str) -> dict[str, str]:
    """Return the column roles that reproduce version 1.

    It read every third coordinate on the earth as a depth, and took a sign only from a longitude's unit.
    """
    roles = dict.fromkeys(list(declared_units)[2:], "depth") if geometry_name == "earth" else {}
    for column, unit in declared_units.items():
        column_role = infer_role(column)[0]
        if column_role == "lon" and not unit and tokenize_name(column)[-1] in ("w", "west"):
            roles[column] = "x"
        elif column_role == "lat" and re.search(r"(?i)(?<![a-z])s(outh)?\W*$", f"{column} {unit}"):
            roles[column] = "y"
    return roles


def _select_points(table: Table, selection: _JsonObject) -> np.ndarray:
    """Return the points that `selection` selects from `table`, or an empty array if it is invalid."""
    try:
        return select(table, Selection.from_dict(selection)).points
    except ValueError:
        return np.zeros(0)


def _migrate_version_1_filter(row_filter: _JsonObject, frame: pd.DataFrame) -> _JsonObject:
    """Convert the time bounds of `row_filter` so that they select the same rows as in version 1.

    Version 1 treated each bound as an instant. It read a number such as 20190706003000 as a Unix timestamp,
    inverted the sign of an offset such as GMT-7, and ignored a time zone in the column's name.
    """
    bounds = {
        key: pd.Timestamp(row_filter[key]) for key in ("low", "high") if isinstance(row_filter.get(key), str)
    }
    if not bounds:
        return row_filter
    column = frame[row_filter["column"]].dropna()
    if column.empty:
        return row_filter
    if is_numeric_dtype(column):
        magnitude = column.abs().median()
        ticks_per_second = next((ticks for ticks in (1e9, 1e6, 1e3) if magnitude > 1e8 * ticks), 1)
        legacy_seconds = column.iloc[0] / ticks_per_second
        if (
            not is_time_column(column)
            or abs(parse_times(column).dropna().iloc[0].timestamp() - legacy_seconds) > 1
        ):
            return row_filter | {key: bound.timestamp() * ticks_per_second for key, bound in bounds.items()}
    elif offset_match := re.search(r"(?:GMT|UTC)([+-])(\d\d?)(?::?(\d\d))?$", str(column.iloc[0])):
        sign, hours, minutes = offset_match.groups()
        correction = pd.Timedelta(hours=int(hours), minutes=int(minutes or 0)) * (2 if sign == "-" else -2)
        bounds = {key: bound + correction for key, bound in bounds.items()}
    elif _has_time_zone_in_name(column):
        bounds = {key: parse_times(pd.Series([bound], name=column.name))[0] for key, bound in bounds.items()}
    return row_filter | {key: bound.isoformat() for key, bound in bounds.items()}


def _has_time_zone_in_name(column: pd.Series) -> bool:
    """Return whether the name of `column` changes how its values are parsed as times."""
    first_values = column.head(1000)
    return not parse_times(first_values).equals(parse_times(first_values.rename("time")))
