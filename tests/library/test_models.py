"""What every method's models must do."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from evenlink import Embedding, Graph, Hybrid, Recommender, Scoring, Spectral, fit
from evenlink.errors import InvalidInput
from evenlink.generators import marketplace, social_network
from evenlink.model.components.priors import Priors
from evenlink.model.packing import pack_model, unpack_model
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_history
from evenlink.serving.model_sources import similar_to
from evenlink.serving.pipeline import serve
from tests.support.graphs import (
    affinities,
    all_scores,
    possible,
    prior_logits,
    small,
    tiny_graphs,
)

METHODS = {
    "debayes": Embedding(),
    "cne": Embedding(method="cne", dimensions=40),
    "fair_sc": Spectral(clusters=6),
    "hybrid": Hybrid(),
}
PRIORS = [Scoring(), Scoring(prior="biased"), Scoring(prior="parity")]
SCORINGS = [*PRIORS, Scoring(blend=0.3)]
GENERATORS = {"unipartite": social_network, "bipartite": marketplace}


@pytest.fixture(scope="module", params=METHODS)
def options(request):
    return METHODS[request.param]


@pytest.fixture(scope="module", params=GENERATORS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def served(options, kind):
    return Recommender(fit(small(kind), options))


@pytest.mark.parametrize("method", ["debayes", "cne", "fair_sc"])
def test_a_score_is_the_prior_the_affinity_and_the_offset(method, kind):
    model = fit(small(kind), METHODS[method])
    served, priors = Recommender(model), model.find(Priors)
    near = affinities([model.vectors(s) for s in range(len(model.graph.sides))])
    oblivious = prior_logits(model.graph.with_only([]), priors.of_sides(biased=False))
    oblivious += model.offsets[0].oblivious
    biased = prior_logits(model.graph, priors.of_sides(biased=True)) + model.offsets[0].biased
    for blend in 0, 0.3, 1:
        expected = expit((1 - blend) * oblivious + blend * biased + near)
        np.testing.assert_allclose(all_scores(served, Scoring(blend=blend)), expected, rtol=1e-4)


@pytest.mark.parametrize("scoring", PRIORS, ids=str)
def test_scores_sum_to_the_edges(served, scoring):
    graph = served.model.graph
    mean = all_scores(served, scoring)[possible(graph)].mean()
    assert mean * graph.possible_pairs == pytest.approx(graph.edge_count, rel=0.005)


@pytest.mark.slow
def test_sampled_calibration_is_close_too(options, kind):
    graph = GENERATORS[kind](130_000 if kind == "bipartite" else 40_000)
    assert len(graph.sides[0]) * len(graph.sides[-1]) > 4_000_000
    served = Recommender(fit(graph, options))
    for scoring in PRIORS[:2]:
        mean = all_scores(served, scoring)[possible(graph)].mean()
        assert mean * graph.possible_pairs == pytest.approx(graph.edge_count, rel=0.02)


def test_parity_gives_every_pair_of_groups_one_mean(served):
    graph, scores = served.model.graph, all_scores(served, Scoring(prior="parity"))
    if graph.kind == "unipartite":
        scores = (scores + scores.T) / 2
    for name in graph.attribute_names:
        rows, columns = (
            side.attributes[name].codes if name in side.attributes else np.zeros(len(side))
            for side in (graph.sides[0], graph.sides[-1])
        )
        for a in np.unique(rows):
            for b in np.unique(columns):
                mean = scores[np.outer(rows == a, columns == b) & possible(graph)].mean()
                assert mean == pytest.approx(graph.edge_count / graph.possible_pairs, rel=0.01)


@pytest.mark.parametrize("scoring", SCORINGS, ids=str)
@pytest.mark.parametrize("k", [1, 10, 1000])
def test_a_list_is_the_best_strangers_in_order(served, scoring, k):
    graph = served.model.graph
    open_ = possible(graph) & ~graph.matrix(bool).toarray()
    for s, is_open in zip(range(len(graph.sides)), (open_, open_.T), strict=False):
        if s and not served.model.is_symmetric:
            scores = served.score_table(s, *map(np.arange, is_open.shape), scoring)
        else:
            scores = all_scores(served, scoring).T if s else all_scores(served, scoring)
        rows = np.where(is_open, scores, -1)
        lists = served.lists(s, np.arange(len(rows)), k, scoring)
        listed = np.where(lists.nodes >= 0, np.take_along_axis(rows, lists.nodes, 1), -1)
        np.testing.assert_allclose(listed, -np.sort(-rows, axis=1)[:, :k], rtol=2e-5)
        np.testing.assert_allclose(lists.scores, listed.clip(0), rtol=2e-5)
        alone = served.lists(s, np.array([3]), k, scoring)
        assert alone.nodes[0].tolist() == lists.nodes[3].tolist()


def test_balance_keeps_each_prefix_in_proportion_and_each_group_in_order(served):
    graph = served.model.graph
    name = next(iter(graph.sides[-1].attributes))
    codes, everyone = graph.sides[-1].attributes[name].codes, np.arange(len(graph.sides[0]))
    plain, even = (served.lists(0, everyone, 1000, Scoring(balance=b)).nodes for b in (None, name))
    for before, after in zip(plain, even, strict=True):
        before, after = before[before >= 0], after[after >= 0]
        for group in np.unique(codes[after]):
            inside = codes[after] == group
            assert after[inside].tolist() == before[codes[before] == group].tolist()
            assert np.abs(inside.cumsum() - inside.mean() * np.arange(1, len(after) + 1)).max() < 2
    assert (served.lists(0, everyone, 7, Scoring(balance=name)).nodes == even[:, :7]).all()


def test_similar_nodes_are_the_nearest(served):
    for s in range(len(served.model.graph.sides)):
        near = affinities([served.model.vectors(s)])[2]
        found = near[serve(similar_to(served, s, 2), ListRequest(5)).lists.nodes[0]]
        np.testing.assert_allclose(found, -np.sort(-np.delete(near, 2))[:5], atol=1e-5)


def test_it_finds_held_out_edges_better_than_degrees_do(options, kind):
    graph, rng = GENERATORS[kind](40_000), np.random.default_rng(0)
    sources, targets = graph.edges()
    held = rng.random(len(sources)) < 0.2
    train = Graph.from_indices(graph.sides, sources[~held], targets[~held])
    model = fit(train, options)
    first, last = (model.graph.sides[s].ids.find(graph.sides[s].ids.array) for s in (0, -1))
    us = first[np.r_[sources[held], rng.integers(len(first), size=held.sum())]]
    vs = last[np.r_[targets[held], rng.integers(len(last), size=held.sum())]]
    known = (us >= 0) & (vs >= 0)
    truth, us, vs = (np.arange(len(us)) < held.sum())[known], us[known], vs[known]
    by_degree = model.graph.sides[0].degrees[us] * model.graph.sides[-1].degrees[vs]
    by_model = Recommender(model).scores(us, vs, Scoring(prior="biased"))
    assert roc_auc_score(truth, by_model) > roc_auc_score(truth, by_degree) + 0.03


def test_threads_change_nothing_and_the_seed_does(options, kind):
    graph = GENERATORS[kind](25_000 if options.method == "hybrid" else 150_000, group_sizes=(2, 3))
    one, three = (pack_model(fit(graph, options, threads=threads)) for threads in (1, 3))
    assert one.facts == three.facts
    for name, array in one.arrays.items():
        np.testing.assert_array_equal(array, three.arrays[name], name)
    other = fit(graph, options.model_copy(update={"seed": 1}))
    assert not np.array_equal(other.vectors(), unpack_model(one).vectors())


@pytest.mark.parametrize("scoring", PRIORS, ids=str)
def test_packing_and_dropping_a_whole_group_change_no_score(served, scoring):
    model, scores = served.model, all_scores(served, scoring)
    again = Recommender(unpack_model(pack_model(model)))
    np.testing.assert_array_equal(all_scores(again, scoring), scores)

    kept = [np.arange(len(side)) for side in model.graph.sides]
    kept[0] = np.flatnonzero(model.graph.sides[0].attributes["group_2"].codes != 0)
    fewer = Recommender(unpack_model(pack_model(model.restricted(kept))))
    assert len(fewer.model.graph.sides[0].attributes["group_2"].labels) == 2
    before, after = scores[np.ix_(kept[0], kept[-1])], all_scores(fewer, scoring)
    if model.options.method == "hybrid":
        # Its paths went through the dropped nodes too.
        assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.8
    else:
        np.testing.assert_allclose(after, before, rtol=1e-6)


def check_it_serves(graph, options):
    if options.method == "fair_sc":
        options = Spectral(clusters=2)
    try:
        served = Recommender(fit(graph, options))
    except InvalidInput as refusal:
        has_two_groups = graph.sides[0].attributes["g"].divides
        assert ("clusters" if has_two_groups else "two groups") in str(refusal)
        assert options.method == "fair_sc" or not has_two_groups
        return
    for scoring in SCORINGS:
        scores = all_scores(served, scoring)
        assert ((scores >= 0) & (scores <= 1)).all()
    first = graph.sides[0]
    for u, node in enumerate(first.ids.names):
        assert len(served.recommend(node, 100)) == possible(graph)[u].sum() - first.degrees[u]
    listed = answer_history(served, 0, np.array([0]), ListRequest(100))
    assert len(listed.nodes) == len(graph.sides[-1]) - 1
    assert all(0 <= score <= 1 for score in listed.scores)


@pytest.mark.parametrize(
    ("edges", "labels"),
    [
        ([(0, 1)], "ab"),
        ([(0, i) for i in range(1, 6)], "ababab"),
        (list(combinations(range(6), 2)), "ababab"),
        ([(i, i + 1) for i in range(5)], "aaaaaa"),
        ([(i, i + 1) for i in range(5)], "aaaaab"),
    ],
    ids=["an edge", "a star", "complete", "one group", "a group of one"],
)
def test_degenerate_graphs(options, kind, edges, labels):
    graph = Graph.from_edges(edges, kind).with_attributes({"g": dict(enumerate(labels))})
    check_it_serves(graph, options)


@settings(max_examples=40)
@given(graph=tiny_graphs())
def test_any_tiny_graph(options, graph):
    check_it_serves(graph, options)


def test_a_fair_method_needs_attributes():
    with pytest.raises(InvalidInput, match="needs attributes"):
        fit(Graph.from_edges([(1, 2), (2, 3)]))


@pytest.mark.parametrize("index", [-1, 10**6, 0.5])
def test_an_index_out_of_range_is_refused(served, index):
    bad, good = np.array([index]), np.array([0])
    for call in (
        lambda: served.scores(bad, good),
        lambda: served.scores(good, bad),
        lambda: served.lists(0, bad, 3),
        lambda: served.score_table(0, good, bad),
        lambda: answer_history(served, 0, bad, ListRequest()),
    ):
        with pytest.raises(InvalidInput, match="an index must be"):
            call()


def test_a_model_stores_the_names_of_its_attributes(served):
    stored = unpack_model(pack_model(served.model))
    assert stored.options.attributes == served.model.graph.attribute_names != []
