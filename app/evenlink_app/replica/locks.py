"""A lock for each graph, whose waiters share one failure of the database or the store."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from evenlink_app.errors import Unavailable


class GraphLock:
    """A thread that holds it may take it again."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._failure: Unavailable | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raises `Unavailable` if the holder that this thread waited for met that error.

        Otherwise each waiter in turn would sit out its own timeout on a silent server.
        """
        failure_before = self._failure
        with self._lock:
            if self._failure is not failure_before:
                raise Unavailable(str(self._failure))
            try:
                yield
            except Unavailable as error:
                # A copy, since the error's traceback would keep the request's data alive.
                self._failure = Unavailable(str(error))
                raise


class GraphLocks:
    """The lock of each graph's name. It lasts only while some thread holds it or waits for it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, GraphLock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def __getitem__(self, name: str) -> GraphLock:
        with self._guard:
            return self._locks.setdefault(name, GraphLock())
