"""Make and renumber the table of a graph's first side, from which the rest follows.

Each function takes the nodes of one side or two.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute import spilling, threads
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.earlier_times import NO_EARLIER_TIMES, EarlierTimes
from evenlink.graph.edges import (
    COLUMN_TYPES,
    Columns,
    EdgeTable,
    any_known,
    edge_table,
    index_type,
    taken,
)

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
    places = np.full(len(nodes[-1].ids), -1, np.int32)
    places[kept[-1]] = np.arange(len(kept[-1]))
    is_in_order = bool((np.diff(kept[-1]) > 0).all())

    def renumbered(span: threads.Span) -> EdgeTable:
        rows = table.rows(kept[0][slice(*span)])
        rows = replace(rows, indices=places[rows.indices])
        rows = rows.where(rows.indices >= 0)
        if is_in_order:
            return rows
        entries, columns = rows.event_rows()
        shape = len(rows.degrees), len(kept[-1])
        return edge_table(rows.owners()[entries], rows.indices[entries], shape, columns)

    offsets = np.append(0, table.degrees[kept[0]].cumsum())
    spans = threads.weighted_spans(offsets)
    found = joined(threads.stream(renumbered, spans), int(offsets[-1]))
    return [NodeTable.take(side, rows) for side, rows in zip(nodes, kept, strict=True)], found


def joined(blocks: Iterable[EdgeTable], room: int) -> EdgeTable:
    """The rows of one block after another, which have at most `room` entries together.

    It holds one block at a time. A column that has no known value is left out.
    """
    indptrs: list[Ints] = [np.zeros(1, np.int64)]
    indices = spilling.zeros(room, np.int32)
    columns: dict[str, Floats] = {}
    earlier = [NO_EARLIER_TIMES]
    end = 0
    for block in blocks:
        start, end = end, end + len(block.indices)
        indptrs.append(start + block.indptr[1:])
        indices[start:end] = block.indices
        for name, values in block.edge_columns.items():
            if name not in columns and any_known(values):
                columns[name] = spilling.zeros(room, values.dtype)
                columns[name][:start] = np.nan
        for name, column in columns.items():
            column[start:end] = block.edge_columns.get(name, np.nan)
        entries = block.earlier.entries.astype(index_type(room)) + start
        earlier.append(block.earlier._replace(entries=entries))
    times = EarlierTimes(*map(np.concatenate, zip(*earlier, strict=True)))
    return EdgeTable(np.concatenate(indptrs), indices[:end], taken(columns, slice(end)), times)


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
