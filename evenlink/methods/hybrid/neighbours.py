"""Signals from a sparse table of the listed nodes by the listed nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel
from evenlink.graph.edges import narrow
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, prefetch_run, unfitted
from evenlink.methods.hybrid.sharded_product import PathTable
from evenlink.model.component import Restriction, no_rows
from evenlink.model.query import Pairs, Query
from evenlink.model.scratch import scratch

_LOOK_AHEAD = 4
"""A table's rows lie far apart, so that of a later event is fetched meanwhile."""


class Channel(NamedTuple):
    """One way to sum a table's rows over a history."""

    squared: bool = False
    """Whether entries are squared first, so that one strong path outweighs several weak ones."""
    decay: float = 1.0
    """An event's weight over that of the next newer one."""
    weighted: bool = False
    """Whether events count by their edge's weight."""


@dataclass(frozen=True, eq=False)
class Neighbours(Paths, kind="neighbours"):
    """Node i leads to `indices[indptr[i] : indptr[i + 1]]`, as strongly as `values` says."""

    name: str
    """What the table holds."""
    squared: list[bool]
    """For each channel."""
    indptr: Ints
    indices: Ints
    values: Floats

    @classmethod
    def of(
        cls, graph: Graph, side: int, name: str, table: PathTable, channels: list[Channel]
    ) -> "Neighbours":
        """Give it two channels or four: the kernel is compiled, and warmed up, for each number."""
        squared = [each.squared for each in channels]
        decays = [each.decay for each in channels]
        weighted = [each.weighted for each in channels]
        response = unfitted(len(channels))
        return cls(
            no_rows(graph), side, decays, weighted, *response, name, squared, **table._asdict()
        )

    def reach(self, query: Query, starts: Ints, nodes: Ints, weights: Floats) -> Signals:
        shape = len(self.indptr) - 1, len(self.squared)
        sums = scratch(shape[0] * shape[1], np.float32).reshape(shape)
        marks = scratch(shape[0], np.uint8)
        return Signals(*_reach(starts, nodes, weights, *self._table, sums, marks))

    def pair_signals(self, query: Query, pairs: Pairs) -> Floats:
        events = query.events
        weights = self.event_weights(events)
        return _at_pairs(
            events.starts, events.nodes, weights, *self._table, pairs.starts, pairs.listed
        )

    def restricted(self, kept: Restriction) -> Self:
        nodes = kept.nodes[kept.after.other_side(self.side)]
        table = self._matrix()[nodes][:, nodes]
        indptr = table.indptr.astype(np.int64)
        return replace(self, indptr=indptr, indices=table.indices.astype("i4"), values=table.data)

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        if side != graph.other_side(self.side):
            return {}
        ids = graph.sides[side].ids

        def named(row: sparse.csr_array) -> dict[str, float]:
            return dict(zip(ids.take(row.indices).names, row.data.tolist(), strict=True))

        matrix = self._matrix()
        ends = {"leads_to": matrix[[node]], "reached_from": matrix[:, [node]].T.tocsr()}
        return {self.name: {direction: named(row) for direction, row in ends.items()}}

    @property
    def _table(self) -> tuple[Ints, Ints, Floats, tuple[np.float32, ...]]:
        """For the kernels. It is not kept, since Ray would be sent a copy of each view."""
        return self.indptr, self.indices[None], self.values[None], self._squares

    @cached_property
    def _squares(self) -> tuple[np.float32, ...]:
        """`squared` as a tuple, whose length the kernels know when they are compiled."""
        return tuple(map(np.float32, self.squared))

    def _matrix(self) -> sparse.csr_array:
        count = len(self.indptr) - 1
        return sparse.csr_array((self.values, self.indices, narrow(self.indptr)), (count, count))


