"""Connect the components of the significant ridge.

A ridge is discontinuous at every junction, where two eigenvalues coincide, so the band determines
connectivity (section 4). A *gap edge* is a short straight segment between two components. It stays in the
band, except where the filament is occluded: on the flank of a denser one, or where the effective count is
too low for the support. It never crosses an area without points.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from ridgeci_core.arrays import Array, dot, find_unique_columns, norm, subsample_on_grid
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.graphs import build_graph


@dataclass(frozen=True)
class GapEdgeTuning:
    """Constants of `find_gap_edges`. Lengths are in bandwidths."""

    min_loop_length: float = 10.0
    """A gap edge must not connect points that a path of at most this length already connects."""
    max_forward_length: float = 5.0
    """Upper limit of a gap edge's length along the tangent of a free end."""
    max_lateral_length: float = 1.5
    """Upper limit of its length in any other direction."""
    candidate_spacing: float = 0.3
    """Spacing of the ridge points at which a gap edge may end."""
    tangent_length: float = 2.0
    """Arc length over which the tangent of a free end is estimated."""
    end_to_end_cost_factor: float = 0.75
    """Cost factor of a gap edge between two free ends, which leaves no spur."""
    min_density_ratio: float = 1 / 3
    """Lower limit of the density on a gap edge, over that at its sparser end."""
    max_occluded_length: float = 2.5
    """Upper limit of a gap edge's length outside the band."""
    narrow_bandwidth_factor: float = 0.5
    """Bandwidth factor of the kernel that checks for points on an occluded gap edge."""
    interior_point_count: int = 7
    """Number of vertices between the two ends of a gap edge."""


DEFAULT_GAP_EDGE_TUNING = GapEdgeTuning()


def find_gap_edges(region: Region, edges: Array, tuning: GapEdgeTuning = DEFAULT_GAP_EDGE_TUNING) -> Array:
    """Find the pairs of ridge points that a gap edge may connect.

    Parameters
    ----------
    region
        The confidence region.
    edges : (2, m) int array
        The edges of the significant ridge, as indices of ridge points.
    tuning
        The algorithm's constants.

    Returns
    -------
    (2, k) int array
        Indices of ridge points, in ascending order of cost.
    """
    estimate = region.estimate
    point_count = estimate.points.shape[1]
    adjacency = build_graph(edges[0], edges[1], point_count, estimate.compute_scaled_distances(*edges) + 1e-9)
    labels = connected_components(adjacency, directed=False)[1]
    degrees = np.bincount(edges.ravel(), minlength=point_count)
    vertices = np.flatnonzero(degrees)
    spacing = tuning.candidate_spacing * estimate.derivatives.bandwidth[vertices]
    candidates = vertices[subsample_on_grid(estimate.points[:, vertices], spacing)]
    pairs = candidates[estimate.find_pairs(candidates, tuning.max_lateral_length)]
    pairs = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
    costs = 1 + estimate.compute_scaled_distances(*pairs) / tuning.max_lateral_length
    # One pair is kept for each key: two components (negative), or a free end and a component.
    keys = np.sort(labels[pairs], axis=0) - point_count
    free_ends = np.flatnonzero(degrees == 1)
    if free_ends.size:
        end_distances, _, nearest_ends = dijkstra(
            adjacency, False, free_ends, True, min_only=True, limit=tuning.min_loop_length / 2
        )
        end_pairs, end_costs = _find_end_pairs(
            estimate, free_ends, np.union1d(candidates, free_ends), end_distances, nearest_ends, tuning
        )
        end_costs *= np.where(degrees[end_pairs[1]] == 1, tuning.end_to_end_cost_factor, 1)
        pairs = np.c_[end_pairs, pairs]
        costs = np.r_[end_costs, costs]
        keys = np.c_[np.array([end_pairs[0], labels[end_pairs[1]]]), keys]
    order = np.argsort(costs, kind="stable")
    best_pairs = pairs[:, order[np.sort(find_unique_columns(keys[:, order]))]]
    return best_pairs[:, _validate_gap_edges(region, best_pairs, tuning)] if best_pairs.size else best_pairs


