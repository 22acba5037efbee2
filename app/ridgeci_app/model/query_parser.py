"""Parsing and validation of the URL queries that `query_format` writes."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, get_args, get_type_hints
from urllib.parse import parse_qs

import shapely

from ridgeci_app.model.display_query import (
    DISPLAY_KEYS,
    MAX_QUOTED_LENGTH,
    VALUE_SUBJECT,
    parse_display_value,
    parse_scalar,
    parse_vector,
)
from ridgeci_app.model.formatting import format_error, get_query_label
from ridgeci_app.model.navigation import Query
from ridgeci_app.model.projected_dataset import DatasetLoader
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.model.query_format import DATA_DEPENDENT_KEYS, QUERY_KEYS, SAVED_PIN, to_band_query
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.sources import SHARE_KEY_PREFIX, UPLOAD_KEY, DataSource, DataSpec, WindowSpec
from ridgeci_app.model.state import SETTING_NAMES, AnalysisState, BandSpec
from ridgeci_core import Settings
from ridgeci_core.frontend import require
from ridgeci_core.reading import GEOMETRIES, Selection, guess_selection

_FIELD_TYPES = get_type_hints(Selection) | get_type_hints(Settings)
_AUTOMATIC = "auto"  # None, for any optional number or flag
_MISSING_WINDOW_MESSAGE = (
    "A link cannot hold a window from a file, or a very detailed one. Set it again under Data."
)


@dataclass(frozen=True)
class ParsedQuery:
    """The `state` built from the valid values of a query, and a message for each invalid one."""

    state: AnalysisState
    errors: tuple[str, ...] = ()


class QueryParser:
    """Converts queries to states. It loads data to validate them, so it must run in a worker.

    Parameters
    ----------
    library : DatasetRegistry
        The sources that a query can name.
    load_dataset : DatasetLoader
    """

    def __init__(self, library: DatasetRegistry, load_dataset: DatasetLoader) -> None:
        self._library = library
        self._load_dataset = load_dataset

    def parse_query(self, query: Query, default_source: DataSource) -> ParsedQuery:
        """Build the state that `query` describes.

        Parameters
        ----------
        query : Query
            Non-empty values for a subset of `QUERY_KEYS`, in that order.
        default_source : DataSource
            The source to use if `query` has no valid "data".

        Returns
        -------
        ParsedQuery
        """
        errors = []
        source = default_source
        if "data" in query:
            key = query["data"][-1]
            try:
                source = self._library.load_source(key)
            except ValueError as error:
                if key.startswith(SHARE_KEY_PREFIX):
                    return ParsedQuery(AnalysisState.from_source(source), (str(error),))
                errors.append(_format_omission("data", error))
                query = {key: values for key, values in query.items() if key not in DATA_DEPENDENT_KEYS}
            query = {key: values for key, values in query.items() if key != "data"}
        state = _create_initial_state(source, query)
        with suppress(ValueError):
            return ParsedQuery(self._apply_all_keys(state, query), tuple(errors))
        for key in query:  # validate after each key, to identify the invalid ones
            try:
                state = self._validate_state(self._apply_key(state, key, query))
            except ValueError as error:
                errors.append(_format_omission(key, error))
        return ParsedQuery(state, tuple(errors))

    def _apply_all_keys(self, state: AnalysisState, query: Query) -> AnalysisState:
        for key in query:
            state = self._apply_key(state, key, query)
        return self._validate_state(state)

    def _validate_state(self, state: AnalysisState) -> AnalysisState:
        """Return `state` after checking it against its data. The pipeline reuses the cached results."""
        with suppress(PromptRequiredError):
            result = self._load_dataset(state.data).dataset.analysis.result(state.settings)
            if state.probe:
                result.evaluate(state.probe)
        return state

    def _apply_key(self, state: AnalysisState, key: str, query: Query) -> AnalysisState:
        text = query[key][-1]
        if key in SETTING_NAMES:
            return replace(state, settings=replace(state.settings, **{key: _parse_field(key, text)}))
        if key in DISPLAY_KEYS:
            return replace(state, **parse_display_value(key, text, state.hidden_layers))
        if key == "tolerance":
            return replace(state, tolerance=parse_scalar(text, float))
        if key == "pin":
            return replace(state, pin=self._parse_pin(state, text))
        return replace(state, data=self._apply_data_key(state.data, key, query))

    def _apply_data_key(self, spec: DataSpec, key: str, query: Query) -> DataSpec:
        text = query[key][-1]
        example = spec.source.example
        if key == "n":
            n = parse_scalar(text, int)
            return replace(spec, n=None if example is None or n == example.size else n)
        if key == "seed":
            return replace(spec, seed=parse_scalar(text, int) if example else 0)
        if key == "table":
            is_file = not (example or spec.source.is_saved_analysis)
            require(is_file, VALUE_SUBJECT, "refer to a data file", spec.source.title)
            return replace(spec, table=text)
        if key == "added":
            point_count = text.count(",") // 2 + 1
            coordinates = parse_vector(text, 2 * point_count)
            return replace(spec, added_points=tuple(zip(coordinates[::2], coordinates[1::2], strict=True)))
        if key == "window":
            return replace(spec, window=_parse_window(text, spec.source))
        if key == "column":
            geometry = next((name for name in query.get("geometry", ()) if name in GEOMETRIES), None)
            if geometry:
                return replace(spec, selection=Selection(tuple(query[key]), geometry))
            return replace(spec, selection=guess_selection(self._library.load_table(spec), query[key]))
        selection = spec.selection or self._load_dataset(spec).dataset.selection
        if key == "filter":
            changes = {"filters": list(map(_parse_filter, query[key]))}
        else:
            changes = {key: _parse_field(key, text)}
        return replace(spec, selection=Selection.from_dict(selection.to_dict() | changes))

    def _parse_pin(self, state: AnalysisState, text: str) -> BandSpec:
        if text == SAVED_PIN:
            pin = AnalysisState.from_source(state.data.source).pin
            if pin is None:
                raise ValueError(f"{state.data.source.title} has no saved pinned band.")
        else:
            pin = self._parse_pin_differences(state, text)
        selection = self._load_dataset(state.data).dataset.selection
        pinned_selection = self._load_dataset(pin.data).dataset.selection
        has_same_axes = selection.axes == pinned_selection.axes
        require(has_same_axes, "a pinned band", "be on the same columns", ", ".join(pinned_selection.columns))
        return pin

    def _parse_pin_differences(self, state: AnalysisState, text: str) -> BandSpec:
        """Return the band whose differences from `state` are the nested query `text`."""
        values = to_band_query(state.data, state.settings) | parse_qs(text, keep_blank_values=True)
        ignored_keys = ("data", "pin", "tolerance", *DISPLAY_KEYS)
        query = {
            key: values[key]
            for key in QUERY_KEYS
            if key not in ignored_keys and values.get(key, [""]) != [""]
        }
        pinned_state = self._apply_all_keys(_create_initial_state(state.data.source, query), query)
        return BandSpec(pinned_state.data, pinned_state.settings)


def _format_omission(key: str, error: ValueError) -> str:
    return f"The link's “{get_query_label(key)}” was left out: {format_error(error)}"


def _create_initial_state(source: DataSource, query: Query) -> AnalysisState:
    """Return the state to apply `query` to. A saved analysis keeps its selection unless `query` has one."""
    if "column" in query:
        return AnalysisState(DataSpec(source), lines=source.lines)
    return AnalysisState.from_source(source)


def _parse_field(name: str, text: str) -> Any:
    """Parse `text` according to the type of the field `name` of `Settings` or `Selection`."""
    field_type = _FIELD_TYPES[name]
    types = {field_type, *get_args(field_type)}
    if str in types or not types & {bool, int, float}:
        return json.loads(text) if "tuple" in str(field_type) else text
    if NoneType in types and text.lower() == _AUTOMATIC:
        return None
    if bool in types:
        return {"true": True, "false": False}.get(text.lower(), text)  # the dataclass rejects other text
    return parse_scalar(text, float if float in types else int)


def _parse_window(text: str, source: DataSource) -> WindowSpec:
    if text == UPLOAD_KEY:
        if source.initial_spec.window is None:
            raise ValueError(_MISSING_WINDOW_MESSAGE)
        return source.initial_spec.window
    window = shapely.from_wkt(text, on_invalid="ignore")
    require(window is not None, VALUE_SUBJECT, "be a polygon in WKT", text, repr(text[:MAX_QUOTED_LENGTH]))
    return window


def _parse_filter(text: str) -> dict[str, Any]:
    if text.startswith("{") and text.endswith("}"):
        return dict(json.loads(text))
    column, *bounds = text.rsplit("~", 2)
    require(len(bounds) == 2, "a filter", "be written column~low~high", text, repr(text))
    return {"column": column, "low": _parse_filter_bound(bounds[0]), "high": _parse_filter_bound(bounds[1])}


def _parse_filter_bound(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return text.strip() or None
