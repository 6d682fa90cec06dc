"""What a report says first: whose lists were judged, what made them, and whom it leaves out."""

from collections.abc import Iterator
from datetime import UTC, datetime

from evenlink.audit.results import AuditData
from evenlink.audit.wording import how_listed, setting, some_of
from evenlink.metrics import LARGE_GROUP

_MODELS: dict[tuple[str | None, bool], str] = {
    ("hybrid", True): "A fair hybrid model. It learns from past links what each is likely to "
    "choose, and is trained to leave out what their groups explain.",
    ("hybrid", False): "A plain hybrid model. It learns from past links what each is likely to "
    "choose, with no regard for fairness.",
    ("debayes", True): "A DeBayes model. It places everyone on a map by their past links, leaves "
    "out what their groups explain, and lists those nearby.",
    ("cne", False): "A CNE model. It places everyone on a map by their past links and lists those "
    "nearby, with no regard for fairness.",
    ("fair_sc", True): "A fair clustering. It sorts everyone by their past links into clusters "
    "that mix the groups.",
    ("fair_sc", False): "A plain clustering. It sorts everyone by their past links into clusters, "
    "with no regard for fairness.",
}
"""By the method, and whether it is a fair one."""


def opening(audit: AuditData) -> dict[str, str]:
    """A text for each heading."""
    return {
        "Whose lists": _whose(audit),
        "The recommender": _recommender(audit),
        "Not covered": " ".join(_not_covered(audit)) or "Every group of each attribute is covered.",
    }


def _whose(audit: AuditData) -> str:
    scope = audit.scope
    options = audit.options
    owners = f"{scope.listing_nodes:,} {f'{options.side}s' if options.side else 'people'}"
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


def _recommender(audit: AuditData) -> str:
    scope = audit.scope
    options = audit.options
    if "model" not in audit.systems:
        return "Whichever made these lists. The audit saw only what it showed."
    kind = _MODELS.get((scope.method, scope.fair is not False), f"A {scope.method} model.")
    if scope.fair is None:
        kind = f"A {scope.method} model."  # Earlier audits did not keep whether it was a fair one.
    served = setting("parity" if options.prior == "parity" else options.bias, options.balance)
    looks_up = scope.reads_groups or options.reads_attributes
    return (
        f"{kind} It was judged with {served}, and "
        f"{'looks up groups at every request' if looks_up else 'its scores look up no group'}. "
        f"{how_listed(audit) if scope.surface else ''}"
    ).rstrip()


def _not_covered(audit: AuditData) -> Iterator[str]:
    for name, fairness in audit.judged.attributes.items():
        if not fairness.groups:
            yield f"All of {name}, which has fewer than two groups."
        if small := fairness.small_groups:
            nodes = sum(row.nodes for row in small)
            labels = some_of(small, 8)
            yield f"In {name}, groups under {LARGE_GROUP}: {labels}, with {nodes:,} members."
        if unknown := sum(row.nodes for row in fairness.groups if row.label is None):
            yield f"The {unknown:,} whose {name} is not known, as members of their true groups."
    for name in audit.intersections:
        yield f"The combined groups of {name}, which are uneven: see the findings."
    if few := [name for name, each in audit.surfaces.items() if each.too_few]:
        yield f"The surfaces with too few lists: {', '.join(few)}."
    if not audit.judged.attributes:
        yield "Every group, since the graph has no attributes."
    if audit.scope.unaudited_direction:
        yield f"The lists that are made for {'users' if audit.options.side == 'item' else 'items'}."
