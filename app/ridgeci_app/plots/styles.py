"""The styles of the map's layers as Bokeh glyph properties and CSS, for the page and the HTML export."""

from typing import Any

import numpy as np
from bokeh.models import CustomJSTickFormatter

from ridgeci_core.maps import (
    LAYERS,
    PIXELS_PER_POINT,
    WALL_LAYERS,
    Palette,
    Raster,
    build_color_ramp,
    get_marker_appearance,
)

FONT_FAMILY = "Roboto, system-ui, sans-serif"
STALE_OPACITY_FACTOR = 0.3
"""The factor for the opacity of a layer whose replacement is being computed."""
_AXIS_TEXT_ANCHORS = {
    "meridians": ("center", "bottom"),
    "parallels": ("left", "middle"),
    "scale_label": ("right", "bottom"),
}


def build_glyph_style(
    layer_name: str, palette: Palette, marker_count: int = 1, *, is_region_primary: bool = False
) -> dict[str, Any]:
    """Return the Bokeh glyph properties of a layer. For an image layer use `build_image_colors`.

    Parameters
    ----------
    layer_name : str
        A key of `maps.LAYERS`.
    palette : Palette
        The theme's colors.
    marker_count : int, default 1
        The number of markers in the layer, which determines their size and opacity.
    is_region_primary : bool, default False
        As for `maps.Layer.resolve_style`.

    Returns
    -------
    dict
    """
    layer = LAYERS[layer_name].resolve_style(is_region_primary)
    color = layer.get_color(palette)
    width = round(layer.size * PIXELS_PER_POINT, 1)
    if layer.kind == "line":
        dashes = [round(width * dash) for dash in layer.dashes]
        return {
            "line_color": color,
            "line_width": width,
            "line_alpha": layer.opacity,
            "line_dash": dashes,
            "line_join": "round",
            "line_cap": "butt" if dashes else "round",
        }
    if layer.kind == "area":
        return {
            "line_color": color if width else None,
            "line_width": width,
            "line_alpha": min(2 * layer.opacity, 1),
            "fill_color": color,
            "fill_alpha": layer.opacity,
        }
    if layer.kind == "text":
        align, baseline = _AXIS_TEXT_ANCHORS.get(layer_name, ("center", "middle"))
        return {
            "text_color": color,
            "text_font_size": f"{width}px",
            "text_font": {"value": FONT_FAMILY},
            "text_align": align,
            "text_baseline": baseline,
            "padding": 1,
            "border_radius": 3,
            "text_font_style": "normal" if layer_name in _AXIS_TEXT_ANCHORS else "bold",
            "background_fill_color": palette.background,
            "background_fill_alpha": 0.7,
        }
    size_points, opacity = get_marker_appearance(layer_name, marker_count)
    size = round(size_points * PIXELS_PER_POINT, 1)
    if layer.kind == "rings":
        return {"size": size, "fill_color": None, "line_color": color, "line_width": round(size / 7, 1)}
    return {"size": max(size, 1.9), "fill_color": color, "fill_alpha": opacity, "line_color": None}


def build_image_colors(layer_name: str, palette: Palette) -> list[str]:
    """Return the color map of an image layer.

    Parameters
    ----------
    layer_name : str
        A key of `maps.LAYERS`.
    palette : Palette
        The theme's colors.

    Returns
    -------
    list of str
        The color of each value of `quantize_raster`. The first is transparent.
    """
    layer = LAYERS[layer_name]
    return ["#00000000", *build_color_ramp(palette, layer.color_field, layer.opacity)[:-1]]


def build_swatch_css(layer_name: str, *, is_region_primary: bool = False) -> str:
    """Return the inline CSS of a layer's legend swatch.

    Parameters
    ----------
    layer_name : str
        A key of `maps.LAYERS`, or "walls".
    is_region_primary : bool, default False
        As for `maps.Layer.resolve_style`.

    Returns
    -------
    str
        Declarations that refer to the variables of `get_css_variables`.
    """
    layer = LAYERS[WALL_LAYERS[0] if layer_name == "walls" else layer_name].resolve_style(is_region_primary)
    color = f"var(--{layer.color_field})"
    if layer_name == "path_gaps":
        return "height:7px;border-radius:4px;border:1.5px solid var(--text)"
    if layer_name == "rate_changes":
        return f"background:repeating-linear-gradient(to right,{color} 0 2px,transparent 2px 5px)"
    if layer.kind == "line":
        line_style = "dashed" if layer.dashes else "solid"
        line_width = max(round(layer.size * PIXELS_PER_POINT), 2) if layer.size > 0.75 else 1
        border = f"border-top:{line_width}px {line_style} {color}"
        return f"height:0;border-radius:0;{border};opacity:{layer.opacity**0.5:.2f}"
    if layer.kind == "area":
        fill = f"background:color-mix(in srgb,{color} {max(layer.opacity, 0.12):.0%},transparent)"
        return f"{fill};border:1px solid {color}" if layer.size else fill
    if layer.kind == "image":
        color_stops = color if layer_name == "bandwidth" else f"transparent,{color}"
        return f"background:linear-gradient(to right,{color_stops})"
    return {
        "dots": f"background:radial-gradient(circle,{color} 1.3px,transparent 1.8px) 0 0/6px 5.5px",
        "rings": f"width:11px;border-radius:50%;border:1.5px solid {color}",
        "text": "display:none",
    }[layer.kind]


def get_css_variables(palette: Palette) -> dict[str, str]:
    """Return the colors of `palette` as values of CSS variables.

    Parameters
    ----------
    palette : Palette
        The theme's colors.

    Returns
    -------
    dict of str to str
        The values by name, without the leading "--". That of "bandwidth" is a list of gradient stops.
    """
    colors = {name: value for name, value in vars(palette).items() if isinstance(value, str)}
    return colors | {"walls": palette.walls[0], "bandwidth": ",".join(palette.bandwidth)}


def quantize_raster(raster: Raster) -> Raster:
    """Convert `raster` to bytes, which reduces its transfer size to an eighth.

    Parameters
    ----------
    raster : Raster
        Values from 0 to 1, or NaN.

    Returns
    -------
    Raster
        Values from 1 to 255, with 0 for NaN.
    """
    return Raster(np.nan_to_num(1 + raster.values * 254).round().astype(np.uint8), raster.view)


def create_depth_formatter() -> CustomJSTickFormatter:
    """Return a tick formatter that labels an axis of heights with depths, by negating them."""
    return CustomJSTickFormatter(code="return String(+(0 - tick).toPrecision(9)).replace('-', '−')")
