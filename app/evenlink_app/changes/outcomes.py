"""What becomes of each change of a request, as its `Tally` counts it."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import compress

from sqlalchemy.orm import Session

from evenlink.graph.live import Change, LiveGraph
from evenlink_app.records.erased import are_erased
from evenlink_app.records.keys import Key
from evenlink_app.tables.graphs import GraphRecord

Node = tuple[int, str]
"""A side and an id."""


def erased_nodes(session: Session, record: GraphRecord, changes: Iterable[Change]) -> set[Node]:
    """Those of the nodes that the changes name which have been erased."""
    if not record.erasure_count:
        return set()
    sides = len(record.node_tables)
    named = {node for change in changes for node in _nodes(change, sides)}
    erased: set[Node] = set()
    for side in range(sides):
        own = [node for node in named if node[0] == side]
        erased.update(compress(own, are_erased(session, record, side, [id for _, id in own])))
    return erased


def is_loop(graph: LiveGraph, change: Change) -> bool:
    """Whether the change pairs a node with itself, which no graph holds."""
    return change.is_pair and graph.kind != "bipartite" and change.node == change.other


def outcome_of(graph: LiveGraph, key: Key, change: Change, erased: set[Node]) -> str | None:
    """The field of a tally that counts this change, if one does."""
    if change.kind == "property_type":
        return None
    if erased and not erased.isdisjoint(_nodes(change, len(graph.sides))):
        return "erased"
    if change.kind == "label" and not key.has("sensitive"):
        # Anything more would tell the key a node's group, or that a label exists.
        return "added"
    if change.kind == "property" and change.other not in graph.sides[change.side].catalog.types:
        # The same request brings the property.
        return "unchanged" if change.value is None else "added"
    if is_loop(graph, change) or graph.holds(change):
        return "unchanged"
    if change.value is None:
        return "removed"
    if change.kind != "edge":
        return "added"
    rules = graph.base.rules
    weight = (change.edge_values() or {}).get("weight", math.nan)
    if not rules.is_edge(weight):
        return "seen" if rules.is_seen(weight) else "removed"
    before = graph.edge_values(change)
    was_edge = before is not None and rules.is_edge(before.get("weight", math.nan))
    return "updated" if was_edge else "added"


def tally_of(changes: Iterable[Change], outcomes: Iterable[str | None]) -> Counter[str]:
    """A pair counts once however many events it has, and as unchanged only if all are."""
    by_subject: dict[object, str | None] = {}
    for change, outcome in zip(changes, outcomes, strict=True):
        if by_subject.get(change.subject, "unchanged") == "unchanged":
            by_subject[change.subject] = outcome
    return Counter(filter(None, by_subject.values()))


def _nodes(change: Change, sides: int) -> list[Node]:
    first = change.side, change.node
    return [first, (sides - 1, change.other)] if change.is_pair else [first]
