"""Who is in which group, on the side that gets lists and on the side that fills them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Ints
from evenlink.graph.attributes import Attribute, NodeTable, intersection, parts_of
from evenlink.graph.graph import Graph

_MOST_PAIRED = 32
"""The table of pairs grows with the square of this, and must still fit on a page."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """An attribute or an intersection, as the lists of one side of a graph meet it.

    A side without two groups to compare is the one group `everyone`. Each attribute covers the
    graph's nodes, and after them any that have no edge.
    """

    name: str
    graph: Graph
    side: int
    listing: Attribute
    listed: Attribute

    @property
    def one_sided(self) -> bool:
        """Whether the nodes that get lists also fill them."""
        return self.graph.kind != "bipartite"

    @property
    def divides(self) -> bool:
        """Whether some side has two groups."""
        return self.listing.divides or self.listed.divides

    def meets(self, needs: metrics.Needs) -> bool:
        """Whether the nodes have the groups that a measure needs."""
        owners = self.listing.divides
        return {
            metrics.Needs.NOTHING: True,
            metrics.Needs.ANY_GROUPS: self.divides,
            metrics.Needs.LISTED_GROUPS: self.listed.divides,
            metrics.Needs.OWNER_GROUPS: owners,
            metrics.Needs.SHARED_GROUPS: owners and self.listing.labels == self.listed.labels,
            metrics.Needs.ONLY_OWNER_GROUPS: owners and not self.listed.divides,
        }[needs]

    @cached_property
    def graph_segregation(self) -> float | None:
        """The segregation of the graph's edges. Both sides must have the same groups."""
        side = self.graph.sides[self.side]
        return metrics.graph_segregation(side.indptr, side.indices, self.listing, self.listed)


def groupings(
    graph: Graph,
    side: int,
    names: Sequence[str] | None = None,
    tables: Sequence[NodeTable] | None = None,
) -> dict[str, Grouping]:
    """By name, by default for each attribute. `tables` replace the attributes of the sides."""
    tables = tables or graph.sides
    known = list({name: None for table in tables for name in table.attributes})
    found = {}
    for name in known if names is None else names:
        parts = parts_of(name, known)
        sides = _on_shared_labels([joint_attribute(table, parts) for table in tables])
        found[name] = Grouping(name, graph, side, sides[side], sides[graph.other_side(side)])
    return found


def joint_attribute(table: NodeTable, parts: Sequence[str]) -> Attribute:
    """The intersection of those of `parts` that the table has, or else `everyone`."""
    own = {part: table.attributes[part] for part in parts if part in table.attributes}
    if own and (joint := intersection(own)).divides:
        return joint
    return Attribute(("everyone",), np.zeros(len(table.ids), np.int32))


def _on_shared_labels(sides: list[Attribute]) -> list[Attribute]:
    """Where two sides have groups in common, both with the labels of either."""
    first = set(sides[0].labels)
    last = set(sides[-1].labels)
    if len(sides) == 1 or len(first & last) < 2:
        return sides
    labels = tuple(sorted(first | last))
    return [each.on_labels(labels) for each in sides]


def shown_groups(attribute: Attribute) -> Ints:
    """The groups that have rows in the table of pairs: the largest, and those without a value."""
    unknown = [len(attribute.labels)] if attribute.sizes[-1] else []
    return np.array([*attribute.largest(_MOST_PAIRED), *unknown])


def ranks_within(codes: Ints) -> Ints:
    """For each entry, how many before it have the same code."""
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    sizes = np.bincount(codes)
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks
