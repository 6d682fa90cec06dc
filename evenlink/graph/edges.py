"""Edges as a table: sparse rows, and columns of values aligned with their entries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from evenlink.arrays import Array, Floats, Ints, Mask
from evenlink.compute import spilling, threads
from evenlink.compute.kernels import kernel
from evenlink.errors import InvalidInput
from evenlink.graph.earlier_times import NO_EARLIER_TIMES, EarlierTimes
from evenlink.graph.transposing import transpose
from evenlink.limits import latest_time

COLUMN_TYPES: dict[str, type[np.floating[Any]]] = {"time": np.float64, "weight": np.float32}
"""What an edge can carry. A time is in Unix seconds, and NaN is a value that is not known."""
Columns = Mapping[str, Floats]
"""Some of those columns, each with a value for every edge."""
Values = Mapping[str, float]
"""The known values of one edge, by column."""
_ENTRIES_PER_PIECE = 2**19


@dataclass(frozen=True)
class EdgeRules:
    """Which rows are edges, and what a pair keeps when it comes again."""

    min_weight: float | None = None
    """A lighter pair is no edge. Unless it weighs 0 it is seen, and so is never listed."""
    type_weights: Mapping[str, float] | None = None
    """The weight of each type of event. With these, a pair keeps its greatest weight."""

    def is_edge(self, weights: Any) -> Any:
        """Whether a weight, or each of an array, makes an edge. One that is not known does."""
        least = -np.inf if self.min_weight is None else self.min_weight
        return ~(np.float32(weights) < np.float32(least))

    def is_seen(self, weights: Any) -> Any:
        """Whether a weight, or each of an array, makes a seen pair."""
        return ~self.is_edge(weights) & (weights != 0)

    def require_meant(self, weights: Any) -> None:
        """Refuse a weight that may or may not stand for a dislike."""
        if self.min_weight is None and np.any(weights <= 0):
            raise InvalidInput(
                "a weight is 0 or less, which may mean no edge: give the graph a `min_weight`, "
                "the least weight that counts as an edge",
                "weight",
            )

    def merged(self, old: Values | None, new: Values) -> Values:
        """The values of a pair that had `old`, or None if it was absent, after the event `new`."""
        if old is None:
            return new
        old_time = old.get("time", -np.inf)
        if new.get("time", np.inf) < old_time:
            values = {**new, **old}
        else:
            values = {**old, **new}
            if "weight" not in new and not self.is_edge(old.get("weight", np.nan)):
                # To add a seen pair without a weight is to say that it is an edge.
                del values["weight"]
        keeps_greatest = self.type_weights is not None or new.get("time") == old_time
        if keeps_greatest and "weight" in old and "weight" in new:
            values["weight"] = max(old["weight"], new["weight"])
        return values


class EventTimes(NamedTuple):
    """Every event of some nodes. The i-th node's lie from `indptr[i]` to `indptr[i + 1]`.

    They go by neighbour, and then oldest first.
    """

    indptr: Ints
    indices: Ints
    """The neighbour."""
    times: Floats
    is_repeat: Mask
    """False for the first event of each pair."""


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """Node u's neighbours are `indices[indptr[u] : indptr[u + 1]]`, in ascending order."""

    indptr: Ints
    indices: Ints
    edge_columns: Columns = field(default_factory=dict)
    """The values as they were given, aligned with `indices`. Models read `times` and `weights`."""
    earlier: EarlierTimes = NO_EARLIER_TIMES
    """The other times of the pairs that happened more than once. The columns have the latest."""

    @property
    def has_repeats(self) -> bool:
        """Whether some pair happened more than once."""
        return len(self.earlier.times) > 0

    @property
    def counts(self) -> Ints:
        """Each pair's number of events, aligned with `indices`."""
        return np.bincount(self.earlier.entries, minlength=len(self.indices)) + 1

    @cached_property
    def degrees(self) -> Ints:
        """Each node's number of neighbours."""
        return np.diff(self.indptr)

    @cached_property
    def times(self) -> Floats | None:
        """Unix seconds, aligned with `indices`, or None if most edges have no time.

        An edge without one counts as the oldest, and so does one that `is_stray`.
        """
        return self.filled("time", self.edge_columns)

    @cached_property
    def weights(self) -> Floats | None:
        """Weights aligned with `indices`, or None if most edges have no weight.

        An edge without one counts as having the mean.
        """
        return self.filled("weight", self.edge_columns)

    def neighbours(self, node: int) -> Ints:
        """The indices of one node's neighbours."""
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def span(self, node: int) -> slice:
        """The entries of one node. A node past the last has none."""
        if node >= len(self.indptr) - 1:
            return slice(0, 0)
        return slice(*self.indptr[node : node + 2].tolist())

    def rows(self, nodes: Ints) -> "EdgeTable":
        """A table with a row for each of these nodes. That of a node past the last is empty."""
        places: Ints | slice
        if len(nodes) == 1:
            places = self.span(int(nodes[0]))
            firsts: Ints = np.array((places.start,))
            indptr: Ints = np.array((0, places.stop - places.start))
        else:
            firsts = self.indptr.take(nodes, mode="clip")
            indptr, places = ranges(firsts, self.indptr.take(nodes + 1, mode="clip") - firsts)
        earlier = NO_EARLIER_TIMES
        if self.has_repeats:
            starts = self.earlier.starts(firsts)
            lengths = self.earlier.starts(firsts + np.diff(indptr)) - starts
            _, own = ranges(starts, lengths)
            entries = self.earlier.entries[own] + np.repeat(indptr[:-1] - firsts, lengths)
            earlier = EarlierTimes(entries, self.earlier.times[own])
        return EdgeTable(indptr, self.indices[places], taken(self.edge_columns, places), earlier)

    def block(self, start: int, stop: int) -> "EdgeTable":
        """The rows from `start` up to `stop`. They share this table's memory."""
        first, last = ends = self.indptr[[start, stop]]
        own = slice(*self.earlier.starts(ends))
        earlier = EarlierTimes(self.earlier.entries[own] - int(first), self.earlier.times[own])
        columns = taken(self.edge_columns, slice(first, last))
        indptr = self.indptr[start : stop + 1] - first
        return EdgeTable(indptr, self.indices[first:last], columns, earlier)

    def events(self, nodes: Ints | None = None) -> EventTimes:
        """The events of these nodes, or of all, in a table with `times`."""
        return self.events_in(self if nodes is None else self.rows(nodes))

    def events_in(self, rows: "EdgeTable") -> EventTimes:
        """The events of another table, with this one's stand-in for each unknown time."""
        entries, columns = rows.event_rows()
        times = self.filled("time", columns)
        assert times is not None
        is_repeat = np.zeros(len(times), bool)
        is_repeat[rows.earlier.entries + np.arange(1, len(rows.earlier.entries) + 1)] = True
        indptr = rows.indptr + rows.earlier.starts(rows.indptr)
        return EventTimes(indptr, rows.indices[entries], times, is_repeat)

    def event_rows(self) -> tuple[Ints | slice, dict[str, Floats]]:
        """A row for each event: its entry, and the columns. Each has its pair's weight."""
        if not self.has_repeats:
            return slice(None), dict(self.edge_columns)
        entries = np.repeat(_row_numbers(len(self.indices)), self.counts)
        columns = taken(self.edge_columns, entries)
        earlier = self.earlier
        columns["time"][earlier.entries + np.arange(len(earlier.entries))] = earlier.times
        return entries, columns

    def has(self, name: str) -> bool:
        """Whether most edges have a value in this column."""
        return name in self._stand_ins

    def is_stray(self, times: Any) -> Any:
        """Whether a time, or each of an array, lies far in the future.

        If most of the table's own times do, they are counters and not dates, so none is stray.
        """
        return times > (np.inf if self._is_ahead else latest_time())

    def filled(self, name: str, columns: Columns) -> Floats | None:
        """`columns[name]`, with this table's stand-in for each unknown value.

        Gives None if most of the table's own edges have no value in that column.
        """
        if not self.has(name):
            return None
        unknown = np.isnan(columns[name])
        if name == "time":
            unknown |= self.is_stray(columns[name])
        if not unknown.any():
            return columns[name]
        return np.where(unknown, self._stand_ins[name], columns[name])

    def owners(self) -> Ints:
        """For each entry of `indices`, the node whose neighbour it is."""
        return np.repeat(np.arange(len(self.degrees), dtype=np.int32), self.degrees)

    def where(self, kept: Mask) -> "EdgeTable":
        """The table of the entries in a mask that is aligned with `indices`."""
        return self.without(np.flatnonzero(~kept))

    def without(self, entries: Ints) -> "EdgeTable":
        """The table less these entries, which are ascending and distinct."""
        indptr = self.indptr - entries.searchsorted(self.indptr)
        columns = {name: _deleted(values, entries) for name, values in self.edge_columns.items()}
        repeated = self.earlier.entries
        before = entries.searchsorted(repeated)
        is_kept = np.append(entries, -1)[before] != repeated
        earlier = EarlierTimes((repeated - before).astype(repeated.dtype), self.earlier.times)
        return EdgeTable(indptr, _deleted(self.indices, entries), columns, earlier.where(is_kept))

    def entries_of(self, owners: Ints, neighbours: Ints) -> Ints:
        """Where each of these pairs lies, or -1. Pairs that are in order are found soonest."""
        pairs = owners.astype(np.int32), neighbours.astype(np.int32)
        return _entries_of(self.indptr, self.indices, *pairs)

    def without_pairs(self, owners: Ints, neighbours: Ints) -> "EdgeTable":
        """The table less these distinct pairs."""
        pairs = np.sort(owners.astype(np.int64) << 32 | neighbours)
        entries = self.entries_of(pairs >> 32, pairs & 0xFFFFFFFF)
        return self.without(entries[entries >= 0])

    def before(self, moment: float | Floats) -> "EdgeTable":
        """The events before a moment, or each entry's own. One with no time or a stray one is."""
        if "time" not in self.edge_columns:
            return self
        latest = self.edge_columns["time"]
        moments = np.broadcast_to(moment, latest.shape)
        is_late = (latest >= moment) & ~self.is_stray(latest)
        if not self.has_repeats:
            return self.where(~is_late)
        latest = latest.copy()
        earlier = self.earlier.where(self.earlier.times < moments[self.earlier.entries])
        # The last of the times that are left takes the place of a latest one that goes.
        moves_up = (np.diff(earlier.entries, append=-1) != 0) & is_late[earlier.entries]
        latest[earlier.entries[moves_up]] = earlier.times[moves_up]
        is_late[earlier.entries] = False
        columns = {**self.edge_columns, "time": latest}
        table = EdgeTable(self.indptr, self.indices, columns, earlier.where(~moves_up))
        return table.where(~is_late)

    def transposed(self, width: int) -> "EdgeTable":
        """The same edges from their other ends, of which there are `width`."""
        traced = bool(self.edge_columns)
        indptr, indices, order = transpose(self.indptr, self.indices, width, traced)
        columns = {name: _gathered(values, order) for name, values in self.edge_columns.items()}
        if not self.has_repeats:
            return EdgeTable(indptr, indices, columns)
        entries, times = self.earlier
        starts = self.earlier.starts(self.indptr)
        times = times[transpose(starts, self.indices[entries], width, traced)[2]]
        entries = np.repeat(_row_numbers(len(indices)), self.counts[order] - 1)
        return EdgeTable(indptr, indices, columns, EarlierTimes(entries, times))

    @cached_property
    def counts_events(self) -> bool:
        """Whether the times are a counter: most would be dates before 1973, or in the future."""
        times = self.edge_columns.get("time", np.zeros(0))
        return self._is_ahead or 2 * int(np.count_nonzero(times < 1e8)) > len(times)

    @cached_property
    def _is_ahead(self) -> bool:
        times = self.edge_columns.get("time", np.zeros(0))
        return 2 * int(np.count_nonzero(times > latest_time())) > len(times)

    @cached_property
    def _stand_ins(self) -> dict[str, np.floating[Any]]:
        """What replaces an unknown value, for each column that most edges have."""
        stand_ins = {}
        for name, values in self.edge_columns.items():
            known = ~np.isnan(values)
            if 2 * np.count_nonzero(known) >= len(values) > 0:
                if name == "time":
                    stand_ins[name] = np.fmin.reduce(values)
                else:
                    stand_ins[name] = values.dtype.type(values.mean(dtype=float, where=known))
        return stand_ins


