"""The histories that weights are fitted on, each with what it should have predicted."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.edges import EdgeTable, EventTimes, ranges
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import Holdout
from evenlink.graph.live_side import Histories
from evenlink.model.query import Events


class CaseRole(IntEnum):
    """What a case asks."""

    HELD_OUT = 0
    """All that was held out of a history. After a cut, that is the whole window."""
    NEXT = 1
    """What came at one moment, given all that came before it."""
    LAST = 2
    """The same for one of the last moments of someone who was not seen after the cut."""


class Cases(NamedTuple):
    """Histories, each with the held-out nodes that it should predict. A node may have several."""

    role: CaseRole
    nodes: Ints
    events: Events
    answers: Ints
    """Ascending keys: the case's number times the number of listed nodes, plus a held-out node."""
    past: EventTimes | None = None
    """Every event of the histories, if their repeats are to be predicted too."""
    clocks: Floats | None = None
    """The present for each case, as `KnownPairs.of` takes it."""
    followers: Events | None = None
    """In a directed graph, each case's at its moment. By default they are the trained ones."""


def held_out_cases(holdout: Holdout, side: int, most: int, rng: np.random.Generator) -> Cases:
    """A case for each of some nodes: its remaining edges, and all that were held out."""
    graph = holdout.train
    held = holdout.degrees(side)
    nodes = np.flatnonzero(held) if held.any() else np.arange(len(held))
    nodes = np.sort(rng.permutation(nodes)[:most]).astype(np.int32)
    mine, theirs = holdout.edges[::-1] if side else holdout.edges
    if graph.kind == "unipartite":
        mine, theirs = np.r_[mine, theirs], np.r_[theirs, mine]
    case_of = np.full(len(held), -1)
    case_of[nodes] = np.arange(len(nodes))
    chosen = case_of[mine] >= 0
    keys = case_of[mine[chosen]] * len(graph.sides[graph.other_side(side)]) + theirs[chosen]
    return Cases(CaseRole.HELD_OUT, nodes, Events.in_graph(graph, side, nodes), np.sort(keys))


def cases_at(role: CaseRole, graph: Graph, side: int, nodes: Ints, moments: Floats) -> Cases:
    """A case for each node, with its events before its moment.

    Its answers are those at that moment or, for `CaseRole.HELD_OUT`, all from then on. So events at
    one time are never on both sides.
    """
    own = graph.sides[side]
    count = len(graph.listed(side))
    events = own.events(nodes)
    case = owners_of(events)
    is_past = events.times < moments[case]
    is_answer = ~is_past if role == CaseRole.HELD_OUT else events.times == moments[case]
    answers = np.unique(case[is_answer] * count + events.indices[is_answer])
    histories = _histories(own, nodes, events, is_past, count)
    past = _where(events, is_past) if own.has_repeats else None
    followers = None
    if graph.is_directed:
        events = graph.listed(side).events(nodes)
        is_past = events.times < moments[owners_of(events)]
        followers = _histories(graph.listed(side), nodes, events, is_past, count)
    return Cases(role, nodes.astype(np.int32), histories, answers, past, moments, followers)


def _histories(own: EdgeTable, nodes: Ints, events: EventTimes, kept: Mask, count: int) -> Events:
    """Each pair once, at the latest of its times that are `kept`, which are its earliest."""
    is_latest = kept & ~np.append((kept & events.is_repeat)[1:], False)
    indptr, indices, times, _ = _where(events, is_latest)
    weights = None
    if own.weights is not None:
        entries = ranges(own.indptr[nodes], own.degrees[nodes])[1]
        weights = own.weights[entries[kept[~events.is_repeat]]]
    numbering = np.arange(count, dtype=np.int32)
    return Events.of(Histories(indptr, indices, times, weights), numbering, count)


class Visits(NamedTuple):
    """The distinct times of some nodes' events, by node and then oldest first."""

    nodes: Ints
    times: Floats
    earlier: Ints
    """How many visits its node had made before."""
    later: Ints
    """How many it went on to make."""

    @classmethod
    def of(cls, graph: Graph, side: int, nodes: Ints) -> "Visits":
        """For these nodes, in their order."""
        events = graph.sides[side].events(nodes)
        owners = owners_of(events)
        times = events.times[np.lexsort((events.times, owners))]
        is_new = (np.diff(times, prepend=-np.inf) != 0) | (np.diff(owners, prepend=-1) != 0)
        owners = owners[is_new]
        counts = np.bincount(owners)
        later = counts.cumsum()[owners] - 1 - np.arange(len(owners))
        return cls(nodes[owners], times[is_new], counts[owners] - 1 - later, later)

    def where(self, kept: Mask | Ints | slice) -> "Visits":
        """Some of them."""
        return Visits._make(array[kept] for array in self)


def owners_of(events: EventTimes) -> Ints:
    """The row of each event."""
    return np.repeat(np.arange(len(events.indptr) - 1), np.diff(events.indptr))


def _where(events: EventTimes, kept: Mask) -> EventTimes:
    indptr = np.append(0, kept.cumsum())[events.indptr]
    return EventTimes(indptr, events.indices[kept], events.times[kept], events.is_repeat[kept])
