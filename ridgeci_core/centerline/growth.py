"""Grow fitted branches from their free ends, along the chain of points that has the highest likelihood.

The points are thinned to *sites*, so that a clump is one observation. If a filament continues, its next site
lies nearly straight ahead, at a distance that follows a power law. Otherwise the sites ahead are as dense as
those to the sides. The ratio of the two likelihoods rarely gets large by chance, however long the search.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, compute_ball_volume, dot, norm, subsample_on_grid
from ridgeci_core.centerline.curves import Curve, LocalParameters
from ridgeci_core.centerline.linking import BranchEnd, describe_end
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.ridge.estimate import RidgeEstimate

_NEIGHBOR_COUNT = 24
_BEAM_WIDTH = 6
_MAX_BACKGROUND_RADIUS = 4.0  # site separations
_CHORD_FRACTIONS = np.linspace(0.05, 0.95, 10)
_BRANCH_RADIUS = 2.0  # scatters
_FLANK_RADIUS = 4.0  # scatters; within it, a point off the ridge is an outlier of the branch


@dataclass(frozen=True)
class GrowthTuning:
    """Constants of `grow_branches`. Evidence is a log-likelihood ratio."""

    site_separation: float = 1.5
    """The minimum distance between two sites, in bandwidths."""
    mean_turn: float = 0.3
    """The mean angle by which a filament turns at a site, in radians."""
    max_step: float = 3.0
    """Upper limit of the distance between successive sites, outside other branches, in separations."""
    max_site_evidence: float = 2.5
    """Upper limit of the evidence of one site."""
    min_evidence: float = 3.0
    """The evidence that a chain needs. A search stops when it has fallen twice as far below its maximum."""


DEFAULT_GROWTH_TUNING = GrowthTuning()


class _Chain(NamedTuple):
    evidence: float
    site_indices: tuple[int, ...]
    direction: Array


def grow_branches(
    estimate: RidgeEstimate, branches: list[Curve], tuning: GrowthTuning = DEFAULT_GROWTH_TUNING
) -> list[Curve]:
    """Extend each free end of `branches`, at most until it meets another end.

    Parameters
    ----------
    estimate
        The ridge estimate, which supplies the sample and the bandwidth.
    branches
        The fitted edges of the graph, each with two nodes.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of Curve
        A branch that does not grow is returned as it is.
    """
    ends = [describe_end(branch, side) for branch in branches for side in range(2)]
    degrees = Counter(end.node_id for end in ends)
    free_ids = [end_id for end_id, end in enumerate(ends) if degrees[end.node_id] == 1]
    if not free_ids:
        return branches
    search = _ChainSearch(estimate, branches, ends, tuning)
    grown = list(branches)
    for end_id in free_ids:
        points = search.claim_best_chain(end_id)
        if points.size:
            index, side = divmod(end_id, 2)
            branch = _append_points(estimate, grown[index] if side else grown[index].reverse(), points)
            grown[index] = branch if side else branch.reverse()
    return grown


class _ChainSearch:
    """A beam search over the sites. The first sites are the `ends`, at which a chain stops."""

    def __init__(
        self, estimate: RidgeEstimate, branches: list[Curve], ends: list[BranchEnd], tuning: GrowthTuning
    ) -> None:
        geometry = self._geometry = estimate.problem.geometry
        self._tuning = tuning
        vertices = geometry.wrap_points(np.hstack([branch.points for branch in branches]))
        self._branch_index = NearestNeighborIndex(vertices, geometry=geometry)
        self._scatters = np.concatenate([branch.parameters.total_scatter for branch in branches])
        end_points = geometry.wrap_points(np.column_stack([end.point for end in ends]))
        self._end_count = len(ends)
        self._points = np.c_[end_points, self._select_sites(estimate)]
        self._separations = tuning.site_separation * estimate.problem.scale.evaluate_at(self._points)
        self._tree = geometry.build_spatial_index(self._points)
        self._is_available = np.ones(self._points.shape[1], bool)
        # The direction in which each site leaves its curve; 0 unless it is an end.
        self._outwards = np.zeros_like(self._points)
        self._outwards[:, : len(ends)] = np.column_stack([end.outward for end in ends])

    def claim_best_chain(self, end_id: int) -> Array:
        """Return the (D, k) sites of the best chain from an end, and withhold them from later chains."""
        if not self._is_available[end_id]:
            return self._points[:, :0]
        tuning = self._tuning
        best = _Chain(0.0, (end_id,), self._outwards[:, end_id])
        beam = [best]
        while beam:
            beam = self._extend_chains(beam)
            best = max([best, *beam], key=lambda chain: chain.evidence)
            beam = [
                chain
                for chain in beam
                if chain.evidence > best.evidence - 2 * tuning.min_evidence
                and not self._outwards[:, chain.site_indices[-1]].any()
            ]
        # A single step to another end has no point in it, so the linking decides that.
        if best.evidence < tuning.min_evidence or len(best.site_indices) < 3:
            return self._points[:, :0]
        indices = list(best.site_indices)
        tip = indices[-1]
        self._is_available[indices] = False
        if not self._outwards[:, tip].any():  # another chain can end at the tip
            self._is_available[tip] = True
            self._outwards[:, tip] = best.direction
        return self._points[:, indices[1:]]

    def _select_sites(self, estimate: RidgeEstimate) -> Array:
        """Thin the points that no branch explains, in descending order of density."""
        field = estimate.problem.field
        geometry = self._geometry
        points = geometry.project_points(field.cells.points)
        bandwidths = field.bandwidth_function.evaluate_at(points)
        distances, nearest = self._branch_index(points)
        is_on_ridge = NearestNeighborIndex(estimate.points, geometry=geometry)(points)[0] < bandwidths / 2
        min_distances = self._scatters[nearest] * np.where(is_on_ridge, _BRANCH_RADIUS, _FLANK_RADIUS)
        indices = np.flatnonzero(distances > np.maximum(min_distances, bandwidths / 2))
        if not indices.size:
            return points[:, :0]
        indices = indices[np.argsort(-field.compute_density(points[:, indices]), kind="stable")]
        indices = indices[np.sort(subsample_on_grid(points[:, indices], bandwidths[indices]))]
        separations = self._tuning.site_separation * bandwidths[indices]
        return points[:, indices[select_separated_indices(geometry, points[:, indices], separations)]]

    def _estimate_backgrounds(
        self, heads: Array, directions: Array, neighbors: Array, chords: Array
    ) -> Array:
        """Return the density of sites more than 45 degrees off each chain's line, on its denser side."""
        dim = self._geometry.dim
        distances = norm(chords)
        radii = _MAX_BACKGROUND_RADIUS * self._separations[heads]
        if neighbors.shape[1] + 1 == _NEIGHBOR_COUNT:
            radii = np.minimum(radii, distances[:, -1])
        offsets = chords - dot(chords, directions) * directions
        is_lateral = (2 * dot(offsets, offsets) > distances**2) & (neighbors >= self._end_count)
        is_lateral &= distances <= radii[:, None]
        denser_sides = (is_lateral * offsets / np.maximum(norm(offsets), 1e-300)).sum(axis=2, keepdims=True)
        counts = np.maximum(
            (is_lateral & (dot(offsets, denser_sides) > 0)).sum(axis=1), is_lateral.sum(axis=1) / 2
        )
        side_fraction = special.betainc(0.5, (dim - 1) / 2, 0.5) / 2
        return (counts + 0.25) / (side_fraction * compute_ball_volume(dim, 1) * radii**dim)

    def _extend_chains(self, chains: list[_Chain]) -> list[_Chain]:
        """Return the best chains that have one more site than one of `chains`."""
        heads = np.array([chain.site_indices[-1] for chain in chains])
        directions = np.column_stack([chain.direction for chain in chains])[..., None]
        ranks = np.arange(2, min(_NEIGHBOR_COUNT, self._points.shape[1]) + 1)
        distances, neighbors = self._tree.query(self._points[:, heads].T, ranks)
        chords = self._geometry.compute_displacements(
            self._points[:, heads, None], self._points[:, neighbors]
        )
        is_ahead = dot(chords, directions) > distances / 2
        rows, columns = np.nonzero(is_ahead & self._is_available[neighbors])
        if not rows.size:
            return []
        backgrounds = self._estimate_backgrounds(heads, directions, neighbors, chords)[rows]
        sites, chords = neighbors[rows, columns], chords[:, rows, columns]
        evidence = self._compute_step_evidence(
            heads[rows], directions[:, rows, 0], sites, chords, backgrounds
        )
        # The bandwidth narrows in a round cluster, whose many sites must count as one.
        end_separation = self._separations[chains[0].site_indices[0]]
        evidence = np.minimum(evidence, evidence * np.minimum(norm(chords) / end_separation, 1))
        totals = evidence + [chains[row].evidence for row in rows]
        extended: dict[int, _Chain] = {}
        for k in np.argsort(-totals, kind="stable"):
            chain, site = chains[rows[k]], int(sites[k])
            if site not in extended and site not in chain.site_indices:
                direction = chords[:, k] + self._separations[heads[rows[k]]] * chain.direction
                extended[site] = _Chain(totals[k], (*chain.site_indices, site), direction / norm(direction))
        return list(extended.values())[:_BEAM_WIDTH]

    def _compute_step_evidence(
        self, heads: Array, directions: Array, sites: Array, chords: Array, backgrounds: Array
    ) -> Array:
        """Return the (k,) evidence of the steps from `heads` to `sites`, along the (D, k) `chords`."""
        tuning = self._tuning
        dim = self._geometry.dim
        distances = norm(chords)
        separations = self._separations[heads]
        # Another branch hides the sites within it, so only the rest of a step counts as a gap.
        probes = (self._points[:, heads, None] + chords[..., None] * _CHORD_FRACTIONS).reshape(
            len(chords), -1
        )
        branch_distances, nearest = self._branch_index(self._geometry.wrap_points(probes))
        is_open = branch_distances > _BRANCH_RADIUS * self._scatters[nearest]
        open_fractions = is_open.reshape(len(heads), -1).mean(axis=1)
        gaps = np.maximum(distances * open_fractions, separations)

        turn_volumes = math.factorial(dim - 1) * compute_ball_volume(dim - 1, tuning.mean_turn)
        turn_volumes *= np.maximum(distances, separations) ** (dim - 1)
        evidence = np.log(separations / gaps**2 / turn_volumes / backgrounds)
        evidence -= np.arccos((dot(chords, directions) / distances).clip(-1, 1)) / tuning.mean_turn
        evidence = np.minimum(evidence, tuning.max_site_evidence)
        # An end counts as one more site if it faces the chain, and against it otherwise.
        outwards = self._outwards[:, sites]
        end_turns = np.arccos((-dot(chords, outwards) / distances).clip(-1, 1))
        evidence += np.where(outwards.any(axis=0), tuning.max_site_evidence - end_turns / tuning.mean_turn, 0)
        evidence = np.minimum(evidence, evidence * open_fractions)  # a hidden step is no evidence
        return np.where(gaps <= tuning.max_step * separations, evidence, -np.inf)


