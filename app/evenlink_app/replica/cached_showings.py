"""What one surface's cap remembers in an API process, and how that follows its rows."""

import threading
from itertools import compress

from sqlalchemy.orm import Session

from evenlink.serving.caps import Showing, Showings
from evenlink_app.database import Database
from evenlink_app.records.erased import are_erased
from evenlink_app.records.graphs import lock_again
from evenlink_app.records.showings import add_showings, pages_of, read_showings
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import ShowingsRecord, SurfaceRecord

_LISTS_PER_WRITE = 5000
"""After an outage, this keeps the graph's row from being locked for long."""


class CachedShowings(Showings):
    """No erased id can stay here, or be written back.

    Its own lists are checked against the erased nodes as they are stored, with the graph's row
    locked. Rows and erasures are read at one moment, and one thread at a time does either.
    """

    def __init__(self, surface: SurfaceRecord) -> None:
        super().__init__()
        self._key = surface.graph_id, surface.name
        self._id = surface.id
        self._position = 0
        """It has read the pages up to this one."""
        self._erasure_count: int | None = None
        self._syncing = threading.Lock()

    def store(self, db: Database, graph: GraphRecord) -> None:
        """Write its own new lists. If that fails, they wait for the next time."""
        with self._syncing:
            while self._store_some(db, graph) == _LISTS_PER_WRITE:
                pass

    def follow(self, db: Database) -> None:
        """Take in other processes' lists, and forget the nodes that were erased."""
        with self._syncing, db.read() as session:
            if not (surface := self._row(session)):
                return
            graph = session.get_one(GraphRecord, surface.graph_id)
            if graph.erasure_count != self._erasure_count:
                self.forget(_erased_in(session, graph, list(self)))
                self._erasure_count = graph.erasure_count
            if surface.shown_bytes != self._position:
                is_new = ShowingsRecord.position > self._position
                self.take_in(read_showings(session, pages_of(surface), is_new))
                self._position = surface.shown_bytes

    def _store_some(self, db: Database, known: GraphRecord) -> int:
        with self.storing(_LISTS_PER_WRITE) as shown:
            if not shown:
                return 0
            with db.write() as session:
                graph = lock_again(session, known)
                erased = _erased_in(session, graph, shown)
                kept = [left for each in shown if (left := each.without(erased))]
                if kept and (surface := self._row(session)):
                    add_showings(session, surface, kept)
            self.forget(erased)
        return len(shown)

    def _row(self, session: Session) -> SurfaceRecord | None:
        """None if the surface or its cap has gone, which this process has yet to follow."""
        row = session.get(SurfaceRecord, self._key)
        return row if row and row.id == self._id and row.options.get("cap") else None


def _erased_in(session: Session, graph: GraphRecord, shown: list[Showing]) -> list[set[str]]:
    """Each side's erased nodes that these lists name."""
    named: list[set[str]] = [set() for _ in graph.node_tables]
    if not graph.erasure_count:
        return named
    for each in shown:
        named[each.side].add(each.owner)
        named[len(named) - 1 - each.side].update(each.nodes)
    return [
        set(compress(ids, are_erased(session, graph, side, ids)))
        for side, ids in enumerate(map(list, named))
    ]
