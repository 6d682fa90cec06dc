"""Names and numbers as findings and reports write them."""

import math
import re
from typing import Literal

from evenlink.audit.results import AuditData, GroupRow, Measure


def quoted(label: str | None) -> str:
    """A group's name. Erasure finds a label in a finding by its quotation marks."""
    return "nodes without a value" if label is None else f"“{label}”"


def some_of(rows: list[GroupRow], most: int) -> str:
    """The names of the first `most` groups, and how many more there are."""
    more = f" and {len(rows) - most} more" if len(rows) > most else ""
    return ", ".join(quoted(row.label) for row in rows[:most]) + more


def members(label: str | None) -> str:
    """A group as the subject of a sentence, in the plural."""
    return quoted(label) if label is None else f"nodes in {quoted(label)}"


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
    """As a request would give it."""
    priors: dict[float | str, str] = {0.0: "oblivious", 1.0: "biased", "parity": "parity"}
    prior = f"prior={priors[blend]}" if blend in priors else f"blend={blend:g}"
    return prior if balance is None else f"balance={balance} with {prior}"


def how_listed(audit: AuditData) -> str:
    """Which options and which prices a model's lists were made with."""
    scope = audit.scope
    if scope.surface is None:
        return (
            "The lists are of no surface, and any prices in them are the training's. A surface "
            "moves prices with its own traffic."
        )
    rules = ", ".join([f"k={audit.options.k}", *scope.surface_rules])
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
