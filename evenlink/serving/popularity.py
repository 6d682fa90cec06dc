"""What is listed to a node that the model cannot place: the popular nodes, or the trending."""

import threading
from collections.abc import Sequence
from typing import Literal

import numpy as np

from evenlink.arrays import Floats, Ints, sums_by, with_room
from evenlink.graph.edges import EdgeTable
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import Histories, LiveSide

Fallback = Literal["popularity", "trending"]

_RECENT_SHARE = 0.05
"""The half-life is the time that this share of the uploaded edges took, at their end."""
_HALF_LIVES = 3600.0, 30 * 86_400.0
"""It is kept between an hour and a month, the spans that people mean by trending."""
_QUORUM = 10
"""The clock moves only once this many nodes on each side have, so stray dates cannot move it."""
_OLD_EDGE = 1e-6
"""What an edge weighs however old it is, so that nodes with no recent one go by popularity."""


class Popularity:
    """Scores for the nodes of one side that do not depend on whom they are listed to."""

    def __init__(self, graph: LiveGraph, side: int) -> None:
        self._numbers = side, graph.other_side(side)
        self._side, self._other = (graph.sides[number] for number in self._numbers)
        self._trend: _Trend | None = None
        self._lock = threading.Lock()

    @property
    def has_times(self) -> bool:
        """Whether there can be a trend."""
        return self._side.base.times is not None

    def follow(self, touched: Sequence[set[int]]) -> None:
        """Note that the edges of these nodes of each side may have changed."""
        if trend := self._trend:
            for changed, number in zip(trend.changed, self._numbers, strict=True):
                changed.update(touched[number])

    def shares(self, kind: Fallback, count: int) -> Floats:
        """A score between 0 and 1 for each of the first `count` nodes.

        For `popularity` it is the share of the other side that links to the node. For `trending`
        it is the node's share of all edges, each weighing half as much for every half-life that it
        is behind the graph's clock.
        """
        degrees = self._side.in_degrees[:count]
        if kind == "popularity":
            return degrees / max(self._other.with_edges, 1)
        with self._lock:
            self._trend = self._trend or _Trend(self._side, self._other)
            activity = self._trend.activity()[:count] + _OLD_EDGE * degrees
        return np.asarray(activity / max(activity.sum(), _OLD_EDGE))


class _Trend:
    """Each node's faded count of edges, brought up to date for the nodes that have changed."""

    def __init__(self, side: LiveSide, other: LiveSide) -> None:
        self._sides = side, other
        self.changed: tuple[set[int], set[int]] = set(), set()
        self._newest = [np.zeros(0), np.zeros(0)]
        """For both sides, the time of each node's newest edge."""
        self._log_sums: Floats = np.zeros(0)
        """log₂ Σ 2^(time / half-life) over each node's edges. The sum itself would overflow."""
        self._activity: Floats = np.zeros(0)
        times = side.base.times
        assert times is not None
        clock = _clock([_newest(side.incoming.base), _newest(other.base)])
        start = np.quantile(times[:: len(times) // 100_000 + 1], 1 - _RECENT_SHARE)
        self._half_life = float(np.clip(clock - start, *_HALF_LIVES))

    def activity(self) -> Floats:
        """An edge that is ahead of the clock counts as one at the clock. Shape (nodes,)."""
        side = self._sides[0]
        if not any(self.changed) and len(self._activity) == side.count:
            return self._activity
        self._catch_up(1)
        nodes, histories = self._catch_up(0)
        self._log_sums = np.resize(self._log_sums, len(self._newest[0]))
        self._log_sums[nodes] = self._log_sums_of(histories, np.inf)
        clock = _clock(self._newest)
        log_sums = self._log_sums.copy()
        ahead = np.flatnonzero(self._newest[0] > clock)
        log_sums[ahead] = self._log_sums_of(side.histories(ahead, incoming=True), clock)
        self._activity = np.asarray(np.exp2(log_sums - clock / self._half_life))
        return self._activity

    def _catch_up(self, number: int) -> tuple[Ints, Histories]:
        """Read the nodes of one of the two sides that are new or have changed."""
        side, changed = self._sides[number], self.changed[number]
        touched = [changed.pop() for _ in range(len(changed))]
        count = side.count
        nodes = np.union1d(np.array(touched, int), np.arange(len(self._newest[number]), count))
        histories = side.histories(nodes, incoming=number == 0)
        self._newest[number] = with_room(self._newest[number], count)[:count]
        self._newest[number][nodes] = _newest(histories)
        return nodes, histories

    def _log_sums_of(self, histories: Histories, clock: float) -> Floats:
        assert histories.times is not None
        count = len(histories.indptr) - 1
        owners = np.repeat(np.arange(count), np.diff(histories.indptr))
        peaks = np.minimum(_newest(histories), clock) / self._half_life
        exponents = np.minimum(histories.times, clock) / self._half_life - peaks[owners]
        return np.asarray(
            peaks + np.log2(np.maximum(sums_by(owners, np.exp2(exponents), count), 1))
        )


def _newest(histories: Histories | EdgeTable) -> Floats:
    """The time of each history's newest edge, or -inf if it has none."""
    assert histories.times is not None
    newest = np.full(len(histories.indptr) - 1, -np.inf)
    has_edge = np.diff(histories.indptr) > 0
    newest[has_edge] = np.maximum.reduceat(histories.times, histories.indptr[:-1][has_edge])
    return newest


def _clock(newest: Sequence[Floats]) -> float:
    """The latest time that a quorum of each side has reached. A small side's is a tenth of it."""
    times = []
    for own in newest:
        own = own[np.isfinite(own)]
        quorum = min(_QUORUM, len(own) // 10 + 1)
        times.append(float(np.partition(own, -quorum)[-quorum]) if len(own) else 0.0)
    return min(times)
