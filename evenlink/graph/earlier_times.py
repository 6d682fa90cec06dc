"""The times at which pairs happened before their latest."""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask


class EarlierTimes(NamedTuple):
    """An element for each event that is not its pair's latest, by entry and then oldest first.

    A pair that happened once has none, so only repeats take memory: 12 bytes each.
    """

    entries: Ints
    """The pair's place in its table's `indices`."""
    times: Floats

    @classmethod
    def of(cls, entries: Ints, times: Floats, latest: Floats) -> "EarlierTimes":
        """From events by entry, which may repeat. `latest` has the time of each entry's last."""
        is_earlier = times < latest[entries]
        entries, times = entries[is_earlier], times[is_earlier]
        same_pair = entries[1:] == entries[:-1]
        # Most logs are written in order, and need no sort.
        if (same_pair & (times[1:] < times[:-1])).any():
            times = times[np.lexsort((times, entries))]
        is_distinct = np.ones(len(times), bool)
        is_distinct[1:] = ~same_pair | (times[1:] != times[:-1])
        return cls(entries, times).where(is_distinct)

    def where(self, kept: Mask) -> "EarlierTimes":
        """Those in a mask."""
        return EarlierTimes(self.entries[kept], self.times[kept])

    def starts(self, entries: Ints) -> Ints:
        """How many times belong to entries before each of these."""
        # With another type, NumPy would first convert the whole of `self.entries`.
        return self.entries.searchsorted(entries.astype(self.entries.dtype))

    def of_entry(self, entry: int) -> Floats:
        """One pair's, oldest first."""
        start, stop = self.starts(np.array((entry, entry + 1)))
        return self.times[start:stop]


NO_EARLIER_TIMES = EarlierTimes(np.empty(0, np.int32), np.empty(0))


class GrowingTimes:
    """One pair's earlier times, to which one thread adds while others read.

    New times wait in a set until there are enough to be worth a sort, so that adding one takes no
    longer for a pair that has millions.
    """

    def __init__(self, ascending: Floats) -> None:
        self._parts: tuple[Floats, set[float]] = ascending, set()

    def __contains__(self, time: float) -> bool:
        ascending, waiting = self._parts
        return time in waiting or (len(ascending) > 0 and _is_among(time, ascending))

    @property
    def count(self) -> int:
        """How many times it has."""
        ascending, waiting = self._parts
        return len(ascending) + len(waiting)

    def add(self, time: float) -> None:
        """Add a time, unless it is there."""
        if time in self:
            return
        ascending, waiting = self._parts
        waiting.add(time)
        if len(waiting) > 16 + len(ascending) // 8:
            self._parts = self.below(np.inf), set()

    def below(self, latest: float) -> Floats:
        """Those before the pair's latest time, which a reader may have taken before an `add`."""
        times, waiting = self._parts
        if waiting:
            times = np.append(times, tuple(waiting))
            times.sort(kind="stable")
        return times[: times.searchsorted(latest)]


def _is_among(time: float, ascending: Floats) -> bool:
    return bool(time <= ascending[-1] and ascending[ascending.searchsorted(time)] == time)
