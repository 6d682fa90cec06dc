"""EASE (Steck, 2019): a ridge regression of each much-linked node on all the others.

Rows are weighted by degree and the penalty grows with it, after Park et al. (2025).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg

from evenlink.arrays import Floats, Ints
from evenlink.compute import threads
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import EdgeTable
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, unfitted
from evenlink.model.component import Restriction, no_rows
from evenlink.model.query import Pairs, Query

# These two and the ridge in `Ease.fit` were set during development: see docs/accuracy.md.
LISTING_POWER = -0.4
DIAGONAL_PENALTY = 0.5
# The rest bound time and memory. The largest table takes 72 MB.
_SIZES = 2000, 6000
_WORK_PER_EDGE = 50_000
_LEAST_COVERED = 0.8
"""EASE is left out unless its nodes have this share of the edges."""
_ENOUGH_COVERED = 0.95
"""It takes no more nodes than are needed for this share."""
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Ease(Paths, kind="ease"):
    """`unit · table[i, j]` is what an edge to `nodes[i]` says about one to `nodes[j]`."""

    nodes: Ints
    """The listed nodes that it covers, ascending."""
    table: Ints
    """It has 16 bits, since most of a list's time goes on reading its rows."""
    unit: float

    @classmethod
    def fit(cls, graph: Graph, side: int, nodes: Ints, decays: list[float]) -> "Ease":
        """Among these listed nodes, with a channel for each decay."""
        gram = _gram(graph, side, nodes)
        penalty = np.sqrt(len(graph.sides[side].indices)) / 2
        gram[np.diag_indices_from(gram)] = gram.diagonal() * (1 + DIAGONAL_PENALTY) + penalty
        table = _negated_inverse(gram)
        table /= -table.diagonal().copy()
        np.fill_diagonal(table, 0)
        unit = float(max(table.max(), -table.min(), 1e-9)) / np.iinfo(np.int16).max
        table /= unit
        rounded = np.rint(table, out=table).astype(np.int16)
        weighted = [False] * len(decays)
        response = unfitted(len(decays))
        return cls(no_rows(graph), side, decays, weighted, *response, nodes, rounded, unit)

    def reach(self, query: Query, starts: Ints, nodes: Ints, weights: Floats) -> Signals:
        lists = len(starts) - 1
        places = self._places.take(nodes, mode="clip")
        values = _sum_rows(starts, places, weights * np.float32(self.unit), self.table)
        listed = self.nodes if lists == 1 else np.tile(self.nodes, lists)
        return Signals(np.arange(lists + 1) * len(self.nodes), listed, values)

    def pair_signals(self, query: Query, pairs: Pairs) -> Floats:
        events = query.events
        rows, columns = (self._places.take(of, mode="clip") for of in (events.nodes, pairs.listed))
        weights = self.event_weights(events) * np.float32(self.unit)
        return _sum_entries(events.starts, rows, weights, self.table, pairs.starts, columns)

    def signals_by_event(self, query: Query, listed: Ints) -> Floats:
        rows = self._places.take(query.events.nodes, mode="clip")
        columns = self._places.take(listed, mode="clip")
        entries = np.zeros((len(rows), len(columns)))
        inside = np.ix_(rows >= 0, columns >= 0)
        entries[inside] = self.table[np.ix_(rows[rows >= 0], columns[columns >= 0])]
        return self.unit * entries[..., None] * self.event_weights(query.events)[:, None]

    def restricted(self, kept: Restriction) -> Self:
        nodes = kept.renumbering(kept.after.other_side(self.side))[self.nodes]
        stays = np.flatnonzero(nodes >= 0)
        return replace(self, nodes=nodes[stays], table=self.table[np.ix_(stays, stays)])

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        place = self._places.take(node, mode="clip")
        if side != graph.other_side(self.side) or place < 0:
            return {}
        names = graph.sides[side].ids.take(self.nodes).names
        ends = {"leads_to": self.table[place], "reached_from": self.table[:, place]}
        return {
            "ease": {
                way: dict(zip(names, (self.unit * of).tolist(), strict=True))
                for way, of in ends.items()
            }
        }

    @cached_property
    def _places(self) -> Ints:
        """Each node's place in `nodes`, or -1. The last entry stands for all later nodes."""
        places = np.full(self.nodes.max(initial=-1) + 2, -1, np.int32)
        places[self.nodes] = np.arange(len(self.nodes))
        return places


def most_linked(graph: Graph, side: int) -> Ints | None:
    """The listed nodes that EASE can afford, or None if most edges lead to others.

    Its time is the cube of their number, which is kept in proportion to the edges.
    """
    degrees = graph.listed(side).degrees
    order = np.argsort(-degrees, kind="stable")
    enough = np.searchsorted(degrees[order].cumsum(), _ENOUGH_COVERED * degrees.sum()) + 1
    size = int(np.clip(min(np.cbrt(_WORK_PER_EDGE * graph.edge_count), enough), *_SIZES))
    nodes = np.sort(order[:size]).astype(np.int32)
    return nodes if degrees[nodes].sum() >= _LEAST_COVERED * degrees.sum() else None


