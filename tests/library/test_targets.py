"""Lists are fitted to their targets, and a model says truly what it reached."""

import numpy as np
import pytest

from evenlink import Embedding, Graph, Hybrid, Recommender, Scoring, Targets, fit, metrics
from evenlink.errors import InvalidInput
from evenlink.generators import marketplace, social_network
from evenlink.graph.live import LiveGraph
from evenlink.model.method import parse_training
from evenlink.targets import fit as fitting


@pytest.fixture(scope="module")
def people():
    """Two attributes, of which one decides whom people link to, and the other how often."""
    graph = social_network(15_000)
    side = graph.sides[0]
    noisy = side.degrees * np.random.default_rng(0).lognormal(0, 0.7, len(side))
    ranks = np.where(noisy > np.median(noisy), "senior", "junior")
    groups = map(side.attributes["group"].label, range(len(side)))
    values = {"group": groups, "rank": ranks}
    return graph.with_attributes(
        {a: dict(zip(side.ids.names, v, strict=True)) for a, v in values.items()}
    )


@pytest.fixture(scope="module")
def even(people):
    return fit(people)


def measured(recommender, name, side=0, nodes=None, scoring=Scoring()):  # noqa: B008
    """The exposure ratio, and the table of places."""
    graph = recommender.graph
    nodes = np.arange(graph.sides[side].count) if nodes is None else nodes
    lists = recommender.lists(side, nodes, 10, scoring).nodes
    listed = graph.sides[graph.other_side(side)].attributes[name]
    weights = np.broadcast_to(1 / np.log2(np.arange(10) + 2), lists.shape)
    each = np.bincount(listed.group_of[lists].ravel(), weights.ravel(), listed.count)
    each = each[listed.sizes >= 30] / listed.sizes[listed.sizes >= 30]
    listing = graph.sides[side].attributes.get(name)
    return each.min() / each.max(), listing and metrics.place_table(nodes, lists, listing, listed)


def test_every_attribute_meets_the_defaults_and_the_report_is_true(people, even):
    plain = Recommender(fit(people, Hybrid(fair=False)), LiveGraph(people))
    assert (
        measured(plain, "rank")[0] < 0.5 and metrics.segregation(measured(plain, "group")[1]) > 0.5
    )
    for name, outcomes in even.report.targets.items():
        ratio, table = measured(Recommender(even), name)
        assert (
            outcomes["exposure_ratio"].reached == pytest.approx(ratio, abs=0.002) and ratio >= 0.9
        )
        assert outcomes["segregation"].reached == pytest.approx(
            metrics.segregation(table), abs=0.002
        )
    assert abs(even.report.targets["group"]["segregation"].reached) <= 0.1
    assert 0 < even.report.cost.ndcg < even.report.cost.plain_ndcg
    assert [row.label for row in even.report.group_costs["rank"]] == ["junior", "senior"]
    curve = even.report.trade_offs["exposure_ratio"]
    assert curve[0].reached < 0.5 and curve[0].ndcg > curve[-1].ndcg


def test_no_target_applies_under_the_biased_prior(people, even):
    free, biased = fit(people, Hybrid(targets={})), Scoring(prior="biased")
    lists = (Recommender(model).lists(0, np.arange(200), 10, biased) for model in (even, free))
    np.testing.assert_array_equal(*(each.nodes for each in lists))
    assert free.report is None


def scores_follow_labels(model, name):
    """Whether scores change when the labels of this attribute alone are dealt out anew."""
    graph = model.graph
    side = graph.sides[0]

    def scores(order):
        rows = {each: range(len(side)) for each in side.attributes} | {name: order}
        labels = {
            each: dict(zip(side.ids.names, map(attribute.label, rows[each]), strict=True))
            for each, attribute in side.attributes.items()
        }
        served = Recommender(model, LiveGraph(graph.with_attributes(labels)))
        return served.score_table(0, np.arange(50), np.arange(len(graph.sides[-1])))

    as_trained = scores(range(len(side)))
    listed = np.arange(len(graph.sides[-1]))
    assert np.array_equal(as_trained, Recommender(model).score_table(0, np.arange(50), listed))
    return not np.array_equal(as_trained, scores(np.random.default_rng(0).permutation(len(side))))


