"""Lists that may hold what their owners have had before."""

from collections import Counter

import numpy as np
import pytest

from evenlink import Embedding, Hybrid, Recommender, Scoring, Surface, SurfaceOptions, fit
from evenlink.errors import InvalidInput
from evenlink.graph.live import Change, LiveGraph
from evenlink.model.components.repeats import USUAL_WEIGHTS, KnownPairs
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_history, answer_nodes
from evenlink.serving.bulk import lists_of
from tests.support.graphs import small
from tests.support.logs import DAY, START, fashions, graph_of, habits, ndcg

ROWS = habits()
CUT = 230
PAST = [row for row in ROWS if row[2] < START + DAY * CUT]
PEOPLE = [f"u{number}" for number in range(150)]
COUNTS = Counter((user, item) for user, item, _ in PAST)


@pytest.fixture(scope="module")
def model():
    return fit(graph_of(PAST), Hybrid(fair=False))


def lists(served, repeats, k=10, people=PEOPLE, **options):
    answers = answer_nodes(served, 0, people, ListRequest(k, repeats=repeats, **options))
    return {answer.owner: answer.names for answer in answers}


def had(user):
    return {item for owner, item in COUNTS if owner == user}


def test_a_pairs_features_are_the_plain_sums():
    rows = [("ana", "tea", day) for day in (0, 10, 20)] + [("ana", "jam", 10), ("bo", "jam", 3)]
    events = graph_of(rows).sides[0].events()
    known = KnownPairs.of(events, np.array([50.0, np.nan]), 10.0)
    assert (known.starts.tolist(), known.nodes.tolist()) == ([0, 2, 3], [0, 1, 0])
    jam, tea, bos = (dict(zip(USUAL_WEIGHTS, row, strict=True)) for row in np.exp(known.features))
    assert (tea["count"], jam["count"], tea["the owner's degree"]) == pytest.approx((3, 1, 3))
    assert tea["count, fading"] == pytest.approx(1 + sum(0.5 ** (age / 5) for age in (30, 40, 50)))
    assert tea["the last visit"] == pytest.approx(1 + 1 + 1 / 2 + 1 / 4)
    assert jam["the last few visits"] == pytest.approx(1 + 0.5 ** (1 / 5))
    assert (tea["late"], tea["early"], jam["late"]) == pytest.approx((30.2 / 10.2, 1, 1))
    assert bos["count, fading quickly"] == pytest.approx(2)


def test_what_is_due_beats_what_is_bought_most(model):
    favourites = {user: sorted(had(user), key=lambda i: -COUNTS[user, i])[:10] for user in PEOPLE}
    ours = lists(Recommender(model), "include")
    assert ndcg(ours, ROWS, CUT, CUT + 5) > 1.05 * ndcg(favourites, ROWS, CUT, CUT + 5)


def test_include_is_the_two_other_lists_merged_by_their_scores(model):
    served = Recommender(model)
    for user in PEOPLE[:10]:
        new, known, both = (
            served.recommend(user, 100, repeats=way) for way in ("exclude", "only", "include")
        )
        assert {item for item, _ in known} == had(user) and not had(user) & dict(new).keys()
        assert dict(both) == dict(sorted(new + known, key=lambda entry: -entry[1])[:100])


@pytest.mark.parametrize("repeats", ["include", "only"])
def test_a_list_is_the_same_alone_in_a_batch_and_in_a_frame(model, repeats):
    served = Recommender(model)
    together = lists(served, repeats)
    rows = served.lists_frame(PEOPLE, repeats=repeats, to="pyarrow").to_pylist()
    for user in PEOPLE[::15]:
        assert [item for item, _ in served.recommend(user, repeats=repeats)] == together[user]
        assert [row["target"] for row in rows if row["node"] == user] == together[user]


def test_a_repeat_is_explained_by_itself(model):
    (answer,) = answer_nodes(Recommender(model), 0, ["u0"], ListRequest(3, repeats="only"))
    assert [reasons[0] for reasons in answer.because()] == answer.nodes


