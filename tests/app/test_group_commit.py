"""Writes that share a transaction each get what they would have got alone."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from evenlink.errors import InvalidInput
from evenlink_app.changes import building
from evenlink_app.changes.batches import Write
from evenlink_app.changes.group_commit import submit
from evenlink_app.changes.schemas import EdgeChanges
from evenlink_app.errors import PreconditionFailed, Unavailable
from evenlink_app.records.keys import KeyRing
from evenlink_app.replica import Replica
from tests.support.service import answer, until


@pytest.fixture
def remote(idle):
    return idle.upload([("a", "b")])


@pytest.fixture
def together(idle, remote, stepper):
    """Submits changes to edges at one moment, and gives each one's outcome or error."""
    made = answer(idle.http.post("/v1/keys", json={"scopes": ["write"]}), 201)
    key = KeyRing(stepper.backends).look_up(made["key"])
    replica = Replica(stepper.backends)

    def send(if_match=None, **body):
        build = partial(building.edges, EdgeChanges(**body), time.time())
        return submit(replica, remote.name, Write(key, "changed_edges", build, if_match))

    async def send_all(requests):
        return await asyncio.gather(*(send(**each) for each in requests), return_exceptions=True)

    return lambda *requests: asyncio.run(send_all(requests))


def test_many_writers_share_one_transaction(remote, together):
    outcomes = together(*({"add": [("a", f"n{number}")]} for number in range(30)))
    assert [outcome.tally for outcome in outcomes] == [{"added": 1}] * 30
    assert (answer(remote.get())["revision"], len(remote.edges())) == (2, 31)
    assert answer(remote.get("events"))["items"][0]["details"] == {"added": 30}


def test_a_refusal_spoils_no_other_write(remote, together):
    first, refused, last = together(
        {"add": [("a", "c")]}, {"add": [("a", "x")], "remove": [("x", "a")]}, {"add": [("a", "d")]}
    )
    assert isinstance(refused, InvalidInput) and first.tally == last.tally == {"added": 1}
    assert remote.edges() == {("a", "b"), ("a", "c"), ("a", "d")}


def test_writes_to_one_pair_take_turns(remote, together):
    late, early = ({"source": "a", "target": "c", "time": 10**9 + n} for n in (2, 1))
    outcomes = together({"add": [late]}, {"add": [early]})
    assert [outcome.tally for outcome in outcomes] == [{"added": 1}, {"updated": 1}]
    assert remote.rows("edges")[1]["time"] == 10**9 + 2


def test_one_of_two_writes_with_the_same_tag_wins(remote, together):
    won, lost, free = together(
        {"add": [("a", "c")], "if_match": "1"},
        {"add": [("a", "d")], "if_match": "1"},
        {"add": [("a", "e")]},
    )
    assert isinstance(lost, PreconditionFailed)
    assert (won.summary["revision"], free.summary["revision"]) == (2, 3)


def test_a_stalled_query_holds_up_neither_lists_nor_each_waiter_in_turn(remote, stepper):
    replica = Replica(stepper.backends)
    with replica.current(remote.name) as cached:
        pass
    stalled, timed_out = threading.Event(), threading.Event()
    queued = []

    def stall():
        with replica.locked(remote.name):
            stalled.set()
            timed_out.wait()
            raise Unavailable("the database did not answer")

    class Counting:
        def __enter__(self):
            queued.append(None)
            inner.acquire()

        def __exit__(self, *_):
            inner.release()

    lock = replica._locks[remote.name]
    inner = lock._lock
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(stall)]
        stalled.wait()
        lock._lock = Counting()
        calls += [pool.submit(replica.refresh, remote.name) for _ in range(3)]
        until(lambda: len(queued) == 3)
        assert replica.cached(remote.name) is cached
        timed_out.set()
    assert all(isinstance(call.exception(), Unavailable) for call in calls)
    replica.refresh(remote.name)
