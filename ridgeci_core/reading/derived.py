"""Derive coordinate and time columns from composite cells, or from several component columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pandas.api.types import is_numeric_dtype

from ridgeci_core.reading.angles import PACKED_UNITS, find_angle_encodings
from ridgeci_core.reading.cells import normalize_text, sample_as_text
from ridgeci_core.reading.column_names import LONGITUDE_ROLES, infer_role, tokenize_name
from ridgeci_core.reading.degree_detection import is_plausible_lon_lat
from ridgeci_core.reading.formats.features import attach_geometries
from ridgeci_core.reading.headerless import infer_column_names
from ridgeci_core.reading.table import Table, deduplicate_names, update_table
from ridgeci_core.reading.units import get_conversion_factor, normalize_unit
from ridgeci_core.reading.values import get_column_unit, infer_column_type, parse_numbers

_WKT_PATTERN = re.compile(
    r"(?i)\s*(?:SRID=(\d+);)?\s*(MULTI)?(POINT|LINESTRING|POLYGON)\s?(Z|M|ZM)?\s?(\(|EMPTY)"
)
_HEX_WKB_PATTERN = re.compile(r"(?i)0[01]0[0-7]0000[0-9a-f]{34,}")
_GEOJSON_PATTERN = re.compile(r'\{.*"coordinates"\s*:', re.DOTALL)
_GEOMETRY_SAMPLE_SIZE = 20
_MIN_PAIR_FRACTION = 0.9  # of the sampled cells, for a column to be split into two coordinates
_MAX_HEMISPHERE_COLUMN_OFFSET = 3  # from the angle column, unless the name indicates a hemisphere
_PAIR_PATTERN = r"^[(\[]? *([+-]?\d+\.\d+)°? *[,; ] *([+-]?\d+\.\d+)°? *[)\]]?$"
_HEMISPHERE_LABELS = {"lat": ("n", "s", "north", "south"), "lon": ("e", "w", "east", "west")}
_HEMISPHERE_NAME_PATTERN = re.compile(r"ns|ew|we|.*hem\w*|(lat|lon)\w*(dir\w*|ref|sign|ns|ew)")
_SECONDS_PER_UNIT = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_TIME_COMPONENT_NAMES = {
    "year": "year|yr|yyyy",
    "month": "month|mo|mon",
    "day": "day|dy|dd|da",
    "hour": "hour|hr|hh|ho",
    "minute": "minute|min|mn|mi",
    "second": "second|sec|ss|se|sc",
}


def add_derived_columns(table: Table) -> Table:
    """Apply every derivation in this module to `table`, after naming headerless columns.

    Parameters
    ----------
    table : Table
        The output of a format reader.

    Returns
    -------
    Table
        A table whose notes describe the changes.
    """
    for derive in (
        infer_column_names,
        decode_geometry_column,
        _split_coordinate_pairs,
        _apply_unit_columns,
        _add_cds_angles,
        _merge_sexagesimal_columns,
        _apply_hemisphere_columns,
        _add_time_column,
    ):
        table = derive(table)
    return replace(table, notes=tuple(dict.fromkeys(table.notes)))


def decode_geometry_column(table: Table) -> Table:
    """Decode the first column of WKT, WKB or GeoJSON into coordinates and shapes.

    Parameters
    ----------
    table : Table
        The source table.

    Returns
    -------
    Table
        `table` itself if it already has coordinates or a longitude, or has no such column.
    """
    if table.coordinates or any(
        table.role(column_name) in LONGITUDE_ROLES and not infer_role(column_name)[1]
        for column_name in table.frame
    ):
        return table
    for name, column in table.frame.items():
        if is_numeric_dtype(column):
            continue
        cells = list(column.head(1000).dropna().head(_GEOMETRY_SAMPLE_SIZE))
        texts = [cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells]
        srid = 0
        if wkt := next(filter(None, map(_WKT_PATTERN.match, texts)), None):
            column = normalize_text(column).str.replace(r"(?i)^SRID=\d+;", "", regex=True)
            decode = shapely.from_wkt
            srid = int(wkt[1] or 0)
        elif any(map(_GEOJSON_PATTERN.match, texts)):
            decode = shapely.from_geojson
        elif any(map(_HEX_WKB_PATTERN.fullmatch, texts)):
            decode = shapely.from_wkb
        else:
            continue
        shapes = decode(column.to_numpy(object, na_value=None), on_invalid="ignore")
        if not shapely.is_missing(shapes).all():
            srid = srid or int(shapely.get_srid(shapes).max())
            frame = table.frame.drop(columns=name) if isinstance(cells[0], bytes) else table.frame
            crs = f"EPSG:{srid}" if srid > 0 else None
            decoded_table = attach_geometries(replace(table, frame=frame), shapes, crs)
            if decoded_table.coordinates:
                return decoded_table
            return replace(table, shapes=decoded_table.shapes, crs=decoded_table.crs)
    return table


def _split_coordinate_pairs(table: Table) -> Table:
    """Split a column of cells such as "(35.9, -117.8)", unless `table` has named coordinates."""
    if table.coordinates or sum(
        table.role(name) in (*LONGITUDE_ROLES, "x") for name in table.frame.select_dtypes("number")
    ):
        return table
    for name, column in table.frame.items():
        if (
            column.dtype != "str"
            or not sample_as_text(column.head(1000)).str.match(_PAIR_PATTERN).mean() >= _MIN_PAIR_FRACTION
        ):
            continue
        first_values, second_values = column.str.extract(_PAIR_PATTERN).to_numpy(float).T
        axis_tokens = re.findall("lat|lon|lng", name.lower())
        is_lon_lat = is_plausible_lon_lat(first_values, second_values)
        is_lat_lon = is_plausible_lon_lat(second_values, first_values)
        names = ["first", "second"]
        if len(axis_tokens) == 2:
            names = ["longitude", "latitude"][:: -1 if axis_tokens[0] == "lat" else 1]
        elif is_lon_lat != is_lat_lon and np.nanmax(np.abs([first_values, second_values])) > 90:
            names = ["longitude", "latitude"][:: -1 if is_lat_lon else 1]
        names = deduplicate_names([*table.frame, *names])[-2:]
        note = f"{name!r} is split into {names[0]!r} and {names[1]!r}."
        return _assign_columns(table, {names[0]: first_values, names[1]: second_values}, note)
    return table


def _apply_unit_columns(table: Table) -> Table:
    """Apply unit columns such as depth_unit. Mixed units are converted to the most frequent one."""
    for unit_column, row_units in table.frame.items():
        *stem, last_token = tokenize_name(unit_column) or [""]
        if last_token not in ("unit", "units", "uom") or row_units.dtype != "str" or not row_units.count():
            continue
        for name in table.frame.select_dtypes("number"):
            if tokenize_name(name) != stem:
                continue
            modal_unit = str(row_units.mode()[0])
            scales = {
                text: get_conversion_factor(normalize_unit(text), normalize_unit(modal_unit))
                for text in row_units.dropna().unique()
            }
            if len(scales) > 1:  # rows with an inconvertible unit become NaN
                converted = table.frame[name] * row_units.fillna(modal_unit).map(scales).astype(float)
                note = f"All of {name!r} is converted to {modal_unit}, by the units in {unit_column!r}."
                table = _assign_columns(table, {name: converted}, note)
            table = replace(table, units=table.units | {name: modal_unit})
    return table


def _sum_sexagesimal(table: Table, *component_names: str) -> np.ndarray:
    """Return |degrees| + |minutes| / 60 + |seconds| / 3600 from the columns that exist."""
    names = [name for name in component_names if name in table.frame]  # only the seconds can be absent
    components = [parse_numbers(table, name, unit_override="deg") / 60**i for i, name in enumerate(names)]
    return np.abs(components).sum(axis=0)


def _add_cds_angles(table: Table) -> Table:
    """Add RAdeg and DEdeg to a CDS-style table that has only RAh, RAm, RAs, DE-, DEd, DEm and DEs."""
    frame = table.frame
    if not {"RAh", "RAm", "DE-", "DEd", "DEm"} <= set(frame) or {"RAdeg", "DEdeg"} & set(frame):
        return table
    sign = np.where(frame["DE-"].astype("str") == "-", -1, 1)
    frame = frame.assign(
        RAdeg=15 * _sum_sexagesimal(table, "RAh", "RAm", "RAs"),
        DEdeg=sign * _sum_sexagesimal(table, "DEd", "DEm", "DEs"),
    )
    return replace(table, frame=frame, units=table.units | {"RAdeg": "deg", "DEdeg": "deg"})


def _merge_sexagesimal_columns(table: Table) -> Table:
    """Add adjacent minute and second columns to integer degrees or hours, as in lat_deg, lat_min."""
    names = list(table.frame)
    for i, name in enumerate(names):
        if table.role(name) not in ("lon", "lat", "ra", "dec") or name not in table.frame:
            continue
        component_names = [name]
        for next_name, suffix_pattern in zip(
            names[i + 1 :], ("m|min|mins|minutes?|arcmin", "s|sec|secs|seconds?|arcsec"), strict=False
        ):
            stem = re.findall(r"[a-z]+", name.lower())[:1]
            if not stem or not re.fullmatch(
                rf"{stem[0][:3]}[a-z]*?[\W_]*({suffix_pattern})\W?", next_name.lower()
            ):
                break
            component_names.append(next_name)
        if len(component_names) > 1 and all(
            infer_column_type(table, part) == "number" for part in component_names
        ):
            integer_part, minutes = (
                parse_numbers(table, component, unit_override="deg") for component in component_names[:2]
            )
            if np.nanmax(integer_part % 1) == 0 and np.nanmin(minutes) >= 0 and np.nanmax(minutes) <= 60:
                angles = np.where(integer_part < 0, -1, 1) * _sum_sexagesimal(table, *component_names)
                added_names = " and ".join(map(repr, component_names[1:]))
                note = f"{added_names} are added to {name!r} as minutes and seconds."
                if (
                    table.role(name) in ("lat", "dec")
                    and (integer_part == 0).any()
                    and (integer_part < 0).any()
                ):
                    angles[integer_part == 0] = np.nan
                    note += " Rows at 0 degrees have no sign there, and so no position."
                is_hours = (
                    table.role(name) == "ra" and np.nanmax(integer_part) < 24 and "deg" not in name.lower()
                )
                table = replace(
                    _assign_columns(table, {name: angles}, note),
                    units=table.units | ({name: "hourangle"} if is_hours else {}),
                    roles=table.roles | dict.fromkeys(component_names[1:], "part") | {name: table.role(name)},
                )
    return table


def _find_hemisphere_column(table: Table, angle_role: str) -> tuple[str, str, bool] | None:
    """Return the angle's column, its column of hemispheres, and whether that is named as one."""
    names = list(table.frame)
    angle_indices = [i for i, name in enumerate(names) if table.role(name) == angle_role]
    match = None
    for i, name in enumerate(names):
        j = min((j for j in angle_indices if j != i), key=lambda j: (abs(i - j), j > i), default=None)
        if j is None or table.frame[name].dtype != "str":
            continue
        is_named = _HEMISPHERE_NAME_PATTERN.fullmatch("".join(tokenize_name(name))) is not None
        if is_named or (not match and abs(i - j) <= _MAX_HEMISPHERE_COLUMN_OFFSET):
            labels = set(sample_as_text(table.frame[name].head(5000)).str.strip().str.lower())
            if labels and labels <= set(_HEMISPHERE_LABELS[angle_role]):
                match = names[j], name, is_named
    return match


