"""A known person's list with their present basket, and what may explain an entry."""

from functools import cache

import numpy as np
import pytest

from evenlink import Hybrid, Recommender, Surface, fit
from evenlink.graph.edges import EdgeRules
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_history, answer_nodes
from tests.support.graphs import from_events


def rated_rows():
    """Each user keeps to one of four shelves. A fifth of the ratings are 1 or 2 stars."""
    rng = np.random.default_rng(0)
    return [
        (f"u{user}", f"i{user % 4}-{item}", 1e9 + 3600 * rng.integers(500), stars)
        for user in range(120)
        for item, stars in zip(
            rng.permutation(15)[:7],
            rng.choice([1, 2, 3, 4, 5], 7, p=[0.1, 0.1, 0.2, 0.3, 0.3]),
            strict=True,
        )
    ]


@cache
def model():
    return fit(from_events(rated_rows(), "bipartite"), Hybrid(fair=False, dimensions=4))


def with_basket(served, owner, basket, k=60):
    nodes = np.array([served.find(1, item) for item in basket], int)
    return answer_history(served, 0, nodes, ListRequest(k), owner=owner)


def test_a_basket_counts_as_the_newest_events_in_no_order():
    served, basket = Recommender(model()), ["i1-3", "i1-0", "i1-8"]
    (before,) = answer_nodes(served, 0, ["u0"], ListRequest(60))
    found = with_basket(served, "u0", basket)
    assert (found.owner, found.source) == ("u0", "model")
    assert set(found.names) == set(before.names) - set(basket)
    assert found.scores == with_basket(served, "u0", basket[::-1]).scores
    assert with_basket(served, "u0", []).scores == before.scores

    def mean_place(answer):
        names = [name for name in answer.names if name not in basket]
        return np.mean([place for place, name in enumerate(names) if name.startswith("i1")])

    assert mean_place(found) < mean_place(before) - 3
    listed = list(zip(found.names, found.scores, strict=True))
    assert served.recommend("u0", 60, history=[*basket, "unknown"]) == listed
    assert Surface(served).recommend("u0", history=basket, k=60) == listed
    own = [row[1] for row in rated_rows() if row[0] == "u0"]
    again = served.recommend("u0", repeats="only", history=[own[0], "i1-3"])
    assert {item for item, _ in again} == set(own[1:])
    name = served.graph.sides[1].name
    assert {name(node) for each in found.because() for node in each} >= set(basket)


def test_an_unknown_id_owns_the_list_of_its_history():
    served, history = Recommender(model()), ["i1-3", "i2-0"]
    named, guest = (with_basket(served, owner, history) for owner in ("visitor", None))
    assert (named.owner, named.source) == ("visitor", "history")
    assert (named.names, named.scores) == (guest.names, guest.scores)
    assert with_basket(served, "visitor", []) is None
    assert any(guest.because())


def test_no_entry_is_explained_by_a_bad_rating():
    served, stars = Recommender(model()), {row[:2]: row[3] for row in rated_rows()}
    users, name = served.graph.sides[0].ids().names, served.graph.sides[1].name
    given = {
        stars[answer.owner, name(node)]
        for answer in answer_nodes(served, 0, users, ListRequest(5))
        for reasons in answer.because()
        for node in reasons
    }
    assert given == {3, 4, 5}


@pytest.mark.parametrize(
    "weights, rules, disliked",
    [
        ([1, 2, 3, 4, 4, 5, 5] * 30 + [55], EdgeRules(), {1, 2}),
        ([2, 4, 5, 7, 8, 9, 10], EdgeRules(), {2, 4}),
        ([4, 5, 5, 5], EdgeRules(min_weight=4), set()),
        ([1, 1, 1, 2, 2, 3, 9], EdgeRules(), set()),
        ([1, 5, 5, 5], EdgeRules(type_weights={"view": 1, "buy": 5}), set()),
        ([-1, -1, -1, 0, 1], EdgeRules(min_weight=-1), {-1, 0}),
    ],
)
def test_a_small_count_is_no_bad_rating(weights, rules, disliked):
    graph = from_events([("u", f"i{n}", 0, w) for n, w in enumerate(weights)], "bipartite", rules)
    assert set(np.array(weights)[graph.is_dislike(np.array(weights))]) == disliked
