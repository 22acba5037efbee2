"""Join fitted branches into curves that continue through junctions and across short breaks."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, compute_ball_volume, dot
from ridgeci_core.centerline.curves import Curve, EndId, concatenate_curves, trace_chains
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING
from ridgeci_core.ridge.multigraph import Edge, Multigraph, find_max_weight_matching

_MIN_BREAK_SCORE = 2.0  # standard errors by which the points in a break must exceed the background


@dataclass(frozen=True)
class LinkTuning:
    """Constants of `link_branches`. Lengths are in knot intervals."""

    max_turn_degrees: float = 50.0
    """Two branches that turn by more than this do not continue each other."""
    scatter_tolerance: float = 1.5
    """The logarithm of the ratio of two scatters that costs as much as the largest turn."""
    density_tolerance: float = 2.5
    """The same for the linear densities."""
    max_connector_length: float = 4.0
    """A shorter branch between two junctions has no reliable direction, so longer ones are paired first."""
    max_end_distance: float = 7.0
    """Upper limit of the distance between two ends that are joined."""
    max_break_length: float = 1.0
    """Two free ends that are farther apart are joined only if there are points between them."""
    min_break_density: float = 0.25
    """Those points must exceed the background by this fraction of the lower of the two linear densities."""


DEFAULT_LINK_TUNING = LinkTuning()


class BranchEnd(NamedTuple):
    """The location, direction and fitted parameters of one end of a branch."""

    node_id: int
    point: Array
    outward: Array  # the unit tangent that leaves the branch
    spacing: float
    scatter: float
    density: float
    background: float


def link_branches(
    observations: Observations, branches: list[Curve], tuning: LinkTuning = DEFAULT_LINK_TUNING
) -> list[Curve]:
    """Pair the ends of `branches` by direction, scatter and density, and join them.

    Parameters
    ----------
    observations
        The fitted points.
    branches
        The fitted edges of the graph, each with two nodes.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of Curve
        Each has only its two end nodes. A branch that is not joined is returned as it is.
    """
    linker = _Linker(observations, branches, tuning)
    linker.link_across_connectors()
    linker.link_at_nodes()
    linker.link_free_ends()
    linker.duplicate_shared_branches()
    return linker.build_curves()


class _Linker:
    """The links between the ends of `branches`, which each public method extends."""

    def __init__(self, observations: Observations, branches: list[Curve], tuning: LinkTuning) -> None:
        self._observations = observations
        self._geometry = observations.geometry
        self._tuning = tuning
        self._branches = dict(enumerate(branches))
        self._ends = [describe_end(branch, side) for branch in branches for side in range(2)]
        self._degrees = Counter(end.node_id for end in self._ends)
        self._partners: dict[EndId, EndId] = {}
        for index, branch in enumerate(branches):
            if branch.is_closed:
                self._link_ends(2 * index, 2 * index + 1)

    def link_across_connectors(self) -> None:
        """Pair the long branches around each cluster of close junctions, and drop the bypassed ones."""
        ends = self._ends
        connectors = Multigraph[int]()
        for index, branch in self._branches.items():
            first, last = ends[2 * index : 2 * index + 2]
            is_short = branch.length < self._tuning.max_connector_length * max(first.spacing, last.spacing)
            if is_short and min(self._degrees[first.node_id], self._degrees[last.node_id]) > 2:
                connectors.add_edge(Edge((first.node_id, last.node_id), index))
        ends_by_node = self._group_unlinked_ends()
        for node_ids in connectors.iterate_components():
            indices = {edge.value for node_id in node_ids for edge in connectors.get_edges(node_id)}
            outer_ids = [i for node_id in node_ids for i in ends_by_node[node_id] if i // 2 not in indices]
            links = self._link_best_pairs(
                pair for pair in combinations(outer_ids, 2) if self._can_cross_connectors(*pair)
            )
            for index in indices:
                if any(self._is_bypassed(index, *link) for link in links):
                    del self._branches[index]

    def link_at_nodes(self) -> None:
        """Pair the remaining branches at each junction."""
        for end_ids in self._group_unlinked_ends().values():
            self._link_best_pairs(combinations(end_ids, 2))

    def link_free_ends(self) -> None:
        """Pair each free end with an unlinked end that is in line, with no empty space between them."""
        ends = self._ends
        unlinked_ids = [end_id for end_ids in self._group_unlinked_ends().values() for end_id in end_ids]
        if not unlinked_ids:
            return
        points = self._geometry.wrap_points(np.column_stack([ends[end_id].point for end_id in unlinked_ids]))
        radii = [self._tuning.max_end_distance * ends[end_id].spacing for end_id in unlinked_ids]
        neighbor_lists = self._geometry.build_spatial_index(points).query_ball_point(points.T, radii)
        pairs = {
            (min(i, j), max(i, j)) for i, neighbors in enumerate(neighbor_lists) for j in neighbors if i != j
        }
        is_free = [self._degrees[ends[end_id].node_id] == 1 for end_id in unlinked_ids]
        end_pairs = ((unlinked_ids[i], unlinked_ids[j]) for i, j in sorted(pairs) if is_free[i] or is_free[j])
        self._link_best_pairs(
            pair for pair in end_pairs if self._is_in_line(*pair) and self._is_bridged(*pair)
        )

    def duplicate_shared_branches(self) -> None:
        """Let two curves pass through a branch between two forks, if its density is the sum of theirs.

        The ridges of two curves that cross at a small angle merge in that way.
        """
        ends = self._ends
        for index in list(self._branches):
            inner_ids = (2 * index, 2 * index + 1)
            unlinked_ids = self._group_unlinked_ends() if set(inner_ids) <= set(self._partners) else {}
            forks = []
            for inner_id in inner_ids:
                options = [
                    i for i in unlinked_ids.get(ends[inner_id].node_id, []) if self._can_continue(inner_id, i)
                ]
                if options:
                    forks.append(
                        (
                            self._partners[inner_id],
                            min((self._compute_cost(inner_id, i), i) for i in options)[1],
                        )
                    )
            if len(forks) < 2 or len({*forks[0], *forks[1], *inner_ids}) < 6:
                continue
            densities = np.array([[ends[i].density for i in fork] for fork in forks])
            # The threshold is halfway, in logarithm, between the denser curve and the sum of both.
            threshold = np.sqrt(densities.sum(axis=1) * densities.max(axis=1)).prod()
            if ends[inner_ids[0]].density * ends[inner_ids[1]].density < threshold:
                continue
            pairings = [list(zip(forks[0], order, strict=True)) for order in (forks[1], forks[1][::-1])]
            pairing = min(
                pairings,
                key=lambda pairs: sum(self._compute_cost(*pair, with_offset=False) for pair in pairs),
            )
            copy_index = len(ends) // 2
            self._branches[copy_index] = self._branches[index]
            ends += ends[2 * index : 2 * index + 2]
            for branch_index, (first_id, last_id) in zip((index, copy_index), pairing, strict=True):
                self._link_ends(first_id, 2 * branch_index)
                self._link_ends(last_id, 2 * branch_index + 1)

    def build_curves(self) -> list[Curve]:
        """Concatenate each chain of linked branches."""
        curves = []
        for entry_ids, is_closed in trace_chains(self._branches, self._partners):
            first_branch = self._branches[entry_ids[0] // 2]
            if len(entry_ids) == 1 and first_branch.is_closed == is_closed:
                curves.append(first_branch)
                continue
            curve = concatenate_curves(self._geometry, list(map(self._orient_branch, entry_ids)), is_closed)
            curves.append(replace(curve.select_nodes(np.array([0, -1])), is_closed=is_closed))
        return curves

    def _orient_branch(self, entry_id: EndId) -> Curve:
        """Return the branch that starts at `entry_id`, less half of each overlap with its partners."""
        branch = self._branches[entry_id // 2]
        branch = branch.reverse() if entry_id % 2 else branch
        gaps = [
            self._measure_gap(i, self._partners[i])[0] if i in self._partners else 0
            for i in (entry_id, entry_id ^ 1)
        ]
        trims = np.clip(np.divide(gaps, -2), 0, branch.length / 3)
        return replace(branch, node_arcs=branch.node_arcs + trims * [1, -1])

    def _group_unlinked_ends(self) -> dict[int, list[EndId]]:
        ends_by_node = defaultdict(list)
        for end_id, end in enumerate(self._ends):
            if end_id // 2 in self._branches and end_id not in self._partners:
                ends_by_node[end.node_id].append(end_id)
        return ends_by_node

    def _link_ends(self, a: EndId, b: EndId) -> None:
        self._partners.update({a: b, b: a})

    def _link_best_pairs(self, pairs: Iterable[tuple[EndId, EndId]]) -> list[tuple[EndId, EndId]]:
        """Link a matching among `pairs` that has many links of low cost, and return it."""
        links = find_max_weight_matching(
            {(a, b): 1 / (1 + self._compute_cost(a, b)) for a, b in pairs if self._can_continue(a, b)}
        )
        for link in links:
            self._link_ends(*link)
        return links

    def _compute_turn(self, a: EndId, b: EndId) -> float:
        """Return the angle by which a curve turns from the end `a` into the end `b`, over its limit."""
        cosine = -self._ends[a].outward @ self._ends[b].outward
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))) / self._tuning.max_turn_degrees

    def _can_continue(self, a: EndId, b: EndId) -> bool:
        return self._compute_turn(a, b) < 1

    def _compute_cost(self, a: EndId, b: EndId, *, with_offset: bool = True) -> float:
        first, second = self._ends[a], self._ends[b]
        offset = self._measure_gap(a, b)[1] if with_offset else 0
        return float(
            self._compute_turn(a, b) ** 2
            + (offset / (first.spacing + second.spacing)) ** 2
            + (np.log(first.scatter / second.scatter) / self._tuning.scatter_tolerance) ** 2
            + (np.log(first.density / second.density) / self._tuning.density_tolerance) ** 2
        )

    def _measure_gap(self, a: EndId, b: EndId) -> tuple[float, float]:
        """Return the distance between two ends along their direction, negative in an overlap, and across."""
        first, second = self._ends[a], self._ends[b]
        chord = self._geometry.compute_displacements(first.point, second.point)
        axis = first.outward - second.outward
        axis /= np.linalg.norm(axis) + 1e-100
        return float(chord @ axis), float(np.linalg.norm(chord - (chord @ axis) * axis))

    def _can_cross_connectors(self, a: EndId, b: EndId) -> bool:
        """Return whether a link is no longer than one connector. A chain of them can span a whole void."""
        max_gap = self._tuning.max_connector_length * max(self._ends[a].spacing, self._ends[b].spacing)
        return self._measure_gap(a, b)[0] < max_gap and self._is_in_line(a, b)

    def _is_in_line(self, a: EndId, b: EndId) -> bool:
        gap, offset = self._measure_gap(a, b)
        spacing = max(self._ends[a].spacing, self._ends[b].spacing)
        # The outer ends of a short line also face in opposite directions, and appear to overlap.
        if -gap > min(self._branches[a // 2].length, self._branches[b // 2].length) / 2:
            return False
        return offset < spacing + max(gap, 0) / 4 and abs(gap) < self._tuning.max_end_distance * spacing

    def _is_bypassed(self, index: int, a: EndId, b: EndId) -> bool:
        """Return whether both ends of the branch `index` lie near the segment from `a` to `b`."""
        start = self._ends[a].point
        chord, *vectors = (
            self._geometry.compute_displacements(start, self._ends[i].point)
            for i in (b, 2 * index, 2 * index + 1)
        )
        fractions = np.clip(np.dot(vectors, chord) / (chord @ chord + 1e-100), 0, 1)
        return bool(
            np.linalg.norm(vectors - np.outer(fractions, chord), axis=1).max() < self._ends[a].spacing
        )

    def _is_bridged(self, a: EndId, b: EndId) -> bool:
        """Return whether two ends touch, or the middle half of their break is denser than the background."""
        first, second = self._ends[a], self._ends[b]
        if self._measure_gap(a, b)[0] < self._tuning.max_break_length * max(first.spacing, second.spacing):
            return True
        observations = self._observations
        chord = self._geometry.compute_displacements(first.point, second.point)
        length = np.linalg.norm(chord)
        center = (first.point + chord / 2)[:, None]
        radius = first.scatter + second.scatter
        batches = observations.iterate_neighbors(center, np.array([np.hypot(radius, length / 4)]))
        rows = np.concatenate([point_indices for point_indices, _ in batches])
        vectors = self._geometry.compute_displacements(center, observations.points[:, rows])
        along = chord @ vectors / length
        is_inside = (np.abs(along) < length / 4) & (dot(vectors, vectors) - along**2 < radius**2)
        tube_volume = compute_ball_volume(self._geometry.dim - 1, radius) * length / 2
        excess = observations.weights[rows[is_inside]].sum() - tube_volume * min(
            first.background, second.background
        )
        min_excess = self._tuning.min_break_density * min(first.density, second.density) * length / 2
        standard_error = np.sqrt(observations.weight_variances[rows[is_inside]].sum())
        return bool(excess > max(min_excess, _MIN_BREAK_SCORE * standard_error))


def describe_end(branch: Curve, side: int) -> BranchEnd:
    """Measure an end slightly inside `branch`, since other branches disturb the fit at a junction."""
    arc = branch.node_arcs[[-side]]
    outward = 1 if side else -1
    spacing = DEFAULT_SPLINE_TUNING.compute_spacing(branch.interpolate_parameters(arc))[0]
    inner = branch.interpolate_parameters(arc - outward * min(3 * spacing, branch.length / 2))
    return BranchEnd(
        int(branch.node_ids[-side]),
        branch.interpolate_points(arc)[:, 0],
        outward * branch.compute_tangents(arc - outward * min(spacing, branch.length / 2), spacing / 2)[:, 0],
        spacing,
        inner.total_scatter[0],
        inner.signal_density[0],
        inner.background_density[0],
    )
