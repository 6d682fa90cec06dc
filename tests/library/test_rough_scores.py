"""Lists are found from rough scores, and are still exactly the best."""

from dataclasses import replace

import numpy as np
import pytest

from evenlink import Hybrid, Recommender, Scoring, fit
from evenlink.compute import simd
from evenlink.generators import marketplace
from evenlink.methods.hybrid import method, paths
from evenlink.model import score_table
from evenlink.model.component import all_scores, pair_scores
from evenlink.model.components.distance import Distance
from evenlink.model.model import Model
from evenlink.model.prices import Prices
from evenlink.model.score_table import PairTerm, RoughTable
from evenlink.serving import ListRequest, candidates
from evenlink.serving.adjustments import Adjustment
from evenlink.serving.bulk import lists_of
from evenlink.serving.rules import rules_for

OWNERS = np.arange(40, dtype=np.int32)


@pytest.fixture(scope="module")
def model():
    """With prices on single items, of which there are more than fill whole blocks."""
    plain = fit(marketplace(20_000), Hybrid(), report=False)
    others = [each for each in plain.components if each.kind not in ("gap_terms", "pair_prices")]
    rng = np.random.default_rng(0)
    zeros = Prices.zeros(plain.graph, 0, np.arange(100))
    prices = zeros._replace(nodes=rng.uniform(-0.2, 0.2, zeros.nodes.shape))
    return replace(plain, components=[*others, *prices.components(plain, 0, None)])


@pytest.mark.parametrize("dimensions", [1, 32, 70])
@pytest.mark.parametrize("outlier", [1, 100])
def test_rough_products_are_within_their_slack(model, dimensions, outlier):
    rng = np.random.default_rng(dimensions)
    vectors = [rng.normal(size=(len(side), dimensions)) for side in model.graph.sides]
    vectors[1][3] *= outlier
    vectors[0][5] = 0
    distance = Distance.of([*map(simd.padded, vectors)], dimensions)
    query = Model(model.options, model.graph, [distance]).query(0, OWNERS, Scoring())
    exact = vectors[0][OWNERS] @ vectors[1].T - (vectors[1] ** 2).sum(axis=1) / 2
    rough = all_scores([distance], query).rough(10)
    errors = np.abs(rough.scores - exact) - 1e-6 * np.abs(exact).max()
    assert (errors.max(axis=1) <= rough.slack / 2).all()
    assert errors.max() > rough.slack.max() / 10 or outlier > 1


@pytest.mark.parametrize("boost", [0.0, 0.3, 5.0])
@pytest.mark.parametrize("scoring", [Scoring(), Scoring(blend=0.5), Scoring(prior="parity")])
@pytest.mark.parametrize("kept_groups", [0, 4])
def test_lists_are_the_best_of_all_pairs_whatever_is_left_out(
    model, monkeypatch, boost, scoring, kept_groups
):
    monkeypatch.setattr(score_table, "_MOST_KEPT_GROUPS", kept_groups)
    monkeypatch.setattr(score_table, "_NODES_PER_PLACE", 0.1)
    monkeypatch.setattr(candidates, "_MOST_PASSING", 1)
    served = Recommender(model)
    users = served.graph.sides[0].ids().names
    served.change(served.graph.added([(user, f"new {i % 3}", {}) for i, user in enumerate(users)]))
    count = served.graph.sides[1].count
    classes = np.arange(count, dtype=np.int32) % 2
    lift = Adjustment(classes, np.array([[0, boost]], np.float32))
    request = ListRequest(10, scoring, adjusters=[lambda _: [lift]])

    pairs = OWNERS.repeat(count), np.tile(np.arange(count), len(OWNERS))
    keys = sum(served.parts(*pairs, scoring)).reshape(-1, count) + boost * classes
    for owner in OWNERS:
        keys[owner, served.graph.sides[0].neighbours(owner)] = -np.inf
    listed = lists_of(served, 0, OWNERS, request).nodes
    best = -np.sort(-keys)[:, :10]
    np.testing.assert_allclose(np.take_along_axis(keys, listed, 1), best, atol=1e-6)
    alone = [lists_of(served, 0, OWNERS[[i]], request).nodes[0] for i in range(8)]
    assert np.array_equal(alone, listed[:8])


