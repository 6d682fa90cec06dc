"""Where the steps of large work run: on this machine's threads, or on a Ray cluster.

A step is a function of a module's top level. It takes its piece of the work as an argument, and
gives the same result wherever it runs, so the engine cannot change a model. Pieces and shared
inputs hold nodes by index, never by id.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, Protocol, TypeVar

from evenlink.compute import spilling, threads

Piece = TypeVar("Piece")
Shard = TypeVar("Shard")
Shard_co = TypeVar("Shard_co", covariant=True)
Shared = TypeVar("Shared")
Result = TypeVar("Result")

LARGE_EDGES = 2_000_000
"""Work on fewer edges ends before a cluster's processes would have started."""


class Shards(Protocol[Shard_co]):
    """Shards that stay where an engine put them."""

    def map(self, step: Callable[[Shard_co, Shared], Result], shared: Shared) -> list[Result]:
        """`step(shard, shared)` for each shard, in order."""

    def close(self) -> None:
        """Free the shards."""


class Engine(Protocol):
    remote: bool
    """Whether pieces are copied to other machines, which must not be sent ids."""

    def map(
        self, step: Callable[[Piece, Shared], Result], pieces: Iterable[Piece], shared: Shared
    ) -> Iterator[Result]:
        """`step(piece, shared)` for each piece, in order. Only a few are under way at a time."""

    def place(
        self, prepare: Callable[[Piece, Shared], Shard], pieces: Sequence[Piece], shared: Shared
    ) -> Shards[Shard]:
        """Keep the shard `prepare(piece, shared)` of each piece, for many steps to run on.

        A lost shard is made again from its piece. So where steps change their shards, the caller
        writes each `map`'s results into the pieces before the next.
        """


class ThreadEngine:
    """Runs steps on the threads of `threads.using`, and copies nothing."""

    remote = False

    def map(
        self, step: Callable[[Piece, Shared], Result], pieces: Iterable[Piece], shared: Shared
    ) -> Iterator[Result]:
        return threads.stream(lambda piece: step(piece, shared), pieces)

    def place(
        self, prepare: Callable[[Piece, Shared], Shard], pieces: Sequence[Piece], shared: Shared
    ) -> Shards[Shard]:
        return _LocalShards(threads.each_of(lambda piece: prepare(piece, shared), pieces))


class _LocalShards(Generic[Shard]):
    def __init__(self, shards: list[Shard]) -> None:
        self._shards = shards

    def map(self, step: Callable[[Shard, Shared], Result], shared: Shared) -> list[Result]:
        return threads.each_of(lambda shard: step(shard, shared), self._shards)

    def close(self) -> None:
        self._shards = []


_cluster: ContextVar[tuple[Engine, int] | None] = ContextVar("cluster", default=None)


def engine_for(edges: int) -> Engine:
    """The engine for work on a graph with this many edges."""
    cluster, least_edges = _cluster.get() or (ThreadEngine(), 0)
    return cluster if edges >= least_edges else ThreadEngine()


@contextmanager
def using_ray(address: str | None, least_edges: int = LARGE_EDGES) -> Iterator[None]:
    """Within the block, spread large work over a Ray cluster. It connects when such work comes.

    Args:
        address: The head, as `HOST:PORT`. Without one, everything runs on this machine.
        least_edges: Work on a graph with fewer edges stays on this machine.

    Example:
        >>> from evenlink import fit
        >>> from evenlink.generators import marketplace
        >>> with using_ray("head:6379"):  # doctest: +SKIP
        ...     model = fit(marketplace(10_000_000))
    """
    if not address:
        yield
        return
    from evenlink.compute.ray_engine import RayEngine

    engine = RayEngine(address)
    token = _cluster.set((engine, least_edges))
    try:
        with spilling.to_files():
            yield
    finally:
        _cluster.reset(token)
        engine.close()
