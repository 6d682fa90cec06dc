"""The hybrid's signals against dense algebra, and what it learns from data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

from evenlink import Embedding, Graph, Hybrid, Recommender, Scoring, fit, metrics
from evenlink.generators import marketplace, social_network
from evenlink.graph.holdout import split
from evenlink.methods.hybrid import ease, method, mixing, tables, trials, walks
from evenlink.methods.hybrid.examples import Examples
from evenlink.methods.hybrid.neighbours import Channel, Neighbours
from evenlink.methods.hybrid.strongest import keep_strongest
from evenlink.model.component import pair_scores
from evenlink.model.model import Model
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_nodes
from tests.support.graphs import small

PLAIN = Hybrid(fair=False)
CHANNELS = [Channel(), Channel(squared=True), Channel(decay=0.6), Channel(weighted=True)]


@pytest.fixture(scope="module", params=["unipartite", "bipartite"])
def graph(request):
    """With distinct times, and weights."""
    plain, rng = small(request.param, edges=900), np.random.default_rng(0)
    count = plain.edge_count
    columns = {"time": rng.permutation(count) * 1.0, "weight": rng.integers(1, 6, count) * 1.0}
    return Graph.from_indices(plain.sides, *plain.edges(), columns)


def dense(graph, values=None):
    side = graph.sides[0]
    matrix = np.zeros((len(side), len(graph.sides[-1])))
    matrix[side.owners(), side.indices] = 1 if values is None else values
    return matrix


def dense_table(table):
    count = len(table.indptr) - 1
    matrix = np.zeros((count, count))
    matrix[np.arange(count).repeat(np.diff(table.indptr)), table.indices] = table.values
    return matrix


def query_of(graph, side=0, nodes=None):
    nodes = np.arange(len(graph.sides[side])) if nodes is None else nodes
    return Model(PLAIN, graph, []).query(side, np.asarray(nodes, np.int32), Scoring())


def dense_signals(paths, graph):
    """Shape (channels, listing nodes, listed nodes)."""
    query = query_of(graph, paths.side)
    starts, listed, values = paths.signals(query)
    signals = np.zeros((values.shape[1], len(query.nodes), query.listed_count))
    signals[:, query.nodes.repeat(np.diff(starts)), listed] = values.T
    return signals


def later_events(graph):
    """For each edge of the first side, how many of that node's come after it."""
    times = dense(graph, graph.sides[0].times + 1)
    return (times[:, None, :] > times[:, :, None]).sum(axis=2)


def test_co_occurrences(graph, monkeypatch):
    monkeypatch.setattr(tables, "_ROW_LENGTHS", (10, 1000))
    edges = dense(graph)
    users, items = edges.sum(axis=1), edges.sum(axis=0)
    expected = (edges.T * users**tables.SHARED_POWER) @ edges
    expected *= np.outer(items**tables.ROW_POWER, items**tables.COLUMN_POWER)
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(dense_table(tables.co_occurrences(graph, 0)), expected, rtol=1e-4)


def test_transitions(graph, monkeypatch):
    monkeypatch.setattr(tables, "_ROW_LENGTHS", (10, 1000))
    edges, later = dense(graph), later_events(graph)
    gaps = later[:, :, None] - later[:, None, :]
    weights = tables.STEP_DECAY ** np.abs(gaps) * np.where(gaps < 0, tables.BACKWARDS, 1)
    counted = edges[:, :, None] * edges[:, None, :] * (np.abs(gaps) <= tables.STEPS) * (gaps != 0)
    items = edges.sum(axis=0)
    expected = (weights * counted).sum(axis=0) * np.outer(items**-0.5, items**-0.25)
    np.testing.assert_allclose(dense_table(tables.transitions(graph, 0)), expected, rtol=1e-4)


def test_each_channel_is_a_weighted_history_times_the_table(graph):
    table = tables.co_occurrences(graph, 0)
    matrix, edges = dense_table(table), dense(graph)
    plain = edges * edges.sum(axis=1, keepdims=True) ** -0.25
    expected = [
        plain @ matrix,
        plain @ matrix**2,
        edges * 0.6 ** later_events(graph) @ matrix,
        plain * dense(graph, graph.sides[0].weights) @ matrix,
    ]
    found = dense_signals(Neighbours.of(graph, 0, "table", table, CHANNELS), graph)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-8)


