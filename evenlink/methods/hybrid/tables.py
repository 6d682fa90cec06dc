"""Build the sparse tables that say which nodes lead to which, in time linear in the edges."""

from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd, spilling, threads
from evenlink.compute.kernels import inline, kernel, mix
from evenlink.graph.graph import Graph, Side
from evenlink.methods.hybrid.sharded_product import (
    Factor,
    PathTable,
    TableProduct,
    keep_row,
    multiply,
)

# Across six public graphs these powers did better than −.7, −.3 and −.7: see docs/accuracy.md.
ROW_POWER = -0.6
COLUMN_POWER = -0.4
SHARED_POWER = -0.45
# These were set during development, which the same page describes.
STEPS = 10
"""How far apart two events of a history may be, and still count as one following the other."""
STEP_DECAY = 0.75
BACKWARDS = 0.5
_TRANSITION_POWERS = -0.5, -0.25

_ROW_LENGTHS = 10, 100
"""The fewest and the most entries that a row keeps. On three public graphs, 200 doubled the tables
and their time at a request for under .0005 of nDCG."""
# The rest are budgets, which keep time and memory linear in the edges.
MOST_SHARED_DEGREE = 2000
_ENTRY_BUDGET = 25_000_000
"""A table may have this many entries (200 MB), or one for each edge if that is more."""
_PATH_BUDGET = 300_000_000
_PATHS_PER_EDGE = 50
_LOOK_AHEAD = 8


class _Middles(NamedTuple):
    """The nodes x in the middle of the paths i → x → j."""

    weights: Floats
    """For each degree."""
    fan_out: int
    """A path goes on along at most about this many of a node's edges."""


def co_occurrences(graph: Graph, side: int) -> PathTable:
    """For the listed nodes of this side: T[i, j] = d_i^−.6 · d_j^−.4 · Σ d_x^−.45.

    The sum is over the nodes x that link to both, and d is the degree. Each row keeps its best.
    """
    listing = graph.sides[side]
    listed = graph.listed(side)
    weights = _powers(np.arange(listing.degrees.max() + 1), SHARED_POWER)
    shared = _Middles(weights, max(_fan_out(listing.degrees), 1))
    scales = _powers(listed.degrees, ROW_POWER), _powers(listed.degrees, COLUMN_POWER)
    product = TableProduct(_sum_co_occurrences, shared, *scales, _row_length(graph, listed))
    first = Factor(listed.indptr, listed.indices)
    return multiply(first, Factor(listing.indptr, listing.indices), product)


def transitions(graph: Graph, side: int) -> PathTable:
    """For the listed nodes of this side: how often j comes soon after i in a history.

    Each time counts .75 to the power of the gap, or half that if j comes before. The sum is scaled
    by d_i^−.5 · d_j^−.25.
    """
    listing = graph.sides[side]
    listed = graph.listed(side)
    times = listing.times
    assert times is not None
    sequence = spilling.zeros(len(times), np.int32)
    threads.each(
        lambda start, stop: _in_order_of_time(
            start, stop, listing.indptr, listing.indices, times, sequence
        ),
        threads.weighted_spans(listing.indptr),
    )
    ranks = spilling.zeros(len(times), np.int32)
    _rank_by_node(listing.indptr, sequence, listed.indptr, ranks)
    rows, columns = (_powers(listed.degrees, power) for power in _TRANSITION_POWERS)
    gaps = np.arange(-STEPS, STEPS + 1)
    weights = STEP_DECAY ** np.abs(gaps) * np.where(gaps < 0, BACKWARDS, 1.0)
    product = TableProduct(_sum_transitions, weights, rows, columns, _row_length(graph, listed))
    events = Factor(listed.indptr, listed.indices, ranks)
    return multiply(events, Factor(listing.indptr, sequence), product)


def shared_neighbours(graph: Graph) -> PathTable:
    """For people: each leads to their neighbours, or to those whom they follow, by 1 / √degree.

    Summed over a history that is close to Adamic–Adar, and squared it is resource allocation. A
    hub says next to nothing about any pair, and leads nowhere.
    """
    people = graph.sides[0]
    lengths = np.where(people.degrees <= MOST_SHARED_DEGREE, people.degrees, 0)
    indices = people.indices[np.repeat(lengths > 0, people.degrees)]
    values = _powers(people.degrees, -0.5).repeat(lengths)
    return PathTable(np.r_[0, lengths.cumsum()], indices, values)


def _powers(degrees: Ints, power: float) -> Floats:
    return np.asarray(np.maximum(degrees, 1) ** power, np.float32)


