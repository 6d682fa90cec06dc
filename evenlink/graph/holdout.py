"""Edges that a model has not seen, and non-edges to set against them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from evenlink.arrays import Array, Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph

Pairs = tuple[Ints, Ints]
"""Indices into the first side and the last."""
SplitBy = Literal["random", "time"]

FOLDS = 5
"""How many folds of the default share it takes to hold out every edge once."""
_MOST_ROUNDS = 50
"""It ends the search for non-edges in a graph that has hardly any."""


class TooFewEdges(InvalidInput):
    """Every edge is the only one of some node, so none can be held out."""


@dataclass(frozen=True, eq=False)
class Holdout:
    """A graph to learn from, and further edges among its nodes to be judged on."""

    train: Graph
    keys: Ints
    """The held-out edges as `pair_keys`, in ascending order."""
    repeats: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Likewise the edges of `train` that happened again. Only a `cut` has any."""
    window: tuple[float, float] | None = None
    """For a `cut`, its moment and the time of the last event that was held out."""

    @cached_property
    def edges(self) -> Pairs:
        """The held-out edges, each once."""
        return np.divmod(self.keys, len(self.train.sides[-1]))

    def degrees(self, side: int) -> Ints:
        """The number of held-out edges of each node of that side."""
        ends = self.edges if self.train.kind == "unipartite" else [self.edges[side]]
        return np.bincount(np.concatenate(ends), minlength=len(self.train.sides[side]))

    def hits(self, side: int, nodes: Ints, lists: Ints) -> Mask:
        """Which places of these nodes' lists, shape (nodes, k), hold a held-out edge."""
        ends = (lists, nodes[:, None]) if side else (nodes[:, None], lists)
        # A list may also hold new nodes, which are numbered after the graph's.
        linked = (lists >= 0) & (lists < len(self.train.sides[self.train.other_side(side)]))
        return among(pair_keys(self.train, *ends), self.keys) & linked

    def non_edges(self, count: int, rng: np.random.Generator, sources: Ints | None = None) -> Pairs:
        """Pairs with no edge, drawn uniformly, from all nodes of the first side or from `sources`.

        A nearly complete graph gives fewer than `count`.
        """
        graph = self.train
        known = edge_keys(graph)
        found = np.empty((2, 0), np.int64)
        for _ in range(_MOST_ROUNDS):
            us = rng.choice(len(graph.sides[0]) if sources is None else sources, count)
            pairs = np.stack([np.sort(us), rng.integers(len(graph.sides[-1]), size=count)])
            keys = pair_keys(graph, *pairs)
            distinct = (pairs[0] != pairs[1]) | (graph.kind == "bipartite")
            absent = np.flatnonzero(distinct & ~among(keys, known) & ~among(keys, self.keys))
            found = np.c_[found, pairs[:, rng.permutation(absent)[: count - found.shape[1]]]]
            if found.shape[1] == count:
                break
        return found[0], found[1]


def split(
    graph: Graph,
    rng: np.random.Generator,
    share: float = 1 / FOLDS,
    by: SplitBy = "random",
    most: int | None = None,
    fold: int = 0,
) -> Holdout:
    """Hold out about `share` of the edges. Every node keeps one, so none is new to a refit.

    By `time`, each history of the first side gives up its last events: `share` of them, at least
    one, and at most `most`. A unipartite edge goes only if it is late in both histories.
    Events at the same time are in random order. Raises `TooFewEdges` if nothing can be held out.

    With generators in the same state, each `fold` holds out other edges than those before it: at
    random the next `share` of them, and by time the events before.
    """
    for _ in range(fold if by == "time" else 0):
        graph = split(graph, rng, share, by, most).train
    sources, targets = graph.edges()
    if by == "time":
        lateness, held = _last_events(graph, rng, share, most)
        held &= _spare(graph, sources, targets, lateness + held)
    else:
        draws = rng.random(len(sources), np.float32)
        if fold:
            draws = (draws + fold * share) % 1
        held = _highest(draws, _spare(graph, sources, targets, draws), int(share * len(draws)))
    if not held.any():
        raise TooFewEdges(
            "the graph has too few edges to hold any out: add some, or give `test_edges`", "splits"
        )
    return Holdout(graph.with_edges(~held), pair_keys(graph, sources[held], targets[held]))


