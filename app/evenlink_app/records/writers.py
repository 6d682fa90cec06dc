"""The one way to store a result: write its files, then commit its rows, or else clean up.

A writer leaves out the nodes that were erased when it read the graph's row. It may still commit
after further erasures were asked for, provided that none of those has been applied: their pass
then finds its files and rewrites them.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink_app.backends import Backends
from evenlink_app.errors import Unavailable
from evenlink_app.records import leases
from evenlink_app.records.bundles import BundleKind, Content
from evenlink_app.records.graphs import lock_again
from evenlink_app.records.paths import new_path
from evenlink_app.tables.graphs import GraphRecord


class Overtaken(Conflict):
    """An erasure gave up waiting for a writer, whose files may hold the erased node."""

    def __init__(self) -> None:
        super().__init__("this stalled while a node was erased, and stored nothing: send it again")


class Writer:
    """Writes bundles for a graph. `close` deletes those that no commit has followed."""

    def __init__(self, backends: Backends, graph: GraphRecord) -> None:
        self.backends = backends
        self.graph = graph
        """The graph's row. The files must hold no node whose erasure it has counted."""
        self._uncommitted: list[str] = []

    def write(self, kind: BundleKind[Content], content: Content) -> str:
        """Gives the new bundle's path."""
        path = new_path(self.backends, self.graph, kind.name)
        kind.write(self.backends.storage, path, content)
        self._uncommitted.append(path)
        return path

    @contextmanager
    def publishing(self) -> Iterator[tuple[Session, GraphRecord]]:
        """The transaction that points rows at the files, with the graph's present row locked."""
        with self.transaction() as session:
            graph = lock_again(session, self.graph)
            self._require_clean(graph)
            yield session, graph

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """In place of `publishing`, for a graph that has no row yet."""
        try:
            with self.backends.db.write() as session:
                yield session
        except Unavailable:
            # The commit may have gone through, so the files stay until the sweep knows.
            self._uncommitted.clear()
            raise
        self._uncommitted.clear()

    def close(self) -> None:
        self.backends.storage.discard(self._uncommitted)

    def _require_clean(self, locked: GraphRecord) -> None:
        if self._uncommitted and locked.erasures_applied > self.graph.erasure_count:
            raise Overtaken


@contextmanager
def open_writer(backends: Backends, graph: GraphRecord) -> Iterator[Writer]:
    """A writer as of the graph's present row, with a lease that makes later erasures wait.

    Without the lease, a slow writer would be overtaken for as long as erasures keep coming.
    """
    seconds = backends.settings.job_lease_seconds
    with backends.db.write() as session:
        seen = lock_again(session, graph)
        lease = leases.take(session, seen.id, seconds, erasure_count=seen.erasure_count)
    with leases.keeping(backends, lease, seconds), closing(Writer(backends, seen)) as writer:
        yield writer
