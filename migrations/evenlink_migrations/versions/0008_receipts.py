"""Receipts gain a reference, and deleted graphs leave the alerts and the keys."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_JOBS = sa.table("jobs", sa.column("id"), sa.column("outcome", sa.JSON))
_KEYS = sa.table("keys", sa.column("id"), sa.column("graphs", sa.JSON))
_FINISHED_ERASURES = sa.text(
    "SELECT id, finished_at, outcome FROM jobs WHERE kind = 'erase' AND status = 'succeeded'"
).columns(outcome=sa.JSON)
_LIMITED_KEYS = sa.text("SELECT id, created_at, graphs FROM keys WHERE graphs IS NOT NULL").columns(
    graphs=sa.JSON
)
# A name that is in use again stays with its keys, since programs may rely on them by now.
_DELETIONS = sa.text(
    "SELECT graph, max(at) FROM events"
    " WHERE action = 'deleted_graph' AND graph NOT IN (SELECT name FROM graphs) GROUP BY graph"
)


def upgrade() -> None:
    connection = op.get_bind()
    for id, finished_at, outcome in connection.execute(_FINISHED_ERASURES).all():
        moment = datetime.fromtimestamp(finished_at, UTC).isoformat().replace("+00:00", "Z")
        outcome["receipt"] |= {"reference": id, "finished_at": moment}
        connection.execute(_JOBS.update().filter_by(id=id).values(outcome=outcome))

    deleted_at: dict[str, float] = dict(connection.execute(_DELETIONS).all())
    for id, created_at, graphs in connection.execute(_LIMITED_KEYS).all():
        kept = [name for name in graphs if deleted_at.get(name, 0) < created_at]
        connection.execute(_KEYS.update().filter_by(id=id).values(graphs=kept))

    op.execute("DELETE FROM alerts WHERE graph_id NOT IN (SELECT id FROM graphs)")
