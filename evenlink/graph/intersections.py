"""Intersections such as `gender+age`, as attributes in their own right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute, NodeTable, intersection, parts_of
from evenlink.graph.graph import Graph
from evenlink.graph.live import LiveGraph


def parts_among(attributes: Mapping[str, Attribute], name: str) -> dict[str, Attribute]:
    """The attribute or the parts of the intersection, or nothing if one of them is lacking."""
    parts = [name] if name in attributes else [part.strip() for part in name.split("+")]
    return {part: attributes[part] for part in parts} if {*parts} <= {*attributes} else {}


def attribute_among(attributes: Mapping[str, Attribute], name: str) -> Attribute | None:
    """The attribute or the intersection, or None if a part of it is lacking."""
    if name in attributes:
        return attributes[name]
    parts = parts_among(attributes, name)
    return intersection(parts) if parts else None


def require_on_one_side(name: str, graph: Graph | LiveGraph) -> None:
    """Refuse an unknown attribute, and an intersection that no node could be in."""
    parts_of(name, graph.attribute_names)
    if not any(parts_among(side.attributes, name) for side in graph.sides):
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
            if attribute := attribute_among(side.attributes, name):
                labels.setdefault(name, set()).update(attribute.labels)
    return labels
