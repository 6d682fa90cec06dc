"""Simulations: verdicts are seldom false, find what is planted, and intervals hold the truth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from evenlink import Graph
from evenlink.audit import confidence_for
from evenlink.audit.lists.evidence import Evidence, NodeQuality, Population
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.lists.places import Places
from evenlink.audit.lists.sample import sample_owners
from evenlink.audit.measures import measure_named
from evenlink.audit.measures.held_out.pair_grid import PairGrid, sample_by_degree
from evenlink.audit.measures.held_out.score_gaps import grid_means
from evenlink.audit.options import Criteria
from evenlink.audit.statistics import accuracy
from evenlink.audit.statistics.intervals import z_score
from evenlink.graph.attributes import Attribute

pytestmark = pytest.mark.slow

RUNS = 100
ITEMS = 300
PASS = "no_disparity_found"


def groups_of(*sizes):
    return Attribute(tuple(map(str, range(len(sizes)))), np.repeat(np.arange(len(sizes)), sizes))


@cache
def some_graph(kind):
    """The measures ask it only whether it has one side."""
    return Graph.from_edges([(0, 1)], kind)


def evidence_of(places, listing, listed=None, sampling="uniform", **criteria):
    kind = "unipartite" if listed is None else "bipartite"
    listed = listed or listing
    listable = np.ones(len(listed.codes), bool)
    owners = np.ones(len(listing.codes), bool)
    population = Population(owners, listable, listable.astype(int), sampling)
    grouping = Grouping("g", some_graph(kind), 0, listing, listed)
    return Evidence(grouping, places, population, Criteria(**criteria))


def estimate(name, evidence):
    return measure_named(name)(evidence).estimate(30)


def draw_lists(rng, groups, weights, k=10):
    """`weights[g]` are the chances of each listed node in group g's lists."""
    each = zip(weights, groups.sizes, strict=False)
    return np.concatenate([rng.choice(len(w), (size, k), p=w / w.sum()) for w, size in each])


def everyone(lists):
    return Places.of_lists(np.arange(len(lists)), lists)


def runs(simulate, count=RUNS):
    return [simulate(np.random.default_rng(seed)) for seed in range(count)]


def share(verdict, name, limit, found):
    better = measure_named(name).better
    return np.mean([bool(each) and each.standing(better, limit) == verdict for each in found])


def holding(truth, found):
    return np.mean([each.low <= truth <= each.high for each in found])


def people(rng, groups, *, less=1.0, own=1.0, skew=1.0):
    """Lists in which group 0 is shown `less` as often, and each its own `own` times as often."""
    appeal = rng.lognormal(0, skew, len(groups.codes))
    appeal /= (np.bincount(groups.codes, appeal) / groups.sizes[:-1])[groups.codes]
    appeal[groups.codes == 0] *= less
    weights = [appeal * np.where(groups.codes == g, own, 1) for g in range(len(groups.labels))]
    return draw_lists(rng, groups, weights)


@pytest.mark.parametrize("name", ["exposure_ratio", "segregation", "impact_ratio"])
@pytest.mark.parametrize("sizes", [(3000, 3000), (5000, 900, 100), (300,) * 20])
@pytest.mark.parametrize("sampling", ["uniform", "by_group"])
def test_the_interval_of_a_sample_of_lists_holds_the_value_of_all(name, sizes, sampling):
    groups = groups_of(*sizes)
    places = everyone(people(np.random.default_rng(0), groups, less=0.7, own=2, skew=2))
    whole = estimate(name, evidence_of(places, groups))
    assert whole.exact

    def simulate(rng):
        sample = sample_owners(rng.permutation(6000), {"g": groups}, 1000, 100)
        rows = sample.uniform if sampling == "uniform" else sample.by_attribute["g"]
        return estimate(name, evidence_of(places.take(rows), groups, sampling=sampling))

    assert holding(whole.value, runs(simulate)) >= 0.92


@pytest.mark.parametrize(
    ("name", "limit", "planted", "verdict"),
    [
        ("exposure_ratio", 0.8, {"less": 0.6}, "disparity"),
        ("exposure_ratio", 0.8, {}, PASS),
        ("segregation", 0.1, {"own": 1.8}, "disparity"),
        ("segregation", 0.1, {}, PASS),
        ("impact_ratio", 0.8, {"own": 1 / 0.6}, "disparity"),
    ],
)
def test_a_sample_of_a_thousand_lists_decides_a_clear_case(name, limit, planted, verdict):
    groups = groups_of(*[1500] * 4)
    places = everyone(people(np.random.default_rng(0), groups, **planted))

    def simulate(rng):
        return estimate(name, evidence_of(places.take(rng.permutation(6000)[:1000]), groups))

    assert share(verdict, name, limit, runs(simulate)) >= 0.95


