"""Impressions are stored once, read by window, merged, expired and erased."""

import io
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenlink_app.impressions import reading, storing, upkeep
from evenlink_app.impressions.files import IMPRESSIONS
from evenlink_app.impressions.schemas import ImpressionBatch
from evenlink_app.records.graphs import find_graph
from tests.support.erasure import SECRET, holding
from tests.support.impressions import place, shown
from tests.support.service import answer, as_csv, refusal, until
from tests.support.stack import stored_objects

DAY = 1_700_000_000


def send(remote, *rows, **options):
    tally = answer(remote.post("impressions", rows=rows, **options))
    return tally["stored"], tally["duplicates"], tally["erased"]


def record_of(backends, remote):
    with backends.db.read() as session:
        return find_graph(session, remote.name)


def stored(backends, remote, **window):
    rows = reading.read_impressions(backends, record_of(backends, remote), **window)
    return sorted((row["node"], row["target"], row["rank"]) for row in rows.to_pylist())


def files(settings):
    return [path for path in stored_objects(settings) if path.endswith("rows.parquet")]


def test_a_requests_rank_is_stored_once(remote, stepper):
    first, second = place("r", "ana", "bo"), place("r", "ana", "cy", 2, DAY)
    assert send(remote, first, first) == (1, 1, 0)
    assert send(remote, first | {"time": DAY}, second) == (1, 1, 0)
    assert send(remote, second, place(7, "ana", "bo")) == (1, 1, 0)
    assert send(remote, place(" 7", "ana", "bo")) == (0, 1, 0)
    assert send(remote) == (0, 0, 0)
    assert stored(stepper.backends, remote) == [("ana", "bo", 1)] * 2 + [("ana", "cy", 2)]


def log(remote, *rows, **form):
    content = as_csv([("impression_id", "user", "item", "rank", "time"), *rows])
    return remote.call("POST", "impressions", data=form, files={"file": content})


def test_a_row_that_repeats_only_a_request_and_rank_is_no_duplicate(remote):
    answer(log(remote, (1, "ana", "bo", 1, DAY)))
    for node, target in ("cy", "bo"), ("ana", "cy"):
        assert "request id of its own" in refusal(log(remote, (1, node, target, 1, DAY + 9)), 422)
        both = (2, "ana", "bo", 1, DAY), (2, node, target, 1, DAY)
        assert "request id of its own" in refusal(log(remote, *both), 422)
    apart = answer(log(remote, (1, "cy", "bo", 1, DAY + 9), request="impression_id,time"))
    assert (apart["stored"], answer(remote.get("impressions"))["rows"]) == (1, 2)


def test_a_guests_list_is_stored(remote, stepper):
    answer(log(remote, (1, "", "bo", 1, DAY)))
    assert send(remote, place("r", None, "cy")) == (1, 0, 0)
    assert stored(stepper.backends, remote) == [("", "bo", 1), ("", "cy", 1)]


def test_an_upload_can_be_tried_first_and_taken_back(remote, person, stepper, monkeypatch):
    rows = (1, person, "bo", 1, DAY), (2, "", person, 1, DAY), (2, "", "cy", 2, DAY)
    tried = answer(log(remote, *rows, dry_run=True))
    assert (tried["stored"], tried["upload"]) == (3, None)
    assert tried["known"] == {"nodes": 1, "of_nodes": 1, "targets": 1, "of_targets": 3}
    assert not files(remote.service.settings)

    wrong = answer(log(remote, *rows))["upload"]
    kept = [answer(log(remote, (n, "ana", "bo", 1, DAY)))["upload"] for n in range(3, 12)]
    upkeep.merge(stepper.backends)
    answer(remote.delete("impressions", upload=wrong), 204)
    assert stored(stepper.backends, remote) == [("ana", "bo", 1)] * 9
    assert len(files(remote.service.settings)) == 9
    assert "taken back" in refusal(remote.delete("impressions", upload=wrong), 404)

    monkeypatch.setattr(upkeep, "_UPLOADS_APART_SECONDS", 0)
    upkeep.merge(stepper.backends)
    assert len(files(remote.service.settings)) == 1
    refusal(remote.delete("impressions", upload=kept[0]), 404)


