"""A histogram of the log-odds of all possible pairs, in time linear in the edges.

A listing node's edges are all counted. It then meets others drawn in proportion to degree, which
is where the scores' mass lies, and a draw is weighted by the inverse of its chance. Listing nodes
are sampled too if they are many. A small graph is counted whole.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.compute import threads
from evenlink.compute.kernels import inline, kernel, uniform
from evenlink.graph.graph import Side
from evenlink.model.component import pair_scores
from evenlink.model.model import Model
from evenlink.model.scratch import scratch
from evenlink.options import Scoring

# The bins run from −40 to 24 in quarters, which covers every chance that matters.
_BINS = 256
_WIDTH = 0.25
_LOWEST = -40.0
_ALL_PAIRS = 3_500_000
"""The budget of pairs. A graph with fewer is counted whole."""
_DRAWS_PER_NODE = 600
"""It keeps a small sample of nodes from using up that budget."""
_NODES_PER_BLOCK = 32
_PAIRS_PER_PIECE = 150_000
_OBLIVIOUS = Scoring()
_BIASED = Scoring(prior="biased")

LOGITS = _LOWEST + _WIDTH * np.arange(_BINS)
"""The log-odds at the middle of each bin."""


def chance(logits: Floats) -> Floats:
    """The sigmoid for binned log-odds: it takes off the smoothing that binning adds."""
    plain = expit(logits)
    return np.asarray(plain - _WIDTH**2 / 12 * plain * (1 - plain) * (1 - 2 * plain))


@dataclass(frozen=True)
class PairCounts:
    """Numbers of (listing, listed) pairs. In a unipartite graph each pair counts twice."""

    cell_pair: Ints
    bin: Ints
    count: Floats
    """Under the oblivious prior, `count[i]` pairs of `cell_pair[i]` have `LOGITS[bin[i]]`."""
    biased: Floats
    """The count in each bin under the biased prior."""


def count_pairs(model: Model, side: int, most_nodes: int) -> PairCounts:
    """For the lists of one side, from about `most_nodes` of its nodes."""
    # Without direction, a node's followers are all counted too. They score high in its list.
    graph = model.graph.undirected
    mine = graph.sides[side]
    theirs = graph.sides[graph.other_side(side)]
    is_small = len(mine) * len(theirs) <= _ALL_PAIRS
    nodes, node_weights = _sample(mine, len(mine) if is_small else most_nodes)
    degrees = mine.degrees[nodes]
    per_edge = min(_ALL_PAIRS, _DRAWS_PER_NODE * len(nodes)) / degrees.sum()
    draws = np.ceil((len(theirs) if is_small else per_edge) * degrees).clip(1, len(theirs))
    their_cells = theirs.cells
    degrees_before = np.r_[0, theirs.degrees[their_cells.order].cumsum()]
    parts = {
        part: [each for each in model.components if each.part == part]
        for part in ("prior", "affinity")
    }

    def work(start: int, stop: int) -> tuple[Ints, Ints, Floats, Floats]:
        own = nodes[start:stop]
        starts, listed, weights = _pairs(
            mine.indptr, mine.indices, own, draws[start:stop].astype(np.int64),
            their_cells.order, degrees_before, model.options.seed + (start << 32),
            mine is theirs, scratch(len(theirs), np.uint8),
        )  # fmt: skip
        weights *= node_weights[start:stop].repeat(np.diff(starts))
        query = model.query(side, own, _OBLIVIOUS)
        pairs = query.pairs(starts, listed)
        affinity = pair_scores(parts["affinity"], query, pairs)
        oblivious = affinity + pair_scores(parts["prior"], query, pairs)
        biased = affinity + pair_scores(parts["prior"], model.query(side, own, _BIASED), pairs)
        cells = mine.cells.of_node[pairs.listing]
        counts = np.zeros((cells[-1] + 1 - cells[0], len(their_cells), _BINS))
        biased_counts = np.zeros((1, _BINS))
        _tally(
            oblivious, biased, weights, cells - cells[0], their_cells.of_node[listed],
            counts.reshape(-1, _BINS), biased_counts,
        )  # fmt: skip
        cell, their_cell, bins = found = np.nonzero(counts)
        cell_pair = (cell + cells[0]) * len(their_cells) + their_cell
        return cell_pair.astype("i4"), bins.astype("u1"), counts[found].astype("f4"), biased_counts

    work_before = np.r_[0, (draws + degrees).cumsum()]
    cuts = [start for start, _ in threads.weighted_spans(work_before, _PAIRS_PER_PIECE)]
    # A piece's histogram has a row for each pair of cells, so it may span only so many.
    cell_of = mine.cells.of_node[nodes] // (256 // len(their_cells) + 1)
    cuts = np.union1d(cuts, np.flatnonzero(np.diff(cell_of, prepend=-1, append=-1))).tolist()
    pieces = threads.each(work, pairwise(cuts))
    cell_pair, bins, counts, biased = map(np.concatenate, zip(*pieces, strict=True))
    return PairCounts(cell_pair, bins, counts, biased.sum(axis=0))


def _sample(side: Side, most: int) -> tuple[Ints, Floats]:
    """Nodes by cell and then by degree, with some of every cell, and how many each stands for."""
    cells = side.cells
    order = np.lexsort((side.degrees, cells.of_node)).astype(np.int32)
    if len(order) <= most:
        return order, np.ones(len(order))
    # They are drawn in proportion to degree, since a node's scores add up to about its degree.
    degrees = side.degrees[order]
    cell_of = cells.of_node[order]
    volumes = sums_by(cell_of, degrees, len(cells))
    steps = volumes / np.ceil(most * volumes / volumes.sum())
    running = degrees.cumsum() - (volumes.cumsum() - volumes)[cell_of]
    step = steps[cell_of]
    hits = np.floor(running / step + 0.5) - np.floor((running - degrees) / step + 0.5)
    chosen = np.flatnonzero(hits)
    return order[chosen], (hits * step / degrees)[chosen]


@kernel
def _pairs(
    indptr: Ints,
    indices: Ints,
    nodes: Ints,
    draws: Ints,
    their_order: Ints,
    degrees_before: Ints,
    seed: int,
    one_sided: bool,
    counted: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Each node's neighbours and draws, as starts and listed nodes, and what each stands for."""
    room = draws.sum() + len(nodes) + (indptr[nodes + 1] - indptr[nodes]).sum()
    starts = np.zeros(len(nodes) + 1, np.int64)
    listed = np.empty(room, np.int32)
    weights = np.ones(room)
    at = 0
    for first in range(0, len(nodes), _NODES_PER_BLOCK):
        # Nodes of like degree share their draws, which then stay in the cache.
        last = min(first + _NODES_PER_BLOCK, len(nodes))
        count = int(np.ceil(draws[first:last].mean()))
        drawn, drawn_weights = _draw(count, their_order, degrees_before, uniform(seed, first))
        for row in range(first, last):
            neighbours = indices[indptr[nodes[row]] : indptr[nodes[row] + 1]]
            for v in neighbours:
                counted[v] = 1
                listed[at] = v
                at += 1
            for i, v in enumerate(drawn):
                if not counted[v] and not (one_sided and v == nodes[row]):
                    listed[at] = v
                    weights[at] = drawn_weights[i]
                    at += 1
            for v in neighbours:
                counted[v] = 0
            starts[row + 1] = at
    return starts, listed[:at], weights[:at]


