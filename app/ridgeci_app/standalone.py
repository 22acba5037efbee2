"""The export of a result as one interactive HTML file that works offline.

It does not import Panel, so that `ridgeci fit` can write it. Bokeh typesets `$$...$$` in titles, so user text
is either escaped into the HTML or wrapped in `PlainText`.
"""

import json
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import asdict
from html import escape
from string import Template
from typing import Any

import numpy as np
from bokeh import models
from bokeh.document import Document
from bokeh.embed import json_item
from bokeh.plotting import figure
from bokeh.resources import Resources

from ridgeci_app.plots import styles, volume
from ridgeci_app.resources import read_web_asset
from ridgeci_core import Result, maps
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import ASSUMPTIONS_NOTE, Stability, format_recurrence
from ridgeci_core.maps import (
    DARK,
    LAYERS,
    LIGHT,
    POINT_LAYERS,
    WALL_LAYERS,
    BoxProjection,
    CrossSection,
    FigurePanel,
    Look,
    PlotData,
    Viewport,
    arrange_panels,
    choose_camera_angles,
    get_panel_axis_titles,
)
from ridgeci_core.writing import build_plot_data

_MAX_WIDTH_PIXELS = 1080
_MAX_HEIGHT_PIXELS = 680
_MAX_MARKERS = 60_000
# By dimension: the layers that the legend offers in addition to the initially visible ones.
_OPTIONAL_LAYERS = {2: ("faint", "numbers", "bandwidth"), 3: ("numbers",)}
_PAGE_SCRIPTS = ("standalone-graticule.js", "standalone-scale.js", "standalone.js")
_THEME_PALETTES = {"light": LIGHT, "dark": DARK}
_USAGE_HINTS = {
    2: "Drag to pan, scroll to zoom, and point at a filament for its measures.",
    3: "Drag or use the arrow keys to turn, and scroll to zoom.",
}


def render_standalone_html(
    dataset: Dataset, result: Result, look: Look | None = None, stability: Stability | None = None
) -> bytes:
    """Return an HTML document with zoomable maps or, in 3-D, a rotatable view and its cross-sections.

    Parameters
    ----------
    dataset : Dataset
        The analyzed data.
    result : Result
        The result to draw, in two or three dimensions.
    look : Look, optional
        The visible layers, view and camera. The default is `Look()`.
    stability : Stability, optional
        The stability of `result`. The map marks each feature's recurrence.

    Returns
    -------
    bytes
        The document in UTF-8, with all scripts and data inlined.
    """
    look = look or Look()
    dim = result.geometry.dim
    plot_data, panels = arrange_panels(build_plot_data(dataset, result, stability), look)
    optional_layers = [
        name for name in _OPTIONAL_LAYERS[dim] if name != "bandwidth" or result.scale.is_adaptive
    ]
    layer_names = maps.select_visible_layers(dim, {*look.show, *optional_layers}, {"scale"} & {*look.hide})
    page_data: dict[str, Any] = {}
    drawn_layers: set[str] = set()
    if isinstance(box := plot_data.projection, BoxProjection):
        page_data["volume"] = _serialize_volume(plot_data, box, layer_names, look, panels[0], drawn_layers)
        panels = [panel for panel in panels if isinstance(panel.projection, CrossSection)]
    elif panels[0].title:  # the user can zoom, so only distant sites need separate maps
        panels = [panel for panel in panels if not panel.is_overview]
    else:
        panels = panels[:1]
    page_data["maps"] = [_serialize_map(plot_data, panel, layer_names, drawn_layers) for panel in panels]
    page_data["legend"] = _serialize_legend(plot_data, drawn_layers, look.get_visible_layers(dim))
    page_data["parentLayers"] = {name: LAYERS[name].parent_layer for name in drawn_layers}

    usage_hint = f"{_USAGE_HINTS[dim]} Click the legend to switch a layer."
    footnotes = [usage_hint, ASSUMPTIONS_NOTE, result.advice, *result.notes]
    css_variables = {
        f"{theme}_variables": "".join(
            f"--{name}: {value}; " for name, value in styles.get_css_variables(palette).items()
        )
        for theme, palette in _THEME_PALETTES.items()
    }
    document = Template(read_web_asset("standalone.html")).substitute(
        title=escape(dataset.table.name),
        claim=escape(result.claim),
        footnotes="".join(f"<p>{escape(footnote)}</p>" for footnote in footnotes if footnote),
        page_data=json.dumps(page_data).replace("<", "\\u003c"),
        scripts=_render_scripts(has_maps=bool(panels), has_volume=dim == 3),
        **css_variables,
    )
    return document.encode()


