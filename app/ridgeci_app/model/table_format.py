"""Display formatting for an exported table of filaments or walls: titles, units and rounding."""

import numpy as np
import pandas as pd

from ridgeci_core.frontend import Array, format_p_value, format_recurrence
from ridgeci_core.writing import format_interval

_TITLES_BY_PREFIX = {
    "path_number": "Path",
    "filament": "Filament",
    "wall": "No.",
    "length": "Length",
    "area": "Area",
    "recurrence": "Recurrence",
    "azimuth": "Azimuth",
    "plunge": "Plunge",
    "strike": "Strike",
    "dip": "Dip",
    "n_points": "Points",
    "p_value": "p",
    "q_value": "q",
    "chance_p_value": "Clumps’ p",
    "scatter": "Scatter",
    "band_width": "Band width",
    "bandwidth": "Bandwidth",
    "points_per": "Density",
    "share_significant": "Significant",
    "contrast": "Contrast",
}
"""In display order. Columns with none of these prefixes are coordinates, and come last."""
_UNITS_BY_PREFIX = {"contrast": "s.e.", "share_significant": "% of length"}
_SUPERSCRIPTS = {"2": "²", "3": "³"}
_MISSING_TEXT = "–"

TableCell = tuple[float, str]
"""A sort key and the displayed text."""


def format_feature_table(
    table: pd.DataFrame, min_p_value: float = 0.0
) -> tuple[list[tuple[str, str]], list[tuple[TableCell, ...]]]:
    """Format `table` for display. An interval is merged into the cell of its estimate.

    Parameters
    ----------
    table : DataFrame
        A table of filaments or walls, as it is exported.
    min_p_value : float
        The least `p_value` or `q_value` that the significance test can resolve.

    Returns
    -------
    headers : list of (title, unit)
    rows : list of tuple of TableCell
    """
    prefixes = {name: _find_prefix(name) for name in table}
    bounds = {bound for name in table for bound in _find_bound_names(table, name, prefixes[name])}
    names = [name for name in table if name not in bounds]
    names.sort(key=lambda name: [*_TITLES_BY_PREFIX, ""].index(prefixes[name]))
    columns = []
    for name in names:
        sort_keys = np.nan_to_num(table[name].to_numpy(float, na_value=np.nan), nan=-np.inf).tolist()
        texts = _format_column(table, name, prefixes[name], min_p_value)
        columns.append(zip(sort_keys, texts, strict=True))
    headers = [_format_header(table, name, prefixes[name]) for name in names]
    return headers, list(zip(*columns, strict=True))


def format_unit_power(unit: str) -> str:
    """Return `unit` with a trailing 2 or 3 as a superscript, such as "km²" for "km2"."""
    return unit[:-1] + _SUPERSCRIPTS[unit[-1]] if unit[-1:] in _SUPERSCRIPTS else unit


def _find_prefix(name: str) -> str:
    return next((prefix for prefix in _TITLES_BY_PREFIX if f"{name}_".startswith(f"{prefix}_")), "")


def _find_bound_names(table: pd.DataFrame, name: str, prefix: str) -> list[str]:
    """Return the columns of the lower and the upper bound of `name`, or none if it has no interval."""
    for stem in (prefix, name):  # the unit follows "low" in `length_low_km`, but not in `points_per_km_low`
        names = [f"{stem}_{side}{name[len(stem) :]}" for side in ("low", "high")]
        if prefix and names[0] in table:
            return names
    return []


def _format_header(table: pd.DataFrame, name: str, prefix: str) -> tuple[str, str]:
    if not prefix:
        title, _, unit = name.partition("_")
        if title in ("from", "to", "least", "greatest"):
            title = title.capitalize()
        return title, unit.replace("_", " ")
    unit = _UNITS_BY_PREFIX.get(prefix, format_unit_power(name[len(prefix) + 1 :]))
    if prefix == "points_per":
        unit = f"points / {unit}"
    if _find_bound_names(table, name, prefix):
        unit = f"{unit} (interval)".strip()
    return _TITLES_BY_PREFIX[prefix], unit


def _format_column(table: pd.DataFrame, name: str, prefix: str, min_p_value: float) -> list[str]:
    values = table[name].to_numpy(float, na_value=np.nan)
    if table[name].dtype.kind == "i":
        return _format_fixed(values, 0)
    if prefix in ("p_value", "q_value"):
        return [format_p_value(value, min_p_value) for value in values]
    if prefix == "chance_p_value":
        return list(map(format_p_value, values))
    if prefix == "recurrence":
        return [format_recurrence(value) if np.isfinite(value) else _MISSING_TEXT for value in values]
    if prefix == "share_significant":
        return _format_fixed(100 * values, 0)
    if bound_names := _find_bound_names(table, name, prefix):
        return [
            format_interval(value, low, high).replace("-", "−") if np.isfinite(value) else _MISSING_TEXT
            for value, low, high in table[[name, *bound_names]].to_numpy().tolist()
        ]
    magnitudes = np.abs(values[np.isfinite(values)])
    if not magnitudes.any():
        return _format_fixed(values, 0)
    significant_digits = 3 if prefix else 6
    scale = np.median(magnitudes[magnitudes > 0]) if prefix else magnitudes.max()
    return _format_fixed(values, max(significant_digits - 1 - int(np.floor(np.log10(scale))), 0))


def _format_fixed(values: Array, decimals: int) -> list[str]:
    return [
        f"{value:z,.{decimals}f}".replace("-", "−") if np.isfinite(value) else _MISSING_TEXT
        for value in values
    ]
