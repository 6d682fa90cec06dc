"""The log of small changes."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import GraphKey, Key, Record


class ChangeRecord(Record):
    """The log over a graph's files: the latest `evenlink.graph.live.Change` to each fact."""

    __tablename__ = "changes"
    __table_args__ = (Index("ix_changes_sequence", "graph_id", "sequence"),)
    graph_id: Mapped[GraphKey]
    kind: Mapped[Key]
    side: Mapped[int] = mapped_column(primary_key=True)
    node: Mapped[Key]
    other: Mapped[Key]
    time: Mapped[str] = mapped_column(primary_key=True, server_default="")
    value: Mapped[str | None]
    sequence: Mapped[int]
