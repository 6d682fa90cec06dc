"""Audits of a model, on splits and on given test edges."""

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from evenlink import Embedding, Graph, Hybrid, Recommender, fit, metrics
from evenlink.audit import (
    Audit,
    AuditOptions,
    audit,
    check,
    check_lists,
    without_group,
)
from evenlink.audit.remedies.cures import remedies
from evenlink.audit.report.findings import findings
from evenlink.audit.wording import number
from evenlink.compute import threads
from evenlink.errors import InvalidInput
from evenlink.graph.live import Change, LiveGraph
from tests.support.graphs import named_edges, tiny_graphs


def test_splits_refit_and_compare_every_system(whole_audit, social):
    auc = {name: system.auc.value for name, system in whole_audit.systems.items()}
    assert list(auc) == ["model", "biased", "cne", "popularity", "random"]
    assert min(auc["biased"], auc["cne"]) > auc["popularity"] > 0.55 > auc["random"] > 0.45
    assert auc["model"] < social.audit().judged.auc.high, "training edges leaked"
    fairness = {name: system.attributes["group"] for name, system in whole_audit.systems.items()}
    assert fairness["biased"].verdicts["segregation"] == "disparity"
    assert fairness["random"].verdicts["segregation"] == "no_disparity_found"
    assert fairness["cne"].rb_linear.value > fairness["model"].rb_linear.value
    both = whole_audit.judged.attributes["group+group_2"].groups
    assert [row.label for row in both] == [*(f"{x} + {y}" for x in "ab" for y in "abc"), None]


def test_the_verdict_is_about_the_lists_that_the_model_itself_serves(whole_audit, social):
    groups = social.graph.sides[0].attributes["group"]
    nodes = np.arange(len(groups.codes))
    lists = Recommender(social.model).lists(0, nodes, 10).nodes
    served = metrics.segregation(metrics.place_table(nodes, lists, groups, groups))
    assert whole_audit.judged.attributes["group"].segregation.value == pytest.approx(served)


def test_a_sample_of_lists_gives_the_same_figures_whatever_else_is_measured(social):
    alone, with_trials = (
        social.audit(max_lists=200, systems=[system]).judged.attributes["group"]
        for system in ("model", "biased")
    )
    assert not alone.segregation.exact
    assert alone == with_trials


def test_further_splits_are_taken_only_while_quality_is_undecided(social):
    def run(**options):
        return social.audit(test_edges=None, **options)

    clear = run(threshold=0.1)
    assert clear.options.splits == 1
    close = clear.judged.attributes["group"].quality_ratio.value
    once, often = run(threshold=close, splits=1), run(threshold=close)
    assert "splits=5" in " ".join(once.findings) and often.options.splits > 1
    wide, narrow = (each.judged.attributes["group"].groups[0].ndcg for each in (once, often))
    assert narrow.high - narrow.low < 0.95 * (wide.high - wide.low)


def test_a_graph_with_times_is_split_by_time(shop):
    graph = shop.graph
    times = np.random.default_rng(0).random(graph.edge_count)
    timed = Graph.from_indices(graph.sides, *graph.edges(), {"time": times})
    options = {"test_edges": None, "splits": 1}
    assert shop.audit(timed, **options).options.split == "time"
    assert shop.audit(timed, **options, split="random").options.split == "random"
    assert shop.audit(**options).options.split == "random"
    with pytest.raises(InvalidInput, match="no times"):
        shop.audit(**options, split="time")


def test_the_blend_trials_run_from_one_prior_to_the_other(social):
    found = social.audit(systems=["biased"])
    ends = {trial.blend: trial for trial in found.trials if trial.balance is None}
    for blend, name in (0, "model"), (1, "biased"):
        system = found.systems[name]
        assert ends[blend].ndcg == system.ndcg
        assert ends[blend].attributes["group"] == system.attributes["group"].evenness()


def test_a_remedy_is_measured_and_says_what_it_costs_the_worst_served(social):
    limits = {"threshold": 0.3, "systems": ["biased"]}
    found = social.audit(prior="biased", **limits)
    assert found.verdict == "disparity" and "their own group" in found.findings[0]
    (remedy,) = found.remedies
    assert found.findings[1] == f"group: {remedy.text}"
    mended = social.audit(**remedy.setting, **limits).judged.attributes["group"]
    assert mended.verdicts["segregation"] == "no_disparity_found"
    poorest = min((row for row in mended.groups if row.label), key=lambda row: row.ndcg.value)
    assert f"“{poorest.label}” of group, from " in remedy.text
    assert f"to {poorest.ndcg.value:.3f}." in remedy.text
    assert any("some laws forbid" in finding for finding in found.findings)


