"""The engine that runs steps on a Ray cluster. `engines.Engine` says what its methods do."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any, NamedTuple

from evenlink.compute.ray_cluster import HostLost, RayCluster, RemoteHost
from evenlink.compute.ray_host import Parcel, Step

_CALLS_PER_HOST = 2
"""A host has its next batch at hand while it works on one."""
_SHARDS_PER_CORE = 4
"""Shards are sent this many at a time, so that no object store ever holds much of the graph."""
_keys = count()


class RayEngine:
    """Runs steps on the cluster at `address`, to which it connects when first used."""

    remote = True

    def __init__(self, address: str) -> None:
        self._address = address
        self._cluster: RayCluster | None = None

    def map(self, step: Step, pieces: Iterable[Any], shared: Any) -> Iterator[Any]:
        work = _Stream(self._connected(), shared)
        try:
            yield from work.results(step, iter(pieces))
        finally:
            # A caller may drop the results only after the engine has closed.
            if self._cluster:
                work.close()

    def place(self, prepare: Step, pieces: Sequence[Any], shared: Any) -> "_RayShards":
        return _RayShards(self._connected(), prepare, pieces, shared)

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
            self._cluster = None

    def _connected(self) -> RayCluster:
        self._cluster = self._cluster or RayCluster(self._address)
        return self._cluster


class _Work:
    """Calls that have a shared input, which each host is sent once."""

    def __init__(self, cluster: RayCluster, shared: Any) -> None:
        self._cluster = cluster
        self._key = next(_keys)
        self._shared = cluster.ray.put(Parcel.of(shared))
        self._informed: set[RemoteHost] = set()

    def close(self) -> None:
        for host in self._informed:
            host.actor.forget.remote(self._key)
        self._informed.clear()
        self._shared = None

    def _inform(self, hosts: list[RemoteHost]) -> None:
        """Send the shared input to those that lack it. One that is lost fails its next call."""
        new = [host for host in hosts if host not in self._informed]
        self._informed.update(new)
        self._gather({host: host.actor.share.remote(self._key, self._shared) for host in new})

    def _gather(self, calls: dict[RemoteHost, Any]) -> dict[RemoteHost, Any]:
        """The results of the hosts that were not lost."""
        results = {}
        for host, call in calls.items():
            with suppress(HostLost):
                results[host] = self._cluster.result(host, call)
        return results


class _Batch(NamedTuple):
    pieces: list[Any]
    host: RemoteHost
    call: Any


class _Stream(_Work):
    """Pieces that are sent, worked on and forgotten."""

    def results(self, step: Step, pieces: Iterator[Any]) -> Iterator[Any]:
        batches: deque[_Batch] = deque()
        while True:
            while len(batches) < _CALLS_PER_HOST * len(self._cluster.hosts()):
                host = self._least_busy(batches)
                if not (some := list(islice(pieces, host.cores))):
                    break
                batches.append(self._send(step, some, host))
            if not batches:
                return
            oldest = batches.popleft()
            try:
                results = self._cluster.result(oldest.host, oldest.call).open()
            except HostLost:
                batches.appendleft(self._send(step, oldest.pieces, self._least_busy(batches)))
            else:
                yield from results

    def _least_busy(self, batches: Iterable[_Batch]) -> RemoteHost:
        hosts = self._cluster.hosts()
        self._inform(hosts)
        waiting = Counter(batch.host for batch in batches)
        return min(hosts, key=waiting.__getitem__)

    def _send(self, step: Step, pieces: list[Any], host: RemoteHost) -> _Batch:
        return _Batch(
            pieces, host, host.actor.run_pieces.remote(self._key, step, Parcel.of(pieces))
        )


class _RayShards(_Work):
    """Shards that stay on their hosts. One is sent when a step needs it and no host has it."""

    def __init__(
        self, cluster: RayCluster, prepare: Step, pieces: Sequence[Any], shared: Any
    ) -> None:
        super().__init__(cluster, shared)
        self._prepare = prepare
        self._pieces = pieces
        self._host_of: dict[int, RemoteHost] = {}

    def map(self, step: Step, shared: Any) -> list[Any]:
        parcel = self._cluster.ray.put(Parcel.of(shared))
        results: dict[int, Any] = {}
        # A shard that has had its step is not placed again here: its piece is not yet up to date.
        while waiting := [number for number in range(len(self._pieces)) if number not in results]:
            self._place([number for number in waiting if not self._is_placed(number)])
            numbers = self._by_host(waiting)
            calls = {
                host: host.actor.run_shards.remote(self._key, step, numbers[host], parcel)
                for host in numbers
            }
            for host, found in self._gather(calls).items():
                results.update(zip(numbers[host], found.open(), strict=True))
        return [results[number] for number in range(len(self._pieces))]

    def _is_placed(self, number: int) -> bool:
        return number in self._host_of and not self._host_of[number].is_lost

    def _by_host(self, numbers: list[int]) -> dict[RemoteHost, list[int]]:
        groups: dict[RemoteHost, list[int]] = {}
        for number in filter(self._is_placed, numbers):
            groups.setdefault(self._host_of[number], []).append(number)
        return groups

    def _place(self, numbers: list[int]) -> None:
        hosts = self._cluster.hosts()
        self._inform(hosts)
        held = Counter(self._host_of.values())
        for number in numbers:
            host = min(hosts, key=lambda each: held[each] / each.cores)
            self._host_of[number] = host
            held[host] += 1
        while unsent := self._by_host(numbers):
            some = {host: left[: _SHARDS_PER_CORE * host.cores] for host, left in unsent.items()}
            self._gather({host: self._send(host, some[host]) for host in some})
            numbers = [number for host in unsent for number in unsent[host][len(some[host]) :]]

    def _send(self, host: RemoteHost, numbers: list[int]) -> Any:
        pieces = Parcel.of([self._pieces[number] for number in numbers])
        return host.actor.place.remote(self._key, self._prepare, numbers, pieces)
