"""Deliver the alerts that wait. Each goes at least once, and always with the same id."""

import asyncio
import time
from datetime import UTC, datetime
from typing import NamedTuple

import orjson
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from evenlink.errors import InvalidInput
from evenlink_app.alerts import webhooks
from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.logs import log
from evenlink_app.records.keys import is_revoked
from evenlink_app.settings import Settings
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import AlertRecord, MonitorRecord

_AT_ONCE = 32
# The pauses and the three days are promised in docs/monitoring.md.
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 3600
_GIVE_UP_SECONDS = 3 * 86_400
_KEEP_SECONDS = 30 * 86_400


class _Delivery(NamedTuple):
    alert: AlertRecord
    graph: str
    webhook: Json


@every(1, "delivering alerts")
def deliver(backends: Backends) -> None:
    due = select(AlertRecord).where(AlertRecord.send_at <= time.time()).order_by(AlertRecord.id)
    with backends.db.read() as session:
        if not session.scalar(due.limit(1)):
            return
    with backends.db.write() as session:
        alerts = session.scalars(due.limit(_AT_ONCE).with_for_update(skip_locked=True)).all()
        claimed = [delivery for alert in alerts if (delivery := _claim(session, alert))]
    outcomes = asyncio.run(_send_all(backends.settings, claimed))
    with backends.db.write() as session:
        for (alert, graph, _), outcome in zip(claimed, outcomes, strict=True):
            # If another worker has tried since, its outcome stands.
            row = update(AlertRecord).filter_by(id=alert.id, attempts=alert.attempts)
            session.execute(row.values(_next_state(alert, outcome)))
            log("webhook", alert=alert.id, graph=graph, attempt=alert.attempts, outcome=outcome)


@every(3600, "forgetting old alerts")
def forget(backends: Backends) -> None:
    with backends.db.write() as session:
        session.execute(delete(AlertRecord).where(AlertRecord.at < time.time() - _KEEP_SECONDS))


def _claim(session: Session, alert: AlertRecord) -> _Delivery | None:
    """Counts an attempt, if the alert can be sent. If this worker dies, it falls due again."""
    query = select(GraphRecord.name, MonitorRecord.webhook).join(MonitorRecord)
    found = session.execute(query.where(GraphRecord.id == alert.graph_id)).first()
    alert.send_at = None
    if not found or not (webhook := found.webhook):
        alert.delivery = "the webhook was removed"
        return None
    if is_revoked(session, webhook["key"]):
        alert.delivery = "the key that set the webhook was revoked: set it again"
        log("webhook", alert=alert.id, graph=found.name, outcome=alert.delivery)
        return None
    alert.attempts += 1
    alert.send_at = time.time() + 2 * webhooks.TIMEOUT_SECONDS
    return _Delivery(alert, found.name, webhook)


async def _send_all(settings: Settings, deliveries: list[_Delivery]) -> list[str]:
    async def send(alert: AlertRecord, graph: str, webhook: Json) -> str:
        try:
            # The operator may have changed the list since the webhook was set.
            url = webhooks.allowed_url(settings, webhook["url"])
        except InvalidInput as error:
            return str(error)
        at = datetime.fromtimestamp(alert.at, UTC)
        body = orjson.dumps({"type": alert.type, "timestamp": at, "graph": graph} | alert.details)
        return await webhooks.send(url, webhook["secret"], alert.id, body)

    return await asyncio.gather(*(send(*delivery) for delivery in deliveries))


def _next_state(alert: AlertRecord, outcome: str) -> Json:
    if outcome == webhooks.DELIVERED:
        return {"delivery": outcome, "send_at": None}
    if time.time() > alert.at + _GIVE_UP_SECONDS:
        return {"delivery": f"given up: {outcome}", "send_at": None}
    pause = min(_FIRST_PAUSE_SECONDS * 2 ** (alert.attempts - 1), _LONGEST_PAUSE_SECONDS)
    return {"delivery": outcome, "send_at": time.time() + pause}
