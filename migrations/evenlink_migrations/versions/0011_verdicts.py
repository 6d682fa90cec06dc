"""A window has a verdict for each surface, and an alarm says what it is about."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_UNEVEN_WINDOWS = sa.text(
    "SELECT graph_id, attributes FROM windows JOIN monitors USING (graph_id)"
    " WHERE disparity AND verdict = 'disparity' ORDER BY id"
).columns(attributes=sa.JSON)
_SET_ALARMS = sa.text("UPDATE monitors SET alarms = :alarms WHERE graph_id = :graph_id").bindparams(
    sa.bindparam("alarms", type_=sa.JSON)
)


def upgrade() -> None:
    for table, name, default in ("windows", "surfaces", "'{}'"), ("monitors", "alarms", "'[]'"):
        column = sa.Column(name, sa.JSON(), nullable=False, server_default=sa.text(default))
        op.add_column(table, column)
    connection = op.get_bind()
    latest = {row.graph_id: row.attributes for row in connection.execute(_UNEVEN_WINDOWS)}
    for graph_id, attributes in latest.items():
        alarms = [
            {"surface": "(unnamed)", "attribute": attribute, "measure": measure}
            for attribute, evenness in attributes.items()
            for measure, verdict in evenness["verdicts"].items()
            if verdict == "disparity"
        ]
        connection.execute(_SET_ALARMS, {"alarms": alarms, "graph_id": graph_id})
