"""Commit the changes of several requests in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from sqlalchemy.orm import Session

from evenlink.errors import EvenlinkError, InvalidInput
from evenlink.graph.live import Change, LiveGraph
from evenlink_app.changes import log
from evenlink_app.changes.outcomes import Node, erased_nodes, is_loop, outcome_of, tally_of
from evenlink_app.experiments.outcomes import SentEvent, log_outcomes
from evenlink_app.graphs.summary import count, summarise
from evenlink_app.records.contents import Contents
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import require_revision
from evenlink_app.records.keys import Key
from evenlink_app.records.leases import uploads_under_way
from evenlink_app.replica import Replica
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord

Build = Callable[[Contents], list[Change]]
Events = Callable[[Contents], Iterable[SentEvent]]
_ENOUGH_CHANGES = 20_000
"""A batch takes no further write past this many changes, which keeps its transaction short."""


@dataclass(frozen=True, eq=False)
class Write:
    """What one request asks for. `action` names its event."""

    key: Key
    action: str
    build: Build
    if_match: str | None = None
    events: Events | None = None
    """Gives what it holds for experiments. It is called only if there is one."""


class Committed(NamedTuple):
    tally: Counter[str]
    summary: Json
    """The graph's, once the whole batch is in."""


def commit(
    replica: Replica, name: str, writes: Sequence[Write]
) -> dict[Write, Committed | EvenlinkError]:
    """Gives what became of each write. One that is left out must wait for the next batch."""
    with replica.locked(name):
        with log.changing(replica, name) as (session, record, cached):
            contents = cached.contents
            asked, refused = _build(writes, record, contents)
            erased = erased_nodes(session, record, chain.from_iterable(asked.values()))
            outcomes = {
                write: [outcome_of(contents.graph, write.key, each, erased) for each in changes]
                for write, changes in asked.items()
            }
            tallies = {write: tally_of(asked[write], each) for write, each in outcomes.items()}
            # An upload that is arriving may lack a fact that holds now.
            has_repeats = any("unchanged" in each for each in outcomes.values())
            logs_repeats = has_repeats and uploads_under_way(session, record)
            skipped = ("erased",) if logs_repeats else ("erased", "unchanged")
            logged = [
                change
                for write, changes in asked.items()
                for change, outcome in zip(changes, outcomes[write], strict=True)
                if outcome not in skipped and not is_loop(contents.graph, change)
            ]
            if cached.experiments:
                events = _sent_events(asked, contents, erased)
                log_outcomes(session, cached.experiments, events)
            is_news = _record_events(session, record, tallies)
            if logged:
                log.append(replica.backends, session, record, logged, is_news)
            if is_news and any(_regroups(contents.graph, change) for change in logged):
                record.groups_revision = record.revision
        counts = count(contents.graph)
    keys = {write.key.id: write.key for write in tallies}
    summaries = {
        id: summarise(key, record, counts).model_dump(mode="json") for id, key in keys.items()
    }
    return refused | {w: Committed(tally, summaries[w.key.id]) for w, tally in tallies.items()}


def _sent_events(writes: Iterable[Write], contents: Contents, erased: set[Node]) -> list[SentEvent]:
    last = len(contents.graph.sides) - 1
    return [
        event
        for write in writes
        for event in (write.events(contents) if write.events else ())
        if erased.isdisjoint([(0, event.node), (last, event.target)])
        and (last or event.node != event.target)
    ]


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
        # A write with `If-Match` goes alone, so that the revision in its answer is its own.
        if asked and (write.if_match or len(claimed) > _ENOUGH_CHANGES):
            break
        try:
            require_revision(record, write.if_match)
            changes = _distinct(write.build(contents))
        except EvenlinkError as error:
            refused[write] = error
            continue
        # Labels and new properties count against a limit for the whole side.
        facts = {c.kind if c.kind in ("label", "property_type") else c.subject for c in changes}
        if claimed.isdisjoint(facts):
            claimed |= facts
            asked[write] = changes
        if write.if_match:
            break
    return asked, refused


def _distinct(changes: list[Change]) -> list[Change]:
    """The changes without repeats. Refuses two that give one fact different values."""
    by_fact: dict[object, Change] = {}
    whole = {change.subject for change in changes if not change.time}
    for change in changes:
        is_overruled = change.time and change.subject in whole
        if by_fact.setdefault(change.fact, change) != change or is_overruled:
            raise InvalidInput(
                "the request says two things of one node or pair, such as both `add` and "
                "`remove`: say only the one that should hold"
            )
    return list(by_fact.values())


def _regroups(graph: LiveGraph, change: Change) -> bool:
    """Whether it gives another label to a node with an edge. Audits judge no other node's list."""
    if change.kind != "label":
        return False
    return graph.sides[change.side].find(change.node) >= 0 and not graph.holds(change)


def _record_events(
    session: Session, record: GraphRecord, tallies: dict[Write, Counter[str]]
) -> bool:
    """Records an event for each key and action that changed anything, and says whether any did."""
    sums: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for write, tally in tallies.items():
        for outcome in tally.keys() - {"unchanged", "erased"}:
            sums[write.key.id, write.action][outcome] += tally[outcome]
    for (key_id, action), total in sums.items():
        record_event(session, record, key_id, action, **total)
    return bool(sums)
