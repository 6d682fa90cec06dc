"""Raise an alert: an event, a log line, a row for the gauges, and a webhook that waits to go."""

import time
from typing import Literal

from sqlalchemy import event, select
from sqlalchemy.orm import Session

from evenlink_app.logs import log
from evenlink_app.records.events import record_event
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import AlertRecord, MonitorRecord

Action = Literal[
    "verdict_changed",
    "gate_failed",
    "job_failed",
    "erasure_stalled",
    "target_unmet",
    "target_met",
    "experiment_worse",
    "experiment_sizes_off",
]
_TYPES: dict[Action, str] = {
    "verdict_changed": "verdict.changed",
    "gate_failed": "gate.failed",
    "job_failed": "job.failed",
    "erasure_stalled": "job.failed",
    "target_unmet": "target.unmet",
    "target_met": "target.met",
    "experiment_worse": "experiment.worse",
    "experiment_sizes_off": "experiment.sizes_off",
}


def raise_alert(
    session: Session, graph: GraphRecord | None, key_id: str, action: Action, **details: object
) -> None:
    """In the transaction that makes it true. `details` may hold no node id or group."""
    record_event(session, graph, key_id, action, **details)
    if not graph:
        return
    webhook = session.scalar(select(MonitorRecord.webhook).filter_by(graph_id=graph.id))
    session.add(
        AlertRecord(
            graph_id=graph.id,
            type=_TYPES[action],
            details=details,
            send_at=time.time() if webhook else None,
            delivery="waiting" if webhook else "no webhook",
        )
    )
    line = {"type": _TYPES[action], "graph": graph.name, "details": details}
    event.listen(session, "after_commit", lambda _: log("alert", None, **line), once=True)
