"""A group that is too small for a target does not pay for the others' targets."""

from functools import cache

import numpy as np
import pytest

from evenlink import Hybrid, Recommender, Surface, SurfaceOptions, fit
from evenlink.generators import marketplace, social_network
from evenlink.targets import fit as fitting


@cache
def shop(small_groups, size):
    """The popular half of the items is one group. Small groups are cut from its lower end."""
    graph = marketplace(30_000).with_only([])
    items = graph.sides[1]
    order = np.argsort(-items.degrees, kind="stable")
    labels = np.where(np.argsort(order) < len(items) // 2, "large", "niche").astype(object)
    few = order[len(items) // 2 - small_groups * size : len(items) // 2]
    labels[few] = [f"small {number % small_groups}" for number in range(len(few))]
    return graph.with_attributes({"maker": dict(zip(items.ids.names, labels, strict=True))}, "item")


def exposures(graph, lists):
    """Of the two large groups, and of the small ones."""
    (groups,) = graph.sides[-1].attributes.values()
    weights = np.tile(1 / np.log2(np.arange(lists.shape[1]) + 2), len(lists))
    each = np.bincount(groups.codes[lists].ravel(), weights, len(groups.labels)) / weights.sum()
    return np.split(each / groups.sizes[:-1] * groups.sizes.sum(), [2])


def top_tens(graph, options):
    recommender = Recommender(fit(graph, options, report=False))
    return exposures(graph, recommender.lists(0, np.arange(len(graph.sides[0])), 10).nodes)


@pytest.mark.parametrize("most_lists, least", [(8000, 0.88), (600, 0.85)])
def test_a_small_group_gets_its_due_where_that_takes_few_places(most_lists, least, monkeypatch):
    """Prices that are fitted on as few as 600 lists reach 0.88 to 0.99 on all, by the seed."""
    monkeypatch.setattr(fitting, "_MOST_LISTS", (most_lists, 0))
    monkeypatch.setattr(fitting, "_SAMPLES", (most_lists, 0))
    large, (small,) = top_tens(shop(1, 6), Hybrid(targets={"exposure_ratio": 0.9}))
    assert 1 <= small < 2 and large.min() / large.max() >= least


def test_many_small_groups_keep_what_they_had_and_get_little_more():
    graph = social_network(20_000).with_only(["group"])
    people = graph.sides[0]
    labels = np.array([people.attributes["group"].label(node) for node in range(len(people))], "O")
    quiet = np.argsort(people.degrees, kind="stable")[200:400]
    labels[quiet] = [f"small {number % 10}" for number in range(200)]
    graph = graph.with_attributes({"group": dict(zip(people.ids.names, labels, strict=True))})
    _, plain = top_tens(graph, Hybrid(fair=False))
    large, small = top_tens(graph, Hybrid())
    assert (plain < 1).all() and (small >= plain).all() and small.mean() < 0.9
    assert large.min() / large.max() >= 0.9


@pytest.mark.parametrize("small_groups, size", [(1, 6), (8, 12)])
def test_live_prices_on_another_systems_lists_take_nothing_from_small_groups(small_groups, size):
    graph = shop(small_groups, size)
    items = graph.sides[1]
    lead = np.array([1.5, 0.0, *[0.5] * small_groups])[items.attributes["maker"].codes]

    def shown(**options):
        surface = Surface(graph, SurfaceOptions(k=3, targets={"exposure_ratio": 0.9}, **options))
        rng = np.random.default_rng(0)
        lists = []
        for _ in range(1500):
            sent = rng.choice(len(items), 60, replace=False)
            scores = zip(items.ids.take(sent).names, lead[sent] + rng.normal(size=60), strict=True)
            lists.append(items.ids.find([item for item, _ in surface.rerank("u", dict(scores))]))
        return exposures(graph, np.array(lists[500:]))

    _, before = shown(live_prices=False)
    large, after = shown()
    assert (before < 0.7).all() and (after > 0.9).all() and after.max() < 1.5
    assert large.min() / large.max() >= 0.85
