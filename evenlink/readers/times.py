"""The one parser of times. It gives Unix seconds, and takes a time without a zone to be in UTC.

A `format` is one of `options.TIME_FORMATS`, a pattern for `strptime`, or None for any form that
can be read in only one way.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import PlainValidator

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.limits import latest_time
from evenlink.readers.dates import date_seconds, is_date, unix_seconds
from evenlink.readers.numbers import cast_numbers, parse_numbers
from evenlink.readers.table import SAMPLE_ROWS, Column

# In these formats the times are dates, so a number such as 1994 is a year.
DATE_FORMATS = ("iso", "day_first", "month_first")
NUMBER_FORMATS = ("seconds", "milliseconds", "excel", "counter")
PER_SECOND = {"seconds": 1, "milliseconds": 1000}
# Past each of these a time would be after the year 5000, so it is in a finer unit.
UNIT_LIMITS = (1e11, 1e14, 1e17)
EXCEL_EPOCH = 25_569  # The number that a spreadsheet gives 1 January 1970.
LAST_SECOND = 253_402_300_799  # Of the year 9999.

PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
SPACED_NUMBER = re.compile(r"[+-]?[\d ,']+(\.\d+)?([eE][+-]?\d+)?")
# Unix seconds from 1995 to 2039, or the same in a finer unit.
UNIX_TIME = re.compile(r"([89]\d{8}|1\d{9}|2[01]\d{8})(\d{3})*(\.\d+)?")
# From 20240315 to 20240315T120000Z.
COMPACT = re.compile(
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?(\d\d)(\d\d)?(\d\d)?Z?)?(?:\.0)?"
)
# A sheet or a frame may hold a day as its midnight.
MIDNIGHT = r"[T ]00:00(:00(\.0+)?)?Z?$"
YEAR = re.compile(r"(1[5-9]|20)\d\d")
SHEET_DAY = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # From 1954 to 2064.

IN_THE_FUTURE = "lies over a day in the future: correct it, or the clock that gave it"


def parse_time(value: str | float | date, format: str | None = None) -> float:
    """The Unix seconds of one value, such as a field of JSON.

    Args:
        value: A Unix time in any unit, a date or datetime, or text in a form of `docs/files.md`.
        format: As an upload's `time_format`.

    >>> from evenlink.readers import parse_time
    >>> parse_time(20240315) == parse_time("15 March 2024") == 1_710_460_800
    True
    """
    # Most values are counters, seconds or milliseconds, of a size that no date in digits has.
    if format in (None, "counter") and (type(value) is int or type(value) is float):
        if 0 <= value < 1.9e7 or 1e8 < value < 1.9e9:
            return float(value)
        if 1e12 < value < 1e13:
            return value / 1000
    seconds = _text_seconds(str(value).strip(), format)
    if not abs(seconds) <= LAST_SECOND:
        raise InvalidInput("a time must be Unix seconds or milliseconds, or ISO 8601", "time")
    return float(seconds)


Time = Annotated[
    float, PlainValidator(lambda value: parse_time(value), json_schema_input_type=str | float)
]
"""A time in a pydantic model."""


def parse_times(column: Column, format: str | None, remedy: str, field: str) -> Floats:
    """Each cell's Unix seconds. Refuses the first cell that has no time, or could have two."""
    seconds = _column_seconds(column, format)
    unread = ~(np.abs(seconds) <= LAST_SECOND)
    if not unread.any():
        return seconds
    row = int(unread.argmax())
    text = column.text[row].as_py().strip()
    if format in (None, "iso") and is_date(text):
        raise InvalidInput(
            f"{column.place(row)} is '{text}', whose day and month could be either way round: "
            "set `time_format` to day_first or month_first, or to a pattern such as %y/%m/%d",
            field="time_format",
            choices=["day_first", "month_first"],
        )
    raise InvalidInput(
        f"{column.place(row)} is '{text[:40]}', which is no time like the others: write Unix "
        f"seconds or ISO 8601, set `time_format`, or {remedy}",
        field,
    )


