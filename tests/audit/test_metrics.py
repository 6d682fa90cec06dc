"""The point values, against their definitions written as plain loops."""

import math
from collections import Counter

import numpy as np
import pytest

from evenlink import metrics
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute
from evenlink.metrics.list_gap import list_distances

NODES = 200


@pytest.fixture(params=range(3))
def case(request):
    """People in three groups or none, with lists of which some are short."""
    rng = np.random.default_rng(request.param)
    groups = Attribute(("a", "b", "c"), rng.choice([0, 1, 2, -1], NODES, p=[0.4, 0.3, 0.1, 0.2]))
    nodes = rng.permutation(NODES)[:150]
    lists = np.array([rng.choice(NODES, 6, replace=False) for _ in nodes])
    lists[lists == nodes[:, None]] = -1
    lists[::7, 4:] = -1
    return groups, nodes, lists


def places(groups, nodes, lists):
    for node, row in zip(nodes, lists, strict=True):
        for rank, listed in enumerate(row, 1):
            if listed >= 0:
                yield groups.label(node), groups.label(listed), 1 / math.log2(rank + 1)


def test_exposure_ratio(case):
    groups, nodes, lists = case
    sizes, shown = Counter(map(groups.label, range(NODES))), Counter()
    for _, label, weight in places(*case):
        shown[label] += weight
    rates = [shown[label] / size for label, size in sizes.items() if size >= 30]
    due = metrics.due_shares("members", "g", groups, np.ones(NODES, bool), np.ones(NODES, int))
    given = metrics.place_table(nodes, lists, groups, groups).sum(axis=0)
    assert (given[-1], due[-1]) == pytest.approx((shown[None], sizes[None] / NODES))
    found = metrics.exposure_ratio(given, due, groups.sizes >= 30)
    assert found == pytest.approx(min(rates) / max(rates))


def test_the_sums_of_different_lists_add_up(case):
    groups, nodes, lists = case
    whole, first, rest = (
        metrics.place_table(nodes[rows], lists[rows], groups, groups)
        for rows in (slice(None), slice(40), slice(40, None))
    )
    assert first + rest == pytest.approx(whole)


def test_sums_take_each_nodes_weight_in_each_group(case):
    groups, nodes, lists = case
    chances = np.random.default_rng(0).dirichlet(np.ones(3), NODES)
    certain = np.eye(4)[groups.group_of]

    def expected(listing, listed):
        return sum(
            np.outer(listing[node], listed[shown]) / math.log2(rank + 1)
            for node, row in zip(nodes, lists, strict=True)
            for rank, shown in enumerate(row, 1)
            if shown >= 0
        )

    def found(listing, listed):
        return pytest.approx(metrics.place_table(nodes, lists, listing, listed))

    assert found(chances, chances) == expected(chances, chances)
    assert found(groups, chances) == expected(certain, chances)
    assert found(chances, groups) == expected(chances, certain)
    assert found(groups, groups) == expected(certain, certain)
    values = np.arange(NODES)
    assert metrics.group_sums(certain, values) == pytest.approx(metrics.group_sums(groups, values))


def test_segregation(case):
    groups, nodes, lists = case
    known = [place for place in places(*case) if None not in place]
    total = sum(weight for *_, weight in known)

    def share(end, label):
        return sum(place[2] for place in known if place[end] == label) / total

    same = sum(weight for mine, theirs, weight in known if mine == theirs) / total
    chance = sum(share(0, label) * share(1, label) for label in "abc")
    found = metrics.segregation(metrics.place_table(nodes, lists, groups, groups))
    assert found == pytest.approx((same - chance) / (1 - chance))


def test_a_graph_of_two_cliques_is_wholly_segregated():
    groups = Attribute(("a", "b"), np.array([0, 0, 1, 1]))
    assert metrics.graph_segregation(np.arange(5), np.array([1, 0, 3, 2]), groups, groups) == 1
    assert metrics.graph_segregation(np.arange(5), np.array([2, 3, 0, 1]), groups, groups) == -1


def test_impact_ratio(case):
    groups, nodes, lists = case
    shown = Counter(place[:2] for place in places(*case))
    pairs = Counter(
        (groups.label(u), groups.label(v)) for u in nodes for v in range(NODES) if u != v
    )
    rates = [shown[a, b] / pairs[a, b] for a in "abc" for b in "abc"]
    table = metrics.place_table(nodes, lists, groups, groups, by_rank=False)
    possible = metrics.possible_pairs(nodes, groups, groups, np.ones(NODES, bool), one_sided=True)
    named = np.arange(4) < 3
    found = metrics.impact_ratio(table, possible, np.outer(named, named))
    assert found == pytest.approx(min(rates) / max(rates))


def distances(lists, codes):
    indptr = np.r_[0, (lists >= 0).sum(axis=1).cumsum()]
    shown = lists[lists >= 0].astype(np.int32)
    return list_distances(indptr, shown, codes, 3, np.random.default_rng(0))


def test_list_distances(case):
    groups, nodes, lists = case
    codes = groups.codes[nodes]

    def shares(rows):
        return np.bincount(rows[rows >= 0], minlength=NODES) / (rows >= 0).sum()

    expected = [
        abs(shares(lists[codes == code]) - shares(lists[(codes != code) & (codes >= 0)])).sum() / 2
        for code in range(3)
    ]
    assert distances(lists, codes).observed == pytest.approx(expected)
    assert abs(metrics.list_gaps(lists, codes, 3, np.random.default_rng(0))).max() < 0.2


def test_repeating_each_owners_list_changes_no_distance(case):
    groups, nodes, lists = case
    once, thrice = (distances(np.tile(lists, times), groups.codes[nodes]) for times in (1, 3))
    assert np.array(thrice) == pytest.approx(np.array(once))


def test_due_shares():
    groups = Attribute(("a", "b", "c"), np.array([0, 1, 1, 1, 2, -1, -1, -1, -1, -1]))
    listable, degrees = np.ones(10, bool), np.array([11, 1, 1, 1, 1, 1, 1, 1, 1, 1])

    def due(shares):
        return metrics.due_shares(shares, "g", groups, listable, degrees)

    assert due("members") == pytest.approx([0.1, 0.3, 0.1, 0.5])
    assert due({"other": {"x": 1}}) == pytest.approx(due("members"))
    assert due("edges") == pytest.approx([0.55, 0.15, 0.05, 0.25])
    assert due({"g": {"a": 0.6}}) == pytest.approx([0.3, 0.15, 0.05, 0.5])
    with pytest.raises(InvalidInput, match="no group 'z'"):
        metrics.require_groups({"g": {"z": 0.5}}, "g", groups.labels)
    listable[0] = False
    assert due({"g": {"a": 0.6, "b": 0.1, "c": 0.3}}) * 9 == pytest.approx([0, 1, 3, 5])


def test_ndcg():
    hits = np.array([[True, False, False], [False, True, False], [False, False, False]])
    second = 1 / math.log2(3)
    assert metrics.ndcg(hits, np.array([1, 2, 0])) == pytest.approx([1, second / (1 + second), 0])
    assert metrics.recall(hits, np.array([1, 2, 0])) == pytest.approx([1, 0.5, 0])
