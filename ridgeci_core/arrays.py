"""Array utilities that several stages share.

Inside the core the component axis comes first: n points in D dimensions are a (D, n) array. A *record* is
a dataclass whose fields are arrays with a common last axis.
"""

import math
from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ridgeci_core.jit import jit_cached

Array = NDArray[Any]

_MAX_TABLE_ENTRIES_PER_KEY = 16  # a lookup table is used only if the key range is at most this sparse


def label_columns(columns: Array | Sequence[Array], *, sort: bool = False) -> tuple[Array, int]:
    """Assign one integer label to each distinct column of `columns`.

    The cost does not depend on the range of the values, so a distant outlier adds none.

    Parameters
    ----------
    columns : array of shape (k, n), or k arrays of shape (n,)
        Integer values, of any numeric dtype.
    sort : bool
        Number the labels in lexicographic order of the columns, instead of by first appearance.

    Returns
    -------
    labels : ndarray of shape (n,)
        Labels from 0 to `label_count` - 1.
    label_count : int
    """
    if len(columns[0]) == 0:
        return np.zeros(0, np.intp), 0
    keys, key_range = _encode_columns(columns)
    max_table_size = _MAX_TABLE_ENTRIES_PER_KEY * len(keys)
    if not sort and key_range <= max_table_size < 2**35:
        return keys, _rank_by_first_appearance(keys, np.zeros(key_range, np.int32))
    if sort and key_range <= max_table_size:
        is_occupied = np.zeros(key_range, bool)
        is_occupied[keys] = True
        unique_keys = np.flatnonzero(is_occupied)
        rank_table = np.empty(key_range, np.intp)
        rank_table[unique_keys] = np.arange(len(unique_keys))
        return rank_table.take(keys), len(unique_keys)
    index_bits = len(keys).bit_length()
    if sort and key_range << index_bits < 2**63:  # the low bits carry each key's index through the sort
        keys = np.sort(keys << index_bits | np.arange(len(keys)))
        ranks, labels = np.zeros((2, len(keys)), np.intp)
        np.cumsum(keys[1:] >> index_bits != keys[:-1] >> index_bits, out=ranks[1:])
        labels[keys & 2**index_bits - 1] = ranks
        return labels, int(ranks[-1]) + 1
    labels, unique_keys = pd.factorize(keys, sort=sort)
    return labels, len(unique_keys)


def _encode_columns(columns: Array | Sequence[Array]) -> tuple[Array, int]:
    """Return an order-preserving mixed-radix int64 key for each column, and the keys' exclusive bound."""
    keys = None
    key_range = 1
    for row in columns:
        row_min = row.min()
        radix = int(row.max() - row_min) + 1
        digits = np.subtract(row, row_min, out=np.empty(len(row), np.int64), casting="unsafe")
        if keys is not None and key_range * radix >= 2**63:  # replace values by ranks to avoid overflow
            keys, unique_keys = pd.factorize(keys, sort=True)
            digits, unique_digits = pd.factorize(digits, sort=True)
            key_range = len(unique_keys)
            radix = len(unique_digits)
        if keys is not None:
            keys *= radix
            digits += keys
        keys = digits
        key_range *= radix
    assert keys is not None
    return keys, key_range


@jit_cached
def _rank_by_first_appearance(keys: Array, rank_table: Array) -> int:
    """Replace `keys` in place by their rank in order of first appearance; return the number of ranks.

    `rank_table` has a zero for every possible key. It stores ranks from 1, so zero marks an unseen key.
    """
    rank_count = 0
    for k in range(len(keys)):
        rank = rank_table[np.uintp(keys[k])]
        rank_count += rank == 0
        rank_table[np.uintp(keys[k])] = rank = rank_count if rank == 0 else rank
        keys[k] = rank - 1
    return rank_count


def find_first_indices(labels: Array, label_count: int) -> Array:
    """Return the index of the first occurrence of each label.

    Parameters
    ----------
    labels : ndarray of shape (n,)
        Every integer from 0 to `label_count` - 1 must occur.
    label_count : int

    Returns
    -------
    ndarray of shape (label_count,)
    """
    first_indices = np.empty(label_count, np.intp)
    first_indices[labels[::-1]] = np.arange(len(labels) - 1, -1, -1)
    return first_indices


def find_unique_columns(columns: Array) -> Array:
    """Return the index of the first occurrence of each distinct column.

    Parameters
    ----------
    columns : ndarray of shape (k, n)
        Integer values.

    Returns
    -------
    ndarray of shape (m,)
        In increasing order.
    """
    return find_first_indices(*label_columns(columns))


def label_grid_cells(points: Array, cell_size: Array | float) -> tuple[Array, int]:
    """Label `points` by the cell of a cubic grid that contains them.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    cell_size : float or ndarray of shape (n,)
        The side of the cells. Per-point sizes are rounded to half-octave steps below the largest, and
        each step has a separate grid.

    Returns
    -------
    labels : ndarray of shape (n,)
        Numbered by first appearance.
    label_count : int
    """
    max_size = np.max(cell_size, initial=0)
    if np.min(cell_size, initial=max_size) == max_size:
        return label_columns(np.floor(points / max_size))
    size_level = np.round(2 * np.log2(cell_size / max_size))
    return label_columns([size_level, *np.floor(points / (max_size * 2 ** (size_level / 2)))])


