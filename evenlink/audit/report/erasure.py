"""Take a group's label out of a stored audit."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from evenlink.audit.results import AuditData, Fairness, Remedy, SurfaceVerdict, System, Trial
from evenlink.audit.wording import quoted
from evenlink.graph.attributes import JOINT, split_name

A = TypeVar("A", bound=AuditData)


def without_group(audit: A, attribute: str, label: str) -> A:
    """A copy in which the group, and any intersection with it, is called `(erased N)`.

    Its figures and verdicts stay as they were, and so does the rest of each finding.
    """
    audit = audit.model_copy(deep=True)
    for name in audit.judged.attributes:
        parts = [name] if name == attribute else split_name(name)
        if attribute not in parts:
            continue
        # Numbered by their rows, so that two erased groups stay apart.
        labels = dict.fromkeys(_labels(audit, name))
        blanks = {
            each: f"(erased {number})"
            for number, each in enumerate(labels, 1)
            if each and _holds(each, parts, attribute, label)
        }
        if blanks:
            _rename(audit, name, blanks)
    costs = audit.targets.group_costs.get(attribute, []) if audit.targets else []
    for number, cost in enumerate(costs, 1):
        if cost.label == label:
            cost.label = f"(erased {number})"
    for report in (audit.clusters or {}).values():
        for cluster in report.clusters:
            if attribute in cluster.groups:
                cluster.groups[attribute] = {
                    f"(erased {number})" if name == label else name: size
                    for number, (name, size) in enumerate(cluster.groups[attribute].items(), 1)
                }
    return audit


def _measured(audit: AuditData, attribute: str) -> list[Fairness]:
    """The attribute's figures for each system and each surface, with the judged system first."""
    holders: list[System | SurfaceVerdict] = [*audit.systems.values(), *audit.surfaces.values()]
    return [each.attributes[attribute] for each in holders if attribute in each.attributes]


def _labels(audit: AuditData, attribute: str) -> Iterator[str | None]:
    """Every label of the attribute that the audit holds, with those of the rows first."""
    for fairness in _measured(audit, attribute):
        yield from (row.label for row in fairness.groups)
        yield from (label for pair in fairness.pairs for label in (pair.listing, pair.listed))
    if isinstance(shares := audit.options.shares, Mapping):
        yield from shares.get(attribute, ())


def _rename(audit: AuditData, attribute: str, names: Mapping[str, str]) -> None:
    def renamed(label: str | None) -> str | None:
        return label and names.get(label, label)

    for own in _measured(audit, attribute):
        for fairness in filter(None, [own, own.withheld]):
            for row in fairness.groups:
                row.label = renamed(row.label)
            for pair in fairness.pairs:
                pair.listing = renamed(pair.listing)
                pair.listed = renamed(pair.listed)
    for density in audit.densities.get(attribute, ()):
        density.label = names.get(density.label, density.label)
    for cost in (trial.worst_served for trial in (*audit.trials, *audit.trainings)):
        if cost and cost.attribute == attribute:
            cost.label = names.get(cost.label, cost.label)
    proposals: list[Remedy | Trial] = [*audit.remedies, *audit.trainings]
    proposed = [(each.train or {}).get("targets", {}).get("shares") for each in proposals]
    for shares in audit.options.shares, *proposed:
        if isinstance(shares, dict) and attribute in shares:
            shares[attribute] = {names.get(old, old): due for old, due in shares[attribute].items()}

    def reworded(text: str, about: str) -> str:
        for old, new in names.items():
            # A sentence about another attribute names this one after the label.
            after = "" if about == attribute else f" of {attribute}"
            text = text.replace(quoted(old) + after, quoted(new) + after)
        return text

    for remedy in audit.remedies:
        remedy.text = reworded(remedy.text, remedy.attribute)
    audit.findings = [
        reworded(text, attribute if text.startswith(f"{attribute}: ") else "")
        for text in audit.findings
    ]


def _holds(whole: str, parts: list[str], attribute: str, label: str) -> bool:
    """Whether the group `whole`, of the intersection of `parts`, lies within that label."""
    pieces = whole.split(JOINT) if len(parts) > 1 else [whole]
    if len(pieces) == len(parts):
        return pieces[parts.index(attribute)] == label
    # A label that holds the joint itself hides where the pieces end. Better to blank too much.
    return JOINT + label + JOINT in JOINT + whole + JOINT
