"""What an audit says of the policy: the other side, unnamed intersections, and overrides.

No sentence here names a group.
"""

from collections.abc import Iterator

from evenlink.audit.measures import measure_named
from evenlink.audit.results import AuditData, Evenness
from evenlink.audit.wording import interval


def policy_findings(audit: AuditData) -> Iterator[str]:
    """They follow the other findings."""
    if other := audit.other_side:
        yield (
            f"The lists of both sides are shown. These findings are of those made for "
            f"{audit.options.side}s. For those made for {other.side}s the verdict is "
            f"{other.verdict.replace('_', ' ')}."
        )
        for name, evenness in other.attributes.items():
            for figure in _disparities(evenness):
                yield f"{name}: in the lists made for {other.side}s, {figure}."
    for name, evenness in audit.intersections.items():
        yield (
            f"{name}: this intersection is uneven, though its parts are not: "
            f"{'; '.join(_disparities(evenness))}. The verdict does not cover it. To even it out "
            "and have it judged, name it among the policy's `attributes` and train again."
        )
    if audit.overrides:
        names = ", ".join(f"`{name}`" for name in audit.overrides)
        yield f"This audit was not judged as the policy states, since it has its own {names}."


def _disparities(evenness: Evenness) -> Iterator[str]:
    for name, verdict in evenness.verdicts.items():
        if verdict == "disparity" and (found := evenness.measure(name)):
            kind = measure_named(name)
            asked = kind.better.asks(evenness.limits[name])
            yield f"the {kind.title} is {interval(found)}, and should be {asked}"
