"""Every error as a problem document (RFC 9457)."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from evenlink.errors import Conflict, EvenlinkError, InvalidInput, NotFound, TooLarge
from evenlink_app import errors
from evenlink_app.http.access import authenticate
from evenlink_app.logs import log

MEDIA_TYPE = "application/problem+json"
_STATUS: dict[type[EvenlinkError], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    errors.PreconditionFailed: 412,
    TooLarge: 413,
    InvalidInput: 422,
    errors.Busy: 429,
    errors.Corrupt: 500,
    errors.Unavailable: 503,
    errors.DiskFull: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "30"},
    503: {"Retry-After": "2"},
}
_MOST_CAUSES = 5
_LONGEST_NAME = 100
_LONGEST_DETAIL = 2000


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(description="The cause and the remedy.", examples=["`k`: must be over 0"])
    field: str | None = Field(None, description="The option that settles it.", examples=["k"])
    choices: list[Any] | None = Field(None, description="Values of `field` to choose among.")
    erased: bool | None = Field(None, description="True if the node that is not found was erased.")


def problem(
    status: int,
    detail: str,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
    **more: Any,
) -> Response:
    # Messages may quote the request.
    detail = detail[:_LONGEST_DETAIL]
    field = field and field[:_LONGEST_NAME]
    body = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=detail, field=field, **more
    )
    headers = headers or _HEADERS.get(status)
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    app.exception_handler(EvenlinkError)(_known)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_from_framework)
    app.exception_handler(OSError)(_from_system)


async def _known(request: Request, error: EvenlinkError) -> Response:
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    if status >= 500:
        log("request failed", error, request_id=request.scope["request_id"])
    more = {
        "choices": error.choices or None,
        "erased": isinstance(error, errors.NodeErased) or None,
    }
    return problem(status, str(error), error.field, None, **more)


async def _from_system(request: Request, error: OSError) -> Response:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return await _known(request, errors.DiskFull())


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    causes: Sequence[dict[str, Any]] = error.errors()
    places = [_place(cause) for cause in causes[:_MOST_CAUSES]]
    sentences = [_sentence(*pair) for pair in zip(causes, places, strict=False)]
    too_much = all(map(_is_past_a_limit, causes))
    detail = "; ".join(sentences).encode(errors="replace").decode()
    return problem(413 if too_much else 422, detail, places[0][0] if places[0] else None)


def _is_past_a_limit(cause: dict[str, Any]) -> bool:
    """A pair with three members has the wrong shape, and is not too much."""
    return bool(cause["type"] == "too_long" and cause["ctx"]["field_type"] != "Tuple")


def _place(cause: dict[str, Any]) -> list[str]:
    """Less the part of the request that it is in, and the tags of a union's members."""
    return [part[:_LONGEST_NAME] for part in map(str, cause["loc"][1:]) if part[:1] != "<"]


def _sentence(cause: dict[str, Any], place: list[str]) -> str:
    where = f"`{'.'.join(place)}`" if place else "the body"
    if cause["type"] == "extra_forbidden":
        return f"{where} is not an option of this route: see /docs for those that are"
    return f"{where}: {cause['msg'].removeprefix('Value error, ')}"


async def _from_framework(request: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, EvenlinkError):
        return await _known(request, error.__cause__)
    if isinstance(error.__cause__, OSError):
        return await _from_system(request, error.__cause__)
    if error.status_code == 400:
        return problem(422, f"the body cannot be read as this route's form: {error.detail}")
    if error.status_code not in (404, 405):
        return problem(error.status_code, error.detail)
    try:
        await authenticate(request)
    except EvenlinkError as refusal:
        return await _known(request, refusal)
    detail = "there is no such route, or it takes another method: see /docs"
    return problem(error.status_code, detail, headers=error.headers)
