"""What the graph formats share: a list of nodes with attributes, and a list of edges."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.errors import InvalidInput
from evenlink.readers.cells import as_mask, matches, normalise, trim
from evenlink.readers.columns import find_column
from evenlink.readers.options import EdgeOptions, NodeOptions
from evenlink.readers.records import Records
from evenlink.readers.roles import end_columns
from evenlink.readers.table import Table, joined
from evenlink.readers.upload import Upload

CHUNK_ELEMENTS = 10_000
# The fields that each kind of element must have.
KEYS = {"node": {"id": ""}, "edge": {"source": "", "target": ""}}
# How networkx and igraph mark the sides of a bipartite graph.
SIDE_FIELDS = ("bipartite", "type")
USER_MARK = r"(?i)^(0(\.0*)?|false|user)$"
ITEM_MARK = r"(?i)^(1(\.0*)?|true|item)$"
DIGITS = r"^\d{1,18}$"

Elements = Iterator[tuple[str, Mapping[str, object], int]]
"""For each, "node" or "edge" or a plain "record", its fields, and its place in the file."""
Columns = dict[str, pa.Array]
Ends = list[pa.Array]
"""Something for each edge's source, and the same for its target."""


def graph_table(elements: Elements, upload: Upload, is_json: bool = False) -> Table:
    """The edges with their nodes, or the nodes alone if those are being read."""
    found = {kind: Records(upload, kind if is_json else "line") for kind in (*KEYS, "record")}
    while chunk := list(islice(elements, CHUNK_ELEMENTS)):
        for kind, records in found.items():
            own = [element for element in chunk if element[0] == kind]
            records.extend([fields for _, fields, _ in own], [line for _, _, line in own])
    if found["record"].names:
        return found["record"].table()

    options = upload.options
    nodes = _by_name(found["node"])
    if not getattr(options, "id", None) and "label" in nodes:
        _check_labels(nodes["id"], nodes["label"])
    if isinstance(options, NodeOptions):
        return found["node"].table()
    table = found["edge"].table()
    if nodes and table.names and isinstance(options, EdgeOptions):
        source, target = end_columns(table, options)
        (edges,) = joined(table.batches)
        ends = [normalise(trim(edges.columns[end])) for end in (source, target)]
        ends = _by_position(ends, nodes["id"]) if is_json else ends
        if options.id:
            ends, nodes = _renamed(ends, nodes, options.id)
        if upload.bipartite:
            ends = _oriented(ends, nodes)
        edges.columns[source], edges.columns[target] = ends
        table.batches = [edges]
    table.nodes = found["node"].table()
    return table


def _by_name(records: Records) -> Columns:
    columns = (cells for batch in joined(records.batches()) for cells in batch.columns)
    return {name: normalise(trim(c)) for name, c in zip(records.names, columns, strict=True)}


def _check_labels(ids: pa.Array, labels: pa.Array) -> None:
    """networkx numbers GML nodes from 0, and writes their real ids as labels."""
    numbered = ids.equals(pa.array(np.arange(len(ids))).cast(pa.string()))
    distinct = len(pc.unique(labels)) == len(labels)
    if numbered and distinct and matches(labels, DIGITS).all() and not labels.equals(ids):
        raise InvalidInput(
            "each node has one number as its id and another as its label: set `id` to `label` or "
            "to `id`, whichever your other files use",
            field="id",
        )


def _by_position(ends: Ends, ids: pa.Array) -> Ends:
    """D3's older files give a link's ends as places in the list of nodes."""
    both = pa.concat_arrays(ends)
    known = as_mask(pc.is_in(both, ids))
    if known.all() or not matches(both, DIGITS).all():
        return ends
    if both.cast(pa.int64()).to_numpy().max() >= len(ids):
        return ends
    if known.any():
        raise InvalidInput(
            "the links' ends could be ids, or places in the list of nodes: give them as ids, "
            "and list every node"
        )
    return [ids.take(end.cast(pa.int64())) for end in ends]


def _renamed(ends: Ends, nodes: Columns, field: str) -> tuple[Ends, Columns]:
    names = list(nodes.values())[find_column(list(nodes), field, "id")]
    ends = [names.take(pc.index_in(end, nodes["id"])) for end in ends]
    if len(pc.unique(names)) < len(names) or any(end.null_count for end in ends):
        raise InvalidInput(f"not every node has a '{field}' of its own: set `id` to another", "id")
    return ends, nodes | {"id": names}


def _oriented(ends: Ends, nodes: Columns) -> Ends:
    """Users first. A graph file may list either end first, and one marked end settles an edge."""
    sources, targets = ends
    is_marked = False
    for marks in (nodes[field] for field in SIDE_FIELDS if field in nodes):
        users, items = (nodes["id"].filter(matches(marks, m)) for m in (USER_MARK, ITEM_MARK))
        forward = as_mask(pc.or_(pc.is_in(sources, users), pc.is_in(targets, items)))
        backward = as_mask(pc.or_(pc.is_in(sources, items), pc.is_in(targets, users)))
        if is_marked := bool(len(users) or len(items)):
            ends = [pc.if_else(backward, targets, sources), pc.if_else(backward, sources, targets)]
            break
    is_unclear = is_marked and (forward == backward).any()
    if is_unclear or pc.any(pc.is_in(*ends)).as_py():
        raise InvalidInput(
            "for some edge the side is unclear, or a node would be on both sides: give each node "
            "the attribute `bipartite`, 0 for users and 1 for items"
        )
    return ends
