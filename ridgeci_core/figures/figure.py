"""Entry points for drawing: a complete figure for publication, or one panel on existing axes.

The figure is two journal columns wide and has no title. In vector formats its text remains editable.
"""

from dataclasses import replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, offset_copy

from ridgeci_core.errors import require
from ridgeci_core.figures.layout import FIGURE_WIDTH, compute_layout
from ridgeci_core.figures.map_panel import draw_bandwidth_colorbar, draw_map_panel
from ridgeci_core.figures.oblique_panel import draw_oblique_panel
from ridgeci_core.figures.styles import create_legend_handle
from ridgeci_core.maps import (
    LAYERS,
    LIGHT,
    WALL_LAYERS,
    BoxProjection,
    DrawableResult,
    Look,
    PlotData,
    arrange_panels,
)
from ridgeci_core.stability.recurrence import Stability

_DPI = 300
_LEGEND_OFFSET_POINTS = -34  # from the bottom of the axes, to clear the tick labels and the axis title
RC_PARAMS: dict[str, Any] = {
    "font.size": 8,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "image.composite_image": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ridgeci",
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 8),
    "axes.formatter.useoffset": False,
    "grid.color": LIGHT.grid,
    "grid.linewidth": 0.5,
    "agg.path.chunksize": 20_000,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), LIGHT.text),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), LIGHT.muted),
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in [("major.width", 0.6), ("major.size", 3), ("labelsize", 7)]
    },
}
"""The Matplotlib settings under which a complete figure is drawn and saved."""
_LEGEND_STYLE: dict[str, Any] = {
    "loc": "upper center",
    "frameon": False,
    "handlelength": 1.8,
    "handletextpad": 0.5,
    "columnspacing": 1.4,
}
_DEFAULT_AXIS_TITLES = {"earth": ("Longitude", "Latitude", "Depth (km)"), "sky": ("RA", "Dec", "Redshift")}


def plot_result(
    result: DrawableResult, ax: Axes | None, legend: bool, stability: Stability | None, **look_options: Any
) -> Axes:
    """Draw one panel on the user's axes, without changing the Matplotlib settings.

    Parameters
    ----------
    result : DrawableResult
    ax : matplotlib.axes.Axes or None
        Three-dimensional axes get the oblique view. With None, a new pyplot figure is created.
    legend : bool
        Whether to draw a legend below the axes.
    stability : Stability or None
        The recurrences to mark.
    **look_options
        The fields of `Look`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ParameterError
        If the dimension of `result` does not match `ax`, or if `look_options` is invalid.
    """
    dim = result.geometry.dim
    look = Look(**look_options)
    if getattr(ax, "name", "") == "3d":
        require(dim == 3, "a result", "have three coordinates to be plotted on 3-D axes", dim)
    else:
        require(dim in (2, 3), "a result", "have two or three coordinates to be plotted", dim)
    titles = _DEFAULT_AXIS_TITLES.get(result.geometry.name, ())
    plot_data, panels = arrange_panels(PlotData(result, titles, stability=stability), look)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    layer_names = look.get_visible_layers(dim)
    if ax.name == "3d":
        drawn_layers = draw_oblique_panel(ax, plot_data, layer_names, look.camera)
    else:
        panel = replace(panels[0 if look.section is None else -1], inset_outlines=())
        ax_width, ax_height = (pixel_count / ax.figure.dpi for pixel_count in ax.bbox.size)
        width_inches = min(ax_width, ax_height / panel.height_ratio)
        drawn_layers = draw_map_panel(ax, plot_data, panel, layer_names, width_inches)
        ax.set_aspect(panel.projection.aspect)
    if legend:
        transform = offset_copy(
            ax.transAxes, ax.get_figure(root=True), y=_LEGEND_OFFSET_POINTS, units="points"
        )
        handles, labels = _build_legend_entries(plot_data, drawn_layers)
        anchor: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": transform}
        ax.legend(handles, labels, ncols=2, fontsize="small", **anchor, **_LEGEND_STYLE)
    return ax


def draw_figure(plot_data: PlotData, look: Look) -> tuple[Figure, Bbox]:
    """Draw a complete figure, with all its panels and a legend.

    Parameters
    ----------
    plot_data : PlotData
    look : Look

    Returns
    -------
    figure : matplotlib.figure.Figure
    bounding_box : matplotlib.transforms.Bbox
        The padded bounds of all artists, in inches. They extend beyond the figure's nominal size.
    """
    plot_data, panels = arrange_panels(plot_data, look)
    layer_names = look.get_visible_layers(plot_data.result.geometry.dim)
    rectangles = compute_layout(panels)
    figure_height = rectangles[-1].top + rectangles[-1].height
    figure = Figure((FIGURE_WIDTH, figure_height), _DPI)
    drawn_layers = set()
    for panel, (left, top, width, height) in zip(panels, rectangles, strict=True):
        relative_bottom = 1 - (top + height) / figure_height
        position = (left / FIGURE_WIDTH, relative_bottom, width / FIGURE_WIDTH, height / figure_height)
        if isinstance(panel.projection, BoxProjection):
            ax = figure.add_axes(position, projection="3d")
            drawn_layers |= draw_oblique_panel(ax, plot_data, layer_names, look.camera)
        else:
            drawn_layers |= draw_map_panel(figure.add_axes(position), plot_data, panel, layer_names, width)
    if "bandwidth" in drawn_layers and plot_data.result.scale.is_adaptive:
        rightmost_ax = max(figure.axes, key=lambda ax: (ax.name != "3d", ax.get_position().x1))
        draw_bandwidth_colorbar(rightmost_ax, plot_data)
        drawn_layers.remove("bandwidth")
    if any(ax.name == "3d" for ax in figure.axes):
        figure.draw_without_rendering()  # the labels of 3-D axes are positioned only during a draw
    panel_bounds = figure.get_tightbbox()
    handles, labels = _build_legend_entries(plot_data, drawn_layers)
    if handles:
        anchor = (0.5, panel_bounds.y0 / figure_height)  # below every label
        column_count = len(handles) if len(handles) <= 4 else 3
        figure.legend(handles, labels, bbox_to_anchor=anchor, ncols=column_count, **_LEGEND_STYLE)
    return figure, figure.get_tightbbox().padded(0.06)


def _build_legend_entries(plot_data: PlotData, drawn_layers: set[str]) -> tuple[list[Artist], list[str]]:
    """Return the legend handles and labels of `drawn_layers`, except for coastlines and text."""
    has_walls = WALL_LAYERS[0] in drawn_layers
    handles, labels = [], []
    for layer_name, label in plot_data.get_export_labels().items():
        is_drawn = layer_name in drawn_layers or (layer_name == "ridge" and has_walls)
        if is_drawn and layer_name != "coast" and LAYERS[layer_name].kind != "text":
            handles.append(create_legend_handle(layer_name, has_walls, plot_data.is_region_primary))
            labels.append(label)
    return handles, labels
