"""What all calls share: retries, paging, uploads, downloads and waiting for jobs."""

import io
import itertools
import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

import httpx
from tqdm.auto import tqdm

from evenlink_client.encoding import as_fields, as_json, path_of
from evenlink_client.errors import ApiError, JobFailed, Unreachable
from evenlink_client.flavours import Wire
from evenlink_client.frames import Frame, FrameLibrary, Table, installed_library, opened, read_frame
from evenlink_client.types import Job

Options = Mapping[str, object]

_NEVER_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout
_BUSY = 429
_AWAY = 502, 503, 504
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60.0
_PAGE_SIZE = 1000
"""The most that the service gives."""
_POLL_SECONDS = 1.0
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


@dataclass(frozen=True)
class Session:
    http: httpx.Client | httpx.AsyncClient
    wire: Wire
    retries: int
    progress: bool | None
    frames: FrameLibrary | None

    async def get(self, path: str, query: Options | None = None) -> Any:
        return await self.call("GET", path, query=query, repeatable=True)

    async def call(
        self,
        method: str,
        path: str,
        body: Options | None = None,
        *,
        query: Options | None = None,
        repeatable: bool = False,
    ) -> Any:
        """The answer's JSON or text, or None if it is empty.

        `repeatable` says that the request has the same effect twice as once.
        """
        request = self.http.build_request(
            method,
            path,
            params=as_fields(query or {}),
            content=None if body is None else as_json(body),
            headers={} if body is None else {"Content-Type": "application/json"},
        )
        response = await self._send(request, repeatable)
        if response.headers.get("content-type") == "application/json" and response.content:
            return response.json()
        return response.text or None

    async def upload(
        self,
        method: str,
        path: str,
        table: Table,
        form: Options,
        *,
        if_revision: int | None = None,
        repeatable: bool = False,
    ) -> Any:
        with await self.wire.compute(lambda: opened(table)) as file:
            request = self.http.build_request(
                method,
                path,
                data=as_fields(form),
                files={"file": file},
                headers={} if if_revision is None else {"If-Match": f'"{if_revision}"'},
            )
            return (await self._send(request, repeatable or bool(form.get("dry_run")))).json()

    async def download(self, path: str, query: Options, sink: IO[bytes]) -> None:
        request = self.http.build_request("GET", path, params=as_fields(query))
        await self._send(request, repeatable=True, sink=sink)

    async def frame(self, path: str, query: Options | None = None) -> Frame:
        library = self.frames or installed_library()
        parquet = io.BytesIO()
        await self.download(path, {**(query or {}), "format": "parquet"}, parquet)
        return await self.wire.compute(lambda: read_frame(parquet, library))

    async def pages(self, path: str, limit: int | None, **query: object) -> list[Any]:
        """The newest `limit` items of a list, or all of them."""
        items: list[Any] = []
        while limit is None or len(items) < limit:
            size = _PAGE_SIZE if limit is None else min(limit - len(items), _PAGE_SIZE)
            page = await self.get(path, query | {"limit": size})
            items += page["items"]
            if page["next"] is None:
                break
            query["cursor"] = page["next"]
        return items

    async def wait(self, job: Job, timeout: float | None = None) -> Job:
        """The job, once it has succeeded."""
        deadline = None if timeout is None else time.monotonic() + timeout
        hidden = None if self.progress is None else not self.progress
        with tqdm(desc=job["kind"], total=1, disable=hidden, bar_format=_BAR) as bar:
            while job["status"] in ("queued", "running"):
                left = _POLL_SECONDS if deadline is None else deadline - time.monotonic()
                if left <= 0:
                    raise TimeoutError(f"the job {job['id']} is still {job['status']}")
                query = {"wait": min(left, _POLL_SECONDS)}
                job = await self.get(path_of("v1", "jobs", job["id"]), query)
                bar.n = job["progress"]
                bar.set_postfix_str(job["stage"])
        if job["status"] != "succeeded":
            raise JobFailed(job)
        return job

    async def _send(
        self, request: httpx.Request, repeatable: bool, sink: IO[bytes] | None = None
    ) -> httpx.Response:
        """Tries again only where the request cannot have taken effect, or may do so twice."""
        for attempt in itertools.count():
            may_retry = attempt < self.retries
            pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1)
            try:
                response = await self.wire.send(request, sink)
            except httpx.TransportError as error:
                is_safe = repeatable or isinstance(error, _NEVER_SENT)
                if not (may_retry and is_safe):
                    doubt = "" if is_safe else ". It may have taken effect"
                    what = f"{request.method} {request.url.copy_with(query=None)}"
                    raise Unreachable(f"{what} got no answer: {error!r}{doubt}") from error
            else:
                if response.is_success:
                    break
                status = response.status_code
                is_safe = status == _BUSY or (repeatable and status in _AWAY)
                if not (may_retry and is_safe):
                    raise ApiError.of(response)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = int(asked)
            if sink:
                sink.seek(0)
                sink.truncate()
            await self.wire.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        return response
