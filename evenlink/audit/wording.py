"""Names and numbers as findings and reports write them."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from evenlink.audit.results import AuditData, GroupRow, Measure
from evenlink.limits import latest_time

_SCORINGS: dict[float | str, str] = {
    0.0: "standard scoring",
    1.0: "scoring that follows group patterns",
    "parity": "equal mean scores",
}
_OPTION = re.compile(r"(?P<label>“.*?”)| \(`[^`]+`\)|`(?P<name>\w+)`")


def quoted(label: str | None) -> str:
    """A group's name. Erasure finds a label in a finding by its quotation marks."""
    return "those without a value" if label is None else f"“{label}”"


def some_of(rows: list[GroupRow], most: int) -> str:
    """The names of the first `most` groups, and how many more there are."""
    more = f" and {len(rows) - most} more" if len(rows) > most else ""
    return ", ".join(quoted(row.label) for row in rows[:most]) + more


def members(label: str | None) -> str:
    """A group as the subject of a sentence, in the plural."""
    return quoted(label) if label is None else f"members of {quoted(label)}"


def more_or_less(ratio: float) -> str:
    """How often, to be followed by what it is compared with: "40% less often than"."""
    difference = round(abs(ratio - 1) * 100)
    if not difference:
        return "as often as"
    return f"{difference}% {'less' if ratio < 1 else 'more'} often than"


def interval(measure: Measure, digits: int = 2, confidence: float = 0.95) -> str:
    """A value, with its interval unless it is exact."""
    value, low, high = (f"{each:z.{digits}f}" for each in dict(measure).values())
    return value if measure.exact else f"{value} ({percent(confidence)} interval {low} to {high})"


def percent(confidence: float) -> str:
    """With as many digits as keep it from 100%."""
    return f"{100 * confidence:.{max(-math.floor(math.log10(1 - confidence)), 2) + 1}g}%"


def setting(blend: float | Literal["parity"], balance: str | None) -> str:
    """In the console's words."""
    scoring = _SCORINGS.get(blend) or f"{blend:.0%} of group patterns"
    return scoring if balance is None else f"{scoring} balanced by {balance}"


def listed(words: Sequence[str], joint: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if words[1:] else words[0]


def without_options(finding: str) -> str:
    """For a reader who does not use the API, whose options a finding names in backticks.

    Example:
        >>> without_options("Set `live_prices`, or audit the items' lists (`side=item`).")
        "Set “live prices”, or audit the items' lists."
    """

    def plain(found: re.Match[str]) -> str:
        return found["label"] or (f"“{found['name'].replace('_', ' ')}”" if found["name"] else "")

    return _OPTION.sub(plain, finding)


def window_in_words(window: tuple[float, float]) -> str:
    """What a cut held out. Times that are small or far ahead only count events."""
    start, end = window
    if not 1e8 < start <= latest_time():
        return f"the events from {start:,.0f} on"
    hours = (end - start) / 3600
    count, unit = (round(hours / 24), "days") if hours >= 36 else (round(hours), "hours")
    length = f"{count:,} {unit}" if count > 1 else "events"
    return f"the {length} from {datetime.fromtimestamp(start, UTC):%Y-%m-%d} on"


def how_listed(audit: AuditData) -> str:
    """Which options and which prices a model's lists were made with, on a surface."""
    scope = audit.scope
    rules = ", ".join([f"top {audit.options.k}", *scope.surface_rules])
    prices = "the prices of the training"
    if scope.priced_by is not None:
        prices = f"its live prices as they stood after {scope.priced_by:,} lists"
    return f"The lists are those of the surface {scope.surface} ({rules}), with {prices}."


def natural_order(label: str | None) -> tuple[bool, float, str]:
    """A sort key that puts `under 25`, `25 to under 35` and `100 and over` in that order.

    Labels that begin with no number follow as text, and the nodes without a value come last.
    """
    found = re.match(r"(under )?(-?\d+(?:\.\d+)?)", label or "")
    start = math.inf if not found else -math.inf if found[1] else float(found[2])
    return label is None, start, label or ""


def number(value: float | None) -> str:
    """Three decimals, or two significant digits where those would show less."""
    if value is None:
        return "–"
    if value < 0:
        return f"{value:z.3f}"
    if value == 0 or value >= 0.01:
        return f"{value:.3f}"
    return f"{value:.4f}" if value >= 0.001 else f"{value:.1e}".replace("e-0", "e-")
