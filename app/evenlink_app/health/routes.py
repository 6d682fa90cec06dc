"""Probes and metrics. They answer within seconds, whatever the servers do."""

import asyncio
import time
from contextlib import AbstractContextManager, suppress
from functools import cache, partial

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from evenlink_app.backends import Backends
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.health.metrics import count_cached, exposition, read_figures
from evenlink_app.health.probing import Probe
from evenlink_app.http.access import Call
from evenlink_app.http.routing import needs, router
from evenlink_app.http.threads import compute
from evenlink_app.repeat import repeating
from evenlink_app.replica import Replica
from evenlink_app.schemas import example

open_routes = APIRouter(tags=["Health"])
routes = router("Health")
_WRITE_EVERY_SECONDS = 5


class Health(BaseModel):
    model_config = example(status="ok")
    status: str


class Readiness(Health):
    model_config = example(status="ok", queue="ok")
    queue: str
    """`away` does no harm: workers then find their jobs in the database."""


class _Probes:
    def __init__(self, backends: Backends) -> None:
        self._storage = backends.storage
        self._write_at = 0.0
        self.database = Probe("the database", backends.db.check)
        self.store = Probe("the file store", self._check_store)
        self.queue = Probe("the queue", lambda: backends.queue.is_up())
        self.figures = Probe("the database", partial(read_figures, backends))

    def _check_store(self) -> None:
        """Anyone may ask, and a bucket charges for writes, so most checks only list."""
        if time.monotonic() < self._write_at:
            self._storage.children("probe")
            return
        # With a full disk, lists and deletions still work.
        with suppress(DiskFull):
            self._storage.check()
        self._write_at = time.monotonic() + _WRITE_EVERY_SECONDS


_probes = cache(_Probes)


def background(_: Backends, replica: Replica) -> AbstractContextManager[None]:
    """Only one of several processes answers a scrape, so each keeps its own gauge fresh."""
    return repeating("counting what is cached", partial(count_cached, replica), 5)


@open_routes.get("/healthz")
async def is_alive() -> Health:
    return Health(status="ok")


@open_routes.get("/readyz")
async def is_ready(request: Request) -> Readiness:
    """503 while the database or the file store is away or refuses writes, with the cause."""
    probes = _probes(request.state.backends)
    answers = (probe.answer() for probe in (probes.database, probes.store, probes.queue))
    *needed, queue = await asyncio.gather(*answers, return_exceptions=True)
    for answer in needed:
        if isinstance(answer, BaseException):
            raise answer
    return Readiness(status="ok", queue="ok" if queue is True else "away")


@routes.get(
    "/metrics",
    openapi_extra=needs("read"),
    response_class=Response,
    responses={200: {"content": {"text/plain": {"example": 'evenlink_jobs{status="queued"} 0'}}}},
)
async def metrics(call: Call) -> Response:
    """For Prometheus. No label names a node or a group, or a graph that the key cannot see."""
    count_cached(call.replica)
    try:
        figures = await _probes(call.backends).figures.answer()
    except Unavailable:
        figures = None
    return Response(await compute(exposition, figures, call.key), media_type=CONTENT_TYPE_LATEST)
