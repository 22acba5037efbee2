import networkx as nx
import numpy as np
import pytest

from ridgeci_core.ridge.multigraph import Edge, Multigraph, find_max_weight_matching


@pytest.mark.parametrize("seed", range(5))
def test_edited_multigraph_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    graph, expected = Multigraph(), nx.MultiGraph()
    for key, (u, v) in enumerate(rng.integers(20, size=(25, 2)).tolist()):
        graph.add_edge(edge := Edge((u, v), key, rng.random()))
        expected.add_edge(u, v, key, weight=edge.length)
    for edge in graph.edges[::7]:
        graph.remove_edge(edge)
        expected.remove_edge(*edge.nodes, edge.value)
        assert not graph.has_edge(edge)
    expected.remove_node(graph.nodes[0])
    graph.remove_node(graph.nodes[0])

    assert [edge.value for edge in graph.edges] == [key for _, _, key in expected.edges]
    assert list(graph.iterate_components()) == list(nx.connected_components(expected))
    for node in expected:
        assert graph.get_degree(node) == expected.degree(node)
        assert graph.find_reachable_nodes(node, 1) == set(
            nx.single_source_dijkstra_path_length(expected, node, 1)
        )


def test_matching_agrees_with_networkx():
    rng = np.random.default_rng(0)
    for edge_count in range(30):
        graph = nx.gnm_random_graph(12, edge_count, seed=edge_count)
        weights = {pair: rng.random() for pair in graph.edges}
        nx.set_edge_attributes(graph, weights, "weight")
        assert find_max_weight_matching(weights) == sorted(
            tuple(sorted(pair)) for pair in nx.max_weight_matching(graph)
        )
