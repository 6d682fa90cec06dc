"""How lately each node was linked to, by the graph's own clock and on its own scale of time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Array, Floats, Ints, Mask
from evenlink.compute import threads
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import EdgeTable, EventTimes
from evenlink.graph.graph import Graph

HALF_LIVES = np.array([0.25, 1.0, 4.0])
"""In time scales. Sets from a quarter to four times these did as well on MovieLens-100k and on
groceries, since each training weighs them."""
MOST_REPEATS = 10
"""No more of one pair's repeats count, so that one keen person cannot raise a node."""
_QUORUM = 10
"""The clock moves only once this many nodes on each side have, so stray dates cannot move it."""
_TICKS_PER_SCALE = 16
"""Between two ticks, an event changes the counts of its own two nodes alone."""
_MOST_SAMPLED = 100_000
_EDGES_PER_PIECE = 100_000


class Activity(NamedTuple):
    """What some nodes' events come to. Each array has a row for every node."""

    faded: Floats
    """Its new neighbours, each counting half for every half-life since they first met. Shape
    (nodes, `HALF_LIVES`)."""
    births: Floats
    """The time of its first event, or inf if it has none."""
    pairs: Ints
    events: Ints
    """With at most `MOST_REPEATS` repeats of each pair."""

    @classmethod
    def of(
        cls, events: EventTimes, clock: float, scale: float, until: float = np.inf
    ) -> "Activity":
        """From the events before `until`. One that is ahead of the clock counts as one at it."""
        half_lives = HALF_LIVES * scale
        given = events.indptr, events.times, events.is_repeat
        return cls(*_count(*given, float(clock), half_lives, float(until)))

    @classmethod
    def of_all(
        cls, table: EdgeTable, clock: float, scale: float, until: float = np.inf
    ) -> "Activity":
        """For every node of a table."""

        def count(start: int, stop: int) -> "Activity":
            return cls.of(table.events_in(table.block(start, stop)), clock, scale, until)

        pieces = threads.each(count, threads.weighted_spans(table.indptr, _EDGES_PER_PIECE))
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def at(self, nodes: Ints | slice) -> "Activity":
        """These rows."""
        return Activity._make(array[nodes] for array in self)

    @property
    def repeat_rates(self) -> Floats:
        """The log of each node's events for each neighbour. It is 0 if none came twice."""
        return np.asarray(np.log((self.events + 1) / (self.pairs + 1)))


def time_scale(graph: Graph) -> float:
    """The time that a twentieth of the edges took, at the pace of the newest quarter.

    If those all have one time, the pace is that of all edges.
    """
    times = graph.sides[0].times
    assert times is not None
    latest = _reached_by_quorums(map(_newest_of, _tables(graph)))
    sample = times[:: len(times) // _MOST_SAMPLED + 1]
    scales = (latest - np.quantile(sample, 0.75)) / 5, (latest - sample.min()) / 20, 1
    return next(float(scale) for scale in scales if scale > 0)


def clock_of(graph: Graph, scale: float) -> float:
    """The clock of a graph with times."""
    return clock_from(map(_newest_of, _tables(graph)), scale)


def clock_from(newest: Iterable[Floats], scale: float) -> float:
    """The latest time that a quorum of each side has reached, rounded up to a tick.

    `newest` has each side's `newest_times`.
    """
    return tick_after(_reached_by_quorums(newest), scale)


def tick_after(time: float, scale: float) -> float:
    """The first tick that is not before this time."""
    step = scale / _TICKS_PER_SCALE
    return max(float(np.ceil(time / step) * step), time)


def quorum(linked: int) -> int:
    """How many must move, of a side with so many linked nodes. A small side needs a tenth."""
    return min(_QUORUM, linked // 10 + 1)


def newest_times(indptr: Ints, times: Floats) -> Floats:
    """The latest time in each row, or -inf if it is empty."""
    newest = np.full(len(indptr) - 1, -np.inf)
    has_edge = np.diff(indptr) > 0
    newest[has_edge] = np.maximum.reduceat(times, indptr[:-1][has_edge])
    return newest


def _tables(graph: Graph) -> set[EdgeTable]:
    """The edges by each of their two ends."""
    return {graph.sides[0], graph.listed(0)}


def _newest_of(table: EdgeTable) -> Floats:
    assert table.times is not None
    return newest_times(table.indptr, table.times)


def _reached_by_quorums(newest: Iterable[Floats]) -> float:
    times = []
    for own in newest:
        own = own[np.isfinite(own)]
        place = -quorum(len(own))
        times.append(float(np.partition(own, place)[place]) if len(own) else 0.0)
    return min(times)


@kernel
def _count(
    indptr: Ints, times: Floats, is_repeat: Mask, clock: float, half_lives: Floats, until: float
) -> tuple[Array, Array, Array, Array]:
    nodes = len(indptr) - 1
    faded = np.zeros((nodes, len(half_lives)))
    births = np.full(nodes, np.inf)
    pairs = np.zeros(nodes, np.int32)
    events = np.zeros(nodes, np.int32)
    repeats = 0
    for node in range(nodes):
        for event in range(indptr[node], indptr[node + 1]):
            if times[event] >= until:
                continue
            repeats = repeats + 1 if is_repeat[event] else 0
            events[node] += repeats <= MOST_REPEATS
            if is_repeat[event]:
                continue
            pairs[node] += 1
            births[node] = min(births[node], times[event])
            age = max(clock - times[event], 0)
            for column in range(len(half_lives)):
                # After 64 half-lives nothing is left that a score could show.
                if age < 64 * half_lives[column]:
                    faded[node, column] += np.exp2(-age / half_lives[column])
    return faded, births, pairs, events
