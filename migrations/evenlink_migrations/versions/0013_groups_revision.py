"""A graph knows when its groups last changed, so that earlier audits can be marked as stale."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    column = sa.Column("groups_revision", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("graphs", column)
    # Nothing recorded what an earlier change was to, so any of them may have been to the groups.
    op.execute("UPDATE graphs SET groups_revision = revision")
