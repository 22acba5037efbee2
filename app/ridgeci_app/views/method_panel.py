"""The Method side tab."""

from dataclasses import replace
from functools import partial
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import FormField, StyledSelect, create_box

_DENSITY_FLOORS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_DEFAULT_FLOOR_VALUE = "usual"  # stands for None, which a menu displays as blank
_BANDWIDTH_MODE_LABELS = {"local": "Local bandwidth", "one": "One, as in the paper"}
_SELECTOR_NAMES = ("null_model", "statistic", "bootstrap", "target", "log_density")
"""The explorer's `Selector` parameters, which supply each menu's label, options and help."""


class MethodPanel(ExplorerView):
    """Controls for the settings that have no slider."""

    ERROR_FIELDS = ("adaptive", *_SELECTOR_NAMES, "density_floor", "rng")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        parameters = explorer.param
        self._floor_field = FormField(parameters.density_floor.label, self._set_density_floor, {})
        self._seed_field = FormField(
            parameters.rng.label, partial(explorer.analysis_controller.set_from_text, "rng")
        )
        self._bandwidth_mode_buttons = ButtonGroup(
            lambda key: explorer.analysis_controller.update_state(adaptive=key == "local"),
            variant="choices",
            label="Kind of bandwidth",
        )
        widgets: dict[str, Any] = {"adaptive": self._bandwidth_mode_buttons}
        widgets |= {
            name: StyledSelect.from_param(parameters[name], description=None) for name in _SELECTOR_NAMES
        }
        widgets |= {"density_floor": self._floor_field.widget, "rng": self._seed_field.widget}
        rows = [
            create_box(
                "tight",
                widget,
                FieldErrorView(explorer, name),
                TextBlock(text=parameters[name].doc, variant="small"),
            )
            for name, widget in widgets.items()
        ]
        self.layout = create_box("form roomy fill scroll", *rows)
        self.watch_parameters(
            self._update_controls, "adaptive", "bandwidth", "statistic", "density_floor", "rng", "error"
        )

    def _set_density_floor(self, value: Any) -> None:
        self.explorer.density_floor = None if value == _DEFAULT_FLOOR_VALUE else value

    def _update_controls(self) -> None:
        settings = self.explorer.settings
        self._bandwidth_mode_buttons.items = [
            {"key": key, "label": label, "pressed": (key == "local") == settings.local}
            for key, label in _BANDWIDTH_MODE_LABELS.items()
        ]
        floor = settings.density_floor
        default_floor = replace(settings, density_floor=None).floor
        default_label = f"The paper’s {default_floor:.0%}" if default_floor else "Wherever the data suffice"
        options: dict[str, Any] = {default_label: _DEFAULT_FLOOR_VALUE}
        options |= {f"{100 * fraction:g}%": fraction for fraction in sorted({*_DENSITY_FLOORS, floor or 0.0})}
        self._floor_field.set_value(_DEFAULT_FLOOR_VALUE if floor is None else floor, options=options)
        self._seed_field.set_value(str(self.explorer.rng))
