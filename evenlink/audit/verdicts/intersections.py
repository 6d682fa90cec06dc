"""Look for a disparity in the intersections that nobody named."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.results import Evenness, Fairness
from evenlink.audit.verdicts.assessment import assess
from evenlink.audit.verdicts.surfaces import confidence_for_each
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute, intersection, split_name

_MOST_PAIRS = 10
"""All pairs of five attributes. Each costs as much to judge as an attribute does."""


def uneven_intersections(
    evidence: Mapping[str, Evidence], judged: Mapping[str, Fairness]
) -> dict[str, Evenness]:
    """The pairs of attributes with a disparity in a measure by which neither part has one.

    Each keeps only the verdicts of those measures.
    """
    pairs = list(islice(_intersections(evidence), _MOST_PAIRS))
    found = {}
    for parts, joint in pairs:
        confidence = confidence_for_each(joint.criteria.confidence, len(pairs))
        criteria = joint.criteria.model_copy(update={"confidence": confidence})
        own = assess(replace(joint, criteria=criteria)).evenness()
        own.verdicts = {
            measure: verdict
            for measure, verdict in own.verdicts.items()
            if verdict == "disparity"
            if all(judged[part].verdicts.get(measure) != "disparity" for part in parts)
        }
        if own.verdicts:
            found[joint.grouping.name] = own
    return found


def _intersections(evidence: Mapping[str, Evidence]) -> Iterator[tuple[tuple[str, str], Evidence]]:
    audited = [set(split_name(name)) for name in evidence]
    for parts in combinations([name for name in evidence if "+" not in name], 2):
        if {*parts} in audited:
            continue
        first, second = (evidence[part].grouping for part in parts)
        try:
            listing = _joint(first.listing, second.listing)
            listed = _joint(first.listed, second.listed)
        except InvalidInput:
            continue  # It has too many groups to be named, too.
        grouping = replace(first, name="+".join(parts), listing=listing, listed=listed)
        # No system withholds a pair's labels as such, so all that are at hand are its sample.
        own = replace(evidence[parts[0]], grouping=grouping, quality=None, known=None)
        # Stated shares say nothing of what an intersection's groups are due.
        shares = own.criteria.shares
        is_stated = isinstance(shares, dict) and not shares.keys().isdisjoint(parts)
        is_unrecorded = own.population.allowed and own.population.allowed.lacks(grouping)
        if grouping.divides and not is_stated and not is_unrecorded:
            yield parts, own


def _joint(first: Attribute, second: Attribute) -> Attribute:
    if first.divides and second.divides:
        return intersection({"first": first, "second": second})
    return Attribute(("everyone",), np.zeros(len(first.codes), np.int32))