def test_a_setting_that_makes_another_disparity_is_no_cure(social):
    found = social.audit(prior="biased", threshold=0.3, systems=["biased"])
    for trial in found.trials:
        trial.harms = [("group", "quality_ratio")]
    found.remedies = remedies(found)
    assert not found.remedies
    assert "nothing that was tried is a cure" in findings(found)[1]
    assert "leaves the quality ratio of group worse" in findings(found)[1]

    harmed = {t.blend: t.harms for t in social.audit(systems=["biased"]).trials if not t.balance}
    assert ("group", "segregation") in harmed[1] and not harmed[0]


def test_an_audit_names_no_node_and_survives_storage(whole_audit):
    stored = whole_audit.model_dump_json()
    assert "person-" not in stored
    assert Audit.model_validate_json(stored) == whole_audit


def test_threads_change_nothing(shop):
    found = []
    for count in 1, 3:
        with threads.using(count):
            found.append(shop.audit(test_edges=None, splits=1, systems=["cne"], attributes=None))
    assert found[0] == found[1]


def test_todays_attributes_are_audited_even_if_the_model_never_had_them(social):
    names = social.graph.sides[0].ids.names
    shift = {name: "night" if i < 3 else "day" for i, name in enumerate(names)}
    now = social.graph.with_attributes({"shift": shift, "same": dict.fromkeys(names, "x")})
    found = social.audit(LiveGraph(now), attributes=None)
    assert found.verdict == "insufficient_data" and found.scope.unprotected == ["shift"]
    night = found.judged.attributes["shift"].groups[1]
    assert (night.label, night.nodes, night.small, night.ndcg) == ("night", 3, True, None)
    assert found.judged.attributes["same"].impact_ratio is None
    assert any(text.startswith("same: it has fewer than two groups") for text in found.findings)
    with pytest.raises(InvalidInput, match="fewer than two groups"):
        social.audit(LiveGraph(now), attributes=["same"])


def test_hidden_nodes_and_blocked_pairs_leave_the_lists(shop):
    hiding, blocking = LiveGraph(shop.graph), LiveGraph(shop.graph)
    hiding.apply(Change.of("hidden", item, side=1) for item in shop.graph.sides[1].ids.names)
    blocking.apply(blocking.pair("block", *edge, True) for edge in shop.edges)
    assert shop.audit().judged.ndcg.value > 0
    assert shop.audit(blocking).judged.ndcg is None, "no list could hold a test edge"
    assert shop.audit(hiding, attributes=["group", "maker"]).verdict == "insufficient_data"


def test_items_with_properties_alone_count_in_their_groups_exposure(shop):
    items = [*shop.graph.sides[1].ids.names, *(f"new-{i}" for i in range(40))]
    makers = {
        item: "new" if item.startswith("new") else "xy"[i % 2] for i, item in enumerate(items)
    }
    graph = shop.graph.with_only([]).with_attributes({"maker": makers}, "item")
    graph = graph.with_catalog({"aisle": {item: f"a{i % 5}" for i, item in enumerate(items)}})
    options = AuditOptions(systems=["model"], splits=1)
    plain = audit(fit(graph, Hybrid(fair=False)), graph, options).judged.attributes["maker"]
    (new,) = (row for row in plain.groups if row.label == "new")
    assert (new.nodes, new.small) == (40, False) and new.exposure is not None
    embedded = audit(fit(graph, Embedding()), graph, options).judged.attributes["maker"]
    assert [row.label for row in embedded.groups] == ["x", "y"]


def test_a_finding_points_to_the_direction_that_lists_people(shop):
    assert any("side=item" in finding for finding in shop.audit().findings)
    assert not any("side=" in finding for finding in shop.audit(side="item").findings)


