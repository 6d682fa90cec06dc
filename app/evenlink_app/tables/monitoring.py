"""Impressions, monitors, their windows, and alerts."""

from sqlalchemy import func, select
from sqlalchemy.orm import Mapped, column_property, mapped_column

from evenlink_app.tables.base import Counter, GraphId, GraphKey, Id, Json, Now, Product, Record
from evenlink_app.tables.jobs import JobRecord

WAITING = "waiting"
"""The verdict of a window until an audit of it succeeds."""


class ImpressionsRecord(Product):
    """One file of impressions. `created_at` is when its oldest row arrived."""

    __tablename__ = "impressions"
    rows: Mapped[int]
    first: Mapped[float]
    last: Mapped[float]
    """The times of its earliest and latest impressions."""
    expires_at: Mapped[float] = mapped_column(index=True)


class MonitorRecord(Record):
    """Change it only with its graph's row locked."""

    __tablename__ = "monitors"
    graph_id: Mapped[GraphKey]
    settings: Mapped[Json]
    webhook: Mapped[Json | None]
    """Its `url`, its `secret`, and the `key` that set it."""
    due_at: Mapped[float]
    disparity: Mapped[bool] = mapped_column(default=False)
    """Whether an alarm is open."""
    alarms: Mapped[list[Json]] = mapped_column(default=list)
    """The `surface`, `attribute` and `measure` of each."""
    judged_at: Mapped[Now]
    """When a window last had enough data."""


class WindowRecord(Record):
    """One entry of a monitor's series, from when its first audit is queued.

    Change it only with its graph's row locked.
    """

    __tablename__ = "windows"
    id: Mapped[Id]
    graph_id: Mapped[GraphId]
    since: Mapped[float]
    until: Mapped[float]
    job: Mapped[str] = mapped_column(index=True)
    """The job of its latest audit."""
    outdated: Mapped[bool] = mapped_column(index=True)
    """Whether it has gained impressions since that job was queued."""
    error: Mapped[str | None] = column_property(
        select(func.coalesce(JobRecord.error, JobRecord.status))
        .where(JobRecord.id == job, JobRecord.status.in_(["failed", "cancelled"]))
        .correlate_except(JobRecord)
        .scalar_subquery()
    )
    """Why that job gave no result. It is read from the job, so no way to fail can miss it."""
    lists: Mapped[Counter]
    verdict: Mapped[str] = mapped_column(default=WAITING)
    audit: Mapped[str | None]
    attributes: Mapped[Json] = mapped_column(default=dict)
    surfaces: Mapped[Json] = mapped_column(default=dict)
    notes: Mapped[list[str]] = mapped_column(default=list)
    """What was left out. They name no node or group."""


class AlertRecord(Record):
    """It holds no node id or group.

    It has no foreign key, which would lock the graph's row after that of a failing job.
    """

    __tablename__ = "alerts"
    id: Mapped[Id]
    graph_id: Mapped[str] = mapped_column(index=True)
    type: Mapped[str]
    at: Mapped[Now]
    details: Mapped[Json]
    attempts: Mapped[Counter]
    send_at: Mapped[float | None] = mapped_column(index=True)
    """When the webhook is next tried. None once there is nothing left to try."""
    delivery: Mapped[str]
    """What became of the last attempt."""
