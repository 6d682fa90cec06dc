"""Figures that stand side by side are measured alike, and a remedy brings what it promises."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from evenlink import (
    Embedding,
    Graph,
    Hybrid,
    Policy,
    Recommender,
    Scoring,
    Surface,
    SurfaceOptions,
    fit,
)
from evenlink.audit import AuditOptions, LiveSetup, audit, check_lists, without_group
from evenlink.audit.remedies.failures import Failure, targets_for
from evenlink.audit.remedies.trainings import Retraining
from evenlink.generators import follower_network, marketplace, social_network
from evenlink.graph.live import LiveGraph
from evenlink.model.aims import Aims
from evenlink.model.method import parse_training
from evenlink.model.targets import MEASURES
from evenlink.targets.costs import HeldOutLists

PLAIN = Hybrid(fair=False)
WITH_TRIALS = {"systems": ["biased"], "splits": 1}


def makers():
    """One maker has most of the popular items, and users have no groups."""
    graph = marketplace(6000).with_only([])
    items = graph.sides[1]
    appeal = np.log(items.degrees) + np.random.default_rng(0).normal(size=len(items))
    labels = np.where(appeal > np.median(appeal), "big", "small").tolist()
    return graph.with_attributes({"maker": dict(zip(items.ids.names, labels, strict=True))}, "item")


def timed():
    graph = social_network(6000)
    times = 1.6e9 + np.random.default_rng(0).uniform(0, 3e7, graph.edge_count)
    return Graph.from_indices(graph.sides, *graph.edges(), {"time": times})


GRAPHS = {
    "timed": cache(timed),
    "follows": cache(lambda: follower_network(6000)),
    "people": cache(lambda: social_network(6000)),
    "tastes": cache(lambda: marketplace(20_000)),
    "makers": cache(makers),
}


@pytest.fixture
def uneased(monkeypatch):
    """On so small a graph, chance decides whether a default target is eased."""
    monkeypatch.setattr(HeldOutLists, "is_below_floor", lambda *_: False)


def judged(graph, training, policy=None, **options):
    return audit(fit(graph, training, policy=policy), graph, AuditOptions(**WITH_TRIALS | options))


@cache
def plain_audit(name):
    return judged(GRAPHS[name](), PLAIN)


def follow(graph, training, found, **options):
    """Applies each remedy as it stands, and holds a new audit to its figures. Gives their kinds."""
    kinds = []
    for remedy in found.remedies:
        assert (remedy.train is None) != (remedy.setting is None)
        if remedy.train:
            after = judged(graph, parse_training(remedy.train), **options, systems=["model"])
        else:
            limits = {name: options[name] for name in options.keys() - Scoring.model_fields.keys()}
            after = judged(graph, training, **limits, **remedy.setting, systems=["model"])
        fairness = after.judged.attributes[remedy.attribute]
        assert fairness.measure(remedy.measure) == remedy.expected
        assert fairness.verdicts[remedy.measure] == "no_disparity_found"
        assert after.judged.ndcg == remedy.ndcg
        assert after.scope.reads_groups == remedy.reads_groups
        kinds.append("train" if remedy.train else "+".join(remedy.setting))
    return kinds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "measure", "kinds"),
    [
        ("people", "segregation", {"train", "prior+balance"}),
        ("timed", "segregation", {"train", "prior+balance"}),
        ("follows", "segregation", {"train", "prior+balance"}),
        ("tastes", "list_gap", {"train"}),
        ("makers", "exposure_ratio", {"train", "prior+balance"}),
    ],
)
def test_a_plain_model_is_first_to_be_replaced_and_every_remedy_holds(name, measure, kinds):
    found = plain_audit(name)
    first = found.remedies[0]
    assert first.train and not first.reads_groups
    assert found.judged.attributes[first.attribute].verdicts[measure] == "disparity"
    assert found.remedy(first.attribute, measure).train
    assert any(first.text in finding for finding in found.findings)
    assert set(follow(GRAPHS[name](), PLAIN, found)) == kinds
    assert all(trial.blend == 0 for trial in found.trials), "it has only one prior"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["people", "tastes"])
def test_a_biased_scoring_is_first_to_be_undone(name):
    graph = GRAPHS[name]()
    found = judged(graph, Hybrid(), prior="biased")
    assert found.remedies[0].setting == {"prior": "oblivious"}
    assert set(follow(graph, Hybrid(), found, prior="biased")) == {"prior"}


@pytest.mark.slow
def test_a_training_is_given_the_audits_shares_and_its_stricter_limit():
    graph = GRAPHS["makers"]()
    limits = {"shares": {"maker": {"big": 0.7, "small": 0.3}}, "threshold": 0.95}
    found = judged(graph, Hybrid(seed=3), **limits)
    targets = {"shares": limits["shares"], "exposure_ratio": 0.95}
    assert found.remedies[0].train == {"method": "hybrid", "seed": 3, "targets": targets}
    assert "train" in follow(graph, Hybrid(seed=3), found, **limits)
    assert "big" not in without_group(found, "maker", "big").model_dump_json()


@pytest.mark.slow
def test_a_model_has_one_figure_as_the_audited_one_and_as_a_baseline():
    graph = GRAPHS["people"]()
    own = plain_audit("people").judged
    found = judged(graph, Hybrid(), systems=["plain", "biased"])
    biased = judged(graph, Hybrid(), systems=["model"], prior="biased").judged
    for name, alone in ("plain", own), ("biased", biased):
        beside = found.systems[name]
        assert beside.attributes["group"].evenness() == alone.attributes["group"].evenness()
        assert (beside.ndcg, beside.coverage) == (alone.ndcg, alone.coverage)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_target_and_the_quick_check_give_one_figure(name, monkeypatch):
    monkeypatch.setattr("evenlink.audit.verdicts.list_check._MOST_LISTS", 100)
    model = fit(GRAPHS[name]())
    ((attribute, check),) = check_lists(model).items()
    outcomes = model.report.targets[attribute]
    shown = [measure for measure, each in outcomes.items() if each.side != "item"]
    assert shown and check.lists < len(model.graph.sides[0])
    for measure in shown:
        found = check.measure(measure)
        assert found.low <= found.value == outcomes[measure].reached <= found.high
        standing = found.standing(MEASURES[measure].better, check.limits[measure])
        assert check.verdicts[measure] == standing


def test_trials_are_tested_on_every_split_that_the_model_is(whole_audit):
    (own,) = (each for each in whole_audit.trials if (each.blend, each.balance) == (0, None))
    (biased,) = (each for each in whole_audit.trials if (each.blend, each.balance) == (1, None))
    for trial, system in (own, whole_audit.judged), (biased, whole_audit.systems["biased"]):
        assert trial.ndcg == system.ndcg
        assert trial.attributes["group"] == system.attributes["group"].evenness()


def test_a_quality_ratio_from_fewer_splits_does_not_stand_beside_the_models(social):
    options = {"test_edges": None, "systems": ["biased"]}
    once = social.audit(**options, threshold=0.1)
    assert once.options.splits == 1 and once.systems["biased"].attributes["group"].quality_ratio
    often = social.audit(**options, threshold=once.judged.attributes["group"].quality_ratio.value)
    assert often.options.splits > 1 and often.judged.attributes["group"].quality_ratio
    for other in often.systems["biased"], *often.trials:
        assert other.attributes["group"].quality_ratio is None
        assert other.attributes["group"].verdict != "no_disparity_found"


def test_without_trials_a_training_is_still_offered_but_promises_nothing():
    found = judged(GRAPHS["people"](), Embedding(method="cne"), systems=["model"])
    assert found.remedies[0].train == {"method": "hybrid"}
    assert found.remedies[0].expected is None and "did not measure" in found.remedies[0].text


@pytest.mark.slow
def test_a_model_is_trained_again_as_it_was_only_if_the_groups_have_changed(uneased):
    graph = GRAPHS["makers"]()
    model = fit(graph)
    items = graph.sides[1]
    labels = np.where(items.degrees > np.median(items.degrees), "x", "y").tolist()
    makers = dict(zip(items.ids.names, labels, strict=True))
    options = AuditOptions(splits=1, systems=["model"])
    regrouped = audit(model, graph.with_attributes({"maker": makers}, "item"), options)
    assert regrouped.remedies[0].train == {"method": "hybrid"}
    assert model.report.targets["maker"]["exposure_ratio"].met
    table = regrouped.report().split("<h2>The model's targets")[1].split("</table>")[0]
    now = regrouped.judged.attributes["maker"].exposure_ratio.value
    assert f"{now:.3f}" in table and ">No<" in table and ">Yes<" not in table
    shortened = audit(model, graph, AuditOptions(splits=1, systems=["model"], k=1, threshold=0.9))
    assert shortened.verdict == "disparity" and not shortened.remedies
    assert "live_prices" in " ".join(shortened.findings)


def test_a_plain_model_is_its_own_baseline_unless_it_is_balanced():
    graph = GRAPHS["people"]()
    options = {"systems": ["plain", "biased"], "threshold": 0.1, "max_segregation": 1}
    own, *others = judged(graph, PLAIN, **options).systems.values()
    balanced, *beside = judged(graph, PLAIN, **options, balance="group").systems.values()
    for other in *others, *beside:
        assert other.ndcg == own.ndcg != balanced.ndcg
        assert other.attributes["group"].evenness() == own.attributes["group"].evenness()


def test_trainings_grow_harder_and_keep_the_models_other_options():
    graph = marketplace(2000, group_sizes=(2, 2, 2))
    failed = [Failure("group_2", "list_gap", 0.05)]
    kept = {"exposure_ratio": 0.95, "segregation": None}
    own = Hybrid(attributes=["group"], dimensions=8, targets=kept | {"list_gap": 0.3})
    retraining = Retraining(own, graph, Policy(), "members")
    train = retraining.mildest(failed)
    assert parse_training(train) == Hybrid(
        attributes=["group", "group_2"], dimensions=8, targets=kept
    )
    assert not retraining.is_own(train)
    assert Retraining(parse_training(train), graph, Policy(), "members").is_own(train)
    named = retraining.harder(train, failed)
    assert named["targets"] == kept | {"list_gap": 0.05}
    looking_up = retraining.harder(named, failed)
    assert looking_up == named | {"groups_at_serving": True}
    assert retraining.harder(looking_up, failed) is None


def test_no_training_is_proposed_that_would_be_refused(shop):
    shares = {"group": {"a": 0.5, "b": 0.5}}
    retraining = Retraining(PLAIN, shop.graph, Policy(targets={"shares": shares}), shares)
    assert retraining.mildest([Failure("group", "exposure_ratio", 0.8)])
    for name in "group+maker", "group+group_2":
        assert retraining.mildest([Failure(name, "exposure_ratio", 0.8)]) is None


@pytest.mark.slow
def test_a_new_policys_shares_replace_the_models_own_in_a_training():
    graph = GRAPHS["makers"]()
    model = fit(graph, Hybrid(targets={"shares": {"maker": {"big": 0.8, "small": 0.2}}}))
    policy = Policy(targets={"shares": {"maker": {"big": 0.4, "small": 0.6}}})
    found = audit(model, graph, AuditOptions(**WITH_TRIALS), policy=policy)
    assert found.trainings[0].train == {"method": "hybrid"}
    first = found.remedies[0]
    assert "shares" not in first.train.get("targets", {})
    after = judged(graph, parse_training(first.train), policy, systems=["model"])
    after = after.judged.attributes["maker"]
    assert (after.exposure_ratio, after.verdict) == (first.expected, "no_disparity_found")


@pytest.mark.slow
def test_an_audited_intersection_gets_a_training_that_names_it():
    graph = social_network(12_000, group_sizes=(2, 2))
    options = {"attributes": ["group+group_2"], "threshold": 0.9}
    found = judged(graph, PLAIN, **options)
    assert found.remedies[0].train["attributes"] == ["group", "group_2", "group+group_2"]
    assert "train" in follow(graph, PLAIN, found, **options)


def test_a_target_is_never_looser_than_a_limit_nor_one_that_a_training_refuses():
    failed = [
        Failure("a", "segregation", 0.417),
        Failure("b", "segregation", 0.3351),
        Failure("a", "exposure_ratio", 0.804),
        Failure("a", "impact_ratio", 1),
        Failure("a", "list_gap", 0),
    ]
    found = {"segregation": 0.33, "exposure_ratio": 0.81, "impact_ratio": 0.99, "list_gap": 0.01}
    assert targets_for(Aims(), failed) == found
    assert Hybrid(targets=found).aims.named() == set(found)
    stricter = Aims(policy=Policy(attributes={"c": {"segregation": 0.05, "list_gap": 0.02}}))
    assert targets_for(stricter, failed[:1]) == {"segregation": 0.05}


def shown_on(surface, setup=None):
    """An audit of four lists for each user, after as many that let the prices settle."""
    users = surface.graph.sides[0].ids().names * 4
    lists = [surface.recommend(user) for user in users * 2][len(users) :]
    rows = [
        {"request": f"r{number}", "node": user, "target": item, "rank": rank, "surface": "home"}
        for number, (user, entries) in enumerate(zip(users, lists, strict=True))
        for rank, (item, _) in enumerate(entries, 1)
    ]
    log = pa.Table.from_pylist(rows)
    return audit(None, surface.graph, impressions=log, surfaces={"home": surface}, live_setup=setup)


@pytest.mark.slow
def test_a_surfaces_own_impressions_get_the_setting_that_cures_them():
    recommender = Recommender(fit(GRAPHS["makers"](), Hybrid(targets={"exposure_ratio": 0.3})))
    found = shown_on(Surface(recommender, SurfaceOptions(live_prices=False)))
    (remedy,) = found.remedies
    assert (found.verdict, remedy.surface, remedy.train) == ("disparity", "home", None)
    assert "train" not in " ".join(found.findings)
    assert any(remedy.text in finding for finding in found.findings)
    cured = Surface(recommender, SurfaceOptions(**remedy.surface_change.options))
    assert shown_on(cured).verdict == "no_disparity_found"


@pytest.mark.slow
def test_the_impressions_of_a_plain_model_ask_for_a_fair_one_and_then_for_live_settings(uneased):
    graph = GRAPHS["makers"]()
    plain = Surface(Recommender(fit(graph, PLAIN), LiveGraph(graph)))
    setup = LiveSetup({"home": plain.live.model.options}, Scoring(blend=0.25), frozen=["home"])
    found = shown_on(plain, setup)
    train, setting = found.remedies
    assert train.text in found.findings[1] and setting.text in found.findings[2]
    assert "then holds" in setting.text and "then holds" not in train.text
    assert setting.setting == {"prior": "oblivious", "live_prices": True}
    fair = Surface(Recommender(fit(graph, parse_training(train.train))))
    assert shown_on(fair).verdict == "no_disparity_found"
