"""The panels of the straightened view as HoloViews elements, for both the page and the exported figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import holoviews as hv
import numpy as np

from ridgeci_app.plots.value_scales import ValueScale, build_value_scale
from ridgeci_core.frontend import Array, format_count, format_level
from ridgeci_core.maps import Palette
from ridgeci_core.writing import BinnedColumn, StraightenedView

type Backend = Literal["bokeh", "matplotlib"]
type _Range = tuple[float, float]

POINTS_GROUP = "Rows"
"""The HoloViews group of the element that has one marker for each of `ViewPanel.rows`."""
MAX_MARKER_COUNTS = {"bokeh": 5000, "matplotlib": 100_000}
"""The most markers in a panel. Means and selections always use all rows."""
_INTERVAL_OPACITY = 0.3
# The axis ends at this multiple of the highest estimate, since an interval can be huge where data are few.
_MAX_UPPER_BOUND_RATIO = 1.6
_MIN_DISTANCE_QUANTILE = 0.005  # where the logarithmic axis starts


@dataclass(frozen=True, eq=False)
class ViewPanel:
    """One plot of the straightened view.

    Attributes
    ----------
    name : str
        "offset", "column", "shift", "density" or "scatter".
    overlay : holoviews.Overlay
        The elements, with the options of one backend.
    relative_height : float
    rows : ndarray
        The index among the selected rows of each marker.
    color_scale : ValueScale, optional
        The key to the panel's colors.
    """

    name: str
    overlay: Any
    relative_height: float
    rows: Array
    color_scale: ValueScale | None = None


def build_panels(view: StraightenedView, palette: Palette, backend: Backend) -> list[ViewPanel]:
    """Return the panels of `view` from top to bottom. Only the last on each horizontal axis labels it.

    Parameters
    ----------
    view : StraightenedView
    palette : Palette
    backend : {"bokeh", "matplotlib"}
        The HoloViews backend whose options are set. It must be loaded.

    Returns
    -------
    list of ViewPanel
    """
    builder = _PanelBuilder(view, palette, backend)
    panels = builder.build_path_panels() if view.path else []
    if binned := view.binned_column:
        index = 1 if binned.against == "arc_length" else len(panels)
        panels.insert(index, builder.build_column_panel(binned))
    return panels


def describe_view(view: StraightenedView, backend: Backend) -> str:
    """Return the key to the marks of `view`, as `backend` draws them."""
    level = format_level(view.alpha)
    sentences = []
    row_count = 0
    if view.path:
        row_count = int(np.isfinite(view.arc_length).sum())
        sentences.append(f"{format_count(row_count, 'point')}, with the {level} band and intervals.")
        if gaps := view.path.gaps:
            sentences.append(f"Grey stripes: {format_count(len(gaps), 'gap')}.")
        if view.comparison:
            sentences.append("The shift is the second sample minus the first.")
    if binned := view.binned_column:
        row_count = max(row_count, int(np.isfinite(binned.coordinates).sum()))
        statistic = "shares" if binned.column.kind == "category" else "means"
        sentences.append(f"Bars: {level} intervals of binned {statistic}.")
    if row_count > MAX_MARKER_COUNTS[backend]:
        sentences.append(f"At most {MAX_MARKER_COUNTS[backend]:,} points are drawn, chosen at random.")
    return " ".join(sentences)


class _PanelBuilder:
    """Creates the elements. Dimensions have fixed names, and a column's name appears only in labels."""

    def __init__(self, view: StraightenedView, palette: Palette, backend: Backend) -> None:
        self._view = view
        self._palette = palette
        self._backend = backend
        self._color_scale = None
        if view.color:
            is_shown = np.isfinite(view.arc_length) if view.path else np.isfinite(view.offset)
            self._color_scale = build_value_scale(view.color, is_shown, palette, trims_outliers=True)

    def build_path_panels(self) -> list[ViewPanel]:
        """Return the panels that need no column."""
        view = self._view
        path = view.path
        assert path
        centerline = path.centerline
        arc_length = centerline.arc_length
        zeros = np.zeros(len(arc_length))
        rows = self._sample_rows(np.isfinite(view.arc_length))
        lower_edge = -centerline.half_width if view.is_signed else zeros
        elements = [
            self._create_points(view.arc_length, view.offset, rows),
            *self._create_estimate(arc_length, zeros, lower_edge, centerline.half_width),
        ]
        y_range = (-view.offset_limit if view.is_signed else 0, view.offset_limit)
        overlay = self._overlay_along_path(elements, self._append_unit("offset"), y_range)
        panels = [ViewPanel("offset", overlay, 1.8, rows, self._color_scale)]

        estimates = {
            "density": (centerline.linear_density, *path.linear_density_interval),
            "scatter": (centerline.scatter, *path.scatter_interval),
        }
        if (comparison := view.comparison) and np.isfinite(shift := comparison.shift).any():
            bounds = shift - comparison.half_width, shift + comparison.half_width
            estimates = {"shift": (shift, *bounds)} | estimates
        for name, (values, low, high) in estimates.items():
            elements = self._create_estimate(arc_length, values, low, high)
            top = 1.05 * min(np.nanmax(high), _MAX_UPPER_BOUND_RATIO * np.nanmax(values))
            bottom = 0.0
            if name == "shift":
                top = 1.2 * np.nanquantile(np.maximum(-low, high), 0.9)
                bottom = -top if view.is_signed else 0.0
                elements.append(self._create_line(arc_length, zeros, self._palette.muted, 0.6))
            label = f"points / {view.unit or 'unit'}" if name == "density" else self._append_unit(name)
            overlay = self._overlay_along_path(elements, label, (bottom, top), labels_x=name == "scatter")
            panels.append(ViewPanel(name, overlay, 1.0, rows[:0]))
        return panels

    def build_column_panel(self, binned: BinnedColumn) -> ViewPanel:
        """Return the panel of a column's values and means, or of the shares of its categories."""
        column = binned.column
        is_shown = np.isfinite(binned.coordinates) & np.isfinite(column.values)
        scale = build_value_scale(column, is_shown, self._palette)
        options: dict[str, Any] = {}
        color_scale: ValueScale | None
        if column.kind == "category":
            rows = np.zeros(0, int)
            elements = []
            colors: Sequence[str] = scale.colors
            label, y_range, color_scale = "share of points", (-0.03, 1.03), scale
        else:
            rows = self._sample_rows(is_shown)
            elements = [self._create_points(binned.coordinates, column.values, rows)]
            colors = [self._palette.text]
            margin = 0.04 * (scale.high - scale.low)
            label, y_range = scale.label, (scale.low - margin, scale.high + margin)
            color_scale = None if self._view.path else self._color_scale
            options = {"yticks": scale.ticks} if scale.ticks else {}
        for table, color in zip(binned.tables, colors, strict=True):
            x, mean, low, high = table[["center", "mean", "low", "high"]].to_numpy().T
            bars = hv.Segments(np.c_[x, low, x, high][np.isfinite(low)], ["x", "y", "x1", "y1"])
            elements += [
                self._create_line(x, mean, color, 1.0),
                self._apply_style(bars, {"line_width": 1.6}, {"linewidth": 1.0}, color=color),
                self._apply_style(hv.Scatter((x, mean)), {"size": 4.5}, {"s": 9}, color=color),
            ]
        if binned.against == "arc_length":
            overlay = self._overlay_along_path(elements, label, y_range, **options)
        else:
            distances = binned.coordinates[is_shown & (binned.coordinates > 0)]
            x_range = (np.quantile(distances, _MIN_DISTANCE_QUANTILE) / 1.1, distances.max() * 1.1)
            options |= {"xlim": x_range, "xlabel": self._append_unit("distance from the nearest filament")}
            overlay = self._create_overlay(elements, label, y_range, logx=True, **options)
        return ViewPanel("column", overlay, 1.8, rows, color_scale)

    def _append_unit(self, name: str) -> str:
        return f"{name} ({self._view.unit})" if self._view.unit else name

    def _sample_rows(self, mask: Array) -> Array:
        """Return the indices of `mask` in a fixed random order, in which no color hides the others."""
        return np.random.default_rng(0).permutation(np.flatnonzero(mask))[: MAX_MARKER_COUNTS[self._backend]]

    def _apply_style(
        self, element: Any, bokeh: dict[str, Any], matplotlib: dict[str, Any], **options: Any
    ) -> Any:
        """Set the common `options` of `element`, and those for the backend in use."""
        backend_options = bokeh if self._backend == "bokeh" else matplotlib
        return element.opts(backend=self._backend, **options, **backend_options)

    def _create_points(self, x: Array, y: Array, rows: Array) -> Any:
        diameter = float(np.interp(np.log10(max(len(rows), 1)), [2, 3.7], [5, 2.4]))
        bokeh = {"size": diameter, "line_color": None, "nonselection_alpha": 0.12}
        matplotlib = {"s": (0.7 * diameter) ** 2, "linewidth": 0}
        columns = {"x": x[rows], "y": y[rows]}
        options: dict[str, Any] = {"color": self._palette.points, "alpha": 0.65}
        if (scale := self._color_scale) and self._view.color and len(rows):
            columns["value"] = self._view.color.values[rows]
            options = {
                "color": "value",
                "cmap": scale.colors,
                "clim": (scale.low, scale.high),
                "clipping_colors": {"NaN": self._palette.support},
                "alpha": 0.9,
            }
        points = hv.Points(columns, ["x", "y"], list(columns)[2:], group=POINTS_GROUP)
        return self._apply_style(points, bokeh, matplotlib, **options)

    def _create_line(self, x: Array, y: Array, color: str, width: float) -> Any:
        return self._apply_style(
            hv.Curve((x, y)), {"line_width": 1.4 * width}, {"linewidth": width}, color=color
        )

    def _create_estimate(self, x: Array, values: Array, low: Array, high: Array) -> list[Any]:
        """Return an area for each stretch on which the interval is finite, and the line of `values`."""
        run_edges = np.flatnonzero(np.diff(np.r_[False, np.isfinite(low + high), False])).reshape(-1, 2)
        areas = [
            self._apply_style(
                hv.Area((x[start:end], low[start:end], high[start:end]), "x", ["y", "high"]),
                {"line_color": None},
                {"linewidth": 0},
                color=self._palette.band,
                alpha=_INTERVAL_OPACITY,
            )
            for start, end in run_edges
        ]
        return [*areas, self._create_line(x, values, self._palette.ridge, 0.9)]

    def _overlay_along_path(
        self, elements: list[Any], y_label: str, y_range: _Range, *, labels_x: bool = False, **options: Any
    ) -> Any:
        """Overlay `elements` on the path's gaps. A gap across the start of a loop appears at both ends."""
        path = self._view.path
        assert path
        spans = [(gap.start, min(gap.end, path.length)) for gap in path.gaps]
        spans += [(0, gap.end - path.length) for gap in path.gaps if gap.end > path.length]
        if spans:
            boxes = [(start, y_range[0], end, y_range[1]) for start, end in spans]
            stripes = hv.Rectangles(boxes, ["x", "y", "x1", "y1"], group="Gaps")
            style = {"color": self._palette.muted, "alpha": 0.22}
            elements = [
                self._apply_style(stripes, {"line_color": None}, {"linewidth": 0}, **style),
                *elements,
            ]
        options["xlabel"] = self._append_unit(f"arc length along path {path.number}") if labels_x else ""
        return self._create_overlay(elements, y_label, y_range, xlim=(0, path.length), **options)

    def _create_overlay(self, elements: list[Any], y_label: str, y_range: _Range, **options: Any) -> Any:
        options |= {"ylabel": y_label, "ylim": y_range, "show_legend": False, "title": ""}
        return self._apply_style(hv.Overlay(elements), {}, {"aspect": "auto"}, **options)
