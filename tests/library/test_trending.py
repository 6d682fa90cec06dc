"""The trend goes by a clock that many nodes must move."""

import numpy as np
import pytest

from evenlink.graph.activity import time_scale
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.live_activity import LiveActivity
from evenlink.serving.popularity import popular_shares, trending_shares
from tests.support.graphs import from_events

DAY = 86_400
START = 900_000_000
LATER = 1_700_000_000


@pytest.fixture
def events():
    """A year in which the favourite drifts from the first item to the last."""
    rng = np.random.default_rng(0)
    days = np.sort(rng.uniform(0, 365, 6000))
    items = (days / 365 * 150 + rng.normal(0, 10, len(days))).clip(0).astype(int)
    return [(f"u{i % 400}", f"i{v}", START + DAY * days[i], 1) for i, v in enumerate(items)]


class Shop:
    def __init__(self, events):
        self.graph = LiveGraph(from_events(events, "bipartite"))
        self.activity = LiveActivity(self.graph, time_scale(self.graph.base))

    def add(self, *events):
        changes = [
            Change.of("edge", u, v).with_edge_values({"time": time}) for u, v, time in events
        ]
        self.graph.apply(changes)
        self.activity.catch_up()

    def top(self, kind="trending", k=10):
        items = self.graph.sides[1]
        shares = trending_shares(self.activity, 1, items.count)
        if kind == "popularity":
            shares = popular_shares(self.graph, 1, items.count)
        order = np.argsort(-shares, kind="stable")
        return [items.name(node) for node in order[:k]]


def test_recent_items_lead(events):
    assert all(int(item[1:]) > 125 for item in Shop(events).top())


def test_one_stray_date_changes_little_whether_sent_or_uploaded(events):
    shop = Shop(events)
    before = shop.top()
    shop.add(("u0", "i3", LATER))
    assert shop.top() == before
    assert len({*before} & {*Shop([*events, ("u0", "i3", LATER, 1)]).top()}) >= 9


def test_one_person_with_a_wrong_clock_changes_little(events):
    shop = Shop(events)
    before = shop.top()
    shop.add(*(("stray", f"i{item}", LATER) for item in range(40)))
    assert shop.top() == before


def test_a_hit_rises_at_once(events):
    shop = Shop(events)
    shop.top()
    shop.add(*((f"u{user}", "hit", LATER) for user in range(60)))
    assert shop.top(k=1) == ["hit"]


def test_once_many_have_moved_on_the_rest_go_by_popularity(events):
    shop = Shop(events)
    shop.top()
    shop.add(*((f"u{i}", f"new{i}", LATER) for i in range(20)))
    found = shop.top(k=25)
    assert {*found[:20]} == {f"new{i}" for i in range(20)}
    assert found[20:] == shop.top("popularity", 5)


def test_following_changes_gives_what_a_fresh_look_does(events):
    shop = Shop(events)
    for day in range(366, 376):
        shop.top()
        shop.add(*((f"u{day + i}", f"i{day * i % 170}", START + DAY * day) for i in range(7)))
    count = shop.graph.sides[1].count
    fresh = trending_shares(LiveActivity(shop.graph, shop.activity.scale), 1, count)
    np.testing.assert_allclose(trending_shares(shop.activity, 1, count), fresh, rtol=1e-9)
