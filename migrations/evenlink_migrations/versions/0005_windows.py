"""A monitor's window has a row from when its audit is queued, and can be audited again."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ACTIVE_AUDITS = sa.text(
    "SELECT id, graph_id, params FROM jobs"
    " WHERE kind = 'monitor' AND status IN ('queued', 'running')"
).columns(params=sa.JSON)
_ADD_WINDOW = sa.text(
    "INSERT INTO windows (id, graph_id, since, until, lists, verdict, attributes)"
    " VALUES (:id, :graph_id, :since, :until, 0, 'waiting', '{}')"
)


def upgrade() -> None:
    connection = op.get_bind()
    for id, graph_id, params in connection.execute(_ACTIVE_AUDITS).all():
        span = params["request"]["impressions"]
        connection.execute(_ADD_WINDOW, {"id": id, "graph_id": graph_id} | span)
    for name, kind, default in (
        ("job", sa.Text(), sa.text("''")),
        ("outdated", sa.Boolean(), sa.false()),
        ("notes", sa.JSON(), sa.text("'[]'")),
    ):
        op.add_column("windows", sa.Column(name, kind, nullable=False, server_default=default))
    op.execute("UPDATE windows SET job = id")
    for column in "job", "outdated":
        op.create_index(op.f(f"ix_windows_{column}"), "windows", [column])
