"""Impressions, audits and the monitor by surface, through the service."""

import time

import pytest

from evenlink_app.impressions import upkeep
from evenlink_app.impressions.reading import read_impressions
from evenlink_app.records.graphs import find_graph
from tests.monitoring.test_monitor import EVEN, HOUR, HOURLY, QUIET, UNEVEN, audit_next, fall_behind
from tests.support.graphs import named_edges
from tests.support.impressions import place, shown
from tests.support.service import answer, as_csv, backends_of, refusal, until
from tests.surfaces.test_service import GRAPH, PEOPLE, TILTED, traffic, with_shelves

# Limits that the lists of 400 people can be shown to meet.
WIDE = {"threshold": 0.7, "max_segregation": 0.3}


@pytest.fixture(scope="module")
def site(service):
    return with_shelves(service.load(GRAPH))


@pytest.fixture
def recorded(site):
    answer(site.delete("impressions"), 204)
    answer(site.put("monitor", record=1))
    return site


def await_rows(remote, count):
    until(lambda: answer(remote.get("impressions"))["rows"] == count)


def send_file(remote, rows, **form):
    return remote.call("POST", "impressions", data=form, files={"file": as_csv(rows)})


def audit(remote, **options):
    return answer(remote.get(f"audits/{remote.run('audits', **options)['result']}"))


def surfaces_in(state):
    return sorted({alarm["surface"] for alarm in state["alarms"]})


def verdicts(found):
    return {name: each["verdict"] for name, each in found["surfaces"].items()}


def stored(backends, remote):
    with backends.db.read() as session:
        graph = find_graph(session, remote.name)
    return read_impressions(backends, graph).to_pylist()


def test_a_skewed_surface_is_found_beside_a_large_even_one(recorded):
    site = recorded
    answer(site.put("surfaces/fixed", filter=TILTED, live_prices=False))
    answer(site.put("surfaces/live", filter=TILTED))
    answer(site.put("surfaces/new"))
    lists = {"default": 4000, "live": 4000, "fixed": 400, "new": 4}
    for surface, count in lists.items():
        traffic(site, count, surface=surface)
    await_rows(site, 10 * sum(lists.values()))

    found = audit(site, impressions={}, **WIDE)
    expected = {"fixed": UNEVEN, "default": EVEN, "live": EVEN, "new": QUIET}
    assert (found["verdict"], verdicts(found)) == (UNEVEN, expected)
    assert {name: each["lists"] for name, each in found["surfaces"].items()} == lists
    assert "on the surface fixed" in found["findings"][0]
    assert "<b>fixed</b>" in site.get(f"audits/{found['id']}/report").text
    alone = audit(site, impressions={}, surface="live", **WIDE)
    assert (alone["verdict"], alone["scope"]["lists"]) == (EVEN, 4000)

    answer(site.put("monitor", every_seconds=86_399, **WIDE))
    until(lambda: surfaces_in(answer(site.get("monitor"))) == ["fixed"])
    assert verdicts(answer(site.get("monitor/windows"))["items"][0]) == expected
    alerts = answer(site.get("alerts"))["items"]
    turns = [each["details"] for each in alerts if each["type"] == "verdict.changed"]
    assert (turns[0]["verdict"], surfaces_in(turns[0])) == (UNEVEN, ["fixed"])
    answer(site.put("monitor", surface="live", **WIDE))
    until(lambda: answer(site.get("monitor"))["verdict"] == EVEN)

    for surface, more, priced_by in (
        ("live", {}, 4000),
        ("live", {"prior": "oblivious"}, None),
        ("fixed", {}, None),
    ):
        of_model = audit(site, surface=surface, splits=1, systems=["model"], **more)
        assert of_model["scope"]["priced_by"] == priced_by
        ratio = of_model["systems"]["model"]["attributes"]["group"]["exposure_ratio"]["value"]
        assert (ratio > 0.8) == bool(priced_by)


def test_an_unknown_surface_is_not_found(site):
    rows = [place("r", PEOPLE[0], PEOPLE[1])]
    log = [("request", "node", "target", "rank", "surface"), ("r", *PEOPLE[:2], 1, "nowhere")]
    for response in (
        site.post("audits", surface="nowhere"),
        site.post("audits", surface="nowhere", impressions={}),
        site.post("impressions", surface="nowhere", rows=rows),
        send_file(site, log),
        send_file(site, [row[:4] for row in log], surface="nowhere"),
        site.put("monitor", surface="nowhere"),
    ):
        assert "nowhere" in refusal(response, 404)
    answer(send_file(site, log, surface_column="none", dry_run=True))


