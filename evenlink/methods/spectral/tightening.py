"""Win back some of the cut that balancing cost, by moving single nodes along the edges.

Balancing sees only the eigenvectors, so it cannot tell which nodes have few ties to cut. This
lowered the cut by 5 to 20% on public graphs.
"""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel
from evenlink.graph.graph import Graph
from evenlink.methods.spectral import nodes
from evenlink.methods.spectral.quotas import GroupBounds

# These bound the time: the passes end once one of them moves under a thousandth of the nodes.
_MOST_PASSES = 10
_LEAST_MOVED = 1e-3
_TOLERANCE = 1 - 1e-6
"""A count may miss its bound by less than one node. The margin allows for rounding errors."""


class _Groups(NamedTuple):
    """The groups of all attributes, numbered in one row."""

    of_node: Ints
    """(nodes, attributes), and -1 for no value."""
    starts: Ints
    """Where each attribute's groups start, and last their number."""
    low: Floats
    high: Floats
    counts: Ints
    """(clusters, groups)."""


def tighten(
    graph: Graph, labels: Ints, count: int, bounds: list[GroupBounds], normalized: bool
) -> Ints:
    """Labels with a lower normalised cut, or RatioCut. Every bound still holds within one node."""
    indptr, indices = nodes.adjacency(graph)
    masses = np.diff(indptr) if normalized else np.ones(len(labels), np.int64)
    starts = np.cumsum([0, *(len(each.low) for each in bounds)])
    codes = np.column_stack([each.attribute.codes for each in bounds])
    groups = _Groups(
        of_node=np.where(codes < 0, -1, codes + starts[:-1]),
        starts=starts,
        low=np.concatenate([each.low[:, 0] for each in bounds]),
        high=np.concatenate([each.high[:, 0] for each in bounds]),
        counts=np.hstack([nodes.group_counts(b.attribute, labels, count)[:, :-1] for b in bounds]),
    )
    labels = labels.copy()
    _move_nodes(indptr, indices, masses, groups, labels)
    return labels


@kernel
def _move_nodes(indptr: Ints, indices: Ints, masses: Ints, groups: _Groups, labels: Ints) -> None:
    clusters = len(groups.counts)
    cuts = np.zeros(clusters)
    volumes = np.zeros(clusters)
    for u in range(len(labels)):
        volumes[labels[u]] += masses[u]
        for v in indices[indptr[u] : indptr[u + 1]]:
            cuts[labels[u]] += labels[v] != labels[u]

    ties = np.zeros(clusters)
    for _ in range(_MOST_PASSES):
        moved = 0
        for u in range(len(labels)):
            ties[:] = 0
            for v in indices[indptr[u] : indptr[u + 1]]:
                ties[labels[v]] += 1
            degree = indptr[u + 1] - indptr[u]
            home = labels[u]
            if ties[home] == degree or volumes[home] == masses[u]:
                continue
            home_cut = cuts[home] - degree + 2 * ties[home]
            leaving = home_cut / (volumes[home] - masses[u]) - cuts[home] / volumes[home]
            best = home
            least = -1e-12
            for other in range(clusters):
                if other != home and ties[other]:
                    cut = cuts[other] + degree - 2 * ties[other]
                    change = (
                        leaving + cut / (volumes[other] + masses[u]) - cuts[other] / volumes[other]
                    )
                    if change < least and _stays_balanced(groups, u, other, 1):
                        best = other
                        least = change
            if best != home and _stays_balanced(groups, u, home, -1):
                cuts[home] = home_cut
                cuts[best] += degree - 2 * ties[best]
                volumes[home] -= masses[u]
                volumes[best] += masses[u]
                for group in groups.of_node[u]:
                    if group >= 0:
                        groups.counts[home, group] -= 1
                        groups.counts[best, group] += 1
                labels[u] = best
                moved += 1
        if moved <= _LEAST_MOVED * len(labels):
            break


@inline
def _stays_balanced(groups: _Groups, u: int, cluster: int, step: int) -> bool:
    """Whether the node may join the cluster, or with a `step` of -1 leave it."""
    counts = groups.counts[cluster]
    for attribute, own in enumerate(groups.of_node[u]):
        if own < 0:
            continue
        members = range(groups.starts[attribute], groups.starts[attribute + 1])
        total = 0
        for group in members:
            total += counts[group]
        for group in members:
            count = counts[group] + step * (group == own)
            fewest = groups.low[group] * (total + step)
            most = groups.high[group] * (total + step)
            if not fewest - _TOLERANCE < count < most + _TOLERANCE:
                return False
    return True
