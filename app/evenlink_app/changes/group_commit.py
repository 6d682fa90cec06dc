"""Gather the writes to one graph that arrive together, since a transaction costs more than many.

All of this runs on the event loop. A write that waits holds no thread, so a stalled database
cannot use up the threads that serve lists.
"""

import asyncio
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from evenlink_app.changes.batches import Committed, Write, commit
from evenlink_app.replica import Replica

_PAUSE_SECONDS = 0.004
_GATHER_SECONDS = 0.024
"""How long a write may wait for others to share its transaction."""
_committers = ThreadPoolExecutor(8, "commit")
_queues: dict[tuple[Replica, str], "_Queue"] = {}


async def submit(replica: Replica, name: str, write: Write) -> Committed:
    """Returns once the write is durable, and this process has taken it in."""
    queue = _queues.get((replica, name))
    if queue is None:
        queue = _queues[replica, name] = _Queue(replica, name)
    queue.waiting[write] = asyncio.get_running_loop().create_future()
    # It is shielded, so that a request that is cancelled leaves a future that can be settled.
    return await asyncio.shield(queue.waiting[write])


class _Queue:
    """The writes that wait for one graph. It lives for as long as they keep coming."""

    def __init__(self, replica: Replica, name: str) -> None:
        self._replica = replica
        self._name = name
        self.waiting: dict[Write, asyncio.Future[Committed]] = {}
        self._task = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        try:
            while self.waiting:
                settled, left_over = await self._commit(list(self.waiting))
                # It waits for more writes only if several clients are writing.
                if not left_over and settled + len(self.waiting) > 1:
                    await self._gather()
        finally:
            del _queues[self._replica, self._name]

    async def _commit(self, writes: list[Write]) -> tuple[int, int]:
        """Gives how many were settled, and how many must wait for the next batch."""
        loop = asyncio.get_running_loop()
        outcomes: Mapping[Write, Committed | Exception]
        try:
            outcomes = await loop.run_in_executor(
                _committers, commit, self._replica, self._name, writes
            )
        except Exception as error:
            outcomes = dict.fromkeys(writes, error)
        for write, outcome in outcomes.items():
            answer = self.waiting.pop(write)
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)
        return len(outcomes), len(writes) - len(outcomes)

    async def _gather(self) -> None:
        """Wait a little, for as long as more keep arriving.

        It goes by the clock, since a pause lasts far longer on a loop that is busy with lists.
        """
        deadline = time.monotonic() + _GATHER_SECONDS - _PAUSE_SECONDS
        while time.monotonic() <= deadline:
            before = len(self.waiting)
            await asyncio.sleep(_PAUSE_SECONDS)
            if len(self.waiting) == before:
                return