def test_senders_who_race_store_it_once(remote):
    rows = [place(n, "ana", "bo") for n in range(20)]
    with ThreadPoolExecutor(6) as pool:
        tallies = list(pool.map(lambda n: send(remote, *rows[n:]), range(6)))
    assert sum(tally[0] for tally in tallies) == answer(remote.get("impressions"))["rows"] == 20


def test_what_is_stored_during_the_write_counts_as_duplicates(remote, stepper, monkeypatch):
    rows, write = [place(n, "ana", "bo") for n in range(3)], IMPRESSIONS.write
    monkeypatch.setattr(IMPRESSIONS, "write", lambda *a: (write(*a), send(remote, rows[0])))
    backends, table = stepper.backends, ImpressionBatch(rows=rows).table()
    tally = storing.add_sent(backends, record_of(backends, remote), "key", 0, table)
    assert (tally["stored"], tally["duplicates"]) == (2, 1)
    assert len(files(remote.service.settings)) == 2


def test_a_file_is_the_same_as_a_batch(remote, people):
    rows = shown(people, "r", DAY, requests=20)
    table = [("Request", "user_id", "item_id", "position", "timestamp")]
    table += [(r["request"], r["node"], r["target"], r["rank"] - 1, DAY * 1000) for r in rows]
    form = {"data": {"first_rank": 0}, "files": {"file": ("log.csv", as_csv(table))}}
    assert answer(remote.call("POST", "impressions", **form))["stored"] == 100
    assert answer(remote.get("impressions"))["first"].startswith("2023-11-14T22:13:20")
    assert send(remote, *rows) == (0, 100, 0)
    pq.write_table(pa.Table.from_pylist(rows), parquet := io.BytesIO())
    again = remote.call("POST", "impressions", files={"file": parquet.getvalue()})
    assert answer(again)["duplicates"] == 100


