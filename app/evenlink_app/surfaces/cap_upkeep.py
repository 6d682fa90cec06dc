"""Delete what caps have remembered for long enough."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.records.showings import drop_pages, edit_pages, pages_of
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import ShowingsRecord, SurfaceRecord


@every(60, "expiring what caps remember")
def expire_showings(backends: Backends) -> None:
    with backends.db.read() as session:
        keys = session.execute(select(ShowingsRecord.graph_id, ShowingsRecord.surface).distinct())
        surfaces = list(map(tuple, keys))
    for graph_id, name in surfaces:
        with backends.db.write() as session:
            session.get(GraphRecord, graph_id, with_for_update=True)
            if surface := session.get(SurfaceRecord, (graph_id, name)):
                expire(session, surface)


def expire(session: Session, surface: SurfaceRecord) -> None:
    """Without a cap, nothing is kept. The graph's row must be locked."""
    if not (cap := surface.options.get("cap")):
        drop_pages(session, pages_of(surface))
        return
    since = time.time() - cap["seconds"]
    drop_pages(session, pages_of(surface), ShowingsRecord.newest <= since)
    is_partly_old = pages_of(surface), ShowingsRecord.oldest <= since
    edit_pages(session, lambda shown: shown if shown.time > since else None, *is_partly_old)
