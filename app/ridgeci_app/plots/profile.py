"""The plot of a binned density profile, with the confidence interval of each bin."""

from typing import Any

import numpy as np
from bokeh.models import FixedTicker, PlainText

from ridgeci_app.plots.base import LayeredPlot
from ridgeci_core.frontend import Array, Profile
from ridgeci_core.maps import Palette, View

_HEIGHT_PIXELS = 140
_MAX_TICK_COUNT = 6
# The axis ends at this multiple of the highest density, since a bin of tiny volume has a huge upper bound.
_MAX_UPPER_BOUND_RATIO = 2.0


class ProfilePlot(LayeredPlot):
    """A step plot of a profile's density over its confidence intervals.

    Parameters
    ----------
    name : str
        The name of the Bokeh model, and the prefix of its layers' names.
    description : str
        The accessible name.
    log_scale : bool, default False
        Whether both axes are logarithmic.
    """

    def __init__(self, name: str, description: str, *, log_scale: bool = False) -> None:
        self._interval_layer = f"{name} interval"
        self._density_layer = f"{name} density"
        self._log_scale = log_scale
        super().__init__(name, description, {self._interval_layer: "area", self._density_layer: "line"})
        self.pane.param.update(sizing_mode="stretch_width", height=_HEIGHT_PIXELS)
        self.figure.update(min_border_right=10, min_border_top=6)
        for axis in self.figure.axis:
            axis.ticker.desired_num_ticks = 4

    def draw_profile(self, profile: Profile | None, x_label: str = "") -> None:
        """Draw `profile`, and fit the axes to it.

        Parameters
        ----------
        profile : Profile or None
            The plot is cleared if this is None or has no positive density.
        x_label : str, optional
            The label of the distance axis.
        """
        if profile is None or not (profile.density > 0).any():
            self.clear_layer(self._interval_layer)
            self.clear_layer(self._density_layer)
            return
        edges = profile.edges
        heights = np.array([profile.density, profile.low, profile.high])
        bottom = 0.0
        top = 1.05 * min(np.nanmax(profile.high), _MAX_UPPER_BOUND_RATIO * np.nanmax(profile.density))
        if self._log_scale:
            min_height = profile.density[profile.density > 0].min() / 2
            # The first edge is zero, so extrapolate one from the next two.
            edges = np.log10(np.r_[edges[1] ** 2 / edges[2], edges[1:]])
            heights = np.log10(np.maximum(heights, min_height))
            bottom = np.log10(min_height)
            top = np.log10(1.2 * top)
            _set_log_ticks(self.figure.xaxis[0], edges[0], edges[-1])
            _set_log_ticks(self.figure.yaxis[0], bottom, top)
        x = np.repeat(edges, 2)[1:-1]
        density, low, high = np.repeat(heights, 2, axis=1)
        outline_y = np.nan_to_num(np.r_[low, high[::-1]], nan=bottom)
        self.set_layer_points(self._interval_layer, np.c_[np.r_[x, x[::-1]], outline_y])
        self.set_layer_points(self._density_layer, np.c_[x, density])
        self.set_ranges(View(edges[0], edges[-1], bottom, top))
        if getattr(self.figure.xaxis[0].axis_label, "text", "") != x_label:
            self.figure.xaxis.axis_label = PlainText(text=x_label)

    def apply_palette(self, palette: Palette) -> None:
        """Style the axes, the intervals and the density with `palette`."""
        super().apply_palette(palette)
        self.figure.xaxis.update(axis_label_text_color=palette.muted, axis_label_text_font_size="0.78rem")
        self.set_layer_style(self._interval_layer, fill_color=palette.band, fill_alpha=0.28, line_color=None)
        self.set_line_style(self._density_layer, palette.ridge, 1.5)


def _set_log_ticks(axis: Any, low: float, high: float) -> None:
    """Label `axis`, whose base-10 logarithms span `low` to `high`, with as many round numbers as fit."""
    decades = np.arange(np.floor(low), high)
    ticks: Array = decades
    for mantissas in ((1, 2, 5), (1, 3), (1,)):
        ticks = (decades[:, None] + np.log10(mantissas)).ravel()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) <= _MAX_TICK_COUNT:
            break
    stride = 1 + len(ticks) // (_MAX_TICK_COUNT + 1)
    positions = ticks[::stride].round(6).tolist()
    labels = {position: f"{float(f'{10**position:.1g}'):,g}" for position in positions}
    axis.update(ticker=FixedTicker(ticks=positions), major_label_overrides=labels)
