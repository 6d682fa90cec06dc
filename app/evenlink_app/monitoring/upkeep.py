"""Queue the audits of windows that are due or outdated, one at a time for each graph."""

import time

from sqlalchemy import Select, delete, exists, select
from sqlalchemy.orm import Session

from evenlink.audit import Limits, confidence_for
from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.jobs.states import ACTIVE, add_job
from evenlink_app.jobs.submitting import start_due
from evenlink_app.monitoring.job import MONITOR
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.monitoring import MonitorRecord, WindowRecord

_MOST_BEHIND = 31
"""How many missed windows are still audited: a month of the default, daily ones."""
_REST_PER_SECOND_OF_WORK = 4
"""So that a trickle of late impressions for one window takes at most a fifth of a worker."""


@every(0.5, "starting monitors' audits")
def start_windows(backends: Backends) -> None:
    start_due(backends, GraphRecord.id.in_(_graphs_with_work()), _start)


def _graphs_with_work() -> Select[str]:
    busy = select(JobRecord.graph_id).where(JobRecord.kind == MONITOR, JobRecord.status.in_(ACTIVE))
    is_due = MonitorRecord.due_at <= time.time()
    has_outdated = MonitorRecord.graph_id.in_(_outdated().with_only_columns(WindowRecord.graph_id))
    idle = select(MonitorRecord.graph_id).where(MonitorRecord.graph_id.not_in(busy))
    return idle.where(is_due | has_outdated)


def _outdated() -> Select[WindowRecord]:
    """The windows that have gained impressions, and have rested since their last audit."""
    rest = _REST_PER_SECOND_OF_WORK * (JobRecord.finished_at - JobRecord.started_at)
    rests = exists().where(
        JobRecord.id == WindowRecord.job, JobRecord.finished_at + rest > time.time()
    )
    return select(WindowRecord).where(WindowRecord.outdated, ~rests)


def _start(session: Session, graph: GraphRecord) -> JobRecord | None:
    # Another worker may have queued the audit just before this one got the lock.
    if not session.scalar(_graphs_with_work().where(MonitorRecord.graph_id == graph.id)):
        return None
    monitor = session.get_one(MonitorRecord, graph.id)
    if monitor.due_at <= time.time():
        window = _next_window(monitor)
    else:
        oldest = _outdated().filter_by(graph_id=graph.id).order_by(WindowRecord.id).limit(1)
        window = session.scalars(oldest).one()
        session.execute(delete(JobRecord).filter_by(id=window.job))
    request = {
        name: value for name, value in monitor.settings.items() if name in Limits.model_fields
    }
    request["impressions"] = {"since": window.since, "until": window.until}
    request["confidence"] = confidence_for(monitor.settings["every_seconds"])
    job = add_job(session, graph, MONITOR, MONITOR, {"request": request})
    window.job = job.id
    window.outdated = False
    session.add(window)
    return job


def _next_window(monitor: MonitorRecord) -> WindowRecord:
    """Also moves the monitor's `due_at` on to the window after it."""
    interval = monitor.settings["every_seconds"]
    behind = (time.time() - monitor.due_at) // interval
    due_at = monitor.due_at + max(behind - _MOST_BEHIND, 0) * interval
    monitor.due_at = due_at + interval
    until = due_at - monitor.settings["delay_seconds"]
    since = until - monitor.settings["window_seconds"]
    return WindowRecord(graph_id=monitor.graph_id, since=since, until=until)
