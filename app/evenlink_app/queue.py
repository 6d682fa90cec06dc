"""Wakes workers. A message holds only a job's id, and losing one only delays the job."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from huey import RedisHuey, SqliteHuey
from huey.serializer import JSONSerializer
from redis import ConnectionPool, RedisError

from evenlink_app.settings import Settings

_AWAY = RedisError, sqlite3.Error, OSError
_POLL_SECONDS = 0.02


def _wake(job_id: str) -> None:
    """Never called: a worker that gets the message claims the oldest job from the table."""


class Queue:
    def __init__(self, settings: Settings) -> None:
        options = {"results": False, "serializer": JSONSerializer()}
        if settings.redis_url:
            pool = ConnectionPool.from_url(
                settings.redis_url, socket_connect_timeout=1, socket_timeout=3
            )
            self._huey = RedisHuey("evenlink", connection_pool=pool, read_timeout=1, **options)
        else:
            file = str(settings.embedded("queue.db"))
            self._huey = SqliteHuey("evenlink", filename=file, fsync=False, **options)
        self._task = self._huey.task()(_wake)
        self._sent = threading.Event()
        """It spares a worker in this very process the pause between two looks."""
        self._listeners: set[Callable[[], object]] = set()

    def wake(self, job_id: str) -> None:
        """Call it after the commit."""
        with suppress(*_AWAY):
            self._task(job_id)
        self._sent.set()

    def wait(self, seconds: float) -> None:
        """Until a message comes, or for about this long."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                if self._huey.dequeue():
                    return
                self._sent.wait(_POLL_SECONDS)
                self._sent.clear()
            except _AWAY:
                time.sleep(max(deadline - time.monotonic(), 0))

    @contextmanager
    def listening(self, listener: Callable[[], object]) -> Iterator[None]:
        """During the block, a worker in this process calls `listener` as each of its jobs ends."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def announce_end(self) -> None:
        for listener in self._listeners.copy():
            listener()

    def is_up(self) -> bool:
        with suppress(*_AWAY):
            return bool(self._huey.pending_count() >= 0)
        return False
