"""The layers of a map in drawing order, with the styles that the page, the HTML file and figures share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ridgeci_core.errors import require
from ridgeci_core.maps.palette import LIGHT, Palette
from ridgeci_core.stability.recurrence import STABLE_RECURRENCE

LayerKind = Literal["image", "area", "line", "dots", "rings", "text"]
WALL_LAYERS = tuple(f"walls_{index}" for index in range(len(LIGHT.walls)))
"""Walls are assigned to these layers cyclically, so that consecutive walls differ in color."""
POINT_LAYERS = ("points", "first_sample", "second_sample")
"""The layers of the data points. In a comparison, "points" has only those that are in neither sample."""
CANDIDATE_LAYERS = ("candidates", "wall_candidates")
"""The layers of the candidates for filaments, and of those for walls."""
MARK_LAYERS = (*CANDIDATE_LAYERS, "rate_changes", "shifts", "path_gap_outlines", "path_gaps")
"""The layers that mark stretches of the ridge or the paths. They are computed after the catalogue."""
RECURRENCE_CLASSES = {
    "high_recurrence": (STABLE_RECURRENCE, np.inf, f"Recurrence ≥ {STABLE_RECURRENCE}"),
    "medium_recurrence": (0.5, STABLE_RECURRENCE, f"Recurrence 0.5 to {STABLE_RECURRENCE}"),
    "low_recurrence": (0.0, 0.5, "Recurrence < 0.5"),
}
"""For each layer that marks features by their recurrence: its half-open range, and its label."""
RECURRENCE_LAYERS = (*RECURRENCE_CLASSES, *(f"{name}_junctions" for name in RECURRENCE_CLASSES))
"""Those layers, and the one that marks the junctions of each."""
PIXELS_PER_POINT = 1.6
"""The factor from the sizes of layers, which are in typographic points, to screen pixels."""


@dataclass(frozen=True)
class Layer:
    """The style and default visibility of a layer.

    Attributes
    ----------
    name : str
        The key in `LAYERS`. It appears in command-line flags and URLs.
    kind : LayerKind
        The type of glyph. In a box, an "area" is drawn as a surface.
    color_field : str
        The name of a field of `Palette`.
    size : float
        The width of a line or of an area's edge, the diameter of a marker, or the font size, in points.
    opacity : float
    dashes : tuple of float
        The dash pattern, in line widths.
    label : str
        The text in the legend. Only a layer with a label can be shown and hidden by the user.
    parent_layer : str
        The name of a layer that also hides this one, if any.
    default_dims : tuple of int
        The dimensions of the data for which the layer is visible by default.
    """

    name: str
    kind: LayerKind
    color_field: str
    size: float = 0.0
    opacity: float = 1.0
    dashes: tuple[float, ...] = ()
    label: str = ""
    parent_layer: str = ""
    default_dims: tuple[int, ...] = (2, 3)

    def resolve_style(self, is_region_primary: bool) -> Layer:
        """Return the style to draw. With `is_region_primary` the region is strong, and the band is faint."""
        return _PRIMARY_REGION_STYLES.get(self.name, self) if is_region_primary else self

    def get_color(self, palette: Palette) -> str:
        """Return the layer's color in `palette`, or the first color of its ramp."""
        colors = getattr(palette, self.color_field)
        if isinstance(colors, str):
            return colors
        return str(colors[WALL_LAYERS.index(self.name) if self.name in WALL_LAYERS else 0])


