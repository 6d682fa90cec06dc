"""A shop whose items' attributes are each fairly even, while their intersection is not."""

import numpy as np

from evenlink import Graph
from evenlink.metrics import place_weights

USERS = [f"u{i}" for i in range(400)]
ITEMS = [f"i{i}" for i in range(240)]
ITEM_GROUPS = {
    "brand": {item: ("own", "other")[i % 2] for i, item in enumerate(ITEMS)},
    "origin": {item: ("near", "far")[i // 2 % 2] for i, item in enumerate(ITEMS)},
}
USER_GROUPS = {"gender": {user: "fm"[i % 2] for i, user in enumerate(USERS)}}
SHARES = {"brand": {"own": 0.3, "other": 0.7}}


def shop(items=ITEM_GROUPS, users=None):
    """The items that are own and near, or other and far, sell better. So do each aisle's."""
    rng = np.random.default_rng(0)
    number = np.arange(len(ITEMS))
    appeal = np.where(number % 2 == number // 2 % 2, 1.6, 1) * rng.lognormal(0, 0.3, len(ITEMS))
    edges = []
    for i, user in enumerate(USERS):
        chances = appeal * np.where(number // 40 == i % 6, 6, 1)
        picks = rng.choice(ITEMS, 14, replace=False, p=chances / chances.sum())
        edges += [(user, str(item)) for item in picks]
    graph = Graph.from_edges(edges, "bipartite").with_attributes(items or {}, "item")
    return graph.with_attributes(users or {}, "user")


def share_of(lists, **groups):
    """The share of the rank-weighted places that goes to the items in all these groups."""
    inside = [
        [all(ITEM_GROUPS[name][item] == label for name, label in groups.items()) for item in each]
        for each in lists
    ]
    weights = place_weights(len(lists[0]))
    return float(np.mean(inside, axis=0) @ weights / weights.sum())


def joint_ratio(lists):
    """The exposure ratio of brand with origin, whose groups are all of one size."""
    shares = [share_of(lists, brand=b, origin=o) for b in ("own", "other") for o in ("near", "far")]
    return min(shares) / max(shares)
