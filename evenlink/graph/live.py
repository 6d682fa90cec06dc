"""A graph and the changes made to it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse, groupby
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pyarrow.compute as pc

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog, require_apart, require_room
from evenlink.graph.earlier_times import NO_EARLIER_TIMES, GrowingTimes
from evenlink.graph.edges import COLUMN_TYPES, EdgeTable, Values
from evenlink.graph.graph import Graph, Side
from evenlink.graph.ids import Ids
from evenlink.graph.live_side import LiveSide
from evenlink.graph.properties import PropertyType, Value, canonical_value, type_of_values
from evenlink.graph.tables import linked_by_id

ChangeKind = Literal["edge", "label", "property", "property_type", "hidden", "block", "erase"]
PRESENT = "yes"
_NOBODY = np.empty(0, np.int32)


class Change(NamedTuple):
    """Sets one fact to a value. So a repeat is harmless, and the last change to a fact wins."""

    kind: ChangeKind
    side: int
    node: str
    """Empty for a property's type, which is a fact about the whole side."""
    other: str
    """The other node of an edge or block, or the name of an attribute or property."""
    value: str | None
    """`PRESENT`, a label, a type, or as JSON a property's value or an edge's `Values`.

    None takes the fact away.
    """
    time: str = ""
    """The time of one event of an edge, which is a fact of its own.

    Such a change adds that time to the pair's, and sets the pair's weight. Without it, a change
    replaces the whole pair.
    """

    @classmethod
    def of(
        cls, kind: ChangeKind, node: str, other: str = "", present: bool = True, side: int = 0
    ) -> "Change":
        """A change to a fact that has no value: it is there or it is not."""
        return cls(kind, side, node, other, PRESENT if present else None)

    @property
    def fact(self) -> tuple[object, ...]:
        """What it sets: all of it but the value."""
        return *self.subject, self.time

    @property
    def subject(self) -> tuple[object, ...]:
        """What it is about, which the events of one pair have in common."""
        return self[:4]

    @property
    def is_pair(self) -> bool:
        """Whether `other` is a node too."""
        return self.kind in ("edge", "block")

    def edge_values(self) -> Values | None:
        """What a change to an edge gives it, or None if it removes it."""
        if self.value is None:
            return None
        return {} if self.value == PRESENT else cast(Values, json.loads(self.value))

    def with_edge_values(self, values: Values) -> "Change":
        """A change that gives the same edge these values. With a time, it is one more event."""
        stored = {name: float(COLUMN_TYPES[name](values[name])) for name in sorted(values)}
        # Adding 0 makes one fact of -0.0 and 0.0.
        time = repr(stored["time"] + 0) if "time" in stored else ""
        return self._replace(value=json.dumps(stored) if stored else PRESENT, time=time)


