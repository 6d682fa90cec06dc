"""Varied lists against a plain greedy pass over the whole ranking."""

from collections import Counter

import numpy as np
import pytest

from evenlink import Embedding, Recommender, Scoring, fit
from evenlink.serving import ListRequest, pipeline
from evenlink.serving.bulk import lists_of
from tests.support.graphs import small

OWNERS = np.arange(12)


@pytest.fixture(scope="module")
def model():
    return fit(small("bipartite", edges=6000), Embedding(dimensions=4))


def with_tags(model, seed, tags):
    """Each item has up to three of so many tags."""
    rng = np.random.default_rng(seed)
    items = model.graph.sides[1].ids.names
    own = [sorted({f"t{tag}" for tag in rng.integers(tags, size=rng.integers(4))}) for _ in items]
    served = Recommender(model)
    served.change(
        served.graph.described(1, {v: {"tags": t} for v, t in zip(items, own, strict=True)})
    )
    return served, own


def greedy(ranking, tags, most):
    counts = Counter()
    for node in ranking:
        if node >= 0 and all(counts[tag] < most for tag in tags[node]):
            counts.update(tags[node])
            yield node


@pytest.mark.parametrize(("tags", "most", "k"), [(3, 1, 5), (3, 2, 90), (20, 1, 10), (200, 3, 150)])
def test_every_value_of_a_node_counts(model, tags, most, k):
    served, own = with_tags(model, tags, tags)
    rankings = served.lists(0, OWNERS, len(own)).nodes.tolist()
    varied = lists_of(served, 0, OWNERS, ListRequest(k, at_most=("tags", most))).nodes.tolist()
    for found, ranking in zip(varied, rankings, strict=True):
        assert [node for node in found if node >= 0] == list(greedy(ranking, own, most))[:k]


def test_balanced_pages_keep_to_the_limit_and_fit_together(model):
    served, own = with_tags(model, 0, 30)
    request = ListRequest(60, Scoring(balance="maker"), at_most=("tags", 1))
    whole = lists_of(served, 0, OWNERS, request).nodes
    pages = [
        lists_of(served, 0, OWNERS, request._replace(k=6, offset=at)) for at in range(0, 60, 6)
    ]
    assert np.array_equal(np.hstack([page.nodes for page in pages]), whole)
    for found in whole.tolist():
        assert list(greedy(found, own, 1)) == [node for node in found if node >= 0]


def test_few_values_do_not_get_the_whole_catalogue_scored(model, monkeypatch):
    served = Recommender(model)
    items = model.graph.sides[1].ids.names
    served.change(served.graph.described(1, {v: {"kind": i % 3} for i, v in enumerate(items)}))
    scored, select = [], pipeline.select
    monkeypatch.setattr(
        pipeline, "select", lambda *given: scored.extend(given[1]) or select(*given)
    )
    lists = lists_of(served, 0, OWNERS, ListRequest(at_most=("kind", 2)))
    assert ((lists.nodes >= 0).sum(axis=1) == 6).all()
    assert len(scored) < 50 * len(OWNERS) < len(items) * len(OWNERS) / 3
