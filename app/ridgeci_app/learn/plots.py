"""Plots and map layers that only the lessons use."""

from typing import NamedTuple

import numpy as np

from ridgeci_app.learn.measures import Measurements
from ridgeci_app.plots.base import LayeredPlot
from ridgeci_app.plots.inference import SupremaPlot
from ridgeci_core import Result
from ridgeci_core.frontend import Array
from ridgeci_core.maps import Palette, View


class _AnnotationLineStyle(NamedTuple):
    palette_field: str
    width: float
    opacity: float = 1
    dash: tuple[int, ...] = ()


_LINE_STYLES = {
    "unsmoothed_ridge": _AnnotationLineStyle("rho_set", 2, opacity=0.9),
    "generating_curve": _AnnotationLineStyle("rho_set", 1.6),
    "exact_ridge": _AnnotationLineStyle("truth", 3),
    "previous_replicates": _AnnotationLineStyle("lines", 1, opacity=0.35),
    "replicate": _AnnotationLineStyle("lines", 2.2),
    "tangent_axis": _AnnotationLineStyle("muted", 1.6, dash=(4, 3)),
    "normal_axis": _AnnotationLineStyle("rho_set", 2),
    "normal_gradient": _AnnotationLineStyle("truth", 5),
    "gradient": _AnnotationLineStyle("lines", 2.6),
}
_MARKER_STYLES = {"added_points": ("lines", 5), "probe_point": ("text", 8)}  # palette field, size
_MIN_COUNT_AXIS_LIMIT = 4  # so that the first few replicates do not fill the plot


class AnnotationLayers:
    """Layers on top of a map, each of which draws the measurement with its name.

    Parameters
    ----------
    plot : LayeredPlot
        The map to which the layers are added.
    """

    def __init__(self, plot: LayeredPlot) -> None:
        self._plot = plot
        plot.glyph_types |= dict.fromkeys(_LINE_STYLES, "line") | dict.fromkeys(_MARKER_STYLES, "dots")

    def draw_measurements(self, measurements: Measurements) -> None:
        """Draw the layers that `measurements` contains, and clear the rest."""
        for layer in (*_LINE_STYLES, *_MARKER_STYLES):
            self._plot.set_layer_points(layer, measurements.get(layer))

    def apply_palette(self, palette: Palette) -> None:
        """Apply the colors of `palette` to the layers."""
        for layer, style in _LINE_STYLES.items():
            color = getattr(palette, style.palette_field)
            self._plot.set_line_style(layer, color, style.width, style.opacity, style.dash)
        for layer, (palette_field, size) in _MARKER_STYLES.items():
            self._plot.set_layer_style(
                layer, fill_color=getattr(palette, palette_field), size=size, line_color=None
            )


class PartialSupremaPlot(SupremaPlot):
    """A histogram of the first suprema of a result, in the bins of the complete histogram."""

    def __init__(self) -> None:
        super().__init__("partial suprema")
        self.get_renderer("histogram").name = "partial_histogram"
        self.set_hidden_layers(["within", "threshold"])

    def draw_first_suprema(self, result: Result, count: int) -> None:
        """Draw the histogram, with a marker above the bin of the latest supremum.

        Parameters
        ----------
        result : Result
        count : int
            The number of replicates to include, at least 1.
        """
        self.draw_suprema(result)
        bins = self.get_renderer("histogram").data_source.data
        edges = np.r_[bins["left"], bins["right"][-1]]
        suprema = result.suprema[:count].clip(max=edges[-1])
        bin_counts = np.histogram(suprema, edges)[0].astype(float)
        y_max = 1.15 * max(bin_counts.max(), _MIN_COUNT_AXIS_LIMIT)
        latest_bin = np.histogram(suprema[-1:], edges)[0].argmax()
        bin_center = edges[latest_bin : latest_bin + 2].mean()
        self.set_layer_data("histogram", left=edges[:-1], right=edges[1:], top=bin_counts)
        self.set_layer_points("newest", [(bin_center, bin_counts[latest_bin] + 0.04 * y_max)])
        self.figure.y_range.end = y_max

    def apply_palette(self, palette: Palette) -> None:
        """Apply the colors of `palette` to the axes and layers."""
        super().apply_palette(palette)
        self.set_layer_style(
            "newest", marker="inverted_triangle", size=13, fill_color=palette.lines, line_color=None
        )


class AngularProfilePlot(LayeredPlot):
    """A quantity plotted against the angle around a ring.

    Parameters
    ----------
    name, description : str
        The figure's name and its accessible label.
    palette_field : str
        The field of `Palette` that gives the color.
    min_y_limit : float
        The y axis extends from zero to at least this value, so that different rings are comparable.
    """

    def __init__(self, name: str, description: str, palette_field: str, min_y_limit: float) -> None:
        self._area_layer = f"{name} area"
        self._line_layer = f"{name} line"
        super().__init__(name, description, {self._area_layer: "area", self._line_layer: "line"})
        self._palette_field = palette_field
        self._min_y_limit = min_y_limit
        self.figure.update(min_border_right=16, min_border_top=6)
        self.figure.xaxis.ticker = [0, 90, 180, 270, 360]
        self.figure.xaxis.major_label_overrides = {angle: f"{angle}°" for angle in range(0, 361, 90)}
        self.figure.yaxis.ticker.desired_num_ticks = 4

    def draw_profile(self, profile: Array) -> None:
        """Draw `profile`, whose (k, 2) rows hold an angle in degrees and a value."""
        self.set_layer_points(self._area_layer, np.r_[profile, [(360, 0), (0, 0)]])
        self.set_layer_points(self._line_layer, profile)
        self.set_ranges(View(0, 360, 0, max(self._min_y_limit, 1.05 * profile[:, 1].max())))

    def apply_palette(self, palette: Palette) -> None:
        """Apply the colors of `palette` to the axes and layers."""
        super().apply_palette(palette)
        color = getattr(palette, self._palette_field)
        self.set_layer_style(self._area_layer, fill_color=color, fill_alpha=0.3, line_color=None)
        self.set_layer_style(self._line_layer, line_color=color, line_width=2)
