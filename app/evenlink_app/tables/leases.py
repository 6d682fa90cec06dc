"""Leases."""

from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import Id, Record


class LeaseRecord(Record):
    """Says that some process is still at work on a graph. `records/leases.py` has the rules.

    It has no foreign key, which would lock the graph's row after that of a job being claimed.
    """

    __tablename__ = "leases"
    id: Mapped[Id]
    graph_id: Mapped[str] = mapped_column(index=True)
    held_until: Mapped[float]
    erasure_count: Mapped[int | None]
    """Set while its holder writes files. Erasures past this count wait for it."""
    log_head: Mapped[int | None]
    """Set while an upload arrives. The log's rows past this one must stay."""
