"""Claim jobs from the table, and hold them. Only a job's current attempt may change it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from evenlink_app.backends import Backends
from evenlink_app.jobs.states import ACTIVE, ERASE, Lease, fail_job, held, requeue
from evenlink_app.records import leases
from evenlink_app.records.alerts import raise_alert
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.leases import LeaseRecord

MOST_DEATHS = 3
_LONGEST_PAUSE_SECONDS = 60


def claim(backends: Backends, erasures: bool) -> Lease | None:
    """The next erasure, or the next other job, that is waiting.

    A graph's erasures wait for its oldest, whose pass may end them too. For other jobs, keys take
    turns, each with its oldest.
    """
    _requeue_silent(backends)
    due = JobRecord.status == "queued", JobRecord.not_before <= time.time()
    first = _in_turn(erasures).where(*due).limit(1)
    # An idle worker only reads, since on SQLite a write would hold up every other.
    with backends.db.read() as session:
        if not session.scalar(first):
            return None
    with backends.db.write() as session:
        if not (job := session.scalar(first.with_for_update(skip_locked=True))):
            return None
        job.status = "running"
        job.stage = "starting"
        job.attempt += 1
        job.started_at = time.time()
        job.lease_id = leases.take(session, job.graph_id, backends.settings.job_lease_seconds)
        return Lease.of(job)


def renew(backends: Backends, lease: Lease, stage: str, progress: float) -> bool:
    """Gives False if the attempt is no longer the job's current one."""
    with backends.db.write() as session:
        if job := held(session, lease):
            leases.renew(session, lease.id, backends.settings.job_lease_seconds)
            job.stage = stage
            job.progress = progress
        return job is not None


def hand_back(backends: Backends, lease: Lease, why: str, pause: float = 0) -> None:
    """Queues the job again, for a cause that is no fault of its own."""
    with backends.db.write() as session:
        if job := held(session, lease):
            requeue(job, why, pause)


def fail(backends: Backends, lease: Lease, reason: str) -> None:
    with _locked(backends, lease) as (session, job):
        if job and job.kind == ERASE:
            _retry_erasure(session, job, reason)
        elif job:
            fail_job(session, job, reason)


def report_death(backends: Backends, lease: Lease, cause: str) -> None:
    with _locked(backends, lease) as (session, job):
        if job:
            _count_death(session, job, cause)


def _requeue_silent(backends: Backends) -> None:
    """Counts a death for each running job whose lease has lapsed."""
    has_lease = leases.any_held(LeaseRecord.id == JobRecord.lease_id)
    silent = select(JobRecord).where(JobRecord.status == "running", ~has_lease)
    with backends.db.read() as session:
        jobs = session.scalars(silent).all()
    for job in jobs:
        with _locked(backends, Lease.of(job)) as (session, locked):
            # Its worker may have renewed the lease in the meantime.
            if locked and session.scalar(silent.filter_by(id=job.id)):
                _count_death(session, locked, "its worker stopped without a word")


@contextmanager
def _locked(backends: Backends, lease: Lease) -> Iterator[tuple[Session, JobRecord | None]]:
    """For a change that may raise an alert, whose row refers to the graph: that is locked first."""
    graph_id = select(JobRecord.graph_id).filter_by(id=lease.job_id).scalar_subquery()
    with backends.db.write() as session:
        session.execute(select(GraphRecord.id).where(GraphRecord.id == graph_id).with_for_update())
        yield session, held(session, lease)


def _count_death(session: Session, job: JobRecord, cause: str) -> None:
    if job.kind == ERASE:
        _retry_erasure(session, job, cause)
        return
    job.deaths += 1
    if job.deaths < MOST_DEATHS:
        requeue(job, cause)
    else:
        fail_job(session, job, f"the job died {job.deaths} times; the last time, {cause}")


def _retry_erasure(session: Session, job: JobRecord, cause: str) -> None:
    """An erasure is never given up. Where another job would fail, it says so and slows down."""
    job.deaths += 1
    pause = max(job.deaths - MOST_DEATHS + 1, 0)
    requeue(job, cause, min(pause, _LONGEST_PAUSE_SECONDS))
    if job.deaths == MOST_DEATHS:
        graph = session.get(GraphRecord, job.graph_id)
        raise_alert(session, graph, job.key_id, "erasure_stalled", job=job.id, kind=job.kind)


def _in_turn(erasures: bool) -> Select[JobRecord]:
    """The erasures, or else the other jobs, in the order in which they are to be claimed."""
    other = aliased(JobRecord)
    if erasures:
        waits = exists().where(
            other.graph_id == JobRecord.graph_id,
            other.kind == ERASE,
            other.status.in_(ACTIVE),
            other.id < JobRecord.id,
        )
        return select(JobRecord).where(JobRecord.kind == ERASE, ~waits).order_by(JobRecord.id)
    last_turn = select(func.max(other.started_at)).where(other.key_id == JobRecord.key_id)
    return (
        select(JobRecord)
        .where(JobRecord.kind != ERASE)
        .order_by(last_turn.scalar_subquery().nulls_first(), JobRecord.id)
    )
