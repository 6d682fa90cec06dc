"""Know an erased node again, by a keyed hash, without keeping its id."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.arrays import Mask
from evenlink.graph.attributes import JOINT, Attribute, split_name
from evenlink.graph.ids import text_array
from evenlink.graph.live import LiveGraph
from evenlink_app.records.contents import read_log
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.privacy import ErasedRecord

Group = tuple[str, str]
"""An attribute's name and a label."""
# SQLite takes 32,766 parameters in one statement.
_AT_ONCE = 10_000


@dataclass(frozen=True)
class Erased:
    """What must leave stored files and rows. It is false when there is nothing."""

    nodes: list[set[str]]
    """The ids on each side."""
    groups: set[Group] = field(default_factory=set)
    """Those that none but these nodes were in."""

    def __bool__(self) -> bool:
        return any(self.nodes) or bool(self.groups)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each (side, id)."""
        return ((side, node) for side, nodes in enumerate(self.nodes) for node in nodes)

    def spares(self, side: int, node: str) -> bool:
        return node not in self.nodes[side]

    def spares_group(self, name: str, label: str) -> bool:
        """`name` is an attribute's or an intersection's, whose labels join those of its parts."""
        parts = {name, *split_name(name)}
        gone = (each for attribute, each in self.groups if attribute in parts)
        if len(parts) == 1:
            return label not in gone
        return not any(JOINT + each + JOINT in JOINT + label + JOINT for each in gone)

    def mask(self, side: int, ids: pa.Array) -> pa.BooleanArray:
        """Which of these ids of a side are erased."""
        return pc.is_in(ids, text_array(list(self.nodes[side])))

    def among(self, *columns: tuple[int, pa.Array]) -> "Erased":
        """Those of the nodes that are in any of these columns of ids, each with its side."""
        found: list[set[str]] = [set() for _ in self.nodes]
        for side, ids in columns:
            found[side].update(ids.filter(self.mask(side, ids)).unique().to_pylist())
        return Erased(found)

    def without_shares(self, stored: Any) -> Any:
        """Stored JSON in which no `shares`, at any depth, names one of the groups."""
        if isinstance(stored, list):
            return list(map(self.without_shares, stored))
        if not isinstance(stored, dict):
            return stored
        clean = {key: self.without_shares(value) for key, value in stored.items()}
        if isinstance(shares := stored.get("shares"), dict):
            clean["shares"] = {name: self._others(name, due) for name, due in shares.items()}
        return clean

    def _others(self, name: str, by_label: Any) -> Any:
        if not isinstance(by_label, dict):
            # This is another thing called `shares`, such as a property in a filter.
            return by_label
        return {label: due for label, due in by_label.items() if self.spares_group(name, label)}


def digest(graph: GraphRecord, side: int, node: str) -> str:
    key = bytes.fromhex(graph.erasure_key)
    return hashlib.blake2b(f"{side}:{node}".encode(), key=key, digest_size=16).hexdigest()


def are_erased(session: Session, graph: GraphRecord, side: int, nodes: Sequence[str]) -> Mask:
    query = select(ErasedRecord.digest).where(ErasedRecord.graph_id == graph.id)
    digests = [digest(graph, side, node) for node in nodes]
    # Ask about a few, but for a whole upload fetch them all.
    few = len(digests) <= _AT_ONCE
    erased = set(session.scalars(query.where(ErasedRecord.digest.in_(digests)) if few else query))
    return np.array([each in erased for each in digests], bool)


def erased_among(session: Session, graph: GraphRecord, side: int, ids: pa.Array) -> Mask:
    """For an upload's ids. Costs nothing on a graph that has never had an erasure."""
    if not graph.erasure_count:
        return np.zeros(len(ids), bool)
    return are_erased(session, graph, side, ids.to_pylist())


def being_erased(session: Session, graph: GraphRecord) -> list[set[str]]:
    """Each side's nodes that are erased, but may still be in stored files."""
    nodes: list[set[str]] = [set() for _ in graph.node_tables]
    for change in read_log(session, graph, ChangeRecord.kind == "erase"):
        nodes[change.side].add(change.node)
    return nodes


def erased_from(session: Session, graph: GraphRecord, earlier: LiveGraph) -> Erased:
    """What has been erased of the graph as it was loaded earlier, also by finished erasures."""
    nodes = []
    for number, side in enumerate(earlier.sides):
        names = side.ids().names
        nodes.append(set(compress(names, are_erased(session, graph, number, names))))
    return erasing(earlier, nodes)


def erasing(graph: LiveGraph, nodes: list[set[str]]) -> Erased:
    """These nodes of each side, with those of their groups in which no other node has an edge."""
    theirs: set[Group] = set()
    members = group_members(graph)
    for side, erased in zip(graph.sides, nodes, strict=True):
        for node in erased:
            own = {(name, label) for name, label in side.labels(node).items() if label}
            theirs |= own
            if side.find(node) >= 0:
                members.subtract(own)
    return Erased(nodes, {group for group in theirs if not members[group]})


def group_members(graph: LiveGraph) -> Counter[Group]:
    """How many nodes with an edge each group has, on all sides. One of chances has one more."""
    members: Counter[Group] = Counter()
    for side in graph.sides:
        for name in side.attributes:
            members.update({(name, label): size for label, size in side.group_sizes(name).items()})
            members.update((name, label) for label in side.chance_labels.get(name, ()))
    return members


def groups_in(attributes: Mapping[str, Attribute]) -> set[Group]:
    return {(name, label) for name, attribute in attributes.items() for label in attribute.labels}
