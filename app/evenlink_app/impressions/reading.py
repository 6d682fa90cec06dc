"""Read stored impressions, whose files may be merged, rewritten or expired meanwhile."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from evenlink.compute import threads
from evenlink_app.backends import Backends
from evenlink_app.impressions.files import CONTEXT, IMPRESSIONS, joined
from evenlink_app.records.bundles import Bundle
from evenlink_app.records.erased import Erased, being_erased
from evenlink_app.records.paths import read_latest
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import ImpressionsRecord

Result = TypeVar("Result")


def read_impressions(
    backends: Backends,
    graph: GraphRecord,
    since: float | None = None,
    until: float | None = None,
    side: int = 0,
) -> pa.Table:
    """What the nodes of a side were shown from `since` to just before `until`, each list once."""
    start = -math.inf if since is None else since
    stop = math.inf if until is None else until
    in_window = ImpressionsRecord.last >= start, ImpressionsRecord.first < stop

    def read(file: ImpressionsRecord, erased: Erased) -> pa.Table:
        rows = read_rows(backends, file, erased)
        if start <= file.first and file.last < stop:
            return rows
        return rows.filter(
            pc.and_(pc.greater_equal(rows["time"], start), pc.less(rows["time"], stop))
        )

    def read_with_origin(file: ImpressionsRecord, erased: Erased) -> tuple[pa.Table, bool]:
        return read(file, erased), file.facts["recorded"]

    parts = read_each(backends, graph, read_with_origin, of_side(side), *in_window).values()
    sent = joined(rows for rows, is_recorded in parts if not is_recorded)
    recorded = joined(rows for rows, is_recorded in parts if is_recorded)
    return _each_once(sent, recorded) if sent and recorded else sent or recorded


def _each_once(sent: pa.Table, recorded: pa.Table) -> pa.Table:
    """Where a list was both recorded and sent, the caller knows best which places were shown.

    So its rows are kept, with the recorded list's surface and allowance.
    """
    twins = pc.index_in(sent["request"], recorded["request"].combine_chunks())
    if twins.null_count == len(sent):
        return joined([sent, recorded])
    twice = sent.filter(twins.is_valid())
    twice = twice.drop_columns([name for name in CONTEXT if name in twice.column_names])
    for name in (name for name in CONTEXT if name in recorded.column_names):
        twice = twice.append_column(name, recorded[name].take(twins.drop_null()))
    is_unsent = pc.invert(pc.is_in(recorded["request"], pc.unique(twice["request"])))
    return joined([sent.filter(twins.is_null()), twice, recorded.filter(is_unsent)])


def read_rows(backends: Backends, file: ImpressionsRecord, erased: Erased) -> pa.Table:
    return IMPRESSIONS.read_without(backends.storage, Bundle.of(file), erased)


def of_side(side: int) -> ColumnElement[bool]:
    """Selects the files of the lists that this side was shown."""
    listing: ColumnElement[int] = ImpressionsRecord.facts["sides", 0].as_integer()
    return listing == side


def stored_files(
    session: Session, graph: GraphRecord, *where: ColumnElement[bool]
) -> Sequence[ImpressionsRecord]:
    """The graph's files that have not expired, oldest first."""
    query = select(ImpressionsRecord).filter_by(graph_id=graph.id).order_by(ImpressionsRecord.id)
    return session.scalars(query.where(ImpressionsRecord.expires_at > time.time(), *where)).all()


def read_each(
    backends: Backends,
    graph: GraphRecord,
    read: Callable[[ImpressionsRecord, Erased], Result],
    *where: ColumnElement[bool],
) -> dict[str, Result]:
    """Calls `read` with each file and the nodes being erased, and gives its results by path.

    The results are those of the files that were stored at one moment.
    """
    done: dict[str, Result] = {}

    def read_all() -> dict[str, Result]:
        with backends.db.read() as session:
            files = stored_files(session, graph, *where)
            erased = Erased(being_erased(session, graph))
        unread = [file for file in files if file.path not in done]

        def read_one(number: int, _: int) -> None:
            done[unread[number].path] = read(unread[number], erased)

        threads.each(read_one, threads.spans(len(unread), 1))
        return {file.path: done[file.path] for file in files}

    return read_latest(read_all)
