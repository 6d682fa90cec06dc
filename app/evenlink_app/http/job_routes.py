"""Routes that watch and cancel jobs."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import Path, Query
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from evenlink.errors import Conflict, NotFound
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, page
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.states import ACTIVE, ERASE, end_job
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord

routes = router("Jobs")
JobId = Annotated[str, Path(examples=["6463f1a2b3c4d0a1b2c3d4e"])]
Wait = Annotated[float, Query(ge=0, le=60, description="Wait this many seconds for it to end.")]


@routes.get("/v1/jobs/{id}", openapi_extra=needs("read"))
async def get_job(call: Call, id: JobId, wait: Wait = 0) -> Job:
    """Once it reports a success, this process's next request sees the effect."""
    start = time.monotonic()
    ended = asyncio.Event()
    hear = partial(asyncio.get_running_loop().call_soon_threadsafe, ended.set)
    with call.backends.queue.listening(hear):
        while (job := await run_in_threadpool(_read, call, id)).status in ACTIVE:
            if (waited := time.monotonic() - start) >= wait:
                break
            # The pause grows with the wait, so that a long job costs few queries.
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(0.05 + waited / 50, 0.25))
            ended.clear()
    return job


@routes.delete("/v1/jobs/{id}", openapi_extra=needs("write"))
def cancel_job(call: Call, id: JobId) -> Job:
    """A cancelled job publishes nothing."""
    with call.backends.db.write() as session:
        job, graph = _find(session, call, id)
        session.refresh(job, with_for_update=True)
        if job.kind == ERASE:
            raise Conflict("an erasure cannot be cancelled")
        if job.status in ACTIVE:
            end_job(job, "cancelled")
            record_event(session, graph, call.key.id, "cancelled_job", job=id)
        elif job.status != "cancelled":
            raise Conflict(f"the job has already {job.status}")
    return Job.of(job, graph.name)


@routes.get(f"{GRAPH}/jobs", openapi_extra=needs("read"))
def list_jobs(call: Call, name: GraphName, paging: Paging) -> Page[Job]:
    with call.backends.db.read() as session:
        query = select(JobRecord).where(JobRecord.graph_id == find_graph(session, name).id)
        jobs = page(session, query, JobRecord.id, paging, lambda job: Job.of(job, name))
    # The caller may act on a success in the list, so this process must have caught up with it.
    call.replica.refresh(name)
    return jobs


def _read(call: Caller, id: str) -> Job:
    with call.backends.db.read() as session:
        job, graph = _find(session, call, id)
    if job.status == "succeeded":
        call.replica.refresh(graph.name)
    return Job.of(job, graph.name)


def _find(session: Session, call: Caller, id: str) -> tuple[JobRecord, GraphRecord]:
    found = session.execute(
        select(JobRecord, GraphRecord).join(GraphRecord).where(JobRecord.id == id)
    ).first()
    if not found or not call.key.sees(found[1].name):
        raise NotFound(f"there is no job {id!r}")
    return found[0], found[1]