@pytest.mark.parametrize(
    "row, named",
    [
        (place("s", "ana", "bo", 0), "rank"),
        (place("s", "ana", "bo", 1, "yesterday"), "rows.1.time"),
        (place("s", "", "bo"), "an id must"),
        (place("r", "bo", "cy"), "request id of its own"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(remote, row, named):
    assert named in refusal(remote.post("impressions", rows=[place("r", "ana", "bo"), row]), 422)
    assert answer(remote.get("impressions"))["rows"] == 0


def test_a_window_holds_its_start_but_not_its_end(remote, stepper, monkeypatch):
    monkeypatch.setattr(storing, "ROWS_IN_A_FILE", 2)
    rows = [place(n, "ana", f"t{n}", 1, DAY + n) for n in (4, 0, 3, 1, 2)]
    backends, table = stepper.backends, ImpressionBatch(rows=rows).table()
    storing.add_sent(backends, record_of(backends, remote), "key", 0, table)
    assert len(files(remote.service.settings)) == 3
    found = stored(backends, remote, since=DAY + 1, until=DAY + 3)
    assert [target for _, target, _ in found] == ["t1", "t2"]
    assert stored(backends, remote, since=DAY + 5) == []


def test_each_side_has_its_own_lists(idle, stepper):
    remote = idle.upload([("u", "i")], kind="bipartite")
    send(remote, place("r", "u", "i"), place("s", "i", "i"))
    assert send(remote, place("r", "i", "u"), side="item") == (1, 0, 0)
    stepper.result(remote, "erasures", node="i", side="user")
    assert stored(stepper.backends, remote) == [("u", "i", 1)]
    assert stored(stepper.backends, remote, side=1) == [("i", "u", 1)]


def test_each_window_gets_its_own_verdict(remote, stepper, people):
    send(remote, *shown(people, "a", DAY), *shown(people, "b", DAY + 100, lean=3))
    before, after = (
        answer(
            remote.get(f"audits/{stepper.result(remote, 'audits', impressions={end: DAY + 50})}")
        )
        for end in ("until", "since")
    )
    assert (before["verdict"], after["verdict"]) == ("no_disparity_found", "disparity")
    ratio = after["systems"]["lists"]["attributes"]["group"]["exposure_ratio"]
    assert ratio["value"] == pytest.approx(1 / 3, abs=0.05)


def test_small_files_are_merged_even_under_a_reader(remote, stepper, monkeypatch):
    rows = [place(n, "ana", f"t{n:02}") for n in range(16)]
    for row in rows:
        send(remote, row)
    read, merges = IMPRESSIONS.read, [upkeep.merge]

    def merge_first(*arguments):
        if merges:
            merges.pop()(stepper.backends)
        return read(*arguments)

    monkeypatch.setattr(IMPRESSIONS, "read", merge_first)
    assert stored(stepper.backends, remote) == [("ana", row["target"], 1) for row in rows]
    assert len(files(remote.service.settings)) <= 2
    assert send(remote, *rows) == (0, 16, 0)


def test_they_expire(remote, stepper):
    send(remote, place("r", "ana", "bo", 1, DAY))
    upkeep.expire(stepper.backends)
    assert answer(remote.get("impressions"))["rows"] == 1
    answer(remote.put("monitor", every_seconds=1, keep_seconds=1))
    until(lambda: not stored(stepper.backends, remote))
    upkeep.expire(stepper.backends)
    assert not files(remote.service.settings)


def test_a_time_far_ahead_that_is_stored_shows_as_it_is(remote, stepper):
    rows = ImpressionBatch(rows=[place("r", "ana", "bo", 1, DAY)]).table()
    rows = rows.set_column(4, "time", pa.array([253_370_764_800.0]))
    storing.add_sent(stepper.backends, record_of(stepper.backends, remote), "admin", 0, rows)
    assert answer(remote.get("impressions"))["last"] == "9999-01-01T00:00:00Z"
    (file,) = answer(remote.get("node", node="ana"))["impressions"]
    assert file["was_shown"][0]["time"] == "9999-01-01T00:00:00Z"


def test_they_can_be_deleted(remote):
    send(remote, place("r", "ana", "bo"))
    answer(remote.delete("impressions"), 204)
    assert not files(remote.service.settings)
    assert send(remote, place("r", "ana", "bo")) == (1, 0, 0)


def test_access_and_erasure(remote, stepper):
    rows = [place(f"{SECRET}-1", SECRET, "bo", 1, DAY), place("r", "ana", SECRET)]
    send(remote, *rows, place("r", "ana", "bo", 2))
    send(remote, place("alone", SECRET, "cy"))
    first, _ = answer(remote.get("node", node=SECRET))["impressions"]
    own = {"target": "bo", "rank": 1, "time": "2023-11-14T22:13:20Z", "surface": None}
    assert first["was_shown"] == [own]
    assert first["times_listed"] == 1

    job = remote.start("erasures", node=SECRET)
    assert stored(stepper.backends, remote) == [("ana", "bo", 2)]
    stepper.finish(erasures=True)
    assert len(remote.service.job(job)["receipt"]["removed"]["impressions"]) == 2
    assert send(remote, *rows, place("s", "ana", "cy")) == (1, 0, 2)
    assert stored(stepper.backends, remote) == [("ana", "bo", 2), ("ana", "cy", 1)]
    assert holding(remote.service.settings) == []
    assert not any(
        SECRET.encode() in file for file in stored_objects(remote.service.settings).values()
    )


def test_a_merge_does_not_carry_a_node_past_its_erasure(remote, stepper):
    for number in range(16):
        send(remote, place(number, "ana", SECRET), place(number, "ana", "bo", 2))
    remote.start("erasures", node=SECRET)
    upkeep.merge(stepper.backends)
    stepper.finish(erasures=True)
    assert holding(remote.service.settings) == []
    assert len(stored(stepper.backends, remote)) == 16
