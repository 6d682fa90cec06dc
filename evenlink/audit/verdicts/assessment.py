"""From one attribute's evidence to its measures, rows and verdicts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from evenlink import metrics
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.measures import registered
from evenlink.audit.measures.rows import group_rows, pair_rows
from evenlink.audit.results import Evenness, Fairness, Verdict

worst_first = get_args(Verdict).index
"""A sort key: a disparity is worse than insufficient data, and that is worse than a pass."""


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict that speaks for all. Having none is no pass."""
    return min(verdicts, key=worst_first, default="insufficient_data")


def assess(evidence: Evidence, of_scores: Fairness | None = None) -> Fairness:
    """Take every registered measure that applies, and judge it among the labelled nodes alone.

    `of_scores` holds the measures of scores, to which these are added in a copy.
    """
    grouping = evidence.grouping
    fairness = of_scores.model_copy(deep=True) if of_scores else Fairness()
    fairness.pairs = fairness.pairs or list(pair_rows(grouping).values())
    fairness.known_share = min(evidence.known_shares)
    rows = group_rows(evidence)
    fairness.groups = list(rows.listing.values())
    if not grouping.one_sided:
        fairness.groups += rows.listed.values()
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
            verdict = among_large.standing(kind.better, limit) if among_large else None
            if verdict != "disparity" and not fairness.has_two_large_groups:
                verdict = None
            fairness.limits[kind.name] = limit
            fairness.verdicts[kind.name] = verdict or "insufficient_data"
    fairness.verdict = worst(fairness.verdicts.values())
    return fairness


def leave_out_quality(found: Evenness) -> None:
    """For a system that was tested on fewer splits than the one that it stands beside.

    Noise lowers the worst of several groups, so it would look less even than it is.
    """
    for kind in registered():
        if kind.needs_held_out_edges and kind.name in found.verdicts:
            setattr(found, kind.name, None)
            found.verdicts[kind.name] = "insufficient_data"
    if isinstance(found, Fairness):
        found.unadjusted_quality_ratio = None
    found.verdict = worst(found.verdicts.values())


def verdict_on(
    evidence: Evidence,
    of_scores: Fairness | None = None,
    *,
    had_labels: bool,
    withheld: Evidence | None = None,
) -> Fairness:
    """`assess`, but where few nodes have a value a pass must also hold on withheld labels.

    A system can be even among the nodes whose labels it had, and uneven among all the others.
    If it never `had_labels`, all count as withheld. Otherwise it passes only by `withheld`, the
    lists of a refit that was denied some of them.
    """
    fairness = assess(evidence, of_scores)
    if not evidence.few_labels:
        return fairness
    if not had_labels:
        withheld = replace(evidence, all_labels=evidence.grouping)
    fairness.withheld = assess(withheld) if withheld else None
    confirmed = fairness.withheld.verdicts if fairness.withheld else {}
    for name, verdict in fairness.verdicts.items():
        fairness.verdicts[name] = worst([verdict, confirmed.get(name, "insufficient_data")])
    fairness.verdict = worst(fairness.verdicts.values())
    return fairness
