"""Read a log of what was shown."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Ints
from evenlink.readers.events import read_events
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.options import ImpressionOptions
from evenlink.readers.reading import Reading
from evenlink.readers.roles import impression_columns


@dataclass(frozen=True)
class ImpressionLog:
    """Impressions that have been read, and need no more checks."""

    table: pa.Table
    """`request`, `node` and `target`, a `rank` from 1 and a `time` in Unix seconds or null. A
    guest's `node` is empty, and so is the `target` of a list with no entry. Ids are text, or a
    frame's own integers or categories. It may have a `surface`, null where none is named."""
    reading: Reading = field(default_factory=Reading)


def read_impressions(
    source: Source,
    options: ImpressionOptions | None = None,
    *,
    filename: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> ImpressionLog:
    """Read a table with a row for each place of each list, or for each list.

    Args:
        source: A file's path, or a frame.
        options: How to read it. `docs/files.md` gives the defaults.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    Raises `InvalidInput` or `TooLarge`.

    >>> import pyarrow as pa
    >>> from evenlink.readers import read_impressions
    >>> log = pa.table({"request": ["r"], "user": ["ana"], "item": ["mug"], "position": [1]})
    >>> read_impressions(log).table.to_pylist()
    [{'request': 'r', 'node': 'ana', 'target': 'mug', 'rank': 1, 'time': None}]
    """
    options = options or ImpressionOptions()
    with open_table(source, options, filename, max_bytes) as table:
        found = read_events(table, impression_columns(table, options), options, max_bytes)
    requests, *further = (ids for role, ids in found.items() if role.startswith("request"))
    if further:
        # No id holds a NUL, so different parts never join into one request.
        parts = (part.cast(pa.string()) for part in (requests, *further))
        requests = pc.binary_join_element_wise(*parts, "\0")
    columns = {"request": requests, "node": found["node"], "target": found["target"]}
    columns["rank"] = found["rank"] if "rank" in found else _ranks_by_order(requests)
    columns["time"] = found.get("time", pa.nulls(len(requests), pa.float64()))
    if "surface" in found:
        names = found["surface"].cast(pa.string())
        columns["surface"] = pc.if_else(pc.equal(names, ""), None, names)
    return ImpressionLog(pa.table(columns), table.reading)


def _ranks_by_order(requests: pa.ChunkedArray) -> Ints:
    """Each row's place among the rows of its request, from 1."""
    codes = requests.dictionary_encode().combine_chunks().indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    ascending = codes[order]
    ranks = np.empty(len(codes), np.int32)
    ranks[order] = np.arange(1, len(codes) + 1) - ascending.searchsorted(ascending)
    return ranks
