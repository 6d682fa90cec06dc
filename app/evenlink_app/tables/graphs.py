"""Graphs."""

from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import Counter, Id, Json, Key, Now, Record


class GraphRecord(Record):
    __tablename__ = "graphs"
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    created_at: Mapped[Now]
    revision: Mapped[int] = mapped_column(default=1)
    """Counts the changes to edges, attributes and catalogues."""
    groups_revision: Mapped[Counter]
    """The last revision that replaced the attributes, or changed the group of a linked node."""
    version: Mapped[Counter]
    """Counts all that a replica must follow."""
    epoch: Mapped[Counter]
    """Counts the times that the files or the log were rewritten, so that a replica must reload."""
    erasure_count: Mapped[Counter]
    """Counts the erasures that were asked for. A bundle's path has the count its writer saw."""
    erasures_applied: Mapped[Counter]
    """How many of those are gone from every bundle that a row points to."""
    edges_path: Mapped[str]
    node_tables: Mapped[list[Json]]
    """For each side, its attribute file's `path` and labelling `rules`, or nothing."""
    catalog_paths: Mapped[Json] = mapped_column(default=dict)
    """The file of each side that has a catalogue, by the side's number as text."""
    log_head: Mapped[Counter]
    log_base: Mapped[Counter]
    """The log's head when the edges file was last replaced, or a job was queued to."""
    upload: Mapped[Json]
    summary: Mapped[Json | None]
    """Counts as of the revision that it names, kept so that a listing loads no graph."""
    live_model: Mapped[str | None]
    live_scoring: Mapped[Json] = mapped_column(default=dict)
    formerly_live: Mapped[list[Json]] = mapped_column(default=list)
    policy: Mapped[Json | None]
    """Its stated shares name groups."""
    policy_changes: Mapped[Counter]
    """Counts those that bear on a verdict."""
    erasure_key: Mapped[str]
    schedule: Mapped[Json | None]
    schedule_due: Mapped[float | None]
    schedule_revision: Mapped[Counter]
    """The revision that the schedule last trained on."""


class DeletedGraphRecord(Record):
    """A later graph of the same name counts on from here, so that no old tag can match it."""

    __tablename__ = "deleted_graphs"
    name: Mapped[Key]
    revision: Mapped[int]
