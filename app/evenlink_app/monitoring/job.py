"""Audit one window of the series, and raise an alert if the verdict has turned."""

import time

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from evenlink.audit import NoImpressions, narrow_limits
from evenlink_app.audits.job import make_audit
from evenlink_app.audits.schemas import AuditRequest
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind
from evenlink_app.records.alerts import raise_alert
from evenlink_app.tables.audits import AuditRecord
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.monitoring import MonitorRecord, WindowRecord

MONITOR = "monitor"
"""The kind of job, and what stands for a key in its events."""
_LONGEST_SERIES = 1000
_CLEAR_VERDICTS = "disparity", "no_disparity_found"


@job_kind(MONITOR, AuditRequest)
def audit_window(attempt: Attempt, request: AuditRequest) -> None:
    record, found = _audit(attempt, request)
    with attempt.finishing() as (session, graph, job):
        window = session.scalars(select(WindowRecord).filter_by(job=job.id)).one()
        unused = _delete_audit(session, window)
        if record:
            # Alerts name a window's audit, so a second audit takes the id of the first.
            record.id = window.audit or record.id
            session.add(record)
        window.audit = job.result = record.id if record else None
        for name, value in found.items():
            setattr(window, name, value)
        _update_alarm(session, graph, window)
        unused += _shorten_series(session, graph)
    attempt.backends.storage.discard(unused)


def _audit(attempt: Attempt, request: AuditRequest) -> tuple[AuditRecord | None, Json]:
    """Judges what can be judged. Gives the audit, if there is one, and the window's fields."""
    narrowed, notes = narrow_limits(request, attempt.contents().graph)
    unjudged = {"lists": 0, "verdict": "insufficient_data", "attributes": {}, "notes": notes}
    if narrowed.attributes == []:
        return None, unjudged
    try:
        record, audit = make_audit(attempt, narrowed)
    except NoImpressions as error:
        return None, unjudged | {"notes": [*notes, f"Nothing was judged, since {error}."]}
    if places := audit.scope.skipped.get("places"):
        notes.append(f"Places left out, for an unknown node or the list's own: {places:,}.")
    verdict = audit.verdict
    if verdict == "no_disparity_found" and narrowed.attributes != request.attributes:
        # Otherwise an upload without an attribute would end the alarm about it.
        verdict = "insufficient_data"
    attributes = record.facts["attributes"]
    return record, Json(
        lists=audit.scope.lists, verdict=verdict, attributes=attributes, notes=notes
    )


def _update_alarm(session: Session, graph: GraphRecord, window: WindowRecord) -> None:
    """The alarm follows the latest window that has a clear verdict."""
    monitor = session.get(MonitorRecord, graph.id)
    if not monitor or window.verdict not in _CLEAR_VERDICTS:
        return
    later_verdict = exists().where(
        WindowRecord.graph_id == graph.id,
        WindowRecord.id > window.id,
        WindowRecord.verdict.in_(_CLEAR_VERDICTS),
    )
    if session.scalar(select(later_verdict)):
        return
    monitor.judged_at = time.time()
    if monitor.disparity != (window.verdict == "disparity"):
        monitor.disparity = not monitor.disparity
        about = {name: getattr(window, name) for name in ("verdict", "audit", "since", "until")}
        raise_alert(session, graph, MONITOR, "verdict_changed", **about)


def _shorten_series(session: Session, graph: GraphRecord) -> list[str]:
    """Deletes the oldest windows, with their jobs and audits. Gives the audits' paths."""
    query = select(WindowRecord).filter_by(graph_id=graph.id).order_by(WindowRecord.id.desc())
    paths = []
    for window in session.scalars(query.offset(_LONGEST_SERIES)).all():
        paths += _delete_audit(session, window)
        session.execute(delete(JobRecord).filter_by(id=window.job))
        session.delete(window)
    return paths


def _delete_audit(session: Session, window: WindowRecord) -> list[str]:
    """Gives the path of the window's audit, if it had one, to discard after the commit."""
    query = delete(AuditRecord).filter_by(id=window.audit).returning(AuditRecord.path)
    return list(session.scalars(query))