@kernel
def _reach(
    starts: Ints,
    nodes: Ints,
    weights: Floats,
    indptr: Ints,
    indices: Ints,
    values: Floats,
    squares: tuple[np.float32, ...],
    sums: Floats,
    marks: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Sum the table's rows over each history. `sums` and `marks` are zeros, and end as zeros."""
    channels = len(squares)
    room = 1
    for row in range(len(starts) - 1):
        entries = 0
        for node in nodes[starts[row] : starts[row + 1]]:
            entries += indptr[node + 1] - indptr[node]
        room += min(entries, len(sums))
    listed_starts = np.zeros(len(starts), np.int64)
    listed = np.empty(room, np.int32)
    signals = np.empty((room, channels), np.float32)
    flat = sums.reshape(-1)

    for node in nodes[:_LOOK_AHEAD]:
        prefetch_run(indices, indptr[node], indptr[node + 1])
        prefetch_run(values, indptr[node], indptr[node + 1])
    count = np.uint64(0)
    for row in range(len(starts) - 1):
        for event in range(starts[row], starts[row + 1]):
            later = nodes[min(event + _LOOK_AHEAD, len(nodes) - 1)]
            prefetch_run(indices, indptr[later], indptr[later + 1])
            prefetch_run(values, indptr[later], indptr[later + 1])
            if not _counts(weights, event):
                continue
            node = nodes[event]
            for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                v = np.uint64(np.uint32(indices[0, entry]))
                # v is always written, but counted only if it is new. A branch would be slower.
                listed[count] = v
                count += np.uint64(marks[v] == 0)
                marks[v] = 1
                _add_entry(weights, event, squares, values[0, entry], flat, v)
        for i in range(np.uint64(listed_starts[row]), count):
            v = np.uint64(np.uint32(listed[i]))
            marks[v] = 0
            for channel in range(channels):
                signals[i, channel] = sums[v, channel]
                sums[v, channel] = 0
        listed_starts[row + 1] = count
    return listed_starts, listed[:count], signals[:count]


@kernel
def _at_pairs(
    starts: Ints,
    nodes: Ints,
    weights: Floats,
    indptr: Ints,
    indices: Ints,
    values: Floats,
    squares: tuple[np.float32, ...],
    pair_starts: Ints,
    listed: Ints,
) -> Floats:
    """The same sums for some pairs alone. Few rows hold a given node, so few values are read."""
    signals = np.zeros(len(listed) * len(squares), np.float32)
    firsts = indptr[nodes]
    ends = indptr[nodes + 1]
    for row in range(len(starts) - 1):
        for event in range(starts[row], starts[row + 1]):
            later = min(event + 2 * _LOOK_AHEAD, len(nodes) - 1)
            prefetch_run(indices, firsts[later], ends[later])
            for pair in range(pair_starts[row], pair_starts[row + 1]):
                entry = _place_of(np.int32(listed[pair]), indices, firsts[event], ends[event])
                if entry >= 0:
                    _add_entry(weights, event, squares, values[0, entry], signals, np.uint64(pair))
    return signals.reshape(len(listed), len(squares))


@inline
def _place_of(node: Any, indices: Ints, first: Any, end: Any) -> Any:
    """Or -1. The first loop has no early exit, so that it compiles to vector instructions."""
    is_there = False
    for entry in range(np.uint64(first), np.uint64(end)):
        is_there |= indices[0, entry] == node
    for entry in range(first, end if is_there else first):
        if indices[0, entry] == node:
            return entry
    return -1


@inline
def _counts(weights: Floats, event: Any) -> Any:
    counts = False
    for channel in range(weights.shape[1]):
        counts |= weights[event, channel] != 0
    return counts


@inline
def _add_entry(
    weights: Floats, event: Any, squares: Any, strength: Any, sums: Floats, place: Any
) -> None:
    """Add what an event gives through one entry to a node's channels, which lie side by side."""
    for channel in range(len(squares)):
        weight = weights[event, channel]
        factor = weight * strength if squares[channel] else weight
        at = place * np.uint64(len(squares)) + np.uint64(channel)
        sums[at] += factor * strength
