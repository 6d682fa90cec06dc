"""k-means in which every group keeps close to its share of every cluster."""

import math

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import threads
from evenlink.graph.attributes import MISSING, Cells, first_columns, group_columns
from evenlink.graph.graph import Graph
from evenlink.methods.spectral import kmeans, nodes, transport
from evenlink.methods.spectral.quotas import GroupBounds, quotas
from evenlink.methods.spectral.tightening import tighten

# These bound the time. A round solves a flow over a cost for each node and cluster, so there are as
# many rounds as `_COST_BUDGET` costs pay for, or fewer once a round gains under `_LEAST_GAIN`.
_COST_BUDGET = 4_000_000
_ROUNDS = 2, 10
_LEAST_GAIN = 1e-3


def rebalance(
    graph: Graph,
    points: kmeans.Points,
    labels: Ints,
    count: int,
    min_balance: float,
    normalized: bool,
) -> Ints:
    """Change k-means's `labels`, one of `count` for each node, to meet `min_balance`.

    Each group's count in each cluster ends within one node of its `GroupBounds`.
    """
    attributes = nodes.attributes(graph)
    bounds = {name: GroupBounds(each, count, min_balance) for name, each in attributes.items()}
    bounds = {name: each for name, each in bounds.items() if each.binds}
    if all(_holds(each, labels, count) for each in bounds.values()):
        return labels
    labels = _bounded_kmeans(points, labels, count, bounds)
    return tighten(graph, labels, count, list(bounds.values()), normalized)


def _bounded_kmeans(
    points: kmeans.Points, labels: Ints, count: int, bounds: dict[str, GroupBounds]
) -> Ints:
    """Lloyd's rounds with a bounded assignment. A point with no value takes the nearest centre."""
    binding = {name: each.attribute for name, each in bounds.items()}
    known = np.flatnonzero(np.any([each.codes != MISSING for each in binding.values()], axis=0))
    cells = Cells.of(group_columns(binding, len(labels))[known], first_columns(binding)[-1])
    groups = cells.columns - first_columns(binding)[:-1]

    centres = kmeans.means(points, labels, count)
    least_cost = math.inf
    for _ in range(np.clip(_COST_BUDGET // (len(known) * count), *_ROUNDS)):
        found, _ = kmeans.nearest(points, centres)
        costs = np.einsum("ij,ij->i", centres, centres) - points.rows[known] @ (2 * centres.T)
        costs *= points.weights[known, None]
        if len(bounds) == 1:
            (only,) = bounds.values()
            found[known] = _assign_for_one(costs, found[known], only.attribute.codes[known], only)
        else:
            found[known] = _assign_for_several(
                costs, found[known], cells, groups, [*bounds.values()]
            )

        centres = kmeans.means(points, found, count)
        cost = float(points.weights @ np.square(points.rows - centres[found]).sum(axis=1))
        if cost >= least_cost * (1 - _LEAST_GAIN):
            break
        labels = found
        least_cost = cost
    return labels


def _holds(bounds: GroupBounds, labels: Ints, count: int) -> bool:
    counts = nodes.group_counts(bounds.attribute, labels, count)[:, :-1].T
    return bool((bounds.excess(counts, counts.sum(axis=0)) < 1).all())


def _assign_for_one(costs: Floats, nearest: Ints, group: Ints, bounds: GroupBounds) -> Ints:
    """The cheapest assignment with the sizes that the nearest centres give.

    One always exists. The bounds are rounded outwards, so giving each group its exact share is a
    fractional solution, and a flow problem that has a fractional solution has a whole one.
    """
    sizes = np.bincount(nearest, minlength=costs.shape[1])
    low = np.floor(bounds.low * sizes).astype(np.int64)
    high = np.ceil(bounds.high * sizes).astype(np.int64)
    return transport.assign(costs, group, sizes, low, high)


def _assign_for_several(
    costs: Floats, nearest: Ints, cells: Cells, groups: Ints, bounds: list[GroupBounds]
) -> Ints:
    """Fix how many of each cell go to each cluster, and then choose the cheapest that do."""
    count = costs.shape[1]
    table = np.bincount(cells.of_node * count + nearest, minlength=len(cells) * count)
    mean_costs = np.add.reduceat(costs[cells.order], cells.starts[:-1])
    mean_costs /= np.diff(cells.starts)[:, None]
    wanted = quotas(table.reshape(-1, count), groups, bounds, mean_costs)
    assigned = np.empty_like(nearest)

    def assign_cell(cell: int) -> None:
        members = cells.order[cells.starts[cell] : cells.starts[cell + 1]]
        exactly = wanted[cell : cell + 1]
        one_group = np.zeros_like(members)
        assigned[members] = transport.assign(
            costs[members], one_group, exactly[0], exactly, exactly
        )

    threads.each_of(assign_cell, range(len(cells)))
    return assigned
