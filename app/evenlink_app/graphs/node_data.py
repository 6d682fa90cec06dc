"""What the graph holds about one node: its recent history, and its part of an access request."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import BaseModel

from evenlink.errors import NotFound
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.edges import EdgeTable
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.live_catalog import LiveCatalog
from evenlink.graph.live_edges import LiveEdges
from evenlink.graph.properties import Value
from evenlink_app.graphs.schemas import History, HistoryEntry, HistoryQuery, PairEvents, Pairing
from evenlink_app.records.contents import Contents
from evenlink_app.schemas import example


class NodeInGraph(BaseModel):
    model_config = example(
        node="ana",
        side=None,
        neighbours=["bo"],
        edges=[{"node": "bo", "time": 1.8e9, "weight": 5, "count": 2, "earlier_times": [1.7e9]}],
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
    edges: list[PairEvents]
    """The same with their times and weights, latest first."""
    seen: list[PairEvents]
    """Its pairs under `min_weight`."""
    followers: list[PairEvents] | None = None
    """In a directed graph, the edges that lead to it. `neighbours` and `edges` lead from it."""
    seen_by: list[PairEvents] | None = None
    """In a directed graph, the pairs under `min_weight` that lead to it."""
    former_neighbours: list[str]
    """Edges that were removed, and that the log still names."""
    attributes: dict[str, str | None]
    uploaded_attributes: dict[str, str | None]
    chances: dict[str, dict[str, float]] = {}
    """By attribute and group, those that the last upload gave it in place of a label."""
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

    def events_in(pairs: LiveEdges) -> list[PairEvents]:
        return pair_events(pairs.base, _row(pairs, index), others.name)

    edges = events_in(own.edges)
    # The removal of a pair stays in the log when new events bring it back.
    removed = [c for c in logged if c.kind == "edge" and c.value is None and graph.holds(c)]
    found = NodeInGraph(
        node=node,
        side=graph.base.side_names[side],
        neighbours=sorted(edge.node for edge in edges),
        edges=edges,
        seen=events_in(own.seen),
        followers=events_in(own.incoming) if graph.base.is_directed else None,
        seen_by=events_in(own.seen_by) if graph.base.is_directed else None,
        former_neighbours=[
            c.other if (c.side, c.node) == (side, node) else c.node for c in removed
        ],
        attributes=own.labels(node),
        uploaded_attributes=labels_in(contents.node_tables[side], node),
        chances=contents.node_tables[side].chances_of(node),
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
        for _, edge in _pairings(own.base, _row(own.edges, index), others.name, query.k)
    ]
    followers = int(own.in_degrees[index]) if graph.base.is_directed else None
    return History(
        node=query.node,
        side=graph.base.side_names[side],
        properties=own.catalog.properties(index),
        count=int(own.degrees[index]) - (followers or 0),
        followers=followers,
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


def pair_events(base: EdgeTable, row: EdgeTable, name: Callable[[int], str]) -> list[PairEvents]:
    """All that one row of `base` holds, or has come to hold. `name` gives a neighbour's id."""
    return [
        PairEvents(**dict(pairing), earlier_times=row.earlier.of_entry(place).tolist())
        for place, pairing in _pairings(base, row, name)
    ]


def _row(pairs: LiveEdges, index: int) -> EdgeTable:
    return pairs.rows(np.array([index] if index >= 0 else [], int), every_event=True)


def _pairings(
    base: EdgeTable, row: EdgeTable, name: Callable[[int], str], most: int | None = None
) -> Iterator[tuple[int, Pairing]]:
    """Latest first, each with its place in the row."""
    unknown = np.full(len(row.indices), np.nan)
    times = row.edge_columns.get("time", unknown)
    weights = row.edge_columns.get("weight", unknown)
    counts = row.counts
    order = np.argsort(-np.where(base.is_stray(times), np.nan, times), kind="stable")
    for place in order[:most].tolist():
        pairing = Pairing(
            node=name(int(row.indices[place])),
            time=_as_written(times[place]),
            weight=_as_written(weights[place]),
            count=int(counts[place]),
        )
        yield place, pairing


def _as_written(number: np.floating) -> float | None:
    """Through its shortest text, so that a weight of 0.1 does not come back as 0.10000000149."""
    return None if np.isnan(number) else float(str(number))
