"""Stacks of small symmetric matrices in packed storage.

A packed d x d matrix is its upper triangle, row by row: d (d + 1) / 2 entries along the first axis.
"""

from functools import cache
from typing import Any

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.jit import (
    allocate_stack_array64,
    evaluate_polynomial,
    fit_polynomial,
    jit_cached,
    jit_inline,
    to_contiguous_array,
)

_DENOMINATOR_EPSILON = 1e-30
_JACOBI_BATCH_SIZE = 64  # matrices that are rotated together, in vector lanes
_TRISECTION_COEFFICIENTS = fit_polynomial(lambda x: np.cos(2 / 3 * np.arccos(x)), 15, (0, 1))


@cache
def get_packed_indices(dim: int) -> tuple[Array, Array]:
    """Return the row indices and the column indices of the entries of a packed `dim` x `dim` matrix."""
    return np.triu_indices(dim)


@cache
def get_unpacking_indices(dim: int) -> Array:
    """Return the (`dim`, `dim`) array `indices` for which `packed[indices]` is the full matrix."""
    i, j = get_packed_indices(dim)
    indices = np.empty((dim, dim), np.intp)
    indices[i, j] = indices[j, i] = np.arange(len(i))
    return indices


def get_matrix_dim(packed: Array) -> int:
    """Return the dimension d of the `packed` matrices, from their d (d + 1) / 2 entries."""
    return int(np.sqrt(2 * len(packed)))


def compute_trace(packed: Array) -> Array:
    """Return the trace of each of the `packed` matrices."""
    return packed[get_unpacking_indices(get_matrix_dim(packed)).diagonal()].sum(axis=0)


def compute_eigenvalues(packed: Array) -> Array:
    """Compute the eigenvalues of symmetric matrices, in closed form for d = 2 and d = 3.

    Parameters
    ----------
    packed : ndarray of shape (d (d + 1) / 2, ...)

    Returns
    -------
    ndarray of shape (d, ...)
        In descending order.
    """
    if len(packed) == 3:
        mean = (packed[0] + packed[2]) / 2
        half_difference = (packed[0] - packed[2]) / 2
        radius = np.sqrt(half_difference * half_difference + packed[1] * packed[1])
        return np.array([mean + radius, mean - radius])
    if len(packed) > 6:
        return compute_eigensystem(packed)[0]
    values = np.empty((3, *packed.shape[1:]))
    _fill_eigenvalues_3x3(values.reshape(3, -1), to_contiguous_array(packed).reshape(6, -1))
    return values


def compute_eigensystem(packed: Array) -> tuple[Array, Array]:
    """Compute the eigenvalues and eigenvectors of symmetric matrices.

    Parameters
    ----------
    packed : ndarray of shape (d (d + 1) / 2, ...)

    Returns
    -------
    values : ndarray of shape (d, ...)
        In descending order.
    vectors : ndarray of shape (d, d, ...)
        `vectors[k]` is the unit eigenvector of `values[k]`.
    """
    if len(packed) == 3:
        angle = np.arctan2(2 * packed[1], packed[0] - packed[2]) / 2
        cos, sin = np.cos(angle), np.sin(angle)
        return compute_eigenvalues(packed), np.array([[cos, sin], [-sin, cos]])
    dim = get_matrix_dim(packed)
    values = np.empty((dim, *packed.shape[1:]))
    vectors = np.empty((dim, dim, *packed.shape[1:]))
    matrices = to_contiguous_array(packed).reshape(len(packed), -1)
    _diagonalize_matrices(
        values.reshape(dim, -1), vectors.reshape(dim, dim, -1), matrices, get_unpacking_indices(dim)
    )
    return values, vectors


@jit_inline
def compute_eigenvalues_3x3(packed: tuple[Any, ...], real: Any) -> tuple[Any, Any, Any]:
    """Compute the eigenvalues of one symmetric 3 x 3 matrix in closed form. For Numba callers only.

    Parameters
    ----------
    packed : tuple of 6 floats
    real : type
        The floating-point type of the arithmetic, `np.float32` or `np.float64`.

    Returns
    -------
    tuple of 3 floats
        In descending order.
    """
    a, b, c, d, e, f = packed
    mean = (a + d + f) * real(1 / 3)
    a, d, f = a - mean, d - mean, f - mean
    radius = np.sqrt((a * a + d * d + f * f) * real(1 / 6) + (b * b + c * c + e * e) * real(1 / 3))
    determinant = a * (d * f - e * e) + b * (real(2) * c * e - b * f) - c * c * d
    # half_cosine is cos(3 t) / 2, and the extreme eigenvalues lie 2 radius cos(t) from the mean.
    half_cosine = determinant / (real(4) * radius * radius * radius + real(_DENOMINATOR_EPSILON))
    half_cosine = min(max(half_cosine, real(-0.5)), real(0.5))
    upper = (
        real(2)
        * radius
        * evaluate_polynomial(_TRISECTION_COEFFICIENTS, np.sqrt(real(0.5) + half_cosine), real)
    )
    lower = (
        real(-2)
        * radius
        * evaluate_polynomial(_TRISECTION_COEFFICIENTS, np.sqrt(real(0.5) - half_cosine), real)
    )
    return mean + upper, mean - upper - lower, mean + lower