def test_new_events_count_at_once(model):
    served = Recommender(model)
    rare = next(item for item in sorted(had("u0")) if COUNTS["u0", item] == 1)
    assert rare not in lists(served, "only", people=["u0"])["u0"]
    events = [
        ("u0", item, {"time": START + DAY * (CUT - 3 * i - 2)})
        for i in range(30)
        for item in (rare, "unheard of")
    ]
    served.change(served.graph.added(events))
    assert {rare, "unheard of"} <= {*lists(served, "include", people=["u0"])["u0"]}


def test_what_is_hidden_blocked_pinned_or_in_the_basket_is_no_repeat(model):
    served = Recommender(model)
    first, second, third, *_ = lists(served, "only", people=["u0"])["u0"]
    served.change([Change.of("hidden", first, side=1), Change.of("block", "u0", second)])
    stranger = min({item for _, item in COUNTS} - had("u0"))
    request = ListRequest(100, repeats="only", pins=[{}, {stranger: 1}])
    answer = answer_history(served, 0, np.array([served.find(1, third)]), request, owner="u0")
    assert {*answer.names} == had("u0") - {first, second, third}


def test_guests_and_unknown_nodes(model):
    served = Recommender(model)
    request = ListRequest(repeats="only", fallback="trending")
    assert sorted(answer_history(served, 0, np.arange(3), request).nodes) == [0, 1, 2]
    assert answer_nodes(served, 0, ["nobody"], request)[0].names == []
    assert (
        len(answer_nodes(served, 0, ["nobody"], request._replace(repeats="include"))[0].names) == 10
    )


def test_under_only_a_group_is_due_its_share_of_the_owners_own(model):
    # The staples are the first 120 items, and nine in ten of those are of one maker.
    makers = {item: "ab"[int(item[1:]) % 10 == 0 or int(item[1:]) >= 120] for _, item in COUNTS}
    served = Recommender(model, LiveGraph(model.graph.with_attributes({"maker": makers}, "item")))
    options = SurfaceOptions(
        k=3, repeats="only", targets={"exposure_ratio": 0.9}, fallback="trending"
    )
    surface = Surface(served, options)
    surface.recommend("nobody")
    for _ in range(12):
        shown = [item for user in PEOPLE for item, _ in surface.recommend(user)]

    def share(items):
        return np.mean([makers[item] == "a" for item in items])

    due = np.mean([share(had(user)) for user in PEOPLE])
    assert due > 3 * share({item for _, item in COUNTS})
    assert share(shown) == pytest.approx(due, abs=0.07)
    balanced = lists(served, "only", 10, scoring=Scoring(balance="maker"))
    assert all({*own} <= had(user) and len(own) == 10 for user, own in balanced.items())


def test_a_model_without_one_of_repeats_goes_by_the_usual_weights():
    served = Recommender(fit(graph_of(PAST), Embedding(method="cne", attributes=[], dimensions=4)))
    found = lists(served, "only", 3)
    assert np.mean([COUNTS[user, item] > 3 for user, own in found.items() for item in own]) > 0.9


@pytest.mark.parametrize("kind", ["bipartite", "unipartite", "directed"])
def test_without_times_known_pairs_rank_by_their_scores(kind):
    served = Recommender(fit(small(kind, edges=600), Hybrid(fair=False)))
    for node in range(10):
        own = served.graph.sides[0].neighbours(node)
        found = served.lists(0, np.array([node]), 500, repeats="only")
        scores = served.scores(np.full(len(own), node), own)
        assert sorted(found.nodes[found.nodes >= 0]) == own.tolist()
        np.testing.assert_allclose(found.scores[0, : len(own)], np.sort(scores)[::-1], rtol=1e-5)


@pytest.mark.parametrize("kind", ["unipartite", "directed"])
def test_between_people_nobody_is_their_own_repeat(kind):
    rows = [(u, f"u{int(v[1:]) % 60}", time) for u, v, time in fashions(people=60, events=2000)]
    served = Recommender(fit(graph_of(rows, kind), Hybrid(fair=False)))
    found = lists_of(served, 0, np.arange(60), ListRequest(60, repeats="include")).nodes
    assert ((found >= 0).sum(axis=1) == 59).all() and (found != np.arange(60)[:, None]).all()


def test_any_other_word_is_refused(model):
    with pytest.raises(InvalidInput, match="'exclude', 'include' or 'only'"):
        Recommender(model).recommend("u0", repeats=True)
