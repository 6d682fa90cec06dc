"""How much more often than by chance both ends of a place, or of an edge, share a group."""

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import threads
from evenlink.graph.attributes import Attribute
from evenlink.metrics.definition import Better, Definition, Needs


class Segregation(Definition):
    name = "segregation"
    title = "segregation"
    better = Better.NEARER_ZERO
    needs = Needs.SHARED_GROUPS
    usual_limit = 0.1
    default_target = 0.1
    summary = "How much people are shown their own group. 0 is no more than by chance."
    definition = (
        "How much more often than by chance a list shows its owner's own group. 0 is chance, 1 is "
        "never another group, and below 0 groups are shown to each other more than to themselves."
    )
    limit_means = "lists go {:.0%} of the way from chance to showing only one's own group"
    usual_limit_reason = (
        "The usual limit is evenlink's own: 0.1, or half the segregation of the links that people "
        "made themselves, if that is more."
    )
    when_even = "the lists mix the groups"
    advice = (
        "A hybrid model that is trained with this attribute is fitted to a target for segregation, "
        "and says what that costs each group. With `groups_at_serving` it meets harder targets."
    )


def segregation(table: Floats) -> float | None:
    """(same - chance) / (1 - chance), where `same` is the share of places within one group.

    Args:
        table: Rank-weighted places by the owner's group and the listed group, as in `place_table`.
            Both axes have the same labels, and last the nodes without a value, which are left out.

    Returns:
        None if the places are all of one group.

    Example:
        >>> segregation(np.array([[3.0, 1, 9], [1, 3, 0], [0, 0, 0]]))
        0.5
    """
    known = table[:-1, :-1]
    return segregation_of(known.diagonal(), known.sum(axis=1), known.sum(axis=0))


def segregation_of(same: Floats, by_owner: Floats, by_listed: Floats) -> float | None:
    """The same from all that it needs of that table: its diagonal, and its sums both ways."""
    if not (total := by_owner.sum()):
        return None
    chance = by_owner @ by_listed / total**2
    return None if chance > 1 - 1e-12 else float((same.sum() / total - chance) / (1 - chance))


def segregation_slopes(table: Floats, value: float) -> tuple[Floats, float]:
    """How far one more place in each cell moves the value of a table, and 1 - chance.

    The table has only the groups with a label.
    """
    shares = table / table.sum()
    listing = shares.sum(axis=1)
    listed = shares.sum(axis=0)
    room = 1 - listing @ listed
    slopes = (np.eye(len(table)) - (1 - value) * np.add.outer(listed, listing)) / room
    slopes -= (slopes * shares).sum()
    return slopes / table.sum(), float(room)


def graph_segregation(
    indptr: Ints, indices: Ints, listing: Attribute, listed: Attribute
) -> float | None:
    """The same over the edges in one side's sparse rows. Both attributes have the same labels."""
    count = listed.count
    mine = listing.group_of * count
    theirs = listed.group_of

    def tally(start: int, stop: int) -> Ints:
        cells = np.repeat(mine[start:stop], np.diff(indptr[start : stop + 1]))
        cells += theirs.take(indices[indptr[start] : indptr[stop]])
        return np.bincount(cells, minlength=count**2)

    table = sum(threads.stream(lambda span: tally(*span), threads.weighted_spans(indptr)))
    return segregation(np.reshape(table, (count, count)).astype(float))
