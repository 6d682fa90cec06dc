"""Ask a server that may be silent, without waiting long or tying up threads."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from evenlink_app.errors import Unavailable

Result = TypeVar("Result")
_PATIENCE_SECONDS = 3


class Probe(Generic[Result]):
    """Callers who come while a question is open share its answer."""

    def __init__(self, server: str, ask: Callable[[], Result]) -> None:
        self._server = server
        self._ask = ask
        self._open: asyncio.Future[Result] | None = None

    async def answer(self) -> Result:
        if self._open is None or self._open.done():
            self._open = asyncio.get_running_loop().run_in_executor(None, self._ask)
            # asyncio logs a failure that nobody reads, and every caller may have given up.
            self._open.add_done_callback(asyncio.Future.exception)
        question = self._open
        await asyncio.wait([question], timeout=_PATIENCE_SECONDS)
        if not question.done():
            raise Unavailable(f"{self._server} gave no answer in {_PATIENCE_SECONDS} s")
        return question.result()
