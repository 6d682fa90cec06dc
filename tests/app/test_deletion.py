"""A deleted graph leaves nothing but its events, and no key that would open its successor."""

from sqlalchemy import select

from evenlink_app.privacy.deletion_upkeep import scrub_after_deletions
from evenlink_app.records.alerts import raise_alert
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.rows import delete_rows
from evenlink_app.tables.base import Record
from tests.support.erasure import RARE, SECRET, holding, with_secret
from tests.support.service import Remote, answer, as_csv, refusal

EDGES = as_csv([("source", "target"), ("a", "b")])


def test_nothing_is_left_in_any_table_or_page(idle, stepper, people, person):
    remote, _ = with_secret(idle, people, person)
    stepper.result(remote, "models", method="debayes", dimensions=2)
    answer(remote.post("edges", add=[[SECRET, "new"]]))
    answer(remote.put("monitor", shares={"group": {RARE: 0.1}}))
    with stepper.backends.db.write() as session:
        graph = find_graph(session, remote.name, lock=True)
        raise_alert(session, graph, "admin", "job_failed")
    assert holding(idle.settings, idle.folder)

    answer(remote.delete(), 204)
    assert holding(idle.settings, idle.folder) == []
    with stepper.backends.db.read() as session:
        tables = Record.metadata.sorted_tables
        rows = {table.name: str(session.execute(select(table)).all()) for table in tables}
    assert [name for name, text in rows.items() if graph.id in text] == ["events"]


def test_a_worker_scrubs_after_a_deletion_that_was_cut_short(idle, stepper):
    remote = idle.upload([("a", "b")])
    answer(remote.post("edges", add=[[SECRET, "a"]]))
    with stepper.backends.db.write() as session:
        graph = find_graph(session, remote.name, lock=True)
        delete_rows(session, graph)
        record_event(session, graph, "admin", "deleted_graph")
    assert holding(idle.settings, idle.folder) or not stepper.backends.db.is_sqlite
    scrub_after_deletions(stepper.backends)
    assert holding(idle.settings, idle.folder) == []


def test_a_key_for_a_deleted_graph_opens_no_later_one(idle):
    remote, other = idle.upload([("a", "b")]), idle.upload([("a", "b")])
    old = idle.key("admin", graphs=[remote.name, other.name])
    answer(remote.using(old).get())
    answer(remote.delete(), 204)

    early = idle.key("admin", graphs=[remote.name])
    form = {"name": remote.name, "kind": "unipartite"}
    refusal(old.post("/v1/graphs", data=form, files={"file": EDGES}), 404)
    answer(early.post("/v1/graphs", data=form, files={"file": EDGES}), 201)
    refusal(remote.using(old).get(), 404)
    answer(other.using(old).get())
    answer(Remote(idle, remote.name, early).get())
    events = answer(early.get("/v1/events"))["items"]
    assert [event["action"] for event in events] == ["uploaded_edges"]
