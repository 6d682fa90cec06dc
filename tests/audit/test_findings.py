"""What findings say of open verdicts, of small groups and of a model that popularity beats."""

import re

import numpy as np
import pytest

from evenlink import Embedding, Graph, Scoring, fit
from evenlink.audit import AuditOptions, Gate, audit, judge
from evenlink.audit.report.findings import findings
from evenlink.audit.results import Measure
from evenlink.generators import marketplace
from evenlink.graph.live import LiveGraph


def shop_of(*sizes):
    """Users in groups of these sizes, which have nothing to do with what they buy."""
    graph = marketplace(25 * sum(sizes)).with_only([])
    users = np.random.default_rng(0).permutation(graph.sides[0].ids.names).tolist()
    labels = np.repeat(list("abcdef")[: len(sizes)], sizes).tolist()
    return graph.with_attributes({"group": dict(zip(users, labels, strict=False))})


def undecided(graph):
    model = fit(graph, Embedding())
    return model, audit(model, options=AuditOptions(systems=["model"], threshold=0.97))


def test_an_open_verdict_says_what_is_decided_and_its_advice_works():
    graph = shop_of(200, 200)
    model, found = undecided(graph)
    assert found.verdict == "insufficient_data"
    assert found.findings[0].startswith(
        "Decided, and within the limits: the list gap and fullness ratio of group. "
        "Not decided: the quality ratio of group."
    )
    assert "(list gap 0.0" in found.findings[1] and "The quality ratio is" in found.findings[2]
    assert not re.search("merg|larger groups", " ".join(found.findings), re.IGNORECASE)

    bound = float(re.search(r"`min_quality_ratio=(.+?)`", found.findings[2])[1])
    assert judge(Gate(min_quality_ratio=bound), LiveGraph(graph), model, Scoring()).passed


def test_fewer_groups_are_suggested_only_where_some_are_small():
    _, found = undecided(shop_of(35, 40, 325))
    assert any("“a” has 35 and “b” has 40. With fewer" in each for each in found.findings)


def of_lists(sizes, weights):
    """A shop whose items are in groups of these sizes, and are listed with these weights."""
    items = [f"i{number}" for number in range(sum(sizes))]
    labels = np.repeat(list("abcdef")[: len(sizes)], sizes).tolist()
    graph = Graph.from_edges([(f"u{n}", items[n % len(items)]) for n in range(600)], "bipartite")
    graph = graph.with_attributes({"maker": dict(zip(items, labels, strict=True))}, "item")
    chances = np.repeat(weights, sizes) / np.dot(weights, sizes)
    rng = np.random.default_rng(0)
    lists = {f"u{n}": rng.choice(items, 5, False, chances).tolist() for n in range(600)}
    found = audit(None, graph, AuditOptions(lists=lists))
    assert found.verdict == "no_disparity_found"
    return " ".join(found.findings)


def test_a_pass_names_the_small_group_that_is_under_its_due():
    said = of_lists([50, 50, 10, 10], [1, 1, 0, 1])
    assert "members of “c” are under their due, and get 0% of it" in said
    assert "So are" not in said and "one label" not in said
    assert "under their due" not in of_lists([50, 50, 10], [1, 1, 1])


def test_a_pass_says_so_when_small_groups_take_the_large_ones_due():
    said = of_lists([50, 50, 20, 20], [1, 1, 4, 4])
    assert re.search(r"no group that the verdict covers gets more than 5\d%", said)
    assert "Giving them one label" in said


@pytest.mark.parametrize(
    ("popular", "plain", "said"),
    [
        (0.1, 0.4, None),
        (0.3, 0.4, "0.300, against 0.200. The plain model does better than both"),
        (0.21, 0.2, "may be equally good. Fairness is not the cause"),
    ],
)
def test_it_is_said_when_popularity_beats_the_model(social, popular, plain, said):
    found = social.audit(systems=["popularity", "plain"])
    found.scope.method = "hybrid"
    for name, value in {"model": 0.2, "popularity": popular, "plain": plain}.items():
        found.systems[name].ndcg = Measure.of(value, value - 0.01, value + 0.01)
    found.findings = findings(found)
    beaten = [each for each in found.findings if each.startswith("Popularity beats this model")]
    assert [said in each for each in beaten] == ([True] if said else [])
    assert found.report().split("Whose lists")[0].count("Popularity beats") == len(beaten)


def test_findings_say_when_the_lists_are_those_of_items(shop):
    found = shop.audit(side="item")
    assert any(each.startswith("group: in the lists made for items, ") for each in found.findings)
