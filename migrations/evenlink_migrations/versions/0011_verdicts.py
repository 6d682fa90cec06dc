"""A window has a verdict for each surface, and an alarm says which surfaces it is about."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table, name, default in ("windows", "surfaces", "'{}'"), ("monitors", "uneven", "'[]'"):
        column = sa.Column(name, sa.JSON(), nullable=False, server_default=sa.text(default))
        op.add_column(table, column)
    op.execute("""UPDATE monitors SET uneven = '["(unnamed)"]' WHERE disparity""")
