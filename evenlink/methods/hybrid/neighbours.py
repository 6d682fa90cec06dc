"""Signals from a sparse table of the listed nodes by the listed nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import narrow
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, unfitted
from evenlink.methods.hybrid.sharded_product import PathTable
from evenlink.model.component import Restriction, no_rows
from evenlink.model.query import Query
from evenlink.model.scratch import scratch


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
        table = self.indptr, self.indices, self.values
        reached = scratch(shape[0], np.uint8)
        return Signals(*_reach(starts, nodes, weights, *table, self._squares, sums, reached))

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

    @cached_property
    def _squares(self) -> tuple[np.float32, ...]:
        """`squared` as a tuple, whose length the kernel knows when it is compiled."""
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
    reached: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Sum the table's rows over each history. `sums` and `reached` are zeros, and end as zeros."""
    channels = len(squares)
    room = 1
    for row in range(len(starts) - 1):
        own = nodes[starts[row] : starts[row + 1]]
        room += min((indptr[own + 1] - indptr[own]).sum(), len(sums))
    listed_starts = np.zeros(len(starts), np.int64)
    listed = np.empty(room, np.int32)
    signals = np.empty((room, channels), np.float32)
    flat = sums.reshape(-1)
    linear = np.empty(channels, np.float32)
    quadratic = np.empty(channels, np.float32)

    count = np.uint64(0)
    for row in range(len(starts) - 1):
        for event in range(starts[row], starts[row + 1]):
            if not weights[event].any():
                continue
            for channel in range(channels):
                quadratic[channel] = weights[event, channel] * squares[channel]
                linear[channel] = weights[event, channel] - quadratic[channel]
            others = indices[indptr[nodes[event]] : indptr[nodes[event] + 1]]
            strengths = values[indptr[nodes[event]] : indptr[nodes[event] + 1]]
            for i in range(len(others)):
                v = np.uint64(others[i])
                strength = strengths[i]
                # v is always written, but counted only if it is new. A branch would be slower.
                listed[count] = others[i]
                count += np.uint64(reached[v] == 0)
                reached[v] = 1
                for channel in range(channels):
                    factor = linear[channel] + quadratic[channel] * strength
                    flat[v * np.uint64(channels) + np.uint64(channel)] += factor * strength
        for i in range(listed_starts[row], count):
            v = np.uint64(listed[i])
            reached[v] = 0
            for channel in range(channels):
                signals[i, channel] = sums[v, channel]
                sums[v, channel] = 0
        listed_starts[row + 1] = count
    return listed_starts, listed[:count], signals[:count]
