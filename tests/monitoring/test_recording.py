"""The queue of lists that wait to be stored as impressions."""

import time

from evenlink.audit.lists.allowances import Narrowing
from evenlink_app.impressions import recording
from evenlink_app.replica import Replica
from evenlink_app.tables.base import new_id
from tests.support.service import answer


def test_a_flood_on_one_graph_drops_no_list_of_another(idle, stepper, monkeypatch):
    monkeypatch.setattr(recording, "_MOST_WAITING", 10)
    flooded, quiet = (idle.upload([("a", "b")]) for _ in range(2))
    for remote in flooded, quiet:
        answer(remote.put("monitor", record=1))
    recorder = type(recording.RECORDER)()
    recorder.follow(stepper.backends)
    for remote in [flooded] * 20 + [quiet]:
        shown = recording.ShownList(0, "default", Narrowing(), new_id(), "a", ["b"], 1, time.time())
        recorder.add(recorder.sampled(remote.name), shown)
    recorder.store(Replica(stepper.backends))
    assert [answer(remote.get("impressions"))["rows"] for remote in (flooded, quiet)] == [10, 1]