def find_time_format(sample: Sequence[str], title: str, is_dated: bool = False) -> str | None:
    """The format that a column's cells show together, where one cell alone may not.

    `is_dated` says that the column holds dates, whatever its title.
    """
    cells = list(filter(None, sample[:SAMPLE_ROWS]))
    if cells and all(map(SHEET_DAY.fullmatch, cells)):
        raise InvalidInput(
            f"column '{title}' could count a spreadsheet's days or seconds: "
            "set `time_format` to excel or seconds",
            field="time_format",
            choices=["excel", "seconds"],
        )
    numbers = [cell for cell in cells if SPACED_NUMBER.fullmatch(cell) and not _compact(cell)]
    # Years alone could be a counter.
    if len(numbers) < len(cells) or is_dated or re.search("(?i)year|date", title):
        numbers = [cell for cell in numbers if not YEAR.fullmatch(cell)]
    if 2 * len(numbers) >= len(cells):
        are_unix = 2 * sum(bool(UNIX_TIME.fullmatch(cell)) for cell in numbers) >= len(numbers)
        return None if are_unix else "counter"
    days = [found for cell in sample if (found := re.match(r"(\d\d?)\W(\d\d?)\W+\d{4}", cell))]
    if any(int(found[1]) > 12 for found in days):
        return "day_first"
    return "month_first" if any(int(found[2]) > 12 for found in days) else "iso"


def is_time(cell: str) -> bool:
    """Whether the text names a day, or is a number that would be one in our own time."""
    return bool(UNIX_TIME.fullmatch(cell) or COMPACT.fullmatch(cell)) or is_date(cell)


def has_time_of_day(cell: str) -> bool:
    """Whether a cell that `is_time` says more than its day."""
    text = re.sub(MIDNIGHT, "", cell)
    return len(text) > 8 if COMPACT.fullmatch(text) else ":" in text or not is_date(text)


def _column_seconds(column: Column, format: str | None) -> Floats:
    """NaN where a cell has no time. Arrow reads the columns that are all in one usual form."""
    if pa.types.is_timestamp(column.cells.type):
        return _timestamp_seconds(column.cells)
    is_pattern = "%" in (format or "")
    if format in (None, *NUMBER_FORMATS):
        with suppress(pa.ArrowInvalid):
            numbers = cast_numbers(column.cells)
            if format or not _may_be_compact(numbers):
                return np.asarray(_number_seconds(numbers, format))
    for zone in () if is_pattern else (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            column.text[:1].cast(pa.timestamp("us", zone))  # Arrow is slow to fail on a column.
            return _timestamp_seconds(column.text.cast(pa.timestamp("us", zone)))
    values, codes = column.distinct()
    seconds = np.array([_text_seconds(text.strip(), format) for text in values.text.to_pylist()])
    if format in (None, *NUMBER_FORMATS) and (unread := np.isnan(seconds)).any():
        # These may be numbers with a decimal comma or with spaces.
        numbers = parse_numbers(values.text, None, values.place)
        seconds[unread] = _number_seconds(numbers[unread], format)
    return np.asarray(seconds[codes])


def _timestamp_seconds(moments: pa.Array) -> Floats:
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return np.asarray(microseconds.to_numpy(zero_copy_only=False) / 1e6)


def _may_be_compact(numbers: Floats) -> bool:
    """Whether a number of 8, 10, 12 or 14 digits begins as a year does."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=0)
    scales = (scale for scale in (1e6, 1e8, 1e10, 1e12) if low < 21 * scale and high >= 19 * scale)
    return any(((numbers >= 19 * scale) & (numbers < 21 * scale)).any() for scale in scales)


def _number_seconds(numbers: Any, format: str | None) -> Any:
    """Takes one number or an array of them."""
    if format == "excel":
        return np.round((numbers - EXCEL_EPOCH) * 86_400, 3)
    if format in PER_SECOND:
        return numbers / PER_SECOND[format]
    if not np.any(numbers >= UNIT_LIMITS[0]):
        return numbers
    return numbers / np.array([1, 1e3, 1e6, 1e9])[np.digitize(numbers, UNIT_LIMITS)]


def _text_seconds(text: str, format: str | None) -> float:
    """NaN if the text is no time, or could be two."""
    with suppress(ValueError):
        if format and "%" in format:
            return unix_seconds(datetime.strptime(text, format))
        if format not in NUMBER_FORMATS and (iso := _compact(text)):
            return unix_seconds(datetime.fromisoformat(iso))
        if not PLAIN_NUMBER.fullmatch(text):
            return date_seconds(text, format)
        if format not in DATE_FORMATS or UNIX_TIME.fullmatch(text):
            return float(_number_seconds(float(text), format))
        return unix_seconds(datetime.strptime(text, "%Y"))
    return math.nan


def _compact(text: str) -> str | None:
    """The ISO 8601 form of a date that is written as bare digits."""
    found = COMPACT.fullmatch(text)
    # Ten digits are a day and an hour only while, as Unix seconds, they are yet to come.
    if not found or (PLAIN_NUMBER.fullmatch(text) and 1e9 < float(text) <= latest_time()):
        return None
    return "{}-{}-{} {}:{}:{}".format(*found.groups("00"))
