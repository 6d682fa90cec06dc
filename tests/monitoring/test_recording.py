"""The queue of lists that wait to be stored as impressions."""

from evenlink_app.impressions import recording
from tests.support.service import answer


def test_a_flood_on_one_graph_drops_no_list_of_another(idle, stepper, monkeypatch):
    monkeypatch.setattr(recording, "_MOST_WAITING", 10)
    flooded, quiet = (idle.upload([("a", "b")]) for _ in range(2))
    for remote in flooded, quiet:
        answer(remote.put("monitor", record=1))
    recorder = type(recording.RECORDER)()
    recorder.follow(stepper.backends)
    for remote in [flooded] * 20 + [quiet]:
        recorder.record(remote.name, 0, "a", ["b"])
    recorder.store(stepper.backends)
    assert [answer(remote.get("impressions"))["rows"] for remote in (flooded, quiet)] == [10, 1]