def _apply_hemisphere_columns(table: Table) -> Table:
    """Set the sign of a latitude or longitude from a column of N and S, or of E and W, as NMEA writes it."""
    matches = [match for role in ("lon", "lat") if (match := _find_hemisphere_column(table, role))]
    angles = {name: parse_numbers(table, name, unit_override="deg") for name, *_ in matches}
    if len(matches) == 2 and not any(get_column_unit(table, name) for name in angles):
        encodings = find_angle_encodings(*angles.values())
        if encodings and set(encodings) <= set(PACKED_UNITS):  # integers could also be scaled degrees
            table = replace(table, units=table.units | dict.fromkeys(angles, encodings[0]))
    for angle_name, name, is_named in matches:
        is_negative = table.frame[name].str.strip().str.lower().str.match("[sw]").to_numpy(bool)
        if is_negative.any() and (is_named or len(matches) == 2):  # a single column of N could mean "no"
            signed_values = np.where(is_negative, -np.abs(angles[angle_name]), angles[angle_name])
            note = f"{angle_name!r} takes its sign from {name!r}."
            table = _assign_columns(table, {angle_name: signed_values}, note)
    return table


def _assign_columns(table: Table, columns: dict[str, Any], note: str) -> Table:
    return update_table(table, note, frame=table.frame.assign(**columns))


