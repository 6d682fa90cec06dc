"""How much one group's lists differ from everyone else's, beyond what chance gives.

Unlike the other measures it is no function of sums by group: chance is found by shuffling owners.
"""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.sums import quotient

SHUFFLES = 32
"""Their mean then adds only a 32nd to the variance of a gap."""
_MOST_SCATTER = 0.8
"""Where shuffled groups are further apart than this, a gap would magnify noise fivefold."""


class ListGap(Definition):
    name = "list_gap"
    title = "list gap"
    better = Better.LOWER
    needs = Needs.ONLY_OWNER_GROUPS
    usual_limit = 0.05
    default_target = 0.05
    summary = "How far the groups are shown different things. 0 is no further than by chance."
    definition = (
        "How much one group's lists differ from everyone else's, beyond chance. 0 is alike. It "
        "cannot tell taste from steering."
    )
    limit_means = "{:.0%} more of a group's places differ than chance explains"
    usual_limit_reason = "The usual limit of 0.05, one place in twenty, is evenlink's own."
    when_even = "the groups are shown much the same things"
    advice = (
        "A hybrid model that is trained with this attribute is fitted to a target for the list "
        "gap, and says what that costs each group."
    )


class ListDistances(NamedTuple):
    """Total-variation distances between the nodes that a group is shown and those that the other
    groups are. Each field has shape (groups,). With nothing to compare, a distance is 1."""

    observed: Floats
    variances: Floats
    """Of `observed`, if the lists are a sample."""
    chance: Floats
    """The mean distance when the groups are shuffled among the lists' owners."""
    chance_variances: Floats
    """Of one shuffle's distance."""

    @property
    def readable(self) -> Mask:
        """False where even shuffled groups share hardly a node, so that nothing can be told."""
        return self.chance <= _MOST_SCATTER

    def beyond_chance(self, distances: Floats) -> Floats:
        """Distances as gaps: 0 at chance or where chance explains all, and 1 at their greatest."""
        return quotient(distances - self.chance, 1 - self.chance)


def list_gaps(
    lists: Ints, codes: Ints, groups: int, rng: np.random.Generator, shuffles: int = SHUFFLES
) -> Floats:
    """Each group's list gap, shape (groups,), which noise can make a little negative.

    `codes`, shape (lists,), are the owners' groups. Owners without a value count for nobody.
    """
    filled = lists >= 0
    indptr = np.r_[0, filled.sum(axis=1).cumsum()]
    shown = lists[filled].astype(np.int32)
    distances = list_distances(indptr, shown, codes, groups, rng, shuffles)
    return distances.beyond_chance(distances.observed)


def list_distances(
    indptr: Ints,
    shown: Ints,
    codes: Ints,
    groups: int,
    rng: np.random.Generator,
    shuffles: int = SHUFFLES,
) -> ListDistances:
    """Where all of owner u's lists together show `shown[indptr[u] : indptr[u + 1]]`."""
    known = np.flatnonzero(codes >= 0)
    rows = known[np.argsort(codes[known], kind="stable")]
    starts = np.r_[0, np.bincount(codes[known], minlength=groups).cumsum()]
    totals = np.bincount(shown[np.repeat(codes >= 0, np.diff(indptr))])
    observed, variances = _distances(indptr, shown, rows, starts, totals, True)
    shuffled = np.array(
        [
            _distances(indptr, shown, rng.permutation(rows), starts, totals, False)[0]
            for _ in range(shuffles)
        ]
    )
    return ListDistances(observed, variances, shuffled.mean(axis=0), shuffled.var(axis=0, ddof=1))


@kernel
def _distances(
    indptr: Ints, shown: Ints, rows: Ints, starts: Ints, totals: Ints, with_variance: bool
) -> Floats:
    """Two rows: each group's total-variation distance from the rest, and its variance.

    Owner u is shown `shown[indptr[u] : indptr[u + 1]]`, and group g has the owners
    `rows[starts[g] : starts[g + 1]]`. `totals` counts the places of each node.
    """
    found = np.zeros((2, len(starts) - 1))
    counts = np.zeros_like(totals)
    seen = np.empty(len(totals) + 1, np.uint32)
    favoured = np.zeros(len(totals), np.bool_)
    everyone = totals.sum()
    for group in range(len(starts) - 1):
        members = rows[starts[group] : starts[group + 1]]
        places = 0
        distinct = np.uint64(0)
        for row in members:
            places += indptr[row + 1] - indptr[row]
            for place in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                node = np.uint32(shown[place])
                # The node is always written, but counted only if it is new. A branch is slower.
                seen[distinct] = node
                distinct += np.uint64(counts[node] == 0)
                counts[node] += 1
        rest = everyone - places

        # The distance is a difference of two shares: of places on the nodes that the group favours.
        own = 0
        others = 0
        for node in seen[:distinct]:
            favoured[node] = counts[node] * rest > (totals[node] - counts[node]) * places
            own += favoured[node] * counts[node]
            others += favoured[node] * (totals[node] - counts[node])
            counts[node] = 0
        if places == 0 or rest == 0:
            found[0, group] = 1
            continue
        found[0, group] = own / places - others / rest
        if not with_variance:
            continue

        squares = 0.0
        for row in members:
            hits = 0
            for node in shown[indptr[row] : indptr[row + 1]]:
                hits += favoured[node]
            squares += (hits - own / places * (indptr[row + 1] - indptr[row])) ** 2
        found[1, group] = squares * everyone / rest / places**2
    return found
