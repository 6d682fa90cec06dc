"""Audit one window of the series, and let the alarms follow it."""

import time
from copy import deepcopy

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from evenlink.audit import NoImpressions, narrow_limits
from evenlink_app.audits.job import make_audit
from evenlink_app.audits.schemas import AuditRequest
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind
from evenlink_app.monitoring.alarms import is_decisive, update_alarms
from evenlink_app.tables.audits import AuditRecord
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.monitoring import MonitorRecord, WindowRecord

MONITOR = "monitor"
"""The kind of job, and what stands for a key in its events."""
_LONGEST_SERIES = 1000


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
        if (monitor := session.get(MonitorRecord, graph.id)) and is_decisive(window):
            update_alarms(session, graph, monitor, window, MONITOR)
            if window.verdict != "insufficient_data":
                monitor.judged_at = time.time()
        unused += _shorten_series(session, graph)
    attempt.backends.storage.discard(unused)


def _audit(attempt: Attempt, request: AuditRequest) -> tuple[AuditRecord | None, Json]:
    """Judges what can be judged. Gives the audit, if there is one, and the window's fields."""
    narrowed, notes = narrow_limits(request, attempt.contents().graph)
    unjudged = Json(lists=0, verdict="insufficient_data", attributes={}, surfaces={}, notes=notes)
    if narrowed.attributes == []:
        return None, unjudged
    try:
        record, audit = make_audit(attempt, narrowed)
    except NoImpressions as error:
        return None, unjudged | {"notes": [*notes, f"Nothing was judged, since {error}."]}
    if places := audit.scope.skipped.get("places"):
        notes.append(f"Places left out, for an unknown node or the list's own: {places:,}.")
    if few := [name for name, each in audit.surfaces.items() if each.too_few]:
        notes.append(f"Surfaces with too few lists to decide: {', '.join(few)}.")
    found = {name: deepcopy(record.facts[name]) for name in ("verdict", "attributes", "surfaces")}
    for each in found, *found["surfaces"].values():
        if each["verdict"] == "no_disparity_found" and narrowed.attributes != request.attributes:
            # The attribute that has gone may be the uneven one.
            each["verdict"] = "insufficient_data"
    return record, found | {"lists": audit.scope.lists, "notes": notes}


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
