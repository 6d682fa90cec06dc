"""Add impressions to a graph."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.compute.threads import spans
from evenlink_app.backends import Backends
from evenlink_app.impressions.duplicates import Duplicates, hash_requests, without_repeats
from evenlink_app.impressions.files import IMPRESSIONS, ROWS_IN_A_FILE, as_stored, rows_without
from evenlink_app.records.erased import erased_among
from evenlink_app.records.events import record_event
from evenlink_app.records.windows import outdate_windows
from evenlink_app.records.writers import Overtaken, Writer, open_writer
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import ImpressionsRecord, MonitorRecord

KEEP_SECONDS = 90 * 86_400


class FilesChanged(Exception):
    """Another writer changed the stored impressions while this one wrote its files."""


def add_sent(
    backends: Backends,
    graph: GraphRecord,
    key_id: str,
    side: int,
    sent: pa.Table,
    upload: str | None = None,
    dry_run: bool = False,
    allowed: Callable[[pa.Table], pa.Array] | None = None,
) -> Counter[str]:
    """Stores rows of request, node, target, rank, time and perhaps surface. A null time is now.

    With the id of an `upload`, they can be taken back. `allowed` gives that column for some rows.
    Gives how many were `stored`, were `duplicates`, and named a node that is `erased`.
    """
    columns = dict(zip(sent.column_names, sent.columns, strict=True))
    columns["request"] = hash_requests(graph, sent["request"])
    columns["time"] = sent["time"].fill_null(time.time())
    distinct = without_repeats(as_stored(**columns))
    facts = _facts(graph, side, recorded=False) | ({"upload": upload} if upload else {})
    while True:
        with suppress(FilesChanged, Overtaken), open_writer(backends, graph) as writer:
            unerased = without_erased(writer, facts, distinct)
            duplicates = Duplicates(backends, writer.graph, side, unerased)
            duplicates.compare_all()
            rows = unerased.filter(~duplicates.found)
            tally = Counter(stored=len(rows), erased=len(distinct) - len(unerased))
            tally["duplicates"] = len(sent) - tally.total()
            if dry_run or not rows:
                return tally
            if allowed and "surface" in rows.column_names:
                rows = rows.append_column("allowed", allowed(rows))
            with committing_files(writer, facts, rows) as (session, locked, _):
                duplicates.compare_latest(session)
                if duplicates.found.sum() > len(unerased) - len(rows):
                    raise FilesChanged
                _outdate_windows(session, locked, rows)
                record_event(session, locked, key_id, "added_impressions", **tally)
            return tally


def add_recorded(
    backends: Backends, graph: GraphRecord, side: int, make_rows: Callable[[], pa.Table]
) -> None:
    """Stores evenlink's own answers. `make_rows` is called once the writer is open."""
    facts = _facts(graph, side, recorded=True)
    with open_writer(backends, graph) as writer:
        rows = without_erased(writer, facts, make_rows())
        with committing_files(writer, facts, rows) as (session, locked, _):
            _outdate_windows(session, locked, rows)


def keep_seconds(session: Session, graph: GraphRecord) -> float:
    """How long the impressions that arrive now are kept."""
    settings = session.scalar(select(MonitorRecord.settings).filter_by(graph_id=graph.id))
    return float(settings["keep_seconds"] if settings else KEEP_SECONDS)


@contextmanager
def committing_files(
    writer: Writer, facts: Json, rows: pa.Table
) -> Iterator[tuple[Session, GraphRecord, list[ImpressionsRecord]]]:
    """Writes the rows, and gives the transaction that adds their files, with the graph locked.

    The rows must hold no node whose erasure the writer's graph has counted.
    """
    times = rows["time"].to_numpy()
    if len(rows) > ROWS_IN_A_FILE and (times[1:] < times[:-1]).any():
        # In order of time, few files overlap any one window.
        rows = rows.take(np.argsort(times, kind="stable"))
    files = [_write(writer, facts, rows[a:b]) for a, b in spans(len(rows), ROWS_IN_A_FILE)]
    with writer.publishing() as (session, graph):
        kept_for = keep_seconds(session, graph)
        for file in files:
            file.expires_at = file.created_at + kept_for
        yield session, graph, files
        session.add_all(files)


def _outdate_windows(session: Session, graph: GraphRecord, rows: pa.Table) -> None:
    outdate_windows(session, graph, rows["time"].to_numpy(), keep_seconds(session, graph))


def _write(writer: Writer, facts: Json, rows: pa.Table) -> ImpressionsRecord:
    path = writer.write(IMPRESSIONS, rows)
    times = pc.min_max(rows["time"]).as_py()
    return ImpressionsRecord(
        graph_id=writer.graph.id,
        graph_revision=writer.graph.revision,
        created_at=time.time(),
        path=path,
        facts=facts,
        rows=len(rows),
        first=times["min"],
        last=times["max"],
    )


def _facts(graph: GraphRecord, side: int, recorded: bool) -> Json:
    listed_side = len(graph.node_tables) - 1 - side
    return {"sides": [side, listed_side], "recorded": recorded}


def without_erased(writer: Writer, facts: Json, rows: pa.Table) -> pa.Table:
    def is_erased(side: int, ids: pa.Array) -> pa.BooleanArray:
        with writer.backends.db.read() as session:
            return pa.array(erased_among(session, writer.graph, side, ids))

    return rows_without(rows, facts["sides"], is_erased) if writer.graph.erasure_count else rows
