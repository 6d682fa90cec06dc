"""Routes for a graph's monitor. Workers audit the windows that fall due."""

import math
import time

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from evenlink.audit import check_limits
from evenlink.errors import InvalidInput, NotFound
from evenlink.model.policy import Policy
from evenlink_app.alerts.webhooks import allowed_url, new_secret
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, page
from evenlink_app.impressions.recording import RECORDER
from evenlink_app.monitoring.alarms import resumed_monitor
from evenlink_app.monitoring.schemas import Alarm, AuditedWindow, Monitor, MonitorState
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.keys import Key, is_revoked
from evenlink_app.records.policies import policy_in_force, stated_policy
from evenlink_app.records.surfaces import no_such_surface
from evenlink_app.tables.base import Json
from evenlink_app.tables.monitoring import WAITING, ImpressionsRecord, MonitorRecord, WindowRecord

routes = router("Monitoring", GRAPH)
_STORAGE_SETTINGS = {"record", "keep_seconds"}


@routes.put("/monitor", openapi_extra=needs("write sensitive"))
def set_monitor(call: Call, name: GraphName, body: Monitor) -> MonitorState:
    """The first window is audited at once."""
    if "webhook" in body.model_fields_set:
        call.key.require("admin", "`webhook`")
    if body.webhook is not None:
        allowed_url(call.backends.settings, body.webhook)
    with call.replica.current(name) as cached:
        if body.surface and body.surface not in cached.surfaces:
            raise no_such_surface(body.surface)
        side = body.side or (cached.surfaces[body.surface].options.side if body.surface else None)
        with call.backends.db.read() as session:
            policy = policy_in_force(session, cached.contents.record, cached.contents.graph)
        side = side or body.under(policy, cached.contents.graph).side
        check_limits(body.model_copy(update={"side": side}), cached.contents.graph)
        stated = stated_policy(cached.contents.record) or Policy()
    settings = _settings(body, _followed(policy), _followed(stated))
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        monitor = session.get(MonitorRecord, graph.id) or resumed_monitor(session, graph)
        if _audit_settings(monitor.settings or {}) != _audit_settings(settings):
            monitor.due_at = time.time()
        monitor.settings = settings
        if "webhook" in body.model_fields_set:
            monitor.webhook = _webhook(body.webhook, call.key, monitor.webhook)
        if "keep_seconds" in body.model_fields_set:
            expiry = ImpressionsRecord.created_at + body.keep_seconds
            stored = update(ImpressionsRecord).filter_by(graph_id=graph.id)
            session.execute(stored.values(expires_at=expiry))
        session.add(monitor)
        record_event(session, graph, call.key.id, "set_monitor", record=body.record)
        state = _state(session, call.key, monitor, policy)
    RECORDER.follow(call.backends)
    return state


@routes.get("/monitor", openapi_extra=needs("sensitive"))
def get_monitor(call: Call, name: GraphName) -> MonitorState:
    with call.replica.current(name) as cached:
        contents = cached.contents
    with call.backends.db.read() as session:
        if not (monitor := session.get(MonitorRecord, contents.record.id)):
            raise NotFound("the graph has no monitor: set one with PUT")
        policy = policy_in_force(session, contents.record, contents.graph)
        return _state(session, call.key, monitor, policy)


@routes.delete("/monitor", status_code=204, openapi_extra=needs("write sensitive"))
def delete_monitor(call: Call, name: GraphName) -> None:
    """Its series, its alarms and the impressions stay. With a webhook, this needs `admin`."""
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        if monitor := session.get(MonitorRecord, graph.id):
            if monitor.webhook:
                call.key.require("admin", "deleting a monitor that has a webhook")
            session.delete(monitor)
            record_event(session, graph, call.key.id, "deleted_monitor")
    RECORDER.follow(call.backends)


@routes.get("/monitor/windows", openapi_extra=needs("sensitive"))
def list_windows(call: Call, name: GraphName, paging: Paging) -> Page[AuditedWindow]:
    """The series: the last 1,000 windows that were audited."""
    with call.backends.db.read() as session:
        series = _series(find_graph(session, name).id)
        return page(session, series, WindowRecord.id, paging, AuditedWindow.of)


def _series(graph_id: str) -> Select[WindowRecord]:
    has_ended = (WindowRecord.verdict != WAITING) | WindowRecord.error.is_not(None)
    return select(WindowRecord).filter_by(graph_id=graph_id).where(has_ended)


def _followed(policy: Policy) -> Json:
    """The settings that a monitor takes from the policy."""
    return dict(policy.limits) | {"shares": policy.shares or "members"}


def _settings(body: Monitor, followed: Json, stated: Json) -> Json:
    """What is stored of the request, with the defaults that depend on other fields filled in.

    A setting that only repeats the policy's is not, so that an answer can be sent back as it is.
    Shares that repeat the live model's are, since they must outlast it.
    """
    window_seconds = body.window_seconds or body.every_seconds
    needed = window_seconds + body.delay_seconds
    keep_seconds = body.keep_seconds
    if "keep_seconds" not in body.model_fields_set:
        keep_seconds = max(keep_seconds, needed + body.every_seconds)
    elif keep_seconds < needed:
        raise InvalidInput(
            "impressions would expire before their window is audited: raise `keep_seconds` to at "
            f"least {math.ceil(needed)}, or shorten the window or its delay",
            "keep_seconds",
        )
    given = body.model_dump(exclude_unset=True)
    repeated = [
        name
        for name in followed
        if name not in given or given[name] == followed[name] == stated[name]
    ]
    settings = body.model_dump(mode="json", exclude={"webhook", *repeated})
    return settings | {"window_seconds": window_seconds, "keep_seconds": keep_seconds}


def _audit_settings(settings: Json) -> Json:
    """The settings that decide windows and verdicts. A change to one starts a window at once."""
    given = {name: value for name, value in settings.items() if value is not None}
    return {name: value for name, value in given.items() if name not in _STORAGE_SETTINGS}


def _webhook(url: str | None, key: Key, former: Json | None) -> Json | None:
    if url is None:
        return None
    secret = former["secret"] if former and former["url"] == url else new_secret()
    return {"url": url, "secret": secret, "key": key.id}


def _state(session: Session, key: Key, monitor: MonitorRecord, policy: Policy) -> MonitorState:
    window = session.scalar(_series(monitor.graph_id).order_by(WindowRecord.id.desc()).limit(1))
    last = AuditedWindow.of(window) if window else None
    webhook = monitor.webhook if monitor.webhook and key.has("admin") else {}
    return MonitorState(
        **_followed(policy) | monitor.settings,
        overrides=policy.overridden_by(monitor.settings),
        webhook=webhook.get("url"),
        webhook_secret=webhook.get("secret"),
        webhook_stopped=bool(monitor.webhook and is_revoked(session, monitor.webhook["key"])),
        due_at=monitor.due_at,
        verdict=last.verdict if last else None,
        audit=last.audit if last else None,
        disparity=monitor.disparity,
        alarms=[Alarm(**each) for each in monitor.alarms],
    )
