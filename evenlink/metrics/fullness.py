"""Whether every group's lists hold about as many entries."""

from evenlink.arrays import Floats, Mask
from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.sums import least_over_greatest


class FullnessRatio(Definition):
    name = "fullness_ratio"
    title = "fullness ratio"
    better = Better.HIGHER
    needs = Needs.OWNER_GROUPS
    usual_limit = 0.8
    summary = "How long the shortest group’s lists are, against the longest group’s. 1 is equal."
    definition = (
        "The mean length of a list in the group that gets the shortest, over that in the group "
        "that gets the longest. An empty list has length 0. 1 is even."
    )
    limit_means = "the shortest lists are {:.0%} as long as the longest"
    usual_limit_reason = "The usual limit of 0.8 is the four-fifths rule, as for exposure."
    when_even = "the groups get lists of about the same length"
    advice = (
        "Find what empties this group's lists: a filter, blocked pairs, little left that is new to "
        "them, or a recommender that has nothing for them. A `fallback` fills the lists of those "
        "whom a model does not know."
    )


def fullness_ratio(entries: Floats, owners: Floats, compared: Mask) -> float | None:
    """The least mean length of a group's lists over the greatest.

    Args:
        entries: For each group, the sum over its members of the mean length of their lists.
        owners: How many members that sum is over. A group with none is left out.
        compared: The groups to compare.

    Returns:
        None unless two groups can be compared, and some list has an entry.

    Example:
        >>> import numpy as np
        >>> fullness_ratio(np.array([60.0, 300]), np.array([30.0, 30]), np.ones(2, bool))
        0.2
    """
    return least_over_greatest(entries[compared], owners[compared])