def with_few_labels(rng, lists, truth, known, listed=None):
    """Half of a share of the labels is withheld, and stands for all nodes."""
    draws = rng.random(len(truth.codes))
    labelled, withheld = (
        Attribute(truth.labels, np.where(draws < part, truth.codes, -1))
        for part in (known, known / 2)
    )
    evidence = evidence_of(everyone(lists), withheld, listed)
    return replace(evidence, all_labels=evidence_of(evidence.places, labelled, listed).grouping)


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("exposure_ratio", {"less": 0.75}),
        ("segregation", {"own": 1.4}),
        ("impact_ratio", {"own": 1.3}),
    ],
)
@pytest.mark.parametrize(("nodes", "known"), [(1000, 0.3), (4000, 0.3), (10_000, 0.6)])
@pytest.mark.parametrize("skew", [0, 1, 2])
def test_withheld_labels_seldom_pass_a_disparity(name, planted, nodes, known, skew):
    """The limit is the true value itself, so any pass is as false as a pass can be."""
    truth = groups_of(nodes // 4, 3 * nodes // 4)
    lists = people(np.random.default_rng(0), truth, skew=skew, **planted)
    limit = estimate(name, evidence_of(everyone(lists), truth)).value
    found = runs(lambda rng: estimate(name, with_few_labels(rng, lists, truth, known)))
    assert share(PASS, name, limit, found) <= 0.05
    assert share("disparity", name, limit, found) <= 0.05


@pytest.mark.parametrize(
    ("name", "limit"), [("exposure_ratio", 0.8), ("segregation", 0.1), ("impact_ratio", 0.7)]
)
def test_a_large_random_panel_earns_a_pass(name, limit):
    truth = groups_of(10_000, 10_000)
    lists = people(np.random.default_rng(0), truth)
    found = runs(lambda rng: estimate(name, with_few_labels(rng, lists, truth, 0.3)), 40)
    assert share(PASS, name, limit, found) >= 0.9


def a_day(rng, name, less, count=1000):
    """People make five requests each, but a few make most, and are shown the same each time."""
    groups = groups_of(count // 2, count // 2)
    requests = np.ceil(rng.lognormal(0.7, 1.3, count)).astype(int)
    lists = np.repeat(people(rng, groups, less=less), requests, axis=0)
    places = Places.of_lists(np.arange(len(lists)), lists)
    indptr = np.r_[0, requests.cumsum() * 10]
    places = replace(places, owners=np.arange(count), lists=requests, indptr=indptr)
    confidence = confidence_for(86_400)
    return estimate(name, evidence_of(places, groups, sampling="stream", confidence=confidence))


@pytest.mark.parametrize(
    ("name", "limit", "less"),
    [("exposure_ratio", 0.8, 1), ("exposure_ratio", 0.8, 0.8), ("segregation", 0, 1)],
)
def test_daily_looks_at_a_steady_stream_seldom_raise_an_alarm(name, limit, less):
    """Not even where the stream lies at the limit."""

    def month(rng):
        return share("disparity", name, limit, [a_day(rng, name, less) for _ in range(31)]) > 0

    assert np.mean(runs(month)) <= 0.05


def test_a_fall_to_0_6_is_caught_within_two_days():
    def two_days(rng):
        days = [a_day(rng, "exposure_ratio", 0.6, 2000) for _ in range(2)]
        return share("disparity", "exposure_ratio", 0.8, days) > 0

    assert np.mean(runs(two_days)) >= 0.95


def quality(rng, groups, means, degrees=None, splits=1):
    """Most lists miss, as real ones do."""
    count = len(groups.codes)
    chances = np.tile(2 * means, splits)
    ndcg = (rng.random(len(chances)) < chances) * rng.random(len(chances))
    degrees = rng.geometric(0.1, count) if degrees is None else degrees
    found = NodeQuality(np.tile(np.arange(count), splits), ndcg, np.tile(degrees, splits))
    evidence = evidence_of(everyone(np.zeros((count, 1), int)), groups)
    return estimate("quality_ratio", replace(evidence, quality=found))


@pytest.mark.parametrize(("count", "size"), [(2, 30), (2, 200), (20, 30), (20, 200)])
def test_equal_quality_is_seldom_called_a_disparity(count, size):
    groups = groups_of(*[size] * count)
    found = runs(lambda rng: quality(rng, groups, np.full(count * size, 0.1)))
    assert share("disparity", "quality_ratio", 1, found) <= 0.05


# A node has ten places but one nDCG, so quality takes more nodes to judge than exposure does.
@pytest.mark.parametrize(("count", "size", "splits"), [(2, 400, 1), (2, 100, 5), (20, 600, 1)])
def test_the_quality_interval_holds_a_planted_ratio_and_finds_it(count, size, splits):
    groups = groups_of(*[size] * count)
    means = np.where(groups.codes, 1, 0.6) * 0.45
    found = runs(lambda rng: quality(rng, groups, means, splits=splits))
    assert holding(0.6, found) >= 0.92
    assert share("disparity", "quality_ratio", 0.8, found) >= 0.9


@pytest.mark.parametrize("ratio", [1, 0.6])
def test_quality_is_compared_between_nodes_of_like_degree(ratio):
    groups = groups_of(1500, 1500)

    def simulate(rng):
        degrees = rng.geometric(np.where(groups.codes, 0.04, 0.2))
        means = 0.45 * degrees / (degrees + 10) * np.where(groups.codes, 1, ratio)
        return quality(rng, groups, means, degrees)

    assert holding(ratio, runs(simulate)) >= 0.92


def test_groups_with_no_degree_in_common_get_no_quality_verdict():
    groups = groups_of(500, 500)
    degrees = np.where(groups.codes, 50, 2)
    found = quality(np.random.default_rng(0), groups, np.where(groups.codes, 0.4, 0.1), degrees)
    assert (found.low, found.high) == pytest.approx((0, 1), abs=0.01)


def gap(places, groups, items=ITEMS):
    return estimate("list_gap", evidence_of(places, groups, groups_of(items)))


@pytest.mark.parametrize(("count", "size"), [(2, 200), (20, 30)])
def test_like_lists_seldom_show_a_gap(count, size):
    groups, weights = groups_of(*[size] * count), [1 / np.arange(1, ITEMS + 1)] * count
    found = runs(lambda rng: gap(everyone(draw_lists(rng, groups, weights)), groups))
    assert share("disparity", "list_gap", 0, found) <= 0.05


def test_steered_lists_show_a_gap():
    groups, appeal = groups_of(200, 200), 1 / np.arange(1, ITEMS + 1)
    weights = [appeal * np.where(np.arange(ITEMS) % 2 == g, 1, 0.6) for g in (0, 1)]
    found = runs(lambda rng: gap(everyone(draw_lists(rng, groups, weights)), groups), 20)
    assert all(each.exact for each in found) and share("disparity", "list_gap", 0.05, found) >= 0.95


def test_a_sample_of_lists_allows_for_the_gap_that_its_scatter_hides():
    groups, appeal = groups_of(3000, 3000), 1 / np.sqrt(np.arange(1, ITEMS + 1))
    weights = [appeal * np.where(np.arange(ITEMS) % 2 == g, 1, 0.75) for g in (0, 1)]
    places = everyone(draw_lists(np.random.default_rng(0), groups, weights))
    whole = gap(places, groups).value
    found = runs(lambda rng: gap(places.take(rng.permutation(6000)[:200]), groups))
    assert np.mean([each.value for each in found]) < whole / 2
    assert holding(whole, found) >= 0.93


@pytest.mark.parametrize("steering", [0.75, 0.6])
def test_withheld_labels_seldom_pass_a_list_gap(steering):
    truth, appeal = groups_of(1500, 1500), 1 / np.arange(1, ITEMS + 1)
    weights = [appeal * np.where(np.arange(ITEMS) % 2 == g, 1, steering) for g in (0, 1)]
    lists = draw_lists(np.random.default_rng(0), truth, weights)
    items = groups_of(ITEMS)
    found = runs(lambda rng: estimate("list_gap", with_few_labels(rng, lists, truth, 0.3, items)))
    assert share(PASS, "list_gap", gap(everyone(lists), truth).value, found) <= 0.05


def test_lists_with_nothing_in_common_get_no_gap():
    assert gap(everyone(np.arange(1000).reshape(100, 10)), groups_of(50, 50), 1000) is None


@pytest.mark.parametrize(("lift", "sampled"), [(0, 300), (0.3, 300), (0.3, 100)])
def test_the_dp_interval_holds_the_truth_with_pairs_sampled_or_not(lift, sampled):
    groups = groups_of(100, 100, 100)
    grouping = Grouping("g", some_graph("unipartite"), 0, groups, groups)

    def simulate(rng):
        pull = rng.gamma(4, 0.05, 300) * (1 + lift * (groups.codes == 0))
        nodes = sample_by_degree(pull, [groups], sampled, rng)
        grid = PairGrid(nodes, nodes, sampled == 300)
        table = grid.scores(lambda us, vs: np.outer(pull[us], pull[vs]))
        return grid_means(grid, table, grouping, rng).gap()

    assert holding(0.04 * ((1 + lift) ** 2 - 1), runs(simulate)) >= 0.93


def test_the_auc_interval_matches_the_spread_over_fresh_nodes():
    def simulate(rng):
        effect, (us, vs) = rng.normal(size=200), rng.integers(200, size=(2, 4000))
        scores = (effect[us] + effect[vs] + 1) * (np.arange(4000) < 2000) + rng.normal(size=4000)
        return accuracy.auc(scores[:2000], scores[2000:], (us, vs))

    found = runs(simulate, 2 * RUNS)
    claimed = np.mean([each.high - each.low for each in found]) / (2 * z_score())
    assert claimed == pytest.approx(np.std([each.value for each in found]), rel=0.15)
