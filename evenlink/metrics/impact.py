"""Whether every group is shown to every group equally often."""

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.attributes import Attribute
from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.sums import Membership, group_sums, least_over_greatest


class ImpactRatio(Definition):
    name = "impact_ratio"
    title = "impact ratio"
    better = Better.HIGHER
    needs = Needs.LISTED_GROUPS
    usual_limit = 0.8  # As for exposure, but an audit applies it only if asked.
    summary = "How evenly each group is shown to each other group. 1 is even."
    definition = (
        "The least rate at which one group is shown to another, over the greatest, with every "
        "place counting the same. It falls both when a group is shown less and when groups are "
        "shown to themselves. 1 is even, which can leave a small group with few that it knows."
    )
    limit_means = "the rarest pairing of groups is shown {:.0%} as often as the commonest"
    usual_limit_reason = "It has a limit only where an audit asks for one."
    when_even = "the groups are shown to each other about evenly"
    advice = (
        "A hybrid model takes a target for the impact ratio, best with `groups_at_serving`, and "
        "says what that costs each group."
    )


def impact_ratio(places: Floats, pairs: Floats, compared: Mask) -> float | None:
    """The least rate at which one group is shown to another, over the greatest.

    `places` is a `place_table` without rank weights, `pairs` is `possible_pairs`, and `compared`
    marks their cells to compare. Gives None unless those hold two listed groups.
    """
    if (compared & (pairs > 0)).any(axis=0).sum() < 2:
        return None
    return least_over_greatest(places[compared], pairs[compared])


def possible_pairs(
    owners: Ints,
    listing: Membership,
    listed: Membership,
    listable: Mask,
    *,
    one_sided: bool,
    lists: Ints | None = None,
) -> Floats:
    """How many (list, listable node) pairs there are, shaped as a `place_table`.

    If `one_sided`, the lists' owners are among the listed nodes, and none can list itself.
    `lists` counts the lists of each of `owners`, by default one.
    """
    own = listing.among(owners) if isinstance(listing, Attribute) else listing[owners]
    lists = np.ones(len(owners), np.int64) if lists is None else lists
    pairs = np.outer(group_sums(own, lists), group_sums(listed, listable))
    if one_sided:
        pairs -= np.diag(group_sums(own, lists * listable[owners]))
    return pairs
