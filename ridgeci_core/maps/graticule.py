"""The meridians and parallels of a view, with their labels."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.maps.globe import GlobeProjection
from ridgeci_core.maps.labels import MapLabel
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.view import View

_STEPS_DEGREES = [
    *(mantissa * 10.0**exponent for exponent in range(-6, 1) for mantissa in (1, 2, 5)),
    *(10.0, 15.0, 30.0, 60.0),
]
_MAX_LINE_COUNT = 7
_WIDE_SPAN_DEGREES = 120.0  # of longitude
_LABEL_SIZE = (0.06, 0.025)  # approximate width and height, as fractions of the view's width
_VERTICES_PER_LINE = 361


@dataclass(frozen=True)
class Graticule:
    """Meridians, parallels and their labels, in map units. All are empty for a planar projection.

    Attributes
    ----------
    lines : (k, 2) array
        The meridians and parallels, separated by rows of NaN.
    border : (m, 2) array
        The boundary of a global map.
    meridians : list of MapLabel
        Labels to be drawn centered, just above their positions.
    parallels : list of MapLabel
        Labels to be drawn just to the right of their positions.
    """

    lines: Array
    border: Array
    meridians: list[MapLabel]
    parallels: list[MapLabel]


def build_graticule(projection: Projection, view: View, inset: float = 0.015) -> Graticule:
    """Build meridians and parallels at round angles, about equally many at every zoom level.

    Parameters
    ----------
    projection : Projection
    view : View
    inset : float
        The fraction by which `view` is shrunk to give the area in which labels are positioned.

    Returns
    -------
    Graticule
    """
    empty = np.empty((0, 2))
    if not isinstance(projection, GlobeProjection):
        return Graticule(empty, empty, [], [])
    poles = np.array([[projection.longitude, lat] for lat in (-90, 90)])
    is_pole_visible = view.contains_points(projection.project_points(poles))
    bounds = _compute_visible_bounds(projection, view, is_pole_visible)
    if bounds is None:
        return Graticule(empty, projection.border, [], [])
    west, east, south, north = bounds

    is_polar = is_pole_visible.any() and not projection.is_global
    # The corners of a wide azimuthal map span many degrees, and its meridians diverge towards the sides.
    is_wide = is_polar or (not projection.is_global and east - west > _WIDE_SPAN_DEGREES)
    max_meridian_count = max_parallel_count = _MAX_LINE_COUNT
    if is_wide:
        max_meridian_count *= 2
    elif not projection.is_global:
        max_meridian_count += 2
    if is_wide and north - south > _WIDE_SPAN_DEGREES / 2:
        max_parallel_count *= 2
    longitudes = _choose_round_angles(west, east, max_meridian_count)
    latitudes = _choose_round_angles(south, north, max_parallel_count)
    latitudes = latitudes[np.abs(latitudes) < 90]
    lat_grid = np.linspace(south, north, _VERTICES_PER_LINE)
    lon_grid = np.linspace(west, east, _VERTICES_PER_LINE)
    meridians = [_project_line(projection, lon, lat_grid) for lon in longitudes]
    parallels = [_project_line(projection, lon_grid, lat) for lat in latitudes]

    is_sky = projection.sphere.name == "sky"
    label_area = view.scale_extent(0.89 if is_polar else 1 - inset)
    allows_any_edge = is_wide or projection.is_global  # otherwise labels lie along the bottom and left edges
    meridian_labels: list[MapLabel] = []
    parallel_labels: list[MapLabel] = []

    def is_unoccupied(position: Array) -> bool:
        label_size = np.multiply(_LABEL_SIZE, view.width)
        labels = meridian_labels + parallel_labels
        return not any((np.abs(position - label[:2]) < label_size).all() for label in labels)

    for lon, line in zip(longitudes, meridians, strict=True):
        candidates = line[label_area.contains_points(line)]
        if not len(candidates):
            continue
        if projection.name == "moll" and is_pole_visible.any():  # the meridians converge at the poles
            position = candidates[np.abs(candidates[:, 1]).argmin()]
        else:
            position = candidates[-1 if is_pole_visible[0] and is_polar else 0]
            if not allows_any_edge and position[1] > view.bottom + view.height / 20:
                continue  # the meridian enters the view through a side
        if abs(position[0] - view.center[0]) < 0.48 * view.width and is_unoccupied(position):
            meridian_labels.append(MapLabel(position[0], position[1], _format_longitude(lon, is_sky)))
    for lat, line in zip(latitudes, parallels, strict=True):
        candidates = line[label_area.contains_points(line)]
        candidates = candidates[np.abs(candidates[:, 1] - view.center[1]) < 0.45 * view.height]
        if is_wide:
            candidates = candidates[candidates[:, 0] < view.center[0]]
        leftmost = candidates[candidates[:, 0].argsort()][: _VERTICES_PER_LINE // 10]
        position = next(filter(is_unoccupied, leftmost), None)
        if position is not None and (allows_any_edge or position[0] < view.left + view.width / 20):
            parallel_labels.append(MapLabel(position[0], position[1], _format_latitude(lat, is_sky)))
    lines = np.concatenate([empty, *meridians, *parallels])
    return Graticule(lines, projection.border, meridian_labels, parallel_labels)


def _compute_visible_bounds(projection: GlobeProjection, view: View, is_pole_visible: Array) -> View | None:
    """Return the longitude and latitude ranges of `view`, or None if it lies outside the globe."""
    coordinates = projection.unproject_points(view.scale_extent(1.1).compute_pixel_centers(48, 48))
    coordinates = coordinates[np.isfinite(coordinates).all(axis=1)]
    if not len(coordinates):
        return None
    coordinates[:, 0] = (coordinates[:, 0] - projection.longitude + 180) % 360 - 180
    west, south = coordinates.min(axis=0)
    east, north = coordinates.max(axis=0)
    if is_pole_visible[0]:
        south = -90
    if is_pole_visible[1]:
        north = 90
    if east - west > 330:
        west, east = -180 + 1e-7, 180 - 1e-7
    return View(west + projection.longitude, east + projection.longitude, south, north)


def _project_line(projection: GlobeProjection, lon: Array | float, lat: Array | float) -> Array:
    return projection.project_lines([np.column_stack(np.broadcast_arrays(lon, lat))])


def _choose_round_angles(low: float, high: float, max_count: int) -> Array:
    """Return the multiples in [`low`, `high`] of the smallest step that gives at most `max_count` steps."""
    step = next((step for step in _STEPS_DEGREES if (high - low) / step <= max_count), _STEPS_DEGREES[-1])
    return np.round(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step, 7)


def _format_longitude(lon: float, is_sky: bool) -> str:
    if is_sky:
        return _format_degrees(lon % 360)
    lon = (lon + 180) % 360 - 180
    if lon % 180 == 0:
        return _format_degrees(lon)
    return _format_degrees(lon) + ("E" if lon > 0 else "W")


def _format_latitude(lat: float, is_sky: bool) -> str:
    if lat == 0:
        return "0°"
    if is_sky:
        return ("+" if lat > 0 else "−") + _format_degrees(lat)
    return _format_degrees(lat) + ("N" if lat > 0 else "S")


def _format_degrees(angle: float) -> str:
    return f"{abs(angle):.6f}".rstrip("0").rstrip(".") + "°"
