"""The client, and its operations that concern no single graph."""

# Answers are typed by the OpenAPI document, and are not checked again here.
# mypy: no-warn-return-any

import os
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self, Unpack

import httpx

from evenlink_client import types
from evenlink_client.encoding import path_of
from evenlink_client.flavours import AsyncWire, Awaiting, Blocking, BlockingWire, operation
from evenlink_client.frames import FrameLibrary, Table
from evenlink_client.graph import AsyncGraph, Graph
from evenlink_client.session import Session

Scope = Literal["read", "write", "sensitive", "admin"]
# A large upload is answered only once it has been read and stored.
_TIMEOUT = httpx.Timeout(600, connect=10)


class _ClientOperations:
    _http_class: ClassVar[Any]
    _wire_class: ClassVar[Any]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 3,
        progress: bool | None = None,
        frames: FrameLibrary | None = None,
        **http_options: Any,
    ) -> None:
        """Connect to the service at `url` with `key`.

        Args:
            url: By default `$EVENLINK_URL`, or else `http://localhost:8000`.
            key: By default `$EVENLINK_KEY`.
            retries: How often to try again, where that is safe.
            progress: Whether waiting shows a bar. By default it does in a terminal or a notebook.
            frames: The library of downloaded frames. By default the first that is installed.
            http_options: For httpx's client, such as `timeout`, `verify` or `proxy`.

        Example:
            shop = Client("http://localhost:8000", key).graph("shop")
        """
        key = key or os.environ.get("EVENLINK_KEY")
        if not key:
            raise ValueError("give a `key`, or set EVENLINK_KEY")
        url = url or os.environ.get("EVENLINK_URL", "http://localhost:8000")
        self._http = self._http_class(base_url=url, **{"timeout": _TIMEOUT} | http_options)
        self._http.headers["Authorization"] = f"Bearer {key.strip()}"
        wire = self._wire_class(self._http)
        self._session = Session(self._http, wire, retries, progress, frames)

    @operation
    async def graphs(self, limit: int | None = None) -> list[types.GraphSummary]:
        """The graphs that the key may see, newest first."""
        return await self._session.pages("v1/graphs", limit)

    @operation
    async def first_rows(
        self, table: Table, **options: Unpack[types.FirstRowsOptions]
    ) -> types.FileStart:
        """A file's column names and first rows, as an upload would see them. Nothing is stored."""
        return await self._session.upload("POST", "v1/first-rows", table, dict(options))

    @operation
    async def job(self, id: str) -> types.Job:
        """A job's present state."""
        return await self._session.get(path_of("v1", "jobs", id))

    @operation
    async def wait(self, job: types.Job | str, timeout: float | None = None) -> types.Job:
        """A job, given itself or its id, once it has succeeded.

        Raises `JobFailed`, or `TimeoutError` after `timeout` seconds. The job then carries on.
        """
        latest = await self._session.get(_job_path(job))
        return await self._session.wait(latest, timeout)

    @operation
    async def cancel(self, job: types.Job | str) -> types.Job:
        """Stop a job, which then publishes nothing."""
        return await self._session.call("DELETE", _job_path(job), repeatable=True)

    @operation
    async def create_key(
        self, scopes: Iterable[Scope], **options: Unpack[types.CreateKeyOptions]
    ) -> types.NewKey:
        """A new key. Its secret, `key`, is in this answer alone."""
        return await self._session.call("POST", "v1/keys", {"scopes": scopes, **options})

    @operation
    async def keys(self, limit: int | None = None) -> list[types.KeySummary]:
        """The valid keys, without their secrets."""
        return await self._session.pages("v1/keys", limit)

    @operation
    async def current_key(self) -> types.Grant:
        """What this client's key may do."""
        return await self._session.get("v1/keys/current")

    @operation
    async def revoke_key(self, id: str) -> None:
        """Have every replica refuse a key, within two seconds."""
        await self._session.call("DELETE", path_of("v1", "keys", id))

    @operation
    async def events(self, limit: int | None = None) -> list[types.Event]:
        """Which key did what and when, newest first."""
        return await self._session.pages("v1/events", limit)

    @operation
    async def check_health(self) -> None:
        """Raises unless the service's process is running."""
        await self._session.call("GET", "healthz")

    @operation
    async def check_ready(self) -> None:
        """Raises unless the service can reach its database and its store."""
        await self._session.call("GET", "readyz")

    @operation
    async def metrics(self) -> str:
        """The service's metrics, as Prometheus text."""
        return await self._session.get("metrics")


def _job_path(job: types.Job | str) -> str:
    return path_of("v1", "jobs", job if isinstance(job, str) else job["id"])


class Client(_ClientOperations, Blocking):
    """Calls the service and waits for its answers. Threads may share one."""

    _http_class = httpx.Client
    _wire_class = BlockingWire

    def graph(self, name: str) -> Graph:
        """The graph of this name, which need not exist yet. It makes no request."""
        return Graph(self._session, name)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_ClientOperations, Awaiting):
    """`Client` for asyncio: the same methods, awaited."""

    _http_class = httpx.AsyncClient
    _wire_class = AsyncWire

    def graph(self, name: str) -> AsyncGraph:
        """The graph of this name, which need not exist yet. It makes no request."""
        return AsyncGraph(self._session, name)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
