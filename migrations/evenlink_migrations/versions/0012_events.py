"""The log has a row for each event of a pair. An older row stands for the whole pair."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    with op.batch_alter_table("changes") as changes:
        changes.add_column(sa.Column("time", sa.Text(), nullable=False, server_default=""))
        changes.drop_constraint("pk_changes", type_="primary")
        key = ["graph_id", "kind", "side", "node", "other", "time"]
        changes.create_primary_key("pk_changes", key)
