"""A node to erase, and a search of everything stored for it."""

import io
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
from sqlalchemy import select

from evenlink_app.records.showings import read_showings
from evenlink_app.tables.base import Record
from tests.support.graphs import named_edges
from tests.support.service import backends_of
from tests.support.stack import stored_objects

SECRET = "forget-me-81c2"
RARE = "only-me-77d0"


def with_secret(service, people, person):
    edges = [*named_edges(people), (SECRET, person), (SECRET, people.sides[0].ids.names[1])]
    groups = {node: "ab"[i % 2] for i, node in enumerate(people.sides[0].ids.names)}
    return service.upload(edges, groups | {SECRET: RARE}), edges


def everything_stored(settings, *folders):
    with backends_of(settings) as backends, backends.db.read() as session:
        for table in Record.metadata.sorted_tables:
            # A row's own text cuts long values short.
            yield table.name, str([*map(tuple, session.execute(select(table)))]).encode()
        yield "showings, unpacked", str(list(read_showings(session))).encode()
    for path, content in stored_objects(settings).items():
        if content.startswith(b"PAR1"):
            content = str(pq.read_table(io.BytesIO(content)).to_pydict()).encode()
        yield path, content
    for folder in folders:
        yield from files_in(folder)


def files_in(folder):
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                yield Path(place, name), _read(Path(place, name))


def _read(path):
    if ".db" not in path.name:
        return path.read_bytes()
    # Closing a file drops every lock that this process's SQLite connections have on it.
    return subprocess.run(["cat", path], capture_output=True).stdout


def holding(settings, *folders):
    stored = everything_stored(settings, *folders)
    return [name for name, data in stored if SECRET.encode() in data or RARE.encode() in data]