def cut(graph: Graph, moment: float, until: float = np.inf) -> Holdout:
    """Learn from all events before `moment`, and hold out those from then up to before `until`.

    Nodes keep their numbers. One that has no edge yet has no list and is in none, so its pairs
    are not held out. Raises `TooFewEdges` if no others are left.
    """
    train = graph.before(moment)
    sources, targets, times, _ = graph.events()
    held = np.flatnonzero((times >= moment) & (times < until))
    known = [side.total_degrees > 0 for side in train.sides]
    held = held[known[0][sources[held]] & known[-1][targets[held]]]
    if not len(held):
        raise TooFewEdges(
            "no node that had an edge before the cut has an event after it: split at `random`",
            "split",
        )
    keys = np.unique(pair_keys(graph, sources[held], targets[held]))
    again = among(keys, edge_keys(train))
    return Holdout(train, keys[~again], keys[again], (moment, float(times[held].max())))


def moment_of(graph: Graph, share: float) -> float:
    """The time of an event such that about `share` of all events are at it or later."""
    return float(np.quantile(graph.events().times, 1 - share, method="higher"))


def _highest(values: Floats, allowed: Mask, count: int) -> Mask:
    """The `count` allowed entries with the highest values."""
    candidates = values[allowed]
    if len(candidates) <= count:
        return allowed
    candidates.partition(-count - 1)
    return np.asarray(allowed & (values > candidates[-count - 1]))


def _spare(graph: Graph, sources: Ints, targets: Ints, order: Floats) -> Mask:
    """The edges that can be held out: all but each node's first in `order`, which it keeps."""
    firsts = [np.full(len(side), np.inf, order.dtype) for side in graph.sides]
    np.minimum.at(firsts[0], sources, order)
    np.minimum.at(firsts[-1], targets, order)
    return np.asarray((order > firsts[0][sources]) & (order > firsts[-1][targets]))


def _last_events(
    graph: Graph, rng: np.random.Generator, share: float, most: int | None
) -> tuple[Floats, Mask]:
    """How late each edge is in its history, from 0 to 1, and whether it is among the last."""
    side = graph.sides[0]
    if side.times is None:
        raise InvalidInput("the graph's edges have no times: split at `random`", "split")
    draws = rng.random(len(side.indices), np.float32)
    if graph.kind == "unipartite":
        draws = np.minimum(draws, _mirrored(graph, draws))
    later = _later_events(side.indptr, side.times, draws)
    degrees = np.repeat(side.degrees.astype(np.float32), side.degrees)
    last = later < np.clip(np.rint(share * degrees), 1, most or np.inf)
    # The draws break ties between histories. Else an item would keep all of its tied first edges.
    lateness = 1 - (later + 1 - draws / 2) / degrees
    if graph.kind != "unipartite":
        return lateness, last
    once = side.owners() < side.indices
    lateness = np.minimum(lateness, _mirrored(graph, lateness))
    return lateness[once], (last & _mirrored(graph, last))[once]


def _mirrored(graph: Graph, values: Array) -> Array:
    """For each entry (u, v) of a unipartite graph's rows, the value at (v, u)."""
    side = graph.sides[0]
    matrix = sparse.csr_array((values, side.indices, side.indptr), shape=(len(side), len(side)))
    return np.asarray(matrix.tocsc().data)


@kernel
def _later_events(indptr: Ints, times: Floats, draws: Floats) -> Ints:
    """For each entry, how many of its row come after it."""
    later = np.empty(len(times), np.int32)
    for node in range(len(indptr) - 1):
        start = indptr[node]
        stop = indptr[node + 1]
        shuffled = start + np.argsort(draws[start:stop])
        for place, entry in enumerate(shuffled[np.argsort(times[shuffled], kind="mergesort")]):
            later[entry] = stop - start - 1 - place
    return later


def pair_keys(graph: Graph, sources: Ints, targets: Ints) -> Ints:
    """One number for each pair, the same whichever way round a unipartite pair is."""
    if graph.kind == "unipartite":
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return sources.astype(np.int64) * len(graph.sides[-1]) + targets


def edge_keys(graph: Graph) -> Ints:
    """The `pair_keys` of all edges, in ascending order."""
    return pair_keys(graph, *graph.edges())


def among(keys: Ints, ascending: Ints) -> Mask:
    """Which of `keys`, of any shape, are in the sorted array `ascending`."""
    if not len(ascending):
        return np.zeros(keys.shape, bool)
    places = np.minimum(ascending.searchsorted(keys), len(ascending) - 1)
    return np.asarray(ascending[places] == keys)
