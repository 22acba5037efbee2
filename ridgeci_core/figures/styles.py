"""Conversion of layer styles and content to Matplotlib's keyword arguments, paths and legend handles."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter

from ridgeci_core.arrays import Array
from ridgeci_core.maps import (
    LAYERS,
    LIGHT,
    POINT_LAYERS,
    WALL_LAYERS,
    Layer,
    build_color_ramp,
    get_marker_appearance,
)

TEXT_HALO = [withStroke(linewidth=2, foreground=LIGHT.background)]
"""Path effects that keep text legible over other layers."""
_LEGEND_POINT_SIZE = 2.8  # marker diameter, in points


def get_zorder(layer_name: str) -> float:
    """Return the z-order of a layer. It is between 1 and 2, so the layer is below the axes' spines."""
    return 1 + list(LAYERS).index(layer_name) / len(LAYERS)


def get_layer_color(layer_name: str) -> str:
    """Return the color of a layer in the light palette."""
    return LAYERS[layer_name].get_color(LIGHT)


def get_line_style(layer_name: str, width_factor: float = 1.0) -> dict[str, Any]:
    """Return the `Line2D` properties of a line layer, with its width multiplied by `width_factor`."""
    layer = LAYERS[layer_name]
    return {
        "color": get_layer_color(layer_name),
        "linewidth": layer.size * width_factor,
        "alpha": layer.opacity,
        "linestyle": (0, layer.dashes) if layer.dashes else "-",
        "solid_capstyle": "round",
    }


def get_area_style(layer: Layer) -> dict[str, Any]:
    """Return the `Patch` properties of an area layer."""
    color = layer.get_color(LIGHT)
    edge_color = to_rgba(color, min(2 * layer.opacity, 1))
    return {"facecolor": to_rgba(color, layer.opacity), "edgecolor": edge_color, "linewidth": layer.size}


def get_marker_style(layer_name: str, marker_count: int, size_factor: float = 1.0) -> dict[str, Any]:
    """Return the `Line2D` properties of `marker_count` markers, with sizes multiplied by `size_factor`."""
    diameter, opacity = get_marker_appearance(layer_name, marker_count)
    style = {
        "linestyle": "",
        "marker": "o",
        "markersize": diameter * size_factor,
        "color": get_layer_color(layer_name),
        "alpha": opacity,
    }
    if LAYERS[layer_name].kind == "rings":
        return style | {"markerfacecolor": "none", "markeredgewidth": diameter * size_factor / 7}
    return style | {"markeredgewidth": 0}


def get_text_style(layer_name: str) -> dict[str, Any]:
    """Return the `Text` properties of a text layer."""
    is_scale_label = layer_name == "scale_label"
    return {
        "color": get_layer_color(layer_name),
        "size": LAYERS[layer_name].size,
        "weight": "normal" if is_scale_label else "bold",
        "path_effects": TEXT_HALO,
        "ha": "right" if is_scale_label else "center",
        "va": "bottom" if is_scale_label else "center_baseline",
        "parse_math": False,
    }


def create_depth_formatter() -> FuncFormatter:
    """Return a tick formatter that labels heights as depths."""
    return FuncFormatter(lambda height, _: f"{0 - height:g}".replace("-", "−"))  # `-height` would give "-0"


def intensities_to_rgba(layer_name: str, intensities: Array) -> Array:
    """Map the (rows, columns) `intensities` in [0, 1] to a layer's RGBA bytes. NaN is transparent."""
    layer = LAYERS[layer_name]
    colors = [*build_color_ramp(LIGHT, layer.color_field, layer.opacity), "none"]
    lookup_table = (255 * to_rgba_array(colors)).astype(np.uint8)
    return lookup_table[np.nan_to_num(intensities * 255, nan=256).astype(int)]


def rings_to_path(rings: Array) -> Path:
    """Convert the (k, 2) `rings`, which are separated by rows of NaN, to one compound path."""
    is_vertex = np.isfinite(rings.sum(axis=1))
    codes = np.where(np.r_[False, is_vertex[:-1]], Path.LINETO, Path.MOVETO)
    return Path(rings[is_vertex], codes[is_vertex].astype(Path.code_type))


def create_legend_handle(layer_name: str, has_walls: bool, is_region_primary: bool) -> Artist:
    """Return the legend handle of a layer. With `has_walls`, "ridge" has the style of the first wall."""
    if has_walls and layer_name == "ridge":
        layer_name = WALL_LAYERS[0]
    layer = LAYERS[layer_name].resolve_style(is_region_primary)
    if layer.kind == "image":
        return Patch(facecolor=build_color_ramp(LIGHT, layer.color_field, layer.opacity)[100], linewidth=0)
    if layer.kind == "area":
        return Patch(**get_area_style(layer))
    if layer_name == "path_gaps":
        outline = withStroke(linewidth=LAYERS["path_gap_outlines"].size, foreground=LIGHT.text)
        return Line2D([], [], path_effects=[outline], **get_line_style(layer_name))
    if layer.kind == "line":
        return Line2D([], [], **get_line_style(layer_name))
    style = get_marker_style(layer_name, 1)
    if layer_name in POINT_LAYERS:
        style["markersize"] = _LEGEND_POINT_SIZE
    return Line2D([], [], **style)
