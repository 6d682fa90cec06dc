"""A pair keeps each distinct time at which it happened."""

from collections import defaultdict

import numpy as np
import pytest

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.earlier_times import GrowingTimes
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import cut
from evenlink.graph.live import LiveGraph
from evenlink.graph.packing import pack_graph, unpack_graph
from tests.support.graphs import from_events

KINDS = pytest.mark.parametrize("kind", ["bipartite", "unipartite", "directed"])
SEEDS = pytest.mark.parametrize("seed", range(5))


def random_log(kind, seed, rows=150):
    """A graph with many repeats and ties, and each pair's times."""
    rng = np.random.default_rng(seed)
    names = [f"n{i:02}" for i in range(12)]
    sources, targets = rng.integers(12, size=(2, rows))
    times = rng.integers(20, size=rows) + 2.0 * targets
    nodes = [NodeTable.of(names, {})] * (2 if kind == "bipartite" else 1)
    expected = defaultdict(set)
    for u, v, time in zip(sources, targets, times, strict=True):
        if kind == "bipartite" or u != v:
            pair = sorted((u, v)) if kind == "unipartite" else (u, v)
            expected[names[pair[0]], names[pair[1]]].add(time)
    graph = Graph.from_indices(nodes, sources, targets, {"time": times}, kind == "directed")
    return graph, {pair: sorted(own) for pair, own in expected.items()}


def times_by_pair(graph):
    """What `events` gives, once both ends of each pair are seen to agree with it."""
    first, last = graph.sides[0].ids.names, graph.sides[-1].ids.names
    found = defaultdict(list)
    for u, v, time, is_repeat in zip(*graph.events(), strict=True):
        assert is_repeat == ((first[u], last[v]) in found)
        found[first[u], last[v]].append(time)
    for number, side in enumerate(graph.sides):
        nodes = np.arange(len(side))[::-1]
        indptr, indices, times, _ = side.events(nodes)
        for row, node in enumerate(nodes):
            own = slice(*indptr[row : row + 2])
            for entry, other in enumerate(side.neighbours(node), side.indptr[node]):
                backwards = number or (graph.kind == "unipartite" and other < node)
                u, v = (other, node) if backwards else (node, other)
                wanted = found[first[u], last[v]]
                assert times[own][indices[own] == other].tolist() == wanted
                assert (side.counts[entry], side.times[entry]) == (len(wanted), wanted[-1])
    order = tuple if graph.kind != "unipartite" else lambda pair: tuple(sorted(pair))
    return {order(pair): own for pair, own in found.items()}


@KINDS
@SEEDS
def test_every_distinct_time_is_kept_through_each_change_of_form(kind, seed):
    graph, expected = random_log(kind, seed)
    assert times_by_pair(graph) == expected
    assert times_by_pair(unpack_graph(pack_graph(graph))) == expected
    assert (
        times_by_pair(Graph.from_indices(graph.sides, *graph.event_rows(), graph.is_directed))
        == expected
    )
    assert times_by_pair(graph.subgraph([np.arange(12)[::-1]] * len(graph.sides))) == expected
    without = {pair: own for pair, own in expected.items() if "n03" not in pair}
    assert times_by_pair(graph.without([["n03"]] * len(graph.sides))) == without
    halved = graph.with_edges(np.arange(graph.edge_count) % 2 == 0)
    assert times_by_pair(halved) == dict(sorted(expected.items())[::2])


def test_a_graph_without_repeats_stores_nothing_more():
    log = {"user": ["ana", "ana", "bo"], "item": ["tea"] * 3, "time": [5, 5, 6]}
    graph = Graph.from_edges(log, "bipartite")
    assert graph.sides[0].counts.tolist() == [1, 1]
    assert not any("earlier" in name for name in pack_graph(graph).arrays)


def test_a_row_without_a_time_is_no_further_event():
    graph = from_events([("ana", "tea", time, 1) for time in (np.nan, 6, 5)], "bipartite")
    assert graph.events().times.tolist() == [5, 6]