class LiveGraph:
    """A graph that takes changes from one thread while others read it.

    A node belongs to the graph for as long as it has an edge.
    """

    def __init__(
        self,
        base: Graph,
        node_tables: Sequence[NodeTable] | None = None,
        catalogs: Sequence[Catalog | None] | None = None,
    ) -> None:
        """`node_tables` and `catalogs` have an entry for each side, and replace the base's.

        They may hold nodes that have no edge yet.
        """
        self.base = base
        self.kind = base.kind
        self.edge_count = base.edge_count
        self.seen_count = base.seen.edge_count if base.seen else 0
        catalogs = catalogs or base.catalogs
        node_tables = node_tables or [base.node_table(s) for s in range(len(base.sides))]
        ids = [side.ids for side in base.sides]
        for more in catalogs, base.seen.sides if base.seen else ():
            for s, table in enumerate(more):
                ids[s] = ids[s] if table is None else ids[s].united(table.ids)
        seen = _renumbered(base.seen, ids, base.is_directed)
        self.sides = tuple(map(LiveSide, base.sides, ids, node_tables, catalogs, seen))

    @property
    def node_count(self) -> int:
        """The number of nodes with an edge, on all sides."""
        return sum(side.with_edges for side in self.sides)

    @property
    def attribute_names(self) -> list[str]:
        """The attributes of all sides."""
        return list({name: None for side in self.sides for name in side.attributes})

    def other_side(self, side: int) -> int:
        """The side on which the neighbours of this one are."""
        return self.base.other_side(side)

    def barred(self, side: int, node: str) -> Ints:
        """The indices on the other side that this node has blocked or seen."""
        mine = self.sides[side]
        index = mine.index(node) if self.seen_count else -1
        seen = mine.seen.neighbours(index) if index >= 0 else _NOBODY
        if not (blocked := tuple(mine.blocked.get(node, ()))):
            return seen
        indices = map(self.sides[self.other_side(side)].index, blocked)
        return np.append(seen, np.array([each for each in indices if each >= 0], np.int32))

    def pair(self, kind: ChangeKind, source: str, target: str, present: bool) -> Change:
        """A change to an edge or block, the same whichever way round a mutual pair is."""
        is_mutual = self.kind == "unipartite" or (self.kind == "directed" and kind == "block")
        if is_mutual and target < source:
            source, target = target, source
        return Change.of(kind, source, target, present)

    def added(self, events: Iterable[tuple[str, str, Values]]) -> list[Change]:
        """The changes that events make, each given as (source, target, time and weight).

        There is one for each distinct time of a pair. All have the weight that the pair is left
        with, once its events are merged with each other and with what the graph has of it.
        """
        merged: dict[Change, Values] = {}
        times: defaultdict[Change, set[float]] = defaultdict(set)
        for source, target, values in events:
            pair = self.pair("edge", source, target, True)
            before = merged[pair] if pair in merged else self.edge_values(pair)
            if before and self.base.sides[0].is_stray(before.get("time", 0)):
                # No right time could otherwise replace it, since a pair keeps its latest.
                before = {name: value for name, value in before.items() if name != "time"}
            merged[pair] = self.base.rules.merged(before, values)
            if "time" in values:
                times[pair].add(values["time"])
        changes = []
        for pair, values in merged.items():
            if self._as_edge_or_seen(values) == (None, None):
                changes.append(pair._replace(value=None))
            else:
                each = [{**values, "time": time} for time in sorted(times.get(pair, ()))]
                changes += map(pair.with_edge_values, each or (values,))
        return changes

    def edge_values(self, change: Change) -> Values | None:
        """The present values of the edge or seen pair that a change names, or None."""
        u, v = self._ends(change)
        return None if u < 0 or v < 0 else self._values(change.side, u, v)

    def described(
        self, side: int, nodes: Mapping[str, Mapping[str, Any] | None], public: Sequence[str] = ()
    ) -> list[Change]:
        """The changes that give nodes these values, as `{node: {property: value}}`.

        None for a value removes it, and None for a node removes all of its values. A new
        property gets the narrowest type that holds its values, and an attribute's name only if
        that is `public`.
        """
        types = self.sides[side].catalog.types
        given = [values for values in nodes.values() if values]
        new = list({name: None for values in given for name in values if name not in types})
        if new:
            require_room(len(types) + len(new))
            require_apart(new, self.attribute_names, public)
        for name in new:
            values = [each[name] for each in given if each.get(name) is not None]
            if values:
                types[name] = type_of_values(values)
        changes = [Change("property_type", side, "", n, types[n]) for n in new if n in types]
        for node, described in nodes.items():
            for name, value in (dict.fromkeys(types) if described is None else described).items():
                if name in types:
                    value = canonical_value(name, types[name], value, "nodes")
                    text = None if value is None else json.dumps(value)
                    changes.append(Change("property", side, node, name, text))
        return changes

    def holds(self, change: Change) -> bool:
        """Whether the graph is already as the change would make it, or the change cannot apply."""
        kind, s, node, other, value, _ = change
        side = self.sides[s]
        match kind:
            case "edge":
                return self._holds_pair(change)
            case "label":
                is_same = side.labels(node).get(other, value) == value
                return is_same and not side.has_chances(node, other)
            case "property":
                index = side.index(node)
                try:
                    wanted = self._property_value(change)
                except (KeyError, InvalidInput):
                    # It was written for a catalogue that an upload has since replaced.
                    return True
                now = side.catalog.properties(index, [other])[other] if index >= 0 else None
                return now == wanted
            case "property_type":
                return other in side.catalog.types
            case "hidden":
                return (node in side.hidden) == (value is not None)
            case "block":
                return (other in side.blocked.get(node, ())) == (value is not None)
            case "erase":
                return False

    def apply(self, changes: Iterable[Change]) -> list[set[int]]:
        """Gives each side's indices of the nodes whose pairs, groups or properties changed."""
        touched: list[set[int]] = [set() for _ in self.sides]
        self._apply_all(changes, touched)
        return touched

    def facts(self, s: int, node: str) -> list[Change]:
        """All that the graph holds about one node, but for the values of its pairs."""
        side = self.sides[s]
        facts = [Change("label", s, node, *pair) for pair in side.labels(node).items() if pair[1]]
        facts += [Change.of("block", node, v, side=s) for v in tuple(side.blocked.get(node, ()))]
        if node in side.hidden:
            facts.append(Change.of("hidden", node, side=s))
        if (index := side.index(node)) >= 0:
            name = self.sides[self.other_side(s)].name
            others = np.append(side.neighbours(index), side.seen.neighbours(index))
            facts += [Change.of("edge", node, name(v), side=s) for v in others.tolist()]
            if self.base.is_directed:
                others = np.append(side.incoming.neighbours(index), side.seen_by.neighbours(index))
                facts += [Change.of("edge", name(u), node) for u in others.tolist()]
            values = side.catalog.properties(index).items()
            facts += [
                Change("property", s, node, property, json.dumps(value))
                for property, value in values
                if value is not None
            ]
        return facts

    def snapshot(self) -> Graph:
        """The graph as it is now, as uploads of its pairs, groups and properties give it."""
        first = self.sides[0]
        nodes = [side.node_table() for side in self.sides]
        if first.edges.is_changed:
            table = first.edges.table(first.count)
            graph = Graph.from_table(*linked_by_id(nodes, table), self.base.is_directed)
        else:
            # The base's edges are shared and not copied, since only groups can differ.
            sides = zip(self.base.sides, nodes, strict=True)
            graph = Graph(
                tuple(replace(old, attributes=now.at(np.arange(len(old)))) for old, now in sides)
            ).without_isolated()
        return replace(graph, rules=self.base.rules, seen=self._seen(), catalogs=self._catalogs())

    def rules_over(self, graph: Graph) -> "LiveGraph":
        """Another graph, with this one's hidden nodes, blocks, seen pairs and catalogues."""
        return self.blocks_over(replace(graph, seen=self._seen(), catalogs=self._catalogs()))

    def blocks_over(self, graph: Graph) -> "LiveGraph":
        """Another graph, with this one's hidden nodes and blocks."""
        live = LiveGraph(graph)
        for mine, theirs in zip(self.sides, live.sides, strict=True):
            theirs.blocked.update({node: set(others) for node, others in mine.blocked.items()})
            for node in mine.hidden:
                theirs.hide(node, True)
        return live

    def _seen(self) -> Graph | None:
        """The seen pairs as they are now, as a graph of their own."""
        first = self.sides[0]
        if not self.seen_count:
            return None
        if not first.seen.is_changed:
            return self.base.seen
        nodes = [NodeTable(side.ids(), {}) for side in self.sides]
        table = first.seen.table(first.count)
        return Graph.from_table(*linked_by_id(nodes, table), self.base.is_directed)

    def _catalogs(self) -> tuple[Catalog | None, ...]:
        return tuple(map(_catalog_of, self.sides))

    def _ends(self, change: Change) -> tuple[int, int]:
        """The indices of a pair's nodes, or -1."""
        others = self.sides[self.other_side(change.side)]
        return self.sides[change.side].index(change.node), others.index(change.other)

    def _values(self, s: int, u: int, v: int) -> Values | None:
        side = self.sides[s]
        values = side.edges.get(u, v)
        return side.seen.get(u, v) if values is None and self.seen_count else values

    def _earlier(self, s: int, u: int, v: int) -> GrowingTimes | None:
        """The other times of an edge or seen pair."""
        side = self.sides[s]
        earlier = side.edges.earlier(u, v)
        return side.seen.earlier(u, v) if earlier is None and self.seen_count else earlier

    def _holds_pair(self, change: Change) -> bool:
        edge, seen = self._as_edge_or_seen(change.edge_values())
        wanted = seen if edge is None else edge
        now = self.edge_values(change)
        if not now or not wanted or now.get("weight") != wanted.get("weight"):
            return now == wanted
        if change.time and not wanted["time"] < now.get("time", -np.inf):
            return now == wanted
        earlier = self._earlier(change.side, *self._ends(change))
        if not change.time:
            return now == wanted and not earlier
        return earlier is not None and wanted["time"] in earlier

    def _with_event(
        self, change: Change, u: int, v: int
    ) -> tuple[Values | None, GrowingTimes | None]:
        """The values that a change leaves the pair (u, v) with, and the pair's other times."""
        values = change.edge_values()
        now = self._values(change.side, u, v) if change.time else None
        if not values or not now or "time" not in now:
            return values, None
        earlier = self._earlier(change.side, u, v)
        if self.base.sides[0].is_stray(now["time"]):
            # A stray time gives way to the latest of the right ones.
            times = np.union1d(earlier.below(np.inf) if earlier else [], values["time"])
            rest = GrowingTimes(times[:-1]) if len(times) > 1 else None
            return {**values, "time": float(times[-1])}, rest
        older, latest = sorted((now["time"], values["time"]))
        if older < latest:
            earlier = earlier or GrowingTimes(NO_EARLIER_TIMES.times)
            earlier.add(older)
        return {**values, "time": latest}, earlier

    def _as_edge_or_seen(self, values: Values | None) -> tuple[Values | None, Values | None]:
        """A pair's values as an edge, and as a seen pair."""
        rules = self.base.rules
        if not values or "weight" not in values or rules.is_edge(values["weight"]):
            return values, None
        return None, values if rules.is_seen(values["weight"]) else None

    def _property_value(self, change: Change) -> Value:
        kind = self.sides[change.side].catalog.types[change.other]
        value = canonical_value(change.other, kind, json.loads(change.value or "null"))
        return None if value == [] else value

    def _apply_all(self, changes: Iterable[Change], touched: list[set[int]]) -> None:
        for (kind, s), run in groupby(changes, lambda change: (change.kind, change.side)):
            if kind == "property":
                touched[s] |= self._describe(self.sides[s], run)
            else:
                for change in filterfalse(self.holds, run):
                    self._apply(change, touched)

    def _describe(self, side: LiveSide, changes: Iterable[Change]) -> set[int]:
        """Set properties all at once, so that no list shows half of a request."""
        latest = {(change.node, change.other): change for change in changes}
        values: defaultdict[str, dict[int, Value]] = defaultdict(dict)
        for change in filterfalse(self.holds, latest.values()):
            values[change.other][side.admit(change.node)] = self._property_value(change)
        return side.describe(values)

    def _apply(self, change: Change, touched: list[set[int]]) -> None:
        kind, s, node, other, value, _ = change
        side = self.sides[s]
        opposite = self.sides[self.other_side(s)]
        match kind:
            case "edge":
                u = side.admit(node)
                v = opposite.admit(other)
                self._set_pair(s, u, v, *self._with_event(change, u, v))
                touched[s].add(u)
                touched[self.other_side(s)].add(v)
            case "label":
                u = side.admit(node)
                side.relabel(u, other, value)
                touched[s].add(u)
            case "property_type":
                side.catalog = side.catalog.with_property(other, cast(PropertyType, value))
            case "hidden":
                side.hide(node, value is not None)
            case "block":
                side.block(node, other, value is not None)
                opposite.block(other, node, value is not None)
            case "erase":
                # A hidden node stays hidden until the rest is gone, so that no list shows it.
                facts = sorted(self.facts(s, node), key=lambda fact: fact.kind == "hidden")
                self._apply_all((fact._replace(value=None) for fact in facts), touched)

    def _set_pair(
        self, s: int, u: int, v: int, values: Values | None, earlier: GrowingTimes | None
    ) -> None:
        """The pair is seen before it stops being an edge, so it is never free to be listed."""
        edge, seen = self._as_edge_or_seen(values)
        side = self.sides[s]
        if seen is not None:
            self._see(s, u, v, seen, earlier)
        self.edge_count += side.link(u, v, edge, earlier)
        self.sides[self.other_side(s)].link(v, u, edge, earlier, incoming=True)
        if seen is None and self.seen_count and side.seen.get(u, v) is not None:
            self._see(s, u, v, None, None)

    def _see(
        self, s: int, u: int, v: int, values: Values | None, earlier: GrowingTimes | None
    ) -> None:
        self.seen_count += (values is not None) - self.sides[s].seen.set(u, v, values, earlier)
        self.sides[self.other_side(s)].seen_by.set(v, u, values, earlier)


def _catalog_of(side: LiveSide) -> Catalog | None:
    """A side's catalogue as it is now, in the order of its ids, or None if it has no property."""
    if not side.catalog.types:
        return None
    nodes = side.node_table()
    rows = np.flatnonzero(side.catalog.catalogued())
    rows = rows[pc.sort_indices(nodes.ids.take(rows).array)]
    return Catalog(nodes.ids.take(rows), nodes.at(rows), side.catalog.table(rows))


def _renumbered(seen: Graph | None, ids: Sequence[Ids], directed: bool) -> Sequence[Side]:
    """For each side, the seen pairs as indices into `ids`."""
    if seen is None:
        empty = EdgeTable(np.zeros(1, np.int64), _NOBODY)
        return [
            Side.with_table(NodeTable(each, {}), empty, empty if directed else None) for each in ids
        ]
    places = [mine.find(side.ids.array) for mine, side in zip(ids, seen.sides, strict=True)]
    sources, targets, columns = seen.event_rows()
    nodes = [NodeTable(each, {}) for each in ids]
    ends = places[0][sources], places[-1][targets]
    return Graph.from_indices(nodes, *ends, columns, directed).sides
