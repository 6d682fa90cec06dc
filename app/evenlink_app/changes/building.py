"""Turn the body of a request into changes to the graph as it is now."""

import math
from collections.abc import Iterator
from typing import Any

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import require_attributes
from evenlink.graph.edges import EdgeTable, Values
from evenlink.graph.graph import Graph, catalog_side, side_number
from evenlink.graph.ids import clean_id
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.properties import as_in_a_file
from evenlink.limits import MAX_GROUPS
from evenlink.readers import Labelling, clean_name, parse_time
from evenlink.readers.names import fold
from evenlink.readers.times import IN_THE_FUTURE
from evenlink_app.changes.schemas import (
    CatalogChanges,
    EdgeChanges,
    EdgeEvent,
    LabelChanges,
    NodeChanges,
    PairChanges,
)
from evenlink_app.experiments.outcomes import SentEvent, by_the_clock
from evenlink_app.records.contents import Contents
from evenlink_app.records.keys import Key
from evenlink_app.records.policies import public_attributes
from evenlink_app.schemas import MAX_PAIRS

_RETRY_SECONDS = 60
"""Clients send a request again within about this long if its answer is lost. It was not tuned."""


def edges(body: EdgeChanges, now: float, contents: Contents) -> list[Change]:
    graph = contents.graph
    events: list[tuple[str, str, Values]] = []
    for pair, values, _ in _added(body, graph.base):
        events.append((*pair, _dated(graph, pair, values, now)))
        if len(events) > MAX_PAIRS:
            raise InvalidInput(f"there are over {MAX_PAIRS:,} events: send fewer at once", "add")
    removed = [graph.pair("edge", source, target, False) for source, target in body.remove]
    return graph.added(events) + removed


def sent_events(body: EdgeChanges, now: float, contents: Contents) -> Iterator[SentEvent]:
    """Those that may be an experiment's outcomes. Call it before the graph takes them in."""
    graph = contents.graph
    has_clock = not graph.base.sides[0].counts_events
    for pair, values, request in _added(body, graph.base):
        if not graph.base.rules.is_edge(values.get("weight", math.nan)):
            continue
        stamp = _dated(graph, pair, values, now).get("time")
        if stamp is None and not request and graph.holds(*graph.added([(*pair, values)])):
            # Nothing tells it from the event that made the edge.
            continue
        is_timed = "time" in values
        happened = by_the_clock(values["time"], now) if is_timed and has_clock else now
        by_request = bool(request) and not is_timed
        yield SentEvent(*pair, stamp, happened, values.get("weight", 1), request, by_request)


def blocks(body: PairChanges, contents: Contents) -> list[Change]:
    return [
        contents.graph.pair("block", source, target, present)
        for pairs, present in ((body.add, True), (body.remove, False))
        for source, target in pairs
    ]


def hidden(body: NodeChanges, contents: Contents) -> list[Change]:
    side = side_number(contents.graph.kind, body.side)
    return [
        Change.of("hidden", node, "", present, side)
        for nodes, present in ((body.add, True), (body.remove, False))
        for node in nodes
    ]


def properties(body: CatalogChanges, contents: Contents) -> list[Change]:
    side = catalog_side(contents.graph.kind, body.side)
    types = contents.graph.sides[side].catalog.types

    def read(values: dict[str, Any]) -> dict[str, Any]:
        named = ((clean_name(name), value) for name, value in values.items())
        return {name: as_in_a_file(types.get(name), value) for name, value in named}

    nodes = {clean_id(node): values and read(values) for node, values in body.nodes.items()}
    if len(nodes) < len(body.nodes):
        raise InvalidInput("two of the ids are the same once trimmed: give each once", "nodes")
    return contents.graph.described(side, nodes, public_attributes(contents.record))


def labels(body: LabelChanges, key: Key, contents: Contents) -> list[Change]:
    """The values become groups by the rules of the side's last upload."""
    side = side_number(contents.graph.kind, body.side)
    attributes = contents.graph.sides[side].attributes
    rules = Labelling.model_validate(contents.record.node_tables[side].get("rules", {}))
    require_attributes({clean_name(n) for of in body.nodes.values() for n in of}, list(attributes))
    changes = [
        Change("label", side, clean_id(node), clean_name(name), rules.label(name, value))
        for node, values in body.nodes.items()
        for name, value in values.items()
    ]
    no_room: set[tuple[str, str | None]] = set()
    for name, attribute in attributes.items():
        asked = {change.value for change in changes if change.other == name and change.value}
        extra = sorted(asked.difference(attribute.labels))[MAX_GROUPS - len(attribute.labels) :]
        # A refusal that depends on the labels there are would let a key test for one of them.
        if len(asked) > MAX_GROUPS or (extra and key.has("sensitive")):
            raise InvalidInput(f"{name!r} would have over {MAX_GROUPS} groups: use coarser ones")
        no_room.update((name, label) for label in extra)
    return [c._replace(value=None) if (c.other, c.value) in no_room else c for c in changes]


def _added(body: EdgeChanges, graph: Graph) -> Iterator[tuple[tuple[str, str], Values, str | None]]:
    """Each event's pair, values and request."""
    for number, entry in enumerate(body.add, 1):
        if isinstance(entry, EdgeEvent):
            for values in _events(entry, number, graph):
                yield (entry.source, entry.target), values, entry.request
        else:
            yield entry, {}, None


def _dated(graph: LiveGraph, pair: tuple[str, str], values: Values, now: float) -> Values:
    """An event without a time happens now, unless it can be the last one sent again."""
    # One timed edge among many without would only mislead a split by time.
    if "time" in values or not graph.base.sides[0].has("time"):
        return values
    held = graph.edge_values(graph.pair("edge", *pair, True)) or {}
    is_recent = abs(now - held.get("time", -math.inf)) < _RETRY_SECONDS
    if is_recent and graph.holds(*graph.added([(*pair, values)])):
        return values
    return {**values, "time": round(now, 3)}


def _events(event: EdgeEvent, number: int, graph: Graph) -> list[Values]:
    """The values of an event, and of one for each of its earlier times."""
    if event.count is not None and "earlier_times" not in event.model_fields_set:
        raise InvalidInput(
            f"event {number:,} has a `count`, but only times make events: send one for each "
            "time, or give the number as its `weight`",
            "add",
        )
    rules = graph.rules
    weight = event.weight
    if event.type is not None:
        weights = {fold(name): each for name, each in (rules.type_weights or {}).items()}
        if weight is not None:
            raise InvalidInput("give an event a `weight` or a `type`, and not both", "add")
        if fold(event.type) not in weights:
            known = ", ".join(weights) or "none, since it had no `weights`"
            raise InvalidInput(
                f"{event.type[:40]!r} is no `type` of the last upload, which has {known}: give one "
                "of those, or a `weight`",
                "add",
            )
        weight = weights[fold(event.type)]
    if weight is not None:
        rules.require_meant(weight)
    values = {} if weight is None else {"weight": weight}
    return [
        values if each is None else values | {"time": _seconds(each, number, graph.sides[0])}
        for each in (*(event.earlier_times or ()), event.time)
    ]


def _seconds(given: float, number: int, edges: EdgeTable) -> float:
    if isinstance(given, int):
        given = parse_time(given, "counter" if edges.counts_events else None)
    if edges.is_stray(given):
        raise InvalidInput(f"the time of event {number:,} {IN_THE_FUTURE}", "add")
    return given
