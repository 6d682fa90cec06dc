"""`Surface` on real models: what it counts against a plain oracle, and its rules."""

import json

import numpy as np
import pytest

from evenlink import Hybrid, Ledger, Recommender, Surface, SurfaceOptions, fit
from evenlink.errors import InvalidInput, NotFound
from evenlink.generators import social_network
from evenlink.graph.live import Change
from evenlink.serving import ListRequest, indexing
from evenlink.serving.adjustments import Adjustment
from evenlink.serving.answers import answer_nodes, answers_of
from evenlink.serving.bulk import lists_of
from evenlink.serving.model_sources import similar_to
from evenlink.serving.surface_options import ListShape

TILTED = {"tilted": True}
PLAIN = social_network(8000)
PEOPLE = PLAIN.sides[0].ids.names
GROUP = dict(zip(PEOPLE, PLAIN.sides[0].attributes["group"].codes.tolist(), strict=True))
DEGREE = dict(zip(PEOPLE, PLAIN.sides[0].degrees.tolist(), strict=True))
# The filter passes one group's well-known people, and the other's little-known ones.
IS_TILTED = {p: (DEGREE[p] > np.median([*DEGREE.values()])) == (GROUP[p] == 0) for p in PEOPLE}
GRAPH = PLAIN.with_catalog({"tilted": IS_TILTED, "shelf": {p: i % 4 for i, p in enumerate(PEOPLE)}})


@pytest.fixture(scope="module")
def model():
    return fit(GRAPH)


@pytest.fixture
def served(model):
    return Recommender(model)


def names(entries):
    return [name for name, _ in entries]


def traffic(surface, owners):
    side, request = surface.request(ListShape())
    answers = answer_nodes(surface.live, side, owners, request, surface.server(counts=True))
    return [(answer.owner, answer.names) for answer in answers]


def measured(shown, allowed=PEOPLE):
    """The exposure ratio and segregation of (owner, list) pairs, entry by entry."""
    given, table = np.zeros(2), np.zeros((2, 2))
    for owner, listed in shown:
        for rank, node in enumerate(listed, 1):
            given[GROUP[node]] += 1 / np.log2(rank + 1)
            if owner in GROUP:
                table[GROUP[owner], GROUP[node]] += 1 / np.log2(rank + 1)
    exposure = given / np.bincount([GROUP[node] for node in allowed])
    table /= table.sum()
    chance = table.sum(axis=0) @ table.sum(axis=1)
    return exposure.min() / exposure.max(), (table.trace() - chance) / (1 - chance)


def askers(count, strangers=0.0):
    rng = np.random.default_rng(0)
    activity = np.array([*DEGREE.values()])
    people = rng.choice(PEOPLE, count, p=activity / activity.sum()).tolist()
    return [f"guest{i}" if rng.random() < strangers else each for i, each in enumerate(people)]


def is_even(shown, allowed=PEOPLE):
    ratio, segregation = measured(shown, allowed)
    return ratio >= 0.9 and abs(segregation) <= 0.1


PASSING = [person for person in PEOPLE if IS_TILTED[person]]


def test_it_counts_what_an_oracle_does(served):
    surface = Surface(served, SurfaceOptions(k=4, filter=TILTED, fallback="popularity"))
    shown = traffic(surface, askers(45, strangers=0.2))
    found = surface.targets()["group"]
    reached = found["exposure_ratio"].reached, found["segregation"].reached
    assert reached == pytest.approx(measured(shown, PASSING))
    assert found["segregation"].met is None


@pytest.mark.parametrize("groups_at_serving", [False, True])
def test_filtered_traffic_with_guests_is_even_only_with_live_prices(groups_at_serving):
    served = Recommender(fit(GRAPH, Hybrid(groups_at_serving=groups_at_serving), report=False))
    options = {"k": 3, "filter": TILTED, "fallback": "popularity"}
    owners = askers(4000, strangers=0.2)
    assert is_even(traffic(Surface(served, SurfaceOptions(**options)), owners), PASSING)
    fixed = Surface(served, SurfaceOptions(**options, live_prices=False))
    assert measured(traffic(fixed, owners), PASSING)[0] < 0.6


