"""Where bundles lie: `INSTALLATION/GRAPH/KIND-ERASURES-TIME-RANDOM`."""

import secrets
import time
from collections.abc import Callable
from typing import TypeVar

from evenlink_app.backends import Backends
from evenlink_app.errors import Corrupt
from evenlink_app.tables.graphs import GraphRecord

Result = TypeVar("Result")


def new_path(backends: Backends, graph: GraphRecord, kind: str) -> str:
    """A path for a bundle that holds none of the nodes whose erasure `graph` has counted."""
    name = f"{kind}-{graph.erasure_count}-{int(time.time())}-{secrets.token_hex(6)}"
    return f"{backends.folder(graph.id)}/{name}"


def erasures_in(path: str) -> int:
    """How many of its graph's erasures the bundle was written without."""
    return int(path.split("-")[-3])


def written_at(path: str) -> int:
    return int(path.split("-")[-2])


def read_latest(read: Callable[[], Result]) -> Result:
    """Calls `read`, which looks paths up in the database and reads them, until it succeeds.

    An erasure, an upload or a merge may replace a bundle in between, and delete its files. No path
    is ever used again, so a file that fails twice still has a row, and is really damaged.
    """
    failures = set()
    while True:
        try:
            return read()
        except Corrupt as error:
            # The message names the file.
            if str(error) in failures:
                raise
            failures.add(str(error))
