"""Audits where labels are few, were asked for, or are only chances."""

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.few_labels import World, and_asked, at_random, simulated
from evenlink import Policy, Recommender, fit, metrics, wanted_labels
from evenlink.audit import AuditOptions, audit
from evenlink.audit.measures import measure_named
from evenlink.audit.verdicts.assessment import verdict_on
from evenlink.errors import InvalidInput
from evenlink.generators import marketplace, social_network
from evenlink.graph.attributes import Attribute, NodeTable
from evenlink.graph.live import LiveGraph
from evenlink.labels.everyone import Span
from evenlink.labels.rounding import unrounded
from evenlink.labels.withheld import withheld_nodes
from evenlink.readers import ImpressionLog
from tests.support.labels import as_chances, hiding, true_measures, with_groups

PASS = "no_disparity_found"
GRAPH = social_network(15_000)
TRUTH = GRAPH.sides[0].attributes["group"]
NAMES = GRAPH.sides[0].ids.names
EVERYONE = np.arange(len(NAMES), dtype=np.int32)
FEW = hiding(GRAPH)


def estimate(name, world, groups):
    return measure_named(name)(world.evidence(groups)).estimate(30)


@pytest.mark.parametrize("measure", ["exposure_ratio", "segregation"])
@pytest.mark.parametrize("case", ["30% at random", "And 5% as asked for", "Calibrated chances"])
def test_intervals_hold_the_truth_and_seldom_pass_a_disparity(case, measure):
    rates = simulated(case, measure, nodes=2000, runs=20)
    assert rates.covered >= 0.9
    assert rates.false_passes <= 0.05


def test_labels_that_were_asked_for_narrow_the_interval_and_do_not_move_it():
    """Most of the most shown are of the first group, so as a random sample they would mislead."""
    rng = np.random.default_rng(0)
    world = World.draw(rng, 20_000, less=0.5)
    truth = estimate("exposure_ratio", world, world.truth).value
    random, asked = (
        estimate("exposure_ratio", world, label(world, rng)) for label in (at_random, and_asked)
    )
    assert asked.low <= truth <= asked.high
    assert asked.high - asked.low < (random.high - random.low) / 2


def test_as_many_labels_as_an_audit_asks_for_narrow_it_as_far_as_needed():
    rng = np.random.default_rng(1)
    world = World.draw(rng, 4000)
    groups = at_random(world, rng)
    before = verdict_on(world.evidence(groups), had_labels=False)
    assert before.verdicts["exposure_ratio"] == "insufficient_data"
    assert 0 < before.labels_wanted < 1000

    known = groups.codes >= 0
    places = np.bincount(world.lists.ravel(), minlength=len(known))
    known[np.argsort(-places * ~known)[: before.labels_wanted]] = True
    after = estimate("exposure_ratio", world, world.truth.only(known))
    assert after.value - after.low <= 1.2 * abs(before.exposure_ratio.value - 0.8)


def test_the_interval_for_chances_spans_weighting_and_regression():
    world = World.draw(np.random.default_rng(0), 20_000, less=0.5)
    chances = world.chances().weights().astype(float)
    weights = np.tile(metrics.place_weights(10), len(chances))
    places = np.bincount(world.lists.ravel(), weights, len(chances))
    weighted = places @ chances / chances.sum(axis=0)
    regressed = np.linalg.lstsq(chances, places)[0]
    found = estimate("exposure_ratio", world, world.chances())
    assert found.value == pytest.approx(regressed[1] / regressed[0])
    assert found.low < found.value < 0.6 < 0.75 < weighted[1] / weighted[0] < found.high


def test_chances_that_are_the_same_for_all_decide_nothing():
    world = World.draw(np.random.default_rng(0), 2000, less=0.3)
    fairness = verdict_on(world.evidence(world.chances(0)), had_labels=False)
    assert set(fairness.verdicts.values()) == {"insufficient_data"}


def test_rounding_is_undone_for_a_ratio_of_owners_means():
    chances = World.draw(np.random.default_rng(0), 20_000).chances()
    expected = chances.weights() @ [1.0, 0.6]
    first, second = (expected[chances.codes == group].mean() for group in (0, 1))
    found = unrounded(Span(*[second / first] * 3), chances, metrics.Better.HIGHER)
    assert 0.5 < found.low <= 0.6 < 0.75 < found.value < found.high


def test_short_lists_for_a_group_that_is_known_by_chances_do_not_pass():
    graph = marketplace(60_000)
    users, items = (side.ids.names for side in graph.sides)
    truth = graph.sides[0].attributes["group"]
    lists = {user: items[: 10 - 3 * code] for user, code in zip(users, truth.codes, strict=True)}
    found = audit(
        None,
        with_groups(graph, as_chances(truth, np.random.default_rng(1))),
        AuditOptions(lists=lists),
    )
    fairness = found.judged.attributes["group"]
    assert fairness.fullness_ratio.low <= 0.7 < 0.8 < fairness.fullness_ratio.value
    assert fairness.verdicts["fullness_ratio"] != PASS
    assert any("assumes that the chances are calibrated" in each for each in found.findings)
    assert "as estimated for everyone" in found.report()


