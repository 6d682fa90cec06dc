"""What caps remember, as rows: each holds a page of one surface's lists."""

import zlib
from collections.abc import Callable, Iterator, Sequence

import orjson
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from evenlink.serving import caps
from evenlink.serving.caps import Showing
from evenlink_app.tables.surfaces import ShowingsRecord, SurfaceRecord

_LISTS_PER_PAGE = 200
"""A page with fewer is written again with the next lists, so that rows stay few."""
_PAGES_AT_ONCE = 20


def pages_of(surface: SurfaceRecord) -> ColumnElement[bool]:
    """The condition on one surface's pages."""
    return (ShowingsRecord.graph_id == surface.graph_id) & (ShowingsRecord.surface == surface.name)


def read_showings(session: Session, *where: ColumnElement[bool]) -> Iterator[Showing]:
    """The lists in these pages, in the order in which they were stored."""
    query = select(ShowingsRecord.lists).where(*where).order_by(ShowingsRecord.position)
    for packed in session.scalars(query.execution_options(yield_per=_PAGES_AT_ONCE)):
        yield from _unpacked(packed)


def add_showings(session: Session, surface: SurfaceRecord, shown: Sequence[Showing]) -> None:
    """The graph's row must be locked. The oldest pages go, if there is no room for them."""
    page = session.get(ShowingsRecord, (surface.graph_id, surface.name, surface.shown_bytes))
    if not page or page.count >= _LISTS_PER_PAGE:
        page = ShowingsRecord(graph_id=surface.graph_id, surface=surface.name)
    _fill(page, [*(_unpacked(page.lists) if page.lists else ()), *shown])
    surface.shown_bytes += sum(each.size for each in shown)
    page.position = surface.shown_bytes
    session.add(page)
    drop_pages(
        session, pages_of(surface), ShowingsRecord.position <= page.position - caps.MOST_BYTES
    )


def drop_pages(session: Session, *where: ColumnElement[bool]) -> None:
    session.execute(delete(ShowingsRecord).where(*where))


def edit_pages(
    session: Session, edit: Callable[[Showing], Showing | None], *where: ColumnElement[bool]
) -> None:
    """Put what `edit` gives in each list's place. The graph's row must be locked."""
    for page in session.scalars(select(ShowingsRecord).where(*where)).all():
        before = _unpacked(page.lists)
        if not (after := list(filter(None, map(edit, before)))):
            session.delete(page)
        elif after != before:
            _fill(page, after)


def _fill(page: ShowingsRecord, shown: Sequence[Showing]) -> None:
    page.lists = zlib.compress(orjson.dumps(list(map(tuple, shown))), level=1)
    page.count = len(shown)
    page.oldest = min(each.time for each in shown)
    page.newest = max(each.time for each in shown)


def _unpacked(packed: bytes) -> list[Showing]:
    return list(map(Showing._make, orjson.loads(zlib.decompress(packed))))
