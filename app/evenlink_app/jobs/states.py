"""Move a job's row from one status to the next."""

import time
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy.orm import Session

from evenlink_app.records.alerts import raise_alert
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES = get_args(Status)
ACTIVE = ("queued", "running")
ERASE = "erase"
"""The kind of job that is never cancelled or given up, and that waits for no other kind."""


@dataclass(frozen=True)
class Lease:
    """What a worker knows of its lease on a job."""

    id: str
    job_id: str
    attempt: int
    kind: str

    @classmethod
    def of(cls, job: JobRecord) -> "Lease":
        """That of the job's latest attempt."""
        return cls(job.lease_id or "", job.id, job.attempt, job.kind)


def held(session: Session, lease: Lease) -> JobRecord | None:
    """The job, locked, unless it was cancelled or another attempt has it."""
    job = session.get(JobRecord, lease.job_id, with_for_update=True)
    return job if job and (job.status, job.attempt) == ("running", lease.attempt) else None


def add_job(
    session: Session, graph: GraphRecord, key_id: str, kind: str, params: Json
) -> JobRecord:
    """Queues a job, whose request is `params["request"]`. Wake a worker after the commit."""
    job = JobRecord(graph_id=graph.id, key_id=key_id, kind=kind, params=params)
    session.add(job)
    session.flush()
    return job


def requeue(job: JobRecord, why: str, pause: float = 0) -> None:
    job.status = "queued"
    job.stage = f"waiting to start again: {why}"
    job.progress = 0.0
    job.not_before = time.time() + pause


def end_job(job: JobRecord, status: Literal["succeeded", "cancelled"]) -> None:
    _end(job, status)
    if status == "succeeded":
        job.progress = 1.0


def fail_job(session: Session, job: JobRecord, error: str) -> None:
    """The only way that a job fails, so that each failure raises an alert. Lock its graph first."""
    _end(job, "failed")
    job.error = error
    graph = session.get(GraphRecord, job.graph_id)
    raise_alert(session, graph, job.key_id, "job_failed", job=job.id, kind=job.kind)


def _end(job: JobRecord, status: Status) -> None:
    job.status = job.stage = status
    job.params = None
    job.finished_at = time.time()
