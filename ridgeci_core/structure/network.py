"""The graph of the significant ridge: its components, connected by gap edges and split at junctions."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.graphs import extract_polylines
from ridgeci_core.ridge.multigraph import Edge, Multigraph
from ridgeci_core.structure.gap_edges import (
    DEFAULT_GAP_EDGE_TUNING,
    GapEdgeTuning,
    find_gap_edges,
    interpolate_gap_edges,
)

type _PathEdge = Edge[list[int]]


@dataclass(frozen=True)
class NetworkTuning:
    """Constants of `RidgeNetwork`. Lengths are in bandwidths."""

    min_spur_length: float = 2.5
    """A shorter edge from a junction to a free end is removed."""
    unconditional_merge_distance: float = 2.0
    """Branch nodes within this distance are always merged."""
    max_merge_distance: float = 3.5
    """Branch nodes within this distance are merged unless the density is lower between them."""
    gap_edges: GapEdgeTuning = DEFAULT_GAP_EDGE_TUNING
    """The constants of the gap edges."""


DEFAULT_NETWORK_TUNING = NetworkTuning()


class RidgeNetwork:
    """A multigraph whose edges are paths of vertices.

    Parameters
    ----------
    region
        The confidence region.
    significant_mask : (m,) bool array
        The significant ridge points.
    tuning
        The algorithm's constants.

    Attributes
    ----------
    points : (D, v) array
        The vertices: the m ridge points, followed by the interior points of the gap edges.
    bandwidths : (v,) array
        The local bandwidth at each vertex.
    component_count, loop_count : int
        The numbers of connected components and of independent cycles.
    """

    def __init__(
        self, region: Region, significant_mask: Array, tuning: NetworkTuning = DEFAULT_NETWORK_TUNING
    ) -> None:
        estimate = region.estimate
        ridge_point_count = len(significant_mask)
        interior_count = tuning.gap_edges.interior_point_count
        edges = estimate.links[:, significant_mask[estimate.links].all(axis=0)]
        gap_edges = find_gap_edges(region, edges, tuning.gap_edges) if edges.size else edges
        gap_points = interpolate_gap_edges(estimate, gap_edges, interior_count)
        self.points = np.c_[estimate.points, gap_points.reshape(len(gap_points), -1)]
        self.bandwidths = estimate.problem.scale.evaluate_at(self.points)
        self._field = estimate.problem.field
        self._geometry = estimate.problem.geometry
        self._tuning = tuning
        self._graph = Multigraph[list[int]]()

        for polyline in extract_polylines(edges[0], edges[1], ridge_point_count):
            boundaries = np.union1d(np.flatnonzero(np.isin(polyline, gap_edges)), [0, len(polyline) - 1])
            for first, last in pairwise(boundaries):
                self._add_path(polyline[first : last + 1].tolist())
        for index, (source, target) in enumerate(gap_edges.T.tolist()):
            if target not in self._graph.find_reachable_nodes(source, tuning.gap_edges.min_loop_length):
                start = ridge_point_count + index * interior_count
                self._add_path([source, *range(start, start + interior_count), target])
        self._simplify_graph()
        while self._prune_spurs() or self._merge_branch_nodes():
            self._simplify_graph()
        self.component_count = len(list(self._graph.iterate_components()))
        self.loop_count = len(self._graph.edges) - len(self._graph.nodes) + self.component_count

    @property
    def paths(self) -> list[tuple[Array, bool]]:
        """The vertex indices of each edge, and whether the edge is an isolated loop."""
        paths = (edge.value for edge in self._graph.edges)
        return [
            (np.array(path), path[0] == path[-1] and self._graph.get_degree(path[0]) == 2) for path in paths
        ]

    def unwrap_path(self, path: Array | list[int]) -> Array:
        """Return the (D, k) points of `path`, continuous across the faces of a periodic box."""
        return self._geometry.unwrap_path(self.points[:, path])

    def compute_scaled_arc_lengths(self, path: Array | list[int]) -> Array:
        """Return the (k,) distances along `path` to each of its vertices, in local bandwidths."""
        h = self.bandwidths[path]
        return np.r_[0, np.cumsum(norm(np.diff(self.unwrap_path(path))) / np.sqrt(h[1:] * h[:-1]))]

    def _add_path(self, path: list[int]) -> None:
        length = float(self.compute_scaled_arc_lengths(path)[-1])
        self._graph.add_edge(Edge((path[0], path[-1]), path, length))

    def _get_paths_from(self, node: int) -> list[list[int]]:
        """Return the paths incident to `node`, each oriented to start there."""
        paths = (edge.value for edge in self._graph.get_edges(node))
        return [path if path[0] == node else path[::-1] for path in paths]

    def _find_short_edges(self, max_length: float) -> list[_PathEdge]:
        """Return the edges shorter than `max_length`, in ascending order of length."""
        return sorted(
            (edge for edge in self._graph.edges if edge.length < max_length), key=lambda edge: edge.length
        )

    def _simplify_graph(self) -> None:
        """Remove short self-loops and isolated nodes, and contract the nodes of degree two."""
        multigraph = self._graph
        for edge in self._find_short_edges(self._tuning.gap_edges.min_loop_length / 2):
            if edge.nodes[0] == edge.nodes[1]:
                multigraph.remove_edge(edge)
        for node in multigraph.nodes:
            if not multigraph.get_degree(node):
                multigraph.remove_node(node)
            elif multigraph.get_degree(node) == len(multigraph.get_edges(node)) == 2:
                first_path, second_path = self._get_paths_from(node)
                multigraph.remove_node(node)
                self._add_path(first_path[::-1] + second_path[1:])

    def _prune_spurs(self) -> bool:
        """Remove the shortest spur at each junction, and return whether any was removed."""
        degree = self._graph.get_degree
        edges_to_remove: dict[int, _PathEdge] = {}
        for edge in self._find_short_edges(self._tuning.min_spur_length):
            u, v = edge.nodes
            if min(degree(u), degree(v)) == 1 and max(degree(u), degree(v)) > 1:
                edges_to_remove.setdefault(max(u, v, key=degree), edge)
        for edge in edges_to_remove.values():
            self._graph.remove_edge(edge)
        return bool(edges_to_remove)

    def _merge_branch_nodes(self) -> bool:
        """Merge pairs of close branch nodes at their midpoint, and return whether any were merged."""
        multigraph = self._graph
        merged_nodes: set[int] = set()
        for edge in self._find_short_edges(self._tuning.max_merge_distance):
            u, v = edge.nodes
            if u == v or not multigraph.has_edge(edge) or merged_nodes & {u, v}:
                continue
            if min(multigraph.get_degree(u), multigraph.get_degree(v)) < 3:
                continue
            path = edge.value
            arc_lengths = self.compute_scaled_arc_lengths(path)
            midpoint_index = int(np.abs(arc_lengths - arc_lengths[-1] / 2).argmin())
            midpoint = path[midpoint_index]
            *node_densities, midpoint_density = self._field.compute_density(self.points[:, [u, v, midpoint]])
            is_distant = arc_lengths[-1] > self._tuning.unconditional_merge_distance
            if is_distant and midpoint_density < min(node_densities):
                continue
            multigraph.remove_edge(edge)
            for half_path in (path[midpoint_index::-1], path[midpoint_index:]):
                if len(half_path) > 1:
                    self._move_node(half_path)
            merged_nodes |= {u, v, midpoint}
        return bool(merged_nodes)

    def _move_node(self, connecting_path: list[int]) -> None:
        """Move a node from the last vertex of `connecting_path` to the first.

        The incident path that is most collinear with `connecting_path` is extended along it, and so keeps
        its shape.
        """
        new_node, old_node = connecting_path[0], connecting_path[-1]
        paths = self._get_paths_from(old_node)
        direction = np.diff(self.unwrap_path([new_node, old_node]))[:, 0]
        self._graph.remove_node(old_node)
        max_index = self._tuning.gap_edges.interior_point_count
        lookahead_vertices = [path[max(min(max_index, len(path) - 2), 1)] for path in paths]
        displacements = np.hstack(
            [np.diff(self.unwrap_path([old_node, vertex])) for vertex in lookahead_vertices]
        )
        collinear_index = np.argmax(direction @ displacements / np.maximum(norm(displacements), 1e-300))
        for index, path in enumerate(paths):
            prefix = connecting_path if index == collinear_index else [new_node]
            self._add_path([*prefix, *path[1:-1], new_node if path[-1] == old_node else path[-1]])
