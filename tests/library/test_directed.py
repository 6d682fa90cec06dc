"""Models, lists and audits of a directed graph."""

from functools import cache

import numpy as np
import pytest

from evenlink import Embedding, Graph, Hybrid, Recommender, Scoring, Spectral, fit, spectral
from evenlink.audit import AuditOptions, audit
from evenlink.generators import follower_network
from evenlink.graph.holdout import split
from evenlink.graph.live import Change
from evenlink.metrics import ndcg, place_weights
from evenlink.serving import ListRequest, Surface
from evenlink.serving.answers import answer_nodes
from evenlink.serving.bulk import lists_of, stream_lists
from evenlink.serving.indexing import clustered
from evenlink.serving.model_sources import similar_to
from tests.support.graphs import all_scores, possible

GRAPH = follower_network(4000, mutual=0.5)
NAMES = GRAPH.sides[0].ids.names
EVERYONE = np.arange(len(NAMES), dtype=np.int32)
FOLLOWS = GRAPH.matrix().toarray() > 0


@cache
def hybrid():
    return fit(GRAPH)


def follow(served, source, target, present=True):
    served.change([served.graph.pair("edge", source, target, present)])


def top(served, node):
    return [name for name, _ in served.recommend(node)]


def test_direction_makes_lists_more_accurate():
    holdout = split(GRAPH, np.random.default_rng(0))
    owners = np.flatnonzero(holdout.degrees(0))
    followed = holdout.train.matrix().toarray() > 0

    def accuracy(graph):
        scores = all_scores(Recommender(fit(graph, Hybrid(fair=False))), Scoring())
        lists = np.argsort(np.where(possible(graph) & ~followed, -scores, 1))[owners, :10]
        return ndcg(holdout.hits(0, owners, lists), holdout.degrees(0)[owners]).mean()

    assert accuracy(holdout.train) > accuracy(holdout.train.undirected) + 0.05


@pytest.mark.parametrize("indexed", [False, True])
def test_a_new_follower_is_listed_at_once_until_it_is_followed_back_or_leaves(indexed):
    served, rng = Recommender(hybrid()), np.random.default_rng(0)
    if indexed:
        served.indexes[0] = clustered(hybrid(), 0, rng).reading(20)
    strangers = np.argwhere(~FOLLOWS & ~FOLLOWS.T & possible(GRAPH))
    for number, (u, v) in enumerate(rng.choice(strangers, 20)):
        owner, follower = NAMES[u], NAMES[v] if number % 2 else f"new {number}"
        before = top(served, owner)
        follow(served, follower, owner)
        assert follower in top(served, owner)
        follow(served, owner, follower)
        assert follower not in top(served, owner)
        follow(served, owner, follower, False)
        follow(served, follower, owner, False)
        assert top(served, owner) == before


def test_a_log_of_messages_has_repeats_and_replies():
    rng = np.random.default_rng(0)
    counts = rng.geometric(0.4, GRAPH.edge_count)
    sources, targets = (end.repeat(counts) for end in GRAPH.edges())
    # A pair's messages come within days of each other, whoever sends them.
    starts = rng.random(FOLLOWS.shape)
    days = 100 * np.maximum(starts, starts.T)[sources, targets] + rng.exponential(3, len(sources))
    times = 1.7e9 + 86_400 * days
    log = Graph.from_indices(GRAPH.sides, sources, targets, {"time": times}, directed=True)
    served = Recommender(fit(log, Hybrid(fair=False)))

    for node, answer in enumerate(answer_nodes(served, 0, NAMES, ListRequest(999, repeats="only"))):
        assert sorted(answer.nodes) == np.flatnonzero(FOLLOWS[node]).tolist()
    for u, v in rng.choice(np.argwhere(~FOLLOWS & ~FOLLOWS.T & possible(GRAPH)), 10):
        served.change(served.graph.added([(NAMES[v], NAMES[u], {"time": times.max()})]))
        assert NAMES[v] in top(served, NAMES[u])


def test_two_newcomers_are_enough_for_a_follow_back():
    served = Recommender(hybrid())
    follow(served, "new", "newer")
    assert "new" in top(served, "newer")


def test_a_newcomer_with_a_nodes_edges_gets_that_nodes_priors():
    served = Recommender(hybrid())
    node = int(np.abs(FOLLOWS.sum(0) - FOLLOWS.sum(1)).argmax())
    served.change(
        Change("label", 0, "twin", name, each.label(node))
        for name, each in GRAPH.sides[0].attributes.items()
    )
    for other in np.flatnonzero(FOLLOWS[node]):
        follow(served, "twin", NAMES[other])
    for other in np.flatnonzero(FOLLOWS[:, node]):
        follow(served, NAMES[other], "twin")
    rows = served.sides[0].rows
    assert rows["in_oblivious"][node] > rows["out_oblivious"][node] + 0.5
    for name in "out_oblivious", "in_oblivious", "out_leanings", "in_leanings":
        np.testing.assert_allclose(rows[name][-1], rows[name][node], atol=0.1, err_msg=name)


