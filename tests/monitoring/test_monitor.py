"""The monitor's windows and verdicts, and recording."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, update

from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.reading import read_impressions
from evenlink_app.monitoring.upkeep import start_windows
from evenlink_app.records.graphs import find_graph
from evenlink_app.tables.monitoring import MonitorRecord, WindowRecord
from evenlink_worker import claims
from tests.support.impressions import place, shown
from tests.support.service import answer, backends_of, refusal, until

HOUR = 3600
EVEN, UNEVEN, QUIET = "no_disparity_found", "disparity", "insufficient_data"
# Wide limits, which so few people can be shown to meet.
HOURLY = {"every_seconds": HOUR, "threshold": 0.6, "max_segregation": 0.3, "max_list_gap": 0.3}


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr("evenlink_app.monitoring.upkeep._REST_PER_SECOND_OF_WORK", 0)


def series(remote):
    return answer(remote.get("monitor/windows"))["items"][::-1]


def fall_behind(backends, hours):
    with backends.db.write() as session:
        session.execute(update(MonitorRecord).values(due_at=MonitorRecord.due_at - hours * HOUR))


def audit_next(stepper):
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(start_windows, [stepper.backends] * 3))
    stepper.finish()
    assert not stepper.claim()


def send_log(remote, people, lean, hours_ago=0.5):
    rows = shown(people, f"{time.time()}-", time.time() - hours_ago * HOUR, lean, 1500)
    answer(remote.post("impressions", rows=rows))


def verdicts(remote):
    return [window["verdict"] for window in series(remote)]


def alerted(remote):
    alerts = answer(remote.get("alerts"))["items"][::-1]
    return [alert["details"]["verdict"] for alert in alerts if alert["type"] == "verdict.changed"]


def gauge(remote):
    lines = remote.http.get("/metrics").text.splitlines()
    prefix = f'evenlink_disparity{{graph="{remote.name}"}} '
    return [float(line.removeprefix(prefix)) for line in lines if line.startswith(prefix)]


def test_missed_windows_are_audited_once_and_only_a_clear_turn_alerts(remote, stepper, people):
    leans = [1, 3, None, 3, 1]
    for hours_ago, lean in enumerate(reversed(leans)):
        if lean:
            send_log(remote, people, lean, hours_ago + 0.5)
    assert answer(remote.put("monitor", **HOURLY))["verdict"] is None
    fall_behind(stepper.backends, 4)
    gauges = []
    for _ in leans:
        audit_next(stepper)
        gauges += gauge(remote)
    start_windows(stepper.backends)
    assert not stepper.claim()

    windows = series(remote)
    assert verdicts(remote) == [EVEN, UNEVEN, QUIET, UNEVEN, EVEN]
    assert [w["lists"] for w in windows] == [1500, 1500, 0, 1500, 1500]
    for earlier, later in pairwise(windows):
        gap = datetime.fromisoformat(later["since"]) - datetime.fromisoformat(earlier["until"])
        assert abs(gap.total_seconds()) < 0.001
    assert gauges == [0, 1, 1, 1, 0]
    alerts = answer(remote.get("alerts"))["items"][::-1]
    assert [alert["details"]["audit"] for alert in alerts] == [windows[n]["audit"] for n in (1, 4)]
    actions = [event["action"] for event in answer(remote.get("events"))["items"]]
    assert actions.count("verdict_changed") == 2
    assert answer(remote.get("monitor"))["audit"] == windows[-1]["audit"]
    assert answer(remote.get(f"audits/{windows[1]['audit']}"))["options"]["confidence"] > 0.9999
    assert gauge(remote.using(remote.service.key("read", graphs=["another"]))) == []


def test_a_delay_and_the_limits_reach_the_audit(remote, stepper, people):
    answer(remote.post("impressions", rows=shown(people, "r", time.time() - 1.5 * HOUR, 3)))
    answer(remote.put("monitor", every_seconds=HOUR, delay_seconds=HOUR, threshold=0.1))
    audit_next(stepper)
    (window,) = series(remote)
    assert window["lists"] == 600
    assert window["attributes"]["group"]["verdicts"]["exposure_ratio"] == "no_disparity_found"


def test_old_windows_go_with_their_audits_and_jobs(remote, stepper, people, monkeypatch):
    monkeypatch.setattr("evenlink_app.monitoring.job._LONGEST_SERIES", 1)
    answer(remote.post("impressions", rows=shown(people, "r", time.time() - 2 * HOUR, requests=50)))
    answer(remote.put("monitor", every_seconds=HOUR, window_seconds=9 * HOUR))
    fall_behind(stepper.backends, 1)
    audit_next(stepper)
    audit_next(stepper)
    for route in "monitor/windows", "audits", "jobs":
        assert len(answer(remote.get(route))["items"]) == 1


def test_setting_it_again_keeps_its_rhythm(remote, stepper):
    refusal(remote.get("monitor"), 404)
    answer(remote.put("monitor"))
    audit_next(stepper)
    due_at = answer(remote.get("monitor"))["due_at"]
    assert answer(remote.put("monitor", record=0.5))["due_at"] == due_at
    assert answer(remote.put("monitor", threshold=0.9))["due_at"] < due_at
    answer(remote.delete("monitor"), 204)
    refusal(remote.get("monitor"), 404)
    assert len(series(remote)) == 1


@pytest.mark.parametrize(
    "body, status",
    [
        ({"keep_seconds": HOUR}, 422),
        ({"keep_seconds": HOUR, "window_seconds": HOUR, "delay_seconds": 1}, 422),
        ({"webhook": None}, 403),
        ({"attributes": ["nothing"]}, 422),
        ({"side": "item"}, 422),
        ({"record": 2}, 422),
    ],
    ids=str,
)
def test_refusals(remote, body, status):
    refusal(remote.using(remote.service.key("write", "sensitive")).put("monitor", **body), status)
    refusal(remote.get("monitor"), 404)


@pytest.mark.parametrize("scopes", [("read", "sensitive"), ("read", "write")], ids=str)
def test_changing_it_needs_both_write_and_sensitive(remote, scopes):
    before = answer(remote.put("monitor", record=1, keep_seconds=10**8))
    other = remote.using(remote.service.key(*scopes))
    refusal(other.put("monitor"), 403)
    refusal(other.delete("monitor"), 403)
    assert answer(remote.get("monitor")) == before


@pytest.mark.parametrize("how", ["out of memory", "cancelled"])
def test_a_failed_window_is_in_the_series_and_replaces_a_pass(remote, stepper, people, how):
    send_log(remote, people, 1, hours_ago=1.5)
    answer(remote.put("monitor", **HOURLY))
    fall_behind(stepper.backends, 1)
    audit_next(stepper)
    start_windows(stepper.backends)
    lease = stepper.claim()
    assert verdicts(remote) == [EVEN]
    if how == "cancelled":
        answer(remote.http.delete(f"/v1/jobs/{lease.job_id}"))
    else:
        claims.fail(stepper.backends, lease, how)
    assert verdicts(remote) == [EVEN, "failed"]
    assert series(remote)[-1]["error"] == how
    state = answer(remote.get("monitor"))
    assert (state["verdict"], state["audit"]) == ("failed", None)


@pytest.mark.parametrize("lean, verdict", [(1, EVEN), (3, UNEVEN)])
def test_unknown_ids_are_left_out_and_counted(remote, stepper, people, person, lean, verdict):
    flood = [place(n // 1000, person, f"unknown{n}", n % 1000 + 1) for n in range(30_000)]
    answer(remote.post("impressions", rows=flood))
    answer(remote.put("monitor", **HOURLY))
    audit_next(stepper)
    assert verdicts(remote) == [QUIET] and "30,000" in series(remote)[0]["notes"][0]
    send_log(remote, people, lean)
    audit_next(stepper)
    assert verdicts(remote) == [verdict] and "30,000" in series(remote)[0]["notes"][0]


@pytest.mark.parametrize("erased", [False, True])
def test_a_group_that_has_gone_is_left_out_of_the_shares(remote, stepper, people, person, erased):
    labels = {node: "ab"[i % 2] for i, node in enumerate(people.sides[0].ids.names)}
    answer(remote.upload("attributes", [("id", "group"), *(labels | {person: "rare"}).items()]))
    send_log(remote, people, 3)
    answer(remote.put("monitor", **HOURLY, shares={"group": {"a": 0.75, "b": 0.24, "rare": 0.01}}))
    if erased:
        stepper.result(remote, "erasures", node=person)
    else:
        answer(remote.upload("attributes", [("id", "group"), *labels.items()]))
    audit_next(stepper)
    (window,) = series(remote)
    assert window["attributes"]["group"]["verdicts"]["exposure_ratio"] == EVEN
    assert "rare" not in str(window)
    # An erasure may take the group out of the monitor's settings itself.
    assert erased or "`shares`" in window["notes"][0]


@pytest.mark.parametrize(
    "kept, lean, verdict", [("group", 3, UNEVEN), ("group", 1, QUIET), ("another", 3, QUIET)]
)
def test_an_attribute_that_has_gone_is_left_out_and_allows_no_pass(
    remote, stepper, people, kept, lean, verdict
):
    rows = [(node, "ab"[i % 2], "xy"[i % 2]) for i, node in enumerate(people.sides[0].ids.names)]
    answer(remote.upload("attributes", [("id", "group", "age"), *rows]))
    send_log(remote, people, lean)
    named = {"attributes": ["group", "age"], "shares": {"age": {"x": 0.5}}}
    answer(remote.put("monitor", **HOURLY, **named))
    answer(remote.upload("attributes", [("id", kept), *(row[:2] for row in rows)]))
    audit_next(stepper)
    (window,) = series(remote)
    assert (window["verdict"], set(window["attributes"])) == (verdict, {kept} & {"group"})
    assert any("'age'" in note for note in window["notes"])


def test_an_alarm_ends_on_its_own_measure_and_not_by_losing_its_attribute(remote, stepper, people):
    names = people.sides[0].ids.names
    rows = [(node, "ab"[i % 2], "xy"[i % 2] if i < 8 else "") for i, node in enumerate(names)]
    labels = [("id", "group", "rare"), *rows]
    answer(remote.upload("attributes", labels))
    for hours_ago, lean in (2.5, 3), (1.5, 1), (0.5, 1):
        send_log(remote, people, lean, hours_ago)
    answer(remote.put("monitor", **HOURLY, attributes=["group", "rare"]))
    fall_behind(stepper.backends, 2)
    audit_next(stepper)
    alarms = [{"surface": "(unnamed)", "attribute": "group", "measure": "exposure_ratio"}]
    assert answer(remote.get("monitor"))["alarms"] == alarms

    answer(remote.upload("attributes", [("id", "rare"), *(row[:2] for row in rows)]))
    audit_next(stepper)
    assert answer(remote.get("monitor"))["alarms"] == alarms

    answer(remote.upload("attributes", labels))
    audit_next(stepper)
    state = answer(remote.get("monitor"))
    assert (state["verdict"], state["disparity"], state["alarms"]) == (QUIET, False, [])
    assert alerted(remote) == [UNEVEN, EVEN]


def test_a_second_audit_that_fails_leaves_the_first(remote, stepper, people):
    send_log(remote, people, 3)
    answer(remote.put("monitor", **HOURLY))
    audit_next(stepper)
    (before,) = series(remote)
    send_log(remote, people, 3)
    start_windows(stepper.backends)
    claims.fail(stepper.backends, stepper.claim(), "out of memory")
    assert series(remote) == [before | {"verdict": "failed", "error": "out of memory"}]


def test_an_alarm_outlasts_a_stop_and_its_end_is_sent(remote, stepper, people):
    send_log(remote, people, 3, hours_ago=1.5)
    answer(remote.put("monitor", **HOURLY, delay_seconds=HOUR))
    audit_next(stepper)
    answer(remote.delete("monitor"), 204)
    send_log(remote, people, 1)
    assert answer(remote.put("monitor", **HOURLY))["disparity"]
    audit_next(stepper)
    assert alerted(remote) == [UNEVEN, EVEN]
    answer(remote.delete("monitor"), 204)
    assert not answer(remote.put("monitor", **HOURLY))["disparity"]


def test_a_late_log_is_judged_in_its_own_window(remote, stepper, people):
    answer(remote.put("monitor", **HOURLY))
    fall_behind(stepper.backends, 2)
    for _ in range(3):
        audit_next(stepper)
    spans = [(window["id"], window["since"], window["until"]) for window in series(remote)]

    send_log(remote, people, 3, hours_ago=1.5)
    audit_next(stepper)
    assert (verdicts(remote), alerted(remote)) == ([QUIET, UNEVEN, QUIET], [UNEVEN])
    audit = series(remote)[1]["audit"]

    # The alarm follows the latest window with a verdict, so an older pass does not end it.
    send_log(remote, people, 1, hours_ago=2.5)
    audit_next(stepper)
    assert (verdicts(remote), alerted(remote)) == ([EVEN, UNEVEN, QUIET], [UNEVEN])

    send_log(remote, people, 3, hours_ago=1.5)
    audit_next(stepper)
    assert answer(remote.get(f"audits/{audit}"))["scope"]["lists"] == 3000
    assert [(window["id"], window["since"], window["until"]) for window in series(remote)] == spans
    assert len(answer(remote.get("audits"))["items"]) == 2
    assert len(answer(remote.get("jobs"))["items"]) == 3
    start_windows(stepper.backends)
    assert not stepper.claim()


def test_a_log_that_arrives_during_the_audit_is_judged_too(remote, stepper, people):
    send_log(remote, people, 1)
    answer(remote.put("monitor", **HOURLY))
    start_windows(stepper.backends)
    stepper.finish(at="measuring", do=lambda: send_log(remote, people, 1))
    assert series(remote)[0]["lists"] == 1500
    audit_next(stepper)
    assert [window["lists"] for window in series(remote)] == [3000]


def test_late_logs_leave_alone_a_window_that_rests_or_whose_impressions_have_expired(
    remote, stepper, people, monkeypatch
):
    def is_audited_again():
        send_log(remote, people, 1, hours_ago=2.5)
        start_windows(stepper.backends)
        return bool(stepper.claim())

    send_log(remote, people, 3, hours_ago=2.5)
    answer(remote.put("monitor", **HOURLY, keep_seconds=2 * HOUR))
    fall_behind(stepper.backends, 2)
    for _ in range(3):
        audit_next(stepper)
    assert not is_audited_again()
    answer(remote.put("monitor", **HOURLY))
    with monkeypatch.context() as patch:
        patch.setattr("evenlink_app.monitoring.upkeep._REST_PER_SECOND_OF_WORK", 1e9)
        assert not is_audited_again()
    assert is_audited_again()


def test_answers_are_recorded_only_when_asked_for(remote, stepper, people, person):
    def recorded():
        with stepper.backends.db.read() as session:
            graph = find_graph(session, remote.name)
        rows = read_impressions(stepper.backends, graph).to_pylist()
        return len(rows) >= 7 and rows

    other = people.sides[0].ids.names[1]
    stepper.result(remote, "models", method="debayes", dimensions=4)
    until(lambda: remote.get("recommendations", node=person).is_success)
    answer(remote.put("monitor", record=1))
    second_page = remote.top(person, k=2, offset=2)
    answer(remote.post("recommendations", nodes=[person, other], k=2))
    answer(remote.post("recommendations", history=[person], k=1))
    rows = until(recorded)
    assert [(row["node"], row["rank"]) for row in rows] == [
        *[(person, rank) for rank in (3, 4, 1, 2)],
        *[(other, 1), (other, 2), (ANONYMOUS, 1)],
    ]
    assert [row["target"] for row in rows[:2]] == second_page
    assert len({row["request"] for row in rows}) == 4


def test_an_audit_that_was_queued_before_the_upgrade_gets_its_window(installation):
    setup = Config()
    setup.set_main_option("script_location", "evenlink_migrations:.")
    with backends_of(installation) as backends:
        with backends.db.engine.begin() as connection:
            setup.attributes["connection"] = connection
            command.upgrade(setup, "0004")
            tables = MetaData()
            tables.reflect(connection)
            params = {"request": {"impressions": {"since": 1.0, "until": 2.0}}}
            job = {"id": "j", "graph_id": "g", "kind": "monitor", "status": "queued"}
            for name, row in (
                ("graphs", {"id": "g", "rosters": []}),
                ("jobs", job | {"params": params}),
            ):
                table = tables.tables[name]
                blank = {each.name: "0" for each in table.c if not each.nullable}
                connection.execute(table.insert().values(blank | row))
        backends.storage.write(f"{backends.root}/g/edges", [])
        backends.db.migrate()
        with backends.db.read() as session:
            window = session.get_one(WindowRecord, "j")
    assert (window.job, window.since, window.until, window.verdict) == ("j", 1, 2, "waiting")
    assert (window.outdated, window.notes, window.error) == (False, [], None)