def _add_time_column(table: Table) -> Table:
    """Add a time column to a table that has only components such as year, month and day."""
    frame = table.frame
    names_by_lowercase = {name.lower(): name for name in frame}
    names = {
        key: names_by_lowercase[alias]
        for key, aliases in _TIME_COMPONENT_NAMES.items()
        for alias in aliases.split("|")
        if alias in names_by_lowercase
    }
    if not {"year", "month", "day"} <= set(names) or re.search("time|date", " ".join(names_by_lowercase)):
        return table
    values = {key: pd.to_numeric(frame[name], errors="coerce").astype(float) for key, name in names.items()}
    is_valid = values["year"].between(1, 2200) & values["month"].between(1, 12) & values["day"].between(1, 31)
    if not is_valid.any() or values["year"].max() < 1000:
        return table
    years, year_fractions = divmod(values["year"], 1)
    if year_fractions.any():  # a decimal year can be rounded across the turn of the year
        years -= (values["month"] == 12) & (year_fractions < 0.5)
        years += (values["month"] == 1) & (year_fractions > 0.5)
    months = ((years - 1970) * 12 + values["month"] - 1).where(is_valid, 0).to_numpy(int)
    clock = pd.DataFrame(values).reindex(columns=list(_SECONDS_PER_UNIT)).clip(0, 61).fillna(0)
    seconds = clock @ pd.Series(_SECONDS_PER_UNIT) - _SECONDS_PER_UNIT["day"]
    timestamps = months.astype("M8[M]") + np.round(np.asarray(seconds) * 1e6).astype("m8[us]")
    return replace(table, frame=frame.assign(time=pd.Series(timestamps).where(is_valid)))
