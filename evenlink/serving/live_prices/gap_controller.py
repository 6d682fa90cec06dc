"""How the prices that hold the list gap move: one for each much-shown node and owner's group.

A price falls while its group is shown the node more often than everyone is, and rises while it is
shown less often. A group's prices stay within its freedom. That is 0 until the group's gap is
past the target and too wide for chance, and then grows or shrinks to keep it inside the target.

The constants were chosen on MovieLens-100k and 1M, under the traffic of `benchmarks/traffic.py`,
and on the generated shop of `tests/surfaces/test_list_gap.py`.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import MISSING
from evenlink.metrics import LARGE_GROUP
from evenlink.metrics.list_gap import list_distances
from evenlink.metrics.sums import quotient
from evenlink.serving.adjustments import WIDEST_INDEXED

KEPT_LISTS = 4000
"""The gap is that of so many lists. Fewer would hide more of it, and more would answer later."""
MOST_PRICE = WIDEST_INDEXED / 2
"""In log-odds, so that an index can still find the lists."""
_MOST_PRICED = 2000
"""As in training. Every list pays for each node that has prices."""
_DEVIATIONS = 3
"""Chance is taken to add at most this many standard deviations of the shuffles to a gap."""
_AIM = 0.25
"""As a share of the target. The rest allows for the part of a gap that a few lists hide."""
_FREEDOM_GAIN = 3.0
"""While all the recent lists are renewed, a freedom moves by this times its gap's excess."""
_USUAL_FREEDOM = 0.4
_LEAST_PACE = 0.05
"""While its gap is within the target, a freedom under the usual one slows down, as far as this."""
_GAIN = 0.01
"""How far one place too many moves a price, times the group's share of the lists."""
_SMALL_SHARE = 0.04
"""This is added to that share, since a small group's counts are noisy."""
_RESPONSE = 2.0
"""As in training: a node's places grow by this share of themselves for each unit of log-odds."""


class RecentLists(NamedTuple):
    """Oldest first."""

    owners: Ints
    nodes: Ints
    """Shape (lists, places), with -1 in empty places."""

    @classmethod
    def joined(cls, parts: Sequence["RecentLists"], most: int) -> "RecentLists":
        """The last `most` lists of these, which may differ in length."""
        owners = np.concatenate([part.owners for part in parts])
        nodes = np.full((len(owners), max(part.nodes.shape[1] for part in parts)), -1, np.int32)
        start = 0
        for _, own in parts:
            nodes[start : start + len(own), : own.shape[1]] = own
            start += len(own)
        return cls(owners[-most:], nodes[-most:])


class GroupGaps(NamedTuple):
    """Each field has an entry for each group, numbered as `Side.columns` is."""

    values: Floats
    """NaN for a group that cannot be judged."""
    noise: Floats
    """The most that chance adds to a value."""

    @classmethod
    def of(cls, lists: RecentLists, groups: Ints, firsts: Ints, shuffles: int) -> "GroupGaps":
        """As an audit of impressions has them: a busy owner counts more, and is shuffled whole.

        `groups` are the owners', shape (lists, attributes), and `firsts` is from `first_columns`.
        """
        order = np.argsort(lists.owners, kind="stable")
        nodes = lists.nodes[order]
        starts = np.flatnonzero(np.diff(lists.owners[order], prepend=-1))
        indptr = np.r_[0, (nodes >= 0).sum(axis=1).cumsum()][np.append(starts, len(order))]
        # Nodes are numbered anew, so that a shuffle costs no more in a large catalogue.
        _, shown = _numbered(nodes)
        gaps = cls(np.full(firsts[-1], np.nan), np.zeros(firsts[-1]))
        rng = np.random.default_rng(len(shown) + len(starts))
        for columns, (first, end) in zip(groups[order[starts]].T, pairwise(firsts), strict=True):
            count = int(end - first - 1)
            codes = np.where(columns < first + count, columns - first, MISSING).astype(np.int32)
            large = np.bincount(codes[codes >= 0], minlength=count) >= LARGE_GROUP
            if large.sum() < 2:
                continue
            found = list_distances(indptr, shown, codes, count, rng, shuffles)
            values = found.beyond_chance(found.observed)
            deviations = quotient(np.sqrt(found.chance_variances), 1 - found.chance)
            gaps.values[first : end - 1] = np.where(large & found.readable, values, np.nan)
            gaps.noise[first : end - 1] = _DEVIATIONS * deviations
        return gaps

    def missed(self, limits: Floats) -> Mask:
        """The groups whose gaps are past their limits by more than chance explains."""
        return self.values - self.noise > limits


