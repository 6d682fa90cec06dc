"""What a model may claim of a target. Where labels are few, only withheld ones can show it."""

import numpy as np

from evenlink import metrics
from evenlink.arrays import Ints
from evenlink.labels.everyone import Due, Everyone, Span
from evenlink.labels.known import KnownGroups
from evenlink.labels.withheld import is_uncertain
from evenlink.model.targets import Outcome
from evenlink.serving import Recommender
from evenlink.serving.priced_groups import PricedGroups, places_of
from evenlink.targets.constraints import Constraint


def outcome_of(constraint: Constraint, value: float | None) -> Outcome:
    """From its measure, if that can be taken as it is."""
    groups = constraint.groups
    is_met = value is not None and constraint.shortfall(value) <= 0
    side = groups.graph.side_names[groups.side]
    return Outcome(asked=constraint.limit, reached=value, met=is_met, side=side)


def claimed(
    constraint: Constraint, fitted: float, served: Recommender, owners: Ints, lists: Ints
) -> Outcome:
    """For these lists of the priced model, which reach `fitted` by the groups that it counts by."""
    groups = constraint.groups
    graph = groups.graph
    other = graph.other_side(groups.side)
    sides = {"exposure_ratio": [other], "list_gap": [groups.side]}.get(constraint.name)
    attributes = {
        s: graph.sides[s].attributes.get(groups.name) for s in sides or (groups.side, other)
    }
    uncertain = [side for side, each in attributes.items() if each and is_uncertain(each)]
    outcome = outcome_of(constraint, fitted)
    if not uncertain:
        return outcome
    outcome.fitted, outcome.reached, outcome.met = fitted, None, None
    has_sample = all(served.model.withholds(side, groups.name) for side in uncertain)
    if has_sample and (span := _among_everyone(constraint, served, owners, lists)):
        outcome.reached, outcome.low, outcome.high = span
        outcome.met = constraint.measure.better.is_met(span.low, span.high, constraint.limit)
    return outcome


def _among_everyone(
    constraint: Constraint, served: Recommender, owners: Ints, lists: Ints
) -> Span | None:
    groups = constraint.groups
    name, labels = groups.name, groups.listed.labels
    count = len(groups.graph.sides[groups.side])
    if constraint.name == "list_gap":
        return PricedGroups(served, groups.side, name).list_gap(owners, lists, count)
    other = groups.graph.other_side(groups.side)
    listing = listed = PricedGroups(served, other, name).known()
    if name not in groups.graph.sides[groups.side].attributes:
        listing = KnownGroups.of_everyone(count)
    elif other != groups.side:
        shared = labels if constraint.name == "segregation" else None
        listing = PricedGroups(served, groups.side, name, shared).known()
    is_impact = constraint.name == "impact_ratio"
    shares = "members" if is_impact else served.model.options.aims.shares
    weights = np.ones(1) if is_impact else metrics.place_weights(lists.shape[1])
    degrees = served.graph.sides[other].in_degrees[: len(groups.listable)]
    due = Due.of(shares, name, labels, groups.listable, degrees)
    places = places_of(lists, weights, len(groups.listable))
    everyone = Everyone(places, owners, listing, listed, due, 1 - len(owners) / count)
    if is_impact:
        return everyone.impact_ratio(metrics.LARGE_GROUP, np.ones(len(owners)))
    if constraint.name == "segregation":
        return everyone.segregation()
    return everyone.exposure_ratio(metrics.LARGE_GROUP)