def _render_scripts(*, has_maps: bool, has_volume: bool) -> str:
    """Return the inline script elements: BokehJS if `has_maps`, then the page's module."""
    # `render_js` would also link the scripts of every imported extension, such as Panel.
    bokeh_scripts = Resources("inline", components=["bokeh"]).js_raw if has_maps else []
    volume_files = volume.VOLUME_SCRIPTS if has_volume else ()
    module_script = "".join(map(read_web_asset, (*volume_files, *_PAGE_SCRIPTS)))
    bokeh_elements = "".join(f"<script>{script}</script>" for script in bokeh_scripts)
    return f'{bokeh_elements}<script type="module">{module_script}</script>'


def _serialize_legend(
    plot_data: PlotData, drawn_layers: set[str], visible_layers: Iterable[str]
) -> list[dict[str, Any]]:
    """Return one entry for each of `drawn_layers` that has a caption. Walls use the entry of "ridge"."""
    has_walls = WALL_LAYERS[0] in drawn_layers
    entries = []
    for name, label in plot_data.get_export_labels().items():
        is_wall_entry = has_walls and name == "ridge"
        if is_wall_entry or name in drawn_layers:
            swatch_css = styles.build_swatch_css(
                "walls" if is_wall_entry else name, is_region_primary=plot_data.is_region_primary
            )
            entries.append(
                {"name": name, "label": label, "visible": name in visible_layers, "swatch": swatch_css}
            )
    return entries


def _serialize_volume(
    plot_data: PlotData,
    box: BoxProjection,
    layer_names: list[str],
    look: Look,
    first_panel: FigurePanel,
    drawn_layers: set[str],
) -> dict[str, Any]:
    """Return the 3-D scene in each theme and its base64 buffers, and add its layers to `drawn_layers`."""
    frame = Viewport(box, maps.View(0, 1, 0, 1), 1, 1)
    contents: dict[str, Any] = {
        name: maps.compute_layer_content(name, plot_data, frame) for name in layer_names
    }
    contents = {name: layer_data for name, layer_data in contents.items() if layer_data is not None}
    point_count = len(plot_data.result.sample.coordinates)
    for name in contents.keys() & set(POINT_LAYERS):
        contents[name] = volume.subsample_points(box, contents[name], point_count)
    drawn_layers.update(contents)
    titles = box.get_axis_titles(plot_data.titles)
    slab_plane = first_panel.projection if box.is_dense or look.slicing else None
    assert slab_plane is None or isinstance(slab_plane, maps.PlaneProjection)
    return {
        "scenes": {
            theme: volume.build_scene(
                box,
                titles,
                palette,
                point_count,
                contents,
                contents,
                slab_plane,
                is_region_primary=plot_data.is_region_primary,
            )
            | {"camera": look.camera or choose_camera_angles(box, plot_data.result)}
            for theme, palette in _THEME_PALETTES.items()
        },
        "buffers": {
            name: b64encode(volume.encode_layer(box, layer_data)).decode()
            for name, layer_data in contents.items()
            if name in volume.BUFFER_LAYERS
        },
    }


def _serialize_map(
    plot_data: PlotData, panel: FigurePanel, layer_names: list[str], drawn_layers: set[str]
) -> dict[str, Any]:
    """Return the plot of `panel` and its layers' styles in each theme, and add them to `drawn_layers`."""
    panel = panel.clamp_height_ratio(0.3, 1)
    projection = panel.projection
    width = min(_MAX_WIDTH_PIXELS, _MAX_HEIGHT_PIXELS / panel.height_ratio)
    frame = Viewport(projection, panel.view, round(width), round(width * panel.height_ratio))
    plot = _create_plot(frame, get_panel_axis_titles(plot_data, projection))
    layer_styles = {}
    for name in layer_names:
        if (layer_data := maps.compute_layer_content(name, plot_data, frame)) is not None:
            layer_styles[name] = _add_layer(plot, name, layer_data, frame, plot_data)
    drawn_layers.update(layer_styles)
    if "ridge" in layer_styles and plot_data.result.geometry.dim == 2:
        _add_filament_tooltips(plot, plot_data, projection)
    Document().add_root(plot)  # otherwise Bokeh copies from the current document, which may be any session's
    return {
        "title": panel.title.replace("\n", " · "),
        "extent": panel.view,
        "dataAspect": projection.aspect,
        "heightRatio": panel.height_ratio,
        "globe": _serialize_globe(projection) if isinstance(projection, maps.GlobeProjection) else None,
        "scaleBar": asdict(maps.SCALE_BAR_TUNING) | {"unit_suffix": plot_data.format_distance(1)[1:]},
        "bokehItem": json_item(plot),
        "layerStyles": layer_styles,
    }


def _serialize_globe(projection: maps.GlobeProjection) -> dict[str, Any]:
    """Return the parameters of `projection`, with which the page redraws the graticule after a zoom."""
    return {
        "name": projection.name,
        "longitude": projection.longitude,
        "latitude": projection.latitude,
        "radius": projection.sphere.radius,
        "isSky": projection.sphere.name == "sky",
    }


