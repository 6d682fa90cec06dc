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


def test_empty_lists_count_whether_recorded_or_sent(idle, stepper):
    people = [f"p{number}" for number in range(80)]
    groups = {person: "ab"[number % 2] for number, person in enumerate(people)}
    remote = idle.upload([(person, "star") for person in people], groups)
    answer(remote.put("monitor", record=1))
    recorder = type(recording.RECORDER)()
    recorder.follow(stepper.backends)
    rows = []
    for number, person in enumerate(people):
        targets = ["star"] * (number % 2)
        if number < 40:
            rows.append(
                {"request": person, "node": person, "rank": 1, "target": [*targets, None][0]}
            )
            continue
        for first_rank, entries in (1, targets), (11, []):
            shown = 0, "default", Narrowing(), new_id(), person, entries, first_rank, time.time()
            recorder.add(recorder.sampled(remote.name), recording.ShownList(*shown))
    recorder.store(Replica(stepper.backends))
    answer(remote.post("impressions", rows=rows, surface="default"))
    audit = stepper.result(remote, "audits", impressions={})
    found = answer(remote.get(f"audits/{audit}"))
    assert found["scope"]["lists"] == 80
    judged = found["systems"]["lists"]["attributes"]["group"]
    assert (judged["fullness_ratio"]["value"], judged["verdicts"]["fullness_ratio"]) == (
        0,
        "disparity",
    )


def test_an_audit_and_an_access_request_see_the_list_that_was_just_served(idle, stepper):
    people = [f"p{number}" for number in range(8)]
    groups = {person: "ab"[number % 2] for number, person in enumerate(people)}
    remote = idle.upload([(person, "star") for person in people], groups)
    answer(remote.put("monitor", record=1))
    answer(remote.post("rerank", node="p0", items=[{"node": "p7", "score": 1}]))
    audit = stepper.result(remote, "audits", impressions={})
    assert answer(remote.get(f"audits/{audit}"))["scope"]["lists"] == 1

    answer(remote.post("rerank", node="p1", items=[{"node": "p7", "score": 1}]))
    assert answer(remote.get("node", node="p1"))["impressions"]
