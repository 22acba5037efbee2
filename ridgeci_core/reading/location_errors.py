"""Find the columns that hold location errors, and convert them to the geometry's unit."""

import re

import numpy as np

from ridgeci_core.errors import require
from ridgeci_core.formatting import format_count
from ridgeci_core.reading.axes import (
    SPEED_OF_LIGHT_KM_S,
    build_unit_question,
    get_cartesian_unit,
    get_source_unit,
    redshift_to_distance,
)
from ridgeci_core.reading.column_names import tokenize_name
from ridgeci_core.reading.questions import Question
from ridgeci_core.reading.screening import mask_missing_value_codes
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES, Selection
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.units import get_conversion_factor
from ridgeci_core.reading.values import infer_column_type, parse_numbers
from ridgeci_core.sample.geometry import EARTH_RADIUS_KM, make_geometry

_ERROR = "(?:err|error|unc|uncertainty|precision|accuracy)"
# A name matches with its tokens joined. `sigma_x` is excluded: in microscopy it is the width of a spot.
_ISOTROPIC_PATTERN = rf"(?:pos|position|loc|location|localization)?{_ERROR}|locprec(?:nm)?"
_HORIZONTAL_PATTERN = rf"(?:h|horiz|horizontal|xy|lateral){_ERROR}|{_ERROR}(?:h|horizontal|xy)|er?h|hacc"
_VERTICAL_PATTERN = rf"(?:v|z|vertical|depth|axial){_ERROR}|{_ERROR}(?:z|vertical|depth)|er?z|lpz|vacc"
_UNIT_OPTIONS = {
    "earth": {"km": "kilometres", "m": "metres", "deg": "degrees"},
    "sky": {"deg": "degrees", "arcmin": "arcminutes", "arcsec": "arcseconds", "mas": "milliarcseconds"},
    "radial": {"redshift": "redshift", "km/s": "velocity in km/s", "Mpc": "distance in Mpc"},
    "cartesian": {unit: unit for unit in ("km", "m", "mm", "um", "nm")},
}


def find_error_columns(table: Table, selection: Selection) -> list[tuple[str, ...]]:
    """Return the values of `Selection.location_error` that the names of the columns suggest.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The coordinates whose errors are sought.

    Returns
    -------
    list[tuple[str, ...]]
        Those with a column for each axis come first.
    """
    keys = {name: _join_tokens(name) for name in table.frame if name not in selection.columns}

    def find_column(pattern: str) -> str | None:
        names = (name for name, key in keys.items() if re.fullmatch(pattern, key))
        return next((name for name in names if infer_column_type(table, name) == "number"), None)

    by_axis = []
    for axis, column in enumerate(selection.columns):
        role = table.role(column)
        letter = {"lon": "x", "lat": "y", "depth": "z", "height": "z"}.get(role, role)
        stems = "|".join(map(re.escape, filter(None, (_join_tokens(column), role, letter))))
        pattern = f"(?:{stems}){_ERROR}|(?:e|lp|{_ERROR})(?:{stems})"
        by_axis.append(
            find_column(f"{pattern}|{_VERTICAL_PATTERN}" if axis == 2 and letter == "z" else pattern)
        )
    horizontal = find_column(_HORIZONTAL_PATTERN)
    isotropic = find_column(_ISOTROPIC_PATTERN)
    candidates = [by_axis]
    if len(by_axis) == 2:
        candidates.append([horizontal])
    elif len(by_axis) == 3:
        candidates.append([horizontal or isotropic, by_axis[2]])
    candidates.append([isotropic])
    return [tuple(filter(None, names)) for names in candidates if all(names)]


