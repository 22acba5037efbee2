"""Text labels on a map, and the placement of the numbers of filaments and walls."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.maps.viewport import Viewport

_DIGIT_WIDTH_PIXELS = 7.5
_LABEL_HEIGHT_PIXELS = 13.0
_LABEL_OFFSET_PIXELS = 11.0  # from the feature
_ANCHOR_FRACTIONS = (0.5, 0.35, 0.65, 0.2, 0.8)  # along the visible part of a feature, best first
_MAX_LABEL_COUNT = 300


class MapLabel(NamedTuple):
    """A text at a position in map units. Only a `BoxProjection` uses `z`."""

    x: float
    y: float
    text: str
    z: float = 0.0


def layout_number_labels(viewport: Viewport, features: Iterable[tuple[int, Array]]) -> list[MapLabel]:
    """Position a label beside each visible feature, unless it would overlap an earlier label.

    Parameters
    ----------
    viewport : Viewport
    features : iterable of (int, (k, 2) array)
        The number and the projected points of each feature, in order of priority.

    Returns
    -------
    list of MapLabel
    """
    view = viewport.view
    pixel_size = viewport.pixel_size
    labels: list[MapLabel] = []
    occupied = np.empty((0, 3))  # x, y and half width of each label, in pixels
    for number, xy in features:
        visible_points = xy[view.contains_points(xy)] / pixel_size
        if not len(visible_points) or len(labels) == _MAX_LABEL_COUNT:
            continue
        half_width = (_DIGIT_WIDTH_PIXELS * len(str(number)) + 3) / 2
        candidates = _compute_candidate_positions(visible_points, half_width)
        distances = np.abs(candidates[:, None] - occupied[:, :2])
        is_clear_in_x = distances[..., 0] > occupied[:, 2] + half_width
        is_clear_in_y = distances[..., 1] > _LABEL_HEIGHT_PIXELS
        is_in_view = view.scale_extent(0.97).contains_points(candidates * pixel_size)
        candidates = candidates[(is_clear_in_x | is_clear_in_y).all(axis=1) & is_in_view]
        if len(candidates):
            x, y = candidates[0]
            occupied = np.r_[occupied, [[x, y, half_width]]]
            labels.append(MapLabel(x * pixel_size[0], y * pixel_size[1], str(number)))
    return labels


def _compute_candidate_positions(points: Array, half_width: float) -> Array:
    """Return label positions on both sides of the principal axis of `points` (k, 2), all in pixels."""
    centered = points - points.mean(axis=0)
    normal, tangent = np.linalg.eigh(centered.T @ centered)[1].T
    sorted_points = points[(centered @ tangent).argsort()]
    offset = normal * (_LABEL_OFFSET_PIXELS + np.array([half_width - 5, 0]))
    anchors = [sorted_points[int(fraction * len(points))] for fraction in _ANCHOR_FRACTIONS]
    return np.array([anchor + side * offset for anchor in anchors for side in (1, -1)])
