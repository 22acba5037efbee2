"""The map of a result's layers, which keeps the data's aspect ratio in a frame of any shape."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from bokeh import events
from bokeh.models import BoxSelectTool, LassoSelectTool, PanTool, PlainText, WheelZoomTool

from ridgeci_app.plots.base import MIN_BORDER_PIXELS, LayeredPlot
from ridgeci_app.plots.styles import (
    STALE_OPACITY_FACTOR,
    build_glyph_style,
    build_image_colors,
    create_depth_formatter,
    quantize_raster,
)
from ridgeci_core import maps
from ridgeci_core.frontend import Array
from ridgeci_core.maps import (
    LAYERS,
    POINT_LAYERS,
    SWITCHABLE_LAYERS,
    Palette,
    Projection,
    Raster,
    View,
    Viewport,
    select_visible_layers,
)

# Each image replaces the markers of its layer if there are too many.
_POINT_IMAGE_LAYERS = dict(
    zip(POINT_LAYERS, ("point_image", "first_sample_image", "second_sample_image"), strict=True)
)
_GLYPH_TYPE_SUBSTITUTES = {"rings": "dots"}
# These are created with the plot, because adding a renderer later makes Bokeh recompute the layout.
_PRELOADED_LAYERS = (
    "unsearched",
    "points",
    "possible",
    "band",
    "rho_set",
    "faint",
    "ridge",
    "cut",
    "scale",
    "scale_label",
)
_UNTESTED_RIDGE_OPACITY = 0.7
_DEFAULT_FRAME_SIZE = (800, 600)  # pixels, assumed until the browser reports the size
_MIN_FRAME_PIXELS = 40  # a smaller frame is hidden or not yet laid out
_FULL_MARKER_FRAME_PIXELS = 560  # markers shrink in a frame with a shorter side
_TYPICAL_MARKER_COUNT = 5000
_MAX_MARKER_COUNT = 12_000  # more would slow every redraw of the band
_MIN_POINTS_FOR_FINE_BINS = 200_000  # fewer points are more visible in bins of two pixels

LayerUpdate = tuple[str, Any]
"""The arguments of `MapPlot.draw_layer`: a layer's name and its content."""


def _build_glyph_types() -> dict[str, str]:
    """Return the glyph type of each of `LAYERS`, with each point image directly below its points."""
    glyph_types = {}
    for name, layer in LAYERS.items():
        if name in POINT_LAYERS:
            glyph_types[_POINT_IMAGE_LAYERS[name]] = "image"
        glyph_types[name] = _GLYPH_TYPE_SUBSTITUTES.get(layer.kind, layer.kind)
    return glyph_types


_GLYPH_TYPES = _build_glyph_types()