def _row_length(graph: Graph, listed: Side) -> int:
    return int(np.clip(max(_ENTRY_BUDGET, graph.edge_count) // len(listed), *_ROW_LENGTHS))


def _fan_out(degrees: Ints) -> int:
    """How many of a node's edges a path may go on along, for the work to stay linear."""
    budget = max(_PATH_BUDGET, _PATHS_PER_EDGE * int(degrees.sum()))
    sizes, counts = np.unique(degrees.astype(np.int64), return_counts=True)
    fan_out = int(sizes[-1])
    while (sizes * counts) @ np.minimum(sizes, fan_out) > budget:
        fan_out = fan_out * 7 // 8
    return fan_out


# Ray sends these wrappers by name. It would send a kernel as code, to be compiled again.
def _sum_co_occurrences(*arguments: Any) -> None:
    _co_occurrences(*arguments)


def _sum_transitions(*arguments: Any) -> None:
    _transitions(*arguments)


@kernel
def _co_occurrences(
    first_row: int,
    rows: Factor,
    back: Factor,
    shared: _Middles,
    column_scales: Floats,
    sums: Floats,
    keys: Ints,
) -> None:
    reached = np.empty(len(sums) + 1, np.int32)
    for row in range(len(keys)):
        count = np.uint64(0)
        for edge in range(rows.indptr[row], rows.indptr[row + 1]):
            _prefetch_ahead(rows, edge, back)
            x = rows.indices[edge]
            others = back.indices[back.indptr[x] : back.indptr[x + 1]]
            weight = shared.weights[len(others)]
            if len(others) > shared.fan_out:
                # A path takes every `stride`-th edge of a hub, from a random start.
                stride = -(-len(others) // shared.fan_out)
                start = np.int64(mix(x, first_row + row) % np.uint64(stride))
                others = others[start::stride].copy()
            for place in range(len(others)):
                j = np.uint32(others[place])
                # j is always written, but counted only if it is new. A branch would be slower.
                reached[count] = j
                count += np.uint64(sums[j] == 0)
                sums[j] += weight
        keep_row(first_row + row, reached[:count], sums, column_scales, keys[row])


@kernel
def _transitions(
    first_row: int,
    events: Factor,
    histories: Factor,
    weights: Floats,
    column_scales: Floats,
    sums: Floats,
    keys: Ints,
) -> None:
    reached = np.empty(len(sums) + 1, np.int32)
    for row in range(len(keys)):
        count = np.uint64(0)
        for event in range(events.indptr[row], events.indptr[row + 1]):
            _prefetch_ahead(events, event, histories)
            start = histories.indptr[events.indices[event]]
            stop = histories.indptr[events.indices[event] + 1]
            here = start + events.ranks[event]
            for there in range(max(here - STEPS, start), min(here + STEPS + 1, stop)):
                j = np.uint32(histories.indices[np.uint64(there)])
                reached[count] = j
                count += np.uint64(sums[j] == 0)
                sums[j] += weights[np.uint64(there - here + STEPS)]
        keep_row(first_row + row, reached[:count], sums, column_scales, keys[row])


@inline
def _prefetch_ahead(first: Factor, entry: int, second: Factor) -> None:
    """Start fetching the row that a later entry leads to, and where a still later one's begins."""
    last = len(first.indices) - 1
    simd.prefetch(second.indptr[None], 0, first.indices[min(entry + 2 * _LOOK_AHEAD, last)])
    later = min(entry + _LOOK_AHEAD, last)
    start = second.indptr[first.indices[later]]
    if len(first.ranks):
        start += max(first.ranks[later] - STEPS, 0)
    # Three cache lines hold a usual row.
    for offset in range(0, 48, 16):
        simd.prefetch(second.indices[None], 0, start + offset)


@kernel
def _in_order_of_time(
    start: int, stop: int, indptr: Ints, indices: Ints, times: Floats, sequence: Ints
) -> None:
    """Write these nodes' neighbours to `sequence`, oldest first."""
    for u in range(start, stop):
        own = indices[indptr[u] : indptr[u + 1]]
        # Events at one time are shuffled, or the order of ids would pass for a habit.
        order = np.argsort(np.array([mix(u, v) for v in own]), kind="mergesort")
        order = order[np.argsort(times[indptr[u] + order], kind="mergesort")]
        sequence[indptr[u] : indptr[u + 1]] = own[order]


@kernel
def _rank_by_node(history_starts: Ints, sequence: Ints, indptr: Ints, ranks: Ints) -> None:
    """For each listed node's events, in the order of its own edges: the place in the history."""
    ends = indptr[:-1].copy()
    for owner in range(len(history_starts) - 1):
        for rank, node in enumerate(sequence[history_starts[owner] : history_starts[owner + 1]]):
            ranks[ends[node]] = rank
            ends[node] += 1
