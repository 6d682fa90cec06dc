"""Graphs, node tables and catalogues as plain arrays and JSON, for storage."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from evenlink.arrays import Array
from evenlink.graph.attributes import Attribute, NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.earlier_times import NO_EARLIER_TIMES, EarlierTimes
from evenlink.graph.edges import COLUMN_TYPES, EdgeRules, EdgeTable
from evenlink.graph.graph import Graph
from evenlink.graph.ids import Ids


@dataclass
class Packed:
    """Arrays by name, and facts that JSON can hold.

    Each `pack_` function adds to `into`, if it is given, under names that start with `prefix`.
    """

    arrays: dict[str, Array] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


def pack_node_table(node_table: NodeTable, into: Packed | None = None, prefix: str = "") -> Packed:
    """The ids as UTF-8 with offsets, and for each node and attribute a code and any chances."""
    packed = into or Packed()
    offsets, text = node_table.ids.utf8()
    packed.arrays[f"{prefix}id_offsets"] = offsets
    packed.arrays[f"{prefix}id_text"] = text
    packed.facts[f"{prefix}attributes"] = [[n, a.labels] for n, a in node_table.attributes.items()]
    for number, attribute in enumerate(node_table.attributes.values()):
        dtype = np.int16 if attribute.count < 2**15 else np.int32
        packed.arrays[f"{prefix}groups_{number}"] = attribute.codes.astype(dtype)
        if attribute.chances is not None:
            packed.arrays[f"{prefix}chances_{number}"] = attribute.chances
    return packed


def unpack_node_table(packed: Packed, prefix: str = "") -> NodeTable:
    """The reverse of `pack_node_table`."""
    offsets, text = (packed.arrays[prefix + name] for name in ("id_offsets", "id_text"))
    ids = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, text)))
    attributes = {
        name: Attribute(
            tuple(labels),
            packed.arrays[f"{prefix}groups_{number}"].astype(np.int32),
            packed.arrays.get(f"{prefix}chances_{number}"),
        )
        for number, (name, labels) in enumerate(packed.facts[f"{prefix}attributes"])
    }
    return NodeTable(Ids(ids), attributes)


def pack_catalog(catalog: Catalog, into: Packed | None = None, prefix: str = "") -> Packed:
    """Its node table, and the properties as the bytes of an Arrow stream."""
    packed = pack_node_table(catalog, into, prefix)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, catalog.properties.schema) as stream:
        stream.write_table(catalog.properties)
    packed.arrays[f"{prefix}properties"] = np.frombuffer(sink.getvalue(), np.uint8)
    return packed


def unpack_catalog(packed: Packed, prefix: str = "") -> Catalog:
    """The reverse of `pack_catalog`."""
    nodes = unpack_node_table(packed, prefix)
    stream = pa.ipc.open_stream(pa.py_buffer(packed.arrays[f"{prefix}properties"]))
    return Catalog(nodes.ids, nodes.attributes, stream.read_all())


def pack_graph(graph: Graph, into: Packed | None = None, prefix: str = "") -> Packed:
    """The first side's edge table, each side's nodes, and any rules, seen pairs and catalogues."""
    packed = into or Packed()
    packed.facts[f"{prefix}sides"] = len(graph.sides)
    if graph.is_directed:
        packed.facts[f"{prefix}directed"] = True
    packed.arrays |= {prefix + name: array for name, array in _table_arrays(graph.sides[0]).items()}
    for s, side in enumerate(graph.sides):
        pack_node_table(side, packed, f"{prefix}side{s}_")
        if catalog := graph.catalogs[s]:
            pack_catalog(catalog, packed, f"{prefix}catalog{s}_")
    if graph.rules != EdgeRules():
        packed.facts[f"{prefix}rules"] = asdict(graph.rules)
    if graph.seen:
        pack_graph(graph.seen, packed, f"{prefix}seen_")
    return packed


def unpack_graph(packed: Packed, prefix: str = "", like: Graph | None = None) -> Graph:
    """The reverse of `pack_graph`. If `like` has the same ids and edges, the two share those."""
    arrays = {
        name.removeprefix(prefix): of
        for name, of in packed.arrays.items()
        if name.startswith(prefix)
    }
    sides = range(packed.facts[f"{prefix}sides"])
    nodes = [unpack_node_table(packed, f"{prefix}side{s}_") for s in sides]
    columns = {name: arrays[f"edge_{name}"] for name in COLUMN_TYPES if f"edge_{name}" in arrays}
    earlier = NO_EARLIER_TIMES
    if "earlier_times" in arrays:
        earlier = EarlierTimes(arrays["earlier_entries"], arrays["earlier_times"])
    table = EdgeTable(arrays["indptr"], arrays["indices"], columns, earlier)
    catalogs = tuple(
        unpack_catalog(packed, f"{prefix}catalog{s}_")
        if f"catalog{s}_properties" in arrays
        else None
        for s in sides
    )
    seen = unpack_graph(packed, f"{prefix}seen_") if "seen_indptr" in arrays else None
    rules = EdgeRules(**packed.facts.get(f"{prefix}rules", {}))
    directed = packed.facts.get(f"{prefix}directed", False)
    if like and like.is_directed == directed and _has(like, nodes, table):
        pairs = zip(like.sides, nodes, strict=True)
        shared = tuple(replace(side, attributes=own.attributes) for side, own in pairs)
        return Graph(shared, rules, seen, catalogs)
    return Graph(Graph.from_table(nodes, table, directed).sides, rules, seen, catalogs)


def _table_arrays(table: EdgeTable) -> dict[str, Array]:
    arrays: dict[str, Array] = {"indptr": table.indptr, "indices": table.indices}
    arrays |= {f"edge_{name}": values for name, values in table.edge_columns.items()}
    if table.has_repeats:
        arrays |= {"earlier_entries": table.earlier.entries, "earlier_times": table.earlier.times}
    return arrays


def _has(graph: Graph, nodes: list[NodeTable], table: EdgeTable) -> bool:
    """Whether the graph has just these ids, and this table on its first side."""
    own, given = _table_arrays(graph.sides[0]), _table_arrays(table)
    return (
        [side.ids.array for side in graph.sides] == [each.ids.array for each in nodes]
        and own.keys() == given.keys()
        and all(np.array_equal(own[name], given[name], equal_nan=True) for name in own)
    )
