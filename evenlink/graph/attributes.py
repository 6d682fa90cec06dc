"""Sensitive attributes: which group each node is in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Floats, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.ids import Ids, text_array
from evenlink.limits import MAX_GROUPS, MAX_UNCERTAIN_GROUPS

MISSING = -1
JOINT = " + "
"""Joins the labels of an intersection's group."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """Node u is in the group `labels[codes[u]]`, or in none if its code is `MISSING`."""

    labels: tuple[str, ...]
    codes: Ints
    chances: Floats | None = None
    """Each node's chance of each group, shape (nodes, labels), if some were given. Such a node's
    code is that of its likeliest group. A row is all 0 where the code is certain, or missing."""

    @classmethod
    def of(cls, values: pa.Array | Iterable[str | None]) -> "Attribute":
        """From each node's label, None where it has none, or from structs of chances by label."""
        if isinstance(values, pa.StructArray):
            return cls.of_chances(values.type.names, np.column_stack(values.flatten()))
        text = text_array(values)
        labels = sorted(pc.unique(text).drop_null().to_pylist())
        codes = pc.index_in(text, text_array(labels)).fill_null(MISSING)
        return cls(tuple(labels), np.array(codes, np.int32))

    @classmethod
    def of_chances(cls, labels: Iterable[str], chances: Floats) -> "Attribute":
        """From rows that add up to 1, or to 0 for a node without a value."""
        best = chances.max(axis=1)
        codes = np.where(best > 0, chances.argmax(axis=1), MISSING).astype(np.int32)
        return cls(tuple(labels), codes, (chances * (best < 1)[:, None]).astype(np.float32))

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

    @cached_property
    def has_chances(self) -> Mask:
        """The nodes whose code is only their likeliest group."""
        if self.chances is None:
            return np.zeros(len(self.codes), bool)
        return np.asarray(self.chances.any(axis=1))

    def weights(self, nodes: Ints | slice = slice(None)) -> Floats:
        """Each node's weight in each group, shape (nodes, labels). One without a value has none."""
        weights = np.eye(self.count, len(self.labels), dtype=np.float32)[self.codes[nodes]]
        if self.chances is None:
            return weights
        chances = self.chances[nodes]
        return np.where(chances.any(axis=-1, keepdims=True), chances, weights)

    def chances_of(self, node: int) -> dict[str, float]:
        """The chances that were given for this node, by label."""
        if self.chances is None or not self.chances[node].any():
            return {}
        chances = self.chances[node].astype(float).round(6).tolist()
        return dict(zip(self.labels, chances, strict=True))

    def only(self, kept: Mask) -> "Attribute":
        """With the same labels, and a value only for the `kept` nodes."""
        chances = None if self.chances is None else self.chances * kept[:, None]
        return Attribute(self.labels, np.where(kept, self.codes, MISSING), chances)

    def on_labels(self, labels: tuple[str, ...]) -> "Attribute":
        """With its groups numbered as these labels are. It loses any other."""
        chances = self.chances
        if chances is not None:
            chances = np.pad(chances, ((0, 0), (0, 1)))[:, translation(labels, self.labels)[:-1]]
        return Attribute(labels, translation(self.labels, labels)[self.codes], chances)

    def among(self, nodes: Ints | slice) -> "Attribute":
        """For these nodes. A slice makes no copy."""
        chances = None if self.chances is None else self.chances[nodes]
        return Attribute(self.labels, self.codes[nodes], chances)

    def at(self, rows: Ints) -> "Attribute":
        """For these rows, where -1 is a node without a value."""
        chances = None if self.chances is None else np.pad(self.chances, ((0, 1), (0, 0)))
        return Attribute(self.labels, np.append(self.codes, np.int32(MISSING)), chances).among(rows)

    def joined(self, then: "Attribute") -> "Attribute":
        """Its nodes, followed by another's."""
        labels = tuple(dict.fromkeys(self.labels + then.labels))
        parts = self.on_labels(labels), then.on_labels(labels)
        chances = None
        if self.chances is not None or then.chances is not None:
            chances = np.vstack([each.weights() * each.has_chances[:, None] for each in parts])
        return Attribute(labels, np.concatenate([each.codes for each in parts]), chances)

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
        """As `at`, but empty groups are dropped, and the labels sorted."""
        taken = self.at(rows)
        present = taken.sizes[:-1] > 0
        if taken.chances is not None:
            present |= taken.chances.any(axis=0)
        return taken.on_labels(tuple(sorted(np.array(self.labels, object)[present])))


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


