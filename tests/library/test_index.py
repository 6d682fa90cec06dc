"""Lists from an index are nearly the exact ones, and always full."""

import numpy as np
import pytest

from evenlink import Hybrid, Recommender, Scoring, fit
from evenlink.generators import social_network
from evenlink.graph.live import Change
from evenlink.serving import ListRequest, indexing
from evenlink.serving.bulk import lists_of
from evenlink.serving.index import Index

NODES = np.arange(0, 6000, 20)


@pytest.fixture(scope="module")
def scanned():
    return fit(social_network(100_000), Hybrid(), report=False)


@pytest.fixture(scope="module")
def model(scanned):
    return indexing.indexed(scanned, least=1000)


def agreement(served, **settings):
    found, exact = (
        lists_of(served, 0, NODES, ListRequest(exact=exact, **settings)) for exact in (False, True)
    )
    assert (found.nodes >= 0).all()
    listed = served.scores(
        NODES.repeat(found.nodes.shape[1]), found.nodes.ravel(), settings.get("scoring", Scoring())
    )
    np.testing.assert_allclose(found.scores.ravel(), listed, rtol=1e-6)
    return (found.nodes[:, :, None] == exact.nodes[:, None]).any(axis=2).mean()


def test_it_reads_few_nodes_and_finds_the_exact_lists(model):
    index = model.find(Index)
    assert index.reads < len(model.graph.sides[0]) / 7 and index.agreement >= 0.985
    assert agreement(Recommender(model)) > 0.99


@pytest.mark.parametrize("share", [0.004, 0.1, 0.6])
def test_filters_of_any_width_give_full_lists(model, share):
    allowed = np.random.default_rng(0).random(len(model.graph.sides[0])) < share
    assert agreement(Recommender(model), allowed=allowed) > 0.97


def test_balance_and_long_lists(model):
    assert agreement(Recommender(model), scoring=Scoring(balance="group")) == 1
    assert agreement(Recommender(model), k=200) > 0.97


def test_hidden_nodes_leave_and_newcomers_enter(model):
    served = Recommender(model)
    name = served.graph.sides[0].name
    hidden = served.lists(0, NODES[:1], 10).nodes[0].tolist()
    served.change(Change.of("hidden", name(node)) for node in hidden)
    assert not set(served.lists(0, NODES[:1], 10).nodes[0]) & set(hidden)

    friends = served.graph.sides[0].neighbours(int(model.graph.sides[0].degrees.argmax())).tolist()
    served.change(served.graph.pair("edge", "new", name(node), True) for node in friends)
    allowed = np.ones(served.graph.sides[0].count, bool)
    allowed[np.argsort(-served.graph.sides[0].degrees[: len(allowed) - 1])[:2000]] = False
    found, exact = (
        lists_of(served, 0, NODES, ListRequest(allowed=allowed, exact=exact)).nodes
        == len(allowed) - 1
        for exact in (False, True)
    )
    assert exact.any() and (found.any(axis=1) >= exact.any(axis=1)).all()


def test_a_model_scans_if_a_group_would_lose_by_the_index(scanned, monkeypatch):
    monkeypatch.setattr(indexing, "_GROUP_AGREEMENT", 1.01)
    assert indexing.indexed(scanned, least=1000).find(Index) is None


def test_pages_fit_together(model):
    served = Recommender(model)
    served.indexes[0] = served.indexes[0].reading(60)
    pages = [lists_of(served, 0, NODES, ListRequest(7, offset=at)).nodes for at in range(0, 49, 7)]
    whole = np.hstack(pages)
    assert all(len(set(row)) == 49 for row in whole.tolist())
    assert np.array_equal(whole, served.lists(0, NODES, 49).nodes)
    assert np.array_equal(whole[5:6], served.lists(0, NODES[5:6], 49).nodes)
