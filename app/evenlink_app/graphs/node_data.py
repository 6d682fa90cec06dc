"""What the graph holds about one node: its recent history, and its part of an access request."""

import numpy as np
from pydantic import BaseModel

from evenlink.errors import NotFound
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.live_catalog import LiveCatalog
from evenlink.graph.live_edges import LiveEdges
from evenlink.graph.live_side import LiveSide
from evenlink.graph.properties import Value
from evenlink_app.graphs.schemas import History, HistoryEntry, HistoryQuery, Pairing
from evenlink_app.records.contents import Contents
from evenlink_app.schemas import example


class NodeInGraph(BaseModel):
    model_config = example(
        node="ana",
        side=None,
        neighbours=["bo"],
        edges=[{"node": "bo", "time": 1.8e9, "weight": 5}],
        seen=[],
        former_neighbours=[],
        attributes={"gender": "f"},
        uploaded_attributes={"gender": "f"},
        properties={"town": "Ayr"},
        uploaded_properties={"town": "Ayr"},
        hidden=False,
        blocked=[],
    )
    node: str
    side: SideName | None
    neighbours: list[str]
    edges: list[Pairing]
    """The same with their times and weights, latest first."""
    seen: list[Pairing]
    """Its pairs under `min_weight`."""
    former_neighbours: list[str]
    """Edges that were removed, and that the log still names."""
    attributes: dict[str, str | None]
    uploaded_attributes: dict[str, str | None]
    properties: dict[str, Value]
    uploaded_properties: dict[str, Value]
    hidden: bool
    blocked: list[str]


def node_in_graph(
    contents: Contents, logged: list[Change], side: int, node: str
) -> tuple[NodeInGraph, bool]:
    """What the graph and the log's rows that name a node hold about it, and whether that is any."""
    graph = contents.graph
    own = graph.sides[side]
    others = graph.sides[graph.other_side(side)]
    index = own.index(node)
    edges = _pairings(own.edges, index, others)
    removed = [change for change in logged if change.kind == "edge" and change.value is None]
    found = NodeInGraph(
        node=node,
        side=graph.base.side_names[side],
        neighbours=sorted(edge.node for edge in edges),
        edges=edges,
        seen=_pairings(own.seen, index, others),
        former_neighbours=[
            c.other if (c.side, c.node) == (side, node) else c.node for c in removed
        ],
        attributes=own.labels(node),
        uploaded_attributes=labels_in(contents.node_tables[side], node),
        properties=own.catalog.properties(index) if index >= 0 else {},
        uploaded_properties=_properties_in(contents.catalogs[side], node),
        hidden=node in own.hidden,
        blocked=sorted(own.blocked.get(node, ())),
    )
    uploaded = found.uploaded_attributes or found.uploaded_properties
    return found, bool(logged or uploaded or graph.facts(side, node))


def history(graph: LiveGraph, query: HistoryQuery) -> History:
    """A node's properties, and its latest edges with the properties of their other ends."""
    side = side_number(graph.kind, query.side)
    own = graph.sides[side]
    others = graph.sides[graph.other_side(side)]
    index = own.index(query.node)
    if index < 0 or not (own.degrees[index] or own.catalog.is_catalogued(index)):
        raise NotFound("the graph has no such node: check its id and `side`", "node")
    fields = None if query.fields is None else list(filter(None, query.fields.split(",")))
    others.catalog.require(fields or (), "fields")
    items = [
        HistoryEntry(
            **dict(edge), properties=others.catalog.properties(others.index(edge.node), fields)
        )
        for edge in _pairings(own.edges, index, others, query.k)
    ]
    return History(
        node=query.node,
        side=graph.base.side_names[side],
        properties=own.catalog.properties(index),
        count=int(own.degrees[index]),
        items=items,
    )


def labels_in(node_table: NodeTable, node: str) -> dict[str, str | None]:
    """A node's group in each attribute of a table, or nothing if it has no row there."""
    (row,) = node_table.ids.find([node])
    return {name: each.label(row) for name, each in node_table.attributes.items() if row >= 0}


def _properties_in(catalog: Catalog | None, node: str) -> dict[str, Value]:
    if catalog is None or (rows := catalog.ids.find([node]))[0] < 0:
        return {}
    own = catalog.take(rows)
    return LiveCatalog.of(own, own.ids).properties(0)


def _pairings(
    pairs: LiveEdges, index: int, others: LiveSide, most: int | None = None
) -> list[Pairing]:
    """Latest first."""
    if index < 0:
        return []
    row = pairs.rows(np.array([index]))
    unknown = np.full(len(row.indices), np.nan)
    times = row.edge_columns.get("time", unknown)
    weights = row.edge_columns.get("weight", unknown)
    is_stray = pairs.base.is_stray(times)
    return [
        Pairing(
            node=others.name(row.indices[place]),
            time=_as_written(times[place]),
            weight=_as_written(weights[place]),
        )
        for place in np.argsort(-np.where(is_stray, np.nan, times), kind="stable")[:most]
    ]


def _as_written(number: np.floating) -> float | None:
    """Through its shortest text, so that a weight of 0.1 does not come back as 0.10000000149."""
    return None if np.isnan(number) else float(str(number))
