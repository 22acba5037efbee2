"""The query keys for the layers and the viewport. URLs and saved analyses store the same ones."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qs

import numpy as np

from ridgeci_app.model.navigation import Query
from ridgeci_core import ParameterError
from ridgeci_core.frontend import require
from ridgeci_core.maps import SWITCHABLE_LAYERS, Look, View, select_visible_layers
from ridgeci_core.writing import SavedAnalysis

DEFAULT_HIDDEN_LAYERS = frozenset(SWITCHABLE_LAYERS) - {"graph", *select_visible_layers(2)}
"""The layer "graph" is not among them: it appears when the catalogue is opened."""
VALUE_SUBJECT = "the value"
"""The parameter name in an error about a query's value. The label of its key precedes the message."""
MAX_QUOTED_LENGTH = 40
_OPT_IN_LAYERS = frozenset({"faint", "numbers", "bandwidth"})
"""The layers that are hidden unless "show" lists them. Every other is visible unless "hide" lists it."""
_RETIRED_LAYER = "possible_3d"  # older links and saved analyses list it; "possible" has replaced it
_SIDE_TAB_BY_LAYER = {"graph": "catalogue", "gap": "diagnostics"}


def parse_scalar[T: (int, float)](text: str, number_type: type[T]) -> T:
    """Convert `text` to `number_type`, or raise `ParameterError`."""
    try:
        return number_type(text)
    except ValueError:
        rule = "be a whole number" if number_type is int else "be a number"
        raise ParameterError(VALUE_SUBJECT, rule, text, repr(text)) from None


def parse_vector(text: str, length: int) -> tuple[float, ...]:
    """Convert `text` to `length` finite comma-separated numbers, or raise `ParameterError`."""
    values = tuple(parse_scalar(part, float) for part in text.split(","))
    is_valid = len(values) == length and np.isfinite(values).all()
    require(is_valid, VALUE_SUBJECT, f"be {length} numbers", text, repr(text[:MAX_QUOTED_LENGTH]))
    return values


def _parse_view(text: str) -> View:
    view = View(*parse_vector(text, 4))
    is_valid = view.width > 0 and view.height > 0
    require(is_valid, VALUE_SUBJECT, "be left, right, bottom and top", text, repr(text))
    return view


def _parse_slicing(text: str) -> tuple[float, ...]:
    length = text.count(",") + 1
    values = parse_vector(text, length if length in (1, 4) else 2)
    if length == 4:
        require(values[:2] != values[2:], "a section", "have two different ends", text, repr(text))
        return values
    require(values[0] in (0, 1, 2), VALUE_SUBJECT, "be an axis from 0 to 2 and a position", text, repr(text))
    return int(values[0]), *values[1:]


_VIEWPORT_PARSERS: dict[str, Callable[[str], tuple[float, ...]]] = {
    "probe": lambda text: parse_vector(text, 3 if text.count(",") == 2 else 2),
    "slicing": _parse_slicing,
    "view": _parse_view,
    "camera": lambda text: parse_vector(text, 2),
}
VIEWPORT_FIELDS = tuple(_VIEWPORT_PARSERS)
"""The fields of `AnalysisState` whose changes create no undo step. Each is also a query key."""
DISPLAY_KEYS = (*VIEWPORT_FIELDS, "hide", "show")
"""The keys of this module, in the order in which they are applied."""


def format_display_query(fields: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the `DISPLAY_KEYS` for `fields`, the values of an `AnalysisState` by name."""
    query = {name: [",".join(map(str, fields[name]))] for name in VIEWPORT_FIELDS if fields[name]}
    query["hide"] = [",".join(sorted(fields["hidden_layers"] - _OPT_IN_LAYERS))]
    if shown_layers := _OPT_IN_LAYERS - fields["hidden_layers"]:
        query["show"] = [",".join(sorted(shown_layers))]
    return query


def parse_display_value(key: str, text: str, hidden_layers: frozenset[str]) -> dict[str, Any]:
    """Return the field of `AnalysisState` that `text` sets, by name.

    Parameters
    ----------
    key : str
        One of `DISPLAY_KEYS`.
    text : str
    hidden_layers : frozenset of str
        The layers from which "show" removes its own.
    """
    if key in _VIEWPORT_PARSERS:
        return {key: _VIEWPORT_PARSERS[key](text)}
    layers = set(text.split(",")) - {"", _RETIRED_LAYER}
    rule = f"name layers among {', '.join(SWITCHABLE_LAYERS)}"
    require(layers <= set(SWITCHABLE_LAYERS), VALUE_SUBJECT, rule, text, text[:MAX_QUOTED_LENGTH])
    return {"hidden_layers": _OPT_IN_LAYERS | layers if key == "hide" else hidden_layers - layers}


def restore_display_fields(saved: SavedAnalysis) -> dict[str, Any]:
    """Return the layers and the viewport that `saved` opens with, as fields of `AnalysisState` by name."""
    query = _get_page_query(saved)
    fields: dict[str, Any] = {"hidden_layers": DEFAULT_HIDDEN_LAYERS}
    for key in DISPLAY_KEYS:
        if key in query:
            fields |= parse_display_value(key, query[key][-1], fields["hidden_layers"])
    return fields


def restore_side_tab(saved: SavedAnalysis) -> str | None:
    """Return the side tab that must be open for the map to look as saved, if there is one."""
    side_tab = _get_page_query(saved).get("side", [""])[-1]
    return side_tab if side_tab in _SIDE_TAB_BY_LAYER.values() else None


def _get_page_query(saved: SavedAnalysis) -> Query:
    if saved.page_state:
        return parse_qs(saved.page_state, keep_blank_values=True)
    return _convert_look(saved.look)


def _convert_look(look: Look) -> Query:
    """Return the query for the figure of an analysis that was saved outside the page."""
    shown_layers = set(look.show) - set(look.hide)
    fields = vars(look) | {
        "hidden_layers": (DEFAULT_HIDDEN_LAYERS - shown_layers).union(look.hide),
        "slicing": look.section if isinstance(look.section, tuple) else look.slicing,
    }
    side_tabs = [side_tab for layer, side_tab in _SIDE_TAB_BY_LAYER.items() if layer in shown_layers]
    return format_display_query(dict.fromkeys(VIEWPORT_FIELDS) | fields) | {"side": side_tabs or [""]}
