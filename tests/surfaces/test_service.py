"""Surfaces through the service: their options, who may set them, and what processes share."""

import json

import pytest
from sqlalchemy import select

from evenlink.generators import social_network
from evenlink_app.tables.surfaces import SurfaceRecord
from tests.support.service import Remote, Service, answer, backends_of, refusal, until

GRAPH = social_network(6000)
PEOPLE = GRAPH.sides[0].ids.names
GROUPS = GRAPH.sides[0].attributes["group"]
TILTED = {"shelf": "tilted"}


def with_shelves(remote):
    """The tilted shelf has one group's best-known people, and the other's least-known."""
    degrees = GRAPH.sides[0].degrees
    is_known = degrees > sorted(degrees)[len(degrees) // 2]
    shelves = ["tilted" if each else "other" for each in is_known == (GROUPS.codes == 0)]
    answer(remote.upload("catalog", [("id", "shelf"), *zip(PEOPLE, shelves, strict=True)]))
    remote.run("models")
    return remote


@pytest.fixture(scope="module")
def site(service):
    return with_shelves(service.load(GRAPH))


def traffic(remote, lists, **options):
    nodes = (PEOPLE * 10)[:lists]
    for start in range(0, lists, 500):
        answer(remote.post("recommendations", nodes=nodes[start : start + 500], **options))


def exposure(remote, surface):
    return answer(remote.get(f"surfaces/{surface}"))["targets"]["group"]["exposure_ratio"]


def test_a_request_replaces_the_defaults_but_both_filters_hold(site):
    made = answer(
        site.put("surfaces/row", k=3, fields=["shelf"], filter=TILTED, fallback="trending")
    )
    assert (made["k"], made["lists"], made["targets"]["group"]["segregation"]["met"]) == (
        3,
        0,
        None,
    )
    found = answer(site.get("recommendations", node="stranger", surface="row"))
    assert [item["properties"] for item in found["items"]] == [TILTED] * 3
    assert len(site.top(PEOPLE[0], surface="row", k=5)) == 5
    assert site.top(PEOPLE[0], surface="row", filter=json.dumps({"shelf": "other"})) == []
    assert len(answer(site.get("similar", node=PEOPLE[0], surface="row"))["items"]) == 3
    export = site.run("exports", surface="row")["result"]
    rows = site.rows(f"exports/{export}")
    assert len(rows) == 3 * len(PEOPLE) and all(row["properties"] == TILTED for row in rows)
    assert answer(site.get("surfaces/row"))["lists"] == 4


def test_an_unknown_or_deleted_surface_is_not_found(site):
    answer(site.put("surfaces/brief"))
    assert "brief" in [each["name"] for each in answer(site.get("surfaces"))["items"]]
    answer(site.delete("surfaces/brief"), 204)
    asked = {"node": PEOPLE[0], "surface": "brief"}
    for response in (
        site.get("surfaces/brief"),
        site.get("recommendations", **asked),
        site.get("similar", **asked),
        site.post("rerank", items=[], **asked),
        site.post("exports", surface="brief"),
    ):
        assert "brief" in refusal(response, 404)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"filter": {"colour": "red"}}, "colour"),
        ({"boosts": [{"filter": {"colour": "red"}, "times": 2}]}, "colour"),
        ({"boosts": [{"filter": TILTED, "times": 0}]}, "times"),
        ({"pins": [{"node": "a", "rank": 1}, {"node": "b", "rank": 1}]}, "same rank"),
        ({"pins": [{"node": "a", "rank": 1, "side": "item"}]}, "side"),
        ({"targets": {"impact_ratio": 0.9}}, "impact_ratio"),
        ({"targets": {"shares": {"group": {"nobody": 0.5}}}}, "nobody"),
    ],
)
def test_what_could_not_be_served_is_refused(site, options, cause):
    assert cause in refusal(site.put("surfaces/bad", **options), 422)
    refusal(site.get("surfaces/bad"), 404)


def test_loosening_and_figures_need_sensitive(site):
    writer = site.using(site.service.key("read", "write"))
    for options in {"live_prices": False}, {"targets": {}}, {"targets": {"segregation": 0.5}}:
        assert "sensitive" in refusal(writer.put("surfaces/loose", **options), 403)
    assert "sensitive" in refusal(writer.put("live", model="live", live_prices=False), 403)
    strict = answer(writer.put("surfaces/strict", targets={"exposure_ratio": 0.95}))
    assert strict["targets"] is strict["named_targets"] is None
    assert exposure(site, "strict")["asked"] == 0.95


def test_previews_and_trials_count_nowhere(site):
    answer(site.put("surfaces/quiet", filter=TILTED))
    before = site.top(PEOPLE[0], surface="quiet", preview=True)
    traffic(site, 200, surface="quiet", preview=True)
    traffic(site, 200, surface="quiet", prior="oblivious")
    assert answer(site.get("surfaces/quiet"))["lists"] == 0
    traffic(site, 500, surface="quiet")
    assert site.top(PEOPLE[0], surface="quiet", preview=True) != before
    assert site.top(PEOPLE[0], surface="quiet", prior="oblivious") == before


def test_without_live_prices_lists_repeat_and_the_miss_is_shown_and_alerted(site):
    answer(site.put("surfaces/fixed", filter=TILTED, live_prices=False))
    before = site.top(PEOPLE[0], surface="fixed")
    traffic(site, 2000, surface="fixed")
    assert site.top(PEOPLE[0], surface="fixed") == before
    assert exposure(site, "fixed")["met"] is False

    def alerts():
        found = answer(site.get("alerts"))["items"]
        about = {"surface": "fixed", "measure": "exposure_ratio"}.items()
        return [each["type"] for each in found if each["details"].items() >= about]

    assert until(alerts) == ["target.unmet"]
    answer(site.put("surfaces/fixed", filter=TILTED))
    until(lambda: traffic(site, 2000, surface="fixed") or len(alerts()) > 1)
    assert alerts() == ["target.met", "target.unmet"] and exposure(site, "fixed")["met"]


