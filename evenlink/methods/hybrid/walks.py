"""The neighbours of the nodes whose histories are most like this one.

It walks the model's own graph at each request and needs no table, so it also serves the lists of
items, whose table would be of users by users.
"""

from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel, mix
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, unfitted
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


@dataclass(frozen=True, eq=False)
class Walks(Paths, kind="walks"):
    """s(v) = Σ likeness(x)^1.5 over the hundred most like nodes x that link to v.

    likeness(x) = d_x^−.5 · Σ d_i^−.7 over the events i that x links to as well.
    """

    @classmethod
    def of(cls, graph: Graph, side: int) -> "Walks":
        """For the lists of one side."""
        return cls(no_rows(graph), side, [1.0], [False], *unfitted(1))

    def reach(self, query: Query, starts: Ints, nodes: Ints, weights: Floats) -> Signals:
        mine = query.graph.sides[self.side]
        sums = scratch(len(query.graph.sides[query.graph.other_side(self.side)]), np.float32)
        similar = self._similar(query, starts, nodes, weights)
        return Signals(*_neighbours_of(*similar, mine.indptr, mine.indices, sums))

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
        edges = theirs.indptr, theirs.indices, mine.indptr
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
    for row, owner in enumerate(owners):
        length = starts[row + 1] - starts[row]
        fan_out = max(_STEPS // max(length, 1), _LEAST_FAN_OUT)
        reached = np.empty(min(length * fan_out, len(sums)) + 1, np.int32)
        count = np.uint64(0)
        for event in range(starts[row], starts[row + 1]):
            others = indices[indptr[nodes[event]] : indptr[nodes[event] + 1]]
            weight = np.float32(weights[event, 0] * max(len(others), 1) ** SHARED_POWER)
            # Of a hub it takes the first neighbours. Random ones would seldom be met twice.
            for place in range(min(len(others), fan_out) if weight else 0):
                x = np.uint32(others[place])
                reached[count] = x
                count += np.uint64(sums[x] == 0)
                sums[x] += weight

        likeness = np.empty(count, np.float32)
        for place in range(count):
            x = np.uint32(reached[place])
            degree = np.float32(back_indptr[x + np.uint32(1)] - back_indptr[x])
            likeness[place] = sums[x] / np.sqrt(degree) * np.float32(x != owner)
            sums[x] = 0
        stop = similar_starts[row]
        for place in range(keep_strongest(reached[:count], likeness, SIMILAR)):
            similar[stop] = reached[place]
            strengths[stop] = likeness[place] ** SHARPNESS
            stop += strengths[stop] > 0
        similar_starts[row + 1] = stop
    return similar_starts, similar[: similar_starts[-1]], strengths[: similar_starts[-1]]


@kernel
def _neighbours_of(
    starts: Ints, similar: Ints, strengths: Floats, indptr: Ints, indices: Ints, sums: Floats
) -> tuple[Ints, Ints, Floats]:
    """The second half of a walk: the fields of `Signals`, from the similar nodes."""
    fan_out = _STEPS // SIMILAR
    room = 1
    for row in range(len(starts) - 1):
        own = similar[starts[row] : starts[row + 1]]
        room += min(np.minimum(indptr[own + 1] - indptr[own], fan_out).sum(), len(sums))
    listed_starts = np.zeros(len(starts), np.int64)
    listed = np.empty(room, np.int32)
    signals = np.empty((room, 1), np.float32)
    count = np.uint64(0)
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            others = indices[indptr[similar[i]] : indptr[similar[i] + 1]]
            if len(others) > fan_out:
                # The walk takes every `stride`-th edge of a hub, from a random start.
                stride = -(-len(others) // fan_out)
                start = np.int64(mix(len(others), i - starts[row]) % np.uint64(stride))
                others = others[start::stride].copy()
            strength = strengths[i]
            for place in range(len(others)):
                v = np.uint32(others[place])
                listed[count] = v
                count += np.uint64(sums[v] == 0)
                sums[v] += strength
        for i in range(listed_starts[row], count):
            signals[i, 0] = sums[np.uint32(listed[i])]
            sums[np.uint32(listed[i])] = 0
        listed_starts[row + 1] = count
    return listed_starts, listed[:count], signals[:count]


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
