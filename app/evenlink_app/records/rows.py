"""Deletion and erasure in a graph's rows. Here is how a new table takes part in both.

- Give it a `graph_id` column. Its rows then go when their graph is deleted.
- An emptied group leaves every `shares` in its JSON columns with no more code.
- If it holds a node's id, or a group's label in another form, mark a function that takes them out
  with `@erases_rows`.
"""

from collections.abc import Callable

from sqlalchemy import JSON, Text, cast, delete, inspect, select
from sqlalchemy.orm import Session

from evenlink_app.discovery import load_kinds
from evenlink_app.records.erased import Erased
from evenlink_app.tables.base import Record
from evenlink_app.tables.events import EventRecord
from evenlink_app.tables.graphs import GraphRecord

RowEraser = Callable[[Session, GraphRecord, Erased], None]
_ERASERS: list[RowEraser] = []


def erases_rows(eraser: RowEraser) -> RowEraser:
    """Marks `eraser(session, graph, erased)`, in a module that `discovery.load_kinds` loads.

    It runs with the graph's row locked: when an erasure is asked for, again before that ends, and
    when a job that overlapped it ends.
    """
    _ERASERS.append(eraser)
    return eraser


def erase_from_rows(session: Session, graph: GraphRecord, erased: Erased) -> None:
    """The graph's row must be locked."""
    load_kinds()
    for eraser in _ERASERS:
        eraser(session, graph, erased)


def delete_rows(session: Session, graph: GraphRecord) -> None:
    """Deletes the locked graph's row and all that belong to it. Its events stay."""
    for table in _tables_with_graph_id():
        if table is not EventRecord:
            session.execute(delete(table).filter_by(graph_id=graph.id))
    session.delete(graph)


@erases_rows
def _erase_from_shares(session: Session, graph: GraphRecord, erased: Erased) -> None:
    if not erased.groups:
        return
    for name in _json_columns(GraphRecord):
        setattr(graph, name, erased.without_shares(getattr(graph, name)))
    for table in _tables_with_graph_id():
        for name in _json_columns(table):
            # Few rows state shares, and only those are loaded and locked.
            states_shares = cast(getattr(table, name), Text).contains('"shares": {')
            query = select(table).filter_by(graph_id=graph.id).where(states_shares)
            for row in session.scalars(query.with_for_update(of=table)).all():
                setattr(row, name, erased.without_shares(getattr(row, name)))


def _json_columns(table: type[Record]) -> list[str]:
    columns = inspect(table).columns.items()
    return [name for name, column in columns if isinstance(column.type, JSON)]


def _tables_with_graph_id() -> list[type[Record]]:
    mappers = sorted(Record.registry.mappers, key=lambda mapper: mapper.class_.__name__)
    return [mapper.class_ for mapper in mappers if "graph_id" in mapper.columns]
