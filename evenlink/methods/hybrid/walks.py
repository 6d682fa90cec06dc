"""The neighbours of the nodes whose histories are most like this one.

It walks the model's own graph at each request and needs no table, so it also serves the lists of
items, whose table would be of users by users.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel, mix
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, prefetch_run, unfitted
from evenlink.methods.hybrid.strongest import keep_strongest
from evenlink.model.component import no_rows
from evenlink.model.query import Query
from evenlink.model.scratch import scratch

# These three were set during development: see docs/accuracy.md.
SIMILAR = 100
SHARED_POWER = -0.7
SHARPNESS = 1.5

_STEPS = 20_000
"""How many edges each half of a walk may follow. It bounds the time of a request."""
_LEAST_FAN_OUT = 8
"""Each event of a very long history still leads to this many nodes."""
_LOOK_AHEAD = 3
"""Nodes' edges lie far apart, so those of a later one are fetched meanwhile."""


@dataclass(frozen=True, eq=False)
class Walks(Paths, kind="walks"):
    """s(v) = Σ likeness(x)^1.5 over the hundred most like nodes x that link to v.

    likeness(x) = d_x^−.5 · Σ d_i^−.7 over the events i that x links to as well.
    """

    request_cost = 3

    @classmethod
    def of(cls, graph: Graph, side: int) -> "Walks":
        """For the lists of one side."""
        return cls(no_rows(graph), side, [1.0], [False], *unfitted(1))

    def reach(self, query: Query, starts: Ints, nodes: Ints, weights: Floats) -> Signals:
        mine = query.graph.sides[self.side]
        sums = scratch(len(query.graph.sides[query.graph.other_side(self.side)]), np.float32)
        similar = self._similar(query, starts, nodes, weights)
        return Signals(*_neighbours_of(*similar, mine.indptr, mine.indices[None], sums))

    def signals_by_event(self, query: Query, listed: Ints) -> Floats:
        """A similar node's part is shared among the events that made it similar."""
        events = query.events
        weights = self.event_weights(events)
        _, similar, strengths = self._similar(query, events.starts, events.nodes, weights)
        theirs = query.graph.listed(self.side)
        edges = query.graph.sides[self.side].indptr, query.graph.sides[self.side].indices
        shares = _are_linked(*edges, similar, events.nodes) * weights[:, 0]
        shares *= np.maximum(theirs.degrees[events.nodes], 1) ** SHARED_POWER
        shares *= (strengths / np.maximum(shares.sum(axis=1), 1e-30))[:, None]
        return (shares.T @ _are_linked(*edges, similar, listed.astype(np.int32)))[..., None]

    def _similar(
        self, query: Query, starts: Ints, nodes: Ints, weights: Floats
    ) -> tuple[Ints, Ints, Floats]:
        mine = query.graph.sides[self.side]
        theirs = query.graph.listed(self.side)
        owners = query.nodes.astype(np.int32) if query.in_graph else np.full(1, -1, np.int32)
        sums = scratch(len(mine), np.float32)
        edges = theirs.indptr, theirs.indices[None], mine.indptr
        return _most_similar(starts, nodes, weights, owners, *edges, sums)


