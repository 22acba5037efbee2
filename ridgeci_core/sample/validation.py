"""Validation and conversion of the data arguments of `make_sample`. Invalid input raises `ParameterError`."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.errors import ParameterError, require

_INTEGER_TOLERANCE = 1e-6
_RANK_TOLERANCE = 1e-7  # a singular value below this fraction of the largest counts as zero
_RANK_SUBSAMPLE_SIZE = 2000


def to_float_array(values: Any, parameter: str) -> Array:
    """Convert `values` to float64, with NaN for masked entries. `parameter` is the name used in errors."""
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
        if np.iscomplexobj(values):
            raise TypeError("complex values")
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        # The reason stands in for `values`, which may be too large or impossible to pickle with the error.
        raise ParameterError(parameter, "be an array of real numbers", str(error)) from None


def validate_weights(values: Any, row_count: int, parameter: str) -> Array:
    """Convert `values` to finite, non-negative weights with a positive sum.

    Parameters
    ----------
    values : array-like of shape (row_count,)
    row_count : int
    parameter : str
        The name used in errors.

    Returns
    -------
    ndarray of shape (row_count,)
    """
    weights = to_float_array(values, parameter)
    rule = f"have one value for each of the {row_count:,} points"
    require(weights.shape == (row_count,), parameter, rule, weights.shape)
    _require_valid_rows(
        np.isfinite(weights) & (weights >= 0), parameter, "be finite and not negative", weights
    )
    require(weights.any(), parameter, "have a positive sum", 0)
    return weights


def validate_counts(values: Any, row_count: int) -> Array:
    """Convert `values` to `row_count` non-negative integers with a positive sum, stored as floats."""
    counts = validate_weights(values, row_count, "counts")
    rounded = counts.round()
    _require_valid_rows(np.abs(counts - rounded) <= _INTEGER_TOLERANCE, "counts", "be whole numbers", counts)
    return rounded


def validate_location_errors(values: Any, row_count: int, dim: int) -> Array:
    """Convert `values` to finite, non-negative standard errors of shape (`row_count`, 1 or `dim`)."""
    errors = to_float_array(values, "location_error")
    rule = f"have one value, or {dim} values, for each of the {row_count:,} points"
    require(
        errors.shape in ((row_count,), (row_count, 1), (row_count, dim)), "location_error", rule, errors.shape
    )
    errors = errors.reshape(row_count, -1)
    is_valid = (np.isfinite(errors) & (errors >= 0)).all(axis=1)
    _require_valid_rows(is_valid, "location_error", "be finite and not negative", errors.min(axis=1))
    return errors


def validate_groups(groups: Any, row_count: int) -> Array:
    """Convert `groups`, `row_count` labels of any type, to integers numbered by first appearance."""
    shape = np.shape(groups)
    require(shape == (row_count,), "groups", f"have one value for each of the {row_count:,} points", shape)
    labels = pd.factorize(pd.Series(groups))[0]
    if labels.min() < 0:
        missing_row = int(labels.argmin())
        raise ParameterError("groups", "have no missing value", missing_row, f"one in row {missing_row}")
    return labels


def validate_polygon_window(window: shapely.Geometry, dim: int) -> None:
    """Require `window` to be a valid polygon of positive area, for data whose `dim` is at most 3."""
    require(window.geom_type in ("Polygon", "MultiPolygon"), "window", "be a polygon", window.geom_type)
    require(window.is_valid and window.area > 0, "window", "be valid", shapely.is_valid_reason(window))
    require(dim <= 3, "window", "be random points beyond three dimensions", window.geom_type, "a polygon")


def require_full_rank(points: Array, dim: int) -> None:
    """Require the (D, n) `points` to span `dim` dimensions.

    Degenerate points have no density, and a band around them has no width. A subsample is tested first,
    which is sufficient in the usual case.
    """
    for subset in (points[:, :: 1 + points.shape[1] // _RANK_SUBSAMPLE_SIZE], points):
        centered = subset - np.median(subset, axis=1, keepdims=True)
        radii = np.abs(centered).max(axis=0)
        require(subset is not points or radii.any(), "points", "not all be equal", 1, "one position")
        # Distant points are scaled to unit radius, so that one outlier does not make the rest look flat.
        min_radius = np.median(radii) or radii.max() or 1
        directions = centered / np.maximum(radii, min_radius)
        singular_values = np.linalg.svd(directions - directions.mean(axis=1, keepdims=True), compute_uv=False)
        rank = int(np.sum(singular_values > _RANK_TOLERANCE * singular_values[0]))
        if rank >= dim:
            return
    subspace = "one straight line" if rank <= 1 else "a flat subspace (leave a column out)"
    raise ParameterError(
        "points", f"spread over all {dim} dimensions", rank, f"points that lie on {subspace}"
    )


def _require_valid_rows(is_valid: Array, parameter: str, rule: str, values: Array) -> None:
    """Raise `ParameterError` for the first of `values` at which the mask `is_valid` is False."""
    if not is_valid.all():
        row = is_valid.argmin()
        raise ParameterError(parameter, rule, values[row], f"{values[row]} in row {row}")