def test_the_first_lists_and_all_scores_are_the_trainings(served):
    surface = Surface(served, SurfaceOptions(filter=TILTED))
    assert Surface(served).recommend(PEOPLE[0]) == served.recommend(PEOPLE[0])
    traffic(surface, askers(500))
    moved = surface.recommend(PEOPLE[0])
    scores = served.scores_frame([(PEOPLE[0], name) for name in names(moved)], to="pyarrow")
    assert [score for _, score in moved] == pytest.approx(scores["score"].to_pylist())


def test_an_owners_own_group_decides_nothing(served):
    surface = Surface(served, SurfaceOptions(k=3))
    traffic(surface, askers(500))
    before = surface.recommend(PEOPLE[0], k=30, preview=True)
    other = PLAIN.sides[0].attributes["group"].labels[1 - GROUP[PEOPLE[0]]]
    served.change([Change("label", 0, PEOPLE[0], "group", other)])
    assert surface.recommend(PEOPLE[0], k=30, preview=True) == before


def test_live_prices_replace_the_trained_ones(served):
    """With no targets, the order is that of the model without its prices."""
    unpriced = Recommender(fit(GRAPH, Hybrid(targets={}), report=False))
    surface = Surface(served, SurfaceOptions(targets={}))
    for person in PEOPLE[:20]:
        assert names(surface.recommend(person)) == names(unpriced.recommend(person))
    assert any(names(served.recommend(p)) != names(unpriced.recommend(p)) for p in PEOPLE[:20])


def test_stated_shares_are_met(served):
    first = PLAIN.sides[0].attributes["group"].labels[0]
    targets = {"shares": {"group": {first: 0.2}}, "segregation": None}
    shown = traffic(Surface(served, SurfaceOptions(k=1, targets=targets)), askers(3000))
    assert np.mean([GROUP[listed[0]] == 0 for _, listed in shown]) == pytest.approx(0.2, abs=0.02)


def test_similar_nodes_are_made_even(served):
    surface = Surface(served, SurfaceOptions(k=5, filter=TILTED))
    _, request = surface.request(ListShape())
    sources = (similar_to(served, 0, served.find(0, person)) for person in askers(2000))
    answers = (next(answers_of(surface.server(counts=True)(each, request))) for each in sources)
    assert is_even([(answer.owner, answer.names) for answer in answers], PASSING)


def test_another_systems_scores_are_made_even_whatever_their_scale():
    def reranked(scale):
        surface = Surface(GRAPH, SurfaceOptions(k=5, targets={"exposure_ratio": 0.9}))
        rng = np.random.default_rng(0)
        for _ in range(1000):
            offered = rng.choice(len(PEOPLE), 50, replace=False)
            values = rng.random(50) + [GROUP[PEOPLE[each]] for each in offered]
            scores = {PEOPLE[each]: scale(v) for each, v in zip(offered, values, strict=True)}
            yield PEOPLE[0], names(surface.rerank("guest", scores))

    shown = list(reranked(lambda value: value))
    assert measured(shown[:40])[0] < 0.1 and measured(shown[300:])[0] > 0.85
    assert list(reranked(lambda value: np.exp(30 * value) - 1e6)) == shown


def test_pins_and_boosts_cannot_get_round_a_target(served):
    first = [person for person in PEOPLE if GROUP[person] == 0]
    served.change(served.graph.described(0, {person: {"sale": True} for person in first}))
    rules = {
        "pins": [{"node": first[0], "rank": 1}],
        "boosts": [{"filter": {"sale": True}, "times": 20}],
    }
    shown = traffic(Surface(served, SurfaceOptions(k=8, **rules)), askers(4000))
    assert measured(shown[:50])[0] < 0.5 and is_even(shown)
    assert np.mean([listed[0] == first[0] for _, listed in shown]) > 0.8