@kernel
def _most_similar(
    starts: Ints,
    nodes: Ints,
    weights: Floats,
    owners: Ints,
    indptr: Ints,
    indices: Ints,
    back_indptr: Ints,
    sums: Floats,
) -> tuple[Ints, Ints, Floats]:
    """The first half of a walk: for each history, the most similar nodes and their strengths."""
    similar_starts = np.zeros(len(starts), np.int64)
    similar = np.empty(SIMILAR * len(owners), np.int32)
    strengths = np.empty(len(similar), np.float32)
    most_steps = max(_STEPS, np.diff(starts).max() * _LEAST_FAN_OUT) if len(owners) else 0
    reached = np.empty(min(most_steps, len(sums)) + 1, np.int32)
    likeness = np.empty(len(reached), np.float32)
    degrees = np.empty(len(reached), np.float32)
    for row, owner in enumerate(owners):
        fan_out = max(_STEPS // max(starts[row + 1] - starts[row], 1), _LEAST_FAN_OUT)
        count = np.uint64(0)
        for event in range(starts[row], starts[row + 1]):
            later = nodes[min(event + _LOOK_AHEAD, len(nodes) - 1)]
            prefetch_run(indices, indptr[later], indptr[later + 1])
            first = indptr[nodes[event]]
            degree = indptr[nodes[event] + 1] - first
            weight = np.float32(weights[event, 0] * max(degree, 1) ** SHARED_POWER)
            # Of a hub it takes the first neighbours. Random ones would seldom be met twice.
            steps = min(degree, fan_out) if weight else 0
            count = _step(indices, first, steps, 1, weight, sums, reached, count)

        if 0 <= owner < len(sums):
            sums[owner] = 0
        for place in range(count):
            x = np.uint64(np.uint32(reached[place]))
            degrees[place] = np.int32(back_indptr[x + np.uint64(1)] - back_indptr[x])
            likeness[place] = sums[x]
            sums[x] = 0
        # This loop is apart so that it compiles to vector instructions.
        for place in range(count):
            likeness[place] /= np.sqrt(degrees[place])
        stop = similar_starts[row]
        for place in range(keep_strongest(reached[:count], likeness[:count], SIMILAR)):
            similar[stop] = reached[place]
            strengths[stop] = likeness[place] ** np.float32(SHARPNESS)
            stop += strengths[stop] > 0
        similar_starts[row + 1] = stop
    return similar_starts, similar[: similar_starts[-1]], strengths[: similar_starts[-1]]


@kernel
def _neighbours_of(
    starts: Ints, similar: Ints, strengths: Floats, indptr: Ints, indices: Ints, sums: Floats
) -> tuple[Ints, Ints, Floats]:
    """The second half of a walk: the fields of `Signals`, from the similar nodes."""
    fan_out = _STEPS // SIMILAR
    firsts = indptr[similar]
    ends = indptr[similar + 1]
    room = min(np.minimum(ends - firsts, fan_out).sum(), (len(starts) - 1) * len(sums)) + 1
    listed_starts = np.zeros(len(starts), np.int64)
    listed = np.empty(room, np.int32)
    signals = np.empty(room, np.float32)
    count = np.uint64(0)
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            later = min(i + 2 * _LOOK_AHEAD, len(similar) - 1)
            prefetch_run(indices, firsts[later], ends[later])
            first, degree = firsts[i], ends[i] - firsts[i]
            if degree <= fan_out:
                count = _step(indices, first, degree, 1, strengths[i], sums, listed, count)
                continue
            # The walk takes every `stride`-th edge of a hub, from a random start.
            stride = -(-degree // fan_out)
            start = np.int64(mix(degree, i - starts[row]) % np.uint64(stride))
            steps = -(-(degree - start) // stride)
            count = _step(indices, first + start, steps, stride, strengths[i], sums, listed, count)
        for place in range(np.uint64(listed_starts[row]), count):
            signals[place] = sums[np.uint32(listed[place])]
            sums[np.uint32(listed[place])] = 0
        listed_starts[row + 1] = count
    return listed_starts, listed[:count], signals[:count].reshape(-1, 1)


@inline
def _step(
    indices: Ints,
    first: Any,
    steps: Any,
    stride: Any,
    weight: Any,
    sums: Floats,
    reached: Ints,
    count: Any,
) -> Any:
    """Add `weight` to the nodes of some edges. New ones join the `count` that are `reached`."""
    for step in range(steps):
        node = np.uint32(indices[0, np.uint64(first + step * stride)])
        before = sums[node]
        sums[node] = before + weight
        # The node is always written, but counted only if it is new. A branch would be slower.
        reached[count] = node
        count += np.uint64(before == 0)
    return count


@kernel
def _are_linked(indptr: Ints, indices: Ints, nodes: Ints, others: Ints) -> Floats:
    """1 or 0 for each of `nodes` and each of `others`."""
    linked = np.zeros((len(nodes), len(others)))
    for row, node in enumerate(nodes):
        own = indices[indptr[node] : indptr[node + 1]]
        for column, other in enumerate(others):
            place = np.searchsorted(own, other)
            linked[row, column] = place < len(own) and own[place] == other
    return linked
