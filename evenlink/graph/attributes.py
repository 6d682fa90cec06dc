"""Sensitive attributes: which group each node is in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.ids import Ids, text_array
from evenlink.limits import MAX_GROUPS

MISSING = -1
JOINT = " + "
"""Joins the labels of an intersection's group."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """Node u is in the group `labels[codes[u]]`, or in none if its code is `MISSING`."""

    labels: tuple[str, ...]
    codes: Ints

    @classmethod
    def of(cls, values: pa.Array | Iterable[str | None]) -> "Attribute":
        """From each node's label, None where it has none."""
        text = text_array(values)
        labels = sorted(pc.unique(text).drop_null().to_pylist())
        codes = pc.index_in(text, text_array(labels)).fill_null(MISSING)
        return cls(tuple(labels), np.array(codes, np.int32))

    @property
    def count(self) -> int:
        """The number of groups, counting the nodes without a value as one."""
        return len(self.labels) + 1

    @property
    def divides(self) -> bool:
        """Whether there are two groups to compare."""
        return len(self.labels) > 1

    @cached_property
    def group_of(self) -> Ints:
        """Each node's code, but `count - 1` for a node without a value, so that it can index."""
        return np.where(self.codes == MISSING, len(self.labels), self.codes)

    @cached_property
    def sizes(self) -> Ints:
        """The number of nodes in each group, and last the number in none. Shape (count,)."""
        return np.bincount(self.group_of, minlength=self.count)

    def label(self, node: int) -> str | None:
        """The label of this node's group."""
        return self.group_label(int(self.codes[node]))

    def group_label(self, group: int) -> str | None:
        """The label of a code or group. That of the nodes without a value is None."""
        return self.labels[group] if 0 <= group < len(self.labels) else None

    def named(self, groups: Mask) -> Mask:
        """A mask over the groups, less the nodes without a value. Shape (count,)."""
        return np.append(groups[:-1], False)

    def largest(self, most: int, least: int = 1) -> Ints:
        """The `most` largest groups of at least `least` nodes, in the order of their labels."""
        groups = np.argsort(-self.sizes[:-1], kind="stable")[:most]
        return np.sort(groups[self.sizes[groups] >= least])

    def take(self, rows: Ints) -> "Attribute":
        """For these rows, where -1 is a node without a value. Empty groups are dropped."""
        codes = np.append(self.codes, MISSING)[rows]
        present = Attribute(self.labels, codes).sizes[:-1] > 0
        labels = tuple(sorted(np.array(self.labels, object)[present]))
        return Attribute(labels, translation(self.labels, labels)[codes])


def translation(labels: Iterable[str], into: Iterable[str]) -> Ints:
    """Index this by codes of `labels` to get codes of `into`. What it lacks becomes missing."""
    place = {label: code for code, label in enumerate(into)}
    return np.array([*(place.get(label, MISSING) for label in labels), MISSING], np.int32)


