"""The canonical form of a sample, which does not depend on its row order, unit, origin or orientation.

The stages run on this form. Each of their grids, subsamples and random draws is defined by positions in the
embedding, by `Geometry.base_length` or by row indices, and so inherits that invariance.
"""

from dataclasses import replace

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.sample.batches import map_row_batches
from ridgeci_core.sample.frame import Frame, derive_box_frame, derive_flat_frame, derive_spherical_frame
from ridgeci_core.sample.geometry import AngularGeometry, SphereGeometry
from ridgeci_core.sample.sample import Sample

# Rows are sorted along this direction of the embedding. It is close to the first axis, which makes binning
# local in memory, and irrational, so that distinct nodes of a lattice of rounded coordinates do not tie.
_SORT_DIRECTION = np.r_[1, np.sqrt([2, 3, 5, 7, 11]) / 1024]


def canonicalize_sample(sample: Sample) -> Sample:
    """Sort the rows of `sample`, renumber its groups, and embed it in a frame derived from its points.

    Parameters
    ----------
    sample : Sample

    Returns
    -------
    Sample
        With `sample` as its `source`, and a `map_input_rows` that still refers to the user's rows. A sample
        whose geometry has a frame, such as a subset or a randomized copy of a canonical one, is not changed.
    """
    if sample.geometry.frame is not None:
        return sample
    frame = _derive_frame(sample)
    geometry = replace(sample.geometry, frame=frame)
    groups = _renumber_groups(sample, frame)
    errors = () if sample.location_errors is None else sample.location_errors.T
    tie_breakers = [
        values for values in (groups, sample.weights, sample.counts, *errors) if values is not None
    ]
    order = _sort_rows(sample.points, frame, tie_breakers)
    coordinates = np.empty(sample.coordinates.shape, order="F")
    points = np.empty(sample.points.shape)
    row_indices = np.empty(len(order), np.int32)

    def fill_batch(rows: slice) -> None:
        for axis, column in enumerate(sample.coordinates.T):
            coordinates[rows, axis] = column[order[rows]]
        points[:, rows] = geometry.embed_coordinates(coordinates[rows])
        row_indices[order[rows]] = np.arange(rows.start, rows.stop, dtype=np.int32)

    def reorder_rows(values: Array | None) -> Array | None:
        return None if values is None else values.take(order, axis=0)

    map_row_batches(fill_batch, len(order))
    row_fractions = np.broadcast_to(1.0, len(order))
    if sample.row_indices is not None and sample.row_fractions is not None:
        row_indices = np.where(sample.row_indices < 0, -1, row_indices[sample.row_indices])
        row_fractions = sample.row_fractions
    window = sample.window
    if isinstance(window, np.ndarray):
        window = frame.transform_points(window.take(_sort_rows(window, frame, []), axis=1))
    canonical = replace(
        sample,
        geometry=geometry,
        coordinates=coordinates,
        points=points,
        weights=reorder_rows(sample.weights),
        groups=reorder_rows(groups),
        window=window,
        counts=reorder_rows(sample.counts),
        copies=reorder_rows(sample.copies),
        location_errors=reorder_rows(sample.location_errors),
        row_indices=row_indices,
        row_fractions=row_fractions,
    )
    object.__setattr__(canonical, "source", sample)
    return canonical


def _derive_frame(sample: Sample) -> Frame:
    geometry = sample.geometry
    if geometry.period:
        return derive_box_frame(geometry.period)
    if isinstance(geometry, SphereGeometry):
        return derive_spherical_frame(sample.points, sample.weights)
    if isinstance(geometry, AngularGeometry):
        directions = SphereGeometry(geometry.name, 2, radius=1.0).embed_coordinates(sample.coordinates)
        return derive_spherical_frame(directions, sample.weights)
    return derive_flat_frame(sample.points, sample.weights)


def _compute_sort_keys(points: Array, frame: Frame) -> Array:
    """Return the position of each Cartesian point along `_SORT_DIRECTION`, in base lengths."""
    direction = frame.restore_vectors(_SORT_DIRECTION[: len(points)]) / frame.base_length
    return dot(direction, points - np.array(frame.origin)[:, None])


def _renumber_groups(sample: Sample, frame: Frame) -> Array | None:
    """Number the groups by a sum over their rows, which is nonlinear so that equal centroids do not tie."""
    if sample.groups is None:
        return None
    terms = np.sqrt(np.abs(_compute_sort_keys(sample.points, frame)))
    sums = np.bincount(sample.groups, terms if sample.weights is None else terms * sample.weights)
    return sums.argsort().argsort()[sample.groups]


def _sort_rows(points: Array, frame: Frame, tie_breakers: list[Array]) -> Array:
    """Return the permutation that sorts Cartesian `points` by their keys, and then by `tie_breakers`."""
    # Sorting values is several times faster than `argsort`, so each key's low bits carry its row index.
    row_count = points.shape[1]
    index_mask = 2 ** row_count.bit_length() - 1
    packed = np.empty(row_count, np.int64)

    def pack_batch(rows: slice) -> None:
        high_bits = _compute_sort_keys(points[:, rows], frame).view(np.int64) & ~index_mask
        packed[rows] = high_bits | np.arange(rows.start, rows.stop)

    def find_ties(rows: slice) -> Array:
        differences = packed[:-1][rows] ^ packed[1:][rows]
        return rows.start + np.flatnonzero(differences.view(np.uint64) <= index_mask)

    map_row_batches(pack_batch, row_count)
    packed.view(float).sort()
    tie_starts = np.concatenate(map_row_batches(find_ties, row_count))
    is_tied = np.zeros(row_count, bool)
    is_tied[tie_starts] = is_tied[tie_starts + 1] = True
    order = np.bitwise_and(packed, index_mask, out=packed)
    tied_rows = order[is_tied]
    tied_points = points.take(tied_rows, axis=1)
    keys = [
        _compute_sort_keys(tied_points, frame),
        *tied_points,
        *(values[tied_rows] for values in tie_breakers),
    ]
    order[is_tied] = tied_rows[np.lexsort(keys[::-1])]
    return order