def split_name(name: str) -> list[str]:
    """The attributes that a name such as `gender+age` joins, whether or not a graph has them."""
    return [part.strip() for part in name.split("+")]


def parts_of(name: str, known: Sequence[str]) -> list[str]:
    """The attributes that a name such as `gender+age` stands for."""
    parts = [name] if name in known else list(dict.fromkeys(split_name(name)))
    require_attributes(parts, known)
    return parts


def intersection(attributes: Mapping[str, Attribute]) -> Attribute:
    """A group for each combination that occurs. A node that lacks any of the values is in none.

    Takes one or more attributes of the same nodes, by name.
    """
    if any(each.chances is not None for each in attributes.values()):
        return _intersection_of_chances(attributes)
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


def _intersection_of_chances(attributes: Mapping[str, Attribute]) -> Attribute:
    """It takes a node's groups in different attributes to be independent."""
    first, *others = attributes.values()
    if not others:
        return first
    if not all(each.labels for each in attributes.values()):
        return Attribute((), np.full_like(first.codes, MISSING))
    chances = first.weights()
    for each in others:
        groups = chances.shape[1] * len(each.labels)
        if groups > MAX_UNCERTAIN_GROUPS:
            raise InvalidInput(
                f"{'+'.join(attributes)} has over {MAX_UNCERTAIN_GROUPS} groups, too many for "
                "chances: intersect fewer attributes",
                "attributes",
            )
        chances = (chances[:, :, None] * each.weights()[:, None]).reshape(-1, groups)
    labels = map(JOINT.join, product(*(each.labels for each in attributes.values())))
    return Attribute.of_chances(labels, chances).take(np.arange(len(chances)))


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Nodes and their attributes, whether or not they have an edge."""

    ids: Ids
    attributes: Mapping[str, Attribute]

    @classmethod
    def of(
        cls, ids: pa.Array | Iterable[str], labels: Mapping[str, pa.Array | Iterable[str | None]]
    ) -> "NodeTable":
        """From clean ids, and for each attribute the label of each node or None.

        An attribute of chances is an array of structs, with a field for each group.
        """
        return cls(Ids(ids), {name: Attribute.of(values) for name, values in labels.items()})

    def at(self, rows: Ints) -> dict[str, Attribute]:
        """The attributes of these rows, where -1 is a node without values."""
        return {name: attribute.take(rows) for name, attribute in self.attributes.items()}

    def of_nodes(self, ids: Ids) -> dict[str, Attribute]:
        """The attributes of these nodes. One that is not in the table has no values."""
        return self.at(self.ids.find(ids.array))

    def chances_of(self, node: str) -> dict[str, dict[str, float]]:
        """The chances that were given for the node with this id, by attribute and label."""
        row = self.ids.position(node)
        found = {name: each.chances_of(row) for name, each in self.attributes.items() if row >= 0}
        return {name: own for name, own in found.items() if own}

    def take(self, rows: Ints) -> "NodeTable":
        """The table of these rows, in the order given."""
        return NodeTable(self.ids.take(rows), self.at(rows))

    def united(self, other: "NodeTable") -> "NodeTable":
        """These nodes followed by those of `other` that they lack, with this table's attributes."""
        new = NodeTable.take(other, other.ids.others(self.ids.array))
        attributes = {}
        for name, first in self.attributes.items():
            then = new.attributes.get(name) or Attribute((), np.full(len(new.ids), MISSING))
            attributes[name] = first.joined(then)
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
