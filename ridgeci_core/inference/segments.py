"""The test statistic: segments of the ridge, and their cluster masses.

Each ridge point has a contrast. Aligned points whose contrast exceeds one standard error form a *segment*,
whose *cluster mass* is the integral of the contrast along it. That is reduced where the segment is curved or
clumpy, as chance chains of clumps are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from ridgeci_core.arrays import (
    Array,
    compute_ball_volume,
    compute_squared_normal_offset,
    dot,
    find_first_indices,
    label_grid_cells,
    norm,
)
from ridgeci_core.inference.contrast import compute_contrast
from ridgeci_core.inference.dominance import find_dominant_points, is_near_ridge
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.graphs import build_graph
from ridgeci_core.symmetric import compute_eigenvalues


@dataclass(frozen=True)
class SegmentTuning:
    """Constants of `RidgeSegments`. Contrasts are in standard errors, and lengths in bandwidths."""

    min_contrast: float = 1.0
    """A point adds to the mass only if its contrast exceeds this."""
    max_contrast: float = 2.5
    """Contrast is clipped to this, so that a large mass requires length."""
    off_center_penalty: float = 0.25
    """Rate at which contrast is reduced as the kernel's points lie ahead of or behind its center. Without
    it, a wide kernel joins distant points across empty space."""
    cell_size: float = 0.5
    """The contrast is evaluated at one ridge point in each grid cell of this size."""
    max_gap: float = 6.0
    """Upper limit of a gap within a segment. It is divided by `ridge_dim` when segments are formed."""
    max_gap_sine: float = 0.35
    """Upper limit of the sine of the angle between a segment and the step across a gap."""
    max_misalignment_sine: float = 0.7
    """Upper limit of the sine of the angle between the ridge and its direction of least curvature."""
    wall_neighbor_radius: float = 1
    """Points of a wall are adjacent within this distance."""
    max_extension: float = 1.5
    """Upper limit of the distance by which a significant segment is extended."""
    max_filled_gap: float = 4.0
    """A shorter stretch of ridge between two significant ones is significant too."""
    max_extension_gradient: float = 0.6
    """An extension to lower density requires a norm of the log-density gradient below this."""


DEFAULT_SEGMENT_TUNING = SegmentTuning()


class RidgeSegments:
    """The segments of one ridge estimate, which are computed on first use.

    Parameters
    ----------
    estimate
        The ridge estimate.
    tuning
        The algorithm's constants.
    """

    def __init__(self, estimate: RidgeEstimate, tuning: SegmentTuning = DEFAULT_SEGMENT_TUNING) -> None:
        self.estimate = estimate
        self._tuning = tuning

    @property
    def contrasts(self) -> Array:
        """The penalized contrast of each ridge point, in standard errors."""
        return self._statistics[0]

    @property
    def labels(self) -> Array:
        """The index of each ridge point's segment; -1 outside all segments."""
        return self._statistics[1]

    @property
    def masses(self) -> Array:
        """The cluster mass of each segment."""
        return self._statistics[2]

    @property
    def cluster_mass(self) -> Array:
        """The cluster mass of each ridge point's segment; 0 outside all segments."""
        return np.r_[self.masses, 0][self.labels]

    @property
    def sizes(self) -> Array:
        """The length (for a wall, the area) of each segment, in the geometry's unit."""
        return np.bincount(self.labels + 1, self.point_sizes, len(self.masses) + 1)[1:]

    @property
    def point_sizes(self) -> Array:
        """`scaled_sizes` in the geometry's unit."""
        return self.scaled_sizes * self.estimate.derivatives.bandwidth**self.estimate.problem.ridge_dim

    @cached_property
    def scaled_sizes(self) -> Array:
        """The length (for a wall, the area) of ridge that each point represents, in local bandwidths."""
        estimate = self.estimate
        i, j, distances = self._adjacent_pairs
        point_count = len(estimate.converged)
        ridge_dim = estimate.problem.ridge_dim
        if ridge_dim == 1:
            return np.bincount(np.r_[i, j], np.r_[distances, distances] / 2, point_count).astype(float)
        neighbor_counts = np.bincount(np.r_[i, j], minlength=point_count)
        ball_size = compute_ball_volume(ridge_dim, self._tuning.wall_neighbor_radius)
        return estimate.converged * ball_size / (1 + neighbor_counts)

    @cached_property
    def residual_size(self) -> float:
        """The size of the ridge that is not near a dominant segment, in bandwidths."""
        return float(self.scaled_sizes[~self.is_near_dominant_segment(self.estimate.points)].sum())

    def is_near_dominant_segment(self, points: Array) -> Array:
        """Mark the (D, n) `points` that belong to a segment that the shuffles leave out."""
        return is_near_ridge(self.estimate, self._dominant_mask, points)

    def extend_mask(self, is_significant: Array) -> Array:
        """Extend the marked points through ends, corners, peaks and crossings, where contrast is low."""
        if not is_significant.any():
            return is_significant
        tuning = self._tuning
        derivatives = self.estimate.derivatives
        i, j, edge_lengths = self._adjacent_pairs
        distances, _, sources = dijkstra(
            build_graph(i, j, len(is_significant), edge_lengths + 1e-9),
            directed=False,
            indices=np.flatnonzero(is_significant),
            min_only=True,
            limit=tuning.max_extension,
            return_predecessors=True,
        )
        is_denser = derivatives.density >= derivatives.density[sources.clip(0)]
        is_centered = norm(derivatives.gradient) < tuning.max_extension_gradient
        mask = np.isfinite(distances) & (is_denser | is_centered)
        for polyline in self.estimate.polylines:
            marked_indices = np.flatnonzero(mask[polyline])
            if not marked_indices.size:
                continue
            arc_lengths = self.scaled_sizes[polyline].cumsum()[marked_indices]
            for k in np.flatnonzero(
                (np.diff(marked_indices) > 1) & (np.diff(arc_lengths) < tuning.max_filled_gap)
            ):
                mask[polyline[marked_indices[k] : marked_indices[k + 1]]] = True
        return mask

    @cached_property
    def _dominant_mask(self) -> Array:
        point_sizes = self.scaled_sizes * np.minimum(self.contrasts / self._tuning.max_contrast, 1)
        clear_sizes = np.bincount(self.labels + 1, point_sizes, len(self.masses) + 1)[1:]
        return self.extend_mask(
            find_dominant_points(self.estimate, self.labels, clear_sizes, self.scaled_sizes)
        )

    @cached_property
    def _statistics(self) -> tuple[Array, Array, Array]:
        """`contrasts`, `labels` and `masses`."""
        estimate = self.estimate
        problem = estimate.problem
        tuning = self._tuning
        ridge_dim = problem.ridge_dim
        contrasts = np.zeros(len(self.scaled_sizes))
        labels = np.full(len(contrasts), -1)
        valid_indices = np.flatnonzero(self.scaled_sizes > 0)
        if not valid_indices.size:
            return contrasts, labels, np.zeros(0)

        cell_labels, cell_count = label_grid_cells(
            estimate.points[:, valid_indices],
            tuning.cell_size * estimate.derivatives.bandwidth[valid_indices],
        )
        representatives = valid_indices[find_first_indices(cell_labels, cell_count)]
        points = estimate.points[:, representatives]
        derivatives = estimate.derivatives[representatives]
        tangent_curvatures = compute_eigenvalues(derivatives.hessian)[0]
        off_center = dot(derivatives.gradient, derivatives.gradient) + tangent_curvatures.clip(0)
        penalty_factors = np.clip(1 - tuning.off_center_penalty * off_center, 0, 1)
        scores = compute_contrast(problem, points, derivatives, ridge_dim) * penalty_factors
        scores *= self._compute_alignment_mask()[representatives]
        above_threshold = np.flatnonzero(scores > tuning.min_contrast)

        i, j = above_threshold[
            estimate.find_pairs(representatives[above_threshold], tuning.max_gap / ridge_dim)
        ]
        normals = [
            problem.geometry.embed_vectors(points, normal)
            for normal in problem.compute_eigensystem(derivatives)[1][ridge_dim:]
        ]
        displacements = estimate.compute_displacements(representatives[i], representatives[j])
        max_squared_offsets = tuning.max_gap_sine**2 * dot(displacements, displacements)
        is_aligned = compute_squared_normal_offset(displacements, normals, i, j) < max_squared_offsets
        graph = build_graph(i[is_aligned], j[is_aligned], cell_count)
        cell_sizes = np.bincount(cell_labels, self.scaled_sizes[valid_indices]) * (
            scores > tuning.min_contrast
        )

        def sum_aligned_cells(values: Array) -> Array:
            return cell_sizes * values + graph @ (cell_sizes * values) + graph.T @ (cell_sizes * values)

        # The dispersion is the mean squared curvature along the ridge, in units of its sampling variance.
        aligned_sizes = sum_aligned_cells(np.ones(cell_count))
        dispersions = sum_aligned_cells(tangent_curvatures**2 * derivatives.precision / 1.5)
        dispersions = np.maximum(dispersions / np.maximum(aligned_sizes, 1e-300), 1)
        straightness = np.minimum(
            aligned_sizes / compute_ball_volume(ridge_dim, tuning.max_gap / ridge_dim), 1
        )
        cell_masses = (
            cell_sizes * straightness * np.minimum(scores / np.sqrt(dispersions), tuning.max_contrast)
        )
        component_labels = connected_components(graph, directed=False)[1]
        masses = np.bincount(component_labels, cell_masses)
        segment_indices = np.where(masses > 0, np.cumsum(masses > 0) - 1, -1)
        labels[valid_indices] = segment_indices[component_labels][cell_labels]
        contrasts[valid_indices] = scores[cell_labels]
        return contrasts, labels, masses[masses > 0]

    def _compute_alignment_mask(self) -> Array:
        """Mark where the ridge follows the density's elongation. On a filament's flank it need not."""
        estimate = self.estimate
        problem = estimate.problem
        i, j, distances = self._adjacent_pairs
        normals = [
            problem.geometry.embed_vectors(estimate.points, normal)
            for normal in problem.compute_eigensystem(estimate.derivatives)[1][problem.ridge_dim :]
        ]
        displacements = estimate.compute_displacements(i, j) / estimate.derivatives.bandwidth[i]
        max_squared_offsets = (self._tuning.max_misalignment_sine * distances) ** 2
        excess = compute_squared_normal_offset(displacements, normals, i, j) - max_squared_offsets
        return np.bincount(np.r_[i, j], np.tile(excess, 2), len(estimate.converged)) <= 0

    @cached_property
    def _adjacent_pairs(self) -> tuple[Array, Array, Array]:
        """The two indices of each pair of adjacent ridge points, and their distance in bandwidths."""
        estimate = self.estimate
        i, j = estimate.links
        if estimate.problem.ridge_dim > 1:
            converged_indices = np.flatnonzero(estimate.converged)
            i, j = converged_indices[
                estimate.find_pairs(converged_indices, self._tuning.wall_neighbor_radius)
            ]
        return i, j, estimate.compute_scaled_distances(i, j)
