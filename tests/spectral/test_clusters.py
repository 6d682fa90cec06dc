from itertools import combinations, pairwise

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.cluster import KMeans

from evenlink import Recommender, Spectral, fit
from evenlink.errors import InvalidInput
from evenlink.generators import block_model
from evenlink.methods.spectral import plain_report, report
from evenlink.model.method import parse_training
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_history
from evenlink.training import trainable


@pytest.mark.parametrize("normalized", [True, False])
def test_it_recovers_the_fair_clusters_that_plain_clustering_misses(error, normalized):
    graph, truth = block_model(1200, clusters=3, groups=3, degree=300)
    fair, plain = (
        fit(graph, Spectral(clusters=3, normalized=normalized, fair=fair)).clustering
        for fair in (True, False)
    )
    assert error(truth, *fair.assignments) <= 0.01
    assert error(truth, *plain.assignments) > 0.5


@pytest.mark.parametrize("normalized", [True, False])
def test_without_regularization_the_clusters_are_the_dense_algorithms(dense, error, normalized):
    graph, _ = block_model(400, clusters=3, degree=90)
    expected = KMeans(3, n_init=10, random_state=0).fit(dense(graph, normalized).vectors[:, :3])
    paper = Spectral(clusters=3, normalized=normalized, regularization=0, min_balance=None)
    model = fit(graph, paper)
    assert error(expected.labels_, *model.clustering.assignments) <= 0.01


@pytest.mark.parametrize("pieces, clusters", [(100, 3), (400, 4)])
def test_small_components_and_dangling_trees_do_not_hide_communities(
    build, error, pieces, clusters
):
    """Where they outnumber the rest, they get one cluster between them."""
    core, truth = block_model(900, clusters=3, degree=24, odds=(10, 2, 8, 1))
    rng, edges, count = np.random.default_rng(0), list(zip(*core.edges(), strict=True)), 900
    for piece in range(pieces):
        size = rng.integers(2, 9)
        edges += [(count + u, count + rng.integers(u)) for u in range(1, size)]
        if piece % 3 == 0:
            edges.append((count, rng.integers(900)))
        count += size
    codes = np.r_[core.sides[0].attributes["group"].codes, rng.integers(2, size=count - 900)]
    graph = build(edges, group=["ab"[code] for code in codes])
    default, paper = (fit(graph, Spectral(clusters=clusters, regularization=r)) for r in (None, 0))
    assert error(truth, default.clustering.assignments[0][:900]) < 0.02
    assert error(truth, paper.clustering.assignments[0][:900]) > 0.5


DEGENERATE = {
    "one edge": ([(0, 1)], "aa"),
    "star": ([(0, u) for u in range(1, 40)], "ab" * 20),
    "complete": (list(combinations(range(30), 2)), "abc" * 10),
    "one group": (list(pairwise(range(30))), "a" * 30),
    "a group of one": (list(pairwise(range(30))), "b" + "a" * 29),
    "one value": (list(pairwise(range(30))), "a" + "?" * 29),
    "separate groups": ([(u, u + 2) for u in range(38)], "ab" * 20),
    "pairs": ([(u, u + 20) for u in range(20)], "ab" * 20),
}


@pytest.mark.parametrize("shape", DEGENERATE)
@pytest.mark.parametrize(
    "options", [{}, {"normalized": False}, {"regularization": 0, "fair": False}]
)
def test_degenerate_graphs_give_finite_models(build, shape, options):
    edges, groups = DEGENERATE[shape]
    count = min(len(groups), 3)
    if len(set(groups) - {"?"}) < 2:
        options = options | {"fair": False, "min_balance": 0.8}
    model = fit(build(edges, group=groups), Spectral(clusters=count, **options))
    assert set(model.clustering.assignments[0]) == set(range(count))
    recommender = Recommender(model)
    scores = recommender.scores(*np.triu_indices(len(groups), 1))
    assert ((scores >= 0) & (scores <= 1)).all()
    history = answer_history(recommender, 0, np.array([0]), ListRequest(3))
    assert history.nodes and np.isfinite(history.scores).all()
    assert sum(each.size for each in plain_report(model).clusters) == len(groups)
    assert "null" not in report(model).model_dump_json(exclude_none=True)


@pytest.mark.parametrize("seed", range(6))
def test_the_limit_on_clusters_is_exact(random_graph, dense, seed):
    graph = random_graph(seed)
    graph = graph.subgraph([np.arange(15)] * len(graph.sides)).without_isolated()
    limit = len(dense(graph).values)
    with pytest.raises(InvalidInput, match=f"the limit is {limit},") as caught:
        trainable(graph, Spectral(clusters=limit + 1))
    assert caught.value.field == "clusters"
    assert all(each.size for each in report(fit(graph, Spectral(clusters=limit))).clusters)


@pytest.mark.parametrize(
    "groups, options, field, reason",
    [
        ({"x": "abcdef"}, {}, "clusters", "limit is 1.*coarser"),
        ({}, {"clusters": 7, "fair": False}, "clusters", "limit is 6"),
        ({"x": "??????"}, {}, "attributes", "set `fair` to false"),
        ({"x": "aaabbb"}, {"normalized": False, "regularization": 1}, "regularization", "only"),
        ({}, {"min_balance": 0.5, "fair": False}, "min_balance", "no node"),
        ({"x": "??????"}, {"min_balance": 0.5, "fair": False}, "min_balance", "no node"),
    ],
)
def test_refusals_name_the_field_and_the_reason(build, groups, options, field, reason):
    with pytest.raises(InvalidInput, match=reason) as caught:
        trainable(build(pairwise(range(6)), **groups), Spectral(**{"clusters": 2, **options}))
    assert caught.value.field == field


def test_the_method_chooses_the_options():
    assert parse_training({"method": "fair_sc", "clusters": 3}) == Spectral(clusters=3)
    for wrong in {"dimensions": 4}, {"clusters": 1}, {"clusters": 129}, {"min_balance": 1.1}:
        with pytest.raises(ValidationError):
            parse_training({"method": "fair_sc", **wrong})


def test_only_fair_clusters_are_balanced_by_default():
    assert Spectral().min_balance == 0.8
    assert Spectral(fair=False).min_balance is None
    assert parse_training(Spectral(min_balance=None).model_dump()).min_balance is None
