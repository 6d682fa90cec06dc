"""Faded counts against plain sums, and as they follow changes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenlink.graph.activity import HALF_LIVES, Activity, clock_of, time_scale
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.live_activity import LiveActivity
from evenlink.graph.live_edges import LiveEdges
from tests.support.logs import DAY, START, fashions, graph_of


def test_counts_are_the_plain_sums_over_first_events():
    rows = fashions(events=1500)
    graph = graph_of(rows)
    clock, until = START + 80 * DAY, START + 90 * DAY
    found = Activity.of_all(graph.sides[1], clock, 5 * DAY, until)
    for node, item in enumerate(graph.sides[1].ids.names):
        own = [(user, time) for user, other, time in rows if other == item and time < until]
        firsts = np.array([*dict(reversed(own)).values()])
        ages = np.maximum(clock - firsts, 0)[:, None]
        faded = (0.5 ** (ages / (HALF_LIVES * 5 * DAY))).sum(axis=0)
        np.testing.assert_allclose(found.faded[node], faded, atol=1e-12)
        assert (found.pairs[node], found.events[node]) == (len(firsts), len(own))
        assert found.births[node] == firsts.min(initial=np.inf)


def test_the_scale_is_the_logs_own_and_a_stray_date_moves_neither_it_nor_the_clock():
    rows = fashions(events=3000)
    graph = graph_of(rows)
    scale = time_scale(graph)
    assert scale == pytest.approx(120 * DAY / 20, rel=0.15)
    quicker = graph_of([(u, v, START + (time - START) / 100) for u, v, time in rows])
    assert time_scale(quicker) == pytest.approx(scale / 100)
    strayed = graph_of([*rows, ("u0", "i0", START + 1000 * DAY)])
    assert time_scale(strayed) == pytest.approx(scale, rel=0.02)
    assert abs(clock_of(strayed, scale) - clock_of(graph, scale)) < scale / 10


NODE = st.integers(0, 24).map(str)
EVENT = st.tuples(NODE, NODE, st.none() | st.just("gone") | st.integers(0, 60))


@pytest.mark.parametrize("kind", ["bipartite", "unipartite", "directed"])
@settings(max_examples=25)
@given(st.lists(st.lists(EVENT, min_size=1, max_size=8), max_size=8))
def test_following_changes_gives_what_a_fresh_look_does(kind, batches):
    rng = np.random.default_rng(0)
    rows = [(str(u), str(v), START + DAY * day) for u, v, day in rng.integers(18, size=(60, 3))]
    live = LiveGraph(graph_of(rows, kind))
    followed = LiveActivity(live, 4 * DAY)
    for batch in batches:
        for u, v, day in batch:
            if day == "gone":
                live.apply([Change.of("erase", u)] if u == v else [live.pair("edge", u, v, False)])
            elif u != v:
                live.apply(live.added([(u, v, {} if day is None else {"time": START + DAY * day})]))
        followed.catch_up()
        fresh = LiveActivity(live, 4 * DAY)
        assert followed.clock == fresh.clock
        for number, side in enumerate(live.sides):
            expected = Activity.of(
                side.incoming.events(np.arange(side.count)), fresh.clock, 4 * DAY
            )
            for each in followed, fresh:
                for found, wanted in zip(each.of_side(number), expected, strict=True):
                    np.testing.assert_allclose(found[: side.count], wanted, atol=1e-12)
                np.testing.assert_allclose(each.totals(number), expected.faded.sum(0), atol=1e-9)


def test_only_ten_repeats_of_a_pair_count():
    live = LiveGraph(graph_of(fashions(events=1500)))
    followed = LiveActivity(live, 5 * DAY)
    live.apply(live.added([("fan", "hit", {"time": START + day}) for day in range(30)]))
    followed.catch_up()
    for each in followed, LiveActivity(live, 5 * DAY):
        assert each.of_side(1).events[live.sides[1].index("hit")] == 11


def test_a_plain_event_reads_no_history(monkeypatch):
    live = LiveGraph(graph_of(fashions(events=1500)))
    activity = LiveActivity(live, 5 * DAY)
    monkeypatch.delattr(LiveEdges, "events")
    for day in 118, 119:
        live.apply(live.added([("u1", "hit", {"time": START + DAY * day})]))
        assert [len(nodes) for nodes in activity.catch_up()] == [1, 1]
    hit = activity.of_side(1).at(live.sides[1].index("hit"))
    assert (hit.pairs, hit.events, hit.births) == (1, 2, START + DAY * 118)
