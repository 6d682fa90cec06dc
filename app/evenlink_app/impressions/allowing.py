"""Work out what requests allowed of each group, to be stored with their lists."""

from collections.abc import Sequence

from sqlalchemy import select

from evenlink.audit.lists.allowances import EVERYTHING, Narrowing, allowances_of
from evenlink.model.policy import Policy
from evenlink_app.records.policies import stated_policy
from evenlink_app.replica import Replica
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import MonitorRecord


def allowances(
    replica: Replica, graph: GraphRecord, side: int, narrowings: Sequence[Narrowing]
) -> list[str | None]:
    """For lists of this side. They cover each attribute, and the intersections that are named.

    Call it with a writer open, so that it names no group whose erasure that has counted.
    """
    if not any(each.narrows for each in narrowings):
        return [EVERYTHING] * len(narrowings)
    with replica.backends.db.read() as session:
        settings = session.scalar(select(MonitorRecord.settings).filter_by(graph_id=graph.id)) or {}
    with replica.current(graph.name) as cached:
        live = cached.contents.graph
    listed = live.sides[live.other_side(side)]
    named = (stated_policy(cached.contents.record) or Policy()).named
    return allowances_of(listed, narrowings, [*named, *(settings.get("attributes") or ())])
