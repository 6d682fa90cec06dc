"""The edge table, against dictionaries of pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenlink import Graph
from evenlink.compute import spilling, threads
from evenlink.errors import InvalidInput
from evenlink.graph import edges, transposing
from evenlink.graph.edges import EdgeRules
from evenlink.graph.live import LiveGraph
from evenlink.graph.packing import pack_graph, unpack_graph
from evenlink.model.query import Events
from tests.support.graphs import from_events, pair_values

nodes = st.sampled_from("abcde")
events = st.lists(st.tuples(nodes, nodes, st.integers(1, 4), st.integers(0, 5)), max_size=30)
kinds = st.sampled_from(["unipartite", "bipartite"])
rules = st.sampled_from([EdgeRules(), EdgeRules(3), EdgeRules(3, {"view": 1.0})])


def plainly_merged(rows, kind, rules):
    """The edges and the seen pairs."""
    by_pair = {}
    for source, target, time, weight in rows:
        if kind == "bipartite" or source != target:
            pair = (source, target) if kind == "bipartite" else tuple(sorted((source, target)))
            by_pair.setdefault(pair, []).append((time, weight))
    edges, seen = {}, {}
    for pair, of in by_pair.items():
        time, weight = max(of)
        if rules.type_weights:
            weight = max(weight for _, weight in of)
        if weight >= (rules.min_weight or 0):
            edges[pair] = {"time": time, "weight": weight}
        elif weight:
            seen[pair] = {"time": time, "weight": weight}
    return edges, seen


@given(events, kinds, rules)
def test_a_repeated_pair_keeps_its_latest_row_or_greatest_weight(rows, kind, rules):
    graph = unpack_graph(pack_graph(from_events(rows, kind, rules)))
    assert (pair_values(graph), pair_values(graph.seen)) == plainly_merged(rows, kind, rules)
    assert graph.rules == rules
    assert all(side.degrees.all() for side in graph.sides)


@given(events, events, kinds, rules)
def test_events_give_the_same_whether_uploaded_or_sent_as_changes(early, late, kind, rules):
    # A pair of weight 0 is kept nowhere, so a change cannot know that it came later.
    early, late = ([row for row in rows if row[3]] for rows in (early, late))
    live = LiveGraph(from_events(early, kind, rules))
    for source, target, time, weight in late * 2:
        if kind == "bipartite" or source != target:
            live.apply(live.added([(source, target, {"time": time, "weight": weight})]))
    now = live.snapshot()
    assert (pair_values(now), pair_values(now.seen)) == plainly_merged(early + late, kind, rules)


@given(events, kinds, st.randoms())
def test_columns_stay_with_their_edges(rows, kind, random):
    graph = from_events(rows, kind)
    values = pair_values(graph)
    kept = np.array([random.random() < 0.6 for _ in values], bool)
    fewer = graph.with_edges(kept)
    assert pair_values(fewer) == {p: v for (p, v), k in zip(values.items(), kept, strict=True) if k}
    assert fewer.node_count == graph.node_count

    rows = [np.array(random.sample(range(len(s)), len(s) * 2 // 3), int) for s in graph.sides]
    names = [side.ids.take(each).names for side, each in zip(graph.sides, rows, strict=True)]
    among = graph.subgraph(rows)
    assert [side.ids.names for side in among.sides] == names
    assert pair_values(among) == {
        (u, v): of for (u, v), of in values.items() if u in names[0] and v in names[-1]
    }


def test_edges_are_turned_round_and_dropped_in_pieces_and_into_files(monkeypatch):
    monkeypatch.setattr(transposing, "_LEAST_BLOCK_ENTRIES", 50)
    monkeypatch.setattr(edges, "_ENTRIES_PER_PIECE", 64)
    monkeypatch.setattr(spilling, "LEAST_BYTES", 100)
    rng = np.random.default_rng(0)
    dense = rng.random((40, 30)) * (rng.random((40, 30)) < 0.4)
    owners, neighbours = (each.astype(np.int32) for each in dense.nonzero())
    table = edges.edge_table(owners, neighbours, dense.shape, {"time": dense[dense > 0]})
    with threads.using(3), spilling.to_files():
        fewer = table.without_pairs(owners[::3], neighbours[::3]).transposed(30)
    dense[owners[::3], neighbours[::3]] = 0
    np.testing.assert_equal((fewer.owners(), fewer.indices), dense.T.nonzero())
    np.testing.assert_equal(fewer.edge_columns["time"], dense.T[dense.T > 0])


def test_bare_edges_cost_no_column():
    graph = Graph.from_edges([("a", "b")], "bipartite")
    assert all(side.times is None and side.weights is None for side in graph.sides)
    assert not any(name.startswith("edge_") for name in pack_graph(graph).arrays)
    assert set(pack_graph(graph).facts) == {"sides", "side0_attributes", "side1_attributes"}


def test_models_never_meet_an_unknown_value():
    rows = [("u", "a", 7, np.nan), ("u", "b", np.nan, np.nan), ("u", "c", 5, 2)]
    graph = from_events(rows, "bipartite")
    assert graph.sides[0].times.tolist() == [7, 5, 5]
    assert graph.sides[0].weights is None
    assert pair_values(graph)["u", "c"] == {"time": 5, "weight": 2}
    assert LiveGraph(graph).sides[0].histories(np.array([0])).times.tolist() == [7, 5, 5]


def test_an_index_outside_the_graph_is_refused():
    sides = Graph.from_edges([("a", "b")], "bipartite").sides
    for source in -1, 1:
        with pytest.raises(InvalidInput, match="outside"):
            Graph.from_indices(sides, np.array([source]), np.array([0]))


def test_a_stored_time_in_the_future_is_the_oldest_of_a_history():
    rows = [("u", "a", 1e9, 1), ("u", "stray", 4e9, 1), ("v", "b", 0.9e9, 1)]
    live = LiveGraph(from_events(rows, "bipartite"))
    live.apply([live.pair("edge", "u", "b", True).with_edge_values({"time": 1.1e9})])
    first, items = np.array([0]), live.base.sides[1].ids.names
    stored = Events.in_graph(live.base, 0, first)
    present = Events.of(live.sides[0].histories(first), np.arange(3, dtype=np.int32), 3)
    assert [items[node] for node in stored.nodes] == ["stray", "a"]
    assert [items[node] for node in present.nodes] == ["stray", "a", "b"]
