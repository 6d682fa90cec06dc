"""Share each surface's counts, prices and showings between processes, through its rows.

No request waits for this. While the database is away, a process goes on by its own lists alone.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.errors import Conflict, NotFound
from evenlink.graph.intersections import present_groups
from evenlink.graph.live import LiveGraph
from evenlink.serving.live_prices.ledger import AccountKey, Book
from evenlink_app.backends import Backends
from evenlink_app.errors import Unavailable
from evenlink_app.records.graphs import lock_again
from evenlink_app.records.surfaces import find_surface
from evenlink_app.repeat import repeating
from evenlink_app.replica import CachedGraph, Replica
from evenlink_app.replica.cached_surface import CachedSurface
from evenlink_app.surfaces.alarms import sound_alarms
from evenlink_app.tables.surfaces import SurfaceRecord

_SHARE_SECONDS = 0.5
"""One process writes and another reads within two of these, which is under two seconds."""
_SHARING = threading.Lock()
"""Two threads that shared one ledger at once would store its counts twice."""


@contextmanager
def sharing(backends: Backends, replica: Replica) -> Iterator[None]:
    """Shares during the block, and once more at its end."""
    with (
        repeating("sharing prices", partial(share_all, backends, replica), _SHARE_SECONDS),
        repeating("sharing caps", partial(_share_caps, backends, replica), _SHARE_SECONDS),
    ):
        yield
    with suppress(Unavailable):
        share_all(backends, replica)
        _share_caps(backends, replica)


def _share_caps(backends: Backends, replica: Replica) -> None:
    capped = [
        (cached.contents.record, surface.showings, surface.options.cap)
        for cached in replica.graphs()
        for surface in cached.surfaces.values()
        if surface.showings and surface.options.cap
    ]
    # This comes first, since it must happen while the database is away too.
    for _, showings, cap in capped:
        showings.expire(cap)
    for graph, showings, _ in capped:
        with suppress(NotFound):
            showings.store(backends.db, graph)
        showings.follow(backends.db)


def share_all(backends: Backends, replica: Replica) -> None:
    """Stores what this process has counted, and takes in what others have."""
    with _SHARING:
        _share_ledgers(backends, replica)


def _share_ledgers(backends: Backends, replica: Replica) -> None:
    if not (graphs := {each.contents.record.id: each for each in replica.graphs()}):
        return
    for cached in graphs.values():
        for surface in cached.surfaces.values():
            if surface.ledger.lists != surface.ledger.stored_lists:
                # Either means that this process has yet to follow a deletion or an erasure.
                with suppress(NotFound, Conflict):
                    _share(backends, cached, surface)
    columns = SurfaceRecord.graph_id, SurfaceRecord.name, SurfaceRecord.id, SurfaceRecord.lists
    with backends.db.read() as session:
        rows = session.execute(select(*columns).where(SurfaceRecord.graph_id.in_(graphs))).all()
        for graph, name, id, lists in rows:
            own = graphs[graph].surfaces.get(name)
            if own and own.id == id and own.ledger.stored_lists != lists:
                _follow(session, graph, own)


def _follow(session: Session, graph: str, surface: CachedSurface) -> None:
    record = session.get(SurfaceRecord, (graph, surface.name))
    if record and record.id == surface.id:
        surface.ledger.follow(Book.from_state(record.book))


def _share(backends: Backends, cached: CachedGraph, surface: CachedSurface) -> None:
    contents = cached.contents
    known = contents.record
    reached = surface.in_use.targets() if surface.in_use else None

    def update(merge: Callable[[Book], Book]) -> Book:
        with backends.db.write() as session:
            graph = lock_again(session, known)
            record = find_surface(session, graph, surface.name)
            if record.id != surface.id or graph.erasure_count != known.erasure_count:
                raise Conflict("the surface or the graph has changed")
            book = merge(Book.from_state(record.book))
            present = cache(partial(_groups_with_members, contents.graph))
            book = book.with_only(lambda key, label: label in present(key))
            record.lists, record.book = book.lists, book.state()
            session.add(record)
            if reached is not None:
                sound_alarms(session, graph, record, reached)
        return book

    surface.ledger.share(update)


def _groups_with_members(graph: LiveGraph, key: AccountKey) -> Collection[str]:
    """No other group's label may be stored, since its last member may have been erased."""
    listed = graph.sides[key.side if key.use == "similar" else graph.other_side(key.side)]
    if key.attribute in listed.attributes:
        return listed.group_sizes(key.attribute)
    joint = present_groups(listed.attributes, key.attribute)
    return joint.take(np.flatnonzero(listed.degrees[: len(joint.codes)])).labels if joint else ()
