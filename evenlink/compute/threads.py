"""Run kernels on all cores.

Work is always cut into the same pieces and gathered in order, so the number of threads cannot
change a result. The sizes of pieces are not tuned: each is large enough to outweigh its call, and
small enough that the threads get even shares.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from evenlink.arrays import Ints

T = TypeVar("T")
Piece = TypeVar("Piece")
Span = tuple[int, int]

_EDGES_PER_PIECE = 200_000

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_pool_size: ContextVar[int] = ContextVar("pool_size", default=1)


def all_cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _native_pools() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)

    return ThreadpoolController()


def serial_blas() -> Any:
    """Keep BLAS on one thread: for the block if used in `with`, else for good."""
    return _native_pools().limit(limits=1, user_api="blas")


@contextmanager
def using(threads: int | None = None) -> Iterator[None]:
    """Let `each` use this many threads. By default: the enclosing block's, else all cores."""
    if threads is None and _pool.get():
        yield
        return
    size = threads or all_cores()
    with ThreadPoolExecutor(size) as pool, serial_blas():
        pool_token = _pool.set(pool)
        size_token = _pool_size.set(size)
        try:
            yield
        finally:
            _pool.reset(pool_token)
            _pool_size.reset(size_token)


def each_of(work: Callable[[Piece], T], pieces: Iterable[Piece]) -> list[T]:
    """`work(piece)` for each piece, in order. Outside `using`, it runs on the calling thread."""
    pool = _pool.get()
    pieces = list(pieces)
    if pool is None or len(pieces) == 1:
        return list(map(work, pieces))
    return list(pool.map(work, pieces))


def each(work: Callable[[int, int], T], pieces: Iterable[Span]) -> list[T]:
    """`work(start, stop)` for each span, as `each_of` runs it."""
    return each_of(lambda span: work(*span), pieces)


def stream(work: Callable[[Piece], T], pieces: Iterable[Piece]) -> Iterator[T]:
    """`work(piece)` for each piece, in order, with only a few pieces and results held at a time."""
    pool = _pool.get()
    if pool is None:
        yield from map(work, pieces)
        return
    started: deque[Future[T]] = deque()
    for piece in pieces:
        started.append(pool.submit(work, piece))
        if len(started) > 2 * _pool_size.get():
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def begin(work: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start `work(*arguments)` beside the caller, unless there is only one thread to use.

    Both share the threads of `using`, so one's kernels can run while the other is in Python.
    """
    with_context = partial(copy_context().run, work, *arguments)
    own = ThreadPoolExecutor(1)
    future = own.submit(with_context)
    own.shutdown(wait=_pool_size.get() == 1)
    return future


def spans(count: int, size: int) -> list[Span]:
    """Cut `range(count)` into pieces of `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def weighted_spans(
    offsets: Ints, least: int = _EDGES_PER_PIECE, most_pieces: int = 64
) -> list[Span]:
    """Cut rows into pieces of about equal work, each with at least `least` of it.

    `offsets` is the running total of the work, as an `indptr` is of the edges.
    """
    pieces = int(np.clip((offsets[-1] - offsets[0]) // least, 1, most_pieces))
    cuts = np.searchsorted(offsets, np.linspace(offsets[0], offsets[-1], pieces + 1)[1:-1])
    return list(pairwise(np.unique(np.r_[0, cuts, len(offsets) - 1]).tolist()))
