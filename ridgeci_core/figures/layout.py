"""The positions of a figure's panels, in inches."""

from typing import NamedTuple

from ridgeci_core.maps import BoxProjection, FigurePanel

FIGURE_WIDTH = 6.5
_MAX_FIRST_ROW_HEIGHT = 6.2
_MAX_LOWER_ROW_HEIGHT = 2.0
_MAX_OVERVIEW_HEIGHT = 1.5
# The spacing between panels, which contains their tick labels and titles.
_COLUMN_SPACING = 0.7
_ROW_SPACING = 0.85
_OBLIQUE_SPACING_FACTOR = 0.2  # for the spacing to the left of an oblique view


class PanelRectangle(NamedTuple):
    """The position and size of a panel, in inches from the top left corner of the figure."""

    left: float
    top: float
    width: float
    height: float


def compute_layout(panels: list[FigurePanel]) -> list[PanelRectangle]:
    """Arrange `panels` in centered rows. The panels of a row have the same height.

    Parameters
    ----------
    panels : list of FigurePanel

    Returns
    -------
    list of PanelRectangle
        One rectangle for each panel, in the same order.
    """
    rectangles = []
    top = 0.0
    for row_index, row in enumerate(_group_into_rows(panels)):
        spacings = [
            _COLUMN_SPACING * (_OBLIQUE_SPACING_FACTOR if isinstance(panel.projection, BoxProjection) else 1)
            for panel in row[1:]
        ]
        if row[0].is_overview:
            max_height = _MAX_OVERVIEW_HEIGHT
        elif row_index == 0:
            max_height = _MAX_FIRST_ROW_HEIGHT
        else:
            max_height = _MAX_LOWER_ROW_HEIGHT
        available_width = FIGURE_WIDTH - sum(spacings)
        height = min(available_width / sum(1 / panel.height_ratio for panel in row), max_height)
        widths = [height / panel.height_ratio for panel in row]
        left = (available_width - sum(widths)) / 2
        for width, spacing in zip(widths, [*spacings, 0], strict=True):
            rectangles.append(PanelRectangle(left, top, width, height))
            left += width + spacing
        top += height + _ROW_SPACING
    return rectangles


def _group_into_rows(panels: list[FigurePanel]) -> list[list[FigurePanel]]:
    if any(isinstance(panel.projection, BoxProjection) for panel in panels):
        rows = [panels[:2], panels[2:]]
    elif panels[-1].is_overview and panels[0].title:  # one panel for each site
        rows = [panels[start : start + 2] for start in range(0, len(panels), 2)]
    else:
        rows = [panels[:1], panels[1:]]
    return [row for row in rows if row]
