"""Fold a long log of changes into new files, so that the graph stays quick to load."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.graphs.files import CATALOGS, EDGES, LOGGED_AS, Part, drop_changes, path_of
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import every, job_kind
from evenlink_app.jobs.states import add_job
from evenlink_app.jobs.submitting import start_due
from evenlink_app.records.bundles import Bundle
from evenlink_app.records.graphs import rewritten
from evenlink_app.records.leases import uploads_under_way
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord

LONGEST_LOG = 100_000
"""It bounds what each process replays when it loads a graph. A long value counts as several."""


@job_kind("compact")
def compact(attempt: Attempt, _: None) -> None:
    # Erasures must wait, or one could replace the files first and waste this work.
    attempt.hold_erasures()
    contents = attempt.contents()
    seen = contents.record
    attempt.progress("writing the graph", 0.5)
    with attempt.backends.db.read() as session:
        kinds = select(ChangeRecord.kind, ChangeRecord.side).filter_by(graph_id=seen.id)
        logged = set(map(tuple, session.execute(kinds.distinct())))
    snapshot = contents.graph.snapshot().with_only([])
    written: dict[Part, str] = {}
    if ("edge", 0) in logged:
        written[EDGES, 0] = attempt.store(EDGES, replace(snapshot, catalogs=()))
    for side, catalog in enumerate(snapshot.catalogs):
        if catalog and any((kind, side) in logged for kind in LOGGED_AS[CATALOGS]):
            written[CATALOGS, side] = attempt.store(CATALOGS, catalog, {"side": side})
    unused = []
    with attempt.finishing() as (session, graph, _job):
        # An upload that is arriving replaces these files, so what came after it stays in the log.
        last = min([seen.log_head, *uploads_under_way(session, graph)])
        for (kind, side), path in written.items():
            before = path_of(seen, kind, side)
            if path_of(graph, kind, side) == before:
                kind.move(session, graph, Bundle(path, facts={"side": side}), path)
                drop_changes(session, graph, kind, side, last)
                unused += [before] if before else []
            else:
                # An upload in the meantime has done the same work.
                unused.append(path)
        rewritten(graph)
    attempt.backends.storage.discard(unused)


@every(1, "starting compactions")
def start_compactions(backends: Backends) -> None:
    start_due(backends, GraphRecord.log_head - GraphRecord.log_base > LONGEST_LOG, _start)


def _start(session: Session, graph: GraphRecord) -> JobRecord:
    # The base moves now, so that a compaction that fails is not tried again every second.
    graph.log_base = graph.log_head
    return add_job(session, graph, "worker", compact.name, {})
