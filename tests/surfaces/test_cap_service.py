"""A cap through the service: what processes share, and what becomes of what it remembers."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from evenlink.serving import caps
from evenlink.serving.caps import Showing
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.showings import add_showings, pages_of, read_showings
from evenlink_app.records.surfaces import find_surface
from evenlink_app.replica import Replica
from evenlink_app.serving.choosing import choose
from evenlink_app.surfaces.cap_upkeep import expire_showings
from evenlink_app.tables.surfaces import ShowingsRecord
from tests.support.service import Remote, Service, answer, backends_of, refusal, until

FEED = {"surface": "feed"}


def put_feed(remote, times=1, seconds=3600, **more):
    cap = {"times": times, "seconds": seconds}
    return answer(remote.put("surfaces/feed", k=3, cap=cap, live_prices=False, **more))


@pytest.fixture
def feed(trained):
    put_feed(trained, fallback="popularity")
    return trained


@pytest.fixture
def backends(service, monkeypatch):
    for name, value in service.settings.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    with backends_of(service.settings) as opened:
        yield opened


def stored(backends, remote):
    with backends.db.read() as session:
        graph = find_graph(session, remote.name)
        return list(read_showings(session, ShowingsRecord.graph_id == graph.id))


def store(backends, remote, shown):
    """Gives how many pages there are."""
    with backends.db.write() as session:
        surface = find_surface(session, find_graph(session, remote.name, lock=True), "feed")
        add_showings(session, surface, shown)
        return session.scalar(select(func.count()).where(pages_of(surface)))


def named(shown):
    return {node for each in shown for node in [each.owner, *each.nodes]}


@pytest.mark.parametrize("cap", [{"times": 0, "seconds": 5}, {"times": 1}, {"seconds": -1}])
def test_a_senseless_cap_is_refused(service, people, cap):
    assert "cap" in refusal(service.load(people).put("surfaces/feed", cap=cap), 422)


def test_previews_and_trials_see_the_cap_and_exports_do_not(feed, person):
    usual = feed.top(person, k=9, preview=True)
    twin = feed.train()
    assert feed.top(person, **FEED) == usual[:3]
    for asked in {"preview": True}, {"prior": "oblivious"}, {"model": twin}, {}:
        assert feed.top(person, **FEED, **asked) == usual[3:6]
    assert feed.top(person, preview=True, k=9) == usual
    rows = feed.rows(f"exports/{feed.run('exports', **FEED)['result']}")
    assert [row["target"] for row in rows if row["node"] == person] == usual[:3]


@pytest.mark.parametrize("owner", [None, "stranger"])
def test_requests_at_once_and_batches_repeat_nothing(feed, person, owner):
    owner = owner or person
    usual = feed.top(owner, k=33, preview=True, **FEED)
    with ThreadPoolExecutor(8) as pool:
        many = pool.submit(feed.post, "recommendations", nodes=[owner] * 3, **FEED)
        listed = [v for each in pool.map(lambda _: feed.top(owner, **FEED), range(8)) for v in each]
    listed += [item["node"] for each in answer(many.result())["results"] for item in each["items"]]
    assert sorted(listed) == sorted(usual)


def test_a_reranked_item_wakes_with_an_event(service, people, person):
    remote = service.load(people)
    put_feed(remote)
    items = [{"node": "new", "score": 2}, {"node": "old", "score": 1}]

    def listed():
        found = answer(remote.post("rerank", node=person, items=items, **FEED))
        return [item["node"] for item in found["items"]]

    assert [listed(), listed()] == [["new", "old"], []]
    answer(remote.post("edges", add=[[person, "new"]]))
    assert [listed(), listed()] == [["new"], []]


def test_processes_add_up_their_showings_and_count_none_twice(trained, replica, person, backends):
    put_feed(trained, times=3)
    other, usual = Remote(replica, trained.name), trained.top(person, k=6)
    assert trained.top(person, **FEED) == other.top(person, **FEED) == usual[:3]
    until(lambda: len(stored(backends, trained)) == 2)
    # As if the answer to each commit had been lost.
    store(backends, trained, stored(backends, trained))
    assert len(list(choose(Replica(backends), trained.name, "live", "feed").surface.showings)) == 2
    assert other.top(person, **FEED) == usual[:3]
    for each in trained, other:
        until(lambda each=each: each.top(person, preview=True, **FEED) == usual[3:])


def test_the_first_list_of_a_new_process_keeps_to_the_cap(feed, person, backends, tmp_path):
    usual = feed.top(person, k=6)
    feed.top(person, **FEED)
    until(lambda: stored(backends, feed))
    with Service(tmp_path, "--no-worker", **feed.service.settings) as started:
        assert Remote(started, feed.name).top(person, **FEED) == usual[3:]


def test_showings_outlast_new_options_but_not_the_cap_or_the_surface(feed, person, backends):
    first = feed.top(person, **FEED)
    put_feed(feed, seconds=7200)
    assert feed.top(person, **FEED) != first
    for remove in lambda: feed.put("surfaces/feed"), lambda: feed.delete("surfaces/feed"):
        until(lambda: stored(backends, feed))
        assert remove().is_success
        assert stored(backends, feed) == []
        put_feed(feed)
        assert feed.top(person, **FEED) == first


def test_rows_expire_also_in_a_page_with_newer_lists(feed, backends):
    old, new = (Showing(time.time() - age, 0, f"aged {age}", ":a") for age in (3601, 0))
    store(backends, feed, [old] * 200)
    assert store(backends, feed, [old, new]) == 2
    expire_showings(backends)
    assert stored(backends, feed) == [new]


def test_rows_are_few_and_bounded(feed, backends, monkeypatch):
    shown = [Showing(time.time(), 0, f"stranger {n:04}", ":a") for n in range(3000)]
    monkeypatch.setattr(caps, "MOST_BYTES", 1000 * shown[0].size)
    pages = [store(backends, feed, shown[start : start + 50]) for start in range(0, 3000, 50)]
    assert pages[:5] == [1, 1, 1, 1, 2] and max(pages) == 6
    assert stored(backends, feed) == shown[-1000:]


def test_access_shows_own_lists_and_names_no_other_owner(feed):
    listed = feed.top("stranger", **FEED)
    (own,) = answer(feed.get("node", node="stranger"))["surfaces"]
    assert [each["nodes"] for each in own["lists"]] == [listed]
    (shown,) = answer(feed.get("node", node=listed[0]))["surfaces"]
    assert shown == {"surface": "feed", "pinned_at": None, "lists": [], "times_listed": 1}


def test_erasure_reaches_rows_and_a_process_that_missed_it(feed, people, backends):
    gone, kept = people.sides[0].ids.names[:2]
    feed.top(gone, **FEED)
    shown, *others = feed.top(kept, **FEED)
    until(lambda: len(stored(backends, feed)) == 2)
    # This process follows nothing by itself, as if the database were out of its reach.
    late = choose(Replica(backends), feed.name, "live", "feed")
    showings = late.surface.showings
    late.surface.recommend(gone)
    late.surface.rerank("stranger", {shown: 2, "spared": 1})
    for node in gone, shown:
        job = feed.start("erasures", node=node)
        assert node not in named(stored(backends, feed))
    assert feed.service.finished(job)["status"] == "succeeded"

    showings.store(backends.db, late.graph)
    assert named(stored(backends, feed)) == {kept, *others, "stranger", "spared"} - {gone}
    showings.follow(backends.db)
    assert sorted(showings) == sorted(stored(backends, feed))


def test_a_process_with_no_lists_of_its_own_forgets_too(feed, person, backends):
    feed.top(person, **FEED)
    until(lambda: stored(backends, feed))
    showings = choose(Replica(backends), feed.name, "live", "feed").surface.showings
    assert person in named(showings)
    feed.start("erasures", node=person)
    showings.follow(backends.db)
    assert list(showings) == []


def test_an_erased_owner_who_asks_again_is_not_remembered(feed, person, backends):
    feed.run("erasures", node=person)
    first = feed.top(person, **FEED)
    feed.top("stranger", **FEED)
    assert [each.owner for each in until(lambda: stored(backends, feed))] == ["stranger"]
    until(lambda: feed.top(person, preview=True, **FEED) == first)
