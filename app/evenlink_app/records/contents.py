"""A graph in memory: its files, with its log of changes applied."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.packing import Packed, unpack_catalog, unpack_graph, unpack_node_table
from evenlink.sharing import shared
from evenlink_app.backends import Backends
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.paths import read_latest
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord

T = TypeVar("T")
NO_ATTRIBUTES = NodeTable.of([], {})


@dataclass
class Contents:
    record: GraphRecord
    """The row as of which `graph` is up to date."""
    graph: LiveGraph
    node_tables: list[NodeTable]
    """Each side's attributes as its file has them. So are the catalogues."""
    catalogs: list[Catalog | None]
    files: dict[str, Any]
    """What each of the graph's files holds, by its path."""


def read_log(session: Session, graph: GraphRecord, *where: ColumnElement[bool]) -> list[Change]:
    columns = (getattr(ChangeRecord, name) for name in Change._fields)
    query = select(*columns).where(ChangeRecord.graph_id == graph.id, *where)
    return list(map(Change._make, session.execute(query.order_by(ChangeRecord.sequence))))


def naming(graph: GraphRecord, side: int, node: str) -> ColumnElement[bool]:
    """The condition on the log's rows that hold this node's id."""
    first = (ChangeRecord.side == side) & (ChangeRecord.node == node)
    if side != len(graph.node_tables) - 1:
        return first
    return first | (ChangeRecord.kind.in_(("edge", "block")) & (ChangeRecord.other == node))


def drop_from_log(session: Session, graph: GraphRecord, *where: ColumnElement[bool]) -> None:
    session.execute(delete(ChangeRecord).where(ChangeRecord.graph_id == graph.id, *where))


def load_contents(
    backends: Backends, name: str, known: Mapping[str, Any] | None = None
) -> Contents:
    """The graph as it is now. Files whose content is `known`, by path, are not read again."""

    def load() -> Contents:
        with backends.db.read() as session:
            record = find_graph(session, name)
            changes = read_log(session, record)
        contents = _load_files(backends, record, known or {})
        contents.graph.apply(changes)
        return contents

    return read_latest(load)


def _load_files(backends: Backends, record: GraphRecord, known: Mapping[str, Any]) -> Contents:
    files = {}

    def load(path: str, unpack: Callable[[Packed], T]) -> T:
        content: T = known.get(path) or shared(unpack(backends.storage.read_packed(path)))
        files[path] = content
        return content

    base = load(record.edges_path, unpack_graph)
    node_tables = [
        load(each["path"], unpack_node_table) if each else NO_ATTRIBUTES
        for each in record.node_tables
    ]
    paths = (record.catalog_paths.get(str(side)) for side in range(len(node_tables)))
    catalogs = [load(path, unpack_catalog) if path else None for path in paths]
    return Contents(record, LiveGraph(base, node_tables, catalogs), node_tables, catalogs, files)
