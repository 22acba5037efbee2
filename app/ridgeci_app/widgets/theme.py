"""The page's light and dark themes, as CSS variables derived from the figures' palettes."""

from ridgeci_app.plots.styles import get_css_variables
from ridgeci_core.maps import DARK, LIGHT

_PALETTES = {"light": LIGHT, "dark": DARK}
_PAGE_COLORS = {
    "light": {"surface": "#f2f4f7", "edge": "#d3d9e2", "accent": "#0f6db5", "hover": "#0f6db514"},
    "dark": {"surface": "#0d1218", "edge": "#364254", "accent": "#6cc0f7", "hover": "#6cc0f71c"},
}


def _format_theme_rule(theme_name: str) -> str:
    colors = get_css_variables(_PALETTES[theme_name]) | _PAGE_COLORS[theme_name]
    declarations = " ".join(f"--{name}: {color};" for name, color in colors.items())
    return f":host(.{theme_name}) {{ color-scheme: {theme_name}; {declarations} }}"


def get_surface_color(dark: bool) -> str:
    """Return the page's background color, which is visible between the cards.

    Parameters
    ----------
    dark : bool
        Whether the theme is dark.

    Returns
    -------
    str
        A hexadecimal CSS color.
    """
    return _PAGE_COLORS["dark" if dark else "light"]["surface"]


THEME_STYLESHEET = "\n".join(map(_format_theme_rule, _PALETTES))
"""Defines the color variables on a box whose class is "light" or "dark"."""
