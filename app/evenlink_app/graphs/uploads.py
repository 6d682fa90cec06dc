"""Commit an upload as a graph's next revision."""

import secrets
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from sqlalchemy import exc
from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.graph import side_names
from evenlink.graph.live import LiveGraph
from evenlink.readers import AttributeFile, CatalogFile, read_attributes, read_catalog
from evenlink_app.graphs import mistakes, revisions
from evenlink_app.graphs.arrivals import Arrival
from evenlink_app.graphs.files import (
    ATTRIBUTES,
    CATALOGS,
    EDGES,
    LOGGED_AS,
    Part,
    drop_changes,
    path_of,
)
from evenlink_app.graphs.forms import AttributesForm, CatalogForm, EdgesForm, GraphForm, SideForm
from evenlink_app.graphs.late_changes import keep_late_changes
from evenlink_app.graphs.revisions import Revision, read_form
from evenlink_app.graphs.schemas import GraphSummary
from evenlink_app.graphs.summary import compare, count, describe, summarise
from evenlink_app.http.access import Caller
from evenlink_app.records.contents import NO_ATTRIBUTES, read_log
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import revised, rewritten
from evenlink_app.records.writers import Writer, open_writer
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.graphs import DeletedGraphRecord, GraphRecord

Paths = dict[Part, str]


def create_graph(call: Caller, form: GraphForm) -> GraphSummary:
    backends = call.backends
    taken = Conflict(
        f"the name {form.name!r} is taken: choose another, or replace that graph's edges with PUT",
        "name",
    )
    with backends.db.read() as session:
        if session.query(GraphRecord.id).filter_by(name=form.name).first():
            raise taken
    sides = range(len(side_names(form.kind)))
    record = GraphRecord(
        id=new_id(),
        name=form.name,
        kind=form.kind,
        created_at=time.time(),
        revision=1,
        erasure_count=0,
        erasure_key=secrets.token_hex(32),
        node_tables=[{} for _ in sides],
    )
    revision = revisions.edges_revision(backends, form, record)
    assert revision.edges
    node_tables = [revision.node_tables.get(s, NO_ATTRIBUTES) for s in sides]
    counts = count(LiveGraph(revision.edges, node_tables))
    record.upload = revision.report.model_dump()
    if not form.dry_run:
        try:
            with closing(Writer(backends, record)) as writer:
                _point_at(record, _write(writer, revision), revision)
                with writer.transaction() as session:
                    _add_graph(session, call.key.id, record, counts)
        except exc.IntegrityError:
            raise taken from None
    return summarise(call.key, record, counts)


def replace_edges(call: Caller, arrival: Arrival, form: EdgesForm) -> GraphSummary:
    # A graph file's attributes are picked by name, so to leave one out is meant.
    prepare = partial(revisions.edges_revision, call.backends, form)
    summary, revision = _revise(call, arrival, prepare, "uploaded_edges", form.dry_run, True)
    summary.upload = revision.report
    return summary


def replace_attributes(call: Caller, arrival: Arrival, form: AttributesForm) -> GraphSummary:
    file = read_form(call.backends, form, read_attributes)
    table = NodeTable.of(file.attributes.ids, file.attributes.labels)
    summary, revision = _revise_side(call, arrival, form, file, table, "uploaded_attributes")
    summary.attribute_upload = revision.report
    return summary


def replace_catalog(call: Caller, arrival: Arrival, form: CatalogForm) -> GraphSummary:
    file = read_form(call.backends, form, read_catalog)
    catalog = Catalog.of(file.ids, file.properties)
    summary, revision = _revise_side(call, arrival, form, file, catalog, "uploaded_catalog")
    summary.catalog_upload = revision.report
    return summary


def _revise_side(
    call: Caller,
    arrival: Arrival,
    form: SideForm,
    file: AttributeFile | CatalogFile,
    table: NodeTable,
    action: str,
) -> tuple[GraphSummary, Revision]:
    with call.replica.current(arrival.graph.name) as cached:
        side, linked = mistakes.fitting_side(cached.contents.graph, form, file.side, table)
    prepare = partial(revisions.side_revision, call.backends, file, table, side, linked)
    return _revise(call, arrival, prepare, action, form.dry_run, form.confirm)