@kernel
def _draw(count: int, order: Ints, degrees_before: Ints, phase: float) -> tuple[Ints, Floats]:
    """`count` nodes evenly spaced along the running total of degree, and what each stands for."""
    weights = np.ones(min(count, len(order)))
    if count >= len(order):
        return order, weights
    drawn = np.empty(count, order.dtype)
    step = degrees_before[-1] / count
    for i in range(count):
        at = np.searchsorted(degrees_before, int((i + phase) * step), "right")
        drawn[i] = order[at - 1]
        weights[i] = step / (degrees_before[at] - degrees_before[at - 1])
    return drawn, weights


@kernel
def _tally(
    oblivious: Floats,
    biased: Floats,
    weights: Floats,
    cells: Ints,
    their_cells: Ints,
    counts: Floats,
    biased_counts: Floats,
) -> None:
    """Add each pair to the histogram of its pair of cells, and to the biased prior's."""
    width = len(counts) // (cells[-1] + 1)
    for i in range(len(weights)):
        _add(counts, cells[i] * width + their_cells[i], oblivious[i], weights[i])
        _add(biased_counts, 0, biased[i], weights[i])


@inline
def _add(histogram: Floats, row: Any, logit: Any, weight: Any) -> None:
    """Share the weight between the two nearest bins."""
    position = min(max((logit - _LOWEST) / _WIDTH, 0.0), _BINS - 1.001)
    below = np.uint32(position)
    histogram[row, below] += weight * (1 - (position - below))
    histogram[row, below + np.uint32(1)] += weight * (position - below)
