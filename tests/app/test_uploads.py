"""Uploads lose nothing that was acknowledged, and do nothing that was not meant."""

import sys
import tempfile

import pytest
from fastapi import UploadFile
from sqlalchemy import update

from evenlink_app.graphs.forms import EdgesForm
from evenlink_app.graphs.revisions import read_form
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.leases import uploads_under_way
from evenlink_app.tables.leases import LeaseRecord
from tests.support.compaction import compact
from tests.support.erasure import SECRET
from tests.support.service import answer, as_csv, refusal, until

HEAD = [("source", "target")]
PATH = [("a", "b"), ("b", "c"), ("c", "d")]


def uploads(stepper, remote):
    with stepper.backends.db.write() as session:
        return uploads_under_way(session, find_graph(session, remote.name, lock=True))


def put_slowly(stepper, remote, route, rows, meanwhile):
    """Calls `meanwhile` when the service has the upload's headers, and part of its file."""

    def body():
        yield b'--B\r\nContent-Disposition: form-data; name="file"; filename="f.csv"\r\n\r\n'
        yield as_csv(rows)
        until(lambda: uploads(stepper, remote))
        meanwhile()
        yield b"\r\n--B--\r\n"

    headers = {"Content-Type": "multipart/form-data; boundary=B"}
    return remote.call("PUT", route, content=body(), headers=headers)


@pytest.mark.parametrize("compacted", [False, True])
def test_changes_acknowledged_while_edges_arrive_survive_them(idle, stepper, compacted):
    remote = idle.upload(PATH)
    answer(remote.post("edges", add=[["a", "early"]]))

    def meanwhile():
        # Only the first of these makes any difference before the upload is in.
        answer(remote.post("edges", add=[["a", "late"], ["c", "d"]], remove=[["x", "y"]]))
        if compacted:
            assert len(compact(stepper, remote)) == 3

    answer(put_slowly(stepper, remote, "edges", [*HEAD, ("a", "b"), ("x", "y")], meanwhile))
    assert remote.edges() == {("a", "b"), ("a", "late"), ("c", "d")}
    assert uploads(stepper, remote) == []


@pytest.mark.parametrize("compacted", [False, True])
def test_events_acknowledged_while_edges_arrive_join_those_of_the_file(idle, stepper, compacted):
    def timed(*rows):
        return [("source", "target", "time"), *((u, v, 10**9 + n) for u, v, n in rows)]

    def send(*rows, remove=()):
        head, *events = timed(*rows)
        add = [dict(zip(head, event, strict=True)) for event in events]
        answer(remote.post("edges", add=add, remove=list(remove)))

    def meanwhile():
        send(("a", "b", 1), ("a", "b", 5), remove=[["c", "d"]])
        send(("c", "d", 6))
        if compacted:
            assert len(compact(stepper, remote)) == 4

    remote = idle.upload(PATH)
    answer(remote.upload("edges", timed(("a", "b", 1), ("a", "b", 2), ("b", "c", 2))))
    send(("a", "b", 3))
    rows = timed(("a", "b", 4), ("a", "b", 9), ("c", "d", 4), ("c", "d", 9))
    answer(put_slowly(stepper, remote, "edges", rows, meanwhile))
    found = [[*(row["earlier_times"] or ()), row["time"]] for row in remote.rows("edges")]
    assert [[time - 10**9 for time in times] for times in found] == [[1, 4, 5, 9], [6]]


@pytest.mark.parametrize("route", ["attributes", "catalog"])
def test_values_acknowledged_while_a_table_arrives_survive_it(idle, stepper, route):
    remote = idle.upload(PATH)
    answer(remote.upload(route, [("id", "g"), ("a", "x"), ("b", "x")]))

    def meanwhile():
        answer(remote.call("PATCH", route, json={"nodes": {"a": {"g": "x"}, "b": {"g": "late"}}}))
        compact(stepper, remote)

    answer(put_slowly(stepper, remote, route, [("id", "g"), *((n, "y") for n in "abc")], meanwhile))
    field = "attributes" if route == "attributes" else "properties"
    assert [answer(remote.get("node", node=n))[field]["g"] for n in "abc"] == ["x", "late", "y"]


