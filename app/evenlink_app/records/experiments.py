"""Find a graph's experiments."""

import time
from collections.abc import Sequence

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from evenlink.errors import Conflict, NotFound
from evenlink_app.tables.experiments import ExperimentRecord
from evenlink_app.tables.graphs import GraphRecord

LATE_SECONDS = 7 * 86_400
"""For this long after an experiment has stopped, events from its time may still arrive."""


def find_experiment(session: Session, graph: GraphRecord, id: str) -> ExperimentRecord:
    record = session.get(ExperimentRecord, id)
    if not record or record.graph_id != graph.id:
        raise NotFound(f"{id!r} is not among the experiments of this graph")
    return record


def open_experiments(session: Session, graph: GraphRecord) -> Sequence[ExperimentRecord]:
    """Those that run, and those that still take late events."""
    stopped_at = ExperimentRecord.stopped_at
    is_open = or_(stopped_at.is_(None), stopped_at > time.time() - LATE_SECONDS)
    query = select(ExperimentRecord).filter_by(graph_id=graph.id, expired=False)
    return session.scalars(query.where(is_open)).all()


def require_no_experiment(session: Session, graph: GraphRecord, surface: str) -> None:
    running = select(ExperimentRecord.id).filter_by(graph_id=graph.id, stopped_at=None)
    if id := session.scalar(running.filter_by(surface=surface)):
        raise Conflict(
            f"an experiment is running on this surface: end it first, with "
            f"POST …/experiments/{id}/stop",
            "surface",
        )


def sides_of(graph: GraphRecord, experiment: ExperimentRecord) -> list[int]:
    """The side of its people, and that of the nodes in their lists."""
    return [experiment.side, len(graph.node_tables) - 1 - experiment.side]
