"""Serialization of a state as a URL query. A value can name a registered source, but never a file path.

Fields of `Settings` and `Selection` are written and parsed by type, so a new field needs no code here.
"""

import json
from dataclasses import fields
from typing import Any
from urllib.parse import urlencode

import shapely

from ridgeci_app.model.display_query import DISPLAY_KEYS, VIEWPORT_FIELDS, format_display_query
from ridgeci_app.model.navigation import Query
from ridgeci_app.model.sources import UPLOAD_KEY, DataSpec, UploadedWindow
from ridgeci_app.model.state import SETTING_NAMES, AnalysisState
from ridgeci_core import Settings
from ridgeci_core.reading import Selection

_SELECTION_DEFAULTS = {
    field.name: field.default
    for field in fields(Selection)
    if field.name not in ("columns", "geometry", "filters")
}
_ROW_KEYS = ("table", "column", "geometry", "filter", *_SELECTION_DEFAULTS, "window")
DATA_DEPENDENT_KEYS = (*_ROW_KEYS, "bandwidth", "ridge_dim", "tolerance", *VIEWPORT_FIELDS, "pin")
"""The keys whose values are meaningless for other data."""
QUERY_KEYS = (
    *("data", "n", "seed", "added"),
    *_ROW_KEYS,
    *SETTING_NAMES,
    "tolerance",
    *DISPLAY_KEYS,
    "pin",
)
"""All keys that describe a state, in the order in which they are applied."""
FILE_KEYS = ("file", "digest")
"""The keys that identify an upload: its name, and a hash of its contents."""
SAVED_PIN = "saved"
"""The value of "pin" for the band that is pinned in the saved analysis."""
_MAX_WINDOW_LENGTH = 3000  # in characters; servers reject much longer URLs


def to_query(state: AnalysisState) -> Query:
    """Return the query that reproduces `state`, except for its `list_omitted_parts`."""
    source = state.data.source
    if source.is_shared and state == AnalysisState.from_source(source):
        return {"data": [source.key]}
    band_query = to_band_query(state.data, state.settings)
    file_query = {"file": [source.title], "digest": [source.digest]} if source.digest else {}
    query = {"data": [source.key]} | file_query | band_query | format_display_query(vars(state))
    if state.tolerance:
        query["tolerance"] = [_format_value(state.tolerance)]
    if state.pin and state.pin == AnalysisState.from_source(source).pin:
        query["pin"] = [SAVED_PIN]
    elif state.pin:  # a nested query of the differences, in which an empty value removes its key
        pin_query = to_band_query(*state.pin)
        differences = {
            key: pin_query.get(key, [""])
            for key in band_query | pin_query
            if pin_query.get(key) != band_query.get(key)
        }
        query["pin"] = [encode_query(differences)]
    return query


def to_band_query(spec: DataSpec, settings: Settings) -> dict[str, list[str]]:
    """Return the part of a query that describes `spec` and `settings`. Values of None are omitted."""
    values: dict[str, Any] = {"data": spec.source.key, "table": spec.table}
    if example := spec.source.example:
        values |= {"n": spec.n or example.size, "seed": spec.seed}
        values["added"] = ",".join(_format_value(x) for point in spec.added_points for x in point) or None
    if selection := spec.selection:
        serialized = selection.to_dict()
        values |= {"column": list(selection.columns), "geometry": selection.geometry}
        values["filter"] = [_format_filter(row_filter) for row_filter in serialized["filters"]] or None
        for name, default in _SELECTION_DEFAULTS.items():
            values[name] = None if getattr(selection, name) == default else _format_value(serialized[name])
    values["window"] = _format_window(spec)
    values |= {name: getattr(settings, name) for name in SETTING_NAMES}
    return {
        key: value if isinstance(value, list) else [_format_value(value)]
        for key, value in values.items()
        if value is not None
    }


def encode_query(query: Query) -> str:
    """Return `query` as a percent-encoded string, without the leading question mark."""
    return urlencode(query, doseq=True, safe=",~")


def list_omitted_parts(state: AnalysisState) -> list[str]:
    """Return which of "data", "window" and "lines" the query for `state` cannot contain."""
    spec = state.data
    is_omitted = {
        "data": spec.source.key == UPLOAD_KEY,
        "window": _format_window(spec) == UPLOAD_KEY and spec.window != spec.source.initial_spec.window,
        "lines": bool(state.lines) and state.lines != spec.source.lines,
    }
    return [name for name in is_omitted if is_omitted[name]]


def _format_filter(row_filter: dict[str, Any]) -> str:
    """Return a range filter as column~low~high, and any other filter as JSON."""
    if row_filter.keys() == {"column", "low", "high"}:
        return "~".join(_format_value(row_filter[key]) for key in ("column", "low", "high"))
    return _format_value(row_filter)


def _format_value(value: Any) -> str:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, separators=(",", ":"))
    return "" if value is None else str(value)


def _format_window(spec: DataSpec) -> str | None:
    """Return the window as WKT, or `UPLOAD_KEY` if it came from a file or is too long."""
    if spec.window is None:
        return None
    if isinstance(spec.window, UploadedWindow):
        return UPLOAD_KEY
    text = shapely.to_wkt(spec.window, rounding_precision=-1).replace(", ", ",")
    return text if len(text) <= _MAX_WINDOW_LENGTH else UPLOAD_KEY