@pytest.mark.parametrize("compacted", [False, True])
def test_a_property_that_was_patched_while_a_catalogue_without_it_arrived_stays(
    idle, stepper, compacted
):
    remote = idle.upload(PATH)
    answer(remote.upload("catalog", [("id", "stock", "old"), ("a", 1, "x"), ("b", 2, "x")]))
    answer(remote.call("PATCH", "catalog", json={"nodes": {"b": {"tags": ["early"]}}}))
    late = {"stock": 0, "tags": ["late"], "new": True}

    def meanwhile():
        answer(remote.call("PATCH", "catalog", json={"nodes": {"a": late, "b": {"old": None}}}))
        if compacted:
            compact(stepper, remote)

    rows = [("id", "town"), ("a", "Ayr"), ("b", "Ely")]
    answer(put_slowly(stepper, remote, "catalog", rows, meanwhile))
    for _ in "before", "after compaction":
        a, b = (answer(remote.get("node", node=node))["properties"] for node in "ab")
        assert (a, b) == (late | {"town": "Ayr"}, dict.fromkeys(late) | {"town": "Ely"})
        compact(stepper, remote)


@pytest.mark.parametrize(
    ("route", "rows"),
    [
        ("catalog", [("id", "g"), ("a", 1), ("b", 2)]),
        ("attributes", [("id", "other"), ("a", "x"), ("b", "y")]),
    ],
)
def test_an_upload_that_cannot_hold_a_change_made_meanwhile_is_refused(idle, stepper, route, rows):
    remote = idle.upload(PATH)
    answer(remote.upload(route, [("id", "g"), ("a", "x"), ("b", "y")]))

    def meanwhile():
        answer(remote.call("PATCH", route, json={"nodes": {"a": {"g": "late"}}}))

    assert "'g'" in refusal(put_slowly(stepper, remote, route, rows, meanwhile), 409)
    field = "attributes" if route == "attributes" else "properties"
    assert [answer(remote.get("node", node=n))[field] for n in "ab"] == [{"g": "late"}, {"g": "y"}]
    answer(remote.upload(route, rows))


def test_an_upload_whose_lease_ran_out_stores_nothing(idle, stepper):
    remote = idle.upload(PATH)

    def meanwhile():
        with stepper.backends.db.write() as session:
            session.execute(update(LeaseRecord).values(held_until=0))
        assert uploads(stepper, remote) == []

    assert "stalled" in refusal(
        put_slowly(stepper, remote, "edges", HEAD + PATH[:1], meanwhile), 409
    )
    assert remote.edges() == set(PATH)


def test_an_upload_does_not_land_on_a_graph_made_again_meanwhile(idle, stepper):
    remote = idle.upload(PATH)

    def meanwhile():
        answer(remote.delete(), 204)
        answer(idle.post_graph(as_csv([*HEAD, ("x", "y")]), name=remote.name), 201)

    refusal(put_slowly(stepper, remote, "edges", HEAD + PATH[:1], meanwhile), 404)
    assert remote.edges() == {("x", "y")}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can open a file that has no name")
