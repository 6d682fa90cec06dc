"""One side of a changing graph: an immutable base, and what has happened since.

One thread writes while others read. So a node keeps its index for good, arrays are replaced
rather than resized, and a new node's id is published last.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evenlink.arrays import Floats, Ints, with_room
from evenlink.graph.attributes import MISSING, Attribute, NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.earlier_times import GrowingTimes
from evenlink.graph.edges import EdgeTable, Values
from evenlink.graph.graph import Side
from evenlink.graph.ids import GrowingIds, Ids
from evenlink.graph.live_catalog import LiveCatalog
from evenlink.graph.live_edges import LiveEdges
from evenlink.graph.properties import Value
from evenlink.sharing import shared


class Histories(NamedTuple):
    """The i-th node's neighbours are `indices[indptr[i] : indptr[i + 1]]`, by ascending index."""

    indptr: Ints
    indices: Ints
    times: Floats | None
    """Aligned with `indices`, as are the weights. None where the base's `Side` has None."""
    weights: Floats | None


class LiveSide:
    """The nodes of one side, with their edges, groups, properties and rules as they are now.

    The base's nodes keep their indices. After them come those that have only properties or seen
    pairs, and then new ones. Arrays over the nodes may be longer than `count`.
    """

    def __init__(
        self, base: Side, ids: Ids, node_table: NodeTable, catalog: Catalog | None, seen: Side
    ) -> None:
        """`ids` begin with the base's, and `seen` has a row for each of them."""
        self.base = base
        self.count = len(ids)
        """The number of nodes that have an index."""
        self.edges = LiveEdges(base)
        self.seen = LiveEdges(seen)
        self.incoming = self.edges if base.incoming is None else LiveEdges(base.incoming)
        """The edges that lead to each node. They differ from `edges` only in a directed graph."""
        self.seen_by = self.seen if seen.incoming is None else LiveEdges(seen.incoming)
        self.catalog = LiveCatalog.of(catalog, ids)
        """Each change replaces it, so take it once for all that must agree."""
        tables = [base] if base.incoming is None else [base, base.incoming]
        self.degrees = _degrees(tables, len(ids))
        """Each node's number of edges, out and in."""
        self._followers = None if base.incoming is None else _degrees(tables[1:], len(ids))
        self.listable = self.degrees > 0
        """The nodes that have an edge and are not hidden."""
        self.listable_with_new = self.listable | self.catalog.catalogued()
        """The nodes that have an edge or properties, and are not hidden."""
        self.with_edges = int(self.listable.sum())
        """The number of nodes that have an edge."""
        self.tie_order = shared(np.arange(self.count))
        """Of two nodes with equal scores, the lower here comes first."""
        self.hidden: set[str] = set()
        self.blocked: defaultdict[str, set[str]] = defaultdict(set)
        self._ids = GrowingIds(ids)

        rows = node_table.ids.find(ids.array)
        self.attributes: Mapping[str, Attribute] = {}
        """The groups of the `count` nodes. A label stays when its last node leaves it."""
        self._codes: dict[str, Ints] = {}
        self._chances: dict[str, Floats] = {}
        self.chance_labels: dict[str, set[str]] = {}
        """For each attribute of chances, the groups that those are of. They are no node's own."""
        self._sizes: dict[str, Counter[int]] = {}
        for name, attribute in node_table.attributes.items():
            own = shared(attribute.at(rows))
            codes = self._codes[name] = own.codes
            if own.chances is not None:
                self._chances[name] = own.chances
                self.chance_labels[name] = {
                    *compress(own.labels, own.chances.max(axis=0, initial=0))
                }
            sizes = np.bincount(codes[self.listable] - MISSING)
            self._sizes[name] = Counter(dict(enumerate(sizes.tolist(), MISSING)))
            self._publish(name, attribute.labels)
        # The nodes that the table lacks, as -1, fall on a spare place at the end.
        placed = np.zeros(len(node_table.ids) + 1, bool)
        placed[rows] = True
        self._waiting = node_table.take(np.flatnonzero(~placed[:-1]))
        """The nodes that have attributes but no index yet."""

    @property
    def in_degrees(self) -> Ints:
        """The number of edges that lead to each node: in a directed graph, its followers."""
        return self.degrees if self._followers is None else self._followers

    def index(self, node: str) -> int:
        """The node's index, whether or not it has an edge now, or -1."""
        return self._ids.position(node)

    def find(self, node: str) -> int:
        """The node's index if it has an edge, else -1."""
        index = self._ids.position(node)
        return index if index >= 0 and self.degrees[index] else -1

    def name(self, index: int) -> str:
        """The id of the node with this index."""
        return self._ids.name(index)

    def ids(self) -> Ids:
        """The ids of all that have an index, in its order."""
        return self._ids.ids()

    def labels(self, node: str) -> dict[str, str | None]:
        """The node's group in each attribute, whether or not it has an index."""
        if (index := self.index(node)) >= 0:
            return {name: each.label(index) for name, each in self.attributes.items()}
        row = self._waiting.ids.position(node)
        return {
            name: None if row < 0 else each.label(row)
            for name, each in self._waiting.attributes.items()
        }

    def has_chances(self, node: str, attribute: str) -> bool:
        """Whether the node's group is only the likeliest by its chances."""
        if attribute not in self._chances:
            return False
        if (index := self.index(node)) >= 0:
            return bool(self._chances[attribute][index].any())
        return attribute in self._waiting.chances_of(node)

    def groups_of(self, ids: pa.Array) -> dict[str, Attribute]:
        """As `labels`, for many ids at once. They may repeat, and unknown ones have no value."""
        return self.node_table().united(self._waiting).of_nodes(Ids(ids))

    def group_sizes(self, attribute: str) -> dict[str, int]:
        """How many nodes with an edge each group has, if it has any, in the order of the labels.

        A node with chances counts for its likeliest group, and a group of chances is always there.
        """
        labels = self.attributes[attribute].labels
        sizes = ((label, self._sizes[attribute][code]) for code, label in enumerate(labels))
        always = self.chance_labels.get(attribute, ())
        return {label: size for label, size in sorted(sizes) if size or label in always}

    def node_table(self) -> NodeTable:
        """All that have an index, in its order."""
        ids = self.ids()
        # The codes are cut to the ids, since another thread may be admitting a node.
        return NodeTable(ids, {n: a.among(slice(len(ids))) for n, a in self.attributes.items()})

    def neighbours(self, index: int) -> Ints:
        """The indices of one node's present neighbours, in ascending order."""
        return self.edges.neighbours(index)

    def histories(self, nodes: Ints, incoming: bool = False) -> Histories:
        """The present edges of these nodes. The arrays may be the base's: do not write to them."""
        rows = self._edges(incoming).rows(nodes)
        times = self.base.filled("time", rows.edge_columns)
        weights = self.base.filled("weight", rows.edge_columns)
        return Histories(rows.indptr, rows.indices, times, weights)

    def admit(self, node: str) -> int:
        """The node's index, a new one if it has none."""
        if (index := self.index(node)) >= 0:
            return index
        index = self.count
        self.degrees = with_room(self.degrees, index + 1)
        if self._followers is not None:
            self._followers = with_room(self._followers, index + 1)
        self.listable = with_room(self.listable, index + 1)
        self.listable_with_new = with_room(self.listable_with_new, index + 1)
        self.tie_order = with_room(self.tie_order, index + 1)
        # New nodes follow the old by a hash of their id, since replicas meet them in any order.
        self.tie_order[index] = 2**31 + zlib.crc32(node.encode())
        self.catalog = self.catalog.with_count(index + 1)
        self._chances = {name: with_room(own, index + 1) for name, own in self._chances.items()}
        chances = self._waiting.chances_of(node) if self._chances else {}
        for name, label in self.labels(node).items():
            self._codes[name] = with_room(self._codes[name], index + 1)
            self._set_label(index, name, label, chances.get(name))
        self.count += 1
        return self._ids.add(node)

    def link(
        self,
        index: int,
        other: int,
        values: Values | None,
        earlier: GrowingTimes | None,
        incoming: bool = False,
    ) -> int:
        """Set or with None remove one end of an edge. Gives the change in the node's degree."""
        step = (values is not None) - self._edges(incoming).set(index, other, values, earlier)
        if incoming and self._followers is not None:
            self._followers[index] += step
        self.degrees[index] += step
        is_first = step > 0 and self.degrees[index] == 1
        was_last = step < 0 and self.degrees[index] == 0
        if is_first or was_last:
            self.with_edges += step
            self._update_listable(index)
            for name, codes in self._codes.items():
                self._sizes[name][int(codes[index])] += step
        return step

    def relabel(self, index: int, name: str, label: str | None) -> None:
        """Move a node to a group of the attribute `name`, or with None out of all."""
        counted = int(self.degrees[index] > 0)
        self._sizes[name][int(self._codes[name][index])] -= counted
        self._set_label(index, name, label)
        self._sizes[name][int(self._codes[name][index])] += counted

    def describe(self, values: Mapping[str, Mapping[int, Value]]) -> set[int]:
        """Set canonical values, as `{property: {index: value}}`, at once. Gives the indices."""
        self.catalog = self.catalog.with_values(values)
        indices = {index for of_property in values.values() for index in of_property}
        for index in indices:
            self._update_listable(index)
        return indices

    def hide(self, node: str, hidden: bool) -> None:
        """Keep a node out of all lists, or let it back in."""
        if hidden:
            self.hidden.add(node)
        else:
            self.hidden.discard(node)
        if (index := self.index(node)) >= 0:
            self._update_listable(index)

    def block(self, node: str, other: str, blocked: bool) -> None:
        """Keep `other` out of this node's lists, or let it back in."""
        if blocked:
            self.blocked[node].add(other)
        else:
            self.blocked[node].discard(other)

    def _edges(self, incoming: bool) -> LiveEdges:
        return self.incoming if incoming else self.edges

    def _update_listable(self, index: int) -> None:
        shown = self.name(index) not in self.hidden
        has_edge = self.degrees[index] > 0
        self.listable[index] = shown and has_edge
        self.listable_with_new[index] = shown and (has_edge or self.catalog.is_catalogued(index))

    def _set_label(
        self, index: int, name: str, label: str | None, chances: Mapping[str, float] | None = None
    ) -> None:
        labels = self.attributes[name].labels
        if label is not None and label not in labels:
            labels += (label,)
            if name in self._chances:
                self._chances[name] = np.pad(self._chances[name], ((0, 0), (0, 1)))
            # The label is published first, so that no reader meets a code without one.
            self._publish(name, labels)
        self._codes[name][index] = MISSING if label is None else labels.index(label)
        if name in self._chances:
            self._chances[name][index] = [(chances or {}).get(each, 0) for each in labels]
        self._publish(name, labels, max(index + 1, self.count))

    def _publish(self, name: str, labels: tuple[str, ...], count: int | None = None) -> None:
        """Each change makes a new `Attribute`, since one remembers what it has worked out."""
        attribute = Attribute(labels, self._codes[name], self._chances.get(name))
        self.attributes = {**self.attributes, name: attribute.among(slice(count or self.count))}


def _degrees(tables: Sequence[EdgeTable], count: int) -> Ints:
    """Not from the tables' own `degrees`, which each process would then keep too."""
    degrees = np.zeros(count, np.int32)
    for table in tables:
        degrees[: len(table.indptr) - 1] += np.diff(table.indptr)
    return shared(degrees)
