"""Audit one window of the series, and raise an alert if the verdict has turned."""

import time
from copy import deepcopy

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from evenlink.audit import UNNAMED, NoImpressions, narrow_limits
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
            # Otherwise an upload without an attribute would end the alarm about it.
            each["verdict"] = "insufficient_data"
    return record, found | {"lists": audit.scope.lists, "notes": notes}


def _update_alarm(session: Session, graph: GraphRecord, window: WindowRecord) -> None:
    """The alarm follows the latest window in which some surface has a clear verdict.

    A surface stays in it while it is undecided, and leaves once it passes or shows no lists.
    """
    monitor = session.get(MonitorRecord, graph.id)
    verdicts = {name: each["verdict"] for name, each in window.surfaces.items()}
    verdicts = verdicts or {UNNAMED: window.verdict}
    if not monitor or set(verdicts.values()).isdisjoint(_CLEAR_VERDICTS):
        return
    later_verdict = exists().where(
        WindowRecord.graph_id == graph.id,
        WindowRecord.id > window.id,
        WindowRecord.verdict.in_(_CLEAR_VERDICTS),
    )
    if session.scalar(select(later_verdict)):
        return
    if window.verdict in _CLEAR_VERDICTS:
        monitor.judged_at = time.time()
    uneven = sorted(
        name
        for name, verdict in verdicts.items()
        if verdict == "disparity" or (verdict == "insufficient_data" and name in monitor.uneven)
    )
    if uneven != monitor.uneven:
        monitor.uneven = uneven
        monitor.disparity = bool(uneven)
        about = {name: getattr(window, name) for name in ("audit", "since", "until")}
        about |= {"verdict": "disparity" if uneven else "no_disparity_found", "surfaces": uneven}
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
