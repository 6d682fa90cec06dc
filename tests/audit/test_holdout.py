"""Splits at random and by time."""

import numpy as np
import pytest

from evenlink import Graph
from evenlink.generators import marketplace, social_network
from evenlink.graph.attributes import NodeTable
from evenlink.graph.holdout import (
    FOLDS,
    best_split,
    cut,
    edge_keys,
    pair_keys,
    sampled_split,
    split,
)
from tests.support.graphs import from_events, named_edges

DAY = 86_400


def rng():
    return np.random.default_rng(1)


def timed(graph):
    times = rng().integers(200, size=graph.edge_count).astype(float)
    return Graph.from_indices(graph.sides, *graph.edges(), {"time": times})


def test_a_split_hides_a_fifth_and_leaves_every_node_an_edge(case):
    graph = case.graph
    holdout = split(graph, rng())
    assert len(holdout.keys) == graph.edge_count // 5
    assert sorted([*holdout.keys, *edge_keys(holdout.train)]) == list(edge_keys(graph))
    assert all(side.degrees.all() for side in holdout.train.sides)
    absent = pair_keys(graph, *holdout.non_edges(500, rng()))
    assert len(absent) == 500 and not np.isin(absent, edge_keys(graph)).any()


@pytest.mark.parametrize("kind", ["bipartite", "unipartite", "directed"])
def test_a_sampled_split_takes_a_share_of_a_few_nodes_edges(kind):
    graph = (marketplace if kind == "bipartite" else social_network)(100_000)
    graph = Graph.from_indices(graph.sides, *graph.edges(), directed=kind == "directed")
    holdout = sampled_split(graph, rng(), 0.2, (100, 20), most_share=0.05)
    assert sorted([*holdout.keys, *edge_keys(holdout.train)]) == list(edge_keys(graph))
    rebuilt = Graph.from_table(graph.sides, holdout.train.sides[0], graph.is_directed)
    assert np.array_equal(holdout.train.listed(0).indices, rebuilt.listed(0).indices)
    for side, lists in zip(range(len(graph.sides)), (100, 20), strict=False):
        own, held = graph.sides[side], holdout.degrees(side)
        assert np.array_equal(holdout.train.sides[side].total_degrees > 0, own.total_degrees > 0)
        assert np.count_nonzero(held) == pytest.approx(lists, rel=0.2)
        assert held.sum() / own.degrees[holdout.sampled[side]].sum() == pytest.approx(0.2, abs=0.04)
    assert sampled_split(graph, rng(), 0.2, (100, 20), most_share=0.001) is None


@pytest.mark.parametrize("by", ["random", "time", "history"])
def test_each_fold_holds_out_other_edges(case, by):
    graph = timed(case.graph)
    held = np.concatenate([split(graph, rng(), by=by, fold=n).keys for n in range(FOLDS)])
    assert len(set(held)) > 0.93 * len(held)


def test_a_split_by_history_holds_out_the_last_baskets_of_each(case):
    graph = timed(case.graph)
    holdout = split(graph, rng(), by="history")
    assert 0.05 < len(holdout.keys) / graph.edge_count < 0.25
    side = graph.sides[0]
    moments = np.full(len(side), np.inf)
    for node in range(len(side)):
        times = np.sort(side.times[side.span(node)])
        last = times[-max(round(len(times) / 5), 1) :]
        moments[node] = last[last > times[0]].min(initial=np.inf)
    is_late = side.times >= moments[side.owners()]
    if graph.kind == "unipartite":
        is_late &= side.times >= moments[side.indices]
    assert holdout.train.sides[0].times.tolist() == side.times[~is_late].tolist()
    assert np.isin(holdout.keys, pair_keys(graph, side.owners(), side.indices)[is_late]).all()


def test_a_basket_is_held_out_whole_and_its_repeats_apart():
    rows = [
        ("ana", item, time, 1) for time, items in enumerate(["ab", "c", "ade"]) for item in items
    ]
    graph = from_events([*rows, ("bo", "d", 0, 1)], "bipartite")
    holdout = split(graph, rng(), by="history", most=1)
    assert named_edges(holdout.train) == [("ana", "a"), ("ana", "b"), ("ana", "c"), ("bo", "d")]
    assert (holdout.repeats.tolist(), holdout.keys.tolist()) == ([0], [3])


