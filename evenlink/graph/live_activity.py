"""Every node's activity, kept up as events arrive.

An event that is its pair's first or latest takes a constant time. Any other change has its node's
events read again. Either way the counts are what a fresh look would give, so replicas agree.
"""

import numpy as np

from evenlink.arrays import Floats, Ints, with_room
from evenlink.graph.activity import (
    HALF_LIVES,
    MOST_REPEATS,
    Activity,
    clock_from,
    newest_times,
    quorum,
)
from evenlink.graph.edges import Values
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_edges import LiveEdges
from evenlink.graph.live_side import LiveSide
from evenlink.sharing import shared


class LiveActivity:
    """The clock of a live graph with times, and its nodes' activity by that clock.

    Only the thread that changes the graph may make one or call `catch_up`. Others may read it.
    """

    def __init__(self, graph: LiveGraph, scale: float) -> None:
        self.scale = scale
        """The unit of the half-lives."""
        ends = {edges: side for side in graph.sides for edges in (side.edges, side.incoming)}
        tallies = {edges: _Tally(side, edges, scale) for edges, side in ends.items()}
        self._tallies = list(tallies.values())
        self._listed = [tallies[side.incoming] for side in graph.sides]
        self.clock = self._read_clock()
        for tally in self._tallies:
            tally.count_all(self.clock)

    def of_side(self, side: int) -> Activity:
        """By the edges that lead to this side's nodes. It may have rows to spare."""
        return self._listed[side].activity

    def totals(self, side: int) -> Floats:
        """The sum of that side's faded counts, for each half-life."""
        return self._listed[side].totals

    def catch_up(self) -> list[Ints] | None:
        """Take in the graph's changes. Gives each side's changed nodes, or None after a tick."""
        changed = {tally: tally.catch_up(self.clock) for tally in self._tallies}
        may_have_moved = any(tally.may_be_behind for tally in self._tallies) or all(
            tally.is_ahead for tally in self._tallies
        )
        if not may_have_moved or (clock := self._read_clock()) == self.clock:
            return [changed[tally] for tally in self._listed]
        for tally in self._tallies:
            tally.move(self.clock, clock)
        self.clock = clock
        return None

    def _read_clock(self) -> float:
        return clock_from((tally.read_newest() for tally in self._tallies), self.scale)


class _Tally:
    """The activity of one end of the edges. It is one of their watchers."""

    def __init__(self, side: LiveSide, edges: LiveEdges, scale: float) -> None:
        self._side = side
        self._edges = edges
        self._scale = scale
        base = edges.base
        assert base.times is not None
        self._newest = shared(self._with_room(newest_times(base.indptr, base.times), -np.inf))
        changed = edges.changed_nodes()
        events = self._edges.events(changed)
        self._newest[changed] = newest_times(events.indptr, events.times)
        self._linked = self._quorum = 0
        self._ahead: set[int] = set()
        """The nodes with an event ahead of the clock."""
        self._arrived: list[tuple[int, float, int]] = []
        """The node and the time of each plain event, and how many its pair had before."""
        self._unread: set[int] = set()
        self.may_be_behind = False
        """Whether a change since the clock was last read could have set it back."""
        edges.watchers.add(self)

    @property
    def is_ahead(self) -> bool:
        """Whether a quorum has passed the clock."""
        return len(self._ahead) >= self._quorum

    def note(self, node: int, before: Values | None, after: Values | None, repeats: int) -> None:
        """Hear of a change to one of a node's pairs."""
        time = (after or {}).get("time", np.nan)
        is_first = before is None and not repeats and not np.isnan(time)
        is_latest = repeats > 0 and time > (before or {}).get("time", np.nan)
        if (is_first or is_latest) and not self._edges.base.is_stray(time):
            self._arrived.append((node, time, repeats))
        else:
            self._unread.add(node)

    def read_newest(self) -> Floats:
        """The time of each node's newest event, for the clock."""
        self._linked = int(np.isfinite(self._newest).sum())
        self._quorum = quorum(self._linked)
        self.may_be_behind = False
        return self._newest

    def count_all(self, clock: float) -> None:
        """Count every node's events."""
        self.activity = shared(Activity.of_all(self._edges.base, clock, self._scale))
        self.totals = np.zeros(len(HALF_LIVES))
        self._make_room()
        self._recount(self._edges.changed_nodes(), clock)
        self._sum_up(clock)

    def catch_up(self, clock: float) -> Ints:
        """Count what it has heard of, and give those nodes."""
        self._make_room()
        for node, time, repeats in self._arrived:
            self._add(node, time, repeats, clock)
        if self._unread:
            self._recount(np.fromiter(self._unread, np.int32), clock)
        self.may_be_behind |= bool(self._unread) or quorum(self._linked) != self._quorum
        changed = np.fromiter(self._unread.union(node for node, *_ in self._arrived), np.int32)
        self._arrived, self._unread = [], set()
        return changed

    def move(self, before: float, clock: float) -> None:
        """Fade all counts from one tick to another."""
        if clock < before:
            self.count_all(clock)
            return
        decays = np.exp2((before - clock) / (HALF_LIVES * self._scale))
        self.activity = self.activity._replace(faded=self.activity.faded * decays)
        self._recount(np.fromiter(self._ahead, np.int32), clock)
        self._sum_up(clock)

    def _add(self, node: int, time: float, repeats: int, clock: float) -> None:
        faded, births, pairs, events = self.activity
        self._linked += not events[node]
        self._newest[node] = max(self._newest[node], time)
        if time > clock:
            self._ahead.add(node)
        events[node] += repeats <= MOST_REPEATS
        if not repeats:
            weights = np.exp2(min(time - clock, 0) / (HALF_LIVES * self._scale))
            faded[node] += weights
            self.totals += weights
            births[node] = min(births[node], time)
            pairs[node] += 1

    def _recount(self, nodes: Ints, clock: float) -> None:
        events = self._edges.events(nodes)
        found = Activity.of(events, clock, self._scale)
        self.totals += (found.faded - self.activity.faded[nodes]).sum(axis=0)
        for array, values in zip(self.activity, found, strict=True):
            array[nodes] = values
        self._newest[nodes] = newest_times(events.indptr, events.times)
        self._ahead.difference_update(nodes.tolist())
        self._ahead.update(nodes[self._newest[nodes] > clock].tolist())

    def _sum_up(self, clock: float) -> None:
        self.totals = self.activity.faded.sum(axis=0)
        self._ahead = set(np.flatnonzero(self._newest > clock).tolist())

    def _make_room(self) -> None:
        self._newest = self._with_room(self._newest, -np.inf)
        if len(self.activity.pairs) < self._side.count:
            grown = Activity._make(with_room(array, self._side.count) for array in self.activity)
            grown.births[len(self.activity.births) :] = np.inf
            self.activity = grown

    def _with_room(self, times: Floats, blank: float) -> Floats:
        grown = with_room(times, self._side.count)
        grown[len(times) :] = blank
        return grown
