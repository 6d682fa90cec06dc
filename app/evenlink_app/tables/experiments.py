"""Experiments, the files of what their people were shown and did, and events that await a file."""

from sqlalchemy.orm import Mapped, mapped_column

from evenlink_app.tables.base import GraphId, Id, Json, Now, Product, Record


class ExperimentRecord(Record):
    """Change it only with its graph's row locked."""

    __tablename__ = "experiments"
    id: Mapped[Id]
    graph_id: Mapped[GraphId]
    surface: Mapped[str]
    side: Mapped[int]
    """Whose lists it is about."""
    key: Mapped[str | None]
    """It deals people out. It goes when the experiment stops, since it gives each one's arm."""
    settings: Mapped[Json]
    """Its `metric`, `margin` and `keep_seconds`."""
    arms: Mapped[list[Json]]
    """Each one's `name`, `share`, `outside`, `model` and the `options` that it changes."""
    created_at: Mapped[Now]
    stopped_at: Mapped[float | None]
    expires_at: Mapped[float | None]
    """Once it has stopped: when all that names its people is deleted."""
    expired: Mapped[bool] = mapped_column(default=False)
    shipped: Mapped[str | None]
    replaced: Mapped[Json | None]
    """The surface's `model` and `options` before an arm was shipped, until they are put back."""
    analysis: Mapped[Json | None] = mapped_column(deferred=True)
    """It names groups, and no node."""
    analysed_at: Mapped[float | None]
    due_at: Mapped[float | None]
    """When it is next analysed."""
    alerted: Mapped[list[Json]] = mapped_column(default=list)
    """The details of each alert that it has raised, so that none comes twice."""


class ExperimentLogRecord(Product):
    """One file of an experiment's lists, of their places or of its outcomes."""

    __tablename__ = "experiment_logs"
    experiment: Mapped[str] = mapped_column(index=True)
    rows: Mapped[int]


class OutcomesRecord(Record):
    """Events that were acknowledged together. Change it only with its graph's row locked."""

    __tablename__ = "outcomes"
    id: Mapped[Id]
    graph_id: Mapped[GraphId]
    experiment: Mapped[str]
    count: Mapped[int]
    events: Mapped[bytes]
    """Each `SentEvent` as JSON. They name nodes."""
