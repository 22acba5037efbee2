"""The immutable state of an analysis, from which the URL and every export are derived."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from ridgeci_app.model.display_query import DEFAULT_HIDDEN_LAYERS, VIEWPORT_FIELDS
from ridgeci_app.model.sources import DataSource, DataSpec
from ridgeci_core import Settings
from ridgeci_core.frontend import Array, require
from ridgeci_core.maps import SWITCHABLE_LAYERS, View

__all__ = [
    "DEFAULT_HIDDEN_LAYERS",
    "DISPLAY_FIELDS",
    "LAYER_NAMES",
    "SETTING_NAMES",
    "STATE_FIELDS",
    "AnalysisState",
    "BandSpec",
]

LAYER_NAMES = SWITCHABLE_LAYERS
SETTING_NAMES = tuple(setting.name for setting in fields(Settings))


class ReferenceLines(tuple[Array, ...]):
    """The user's polylines, each of shape (k, 2). Equality compares the arrays by identity."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple) and list(map(id, self)) == list(map(id, other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = None  # type: ignore[assignment]


class BandSpec(NamedTuple):
    """The data and settings that determine a confidence band."""

    data: DataSpec
    settings: Settings


@dataclass(frozen=True)
class AnalysisState:
    """All of the user's inputs to one analysis.

    Construction validates what does not depend on the data. The pipeline validates the rest.

    Attributes
    ----------
    data : DataSpec
    settings : Settings
    lines : tuple of ndarray of shape (k, 2)
        Reference lines to compare with the band.
    hidden_layers : frozenset of str
        A subset of `LAYER_NAMES`.
    pin : BandSpec, optional
        A second band, outlined for comparison.
    probe : tuple of float, optional
        The coordinates near which to cut across the ridge.
    slicing : tuple of float, optional
        In three dimensions: `(axis,)` to project along an axis, `(axis, position)` for a slice, or the four
        coordinates of the end points of a vertical section.
    view : View, optional
        The extent of the map, if the user has changed it.
    camera : tuple of float, optional
        The azimuth and elevation of the 3-D view, if the user has rotated it.
    tolerance : float, optional
        The distance within which a filament matches one of `lines`. The default is automatic.
    """

    data: DataSpec
    settings: Settings = field(default_factory=Settings)
    lines: tuple[Array, ...] = ()
    hidden_layers: frozenset[str] = DEFAULT_HIDDEN_LAYERS
    pin: BandSpec | None = None
    probe: tuple[float, ...] | None = None
    slicing: tuple[float, ...] | None = None
    view: View | None = None
    camera: tuple[float, ...] | None = None
    tolerance: float | None = None

    def __post_init__(self) -> None:
        unknown_layers = ", ".join(sorted(self.hidden_layers - set(LAYER_NAMES)))
        layer_rule = f"name layers among {', '.join(LAYER_NAMES)}"
        require(not unknown_layers, "hidden_layers", layer_rule, unknown_layers)
        tolerance = self.tolerance
        require(tolerance is None or 0 < tolerance < math.inf, "tolerance", "be a positive number", tolerance)
        if not isinstance(self.lines, ReferenceLines):
            object.__setattr__(self, "lines", ReferenceLines(self.lines))

    @classmethod
    def from_source(cls, source: DataSource) -> AnalysisState:
        """Return the state that `source` opens with: the saved one, or else the defaults."""
        state = cls(source.initial_spec, source.settings or Settings(), source.lines)
        if not (saved := source.saved):
            return state
        pin = BandSpec(source.pin_spec, saved.pin.settings) if saved.pin and source.pin_spec else None
        return replace(state, pin=pin, tolerance=saved.dataset.tolerance, **source.display_fields)

    @property
    def analysis_inputs(self) -> tuple[DataSpec, Settings, tuple[Array, ...]]:
        """The fields that the pipeline must validate. The others only affect the display."""
        return self.data, self.settings, self.lines

    def with_viewport(self, state: AnalysisState) -> AnalysisState:
        """Return a copy with the `VIEWPORT_FIELDS` of `state`."""
        return replace(self, **{name: getattr(state, name) for name in VIEWPORT_FIELDS})

    def with_changes(self, **changes: Any) -> AnalysisState:
        """Return a copy with `changes` applied to fields of this class or of its `settings`."""
        setting_changes = {name: changes.pop(name) for name in SETTING_NAMES if name in changes}
        if setting_changes:
            settings = changes.get("settings", self.settings)
            if setting_changes.get("statistic", settings.statistic) != settings.statistic:
                setting_changes.setdefault("rho_n", None)  # its unit depends on the statistic
            changes["settings"] = replace(settings, **setting_changes)
        return replace(self, **changes)

    def with_new_data(self, spec: DataSpec) -> AnalysisState:
        """Return a copy for `spec`, with every value reset that depends on the old coordinates or units."""
        resets: dict[str, Any] = dict.fromkeys(("bandwidth", "pin", "tolerance", *VIEWPORT_FIELDS))
        if not self.settings.kind.is_in_standard_errors:
            resets["rho_n"] = None
        if spec.source is not self.data.source:
            initial_state = AnalysisState.from_source(spec.source)
            resets |= {"lines": initial_state.lines, "ridge_dim": initial_state.settings.ridge_dim}
        if spec.selection and len(spec.selection.columns) == 2:
            resets["ridge_dim"] = 1
        return self.with_changes(data=spec, **resets)


STATE_FIELDS = tuple(state_field.name for state_field in fields(AnalysisState))
DISPLAY_FIELDS = frozenset(STATE_FIELDS) - {"data", "settings", "lines"}
"""The fields outside `analysis_inputs`, whose changes take effect immediately."""
