"""Write changes to a graph's log."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from sqlalchemy import Delete, Insert, bindparam, delete
from sqlalchemy.orm import Session

from evenlink.graph.live import Change
from evenlink_app.backends import Backends
from evenlink_app.database import Database
from evenlink_app.records.graphs import find_graph, revised
from evenlink_app.replica import CachedGraph, Replica
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord

# A long value takes several sequence numbers, so that the log's length also counts its size, and
# compaction starts at about 20 MB. An edge's values are shorter than this.
_CHARACTERS_PER_STEP = 200


@contextmanager
def changing(replica: Replica, name: str) -> Iterator[tuple[Session, GraphRecord, CachedGraph]]:
    """A transaction with the graph's row locked, and the graph as of that lock.

    When the block is over, this process has taken in what it gave to `append`.
    """
    appended: list[Change] = []
    with replica.locked(name) as cached:
        with ExitStack() as transaction:
            session, record = _begin(transaction, replica, name)
            if not cached.is_at(record):
                # The lock is let go meanwhile, since catching up may load files or a model.
                transaction.close()
                replica.refresh(name)
                session, record = _begin(transaction, replica, name)
                with replica.current(name) as caught_up:
                    cached = caught_up
            session.info["changes"] = appended
            yield session, record, cached
        replica.take_in(cached, record, appended)


def append(
    backends: Backends,
    session: Session,
    record: GraphRecord,
    changes: list[Change],
    is_news: bool = True,
) -> None:
    """Inside `changing`: log changes to distinct facts.

    The revision stays if they only repeat what holds, which `is_news` being false says.
    """
    rows = []
    sequence = record.log_head
    for change in changes:
        sequence += 1 + len(change.value or "") // _CHARACTERS_PER_STEP
        rows.append(change._asdict() | {"graph_id": record.id, "sequence": sequence})
    removed = [row for row in rows if row["kind"] == "edge" and row["value"] is None]
    if removed:
        session.connection().execute(_without_events(), removed)
    session.connection().execute(_upsert(backends.db), rows)
    session.info["changes"] += changes
    record.log_head = sequence
    if is_news and any(change.kind not in ("hidden", "block") for change in changes):
        revised(record)
    else:
        record.version += 1


def _begin(transaction: ExitStack, replica: Replica, name: str) -> tuple[Session, GraphRecord]:
    session = transaction.enter_context(replica.backends.db.write())
    return session, find_graph(session, name, lock=True)


@cache
def _without_events() -> Delete:
    """A replay would remove a removed pair's events anyway, but the log should not keep them."""
    of_pair = "graph_id", "kind", "side", "node", "other"
    return delete(ChangeRecord).filter_by(**{name: bindparam(name) for name in of_pair})


@cache
def _upsert(db: Database) -> Insert:
    insert = db.insert(ChangeRecord)
    latest = {"value": insert.excluded.value, "sequence": insert.excluded.sequence}
    key = list(ChangeRecord.__table__.primary_key)
    return insert.on_conflict_do_update(index_elements=key, set_=latest)
