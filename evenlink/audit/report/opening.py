"""What a report says first: whose lists were judged, under which settings, and whom not."""

from collections.abc import Iterator
from datetime import UTC, datetime

from evenlink.audit.results import AuditData
from evenlink.audit.wording import how_listed, setting, some_of
from evenlink.metrics import LARGE_GROUP


def opening(audit: AuditData) -> dict[str, str]:
    """A text for each heading."""
    return {
        "Whose lists": _whose(audit),
        "Settings": _settings(audit),
        "Not covered": " ".join(_not_covered(audit)) or "Every group of each attribute is covered.",
    }


def _whose(audit: AuditData) -> str:
    scope = audit.scope
    options = audit.options
    owners = f"{scope.listing_nodes:,} {options.side or 'node'}s"
    if options.impressions is not None:
        ends = {"from": options.impressions.since, "until": options.impressions.until}
        window = "".join(
            f", {word} {_moment(end)}" for word, end in ends.items() if end is not None
        )
        where = f", on the surface {scope.surface}" if scope.surface else ""
        if len(audit.surfaces) > 1:
            where = f", on {len(audit.surfaces)} surfaces"
        return f"What was shown in {scope.lists:,} requests by {owners}{where}{window}."
    whose = (
        f"all {owners}" if scope.lists >= scope.listing_nodes else f"{scope.lists:,} of {owners}"
    )
    return f"The first {options.k} places of the lists of {whose}."


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%d %B %Y, %H:%M} UTC"


def _settings(audit: AuditData) -> str:
    options = audit.options
    if "model" not in audit.systems:
        return "Those of the recommender that made the lists."
    served = setting("parity" if options.prior == "parity" else options.bias, options.balance)
    looks_up = audit.scope.reads_groups or options.reads_attributes
    return (
        f"A {audit.scope.method} model, serving {served}. "
        f"Its scores look up {'the groups of nodes' if looks_up else 'no group'}. "
        f"{how_listed(audit)} Live prices go by the groups of the listed nodes, and of the owner's "
        "neighbours."
    )


def _not_covered(audit: AuditData) -> Iterator[str]:
    for name, fairness in audit.judged.attributes.items():
        if not fairness.groups:
            yield f"All of {name}, which has fewer than two groups."
        if small := fairness.small_groups:
            nodes = sum(row.nodes for row in small)
            labels = some_of(small, 8)
            yield f"In {name}, groups under {LARGE_GROUP}: {labels}, with {nodes:,} nodes."
        if unknown := sum(row.nodes for row in fairness.groups if row.label is None):
            yield f"The groups of the {unknown:,} nodes without a value of {name}."
    if few := [name for name, each in audit.surfaces.items() if each.too_few]:
        yield f"The surfaces with too few lists: {', '.join(few)}."
    if not audit.judged.attributes:
        yield "Every group, since the graph has no attributes."
    if audit.scope.unaudited_direction:
        yield f"The lists that are made for {'users' if audit.options.side == 'item' else 'items'}."