def test_events_at_one_time_weigh_alike():
    edges = np.array([[0, 0], [0, 1], [0, 2], [1, 0]])
    nodes = Graph.from_edges(edges.tolist(), "bipartite").sides
    graph = Graph.from_indices(nodes, *edges.T, {"time": np.array([1.0, 5, 5, 1])})
    paths = Neighbours.of(graph, 0, "table", tables.co_occurrences(graph, 0), CHANNELS)
    weights = paths.event_weights(query_of(graph, nodes=[0]).events)[:, 2]
    np.testing.assert_allclose(weights, [0.36, 0.8, 0.8])


def test_ease(graph, monkeypatch):
    monkeypatch.setattr(ease, "_BLOCK", 16)
    head = np.arange(3, len(graph.sides[-1]), dtype=np.int32)
    edges = dense(graph)
    users = edges.sum(axis=1)
    weights = users**ease.LISTING_POWER
    gram = (edges.T * weights * users.sum() / (weights @ users) @ edges)[np.ix_(head, head)]
    gram += np.diag(ease.DIAGONAL_PENALTY * gram.diagonal() + np.sqrt(edges.sum()) / 2)
    inverse = np.linalg.inv(gram)
    expected = (
        edges[:, head]
        * users[:, None] ** -0.25
        @ (np.eye(len(head)) - inverse / inverse.diagonal())
    )
    (found,) = dense_signals(ease.Ease.fit(graph, 0, head, [1.0]), graph)
    np.testing.assert_allclose(found[:, head], expected, atol=2e-5)
    assert not found[:, :3].any()


def test_walks(graph):
    for side in range(len(graph.sides)):
        edges = dense(graph).T if side else dense(graph)
        mine, theirs = edges.sum(axis=1), edges.sum(axis=0)
        likeness = (
            (edges * theirs**walks.SHARED_POWER) @ edges.T * np.outer(mine**-0.25, mine**-0.5)
        )
        np.fill_diagonal(likeness, 0)
        cut = np.sort(np.pad(likeness, ((0, 0), (walks.SIMILAR, 0))))[:, -walks.SIMILAR - 1 :]
        expected = (likeness * (likeness > cut[:, :1])) ** walks.SHARPNESS @ edges
        untied = (cut[:, 1] > cut[:, 0] * 1.001) | (cut[:, 0] == 0)
        (found,) = dense_signals(walks.Walks.of(graph, side), graph)
        np.testing.assert_allclose(found[untied], expected[untied], rtol=1e-3)
        assert untied.mean() > 0.5


def test_a_response_is_its_formula_and_the_events_add_up_to_it(graph):
    rng = np.random.default_rng(1)
    everyone = np.arange(len(graph.sides[-1]), dtype=np.int32)
    table = tables.co_occurrences(graph, 0)
    for paths in (
        Neighbours.of(graph, 0, "table", table, CHANNELS),
        ease.Ease.fit(graph, 0, everyone, [1.0, 0.8]),
        walks.Walks.of(graph, 0),
    ):
        scales, coefficients = rng.random((2, len(paths.decays), 3)) * [[[0.05]], [[1]]]
        paths = paths.with_response(scales, coefficients)
        signals = dense_signals(paths, graph).transpose(1, 2, 0)[..., None]
        expected = (coefficients * np.arcsinh(signals / scales)).sum(axis=(2, 3))
        query = query_of(graph)
        found = pair_scores([paths], query, query.all_pairs()).reshape(expected.shape)
        np.testing.assert_allclose(found, expected, atol=3e-3)
        by_event = paths.contributions(query_of(graph, nodes=[4]), everyone)
        np.testing.assert_allclose(by_event.sum(axis=0), expected[4], atol=1e-3)


@settings(max_examples=60)
@given(st.lists(st.floats(0, 2**20, width=32), max_size=60), st.integers(1, 20))
def test_the_strongest_are_kept(values, most):
    values = np.abs(np.array(values, np.float32))
    nodes, moved = np.arange(len(values), dtype=np.int32), values.copy()
    count = keep_strongest(nodes, moved, most)
    assert sorted(moved[:count]) == sorted(values)[-most:]
    assert (values[nodes[:count]] == moved[:count]).all() and len(set(nodes[:count])) == count


