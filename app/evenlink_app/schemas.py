"""Pieces that the schemas of several features share."""

from datetime import UTC, datetime
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from evenlink.graph.graph import SideName
from evenlink.graph.ids import NodeId, clean_id
from evenlink.options import Options

NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_PAIRS = 100_000
_FIRST_SECOND = datetime(1, 1, 1, tzinfo=UTC).timestamp()
_LAST_SECOND = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()

QueryId = Annotated[str, AfterValidator(clean_id), Field(examples=["ana"])]
Nodes = Annotated[list[NodeId], Field(max_length=MAX_PAIRS, fail_fast=True)]
Pairs = Annotated[list[tuple[NodeId, NodeId]], Field(max_length=MAX_PAIRS, fail_fast=True)]


def _from_seconds(value: object) -> object:
    if not isinstance(value, int | float):
        return value
    return datetime.fromtimestamp(min(max(value, _FIRST_SECOND), _LAST_SECOND), UTC)


Moment = Annotated[datetime, BeforeValidator(_from_seconds)]
"""For a time that a user sent. A plain `datetime` takes seconds after 2603 for milliseconds."""


class OnSide(Options):
    side: SideName | None = None
    """In a bipartite graph. By default `user`."""


def example(**fields: Any) -> ConfigDict:
    """The config of a schema that shows these fields as its example in the OpenAPI document."""
    # As text, since FastAPI would drop its nulls. `openapi.complete` unpacks it.
    extra: dict[str, Any] = {"x-example": orjson.dumps(fields).decode()}
    return ConfigDict(json_schema_extra=extra, use_attribute_docstrings=True)
