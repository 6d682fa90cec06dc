"""How many nodes of each cell each cluster gets, so that several attributes are balanced at once.

Bounds on one attribute make a flow problem. Bounds on several do not, so this is a descent on
their squared violations: it moves nodes of one cell between two clusters, at first many at a time.
"""

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.errors import NotConverged
from evenlink.graph.attributes import Attribute

_LEAST_SIZE_KEPT = 0.9
"""A cluster that shrinks below this share of its size is penalised, since emptying it would be the
easiest way to balance it."""
_MOST_STALLS = 500
"""It bounds the time where no balanced table is to be found."""
_TIE_BREAK = 1e-3
"""The costs are scaled to this, so that they only choose among moves that gain about as much."""


class GroupBounds:
    """The range of shares that each group of one attribute may have in a cluster.

    Shares are among the nodes with a value. A group with fewer nodes than there are clusters
    cannot be in all of them, and may have any share.
    """

    def __init__(self, attribute: Attribute, clusters: int, min_balance: float) -> None:
        sizes = attribute.sizes[:-1]
        shares = sizes / max(sizes.sum(), 1)
        is_bounded = sizes >= clusters
        self.attribute = attribute
        self.binds = bool(len(sizes) > 1 and is_bounded.any())
        self.low = np.where(is_bounded, shares * min_balance, 0)[:, None]
        self.high = np.where(is_bounded, np.minimum(shares, min_balance) / min_balance, 1)[:, None]

    def excess(self, counts: Ints, totals: Ints) -> Floats:
        """By how many nodes `counts` (groups, clusters) are outside, in clusters of `totals`."""
        return np.asarray(np.maximum(self.low * totals - counts, counts - self.high * totals))


class _Margin:
    """One attribute's counts, of shape (groups, clusters), while the table changes."""

    def __init__(self, bounds: GroupBounds, group_of_cell: Ints, table: Ints) -> None:
        self._bounds = bounds
        self._group_of_cell = group_of_cell
        # The last row takes the cells without a value.
        self._counts = np.zeros((len(bounds.low) + 1, table.shape[1]), np.int64)
        np.add.at(self._counts, group_of_cell, table)
        self._weights = np.ones(self._counts[:-1].shape)

    def violated(self) -> Mask:
        counts = self._counts[:-1]
        return self._bounds.excess(counts, counts.sum(axis=0)) >= 1

    def stress_violations(self) -> None:
        """Double the weight of each bound that is broken, to get out of a local minimum."""
        self._weights[self.violated()] *= 2

    def add(self, cell: int, cluster: int, nodes: int) -> None:
        self._counts[self._group_of_cell[cell], cluster] += nodes

    def change(self, nodes: int) -> Floats:
        """For each cell and cluster, what adding this many nodes would do to the penalty."""
        counts = self._counts[:-1]
        totals = counts.sum(axis=0)
        diluted = self._penalty(counts, totals + nodes)
        by_group = self._penalty(counts + nodes, totals + nodes) - diluted
        by_group += (diluted - self._penalty(counts, totals)).sum(axis=0)
        return np.vstack([by_group, np.zeros(len(totals))])[self._group_of_cell]

    def _penalty(self, counts: Ints, totals: Ints) -> Floats:
        # Half a node is free, so that every range holds a whole number.
        excess = self._bounds.excess(counts, totals)
        return np.asarray(self._weights * np.maximum(excess - 0.5, 0) ** 2)


def quotas(table: Ints, groups: Ints, bounds: list[GroupBounds], costs: Floats) -> Ints:
    """A table near `table`, with its row sums, in which every bound holds within one node.

    `table` and `costs` have the shape (cells, clusters): the nodes there now, and how badly the
    cell's nodes suit the cluster. `groups` (cells, attributes) has each cell's codes.
    """
    table = table.copy()
    margins = [_Margin(each, groups[:, i], table) for i, each in enumerate(bounds)]
    least_sizes = _LEAST_SIZE_KEPT * table.sum(axis=0)
    costs = _TIE_BREAK * costs / max(float(np.ptp(costs)), 1e-300)
    step = max(int(table.max()) // 8, 1)
    stalls = 0

    while any(margin.violated().any() for margin in margins):
        sizes = table.sum(axis=0)
        leaving = _change(margins, sizes, least_sizes, -step)
        leaving[(table < step) | (sizes <= step)] = np.inf
        joining = _change(margins, sizes, least_sizes, step)
        cell, source, target = _best_move(leaving - step**2 * costs, joining + step**2 * costs)
        if leaving[cell, source] + joining[cell, target] < -_TIE_BREAK * step**2:
            for cluster, nodes in (source, -step), (target, step):
                table[cell, cluster] += nodes
                for margin in margins:
                    margin.add(cell, cluster, nodes)
        elif step > 1:
            step //= 2
        elif (stalls := stalls + 1) < _MOST_STALLS:
            for margin in margins:
                margin.stress_violations()
        else:
            raise NotConverged(
                "no clusters were found that meet `min_balance` for all attributes at once: "
                "lower it or `clusters`, or name fewer `attributes`",
                "min_balance",
            )
    return table


def _change(margins: list[_Margin], sizes: Ints, least_sizes: Floats, nodes: int) -> Floats:
    """`_Margin.change` summed over the attributes, plus the penalty for shrinking a cluster."""
    shortfall = least_sizes - sizes
    shrinking = np.maximum(shortfall - nodes, 0) ** 2 - np.maximum(shortfall, 0) ** 2
    return np.asarray(sum(margin.change(nodes) for margin in margins) + shrinking)


def _best_move(leaving: Floats, joining: Floats) -> tuple[int, int, int]:
    """The cell, and the two different clusters, for which `leaving + joining` is least."""
    cells = np.arange(len(leaving))[:, None]
    sources = np.argpartition(leaving, 1)[:, [0, 0, 1]]
    targets = np.argpartition(joining, 1)[:, [0, 1, 0]]
    totals = np.where(sources == targets, np.inf, leaving[cells, sources] + joining[cells, targets])
    cell, pair = np.unravel_index(totals.argmin(), totals.shape)
    return int(cell), int(sources[cell, pair]), int(targets[cell, pair])
