"""Construction of a validated `Sample` from the user's arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from ridgeci_core.arrays import Array
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.sample.duplicates import has_frequent_ties, is_explained_by_rounding, label_unique_rows
from ridgeci_core.sample.geometry import AngularGeometry, Geometry, make_geometry
from ridgeci_core.sample.validation import (
    require_full_rank,
    to_float_array,
    validate_counts,
    validate_groups,
    validate_location_errors,
    validate_polygon_window,
    validate_weights,
)

MIN_POINTS = 20
MIN_GROUPS = 10
MAX_POINTS = 50_000_000
MAX_DIMENSION = 6
_WEIGHT_CAP_QUANTILE = 0.99  # part of the definition of `Sample.effective_size`


@dataclass(frozen=True, eq=False)
class Sample:
    """The validated observations of an analysis. Create one with `make_sample`."""

    geometry: Geometry
    coordinates: Array
    """(n, d) rows in the user's coordinates. Duplicates that count as one observation appear once."""
    points: Array
    """(D, n) the same rows in the geometry's embedding."""
    weights: Array | None
    """(n,) positive total weight of each row, with mean 1 per observation; None if all are 1."""
    groups: Array | None
    """(n,) group labels from 0; None if the rows are independent."""
    window: shapely.Geometry | Array | None
    """The observation window: a polygon in the user's coordinates, or (D, m) random points."""
    notes: tuple[str, ...]
    """Messages for the user about rows that were dropped or merged."""
    counts: Array | None = None
    """(n,) number of observations in each row; None if each row is one."""
    copies: Array | None = None
    """(n,) number of identical input rows merged into each row; None if no rows were merged."""
    location_errors: Array | None = None
    """(n, 1) or (n, d) standard errors of the rows' positions; None if the positions are exact."""
    row_indices: Array | None = None
    """For each input row, its index in the sample or -1 if dropped; None if the rows are the input's."""
    row_fractions: Array | None = None
    """For each input row, its fraction of the weight of that sample row; None with `row_indices`."""
    corrections: dict[str, str] = field(default_factory=dict)
    """The message of each automatic correction in force, by name. With "edges", `window` is the cut edges."""
    source: Sample | None = field(default=None, init=False, repr=False)
    """The sample that `canonicalize_sample` reordered to give this one. `replace` does not copy it."""

    @property
    def size(self) -> int:
        """The number of observations."""
        return len(self.coordinates) if self.counts is None else int(self.counts.sum())

    @property
    def multiplicity(self) -> Array | int:
        """The number of input points that each row represents; the scalar 1 if each represents one."""
        if self.counts is not None:
            return self.counts
        return 1 if self.copies is None else self.copies

    @cached_property
    def count_per_weight(self) -> float:
        """The number of input points that one unit of weight represents."""
        row_count = len(self.coordinates)
        total_weight = row_count if self.weights is None else self.weights.sum()
        return float(np.broadcast_to(self.multiplicity, row_count).sum() / total_weight)

    @cached_property
    def weight_variance(self) -> Array | None:
        """The (n,) sampling variance of each row's weight; None if that is the squared weight."""
        return None if self.counts is None or self.weights is None else self.weights**2 / self.counts

    @cached_property
    def effective_size(self) -> float:
        """Kish's effective sample size: the equivalent number of independent, equally weighted observations.

        The largest 1% of the weights are capped, because each affects only its own neighborhood.
        """
        weights = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        if weights is None:
            return float(len(self.coordinates))
        counts = np.ones(len(weights)) if self.counts is None or self.groups is not None else self.counts
        observation_weights = weights / counts
        weight_cap = np.quantile(observation_weights, _WEIGHT_CAP_QUANTILE, method="lower")
        capped_weights = np.minimum(observation_weights, weight_cap)
        return float(np.sum(counts * capped_weights) ** 2 / np.sum(counts * capped_weights**2))

    def map_input_rows(self) -> tuple[Array, Array]:
        """Return `row_indices` and `row_fractions`, as arrays even if no row was dropped or merged."""
        if self.row_indices is None or self.row_fractions is None:
            return np.arange(len(self.coordinates)), np.ones(len(self.coordinates))
        return self.row_indices, self.row_fractions

    def select_rows(self, mask: Array) -> Sample:
        """Return the rows where the (n,) `mask` is True, without renormalizing weights or group labels."""
        return replace(
            self,
            coordinates=self.coordinates[mask],
            points=self.points.compress(mask, axis=1),
            weights=_apply_mask(self.weights, mask),
            groups=_apply_mask(self.groups, mask),
            counts=_apply_mask(self.counts, mask),
            copies=_apply_mask(self.copies, mask),
            location_errors=_apply_mask(self.location_errors, mask),
            row_indices=None,
            row_fractions=None,
        )

    def subsample_rows(self, max_count: int) -> Array:
        """Return the row indices of at most `max_count` evenly spaced observations. Rows may repeat."""
        indices = np.arange(0, self.size, 1 + self.size // max_count)
        return indices if self.counts is None else np.searchsorted(self.counts.cumsum(), indices + 0.5)

    def subsample_points(self, max_count: int) -> Array:
        """Return the (D, k) points of `subsample_rows(max_count)`."""
        return self.points.take(self.subsample_rows(max_count), axis=1)


def make_sample(
    points: ArrayLike,
    *,
    geometry: str = "euclidean",
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    window: Any = None,
    period: ArrayLike | None = None,
    location_error: ArrayLike | None = None,
) -> Sample:
    """Validate the data arguments of `confidence_region` and convert them to a `Sample`.

    Parameters
    ----------
    points : array-like of shape (n, d)
        Finite coordinates, with at least 20 rows and 2 to 6 columns.
    geometry : {"euclidean", "standardized", "earth", "sky"}
        The interpretation of the columns.
    weights : array-like of shape (n,), optional
        Non-negative relative weights. Rows of zero weight are dropped.
    counts : array-like of shape (n,), optional
        The number of observations in each row, for binned data.
    groups : array-like of shape (n,), optional
        Labels of dependent rows, which are resampled together. At least 10 must be distinct.
    window : shapely polygon or array-like of shape (m, d), optional
        The observation window, as a polygon or as random points. Rows outside a polygon are dropped.
    period : float or array-like of shape (d,), optional
        The side lengths of a periodic box. It excludes `window`.
    location_error : array-like of shape (n,) or (n, d), optional
        The standard error of each position, in the geometry's unit.

    Returns
    -------
    Sample
        The input of an `Analysis`. Its `notes` describe rows that were dropped or merged.

    Raises
    ------
    ParameterError
        If an argument is invalid. This is a subclass of `ValueError`.
    """
    coordinates = to_coordinate_array(points, "points")
    row_count, dim = coordinates.shape
    require(2 <= dim <= MAX_DIMENSION, "points", f"have 2 to {MAX_DIMENSION} columns", dim)
    require(row_count >= MIN_POINTS, "points", f"have at least {MIN_POINTS} rows", row_count)
    space = make_geometry(geometry, coordinates, period)
    rule = "not be given with a period, because a periodic box has no edge"
    require(window is None or period is None, "window", rule, period, "both")

    row_weights = None
    if weights is not None:
        row_weights = validate_weights(weights, row_count, "weights")
        row_weights = row_weights / row_weights.max()
    row_counts = None
    if counts is not None:
        row_counts = validate_counts(counts, row_count)
        row_weights = row_counts if row_weights is None else row_weights * row_counts
    group_labels = None if groups is None else validate_groups(groups, row_count)

    errors = None if location_error is None else validate_location_errors(location_error, row_count, dim)

    # Drop rows that have zero weight or lie outside the window.
    notes = []
    keep_mask = None if row_weights is None else row_weights > 0
    if isinstance(window, shapely.Geometry):
        validate_polygon_window(window, space.dim)
        is_inside = is_in_polygon(window, coordinates, space)
        inside_count = int(is_inside.sum())
        require(inside_count >= MIN_POINTS, "window", f"hold at least {MIN_POINTS} points", inside_count)
        if inside_count < row_count:
            notes.append(f"{row_count - inside_count:,} points outside the window are left out.")
        keep_mask = is_inside if keep_mask is None else keep_mask & is_inside
    elif window is not None:
        randoms = to_coordinate_array(window, "window", dim)
        require(len(randoms) >= MIN_POINTS, "window", f"have at least {MIN_POINTS} points", len(randoms))
        window = space.embed_coordinates(randoms)
    if keep_mask is not None and not keep_mask.all():
        coordinates = coordinates[keep_mask]
        row_weights = _apply_mask(row_weights, keep_mask)
        row_counts = _apply_mask(row_counts, keep_mask)
        group_labels = _apply_mask(group_labels, keep_mask)
        errors = _apply_mask(errors, keep_mask)

    # Merge duplicates of one observation, but not ties that come from rounding.
    copies = None
    kept_indices, kept_fractions = np.arange(len(coordinates)), np.ones(len(coordinates))
    if group_labels is None and row_counts is None and has_frequent_ties(coordinates):
        row_labels, first_rows = label_unique_rows(coordinates)
        multiplicity = np.bincount(row_labels)
        if not is_explained_by_rounding(coordinates[first_rows], multiplicity):
            notes.append(
                f"{len(row_labels) - len(first_rows):,} rows repeat another row's position exactly. They "
                "keep their weight, but copies are resampled together, as one observation."
            )
            copies = multiplicity
            coordinates = coordinates[first_rows]
            if errors is not None:
                variance_sums = np.column_stack([np.bincount(row_labels, column**2) for column in errors.T])
                errors = np.sqrt(variance_sums / multiplicity[:, None])
            input_weights = 1.0 if row_weights is None else row_weights
            row_weights = np.bincount(row_labels, row_weights).astype(float)
            kept_indices, kept_fractions = row_labels, input_weights / row_weights[row_labels]
    rule = f"hold at least {MIN_POINTS} distinct positions of positive weight"
    require(len(coordinates) >= MIN_POINTS, "points", rule, len(coordinates))

    row_indices = row_fractions = None
    if len(coordinates) < row_count:
        kept_rows = slice(None) if keep_mask is None else keep_mask
        row_indices, row_fractions = np.full(row_count, -1), np.zeros(row_count)
        row_indices[kept_rows], row_fractions[kept_rows] = kept_indices, kept_fractions

    group_labels = _normalize_groups(group_labels, row_counts)
    row_weights = _normalize_weights(row_weights, row_counts)
    embedded = space.embed_coordinates(coordinates)
    require_full_rank(embedded, space.dim)
    return Sample(
        space,
        coordinates,
        embedded,
        row_weights,
        group_labels,
        window,
        tuple(notes),
        row_counts,
        copies,
        errors,
        row_indices,
        row_fractions,
    )


def to_coordinate_array(values: Any, parameter: str, dim: int | None = None) -> Array:
    """Validate `values` and copy them to a float64 array of coordinates.

    Parameters
    ----------
    values : array-like of shape (n, d)
        Shape (`dim`,) is also accepted, as a single point.
    parameter : str
        The name used in errors.
    dim : int, optional
        The required number of columns.

    Returns
    -------
    ndarray of shape (n, d)
        In column-major order.

    Raises
    ------
    ParameterError
        If `values` has the wrong shape, more than `MAX_POINTS` rows, or an entry that is not a finite real.
    """
    row_count = len(values) if hasattr(values, "__len__") else 0
    rule = f"have at most {MAX_POINTS:,} rows"
    require(row_count <= MAX_POINTS, parameter, rule, row_count, f"{row_count:,}")
    array = to_float_array(values, parameter)
    if array.shape == (dim,):
        array = array[None]
    has_valid_shape = array.ndim == 2 and dim in (None, array.shape[1])
    require(has_valid_shape, parameter, f"have shape (n, {dim or 'd'}), with one row per point", array.shape)
    if array.size:
        array = np.stack(list(array.T)).T  # copying column by column is several times faster
    if not np.isfinite(array).all():
        invalid_rows = np.flatnonzero(~np.isfinite(array).all(axis=1))
        value_text = f"NaN or infinity in {len(invalid_rows):,} rows, first in row {invalid_rows[0]}"
        raise ParameterError(parameter, "be finite", array[invalid_rows[0]].copy(), value_text)
    return array


def is_in_polygon(polygon: shapely.Geometry, coordinates: Array, geometry: Geometry) -> Array:
    """Test which rows of `coordinates` lie inside `polygon` or on its boundary.

    Parameters
    ----------
    polygon : shapely polygon
    coordinates : ndarray of shape (n, d)
        Only the first two columns are used.
    geometry : Geometry
        If it is angular, longitudes are compared modulo 360 degrees.

    Returns
    -------
    ndarray of bool, of shape (n,)
    """
    x, y = coordinates[:, 0], coordinates[:, 1]
    if isinstance(geometry, AngularGeometry):
        west = polygon.bounds[0]
        x = x - 360 * np.floor((x - west) / 360)
    return shapely.intersects_xy(polygon, x, y)


def _apply_mask(values: Array | None, mask: Array) -> Array | None:
    return None if values is None else values[mask]


def _normalize_groups(labels: Array | None, counts: Array | None) -> Array | None:
    """Renumber group `labels` without gaps. Return None if every group is a single observation."""
    if labels is None:
        return None
    renumbered, unique_labels = pd.factorize(labels, sort=True)
    group_count = len(unique_labels)
    require(group_count >= MIN_GROUPS, "groups", f"have at least {MIN_GROUPS} distinct values", group_count)
    return None if group_count == len(renumbered) and counts is None else renumbered


def _normalize_weights(weights: Array | None, counts: Array | None) -> Array | None:
    """Rescale `weights` to mean 1 per observation. Return None for equal weights without `counts`."""
    if weights is None:
        return None
    if counts is not None:
        return weights * (counts.sum() / weights.sum())
    return None if weights.min() == weights.max() else weights / weights.mean()
