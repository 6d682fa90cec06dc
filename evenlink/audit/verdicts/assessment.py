"""From one attribute's evidence to its measures, rows and verdicts."""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from evenlink import metrics
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.measures import VerdictMeasure, registered
from evenlink.audit.measures.among_everyone import AmongEveryone
from evenlink.audit.measures.rows import group_rows, pair_rows
from evenlink.audit.results import Evenness, Fairness, Measure, Verdict
from evenlink.audit.verdicts.wanted import labels_wanted
from evenlink.labels.everyone import Span
from evenlink.labels.rounding import unrounded

worst_first = get_args(Verdict).index
"""A sort key: a disparity is worse than insufficient data, and that is worse than a pass."""
_OF_OWNERS = metrics.Needs.OWNER_GROUPS, metrics.Needs.ONLY_OWNER_GROUPS


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict that speaks for all. Having none is no pass."""
    return min(verdicts, key=worst_first, default="insufficient_data")


def assess(evidence: Evidence, of_scores: Fairness | None = None) -> Fairness:
    """Take every registered measure that applies, and judge it by the labels at hand.

    `of_scores` holds the measures of scores, to which these are added in a copy.
    """
    grouping = evidence.grouping
    fairness = of_scores.model_copy(deep=True) if of_scores else Fairness()
    fairness.pairs = fairness.pairs or list(pair_rows(grouping).values())
    fairness.known_share = min(evidence.known_shares)
    fairness.chance_share = max(np.subtract(evidence.known_shares, evidence.certain_shares)) or None
    rows = group_rows(evidence)
    fairness.groups = list(rows.listing.values())
    if not grouping.one_sided:
        fairness.groups += rows.listed.values()
    for kind in registered():
        if not kind.applies(grouping) or (kind.needs_held_out_edges and evidence.quality is None):
            continue
        measure = kind(evidence)
        among_large = _estimate(measure, metrics.LARGE_GROUP)
        setattr(fairness, kind.name, among_large or _estimate(measure, 1))
        if isinstance(measure, AmongEveryone) and measure.covers_everyone:
            fairness.of_everyone.append(kind.name)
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


def _estimate(measure: VerdictMeasure, least: int) -> Measure | None:
    """A measure that takes each node to be in its likeliest group gets a wider interval."""
    found = measure.estimate(least)
    if not found or (isinstance(measure, AmongEveryone) and measure.covers_everyone):
        return found
    evidence = measure.evidence
    span = Span(found.value, found.low, found.high)
    if evidence.uncertain_ends[0] and measure.needs is not metrics.Needs.LISTED_GROUPS:
        span = unrounded(span, evidence.grouping.listing, measure.better)
    if evidence.uncertain_ends[1] and measure.needs not in _OF_OWNERS:
        span = unrounded(span, evidence.grouping.listed, measure.better)
    return Measure(**span._asdict())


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
    If it never `had_labels`, all count as withheld. Otherwise it passes only by those that it
    withheld itself, or by `withheld`, the lists of a refit that was denied some.
    """
    fairness = assess(evidence, of_scores)
    if not evidence.few_labels:
        return fairness
    if evidence.known or not had_labels:
        withheld = evidence.as_sample()
    fairness.withheld = assess(withheld) if withheld else None
    confirmed = fairness.withheld.verdicts if fairness.withheld else {}
    for name, verdict in fairness.verdicts.items():
        fairness.verdicts[name] = worst([verdict, confirmed.get(name, "insufficient_data")])
    fairness.verdict = worst(fairness.verdicts.values())
    fairness.labels_wanted = labels_wanted(evidence, fairness)
    return fairness
