"""Audits of another recommender's lists."""

import numpy as np
import pytest
from pydantic import ValidationError

from evenlink import Graph
from evenlink.audit import AuditOptions, audit, check
from evenlink.errors import InvalidInput
from evenlink.graph.live import Change, LiveGraph

NODES = 800
PASS = "no_disparity_found"
TEAM = np.arange(NODES) % 2


def ring(**attributes):
    values = {name: dict(enumerate(labels)) for name, labels in attributes.items()}
    edges = ((node, (node + 1) % NODES) for node in range(NODES))
    return LiveGraph(Graph.from_edges(edges).with_attributes(values))


def teams():
    return ring(team=["red" if each else "blue" for each in TEAM])


def lists(own_team=1.0):
    rng, found = np.random.default_rng(0), {}
    for node in range(NODES):
        weights = np.where(TEAM[node] == TEAM, own_team, 1) * (np.arange(NODES) != node)
        found[node] = rng.choice(NODES, 10, replace=False, p=weights / weights.sum()).tolist()
    return found


def judged(graph, given, **options):
    return audit(None, graph, AuditOptions(lists=given, **options))


def test_even_lists_pass_and_segregated_ones_do_not():
    assert judged(teams(), lists()).verdict == "no_disparity_found"
    found = judged(teams(), lists(2))
    assert found.verdict == "disparity" and list(found.systems) == ["lists"]
    assert found.judged.attributes["team"].impact_ratio.value == pytest.approx(0.5, abs=0.05)
    assert found.judged.attributes["team"].verdicts == {
        "exposure_ratio": "no_disparity_found",
        "segregation": "disparity",
        "fullness_ratio": "no_disparity_found",
    }
    assert "their own group in 66% of their places" in found.findings[0]
    assert found.judged.ndcg is None and found.options.lists == NODES
    assert "another recommender" in found.report()


def test_the_impact_ratio_decides_only_if_asked():
    assert judged(teams(), lists(2), max_segregation=0.4).verdict == "no_disparity_found"
    found = judged(teams(), lists(2), max_segregation=0.4, min_impact_ratio=0.8)
    assert found.judged.attributes["team"].verdicts["impact_ratio"] == "disparity"


def ranked(first, second):
    """Every list has `first` places of the blue team, and then `second` of the red one."""
    steps = {0: range(2, 2 * max(first, second) + 1, 2), 1: range(1, 2 * max(first, second), 2)}
    return {
        node: [
            (node + step) % NODES
            for step in [*steps[node % 2][:first], *steps[1 - node % 2][:second]]
        ]
        for node in range(NODES)
    }


def test_a_higher_place_counts_for_more():
    found = judged(teams(), ranked(5, 5))
    weights = 1 / np.log2(np.arange(2, 12))
    ratio = found.judged.attributes["team"].exposure_ratio
    assert ratio.exact and ratio.value == pytest.approx(weights[5:].sum() / weights[:5].sum())
    assert found.findings[0].startswith("team: members of “red” are shown 30% less often")
    assert judged(teams(), ranked(5, 5), shares={"team": {"red": 0.35}}).verdict == PASS


def test_nodes_without_a_value_are_a_group_that_must_be_shown():
    given = {node: [each for each in listed if each >= 100] for node, listed in lists().items()}
    found = judged(ring(kind=[None] * 100 + ["x", "y"] * 350), given)
    assert found.verdict == "disparity" and "without a value are never shown" in found.findings[0]


def test_a_small_group_is_named_and_stops_no_pass():
    found = judged(ring(kind=["few"] * 29 + ["x", "y"] * 385 + ["x"]), lists())
    assert found.verdict == PASS and "does not cover “few”" in " ".join(found.findings)
    lone = judged(ring(kind=["few"] * 29 + [None] * 71 + ["x"] * 700), lists())
    assert lone.verdict == "insufficient_data"


def test_few_labels_pass_only_if_the_recommender_never_had_them():
    graph = ring(kind=[None] * 200 + ["x", "y"] * 300)
    found = judged(graph, lists())
    assert found.verdict == "insufficient_data" and "only 75% have" in found.findings[-2]
    assert judged(graph, lists(2)).verdict == "disparity"
    found = judged(graph, lists(), labels_withheld=True)
    assert found.verdict == PASS and "random sample" in found.findings[-1]


def test_a_few_lists_prove_nothing():
    found = judged(teams(), dict(list(lists(9).items())[:20]))
    assert found.verdict == "insufficient_data" and "20 of 800" in found.findings[-1]


def test_long_lists_are_judged_whole_or_cut_aloud():
    padded = {
        node: [*each, *(v for v in range(0, 40, 2) if v not in (node, *each))][:20]
        for node, each in lists().items()
    }
    whole = judged(teams(), padded)
    assert (whole.verdict, whole.options.k, whole.scope.skipped) == ("disparity", 20, {})
    cut = judged(teams(), padded, k=10)
    assert (cut.verdict, cut.scope.skipped) == (PASS, {"places_past_k": 10 * NODES})
    assert "8,000 later places were not judged" in cut.findings[-1]


def test_strays_are_left_out_and_counted():
    given = lists()
    clean = judged(teams(), given, k=20)
    given |= {"stranger": [1, 2], 0: [*given[0], given[0][0], 0, "stranger"]}
    found = judged(teams(), given, k=20)
    assert found.scope.skipped == {"lists": 1, "places": 3}
    assert found.systems == clean.systems


def test_the_graph_counts_as_it_is_now():
    graph = teams()
    graph.apply([graph.pair("edge", "new", "0", True), Change("label", 0, "new", "team", "red")])
    found = judged(graph, lists() | {"new": [1, 2]})
    assert [row.lists for row in found.judged.attributes["team"].groups] == [400, 401]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({0: [1], "secret": [1]}, "1 of the 2 lists .* number 2"),
        ({0: [1], 1: ["secret", 2]}, "1 of the 3 places .* number 2"),
        ({0: []}, "empty"),
    ],
)
def test_lists_of_unknown_nodes_are_refused(given, message):
    with pytest.raises(InvalidInput, match=message) as refusal:
        check(AuditOptions(lists=given), teams(), None)
    assert refusal.value.field == "lists" and "secret" not in str(refusal.value)


def test_any_other_mode_needs_a_model():
    with pytest.raises(InvalidInput, match="no model"):
        audit(None, teams())


@pytest.mark.parametrize(
    "options",
    [
        {"splits": 2, "lists": {0: [1]}},
        {"lists": {0: [1]}, "systems": ["model"]},
        {"lists": {0: [1]}, "balance": "team"},
        {"systems": ["lists"]},
        {"test_edges": []},
        {"test_edges": [(1.5, 2)]},
        {"treshold": 0.5},
        {"lists": {"7": [1], " 7": [2]}},
        {"lists": {0: [1]}, "split": "time"},
        {"impressions": {"since": 5, "until": 5}},
        {"impressions": {}, "splits": 1},
        {"shares": {"team": {"red": 0.7, "blue": 0.7}}},
        {"k": 101},
    ],
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(ValidationError):
        AuditOptions(**options)
