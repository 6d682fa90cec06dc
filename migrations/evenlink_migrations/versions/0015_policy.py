"""A graph has a policy, which monitors and gates follow wherever they were given only defaults."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_DEFAULTS = {
    "threshold": 0.8,
    "shares": "members",
    "max_segregation": None,
    "max_list_gap": 0.05,
    "min_impact_ratio": None,
}


def upgrade() -> None:
    op.add_column("graphs", sa.Column("policy", sa.JSON(none_as_null=True)))
    changes = sa.Column("policy_changes", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("graphs", changes)
    connection = op.get_bind()

    monitors = sa.table("monitors", sa.column("graph_id"), sa.column("settings", sa.JSON()))
    for graph, settings in connection.execute(sa.select(monitors)).all():
        own = {
            name: value
            for name, value in settings.items()
            if (name, value) not in _DEFAULTS.items()
        }
        connection.execute(monitors.update().filter_by(graph_id=graph).values(settings=own))

    graphs = sa.table("graphs", sa.column("id"), sa.column("schedule", sa.JSON()))
    for graph, schedule in connection.execute(sa.select(graphs)).all():
        gate = (schedule["model"].get("gate") if schedule else None) or {}
        if gate.get("shares") == "members":
            del gate["shares"]
            connection.execute(graphs.update().filter_by(id=graph).values(schedule=schedule))