@KINDS
@SEEDS
def test_a_cut_tells_new_pairs_from_repeats_among_the_nodes_that_were_there(kind, seed):
    graph, expected = random_log(kind, seed)
    holdout = cut(graph, 18, until=30)
    past = {pair: [t for t in own if t < 18] for pair, own in expected.items() if own[0] < 18}
    assert times_by_pair(holdout.train) == past

    sources, targets = ({pair[end] for pair in past} for end in (0, 1))
    if kind != "bipartite":
        sources = targets = sources | targets
    later = {
        (u, v)
        for (u, v), own in expected.items()
        if u in sources and v in targets and any(18 <= time < 30 for time in own)
    }

    def named(keys):
        return {(f"n{key // 12:02}", f"n{key % 12:02}") for key in keys}

    assert named(holdout.keys) == later - past.keys()
    assert named(holdout.repeats) == later & past.keys()
    assert 18 == holdout.window[0] < holdout.window[1] < 30


def test_a_cut_does_not_know_what_was_disliked_later():
    log = {"user": ["ana"] * 3, "item": ["a", "b", "c"], "time": [1, 2, 3], "weight": [5, 1, 1]}
    graph = Graph.from_edges(log, "bipartite", min_weight=3)
    assert graph.before(3).seen.sides[1].ids.names == ["b"]
    assert graph.before(2).seen is None


@KINDS
@SEEDS
def test_a_log_of_the_last_change_to_each_fact_gives_the_live_graph_again(kind, seed):
    base, expected = random_log(kind, seed, rows=60)
    rng = np.random.default_rng(seed)
    live, follower, log = LiveGraph(base), LiveGraph(base), {}
    unread = set()
    for _ in range(300):
        pair = tuple(f"n{end:02}" for end in sorted(rng.choice([0, 1, 5, 12], 2, replace=False)))
        if rng.random() < 0.1:
            changes = [live.pair("edge", *pair, False)]
            expected.pop(pair, None)
        else:
            times = rng.integers(60, size=3).tolist()
            changes = live.added((*pair, {"time": time}) for time in times)
            expected[pair] = sorted({*expected.get(pair, ()), *times})
        live.apply(changes)
        assert all(map(live.holds, changes))
        for change in changes:
            log.pop(change.fact, None)
            log[change.fact] = change
            unread.add(change.fact)
        if rng.random() < 0.2:
            follower.apply(change for fact, change in log.items() if fact in unread)
            unread.clear()
    follower.apply(change for fact, change in log.items() if fact in unread)
    restarted, compacted = LiveGraph(base), LiveGraph(live.snapshot())
    restarted.apply(log.values())
    compacted.apply(log.values())
    for each in live, follower, restarted, compacted:
        assert times_by_pair(each.snapshot()) == expected
    side = live.sides[-1]
    assert len(side.edges.events(np.arange(side.count)).times) == sum(
        map(len, expected.values())
    ) * (1 + (kind == "unipartite"))


def test_the_events_of_one_pair_are_sorted_a_few_times_each(monkeypatch):
    live = LiveGraph(from_events([("ana", "tea", 0, 1)], "bipartite"))
    sorted_counts = []

    def below(self, latest, original=GrowingTimes.below):
        times = original(self, latest)
        sorted_counts.append(len(times))
        return times

    monkeypatch.setattr(GrowingTimes, "below", below)
    for time in np.random.default_rng(0).permutation(3000).tolist():
        live.apply(live.added([("ana", "tea", {"time": time})]))
    assert sum(sorted_counts) < 10 * 3000
    assert live.snapshot().events().times.tolist() == list(range(3000))


def test_a_stray_time_gives_way_to_the_right_ones():
    rows = [("u", "a", 1e9, 1), ("u", "a", 4e9, 1), ("v", "a", 1e9, 1), ("w", "a", 1e9, 1)]
    live = LiveGraph(from_events(rows, "bipartite"))
    live.apply(live.added([("u", "a", {"time": 0.9e9})]))
    assert times_by_pair(live.snapshot())["u", "a"] == [0.9e9, 1e9]


@pytest.mark.parametrize("times", [[1], [1, "noon"], 5])
def test_a_dict_of_uneven_columns_is_refused(times):
    with pytest.raises(InvalidInput, match="each column"):
        Graph.from_edges({"source": ["a", "b"], "target": ["b", "c"], "time": times})
