"""Read a log of what was shown."""

from dataclasses import dataclass, field

import pyarrow as pa

from evenlink.readers.columns import impression_columns
from evenlink.readers.events import read_events
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.options import ImpressionOptions
from evenlink.readers.reading import Reading


@dataclass(frozen=True)
class ImpressionLog:
    """Impressions that have been read, and need no more checks."""

    table: pa.Table
    """`request`, `node` and `target`, a `rank` from 1 and a `time` in Unix seconds or null. A
    guest's `node` is empty."""
    reading: Reading = field(default_factory=Reading)


def read_impressions(
    source: Source,
    options: ImpressionOptions | None = None,
    *,
    filename: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> ImpressionLog:
    """Read a table with a row for each place of each list.

    Args:
        source: A file's path, or a frame.
        options: How to read it. `docs/files.md` gives the defaults.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    Raises `InvalidInput` or `TooLarge`.

    >>> import pyarrow as pa
    >>> from evenlink.readers import read_impressions
    >>> log = pa.table({"request_id": [1], "user_id": [7], "item_id": [9], "position": [1]})
    >>> read_impressions(log).table.to_pylist()
    [{'request': '1', 'node': '7', 'target': '9', 'rank': 1, 'time': None}]
    """
    options = options or ImpressionOptions()
    with open_table(source, options, filename, max_bytes) as table:
        found = read_events(table, impression_columns(table, options), options)
    found.setdefault("time", pa.nulls(len(found["rank"]), pa.float64()))
    return ImpressionLog(pa.table(found), table.reading)