def subsample_on_grid(points: Array, cell_size: Array | float) -> Array:
    """Return the index of the first point in each occupied grid cell.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    cell_size : float or ndarray of shape (n,)
        As for `label_grid_cells`.

    Returns
    -------
    ndarray of shape (m,)
        In increasing order.
    """
    return find_first_indices(*label_grid_cells(points, cell_size))


def compute_ball_volume(dim: int, radius: float) -> float:
    """Return the volume of a Euclidean ball of the given `radius` in `dim` dimensions."""
    return math.pi ** (dim / 2) / math.gamma(dim / 2 + 1) * radius**dim


def concatenate_records[T](*records: T) -> T:
    """Concatenate `records` field by field along the last axis.

    Parameters
    ----------
    *records : dataclass instances
        Of one type, whose fields are arrays or nested records.

    Returns
    -------
    dataclass instance
    """
    values_by_field = zip(*(vars(record).values() for record in records), strict=True)
    concatenated = (
        concatenate_records(*values) if is_dataclass(values[0]) else np.concatenate(values, axis=-1)
        for values in values_by_field
    )
    return type(records[0])(*concatenated)


def index_records[T](record: T, index: Array | slice) -> T:
    """Index every field of `record` along the last axis.

    Parameters
    ----------
    record : dataclass instance
    index : slice, boolean mask or integer array

    Returns
    -------
    dataclass instance
        Its fields are views for a slice, and copies otherwise.
    """
    if isinstance(index, slice):
        return type(record)(*(array[..., index] for array in vars(record).values()))
    if np.asarray(index).dtype == bool:
        index = np.flatnonzero(index)
    return type(record)(*(array.take(index, axis=-1) for array in vars(record).values()))


def assign_records[T](record: T, index: Array, values: T) -> None:
    """Overwrite entries of every field of `record` in place.

    Parameters
    ----------
    record : dataclass instance
    index : boolean mask or integer array
        Applied along the last axis.
    values : dataclass instance
        The new entries, of the same type as `record`.
    """
    for destination, source in zip(vars(record).values(), vars(values).values(), strict=True):
        destination[..., index] = source


def to_c_order(array: Array) -> Array:
    """Return `array` in C order. Column indexing gives Fortran order, which each `take` copies in full."""
    return np.ascontiguousarray(array)


def clip_below(values: Array, lower_bound: float) -> Array:
    """Return `np.maximum(values, lower_bound)`, three times faster than that function with a scalar."""
    return values.clip(lower_bound, np.inf)


def count_true_per_row(mask: Array) -> Array:
    """Return `mask.sum(axis=1)` as uint8 for a boolean `mask` with few columns, several times faster."""
    return np.einsum("ij->i", mask.view(np.uint8))


def dot(a: Array, b: Array) -> Array:
    """Return the inner product of `a` and `b` over the first axis."""
    return np.einsum("i...,i...->...", a, b)


def norm(vectors: Array) -> Array:
    """Return the Euclidean norm of `vectors` over the first axis."""
    return np.sqrt(dot(vectors, vectors))


def compute_squared_normal_offset(
    displacements: Array, normals: Sequence[Array], start_indices: Array, end_indices: Array
) -> Array:
    """Return the squared component of each displacement that is normal to the ridge.

    Parameters
    ----------
    displacements : ndarray of shape (D, k)
        Vectors between pairs of ridge points.
    normals : sequence of ndarray of shape (D, n)
        Orthonormal normal vectors at all n ridge points.
    start_indices, end_indices : ndarray of shape (k,)
        The ridge points at the two ends of each displacement.

    Returns
    -------
    ndarray of shape (k,)
        The larger of the values given by the normals at the two ends.
    """
    start_offset, end_offset = (
        sum(dot(normal.take(indices, axis=1), displacements) ** 2 for normal in normals)
        for indices in (start_indices, end_indices)
    )
    return np.maximum(start_offset, end_offset)


def compute_weighted_quantile(values: Array, weights: Array, q: float) -> float:
    """Return the smallest of `values` that has a fraction `q` of the total weight at or below it.

    This is several times faster than `np.quantile` with weights.

    Parameters
    ----------
    values, weights : ndarray of shape (n,)
        `weights` are non-negative.
    q : float
        From 0 to 1.

    Returns
    -------
    float
    """
    order = np.argsort(values)
    cumulative_weight = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative_weight, max(q * cumulative_weight[-1], 1e-300))]])


def round_to_significant_digits(value: float, digits: int = 3) -> float:
    """Round a positive `value` to `digits` significant digits."""
    return round(value, digits - 1 - math.floor(math.log10(value)))
