"""Surfaces, and what their caps remember."""

from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import Counter, GraphKey, Json, Key, Record


class SurfaceRecord(Record):
    """Change it only with its graph's row locked. A built-in one has no row until it is used."""

    __tablename__ = "surfaces"
    graph_id: Mapped[GraphKey]
    name: Mapped[Key]
    id: Mapped[str] = mapped_column(default="")
    """Tells it from a deleted one of the same name. It is empty for a built-in one."""
    model: Mapped[str | None]
    """The one that it keeps to. None follows the live one."""
    options: Mapped[Json] = mapped_column(default=dict)
    """Its pins name nodes, and its stated shares name groups."""
    lists: Mapped[Counter]
    """The count in `book`, by which a process sees that another has written."""
    book: Mapped[Json | None]
    """Its counts and prices. It names groups, and no node."""
    unmet: Mapped[list[Json]] = mapped_column(default=list)
    """The `attribute` and `measure` of each target that an open alert is about."""
    shown_bytes: Mapped[int] = mapped_column(server_default="0", default=0)
    """The size of all lists that were ever stored for its cap. It only grows."""


class ShowingsRecord(Record):
    """A page of the lists that a cap remembers. Change it only with its graph's row locked."""

    __tablename__ = "showings"
    graph_id: Mapped[GraphKey]
    surface: Mapped[Key]
    position: Mapped[int] = mapped_column(primary_key=True)
    """Its surface's `shown_bytes` when it last grew."""
    count: Mapped[int]
    oldest: Mapped[float]
    newest: Mapped[float]
    """The times of its lists."""
    lists: Mapped[bytes]
    """Each `Showing` as JSON, compressed. They name nodes."""