def _append_points(estimate: RidgeEstimate, branch: Curve, sites: Array) -> Curve:
    """Return `branch` continued from its last node through the (D, k) `sites`."""
    geometry = estimate.problem.geometry
    branch = branch.cut_polyline(0, branch.node_arcs[-1])
    corners = geometry.unwrap_path(np.c_[branch.points[:, -1], sites])
    corner_bandwidths = estimate.problem.scale.evaluate_at(geometry.wrap_points(corners))
    scaled_arcs = np.r_[0, np.cumsum(norm(np.diff(corners)) / corner_bandwidths[1:])]
    positions = np.linspace(0, scaled_arcs[-1], 2 + int(2 * scaled_arcs[-1]))[1:]
    *coordinates, bandwidths = (
        np.interp(positions, scaled_arcs, row) for row in (*corners, corner_bandwidths)
    )
    last = branch.interpolate_parameters(branch.arcs[-1:].repeat(len(positions)))
    factors = np.maximum(bandwidths / last.bandwidth, 1)
    added = last._replace(bandwidth=factors * last.bandwidth, max_scatter=factors * last.max_scatter)
    curve = replace(
        branch,
        points=np.c_[branch.points, geometry.project_points(np.array(coordinates))],
        parameters=LocalParameters(*np.c_[np.array(branch.parameters), np.array(added)]),
    )
    return replace(curve, node_arcs=np.array([curve.node_arcs[0], curve.arcs[-1]]))