@pytest.fixture(scope="module")
def model():
    return fit(FEW)


def test_a_model_that_withholds_labels_is_judged_as_its_summary_is(model):
    found = audit(model, options=AuditOptions(systems=["model"], splits=1))
    fairness = found.judged.attributes["group"]
    for name, outcome in model.report.targets["group"].items():
        measure = fairness.measure(name)
        assert (measure.value, measure.low) == pytest.approx((outcome.reached, outcome.low))
        assert fairness.withheld.measure(name) == measure
    assert fairness.verdicts["segregation"] == PASS
    assert any("more labels would decide" in each for each in found.findings)


@pytest.mark.parametrize(
    ("used", "reranked", "vouched", "passes"),
    [
        ("[]", False, False, True),
        ('[[0,"other"]]', False, False, True),
        ('[[0,"group"]]', False, True, False),
        ("[]", True, False, False),
        ("[]", True, True, True),
        (None, False, False, False),
    ],
)
def test_recorded_lists_pass_only_on_labels_that_they_were_made_without(
    used, reranked, vouched, passes
):
    owners = np.repeat(EVERYONE, 20)
    targets = np.random.default_rng(0).permutation(owners)
    columns = {"request": np.arange(len(owners)), "rank": np.ones(len(owners), np.int32)}
    columns |= {"node": np.take(NAMES, owners), "target": np.take(NAMES, targets)}
    columns |= {"values_used": pa.array([used] * len(owners), pa.string())}
    log = ImpressionLog(pa.table(columns | {"reranked": [reranked] * len(owners)}))
    options = AuditOptions(impressions={}, labels_withheld=vouched, max_segregation=0.5)
    found = audit(None, hiding(GRAPH, 0.7), options, impressions=log)
    assert (found.verdict == PASS) == passes


def test_lists_that_are_even_only_where_labels_were_used_do_not_pass():
    graph = hiding(GRAPH, 0.7)
    known = graph.sides[0].attributes["group"]
    is_used = (known.codes >= 0) & ~withheld_nodes(known, NAMES.__getitem__)
    targets = np.repeat(EVERYONE, np.where(is_used, 10, np.where(TRUTH.codes, 2, 20)))
    owners = np.random.default_rng(0).choice(EVERYONE, len(targets))
    columns = {"request": np.arange(len(owners)), "rank": np.ones(len(owners), np.int32)}
    columns |= {"node": np.take(NAMES, owners), "target": np.take(NAMES, targets)}
    log = ImpressionLog(pa.table(columns | {"values_used": ["[]"] * len(owners)}))
    fairness = audit(None, graph, impressions=log).judged.attributes["group"]
    truth = true_measures(TRUTH, owners, targets[:, None])["exposure_ratio"]
    assert fairness.exposure_ratio.low <= truth <= fairness.exposure_ratio.high < 0.8


def test_the_wanted_are_the_most_shown_of_the_unlabelled(model):
    recommender = Recommender(model)
    lists = recommender.lists(0, EVERYONE, 10).nodes
    places = np.bincount(lists.ravel(), np.tile(metrics.place_weights(10), len(lists)), len(lists))
    unlabelled = places[FEW.sides[0].attributes["group"].codes < 0]
    wanted = wanted_labels(recommender, "group", 25)
    assert [share for _, share in wanted] == pytest.approx(
        np.sort(unlabelled)[:-26:-1] / places.sum()
    )
    assert [places[NAMES.index(node)] / places.sum() for node, _ in wanted] == pytest.approx(
        [s for _, s in wanted]
    )
    assert len(wanted_labels(recommender, "group", 10_000)) == len(unlabelled)
    assert wanted_labels(LiveGraph(GRAPH), "group") == []


def test_users_who_are_never_listed_are_wanted_alike():
    graph = LiveGraph(hiding(marketplace(2000)))
    assert {share for _, share in wanted_labels(graph, "group", 5)} == {1 / graph.sides[0].count}
    with pytest.raises(InvalidInput, match="check `side`"):
        wanted_labels(graph, "group", side="item")


@pytest.mark.parametrize("named", [{}, {"group+group_2": {}}], ids=["unnamed", "named"])
@pytest.mark.parametrize("as_chance", [False, True], ids=["few labels", "chances"])
def test_an_uncertain_attribute_is_intersected_with_another(named, as_chance):
    graph = social_network(4000, group_sizes=(2, 3))
    people = graph.sides[0]
    own = people.attributes["group"]
    uncertain = own.only(np.arange(len(people)) % 2 == 0)
    if as_chance:
        uncertain = Attribute.of_chances(own.labels, 0.1 + 0.8 * own.weights())
    graph = graph.with_attributes(NodeTable(people.ids, {**people.attributes, "group": uncertain}))
    model = fit(graph, policy=Policy(attributes=named))
    found = audit(model, graph, AuditOptions(splits=1, systems=["model"]))
    assert set(found.judged.attributes) == {"group", "group_2", *named}
    assert found.judged.attributes["group"].withheld.exposure_ratio.low < 1
