"""Commit the changes of several requests in one transaction."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from sqlalchemy.orm import Session

from evenlink.errors import EvenlinkError, InvalidInput
from evenlink.graph.live import Change, LiveGraph
from evenlink_app.changes import log
from evenlink_app.graphs.summary import count, summarise
from evenlink_app.records.contents import Contents
from evenlink_app.records.erased import are_erased
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import require_revision
from evenlink_app.records.keys import Key
from evenlink_app.records.leases import uploads_under_way
from evenlink_app.replica import Replica
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord

Build = Callable[[Contents], list[Change]]
_ENOUGH_CHANGES = 20_000


@dataclass(frozen=True, eq=False)
class Write:
    """What one request asks for. `action` names its event."""

    key: Key
    action: str
    build: Build
    if_match: str | None = None


class Committed(NamedTuple):
    tally: Counter[str]
    summary: Json
    """The graph's, once the whole batch is in."""


def commit(
    replica: Replica, name: str, writes: Sequence[Write]
) -> dict[Write, Committed | EvenlinkError]:
    """Gives what became of each write. One that is left out must wait for the next batch."""
    with replica.locked(name):
        with log.changing(replica, name) as (session, record, contents):
            asked, refused = _build(writes, record, contents)
            erased = _erased_nodes(session, record, [c for each in asked.values() for c in each])
            outcomes = {
                write: [_outcome(contents.graph, write.key, each, erased) for each in changes]
                for write, changes in asked.items()
            }
            tallies = {write: Counter(filter(None, each)) for write, each in outcomes.items()}
            # An upload that is arriving may lack a fact that holds now.
            has_repeats = any("unchanged" in tally for tally in tallies.values())
            logs_repeats = has_repeats and uploads_under_way(session, record)
            skipped = ("erased",) if logs_repeats else ("erased", "unchanged")
            logged = [
                change
                for write, changes in asked.items()
                for change, outcome in zip(changes, outcomes[write], strict=True)
                if outcome not in skipped and not _is_loop(contents.graph, change)
            ]
            is_news = _record_events(session, record, tallies)
            if logged:
                log.append(replica.backends, session, record, logged, is_news)
        counts = count(contents.graph)
    keys = {write.key.id: write.key for write in tallies}
    summaries = {
        id: summarise(key, record, counts).model_dump(mode="json") for id, key in keys.items()
    }
    return refused | {w: Committed(tally, summaries[w.key.id]) for w, tally in tallies.items()}


def _build(
    writes: Sequence[Write], record: GraphRecord, contents: Contents
) -> tuple[dict[Write, list[Change]], dict[Write, EvenlinkError]]:
    """The changes of the writes that can go together, and the errors of those that are refused.

    Each is built from the graph as it was before the batch, so no two may bear on the same fact.
    """
    asked: dict[Write, list[Change]] = {}
    refused: dict[Write, EvenlinkError] = {}
    claimed: set[object] = set()
    for write in writes:
        # One with `If-Match` goes alone, so that the revision in its answer is its own.
        if asked and (write.if_match or len(claimed) > _ENOUGH_CHANGES):
            break
        try:
            require_revision(record, write.if_match)
            changes = _distinct(write.build(contents))
        except EvenlinkError as error:
            refused[write] = error
            continue
        # Labels and new properties count against a limit for the whole side.
        facts = {c.kind if c.kind in ("label", "property_type") else c[:-1] for c in changes}
        if claimed.isdisjoint(facts):
            claimed |= facts
            asked[write] = changes
        if write.if_match:
            break
    return asked, refused


def _distinct(changes: list[Change]) -> list[Change]:
    by_fact: dict[object, Change] = {}
    for change in changes:
        if by_fact.setdefault(change[:-1], change) != change:
            raise InvalidInput(
                "the request says two things of one node or pair, such as both `add` and "
                "`remove`: say only the one that should hold"
            )
    return list(by_fact.values())


def _erased_nodes(
    session: Session, record: GraphRecord, changes: list[Change]
) -> set[tuple[int, str]]:
    """Those of the nodes that the changes name, as (side, id)."""
    erased: set[tuple[int, str]] = set()
    if record.erasure_count:
        sides = len(record.node_tables)
        named = {node for change in changes for node in _nodes(change, sides)}
        for side in range(sides):
            ids = [id for of_side, id in named if of_side == side]
            erased.update(
                (side, id) for id in compress(ids, are_erased(session, record, side, ids))
            )
    return erased


def _nodes(change: Change, sides: int) -> list[tuple[int, str]]:
    first = change.side, change.node
    return [first, (sides - 1, change.other)] if change.kind in ("edge", "block") else [first]


def _is_loop(graph: LiveGraph, change: Change) -> bool:
    is_pair = change.kind in ("edge", "block")
    return is_pair and graph.kind == "unipartite" and change.node == change.other


def _outcome(
    graph: LiveGraph, key: Key, change: Change, erased: set[tuple[int, str]]
) -> str | None:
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
    if _is_loop(graph, change) or graph.holds(change):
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


def _record_events(
    session: Session, record: GraphRecord, tallies: dict[Write, Counter[str]]
) -> bool:
    """One for each key and action, with its tallies summed. Says whether there was any."""
    sums: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for write, tally in tallies.items():
        for outcome in tally.keys() - {"unchanged", "erased"}:
            sums[write.key.id, write.action][outcome] += tally[outcome]
    for (key_id, action), total in sums.items():
        record_event(session, record, key_id, action, **total)
    return bool(sums)