@pytest.mark.parametrize("levels", [1, 3, 200, 10**6])
@pytest.mark.parametrize("spread", [0.01, 1, 10])
def test_the_strongest_of_many_are_kept_whatever_their_spread_and_ties(levels, spread):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.lognormal(0, spread, levels).astype(np.float32), 3001)
    values[rng.integers(len(values), size=1000)] = 0
    nodes = np.arange(len(values), dtype=np.int32)
    count = keep_strongest(nodes, values.copy(), 100)
    assert sorted(nodes[:count]) == sorted(np.argsort(values, kind="stable")[-100:])


def test_a_large_graphs_parts_are_built_once_and_rank_as_well(monkeypatch):
    holdout = split(marketplace(150_000), np.random.default_rng(0))
    nodes = np.flatnonzero(holdout.degrees(0))
    built = []
    co_occurrences = tables.co_occurrences
    monkeypatch.setattr(ease, "_LEAST_COVERED", 2)
    monkeypatch.setattr(
        tables, "co_occurrences", lambda graph, side: built.append(1) or co_occurrences(graph, side)
    )

    def ndcg():
        lists = Recommender(fit(holdout.train, PLAIN)).lists(0, nodes, 10).nodes
        return metrics.ndcg(holdout.hits(0, nodes, lists), holdout.degrees(0)[nodes]).mean()

    usual = ndcg()
    built.clear()
    monkeypatch.setattr(trials, "_CASES", (500, 20))
    monkeypatch.setattr(trials, "_MOST_LEFT_OUT", 0.02)
    assert ndcg() > 0.97 * usual
    assert len(built) == 1


@pytest.mark.parametrize("long_history", [1, 10_000])
def test_long_histories_are_left_to_ease_alone(monkeypatch, long_history):
    built = []
    co_occurrences = tables.co_occurrences
    monkeypatch.setattr(method, "_LONG_HISTORY", long_history)
    monkeypatch.setattr(
        tables, "co_occurrences", lambda graph, side: built.append(1) or co_occurrences(graph, side)
    )
    model = fit(marketplace(20_000), PLAIN)
    assert built or model.find(ease.Ease)
    assert bool(built) == (long_history > 1)


def choices(weights, cases=1500, size=12):
    """Cases whose chosen candidate follows an affinity, and signals with these weights."""
    rng = np.random.default_rng(0)
    affinity, *logs = rng.normal(size=(3, cases * size))
    signals = np.exp(logs).T
    logits = 0.7 * affinity + np.arcsinh(signals) @ weights + rng.gumbel(size=cases * size)
    chosen = logits.reshape(cases, size)
    truth = (chosen == chosen.max(axis=1, keepdims=True)).ravel()
    zeros = np.zeros(cases * size)
    case = np.arange(cases).repeat(size)
    degrees, none = np.zeros((len(case), 3)), np.zeros((len(case), 0))
    roles = np.zeros_like(case)
    return Examples(case, roles, truth, *[zeros] * 3, affinity, degrees, none, signals, none)


def test_a_weak_signal_stays_only_if_it_is_cheap_at_a_request():
    examples = choices([1.2, 0.3])
    assert mixing.fit_mixture(examples, [1, 1], [1, 1]).responses[1]
    assert mixing.fit_mixture(examples, [1, 1], [1, 30]).responses[1] is None


def test_the_weights_are_the_softmaxs_optimum_and_a_useless_signal_is_left_out():
    cases, size = 1500, 12
    examples = choices([1.2, 0], cases, size)
    affinity, signals, truth = examples.affinity, examples.signals, examples.is_held_out
    found = mixing.fit_mixture(examples, [1, 1], [1, 1])
    (scales, coefficients), dropped = found.responses
    features = np.column_stack([affinity, np.arcsinh(signals[:, :1] / scales)])

    def loss(weights):
        scores = features @ weights
        return logsumexp(scores.reshape(cases, size), axis=1).sum() - scores[truth].sum()

    best = minimize(loss, np.ones(4), bounds=[(0, None)] * 4)
    assert dropped is None and found.affinity == pytest.approx(0.7, abs=0.1)
    assert loss(np.r_[found.affinity, coefficients[0]]) < best.fun + 0.002 * cases


def ndcg(model, holdout):
    nodes = np.flatnonzero(holdout.degrees(0))
    lists = Recommender(model).lists(0, nodes, 10).nodes
    return metrics.ndcg(holdout.hits(0, nodes, lists), holdout.degrees(0)[nodes]).mean()


