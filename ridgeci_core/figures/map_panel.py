"""A two-dimensional panel of a figure: a map, or a plane through a box."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorizer import Colorizer, ColorizingArtist
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patches import PathPatch
from matplotlib.ticker import MaxNLocator

from ridgeci_core.arrays import Array
from ridgeci_core.figures import styles
from ridgeci_core.formatting import format_length
from ridgeci_core.maps import (
    LAYERS,
    LIGHT,
    PIXELS_PER_POINT,
    POINT_LAYERS,
    FigurePanel,
    Layer,
    PlaneProjection,
    PlotData,
    Raster,
    View,
    Viewport,
    build_graticule,
    compute_layer_content,
    compute_point_layer,
    get_panel_axis_titles,
)

_POINTS_PER_INCH = 72
_TICK_CHARACTERS_PER_INCH = 14
_MAX_MARKER_COUNT = 60_000  # more points are drawn as an image of their counts
_MAX_VECTOR_MARKER_COUNT = 3000  # more markers are rasterized
_OVERVIEW_LAYERS = ("land", "coast", "border", *POINT_LAYERS)
_GRATICULE_LABEL_LAYERS = ("meridians", "parallels")
_ANNOTATION_STYLE: dict[str, Any] = {
    "textcoords": "offset points",
    "size": 7,
    "path_effects": styles.TEXT_HALO,
    "zorder": 3,
}


def draw_map_panel(
    ax: Axes, plot_data: PlotData, panel: FigurePanel, layer_names: Iterable[str], width_inches: float
) -> set[str]:
    """Draw a map or a plane, with its ticks, titles and scale bar.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    plot_data : PlotData
    panel : FigurePanel
    layer_names : iterable of str
        The layers to draw.
    width_inches : float
        The width of `ax`, which determines the resolution and the number of ticks.

    Returns
    -------
    set of str
        The layers that have visible content.
    """
    projection = panel.projection
    view = panel.view
    width_pixels = width_inches * _POINTS_PER_INCH * PIXELS_PER_POINT
    viewport = Viewport(
        projection, view, round(width_pixels), max(round(width_pixels * panel.height_ratio), 8)
    )
    ridge_width_factor = _compute_ridge_width_factor(plot_data, viewport)
    point_count = int(
        view.contains_points(projection.project_points(plot_data.result.sample.coordinates)).sum()
    )
    drawn_layers = set()
    for layer_name in layer_names:
        if layer_name in _GRATICULE_LABEL_LAYERS or (
            panel.is_overview and layer_name not in _OVERVIEW_LAYERS
        ):
            continue
        layer_content = compute_layer_content(layer_name, plot_data, viewport)
        if layer_content is None:
            continue
        layer = LAYERS[layer_name].resolve_style(plot_data.is_region_primary)
        is_visible = _draw_layer(ax, layer, layer_content, viewport, ridge_width_factor, point_count)
        if is_visible:
            drawn_layers.add(layer_name)
    for letter, boundary in panel.inset_outlines:
        ax.plot(*boundary.T, color=LIGHT.text, linewidth=0.6, zorder=3)
        ax.annotate(letter, tuple(np.nanmax(boundary, axis=0)), (1, 1), weight="bold", **_ANNOTATION_STYLE)
    is_lettered_map = projection.is_spherical and panel.title.startswith("(")
    if not (panel.is_overview or is_lettered_map):
        x_title, y_title = get_panel_axis_titles(plot_data, projection)
        ax.set(xlabel=x_title, ylabel=y_title)
    if projection.is_spherical:
        _draw_graticule_labels(ax, panel, width_inches)
    else:
        _set_cartesian_ticks(ax, panel, width_inches)
    ax.set(xlim=view[:2], ylim=view[2:])
    ax.set_title(panel.title, loc="left", size=8, pad=4)
    return drawn_layers


def draw_bandwidth_colorbar(ax: Axes, plot_data: PlotData) -> None:
    """Draw the color bar of the "bandwidth" layer of `plot_data` to the right of `ax`."""
    min_bandwidth = plot_data.result.scale.min_bandwidth
    max_bandwidth = plot_data.result.scale.max_bandwidth
    colormap = LinearSegmentedColormap.from_list("", LIGHT.bandwidth)
    mappable = ColorizingArtist(Colorizer(colormap, LogNorm(min_bandwidth, max_bandwidth)))
    figure: Any = ax.figure
    colorbar_ax = ax.inset_axes((1.02, 0.25, 0.02, 0.5))
    colorbar = figure.colorbar(mappable, colorbar_ax, alpha=LAYERS["bandwidth"].opacity)
    ticks = np.geomspace(min_bandwidth, max_bandwidth, 4)
    colorbar.set_ticks(ticks, labels=[format_length(tick, "") for tick in ticks])
    colorbar.minorticks_off()
    unit = plot_data.length_unit
    colorbar.set_label(f"Bandwidth ({unit})" if unit else "Bandwidth")


def _compute_ridge_width_factor(plot_data: PlotData, viewport: Viewport) -> float:
    """Return a factor that thins the ridge line if a bandwidth is a few pixels, to keep the band visible."""
    result = plot_data.result
    y_scale = (result.geometry.axis_scales or (1, 1, 1))[viewport.projection.axis_indices[1]]
    bandwidth_pixels = result.bandwidth * y_scale / viewport.view.height * viewport.height
    return float(np.clip(bandwidth_pixels / 14, 0.72, 1))


def _draw_layer(
    ax: Axes,
    layer: Layer,
    layer_content: Any,
    viewport: Viewport,
    ridge_width_factor: float,
    point_count: int,
) -> bool:
    """Draw one layer, and return whether any of it is in view, where the data have `point_count` points."""
    layer_name = layer.name
    kind = layer.kind
    zorder = styles.get_zorder(layer_name)
    view = viewport.view
    if layer_name in POINT_LAYERS and point_count > _MAX_MARKER_COUNT:
        layer_content = compute_point_layer(layer_content, *viewport.get_grid(0.75), marker_limit=0)
    if isinstance(layer_content, Raster):
        image = styles.intensities_to_rgba(layer_name, layer_content.values)
        ax.imshow(image, extent=view, origin="lower", aspect="auto", zorder=zorder)
        return True
    if kind == "text":
        for label in layer_content:
            ax.text(label.x, label.y, label.text, zorder=zorder, **styles.get_text_style(layer_name))
        return True
    is_in_view = view.contains_points(layer_content)
    if kind == "area":
        path = styles.rings_to_path(layer_content)
        ax.add_artist(PathPatch(path, zorder=zorder, **styles.get_area_style(layer)))
        return bool(is_in_view.any() or path.contains_point(view.center))
    if kind == "line":
        style = styles.get_line_style(layer_name, ridge_width_factor if layer_name == "ridge" else 1)
        ax.plot(*_cull_segments(layer_content, view).T, zorder=zorder, **style)
    else:
        xy = layer_content[is_in_view]
        marker_count = point_count if layer_name in POINT_LAYERS else len(xy)
        style = styles.get_marker_style(layer_name, marker_count, np.clip(viewport.width / 600, 0.6, 1))
        ax.plot(*xy.T, zorder=zorder, rasterized=len(xy) > _MAX_VECTOR_MARKER_COUNT, **style)
    return bool(is_in_view.any())


def _cull_segments(polyline: Array, view: View) -> Array:
    """Return `polyline` (k, 2) without the segments that lie entirely beyond one edge of `view`."""
    outcodes = np.c_[polyline < view[::2], polyline > view[1::2]]
    segment_mask = ~(outcodes[1:] & outcodes[:-1]).any(axis=1)
    vertex_mask = np.r_[segment_mask, False] | np.r_[False, segment_mask]
    return np.where(vertex_mask[:, None], polyline, np.nan)[vertex_mask | np.roll(vertex_mask, 1)]


def _set_cartesian_ticks(ax: Axes, panel: FigurePanel, width_inches: float) -> None:
    for axis, length in ((ax.xaxis, width_inches), (ax.yaxis, width_inches * panel.height_ratio * 1.5)):
        axis.set_major_locator(MaxNLocator(int(np.clip(length * 1.6, 3, 8)), steps=[1, 2, 5, 10]))
    if isinstance(panel.projection, PlaneProjection) and panel.projection.has_depth_axis:
        ax.yaxis.set_major_formatter(styles.create_depth_formatter())


def _draw_graticule_labels(ax: Axes, panel: FigurePanel, width_inches: float) -> None:
    """Draw the labels at the edges of the view as ticks, and the others as annotations on the map."""
    view = panel.view
    grid = build_graticule(panel.projection.base_map, view, inset=0)
    shows_entire_globe = len(grid.border) > 0 and view.contains_points(grid.border).all()
    bottom_labels, left_labels = [], []
    if not shows_entire_globe:
        bottom_labels = [label for label in grid.meridians if label.y < view.bottom + view.height / 60]
        left_labels = [label for label in grid.parallels if label.x < view.left + view.width / 60]
    required_inches = sum(len(label.text) + 2 for label in bottom_labels) / _TICK_CHARACTERS_PER_INCH
    x_ticks = bottom_labels[:: 1 + int(required_inches / width_inches)]
    ax.set_xticks([label.x for label in x_ticks], [label.text for label in x_ticks])
    ax.set_yticks([label.y for label in left_labels], [label.text for label in left_labels])
    if shows_entire_globe:
        ax.set_axis_off()
    if panel.is_overview:
        return
    for x, y, text, _ in (label for label in grid.meridians if label not in bottom_labels):
        if shows_entire_globe and y < view.bottom + view.height / 10:
            ax.annotate(text, (x, y), (0, -3), ha="center", va="top", **_ANNOTATION_STYLE)
        else:
            ax.annotate(text, (x, y), (0, 2), ha="center", va="bottom", **_ANNOTATION_STYLE)
    for x, y, text, _ in (label for label in grid.parallels if label not in left_labels):
        if shows_entire_globe:
            ax.annotate(text, (x, y), (-4, 5 * y / view.top), ha="right", va="center", **_ANNOTATION_STYLE)
        else:
            ax.annotate(text, (x, y), (3, 0), ha="left", va="center", **_ANNOTATION_STYLE)