def read_location_errors(
    table: Table, selection: Selection, rows: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Read `selection.location_error`. A missing or negative error becomes the median of its column.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The error columns, the geometry and the unit overrides.
    rows : ndarray
        The selected rows, shape (n,).
    points : ndarray
        Their coordinates, shape (n, d).

    Returns
    -------
    errors : ndarray
        Standard errors in the geometry's unit, shape (n, 1) or (n, d).
    notes : list[str]
        Messages for the user about units and missing values.

    Raises
    ------
    Question
        If a unit is unknown or implausible.
    ParameterError
        If a column has no valid value.
    """
    names = selection.location_error
    dim = points.shape[1]
    notes = []
    if dim == len(names) == 2 and _is_vertical_error(table, selection, names[1]):
        notes.append(f"{names[1]!r} is a vertical error, which a map in two dimensions does not use.")
        names = names[:1]
    values = {}
    for name in names:
        values[name], note = _read_error_column(table, selection, name, rows)
        notes.append(note)
    is_per_axis = len(names) == dim
    errors = np.empty_like(points)
    for axis, name in enumerate(names[:1] * (dim - len(names)) + names):
        own_axis = axis if len(names) > 1 else 0  # a single column is read like a horizontal error
        stated_unit = get_source_unit(table, selection, name)
        unit = stated_unit or _get_default_unit(table, selection, name, own_axis)
        factors = _compute_unit_factors(table, selection, name, unit, own_axis, points)
        if is_per_axis and axis == 0 and selection.geometry == "earth" and get_conversion_factor(unit, "deg"):
            factors = factors * np.cos(np.radians(points[:, 1]))
        errors[:, axis] = values[name] * factors
        if unit and not stated_unit:
            notes.append(f"{name!r} states no unit, and is read in {unit}.")
    geometry = make_geometry(selection.geometry, points, selection.period)
    if geometry.axis_scales:
        errors /= geometry.axis_scales
    _require_plausible_errors(table, selection, names[0], errors[:, 0], geometry.embed_coordinates(points))
    is_isotropic = (errors == errors[:, :1]).all()
    return errors[:, :1] if is_isotropic else errors, list(dict.fromkeys(filter(None, notes)))


def _join_tokens(name: str) -> str:
    return "".join(tokenize_name(name))


def _is_vertical_error(table: Table, selection: Selection, name: str) -> bool:
    is_section = table.role(selection.columns[1]) in ("z", "depth", "height")
    return not is_section and re.fullmatch(_VERTICAL_PATTERN, _join_tokens(name)) is not None


def _read_error_column(
    table: Table, selection: Selection, name: str, rows: np.ndarray
) -> tuple[np.ndarray, str]:
    """Return the values at `rows` in the column's unit, and a note if some were replaced."""
    values = parse_numbers(table, name, unit_override=dict(selection.units).get(name, ""))
    values = (mask_missing_value_codes(values) if selection.screen else values)[rows]
    is_valid = np.isfinite(values) & (values >= 0)
    require(is_valid.any(), "location_error", "have non-negative numbers", name, f"none in column {name!r}")
    if is_valid.all():
        return values, ""
    median = np.median(values[is_valid])
    note = (
        f"{name!r} is missing or negative in {format_count(int((~is_valid).sum()), 'row')} (the first is row "
        f"{rows[is_valid.argmin()] + 1:,}), where its median, {median:.3g}, is used."
    )
    return np.where(is_valid, values, median), note


def _get_default_unit(table: Table, selection: Selection, name: str, axis: int) -> str:
    """Return the unit of an error column that states none: that of its coordinate, or km for an epicenter."""
    coordinate = selection.columns[axis]
    coordinate_unit = get_source_unit(table, selection, coordinate)
    if selection.geometry not in SPHERICAL_GEOMETRIES:
        return coordinate_unit
    if axis == 2:
        radial_unit = "km/s" if _join_tokens(coordinate) == "cz" else "redshift"
        return coordinate_unit or ("km" if selection.geometry == "earth" else radial_unit)
    if selection.geometry == "sky" or re.search("lon|lat(?!eral)", _join_tokens(name)):
        raise _build_question(table, selection, name, axis, "states no unit")
    return "km"


def _compute_unit_factors(
    table: Table, selection: Selection, name: str, unit: str, axis: int, points: np.ndarray
) -> np.ndarray | float:
    """Return the geometry's length for one `unit` along `axis`, at each of `points` or at all."""
    if selection.geometry not in SPHERICAL_GEOMETRIES:
        target_unit = get_cartesian_unit(table, selection, selection.columns[axis])
        factor = get_conversion_factor(unit, target_unit) if unit and target_unit else 1.0
    elif selection.geometry == "sky" and points.shape[1] == 2:
        factor = get_conversion_factor(unit, "deg")
    else:
        is_earth = selection.geometry == "earth"
        factor = get_conversion_factor(unit, "km" if is_earth else "Mpc")
        if axis < 2 and (radians := get_conversion_factor(unit, "rad")):
            return radians * (EARTH_RADIUS_KM if is_earth else redshift_to_distance(points[:, 2]))
        if axis == 2 and not is_earth:
            velocity = SPEED_OF_LIGHT_KM_S if unit == "redshift" else get_conversion_factor(unit, "km/s")
            if velocity:
                step = 1e-3
                slopes = (
                    redshift_to_distance(points[:, 2] + step) - redshift_to_distance(points[:, 2])
                ) / step
                return slopes * velocity / SPEED_OF_LIGHT_KM_S
    if factor is None:
        problem = f"is in {unit!r}, which cannot be an error of {selection.columns[axis]!r}"
        raise _build_question(table, selection, name, axis, problem)
    return factor


def _require_plausible_errors(
    table: Table, selection: Selection, name: str, errors: np.ndarray, embedded_points: np.ndarray
) -> None:
    """Ask for the unit of `name` if it was assumed, and the median error exceeds the spread of the points."""
    is_assumed = selection.geometry == "earth" and not get_source_unit(table, selection, name)
    if is_assumed and np.median(errors) ** 2 > embedded_points.var(axis=1).sum():
        raise _build_question(
            table, selection, name, 0, "states no unit, and in km exceeds the data's spread"
        )


def _build_question(table: Table, selection: Selection, name: str, axis: int, problem: str) -> Question:
    kind = "radial" if selection.geometry == "sky" and axis == 2 else selection.geometry
    return build_unit_question(table, name, problem, _UNIT_OPTIONS.get(kind, _UNIT_OPTIONS["cartesian"]))