def test_a_kill_would_leave_no_uploaded_file(stepper, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def read(path, *_, **__):
        return path.read_text(), list(tmp_path.iterdir())

    with tempfile.SpooledTemporaryFile(2**20) as file:
        file.write(SECRET.encode())
        assert read_form(stepper.backends, EdgesForm(file=UploadFile(file)), read) == (SECRET, [])


def test_if_match_guards_every_change(idle):
    remote = idle.upload(PATH, {"a": "x"})
    before = answer(remote.get())
    writes = [
        ("POST", "edges", {"add": [["a", "c"]]}),
        ("PATCH", "attributes", {"nodes": {"b": {"group": "y"}}}),
        ("PATCH", "catalog", {"nodes": {"b": {"town": "Ayr"}}}),
        ("POST", "hidden", {"add": ["a"]}),
        ("POST", "blocks", {"add": [["a", "d"]]}),
        ("DELETE", "", None),
    ]
    for method, route, body in writes:
        refusal(remote.call(method, route, json=body, headers={"If-Match": '"1"'}), 412)
    refusal(remote.upload("catalog", [("id", "town"), ("a", "Ayr")], {"If-Match": '"1"'}), 412)
    assert answer(remote.get()) == before and answer(remote.get("hidden"))["items"] == []
    for method, route, body in writes:
        tag = {"If-Match": remote.get().headers["etag"]}
        assert remote.call(method, route, json=body, headers=tag).is_success


def test_no_tag_matches_a_graph_that_was_deleted_and_made_again(idle):
    remote = idle.upload(PATH)
    tags = []
    for _ in range(3):
        tags.append(remote.get().headers["etag"])
        answer(remote.delete(), 204)
        answer(idle.post_graph(as_csv(HEAD + PATH), name=remote.name), 201)
        refusal(remote.upload("edges", HEAD + PATH[:1], {"If-Match": ", ".join(tags)}), 412)


def test_a_dry_run_says_what_replacing_the_edges_would_change(idle):
    remote = idle.upload(PATH)
    answer(remote.post("edges", add=[["a", "d"]]))
    rows = [*HEAD, ("d", "a"), ("b", "a"), ("b", "d"), ("b", "e"), ("e", "f")]
    assert answer(remote.upload("edges", rows, dry_run=True))["replacing"] == {
        "nodes_kept": 3,
        "nodes_added": 2,
        "nodes_lost": 1,
        "edges_kept": 2,
        "edges_added": 3,
        "edges_lost": 2,
    }
    strangers = answer(remote.upload("edges", [*HEAD, ("x", "y")], dry_run=True))["replacing"]
    assert (strangers["nodes_kept"], strangers["edges_lost"]) == (0, 4)


@pytest.fixture
def shop(idle):
    """Users 1 to 6 and items 1 to 12, so that every user's id is an item's too."""
    edges = [(1 + item % 6, item) for item in range(1, 13)]
    return idle.upload(edges, {user: "fm"[user % 2] for user in range(1, 7)}, "bipartite")


def attributes(remote):
    return [(each["side"], each["name"]) for each in answer(remote.get())["attributes"]]


def test_a_file_of_items_never_replaces_the_users_attributes(shop):
    makers = [(item, "xy"[item % 2]) for item in range(1, 13)]
    assert "`side`" in refusal(shop.upload("attributes", [("id", "maker"), *makers]), 422)
    graph = answer(shop.upload("attributes", [("item_id", "maker"), *makers]))
    assert graph["attribute_upload"]["side"] == "item"
    assert attributes(shop) == [("user", "group"), ("item", "maker")]


def test_to_drop_an_attribute_of_the_live_model_must_be_meant(shop, stepper):
    stepper.result(shop, "models", method="debayes", dimensions=2)
    ages = [("id", "age"), *((user, "old") for user in range(1, 7))]
    assert "'group'" in refusal(shop.upload("attributes", ages), 409)
    assert attributes(shop) == [("user", "group")]
    answer(shop.upload("attributes", ages, confirm=True))
    assert attributes(shop) == [("user", "age")]


@pytest.mark.parametrize("ids", [[1, 2], [1, 2, 70, 80, 90, 100]])
def test_to_upload_few_of_the_nodes_must_be_meant(shop, ids):
    rows = [("user", "group"), *((user, "f") for user in ids)]
    assert "`confirm`" in refusal(shop.upload("attributes", rows), 422)
    assert answer(shop.upload("attributes", rows, confirm=True))["attributes"][0]["missing"] == 4


def test_a_key_cannot_test_for_a_label_through_the_limit_on_groups(idle):
    def probe(guess):
        remote = idle.upload(PATH, {"a": "rare", "b": "common"}).using(idle.key("write"))
        nodes = {f"n{n}": {"group": f"filler {n}"} for n in range(254)} | {"c": {"group": guess}}
        found = answer(remote.call("PATCH", "attributes", json={"nodes": nodes}))
        return {name: value for name, value in found.items() if name not in ("name", "created_at")}

    assert probe("rare") == probe("wrong")
    remote = idle.upload(PATH, {"a": "rare", "b": "common"})
    nodes = {f"n{n}": {"group": f"filler {n}"} for n in range(255)}
    assert "256" in refusal(remote.call("PATCH", "attributes", json={"nodes": nodes}), 422)


def test_if_match_in_the_query_is_refused_rather_than_ignored(idle):
    remote = idle.upload(PATH)
    files = {"file": as_csv(HEAD + PATH[:1])}
    response = remote.call("PUT", "edges", params={"if-match": '"9"'}, files=files)
    assert "not a parameter" in refusal(response, 422)
    assert remote.edges() == set(PATH)
