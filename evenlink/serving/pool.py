"""The nodes that lists are drawn from: one side of the graph, or the items that a caller sent."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from evenlink.arrays import Array, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import MISSING, Attribute
from evenlink.graph.edges import ranges
from evenlink.graph.filters import Filter
from evenlink.graph.intersections import attribute_among, parts_among
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink.graph.properties import Value


class Pool:
    """One side's nodes, by their indices. Its arrays have an entry for each of `listable`."""

    def __init__(self, graph: LiveGraph, number: int, listable: Mask) -> None:
        self.number = number
        """The side's."""
        self.side = side = graph.sides[number]
        self.catalog = side.catalog
        """One moment's properties, so that those shown are those that were filtered by."""
        self.listable = listable[: self.catalog.count]
        self.tie_order = side.tie_order

    def narrowed(self, nodes: Ints) -> "Pool":
        """The same pool, in which none but these nodes can be listed."""
        nodes = nodes[nodes < len(self.listable)]
        pool = copy(self)
        pool.listable = np.zeros_like(self.listable)
        pool.listable[nodes] = self.listable[nodes]
        return pool

    def name(self, node: int) -> str:
        """The id of one of its nodes."""
        return self.side.name(node)

    def find(self, name: str) -> int:
        """The node with this id, or -1."""
        return self.side.index(name)

    def properties(self, node: int, fields: Sequence[str]) -> dict[str, Value]:
        """These properties of one of its nodes."""
        return self.catalog.properties(node, fields)

    def take(self, by_index: Array, blank: float) -> Array:
        """Its nodes' entries of an array over the side. One that the side lacks gets `blank`."""
        return by_index[: len(self.listable)]

    def passing(self, filter: Filter) -> Mask:
        """Which of its nodes pass a filter."""
        return self.take(self.catalog.passing(filter), False)

    def groups(self, name: str) -> Attribute:
        """Its nodes' present groups in an attribute or an intersection."""
        attribute = attribute_of(self.side, name)
        return Attribute(attribute.labels, self.take(attribute.codes, MISSING))

    def values(self, name: str) -> tuple[Ints, Ints]:
        """The codes of each node's values of a property, as `ragged` gives rows."""
        return self.catalog.value_lists(name)


class SentPool(Pool):
    """Another system's items, by their places in what it sent. Some may be unknown to the graph."""

    def __init__(
        self, graph: LiveGraph, number: int, items: Sequence[str], best_first: Ints
    ) -> None:
        """`best_first` orders the places. An id that is sent twice keeps only its better place."""
        self.number = number
        self.side = side = graph.sides[number]
        self._items = items
        self._indices = np.array([side.index(item) for item in items], np.int64)
        self._places: dict[str, int] = {items[at]: at for at in best_first[::-1].tolist()}
        self.catalog = side.catalog
        self.listable = np.zeros(len(items), bool)
        self.listable[[at for item, at in self._places.items() if item not in side.hidden]] = True
        self.tie_order = np.arange(len(items))

    def name(self, node: int) -> str:
        return self._items[node]

    def find(self, name: str) -> int:
        return self._places.get(name, -1)

    def properties(self, node: int, fields: Sequence[str]) -> dict[str, Value]:
        index = int(self._indices[node])
        return super().properties(index, fields) if index >= 0 else dict.fromkeys(fields)

    def take(self, by_index: Array, blank: float) -> Array:
        is_known = (self._indices >= 0) & (self._indices < len(by_index))
        taken = np.full(len(is_known), blank, by_index.dtype)
        taken[is_known] = by_index[self._indices[is_known]]
        return taken

    def values(self, name: str) -> tuple[Ints, Ints]:
        starts, codes = super().values(name)
        own_starts, places = ranges(self.take(starts[:-1], 0), self.take(np.diff(starts), 0))
        return own_starts, codes[places]


def can_balance(side: LiveSide, name: str) -> bool:
    """Whether these nodes have the attribute, or every part of the intersection."""
    return bool(parts_among(side.attributes, name))


def attribute_of(side: LiveSide, name: str) -> Attribute:
    """The groups that `balance=name` shares places among. Raises `InvalidInput` if it has none."""
    if not (attribute := attribute_among(side.attributes, name)):
        raise InvalidInput(
            f"the listed nodes have no attribute {name!r} to balance: they have "
            f"{', '.join(side.attributes) or 'none'}",
            "balance",
        )
    return attribute
