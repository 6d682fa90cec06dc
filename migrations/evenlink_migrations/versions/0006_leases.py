"""One table of leases for jobs, writers and uploads, and columns with the names that they go by.

No lease is carried over, since every old process is stopped before an upgrade. A job that was
running has none, so a worker starts it again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("graph_id", sa.Text(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("erasure_count", sa.BigInteger()),
        sa.Column("log_head", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_leases")),
    )
    op.create_index(op.f("ix_leases_graph_id"), "leases", ["graph_id"])
    op.drop_table("writers")
    op.add_column("jobs", sa.Column("lease_id", sa.Text()))
    op.execute("UPDATE jobs SET held_until = 0")
    # These alter the tables in place. To copy `graphs`, as Alembic's batches do on SQLite, would
    # delete every row that refers to it.
    op.drop_column("graphs", "uploads")
    op.alter_column("graphs", "fence", new_column_name="erasure_count")
    op.alter_column("graphs", "rosters", new_column_name="node_tables")
    op.alter_column("jobs", "held_until", new_column_name="not_before")
