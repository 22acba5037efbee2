"""The sampling distribution of the supremum, plotted over its bootstrap estimate (Theorems 11 and 14)."""

from collections.abc import Sequence

import numpy as np

from ridgeci_app.lab.snapshot import LabTrial
from ridgeci_app.plots.base import LayeredPlot
from ridgeci_core.frontend import compute_upper_quantile
from ridgeci_core.maps import Palette, View

_BIN_COUNT = 42
_TRUE_BIN_STRIDE = 3  # bootstrap bins per bin of the true suprema
_MAX_POOLED_SUPREMA = 50_000  # enough for a smooth histogram
_MIN_TRIALS_FOR_HISTOGRAM = 20
_LAYER_KINDS = {
    "bootstrap_histogram": "bars",
    "true_histogram": "line",
    "quantile": "line",
    "rug": "line",
    "selected_trial": "dots",
}


class DistributionPlot(LayeredPlot):
    """Unit-area histograms of the true and the bootstrap suprema. The last bin includes outliers."""

    def __init__(self) -> None:
        super().__init__("distributions", "The true supremum's histogram over the bootstrap's", _LAYER_KINDS)
        self.figure.yaxis.visible = False
        self.figure.update(min_border_left=8, min_border_right=8)
        self.figure.xaxis.ticker.desired_num_ticks = 5

    def draw_trials(self, trials: Sequence[LabTrial], alpha: float, selected_trial: LabTrial | None) -> None:
        """Draw the histograms, and a rug of the true suprema.

        Parameters
        ----------
        trials : sequence of Trial or of BandTrial
            The plot is cleared if none has a score.
        alpha : float
            The upper tail probability of the marked bootstrap quantile.
        selected_trial : Trial, BandTrial or None
            The trial to highlight in the rug.
        """
        scores = [score for trial in trials for score in trial.scores]
        if not scores:
            for layer in self.glyph_types:
                self.clear_layer(layer)
            return
        pooled_suprema = np.concatenate(
            [score.suprema[: _MAX_POOLED_SUPREMA // len(scores)] for score in scores]
        )
        true_suprema = np.array([score.true_supremum for score in scores])
        quantile = compute_upper_quantile(pooled_suprema, alpha)

        low = min(pooled_suprema.min(), true_suprema.min())
        bootstrap_high = max(np.quantile(pooled_suprema, 0.995), quantile)
        high = np.clip(true_suprema.max(), bootstrap_high, 3 * bootstrap_high)
        edges = np.linspace(low, high if high > low else low + 1, _BIN_COUNT + 1)
        true_suprema = true_suprema.clip(max=edges[-1])
        densities = np.histogram(pooled_suprema.clip(max=edges[-1]), edges, density=True)[0]
        max_density = densities.max()
        true_outline = None
        if len(true_suprema) >= _MIN_TRIALS_FOR_HISTOGRAM:
            true_densities, true_edges = np.histogram(true_suprema, edges[::_TRUE_BIN_STRIDE], density=True)
            max_density = max(max_density, true_densities.max())
            true_outline = np.c_[true_edges.repeat(2), np.r_[0, true_densities.repeat(2), 0]]

        y_max = 1.08 * max_density
        self.set_layer_data("bootstrap_histogram", left=edges[:-1], right=edges[1:], top=densities)
        self.set_layer_points("true_histogram", true_outline)
        self.set_layer_points("quantile", [(quantile, 0), (quantile, y_max)])
        tick_y = [-0.1 * max_density, -0.02 * max_density, np.nan]
        self.set_layer_points("rug", np.c_[true_suprema.repeat(3), np.tile(tick_y, len(true_suprema))])
        marker = None
        if selected_trial and selected_trial.scores:
            marker = [
                (min(score.true_supremum, edges[-1]), -0.06 * max_density) for score in selected_trial.scores
            ]
        self.set_layer_points("selected_trial", marker)
        view = View(edges[0], edges[-1], 0, 1).scale_extent(1.08)
        self.set_ranges(view._replace(bottom=-0.12 * max_density, top=y_max))

    def apply_palette(self, palette: Palette) -> None:
        """Apply the colors of `palette` to the axes and layers."""
        super().apply_palette(palette)
        self.set_layer_style(
            "bootstrap_histogram", fill_color=palette.band, fill_alpha=0.55, line_color=palette.background
        )
        self.set_layer_style("true_histogram", line_color=palette.truth, line_width=2.2)
        self.set_layer_style("quantile", line_color=palette.text, line_width=1.5, line_dash=[4, 3])
        self.set_layer_style("rug", line_color=palette.truth, line_width=1, line_alpha=0.6)
        self.set_layer_style(
            "selected_trial",
            marker="circle",
            size=10,
            fill_color=palette.truth,
            line_color=palette.background,
        )
