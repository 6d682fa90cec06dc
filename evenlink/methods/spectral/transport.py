"""The cheapest assignment of nodes to clusters with bounds on each group's count in each.

It is a minimum-cost flow, solved by successive shortest paths from the unbounded optimum. The
network has a vertex for each slot (a group in a cluster) and each cluster, and none for a node:
the arc between two slots of a group costs what its cheapest node would lose by moving.
"""

from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel


class _Network(NamedTuple):
    """Group g in cluster c is the vertex g · k + c, and the clusters come after the slots."""

    room: Ints
    """How many more nodes each slot may count towards its cluster."""
    spare: Ints
    """How many fewer it may count."""
    excess: Ints
    """For each vertex, the nodes that it has too many. It is negative if some are lacking."""
    loss: Floats
    """For each slot and cluster, the cost of the cheapest move there."""
    potential: Floats
    distance: Floats
    previous: Ints


def assign(costs: Floats, group: Ints, sizes: Ints, low: Ints, high: Ints) -> Ints:
    """Each node's cluster, such that cluster c has `sizes[c]` nodes.

    Of those, `low[g, c]` to `high[g, c]` are in group g. There must be such an assignment.
    `costs` has the shape (nodes, clusters), and `group` has each node's group.
    """
    k = len(sizes)
    first_slot = group.astype(np.int64) * k
    slot = first_slot + costs.argmin(axis=1)
    counts = np.bincount(slot, minlength=low.size)
    counted = counts.clip(low.ravel(), high.ravel())
    excess = np.r_[counts - counted, counted.reshape(-1, k).sum(axis=0) - sizes]
    if excess.any():
        network = _Network(
            high.ravel() - counted,
            counted - low.ravel(),
            excess,
            np.full((low.size, k), np.inf),
            np.zeros(len(excess)),
            np.full(len(excess), np.inf),
            np.zeros_like(excess),
        )
        _drain(network, costs, slot)
    return np.asarray(slot - first_slot, np.int32)


@kernel
def _drain(network: _Network, costs: Floats, slot: Ints) -> None:
    """Send each unit of excess to the nearest vertex that lacks one, moving nodes on the way."""
    slots, k = network.loss.shape
    # For each slot and cluster, a heap of moves. An infinite one keeps it from running empty.
    moves = [[(np.inf, -1)] for _ in range(slots * k)]
    for u in range(len(slot)):
        for c in range(k):
            moves[slot[u] * k + c].append((costs[u, c] - costs[u, slot[u] % k], u))
    for heap in moves:
        heapify(heap)
    for each in range(slots):
        _refresh(network, moves, slot, each)

    for source in range(slots + k):
        while network.excess[source] > 0:
            to = _nearest_lack(network, source)
            network.excess[source] -= 1
            network.excess[to] += 1
            while to != source:
                origin = network.previous[to]
                if max(origin, to) >= slots:
                    change = 1 if to >= slots else -1
                    network.room[min(origin, to)] -= change
                    network.spare[min(origin, to)] += change
                else:
                    u = moves[origin * k + to % k][0][1]
                    slot[u] = to
                    for c in range(k):
                        heappush(moves[to * k + c], (costs[u, c] - costs[u, to % k], u))
                    _refresh(network, moves, slot, origin)
                    _refresh(network, moves, slot, to)
                to = origin


@kernel
def _refresh(network: _Network, moves: Any, slot: Ints, at: int) -> None:
    """Drop the moves of nodes that have left a slot, and note its cheapest."""
    k = network.loss.shape[1]
    for c in range(k):
        if c != at % k:
            heap = moves[at * k + c]
            while heap[0][1] >= 0 and slot[heap[0][1]] != at:
                heappop(heap)
            network.loss[at, c] = heap[0][0]


@kernel
def _nearest_lack(network: _Network, source: int) -> int:
    """Dijkstra's search. It leaves the path in `previous`, and potentials that suit the next."""
    slots, k = network.loss.shape
    potential = network.potential
    distance = network.distance
    distance[source] = 0.0
    reached = [source]
    queue = [(0.0, source)]

    def reach(origin: int, to: int, cost: float) -> None:
        far = distance[origin] + max(cost + potential[origin] - potential[to], 0.0)
        if far < distance[to]:
            distance[to] = far
            network.previous[to] = origin
            reached.append(to)
            heappush(queue, (far, to))

    while queue:
        length, at = heappop(queue)
        if network.excess[at] < 0:
            for vertex in reached:
                potential[vertex] += min(distance[vertex] - length, 0.0)
                distance[vertex] = np.inf
            return at
        if length > distance[at]:
            continue
        if at >= slots:
            for to in range(at - slots, slots, k):
                if network.spare[to]:
                    reach(at, to, 0.0)
        else:
            if network.room[at]:
                reach(at, slots + at % k, 0.0)
            for c in range(k):
                reach(at, at - at % k + c, network.loss[at, c])
    raise ValueError("no assignment meets the bounds")
