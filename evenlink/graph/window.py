"""Where a graph is cut, so that its last events can stand for the coming ones."""

import numpy as np

from evenlink.arrays import Floats, sorted_set
from evenlink.graph.graph import Graph, GraphEvents

# These three are choices and not fits. nDCG rises with a window's length, so a figure is only
# honest for a stated one.
_USUAL_SECONDS = 14 * 86_400
_ENOUGH_LISTS = 1000
"""With this many, the standard error of nDCG is a twentieth to a tenth of its value."""
MOST_SHARE = 0.2
"""The window holds no more of the events, as in a random split, unless one moment has more."""
_GROWTH = 1.25
_SAMPLED_HISTORIES = 2000


def window_start(graph: Graph, events: GraphEvents, most_share: float) -> float | None:
    """The start of the last two weeks, or of as many more events as it takes to judge enough lists.

    It is None if the times only order each history, or if most events share the last one.
    """
    times = events.times
    limit = np.quantile(times, 1 - most_share, method="lower")
    late = np.flatnonzero(times > limit if limit < times.max() else times == limit)
    if 2 * len(late) > len(times) or _only_orders(graph):
        return None
    late = late[np.argsort(-times[late], kind="stable")]
    newest_first = times[late]
    ends = events.sources[late], events.targets[late]
    firsts = _first_times(graph, events)
    # A pair can be judged from the moment at which both of its nodes have had an edge.
    since = np.maximum(firsts[0][ends[0]], firsts[-1][ends[1]])
    since[events.is_repeat[late]] = np.inf

    # It grows by events and not by time, so a stray date after a long gap does not matter.
    count = int(np.count_nonzero(newest_first > newest_first[0] - _USUAL_SECONDS))
    while count < len(late):
        judged = since[:count] < newest_first[count - 1]
        owners = [end[:count][judged] for end in ends[: 1 + (graph.kind == "unipartite")]]
        if len(sorted_set(np.concatenate(owners))) >= _ENOUGH_LISTS:
            break
        count = min(int(count * _GROWTH) + 1, len(late))
    return float(newest_first[count - 1])


def _first_times(graph: Graph, events: GraphEvents) -> list[Floats]:
    """For each side, the time of each node's first event."""
    firsts = [np.full(len(side), np.inf) for side in graph.sides]
    np.minimum.at(firsts[0], events.sources, events.times)
    np.minimum.at(firsts[-1], events.targets, events.times)
    return firsts


def _only_orders(graph: Graph) -> bool:
    """Whether the times count each history's events: most start together, skip none and end early.

    A cut would then judge only the longest histories, by a model that knows the others' ends.
    """
    side = graph.sides[0]
    indptr, _, times, _ = side.events(np.arange(0, len(side), len(side) // _SAMPLED_HISTORIES + 1))
    moments, steps = np.unique(times, return_inverse=True)
    owners = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    owners, steps = np.divmod(np.unique(owners * len(moments) + steps), len(moments))
    lengths = np.bincount(owners)
    lasts = steps[lengths.cumsum() - 1]
    counts_events = (lasts + 1 == lengths) & (lengths < len(moments))
    has_order = lengths > 1
    return bool(2 * np.count_nonzero(counts_events & has_order) > np.count_nonzero(has_order))
