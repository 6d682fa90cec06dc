"""What surfaces' caps remember."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "surfaces", sa.Column("shown_bytes", sa.BigInteger(), nullable=False, server_default="0")
    )
    graph = sa.ForeignKey("graphs.id", name="fk_showings_graph_id", ondelete="CASCADE")
    op.create_table(
        "showings",
        sa.Column("graph_id", sa.Text(), graph, nullable=False),
        sa.Column("surface", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("oldest", sa.Double(), nullable=False),
        sa.Column("newest", sa.Double(), nullable=False),
        sa.Column("lists", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("graph_id", "surface", "position", name="pk_showings"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # The planner's samples would outlast an erasure.
        op.execute("ALTER TABLE showings ALTER lists SET STATISTICS 0")
