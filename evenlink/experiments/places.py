"""What one arm's lists held: how even they were, and which ranks were taken up."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.audit import AuditOptions, Evenness, NoImpressions, audit
from evenlink.experiments.results import RankUptake
from evenlink.graph.graph import Graph
from evenlink.graph.live import LiveGraph
from evenlink.model.policy import Policy
from evenlink.readers import ImpressionLog

_DEEPEST_RANK = 100
_PLACE = ["request", "node", "target"]


def uptake_by_rank(places: pa.Table, events: pa.Table) -> list[RankUptake]:
    """How often each of the first 100 ranks was shown, and how often an event answered it.

    Args:
        places: A row for each place of each list, with `request`, `node`, `target` and `rank`.
        events: With `request`, `node` and `target`.

    Example:
        >>> row = {"request": 7, "node": "ana", "target": "tea"}
        >>> places = pa.Table.from_pylist([row | {"target": "jam", "rank": 1}, row | {"rank": 2}])
        >>> [each.taken for each in uptake_by_rank(places, pa.Table.from_pylist([row]))]
        [0, 1]
    """
    places = places.select([*_PLACE, "rank"]).filter(pc.less_equal(places["rank"], _DEEPEST_RANK))
    shown = np.bincount(places["rank"].to_numpy())
    events = events.select(_PLACE).filter(pc.is_in(events["request"], pc.unique(places["request"])))
    answered_lists = places.filter(pc.is_in(places["request"], events["request"].combine_chunks()))
    # A join cannot compare columns that are encoded by different dictionaries.
    plain = answered_lists.cast(events.schema.append(places.field("rank")))
    taken = plain.join(events, _PLACE, join_type="left semi", use_threads=False)
    answered = np.bincount(taken["rank"].to_numpy(), minlength=len(shown))
    return [
        RankUptake(rank=rank, shown=shown[rank], taken=answered[rank])
        for rank in np.flatnonzero(shown).tolist()
    ]


def evenness_of(
    places: pa.Table,
    graph: Graph | LiveGraph,
    options: AuditOptions | None = None,
    policy: Policy | None = None,
) -> dict[str, Evenness]:
    """By attribute, what an audit of these impressions finds. It is empty if there are none.

    Args:
        places: A row for each place of each list, with `request`, `node`, `target` and `rank`.
        graph: It has the attributes.
        options: The side whose lists they are, and the limits.
        policy: What the options start from.

    Example:
        >>> from evenlink.generators import social_network
        >>> graph = social_network(2000)
        >>> people = graph.sides[0].ids.names
        >>> rows = [{"request": p, "node": p, "target": people[0], "rank": 1} for p in people]
        >>> evenness_of(pa.Table.from_pylist(rows), graph)["group"].verdict
        'disparity'
    """
    try:
        found = audit(None, graph, options, impressions=ImpressionLog(places), policy=policy)
    except NoImpressions:
        return {}
    return {name: each.evenness() for name, each in found.judged.attributes.items()}
