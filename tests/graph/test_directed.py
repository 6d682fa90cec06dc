"""A directed graph against a plain set of ordered pairs."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evenlink import Graph
from evenlink.graph.holdout import split
from evenlink.graph.packing import pack_graph, unpack_graph
from tests.support.graphs import named_edges

NODES = st.sampled_from("abcdef")
PAIRS = st.lists(st.tuples(NODES, NODES), max_size=20).map(lambda pairs: [("a", "b"), *pairs])


def follows(graph):
    """Its ordered pairs, on which the followers' table must agree."""
    names, followed = graph.sides[0].ids.names, graph.listed(0)
    pairs = set(named_edges(graph))
    ends = zip(followed.indices, followed.owners(), strict=True)
    assert {(names[u], names[v]) for u, v in ends} == pairs
    assert (graph.kind, graph.edge_count) == ("directed", len(pairs))
    return pairs


@given(PAIRS, NODES)
def test_each_direction_is_an_edge_of_its_own(pairs, gone):
    graph = Graph.from_edges(pairs, "directed")
    expected = {(u, v) for u, v in pairs if u != v}
    assert follows(graph) == follows(unpack_graph(pack_graph(graph))) == expected
    assert set(graph.sides[0].ids.names) == {node for pair in expected for node in pair}
    assert named_edges(graph.undirected) == named_edges(Graph.from_edges(pairs))

    fewer = graph.without([[gone]]).without_isolated()
    assert follows(fewer) == {pair for pair in expected if gone not in pair}
    assert set(fewer.sides[0].ids.names) == {node for pair in follows(fewer) for node in pair}


def test_one_direction_of_a_pair_can_be_held_out():
    graph = Graph.from_edges([(u, v) for u in range(9) for v in range(9)], "directed")
    holdout = split(graph, np.random.default_rng(0))
    held = {(str(u), str(v)) for u, v in zip(*holdout.edges, strict=True)}
    assert follows(holdout.train) == follows(graph) - held
    assert any(pair[::-1] not in held for pair in held)
    assert holdout.degrees(0).sum() == len(held) == graph.possible_pairs // 5
