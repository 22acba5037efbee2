"""Neighbor queries in which each point has its own radius."""

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.sample.geometry import Geometry


def find_mutual_neighbors(geometry: Geometry, points: Array, radii: Array) -> Array:
    """Find the pairs of `points` whose distance is at most the smaller of their two `radii`.

    Only points whose radii are in the same octave or in adjacent octaves are compared.

    Parameters
    ----------
    geometry : Geometry
    points : ndarray of shape (D, n)
    radii : ndarray of shape (n,)
        Positive distances in the embedding.

    Returns
    -------
    ndarray of shape (2, k)
        Indices into `points`, with the lower index in the first row.
    """
    pairs_by_octave = [np.zeros((2, 0), np.intp)]
    octave = np.floor(np.log2(radii / geometry.base_length))
    for k in np.unique(octave):
        indices = np.flatnonzero((octave == k) | (octave == k + 1))
        search_radius = radii[octave == k].max()
        candidates = indices[geometry.find_close_pairs(points.take(indices, axis=1), search_radius)]
        distances = norm(
            geometry.compute_displacements(
                points.take(candidates[0], axis=1), points.take(candidates[1], axis=1)
            )
        )
        is_mutual = distances <= np.minimum(*radii[candidates])
        pairs_by_octave.append(candidates[:, is_mutual & (np.minimum(*octave[candidates]) == k)])
    return np.concatenate(pairs_by_octave, axis=1)


def select_separated_indices(geometry: Geometry, points: Array, min_distances: Array) -> Array:
    """Return the indices of a subset of `points` in which no pair is closer than `min_distances`.

    Of two points in conflict, the one with the lower index is kept.

    Parameters
    ----------
    geometry : Geometry
    points : ndarray of shape (D, n)
    min_distances : ndarray of shape (n,)
        Two points conflict if `find_mutual_neighbors` pairs them with these radii.

    Returns
    -------
    ndarray of shape (k,)
        In increasing order.
    """
    is_kept = np.ones(points.shape[1], bool)
    lower_indices, upper_indices = find_mutual_neighbors(geometry, points, min_distances)
    while lower_indices.size:
        # A point with no remaining conflict below it is final, and removes its neighbors.
        is_kept[upper_indices[~np.isin(lower_indices, upper_indices)]] = False
        is_unresolved = is_kept[lower_indices] & is_kept[upper_indices]
        lower_indices, upper_indices = lower_indices[is_unresolved], upper_indices[is_unresolved]
    return np.flatnonzero(is_kept)
