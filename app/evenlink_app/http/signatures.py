"""What a route takes, read from its function's signature.

FastAPI works this out too, but keeps the result to itself. A route calls its JSON body `body` and
its form `form`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args, get_origin

from fastapi import Request, Response, params
from pydantic import BaseModel, TypeAdapter


@dataclass
class Signature:
    query: set[str] = field(default_factory=set)
    headers: set[str] = field(default_factory=set)
    """In lower case."""
    body: TypeAdapter[Any] | None = None
    has_form: bool = False
    is_by_hand: bool = False
    """Whether the function takes only the request, and reads the rest from it by itself."""


def signature_of(endpoint: Callable[..., Any], path: str, extra: dict[str, Any]) -> Signature:
    """`extra` is the route's `openapi_extra`, which declares what it reads by hand."""
    parameters = inspect.signature(endpoint).parameters
    found = Signature(has_form="form" in parameters, is_by_hand=list(parameters) == ["request"])
    for name, parameter in parameters.items():
        hint = parameter.annotation
        kind, *marks = get_args(hint) if get_origin(hint) is Annotated else [hint]
        is_supplied = kind in (Request, Response) or _has(marks, params.Depends)
        if is_supplied or name == "form" or f"{{{name}}}" in path:
            continue
        if name == "body":
            found.body = TypeAdapter(hint)
        elif _has(marks, params.Header):
            found.headers.add(name.replace("_", "-"))
        elif inspect.isclass(kind) and issubclass(kind, BaseModel):
            found.query.update(kind.model_fields)
        else:
            found.query.add(name)
    for declared in extra.get("parameters", ()):
        if declared["in"] == "query":
            found.query.add(declared["name"])
        elif declared["in"] == "header":
            found.headers.add(declared["name"].lower())
    return found


def _has(marks: list[Any], kind: type) -> bool:
    return any(isinstance(mark, kind) for mark in marks)