def require_attributes(names: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a name that is not among the `known` attributes."""
    for name in names:
        if name not in known:
            has = f"it has {', '.join(known)}" if known else "it has none, so upload some"
            raise InvalidInput(f"the graph has no attribute {name!r}: {has}", "attributes")


def parts_of(name: str, known: Sequence[str]) -> list[str]:
    """The attributes that a name such as `gender+age` stands for."""
    parts = [name] if name in known else list(dict.fromkeys(map(str.strip, name.split("+"))))
    require_attributes(parts, known)
    return parts


def intersection(attributes: Mapping[str, Attribute]) -> Attribute:
    """A group for each combination that occurs. A node that lacks any of the values is in none.

    Takes one or more attributes of the same nodes, by name.
    """
    combinations: list[tuple[str, ...]] = [()]
    codes = np.zeros_like(next(iter(attributes.values())).codes, np.int32)
    for attribute in attributes.values():
        width = len(attribute.labels)
        known = (codes != MISSING) & (attribute.codes != MISSING)
        keys = (codes * width + attribute.codes)[known]
        occurs = np.bincount(keys) > 0
        combinations = [
            (*combinations[key // width], attribute.labels[key % width])
            for key in np.flatnonzero(occurs).tolist()
        ]
        if len(combinations) > max(MAX_GROUPS, width):
            raise InvalidInput(
                f"{'+'.join(attributes)} has over {MAX_GROUPS} groups: intersect fewer attributes",
                "attributes",
            )
        codes.fill(MISSING)
        codes[known] = (occurs.cumsum() - 1)[keys]
    return Attribute(tuple(map(JOINT.join, combinations)), codes)


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Nodes and their attributes, whether or not they have an edge."""

    ids: Ids
    attributes: Mapping[str, Attribute]

    @classmethod
    def of(
        cls, ids: pa.Array | Iterable[str], labels: Mapping[str, pa.Array | Iterable[str | None]]
    ) -> "NodeTable":
        """From clean ids, and for each attribute the label of each node or None."""
        return cls(Ids(ids), {name: Attribute.of(values) for name, values in labels.items()})

    def at(self, rows: Ints) -> dict[str, Attribute]:
        """The attributes of these rows, where -1 is a node without values."""
        return {name: attribute.take(rows) for name, attribute in self.attributes.items()}

    def of_nodes(self, ids: Ids) -> dict[str, Attribute]:
        """The attributes of these nodes. One that is not in the table has no values."""
        return self.at(self.ids.find(ids.array))

    def take(self, rows: Ints) -> "NodeTable":
        """The table of these rows, in the order given."""
        return NodeTable(self.ids.take(rows), self.at(rows))

    def united(self, other: "NodeTable") -> "NodeTable":
        """These nodes followed by those of `other` that they lack, with this table's attributes."""
        new = NodeTable.take(other, other.ids.others(self.ids.array))
        attributes = {}
        for name, first in self.attributes.items():
            then = new.attributes.get(name) or Attribute((), np.full(len(new.ids), MISSING))
            labels = tuple(dict.fromkeys(first.labels + then.labels))
            codes = np.append(first.codes, translation(then.labels, labels)[then.codes])
            attributes[name] = Attribute(labels, codes)
        return NodeTable(self.ids.extended(new.ids.array), attributes)


def first_columns(attributes: Mapping[str, Attribute]) -> Ints:
    """Number all groups of all attributes in one row, each attribute's missing group last.

    Gives where each attribute starts, and last the total.
    """
    return np.cumsum([0, *(each.count for each in attributes.values())])


def group_columns(attributes: Mapping[str, Attribute], nodes: int) -> Ints:
    """For each node and attribute, its group in the numbering of `first_columns`.

    Shape (nodes, attributes).
    """
    columns = np.empty((nodes, len(attributes)), np.int32)
    firsts = first_columns(attributes)
    for i, attribute in enumerate(attributes.values()):
        columns[:, i] = firsts[i] + attribute.codes % attribute.count
    return columns


@dataclass(frozen=True, eq=False)
class Cells:
    """The nodes of one side by their combination of groups, which is called a cell."""

    of_node: Ints
    """Each node's cell."""
    columns: Ints
    """For each cell and attribute, the group's column."""
    groups: int
    """The number of columns."""

    @classmethod
    def of(cls, node_columns: Ints, groups: int) -> "Cells":
        """From what `group_columns` gives, and the number of columns."""
        cell: Ints = np.zeros(len(node_columns), np.int32)
        for column in node_columns.T:
            cell = np.unique(cell * np.int64(groups) + column, return_inverse=True)[1]
        columns = np.empty((int(cell.max(initial=-1)) + 1, node_columns.shape[1]), np.int32)
        columns[cell] = node_columns
        return cls(cell.astype(np.int32), columns, groups)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def order(self) -> Ints:
        """The nodes, cell by cell. Cell c is `order[starts[c] : starts[c + 1]]`."""
        return np.argsort(self.of_node, kind="stable").astype(np.int32)

    @cached_property
    def starts(self) -> Ints:
        """Where each cell starts in `order`, and last the number of nodes."""
        return np.append(0, np.bincount(self.of_node).cumsum())
