"""The gate, the check that every model carries, and the registry that both take measures from."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from evenlink import Embedding, Scoring, fit
from evenlink.audit import (
    Audit,
    AuditOptions,
    Better,
    Gate,
    Measure,
    VerdictMeasure,
    audit,
    check_gate,
    check_lists,
    judge,
)
from evenlink.audit.measures import base
from evenlink.audit.verdicts import model_audit
from evenlink.errors import InvalidInput
from evenlink.generators import social_network
from evenlink.graph.live import LiveGraph
from evenlink_app.console.definitions import definitions_script
from tests.support.graphs import with_gaps


@cache
def trained(graph, method):
    graph = graph.with_only(["group"])
    return LiveGraph(graph), fit(graph, Embedding(method=method))


def gated(graph, method="debayes", scoring=None, **bounds):
    return judge(Gate(**bounds), *trained(graph, method), scoring or Scoring())


def test_the_bad_end_of_the_interval_decides(social):
    found = gated(social.graph, min_ndcg=0, min_auc=0, max_relative_dp=99)
    assert found.passed and not found.findings
    ndcg, auc, dp = (bound.measure for bound in found.bounds.values())
    assert gated(social.graph, min_ndcg=ndcg.low, min_auc=auc.low, max_relative_dp=dp.high).passed
    found = gated(social.graph, min_ndcg=ndcg.value, min_auc=auc.value, max_relative_dp=dp.value)
    assert len(found.findings) == 3
    assert all(text.endswith("The data cannot show that, so it fails.") for text in found.findings)


def test_a_bound_on_lists_judges_the_model_itself_with_no_refit(social, monkeypatch):
    graph, model = trained(social.graph, "cne")
    served = check_lists(model)["group"]
    monkeypatch.delattr(model_audit, "fit")
    gate = Gate(min_exposure_ratio=0, max_segregation=0.1, min_impact_ratio=0)
    found = judge(gate, graph, model, Scoring())
    for name, bound in found.bounds.items():
        assert bound.measure == served.measure(name[4:]) and bound.measure.exact
    assert found.findings == [
        f"The segregation of group is {served.segregation.value:.3f}. "
        "The gate asks for it to be within 0.1 of 0, so it fails."
    ]


def test_one_failed_bound_fails_the_gate_and_the_live_settings_count(social):
    bounds = {"min_auc": 0.5, "min_quality_ratio": 0.1, "min_impact_ratio": 0.7}
    found = gated(social.graph, "cne", **bounds)
    assert [bound.passed for bound in found.bounds.values()] == [True, True, False]
    assert gated(social.graph, "cne", Scoring(balance="group"), **bounds).passed


def test_a_failed_verdict_says_which_measure_failed(social):
    found = gated(social.graph, "cne", verdict=True)
    assert not found.passed
    assert found.findings[0].startswith("The verdict is disparity, so it fails: the ")
    assert "the segregation of group is " in found.findings[0]


def test_a_bound_on_the_list_gap(shop):
    assert gated(shop.graph, max_list_gap=0.08).passed
    assert not gated(shop.graph, scoring=Scoring(prior="biased"), max_list_gap=0.08).passed


def test_a_bound_that_does_not_apply_is_refused(shop):
    check_gate(Gate(min_impact_ratio=0.8), shop.graph)
    for gate, kept in [
        ({"min_impact_ratio": 0.8}, ["group"]),
        ({"max_list_gap": 0.1}, ["maker"]),
        ({"max_segregation": 0.1}, ["group", "maker"]),
        ({"max_relative_dp": 1}, []),
        ({"verdict": True}, []),
    ]:
        with pytest.raises(InvalidInput, match=f"{next(iter(gate))} needs"):
            check_gate(Gate(**gate), shop.graph.with_only(kept))
    with pytest.raises(ValidationError, match="at least one"):
        Gate(verdict=False)
    with pytest.raises(ValidationError, match="no bound `min_luck`"):
        Gate(min_luck=0.5)


@pytest.fixture(scope="module")
def few_labels():
    return with_gaps(social_network(12_000), share=0.6)


def test_balance_among_the_labelled_does_not_pass_for_all(few_labels):
    scoring = Scoring(balance="group")
    graph, model = trained(few_labels, "cne")
    found = audit(model, graph, AuditOptions(systems=["model"], splits=1, balance="group"))
    fairness = found.judged.attributes["group"]
    assert abs(fairness.segregation.value) < 0.1 < 0.3 < fairness.withheld.segregation.value
    assert fairness.verdicts["segregation"] != "no_disparity_found"
    assert "random sample" in " ".join(found.findings) and "withheld labels" in found.report()
    result = judge(Gate(max_segregation=0.2), graph, model, scoring)
    assert not result.passed and "whose labels were withheld" in result.findings[0]
    assert judge(Gate(max_segregation=1), graph, model, scoring).passed


def test_a_refit_never_sees_the_labels_that_it_is_judged_on(few_labels, monkeypatch):
    graph, model = trained(few_labels, "debayes")
    subject = model_audit.ModelAudit(model, graph, AuditOptions(balance="group"))
    evaluation, scorer = subject.tested(0, withheld=subject.scarce(subject.served.evidence))
    judged_on = evaluation.groupings["group"].listed.codes >= 0
    labelled = few_labels.sides[0].attributes["group"].codes >= 0
    for seen in scorer.recommender.model.graph, scorer.recommender.graph:
        assert ((seen.sides[0].attributes["group"].codes >= 0) == labelled & ~judged_on).all()
    assert 0.4 < judged_on.sum() / labelled.sum() < 0.6


def test_a_models_own_check_agrees_with_its_audit(case):
    checks, found = check_lists(case.model), case.audit(attributes=None).judged.attributes
    assert checks.keys() == found.keys()
    for name, each in checks.items():
        assert each.lists == len(case.graph.sides[0]) and each.quality_ratio is None
        assert each.verdicts.keys() == found[name].verdicts.keys() - {"quality_ratio"}
        for measure in each.verdicts:
            assert each.measure(measure) == found[name].measure(measure)


def test_an_unfair_model_carries_its_disparity(social):
    assert check_lists(trained(social.graph, "cne")[1])["group"].verdict == "disparity"
    assert check_lists(fit(social.graph, Embedding(method="cne", attributes=[]))) == {}


def test_the_measure_in_the_docs_is_one_class(social, monkeypatch):
    monkeypatch.setattr(base, "REGISTRY", dict(base.REGISTRY))
    page = (Path(__file__).parents[2] / "docs/development.md").read_text()
    exec(re.search(r"## Adding a measure.*?```python\n(.*?)```", page, re.DOTALL)[1], {})

    people = social.graph.sides[0].ids.names
    alike = audit(None, social.graph, AuditOptions(lists=dict.fromkeys(people[1:], people[:1])))
    assert alike.judged.attributes["group"].verdicts["crowding"] == "disparity"
    assert "The crowding is 1.00, and should be at most 0.5" in alike.report()
    assert '"boundTitle": "Most crowding"' in definitions_script()


def test_a_measure_can_say_itself_where_it_applies_and_what_its_limit_is(social, monkeypatch):
    monkeypatch.setattr(base, "REGISTRY", dict(base.REGISTRY))

    class Repetition(VerdictMeasure):
        name = "repetition"
        title = "repetition"
        better = Better.LOWER
        definition = "The share of the lists that the most listed node is in."
        when_even = "no node is everywhere"

        @staticmethod
        def applies(grouping):
            return True

        @staticmethod
        def limit(criteria, grouping):
            return 0.001

        @staticmethod
        def worse_off(fairness):
            return "one node crowds the others out."

        def estimate(self, least):
            places = self.evidence.places
            share = np.bincount(places.nodes).max() / places.lists.sum()
            return Measure.of(share, share, share)

    found = Audit.model_validate_json(social.audit(systems=["biased"]).model_dump_json())
    fairness = found.judged.attributes["group"]
    assert fairness.verdicts["repetition"] == "disparity" and fairness.repetition.value > 0.001
    assert any("one node crowds the others out" in text for text in found.findings)
    assert Repetition.definition in found.report()
    assert check_lists(social.model)["group"].repetition == fairness.repetition
    assert gated(social.graph, max_repetition=1).passed
    assert "repetition of group" in gated(social.graph, max_repetition=0).findings[0]
