"""The colors of maps and figures. The hues are Okabe and Ito's, which are color-blind safe."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Palette:
    """The colors of a theme, as "#rrggbb" strings.

    Field names are also used as strings: by `Layer.color_field`, and as the page's CSS variables.
    """

    background: str
    text: str
    muted: str
    """Secondary text, and axes."""
    grid: str
    land: str
    coast: str
    support: str
    """The outline of the searched area."""
    points: str
    first_sample: str
    second_sample: str
    shift: str
    """The stretches of a path at which two samples differ in position."""
    rate_change: str
    """The stretches whose share of the points differs between two samples."""
    high_recurrence: str
    medium_recurrence: str
    low_recurrence: str
    density: str
    band: str
    ridge: str
    cluster: str
    truth: str
    """The true ridge."""
    rho_set: str
    lines: str
    """The user's reference lines."""
    pinned: str
    graph: str
    """The junctions of the filament graph."""
    chosen: str
    """The "chosen" layer, which highlights the selected filament."""
    gap: str
    """Areas with a small eigenvalue gap."""
    walls: tuple[str, ...]
    """The color cycle of the walls."""
    bandwidth: tuple[str, ...]
    """The stops of a ramp from the minimum to the maximum bandwidth."""
    statistic: tuple[str, ...]
    """The stops of a ramp from zero, on the ridge, to large values of the statistic."""
    density_opacity: float = 0.42
    """The opacity at the maximum density."""


class PresentationPalette(Palette):
    """A palette for a projector: the same colors, with thicker lines and larger labels."""


LIGHT = Palette(
    background="#ffffff",
    text="#1b2430",
    muted="#5d6877",
    grid="#e4e8ee",
    land="#f4f3f1",
    coast="#a8a092",
    support="#c3cad3",
    points="#78828f",
    first_sample="#7b52c4",
    second_sample="#e69f00",
    shift="#d11141",
    rate_change="#009e73",
    high_recurrence="#35c29a",
    medium_recurrence="#f2c230",
    low_recurrence="#e8453c",
    density="#c9a66b",
    band="#1c8ad6",
    ridge="#06386b",
    cluster="#d97a00",
    truth="#d55e00",
    rho_set="#009e73",
    lines="#b8488c",
    pinned="#1b2430",
    graph="#00795a",
    chosen="#e69f00",
    gap="#b8488c",
    walls=("#174e8f", "#d55e00", "#009e73", "#b8488c", "#e6b400", "#7b52c4"),
    bandwidth=("#7b3294", "#e0709a", "#f6b26b", "#fdf3c4"),
    statistic=("#06386b", "#1c8ad6", "#a6d3f0", "#f3ede0"),
)
DARK = Palette(
    background="#151b24",
    text="#e6ebf2",
    muted="#9aa6b6",
    grid="#283140",
    land="#20252c",
    coast="#77736a",
    support="#414c5b",
    points="#8591a1",
    first_sample="#a98cf0",
    second_sample="#f0b030",
    shift="#ff4d6d",
    rate_change="#2fd0a2",
    high_recurrence="#12a37a",
    medium_recurrence="#d9a514",
    low_recurrence="#e8453c",
    density="#8f7a55",
    band="#3fa9f0",
    ridge="#e8f6ff",
    cluster="#ffb347",
    truth="#ff9d42",
    rho_set="#2fd0a2",
    lines="#e58fc0",
    pinned="#f0e442",
    graph="#2fd0a2",
    chosen="#f0e442",
    gap="#e58fc0",
    walls=("#e8f6ff", "#ff9d42", "#2fd0a2", "#e58fc0", "#f0e442", "#a98cf0"),
    bandwidth=("#f6d36b", "#d9707f", "#7b3294", "#2a2147"),
    statistic=("#e8f6ff", "#3fa9f0", "#1d4f7a", "#262c36"),
)


def build_opacity_ramp(color: str, max_opacity: float, step_count: int = 256) -> list[str]:
    """Return `step_count` "#rrggbbaa" variants of `color`, from transparent to `max_opacity`."""
    return [f"{color}{round(255 * alpha):02x}" for alpha in np.linspace(0, max_opacity, step_count)]


def interpolate_colors(colors: tuple[str, ...], step_count: int = 256) -> list[str]:
    """Interpolate linearly in RGB between equally spaced colors.

    Parameters
    ----------
    colors : tuple of str
        The stops, as "#rrggbb".
    step_count : int
        The number of colors to return.

    Returns
    -------
    list of str
        Colors as "#rrggbb", from the first stop to the last.
    """
    stops = np.array([list(bytes.fromhex(color[1:])) for color in colors])
    positions = np.linspace(0, len(colors) - 1, step_count)
    rgb = np.column_stack([np.interp(positions, np.arange(len(colors)), channel) for channel in stops.T])
    return ["#" + bytes(row).hex() for row in rgb.round().astype(np.uint8)]


def build_color_ramp(palette: Palette, field_name: str, opacity: float) -> list[str]:
    """Build the color map of an image layer.

    Parameters
    ----------
    palette : Palette
    field_name : str
        A field of `palette`. A single color gives a ramp of opacity, and several give a ramp of color.
    opacity : float
        The maximum opacity, from 0 to 1.

    Returns
    -------
    list of str
        256 colors as "#rrggbbaa".
    """
    colors = getattr(palette, field_name)
    if isinstance(colors, str):
        return build_opacity_ramp(colors, opacity)
    return [f"{color}{round(255 * opacity):02x}" for color in interpolate_colors(colors)]
