"""Queue the jobs that keys ask for, and those that fall due."""

from collections.abc import Callable
from itertools import compress

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.errors import Busy
from evenlink_app.jobs.kinds import JobKind, RequestFilter
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.states import ERASE, add_job
from evenlink_app.records.erased import are_erased
from evenlink_app.records.graphs import find_graph, kind_of
from evenlink_app.records.keys import Key
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord


def submit(
    backends: Backends,
    key: Key,
    name: str,
    kind: JobKind,
    request: Json,
    *,
    check: Callable[[Session], None] | None = None,
    **more: object,
) -> Job:
    """Queues a job. `exports/routes.py` has an example.

    Args:
        backends: The database and the queue.
        key: The caller's key, whose quota of waiting jobs this counts against.
        name: The graph's name.
        kind: What `job_kind` gave.
        request: The job's request, as JSON.
        check: It may refuse the job, and is called with the graph locked.
        **more: What the job finds in `attempt.params`.
    """
    limit = backends.settings.max_queued_jobs
    with backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        own = select(func.count(JobRecord.id)).filter_by(graph_id=graph.id, key_id=key.id)
        waiting = session.scalar(own.where(JobRecord.status == "queued", JobRecord.kind != ERASE))
        if (waiting or 0) >= limit:
            raise Busy(f"{limit} of this key's jobs are waiting: cancel some, or add workers")
        if check:
            check(session)
        if kind.keeping and graph.erasure_count:
            request = _without_erased(session, graph, request, kind.keeping)
        job = add_job(session, graph, key.id, kind.name, {"request": request, **more})
    backends.queue.wake(job.id)
    return Job.of(job, name)


def start_due(
    backends: Backends,
    is_due: ColumnElement[bool],
    start: Callable[[Session, GraphRecord], JobRecord | None],
) -> None:
    """For upkeep: calls `start` on each graph that is due, once however many workers run.

    `start` gets the graph locked, must leave it no longer due, and gives the job that it added.
    """
    due = select(GraphRecord).where(is_due)
    with backends.db.read() as session:
        if not session.scalar(due.limit(1)):
            return
    with backends.db.write() as session:
        graphs = session.scalars(due.with_for_update(skip_locked=True)).all()
        jobs = [start(session, graph) for graph in graphs]
    for job in filter(None, jobs):
        backends.queue.wake(job.id)


def _without_erased(
    session: Session, graph: GraphRecord, request: Json, keeping: RequestFilter
) -> Json:
    named: list[set[str]] = [set() for _ in graph.node_tables]

    def note(side: int, node: str) -> bool:
        named[side].add(node)
        return True

    keeping(request, kind_of(graph), note)
    erased = [
        set(compress(nodes, are_erased(session, graph, side, nodes)))
        for side, nodes in enumerate(map(list, named))
    ]
    return keeping(request, kind_of(graph), lambda side, node: node not in erased[side])
