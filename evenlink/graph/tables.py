"""Make and renumber the table of a graph's first side, from which the rest follows.

Each function takes the nodes of one side or two.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from evenlink.arrays import Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.edges import COLUMN_TYPES, Columns, EdgeTable, any_known, edge_table, taken

Nodes = Sequence[NodeTable]


def from_pairs(
    nodes: Nodes,
    sources: Ints,
    targets: Ints,
    columns: Columns,
    greatest: bool = False,
    directed: bool = False,
) -> EdgeTable:
    """As `edge_table`. One side has no self-loop and, unless `directed`, each edge both ways."""
    columns = {name: np.asarray(values, COLUMN_TYPES[name]) for name, values in columns.items()}
    shape = len(nodes[0].ids), len(nodes[-1].ids)
    ends = [np.asarray(end, np.int32) for end in (sources, targets)]
    for end, count in zip(ends, shape, strict=True):
        # SciPy's sort does not check, and would write outside its arrays.
        if len(end) and not 0 <= end.min() <= end.max() < count:
            raise InvalidInput(f"an edge names an index outside 0 to {count - 1}")
    if len(nodes) == 1:
        apart = ends[0] != ends[1]
        ends = [end[apart] for end in ends]
        columns = taken(columns, apart)
        if not directed:
            ends = [np.append(first, then) for first, then in (ends, ends[::-1])]
            columns = {name: np.tile(values, 2) for name, values in columns.items()}
    return edge_table(ends[0], ends[1], shape, columns, greatest)


def mutual_pairs(sources: Ints, targets: Ints) -> int:
    """How many pairs of distinct nodes these rows link in both directions."""
    forward = (sources.astype(np.int64) << 32 | targets)[sources < targets]
    backward = (targets.astype(np.int64) << 32 | sources)[targets < sources]
    return len(np.intersect1d(forward, backward))


def among(nodes: Nodes, table: EdgeTable, kept: Sequence[Ints]) -> tuple[Nodes, EdgeTable]:
    """These nodes of each side, numbered in the order given, and the edges between them."""
    places = [np.full(len(side.ids), -1, np.int32) for side in nodes]
    for place, rows in zip(places, kept, strict=True):
        place[rows] = np.arange(len(rows))
    table = EdgeTable(table.indptr, places[-1][table.indices], table.edge_columns, table.earlier)
    stays = np.repeat(places[0] >= 0, table.degrees) & (table.indices >= 0)
    if not stays.all():
        table = table.where(stays)
    del stays
    if all((np.diff(rows) > 0).all() for rows in kept):
        indptr = np.append(table.indptr[kept[0]], table.indptr[-1])
        columns = {name: values for name, values in table.edge_columns.items() if any_known(values)}
        table = EdgeTable(indptr, table.indices, columns, table.earlier)
    else:
        entries, columns = table.event_rows()
        sources = np.repeat(places[0], table.degrees)[entries]
        shape = len(kept[0]), len(kept[-1])
        table = edge_table(sources, table.indices[entries], shape, columns)
    return [NodeTable.take(side, rows) for side, rows in zip(nodes, kept, strict=True)], table


def linked(nodes: Nodes, table: EdgeTable) -> tuple[Nodes, EdgeTable]:
    """The nodes that have an edge, in the order that they had."""
    masks = _have_edges(nodes, table)
    if all(mask.all() for mask in masks):
        return nodes, table
    return among(nodes, table, [np.flatnonzero(mask) for mask in masks])


def linked_by_id(nodes: Nodes, table: EdgeTable) -> tuple[Nodes, EdgeTable]:
    """The nodes that have an edge in the order of their ids, as an upload gives them."""
    kept = []
    for side, has_edge in zip(nodes, _have_edges(nodes, table), strict=True):
        order = np.asarray(pc.sort_indices(side.ids.array), np.int64)
        kept.append(order[has_edge[order]])
    return among(nodes, table, kept)


def _have_edges(nodes: Nodes, table: EdgeTable) -> list[Mask]:
    masks = [table.degrees > 0]
    if len(nodes) == 2:
        masks.append(np.zeros(len(nodes[1].ids), bool))
    if not masks[-1].all():
        masks[-1][table.indices] = True
    return masks