class NodePrices(NamedTuple):
    """Amounts of log-odds for some nodes, by the groups of a list's owner."""

    head: Ints
    """The nodes that have prices, in ascending order."""
    prices: Floats
    """Shape (groups, head + 1). The last column is for all other nodes, and is 0."""
    freedoms: Floats
    """How far each group's prices may be from 0."""

    @classmethod
    def zeros(cls, groups: int) -> "NodePrices":
        """Prices that change nothing."""
        return cls(np.empty(0, np.int32), np.zeros((groups, 1), np.float32), np.zeros(groups))

    @classmethod
    def mean(cls, steps: Sequence["NodePrices"]) -> "NodePrices":
        """For lists that all get the same prices, and so cannot make up for each other."""
        widest = max(reversed(steps), key=lambda each: len(each.head))
        return widest._replace(prices=np.mean([each._on(widest.head) for each in steps], axis=0))

    def with_freedoms_for(
        self, gaps: GroupGaps, limits: Floats, lists: int, new: int
    ) -> "NodePrices":
        """For the gaps of so many `lists`, of which the last `new` came since the last step."""
        is_free = self.freedoms > 0
        # In a few lists some group is often past its limit by chance, so more evidence is needed.
        if lists >= KEPT_LISTS or is_free.any() or gaps.missed(limits).any():
            is_free |= gaps.values > np.maximum(limits, gaps.noise)
        # Prices can make lists far more alike than chance, which must not take all freedom at once.
        # A gap that is not known counts as that low.
        excess = np.nan_to_num(np.fmax(gaps.values, -limits) - _AIM * limits)
        # Where a little freedom is enough, the gap answers sharply to it, and needs short steps.
        paces = np.where(gaps.values > limits, 1, self.freedoms / _USUAL_FREEDOM).clip(
            _LEAST_PACE, 1
        )
        freedoms = self.freedoms + is_free * _FREEDOM_GAIN * paces * excess * new / lists
        return self._replace(freedoms=freedoms.clip(0, MOST_PRICE))

    def stepped(self, lists: RecentLists, groups: Ints, new: int) -> "NodePrices":
        """Once they have answered to the last `new` of these lists, whose owners have `groups`."""
        count = len(self.freedoms)
        if not self.freedoms.any():
            return self.zeros(count)
        nodes, shown = _numbered(lists.nodes)
        head = np.sort(nodes[np.lexsort((nodes, -np.bincount(shown)))[:_MOST_PRICED]])
        prices = self._on(head)

        columns = _columns(head, lists.nodes[-new:])
        cells = groups[-new:, :, None] * (len(head) + 1) + columns[:, None]
        given = np.bincount(cells.ravel(), minlength=prices.size).reshape(prices.shape)
        totals = np.bincount(columns.ravel(), minlength=len(head) + 1)
        surplus = given - _shares(groups[-new:], count) * totals
        surplus[:, -1] = 0
        # The gain falls for a node that is shown so often that a whole step would overshoot.
        gains = _GAIN / (_shares(groups, count) + _SMALL_SHARE) / (1 + _GAIN * _RESPONSE * totals)
        most = self.freedoms[:, None]
        prices = (prices - gains * surplus).clip(-most, most)
        return NodePrices(head, prices.astype(np.float32), self.freedoms)

    def _on(self, head: Ints) -> Floats:
        """The prices with the columns of another head."""
        return self.prices[:, _columns(self.head, np.append(head, -1))]


@kernel
def _numbered(lists: Ints) -> tuple[Ints, Ints]:
    """The distinct nodes, and each entry's index among them. Sorting would take far longer."""
    numbers = np.full(lists.max() + 1, -1, np.int32)
    nodes = np.empty(lists.size, np.int32)
    entries = np.empty(lists.size, np.int32)
    distinct = filled = 0
    for node in lists.ravel():
        if node < 0:
            continue
        if numbers[node] < 0:
            numbers[node] = distinct
            nodes[distinct] = node
            distinct += 1
        entries[filled] = numbers[node]
        filled += 1
    return nodes[:distinct], entries[:filled]


def _shares(groups: Ints, count: int) -> Floats:
    """Each group's share of some lists. Shape (groups, 1)."""
    return np.bincount(groups.ravel(), minlength=count)[:, None] / len(groups)


def _columns(head: Ints, nodes: Ints) -> Ints:
    """Each node's place in `head`. One that is not there gets the place after the last."""
    return np.where(np.isin(nodes, head), head.searchsorted(nodes), len(head))
