"""Infer the coordinate columns and their geometry from column names and value ranges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgeci_core.corrections.names import CORRECTIONS
from ridgeci_core.errors import ParameterError
from ridgeci_core.reading import reference_systems
from ridgeci_core.reading.axes import get_crs_geometry
from ridgeci_core.reading.column_names import (
    LATITUDE_ROLES,
    LONGITUDE_ROLES,
    infer_role,
    is_identifier,
    is_unnamed,
    tokenize_name,
)
from ridgeci_core.reading.degree_detection import is_plausible_lon_lat
from ridgeci_core.reading.questions import (
    AmbiguousColumns,
    Option,
    build_column_question,
    format_sample_values,
)
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES, Selection
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.tracks import set_corrections
from ridgeci_core.reading.units import get_conversion_factor, is_length_unit
from ridgeci_core.reading.values import get_column_unit, get_degree_factor, infer_column_type, parse_numbers
from ridgeci_core.sample.data_checks import spreads_differ

# (geometry, rank) by pair of roles. If a table has several pairs, the lowest rank is used.
_ROLE_PAIRS = {
    ("lon", "lat"): ("earth", 0),
    ("ra", "dec"): ("sky", 0),
    ("glon", "glat"): ("sky", 1),
    ("elon", "elat"): ("sky", 2),
    ("sgl", "sgb"): ("sky", 3),
    ("x", "y"): ("euclidean", 4),
    ("l", "b"): ("sky", 5),
}
_GEOMETRY_LABELS = {
    "earth": "Longitude and latitude",
    "sky": "RA and Dec",
    "euclidean": "Plain x and y, in one unit",
}


@dataclass(frozen=True)
class ColumnDetectionTuning:
    """Thresholds for inferring the coordinate columns and their geometry.

    Attributes
    ----------
    min_non_latitude_fraction : float
        A column is not a latitude if more than this fraction of its values exceed ±90.
    min_global_longitude_span : float
        The span above which a column without a role is a longitude, in degrees.
    duplicate_tolerance : float
        The maximum difference between two representations of one coordinate, in its unit.
    equatorial_duplicate_tolerance : float
        The same for RA and declination, in degrees. It allows for different equinoxes.
    max_mismatch_fraction : float
        The fraction of rows in which duplicate coordinates may exceed the tolerance.
    min_photometric_bands : int
        The number of columns among u, g, r and i that marks column z as a magnitude.
    min_identifier_value : float
        A column of integers that all exceed this value is an ID.
    """

    min_non_latitude_fraction: float = 0.1
    min_global_longitude_span: float = 350
    duplicate_tolerance: float = 1e-3
    equatorial_duplicate_tolerance: float = 1
    max_mismatch_fraction: float = 0.1
    min_photometric_bands: int = 2
    min_identifier_value: float = 1e12


_TUNING = ColumnDetectionTuning()


def guess_selection(
    table: Table,
    columns: Sequence[str | int] | None = None,
    geometry: str | None = None,
    crs: str | None = None,
) -> Selection:
    """Infer the coordinate columns and the geometry, unless they are specified.

    Parameters
    ----------
    table : Table
        The source table.
    columns : Sequence[str or int], optional
        The coordinate columns, by case-insensitive name or 1-based index.
    geometry : str, optional
        One of `GEOMETRIES`.
    crs : str, optional
        A reference system or celestial frame. It determines the default for `geometry`.

    Returns
    -------
    Selection
        A selection without filters, with longitude or RA first, and with every automatic correction enabled.

    Raises
    ------
    AmbiguousColumns
        If the columns or the geometry cannot be inferred.
    """
    if crs is not None:
        normalized_crs = reference_systems.normalize_crs(crs)
        if normalized_crs is None:
            rule = "be a map projection, a geographic system or a celestial frame"
            raise ParameterError("crs", rule, crs, repr(crs))
        crs = normalized_crs
        geometry = geometry or get_crs_geometry(normalized_crs)
    if columns is None:
        names = _guess_columns(table, geometry)
        if (
            not (geometry or table.crs or any(map(table.role, names)))
            and _infer_geometry(table, names) == "euclidean"
        ):
            _require_geometry_if_degrees(table, names)  # the names may be in an unsupported language
    else:
        names = [
            resolve_column(table, column) for column in ([columns] if isinstance(columns, str) else columns)
        ]
    Selection(tuple(names))  # validates the column count
    first_role, second_role = map(table.role, names[:2])
    if {first_role, second_role} != {"l", "b"}:  # either letter alone is ambiguous
        first_role, second_role = (
            "" if role_name in ("l", "b") else role_name for role_name in (first_role, second_role)
        )
    swapped = [names[1], names[0], *names[2:]]
    if first_role in LATITUDE_ROLES or second_role in LONGITUDE_ROLES:
        if (geometry or _infer_geometry(table, swapped[:2])) in SPHERICAL_GEOMETRIES:
            names = swapped
    elif (crs or geometry in SPHERICAL_GEOMETRIES) and (first_role, second_role) == ("y", "x"):
        names = swapped
    elif (
        geometry in SPHERICAL_GEOMETRIES
        and not (first_role or second_role)
        and _exceeds_latitude_range(table, names[1])
    ):
        names = names if _exceeds_latitude_range(table, names[0]) else swapped
    selection = Selection(
        tuple(names), geometry or _infer_geometry(table, names), counts=table.counts, crs=crs
    )
    return set_corrections(table, selection, CORRECTIONS)


def has_coordinates(table: Table) -> bool:
    """Return whether `table` declares coordinate columns or has a pair with coordinate names."""
    return bool(table.coordinates or _find_coordinate_pairs(table, None))


def resolve_column(table: Table, column: str | int) -> str:
    """Return the exact name of the column that `column` identifies.

    Parameters
    ----------
    table : Table
        The source table.
    column : str or int
        A case-insensitive name or a 1-based index.

    Returns
    -------
    str

    Raises
    ------
    AmbiguousColumns
        If several names match.
    ValueError
        If no column matches.
    """
    names = list(table.frame)
    if isinstance(column, str):
        if column in names:
            return column
        matches = [name for name in names if name.casefold() == column.strip().casefold()]
        if len(matches) > 1:
            raise build_column_question(table, f"{column!r} could be any of {matches}.", matches)
        if matches:
            return matches[0]
    if str(column).strip().isdecimal() and 1 <= int(column) <= len(names):
        return names[int(column) - 1]
    raise ValueError(f"{table.name} has no column {column!r}. {table.format_column_list()}")


def _compute_finite_range(table: Table, name: str) -> tuple[float, float]:
    values = parse_numbers(table, name)
    values = values[np.isfinite(values)]
    return (values.min(), values.max()) if len(values) else (0, 0)


def _exceeds_latitude_range(table: Table, name: str) -> bool:
    """Return whether a column of degrees has too many values beyond ±90 to be a latitude."""
    if get_column_unit(table, name) not in ("", "deg"):
        return False
    return bool((np.abs(parse_numbers(table, name)) > 90).mean() > _TUNING.min_non_latitude_fraction)


def _infer_geometry(table: Table, names: list[str]) -> str:
    first_role, second_role, *_ = map(table.role, names)
    geometry = _ROLE_PAIRS.get((first_role, second_role), ("", 0))[0]
    if table.crs and tuple(names[:2]) == table.coordinates[:2]:
        geometry = get_crs_geometry(table.crs)
    elif geometry == "euclidean" and names[0] not in table.roles:
        _require_geometry_if_degrees(table, names)
    elif not geometry or first_role == "l":  # the names are inconclusive, so use the values
        west, east = _compute_finite_range(table, names[0])
        south, north = _compute_finite_range(table, names[1])
        in_angular_range = west >= -180 and east <= 360 and south >= -90 and north <= 90
        if geometry:
            if not (in_angular_range or get_degree_factor(get_column_unit(table, names[0]))):
                geometry = ""
        elif in_angular_range and infer_column_type(table, names[0]) == "angle":
            geometry = "earth" if table.frame[names[0]].str.contains("[-EW]").any() else "sky"
        elif (
            in_angular_range and _TUNING.min_global_longitude_span < east - west <= 360 and south < 0 < north
        ):
            geometry = "earth" if west < 0 else "sky"
        elif all(is_unnamed(name) or get_degree_factor(get_column_unit(table, name)) for name in names[:2]):
            _require_geometry_if_degrees(table, names)
    if (
        geometry in SPHERICAL_GEOMETRIES
        and names[2:]
        and (names[3:] or not _is_radial(table, names[2], geometry))
    ):
        return "standardized"
    return geometry or "euclidean"


def _is_radial(table: Table, name: str, geometry: str) -> bool:
    """Return whether a third column can be a depth or height (Earth) or a distance (sky)."""
    column_role = table.role(name)
    column_unit = get_column_unit(table, name)
    if geometry == "earth":
        return column_role in ("z", "depth") or (column_role == "height" and is_length_unit(column_unit))
    is_velocity = bool(column_unit) and get_conversion_factor(column_unit, "km/s") is not None
    return column_role in ("z", "redshift", "distance") or column_unit.endswith(("pc", "pc/h")) or is_velocity


def _require_geometry_if_degrees(table: Table, names: list[str]) -> None:
    """Raise `AmbiguousColumns` if columns that would be treated as planar look like degrees."""
    column_unit = get_column_unit(table, names[0])
    if column_unit and column_unit != "deg":
        return
    x, y = (parse_numbers(table, name) for name in names[:2])
    if is_plausible_lon_lat(x, y) or (is_unnamed(names[0]) and is_plausible_lon_lat(y, x)):
        sample_pairs = tuple(
            map(", ".join, zip(*(format_sample_values(table, name) for name in names[:2]), strict=False))
        )
        raise AmbiguousColumns(
            f"Columns {names[0]!r} and {names[1]!r} of {table.name} look like degrees "
            f"({'; '.join(sample_pairs)}). Are they on the Earth, on the sky or in a plane?",
            names,
            [Option(value, label, sample_pairs) for value, label in _GEOMETRY_LABELS.items()],
            "geometry",
        )


def _guess_columns(table: Table, geometry: str | None) -> list[str]:
    column_list = table.format_column_list()
    if table.frame.shape[1] < 2:
        raise ValueError(f"{table.name} has only one column; coordinates require 2. {column_list}")
    if table.coordinates and table.roles.get(table.coordinates[0]) == "x":
        return list(table.coordinates)
    pairs = _find_coordinate_pairs(table, geometry)
    if len(pairs) == 1 or (
        pairs and all(_is_duplicate_pair(table, pairs[0], other_pair) for other_pair in pairs[1:])
    ):
        return pairs[0] + ([] if geometry in SPHERICAL_GEOMETRIES else _find_z_column(table, pairs[0]))
    if table.coordinates and not pairs:
        return list(table.coordinates[: 2 if geometry in SPHERICAL_GEOMETRIES else None])
    numeric_columns = [name for name in table.frame if infer_column_type(table, name) in ("number", "angle")]
    if not numeric_columns:
        raise ValueError(f"{table.name} contains no numbers to use as coordinates. {column_list}")
    eligible_columns = [name for name in numeric_columns if _can_be_coordinate(table, name)]
    if len(numeric_columns) < 2:
        problem = f"has only one column of numbers, {numeric_columns[0]!r}"
        raise ValueError(f"{table.name} {problem}; coordinates require 2. {column_list}")
    angle_columns = [name for name in eligible_columns if infer_column_type(table, name) == "angle"]
    selected_columns = angle_columns if len(angle_columns) == 2 else eligible_columns
    # An unpaired angle means that its counterpart is missing or unreadable, so no column may replace it.
    is_incomplete = sum(table.role(name) in ("lon", "lat", "ra", "dec") for name in selected_columns) == 1
    # The same applies to a geometry column that could not be decoded.
    is_incomplete |= any(
        tokenize_name(name)[-1:] in (["geometry"], ["geom"], ["wkt"]) for name in table.frame
    )
    if (
        not pairs
        and not is_incomplete
        and (len(selected_columns) == 2 or _share_coordinate_space(table, selected_columns))
    ):
        return selected_columns
    candidates = [name for pair in pairs for name in pair] or (
        eligible_columns if len(eligible_columns) > 1 else numeric_columns
    )
    candidate_list = ", ".join(map(repr, candidates))
    message = f"Cannot tell which columns of {table.name} are the coordinates: choose among {candidate_list}."
    raise build_column_question(table, message, candidates)


def _find_coordinate_pairs(table: Table, geometry: str | None) -> list[list[str]]:
    """Return the column pairs whose names indicate coordinates with the highest priority."""
    role_entries = [
        (name, table.role(name), "" if name in table.roles else infer_role(name)[1])
        for name in table.frame
        if table.role(name) and infer_column_type(table, name) in ("number", "angle")
    ]
    requested_geometry = "euclidean" if geometry == "standardized" else geometry
    pairs_by_priority: dict[tuple[int, ...], list[list[str]]] = {}
    for (first_role, second_role), (pair_geometry, rank) in _ROLE_PAIRS.items():
        for qualifier in dict.fromkeys(entry[2] for entry in role_entries):
            first_names = [entry[0] for entry in role_entries if entry[1:] == (first_role, qualifier)]
            second_names = [entry[0] for entry in role_entries if entry[1:] == (second_role, qualifier)]
            for pair in zip(first_names, second_names, strict=False):
                geometry_mismatch = requested_geometry not in (None, pair_geometry)
                is_undeclared = pair != table.coordinates[:2]
                is_qualified = bool(qualifier)
                priority = (geometry_mismatch, is_undeclared, is_qualified and rank > 0, rank, is_qualified)
                pairs_by_priority.setdefault(priority, []).append(list(pair))
    ranked_pairs = [
        pairs for key, pairs in sorted(pairs_by_priority.items()) if key[0] == min(pairs_by_priority)[0]
    ]
    if sum(map(len, ranked_pairs)) > 1:
        for pairs in ranked_pairs:
            if populated_pairs := [pair for pair in pairs if not _is_placeholder_pair(table, pair)]:
                return populated_pairs
    return ranked_pairs[0] if ranked_pairs else []


def _is_placeholder_pair(table: Table, pair: list[str]) -> bool:
    """Return whether the columns `pair` have a single position, or are (0, 0) in most rows."""
    x, y = (parse_numbers(table, name) for name in pair)
    is_constant = all(np.fmin.reduce(values) == np.fmax.reduce(values) for values in (x, y))
    return is_constant or bool(((x == 0) & (y == 0)).mean() > 1 / 2)


def _is_duplicate_pair(table: Table, first_pair: list[str], second_pair: list[str]) -> bool:
    """Return whether two column pairs represent the same positions, in any notation or equinox."""
    for first_name, second_name in zip(first_pair, second_pair, strict=True):
        differences = np.abs(parse_numbers(table, first_name) - parse_numbers(table, second_name))
        is_equatorial = table.role(first_name) in ("ra", "dec")
        tolerance = _TUNING.equatorial_duplicate_tolerance if is_equatorial else _TUNING.duplicate_tolerance
        if (differences > tolerance).mean() > _TUNING.max_mismatch_fraction:
            return False
    return True


def _find_z_column(table: Table, pair: list[str]) -> list[str]:
    """Return a list with the z coordinate column that matches the x and y of `pair`, or an empty list."""
    first_role, qualifier = infer_role(pair[0])
    for name in table.frame if first_role == "x" else ():
        if infer_role(name) == ("z", qualifier) and infer_column_type(table, name) == "number":
            low, high = _compute_finite_range(table, name)
            if low < high and _can_be_coordinate(table, name):
                return [name]
    return []


def _can_be_coordinate(table: Table, name: str) -> bool:
    """Return whether the numeric column `name` is neither a magnitude nor an ID."""
    bands = {"u", "g", "r", "i"} & {column_name.lower() for column_name in table.frame}
    is_band = name.lower() == "z" and len(bands) >= _TUNING.min_photometric_bands
    labels = {get_column_unit(table, name), *tokenize_name(name)}
    return not (is_band or labels & {"mag", "magnitude"} or _is_identifier_column(table, name))


def _is_identifier_column(table: Table, name: str) -> bool:
    """Return whether a column is a row index or an ID, by its name or its values."""
    if is_identifier(name):
        return True
    values = parse_numbers(table, name)
    if len(values) < 3 or (values != np.round(values)).any():
        return False
    is_leading = name == table.frame.columns[0] and is_unnamed(name) and table.frame.shape[1] > 2
    increments = np.diff(np.sort(values))
    is_index = (increments == 1).all() or (is_leading and increments.all())
    return bool(is_index or values.min() > _TUNING.min_identifier_value)


def _share_coordinate_space(table: Table, names: list[str]) -> bool:
    """Return whether `names` are axes of one space: x1 to x6, or three unnamed ones with similar ranges."""
    if not 3 <= len(names) <= 6:
        return False
    if all(re.fullmatch(r"(?i)(x|pc|dim)_?\d", name) for name in names):
        return True
    if len(names) > 3 or not all(map(is_unnamed, names)):
        return False
    lows, highs = zip(*(_compute_finite_range(table, name) for name in names), strict=True)
    if max(lows) >= min(highs):
        return False
    return not spreads_differ(np.column_stack([parse_numbers(table, name) for name in names]))
