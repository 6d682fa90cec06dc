"""A cap in the library, against a plain count of what was shown."""

import threading
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from evenlink import Recommender, Showings, Surface, SurfaceOptions, fit
from evenlink.graph.live import Change, LiveGraph
from evenlink.serving import caps, pipeline
from evenlink.serving.answers import answer_nodes, answers_of
from evenlink.serving.caps import Showing
from evenlink.serving.model_sources import similar_to
from evenlink.serving.surface_options import ListShape
from tests.support.graphs import small


@pytest.fixture(scope="module", params=["unipartite", "bipartite"])
def recommender(request):
    return Recommender(fit(small(request.param), report=False))


@pytest.fixture
def owners(recommender):
    return recommender.graph.sides[0].ids().names


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1.8e9)
    monkeypatch.setattr(caps, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


def capped(served, times=1, seconds=3600, **options):
    cap = {"times": times, "seconds": seconds}
    return Surface(served, SurfaceOptions(cap=cap, live_prices=False, **{"k": 3} | options))


def ids(entries):
    return [node for node, _ in entries]


def batch(surface, names, cursor=None):
    side, request = surface.request(ListShape(), cursor=cursor)
    return answer_nodes(surface.live, side, names, request, surface.server(counts=True))


def usual(recommender, owner):
    return ids(Surface(recommender, SurfaceOptions(fallback="popularity")).recommend(owner, k=1000))


def test_random_traffic_agrees_with_a_plain_count(recommender, owners, clock):
    surface = capped(recommender, times=3, seconds=40, fallback="popularity")
    rankings = {owner: usual(recommender, owner) for owner in [*owners[:3], "stranger"]}
    rng, log = np.random.default_rng(0), []
    for _ in range(300):
        clock.now += int(rng.integers(3)) + 0.001
        owner, k, preview = (
            str(rng.choice([*rankings])),
            int(rng.integers(1, 8)),
            rng.random() < 0.2,
        )
        times = Counter(node for at, to, node in log if to == owner and at > clock.now - 40)
        expected = [node for node in rankings[owner] if times[node] < 3][:k]
        assert ids(surface.recommend(owner, k=k, preview=preview)) == expected
        log += [(clock.now, owner, node) for node in expected if not preview]


def test_an_owner_may_come_many_times_in_a_batch(recommender, owners, clock):
    a, b = owners[:2]
    lists = [each.names for each in batch(capped(recommender, times=2), [a, b, a, a, b, b])]
    (a1, a2), (b1, b2) = (np.reshape(usual(recommender, v)[:6], (2, 3)).tolist() for v in (a, b))
    assert lists == [a1, b1, a1, a2, b1, b2]


def test_concurrent_lists_of_one_owner_see_each_other(recommender, owners, monkeypatch):
    expected = usual(recommender, owners[0])[:12]
    surface, together, serve = capped(recommender), threading.Barrier(4), pipeline.serve

    def slow(*arguments):
        # If the lists could overlap, all four would meet here.
        try:
            together.wait(0.3)
        except threading.BrokenBarrierError:
            together.abort()
        return serve(*arguments)

    monkeypatch.setattr(pipeline, "serve", slow)
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(surface.recommend, [owners[0]] * 4))
    assert sorted(node for each in lists for node in ids(each)) == sorted(expected)


def test_pins_histories_and_similar_nodes_never_rest(recommender, owners):
    ranking = usual(recommender, owners[0])
    surface = capped(recommender, pins=[{"node": ranking[0], "rank": 2}])
    assert ids(surface.recommend(owners[0])) == [ranking[1], ranking[0], ranking[2]]
    assert ids(surface.recommend(owners[0])) == [ranking[3], ranking[0], ranking[4]]
    assert surface.recommend(history=ranking[5:7]) == surface.recommend(history=ranking[5:7])
    request, serve = surface.request(ListShape())[1], surface.server(counts=True)
    first, second = (next(answers_of(serve(similar_to(recommender, 0, 1), request))) for _ in "ab")
    assert first.names == second.names and len(list(surface.showings)) == 2


@pytest.mark.parametrize("times", [1, 2])
def test_pages_repeat_nothing_and_skip_nothing(recommender, owners, times):
    surface, listed, cursor = capped(recommender, times), [], None
    for _ in range(4):
        (page,) = batch(surface, owners[:1], cursor)
        listed += page.names
        cursor = page.next_cursor()
    assert listed == usual(recommender, owners[0])[:12]


def test_a_list_is_short_once_all_else_rests_and_no_due_changes(recommender, owners):
    surface = capped(recommender, k=1000)
    (whole,), (none,) = batch(surface, owners[:1]), batch(surface, owners[:1])
    assert whole.names and not none.names
    assert np.array_equal(whole.served.allowed, none.served.allowed)


@pytest.mark.parametrize("values", [{}, {"time": 5.0}])
def test_an_event_starts_a_reranked_pair_afresh(values):
    graph = LiveGraph(small("bipartite"))
    surface, scores = capped(graph, times=2, k=1), {"a:1": 3, "b": 2, "c": 1}

    def tops(count):
        return [ids(surface.rerank("ana", scores))[0] for _ in range(count)]

    assert tops(3) == ["a:1", "a:1", "b"]
    graph.apply(graph.added([("ana", "a:1", values)]))
    assert tops(4) == ["a:1", "a:1", "b", "c"]
    graph.apply([Change.of("edge", "ana", "a:1").with_edge_values({"time": 9.0})])
    assert tops(3) == ["a:1", "a:1", "c"]


def test_another_surface_goes_on_from_the_showings(recommender, owners):
    first = capped(recommender)
    first.recommend(owners[0])
    second = Surface(recommender, first.options, showings=Showings([*first.showings] * 2))
    assert len(list(second.showings)) == 1
    assert ids(second.recommend(owners[0])) == usual(recommender, owners[0])[3:6]


def test_forgetting_keeps_the_sides_and_longer_ids_apart():
    showings = Showings(
        [
            Showing(1, 0, "7", ":1"),
            Showing(2, 0, "1", ":7\0:71"),
            Showing(3, 1, "7", "f:7\0:17"),
            Showing(4, 1, "2", ":7"),
        ]
    )
    showings.forget([{"7"}, set()])
    assert sorted(showings) == [Showing(2, 0, "1", ":7\0:71"), Showing(3, 1, "7", ":17")]


def test_nothing_is_kept_past_its_time_or_without_a_cap(recommender, owners, clock):
    surface, plain = capped(recommender, seconds=10), Surface(recommender)
    surface.recommend(owners[0]), plain.recommend(owners[0])
    clock.now += 10
    surface.showings.expire(surface.options.cap)
    assert not list(surface.showings) and not list(plain.showings)


@pytest.mark.parametrize("k", [1, 1000])
def test_endless_strangers_fill_no_more_than_the_limit(recommender, monkeypatch, k):
    monkeypatch.setattr(caps, "MOST_BYTES", 200_000)
    surface = capped(recommender, k=k, fallback="popularity")
    batch(surface, ["warm"])
    tracemalloc.start()
    for start in range(0, 2000, 50):
        batch(surface, [f"stranger-{n}" for n in range(start, start + 50)])
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, caps.__file__)])
    tracemalloc.stop()
    assert 100_000 < sum(each.size for each in held.statistics("filename")) < 250_000
    assert max(surface.showings).owner == "stranger-1999"
