"""Turn the body of a request into changes to the graph as it is now."""

import time
from typing import Any

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import require_attributes
from evenlink.graph.edges import Values
from evenlink.graph.graph import Graph, catalog_side, side_number
from evenlink.graph.ids import clean_id
from evenlink.graph.live import Change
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
from evenlink_app.records.contents import Contents
from evenlink_app.records.keys import Key


def edges(body: EdgeChanges, contents: Contents) -> list[Change]:
    graph = contents.graph
    # One timed edge among many without would only mislead a split by time.
    defaults = {"time": round(time.time(), 3)} if graph.base.sides[0].has("time") else {}
    events: list[tuple[str, str, Values]] = []
    for number, entry in enumerate(body.add, 1):
        if isinstance(entry, EdgeEvent):
            values = defaults | _values(entry, number, graph.base)
            events.append((entry.source, entry.target, values))
        else:
            events.append((*entry, defaults))
    removed = [graph.pair("edge", source, target, False) for source, target in body.remove]
    return graph.added(events) + removed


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
    return contents.graph.described(side, nodes)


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


def _values(event: EdgeEvent, number: int, graph: Graph) -> dict[str, float]:
    rules, edges = graph.rules, graph.sides[0]
    seconds = event.time
    if isinstance(seconds, int):
        seconds = parse_time(seconds, "counter" if edges.counts_events else None)
    if seconds is not None and edges.is_stray(seconds):
        raise InvalidInput(f"the time of event {number:,} {IN_THE_FUTURE}", "add")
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
    given = {"time": seconds, "weight": weight}
    return {name: value for name, value in given.items() if value is not None}