def log(times_of, users=1500, events=40):
    """A shop whose users' times are `times_of(user, place)`, where histories differ in length."""
    draws = rng()
    lengths = draws.integers(events // 2, events * 3 // 2, users)
    owners = np.repeat(np.arange(users), lengths)
    places = np.concatenate([np.arange(length) for length in lengths])
    nodes = [NodeTable.of([f"n{n:04}" for n in range(count)], {}) for count in (users, 400)]
    times = 1e9 + times_of(owners, places)
    return Graph.from_indices(nodes, owners, draws.integers(400, size=len(owners)), {"time": times})


def over(days):
    return lambda owners, _: np.random.default_rng(2).integers(days * 24, size=len(owners)) * 3600.0


@pytest.mark.parametrize(
    "graph, least_days, most_days",
    [
        (lambda: log(over(200)), 13.9, 14),
        (lambda: log(over(30)), 5.8, 6),
        (lambda: log(over(2000)), 50, 75),
        (lambda: log(over(200), users=300), 38, 42),
    ],
    ids=["two weeks", "a short log", "a slow one", "few users"],
)
def test_the_window_is_two_weeks_or_what_the_graph_needs(graph, least_days, most_days):
    holdout = best_split(graph(), rng())
    assert holdout.by == "time" and least_days < np.ptp(holdout.window) / DAY <= most_days
    assert holdout.train.events().times.max() < holdout.window[0]


def test_one_event_after_a_long_gap_does_not_empty_the_window():
    def times(owners, places):
        return np.append(over(200)(owners, places)[1:], 5000 * DAY)

    holdout = best_split(log(times), rng())
    assert holdout.by == "time" and 1000 <= np.count_nonzero(holdout.degrees(0)) < 1250


@pytest.mark.parametrize(
    "times_of, by",
    [
        (lambda _, places: places * 1.0 * DAY, "history"),
        (lambda _, places: places // 3 * 1.0, "history"),
        (lambda owners, _: np.arange(len(owners)) * 1.0, "history"),
        (lambda _, places: places % 4 * 365.0 * DAY, "time"),
        (lambda owners, places: np.where(places < 15, 0, over(200)(owners, places)), "time"),
        (lambda owners, places: np.where(places < 15, np.nan, over(200)(owners, places)), "time"),
        (lambda owners, _: owners * 1.0, "random"),
        (lambda owners, _: owners * 0.0, "random"),
        (lambda owners, places: np.where(places < 5, over(9)(owners, places), np.nan), "random"),
    ],
    ids=[
        "places",
        "numbers of baskets",
        "rows sorted by user",
        "years",
        "backfilled",
        "partly missing",
        "one basket each",
        "all alike",
        "mostly missing",
    ],
)
def test_times_are_used_for_what_they_can_tell(times_of, by):
    holdout = best_split(log(times_of, users=200), rng())
    assert holdout.by == by and np.count_nonzero(holdout.degrees(0)) > 150


def test_a_node_that_comes_after_a_cut_is_in_no_list_and_no_non_edge():
    rows = [("ana", "a", 1, 1), ("bo", "b", 1, 1), ("ana", "b", 2, 1), ("cy", "late", 2, 1)]
    rows.append(("di", "a", 1, 1))
    graph = from_events(rows, "bipartite").with_catalog({"price": {"a": 1, "late": 2, "new": 3}})
    holdout = cut(graph, 2)
    assert holdout.train.catalogs[1].ids.names == ["a", "new"]
    assert set(zip(*holdout.non_edges(50, rng()), strict=True)) == {(1, 0), (3, 1)}


def test_a_new_node_in_a_list_is_no_hit(shop):
    holdout = shop.holdout
    sources, targets = (ends[-1:] for ends in holdout.edges)
    past_the_end = targets + len(shop.graph.sides[1])
    assert holdout.hits(0, sources, targets[None]).all()
    assert not holdout.hits(0, sources - 1, past_the_end[None]).any()