@pytest.mark.parametrize("places", [1, 10, 31, 32, 33, 100, 25_000])
@pytest.mark.parametrize("groups", [0, 3])
@pytest.mark.parametrize("order", ["random", "rising", "falling"])
@pytest.mark.parametrize("share", [1, 0.02])
def test_a_shortlist_is_all_within_the_slack_of_each_groups_last_place(
    places, groups, order, share
):
    rng = np.random.default_rng(places)
    count = 30_011
    scores = rng.normal(size=(2, count)).astype(np.float32)
    if order != "random":
        scores = np.sort(scores)[:, :: 1 if order == "rising" else -1].copy()
    barred = np.argsort(-scores)[:, :20].astype(np.int32)
    nodes = np.arange(count, dtype=np.int32)
    listable = rng.random(count) < share
    rules = rules_for(listable, (np.array([0, 20, 40]), barred.ravel()), nodes, places)
    group_of = nodes % max(groups, 1)
    if groups:
        rules = rules._replace(groups=group_of, turns=np.tile(group_of[:places], (2, 1)))
    table = RoughTable(scores, np.array([0, 0.1], np.float32))
    starts, listed = candidates.best_in_table(table, nodes, rules)
    for row, own in enumerate(scores):
        expected = []
        for group, turns in enumerate(np.bincount(rules.turns[row])):
            among = np.setdiff1d(nodes[listable & (group_of == group)], barred[row])
            last = np.sort(own[among])[-turns:][0] if turns <= candidates._MOST_SORTED else -np.inf
            margin = table.slack[row] + np.float32(candidates._ROUNDING)
            expected += among[own[among] >= last - margin].tolist()
        assert listed[starts[row] : starts[row + 1]].tolist() == sorted(expected)


def test_a_term_is_added_after_all_if_its_slack_lets_too_many_through():
    nodes = np.arange(50_000, dtype=np.int32)
    table = RoughTable(np.zeros((1, len(nodes)), np.float32), places=1)
    table.add(PairTerm(lambda scores: scores.put(7, 0.5), 0.5))
    assert not table.scores.any()
    rules = rules_for(np.ones(len(nodes), bool), (np.zeros(2, np.int64), nodes[:0]), nodes, 1)
    assert candidates.best_in_table(table, nodes, rules).listed.tolist() == [7]


@pytest.mark.parametrize("with_times", [False, True])
def test_a_few_pairs_score_as_they_do_among_all(with_times):
    graph = marketplace(5000)
    if with_times:
        times = np.random.default_rng(0).permutation(graph.edge_count).astype(float)
        graph = graph.from_indices(graph.sides, *graph.edges(), {"time": times})
    model = Model(Hybrid(), graph, [])
    for build in method._builders(graph, 0):
        unfitted = build(graph)
        shape = len(unfitted.decays), 1
        component = unfitted.with_response(np.full(shape, 0.01), np.ones(shape))
        query = model.query(0, OWNERS, Scoring())
        whole = pair_scores([component], query, query.all_pairs()).reshape(len(OWNERS), -1)
        asked = np.argsort(-whole)[:, [0, 0, 3, 20, -1]].astype(np.int32)
        query = model.query(0, OWNERS, Scoring())
        pairs = query.pairs(np.arange(len(OWNERS) + 1) * 5, asked.ravel())
        few = pair_scores([component], query, pairs).reshape(asked.shape)
        assert few.any() and asked.shape[1] <= paths._FEW_PAIRS
        np.testing.assert_array_equal(few, np.take_along_axis(whole, asked, 1))
