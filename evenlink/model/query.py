"""What a component is asked: for whom it scores, and which nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Array, Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import EdgeTable, ranges
from evenlink.graph.graph import Graph
from evenlink.graph.live_side import Histories
from evenlink.options import Scoring

Rows = dict[str, Array]
"""Arrays by name, each with a row for every node of one side."""


class Events(NamedTuple):
    """The histories of several nodes. The i-th has `nodes[starts[i] : starts[i + 1]]`.

    They are oldest first, and hold only neighbours that the model saw, in its numbering.
    """

    starts: Ints
    nodes: Ints
    times: Floats
    """Aligned with `nodes`. All are 0 in a graph without times."""
    weights: Floats
    """Aligned with `nodes`. All are 1 in a graph without weights."""

    @classmethod
    def of(cls, histories: Histories, numbering: Ints, known: int) -> "Events":
        """From a live graph's histories.

        `numbering` maps its nodes to rows, of which the first `known` are the model's own.
        """
        indptr, indices, times, weights = histories
        times = np.zeros(len(indices)) if times is None else np.array(times, np.float64)
        weights = np.ones(len(indices), "f4") if weights is None else np.array(weights, "f4")
        return cls(*_oldest_first(indptr, indices, times, weights, numbering, known))

    @classmethod
    def in_graph(cls, graph: Graph, side: int, nodes: Ints) -> "Events":
        """The edges of these nodes of a graph."""
        return cls.in_table(graph.sides[side], nodes, len(graph.sides[graph.other_side(side)]))

    @classmethod
    def in_table(cls, own: EdgeTable, nodes: Ints, count: int) -> "Events":
        """These rows of a table, whose edges lead to `count` nodes."""
        indptr, places = ranges(own.indptr[nodes], own.degrees[nodes])
        times = None if own.times is None else own.times[places]
        weights = None if own.weights is None else own.weights[places]
        histories = Histories(indptr, own.indices[places], times, weights)
        return cls.of(histories, np.arange(count, dtype=np.int32), count)

    def at(self, starts: Ints, places: Ints | slice) -> "Events":
        """Other histories, which begin at `starts` and are made of the events at `places`."""
        return Events(starts, self.nodes[places], self.times[places], self.weights[places])

    @property
    def lengths(self) -> Ints:
        """The number of events in each history."""
        return self.starts[1:] - self.starts[:-1]


class Pairs(NamedTuple):
    """Pairs of a listing node and a listed one, as rows of `Query.mine` and `Query.theirs`.

    Those of the query's i-th node lie from `starts[i]` to `starts[i + 1]`.
    """

    starts: Ints
    listing: Ints
    listed: Ints


@dataclass(eq=False)
class Query:
    """Some nodes of one side, for which the nodes of the other side are to be scored."""

    graph: Graph
    """The graph that the model saw."""
    side: int
    scoring: Scoring
    mine: Rows
    """The arrays of all components for the listing side. Two more, of shape (nodes, attributes),
    number each node's groups as `Side.columns` does: `groups` as they are now, and
    `trained_groups` as they were when the node was trained or folded in."""
    theirs: Rows
    """The same for the listed side. The model's own nodes come first, and then newcomers."""
    nodes: Ints
    """The rows of `mine` that are scored for."""
    read_events: Callable[[], Events]
    in_graph: bool = True
    """False for the history of an anonymous visitor. `mine` then has that one row only."""
    cache: dict[Any, Any] = field(default_factory=dict)
    """A component may keep here, under itself as the key, what it would else compute twice."""
    read_followers: Callable[[], Events] | None = None
    """By default, `followers` are those that the model saw."""

    @cached_property
    def events(self) -> Events:
        """The present history of each of `nodes`."""
        return self.read_events()

    @cached_property
    def followers(self) -> Events:
        """In a directed graph, who follows each of `nodes`. They may be newcomers too."""
        if self.read_followers:
            return self.read_followers()
        return Events.in_table(self.graph.listed(self.side), self.nodes, self.listed_count)

    @property
    def listed_count(self) -> int:
        """The number of rows in `theirs`."""
        return len(self.theirs["groups"])

    def pairs(self, starts: Ints, listed: Ints) -> Pairs:
        """Pair the i-th of `nodes` with each of `listed[starts[i] : starts[i + 1]]`."""
        return Pairs(starts, self.nodes.repeat(starts[1:] - starts[:-1]), listed)

    def all_pairs(self) -> Pairs:
        """Each of `nodes` with every row of `theirs`."""
        count = self.listed_count
        listed = np.tile(np.arange(count, dtype=np.int32), len(self.nodes))
        return self.pairs(np.arange(len(self.nodes) + 1) * count, listed)


@kernel
def _oldest_first(
    indptr: Ints, indices: Ints, times: Floats, weights: Floats, numbering: Ints, known: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """The fields of `Events`: each history renumbered, sorted, and without unknown nodes."""
    starts = np.zeros(len(indptr), np.int64)
    entries = np.empty(len(indices), np.int64)
    nodes = np.empty(len(indices), np.int32)
    stop = 0
    for row in range(len(indptr) - 1):
        start = stop
        in_order = True
        for entry in range(indptr[row], indptr[row + 1]):
            if indices[entry] < len(numbering) and numbering[indices[entry]] < known:
                entries[stop] = entry
                nodes[stop] = numbering[indices[entry]]
                if stop > start:
                    same_time = times[entry] == times[entries[stop - 1]]
                    in_order &= same_time and nodes[stop] > nodes[stop - 1]
                stop += 1
        if not in_order:
            # Ties go by the model's numbering, which is the same on every replica.
            order = start + np.argsort(nodes[start:stop], kind="mergesort")
            order = order[np.argsort(times[entries[order]], kind="mergesort")]
            entries[start:stop] = entries[order]
            nodes[start:stop] = nodes[order]
        starts[row + 1] = stop
    return starts, nodes[:stop], times[entries[:stop]], weights[entries[:stop]]