LAYERS = {
    layer.name: layer
    for layer in (
        Layer("land", "area", "land", parent_layer="coast"),
        Layer("density", "image", "density", opacity=0.42, label="Density", default_dims=()),
        Layer("bandwidth", "image", "bandwidth", opacity=0.7, label="Local bandwidth", default_dims=()),
        Layer("gap", "image", "gap", opacity=0.7, label="Small eigenvalue gap", default_dims=()),
        Layer("graticule", "line", "grid", 0.5),
        Layer("coast", "line", "coast", 0.4, label="Coast"),
        Layer("unsearched", "line", "support", 0.35, label="Searched area"),
        Layer("border", "line", "muted", 0.6),
        Layer("points", "dots", "points", opacity=0.85, label="Points"),
        Layer("first_sample", "dots", "first_sample", opacity=0.85, label="First sample"),
        Layer("second_sample", "dots", "second_sample", opacity=0.85, label="Second sample"),
        Layer("window", "line", "muted", 0.7, dashes=(5, 3), label="Window"),
        Layer("meridians", "text", "muted", 7),
        Layer("parallels", "text", "muted", 7),
        Layer("possible", "area", "band", 0, 0.1, label="Ridge region"),
        Layer("band", "area", "band", 0.4, 0.54, label="Band"),
        Layer("rho_set", "area", "rho_set", 0, 0.5, label="ρₙ set", default_dims=()),
        Layer("pinned", "line", "pinned", 0.7, 0.9, (1.5, 1.5), label="Pinned band"),
        Layer("lines", "line", "lines", 0.8, 0.9, label="Reference lines"),
        Layer(
            "faint",
            "line",
            "ridge",
            0.45,
            0.35,
            label="Non-significant ridge",
            parent_layer="ridge",
            default_dims=(),
        ),
        Layer("chosen", "line", "chosen", 6, 0.6, parent_layer="ridge"),
        *(Layer(name, "area", "walls", 0.5, 0.5, parent_layer="ridge") for name in WALL_LAYERS),
        *(Layer(name, "line", name, 2.8, label=label) for name, (*_, label) in RECURRENCE_CLASSES.items()),
        Layer("rate_changes", "line", "rate_change", 5.5, 0.8, (0.2, 0.45), label="Share of points differs"),
        Layer("shifts", "line", "shift", 2.8, label="Position differs"),
        Layer("candidates", "line", "ridge", 0.7, 0.8, (3, 2.2), label="Candidates", parent_layer="ridge"),
        Layer("wall_candidates", "dots", "cluster", 1.8, 0.7, label="Candidate walls", parent_layer="ridge"),
        Layer("ridge", "line", "ridge", 0.85, label="Filaments"),
        Layer("path_gap_outlines", "line", "text", 4, parent_layer="path_gaps"),
        Layer("path_gaps", "line", "background", 2.6, label="Gaps"),
        Layer("graph", "dots", "graph", 4.5, label="Junctions", parent_layer="ridge", default_dims=()),
        *(Layer(f"{name}_junctions", "dots", name, 7.5, parent_layer=name) for name in RECURRENCE_CLASSES),
        Layer("clusters", "rings", "cluster", 6.5, label="Round clusters"),
        Layer("truth", "line", "truth", 0.95, dashes=(3, 2.4), label="True ridge"),
        Layer("escaped", "dots", "truth", 4.2, parent_layer="truth"),
        Layer("cut", "line", "text", 0.8, 0.9, label="Cut"),
        Layer("section", "line", "text", 0.8),
        Layer("section_ends", "text", "text", 8),
        Layer("wall_numbers", "text", "text", 8, parent_layer="ridge"),
        Layer("numbers", "text", "text", 7, label="Numbers", parent_layer="ridge", default_dims=()),
        Layer("scale", "line", "text", 0.8, label="Scale bar"),
        Layer("scale_label", "text", "text", 7, parent_layer="scale"),
    )
}
"""Every layer by name, from the bottom to the top."""
SWITCHABLE_LAYERS = tuple(name for name, layer in LAYERS.items() if layer.label)
"""The layers that the user can show and hide."""
LEGEND_ORDER = (
    *(*POINT_LAYERS, "ridge", *CANDIDATE_LAYERS, "band", "possible"),
    *("path_gaps", "shifts", "rate_changes", *RECURRENCE_CLASSES),
    *("unsearched", "clusters", "faint", "numbers", "graph", "truth"),
    *("lines", "pinned", "window", "density", "bandwidth", "rho_set", "gap", "cut", "coast", "scale"),
)
"""`SWITCHABLE_LAYERS` in decreasing order of importance."""
_PRIMARY_REGION_STYLES = {
    "possible": replace(LAYERS["possible"], size=0.3, opacity=0.4),
    "band": replace(LAYERS["band"], color_field="ridge", size=0.25, opacity=0.14),
}


def validate_layer_names(names: Iterable[str], parameter: str) -> None:
    """Raise a `ParameterError` for `parameter` unless all `names` are in `SWITCHABLE_LAYERS`."""
    unknown_names = ", ".join(sorted(set(names) - set(SWITCHABLE_LAYERS)))
    require(not unknown_names, parameter, f"name layers among {', '.join(LEGEND_ORDER)}", unknown_names)


def select_visible_layers(dim: int, show: Iterable[str] = (), hide: Iterable[str] = ()) -> list[str]:
    """Return the names of the layers to draw, from the bottom to the top.

    Parameters
    ----------
    dim : int
        The dimension of the data, which determines the default layers.
    show, hide : iterable of str
        Layers to add to the defaults, and to remove. Hiding a layer also hides its children.

    Returns
    -------
    list of str
    """
    defaults = {name for name, layer in LAYERS.items() if dim in layer.default_dims}
    enabled = (defaults | set(show)) - set(hide)
    return [
        name for name, layer in LAYERS.items() if name in enabled and (layer.parent_layer or name) in enabled
    ]


def get_marker_appearance(layer_name: str, marker_count: int) -> tuple[float, float]:
    """Return a marker size and opacity at which the markers do not obscure the other layers.

    Parameters
    ----------
    layer_name : str
    marker_count : int
        The number of markers that are drawn; for one of `POINT_LAYERS`, in all of them together.

    Returns
    -------
    diameter : float
        In points.
    opacity : float
    """
    layer = LAYERS[layer_name]
    log_count = np.log10(max(marker_count, 1))
    if layer_name in POINT_LAYERS:
        diameter = np.interp(log_count, [2, 3, 4.4], [3, 2.1, 1])
        opacity = np.interp(log_count, [2, 4.4], [0.8, 0.55])
        return round(float(diameter), 1), round(float(opacity), 2)
    return round(layer.size * float(np.interp(log_count, [1.3, 2.6], [1, 0.6])), 1), layer.opacity


def get_surface_opacity(layer: Layer) -> float:
    """Return the opacity of a layer's surface in a box, where a band's front and back faces overlap."""
    if layer.name in WALL_LAYERS:
        return 0.85
    if layer.name == "pinned":
        return 0.1
    return 0.65 * layer.opacity
