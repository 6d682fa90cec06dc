"""Finish the deletion of a graph whose request was cut short."""

import time

from sqlalchemy import select

from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.tables.events import EventRecord

_RECENT_SECONDS = 3600


@every(600, "scrubbing deleted graphs")
def scrub_after_deletions(backends: Backends) -> None:
    """The request scrubs too, but it may be killed first, or be held up by a reader."""
    recent = EventRecord.at > time.time() - _RECENT_SECONDS
    deletions = select(EventRecord.id).filter_by(action="deleted_graph").where(recent)
    with backends.db.read() as session:
        is_due = session.scalar(deletions.limit(1)) is not None
    if is_due:
        backends.db.scrub()
