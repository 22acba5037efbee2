"""The sliders of `bandwidth`, `rho_n`, `alpha` and `n_boot`."""

from functools import partial
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import Slider
from ridgeci_app.widgets.layout import create_box
from ridgeci_core.frontend import STATISTICS

_BANDWIDTH_RANGE_FACTOR = 6  # the slider spans from h / factor to h * factor
_LOCAL_BANDWIDTH_HELP = "The median of the local ones. It scales all."
SLIDER_OPTIONS: dict[str, dict[str, Any]] = {
    "bandwidth": {"log_scale": True, "has_auto_button": True, "start": 0.1},
    "rho_n": {},
    "alpha": {"log_scale": True, "significant_digits": 2},
    "n_boot": {"log_scale": True, "significant_digits": 2},
}
"""Widget options by setting. Labels, help and bounds come from the explorer's parameter of that name."""


class SettingSliders(ExplorerView):
    """One slider for each key of `SLIDER_OPTIONS`.

    Attributes
    ----------
    sliders : dict
        The slider widgets, by setting name.
    """

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._bandwidth_range_data: ProjectedDataset | None = None
        """The data for which the range of the bandwidth slider was last set."""
        self.sliders = {
            name: Slider.from_param(
                explorer.param[name],
                on_text_input=partial(explorer.analysis_controller.set_from_text, name),
                **options,
            )
            for name, options in SLIDER_OPTIONS.items()
        }
        self.layout = create_box("sliders", *self.sliders.values())
        self.watch_parameters(self._update_rho_n_slider, "statistic", "band")
        self.watch_parameters(self._update_bandwidth_slider, "fit")
        self.watch_parameters(self._update_errors, "error")
        self.watch_parameters(self._update_help, "adaptive", "bandwidth", "statistic", "alpha", "n_boot")

    def _update_help(self) -> None:
        settings = self.explorer.settings
        parameters = self.explorer.param
        self.sliders["bandwidth"].description = (
            _LOCAL_BANDWIDTH_HELP if settings.local else parameters.bandwidth.doc
        )
        self.sliders["n_boot"].description = (
            f"{settings.replicates:,} are drawn: so small a risk α needs them."
            if settings.replicates > settings.n_boot
            else parameters.n_boot.doc
        )

    def _update_errors(self) -> None:
        for name, slider in self.sliders.items():
            slider.error = self.explorer.error if self.explorer.error_field == name else ""

    def _update_rho_n_slider(self) -> None:
        statistic = STATISTICS[self.explorer.statistic]
        params: dict[str, Any] = {
            "auto_value": statistic.default_rho_n,
            "unit": "s.e." if statistic.is_in_standard_errors else "",
        }
        if band := self.explorer.band:
            # Rounded down, because a `rho_n` above `max_rho` reruns the bootstrap.
            params["end"] = _round_down(band.result.stages.resampling.max_rho)
        self.sliders["rho_n"].param.update(params)

    def _update_bandwidth_slider(self) -> None:
        fit = self.explorer.fit
        if not fit:
            return
        h = fit.result.bandwidth
        unit = fit.result.geometry.unit
        slider = self.sliders["bandwidth"]
        params = {"auto_value": h, "unit": "°" if unit == "deg" else unit}
        is_automatic = fit.result.settings.bandwidth is None
        is_new_data = fit.projected_data is not self._bandwidth_range_data
        is_in_range = slider.start * 0.99 <= h <= slider.end * 1.01
        if (is_new_data and (is_automatic or not self._bandwidth_range_data)) or not is_in_range:
            self._bandwidth_range_data = fit.projected_data
            params |= {"start": h / _BANDWIDTH_RANGE_FACTOR, "end": h * _BANDWIDTH_RANGE_FACTOR}
        slider.param.update(params)


def _round_down(value: float) -> float:
    """Return a number with three significant digits that is close to `value` and does not exceed it."""
    rounded = float(f"{value:.3g}")
    return rounded if rounded <= value else float(f"{value * 0.995:.3g}")
