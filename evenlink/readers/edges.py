"""Read the two ends of each edge, with its time and weight."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.readers.adjacency import is_matrix, matrix_edges
from evenlink.readers.attributes import AttributeTable, attribute_table
from evenlink.readers.events import read_events
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.names import side_of
from evenlink.readers.nodes import NodeRows
from evenlink.readers.options import EdgeOptions
from evenlink.readers.reading import Reading
from evenlink.readers.roles import edge_columns
from evenlink.readers.table import Table


class EdgeRows(NamedTuple):
    """Clean ids, and a time and a weight for each row if there are any."""

    sources: pa.ChunkedArray
    targets: pa.ChunkedArray
    times: Floats | None = None
    weights: Floats | None = None


@dataclass(frozen=True)
class EdgeFile:
    """`all_rows` are in the file's order, with their direction, repeats and self-loops.

    Those under `min_weight` are among them, since a graph keeps them as seen.
    """

    all_rows: EdgeRows
    reading: Reading
    attributes: AttributeTable | None

    @property
    def rows(self) -> int:
        return len(self.all_rows.sources) + self.reading.skipped.get("incomplete", 0)


def read_edges(
    source: Source,
    options: EdgeOptions | None = None,
    *,
    bipartite: bool = False,
    directed: bool = False,
    filename: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> EdgeFile:
    """Read a table with a row for each edge.

    Args:
        source: A file's path, a frame, (source, target) pairs or a SciPy sparse matrix.
        options: How to read it. `docs/files.md` gives the defaults.
        bipartite: Whether the sources are users and the targets items.
        directed: Whether direction is kept. A file that says it is undirected links both ways.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    Raises `InvalidInput` or `TooLarge`.

    >>> from evenlink.readers import read_edges
    >>> read_edges([("ana", "bo"), ("bo", 7)]).all_rows.targets.to_pylist()
    ['bo', '7']
    """
    options = options or EdgeOptions()
    with open_table(source, options, filename, max_bytes, bipartite) as table:
        if not table.names:
            raise InvalidInput("the file has no edges: add some, each with a source and a target")
        attributes = _node_attributes(table.nodes, options)
        if is_matrix(table, options):
            labels_may_differ = options.matrix and (bipartite or table.reading.header)
            table = matrix_edges(table, square=not labels_may_differ)
        roles = edge_columns(table, options)
        sides = {side_of(table.names[roles[end]]) for end in ("source", "target")}
        is_two_sided = table.is_two_sided or sides == {"user", "item"}
        if is_two_sided and not (bipartite or options.same_nodes):
            raise InvalidInput(
                "the table speaks of users and items, but user 7 and item 7 would be one node: "
                "set `kind=bipartite`, or set `same_nodes` if that is meant",
                field="kind",
            )
        if options.min_weight is not None and not roles.keys() & {"weight", "type"}:
            raise InvalidInput("`min_weight` needs a column of weights: set `weight`", "weight")
        found = read_events(table, roles, options, max_bytes)
    weights: Any = found.get("weight", found.get("type"))
    rows = EdgeRows(found["source"], found["target"], found.get("time"), weights)
    least = options.min_weight
    if least is not None and len(rows.sources) and (weights < np.float32(least)).all():
        raise InvalidInput("every edge weighs less than `min_weight`: lower it", "min_weight")
    if directed and table.reading.directed is False:
        rows = _both_ways(rows)
        table.reading.note = "The file declares itself undirected, so each row is read both ways."
    return EdgeFile(rows, table.reading, attributes)


def _both_ways(rows: EdgeRows) -> EdgeRows:
    def joined(first: pa.ChunkedArray, then: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.chunked_array([*first.chunks, *then.cast(first.type).chunks], first.type)

    times, weights = (None if each is None else np.tile(each, 2) for each in rows[2:])
    ends = joined(rows.sources, rows.targets), joined(rows.targets, rows.sources)
    return EdgeRows(*ends, times, weights)


def _node_attributes(nodes: Table | None, options: EdgeOptions) -> AttributeTable | None:
    if (options.bins or options.merge) and not options.columns:
        rule = "bins" if options.bins else "merge"
        raise InvalidInput(f"`{rule}` groups node attributes: pick them with `columns`", "columns")
    if nodes and nodes.names:
        return attribute_table(NodeRows(nodes, options), options) if options.columns else None
    if options.columns or options.id:
        raise InvalidInput(
            "`columns` and `id` pick from a graph file's node attributes, and this file has none: "
            "upload attributes apart, and pick the ends with `source` and `target`",
            field="columns" if options.columns else "id",
        )
    return None
