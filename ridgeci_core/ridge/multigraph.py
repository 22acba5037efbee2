"""A small editable multigraph, and a matching. Importing NetworkX takes as long as a small analysis."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Edge[T]:
    """An undirected edge between two `nodes`, which are equal in a self-loop."""

    nodes: tuple[int, int]
    value: T
    length: float = 0.0


class Multigraph[T]:
    """An undirected graph with parallel edges and self-loops. Nodes keep their order of insertion."""

    def __init__(self) -> None:
        self._adjacency: dict[int, dict[int, list[Edge[T]]]] = {}

    @property
    def nodes(self) -> list[int]:
        """The nodes."""
        return list(self._adjacency)

    @property
    def edges(self) -> list[Edge[T]]:
        """The edges, in the order of their earlier nodes."""
        return list(dict.fromkeys(edge for node in self._adjacency for edge in self.get_edges(node)))

    def get_edges(self, node: int) -> list[Edge[T]]:
        """Return the edges at `node`, with a self-loop once."""
        return [edge for edges in self._adjacency[node].values() for edge in edges]

    def get_degree(self, node: int) -> int:
        """Return the number of edge ends at `node`."""
        return sum(edge.nodes.count(node) for edge in self.get_edges(node))

    def has_edge(self, edge: Edge[T]) -> bool:
        """Return whether `edge` is still in the graph."""
        return edge.nodes[0] in self._adjacency and edge in self.get_edges(edge.nodes[0])

    def add_edge(self, edge: Edge[T]) -> None:
        """Add `edge`, and its nodes if they are new."""
        for node, neighbor in dict.fromkeys([edge.nodes, edge.nodes[::-1]]):
            self._adjacency.setdefault(node, {}).setdefault(neighbor, []).append(edge)

    def remove_edge(self, edge: Edge[T]) -> None:
        """Remove `edge`, and keep its nodes."""
        for node, neighbor in {edge.nodes, edge.nodes[::-1]}:
            self._adjacency[node][neighbor].remove(edge)
            if not self._adjacency[node][neighbor]:
                del self._adjacency[node][neighbor]

    def remove_node(self, node: int) -> None:
        """Remove `node` and its edges."""
        for edge in self.get_edges(node):
            self.remove_edge(edge)
        del self._adjacency[node]

    def find_reachable_nodes(self, source: int, max_distance: float = float("inf")) -> set[int]:
        """Return the nodes that a path of at most `max_distance` joins to `source` (Dijkstra's algorithm)."""
        reached = set()
        queue = [(0.0, source)]
        while queue and queue[0][0] <= max_distance:
            distance, node = heapq.heappop(queue)
            if node not in reached:
                reached.add(node)
                for neighbor, edges in self._adjacency[node].items():
                    heapq.heappush(queue, (distance + min(edge.length for edge in edges), neighbor))
        return reached

    def iterate_components(self) -> Iterator[set[int]]:
        """Yield the nodes of each connected component."""
        visited: set[int] = set()
        for node in self._adjacency:
            if node not in visited:
                component = self.find_reachable_nodes(node)
                visited |= component
                yield component


def find_max_weight_matching(weights: dict[tuple[int, int], float]) -> list[tuple[int, int]]:
    """Return the disjoint pairs of the largest total weight, among the keys of the positive `weights`."""
    matching = []
    while weights:
        incident_weights = defaultdict(list)
        for pair, weight in weights.items():
            for node in pair:
                incident_weights[node].append((weight, pair))
        # A pair that outweighs the two best pairs that it excludes is in an optimal matching.
        for pair, weight in weights.items():
            rivals = ([w for w, other in incident_weights[node] if other != pair] for node in pair)
            if weight >= sum(max(rival_weights, default=0) for rival_weights in rivals):
                matching.append(pair)
                weights = {other: w for other, w in weights.items() if set(other).isdisjoint(pair)}
                break
        else:
            import networkx as nx

            graph = nx.Graph([(*pair, {"weight": weight}) for pair, weight in weights.items()])
            matching += [pair if pair in weights else pair[::-1] for pair in nx.max_weight_matching(graph)]
            break
    return sorted(matching)