def test_a_list_that_is_recorded_and_sent_counts_once(recorded):
    site = recorded
    answer(site.put("surfaces/row", k=3))
    asked = {"surface": "row", "candidates": PEOPLE[100:200]}
    results = answer(site.post("recommendations", nodes=PEOPLE[:4], **asked))["results"]
    seen = [place(each["request"], each["node"], each["items"][0]["node"]) for each in results[:2]]
    answer(site.post("impressions", rows=[*seen, place("own", PEOPLE[9], PEOPLE[8])]))
    await_rows(site, 12 + 3)
    found = audit(site, impressions={})
    assert {name: each["lists"] for name, each in found["surfaces"].items()} == {
        "row": 4,
        "(unnamed)": 1,
    }
    with backends_of(site.service.settings) as backends:
        rows = [row for row in stored(backends, site) if row["surface"]]
    assert len(rows) == 2 + 6 and all(row["allowed"] for row in rows)
    (file,) = answer(site.get("node", node=PEOPLE[3]))["impressions"]
    assert [each["surface"] for each in file["was_shown"]] == ["row"] * 3


def test_reranking_does_not_dilute_real_lists(recorded):
    site = recorded
    answer(site.put("surfaces/skewed", filter=TILTED, live_prices=False))
    traffic(site, 200, surface="skewed")
    reader = site.using(site.service.key("read"))
    items = [{"node": node, "score": 1} for node in PEOPLE[:400]]
    for surface in None, "skewed":
        answer(reader.post("rerank", node=PEOPLE[-1], items=items, k=20, surface=surface))
    await_rows(site, 2000 + 40)
    found = audit(site, impressions={})
    assert verdicts(found) == {
        "skewed": UNEVEN,
        "skewed (reranked)": QUIET,
        "default-rerank": QUIET,
    }
    assert found["surfaces"]["skewed"]["lists"] == 200


def even_nodes_on_top(remote, people):
    """The surface `top` allows all of the group `a`, and a third of `b`."""
    names = people.sides[0].ids.names
    shelves = ["top" if n % 2 == 0 or n % 3 == 0 else "low" for n in range(len(names))]
    answer(remote.upload("catalog", [("id", "shelf"), *zip(names, shelves, strict=True)]))
    answer(remote.put("surfaces/top", filter={"shelf": "top"}))


def test_sent_lists_are_due_by_the_filter_that_their_surface_had(remote, stepper, people):
    even_nodes_on_top(remote, people)
    rows = shown(people, "r", time.time() - 60, lean=3, requests=1500)
    answer(remote.post("impressions", rows=rows[:2500], surface="top"))
    lines = [[*row.values(), "top"] for row in rows[2500:]]
    answer(send_file(remote, [[*rows[0], "surface"], *lines]))
    answer(remote.post("impressions", rows=shown(people, "s", time.time() - 60, 3, 1500)))
    answer(remote.put("surfaces/top"))
    answer(remote.put("monitor", **HOURLY))
    audit_next(stepper)
    (window,) = answer(remote.get("monitor/windows"))["items"]
    assert verdicts(window) == {"(unnamed)": UNEVEN, "top": EVEN}
    assert window["surfaces"]["top"]["lists"] == 1500


def test_each_surface_begins_and_ends_its_own_part_of_the_alarm(remote, stepper, people):
    hours = [
        {"home": (1, 1500), "sale": (3, 1500)},
        {"home": (1, 1500), "sale": (1, 5)},
        {"home": (3, 1500), "sale": (3, 1500)},
        {"home": (3, 1500), "sale": (1, 1500)},
        {"sale": (1, 1500)},
    ]
    for ago, logs in enumerate(reversed(hours)):
        for surface, (lean, lists) in logs.items():
            answer(remote.put(f"surfaces/{surface}"))
            rows = shown(people, f"{surface}{ago}-", time.time() - (ago + 0.5) * HOUR, lean, lists)
            answer(remote.post("impressions", rows=rows, surface=surface))
    answer(remote.put("monitor", **HOURLY))
    fall_behind(stepper.backends, 4)
    uneven = []
    for _ in hours:
        audit_next(stepper)
        uneven.append(surfaces_in(answer(remote.get("monitor"))))
    assert uneven == [["sale"], ["sale"], ["home", "sale"], ["home"], []]
    windows = answer(remote.get("monitor/windows"))["items"][::-1]
    assert [each["verdict"] for each in windows] == [UNEVEN, EVEN, UNEVEN, UNEVEN, EVEN]
    alerts = [each["details"] for each in answer(remote.get("alerts"))["items"][::-1]]
    assert [surfaces_in(each) for each in alerts] == [["sale"], ["home", "sale"], ["home"], []]


def test_an_erased_group_leaves_merged_allowances(idle, stepper, people, monkeypatch):
    names = people.sides[0].ids.names
    labels = {node: "ab"[n % 2] for n, node in enumerate(names)} | {names[0]: "lonely"}
    remote = idle.upload(named_edges(people), labels)
    even_nodes_on_top(remote, people)
    answer(remote.post("impressions", rows=[place("r", names[1], names[2])], surface="top"))
    answer(remote.post("impressions", rows=[place("s", names[1], names[2])]))
    monkeypatch.setattr(upkeep, "WORTH_MERGING", 2)
    upkeep.merge(stepper.backends)
    before = stored(stepper.backends, remote)
    assert "lonely" in str(before)
    answer(remote.post("erasures", node=names[0]), 202)
    stepper.finish(erasures=True)
    after = stored(stepper.backends, remote)
    assert {row["surface"] for row in after} == {"top", None}
    assert "lonely" not in str(after) and '"b"' in str(after)
