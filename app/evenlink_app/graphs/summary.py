"""Describe a graph."""

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import update

from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph, catalog_side
from evenlink.graph.live import LiveGraph
from evenlink_app.graphs.schemas import (
    CatalogSummary,
    GraphSummary,
    MatchQuery,
    PropertyMatch,
    PropertyMatches,
    PropertyValues,
    Replacing,
)
from evenlink_app.records.keys import Key
from evenlink_app.replica import Replica
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord

_COMMONEST = 50


def count(graph: LiveGraph) -> Json:
    """The parts of a summary that take the graph itself. Its size does not affect the time."""
    attributes = []
    properties = []
    named_sides = list(zip(graph.base.side_names, graph.sides, strict=True))
    for side_name, side in named_sides:
        for name in side.attributes:
            groups = side.group_sizes(name)
            missing = side.with_edges - sum(groups.values())
            counts = {"groups": groups, "missing": missing, "chances": name in side.chance_labels}
            attributes.append({"name": name, "side": side_name, **counts})
        types = side.catalog.types.items()
        properties += [{"name": name, "side": side_name, "type": kind} for name, kind in types]
    return {
        "nodes": graph.node_count,
        "sides": {name: side.with_edges for name, side in named_sides if name} or None,
        "edges": graph.edge_count,
        "seen": graph.seen_count,
        "has_times": graph.base.sides[0].has("time"),
        "has_weights": graph.base.sides[0].has("weight"),
        "min_weight": graph.base.rules.min_weight,
        "attributes": attributes,
        "properties": properties,
    }


def summarise(key: Key, record: GraphRecord, counts: Json) -> GraphSummary:
    """What this key may see of a graph's row and its `count`."""
    fields = "name", "kind", "revision", "live_model", "upload", "created_at"
    summary = GraphSummary.model_validate(counts | {name: getattr(record, name) for name in fields})
    if not key.has("sensitive"):
        for attribute in summary.attributes:
            attribute.groups = attribute.missing = None
    return summary


def describe(replica: Replica, key: Key, record: GraphRecord) -> GraphSummary:
    """From the stored counts if they are current. Otherwise the graph is loaded to count them."""
    if record.summary and record.summary["revision"] == record.revision:
        return summarise(key, record, record.summary)
    with replica.current(record.name) as cached:
        record = cached.contents.record
        counts = count(cached.contents.graph)
    unchanged = GraphRecord.id == record.id, GraphRecord.revision == record.revision
    with replica.backends.db.write() as session:
        stored = counts | {"revision": record.revision}
        session.execute(update(GraphRecord).where(*unchanged).values(summary=stored))
    return summarise(key, record, counts)


def compare(before: Graph, after: Graph) -> Replacing:
    """Count the nodes and edges that two graphs share, by id, and those that only one has."""
    pairs = zip(before.sides, after.sides, strict=True)
    places = [old.ids.find(new.ids.array) for old, new in pairs]
    shared = [np.flatnonzero(each >= 0) for each in places]
    old_edges = before.matrix(bool)[places[0][shared[0]]][:, places[-1][shared[-1]]]
    new_edges = after.matrix(bool)[shared[0]][:, shared[-1]]
    entries = old_edges.multiply(new_edges).nnz
    edges = entries // 2 if before.kind == "unipartite" else entries
    nodes = sum(map(len, shared))
    return Replacing(
        nodes_kept=nodes,
        nodes_added=after.node_count - nodes,
        nodes_lost=before.node_count - nodes,
        edges_kept=edges,
        edges_added=after.edge_count - edges,
        edges_lost=before.edge_count - edges,
    )


def find_by_text(graph: LiveGraph, query: MatchQuery) -> PropertyMatches:
    side = graph.sides[catalog_side(graph.kind, query.side)]
    side.catalog.require([query.property], "property")
    if side.catalog.types[query.property] != "text":
        raise InvalidInput(f"{query.property!r} holds no text: name one that does", "property")
    nodes = np.flatnonzero(side.catalog.catalogued())
    values = side.catalog.table(nodes, [query.property])[query.property].cast("string")
    holds = pc.match_substring(values, query.text, ignore_case=True).fill_null(False)
    rows = np.flatnonzero(holds.to_numpy(zero_copy_only=False))
    rows = rows[np.argsort(-side.degrees[nodes[rows]], kind="stable")[: query.limit]]
    found = zip(side.ids().array.take(nodes[rows]).to_pylist(), values.take(rows), strict=True)
    return PropertyMatches(items=[PropertyMatch(node=id, value=text.as_py()) for id, text in found])


def describe_catalog(graph: LiveGraph, s: int) -> CatalogSummary:
    """One side's properties, with what a filter on each could ask for."""
    side = graph.sides[s]
    side_name = graph.base.side_names[s]
    nodes = np.flatnonzero(side.catalog.catalogued())
    properties = []
    for name, kind in side.catalog.types.items():
        column = side.catalog.table(nodes, [name])[name]
        found = PropertyValues(
            name=name,
            side=side_name,
            type=kind,
            nodes=len(column) - column.null_count,
            values=None,
            min=None,
            max=None,
        )
        if kind not in ("number", "date"):
            counts = pc.value_counts(
                pc.list_flatten(column) if kind == "list" else column.drop_null()
            )
            order = np.argsort(-np.asarray(counts.field("counts")), kind="stable")
            found.values = counts.field("values").take(order[:_COMMONEST]).to_pylist()
        elif found.nodes:
            rows = (pc.index(column, extreme).as_py() for extreme in pc.min_max(column).values())
            found.min, found.max = (side.catalog.properties(nodes[row])[name] for row in rows)
        properties.append(found)
    without_edges = int((side.degrees[nodes] == 0).sum())
    return CatalogSummary(
        side=side_name, nodes=len(nodes), without_edges=without_edges, properties=properties
    )
