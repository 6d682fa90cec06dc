"""What one API process holds in memory, so that it answers without a query.

Requests read with no lock. Whatever changes a graph here holds that graph's lock, and prepares a
new model or revision in full before it swaps it in. So a request waits for the lock, and with it
for the database, only if what it needs is not in memory.
"""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import select

from evenlink.errors import NotFound
from evenlink.graph.live import Change
from evenlink.sharing import shared
from evenlink_app.backends import Backends
from evenlink_app.errors import Unavailable
from evenlink_app.logs import log
from evenlink_app.records.contents import load_contents, read_log
from evenlink_app.records.graphs import find_graph
from evenlink_app.replica.cached_graph import CachedGraph, Live
from evenlink_app.replica.locks import GraphLocks
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord

__all__ = ["CachedGraph", "Live", "Replica"]


class Replica:
    """The graphs that this process has served lately, by name."""

    def __init__(self, backends: Backends) -> None:
        self.backends = backends
        self._graphs: dict[str, CachedGraph] = {}
        self._locks = GraphLocks()
        # Several threads, so that one graph's slow reload does not hold up the others' changes.
        self._followers = ThreadPoolExecutor(4, "replica")
        self._being_followed: set[str] = set()

    def cached(self, name: str) -> CachedGraph | None:
        """The graph, if it is in memory. This never waits."""
        if cached := self._graphs.get(name):
            cached.used_at = time.monotonic()
        return cached

    @contextmanager
    def locked(self, name: str) -> Iterator[CachedGraph]:
        """The graph as this process last followed it. No other thread changes it in the block."""
        with self._locks[name].held():
            yield self.cached(name) or self._update(name)

    @contextmanager
    def current(self, name: str) -> Iterator[CachedGraph]:
        """The graph as the database has it now. No other thread changes it during the block."""
        with self._locks[name].held():
            cached = self._update(name)
            cached.used_at = time.monotonic()
            yield cached

    def refresh(self, name: str, known: Mapping[str, Any] | None = None) -> None:
        """Makes sure that the next request sees all that has been committed.

        `known` has the content of files that were just written, by path.
        """
        with self._locks[name].held(), suppress(NotFound):
            if known or name in self._graphs:
                self._update(name, known)

    def take_in(self, cached: CachedGraph, record: GraphRecord, changes: list[Change]) -> None:
        """Inside `locked`: applies the changes whose commit brought the graph's row to `record`."""
        try:
            cached.apply(changes)
        except Exception:
            # The graph is half changed, and so must be loaded again.
            self._graphs.pop(record.name, None)
            raise
        cached.contents.record = record

    def forget(self, name: str) -> None:
        """For a graph that was deleted. If this fails, `follow` notices the deletion."""
        with suppress(Unavailable), self._locks[name].held():
            self._graphs.pop(name, None)

    def drop_unless_in_use(self, name: str) -> None:
        """Leaves a graph's memory to a job, if only its uploads have needed it here."""
        if (cached := self._graphs.get(name)) and not cached.has_traffic:
            self._graphs.pop(name, None)

    def follow(self) -> None:
        """Starts to catch up on each graph that another process has changed, and drops the idle."""
        if not (graphs := dict(self._graphs)):
            return
        ids = [cached.contents.record.id for cached in graphs.values()]
        query = select(GraphRecord.id, GraphRecord.version).where(GraphRecord.id.in_(ids))
        with self.backends.db.read() as session:
            versions = dict(session.execute(query).all())
        # It follows the query, so that no graph leaves while it could not be loaded again.
        self._evict()
        for name, cached in graphs.items():
            record = cached.contents.record
            is_behind = versions.get(record.id) != record.version
            is_retry_due = cached.retry_at is not None and cached.retry_at < time.monotonic()
            if (is_behind or is_retry_due) and name not in self._being_followed:
                self._being_followed.add(name)
                self._followers.submit(self._follow_one, name)

    def graphs(self) -> list[CachedGraph]:
        """Those that are in memory."""
        return list(self._graphs.values())

    def sizes(self) -> dict[str, int]:
        """How many graphs and models are in memory."""
        graphs = self.graphs()
        return {"graphs": len(graphs), "models": sum(len(cached.loaded) for cached in graphs)}

    def _follow_one(self, name: str) -> None:
        try:
            self.refresh(name)
        except Exception as error:
            log("following a graph failed", error, graph=name)
            # The pause keeps a lasting fault from flooding the log.
            time.sleep(1)
        finally:
            self._being_followed.discard(name)

    def _update(self, name: str, known: Mapping[str, Any] | None = None) -> CachedGraph:
        """Catches up from the log if that is enough, and otherwise loads the graph again."""
        cached = self._graphs.get(name)
        try:
            if cached and self._catch_up(cached):
                return cached
            return self._reload(name, cached, known or {})
        except NotFound:
            self._graphs.pop(name, None)
            raise

    def _catch_up(self, cached: CachedGraph) -> bool:
        """Gives False if the files or the log were rewritten, or the graph was made anew."""
        before = cached.contents.record
        with self.backends.db.read() as session:
            record = find_graph(session, before.name)
            if (record.id, record.epoch) != (before.id, before.epoch):
                return False
            if record.version == before.version and not cached.retry_at:
                return True
            changes = read_log(session, record, ChangeRecord.sequence > before.log_head)
        cached.apply(changes)
        cached.follow_models(record, cached)
        cached.contents.record = record
        return True

    def _reload(self, name: str, old: CachedGraph | None, known: Mapping[str, Any]) -> CachedGraph:
        """Reads only the files that are not in memory. `old` serves until the new one is ready."""
        files = dict(old.contents.files) if old else {}
        files |= {path: shared(content) for path, content in known.items()}
        contents = load_contents(self.backends, name, files)
        for side in contents.graph.sides:
            side.index("")  # This builds the map of ids now, rather than under a request.
        is_same_graph = old and old.contents.record.id == contents.record.id
        fresh = CachedGraph(self.backends, contents)
        fresh.follow_models(contents.record, old if is_same_graph else None)
        self._graphs[name] = fresh
        self._evict()
        return fresh

    def _evict(self) -> None:
        """Drops the graphs that were used least recently, down to the limit, and all idle ones."""
        settings = self.backends.settings
        by_use = sorted(self._graphs.copy().items(), key=lambda pair: -pair[1].used_at)
        for place, (name, cached) in enumerate(by_use):
            is_idle = time.monotonic() - cached.used_at > settings.idle_graph_seconds
            if is_idle or place >= settings.max_cached_graphs:
                self._graphs.pop(name, None)
