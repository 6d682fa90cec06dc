"""Clusters span both sides of a bipartite graph, so here all nodes are numbered in one row."""

import numpy as np

from evenlink.arrays import Array, Ints
from evenlink.graph.attributes import MISSING, Attribute, translation
from evenlink.graph.graph import Graph


def adjacency(graph: Graph) -> tuple[Ints, Ints]:
    """Every node's neighbours, held as a `Side` holds them."""
    first = graph.sides[0]
    last = graph.sides[-1]
    if first is last:
        return first.indptr, first.indices
    indptr = np.concatenate([first.indptr, last.indptr[1:] + first.indptr[-1]])
    return indptr, np.concatenate([first.indices + len(first), last.indices])


def degrees(graph: Graph) -> Ints:
    return np.concatenate([side.degrees for side in graph.sides])


def by_side(graph: Graph, rows: Array) -> list[Array]:
    """Cut rows for all nodes into each side's."""
    return np.split(rows, [len(side) for side in graph.sides[:-1]])


def attributes(graph: Graph) -> dict[str, Attribute]:
    """Each attribute, over all nodes. A side that lacks one has no values."""
    return {name: _attribute(graph, name) for name in graph.attribute_names}


def group_counts(attribute: Attribute, labels: Ints, clusters: int) -> Ints:
    """Of shape (clusters, groups + 1): each cluster's nodes in each group, and last in none."""
    width = attribute.count
    slots = labels * width + attribute.group_of
    return np.bincount(slots, minlength=clusters * width).reshape(clusters, width)


def _attribute(graph: Graph, name: str) -> Attribute:
    found = [side.attributes.get(name) for side in graph.sides]
    labels = sorted({label for each in found if each for label in each.labels})
    codes = [
        translation(each.labels, labels)[each.codes] if each else np.full(len(side), MISSING)
        for side, each in zip(graph.sides, found, strict=True)
    ]
    return Attribute(tuple(labels), np.concatenate(codes, dtype=np.int32))
