"""Start the trainings that schedules ask for."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.jobs.states import ACTIVE, add_job
from evenlink_app.jobs.submitting import start_due
from evenlink_app.logs import log
from evenlink_app.records.events import record_event
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.keys import KeyRecord


@every(1, "starting scheduled trainings")
def start_trainings(backends: Backends) -> None:
    revoked = select(KeyRecord.id).where(KeyRecord.revoked_at.is_not(None))
    is_orphan = GraphRecord.schedule["key"].as_string().in_(revoked)
    start_due(backends, is_orphan, _end_schedule)
    start_due(backends, (GraphRecord.schedule_due <= time.time()) & ~is_orphan, _start)


def _end_schedule(session: Session, graph: GraphRecord) -> None:
    """A schedule acts with its key's rights, so it ends with them."""
    assert graph.schedule
    cause = "its key was revoked"
    record_event(session, graph, graph.schedule["key"], "deleted_schedule", cause=cause)
    log("schedule ended", graph=graph.name, cause=cause)
    graph.schedule = graph.schedule_due = None


def _start(session: Session, graph: GraphRecord) -> JobRecord | None:
    assert graph.schedule and graph.schedule_due
    interval = graph.schedule["every_seconds"]
    graph.schedule_due += ((time.time() - graph.schedule_due) // interval + 1) * interval
    is_unchanged = graph.revision <= graph.schedule_revision
    if is_unchanged or _is_training(session, graph):
        cause = "unchanged" if is_unchanged else "still_training"
        graph.schedule = graph.schedule | {"skipped": {"at": time.time(), "cause": cause}}
        return None
    params = {"request": graph.schedule["model"], "keep": graph.schedule["keep"]}
    job = add_job(session, graph, graph.schedule["key"], "train", params)
    graph.schedule = graph.schedule | {"last_job": job.id, "skipped": None}
    return job


def _is_training(session: Session, graph: GraphRecord) -> bool:
    """Whether the schedule's last job has yet to end."""
    query = select(JobRecord.params).filter_by(graph_id=graph.id, kind="train")
    waiting = session.scalars(query.where(JobRecord.status.in_(ACTIVE)))
    return any(params and "keep" in params for params in waiting)
