"""The route that all but the open ones use. It checks a request before its body is read."""

import re
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from evenlink.errors import InvalidInput, NotFound
from evenlink_app.backends import Backends
from evenlink_app.http.access import authenticate
from evenlink_app.http.bodies import FormRequest, JsonRequest, turn
from evenlink_app.http.signatures import signature_of
from evenlink_app.records.graphs import find_graph, no_such_graph, require_revision
from evenlink_app.records.keys import Scope
from evenlink_app.schemas import NAME

GRAPH = "/v1/graphs/{name}"
FEW_VALUES = 10_000
_SAFE = re.compile(NAME)


def router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=GuardedRoute)


def needs(
    scope: Scope | Literal["any", "write sensitive"], values: int = FEW_VALUES
) -> dict[str, Any]:
    """A route's `openapi_extra`: its scopes, and how many values its JSON body may have.

    Each string, number, list and object is a value, so a pair of ids is three.
    """
    return {"x-scope": scope, "x-most-values": values, "security": [{"key": []}]}


def parsed_by_hand(query: type[BaseModel]) -> dict[str, Any]:
    """More `openapi_extra`, for a route that reads the graph's name and its query itself."""
    schema = query.model_json_schema()
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    parameters = [
        {"name": key, "in": "query", "required": key in schema["required"], "schema": field}
        for key, field in schema["properties"].items()
    ]
    return {"parameters": [name, *parameters]}


class GuardedRoute(APIRoute):
    """A route that cannot be made without a scope, which `needs` gives it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        extra = self.openapi_extra or {}
        scopes = [each for each in extra["x-scope"].split() if each != "any"]
        takes = signature_of(self.endpoint, self.path, extra)
        # FastAPI's own work on a request takes half as long as a small list.
        handle = self.endpoint if takes.is_by_hand else super().get_route_handler()
        # A route that takes the header checks it by itself, under the graph's lock.
        checks_revision = self.methods != {"GET"} and "if-match" not in takes.headers

        async def guarded(request: Request) -> Response:
            caller = request.scope["caller"] = await authenticate(request)
            name = request.path_params.get("name")
            if name is not None and not (caller.key.sees(name) and _SAFE.fullmatch(name)):
                raise no_such_graph(name)
            for scope in scopes:
                caller.key.require(scope)
            if not all(map(_SAFE.fullmatch, request.path_params.values())):
                raise NotFound("nothing has this id")
            _check_query(request, takes.query)
            if name and checks_revision and (expected := request.headers.get("if-match")):
                await run_in_threadpool(_check_revision, caller.backends, name, expected)
            if takes.has_form:
                return await handle(FormRequest(request, caller.backends.settings))
            if not takes.body:
                return await handle(request)
            async with turn(request, caller.key.id):
                request = JsonRequest(request, caller.backends.settings, extra["x-most-values"])
                await request.validate(takes.body)
                return await handle(request)

        return guarded


def _check_revision(backends: Backends, name: str, expected: str) -> None:
    with backends.db.read() as session:
        require_revision(find_graph(session, name), expected)


def _check_query(request: Request, options: set[str]) -> None:
    query = request.query_params
    for name in query:
        if name not in options:
            known = ", ".join(sorted(options)) or "none"
            raise InvalidInput(f"`{name}` is not a parameter of this route: it takes {known}", name)
    if len(query.multi_items()) > len(query):
        name = next(name for name in query if len(query.getlist(name)) > 1)
        raise InvalidInput(f"`{name}` is given more than once: give it once", name)
