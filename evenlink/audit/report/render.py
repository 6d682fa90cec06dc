"""Fill the templates. All markup is theirs, and they escape whatever they are given."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from evenlink.audit.measures import measure_named, registered
from evenlink.audit.report import charts, maps
from evenlink.audit.report.decided import against_popularity, measures_with, what_is_decided
from evenlink.audit.report.opening import opening
from evenlink.audit.results import AuditData
from evenlink.audit.wording import (
    natural_order,
    number,
    percent,
    setting,
    window_in_words,
    without_options,
)
from evenlink.metrics import LARGE_GROUP, LEAST_SHOWN, Auc

if TYPE_CHECKING:
    from jinja2 import Environment

_SYSTEMS = {
    "model": "This model",
    "biased": "With group patterns",
    "plain": "Plain model",
    "cne": "CNE",
    "popularity": "Popularity",
    "random": "Random",
    "lists": "Given lists",
}
_ABOUT_SYSTEMS = {
    "biased": "This model with what the groups explain put back (the biased prior).",
    "plain": "The hybrid method with no attribute, and nothing done about fairness.",
    "cne": "An embedding with nothing done about fairness.",
    "popularity": "Shows everyone the entries with the most links.",
}
_VERDICTS = {
    "disparity": ("✕", "Disparity"),
    "insufficient_data": ("?", "Insufficient data"),
    "no_disparity_found": ("✓", "No disparity found"),
}


def render_report(audit: AuditData, provenance: Mapping[str, str]) -> str:
    """`provenance` says, as a text for each label, what was audited and when."""
    return templates().get_template("report.html").render(audit=audit, provenance=provenance)


def _in_order(rows: Iterable[Any]) -> list[Any]:
    """Things with a `label`, side by side and then in the labels' natural order."""
    return sorted(
        rows, key=lambda row: (getattr(row, "side", None) == "item", natural_order(row.label))
    )


def _fairness_by_system(audit: AuditData, attribute: str) -> list[dict[str, Any]]:
    return [dict(system.attributes[attribute]) for system in audit.systems.values()]


@cache
def templates() -> "Environment":
    """The report's templates, with the filters and names that they use."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    found = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters.update(window_in_words=window_in_words)
    found.filters.update(in_order=_in_order, without_options=without_options)
    found.filters.update(capitalised=lambda text: text[:1].upper() + text[1:])
    found.filters.update(number=number, percent=percent, thousands="{:,}".format)
    found.globals.update(charts=charts, maps=maps, measures=registered)
    found.globals.update(measure_named=measure_named, opening=opening, setting=setting)
    found.globals.update(measures_with=measures_with, what_is_decided=what_is_decided)
    found.globals.update(against_popularity=against_popularity)
    found.globals.update(fairness_by_system=_fairness_by_system)
    found.globals.update(SYSTEMS=_SYSTEMS, ABOUT_SYSTEMS=_ABOUT_SYSTEMS, VERDICTS=_VERDICTS)
    found.globals.update(LARGE=LARGE_GROUP, SHOWN=LEAST_SHOWN, AUC=Auc)
    return found
