"""The base class of the plots.

HoloViews builds each figure once. Updates then go directly to its data sources, which is many times faster.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from threading import Lock
from typing import Any, ClassVar

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.document import Document
from bokeh.models import ColumnDataSource, LinearColorMapper, Range1d
from bokeh.models.renderers.glyph_renderer import GlyphRenderer
from holoviews.plotting.bokeh import BokehRenderer

from ridgeci_app.plots.styles import FONT_FAMILY
from ridgeci_core.frontend import Array
from ridgeci_core.maps import Palette, PresentationPalette, Raster, View

MIN_BORDER_PIXELS = 1
"""The empty border at the top and left, because Bokeh only half clears a canvas's first row and column."""
TICK_LABEL_STYLE: dict[str, Any] = {
    "major_label_text_font": FONT_FAMILY,
    "major_label_text_font_size": "0.78rem",
}
AXIS_STYLE = TICK_LABEL_STYLE | {
    "axis_label": "",
    "axis_label_text_font": FONT_FAMILY,
    "axis_label_text_font_style": "normal",
    "axis_line_color": None,
    "major_tick_line_color": None,
    "minor_tick_line_color": None,
}
_PRESENTATION_SCALE_FACTORS = {"line_width": 1.8, "size": 1.35}
_DISPLAY_ONLY_TAG = "display-only"  # patches.js simplifies these lines and areas, and does not index them
_MAX_INLINE_VERTICES = 16  # these are sent as JSON, because each binary array takes two websocket frames
_MIN_COMPACT_VERTICES = 2000
_MAX_COMPACT_OFFSET = 8  # in extents from the origin, within which float32 resolves a millionth of the extent
_PLACEHOLDER_POINTS = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0)]
_ELEMENT_FACTORIES = {
    "line": lambda: hv.Curve(_PLACEHOLDER_POINTS),
    "area": lambda: hv.Area(_PLACEHOLDER_POINTS),
    "dots": lambda: hv.Points(_PLACEHOLDER_POINTS),
    "image": lambda: hv.Image(np.eye(2)).opts(cmap=["#000000"], backend="bokeh"),
    "bars": lambda: hv.Histogram(([0.0, 1.0], [1.0])),
    "text": lambda: hv.Labels([(0.0, 0.0, "")], vdims="text"),
}
HOLOVIEWS_LOCK = Lock()  # pages are built in threads, and HoloViews keeps its options in one global store


