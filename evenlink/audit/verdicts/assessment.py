"""From one attribute's evidence to its measures, rows and verdicts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from evenlink import metrics
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.measures import registered
from evenlink.audit.measures.rows import group_rows, pair_rows
from evenlink.audit.results import Fairness, Verdict


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """A disparity is worse than insufficient data, and that than a pass. None at all is no pass."""
    return min(verdicts, key=get_args(Verdict).index, default="insufficient_data")


def assess(evidence: Evidence, of_scores: Fairness | None = None) -> Fairness:
    """Take every registered measure that applies, and judge it among the labelled nodes.

    `of_scores` holds the measures of scores, to which these are added in a copy. Pass the result
    through `vouched_for` before its verdicts are trusted.
    """
    grouping = evidence.grouping
    fairness = of_scores.model_copy(deep=True) if of_scores else Fairness()
    fairness.pairs = fairness.pairs or pair_rows(grouping, {})
    fairness.known_share = min(evidence.known_shares)
    rows = group_rows(evidence)
    fairness.groups = [
        *rows.listing.values(),
        *([] if grouping.one_sided else rows.listed.values()),
    ]
    for kind in registered():
        if not kind.applies(grouping) or (kind.needs_held_out_edges and evidence.quality is None):
            continue
        measure = kind(evidence)
        among_large = measure.estimate(metrics.LARGE_GROUP)
        setattr(fairness, kind.name, among_large or measure.estimate(1))
        measure.annotate(fairness, rows)
        if among_large:
            fairness.rests_on.append(kind.name)
        if (limit := kind.limit(evidence.criteria, evidence.all_labels or grouping)) is not None:
            fairness.limits[kind.name] = limit
            fairness.verdicts[kind.name] = (
                kind.better.standing(among_large, limit) if among_large else "insufficient_data"
            )
    fairness.verdict = worst(fairness.verdicts.values())
    if not has_two_large_groups(fairness):
        _withhold_a_pass(fairness)
    return fairness


def vouched_for(fairness: Fairness, evidence: Evidence, withheld: Fairness | None) -> Fairness:
    """Where few nodes have a value, let a pass stand only if withheld labels pass too.

    A system can be even among the nodes whose labels it had, and uneven among all the others.
    """
    if not evidence.few_labels:
        return fairness
    fairness.withheld = withheld
    for name, verdict in fairness.verdicts.items():
        among_withheld = withheld.verdicts.get(name) if withheld else None
        fairness.verdicts[name] = worst([verdict, among_withheld or "insufficient_data"])
    fairness.verdict = worst(fairness.verdicts.values())
    return fairness


def verdict_on(
    evidence: Evidence, of_scores: Fairness | None = None, *, had_labels: bool
) -> Fairness:
    """`assess` and `vouched_for`, for a system from which no labels can be withheld any more."""
    withheld = None
    if evidence.few_labels and not had_labels:
        withheld = assess(replace(evidence, all_labels=evidence.grouping))
    return vouched_for(assess(evidence, of_scores), evidence, withheld)


def has_two_large_groups(fairness: Fairness) -> bool:
    """Whether some side has two labelled groups that a verdict can cover."""
    sides = [row.side for row in fairness.groups if row.label is not None and not row.small]
    return len(set(sides)) < len(sides)


def _withhold_a_pass(fairness: Fairness) -> None:
    for name, verdict in fairness.verdicts.items():
        fairness.verdicts[name] = worst([verdict, "insufficient_data"])
    fairness.verdict = worst(fairness.verdicts.values())
