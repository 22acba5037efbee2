"""Projection of ridge curves and polygon boundaries to polylines.

A two-dimensional ridge has no curves, so it is stippled: each of its points becomes a very short segment,
which a line with round caps draws as a dot.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.maps.projection import Projection

if TYPE_CHECKING:
    from ridgeci_core.maps.protocols import DrawableResult, DrawableRidge


def project_ridge(projection: Projection, result: DrawableResult) -> Array:
    """Project the entire estimated ridge. This does not run the bootstrap.

    Parameters
    ----------
    projection : Projection
    result : DrawableResult

    Returns
    -------
    (k, 2) or (k, 3) array
        Polylines in map units, separated by rows of NaN.
    """
    if result.settings.ridge_dim > 1:
        return _stipple_points(projection, result, result.ridge.points[result.ridge.converged])
    return projection.project_lines(result.ridge.curves)


def project_nonsignificant_ridge(projection: Projection, result: DrawableResult) -> Array:
    """Return the parts of the ridge that are not significant, in the format of `project_ridge`."""
    ridge = result.ridge
    if result.settings.ridge_dim > 1:
        return _stipple_points(projection, result, ridge.points[ridge.converged & ~ridge.significant])
    # The index -1 selects the separator row that is appended to each array.
    indices = np.concatenate([[-1], *(np.r_[curve, -1] for curve in ridge.curve_indices)]).astype(int)
    path = np.r_[ridge.points, np.full((1, result.geometry.dim), np.nan)][indices]
    is_significant = np.r_[ridge.significant, False][indices]
    segments = _select_segments(path, ~(is_significant[:-1] & is_significant[1:]))
    return projection.project_lines(result.geometry.split_path(segments))


def project_filaments(projection: Projection, result: DrawableResult) -> Array:
    """Return the filaments of the catalogue, in the format of `project_ridge`."""
    return projection.project_lines(part for filament in result.topology.filaments for part in filament.parts)


def project_true_ridge(projection: Projection, result: DrawableResult, true_ridge: DrawableRidge) -> Array:
    """Project the part of the true ridge that is in the support, where the coverage guarantee applies.

    Parameters
    ----------
    projection : Projection
    result : DrawableResult
    true_ridge : DrawableRidge

    Returns
    -------
    (k, 2) or (k, 3) array
        Polylines in map units, separated by rows of NaN.
    """
    if result.settings.ridge_dim > 1:
        return _stipple_points(projection, result, true_ridge.points[result.in_support(true_ridge.points)])
    polylines = []
    for curve in true_ridge.curves:
        is_in_support = result.in_support(curve)
        polylines.append(_select_segments(curve, is_in_support[:-1] & is_in_support[1:]))
    return projection.project_lines(polylines)


def polygons_to_rings(polygons: shapely.Geometry) -> Array:
    """Convert projected polygons to the vertices of their rings.

    Parameters
    ----------
    polygons : shapely.Polygon or shapely.MultiPolygon

    Returns
    -------
    (k, 2) array
        Rings separated by rows of NaN. Holes have the opposite orientation, so a nonzero fill omits them.
    """
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(polygons)))
    end_indices = shapely.get_num_coordinates(rings).cumsum()
    return np.insert(shapely.get_coordinates(rings), end_indices[:-1], np.nan, axis=0)


def _stipple_points(projection: Projection, result: DrawableResult, points: Array) -> Array:
    """Return a very short projected segment for each of the (n, d) `points`."""
    positions = projection.project_points(points)
    offset = result.scale.min_bandwidth / 200 * np.array(result.geometry.axis_scales or 1.0)
    separators = np.full_like(positions, np.nan)
    return np.stack([positions, positions + offset, separators], axis=1).reshape(-1, positions.shape[1])


def _select_segments(path: Array, segment_mask: Array) -> Array:
    """Return the segments of `path` that `segment_mask` selects. Segment i joins vertices i and i + 1."""
    is_start = np.r_[segment_mask, False]
    is_end = np.r_[False, segment_mask]
    vertex_mask = is_start | is_end
    return np.insert(path[vertex_mask], np.flatnonzero(~is_start[vertex_mask]) + 1, np.nan, axis=0)
