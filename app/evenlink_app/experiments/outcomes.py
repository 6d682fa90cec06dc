"""Keep the events that may be an experiment's outcomes.

The graph cannot stand in for this: it may have no times, and a pair keeps one weight. Events go
into a row in the transaction that acknowledges them, and from there into files.
"""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.experiments.files import NO_REQUEST, OUTCOMES
from evenlink_app.experiments.logs import committing_logs
from evenlink_app.impressions.duplicates import hash_requests
from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.storing import FilesChanged
from evenlink_app.records.erased import Erased
from evenlink_app.records.experiments import LATE_SECONDS, sides_of
from evenlink_app.records.writers import Overtaken, open_writer
from evenlink_app.tables.experiments import ExperimentRecord, OutcomesRecord
from evenlink_app.tables.graphs import GraphRecord

# These bound the memory of one step, and the parameters of its statement.
_EVENTS_AT_ONCE = 250_000
_ROWS_AT_ONCE = 10_000


class SentEvent(NamedTuple):
    node: str
    target: str
    stamp: float | None
    """Its time as the graph has it, if it has one."""
    time: float
    """When it happened, by the clock."""
    weight: float
    request: str | None
    by_request: bool = False
    """Whether a copy is known by its request, since it was sent with that and no time."""

    @property
    def identity(self) -> str:
        """Two events of a pair are one, unless their times or else their requests differ."""
        told_by = f"r{self.request}" if self.by_request else repr(self.stamp and float(self.stamp))
        return f"{self.node}\0{self.target}\0{told_by}"


def by_the_clock(stamp: float, arrived: float) -> float:
    """A time in whole seconds may be any moment of that second. No event follows its arrival."""
    return min(stamp + (stamp % 1 == 0), arrived)


def log_outcomes(
    session: Session, experiments: Iterable[ExperimentRecord], events: Sequence[SentEvent]
) -> None:
    """In the transaction that takes the events, which name no erased node. `node` is the source."""
    for experiment in experiments:
        end = experiment.stopped_at or math.inf
        if end + LATE_SECONDS < time.time():
            continue
        own = [each for each in events if each.request or experiment.created_at <= each.time <= end]
        if experiment.side:
            own = [each._replace(node=each.target, target=each.node) for each in own]
        if own:
            row = OutcomesRecord(graph_id=experiment.graph_id, experiment=experiment.id)
            _fill(row, own)
            session.add(row)


def file_outcomes(backends: Backends, graph: GraphRecord) -> None:
    """Moves all the graph's events that were in rows at the call into files."""
    query = select(OutcomesRecord.id, OutcomesRecord.experiment, OutcomesRecord.count)
    waiting = query.filter_by(graph_id=graph.id).order_by(OutcomesRecord.id).limit(_ROWS_AT_ONCE)
    with backends.db.read() as session:
        last = session.scalar(waiting.order_by(None).order_by(OutcomesRecord.id.desc()).limit(1))
    while last:
        with backends.db.read() as session:
            rows = session.execute(waiting.where(OutcomesRecord.id <= last)).all()
        if not rows:
            return
        own = [(id, count) for id, experiment, count in rows if experiment == rows[0].experiment]
        before = accumulate((count for _, count in own), initial=0)
        ids = [id for (id, _), total in zip(own, before, strict=False) if total < _EVENTS_AT_ONCE]
        # Each of these means that the rows have changed, so they are looked up again.
        with suppress(FilesChanged, Overtaken, NotFound):
            _file(backends, graph, rows[0].experiment, ids)


def erase_from_outcomes(session: Session, graph: GraphRecord, erased: Erased) -> None:
    """As erasure treats them in a file."""
    for row in session.scalars(select(OutcomesRecord).filter_by(graph_id=graph.id)).all():
        people, listed = sides_of(graph, session.get_one(ExperimentRecord, row.experiment))
        before = _unpacked(row.events)
        after = [
            each if erased.spares(listed, each.target) else each._replace(target=ANONYMOUS)
            for each in before
            if erased.spares(people, each.node)
        ]
        if after != before:
            _fill(row, after)


def _file(backends: Backends, graph: GraphRecord, id: str, rows: list[str]) -> None:
    is_chosen = OutcomesRecord.id.in_(rows)
    with open_writer(backends, graph) as writer:
        with backends.db.read() as session:
            experiment = session.get(ExperimentRecord, id)
            packed = session.scalars(select(OutcomesRecord.events).where(is_chosen)).all()
        if not experiment:
            return
        table = outcome_rows(graph, [event for each in packed for event in _unpacked(each)])
        with committing_logs(writer, experiment, {"outcomes": table}) as session:
            taken = delete(OutcomesRecord).where(is_chosen).returning(OutcomesRecord.id)
            if len(session.scalars(taken).all()) != len(packed):
                raise FilesChanged


def outcome_rows(graph: GraphRecord, events: Sequence[SentEvent]) -> pa.Table:
    def hashes(texts: Iterable[str]) -> np.ndarray:
        return hash_requests(graph, pa.chunked_array([list(texts)], pa.string()))

    columns = {name: [getattr(each, name) for each in events] for name in OUTCOMES.names[2:]}
    requests = hashes(each.request or "" for each in events)
    named = np.where([each.request is None for each in events], NO_REQUEST, requests)
    ids = hashes(each.identity for each in events)
    return pa.table({"id": ids, "request": named, **columns}, OUTCOMES)


def _fill(row: OutcomesRecord, events: Sequence[SentEvent]) -> None:
    row.count = len(events)
    row.events = orjson.dumps(list(map(tuple, events)))


def _unpacked(packed: bytes) -> list[SentEvent]:
    return list(map(SentEvent._make, orjson.loads(packed)))
