"""Dates that are written out, such as `15 March 2024 1:00 PM`, as Unix seconds.

dateutil reads the day and the zone. It guesses where a text is ambiguous, so it is given only
spellings that leave it nothing to guess. An `order` is `day_first` or `month_first`, and anything
else allows both.
"""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache

from dateutil import parser

MAX_CHARACTERS = 100  # JavaScript's form, the longest, has about 70.
# Hours ahead of UTC. Names that several zones share, such as CST, IST and BST, are left out.
ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONES |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "KST": 9}
ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "SGT": 8, "HKT": 8, "SAST": 2}

# The hour, the minutes and seconds, and am or pm.
CLOCK = re.compile(
    r"(?i)(?:(?<=\d)[t:]|[, ]+(?:at )?)(\d\d?)(?=:\d\d| ?[ap]m\b)(:[\d:.,]*\d)? ?([ap]m\b)?"
)
NUMERIC_DAY = re.compile(r"(\d{4}|\d\d?)[-/. ]+(\d\d?)[-/., ]+(\d{4}|\d\d?)(?![\d:]|\.\d)")
MONTH = re.compile(r"(?i)[a-z]{3}|^\d{4}\W\d\d?$|^\d\d?/\d{4}$")
# Three parts tell a date from a title, such as May 1968.
THREE_PARTS = re.compile(r"(?i)(\d(st|nd|rd|th)?|[a-z]{3})[-/. ]+(\d\d?|[a-z]{3,9})\w{0,2}\W+\d")
VERSION = re.compile(r"\d\d?\W\d\d?\W\d|(\d\.\d\d?|\d\d\.\d)\.\d\d")
# The names round an offset. dateutil would read GMT+0100 as POSIX does, as an hour behind.
AROUND_OFFSET = re.compile(r"(GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) (\(.*\)|[A-Z]+)$|(?<=\d)\[.*\]$")


def is_date(text: str) -> bool:
    """Whether the text names a day, in either order of day and month."""
    if len(text) > MAX_CHARACTERS or not THREE_PARTS.search(text) or VERSION.fullmatch(text):
        return False
    return not all(math.isnan(date_seconds(text, order)) for order in ("day_first", "month_first"))


def date_seconds(text: str, order: str | None) -> float:
    """NaN if the text is no date, or could be two. A month stands for its first day."""
    if len(text) > MAX_CHARACTERS:
        return math.nan
    if text[4:5] == "-":
        with suppress(ValueError):
            return unix_seconds(datetime.fromisoformat(text))
    if not (found := CLOCK.search(text)):
        return _midnight(text, order)
    # The time of day is read apart, so that dateutil, which is slow, sees each day once.
    hour, rest, half = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    try:
        clock = time.fromisoformat(f"{hours:02}{rest}")
    except ValueError:
        return math.nan
    midnight = _midnight(f"{text[: found.start()]} 00:00 {text[found.end() :]}", order)
    return midnight + hours * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6


def unix_seconds(moment: datetime) -> float:
    """A moment without a zone is in UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@lru_cache(1 << 14)  # Over forty years of days.
def _midnight(text: str, order: str | None) -> float:
    readings = set()
    for spelling in _spellings(AROUND_OFFSET.sub("", text), order):
        with suppress(ValueError, ArithmeticError):
            moment = parser.parse(spelling, default=datetime.min, tzinfos=_zone_offset)
            if moment.year == datetime.min.year:
                continue  # The text has no year.
            if str(moment.year) not in spelling:
                # dateutil's century for two digits would change with the present year.
                moment = moment.replace(year=_full_year(moment.year % 100))
            readings.add(unix_seconds(moment))
    return readings.pop() if len(readings) == 1 else math.nan


def _spellings(text: str, order: str | None) -> list[str]:
    """The text once for each day that it may mean, with a day in numbers as ISO 8601."""
    if not (found := NUMERIC_DAY.match(text)):
        return [text] if MONTH.search(text) else []
    first, second, third = map(int, found.groups())
    year = third if len(found[3]) == 4 else _full_year(third)
    by_order = {"day_first": (year, second, first), "month_first": (year, first, second)}
    if len(found[1]) == 4:
        days = [(first, second, third)]
    elif order in by_order:
        days = [by_order[order]]
    else:
        # In 24/03/15 the year could come first too.
        days = list(by_order.values()) if len(found[3]) == 4 else []
    rest = text[found.end() :]
    return [f"{year:04}-{month:02}-{day:02}{rest}" for year, month, day in days if 0 < month < 13]


def _full_year(two_digits: int) -> int:
    """As `strptime` has it, from 1969 to 2068."""
    return two_digits + (1900 if two_digits >= 69 else 2000)


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is None and name is not None and name not in ZONES:
        raise ValueError("the zone is unknown")
    return ZONES.get(name or "UTC", 0) * 3600 if offset is None else offset