def test_a_pin_has_its_rank_on_any_page_unless_the_list_may_not_hold_it(served):
    owner = PEOPLE[0]
    usual = names(served.recommend(owner, 300))
    friend = PEOPLE[served.graph.sides[0].neighbours(0)[0]]
    pins = {usual[-1]: 2, friend: 3, usual[0]: 7, "unknown": 4}
    options = SurfaceOptions(k=5, pins=[{"node": v, "rank": rank} for v, rank in pins.items()])
    surface = Surface(served, options)
    whole = [usual[1], usual[-1], *usual[2:6], usual[0], *usual[6:9]]
    assert names(surface.recommend(owner, k=10)) == whole
    _, request = surface.request(ListShape())
    (page,) = answer_nodes(served, 0, [owner], request)
    by_cursor = surface.request(ListShape(), cursor=page.next_cursor())[1]
    for second in by_cursor, request._replace(offset=5):
        assert page.names + answer_nodes(served, 0, [owner], second)[0].names == whole
    assert (
        dict(surface.recommend(owner))[usual[-1]] == dict(served.recommend(owner, 300))[usual[-1]]
    )
    assert usual[-1] not in names(
        surface.recommend(owner, filter={"tilted": not IS_TILTED[usual[-1]]})
    )
    varied = names(surface.recommend(owner, diversify="shelf", max_per_value=2, k=20))
    assert np.bincount([PEOPLE.index(name) % 4 for name in varied]).tolist() == [2] * 4


def test_a_boost_multiplies_the_odds(served):
    surface = Surface(served, SurfaceOptions(boosts=[{"filter": {"shelf": 1}, "times": 3}]))
    odds = {
        name: score / (1 - score) * (3 if PEOPLE.index(name) % 4 == 1 else 1)
        for name, score in served.recommend(PEOPLE[0], len(PEOPLE))
    }
    assert names(surface.recommend(PEOPLE[0])) == sorted(odds, key=odds.get, reverse=True)[:10]


@pytest.mark.slow
def test_an_index_finds_adjusted_lists():
    served = Recommender(indexing.indexed(fit(social_network(60_000), report=False), least=1000))
    classes = np.arange(len(served.listable(0)), dtype=np.int32) % 3
    for amount in 1.5, 12:
        lift = Adjustment(classes, np.array([[0, 0, amount]], np.float32))
        request = ListRequest(adjusters=[lambda source, lift=lift: [lift]])
        found, exact = (
            lists_of(served, 0, np.arange(200), request._replace(exact=exact)).nodes
            for exact in (False, True)
        )
        assert served.indexes and (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.98


def test_everyones_lists_are_even_for_their_own_options(served):
    def lists(nodes):
        rows = served.lists_frame(nodes, 3, filter=TILTED, to="pyarrow").to_pydict()
        return list(
            zip(rows["node"][::3], np.reshape(rows["target"], (-1, 3)).tolist(), strict=True)
        )

    assert is_even(lists(None), PASSING) and not is_even(lists(PEOPLE), PASSING)
    assert served.lists_frame(to="pyarrow") == served.lists_frame(PEOPLE, to="pyarrow")


def test_a_group_that_arrives_later_gets_its_due(served):
    surface = Surface(served, SurfaceOptions(k=3))
    traffic(surface, askers(200))
    least_known = sorted(PEOPLE, key=DEGREE.get)[:80]
    served.change(Change("label", 0, person, "group", "late") for person in least_known)
    shown = traffic(surface, askers(5000))
    share = np.mean([np.isin(listed, least_known) @ [0.469, 0.296, 0.235] for _, listed in shown])
    assert share == pytest.approx(80 / len(PEOPLE), rel=0.1)


def test_a_state_is_json_without_nodes_and_goes_on(served):
    surface = Surface(served, SurfaceOptions(filter=TILTED))
    traffic(surface, askers(300))
    text = json.dumps(surface.ledger.state())
    again = Surface(served, surface.options, Ledger(json.loads(text)))
    assert again.recommend(PEOPLE[0]) == surface.recommend(PEOPLE[0]) and "person" not in text


def test_refusals(served):
    with pytest.raises(NotFound, match="fallback"):
        Surface(served).recommend("nobody")
    with pytest.raises(InvalidInput, match="no model"):
        Surface(GRAPH).recommend(PEOPLE[0])
    with pytest.raises(InvalidInput, match="finite"):
        Surface(GRAPH).rerank(PEOPLE[0], {"a": float("nan")})
    assert len(Surface(served).recommend(history=PEOPLE[:3], k=4)) == 4