def _gram(graph: Graph, side: int, nodes: Ints) -> Floats:
    """The upper triangle of Xᵀ W X, with a column of X for each of `nodes`."""
    degrees = np.maximum(graph.sides[side].degrees, 1)
    weights = degrees**LISTING_POWER
    weights = (weights * degrees.sum() / (weights @ degrees)).astype(np.float32)
    listing = graph.sides[side]
    listed = graph.listed(side)
    places = np.full(len(listed), -1, np.int32)
    places[nodes] = np.arange(len(nodes))
    rows = EdgeTable(listing.indptr, places[listing.indices])
    rows = rows if len(nodes) == len(listed) else rows.where(rows.indices >= 0)
    edges = nodes, listed.indptr, listed.indices, rows.indptr, rows.indices
    gram = np.zeros((len(nodes), len(nodes)), np.float32)
    threads.each(
        lambda start, stop: _fill_gram(start, stop, *edges, weights, gram),
        threads.weighted_spans(np.r_[0, listed.degrees[nodes].cumsum()], 20_000),
    )
    return gram


def _negated_inverse(matrix: Floats) -> Floats:
    """−A⁻¹ in place, from the upper triangle of a positive definite A, by the sweep operator.

    LAPACK's inverse would have to run on one thread, for a result that does not depend on their
    number. This is nearly all matrix products, in fixed blocks that any number of them can share.
    """
    blocks = threads.spans(len(matrix), _BLOCK)
    for first, last in blocks:
        pivot = linalg.inv(np.triu(matrix[first:last, first:last]), assume_a="pos")
        column = np.r_[matrix[:first, first:last], pivot, matrix[first:last, last:].T]

        def eliminate(
            start: int, stop: int, column: Floats = column, pivot: Floats = pivot
        ) -> Floats:
            scaled = column[start:stop] @ pivot
            matrix[start:stop, start:] -= scaled @ column[start:].T
            return scaled

        scaled = np.concatenate(threads.each(eliminate, blocks))
        matrix[:first, first:last] = scaled[:first]
        matrix[first:last, last:] = scaled[last:].T
        matrix[first:last, first:last] = -pivot
    for first, last in blocks:
        matrix[last:, first:last] = matrix[first:last, last:].T
    return matrix


@kernel
def _fill_gram(
    start: int,
    stop: int,
    nodes: Ints,
    indptr: Ints,
    indices: Ints,
    back_indptr: Ints,
    back_indices: Ints,
    weights: Floats,
    gram: Floats,
) -> None:
    """Fill rows `start` up to `stop`, each from its end back to the diagonal."""
    for i in range(start, stop):
        row = gram[i]
        for x in indices[indptr[nodes[i]] : indptr[nodes[i] + 1]]:
            weight = weights[x]
            for edge in range(back_indptr[x + 1] - 1, back_indptr[x] - 1, -1):
                j = np.uint32(back_indices[np.uint64(edge)])
                row[j] += weight
                if j == i:
                    break


@kernel
def _sum_rows(starts: Ints, places: Ints, weights: Floats, table: Ints) -> Floats:
    """For each history, the weighted sum of its events' rows. Shape (lists × nodes, channels)."""
    size = len(table)
    signals = np.empty(((len(starts) - 1) * size, weights.shape[1]), np.float32)
    sums = np.empty(size, np.float32)
    # The events that count are followed by three that add nothing, to be read four at a time.
    rows = np.zeros(len(places) + 3, np.int32)
    factors = np.empty(len(rows), np.float32)
    for row in range(len(starts) - 1):
        for channel in range(weights.shape[1]):
            count = 0
            for event in range(starts[row], starts[row + 1]):
                rows[count] = max(places[event], 0)
                factors[count] = weights[event, channel]
                count += places[event] >= 0 and factors[count] != 0
            factors[count : count + 3] = 0
            sums[:] = 0
            for i in range(0, count, 4):
                a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
                of_a, of_b, of_c, of_d = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
                for j in range(size):
                    total = sums[j] + of_a * np.float32(table[a, j])
                    total += of_b * np.float32(table[b, j])
                    total += of_c * np.float32(table[c, j])
                    sums[j] = total + of_d * np.float32(table[d, j])
            out = signals[row * size : (row + 1) * size]
            for j in range(size):
                out[j, channel] = sums[j]
    return signals


@kernel
def _sum_entries(
    starts: Ints, places: Ints, weights: Floats, table: Ints, pair_starts: Ints, columns: Ints
) -> Floats:
    """The same sums in some columns for each history. Shape (pairs, channels)."""
    signals = np.zeros((len(columns), weights.shape[1]), np.float32)
    for row in range(len(starts) - 1):
        for pair in range(pair_starts[row], pair_starts[row + 1]):
            for channel in range(weights.shape[1] if columns[pair] >= 0 else 0):
                total = np.float32(0)
                for event in range(starts[row], starts[row + 1]):
                    if places[event] >= 0:
                        entry = np.float32(table[places[event], columns[pair]])
                        total += weights[event, channel] * entry
                signals[pair, channel] = total
    return signals
