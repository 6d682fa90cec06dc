"""Jobs."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import Counter, GraphId, Id, Json, Now, Record


class JobRecord(Record):
    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_turn", "key_id", "started_at"),)
    id: Mapped[Id]
    graph_id: Mapped[GraphId]
    key_id: Mapped[str]
    kind: Mapped[str]
    params: Mapped[Json | None] = mapped_column(deferred=True)
    """May hold node ids, so it is cleared when the job ends."""
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default="waiting for a worker")
    result: Mapped[str | None]
    outcome: Mapped[Json] = mapped_column(default=dict)
    error: Mapped[str | None]
    attempt: Mapped[Counter]
    deaths: Mapped[Counter]
    lease_id: Mapped[str | None]
    """That of its latest attempt."""
    not_before: Mapped[float] = mapped_column(default=0.0)
    """The end of a pause between attempts."""
    created_at: Mapped[Now]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
