"""Actions on the settings, the layers and the pinned band."""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgeci_app.model.display_query import DEFAULT_HIDDEN_LAYERS
from ridgeci_app.model.formatting import LABELS, parse_number
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.state import DISPLAY_FIELDS
from ridgeci_app.model.store import StateStore
from ridgeci_core import Settings
from ridgeci_core.frontend import require


class AnalysisController:
    """Validates changes to settings and display fields, and requests them from `store`."""

    def __init__(self, store: StateStore, output_store: OutputStore) -> None:
        self._store = store
        self._output_store = output_store
        self._has_revealed_rho_set = False

    def update_state(self, *, continuous: bool = False, **changes: Any) -> None:
        """Request new values. An error is reported for the first name in `changes`, and is not raised.

        Parameters
        ----------
        continuous : bool
            Whether the change is part of a slider drag, which forms one undo step.
        **changes
            Values for fields of `Settings` or of `AnalysisState`.
        """
        field = next(iter(changes))
        changes |= self._get_implied_changes(changes)
        is_display_only = changes.keys() <= DISPLAY_FIELDS
        try:
            state = self._store.requested_state.with_changes(**changes)
            if is_display_only and changes.get("probe"):
                self._check_probe(changes["probe"])
        except ValueError as error:
            self._store.report_error(error, field)
            return
        if is_display_only:
            has_same_axes = self._output_store.current.has_same_axes(state.data)
            self._store.update_display(changes, committed_only=not has_same_axes)
        else:
            self._store.propose(state, field, continuous=continuous)

    def set_from_text(self, name: str, text: str) -> None:
        """Set the numeric setting or state field `name` from typed `text`. Blank text sets the default."""
        default = getattr(Settings(), name, None)
        try:
            value = parse_number(text, LABELS[name], isinstance(default, int)) if text.strip() else default
        except ValueError as error:
            self._store.report_error(error, name)
        else:
            self.update_state(continuous=False, **{name: value})

    def reset_settings(self) -> None:
        """Restore the default settings and layers. The data, `ridge_dim` and the view are kept."""
        settings = Settings(ridge_dim=self._store.requested_state.settings.ridge_dim)
        self.update_state(
            settings=settings, pin=None, probe=None, slicing=None, hidden_layers=DEFAULT_HIDDEN_LAYERS
        )

    def toggle_layer(self, layer: str) -> None:
        """Show `layer` if it is hidden, and otherwise hide it."""
        self.update_state(hidden_layers=self._store.committed_state.hidden_layers ^ {layer})

    def toggle_pin(self) -> None:
        """Pin the displayed band for comparison, or remove the pin if there is one."""
        state = self._store.committed_state
        outputs = self._output_store.current
        band = None if state.pin else outputs.band
        with self._output_store.batch_changes():
            self._output_store.set_outputs(replace(outputs, pinned_band=band))
            self.update_state(pin=band.spec if band else None, hidden_layers=state.hidden_layers - {"pinned"})

    def _get_implied_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        state = self._store.requested_state
        if changes.keys() == {"rho_n"} and not self._has_revealed_rho_set:
            self._has_revealed_rho_set = True  # only the first change shows the layer that it affects
            return {"hidden_layers": state.hidden_layers - {"rho_set"}}
        if "bandwidth" in changes and not changes.keys() & {"adaptive", "settings", "statistic"}:
            return {"adaptive": _preserve_adaptivity(state.settings, automatic=changes["bandwidth"] is None)}
        return {}

    def _check_probe(self, probe: tuple[float, ...]) -> None:
        if fit := self._output_store.current.fit:
            geometry = fit.result.geometry
            require(
                len(probe) == geometry.dim, "the cut's location", f"have {geometry.dim} coordinates", probe
            )
            geometry.embed_coordinates(
                np.array([probe], float)
            )  # raises for coordinates that are off the globe


def _preserve_adaptivity(settings: Settings, *, automatic: bool) -> bool | None:
    """Return the `adaptive` that keeps the bandwidth local or global when it becomes automatic or fixed."""
    is_local_by_default = replace(settings, adaptive=None, bandwidth=None if automatic else 1.0).local
    return None if is_local_by_default == settings.local else settings.local