def test_paths_find_the_neighbours_that_the_embedding_misses():
    rng = np.random.default_rng(0)
    teams = rng.integers(3000, size=(1200, 4))
    edges = [(a, b) for team in teams.tolist() for a in team for b in team]
    holdout = split(Graph.from_edges(edges), rng)
    assert ndcg(fit(holdout.train, PLAIN), holdout) > 1.1 * ndcg(
        fit(holdout.train, Embedding(method="cne")), holdout
    )


@pytest.mark.slow
def test_times_and_weights_are_used_where_they_tell():
    """Each user likes one shelf, and has looked along another with less weight and earlier."""
    rng = np.random.default_rng(0)
    shelves = np.array([rng.choice(20, 2, replace=False) for _ in range(800)])
    picks = np.array([[rng.choice(30, 8, replace=False) for _ in row] for row in shelves])
    items = (shelves[..., None] * 30 + picks).ravel()
    users, order = np.arange(800).repeat(16), np.tile(np.arange(16.0), 800)
    nodes = Graph.from_edges(
        [(f"{u:03}", f"{i % 600:03}") for u, i in enumerate(range(800))], "bipartite"
    ).sides

    def share_from_last_shelf(**columns):
        model = fit(Graph.from_indices(nodes, users, items, columns), PLAIN)
        lists = Recommender(model).lists(0, np.arange(800), 10).nodes
        return (lists // 30 == shelves[:, 1:]).mean()

    assert 0.4 < share_from_last_shelf() < 0.6 and share_from_last_shelf(time=order) > 0.9
    shuffled = rng.permutation(order)
    assert 0.4 < share_from_last_shelf(time=shuffled) < 0.6
    tied = np.where(order % 16 >= 12, 1.0, 0.0) * (np.tile(np.arange(16), 800) == 15)
    assert share_from_last_shelf(time=tied, weight=np.where(order >= 8, 5.0, 1.0)) > 0.8


@pytest.mark.parametrize("generate", [marketplace, social_network])
def test_a_new_edge_moves_the_list_at_once(generate):
    served = Recommender(fit(generate(4000), PLAIN))
    (before,) = answer_nodes(served, 0, served.graph.sides[0].ids().names[:1], ListRequest(1000))
    node, far = served.graph.sides[0].name(0), served.graph.sides[-1].name(before.nodes[-1])
    served.change([served.graph.pair("edge", node, far, True)])
    (after,) = answer_nodes(served, 0, [node], ListRequest(1000))
    assert after.nodes != before.nodes[:-1] and set(after.nodes) == set(before.nodes[:-1])


def test_a_hub_costs_no_more_than_its_edges():
    """All pairs of its 200,000 neighbours would take minutes, and 200,000 rows of 100 entries."""
    spokes = np.arange(200_000)
    nodes = Graph.from_edges(((0, spoke) for spoke in spokes.tolist()), "bipartite").sides
    graph = Graph.from_indices(nodes, np.zeros_like(spokes), spokes)
    assert tables._fan_out(graph.sides[0].degrees) * len(spokes) <= 300_000_000
    assert tables._row_length(graph, graph.sides[1]) * len(spokes) <= 25_000_000


def test_a_property_that_stands_for_a_group_brings_no_bias_back():
    """New users are placed by a postcode that gives away their group."""
    whole = marketplace(40_000)
    users, items = whole.sides
    group = users.attributes["group"].codes
    early = whole.subgraph([np.arange(300, len(users)), np.arange(len(items))])
    postcodes = {user: f"{group[i]}-{i % 4}" for i, user in enumerate(users.ids.names)}
    early = early.with_catalog({"postcode": postcodes}, "user")

    def leak(options):
        served = Recommender(fit(early, options))
        new = np.array([served.graph.sides[0].index(user) for user in users.ids.names[:300]])
        listed = np.arange(len(served.model.graph.sides[1]))
        scores = np.log(served.score_table(1, listed, new))
        scores -= scores.mean(axis=0)
        return np.abs(
            scores[:, group[:300] == 0].mean(1) - scores[:, group[:300] == 1].mean(1)
        ).mean()

    assert leak(Hybrid()) < leak(PLAIN) / 3
