"""Convert the selected columns to the coordinates of a geometry, and reject unusable units."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.errors import ParameterError
from ridgeci_core.reading import reference_systems
from ridgeci_core.reading.angles import PACKED_UNITS, find_angle_encodings
from ridgeci_core.reading.column_names import LATITUDE_ROLES, LONGITUDE_ROLES, SKY_FRAMES, tokenize_name
from ridgeci_core.reading.questions import Option, Question, format_sample_values
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES, Selection
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.units import get_conversion_factor, is_length_unit, normalize_unit
from ridgeci_core.reading.values import get_column_unit, get_degree_factor, parse_numbers
from ridgeci_core.sample.geometry import MAX_REDSHIFT, RedshiftGeometry

SPEED_OF_LIGHT_KM_S = 299_792.458
_REDSHIFT = "redshift"
_UNIT_OPTIONS = {
    "earth": {"km": "kilometres", "m": "metres", "ft": "feet"},
    "sky": {_REDSHIFT: "redshift", "km/s": "velocity in km/s", "Mpc": "distance in Mpc"},
}
_ANGLE_NOTATIONS = ("hms", "dms", "dd", "---", "--", "sexagesimal", *PACKED_UNITS)
_DEEP_SKY = RedshiftGeometry("sky", 3, "Mpc")


@dataclass(frozen=True)
class UnitPlausibilityTuning:
    """Thresholds for rejecting the default unit of a depth or redshift column that declares none.

    Attributes
    ----------
    max_depth_km : float
        The largest plausible depth. No earthquake is deeper.
    max_excess_fraction : float
        The fraction of values that may exceed the plausible maximum.
    max_code_count : int
        The number of distinct excessive values that may be missing-value codes.
    sample_size : int
        The number of excessive values among which distinct ones are counted.
    """

    max_depth_km: float = 800
    max_excess_fraction: float = 0.05
    max_code_count: int = 2
    sample_size: int = 10_000


_TUNING = UnitPlausibilityTuning()


@dataclass(frozen=True, eq=False)
class CoordinateAxis:
    """One coordinate of all n rows of a table.

    Attributes
    ----------
    name : str
        The column name.
    source_values : ndarray
        Shape (n,), in the column's unit, or degrees for an angle. Filters and missing-value codes refer to
        these.
    values : ndarray
        Shape (n,), in the geometry's unit.
    note : str
        A message for the user about the conversion, or "".
    """

    name: str
    source_values: np.ndarray
    values: np.ndarray
    note: str = ""


def read_axes(table: Table, selection: Selection) -> list[CoordinateAxis]:
    """Parse the coordinate columns and convert them to the units of the geometry.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The coordinate columns, geometry and unit overrides.

    Returns
    -------
    list[CoordinateAxis]
        One axis for each of `selection.columns`.

    Raises
    ------
    Question
        If a unit is unknown or implausible.
    """
    if selection.geometry not in SPHERICAL_GEOMETRIES:
        return [_read_cartesian_axis(table, selection, name) for name in selection.columns]
    read_radial_axis = _read_depth_axis if selection.geometry == "earth" else _read_redshift_axis
    angles = [_read_angle_axis(table, selection, name) for name in selection.columns[:2]]
    _require_unit_if_encoded(table, selection, angles)
    return angles + [read_radial_axis(table, selection, name) for name in selection.columns[2:]]


def resolve_crs(table: Table, selection: Selection) -> str | None:
    """Return the reference system of the first two coordinates.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        Its `crs` overrides that of `table`.

    Returns
    -------
    str or None
        A normalized CRS or celestial frame, or None if it is unknown.

    Raises
    ------
    ParameterError
        If `selection.crs` is incompatible with the geometry.
    """
    first_role = table.role(selection.columns[0])
    geometry = selection.geometry
    crs = table.crs if selection.columns[:2] == table.coordinates[:2] else None
    if selection.crs is not None:
        crs = reference_systems.normalize_crs(selection.crs)
        if crs is None or geometry != get_crs_geometry(crs):
            raise ParameterError(
                "crs", f"be compatible with geometry {geometry!r}", selection.crs, repr(selection.crs[:80])
            )
        if geometry == "earth" and not reference_systems.is_greenwich_degrees(crs):
            raise ParameterError(
                "crs", "use degrees from Greenwich", selection.crs, reference_systems.format_crs_name(crs)
            )
    if crs is not None and geometry == get_crs_geometry(crs):
        return crs
    if geometry == "sky":
        matching_frames = (frame for frame, pair in SKY_FRAMES.items() if first_role == pair[0])
        return next(matching_frames, "galactic" if first_role == "l" else "equatorial")
    return reference_systems.WGS84 if geometry == "earth" else None


def get_crs_geometry(crs: str) -> str:
    """Return the geometry that the normalized reference system `crs` implies."""
    if crs in SKY_FRAMES:
        return "sky"
    return "euclidean" if reference_systems.is_projected(crs) else "earth"


def get_source_unit(table: Table, selection: Selection, name: str) -> str:
    """Return the unit of the column `name`: the override in `selection`, or else the declared one."""
    return normalize_unit(dict(selection.units).get(name, "")) or get_column_unit(table, name)


def get_cartesian_unit(table: Table, selection: Selection, name: str) -> str:
    """Return the unit of a Cartesian coordinate after conversion.

    Lengths are converted to the unit of the CRS, or else to that of the first coordinate.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The coordinate columns, geometry and unit overrides.
    name : str
        The name of a column of `table`.

    Returns
    -------
    str
        A normalized unit, or "" if it is unknown.
    """
    source_unit = get_source_unit(table, selection, name)
    if table.role(name) in LONGITUDE_ROLES + LATITUDE_ROLES and get_degree_factor(source_unit):
        return "deg"
    if selection.geometry != "euclidean":
        return source_unit
    crs = resolve_crs(table, selection)
    first_unit = get_source_unit(table, selection, selection.columns[0])
    common_unit = reference_systems.get_axis_unit(crs) if crs else first_unit
    if not source_unit:
        return common_unit if crs and name in selection.columns[:2] else ""
    return common_unit if common_unit and get_conversion_factor(source_unit, common_unit) else source_unit


def redshift_to_distance(redshift: np.ndarray) -> np.ndarray:
    """Convert redshifts to comoving distances with the cosmology of the sky geometry.

    Parameters
    ----------
    redshift : ndarray
        Shape (n,).

    Returns
    -------
    ndarray
        Distances in Mpc, shape (n,).
    """
    return _DEEP_SKY.embed_coordinates(np.column_stack([0 * redshift, 0 * redshift, redshift]))[0]


def _parse_source_values(table: Table, selection: Selection, name: str) -> np.ndarray:
    right_ascension = selection.geometry == "sky" and name == selection.columns[0]
    return parse_numbers(table, name, right_ascension, dict(selection.units).get(name, ""))


def _read_cartesian_axis(table: Table, selection: Selection, name: str) -> CoordinateAxis:
    values = _parse_source_values(table, selection, name)
    source_unit = get_source_unit(table, selection, name)
    target_unit = get_cartesian_unit(table, selection, name)
    if not source_unit or source_unit == target_unit or table.role(name) in LONGITUDE_ROLES + LATITUDE_ROLES:
        return CoordinateAxis(name, values, values)
    note = f"{name!r} is converted from {source_unit} to {target_unit}."
    return CoordinateAxis(name, values, values * (get_conversion_factor(source_unit, target_unit) or 1), note)


def _read_angle_axis(table: Table, selection: Selection, name: str) -> CoordinateAxis:
    values = _parse_source_values(table, selection, name)
    source_unit = get_source_unit(table, selection, name)
    scale = get_degree_factor(source_unit)
    # Brackets in a name may contain an annotation such as J2000. Metadata and overrides must be units.
    is_declared = name in dict(selection.units) or (name in table.units and len(source_unit) > 1)
    is_annotation = ":" in source_unit or source_unit.lower().strip("\"'") in _ANGLE_NOTATIONS
    if scale is None and source_unit and not is_annotation and (is_declared or is_length_unit(source_unit)):
        options = {"deg": "degrees", "rad": "radians", "hourangle": "hours", "arcsec": "arcseconds"}
        raise build_unit_question(
            table, name, f"is in {source_unit!r}, which is not a unit of angle", options
        )
    if scale in (None, 1) and source_unit not in PACKED_UNITS:
        return CoordinateAxis(name, values, values)
    if scale and table.role(name) not in LONGITUDE_ROLES + LATITUDE_ROLES:  # `parse_numbers` converts those
        values = values * scale
    return CoordinateAxis(name, values, values, f"{name!r} is converted from {source_unit} to degrees.")


def _require_unit_if_encoded(table: Table, selection: Selection, angles: list[CoordinateAxis]) -> None:
    """Ask for the unit of each angle that states none, if the pair is valid only in an encoded form."""
    names = [axis.name for axis in angles if not get_source_unit(table, selection, axis.name)]
    if names and (units := find_angle_encodings(*(parse_numbers(table, axis.name) for axis in angles))):
        labels = {unit: f"{PACKED_UNITS[unit]} ({unit})" if unit in PACKED_UNITS else unit for unit in units}
        problem = f"cannot be plain degrees, but can be {' or '.join(labels.values())}"
        raise build_unit_question(table, names[0], problem, labels)


def _read_depth_axis(table: Table, selection: Selection, name: str) -> CoordinateAxis:
    """Read a depth or height column as depths in km."""
    values = _parse_source_values(table, selection, name)
    source_unit = get_source_unit(table, selection, name)
    is_overridden = name in dict(selection.units)
    is_height = table.role(name) == "height"
    if not source_unit and is_height:
        raise build_unit_question(table, name, "is a height, and states no unit", _UNIT_OPTIONS["earth"])
    if not source_unit and _frequently_exceeds(np.abs(values), _TUNING.max_depth_km):
        raise build_unit_question(
            table, name, "states no unit, and is too deep for km", _UNIT_OPTIONS["earth"]
        )
    if (scale := get_conversion_factor(source_unit or "km", "km")) is None:
        raise build_unit_question(
            table, name, f"is in {source_unit!r}, which is not a known length", _UNIT_OPTIONS["earth"]
        )
    if is_height:
        note = f"{name!r} is a height in {source_unit}, and is turned into a depth in km."
        return CoordinateAxis(name, values, values * -scale, note)
    if scale == 1 and not (is_overridden and source_unit != (get_column_unit(table, name) or source_unit)):
        note = ""
    elif is_overridden:
        note = f"{name!r} is read in {source_unit}, as chosen."
    else:
        note = f"{name!r} is converted from {source_unit} to km."
    return CoordinateAxis(name, values, values * scale, note)


def _read_redshift_axis(table: Table, selection: Selection, name: str) -> CoordinateAxis:
    """Read a redshift, velocity or distance column as redshifts."""
    values = _parse_source_values(table, selection, name)
    source_unit = get_source_unit(table, selection, name)
    source_unit = source_unit or ("km/s" if tokenize_name(name) == ["cz"] else "")
    is_annotation = (
        table.role(name) in ("z", _REDSHIFT)
        and name not in table.units
        and get_conversion_factor(source_unit, "km/s") is None
    )
    if source_unit in ("", "-", "--", "---", _REDSHIFT, "z") or (
        is_annotation and not is_length_unit(source_unit)
    ):
        if source_unit != _REDSHIFT and (
            table.role(name) == "distance" or _frequently_exceeds(values, MAX_REDSHIFT)
        ):
            raise build_unit_question(
                table, name, "states no unit, and does not look like a redshift", _UNIT_OPTIONS["sky"]
            )
        return CoordinateAxis(name, values, values)
    if scale := get_conversion_factor(source_unit, "km/s"):
        return CoordinateAxis(name, values, values * (scale * (1 / SPEED_OF_LIGHT_KM_S)))
    if (scale := get_conversion_factor(source_unit, "Mpc")) is None:
        raise build_unit_question(
            table, name, f"is in {source_unit!r}, which is no distance or velocity", _UNIT_OPTIONS["sky"]
        )
    distances = values * scale
    redshifts = _DEEP_SKY.to_coordinates(np.array([distances, 0 * values, 0 * values]))[:, 2]
    redshifts = np.where((distances < 0) | (redshifts >= MAX_REDSHIFT), 2 * MAX_REDSHIFT, redshifts)
    note = (
        f"{name!r} is a distance in {source_unit}. Its points lie at that distance, and are reported by "
        "the redshift that has it as its comoving distance (Planck 2018)."
    )
    return CoordinateAxis(name, values, redshifts, note)


def _frequently_exceeds(values: np.ndarray, maximum: float) -> bool:
    """Return whether too many `values` exceed `maximum` to be outliers or missing-value codes."""
    excessive_values = values[values > maximum]
    return (
        len(excessive_values) > _TUNING.max_excess_fraction * len(values)
        and len(np.unique(excessive_values[: _TUNING.sample_size])) > _TUNING.max_code_count
    )


def build_unit_question(table: Table, name: str, problem: str, unit_labels: dict[str, str]) -> Question:
    """Return the question for the unit of the column `name`, with the options `unit_labels`."""
    sample_values = format_sample_values(table, name)
    options = [Option(value, label, sample_values) for value, label in unit_labels.items()]
    message = f"Column {name!r} of {table.name} {problem} ({', '.join(sample_values)}). What is its unit?"
    return Question(message, "units", options, name)
