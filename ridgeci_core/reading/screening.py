"""Detect missing, missing-value-coded and out-of-range coordinates, and placeholders at (0, 0)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeci_core.reading.axes import CoordinateAxis
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES, Selection
from ridgeci_core.sample.geometry import EARTH_RADIUS_KM, MAX_REDSHIFT

_ALL_NINES_CODES = [10.0**digits - step for digits in range(2, 10) for step in (1, 0.1, 0.01, 0.001)]
# Positive 99 is excluded, because it is too common as a real value.
_OTHER_CODES = [9.999, -9.99, -9.999, -8888, -12345, -32768, -32767, 32767, 65535, -(2.0**31), 2.0**31 - 1]
_MISSING_VALUE_CODES = np.array([*_ALL_NINES_CODES[1:], *np.negative(_ALL_NINES_CODES), *_OTHER_CODES])
_MIN_FILL_MAGNITUDE = 1e29  # fill values such as 1e30, 9.97e36 and -3.4e38
_VALID_RANGES: dict[str, list[tuple[str, float, float]]] = {
    "earth": [("longitude", -360, 360), ("latitude", -90, 90), ("depth", -np.inf, EARTH_RADIUS_KM - 1e-6)],
    "sky": [("RA", -360, 360), ("declination", -90, 90), ("redshift", 0, MAX_REDSHIFT)],
}
HEURISTIC_REASON_SUFFIXES = ("a code for a missing value", "which stands for a missing one")
"""The endings of the skip reasons that are heuristic, so that the rows could be valid data."""


@dataclass(frozen=True)
class ScreeningTuning:
    """Thresholds for skipping rows with invalid coordinates.

    Attributes
    ----------
    max_invalid_fraction : float
        A larger fraction of out-of-range rows indicates a wrong column, and is an error.
    tolerated_invalid_count : int
        The number of out-of-range rows that is skipped regardless of that fraction, if they are a minority.
    code_margin : float
        The distance from a missing-value code to the other values, as a fraction of their range.
    min_blueshift : float
        Negative redshifts above this value are skipped without counting as out of range.
    origin_neighbor_count : int
        The number of nearest points with which the rows at (0, 0) are compared.
    min_origin_isolation : float
        The distance from (0, 0) to the nearest point above which it can be isolated, in degrees.
    min_origin_count_ratio : float
        The count at (0, 0) that marks a placeholder, as a multiple of the largest count at a neighbor.
    """

    max_invalid_fraction: float = 0.1
    tolerated_invalid_count: int = 3
    code_margin: float = 0.5
    min_blueshift: float = -0.02
    origin_neighbor_count: int = 200
    min_origin_isolation: float = 5
    min_origin_count_ratio: float = 3


SCREENING_TUNING = ScreeningTuning()


class ScreeningFinding(NamedTuple):
    """The rows that are invalid for one reason.

    Attributes
    ----------
    reason : str
        The reason, as a clause for the user.
    rows : ndarray
        Boolean mask with one entry for each row of the table.
    rule : str
        The violated range rule, if frequent violations indicate a wrong column; otherwise "".
    column : str
        The column that `rule` applies to.
    """

    reason: str
    rows: np.ndarray
    rule: str = ""
    column: str = ""


def find_invalid_rows(axes: list[CoordinateAxis], selection: Selection) -> Iterator[ScreeningFinding]:
    """Yield the findings for `axes`. For a valid column, only the extremes are computed.

    Parameters
    ----------
    axes : list[CoordinateAxis]
        The coordinates of all rows.
    selection : Selection
        Determines the valid ranges. Unless `selection.screen` is true, the heuristic checks are omitted.
    """
    extents = []
    for i, axis in enumerate(axes):
        name = axis.name
        values = axis.source_values
        extent = values.min(), values.max()
        if not np.isfinite(extent).all():
            finite = np.isfinite(values)
            yield ScreeningFinding(f"{name!r} has no number", ~finite)
            extent = values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)
        extents.append(extent)
        is_spherical = selection.geometry in SPHERICAL_GEOMETRIES
        if selection.screen:
            for code in _find_missing_value_codes(values, extent, is_longitude=is_spherical and i == 0):
                yield ScreeningFinding(
                    f"{name!r} is {code:.10g}, {HEURISTIC_REASON_SUFFIXES[0]}", values == code
                )
        if is_spherical:
            quantity, low, high = _VALID_RANGES[selection.geometry][i]
            if i == 2 or extent[0] < low or extent[1] > high:
                yield from _find_out_of_range(axis, quantity, low, high)
    spans_origin = all(low <= 0 <= high for low, high in extents[:2])
    if selection.screen and spans_origin:
        placeholder_mask = _find_origin_placeholders(axes, selection)
        if placeholder_mask is not None:
            reason = f"the position is exactly 0, 0, {HEURISTIC_REASON_SUFFIXES[1]}"
            yield ScreeningFinding(reason, placeholder_mask)


def _find_out_of_range(
    axis: CoordinateAxis, quantity: str, low: float, high: float
) -> Iterator[ScreeningFinding]:
    out_of_range = (axis.values < low) | (axis.values > high)
    if quantity == "redshift":  # stars and the nearest galaxies may be most of a survey
        is_blueshifted = out_of_range & (axis.values > SCREENING_TUNING.min_blueshift) & (axis.values < 0)
        yield ScreeningFinding(f"{axis.name!r} is a negative redshift, which has no distance", is_blueshifted)
    requirement = f"be under {high:.0f} km" if quantity == "depth" else f"lie between {low:g} and {high:g}"
    rule = f"{quantity} must {requirement}"
    if quantity not in ("depth", "redshift"):
        rule += " degrees"
    yield ScreeningFinding(f"{axis.name!r} is impossible, since {rule}", out_of_range, rule, axis.name)


def _find_missing_value_codes(
    values: np.ndarray, extent: tuple[float, float] | None = None, is_longitude: bool = False
) -> list[float]:
    """Return the codes such as -999 in `values` that lie far outside the range of the other values."""
    extent = extent or (np.fmin.reduce(values), np.fmax.reduce(values))
    if not _is_missing_value_code(np.array(extent)).any():
        return []
    distinct = np.unique(values[np.isfinite(values)])
    is_code = _is_missing_value_code(distinct) & ~(is_longitude & (np.abs(distinct) < 360))
    if not len(data_values := distinct[~is_code]):
        return []
    margin = (data_values[-1] - data_values[0]) * SCREENING_TUNING.code_margin
    candidates = distinct[is_code]
    is_outside = (candidates < data_values[0] - margin) | (candidates > data_values[-1] + margin)
    return candidates[is_outside].tolist()


def mask_missing_value_codes(values: np.ndarray) -> np.ndarray:
    """Replace missing-value codes such as -999 with NaN.

    Parameters
    ----------
    values : ndarray
        Shape (n,). Not modified.

    Returns
    -------
    ndarray
        Shape (n,).
    """
    code_values = _find_missing_value_codes(values)
    return np.where(np.isin(values, code_values), np.nan, values) if code_values else values


def _is_missing_value_code(values: np.ndarray) -> np.ndarray:
    """Return the mask of `values` that equal a known code, compared in single precision."""
    with np.errstate(over="ignore"):
        is_listed = np.isin(values.astype(np.float32), _MISSING_VALUE_CODES.astype(np.float32))
        return is_listed | (np.abs(values) > _MIN_FILL_MAGNITUDE)


def _find_origin_placeholders(axes: list[CoordinateAxis], selection: Selection) -> np.ndarray | None:
    """Return the mask of the rows at (0, 0) if they are overrepresented, or isolated on a sphere."""
    x, y = axes[0].values, axes[1].values
    at_origin = (x == 0) & (y == 0)
    if not at_origin.any():
        return None
    if selection.geometry not in SPHERICAL_GEOMETRIES:
        for axis in axes[2:]:
            at_origin &= axis.values == 0
    other_points = (x + 1j * y)[~at_origin & np.isfinite(x) & np.isfinite(y)]
    if len(other_points) < 2 or not at_origin.any():
        return None
    nearest = other_points[np.argsort(np.abs(other_points))[: SCREENING_TUNING.origin_neighbor_count]]
    is_isolated = selection.geometry in SPHERICAL_GEOMETRIES and np.abs(nearest).min() > max(
        SCREENING_TUNING.min_origin_isolation, np.abs(other_points - other_points.mean()).max()
    )
    max_neighbor_count = np.unique(nearest, return_counts=True)[1].max()
    is_overrepresented = at_origin.sum() >= SCREENING_TUNING.min_origin_count_ratio * max_neighbor_count
    return at_origin if is_isolated or is_overrepresented else None
