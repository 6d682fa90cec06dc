"""A monitor's alarms: one for each surface, attribute and measure that shows a disparity."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.audit import UNNAMED, Verdict
from evenlink_app.monitoring.schemas import Alarm
from evenlink_app.records.alerts import raise_alert
from evenlink_app.tables.events import EventRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import MonitorRecord, WindowRecord


def update_alarms(
    session: Session, graph: GraphRecord, monitor: MonitorRecord, window: WindowRecord, by: str
) -> None:
    """Follows the window's verdicts, and raises an alert if an alarm has begun or ended."""
    alarms = before = {Alarm(**each) for each in monitor.alarms}
    # A window can be audited again, but later ones still have the last word.
    later = select(WindowRecord).filter_by(graph_id=graph.id).where(WindowRecord.id > window.id)
    for each in window, *session.scalars(later.order_by(WindowRecord.id)):
        alarms = _after(each, alarms, monitor.settings.get("attributes") or [])
    if alarms == before and bool(alarms) == monitor.disparity:
        return
    listed = [each.model_dump() for each in sorted(alarms, key=str)]
    monitor.alarms = listed
    monitor.disparity = bool(alarms)
    about = {name: getattr(window, name) for name in ("audit", "since", "until")}
    verdict = "disparity" if alarms else "no_disparity_found"
    raise_alert(session, graph, by, "verdict_changed", verdict=verdict, alarms=listed, **about)


def resumed_monitor(session: Session, graph: GraphRecord) -> MonitorRecord:
    """A new monitor with the alarms that an earlier one left open, so that their end is sent."""
    turns = select(EventRecord.details).filter_by(graph_id=graph.id, action="verdict_changed")
    last = session.scalar(turns.order_by(EventRecord.id.desc()).limit(1)) or {}
    is_open = last.get("verdict") == "disparity"
    return MonitorRecord(graph_id=graph.id, disparity=is_open, alarms=last.get("alarms", []))


def is_decisive(window: WindowRecord) -> bool:
    return any(verdict != "insufficient_data" for verdict in _verdicts(window).values())


def _after(window: WindowRecord, alarms: set[Alarm], named: list[str]) -> set[Alarm]:
    """An alarm stays while it is undecided, and ends once it passes or is no longer measured."""
    if not is_decisive(window):
        return alarms
    verdicts = _verdicts(window)
    # Otherwise an upload without an attribute that the monitor names would end its alarms.
    lost = set(named) - {each.attribute for each in verdicts}
    undecided = {
        each
        for each in alarms
        if verdicts.get(each) == "insufficient_data" or each.attribute in lost
    }
    return undecided | {each for each, verdict in verdicts.items() if verdict == "disparity"}


def _verdicts(window: WindowRecord) -> dict[Alarm, Verdict]:
    surfaces = window.surfaces or {UNNAMED: {"attributes": window.attributes}}
    return {
        Alarm(surface=surface, attribute=attribute, measure=measure): verdict
        for surface, shown in surfaces.items()
        for attribute, evenness in shown["attributes"].items()
        for measure, verdict in evenness["verdicts"].items()
    }
