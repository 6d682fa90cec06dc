"""Edges that a model has not seen, and non-edges to set against them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evenlink.arrays import Floats, Ints, Mask, sorted_set
from evenlink.compute.kernels import kernel
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph, GraphEvents, Side
from evenlink.graph.window import MOST_SHARE, window_start

Pairs = tuple[Ints, Ints]
"""Indices into the first side and the last."""
SplitBy = Literal["random", "time", "history"]

FOLDS = 5
"""How many folds of the default share it takes to hold out every edge once."""
_MOST_ROUNDS = 50
"""It ends the search for non-edges in a graph that has hardly any."""
_LEAST_JUDGED = 30
"""A split must judge this many lists, or a tenth of a small graph's. It was not tuned."""


class TooFewEdges(InvalidInput):
    """The graph has nothing to hold out in the way that was asked for."""


@dataclass(frozen=True, eq=False)
class Holdout:
    """A graph to learn from, and further edges among its nodes to be judged on."""

    train: Graph
    keys: Ints
    """The held-out edges as `pair_keys`, in ascending order."""
    repeats: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Likewise the edges of `train` that happened again. A random split has none."""
    window: tuple[float, float] | None = None
    """For a `cut`, its moment and the time of the last event that was held out."""
    by: SplitBy = "random"
    sampled: tuple[Mask, ...] = ()
    """For a `sampled_split`, each side's nodes whose lists can be judged."""

    @cached_property
    def edges(self) -> Pairs:
        """The held-out edges, each once."""
        return np.divmod(self.keys, len(self.train.sides[-1]))

    def degrees(self, side: int, listable: Mask | None = None) -> Ints:
        """The number of held-out edges of each node of that side, to the `listable` nodes."""
        mine, theirs = self.edges[::-1] if side else self.edges
        if self.train.kind == "unipartite":
            mine, theirs = np.r_[mine, theirs], np.r_[theirs, mine]
        if listable is not None:
            mine = mine[listable[theirs]]
        if self.sampled:
            mine = mine[self.sampled[side][mine]]
        return np.bincount(mine, minlength=len(self.train.sides[side]))

    def with_repeats(self) -> "Holdout":
        """With its repeats among the held-out edges."""
        return replace(self, keys=sorted_set(np.append(self.keys, self.repeats)))

    def judges_enough(self) -> bool:
        """Whether enough nodes of the first side have a held-out edge to stand for the rest."""
        owners = np.count_nonzero(self.train.sides[0].degrees)
        return bool(np.count_nonzero(self.degrees(0)) >= min(_LEAST_JUDGED, owners / 10))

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
        is_there = [side.total_degrees > 0 for side in graph.sides]
        found = np.empty((2, 0), np.int64)
        for _ in range(_MOST_ROUNDS):
            us = rng.choice(len(graph.sides[0]) if sources is None else sources, count)
            pairs = np.stack([np.sort(us), rng.integers(len(graph.sides[-1]), size=count)])
            keys = pair_keys(graph, *pairs)
            distinct = (pairs[0] != pairs[1]) | (graph.kind == "bipartite")
            # A node that only comes after a cut would be too easy a non-edge.
            distinct &= is_there[0][pairs[0]] & is_there[-1][pairs[1]]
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
    """Hold out about `share` of the edges. Raises `TooFewEdges` if nothing can be held out.

    At `random`, every node keeps an edge. By `time` it is the `last_window`, whatever the share.
    By `history`, each node of the first side gives up its last events: `share` of them, at least
    one and at most `most`, and the rest of the baskets that those are in.

    With generators in the same state, each `fold` holds out other edges than those before it: at
    random the next `share` of them, and otherwise the events before.
    """
    if by != "random":
        if graph.sides[0].times is None:
            raise TooFewEdges("the graph's edges have no times: split at `random`", "split")
        if fold:
            graph = split(graph, rng, share, by, most, fold - 1).train
        return last_window(graph) if by == "time" else _last_of_each_history(graph, share, most)
    sources, targets = graph.edges()
    draws = rng.random(len(sources), np.float32)
    if fold:
        draws = (draws + fold * share) % 1
    held = _highest(draws, _spare(graph, sources, targets, draws), int(share * len(draws)))
    if not held.any():
        raise TooFewEdges(
            "the graph has too few edges to hold any out: add some, or give `test_edges`", "splits"
        )
    sources, targets = sources[held], targets[held]
    return Holdout(graph.without_edges(sources, targets), pair_keys(graph, sources, targets))


def sampled_split(
    graph: Graph, rng: np.random.Generator, share: float, lists: Sequence[int], most_share: float
) -> Holdout | None:
    """Hold out about `share` of the edges of a few nodes, at random. Every node keeps an edge.

    The nodes are enough for about `lists[side]` of each side to lose an edge. Gives None if that
    would take more than `most_share` of all edges.
    """
    sampled = tuple(
        _enough_nodes(side, share, most, rng)
        for side, most in zip(graph.sides, lists, strict=False)
    )
    volume = sum(side.degrees[own].sum() for side, own in zip(graph.sides, sampled, strict=True))
    if share * volume > most_share * graph.edge_count:
        return None
    keys = sorted_set(np.concatenate([_keys_at(graph, *each) for each in enumerate(sampled)]))
    keys = keys[rng.random(len(keys)) < share]
    ends = np.divmod(keys, len(graph.sides[-1]))
    lost = [np.zeros(len(side), np.int64) for side in graph.sides]
    np.add.at(lost[0], ends[0], 1)
    np.add.at(lost[-1], ends[1], 1)
    has_more = [own < side.total_degrees for own, side in zip(lost, graph.sides, strict=True)]
    is_spare = has_more[0][ends[0]] & has_more[-1][ends[1]]
    if not is_spare.any():
        return None
    train = graph.without_edges(ends[0][is_spare], ends[1][is_spare])
    return Holdout(train, keys[is_spare], sampled=sampled)