def test_deleting_a_surface_ends_its_alarms(site):
    def alerts():
        found = answer(site.get("alerts"))["items"]
        about = {"surface": "old", "measure": "exposure_ratio"}.items()
        return [each["type"] for each in found if each["details"].items() >= about]

    answer(site.put("surfaces/old", filter=TILTED, live_prices=False))
    traffic(site, 2000, surface="old")
    until(alerts)
    answer(site.delete("surfaces/old"), 204)
    assert alerts() == ["target.met", "target.unmet"]


def test_the_built_in_surface_follows_the_live_settings(service):
    remote = with_shelves(service.load(GRAPH))
    asked = {"filter": json.dumps(TILTED), "preview": True}
    before = remote.top(PEOPLE[0], **asked)
    traffic(remote, 500, filter=TILTED)
    moved = remote.top(PEOPLE[0], **asked)
    assert moved != before and answer(remote.get("surfaces/default"))["lists"] == 500
    assert answer(remote.put("live", model="live", live_prices=False))["live_prices"] is False
    assert remote.top(PEOPLE[0], **asked) == before
    assert answer(remote.get("surfaces/default"))["live_prices"] is False
    assert answer(remote.post("rollback"))["live_prices"] is True
    remote.run("models", promote=True)
    assert remote.top(PEOPLE[0], **asked) == moved
    remote.run("models", fair=False, promote=True)
    assert answer(remote.get("surfaces/default"))["targets"] == {}
    assert remote.top(PEOPLE[0], **asked) == remote.top(PEOPLE[0], prior="oblivious", **asked)


def test_another_process_takes_up_the_counts_and_prices(site, replica):
    other = Remote(replica, site.name)
    answer(site.put("surfaces/shared", filter=TILTED))
    before = other.top(PEOPLE[0], surface="shared", preview=True)
    traffic(site, 500, surface="shared")
    moved = site.top(PEOPLE[0], surface="shared", preview=True)
    assert moved != before
    until(lambda: other.top(PEOPLE[0], surface="shared", preview=True) == moved)
    traffic(other, 70, surface="shared")
    until(lambda: answer(site.get("surfaces/shared"))["lists"] == 570)


@pytest.mark.slow
def test_prices_outlast_a_kill(installation, tmp_path):
    with Service(tmp_path, **installation) as service:
        remote = with_shelves(service.load(GRAPH))
        traffic(remote, 500, filter=TILTED)
        asked = {"filter": json.dumps(TILTED), "preview": True}
        moved = remote.top(PEOPLE[0], **asked)
        with Service(tmp_path / "witness", "--no-worker", **installation) as witness:
            seen = Remote(witness, remote.name)
            until(lambda: answer(seen.get("surfaces/default"))["lists"] == 500)
    with Service(tmp_path, **installation) as remote.service:
        remote.http = remote.service.http
        assert (
            remote.top(PEOPLE[0], **asked)
            == moved
            != remote.top(PEOPLE[0], model="live", blend=0, **asked)
        )


def test_pages_repeat_nothing_while_prices_move(site):
    answer(site.put("surfaces/paged", filter=TILTED))
    listed, requests, cursor = [], set(), {"offset": 2}
    skipped = site.top(PEOPLE[0], surface="paged", k=2)
    for _ in range(4):
        page = answer(site.get("recommendations", node=PEOPLE[0], surface="paged", **cursor))
        listed += [item["node"] for item in page["items"]]
        requests.add(page["request"])
        cursor = {"cursor": page["next"]}
        traffic(site, 200, surface="paged")
    assert len({*listed, *skipped}) == 42 and len(requests) == 4
    assert "next" in refusal(site.get("recommendations", node=PEOPLE[0], cursor="a b"), 422)
    assert "one node" in refusal(site.post("recommendations", nodes=PEOPLE[:2], **cursor), 422)
    assert answer(site.get("recommendations", node=PEOPLE[0], k=1000))["next"] is None


def test_access_and_erasure_reach_pins_and_the_labels_in_prices(service):
    remote = service.load(GRAPH)
    loner = PEOPLE[7]
    answer(remote.call("PATCH", "attributes", json={"nodes": {loner: {"group": "onlyone"}}}))
    remote.run("models")
    answer(remote.put("surfaces/home", pins=[{"node": loner, "rank": 1}, {"node": "x", "rank": 2}]))
    traffic(remote, 100, surface="home")

    def stored():
        with backends_of(service.settings) as backends, backends.db.read() as session:
            rows = session.scalars(select(SurfaceRecord).filter_by(name="home"))
            return json.dumps([(row.options, row.book) for row in rows])

    until(lambda: "onlyone" in stored())
    assert answer(remote.get("node", node=loner))["surfaces"] == [
        {"surface": "home", "pinned_at": 1, "lists": [], "times_listed": 0}
    ]
    remote.run("erasures", node=loner)
    traffic(remote, 100, surface="home", fallback="popularity")
    assert "onlyone" not in stored() and f'"{loner}"' not in stored()
    assert [pin["node"] for pin in answer(remote.get("surfaces/home"))["pins"]] == ["x"]
    assert "erased" in refusal(remote.put("surfaces/home", pins=[{"node": loner, "rank": 1}]), 422)
