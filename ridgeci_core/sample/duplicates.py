"""Detection of rows with identical coordinates: ties from rounding, or duplicates of one observation."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ridgeci_core.arrays import Array, find_first_indices, label_columns

_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2^64 divided by the golden ratio


@dataclass(frozen=True)
class DuplicateTuning:
    """Constants that decide whether tied rows matter, and whether rounding explains them."""

    multiplicity_threshold: float = 1.05
    """The mean multiplicity from which ties matter. There a 90% band would lose about 2% of coverage."""
    max_exact_rows: int = 20_000
    """Larger inputs are subsampled."""
    subsample_factor: float = 60
    """Ties are counted only if this many times sqrt(n) random rows contain one.

    At `multiplicity_threshold`, those contain about a hundred tied pairs.
    """
    min_relative_gap: float = 1e-9
    """Gaps between values below this fraction of their magnitude are floating-point noise."""
    step_quantile: float = 0.25
    """The quantile of a column's gaps that is the candidate for its rounding step."""
    step_tolerance: float = 0.02
    """The maximum distance of a regular gap from a multiple of the step, in steps."""
    min_regular_fraction: float = 0.9
    """A column is rounded only if more than this fraction of its gaps are regular."""
    max_gaps_per_row: float = 0.5
    """A column is rounded only if it has fewer gaps per row than this."""
    probe_count: int = 500
    """The number of rows at which the neighboring grid nodes are examined."""
    neighbor_radius: float = 1.1
    """The search radius in steps, which includes adjacent grid nodes and excludes diagonal ones."""
    min_neighbor_ratio: float = 0.25
    """Rounding explains the ties if adjacent nodes hold this fraction of a row's mean number of ties."""


DEFAULT_DUPLICATE_TUNING = DuplicateTuning()


def has_frequent_ties(coordinates: Array, tuning: DuplicateTuning = DEFAULT_DUPLICATE_TUNING) -> bool:
    """Return whether rows of the (n, d) `coordinates` are tied often enough to affect coverage."""
    return estimate_mean_multiplicity(coordinates, tuning) >= tuning.multiplicity_threshold


def estimate_mean_multiplicity(
    coordinates: Array, tuning: DuplicateTuning = DEFAULT_DUPLICATE_TUNING
) -> float:
    """Estimate the mean number of rows that have the same coordinates as a random row, itself included.

    Parameters
    ----------
    coordinates : ndarray of shape (n, d)
        Of dtype float64.
    tuning : DuplicateTuning

    Returns
    -------
    float
        1 if all rows are distinct.
    """
    n = len(coordinates)
    if n > tuning.max_exact_rows:
        rows = np.sort(np.random.default_rng(0).integers(n, size=int(tuning.subsample_factor * np.sqrt(n))))
        if not _count_tied_pairs(coordinates.T.take(rows[np.diff(rows, prepend=-1) > 0], axis=1).T):
            return 1.0
    return 1 + 2 * _count_tied_pairs(coordinates) / n


def _count_tied_pairs(coordinates: Array) -> int:
    """Return the number of unordered pairs of equal rows of `coordinates`."""
    bits = (coordinates + 0.0).view(np.uint64)  # adding zero converts -0.0 to 0.0
    hashes = np.zeros(len(bits), np.uint64)
    for column in bits.T:
        hashes ^= column
        hashes ^= hashes >> np.uint64(31)
        hashes *= np.uint64(_HASH_MULTIPLIER)
    hashes.sort()
    tie_indices = np.flatnonzero(hashes[1:] == hashes[:-1])
    excess_counts = np.unique(hashes[tie_indices], return_counts=True)[1]
    return int(excess_counts @ (excess_counts + 1)) // 2


def label_unique_rows(coordinates: Array) -> tuple[Array, Array]:
    """Assign one label to each distinct row of `coordinates`.

    Parameters
    ----------
    coordinates : ndarray of shape (n, d)

    Returns
    -------
    labels : ndarray of shape (n,)
        Numbered by first appearance.
    first_rows : ndarray of shape (m,)
        The index of the first row with each label.
    """
    column_ranks = [np.unique(column, return_inverse=True)[1] for column in coordinates.T]
    labels, label_count = label_columns(column_ranks)
    return labels, find_first_indices(labels, label_count)


def estimate_rounding_steps(coordinates: Array, tuning: DuplicateTuning = DEFAULT_DUPLICATE_TUNING) -> Array:
    """Estimate the step to which each column of `coordinates` was rounded.

    Parameters
    ----------
    coordinates : ndarray of shape (n, d)
    tuning : DuplicateTuning

    Returns
    -------
    ndarray of shape (d,)
        Zero for a column with no evidence of rounding.
    """
    subsample = coordinates[:: 1 + len(coordinates) // tuning.max_exact_rows]
    return np.array([_estimate_column_step(column, tuning) for column in subsample.T])


def _estimate_column_step(column: Array, tuning: DuplicateTuning) -> float:
    """Return the common divisor of the gaps between the distinct values of `column`, or 0 if it has none."""
    values = np.unique(column)
    gaps = np.diff(values)
    magnitudes = np.maximum(np.abs(values[1:]), np.median(np.abs(column)))
    gaps = gaps[gaps > tuning.min_relative_gap * magnitudes]
    if not 0 < gaps.size < tuning.max_gaps_per_row * len(column):
        return 0.0
    step = np.quantile(gaps, tuning.step_quantile, method="lower")
    multiples = gaps / step
    is_regular = np.abs(multiples - np.round(multiples).clip(1)) < tuning.step_tolerance
    return step if np.mean(is_regular) > tuning.min_regular_fraction else 0.0


def is_explained_by_rounding(
    unique_coordinates: Array, multiplicity: Array, tuning: DuplicateTuning = DEFAULT_DUPLICATE_TUNING
) -> bool:
    """Return whether ties are consistent with rounding, which fills adjacent grid nodes about equally.

    Parameters
    ----------
    unique_coordinates : ndarray of shape (m, d)
        The distinct rows.
    multiplicity : ndarray of shape (m,)
        The number of occurrences of each.
    tuning : DuplicateTuning

    Returns
    -------
    bool
    """
    order = np.lexsort(unique_coordinates.T)  # the subsamples below must not depend on the input's order
    unique_coordinates, multiplicity = unique_coordinates[order], multiplicity[order]
    steps = estimate_rounding_steps(unique_coordinates, tuning)
    if not steps.all():
        return False
    nodes = unique_coordinates / steps
    cumulative_rows = np.cumsum(multiplicity)
    row_count = cumulative_rows[-1]
    probe_rows = (np.arange(tuning.probe_count) + 0.5) / tuning.probe_count * row_count
    probes = nodes[np.searchsorted(cumulative_rows, probe_rows)]
    distances, neighbor_indices = cKDTree(nodes).query(
        probes, k=1 + 2 * nodes.shape[1], distance_upper_bound=tuning.neighbor_radius
    )
    neighbor_counts = np.where(np.isfinite(distances), np.r_[multiplicity, 0][neighbor_indices], 0)[:, 1:]
    min_neighbor_count = tuning.min_neighbor_ratio * multiplicity @ (multiplicity - 1.0) / row_count
    return bool(neighbor_counts.mean() >= min_neighbor_count)