def test_sampled_lists_still_reach_a_small_group(social):
    names = social.graph.sides[0].ids.names
    rare = {name: "rare" if i % 10 == 0 else "common" for i, name in enumerate(names)}
    now = LiveGraph(social.graph.with_attributes({"kind": rare}))
    exact = social.audit(now, attributes=["kind"]).judged
    found = social.audit(now, attributes=["kind"], max_lists=100)
    assert found.scope.lists < len(names) / 2
    common, rare = found.judged.attributes["kind"].groups
    assert rare.lists == rare.nodes and common.lists < common.nodes
    assert found.judged.ndcg.low < exact.ndcg.value < found.judged.ndcg.high
    assert found.judged.coverage.value < exact.coverage.value < found.judged.coverage.high


def test_test_edges_that_the_model_trained_on_are_refused(case):
    source, target = named_edges(case.graph)[0]
    seen = (target, source) if case.graph.kind == "unipartite" else (source, target)
    options = AuditOptions(test_edges=[*case.edges[:2], seen])
    with pytest.raises(InvalidInput, match=r"1 of the 3 .* number 3") as refusal:
        check(options, LiveGraph(case.graph), case.model)
    assert refusal.value.field == "test_edges" and source not in str(refusal.value)
    with pytest.raises(InvalidInput, match="trained on"):
        audit(case.model, options=options)


def test_unusable_test_edges_are_counted_and_change_nothing(social):
    node = social.edges[0][0]
    found = social.audit(test_edges=[*social.edges, social.edges[0], (node, node), (node, "new")])
    assert found.scope.skipped == {"test_edges": 3} and "left out" in found.findings[-1]
    assert found.systems == social.audit().systems


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"test_edges": [("nobody", 7)]}, "test_edges"),
        ({"attributes": ["group+height"]}, "attributes"),
        ({"balance": "height"}, "balance"),
        ({"shares": {"height": {"tall": 0.5}}}, "shares"),
        ({"shares": {"group": {"z": 0.5}}}, "shares"),
        ({"side": "item"}, "side"),
    ],
)
def test_refusals_name_their_field(social, options, field):
    with pytest.raises(InvalidInput) as refusal:
        check(AuditOptions(**options), LiveGraph(social.graph), social.model)
    assert refusal.value.field == field


def test_a_hybrid_is_set_against_the_plain_one_and_shows_its_targets(social):
    model = fit(social.graph.with_only(["group"]))
    found = audit(model, options=AuditOptions(test_edges=social.edges))
    assert list(found.systems) == ["model", "biased", "plain", "popularity", "random"]
    segregation = {n: s.attributes["group"].segregation.value for n, s in found.systems.items()}
    assert abs(segregation["model"]) <= 0.1 < segregation["biased"]
    assert found.targets == model.report and "for the plain model" in found.findings[-1]
    section = found.report().split("<h2>The model's targets")[1].split("<h2>")[0]
    assert section.count("<polyline") == len(model.report.trade_offs) > 0
    assert all(number(cost.ndcg) in section for cost in model.report.group_costs["group"])
    assert '"a"' not in without_group(found, "group", "a").model_dump_json()
    assert model.report.group_costs["group"][0].label == "a"

    asked = AuditOptions(test_edges=social.edges, systems=["cne"], prior="biased")
    found = audit(model, options=asked)
    assert list(found.systems) == ["model", "cne"]
    assert "use standard scoring" in " ".join(found.findings)
    assert found.targets is None, "the targets were met under another scoring"


def test_a_graph_without_attributes_gets_accuracy_and_no_pass(social):
    found = audit(fit(social.graph.with_only([]), Embedding(method="cne")))
    assert found.verdict == "insufficient_data" and found.judged.auc.value > 0.5
    assert "no attributes" in found.report()


def test_a_star_has_no_edge_to_spare():
    star = Graph.from_edges((0, leaf) for leaf in range(1, 20))
    with pytest.raises(InvalidInput, match="too few edges"):
        audit(fit(star, Embedding(method="cne")))


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(tiny_graphs(), st.sampled_from([Embedding(dimensions=2), Hybrid(dimensions=2)]))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_tiny_graph_is_never_given_a_verdict(graph, method):
    assume(graph.sides[0].attributes["g"].divides)
    model = fit(graph, method)
    assert check_lists(model)["g"].verdict == "insufficient_data"
    try:
        found = audit(model)
    except InvalidInput as refusal:
        assert "too few edges" in str(refusal)
    else:
        assert found.verdict == "insufficient_data"
        assert "Insufficient data" in found.report()
