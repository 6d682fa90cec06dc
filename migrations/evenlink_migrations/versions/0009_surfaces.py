"""Surfaces, with their counts and prices."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    graph = sa.ForeignKey("graphs.id", name="fk_surfaces_graph_id", ondelete="CASCADE")
    op.create_table(
        "surfaces",
        sa.Column("graph_id", sa.Text(), graph, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("lists", sa.BigInteger(), nullable=False),
        sa.Column("book", sa.JSON()),
        sa.Column("unmet", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("graph_id", "name", name="pk_surfaces"),
    )