def interpolate_gap_edges(estimate: RidgeEstimate, pairs: Array, point_count: int) -> Array:
    """Return (D, k, `point_count`) evenly spaced points strictly between the (2, k) ridge point `pairs`."""
    geometry = estimate.problem.geometry
    fractions = np.linspace(0, 1, point_count + 2)[1:-1]
    points = (
        estimate.points[:, pairs[0], None] + estimate.compute_displacements(*pairs)[..., None] * fractions
    )
    return geometry.wrap_points(geometry.project_points(points))


def _find_end_pairs(
    estimate: RidgeEstimate,
    free_ends: Array,
    targets: Array,
    end_distances: Array,
    nearest_ends: Array,
    tuning: GapEdgeTuning,
) -> tuple[Array, Array]:
    """Return (2, k) pairs of a free end and a target in range, and each distance over its upper limit."""
    points = estimate.points
    h = estimate.derivatives.bandwidth
    near_end = np.flatnonzero(end_distances <= tuning.tangent_length)
    tangents = np.zeros_like(points)
    np.add.at(tangents.T, nearest_ends[near_end], (points[:, nearest_ends[near_end]] - points[:, near_end]).T)
    neighbor_lists = estimate.problem.geometry.build_spatial_index(points[:, targets]).query_ball_point(
        points[:, free_ends].T, 2 * tuning.max_forward_length * h[free_ends]
    )
    i = np.repeat(free_ends, list(map(len, neighbor_lists)))
    j = targets[np.concatenate(neighbor_lists).astype(int)]
    is_other_branch = nearest_ends[j] != i
    i, j = i[is_other_branch], j[is_other_branch]
    displacements = estimate.compute_displacements(i, j)
    lengths = norm(displacements)
    cosines = dot(displacements, tangents[:, i]) / np.maximum(lengths * norm(tangents[:, i]), 1e-300)
    forward_extra = tuning.max_forward_length - tuning.max_lateral_length
    costs = lengths / np.sqrt(h[i] * h[j]) / (tuning.max_lateral_length + forward_extra * cosines.clip(0))
    return np.array([i, j])[:, costs < 1], costs[costs < 1]


def _validate_gap_edges(region: Region, pairs: Array, tuning: GapEdgeTuning) -> Array:
    """Mark the `pairs` whose interior points are dense enough, and in the band or briefly occluded."""
    estimate = region.estimate
    problem = estimate.problem
    point_count = tuning.interior_point_count
    points = interpolate_gap_edges(estimate, pairs, point_count).reshape(len(estimate.points), -1)
    derivatives = problem.field(points)
    end_density = estimate.derivatives.density[pairs].min(axis=0).repeat(point_count)
    min_density = tuning.min_density_ratio * end_density
    nonridgeness = problem.compute_nonridgeness(derivatives)
    in_band = region.compute_margin(derivatives) >= 0
    is_ridgelike = (region.statistic.compute_values(nonridgeness) <= region.threshold) & (
        nonridgeness.curvature < 0
    )
    is_occluded = (derivatives.density > end_density) | (
        is_ridgelike & (derivatives.effective_count < problem.tuning.min_effective_count)
    )
    # A narrower kernel checks that there are points on the gap edge itself.
    narrow_bandwidths = derivatives.bandwidth * tuning.narrow_bandwidth_factor
    is_occluded &= problem.field(points, narrow_bandwidths).density > min_density
    is_valid = np.where(in_band, derivatives.density > min_density, is_occluded).reshape(-1, point_count)
    occluded_lengths = (~in_band).reshape(-1, point_count).mean(axis=1) * estimate.compute_scaled_distances(
        *pairs
    )
    return is_valid.all(axis=1) & (occluded_lengths < tuning.max_occluded_length)
