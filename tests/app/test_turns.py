"""Long requests are computed in steps, in turn with others, and only while someone waits."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from starlette.requests import ClientDisconnect

from evenlink_app.http.threads import compute_in_turns
from tests.support.service import answer, refusal


def request(key, graph, is_gone=lambda: False):
    async def is_disconnected():
        return is_gone()

    caller = SimpleNamespace(key=SimpleNamespace(id=key))
    return SimpleNamespace(
        scope={"caller": caller}, path_params={"name": graph}, is_disconnected=is_disconnected
    )


def work(*steps):
    for step in steps:
        yield
        step()
    return len(steps)


def test_work_stops_when_its_client_hangs_up():
    done = []
    steps = work(*[lambda: done.append(1)] * 10)
    with pytest.raises(ClientDisconnect):
        asyncio.run(compute_in_turns(request("key", "a", lambda: len(done) == 3), steps))
    assert len(done) == 3


def test_many_long_requests_leave_threads_for_another_graph():
    other_is_done = threading.Event()

    async def both():
        def wait():
            assert other_is_done.wait(30)

        long = [compute_in_turns(request("key", "a"), work(wait)) for _ in range(40)]
        other = compute_in_turns(request("key", "b"), work(other_is_done.set))
        return await asyncio.gather(*long, other)

    assert asyncio.run(both()) == [1] * 41


def test_an_answer_too_large_to_hold_is_refused(trained, person):
    answer(trained.call("PATCH", "catalog", json={"nodes": {person: {"a": 1, "b": 2}}}))
    asked = {"nodes": [person] * 1000, "k": 1000, "fields": ["a", "b"], "because": True}
    assert "export" in refusal(trained.post("recommendations", **asked), 413)
