"""The scale bar of a map. standalone-scale.js applies the same rule in the HTML export."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.formatting import format_length
from ridgeci_core.maps.globe import GlobeProjection
from ridgeci_core.maps.labels import MapLabel
from ridgeci_core.maps.viewport import Viewport
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True)
class ScaleBarTuning:
    """The size and position of a scale bar. Lengths are in pixels."""

    max_length: float = 140
    max_width_fraction: float = 0.25
    """The greatest length over the width of the map."""
    margin: tuple[float, float] = (-12, 7)
    """The offset of the right end from the bottom right corner."""
    graticule_margin: tuple[float, float] = (-12, 30)
    """The offset if that corner is on a globe, which clears the labels of the meridians."""
    tick: float = 4
    """The height of the tick at each end."""
    label_offset: float = 6
    max_scale_variation: float = 0.05
    """If the scale varies by more than this fraction within the view, the label ends with `qualifier`."""
    qualifier: str = " across the center"


SCALE_BAR_TUNING = ScaleBarTuning()


class ScaleBar(NamedTuple):
    """The content of the layers "scale" and "scale_label"."""

    line: Array
    """(4, 2) vertices in map units: the bar, with a tick at each end."""
    labels: list[MapLabel]
    """One label, anchored at its bottom right corner."""


def build_scale_bar(viewport: Viewport, geometry: Geometry, unit: str) -> ScaleBar | None:
    """Return a horizontal bar of a round length. On a sphere it has the scale of the view's center.

    Parameters
    ----------
    viewport : Viewport
    geometry : Geometry
        The geometry of the sample.
    unit : str
        The unit of length, or "".

    Returns
    -------
    ScaleBar or None
        None if the axes have unrelated units, or if the center of the view is outside the globe.
    """
    if geometry.axis_scales is not None:
        return None
    tuning = SCALE_BAR_TUNING
    pixel_size = viewport.pixel_size
    pixel_length = pixel_size[0]
    qualifier = ""
    corner = np.array([viewport.view.right, viewport.view.bottom])
    has_graticule = (
        viewport.projection.is_spherical
        and np.isfinite(viewport.projection.unproject_points(corner[None])).all()
    )
    margin = tuning.graticule_margin if has_graticule else tuning.margin
    if isinstance(viewport.projection, GlobeProjection):
        pixel_lengths = _measure_pixel_lengths(viewport, viewport.projection)
        pixel_length = pixel_lengths[0, pixel_lengths.shape[1] // 2]
        if not pixel_length > 0:
            return None
        if not (np.abs(pixel_lengths / pixel_length - 1) <= tuning.max_scale_variation).all():
            qualifier = tuning.qualifier
    max_length = pixel_length * min(tuning.max_length, tuning.max_width_fraction * viewport.width)
    magnitude = 10 ** np.floor(np.log10(max_length))
    length = magnitude * max((step for step in (2, 5) if step * magnitude <= max_length), default=1)
    right_end = corner + pixel_size * margin
    left = -length / pixel_length
    line = right_end + np.array([(left, tuning.tick), (left, 0), (0, 0), (0, tuning.tick)]) * pixel_size
    x, y = right_end + np.array([0, tuning.label_offset]) * pixel_size
    return ScaleBar(line, [MapLabel(x, y, format_length(length, unit) + qualifier)])


def _measure_pixel_lengths(viewport: Viewport, globe: GlobeProjection) -> Array:
    """Return the (2, 9) width and height on the sphere of the pixels at a 3 x 3 grid over the view."""
    xy = viewport.view.compute_pixel_centers(3, 3)

    def embed_positions(positions: Array) -> Array:
        return globe.sphere.embed_coordinates(globe.unproject_points(positions))

    half_steps = np.diag(viewport.pixel_size) / 2
    return np.array([norm(embed_positions(xy + step) - embed_positions(xy - step)) for step in half_steps])
