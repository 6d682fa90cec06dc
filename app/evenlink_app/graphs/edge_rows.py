"""A graph's edges as the rows of a download, which an upload reads as the same graph."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from evenlink.compute.threads import spans
from evenlink.graph.edges import COLUMN_TYPES, EdgeTable
from evenlink.graph.graph import Graph
from evenlink.readers.names import EARLIER_TIMES

MOST_TIMES_IN_A_ROW = 10_000
"""A pair with more goes on in further rows, so that no line is too long for an upload."""
_ROWS_AT_ONCE = 100_000


def edge_schema(graphs: Sequence[Graph]) -> pa.Schema:
    """The columns that some of these graphs have values for."""
    columns = {"source": pa.string(), "target": pa.string()}
    for column, dtype in COLUMN_TYPES.items():
        if any(column in each.sides[0].edge_columns for each in graphs):
            columns[column] = pa.from_numpy_dtype(dtype)
    if "time" in columns:
        columns |= {"count": pa.int64(), EARLIER_TIMES: pa.list_(pa.float64())}
    return pa.schema(columns)


def edge_batches(graph: Graph, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """A row for each edge."""
    table = graph.edge_table()
    ends = table.owners(), table.indices
    for start, stop in spans(len(table.indices), _ROWS_AT_ONCE):
        entries, columns = _repeats(table, start, stop)
        for name, end in ("source", 0), ("target", 1):
            columns[name] = graph.sides[-end].ids.array.take(ends[end][entries])
        for name in COLUMN_TYPES:
            known = table.edge_columns.get(name)
            values = np.full(len(entries), np.nan) if known is None else known[entries]
            columns[name] = pa.array(values, from_pandas=True)
        yield pa.record_batch([columns[name] for name in schema.names], schema.names)


def _repeats(table: EdgeTable, start: int, stop: int) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """For some entries: the entry of each row, and the rows' counts and earlier times."""
    starts = table.earlier.starts(np.arange(start, stop + 1))
    lengths = np.diff(starts)
    rows = np.maximum(-(-lengths // MOST_TIMES_IN_A_ROW), 1)
    own = np.repeat(np.arange(stop - start), rows)
    parts = np.arange(len(own)) - (rows.cumsum() - rows)[own]
    offsets = np.append(starts[own] + parts * MOST_TIMES_IN_A_ROW, starts[-1]) - starts[0]
    times = table.earlier.times[starts[0] : starts[-1]]
    lists = pa.ListArray.from_arrays(offsets, times, mask=pa.array(lengths[own] == 0))
    return start + own, {"count": pa.array(lengths[own] + 1), EARLIER_TIMES: lists}
