"""Threads for work that never waits on a server.

A route written with `def` shares forty threads with every other, and a silent database can hold
them all. So what must go on without the database is `async def`, and computes here.
"""

from asyncio import Semaphore
from collections.abc import Callable, Generator
from typing import TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request

from evenlink.compute.threads import all_cores

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Steps = Generator[None, None, Result]
"""Work that returns its result, and yields before each part of it that is not quick."""

_THREADS = CapacityLimiter(16)
_THREADS_PER_CALLER = min(max(all_cores(), 2), 8)
"""A caller can keep the cores busy, but never holds all the threads."""
_turns: WeakValueDictionary[tuple[str, str], Semaphore] = WeakValueDictionary()


async def compute(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Calls `work` off the event loop. It must use neither the database nor the store."""
    return await to_thread.run_sync(work, *arguments, limiter=_THREADS)


async def compute_in_turns(request: Request, steps: Steps[Result]) -> Result:
    """Takes the first step at once, and each other on a thread, until the client hangs up.

    Those wait their turn among the key's other requests for the same graph.
    """
    results: list[Result] = []

    def take_step() -> None:
        try:
            next(steps)
        except StopIteration as end:
            results.append(end.value)

    take_step()
    while not results:
        caller = request.scope["caller"].key.id, request.path_params["name"]
        async with _turns.setdefault(caller, Semaphore(_THREADS_PER_CALLER)):
            if await request.is_disconnected():
                raise ClientDisconnect
            await compute(take_step)
    return results[0]
