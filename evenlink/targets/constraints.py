"""Constraints: each is one target for one attribute, with the prices that can meet it.

A price is an amount of log-odds that is added to some nodes' scores in some lists. A constraint
keeps its prices in one flat array, and says from a set of lists which way each must move.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.attributes import translation
from evenlink.labels.estimates import with_margin
from evenlink.metrics.sums import quotient
from evenlink.model.prices import Prices
from evenlink.model.targets import TargetName
from evenlink.serving import Recommender
from evenlink.targets.groups import ListGroups, list_groups

_KINDS: list[type["Constraint"]] = []

_REPORT_SHUFFLES = 16
_ROUND_SHUFFLES = 4
"""Fewer than for a report, since the list gap is measured again in every round."""
_FREEDOM = 0.02
"""Scales the freedom of node prices, so that the first steps of the ascent barely move them."""
_RESPONSE = 2.0
"""An assumed slope: a node's places grow by this share of themselves for each unit of log-odds."""
_DAMPING = 0.5
"""Nodes compete for places, so whole Newton steps for all of them at once would overshoot."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """A subclass that names its `measure` registers itself."""

    measure: ClassVar[type[metrics.Definition]]
    name: ClassVar[TargetName]

    groups: ListGroups
    limit: float
    is_named: bool = False
    """Whether it was asked for. A default may be eased, and is left out where it cannot apply."""

    def __init_subclass__(cls, measure: type[metrics.Definition] | None = None) -> None:
        if measure:
            cls.measure = measure
            cls.name = cast(TargetName, measure.name)
            _KINDS.append(cls)

    @property
    def has_meaning(self) -> bool:
        """Whether the nodes that the measure compares have the attribute."""
        return self.groups.listed.divides

    @property
    def applies(self) -> bool:
        """Whether the attribute has the large groups that the measure needs."""
        raise NotImplementedError

    def price_count(self, head: Ints) -> int:
        """How many prices it has. `head` are the listed nodes that can have their own."""
        return 1

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        """The measure of these lists, and for each price whether to raise (1) or lower (-1) it.

        A price that has done enough to reach `aim` gets 0.
        """
        raise NotImplementedError

    def value(self, owners: Ints, lists: Ints) -> float | None:
        """The measure of these lists, for a report."""
        return self.steer(owners, lists)[0]

    def add_to(self, total: Prices, prices: Floats) -> None:
        """Add its prices to the total of all constraints."""
        raise NotImplementedError

    def shortfall(self, value: float | None) -> float:
        """How far a value is past the limit. It is negative within the limit, and for no value."""
        badness = self.measure.better.badness
        return -1.0 if value is None else badness(value) - badness(self.limit)

    @property
    def aim(self) -> float:
        """A little inside the limit, and more so if lists outside the sample must meet it too."""
        if self.groups.has_chances and self.name != "list_gap":
            return with_margin(self.limit, self.measure.better)
        if self.measure.better is metrics.Better.HIGHER:
            return self.limit + min(1 - self.limit, 0.1) * (0.4 if self.groups.is_sample else 0.1)
        return self.limit * (0.7 if self.groups.is_sample else 0.9)


def constraints(recommender: Recommender, side: int, is_sample: bool) -> list[Constraint]:
    """Each target for each attribute that it has a meaning for, though its groups may be too small.

    The model must serve its own graph.
    """
    aims = recommender.model.options.aims
    candidates = (
        kind(groups, limit, name in aims.named(groups.name))
        for groups in list_groups(recommender, side, is_sample)
        for name, limit in aims.limits(groups.name).items()
        for kind in _KINDS
        if kind.name == name
    )
    return [each for each in candidates if each.has_meaning]


class ExposureConstraint(Constraint, measure=metrics.ExposureRatio):
    """A price for each listed group."""

    @cached_property
    def _compared(self) -> Mask:
        return self.groups.large_listed & (self.groups.due > 0)

    @property
    def applies(self) -> bool:
        return bool(self._compared.sum() > 1)

    def price_count(self, head: Ints) -> int:
        return self.groups.listed.count

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        given = self.groups.place_table(owners, lists).sum(axis=0)
        due = self.groups.due
        directions = _towards_band(quotient(given, due), self._compared, self.aim)
        return metrics.exposure_ratio(given, due, self._compared), directions

    def add_to(self, total: Prices, prices: Floats) -> None:
        total.listed[self.groups.listed_columns] += prices


class ImpactConstraint(Constraint, measure=metrics.ImpactRatio):
    """A price for each listing group and listed group."""

    @cached_property
    def _compared(self) -> Mask:
        groups = self.groups
        return np.outer(groups.large_listing, groups.listed.named(groups.large_listed))

    @property
    def applies(self) -> bool:
        return bool(self._compared.any(axis=0).sum() > 1)

    def price_count(self, head: Ints) -> int:
        return self._compared.size

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        groups = self.groups
        one_sided = groups.graph.kind != "bipartite"
        weights = groups.listing_weights, groups.listed_weights
        pairs = metrics.possible_pairs(owners, *weights, groups.listable, one_sided=one_sided)
        places = groups.place_table(owners, lists, by_rank=False)
        directions = _towards_band(quotient(places, pairs), self._compared & (pairs > 0), self.aim)
        return metrics.impact_ratio(places, pairs, self._compared), directions.ravel()

    def add_to(self, total: Prices, prices: Floats) -> None:
        groups = self.groups
        table = prices.reshape(self._compared.shape)
        if groups.name in groups.graph.sides[groups.side].attributes:
            total.pairs[groups.listing_columns, groups.listed_columns] += table
        else:
            total.listed[groups.listed_columns] += table[0]


class SegregationConstraint(Constraint, measure=metrics.Segregation):
    """One price, on every pair of nodes that share a group."""

    @cached_property
    def _same_label(self) -> Floats:
        """1 for each listing group and listed group with the same label."""
        listed = self.groups.listed
        codes = translation(self.groups.listing.labels, listed.labels)
        return np.asarray(codes[:, None] == np.arange(listed.count), float)

    @property
    def has_meaning(self) -> bool:
        return bool(self._same_label.sum() > 1)

    @property
    def applies(self) -> bool:
        return bool((self._same_label.any(axis=0) & self.groups.large_listed).sum() > 1)

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        value = metrics.segregation(self._same_label.T @ self.groups.place_table(owners, lists))
        return value, np.array([-np.sign(value) if value and abs(value) > self.aim else 0.0])

    def add_to(self, total: Prices, prices: Floats) -> None:
        groups = self.groups
        total.pairs[groups.listing_columns, groups.listed_columns] += prices * self._same_label


class _GapConstraint(Constraint):
    @property
    def has_meaning(self) -> bool:
        groups = self.groups
        # Where listed nodes have groups, the other measures already compare the owners' lists.
        is_default = groups.side == 0 and not groups.listed.divides
        return groups.listing.divides and (self.is_named or is_default)

    @property
    def applies(self) -> bool:
        return bool(self.groups.large_listing.sum() > 1)

    def value(self, owners: Ints, lists: Ints, shuffles: int = _REPORT_SHUFFLES) -> float | None:
        codes = self.groups.listing.codes[owners]
        count = len(self.groups.listing.labels)
        large = np.bincount(codes[codes >= 0], minlength=count) >= metrics.LARGE_GROUP
        if large.sum() < 2:
            return None
        gaps = metrics.list_gaps(lists, codes, count, np.random.default_rng(0), shuffles)
        return float(gaps[large].max(initial=0))


class NodeGapConstraint(_GapConstraint, measure=metrics.ListGap):
    """Where every list is at hand: a price for each much-listed node and listing group.

    The ascent moves only the first price, which says how free the node prices are to leave 0.
    `step_node_prices` moves those, against the nodes that a group is shown more than others are.
    """

    @property
    def has_meaning(self) -> bool:
        return super().has_meaning and not self.groups.is_sample

    def price_count(self, head: Ints) -> int:
        return 1 + len(head) * self.groups.listing.count

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        # A named target is steered by the very figure that decides whether the model goes live.
        gap = self.value(owners, lists, _REPORT_SHUFFLES if self.is_named else _ROUND_SHUFFLES)
        return gap, np.array([float(gap is not None and gap > self.aim)])

    def step_node_prices(self, prices: Floats, head: Ints, owners: Ints, lists: Ints) -> None:
        """Take a damped Newton step, in place, towards `price = -freedom * surplus`.

        A group's surplus of a node is how many more of its lists hold the node than its share.
        """
        listing = self.groups.listing
        # Empty places and the nodes outside the head get a last row, which is then cut off.
        row_of = np.full(len(self.groups.listable) + 1, len(head))
        row_of[head] = np.arange(len(head))
        cells = row_of[lists] * listing.count + listing.group_of[owners, None]
        size = len(head) * listing.count
        shown = np.bincount(cells.ravel(), minlength=size)[:size].reshape(len(head), -1)
        shares = np.bincount(listing.group_of[owners], minlength=listing.count) / len(owners)
        expected = shown.sum(axis=1, keepdims=True) * shares

        freedom = _FREEDOM * np.expm1(max(prices[0], 0)) * len(listing.codes) / len(owners)
        node_prices = prices[1:].reshape(shown.shape)
        errors = freedom * (shown - expected) + node_prices
        slopes = _RESPONSE * (shown + expected + 1) / 2
        node_prices -= _DAMPING * errors / (freedom * slopes + 1)
        node_prices *= freedom > 0

    def add_to(self, total: Prices, prices: Floats) -> None:
        total.nodes[:, self.groups.listing_columns] += prices[1:].reshape(len(total.head), -1)


class LeaningGapConstraint(_GapConstraint, measure=metrics.ListGap):
    """For a sample of lists, which hides part of the gap and says too little about single nodes.

    The one price is how much of each listed node's leaning towards the owner's group is taken off.
    It rises until the lists no longer follow those leanings.
    """

    @property
    def has_meaning(self) -> bool:
        return super().has_meaning and self.groups.is_sample

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        if self.groups.leanings is None:
            return self.value(owners, lists, _ROUND_SHUFFLES), np.zeros(1)
        leanings = self.groups.leanings[:, self.groups.listing_columns]
        codes = self.groups.listing.codes[owners]
        rows, places = np.nonzero((lists >= 0) & (codes >= 0)[:, None])
        shown = lists[rows, places]
        to_their_owners = leanings[shown, codes[rows]].sum()

        shares = np.bincount(codes[rows], minlength=leanings.shape[1]) / max(len(rows), 1)
        distinct, times = np.unique(shown, return_counts=True)
        to_any_owner = times @ (leanings[distinct] @ shares)
        return None, np.array([np.sign(to_their_owners - to_any_owner)])

    def add_to(self, total: Prices, prices: Floats) -> None:
        total.leanings[self.groups.listing_columns] += prices[0]


def _towards_band(rates: Floats, compared: Mask, ratio: float) -> Floats:
    """1 for the rates under a band whose ends are in this ratio, and -1 for those over it."""
    if not compared.any():
        return np.zeros(rates.shape)
    highest = rates[compared].max()
    # The floor keeps a group that is never shown from pulling the band down to 0.
    middle = np.sqrt(max(rates[compared].min(), highest / 4) * highest)
    too_low = compared & (rates < middle * np.sqrt(ratio))
    too_high = compared & (rates > middle / np.sqrt(ratio))
    return np.asarray(too_low.astype(float) - too_high)
