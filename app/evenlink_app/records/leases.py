"""The one kind of lease, held by whoever runs a job, writes files or receives an upload.

Its holder renews it while it works, and releases it afterwards. If the holder dies, the lease
lapses, and others stop waiting for it. A holder that has only stalled may wake up later, so each
checks again, in the transaction that publishes its work, that it has not been overtaken.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import cast

from sqlalchemy import ColumnElement, Exists, delete, exists, select, update
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.repeat import repeating
from evenlink_app.tables.base import new_id
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.leases import LeaseRecord


def take(session: Session, graph_id: str, seconds: float, **holds: int) -> str:
    """Gives the new lease's id. `holds` may be an `erasure_count` or a `log_head`."""
    lease = LeaseRecord(id=new_id(), graph_id=graph_id, held_until=time.time() + seconds, **holds)
    session.add(lease)
    return lease.id


def renew(session: Session, id: str, seconds: float, **holds: int) -> None:
    own = update(LeaseRecord).filter_by(id=id)
    session.execute(own.values(held_until=time.time() + seconds, **holds))


def release(backends: Backends, id: str) -> None:
    """If the database is away, the lease lapses by itself."""
    with suppress(Unavailable, DiskFull), backends.db.write() as session:
        session.execute(delete(LeaseRecord).filter_by(id=id))


@contextmanager
def keeping(backends: Backends, id: str, seconds: float) -> Iterator[None]:
    """Renews a lease during the block, and then releases it."""

    def renew_it() -> None:
        with backends.db.write() as session:
            renew(session, id, seconds)

    try:
        with repeating("renewing a lease", renew_it, seconds / 3, patience=0, pause_first=True):
            yield
    finally:
        release(backends, id)


def any_held(*where: ColumnElement[bool]) -> Exists:
    """The condition that such a lease exists, and has not lapsed."""
    return exists().where(LeaseRecord.held_until > time.time(), *where)


def has_earlier_writers(session: Session, seen: GraphRecord) -> bool:
    """Whether files are being written that may hold a node whose erasure `seen` has counted."""
    is_earlier = LeaseRecord.erasure_count < seen.erasure_count
    return bool(session.scalar(select(any_held(LeaseRecord.graph_id == seen.id, is_earlier))))


def uploads_under_way(session: Session, locked: GraphRecord) -> Sequence[int]:
    """Where the log stood when each began.

    Lapsed leases are deleted first, so that an upload that is not counted can never commit.
    """
    of_uploads = LeaseRecord.graph_id == locked.id, LeaseRecord.log_head.is_not(None)
    session.execute(delete(LeaseRecord).where(*of_uploads, LeaseRecord.held_until < time.time()))
    heads = session.scalars(select(LeaseRecord.log_head).where(*of_uploads))
    return cast(Sequence[int], heads.all())