class LayeredPlot:
    """A Bokeh figure with named layers. A layer is sent to the browser when it first has data.

    Parameters
    ----------
    name : str
        The name of the Bokeh model.
    description : str
        The accessible name.
    glyph_types : dict of str to str
        The glyph type of each layer, from bottom to top: "line", "area", "dots", "image", "bars" or "text".
    first_overlay_layer : str, optional
        This layer and those above it use Bokeh's overlay canvas, which is redrawn without the layers below.

    Attributes
    ----------
    figure : bokeh.plotting.figure
    pane : panel.pane.Bokeh
        The pane that displays `figure`.
    glyph_types : dict of str to str
        A copy of the argument. Adding an entry adds a layer on top.
    """

    LAYER_GROUPS: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Layers that are usually drawn together. The first use of one creates the renderers of its group."""

    def __init__(
        self, name: str, description: str, glyph_types: dict[str, str], first_overlay_layer: str = ""
    ) -> None:
        self.glyph_types = dict(glyph_types)
        self._first_overlay_layer = first_overlay_layer
        self._renderers: dict[str, Any] = {}
        self._layer_styles: dict[str, dict[str, Any]] = defaultdict(dict)
        self._scale_factors: dict[str, float] = {}
        self._image_colors: dict[str, list[str]] = defaultdict(lambda: ["#000000"])
        self._hidden_layers: set[str] = set()
        self.figure = figure = _render_figure("line")
        figure.update(name=name, output_backend="canvas", tools=[], outline_line_color=None)
        figure.update(x_range=Range1d(), y_range=Range1d(), lod_threshold=None, title=None)
        figure.update(min_border_left=MIN_BORDER_PIXELS, min_border_top=MIN_BORDER_PIXELS)
        figure.update(min_border_right=0, min_border_bottom=0)
        figure.html_attributes = {"role": "img", "aria-label": description}
        figure.update(background_fill_color=None, border_fill_color=None)
        for axis in figure.axis:
            axis.update(**AXIS_STYLE)
        figure.update(renderers=[], sizing_mode="stretch_both")
        self.pane = pn.pane.Bokeh(figure, sizing_mode="stretch_both", margin=0)

    def get_renderer(self, layer: str) -> Any:
        """Return the renderer of `layer`, and create it on first use.

        Parameters
        ----------
        layer : str
            A key of `glyph_types`.

        Returns
        -------
        bokeh.models.GlyphRenderer
        """
        if layer not in self._renderers:
            self.add_renderers(next((group for group in self.LAYER_GROUPS if layer in group), (layer,)))
        return self._renderers[layer]

    def add_renderers(self, layers: Iterable[str]) -> None:
        """Create the renderers of `layers` in one change of the figure.

        On a displayed figure, each change makes Bokeh traverse all models and lay out the whole page.

        Parameters
        ----------
        layers : iterable of str
            Keys of `glyph_types` that have no renderer yet.
        """
        self._renderers |= {layer: self._create_renderer(layer) for layer in layers}
        self.figure.renderers = [
            self._renderers[name] for name in self.glyph_types if name in self._renderers
        ]

    def _create_renderer(self, layer: str) -> Any:
        layer_order = list(self.glyph_types)
        prototype = _get_prototype_renderer(self.glyph_types[layer])
        if self.glyph_types[layer] == "image":
            self.get_color_mapper(layer)  # otherwise all sessions would share the prototype's mapper
        is_overlay = self._first_overlay_layer in layer_order[: layer_order.index(layer) + 1]
        return GlyphRenderer(
            name=layer,
            tags=[_DISPLAY_ONLY_TAG],
            glyph=prototype.glyph.clone(**self._scale_properties(self._layer_styles[layer])),
            data_source=ColumnDataSource({column: [] for column in prototype.data_source.data}),
            level="overlay" if is_overlay else "glyph",
            visible=layer not in self._hidden_layers,
        )

    def set_hidden_layers(self, layers: Iterable[str]) -> None:
        """Hide `layers`, and show all others.

        Parameters
        ----------
        layers : iterable of str
            Layer names.
        """
        previously_hidden = self._hidden_layers
        self._hidden_layers = set(layers)
        for layer in (previously_hidden ^ self._hidden_layers) & self._renderers.keys():
            self._renderers[layer].visible = layer in previously_hidden

    def apply_palette(self, palette: Palette) -> None:
        """Style the axes for a theme. Subclasses extend this to style their layers.

        Parameters
        ----------
        palette : Palette
            The theme's colors. A `PresentationPalette` also enlarges labels, lines and markers.
        """
        is_presenting = isinstance(palette, PresentationPalette)
        tick_font_size = "16px" if is_presenting else TICK_LABEL_STYLE["major_label_text_font_size"]
        for axis in self.figure.axis:
            axis.update(major_label_text_color=palette.muted, axis_label_text_color=palette.text)
            axis.major_label_text_font_size = tick_font_size
            axis.axis_label_text_font_size = "16px" if is_presenting else "13px"
        if is_presenting != bool(self._scale_factors):
            self._scale_factors = _PRESENTATION_SCALE_FACTORS if is_presenting else {}
            for layer, renderer in self._renderers.items():
                renderer.glyph.update(**self._scale_properties(self._layer_styles[layer]))

    def set_layer_style(self, layer: str, **properties: Any) -> None:
        """Update the glyph properties of `layer`, whether or not its renderer exists yet.

        Parameters
        ----------
        layer : str
            The layer's name.
        **properties
            Bokeh glyph properties, before any enlargement for presentation.
        """
        style = self._layer_styles[layer]
        changes = {name: value for name, value in properties.items() if style.get(name, ...) != value}
        style |= changes
        if changes and layer in self._renderers:
            self._renderers[layer].glyph.update(**self._scale_properties(changes))

    def _scale_properties(self, properties: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value * self._scale_factors[name] if name in self._scale_factors else value
            for name, value in properties.items()
        }

    def set_line_style(
        self, layer: str, color: str, width: float, alpha: float = 1, dash: Sequence[int] = ()
    ) -> None:
        """Style a line layer, with round joins.

        Parameters
        ----------
        layer : str
            The layer's name.
        color : str
            A CSS color.
        width : float
            The line width in pixels.
        alpha : float, default 1
            The opacity.
        dash : sequence of int, optional
            Alternating dash and gap lengths in pixels. The default is a solid line.
        """
        self.set_layer_style(
            layer, line_color=color, line_width=width, line_alpha=alpha, line_dash=list(dash)
        )
        self.set_layer_style(layer, line_join="round", line_cap="butt" if dash else "round")

    def set_image_colors(self, layer: str, colors: list[str]) -> None:
        """Set the color map of an image layer.

        Bokeh validates colors slowly, so they are assigned only if they changed and the mapper exists.

        Parameters
        ----------
        layer : str
            The layer's name.
        colors : list of str
            CSS colors, from the lowest value to the highest.
        """
        previous_colors = self._image_colors[layer]
        self._image_colors[layer] = colors
        if colors != previous_colors and "color_mapper" in self._layer_styles[layer]:
            self.get_color_mapper(layer).palette = colors

    def get_color_mapper(self, layer: str) -> Any:
        """Return the color mapper of the image `layer`, created on first use with the range 0 to 255."""
        if "color_mapper" not in self._layer_styles[layer]:
            color_mapper = LinearColorMapper(
                palette=self._image_colors[layer], low=0, high=255, nan_color="#00000000"
            )
            self.set_layer_style(layer, color_mapper=color_mapper)
        return self._layer_styles[layer]["color_mapper"]

    def set_layer_data(self, layer: str, **columns: Any) -> None:
        """Replace the data of `layer`. Unchanged data is not sent to the browser.

        Parameters
        ----------
        layer : str
            The layer's name.
        **columns : list or ndarray
            All columns of the layer's data source.
        """
        if layer in self._renderers or any(map(len, columns.values())):
            source = self.get_renderer(layer).data_source
            if not all(_are_columns_equal(source.data.get(name), values) for name, values in columns.items()):
                source.data = columns

    def clear_layer(self, layer: str) -> None:
        """Remove all data from `layer`.

        Parameters
        ----------
        layer : str
            The layer's name.
        """
        if layer in self._renderers:
            self.set_layer_data(layer, **{name: [] for name in self._renderers[layer].data_source.data})

    def set_layer_points(self, layer: str, xy: Any) -> None:
        """Replace the vertices of a line, area or dots layer.

        Parameters
        ----------
        layer : str
            The layer's name.
        xy : array-like of shape (k, 2) or None
            Positions in data coordinates. None clears the layer.
        """
        if xy is None or not len(xy):
            self.clear_layer(layer)
            return
        x, y = map(_compact_column, np.ascontiguousarray(np.transpose(xy), float))
        self.set_layer_data(layer, x=x, y=y)

    def set_layer_image(self, layer: str, raster: Raster | None) -> None:
        """Replace the image of an image layer.

        Parameters
        ----------
        layer : str
            The layer's name.
        raster : Raster or None
            The pixel values and their extent. None clears the layer.
        """
        if raster is None:
            self.clear_layer(layer)
            return
        view = raster.view
        bounds = {"x": [view.left], "y": [view.bottom], "dw": [view.width], "dh": [view.height]}
        self.set_layer_data(layer, image=[raster.values], **bounds)

    def set_ranges(self, view: View) -> None:
        """Set the ranges of both axes.

        Parameters
        ----------
        view : View
            The extent in data coordinates.
        """
        self.figure.x_range.update(start=view.left, end=view.right)
        self.figure.y_range.update(start=view.bottom, end=view.top)


def _render_figure(glyph_type: str) -> Any:
    """Return a new Bokeh figure with one renderer of `glyph_type`."""
    with HOLOVIEWS_LOCK:
        element = _ELEMENT_FACTORIES[glyph_type]().opts(
            backend="bokeh", responsive=True, toolbar=None, default_tools=[], show_legend=False
        )
        # In any other mode HoloViews modifies Bokeh's current document, which may be another session's.
        return BokehRenderer.instance(mode="server").get_plot(element, Document()).state


@cache
def _get_prototype_renderer(glyph_type: str) -> Any:
    """Return a renderer that is never displayed. Cloning its glyph is much faster than rendering again."""
    return _render_figure(glyph_type).renderers[0]


def _compact_column(values: Array) -> Array | list[float]:
    """Return the coordinates `values` in the form that is cheapest to send without a visible error."""
    if len(values) <= _MAX_INLINE_VERTICES and np.isfinite(values).all():
        return list(values.tolist())
    if len(values) < _MIN_COMPACT_VERTICES:
        return values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    magnitude = max(-low, high)
    is_precise = 1e-30 < magnitude < min(_MAX_COMPACT_OFFSET * (high - low), 1e30)
    return values.astype(np.float32) if is_precise else values


def _are_columns_equal(old_column: Array | list[Any] | None, new_column: Array | list[Any]) -> bool:
    """Compare two columns, each an array or a list of scalars or arrays. NaNs in arrays compare equal."""
    if old_column is None or len(old_column) != len(new_column):
        return False
    if isinstance(new_column, list):
        return all(
            _are_columns_equal(old, new) if isinstance(new, np.ndarray) else old == new
            for old, new in zip(old_column, new_column, strict=True)
        )
    return np.array_equal(old_column, new_column, equal_nan=True)