@jit_cached
def _fill_eigenvalues_3x3(values: Array, packed: Array) -> None:
    """Write the eigenvalues of the (6, n) `packed` matrices to the (3, n) array `values`."""
    for k in range(packed.shape[1]):
        matrix = packed[0, k], packed[1, k], packed[2, k], packed[3, k], packed[4, k], packed[5, k]
        values[0, k], values[1, k], values[2, k] = compute_eigenvalues_3x3(matrix, np.float64)


@jit_cached
def _diagonalize_matrices(values: Array, vectors: Array, packed: Array, entry_index: Array) -> None:
    """Fill `values` and `vectors` by cyclic Jacobi rotations, which converge quadratically.

    LAPACK is ten times slower on matrices this small. `entry_index` is from `get_unpacking_indices`.
    """
    dim = len(values)
    matrix = allocate_stack_array64(len(packed), _JACOBI_BATCH_SIZE)
    basis = allocate_stack_array64(dim * dim, _JACOBI_BATCH_SIZE)
    rotation = allocate_stack_array64(2, _JACOBI_BATCH_SIZE)
    for start in range(0, packed.shape[1], _JACOBI_BATCH_SIZE):
        lane_count = min(packed.shape[1] - start, _JACOBI_BATCH_SIZE)
        for lane in range(lane_count):
            for k in range(len(packed)):
                matrix[k, lane] = packed[k, start + lane]
            for k in range(dim * dim):  # the identity matrix
                basis[k, lane] = k % (dim + 1) == 0
        for _ in range(dim + 2):
            for p in range(dim):
                for q in range(p + 1, dim):
                    _eliminate_entry(
                        rotation, matrix, entry_index[p, p], entry_index[p, q], entry_index[q, q], lane_count
                    )
                    for k in range(dim):
                        _rotate_rows(basis, p * dim + k, q * dim + k, rotation, lane_count)
                        pending_lanes = 0 if k in (p, q) else lane_count  # the (p, q) block is up to date
                        _rotate_rows(matrix, entry_index[k, p], entry_index[k, q], rotation, pending_lanes)
        for lane in range(lane_count):
            for p in range(dim):
                rank = 0  # in descending order, with ties broken by index
                value_p = matrix[entry_index[p, p], lane]
                for q in range(dim):
                    value_q = matrix[entry_index[q, q], lane]
                    rank += (value_q > value_p) | ((q < p) & (not value_q < value_p))
                values[rank, start + lane] = value_p
                for k in range(dim):
                    vectors[rank, k, start + lane] = basis[p * dim + k, lane]


@jit_inline
def _eliminate_entry(rotation: Array, matrix: Array, pp: int, pq: int, qq: int, lane_count: int) -> None:
    """Zero the off-diagonal entry `pq` by a rotation, and write its cosine and sine to `rotation`."""
    for lane in range(lane_count):
        a, b, d = matrix[pp, lane], matrix[pq, lane], matrix[qq, lane]
        b = b if abs(b) > 1e-18 * (abs(a) + abs(d)) else 0.0
        half_gap = (d - a) / 2
        tangent = b / (half_gap + np.copysign(np.sqrt(half_gap * half_gap + b * b) + 1e-300, half_gap))
        cosine = 1 / np.sqrt(1 + tangent * tangent)
        rotation[0, lane] = cosine
        rotation[1, lane] = cosine * tangent
        matrix[pp, lane] = a - tangent * b
        matrix[pq, lane] = 0
        matrix[qq, lane] = d + tangent * b


@jit_inline
def _rotate_rows(rows: Array, p: int, q: int, rotation: Array, lane_count: int) -> None:
    """Apply each lane's `rotation` to `rows[p]` and `rows[q]` in place."""
    for lane in range(lane_count):
        x, y = rows[p, lane], rows[q, lane]
        cos, sin = rotation[0, lane], rotation[1, lane]
        rows[p, lane], rows[q, lane] = cos * x - sin * y, sin * x + cos * y
