"""Let a node rest once it has been shown to one owner often, and ignored."""

import heapq
import math
import threading
import time
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Ints, ragged
from evenlink.graph.live import Change
from evenlink.serving import pipeline
from evenlink.serving.pipeline import Served
from evenlink.serving.request import ListRequest
from evenlink.serving.source import Source
from evenlink.serving.surface_options import Cap

MOST_BYTES = 256_000_000
"""What one surface may remember: about 375,000 top tens. Past it, the oldest lists go early."""
_BYTES_PER_LIST = 550
"""What Python takes for a list and its owner, beside the characters of their ids."""
_MOST_PLACES = 10_000
"""Only an owner's latest places count, so that a crawler's lists stay quick."""
_BETWEEN = "\0"
"""No id holds it."""

Owner = tuple[int, str]
"""A side and an id."""
NodesBySide = Sequence[Collection[str]]


class Showing(NamedTuple):
    """One list that was shown."""

    time: float
    side: int
    owner: str
    entries: str
    """Each is `mark:id`. They are one text, since each text has an overhead in memory."""

    @property
    def nodes(self) -> list[str]:
        """The ids that it held."""
        return list(map(_id_in, self.entries.split(_BETWEEN)))

    @property
    def size(self) -> int:
        """About how many bytes it takes to remember."""
        width = 1 if self.entries.isascii() else 4
        return _BYTES_PER_LIST + len(self.owner) + width * len(self.entries)

    def without(self, gone: NodesBySide) -> "Showing | None":
        """As it is once these nodes are forgotten, or None if nothing is left of it."""
        if self.owner in gone[self.side]:
            return None
        listed = gone[len(gone) - 1 - self.side]
        if not listed:
            return self
        kept = [each for each in self.entries.split(_BETWEEN) if _id_in(each) not in listed]
        return self._replace(entries=_BETWEEN.join(kept)) if kept else None


