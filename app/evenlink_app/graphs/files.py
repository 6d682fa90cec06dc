"""A graph's own files: its edges, and each side's attributes and catalogue."""

from copy import deepcopy
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.graph import Graph
from evenlink.graph.live import ChangeKind
from evenlink.graph.packing import (
    pack_catalog,
    pack_graph,
    pack_node_table,
    unpack_catalog,
    unpack_graph,
    unpack_node_table,
)
from evenlink_app.records.bundles import Bundle, BundleKind, register_bundles
from evenlink_app.records.contents import drop_from_log
from evenlink_app.records.erased import Erased
from evenlink_app.records.rows import erases_rows
from evenlink_app.storage import Storage
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord

Table = TypeVar("Table", NodeTable, Catalog)


class EdgeFiles(BundleKind[Graph]):
    name = "edges"

    def stored(self, session: Session, graph: GraphRecord) -> list[Bundle]:
        return [Bundle(graph.edges_path)]

    def move(self, session: Session, graph: GraphRecord, bundle: Bundle, path: str) -> None:
        graph.edges_path = path

    def read(self, storage: Storage, bundle: Bundle) -> Graph:
        return unpack_graph(storage.read_packed(bundle.path))

    def write(self, storage: Storage, path: str, content: Graph) -> None:
        storage.write_packed(path, pack_graph(content))

    def held(self, bundle: Bundle, content: Graph, erased: Erased) -> Erased:
        return Erased([content.names(side, nodes) for side, nodes in enumerate(erased.nodes)])

    def without(self, bundle: Bundle, content: Graph, erased: Erased) -> Graph:
        return content.without(erased.nodes)


class _SideFiles(BundleKind[Table]):
    """A table of the nodes of one side, which a bundle's facts name."""

    def held(self, bundle: Bundle, content: Table, erased: Erased) -> Erased:
        return erased.among((bundle.facts["side"], content.ids.array))

    def without(self, bundle: Bundle, content: Table, erased: Erased) -> Table:
        return content.take(content.ids.others(erased.nodes[bundle.facts["side"]]))


class AttributeFiles(_SideFiles[NodeTable]):
    name = "attributes"

    def stored(self, session: Session, graph: GraphRecord) -> list[Bundle]:
        tables = enumerate(graph.node_tables)
        return [Bundle(table["path"], facts={"side": side}) for side, table in tables if table]

    def move(self, session: Session, graph: GraphRecord, bundle: Bundle, path: str) -> None:
        tables = list(graph.node_tables)
        tables[bundle.facts["side"]] = tables[bundle.facts["side"]] | {"path": path}
        graph.node_tables = tables

    def read(self, storage: Storage, bundle: Bundle) -> NodeTable:
        return unpack_node_table(storage.read_packed(bundle.path))

    def write(self, storage: Storage, path: str, content: NodeTable) -> None:
        storage.write_packed(path, pack_node_table(content))


@erases_rows
def _erase_from_merges(session: Session, graph: GraphRecord, erased: Erased) -> None:
    """The rule that makes a group names it and its labels, so it goes with the group."""
    if not erased.groups:
        return
    tables = deepcopy(graph.node_tables)
    for table in tables:
        merged = table.get("rules", {}).get("merged", {})
        for name, joins in merged.items():
            merged[name] = {
                label: group for label, group in joins.items() if erased.spares_group(name, group)
            }
    graph.node_tables = tables


class CatalogFiles(_SideFiles[Catalog]):
    name = "catalog"

    def stored(self, session: Session, graph: GraphRecord) -> list[Bundle]:
        return [Bundle(path, facts={"side": int(s)}) for s, path in graph.catalog_paths.items()]

    def move(self, session: Session, graph: GraphRecord, bundle: Bundle, path: str) -> None:
        graph.catalog_paths = graph.catalog_paths | {str(bundle.facts["side"]): path}

    def read(self, storage: Storage, bundle: Bundle) -> Catalog:
        return unpack_catalog(storage.read_packed(bundle.path))

    def write(self, storage: Storage, path: str, content: Catalog) -> None:
        storage.write_packed(path, pack_catalog(content))


EDGES = register_bundles(EdgeFiles())
ATTRIBUTES = register_bundles(AttributeFiles())
CATALOGS = register_bundles(CatalogFiles())

Part = tuple[BundleKind[Any], int]
"""A kind of file and a side. The edges count as the first side's."""
LOGGED_AS: dict[BundleKind[Any], tuple[ChangeKind, ...]] = {
    EDGES: ("edge",),
    ATTRIBUTES: ("label",),
    CATALOGS: ("property", "property_type"),
}


def path_of(graph: GraphRecord, kind: BundleKind[Any], side: int) -> str | None:
    """Where a part of the graph is stored, if it has been."""
    if kind is EDGES:
        return graph.edges_path
    if kind is CATALOGS:
        return graph.catalog_paths.get(str(side))
    return graph.node_tables[side].get("path")


def drop_changes(
    session: Session, graph: GraphRecord, kind: BundleKind[Any], side: int, last: int
) -> None:
    """Take a part's changes out of the log, up to the sequence number `last`."""
    of_part = ChangeRecord.kind.in_(LOGGED_AS[kind]), ChangeRecord.side == side
    drop_from_log(session, graph, ChangeRecord.sequence <= last, *of_part)