def test_only_groups_at_serving_looks_groups_up(people, even):
    priced = fit(people, Hybrid(groups_at_serving=True, targets={"impact_ratio": 0.96}))
    for name in "group", "rank":
        assert not scores_follow_labels(even, name)
        assert scores_follow_labels(priced, name)
        assert priced.report.targets[name]["impact_ratio"].met


@pytest.mark.parametrize("looks_up", [False, True])
def test_the_prices_of_a_list_gap_look_groups_up_only_if_asked(looks_up):
    targets = {"exposure_ratio": None, "list_gap": 0.01}
    model = fit(marketplace(8000), Hybrid(groups_at_serving=looks_up, targets=targets))
    assert model.report.trade_offs.keys() == {"list_gap"}
    assert scores_follow_labels(model, "group") == looks_up


def test_prices_from_a_sample_hold_for_all_and_for_newcomers(people, monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_LISTS", (500, 500))
    monkeypatch.setattr(fitting, "_SAMPLES", (500, 500))
    late = np.arange(len(people.sides[0])) % 6 == 0
    model = fit(people.subgraph([np.flatnonzero(~late)]))
    served = Recommender(model, LiveGraph(people))
    assert measured(served, "rank")[0] > 0.8
    assert abs(metrics.segregation(measured(served, "group", nodes=np.flatnonzero(late))[1])) < 0.2


@pytest.mark.parametrize("sampled", [False, True])
def test_users_groups_get_the_same_items_and_their_share_of_items_lists(monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr(fitting, "_MOST_LISTS", (600, 4000))
        monkeypatch.setattr(fitting, "_SAMPLES", (600, 4000))
    graph = marketplace(40_000)
    codes, everyone = graph.sides[0].attributes["group"].codes, np.arange(len(graph.sides[0]))

    def gap(model):
        lists = Recommender(model).lists(0, everyone, 10).nodes
        return metrics.list_gaps(lists, codes, 2, np.random.default_rng(0)).max()

    model = fit(graph)
    assert gap(model) < 0.05 < 0.12 < gap(fit(graph, Hybrid(fair=False)))
    outcome = model.report.targets["group"]["exposure_ratio"]
    assert outcome.side == "item" and outcome.met
    assert outcome.reached == pytest.approx(
        measured(Recommender(model), "group", side=1)[0], abs=0.002
    )


def test_stated_shares_and_another_method(people):
    shares = {"rank": {"junior": 0.7, "senior": 0.3}}
    model = fit(people, Embedding(targets={"exposure_ratio": 0.95, "shares": shares}))
    places = measured(Recommender(model), "rank")[1].sum(axis=0)
    assert places[0] / places.sum() == pytest.approx(0.7, abs=0.015)
    assert model.report.cost.ndcg < model.report.cost.plain_ndcg
    with pytest.raises(InvalidInput, match="no group 'boss'"):
        fit(people, Hybrid(targets={"shares": {"rank": {"boss": 0.5}}}))


def test_a_default_target_stops_where_a_named_one_does_not():
    """Twenty groups that never mix, which the embedding of DeBayes still keeps apart."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(12, size=(6000, 2)) * 120 + rng.integers(120, size=(6000, 1))
    groups = {node: str(node % 20) for node in range(1440)}
    graph = Graph.from_edges(pairs.tolist()).with_attributes({"g": groups})
    default, named = (
        fit(graph, Hybrid(targets=each)).report for each in (None, {"segregation": 0.1})
    )
    assert named.targets["g"]["segregation"].met and not default.targets["g"]["segregation"].met
    assert default.cost.ndcg > named.cost.ndcg


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, {"exposure_ratio": 0.9, "segregation": 0.1, "list_gap": 0.05}),
        ({}, {}),
        ({"segregation": None, "list_gap": 0.2}, {"exposure_ratio": 0.9, "list_gap": 0.2}),
    ],
)
def test_targets_mean_the_same_once_stored(given, expected):
    stored = Hybrid(targets=given if given is None else Targets(**given)).model_dump(mode="json")
    assert parse_training(stored).aims.limits() == expected


@pytest.mark.parametrize(
    ("targets", "weakened"),
    [
        ({"exposure_ratio": 0.95, "segregation": 0.05, "list_gap": 0.05}, False),
        ({"exposure_ratio": 0.85}, True),
        ({"segregation": 0.2}, True),
        ({"list_gap": None}, True),
    ],
)
def test_each_target_is_looser_in_its_own_direction(targets, weakened):
    assert Hybrid(targets=targets).is_weaker_than(None) == weakened
