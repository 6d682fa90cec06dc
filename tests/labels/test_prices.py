"""Prices on estimated chances, and what a model and a surface claim of them."""

import numpy as np
import pytest

from evenlink import Hybrid, Policy, Recommender, Scoring, Surface, SurfaceOptions, fit
from evenlink.generators import follower_network, marketplace, social_network
from evenlink.graph.attributes import Attribute
from evenlink.graph.live import Change
from evenlink.labels.estimates import estimated_chances
from evenlink.labels.withheld import withheld_nodes
from evenlink.model.packing import pack_model, unpack_model
from tests.support.labels import as_chances, hiding, true_measures, with_groups

GRAPH = social_network(15_000)
TRUTH = GRAPH.sides[0].attributes["group"]
NAMES = GRAPH.sides[0].ids.names
EVERYONE = np.arange(len(NAMES), dtype=np.int32)
FEW = hiding(GRAPH)
KNOWN = FEW.sides[0].attributes["group"]
WITHHELD = withheld_nodes(KNOWN, NAMES.__getitem__)


@pytest.fixture(scope="module")
def model():
    return fit(FEW)


def lists_of(model):
    return Recommender(model).lists(0, EVERYONE, 10).nodes


def test_a_quarter_of_numbered_ids_is_withheld_in_no_pattern():
    withheld = withheld_nodes(Attribute(("a",), np.zeros(40_000, np.int32)), str)
    for step in 2, 3, 4, 10, 16:
        assert abs(withheld[::step].mean() - 0.25) < 0.025
    assert abs((withheld[1:] & withheld[:-1]).mean() - 1 / 16) < 0.01


def test_estimates_are_calibrated_and_made_only_where_they_gain():
    rng = np.random.default_rng(0)
    chances = estimated_chances(FEW, 0, KNOWN, rng)[KNOWN.codes < 0]
    is_right = chances.argmax(axis=1) == TRUTH.codes[KNOWN.codes < 0]
    assert is_right.mean() > 0.8
    assert abs(is_right.mean() - chances.max(axis=1).mean()) < 0.05
    unrelated = KNOWN.among(rng.permutation(len(NAMES)))
    assert estimated_chances(FEW, 0, unrelated, rng) is None


def test_lists_are_even_for_the_true_groups_and_the_summary_holds_them(model):
    truth = true_measures(TRUTH, EVERYONE, lists_of(model))
    assert abs(truth["segregation"]) < 0.15
    assert model.report.estimated == ["group"]
    for name, outcome in model.report.targets["group"].items():
        assert outcome.low <= truth[name] <= outcome.high
    ratio = model.report.targets["group"]["exposure_ratio"]
    assert ratio.low < ratio.asked < ratio.fitted
    assert ratio.met is None


def test_a_policy_forbids_estimates_and_the_summary_says_what_that_leaves():
    model = fit(FEW, Hybrid(targets={"segregation": 0.1}), policy=Policy(estimate_groups=False))
    unlabelled = np.flatnonzero(KNOWN.codes < 0)
    assert len({str(model.describe(0, node)["estimated_groups"]) for node in unlabelled}) == 1
    assert model.report.estimated == []
    truth = true_measures(TRUTH, EVERYONE, lists_of(model))["segregation"]
    outcome = model.report.targets["group"]["segregation"]
    assert truth > 0.2
    assert outcome.low <= truth <= outcome.high
    assert not outcome.met
    assert ("group", "segregation") in model.missed_targets()


def test_a_fully_labelled_graph_gets_no_estimates_and_no_interval():
    model = fit(social_network(2000))
    assert model.estimated_groups(0) is None
    assert model.report.targets["group"]["segregation"].low is None


@pytest.mark.parametrize("scoring", [Scoring(), Scoring(prior="biased")])
def test_a_withheld_label_changes_no_list(model, scoring):
    recommender = Recommender(model)
    recommender.change([recommender.graph.pair("edge", "new-8", NAMES[0], True)])
    assert withheld_nodes(TRUTH.among(slice(1)), lambda _: "new-8").all()
    before = recommender.lists(0, np.arange(len(NAMES) + 1), 10, scoring)
    withheld = [NAMES[node] for node in np.flatnonzero(WITHHELD)]
    recommender.change(Change("label", 0, node, "group", "b") for node in [*withheld, "new-8"])
    after = recommender.lists(0, np.arange(len(NAMES) + 1), 10, scoring)
    np.testing.assert_array_equal(before.nodes, after.nodes)


