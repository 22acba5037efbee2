"""Images of the points, the density, the bandwidth and the statistics over a view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.view import View

if TYPE_CHECKING:
    from ridgeci_core.maps.protocols import DrawableResult
    from ridgeci_core.result.evaluation import PointEvaluation

_DEFAULT_MAX_MARKER_COUNT = 25_000
_NODES_PER_BANDWIDTH = 4  # of the grid on which the density is evaluated
_MIN_NODE_COUNT = 16  # along each side of that grid
_SINGLE_POINT_INTENSITY = 0.42  # of a pixel that contains one point
_SATURATION_QUANTILE = 0.995  # of the nonzero pixel counts
_WINDOW_FADE_EXPONENT = 12
_MIN_DENSITY_RATIO = 0.25  # density with zero intensity, over the minimum density in the support


@dataclass(frozen=True)
class Raster:
    """An image that covers a view.

    Attributes
    ----------
    values : (rows, columns) array
        The pixel values, bottom row first.
    view : View
    """

    values: Array
    view: View


def compute_point_layer(
    xy: Array, view: View, column_count: int, row_count: int, marker_limit: int = _DEFAULT_MAX_MARKER_COUNT
) -> Array | Raster:
    """Return the points in `view` or, if there are too many, an image of their counts.

    Parameters
    ----------
    xy : (n, 2) array
        Projected points.
    view : View
    column_count, row_count : int
        The size of the image.
    marker_limit : int
        The maximum number of points to return individually.

    Returns
    -------
    (k, 2) array or Raster
        The image has intensities from 0, for an empty pixel, to 1, on a logarithmic scale.
    """
    x, y = xy[view.contains_points(xy)].T
    if len(x) <= marker_limit:
        return np.column_stack([x, y])
    columns = np.minimum(((x - view.left) * (column_count / view.width)).astype(np.intp), column_count - 1)
    rows = np.minimum(((y - view.bottom) * (row_count / view.height)).astype(np.intp), row_count - 1)
    pixel_indices = rows * column_count + columns
    counts = np.bincount(pixel_indices, minlength=row_count * column_count).reshape(row_count, column_count)
    saturation_count = max(np.quantile(counts[counts > 0], _SATURATION_QUANTILE), 4)
    log_fractions = np.minimum(np.log(np.maximum(counts, 1)) / np.log(saturation_count), 1)
    intensities = _SINGLE_POINT_INTENSITY + (1 - _SINGLE_POINT_INTENSITY) * log_fractions
    return Raster(intensities * (counts > 0), view)


def compute_density_raster(
    projection: Projection, result: DrawableResult, view: View, column_count: int, row_count: int
) -> Raster:
    """Compute an image of the log density, on a scale that does not depend on `view`.

    Parameters
    ----------
    projection : Projection
    result : DrawableResult
    view : View
    column_count, row_count : int
        The size of the image.

    Returns
    -------
    Raster
        Intensities from 0, somewhat below the density floor, to 1 at the maximum density.
    """
    scales = np.take(result.geometry.axis_scales or (1.0, 1.0, 1.0), projection.axis_indices)
    size_in_bandwidths = np.array([view.width, view.height]) / scales / result.scale.min_bandwidth
    max_node_counts = [max(count // 2, _MIN_NODE_COUNT) for count in (column_count, row_count)]
    node_counts = np.clip(size_in_bandwidths * _NODES_PER_BANDWIDTH, _MIN_NODE_COUNT, max_node_counts)
    nx, ny = node_counts.astype(int).tolist()
    coordinates, is_on_map = _unproject_pixels(projection, view, nx, ny)
    field = result.stages.estimate.problem.field
    density = np.zeros(ny * nx)
    if is_on_map.any():
        points = result.geometry.embed_coordinates(coordinates)
        if field.edge_correction is None:
            density[is_on_map] = field.compute_density(points)
        else:  # the edge-corrected density extends outside the window, where it is meaningless
            derivatives = field(points)
            fade_factors = np.minimum(derivatives.window_coverage, 1) ** _WINDOW_FADE_EXPONENT
            density[is_on_map] = derivatives.density * fade_factors
    min_density = _MIN_DENSITY_RATIO * result.least_density
    max_density = result.stages.estimate.mesh.derivatives.density.max()
    log_ratios = np.log(np.maximum(density / min_density, 0.3)).reshape(ny, nx)
    intensities = log_ratios / np.log(max_density / min_density)
    intensities = _resample_rows(_resample_rows(intensities, row_count).T, column_count).T
    return Raster(np.clip(intensities, 0, 1), view)


def compute_bandwidth_raster(
    projection: Projection, result: DrawableResult, view: View, column_count: int, row_count: int
) -> Raster:
    """Compute an image of the log bandwidth.

    The parameters are those of `compute_density_raster`. The intensities are 0 at the minimum bandwidth, 1 at
    the maximum, and NaN outside the support.
    """
    coordinates, is_on_map = _unproject_pixels(projection, view, column_count, row_count)
    values = np.full(row_count * column_count, np.nan, np.float32)
    if is_on_map.any():
        min_bandwidth = result.scale.min_bandwidth
        log_range = np.log(result.scale.max_bandwidth / min_bandwidth) or 1
        intensities = np.log(result.bandwidth_at(coordinates) / min_bandwidth) / log_range
        values[is_on_map] = np.where(result.in_support(coordinates), intensities.clip(0, 1), np.nan)
    return Raster(values.reshape(row_count, column_count), view)


def compute_statistic_raster(
    projection: Projection, result: DrawableResult, view: View, column_count: int, row_count: int
) -> Raster:
    """Compute an image of the statistic to which the threshold applies.

    The parameters are those of `compute_density_raster`. The values are NaN outside the support.
    """
    return _evaluate_raster(_get_statistic, projection, result, view, column_count, row_count)


def compute_gap_raster(
    projection: Projection, result: DrawableResult, view: View, column_count: int, row_count: int
) -> Raster:
    """Compute an image of the eigenvalue gap of assumption (F2), in standard errors.

    The parameters are those of `compute_density_raster`. The values are NaN outside the support.
    """
    return _evaluate_raster(_get_gap, projection, result, view, column_count, row_count)


def _get_statistic(evaluation: PointEvaluation) -> Array:
    return evaluation.statistic


def _get_gap(evaluation: PointEvaluation) -> Array:
    return evaluation.gap


def _evaluate_raster(
    get_quantity: Callable[[PointEvaluation], Array],
    projection: Projection,
    result: DrawableResult,
    view: View,
    column_count: int,
    row_count: int,
) -> Raster:
    """Return an image of the quantity that `get_quantity` reads from the evaluation at the pixel centers."""
    coordinates, is_on_map = _unproject_pixels(projection, view, column_count, row_count)
    values = np.full(row_count * column_count, np.nan, np.float32)
    if is_on_map.any():
        evaluation = result.evaluate(coordinates)
        values[is_on_map] = np.where(evaluation.in_support, get_quantity(evaluation), np.nan)
    return Raster(values.reshape(row_count, column_count), view)


def _unproject_pixels(
    projection: Projection, view: View, column_count: int, row_count: int
) -> tuple[Array, Array]:
    """Return the coordinates of the pixel centers that lie on the map, and the mask of those pixels."""
    coordinates = projection.unproject_points(view.compute_pixel_centers(column_count, row_count))
    is_on_map = np.isfinite(coordinates[:, 0])
    return coordinates[is_on_map], is_on_map


def _resample_rows(image: Array, row_count: int) -> Array:
    """Interpolate `image` linearly to `row_count` rows."""
    positions = np.clip((np.arange(row_count) + 0.5) * (len(image) / row_count) - 0.5, 0, len(image) - 1)
    lower_indices = np.minimum(positions.astype(int), len(image) - 2)
    fractions = (positions - lower_indices)[:, None]
    return image[lower_indices] * (1 - fractions) + image[lower_indices + 1] * fractions