def taken(columns: Columns, rows: Ints | Mask | slice) -> dict[str, Floats]:
    """These rows of each column."""
    return {name: values[rows] for name, values in columns.items()}


def edge_table(
    sources: Ints, targets: Ints, shape: tuple[int, int], columns: Columns, greatest: bool = False
) -> EdgeTable:
    """Sort pairs of indices into a table, with one entry for each distinct pair.

    A pair that repeats keeps each distinct time, and the weight of its latest row. It keeps its
    greatest weight if `greatest` is set or its rows tie, so the rows' order makes no difference.
    """
    columns = {name: values for name, values in columns.items() if any_known(values)}
    if not columns:
        return _bare_table(sources, targets, shape[0])
    # Two transpositions sort the rows by target and then by source. They are counting sorts, which
    # take a fraction of the time and memory of `argsort`.
    one_each = _row_numbers(len(sources) + 1)
    starts, order, by_target = _transpose_rows(one_each, targets, sources, shape[1])
    del one_each
    indptr, indices, order = _transpose_rows(starts, by_target, order, shape[0])
    del by_target
    is_first = np.ones(len(indices) + 1, bool)
    is_first[1:-1] = indices[1:] != indices[:-1]
    is_first[indptr] = True
    repeats = np.flatnonzero(~is_first)
    later = taken(columns, order[repeats])
    if len(repeats):
        indptr = indptr - repeats.searchsorted(indptr)
        indices = indices[is_first[:-1]]
        order = order[is_first[:-1]]
    firsts = taken(columns, order)
    del order
    return EdgeTable(indptr, indices, firsts, _merge_repeats(firsts, repeats, later, greatest))


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Join the ranges `starts[i] : starts[i] + lengths[i]`. Gives an `indptr` and their numbers."""
    indptr = np.zeros(len(starts) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    places = np.repeat(starts - indptr[:-1], lengths)
    places += np.arange(len(places))
    return indptr, places


def narrow(indptr: Ints) -> Ints:
    """`indptr` in 32 bits if it fits. With 64, SciPy would copy the indices into 64 bits too."""
    return indptr.astype(index_type(indptr[-1]), copy=False)


def _deleted(values: Array, entries: Ints) -> Array:
    """As `np.delete` of ascending entries, in pieces."""
    rest = spilling.zeros(len(values) - len(entries), values.dtype)

    def work(start: int, stop: int) -> None:
        first, last = entries.searchsorted((start, stop))
        own = entries[first:last] - start
        rest[start - first : stop - last] = np.delete(values[start:stop], own)

    threads.each(work, threads.spans(len(values), _ENTRIES_PER_PIECE))
    return rest


def _gathered(values: Array, order: Ints) -> Array:
    """`values[order]`, in pieces."""
    found = spilling.zeros(len(order), values.dtype)

    def work(start: int, stop: int) -> None:
        found[start:stop] = values[order[start:stop]]

    threads.each(work, threads.spans(len(order), _ENTRIES_PER_PIECE))
    return found


@kernel
def _entries_of(indptr: Ints, indices: Ints, owners: Ints, neighbours: Ints) -> Ints:
    entries = np.full(len(owners), -1)
    for i, owner in enumerate(owners):
        low, high = indptr[owner], indptr[owner + 1]
        # numba takes seconds to compile `np.searchsorted`.
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if indices[middle] > neighbours[i] else (middle, high)
        if low < high and indices[low] == neighbours[i]:
            entries[i] = low
    return entries


def _bare_table(sources: Ints, targets: Ints, nodes: int) -> EdgeTable:
    """`edge_table` for pairs without columns, each of which can be sorted as one number."""
    pairs = sources.astype(np.int64)
    pairs <<= 32
    pairs |= targets
    pairs.sort()
    is_first = np.ones(len(pairs), bool)
    is_first[1:] = pairs[1:] != pairs[:-1]
    indptr = pairs.searchsorted(np.arange(nodes + 1) << 32)
    indptr -= np.flatnonzero(~is_first).searchsorted(indptr)
    return EdgeTable(indptr, pairs.astype(np.int32)[is_first])


def _merge_repeats(firsts: Columns, repeats: Ints, later: Columns, greatest: bool) -> EarlierTimes:
    """Fold into each pair's first row its `later` ones, which were at the places `repeats`.

    Gives the times that are not their pair's latest.
    """
    # The i-th repeat belongs to the pair before it, which has moved up by the i repeats removed.
    pairs = repeats - np.arange(1, len(repeats) + 1)
    pairs = pairs.astype(index_type(max(map(len, firsts.values()))))
    earlier = NO_EARLIER_TIMES
    weights = later.get("weight")
    if "time" in firsts:
        first_times = firsts["time"][pairs]
        np.fmax.at(firsts["time"], pairs, later["time"])
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        entries = np.insert(pairs, starts, pairs[starts])
        times = np.insert(later["time"], starts, first_times[starts])
        earlier = EarlierTimes.of(entries, times, firsts["time"])
        if weights is not None and not greatest:
            # Only the weights of a pair's latest rows compete.
            latest = firsts["time"][pairs]
            timed = ~np.isnan(latest)
            firsts["weight"][pairs[timed & (first_times != latest)]] = np.nan
            weights = np.where(timed & (later["time"] != latest), np.float32(np.nan), weights)
    if weights is not None:
        np.fmax.at(firsts["weight"], pairs, weights)
    return earlier


def _transpose_rows(
    indptr: Ints, indices: Ints, carried: Ints, width: int
) -> tuple[Ints, Ints, Ints]:
    """Sparse rows as sparse columns, each entry with what it carries. Repeats stay in order."""
    rows = sparse.csr_array((carried, indices, narrow(indptr)), shape=(len(indptr) - 1, width))
    across = rows.tocsc()
    return across.indptr.astype(np.int64), across.indices.astype(np.int32, copy=False), across.data


def any_known(values: Floats) -> bool:
    """Whether a column has a value for some edge. If not, it is not worth its memory."""
    return not np.isnan(values).all()


def _row_numbers(count: int) -> Ints:
    return np.arange(count, dtype=index_type(count))


def index_type(count: int) -> type[np.signedinteger[Any]]:
    """The narrower type that can number so many entries."""
    return np.int32 if count < 2**31 else np.int64
