"""Make, list and revoke keys, for the routes and the command line alike."""

import secrets
import time

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.errors import Forbidden
from evenlink_app.keys.schemas import KeyRequest, KeySummary, NewKey
from evenlink_app.records.events import record_event
from evenlink_app.records.keys import Key, digest
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.keys import KeyRecord
from evenlink_app.tables.monitoring import MonitorRecord


def new_token() -> str:
    return f"evl_{secrets.token_urlsafe(32)}"


def create_key(backends: Backends, by: Key, request: KeyRequest) -> NewKey:
    if not by.covers(request.graphs):
        raise Forbidden("a key can only make keys for its own `graphs`", "graphs")
    token = new_token()
    fields = request.model_dump()
    with backends.db.write() as session:
        session.add(record := KeyRecord(digest=digest(token), **fields))
        session.flush()
        record_event(session, None, by.id, "created_key", id=record.id, **fields)
        return NewKey(**dict(summarise_key(session, record)), key=token)


def summarise_key(session: Session, record: KeyRecord) -> KeySummary:
    names = select(GraphRecord.name).order_by(GraphRecord.name)
    scheduled = names.where(GraphRecord.schedule["key"].as_string() == record.id)
    hooked = names.join(MonitorRecord).where(MonitorRecord.webhook["key"].as_string() == record.id)
    summary = KeySummary.model_validate(record, from_attributes=True)
    summary.schedules = list(session.scalars(scheduled))
    summary.webhooks = list(session.scalars(hooked))
    return summary


def valid_keys() -> Select[KeyRecord]:
    return select(KeyRecord).where(KeyRecord.revoked_at.is_(None))


def revoke_key(backends: Backends, by: Key, id: str) -> None:
    with backends.db.write() as session:
        record = session.scalar(valid_keys().where(KeyRecord.id == id).with_for_update())
        if not record or not by.covers(record.graphs):
            raise NotFound(f"there is no key with the id {id!r}")
        record.revoked_at = time.time()
        record_event(session, None, by.id, "revoked_key", id=id)


def first_admin_token(backends: Backends) -> str | None:
    """Make an admin key if none is set, and no earlier start made one."""
    if backends.settings.admin_key:
        return None
    token = new_token()
    row = {"id": "first", "digest": digest(token), "name": "first start", "scopes": ["admin"]}
    statement = backends.db.insert(KeyRecord).values(row).on_conflict_do_nothing()
    with backends.db.write() as session:
        return token if session.scalar(statement.returning(KeyRecord.id)) else None