def test_a_model_that_looks_groups_up_prices_a_new_label_at_once():
    recommender = Recommender(fit(FEW, Hybrid(groups_at_serving=True), report=False))
    is_usable = ~withheld_nodes(TRUTH, NAMES.__getitem__)
    node = np.flatnonzero((KNOWN.codes < 0) & is_usable)[:1]
    scores = []
    for label in TRUTH.labels:
        recommender.change([Change("label", 0, NAMES[node[0]], "group", label)])
        scores.append(recommender.score_table(0, node, EVERYONE))
    assert not np.allclose(*scores)


def test_an_estimate_is_no_label_is_stored_and_goes_with_its_node(model):
    node = int(np.flatnonzero(KNOWN.codes < 0)[-1])
    np.testing.assert_array_equal(model.graph.sides[0].attributes["group"].codes, KNOWN.codes)
    estimate = model.describe(0, node)["estimated_groups"]
    assert sum(estimate["group"].values()) == pytest.approx(1, abs=0.002)
    stored = unpack_model(pack_model(model))
    np.testing.assert_array_equal(lists_of(stored), lists_of(model))

    rest = stored.restricted([np.delete(EVERYONE, 0)])
    assert rest.describe(0, node - 1)["estimated_groups"] == estimate
    np.testing.assert_array_equal(rest.rows[0]["classes"], model.rows[0]["classes"][1:])


def test_erasing_a_whole_group_leaves_a_model_that_serves(model):
    rest = model.restricted([np.flatnonzero(KNOWN.codes != 0)])
    assert rest.estimated_groups(0).mixtures.shape[1] == 2
    surface = Surface(Recommender(rest))
    assert len(surface.recommend(rest.graph.sides[0].ids.name(0))) == 10


@pytest.mark.slow
@pytest.mark.parametrize("looks_up", [False, True])
def test_live_prices_reach_the_unlabelled_and_claim_by_withheld_labels(looks_up):
    model = fit(FEW, Hybrid(targets={"segregation": 0.5}, groups_at_serving=looks_up))
    surface = Surface(Recommender(model), SurfaceOptions(k=3, targets={"segregation": 0.1}))
    owners = np.random.default_rng(0).choice(EVERYONE, 5000)
    index = GRAPH.sides[0].ids.index
    lists = np.array([[index[v] for v, _ in surface.recommend(NAMES[u])] for u in owners])
    assert true_measures(TRUTH, EVERYONE, lists_of(model))["segregation"] > 0.3
    truth = true_measures(TRUTH, owners[1000:], lists[1000:])
    assert abs(truth["segregation"]) < 0.17
    for name, reached in surface.targets()["group"].items():
        assert reached.low <= truth[name] <= reached.high
        assert reached.met is None or truth[name] <= 0.1


def test_a_surface_that_had_all_of_a_few_labels_claims_nothing():
    surface = Surface(FEW, SurfaceOptions(targets={"exposure_ratio": 0.7}))
    rng = np.random.default_rng(0)
    for _ in range(600):
        surface.rerank("guest", {NAMES[v]: rng.random() for v in rng.choice(EVERYONE, 20)})
    reached = surface.targets()["group"]["exposure_ratio"]
    assert reached.reached > 0.7
    assert reached.met is None


def test_a_list_gap_is_claimed_by_the_withheld_owners():
    model = fit(hiding(marketplace(30_000), 0.5))
    outcome = model.report.targets["group"]["list_gap"]
    assert outcome.fitted <= outcome.asked < outcome.high
    assert not outcome.met
    surface = Surface(Recommender(model))
    for user in model.graph.sides[0].ids.names:
        surface.recommend(user)
    reached = surface.targets()["group"]["list_gap"]
    assert reached.high > reached.asked
    assert not reached.met


def test_prices_go_by_given_chances():
    chances = as_chances(TRUTH, np.random.default_rng(0), apart=3)
    model = fit(with_groups(GRAPH, chances))
    truth = true_measures(TRUTH, EVERYONE, lists_of(model))["segregation"]
    plain = true_measures(TRUTH, EVERYONE, lists_of(fit(GRAPH, Hybrid(fair=False))))["segregation"]
    outcome = model.report.targets["group"]["segregation"]
    assert abs(truth) < plain / 2
    assert outcome.low <= truth <= outcome.high
    assert model.report.estimated == []


def test_a_directed_graph_gets_estimates_and_an_impact_ratio():
    model = fit(hiding(follower_network(10_000)), Hybrid(targets={"impact_ratio": 0.8}))
    outcome = model.report.targets["group"]["impact_ratio"]
    assert model.report.estimated == ["group"]
    assert outcome.low < outcome.reached <= outcome.high
