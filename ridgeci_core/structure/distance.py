"""Distances to the ridge as a continuous curve or surface, not to its sampled points."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ridgeci_core.arrays import Array, clip_below, norm
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.parallel import parallel_map
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.geometry import Geometry

_BATCH_SIZE = 15_000


@dataclass(frozen=True)
class PatchTuning:
    """The resolution of a ridge's `TangentPatches`, in bandwidths."""

    max_segment_length: float = 0.1
    """At this length, the segment with the nearest midpoint is the nearest one, to a good approximation."""
    max_disc_radius: float = 0.5
    """Upper limit of a tangent disc's radius."""


DEFAULT_PATCH_TUNING = PatchTuning()


@dataclass(frozen=True)
class TangentPatches:
    """Short segments or small discs that approximate a curve or a surface, in a geometry's embedding."""

    centers: Array
    """(D, m) centers."""
    axes: Array
    """(r, D, m) unit tangents."""
    radii: Array
    """(m,) half-lengths or radii."""

    @classmethod
    def from_segments(cls, starts: Array, ends: Array) -> TangentPatches:
        """Create one patch for each segment from (D, m) `starts` to (D, m) `ends`."""
        lengths = norm(ends - starts)
        return cls((starts + ends) / 2, (ends - starts)[None] / np.maximum(lengths, 1e-300), lengths / 2)

    @classmethod
    def from_subsegments(cls, starts: Array, ends: Array, fractions: Array, counts: Array) -> TangentPatches:
        """Create one patch for each subsegment.

        Parameters
        ----------
        starts, ends : (D, m) array
            The ends of each subsegment's parent segment.
        fractions, counts : (m,) array
            As `subdivide_segments` returns them.

        Returns
        -------
        TangentPatches
        """
        centers = starts + (ends - starts) * fractions
        half_extents = (ends - starts) / counts / 2
        return cls.from_segments(centers - half_extents, centers + half_extents)

    def project_points(self, geometry: Geometry, points: Array) -> tuple[Array, Array, Array]:
        """Project each point onto the patch with the nearest center.

        Parameters
        ----------
        geometry
            The geometry of the embedding.
        points : (D, n) array
            Points in the embedding.

        Returns
        -------
        offsets : (D, n) array
            The displacement from the foot point on the patch to the point.
        patch_indices : (n,) int array
        tangent_coordinates : (r, n) array
            The point's coordinates along the patch's axes, not clipped to its radius.
        """
        neighbor_index = NearestNeighborIndex(self.centers, geometry=geometry)

        def project_batch(batch: Array) -> tuple[Array, Array, Array]:
            indices = neighbor_index(batch)[1]
            centers = self.centers.take(indices, axis=1)
            axes = self.axes.take(indices, axis=2)
            displacements = geometry.compute_displacements(centers, batch)
            coordinates = np.einsum("kin,in->kn", axes, displacements)
            clipped = coordinates * np.minimum(1, self.radii[indices] / clip_below(norm(coordinates), 1e-100))
            foot_points = geometry.project_points(centers + np.einsum("kin,kn->in", axes, clipped))
            return centers + displacements - foot_points, indices, coordinates

        outputs = parallel_map(
            project_batch, np.array_split(points, 1 + points.shape[1] // _BATCH_SIZE, axis=1)
        )
        offsets, patch_indices, tangent_coordinates = (
            np.concatenate(arrays, axis=-1) for arrays in zip(*outputs, strict=True)
        )
        return offsets, patch_indices, tangent_coordinates

    def find_nearest(self, geometry: Geometry, coordinates: Array) -> tuple[Array, Array]:
        """Return the distance to the nearest patch, and its index, for (n, d) user `coordinates`."""
        offsets, patch_indices, _ = self.project_points(geometry, geometry.embed_coordinates(coordinates))
        return geometry.to_geodesic_distance(norm(offsets)), patch_indices


def compute_ridge_distances(
    estimate: RidgeEstimate,
    coordinates: Array,
    mask: Array | None = None,
    tuning: PatchTuning = DEFAULT_PATCH_TUNING,
) -> tuple[Array, Array]:
    """Compute the distance from each point to the converged ridge.

    Parameters
    ----------
    estimate
        The ridge estimate.
    coordinates : (n, d) array
        Points in the user's coordinates.
    mask : (m,) bool array, optional
        The ridge points to include. The default is all of them.
    tuning
        The resolution.

    Returns
    -------
    distances : (n,) array
        In the geometry's unit; NaN if no ridge point is included.
    indices : (n,) int array
        The ridge point at which the ridge is nearest; -1 if no ridge point is included.
    """
    mask = estimate.converged if mask is None else mask & estimate.converged
    if not mask.any():
        return np.full(len(coordinates), np.nan), np.full(len(coordinates), -1)
    if estimate.polylines:
        ridge_indices, patches = _build_curve_patches(estimate, mask, tuning)
    else:
        ridge_indices = np.flatnonzero(mask)
        patches = build_tangent_discs(estimate, ridge_indices, tuning)
    distances, patch_indices = patches.find_nearest(estimate.problem.geometry, coordinates)
    return distances, ridge_indices[patch_indices]


def compute_arc_lengths(estimate: RidgeEstimate) -> list[Array]:
    """Return the distances along each curve of `estimate` from its first point, in the geometry's unit."""
    geometry = estimate.problem.geometry
    chord_lengths = (norm(np.diff(estimate.points[:, indices])) for indices in estimate.polylines)
    return [np.r_[0, geometry.to_geodesic_distance(lengths).cumsum()] for lengths in chord_lengths]


def build_tangent_discs(
    estimate: RidgeEstimate, indices: Array, tuning: PatchTuning = DEFAULT_PATCH_TUNING
) -> TangentPatches:
    """Approximate a ridge without curves, such as a wall, by tangent discs that extend to their neighbors.

    Parameters
    ----------
    estimate
        The ridge estimate.
    indices : (m,) int array
        The ridge points that are the discs' centers.
    tuning
        The resolution.

    Returns
    -------
    TangentPatches
    """
    problem = estimate.problem
    centers = estimate.points[:, indices]
    derivatives = estimate.derivatives[indices]
    tangents = problem.compute_eigensystem(derivatives)[1][: problem.ridge_dim]
    axes = np.array([problem.geometry.embed_vectors(centers, tangent) for tangent in tangents])
    neighbor_distances = KDTree(centers.T).query(centers.T, [1 + 2 * len(axes)])[0][:, 0]
    radii = np.minimum(neighbor_distances, derivatives.bandwidth * tuning.max_disc_radius)
    return TangentPatches(centers, axes, radii)


def subdivide_segments(lengths: Array, max_length: float) -> tuple[Array, Array, Array]:
    """Split each segment into equal subsegments.

    Parameters
    ----------
    lengths : (n,) array
        The segments' lengths.
    max_length
        The upper limit of a subsegment's length.

    Returns
    -------
    segment_indices : (m,) int array
        Each subsegment's parent segment.
    fractions : (m,) array
        The position of its midpoint, as a fraction of the parent.
    counts : (m,) int array
        The number of subsegments of the parent.
    """
    counts = np.maximum(np.ceil(lengths / max_length), 1).astype(int)
    segment_indices = np.repeat(np.arange(len(lengths)), counts)
    ranks = np.arange(len(segment_indices)) - (np.cumsum(counts) - counts)[segment_indices]
    return segment_indices, (ranks + 0.5) / counts[segment_indices], counts[segment_indices]


def _build_curve_patches(
    estimate: RidgeEstimate, mask: Array, tuning: PatchTuning
) -> tuple[Array, TangentPatches]:
    """Split the curves into short segments. Return the nearest ridge point of each, and the segments."""
    i, j = np.concatenate([(indices[:-1], indices[1:]) for indices in estimate.polylines], axis=1)
    is_included = mask[i] & mask[j]
    isolated_indices = np.setdiff1d(np.flatnonzero(mask), np.r_[i[is_included], j[is_included]])
    i = np.r_[i[is_included], isolated_indices]
    j = np.r_[j[is_included], isolated_indices]
    segment_indices, fractions, counts = subdivide_segments(
        estimate.compute_scaled_distances(i, j), tuning.max_segment_length
    )
    i, j = i[segment_indices], j[segment_indices]
    patches = TangentPatches.from_subsegments(estimate.points[:, i], estimate.points[:, j], fractions, counts)
    return np.asarray(np.where(fractions < 0.5, i, j)), patches
