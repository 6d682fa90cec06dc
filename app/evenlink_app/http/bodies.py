"""Read a request's body within limits, and refuse a large one before it is parsed."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError
from starlette.types import Message

from evenlink.errors import InvalidInput, TooLarge
from evenlink_app.http.threads import compute
from evenlink_app.settings import Settings

# These two are the limits that docs/api.md promises.
BYTES_PER_VALUE = 100
LARGE_BODIES_AT_ONCE = 4
# Room for a form's boundaries and options, beside its file.
_FORM_OVERHEAD = 2**16
_FORM_LIMITS = {"max_files": 4, "max_fields": 1000, "max_part_size": 2**16}
# A body under this size has too few values to hold up the event loop, or to pass a route's limit.
_SMALL_BODY = 2**14
_LARGE_BODY = 2**18
# Pydantic makes an object of every fault, so these bound the cost of a body that is all wrong.
_MOST_FIELDS = 100
_MOST_ERRORS = 20_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'",[]{}'))
_TURNS: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


class _Bounded(Request):
    """Refuses a body past the limit, both by its declared length and as it arrives."""

    def __init__(self, request: Request, limit: int, overhead: int = 0) -> None:
        received = 0

        def check(size: int) -> None:
            if size > limit + overhead:
                raise TooLarge(f"the body is over the limit of {limit:,} bytes: send less at once")

        async def receive() -> Message:
            nonlocal received
            message = await request.receive()
            check(received := received + len(message.get("body", b"")))
            return message

        check(int(request.headers.get("content-length", 0)))
        super().__init__(request.scope, receive)


class FormRequest(_Bounded):
    """A request with an upload."""

    def __init__(self, request: Request, settings: Settings) -> None:
        super().__init__(request, settings.max_upload_bytes, _FORM_OVERHEAD)

    def form(self, **_: Any) -> Any:
        # FastAPI has no setting for these limits. Fields, unlike files, are held in memory.
        return super().form(**_FORM_LIMITS)


class JsonRequest(_Bounded):
    """A request of at most so many JSON values. They, and not its bytes, are what parsing costs."""

    def __init__(self, request: Request, settings: Settings, values: int) -> None:
        super().__init__(request, min(settings.max_body_bytes, values * BYTES_PER_VALUE))
        self._values = values

    async def validate(self, schema: TypeAdapter[Any]) -> None:
        """After this, `json` gives the validated body. A large one is done off the event loop."""
        if not (body := await self.body()):
            return
        if "json" not in self.headers.get("content-type", ""):
            raise InvalidInput("send JSON, with the header `Content-Type: application/json`")
        if len(body) < _SMALL_BODY:
            self._validated = _validated(schema, body)
        else:
            await compute(check_size, body, self._values)
            self._validated = await compute(_validated, schema, body)

    async def json(self) -> Any:
        return self._validated


def turn(request: Request, key_id: str) -> AbstractAsyncContextManager[object]:
    """Enter it before reading a body. A key's large ones wait, so that few are in memory."""
    length = request.headers.get("content-length")
    if length and int(length) < _LARGE_BODY:
        return nullcontext()
    return _TURNS.setdefault(key_id, asyncio.Semaphore(LARGE_BODIES_AT_ONCE))


def check_size(body: bytes, values: int) -> None:
    """Refuses JSON with more values than this, or with far more fields than any route has."""
    # Parsing is what must be avoided, so this counts the commas and brackets outside strings.
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    marks = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    is_comma = marks == ord(",")
    opens = (marks == ord("[")) | (marks == ord("{"))
    # Every value but the outermost follows a comma or an opening bracket.
    counted = np.count_nonzero(is_comma | opens)
    if counted > values or len(marks) > 2 * values:
        raise TooLarge(f"the body has over {values:,} JSON values: send less at once")
    steps = np.where(is_comma, np.int8(0), np.where(opens, np.int8(1), np.int8(-1)))
    depths = np.cumsum(steps, dtype=np.int32)
    if np.count_nonzero(is_comma & (depths == 1)) > _MOST_FIELDS:
        raise InvalidInput(f"the body has over {_MOST_FIELDS} fields: see /docs for this route's")


def invalid(error: ValidationError, where: str) -> Exception:
    """The refusal of a `body` or a `query` that did not validate."""
    if error.error_count() > _MOST_ERRORS:
        return InvalidInput(
            f"the {where} has {error.error_count():,} faults: send a few of its entries to see why"
        )
    causes = error.errors(include_url=False, include_input=False)
    return RequestValidationError([{**cause, "loc": (where, *cause["loc"])} for cause in causes])


def _validated(schema: TypeAdapter[Any], body: bytes) -> Any:
    try:
        return schema.validate_json(body, strict=True)
    except ValidationError as error:
        raise invalid(error, "body") from None