def _add_graph(session: Session, key_id: str, record: GraphRecord, counts: Json) -> None:
    session.add(record)
    # Once the name is taken, no other graph that has it can be deleted meanwhile.
    session.flush()
    if deleted := session.get(DeletedGraphRecord, record.name):
        record.revision = deleted.revision + 1
        session.delete(deleted)
    record.summary = counts | {"revision": record.revision}
    record_event(session, record, key_id, "uploaded_edges", revision=record.revision)


def _revise(
    call: Caller,
    arrival: Arrival,
    prepare: Callable[[GraphRecord], Revision],
    action: str,
    dry_run: bool,
    confirmed: bool,
) -> tuple[GraphSummary, Revision]:
    """Changes that were logged since the upload began are kept: their writers never saw it."""
    backends = call.backends
    with open_writer(backends, arrival.graph) as writer:
        seen = writer.graph
        revision = prepare(seen)
        if revision.node_tables or revision.catalogs:
            with call.replica.current(seen.name) as cached:
                graph = cached.contents.graph
            mistakes.require_names_apart(seen, graph, revision)
            mistakes.require_live_attributes(backends, seen, graph, revision, confirmed)
        if dry_run:
            return _preview(call, seen, revision), revision
        paths = _write(writer, revision)
        with writer.publishing() as (session, record):
            arrival.require_unbroken(session, record)
            replaced = _replace(session, record, paths, revision, arrival.graph.log_head)
            record_event(session, record, call.key.id, action, revision=record.revision)
    parts = _parts(revision)
    call.replica.refresh(record.name, {path: parts[part] for part, path in paths.items()})
    backends.storage.discard(replaced)
    return describe(call.replica, call.key, record), revision


def _replace(
    session: Session, record: GraphRecord, paths: Paths, revision: Revision, began_at: int
) -> list[str]:
    """Point the locked row at the new files, and drop the changes that they replace.

    Gives the paths that the row held before.
    """
    replaced = [path for part in paths if (path := path_of(record, *part))]
    for part in paths:
        drop_changes(session, record, *part, began_at)
    keep_late_changes(session, record, revision, began_at)
    _point_at(record, paths, revision)
    if revision.edges:
        record.upload = revision.report.model_dump()
        record.log_base = began_at
    revised(record)
    if revision.node_tables:
        record.groups_revision = record.revision
    rewritten(record)
    return replaced


def _preview(call: Caller, record: GraphRecord, revision: Revision) -> GraphSummary:
    replaced = {(each, side) for kind, side in _parts(revision) for each in LOGGED_AS[kind]}
    with call.replica.current(record.name) as cached, call.backends.db.read() as session:
        now = cached.contents
        logged = read_log(session, record)
        before = now.graph.snapshot() if revision.edges else None
    graph = LiveGraph(
        revision.edges or now.graph.base,
        [revision.node_tables.get(s, each) for s, each in enumerate(now.node_tables)],
        [revision.catalogs.get(s, each) for s, each in enumerate(now.catalogs)],
    )
    graph.apply(change for change in logged if (change.kind, change.side) not in replaced)
    summary = summarise(call.key, record, count(graph))
    if before and revision.edges:
        summary.replacing = compare(before, revision.edges)
    return summary


def _parts(revision: Revision) -> dict[Part, Any]:
    """What is to be stored."""
    parts: dict[Part, Any] = {}
    if revision.edges:
        parts[EDGES, 0] = revision.edges
    parts |= {(ATTRIBUTES, side): each for side, each in revision.node_tables.items()}
    return parts | {(CATALOGS, side): each for side, each in revision.catalogs.items()}


def _write(writer: Writer, revision: Revision) -> Paths:
    return {part: writer.write(part[0], content) for part, content in _parts(revision).items()}


def _point_at(record: GraphRecord, paths: Paths, revision: Revision) -> None:
    if revision.edges:
        record.edges_path = paths[EDGES, 0]
    node_tables = list(record.node_tables)
    for s in revision.node_tables:
        node_tables[s] = {"path": paths[ATTRIBUTES, s], "rules": revision.labelling.model_dump()}
    record.node_tables = node_tables
    for s in revision.catalogs:
        record.catalog_paths = record.catalog_paths | {str(s): paths[CATALOGS, s]}
