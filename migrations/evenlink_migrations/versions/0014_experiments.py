"""Experiments, their logs and outcomes, and the model that a surface keeps to."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("surfaces", sa.Column("model", sa.Text()))
    _create(
        "experiments",
        sa.Column("surface", sa.Text(), nullable=False),
        sa.Column("side", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("arms", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("stopped_at", sa.Double()),
        sa.Column("expires_at", sa.Double()),
        sa.Column("expired", sa.Boolean(), nullable=False),
        sa.Column("shipped", sa.Text()),
        sa.Column("replaced", sa.JSON()),
        sa.Column("analysis", sa.JSON()),
        sa.Column("analysed_at", sa.Double()),
        sa.Column("due_at", sa.Double()),
        sa.Column("alerted", sa.JSON(), nullable=False),
    )
    _create(
        "experiment_logs",
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("graph_revision", sa.BigInteger(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("experiment", sa.Text(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_experiment_logs_experiment", "experiment_logs", ["experiment"])
    _create(
        "outcomes",
        sa.Column("experiment", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("events", sa.LargeBinary(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # The planner's samples would outlast an erasure.
        op.execute("ALTER TABLE outcomes ALTER events SET STATISTICS 0")


def _create(table: str, *columns: sa.schema.SchemaItem) -> None:
    graph = sa.ForeignKey("graphs.id", name=f"fk_{table}_graph_id", ondelete="CASCADE")
    op.create_table(
        table,
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("graph_id", sa.Text(), graph, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
    )
    op.create_index(f"ix_{table}_graph_id", table, ["graph_id"])
