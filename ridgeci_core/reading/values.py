"""Infer the type and unit of a column, and parse its values, without modifying the table."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from ridgeci_core.reading.angles import PACKED_UNITS, parse_sexagesimal, unpack_degrees
from ridgeci_core.reading.cells import normalize_numerals, normalize_text, sample_as_text, to_floats
from ridgeci_core.reading.column_names import LATITUDE_ROLES, LONGITUDE_ROLES, split_unit, tokenize_name
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.times import is_time_column
from ridgeci_core.reading.units import UNIT_PATTERN, get_conversion_factor, normalize_unit

_QUANTITY_PATTERN = rf"^(?P<number>[^a-zA-Z°:]*(?:\d[eE][+-]?)?\d) ?(?P<unit>(?i:{UNIT_PATTERN}|mag))\.?$"
_NEGATIVE_DIRECTIONS = {"lon": r"w(est)?", "lat": r"s(outh)?"}
_MIN_TYPE_FRACTION = 0.5  # of the sampled cells, which must parse as a type for the column to have it


def infer_column_type(table: Table, name: str) -> str:
    """Infer the type of the column `name` from the majority of its values.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        The name of a column of `table`.

    Returns
    -------
    str
        "time", "number", "angle" (sexagesimal) or "text".
    """
    column = table.column(name)
    if is_time_column(column):
        return "time"
    if is_numeric_dtype(column):
        return "number" if column.notna().any() and not is_bool_dtype(column) else "text"
    text = normalize_text(sample_as_text(column))
    numerals = normalize_numerals(_split_cell_units(text)[0], decimal_comma=True)
    if numerals.notna().mean() >= _MIN_TYPE_FRACTION:
        return "number"
    is_angle = len(text) and np.isfinite(parse_sexagesimal(text)).mean() >= _MIN_TYPE_FRACTION
    return "angle" if is_angle and "time" not in tokenize_name(name) else "text"


def get_declared_unit(table: Table, name: str) -> str:
    """Return the unit of the column `name` as the file writes it.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        The name of a column of `table`.

    Returns
    -------
    str
        The unit from the metadata, or else from the column name, or else from the cells; "" if there is none.
    """
    declared_unit = table.units.get(name) or split_unit(name)[1]
    if not declared_unit and (column := table.column(name)).dtype == "str":
        cell_units = _split_cell_units(normalize_text(sample_as_text(column)))[1].dropna()
        return str(cell_units.mode()[0]) if len(cell_units) else ""
    return declared_unit


def get_column_unit(table: Table, name: str) -> str:
    """Return the normalized unit of the column `name`.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        The name of a column of `table`.

    Returns
    -------
    str
        Astropy's name for a known unit, or else the declared text.
    """
    return normalize_unit(get_declared_unit(table, name))


def parse_numbers(
    table: Table, name: str, right_ascension: bool = False, unit_override: str = ""
) -> np.ndarray:
    """Parse the column `name` as floats in its unit, or in degrees if it is an angle.

    Parameters
    ----------
    table : Table
        The source table.
    name : str
        The name of a column of `table`.
    right_ascension : bool, optional
        Whether to treat a column without a longitude role as RA, whose sexagesimal values may be hours.
    unit_override : str, optional
        A unit that replaces the declared one.

    Returns
    -------
    ndarray
        Shape (n,), with NaN for non-numeric cells. It may be a read-only view of the table.
    """
    column = table.column(name)
    role = table.role(name)
    column_unit = normalize_unit(unit_override) or get_column_unit(table, name)
    right_ascension = role == "ra" or (right_ascension and role not in LONGITUDE_ROLES)
    if is_datetime64_any_dtype(column):
        raise ValueError(f"column {name!r} must contain numbers, but contains times")
    if is_numeric_dtype(column):
        values = np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        unparsed = None
    else:
        text, cell_units = _split_cell_units(normalize_text(column))
        if role == "lon":  # 9E58 is degrees and minutes east, not an exponent
            text = text.str.replace(r"^(\d+)E([0-5]\d)$", r"\1 \2E", regex=True)
        values = to_floats(normalize_numerals(text))
        unparsed = text[np.isnan(values) & text.notna()]
        if not unit_override:
            for cell_unit in cell_units.dropna().unique():
                cell_factor = _get_cell_factor(name, normalize_unit(cell_unit), column_unit)
                values[(cell_units == cell_unit).to_numpy()] *= cell_factor
    scale = (role in LONGITUDE_ROLES + LATITUDE_ROLES and get_degree_factor(column_unit)) or 1
    if unparsed is not None and len(unparsed):
        angles = parse_sexagesimal(unparsed, right_ascension and not column_unit.lower().startswith("d"))
        is_multiple = column_unit.endswith(" deg")  # such as "549808N", in 1e-4 degrees
        values = values * scale
        values[unparsed.index] = angles * scale if is_multiple else angles
    elif scale != 1:
        values = values * scale
    if column_unit in PACKED_UNITS:
        values = unpack_degrees(values, column_unit)
    if role in _NEGATIVE_DIRECTIONS:
        tokens = re.findall(r"[a-z]+", f"{name} {table.units.get(name, '')}".lower())
        if re.fullmatch(_NEGATIVE_DIRECTIONS[role], tokens[-1] if tokens else "") and not (values < 0).any():
            return -values
    return values


def get_degree_factor(unit_name: str) -> float | None:
    """Return the number of degrees in `unit_name`, or None if it is not an angular unit."""
    return get_conversion_factor(unit_name, "deg") if unit_name and ":" not in unit_name else None


def _split_cell_units(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split cells such as "2910 m" into numerals and units."""
    matches = pc.extract_regex(pa.array(text), _QUANTITY_PATTERN)
    number, cell_units = (
        pc.struct_field(matches, key).to_pandas().set_axis(text.index) for key in ("number", "unit")
    )
    return text.mask(number.notna(), number), cell_units


def _get_cell_factor(name: str, cell_unit: str, column_unit: str) -> float:
    """Return the conversion factor from `cell_unit` to `column_unit`."""
    scale = get_conversion_factor(cell_unit, column_unit)
    if scale is None and cell_unit != "deg":
        raise ValueError(f"column {name!r} has unit {column_unit!r}, but contains cells in {cell_unit!r}")
    return scale or 1.0
