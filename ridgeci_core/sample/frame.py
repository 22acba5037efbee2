"""The canonical frame: an origin, axes and a base length that move, turn and scale with the data.

A frame is spanned by a few extreme data points, its *pivots*. Dropping other rows then leaves it exactly
unchanged, and a jitter moves no grid cell farther than it moves the pivots. Principal axes have neither
property, and are undefined for isotropic data.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.sample.batches import map_row_batches

# Arbitrary constants that keep the pivots, and any lattice through them, off the boundaries of grid cells.
_PIVOT_OFFSETS = np.sqrt([2, 3, 5, 7, 11, 13]) * 2**-20  # in base lengths; small, so that precision is kept
_BASE_LENGTH_FACTOR = np.e / np.pi
_TILT_MATRIX = np.eye(3) + np.sqrt([[2, 3, 5], [7, 11, 13], [17, 19, 23]]) / 64
_TIE_BREAK_WEIGHT = 1 / 64  # the influence of the mean on a pivot, which decides between equidistant points


@dataclass(frozen=True)
class Frame:
    """A rigid motion from Cartesian points to the embedding, and the length on which grids are based."""

    origin: tuple[float, ...]
    """The Cartesian point that becomes the origin."""
    axes: tuple[tuple[float, ...], ...]
    """The rows of a rotation matrix: the embedding's axes as Cartesian vectors."""
    base_length: float
    """Nested grids have cells of this length times a power of two."""

    @classmethod
    def from_arrays(cls, origin: Array, axes: Array, base_length: float) -> Frame:
        """Create a frame from a (D,) `origin`, (D, D) `axes` and `base_length`."""
        return cls(tuple(origin.tolist()), tuple(map(tuple, axes.tolist())), float(base_length))

    @classmethod
    def from_base_length(cls, dim: int, base_length: float) -> Frame:
        """Create a frame of `dim` dimensions that has `base_length` and moves nothing."""
        return cls.from_arrays(np.zeros(dim), np.eye(dim), base_length)

    def transform_points(self, points: Array) -> Array:
        """Convert (D, n) Cartesian `points` to the embedding."""
        return self.transform_vectors(points - np.array(self.origin)[:, None])

    def restore_points(self, points: Array) -> Array:
        """Convert (D, n) `points` of the embedding to Cartesian points."""
        return self.restore_vectors(points) + np.array(self.origin)[:, None]

    def transform_vectors(self, vectors: Array) -> Array:
        """Convert (D, ...) Cartesian `vectors` to the embedding."""
        return np.einsum("ij,j...->i...", self.axes, vectors)

    def restore_vectors(self, vectors: Array) -> Array:
        """Convert (D, ...) `vectors` of the embedding to Cartesian vectors."""
        return np.einsum("ji,j...->i...", self.axes, vectors)


def derive_flat_frame(points: Array, weights: Array | None = None) -> Frame:
    """Derive a frame whose first axis joins two of the most distant `points`.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    weights : ndarray of shape (n,), optional

    Returns
    -------
    Frame
        Equivariant under translation, rotation and scaling of `points`, and independent of their order.
    """
    dim = len(points)
    mean = _compute_mean(points, weights)
    end = _find_farthest_point(points, mean, np.eye(dim))
    start = _find_farthest_point(points, end + _TIE_BREAK_WEIGHT * (mean - end), np.eye(dim))
    axes = _span_axes(points, mean, start, end)
    base_length = _BASE_LENGTH_FACTOR * axes[0] @ (end - start)
    return Frame.from_arrays(start - base_length * _PIVOT_OFFSETS[:dim] @ axes, axes, base_length)


def derive_spherical_frame(directions: Array, weights: Array | None = None) -> Frame:
    """Derive a rotation about the origin that brings one of `directions` near the second axis.

    Parameters
    ----------
    directions : ndarray of shape (3, n)
        Vectors of equal length.
    weights : ndarray of shape (n,), optional

    Returns
    -------
    Frame
        With a base length of 1, because the unit of length on a sphere is fixed.
    """
    mean = _compute_mean(directions, weights)
    pivot = _find_farthest_point(directions, mean, np.eye(3))
    radial, along, across = _span_axes(directions, mean, np.zeros(3), pivot)
    tilt = _orthonormalize_vectors(list(_TILT_MATRIX[:2]))
    return Frame.from_arrays(np.zeros(3), tilt @ np.array([along, radial, -across]), 1.0)


def derive_box_frame(period: tuple[float, ...]) -> Frame:
    """Return the frame of a periodic box with the side lengths `period`, which keeps the box's axes."""
    return Frame.from_base_length(len(period), _BASE_LENGTH_FACTOR * min(period))


def _compute_mean(points: Array, weights: Array | None) -> Array:
    return points.mean(axis=1) if weights is None else dot(weights, points.T) / weights.sum()


def _span_axes(points: Array, mean: Array, start: Array, end: Array) -> Array:
    """Return right-handed axes: the first from `start` to `end`, each other toward the farthest point."""
    vectors = [end - start]
    center = start - _TIE_BREAK_WEIGHT * (mean - start)
    while len(vectors) < len(points) - 1:
        complement = _orthonormalize_vectors(vectors)[len(vectors) :]
        vectors.append(_find_farthest_point(points, center, complement) - start)
    return _orthonormalize_vectors(vectors)


def _orthonormalize_vectors(vectors: list[Array]) -> Array:
    """Return the rows of a rotation matrix that starts with the Gram-Schmidt basis of k < D `vectors`."""
    columns, triangular = np.linalg.qr(np.transpose(vectors), mode="complete")
    columns[:, : len(vectors)] *= np.where(triangular.diagonal() < 0, -1, 1)
    columns[:, -1] *= np.sign(np.linalg.det(columns))
    return columns.T


def _find_farthest_point(points: Array, center: Array, axes: Array) -> Array:
    """Return the one of `points` that is farthest from `center` in the subspace of the rows of `axes`."""

    def search_batch(rows: slice) -> tuple[float, int]:
        offsets = points[:, rows] - center[:, None]
        if len(axes) < len(points):
            offsets = np.einsum("ij,jn->in", axes, offsets)
        squared_distances = dot(offsets, offsets)
        index = int(squared_distances.argmax())
        return squared_distances[index], rows.start + index

    return points[:, max(map_row_batches(search_batch, points.shape[1]))[1]]
