"""Intersections such as `gender+age`, as attributes in their own right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import (
    MISSING,
    Attribute,
    NodeTable,
    intersection,
    parts_of,
    split_name,
)
from evenlink.graph.graph import Graph
from evenlink.graph.live import LiveGraph


def parts_among(attributes: Mapping[str, Attribute], name: str) -> dict[str, Attribute]:
    """The attribute or the parts of the intersection, or nothing if one of them is lacking.

    A model's graph holds its intersections too, but only their parts follow changes.
    """
    for parts in split_name(name), [name]:
        if {*parts} <= {*attributes}:
            return {part: attributes[part] for part in parts}
    return {}


def attribute_among(attributes: Mapping[str, Attribute], name: str) -> Attribute | None:
    """The attribute or the intersection, or None if a part of it is lacking."""
    parts = parts_among(attributes, name)
    return intersection(parts) if len(parts) > 1 else next(iter(parts.values()), None)


def present_groups(attributes: Mapping[str, Attribute], name: str) -> Attribute | None:
    """The same for serving, which must go on if an intersection has grown too many groups.

    No node is then in any.
    """
    try:
        return attribute_among(attributes, name)
    except InvalidInput:
        part = next(iter(parts_among(attributes, name).values()))
        return Attribute((), np.full_like(part.codes, MISSING))


def require_on_one_side(name: str, graph: Graph | LiveGraph) -> None:
    """Refuse an unknown attribute, and an intersection with too many groups or on no side."""
    parts_of(name, graph.attribute_names)
    if not [side for side in graph.sides if attribute_among(side.attributes, name)]:
        raise InvalidInput(
            f"the parts of {name!r} are on different sides: intersect attributes of the same nodes",
            "attributes",
        )


def with_groups(graph: Graph, names: Sequence[str]) -> Graph:
    """The graph with just these attributes, of which any may be an intersection."""
    for name in names:
        require_on_one_side(name, graph)

    def chosen(table: NodeTable) -> dict[str, Attribute]:
        order = dict.fromkeys([*table.attributes, *names])
        found = {name: attribute_among(table.attributes, name) for name in order if name in names}
        return {name: each for name, each in found.items() if each}

    sides = tuple(replace(side, attributes=chosen(side)) for side in graph.sides)
    catalogs = tuple(each and replace(each, attributes=chosen(each)) for each in graph.catalogs)
    return replace(graph, sides=sides, catalogs=catalogs).with_only(names)


def labels_by_attribute(graph: Graph | LiveGraph, names: Iterable[str]) -> dict[str, set[str]]:
    """The labels on any side, for each of these attributes or intersections that the graph has."""
    labels: dict[str, set[str]] = {}
    for name in names:
        for side in graph.sides:
            if attribute := present_groups(side.attributes, name):
                labels.setdefault(name, set()).update(attribute.labels)
    return labels