def test_streamed_lists_know_new_followers_too():
    served = Recommender(hybrid())
    for owner in NAMES[::20]:
        follow(served, "new", owner)
    streamed = [lists.nodes for _, lists in stream_lists(served, 0, EVERYONE, ListRequest())]
    expected = lists_of(served, 0, EVERYONE, ListRequest()).nodes
    np.testing.assert_array_equal(np.concatenate(streamed), expected)
    assert (expected[::20] == len(NAMES)).any(axis=1).all()


def test_lists_leave_out_the_followed_and_mark_followers():
    served = Recommender(hybrid())
    for node, answer in enumerate(answer_nodes(served, 0, NAMES, ListRequest())):
        assert node not in answer.nodes and not FOLLOWS[node, answer.nodes].any()
        assert answer.are_followers() == FOLLOWS[answer.nodes, node].tolist()


def test_reasons_are_those_whom_one_follows():
    steps = np.random.default_rng(0).integers(1, 20, (200, 8))
    graph = Graph.from_edges([(u, (u + s) % 200) for u in range(200) for s in steps[u]], "directed")
    people = graph.sides[0]
    served = Recommender(fit(graph, Hybrid(fair=False)))
    for node, answer in enumerate(answer_nodes(served, 0, people.ids.names, ListRequest())):
        reasons = set().union(*answer.because())
        assert reasons and reasons <= set(people.neighbours(node))


def test_a_block_holds_both_ways_among_similar_nodes():
    served = Recommender(hybrid())
    served.change([served.graph.pair("block", NAMES[1], NAMES[0], True)])
    for node in 0, 1:
        assert set(similar_to(served, 0, node).barred[1]) == {0, 1}


def test_the_popular_are_the_most_followed():
    (answer,) = answer_nodes(
        Recommender(fit(GRAPH, Embedding())), 0, ["unknown"], ListRequest(fallback="popularity")
    )
    followers = FOLLOWS.sum(axis=0)
    assert followers[answer.nodes].tolist() == sorted(followers)[:-11:-1]


def test_the_scores_of_all_ordered_pairs_add_up_to_the_edges():
    for scoring in Scoring(), Scoring(prior="biased"):
        scores = all_scores(Recommender(hybrid()), scoring) * possible(GRAPH)
        assert scores.sum() == pytest.approx(GRAPH.edge_count, rel=0.02)


def test_targets_hold_in_training_and_on_traffic():
    assert all(each.met for each in hybrid().report.targets["group"].values())
    served = Recommender(hybrid())
    surface, groups = Surface(served), GRAPH.sides[0].attributes["group"].codes
    table = np.zeros((2, 2))
    for owner in np.random.default_rng(0).choice(EVERYONE, 1500):
        ((first, _),) = surface.recommend(NAMES[owner], k=1)
        table[groups[owner], groups[served.find(0, first)]] += 1 / 1500
    by_chance = table.sum(axis=0) @ table.sum(axis=1)
    assert abs(table.trace() - by_chance) / (1 - by_chance) < 0.13


def test_shares_by_edges_go_by_followers():
    # The first group has three quarters of the followers, and half of all ends of edges.
    pairs = [(f"b{i}", f"a{(i + step) % 40}") for i in range(40) for step in range(3)]
    pairs += [(f"a{i}", f"b{i}") for i in range(40)]
    graph = Graph.from_edges(pairs, "directed")
    graph = graph.with_attributes({"g": {name: name[0] for name in graph.sides[0].ids.names}})
    targets = {"shares": "edges", "exposure_ratio": 0.95, "segregation": None}
    served = Recommender(fit(graph, Hybrid(targets=targets)))
    is_first = served.lists(0, np.arange(80), 10).nodes < 40
    weights = place_weights(10)
    assert is_first.mean(axis=0) @ weights / weights.sum() == pytest.approx(0.75, abs=0.02)


def test_clusters_are_those_of_the_graph_without_direction_and_say_so():
    directed, plain = (fit(each, Spectral(clusters=3)) for each in (GRAPH, GRAPH.undirected))
    for report in spectral.report, spectral.plain_report:
        assert not report(plain).ignores_direction
        assert report(directed) == report(plain).model_copy(update={"ignores_direction": True})


def test_an_audit_takes_ordered_pairs():
    holdout = split(GRAPH, np.random.default_rng(0))
    model = fit(holdout.train, Embedding(method="cne"))
    edges = [(NAMES[u], NAMES[v]) for u, v in zip(*holdout.edges, strict=True)]
    found = audit(model, holdout.train, AuditOptions(test_edges=edges))
    assert found.scope.scored_pairs == found.scope.possible_pairs == possible(GRAPH).sum()

    scores, group = all_scores(Recommender(model), Scoring()), GRAPH.sides[0].attributes["group"]
    for row in found.systems["model"].attributes["group"].pairs:
        ends = (group.codes == group.labels.index(label) for label in (row.listing, row.listed))
        expected = scores[np.outer(*ends) & possible(GRAPH)].mean()
        assert row.mean_score == pytest.approx(expected, rel=1e-3)


def test_the_library_warns_of_a_direction_that_it_drops(tmp_path):
    path = tmp_path / "follows.gml"
    path.write_text("graph [ directed 1 edge [ source 1 target 2 ] edge [ source 2 target 1 ] ]")
    with pytest.warns(UserWarning, match="merged: 1. `kind=directed`"):
        assert Graph.from_edges(path).edge_count == 1