class MapPlot(LayeredPlot):
    """An interactive map. Call `set_view`, and then `draw_layer` for each layer.

    Parameters
    ----------
    palette : Palette
        The initial colors.
    name : str, default "map"
        The name of the Bokeh model.

    Attributes
    ----------
    projection : Projection
        The projection last passed to `set_view`.
    frame_size : tuple of int or None
        The frame's width and height in pixels, or None until the browser reports them.
    on_view_change : callable
        Called without arguments after `set_view` and after a resize.
    on_pan_zoom : callable
        Called with the new `View` after the user pans or zooms.
    on_tap : callable
        Called with the clicked position (2,) in map coordinates.
    on_polygon_select : callable
        Called with the vertices (k, 2) of a completed box or lasso selection.
    """

    LAYER_GROUPS = (
        ("graticule", "border", "meridians", "parallels", "land", "coast"),
        ("path_gap_outlines", "path_gaps"),
        ("truth", "escaped"),
    )

    def __init__(self, palette: Palette, name: str = "map") -> None:
        description = "Map of the points, their ridge and its confidence band"
        super().__init__(name, description, _GLYPH_TYPES, first_overlay_layer="possible")
        self.add_renderers(_PRELOADED_LAYERS)
        self._point_counts = dict.fromkeys(POINT_LAYERS, 0)
        self.projection = Projection()
        self._requested_view = View(0, 1, 0, 1)
        self.frame_size: tuple[int, int] | None = None
        self.on_view_change: Callable[[], None] = lambda: None
        self.on_pan_zoom: Callable[[View], Any] = lambda view: None
        self.on_tap: Callable[[Array], None] = lambda xy: None
        self.on_polygon_select: Callable[[Array], None] = lambda vertices: None

        figure = self.figure
        zoom_tool = WheelZoomTool(zoom_on_axis=False, speed=1 / 400)
        self._drag_tools = {
            "pan": PanTool(),
            "box": BoxSelectTool(renderers=[]),
            "lasso": LassoSelectTool(renderers=[]),
        }
        figure.add_tools(zoom_tool, *self._drag_tools.values())
        figure.toolbar.update(active_scroll=zoom_tool, active_drag=self._drag_tools["pan"])
        self._default_formatter = figure.yaxis[0].formatter
        self._depth_formatter = create_depth_formatter()
        self._reported_size = {"inner_width": 0, "inner_height": 0}
        for property_name in self._reported_size:
            figure.on_change(property_name, self._handle_resize)
        figure.on_event(events.RangesUpdate, self.handle_ranges_update)
        figure.on_event(events.Tap, lambda event: self.on_tap(np.array([event.x, event.y])))
        figure.on_event(events.SelectionGeometry, self._handle_selection)
        self.apply_palette(palette)

    @property
    def view(self) -> View:
        """The visible extent: the requested view, expanded to the frame's aspect ratio."""
        return self._requested_view.expand_to_aspect(*(self.frame_size or (4, 3)), self.projection.aspect)

    def set_view(self, projection: Projection, view: View, axis_labels: tuple[str, ...] = ("", "")) -> None:
        """Set the projection and the extent, and call `on_view_change`.

        Parameters
        ----------
        projection : Projection
            The map's projection. A spherical one has no axes.
        view : View
            The extent that the frame must contain, in map coordinates.
        axis_labels : tuple of str, optional
            The labels of the horizontal and the vertical axis. The labels "x" and "y" are omitted.
        """
        is_unchanged = (projection, view) == (self.projection, self._requested_view)
        self.projection = projection
        self._requested_view = view
        self._configure_axes(projection, axis_labels)
        if not is_unchanged:  # echoing the user's own view would interfere with a drag in progress
            self.set_ranges(self.view)
        self.on_view_change()

    def _configure_axes(self, projection: Projection, axis_labels: tuple[str, ...]) -> None:
        figure = self.figure
        for axis, label in zip((figure.xaxis, figure.yaxis), axis_labels, strict=True):
            text = "" if label in ("x", "y") else label
            if getattr(axis[0].axis_label, "text", "") != text:
                axis.axis_label = PlainText(text=text) if text else ""
            axis.ticker.desired_num_ticks = 4 if isinstance(projection, maps.PlaneProjection) else 6
            axis.visible = not projection.is_spherical
        has_depth_axis = isinstance(projection, maps.PlaneProjection) and projection.has_depth_axis
        figure.yaxis.formatter = self._depth_formatter if has_depth_axis else self._default_formatter
        if projection.is_spherical:
            figure.min_border_left = MIN_BORDER_PIXELS
        else:  # wide enough for most tick labels, so that the frame keeps its size during a pan
            figure.min_border_left = 72 if figure.yaxis[0].axis_label else 48

    def draw_layer(self, layer: str, content: Any) -> None:
        """Replace the content of `layer`.

        Parameters
        ----------
        layer : str
            A key of `maps.LAYERS`.
        content : Raster, ndarray of shape (k, 2), list of MapLabel or None
            The result of `maps.compute_layer_content`. None clears the layer.
        """
        image = quantize_raster(content) if isinstance(content, Raster) else None
        if layer in POINT_LAYERS:
            self.set_layer_image(_POINT_IMAGE_LAYERS[layer], image)
            content = None if image else content
        if _GLYPH_TYPES[layer] == "image":
            self.set_layer_image(layer, image)
        elif _GLYPH_TYPES[layer] == "text":
            columns = {key: [getattr(label, key) for label in content or ()] for key in ("x", "y", "text")}
            self.set_layer_data(layer, **columns)
        else:
            self.set_layer_points(layer, content)
        marker_count = len(content) if isinstance(content, np.ndarray) else 0
        if layer == "clusters":
            self._resize_markers(layer, marker_count)
        elif layer in POINT_LAYERS and marker_count + self._point_counts[layer]:
            self._point_counts[layer] = marker_count
            for name in POINT_LAYERS:
                self._resize_markers(name, sum(self._point_counts.values()))

    def _resize_markers(self, layer: str, marker_count: int) -> None:
        marker_size = build_glyph_style(layer, self._palette, marker_count)["size"]
        shorter_side = min(self.frame_size or _DEFAULT_FRAME_SIZE)
        scale_factor = np.clip(shorter_side / _FULL_MARKER_FRAME_PIXELS, 0.7, 1)
        self.set_layer_style(layer, size=max(round(marker_size * scale_factor, 1), 1.9))

    def set_hidden_layers(self, layers: Iterable[str]) -> None:
        """Hide `layers` and the layers that depend on them, and show all others.

        Parameters
        ----------
        layers : iterable of str
            Elements of `maps.SWITCHABLE_LAYERS`.
        """
        visible_layers = select_visible_layers(2, SWITCHABLE_LAYERS, layers)
        visible_layers += [_POINT_IMAGE_LAYERS[name] for name in POINT_LAYERS if name in visible_layers]
        super().set_hidden_layers(name for name in _GLYPH_TYPES if name not in visible_layers)

    def set_drag_tool(self, tool: str) -> None:
        """Set the effect of dragging, and the cursor.

        Parameters
        ----------
        tool : str
            "pan", "box" or "lasso". With any other value dragging pans, but the cursor is a crosshair.
        """
        self.figure.toolbar.active_drag = self._drag_tools.get(tool, self._drag_tools["pan"])
        self.figure.styles = {} if tool == "pan" else {"cursor": "crosshair"}

    def apply_palette(
        self,
        palette: Palette,
        *,
        stale_layers: Iterable[str] = (),
        is_region_primary: bool = False,
        untested_ridge: bool = False,
        walls: bool = False,
    ) -> None:
        """Style all layers.

        Parameters
        ----------
        palette : Palette
            The theme's colors.
        stale_layers : iterable of str, optional
            The area layers that are being recomputed, which reduces their opacity.
        is_region_primary : bool, default False
            As for `maps.Layer.resolve_style`.
        untested_ridge : bool, default False
            Whether the ridge is not yet tested for significance, which increases its opacity.
        walls : bool, default False
            Whether the ridge is a surface, whose true and untested parts are stippled.
        """
        super().apply_palette(palette)
        self._palette = palette
        styles = {}
        for name, layer in LAYERS.items():
            if layer.kind == "image":
                self.set_image_colors(name, build_image_colors(name, palette))
            else:
                styles[name] = build_glyph_style(
                    name, palette, _TYPICAL_MARKER_COUNT, is_region_primary=is_region_primary
                )
        for name, image_name in _POINT_IMAGE_LAYERS.items():
            self.set_image_colors(image_name, build_image_colors(name, palette))
        for name in (*POINT_LAYERS, "clusters"):
            del styles[name]["size"]  # `draw_layer` derives it from the number of markers
        for name in ("graph", "escaped"):
            styles[name] = build_glyph_style(name, palette)
        if untested_ridge:
            styles["faint"] |= {"line_alpha": _UNTESTED_RIDGE_OPACITY, "line_width": 1.1}
        for name in stale_layers:
            styles[name]["fill_alpha"] *= STALE_OPACITY_FACTOR
            styles[name]["line_alpha"] *= STALE_OPACITY_FACTOR
        if walls:
            for name in ("truth", "faint"):
                styles[name] |= {"line_width": 2.4, "line_dash": [], "line_cap": "round"}
        for name, style in styles.items():
            self.set_layer_style(name, **style)

    def create_base_layer_job(self, xy: Array, labels: Array | None = None) -> Iterator[LayerUpdate]:
        """Return a generator of the layers that do not depend on the result: points, graticule and coasts.

        It uses the view at the time of this call, so it can run in a worker thread.

        Parameters
        ----------
        xy : ndarray of shape (n, 2) or (n, 3)
            The projected points.
        labels : ndarray of shape (n,), optional
            The sample of each point in a comparison, as in `maps.SplitPoints`.

        Returns
        -------
        iterator of LayerUpdate
        """
        viewport = Viewport(self.projection, self.view, *(self.frame_size or _DEFAULT_FRAME_SIZE))
        return _generate_base_layers(viewport, xy, labels)

    def _handle_resize(self, attr: str, old: Any, new: int) -> None:
        self._reported_size[attr] = new
        width, height = self._reported_size.values()
        if min(width, height) > _MIN_FRAME_PIXELS:
            self.frame_size = width, height
            self.set_ranges(self.view)
            self.on_view_change()

    def handle_ranges_update(self, event: Any) -> None:
        """Adopt the view that the user panned or zoomed to, and call `on_pan_zoom`.

        Parameters
        ----------
        event : bokeh.events.RangesUpdate
            An event of this plot, or of a linked plot with another aspect ratio.
        """
        event_view = View(event.x0, event.x1, event.y0, event.y1)
        current_view = self.view
        if event_view.width > 0 and event_view.height > 0:
            shift = np.repeat(np.subtract(event_view.center, current_view.center), 2)
            scale = min(event_view.width / current_view.width, event_view.height / current_view.height)
            self._requested_view = View(*(shift + current_view.scale_extent(scale)).tolist())
            self.on_pan_zoom(self._requested_view)

    def _handle_selection(self, event: Any) -> None:
        if not event.final:
            return
        geometry = event.geometry
        if geometry["type"] == "rect":
            x = [geometry[key] for key in ("x0", "x1", "x1", "x0")]
            y = [geometry[key] for key in ("y0", "y0", "y1", "y1")]
        else:
            x, y = geometry["x"], geometry["y"]
        self.on_polygon_select(np.column_stack([x, y]).astype(float))


def _generate_base_layers(viewport: Viewport, xy: Array, labels: Array | None) -> Iterator[LayerUpdate]:
    projection = viewport.projection
    grid = viewport.get_grid(2 if len(xy) < _MIN_POINTS_FOR_FINE_BINS else 1)
    xy = projection.flatten_positions(xy)
    marker_limit = _MAX_MARKER_COUNT if viewport.view.contains_points(xy).sum() <= _MAX_MARKER_COUNT else 0
    for name, points in maps.group_points_by_layer(xy, labels).items():
        yield name, maps.compute_point_layer(points, *grid, marker_limit=marker_limit)
    graticule = maps.build_graticule(projection.base_map, viewport.view)
    yield "graticule", graticule.lines
    for name in ("border", "meridians", "parallels"):
        yield name, getattr(graticule, name)
    yield from maps.load_coastlines(projection.base_map, viewport.view)._asdict().items()
