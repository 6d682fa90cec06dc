"""The types of a catalogue's properties, and the canonical form of their values."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import pyarrow as pa

from evenlink.errors import InvalidInput
from evenlink.readers.catalog import NO_VALUE
from evenlink.readers.dates import is_date
from evenlink.readers.numbers import TRUTHS
from evenlink.readers.times import PLAIN_NUMBER, parse_time

PropertyType = Literal["text", "number", "boolean", "date", "list"]
Value = str | int | float | bool | list[str] | None
"""As JSON holds it. A date is ISO 8601 text, and None is missing."""

ARROW_TYPES: dict[PropertyType, pa.DataType] = {
    "text": pa.large_string(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("ms", "UTC"),
    "list": pa.large_list(pa.large_string()),
}
_EXPECTED = {
    "text": "text",
    "number": "a number",
    "boolean": "true or false",
    "date": "an ISO 8601 date",
    "list": "a list of text",
}
_EXACT_INTEGERS = 2**53


def type_of_column(name: str, arrow_type: pa.DataType) -> PropertyType:
    """The type of property that holds an Arrow column."""
    types = pa.types
    if types.is_boolean(arrow_type):
        return "boolean"
    if types.is_integer(arrow_type) or types.is_floating(arrow_type):
        return "number"
    if types.is_timestamp(arrow_type):
        return "date"
    if arrow_type in (pa.string(), pa.large_string(), pa.null()):
        return "text"
    if types.is_list(arrow_type) or types.is_large_list(arrow_type):
        return "list"
    raise InvalidInput(
        f"the property {name!r} holds {arrow_type}: give text, numbers, booleans, dates or lists",
        "columns",
    )


def canonical_column(name: str, column: pa.ChunkedArray) -> pa.Array:
    """A column in one of `ARROW_TYPES`."""
    return column.cast(ARROW_TYPES[type_of_column(name, column.type)]).combine_chunks()


def type_of_values(values: Iterable[Any]) -> PropertyType:
    """The narrowest type that holds all these Python values."""
    known = [value for value in values if not is_missing(value)]
    if any(isinstance(value, list | tuple | set) for value in known):
        return "list"
    narrow: tuple[PropertyType, ...] = ("boolean", "number", "date")
    for kind in narrow:
        if known and all(_converted(kind, value) is not None for value in known):
            return kind
    return "text"


def canonical_value(name: str, kind: PropertyType, value: Any, field: str | None = None) -> Value:
    """A Python value as a property of this type holds it. Refuses one of another type."""
    if is_missing(value) or (kind == "list" and value in ([], ())):
        return None
    converted = _converted(kind, value)
    if converted is None:
        shown = repr(value)[:60]
        raise InvalidInput(f"the property {name!r} takes {_EXPECTED[kind]}, not {shown}", field)
    return converted


def as_in_a_file(kind: PropertyType | None, value: Any) -> Any:
    """Text for a number, a boolean or a date, as a cell of such a column would be read."""
    if not isinstance(value, str) or kind not in ("number", "boolean", "date"):
        return value
    text = value.strip().lower()
    if re.match(NO_VALUE, text):
        return None
    if kind == "boolean" and text in TRUTHS:
        return bool(TRUTHS[text])
    return float(text) if kind == "number" and PLAIN_NUMBER.fullmatch(text) else value


def is_missing(value: Any) -> bool:
    """Whether a Python value is None, NaN or blank text."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_number(value: Value) -> float:
    """A canonical number, boolean or date as a float, the date in Unix milliseconds."""
    if isinstance(value, str):
        return round(datetime.fromisoformat(value).timestamp() * 1000)
    return float(value) if isinstance(value, int | float) else math.nan


def from_number(kind: PropertyType, number: float) -> Value:
    """The reverse of `as_number`."""
    if math.isnan(number):
        return None
    if kind == "date":
        return _date_text(datetime.fromtimestamp(number / 1000, UTC))
    if kind == "boolean":
        return bool(number)
    return int(number) if number.is_integer() and abs(number) <= _EXACT_INTEGERS else number


def _converted(kind: PropertyType, value: Any) -> Value:
    """None if the value does not fit."""
    match kind, value:
        case "boolean", bool():
            return value
        case "text", bool():
            return str(value).lower()
        case _, bool() if kind != "list":
            return None
        case "number", int() if abs(value) <= _EXACT_INTEGERS:
            return value
        case "number", float() if math.isfinite(value):
            return from_number(kind, value)
        case "text", float():
            return str(from_number("number", value))
        case "text", str() | int():
            return unicodedata.normalize("NFC", str(value).strip())
        case "date", str() if is_date(value):
            with suppress(ValueError):
                return _date_text(datetime.fromtimestamp(parse_time(value), UTC))
        case "list", _:
            members = value if isinstance(value, list | tuple | set) else [value]
            texts = [_converted("text", each) for each in members if not is_missing(each)]
            return None if None in texts else list(dict.fromkeys(map(str, texts)))
    return None


def _date_text(moment: datetime) -> str:
    precision = "milliseconds" if moment.microsecond >= 1000 else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