def _create_plot(frame: Viewport, axis_labels: tuple[str, str]) -> Any:
    """Return an empty Bokeh figure with the extent of `frame`."""
    projection = frame.projection
    options: dict[str, Any] = {
        "x_range": frame.view[:2],
        "y_range": frame.view[2:],
        "active_scroll": "wheel_zoom",
    }
    plot: Any = figure(sizing_mode="stretch_both", tools="pan,wheel_zoom,reset,save", **options)
    plot.select_one(models.WheelZoomTool).zoom_on_axis = False  # zooming one axis would distort the map
    plot.update(background_fill_color=None, border_fill_color=None, outline_line_color=None)
    plot.toolbar.logo = None
    plot.grid.visible = False
    for axis, label in zip((plot.xaxis[0], plot.yaxis[0]), axis_labels, strict=True):
        axis.update(axis_label=models.PlainText(text=label), axis_label_text_font_style="normal")
        axis.update(visible=not projection.is_spherical, minor_tick_line_color=None)
    if isinstance(projection, maps.PlaneProjection) and projection.has_depth_axis:
        plot.yaxis.formatter = styles.create_depth_formatter()
    return plot


def _add_layer(
    plot: Any, name: str, layer_data: Any, frame: Viewport, plot_data: PlotData
) -> dict[str, dict[str, Any]]:
    """Draw the layer `name` on `plot`, and return its style in each theme."""
    glyph_type = LAYERS[name].kind
    marker_count = len(plot_data.result.sample.coordinates) if name in POINT_LAYERS else 0
    if marker_count > _MAX_MARKERS:  # fewer are all drawn, even outside the view
        layer_data = maps.compute_point_layer(layer_data, *frame.get_grid(1), marker_limit=0)
    if isinstance(layer_data, maps.Raster):
        color_mapper = models.LinearColorMapper(
            palette=styles.build_image_colors(name, LIGHT), low=0, high=255
        )
        extent = frame.view
        bounds = {"x": extent.left, "y": extent.bottom, "dw": extent.width, "dh": extent.height}
        pixels = styles.quantize_raster(layer_data).values
        plot.image([pixels], color_mapper=color_mapper, name=name, **bounds)
        return {
            theme: {"palette": styles.build_image_colors(name, palette)}
            for theme, palette in _THEME_PALETTES.items()
        }
    if glyph_type == "text":
        x, y, labels, _ = map(list, zip(*layer_data, strict=True))
        renderer = plot.text(x, y, labels, name=name)
    elif glyph_type in ("dots", "rings"):
        x, y = layer_data[np.isfinite(layer_data[:, 0])].T
        renderer = plot.scatter(x, y, name=name)
    else:
        x, y = layer_data.T
        add_glyph = plot.line if glyph_type == "line" else plot.patch
        renderer = add_glyph(x, y, name=name)
    theme_styles = {
        theme: styles.build_glyph_style(
            name, palette, marker_count or len(x), is_region_primary=plot_data.is_region_primary
        )
        for theme, palette in _THEME_PALETTES.items()
    }
    renderer.glyph.update(**theme_styles["light"])
    return theme_styles


def _add_filament_tooltips(plot: Any, plot_data: PlotData, projection: maps.Projection) -> None:
    """Add a hover tool for the filaments. Its labels are constants, and Bokeh shows values as plain text."""
    filaments = plot_data.result.topology.filaments
    polylines = [projection.project_lines(filament.parts) for filament in filaments]
    columns = {
        "xs": [polyline[:, 0] for polyline in polylines],
        "ys": [polyline[:, 1] for polyline in polylines],
        "number": [str(filament.number) for filament in filaments],
        "length": [plot_data.format_distance(filament.length) for filament in filaments],
        "width": [plot_data.format_distance(filament.band_width) for filament in filaments],
        "bandwidth": [plot_data.format_distance(filament.bandwidth) for filament in filaments],
    }
    line_style = {"line_width": 9, "line_color": LIGHT.chosen, "line_alpha": 0, "hover_line_alpha": 0.6}
    renderer = plot.multi_line("xs", "ys", source=models.ColumnDataSource(columns), **line_style)
    tooltips = [
        ("Filament", "@number"),
        ("Length", "@length"),
        ("Band width (median)", "@width"),
        ("Kernel bandwidth", "@bandwidth"),
    ]
    if plot_data.stability:
        renderer.data_source.data["recurrence"] = list(
            map(format_recurrence, plot_data.stability.filament_recurrence)
        )
        tooltips.append(("Recurrence", "@recurrence"))
    plot.add_tools(models.HoverTool(renderers=[renderer], tooltips=tooltips, limit=1, visible=False))
