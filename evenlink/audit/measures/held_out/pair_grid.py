"""The scores of all possible pairs, or of all pairs among a weighted sample of nodes."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.audit.lists.groups import Grouping
from evenlink.graph.attributes import Attribute
from evenlink.graph.graph import Graph, Side

_PAIRS_FOR_CUTOFF = 200_000
"""At the default share of 1%, about 2,000 of them lie above the cutoff."""
_LEAST_PER_GROUP = 100
"""A small group is drawn more often, so that its mean score rests on about this many nodes."""


class Weighted(NamedTuple):
    """A sample of nodes, and how many nodes each stands for."""

    nodes: Ints
    weights: Floats


def sample_by_degree(
    degrees: Ints, attributes: Sequence[Attribute], size: int, rng: np.random.Generator
) -> Weighted:
    """About `size` nodes. Half are drawn by degree, since busy nodes hold most of the scores."""
    chances = np.ones(len(degrees))
    if size < len(degrees):
        chances = size * (degrees / degrees.sum() + 1 / len(degrees)) / 2
        groups = sum(len(each.labels) for each in attributes)
        quota = min(_LEAST_PER_GROUP, size / max(groups, 1))
        for each in attributes:
            chances = np.maximum(chances, quota / each.sizes[each.group_of[: len(degrees)]])
    nodes = np.flatnonzero(rng.random(len(degrees)) < chances)
    return Weighted(nodes, 1 / np.minimum(chances[nodes], 1))


def _with_edges(sample: Weighted, side: Side) -> Weighted:
    """Less the nodes that only come after a cut, of which a refit knows nothing."""
    is_there = side.total_degrees[sample.nodes] > 0
    return Weighted(sample.nodes[is_there], sample.weights[is_there])


@dataclass(frozen=True, eq=False)
class PairGrid:
    """Listing nodes by listed ones. In a graph of people they are one object."""

    rows: Weighted
    columns: Weighted
    exact: bool
    is_directed: bool = False

    @classmethod
    def of(
        cls,
        graph: Graph,
        side: int,
        groupings: Collection[Grouping],
        pairs: int,
        rng: np.random.Generator,
    ) -> "PairGrid":
        """About that many `pairs`, or all if there are up to twice as many. Rows are of `side`."""
        mine = graph.sides[side]
        theirs = graph.sides[graph.other_side(side)]
        exact = graph.possible_pairs <= 2 * pairs

        def size(own: int, other: int) -> int:
            return own if exact else max(math.isqrt(pairs), pairs // other)

        listing = [each.listing for each in groupings]
        rows = sample_by_degree(mine.total_degrees, listing, size(len(mine), len(theirs)), rng)
        rows = _with_edges(rows, mine)
        if mine is theirs:
            return cls(rows, rows, exact, graph.is_directed)
        listed = [each.listed for each in groupings]
        columns = sample_by_degree(theirs.degrees, listed, size(len(theirs), len(mine)), rng)
        return cls(rows, _with_edges(columns, theirs), exact)

    @property
    def one_sided(self) -> bool:
        """Whether rows and columns are the same nodes."""
        return self.rows is self.columns

    @property
    def is_mirrored(self) -> bool:
        """Whether a pair is the same either way round."""
        return self.one_sided and not self.is_directed

    @property
    def pair_count(self) -> int:
        """The number of distinct pairs."""
        rows = len(self.rows.nodes)
        columns = len(self.columns.nodes)
        return rows * (columns - self.one_sided) // (2 if self.is_mirrored else 1)

    def scores(self, score_table: Callable[[Ints, Ints], Floats]) -> Floats:
        """Shape (rows, columns). `score_table` takes listing and listed nodes, and gives that.

        A mirrored pair gets the mean of its two scores, and a node with itself 0.
        """
        table = np.asarray(score_table(self.rows.nodes, self.columns.nodes), np.float32)
        if self.is_mirrored:
            table = (table + table.T) / 2
        if self.one_sided:
            np.fill_diagonal(table, 0)
        return table

    def accepted(self, scores: Floats, share: float) -> Floats:
        """1 for the pairs in the top `share` of all, else 0. Ties at the cut share what is left."""
        weights = None
        if self.exact:
            each = scores
            if self.one_sided:
                below = np.tri(len(scores), k=-1, dtype=bool)
                each = scores[below if self.is_mirrored else below | below.T]
        else:
            rng = np.random.default_rng(0)
            us, vs = (rng.integers(size, size=_PAIRS_FOR_CUTOFF) for size in scores.shape)
            each = scores[us, vs]
            weights = self.rows.weights[us] * self.columns.weights[vs]
            weights[(us == vs) & self.one_sided] = 0
        cutoff = np.quantile(each, 1 - share, weights=weights, method="inverted_cdf")
        above = np.average(each > cutoff, weights=weights)
        level = np.average(each == cutoff, weights=weights)
        table = (scores > cutoff).astype(np.float32)
        table[scores == cutoff] = np.clip((share - above) / level, 0, 1)
        if self.one_sided:
            np.fill_diagonal(table, 0)
        return table
