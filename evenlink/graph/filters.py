"""Filters on the catalogue. A filter is data, checked here, and nothing in it is ever run."""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    RootModel,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_serializer,
    model_validator,
)

# These bound the work of reading and applying one filter.
MAX_CONDITIONS = 20
MAX_VALUES = 1000
MAX_FILTER_CHARACTERS = 32_000

Scalar = StrictBool | StrictInt | StrictFloat | Annotated[StrictStr, Field(max_length=1000)]
Scalars = Annotated[list[Scalar], Field(max_length=MAX_VALUES)]


class Condition(BaseModel):
    """Tests of one property, which must all hold.

    A node without a value passes only `ne`, `none` and `exists: false`. A bare value stands for
    `eq`, and a bare list for `any`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    eq: Scalar | None = None
    """Is this value or, for a list, holds it."""
    ne: Scalar | None = None
    any: Scalars | None = None
    all: Scalars | None = None
    none: Scalars | None = None
    gt: Scalar | None = None
    """This and the next three take a number, or for dates ISO 8601 text."""
    gte: Scalar | None = None
    lt: Scalar | None = None
    lte: Scalar | None = None
    exists: StrictBool | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            given = {"any" if isinstance(given, list | tuple) else "eq": given}
        if unknown := [name for name in given if name not in cls.model_fields]:
            known = ", ".join(cls.model_fields)
            raise ValueError(f"there is no operator {str(unknown[0])[:40]!r}: use {known}")
        # A null is most often a variable that was never set. To skip it would let all pass.
        if not given or None in given.values():
            raise ValueError("a condition needs a value: for a missing one, use `exists`")
        return given

    @cached_property
    def tests(self) -> dict[str, Any]:
        """The operators that are set, each with its operand."""
        return self.model_dump(exclude_none=True)

    @cached_property
    def key(self) -> bytes:
        """Short, and the same for equal conditions. Unlike `hash`, it tells `true` from 1."""
        return hashlib.sha256(repr(self.tests).encode()).digest()


class Filter(RootModel[dict[str, Condition]]):
    """A condition for each of up to 20 properties, with up to 1,000 values in all.

    For example `{"genres": {"any": ["Drama"]}, "year": {"gte": 1990}}`, or that as JSON text.
    """

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: Any) -> Any:
        if isinstance(given, str):
            if len(given) > MAX_FILTER_CHARACTERS:
                raise ValueError(f"a filter may have {MAX_FILTER_CHARACTERS:,} characters at most")
            try:
                given = json.loads(given)
            except (ValueError, RecursionError):
                raise ValueError('a filter must be JSON, such as {"year": {"gt": 1990}}') from None
        if isinstance(given, dict) and len(given) > MAX_CONDITIONS:
            raise ValueError(f"a filter may name {MAX_CONDITIONS} properties at most")
        return given

    @model_validator(mode="after")
    def _limit_values(self) -> Self:
        operands = (each for condition in self.root.values() for each in condition.tests.values())
        if sum(len(each) if isinstance(each, list) else 1 for each in operands) > MAX_VALUES:
            raise ValueError(f"a filter may hold {MAX_VALUES:,} values at most")
        return self

    @model_serializer
    def _only_what_is_set(self) -> dict[str, dict[str, Any]]:
        return {name: condition.tests for name, condition in self.root.items()}