def _enough_nodes(side: Side, share: float, lists: int, rng: np.random.Generator) -> Mask:
    """Random nodes, of which about `lists` would lose some of their edges but not all."""
    order = rng.permutation(len(side))
    degrees = side.degrees[order]
    chances = np.maximum(1 - (1 - share) ** degrees - share**degrees, 0)
    chosen = np.zeros(len(side), bool)
    chosen[order[: chances.cumsum().searchsorted(lists) + 1]] = True
    return chosen


def _keys_at(graph: Graph, side: int, chosen: Mask) -> Ints:
    """The `pair_keys` of these nodes' edges."""
    nodes = np.flatnonzero(chosen)
    rows = graph.sides[side].rows(nodes)
    ends = nodes[rows.owners()], rows.indices
    return pair_keys(graph, *(ends[::-1] if side else ends))


def best_split(graph: Graph, rng: np.random.Generator, repeats: bool = False) -> Holdout:
    """By `time` if the graph can be cut, else by `history` if its times give an order.

    Otherwise it is at `random`. With `repeats`, a holdout of nothing else will do.
    """
    ways: tuple[SplitBy, ...] = "time", "history"
    for by in ways:
        with suppress(TooFewEdges):
            holdout = split(graph, rng, by=by)
            if (holdout.with_repeats() if repeats else holdout).judges_enough():
                return holdout
    return split(graph, rng)


def last_window(graph: Graph, most_share: float = MOST_SHARE) -> Holdout:
    """The `cut` on which a model is judged: that of `window_start`.

    Raises `TooFewEdges` if the times are no clock that all nodes share, or too few come back.
    """
    events = graph.events()
    moment = window_start(graph, events, most_share)
    if moment is not None:
        holdout = _cut(graph, events, moment, np.inf)
        if holdout.with_repeats().judges_enough():
            return holdout
    raise TooFewEdges(
        "no moment has enough nodes with events on both sides of it: split by `history`", "split"
    )


def cut(graph: Graph, moment: float, until: float = np.inf) -> Holdout:
    """Learn from all events before `moment`, and hold out those from then up to before `until`.

    Nodes keep their numbers. One that has no edge yet has no list and is in none, so its pairs
    are not held out. Raises `TooFewEdges` if no others are left.

    Args:
        graph: One with times.
        moment: In Unix seconds, like `until`.

    Example:
        >>> log = {"user": [*"abab"], "item": ["tea", "jam", "jam", "jam"], "time": [1, 2, 3, 4]}
        >>> holdout = cut(Graph.from_edges(log, "bipartite"), 3)
        >>> holdout.train.edge_count, len(holdout.keys), len(holdout.repeats)
        (2, 1, 1)
    """
    return _cut(graph, graph.events(), moment, until)


def _cut(graph: Graph, events: GraphEvents, moment: float, until: float) -> Holdout:
    is_late = (events.times >= moment) & (events.times < until)
    holdout = _holding_out(graph.before(moment), events, is_late)
    return replace(holdout, by="time", window=(moment, float(events.times[is_late].max())))


def _last_of_each_history(graph: Graph, share: float, most: int | None) -> Holdout:
    """A unipartite edge goes only if it is late in both histories."""
    side = graph.sides[0]
    indptr, _, times, _ = side.events()
    moments = _history_moments(indptr, times, share, most or len(times))
    events = graph.events()
    of_entries, of_events = moments[side.owners()], moments[events.sources]
    if graph.kind == "unipartite":
        of_entries = np.maximum(of_entries, moments[side.indices])
        of_events = np.maximum(of_events, moments[events.targets])
    sides = Graph.from_table(graph.sides, side.before(of_entries), graph.is_directed).sides
    holdout = _holding_out(replace(graph, sides=sides), events, events.times >= of_events)
    return replace(holdout, by="history")


@kernel
def _history_moments(indptr: Ints, times: Floats, share: float, most: int) -> Floats:
    """For each history, the time from which it is held out. Its first basket never is."""
    moments = np.full(len(indptr) - 1, np.inf)
    for node in range(len(moments)):
        own = np.sort(times[indptr[node] : indptr[node + 1]])
        if len(own) and own[0] < own[-1]:
            held = min(max(round(share * len(own)), 1), most)
            moments[node] = own[max(len(own) - held, np.searchsorted(own, own[0], side="right"))]
    return moments


def _holding_out(train: Graph, events: GraphEvents, is_late: Mask) -> Holdout:
    """The late events between nodes that have an edge in `train`."""
    known = [side.total_degrees > 0 for side in train.sides]
    sources, targets = events.sources[is_late], events.targets[is_late]
    held = known[0][sources] & known[-1][targets]
    if not held.any():
        raise TooFewEdges(
            "no node has both earlier events and later ones: split at `random`", "split"
        )
    keys = sorted_set(pair_keys(train, sources[held], targets[held]))
    again = train.sides[0].entries_of(*np.divmod(keys, len(train.sides[-1]))) >= 0
    # A node that comes later could otherwise be listed for its properties, and never be a hit.
    catalogs = tuple(
        catalog and catalog.take(catalog.ids.others(side.ids.take(np.flatnonzero(~own)).array))
        for catalog, side, own in zip(train.catalogs, train.sides, known, strict=True)
    )
    return Holdout(replace(train, catalogs=catalogs), keys[~again], keys[again])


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
