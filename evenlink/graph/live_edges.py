"""An edge table that does not change, and the changes made over it."""

import math
from typing import NamedTuple, Protocol
from weakref import WeakSet

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute import threads
from evenlink.graph.earlier_times import NO_EARLIER_TIMES, EarlierTimes, GrowingTimes
from evenlink.graph.edges import COLUMN_TYPES, EdgeTable, EventTimes, Values
from evenlink.graph.tables import joined


class _Entry(NamedTuple):
    """What has become of one pair."""

    place: int
    """How many of the node's neighbours in the base have a lower index."""
    in_base: bool
    values: Values | None
    """None if the pair is gone."""
    earlier: GrowingTimes | None = None
    """All of the pair's other times, if it has any. Both of its ends hold the same object."""


class Watcher(Protocol):
    """Something that keeps up with the pairs."""

    def note(self, node: int, before: Values | None, after: Values | None, repeats: int) -> None:
        """One of a node's pairs was set. It now has `repeats` times before its latest."""


class LiveEdges:
    """The pairs of one side's nodes. One thread writes while others read."""

    def __init__(self, base: EdgeTable) -> None:
        self.base = base
        self._latest = EdgeTable(base.indptr, base.indices, base.edge_columns)
        self._changes: dict[int, dict[int, _Entry]] = {}
        self._column_names = tuple(base.edge_columns)
        self.watchers: WeakSet[Watcher] = WeakSet()
        """They hear of every change, for as long as something else holds them."""

    @property
    def is_changed(self) -> bool:
        """Whether anything was ever set."""
        return bool(self._changes)

    def changed_nodes(self) -> Ints:
        """Those whose pairs were ever set."""
        return np.fromiter(self._changes, np.int32)

    def get(self, node: int, other: int) -> Values | None:
        """The values of a pair, or None if it is absent."""
        return self._entry(node, other).values

    def earlier(self, node: int, other: int) -> GrowingTimes | None:
        """The times of a pair before its latest, or None if it has none."""
        if node in self._changes and (entry := self._changes[node].get(other)):
            return entry.earlier
        if not self.base.has_repeats or not (entry := self._entry(node, other)).in_base:
            return None
        times = self.base.earlier.of_entry(self.base.span(node).start + entry.place)
        return GrowingTimes(times) if len(times) else None

    def set(
        self, node: int, other: int, values: Values | None, earlier: GrowingTimes | None = None
    ) -> bool:
        """Give a pair these values, or with None remove it. Says whether it was there before."""
        before = self._entry(node, other)
        if values:
            self._column_names += tuple(name for name in values if name not in self._column_names)
        entry = _Entry(before.place, before.in_base, values, earlier if values else None)
        self._changes.setdefault(node, {})[other] = entry
        if self.watchers:
            for watcher in self.watchers:
                watcher.note(
                    node, before.values, values, entry.earlier.count if entry.earlier else 0
                )
        return before.values is not None

    def neighbours(self, node: int) -> Ints:
        """The other ends of one node's pairs, in ascending order."""
        if node in self._changes:
            return self.rows(np.array([node])).indices
        return self.base.indices[self.base.span(node)]

    def rows(self, nodes: Ints, every_event: bool = False) -> EdgeTable:
        """A table with a row for each of these nodes. Only with `every_event` has it `earlier`."""
        rows = (self.base if every_event else self._latest).rows(nodes)
        if not self._changes:
            return rows
        changed = [(row, u) for row, u in enumerate(nodes.tolist()) if u in self._changes]
        return self._patched(rows, changed, every_event)

    def events(self, nodes: Ints) -> EventTimes:
        """Every event of these nodes, if the base has times."""
        return self.base.events_in(self.rows(nodes, every_event=True))

    def table(self, count: int) -> EdgeTable:
        """A table with a row for each of the side's `count` nodes."""
        indptr = np.pad(self.base.indptr, (0, count + 1 - len(self.base.indptr)), "edge")
        blocks = (self.rows(np.arange(*span), True) for span in threads.weighted_spans(indptr))
        return joined(blocks, len(self.base.indices) + sum(map(len, self._changes.values())))

    def _entry(self, node: int, other: int) -> _Entry:
        if node in self._changes and (entry := self._changes[node].get(other)):
            return entry
        span = self.base.span(node)
        neighbours = self.base.indices[span]
        place = int(neighbours.searchsorted(np.int32(other)))
        if place == len(neighbours) or neighbours[place] != other:
            return _Entry(place, False, None)
        values = {
            name: float(of[span.start + place]) for name, of in self.base.edge_columns.items()
        }
        return _Entry(
            place, True, {n: value for n, value in values.items() if not math.isnan(value)}
        )

    def _patched(
        self, rows: EdgeTable, changed: list[tuple[int, int]], every_event: bool
    ) -> EdgeTable:
        """Apply to rows of the base the changes of these (row, node) pairs, in order of row."""
        if not changed:
            return rows
        # A changed pair leaves its place in the old rows, and any that remains takes a new one.
        gone: list[int] = []
        places: list[int] = []
        others: list[int] = []
        values: list[Values] = []
        repeats: dict[int, Floats] = {}
        growth = np.zeros(len(rows.indptr), np.int64)
        for row, node in changed:
            start = int(rows.indptr[row])
            net_before = len(places) - len(gone)
            for other, entry in sorted(self._changes[node].copy().items()):
                if entry.values is not None:
                    places.append(start + entry.place - len(gone) + len(places))
                    others.append(other)
                    values.append(entry.values)
                    if every_event and entry.earlier:
                        repeats[places[-1]] = entry.earlier.below(entry.values["time"])
                if entry.in_base:
                    gone.append(start + entry.place)
            growth[row + 1] = len(places) - len(gone) - net_before
        indptr = rows.indptr + growth.cumsum()

        kept = np.ones(len(rows.indices), bool)
        kept[gone] = False
        is_old = np.ones(indptr[-1], bool)
        is_old[places] = False
        indices = np.empty(len(is_old), np.int32)
        indices[is_old] = rows.indices[kept]
        indices[places] = others
        columns = {}
        for name in self._column_names:
            column = columns[name] = np.empty(len(is_old), COLUMN_TYPES[name])
            column[is_old] = rows.edge_columns[name][kept] if name in rows.edge_columns else np.nan
            column[places] = [each.get(name, np.nan) for each in values]
        return EdgeTable(indptr, indices, columns, _moved(rows.earlier, kept, is_old, repeats))


def _moved(
    earlier: EarlierTimes, kept: Mask, is_old: Mask, repeats: dict[int, Floats]
) -> EarlierTimes:
    """The times of the entries that are `kept`, now at `is_old`, and those of the changed ones."""
    if not len(earlier.times) and not repeats:
        return NO_EARLIER_TIMES
    places = np.zeros(len(kept), np.int32)
    places[kept] = np.flatnonzero(is_old)
    entries, times = earlier.where(kept[earlier.entries])
    changed = np.repeat(np.array(list(repeats), np.int32), list(map(len, repeats.values())))
    entries = np.append(places[entries], changed)
    order = entries.argsort(kind="stable")
    return EarlierTimes(entries[order], np.concatenate([times, *repeats.values()])[order])