class Showings:
    """What a surface with a cap has shown lately. Any number of threads may use it.

    Args:
        earlier: The lists to go on from, as `list(surface.showings)` gives them.

    Example:
        >>> showings = Showings([Showing(1.8e9, 0, "ana", ":eli")])
        >>> showings.forget([{"eli"}])
        >>> list(showings)
        []
    """

    def __init__(self, earlier: Iterable[Showing] = ()) -> None:
        # Plain tuples and texts, which the garbage collector need not visit.
        self._lists: dict[Owner, dict[float, str]] = {}
        self._oldest_first: list[tuple[float, Owner]] = []
        """A heap. It may name lists that were forgotten."""
        self._unstored: dict[tuple[float, Owner], None] = {}
        self._size = 0
        self._busy: set[Owner] = set()
        self._changed = threading.Condition()
        self.take_in(earlier)

    def __iter__(self) -> Iterator[Showing]:
        """Every list that it remembers."""
        for owner, lists in self._lists.copy().items():
            for moment, entries in lists.copy().items():
                yield Showing(moment, *owner, entries)

    def serve(self, source: Source, request: ListRequest, cap: Cap, counts: bool) -> Served:
        """Make lists without the nodes that rest. No owner may come twice in the source."""
        owners = [(source.owners.side, name) for name in source.owners.names if name is not None]
        if not owners or source.name == "similar":
            return pipeline.serve(source, request)
        self.expire(cap)
        with self._turn_of(owners if counts else ()):
            starts, barred = source.barred
            rows = [
                np.append(
                    barred[starts[row] : starts[row + 1]],
                    self._resting(source, request, cap, owner),
                )
                for row, owner in enumerate(owners)
            ]
            served = pipeline.serve(source._replace(barred=ragged(rows)), request)
            if counts:
                for owner, nodes in zip(owners, served.lists.nodes.tolist(), strict=True):
                    self._note(source, owner, [source.pool.name(v) for v in nodes if v >= 0])
        return served

    def is_busy_with(self, owner: Owner) -> bool:
        """Whether a list for this owner would have to wait for another."""
        return owner in self._busy

    def expire(self, cap: Cap) -> None:
        """Drop the lists whose time is up. Serving does so too."""
        since = time.time() - cap.seconds
        with self._changed:
            while self._oldest_first and self._oldest_first[0][0] <= since:
                self._drop(*heapq.heappop(self._oldest_first))

    def forget(self, gone: NodesBySide) -> None:
        """Erase these ids of each side, as owners and as entries."""
        if not any(gone):
            return
        # The search is long, so lists go on during it.
        changed = [each for each in self if each.without(gone) != each]
        with self._changed:
            for each in changed:
                owner = each.side, each.owner
                if entries := self._lists.get(owner, {}).get(each.time):
                    before = each._replace(entries=entries)
                    if after := before.without(gone):
                        self._lists[owner][each.time] = after.entries
                        self._size += after.size - before.size
                    else:
                        self._drop(each.time, owner)
            if changed:
                self._oldest_first = [each for each in self._oldest_first if each[1] in self._lists]
                heapq.heapify(self._oldest_first)

    def take_in(self, shown: Iterable[Showing]) -> None:
        """Add lists that were shown elsewhere. One that it has already changes nothing."""
        for each in shown:
            with self._changed:
                self._add(each)

    @contextmanager
    def storing(self, most: int) -> Iterator[list[Showing]]:
        """Its own oldest lists that are not stored. They count as stored if the block ends well."""
        with self._changed:
            keys = list(islice(self._unstored, most))
            shown = [Showing(moment, *owner, self._lists[owner][moment]) for moment, owner in keys]
        yield shown
        with self._changed:
            for key in keys:
                self._unstored.pop(key, None)

    @contextmanager
    def _turn_of(self, owners: Collection[Owner]) -> Iterator[None]:
        """One owner's lists are made one after another, so that each sees those before it."""
        with self._changed:
            self._changed.wait_for(lambda: self._busy.isdisjoint(owners))
            self._busy.update(owners)
        try:
            yield
        finally:
            with self._changed:
                self._busy.difference_update(owners)
                self._changed.notify_all()

    def _resting(self, source: Source, request: ListRequest, cap: Cap, owner: Owner) -> Ints:
        entries: list[str] = []
        with self._changed:
            for latest in reversed(self._lists.get(owner, {}).values()):
                if len(entries) >= _MOST_PLACES:
                    break
                entries += latest.split(_BETWEEN)
        pool = source.pool
        pinned = request.pins[pool.number] if request.pins else ()
        resting = []
        for entry, times in Counter(entries).items():
            if times >= cap.times and (name := _id_in(entry)) not in pinned:
                node = pool.find(name)
                if 0 <= node < len(pool.listable) and entry == _entry(source, owner, name):
                    resting.append(node)
        return np.array(resting, np.int32)

    def _note(self, source: Source, owner: Owner, names: list[str]) -> None:
        if not names:
            return
        entries = _BETWEEN.join([_entry(source, owner, name) for name in names])
        with self._changed:
            moment = time.time()
            # An owner's lists are told apart by their times.
            while moment in self._lists.get(owner, ()):
                moment = math.nextafter(moment, math.inf)
            self._unstored[moment, owner] = None
            self._add(Showing(moment, *owner, entries))

    def _add(self, shown: Showing) -> None:
        owner = shown.side, shown.owner
        lists = self._lists.setdefault(owner, {})
        if shown.time in lists:
            return
        lists[shown.time] = shown.entries
        heapq.heappush(self._oldest_first, (shown.time, owner))
        self._size += shown.size
        while self._size > MOST_BYTES:
            self._drop(*heapq.heappop(self._oldest_first))

    def _drop(self, moment: float, owner: Owner) -> None:
        if entries := self._lists.get(owner, {}).pop(moment, None):
            self._size -= Showing(moment, *owner, entries).size
            self._unstored.pop((moment, owner), None)
            if not self._lists[owner]:
                del self._lists[owner]


def _entry(source: Source, owner: Owner, name: str) -> str:
    """An id with a mark of what the graph has of the pair, which an event changes.

    So showings from before an event no longer match, whatever time the event claims.
    """
    # Only another system's list can hold a pair that the graph has.
    if source.name != "rerank":
        return f":{name}"
    values = source.owners.graph.edge_values(Change.of("edge", owner[1], name, side=owner[0]))
    if values is None:
        return f":{name}"
    return f"{zlib.crc32(repr(sorted(values.items())).encode()):x}:{name}"


def _id_in(entry: str) -> str:
    return entry.partition(":")[2]
