"""From the logs of an experiment's lists and events to one row for each person."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Array, Floats, Ints, Mask, sums_by
from evenlink.compute import threads

_EVENTS_PER_PERSON = 3
"""Each piece of the events builds a table of all ids, so it has this many events for each."""


class People(NamedTuple):
    """Each array has shape (people,).

    Args:
        arms: The number of each one's arm. The control is 0.
        events: How many events each had after their first list.
        values: The sum of those events' weights. By default each weighs 1.
        lists: How many lists each asked for. By default one.
        activity: A count from before the first list, such as edges. It narrows the intervals.
    """

    arms: Ints
    events: Ints
    values: Floats | None = None
    lists: Ints | None = None
    activity: Array | None = None


def people_from(
    lists: pa.Table, events: pa.Table, until: float = math.inf, trusts_requests: bool = False
) -> tuple[pa.Array, People]:
    """Each person counts from their first list, whether or not they took anything from it.

    Args:
        lists: A row for each list, with `node`, `arm`, `time` and perhaps `activity`. Rows with
            the same integer `request` count once.
        events: A row for each event, with `node`, `time` and perhaps `weight`. Rows with the same
            integer `id` count once, at their first time and with their greatest weight.
        until: Later events do not count.
        trusts_requests: Count an event whose `request` is one of its person's lists, whatever its
            time. That is fair only if the events of every arm name theirs.

    Returns:
        The people's ids, and their arrays.

    Example:
        >>> lists = pa.table({"node": ["ana", "bo", "ana"], "arm": [0, 1, 0], "time": [5, 5, 9]})
        >>> events = pa.table({"node": ["ana", "ana", "cy"], "time": [1, 6, 6]})
        >>> ids, people = people_from(lists, events)
        >>> ids.to_pylist(), people.events.tolist()
        (['ana', 'bo'], [1, 0])
    """
    if "request" in lists.column_names:
        lists = _without_repeats(lists)
    encoded = lists["node"].combine_chunks().dictionary_encode()
    ids, owners = encoded.dictionary, np.asarray(encoded.indices)
    shown_at = _floats(lists["time"])
    began = np.full(len(ids), math.inf)
    np.minimum.at(began, owners, shown_at)
    firsts = np.empty(len(ids), np.intp)
    (rows,) = np.nonzero(shown_at == began[owners])
    firsts[owners[rows]] = rows

    # Someone who saw no list, as -1, falls on a spare place at the end.
    began = np.append(began, math.inf)
    actors = np.empty(len(events), np.intp)
    counts = np.empty(len(events), bool)

    def is_in_time(actors: Ints, times: Floats) -> Mask:
        return (times >= began[actors]) & (times <= until)

    def match(start: int, stop: int) -> None:
        actors[start:stop] = _positions(events["node"][start:stop], ids)
        counts[start:stop] = is_in_time(actors[start:stop], _floats(events["time"][start:stop]))

    threads.each(match, threads.spans(len(events), max(_EVENTS_PER_PERSON * len(ids), 100_000)))
    has_weights = "weight" in events.column_names
    weights = _floats(events["weight"]) if has_weights else np.ones(len(events))
    repeats = _repeated(np.asarray(events["id"])) if "id" in events.column_names else None
    if repeats is not None:
        # An event happened when it first came, so one early copy rules out all.
        first_times = repeats.each(np.minimum, _floats(events["time"]))
        counts[repeats.rows] = is_in_time(actors[repeats.rows], first_times)
    if trusts_requests:
        others = ~counts & (actors >= 0)
        answered = _positions(events["request"].filter(others), lists["request"].combine_chunks())
        counts[others] = np.append(owners, -1)[answered] == actors[others]
    if repeats is not None:
        weights = weights.copy()
        weights[repeats.rows] = repeats.each(np.maximum, weights)
        counts[repeats.rows] = repeats.each(np.maximum, counts) & repeats.is_first

    actors = actors[counts]
    has_activity = "activity" in lists.column_names
    return ids, People(
        arms=np.asarray(lists["arm"])[firsts],
        events=np.bincount(actors, minlength=len(ids)),
        values=sums_by(actors, weights[counts], len(ids)),
        lists=np.bincount(owners, minlength=len(ids)),
        activity=np.asarray(lists["activity"])[firsts] if has_activity else None,
    )


class _Repeats(NamedTuple):
    """The rows whose key comes more than once, with those of one key together."""

    rows: Ints
    is_first: Mask

    def each(self, combine: np.ufunc, values: Array) -> Array:
        """For each of `rows`, the values of all with its key, combined."""
        combined: Array = combine.reduceat(values[self.rows], np.flatnonzero(self.is_first))
        return np.asarray(combined[np.cumsum(self.is_first) - 1])


def _repeated(keys: Ints) -> _Repeats | None:
    """Repeats are few, so only they are put in order. A plain sort is far quicker."""
    ascending = np.sort(keys)
    again = ascending[1:][ascending[1:] == ascending[:-1]]
    if not len(again):
        return None
    (rows,) = np.nonzero(np.asarray(pc.is_in(pa.array(keys), pa.array(again))))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return _Repeats(rows, np.append(True, keys[rows[1:]] != keys[rows[:-1]]))


def _without_repeats(lists: pa.Table) -> pa.Table:
    if not (repeats := _repeated(np.asarray(lists["request"]))):
        return lists
    kept = np.ones(len(lists), bool)
    kept[repeats.rows] = repeats.is_first
    return lists.filter(kept)


def _positions(values: pa.Array | pa.ChunkedArray, among: pa.Array) -> Ints:
    """Each value's index, or -1."""
    return np.asarray(pc.index_in(values, among).fill_null(-1))


def _floats(column: pa.ChunkedArray) -> Floats:
    return np.asarray(column, np.float64)
