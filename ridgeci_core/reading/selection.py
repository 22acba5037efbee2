"""The specification of the columns and rows to analyze."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from numbers import Real
from typing import Any

import pandas as pd

from ridgeci_core.corrections.names import normalize_corrections
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.sample.geometry import GEOMETRIES, MAX_REDSHIFT
from ridgeci_core.sample.sample import MAX_DIMENSION

SPHERICAL_GEOMETRIES = ("earth", "sky")
_DATE_ONLY_PATTERN = r"\d{4}([-/.]?\d\d?)?([-/.]?\d\d?)?"


@dataclass(frozen=True)
class Range:
    """A filter that keeps the rows with `low <= value <= high`.

    A year, month or date as `high` includes that entire period. A longitude or RA range runs east from `low`
    to `high`, and wraps around at 360 degrees.

    Attributes
    ----------
    column : str
        The name of a numeric or time column.
    low, high : float or str or None
        The inclusive bounds, or None for no bound. Times are stored as ISO 8601 text in UTC.
    """

    column: str
    low: float | str | None = None
    high: float | str | None = None

    def __post_init__(self) -> None:
        _require(isinstance(self.column, str), "the filter column", "be a name", self.column)
        object.__setattr__(self, "low", self._normalize_bound(self.low, is_upper=False))
        object.__setattr__(self, "high", self._normalize_bound(self.high, is_upper=True))

    def _normalize_bound(self, value: Any, is_upper: bool) -> float | str | None:
        """Convert a bound to a float or ISO 8601 text. A date-only upper bound keeps its precision."""
        if value is None:
            return None
        if isinstance(value, Real) and math.isfinite(value):
            return float(value)
        if isinstance(value, str | date):
            time = pd.to_datetime(value, format="ISO8601", utc=True, errors="coerce")
            if not pd.isna(time):
                text = time.tz_localize(None).isoformat()
                date_only = re.fullmatch(_DATE_ONLY_PATTERN, str(value).strip())  # never true of a datetime
                return text[: 4 + 3 * sum(map(bool, date_only.groups()))] if date_only and is_upper else text
        rule = "have bounds that are finite numbers, or dates such as 2020-03-31"
        raise ParameterError(f"the filter on {self.column!r}", rule, value, repr(value))


@dataclass(frozen=True)
class Match:
    """A filter that keeps the rows whose text equals one of `values`, ignoring letter case.

    Attributes
    ----------
    column : str
        The name of the column to compare.
    values : tuple[str, ...]
        The accepted values. A single string is also accepted.
    exclude : bool
        Whether to keep the rows that do not match instead.
    """

    column: str
    values: tuple[str, ...]
    exclude: bool = False

    def __post_init__(self) -> None:
        values = (self.values,) if isinstance(self.values, str) else self.values
        _require(isinstance(self.column, str), "the filter column", "be a name", self.column)
        are_strings = _is_list_of(values, str) and len(values) > 0
        _require(are_strings, f"the filter on {self.column!r}", "have one or more text values", values)
        _require(isinstance(self.exclude, bool), "exclude", "be true or false", self.exclude)
        object.__setattr__(self, "values", tuple(values))


Filter = Range | Match


@dataclass(frozen=True)
class Selection:
    """The coordinate columns and their geometry, with the rows, weights and groups to use.

    Attributes
    ----------
    columns : tuple[str, ...]
        The coordinate columns, with longitude or RA first.
    geometry : str
        One of `GEOMETRIES`.
    filters : tuple[Filter, ...]
        The conditions that a row must all satisfy.
    weights : str or None
        The column of weights.
    groups : str or None
        The column of group labels, or of times if `block_days` is set.
    block_days : float or None
        The duration of a time block, in days. The rows of each block form a group.
    """

    columns: tuple[str, ...]
    geometry: str = "euclidean"
    filters: tuple[Filter, ...] = ()
    weights: str | None = None
    groups: str | None = None
    block_days: float | None = None
    counts: str | None = None
    """The column with the number of observations that each row represents."""
    units: tuple[tuple[str, str], ...] = ()
    """(column, unit) pairs that override the declared units. A mapping is also accepted."""
    crs: str | None = None
    """A CRS or celestial frame that overrides the declared one."""
    screen: bool = True
    """Whether to skip out-of-range values, missing-value codes and placeholder positions at (0, 0)."""
    redshift: float | None = None
    """The redshift of a two-dimensional sky slice, for reporting lengths in Mpc as well as degrees."""
    period: tuple[float, ...] | None = None
    """The side lengths of a periodic box. A single number applies to all axes."""
    block_size: float | None = None
    """The side length, in the geometry's unit, of the spatial cells that subdivide each time block."""
    location_error: tuple[str, ...] = ()
    """The columns of standard errors of position: one, one for each axis, or horizontal and vertical."""
    compare: str | None = None
    """The column that splits the rows into two samples. A row without a value in it is in neither."""
    compare_value: str | None = None
    """The second sample's lowest number or ISO time, or its label. None if `compare` has two values."""
    corrections: tuple[str, ...] = ()
    """The automatic corrections to apply where the data need them. `guess_selection` enables all of them."""

    def __post_init__(self) -> None:
        self._validate_columns()
        self._normalize_location_error()
        self._normalize_compare_value()
        require(_is_list_of(self.filters, Filter), "filters", "be a list of ranges and matches", self.filters)
        for field_name in ("weights", "groups", "counts", "crs", "compare"):
            value = getattr(self, field_name)
            require(isinstance(value, str | None), field_name, "be a name", value)
        for field_name, required_value, rule in (
            ("block_days", self.groups, "be used with a time column as groups"),
            ("block_size", self.block_days, "be used with blocks of time"),
        ):
            if (size := getattr(self, field_name)) is not None:
                is_valid = isinstance(size, Real) and 0 < float(size) < math.inf
                _require(is_valid, field_name, "be above zero and finite", size)
                require(required_value is not None, field_name, rule, size)
                object.__setattr__(self, field_name, float(size))
        if self.redshift is not None:
            self._validate_redshift()
            object.__setattr__(self, "redshift", float(self.redshift))
        if self.period is not None:
            sides = self.period if isinstance(self.period, list | tuple) else (self.period,)
            is_valid = len(sides) in (1, len(self.columns)) and _is_list_of(sides, Real)
            rule = "be one length, or one for each column"
            require(is_valid, "period", rule, self.period, _format_values(sides))
            object.__setattr__(self, "period", tuple(map(float, sides)))
        require(isinstance(self.screen, bool), "screen", "be true or false", self.screen, repr(self.screen))
        object.__setattr__(self, "corrections", normalize_corrections(self.corrections))
        object.__setattr__(self, "units", _normalize_unit_pairs(self.units))
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "filters", tuple(self.filters))

    def _validate_columns(self) -> None:
        columns = self.columns
        geometry = self.geometry
        _require(_is_list_of(columns, str), "columns", "be a list of names", columns)
        _require(geometry in GEOMETRIES, "geometry", f"be one of {', '.join(GEOMETRIES)}", geometry)
        max_count = 3 if geometry in SPHERICAL_GEOMETRIES else MAX_DIMENSION
        is_valid = 2 <= len(set(columns)) == len(columns) <= max_count
        rule = f"be 2 to {max_count} different names for geometry {geometry!r}"
        require(is_valid, "columns", rule, columns, _format_values(columns))

    def _normalize_location_error(self) -> None:
        names = (self.location_error,) if isinstance(self.location_error, str) else self.location_error
        _require(_is_list_of(names, str), "location_error", "be a list of names", names)
        dim = len(self.columns)
        rule = f"be one column, or one for each of the {dim} axes"
        if dim == 3:
            rule += ", or a horizontal and a vertical one"
        is_valid = len(names) in (0, 1, dim) or (len(names), dim) == (2, 3)
        require(is_valid, "location_error", rule, names, _format_values(names))
        object.__setattr__(self, "location_error", tuple(names))

    def _normalize_compare_value(self) -> None:
        if (value := self.compare_value) is not None:
            is_valid = isinstance(value, str | Real | date) and bool(str(value).strip())
            _require(is_valid, "compare_value", "be a number, a time or a label", value)
            _require(self.compare is not None, "compare_value", "be used with a column to compare", value)
            object.__setattr__(self, "compare_value", str(value).strip())

    def _validate_redshift(self) -> None:
        redshift = self.redshift
        is_sky_slice = self.geometry == "sky" and len(self.columns) == 2
        value_text = f"{len(self.columns)} columns with geometry {self.geometry!r}"
        require(is_sky_slice, "redshift", "be used with two columns on the sky", self.columns, value_text)
        is_valid = isinstance(redshift, Real) and 0 < float(redshift) <= MAX_REDSHIFT
        require(is_valid, "redshift", f"be above 0 and at most {MAX_REDSHIFT:g}", redshift, repr(redshift))

    @property
    def axes(self) -> tuple[Any, ...]:
        """The fields that determine the coordinates of a point: `columns`, `geometry` and their `units`."""
        return self.columns, self.geometry, tuple(pair for pair in self.units if pair[0] in self.columns)

    def on_axes(self, columns: tuple[str, ...], geometry: str) -> Selection:
        """Return a copy with different coordinate columns or geometry.

        `crs`, `units`, `redshift`, `period`, `block_size` and `location_error` are kept only while the
        columns and the geometry that they refer to are unchanged.

        Parameters
        ----------
        columns : tuple[str, ...]
            The new coordinate columns.
        geometry : str
            The new geometry.

        Returns
        -------
        Selection
        """
        same_geometry = geometry == self.geometry
        same_plane = same_geometry and {*columns[:2]} == {*self.columns[:2]}
        same_unit = same_plane and (geometry != "sky" or len(columns) == len(self.columns))  # degrees, or Mpc
        same_box = same_geometry and (columns == self.columns or len(self.period or ()) == 1)
        location_error = self.location_error if same_geometry and columns == self.columns else ()
        return replace(
            self,
            location_error=location_error,
            columns=columns,
            geometry=geometry,
            block_size=self.block_size if same_unit else None,
            crs=self.crs if same_plane else None,
            units=tuple(
                pair for pair in self.units if same_geometry and pair[0] in (*columns, *location_error)
            ),
            redshift=self.redshift if same_geometry and len(columns) == 2 else None,
            period=self.period if same_box else None,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values."""
        values = asdict(self) | {"units": dict(self.units)}
        for fields in (values, *values["filters"]):
            fields |= {name: list(value) for name, value in fields.items() if isinstance(value, tuple)}
        return values

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Selection:
        """Build a selection from the output of `to_dict`.

        Parameters
        ----------
        values : dict[str, Any]
            Field values by name. Omitted fields take their defaults.

        Returns
        -------
        Selection
        """
        try:
            filters: Any = [
                (Match if "values" in fields else Range)(**fields) for fields in values.get("filters", ())
            ]
            return cls(**{**values, "filters": filters})
        except (TypeError, AttributeError) as error:
            raise ValueError(f"invalid selection fields ({error}): {values!r}") from error


def _require(condition: bool, parameter: str, rule: str, value: object) -> None:
    """Call `require`, showing `value` by its `repr`."""
    require(condition, parameter, rule, value, repr(value))


def _is_list_of(values: object, item_type: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(item, item_type) for item in values)


def _format_values(values: Iterable[object]) -> str:
    return ", ".join(map(repr, values)) or "an empty list"


def _normalize_unit_pairs(units: Any) -> tuple[tuple[str, str], ...]:
    """Convert a mapping or a sequence of (column, unit) pairs to a sorted tuple."""
    with suppress(TypeError, ValueError):
        if all(isinstance(text, str) and text for pair in dict(units).items() for text in pair):
            return tuple(sorted(dict(units).items()))
    raise ParameterError("units", "map column names to units", units, repr(units))
