"""A group that is too small for a target does not pay for the others' targets."""

from functools import cache

import numpy as np
import pytest

from evenlink import Surface, SurfaceOptions, metrics
from evenlink.generators import marketplace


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
    makers = graph.sides[1].attributes["maker"]
    places = np.bincount(
        makers.codes[lists].ravel(), np.tile(WEIGHTS[: lists.shape[1]], len(lists))
    )
    each = np.pad(places, (0, len(makers.labels) - len(places))) / places.sum()
    return np.split(each / makers.sizes[:-1] * makers.sizes.sum(), [2])


WEIGHTS = metrics.place_weights(10)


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
    assert (before < 1).all() and (after >= before).all() and after.max() < 1.5
    assert large.min() / large.max() >= 0.85
