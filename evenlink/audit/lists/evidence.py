"""All that the measures of one attribute are taken from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.audit.lists.allowances import Allowed
from evenlink.audit.lists.groups import LEAST_KNOWN, Grouping
from evenlink.audit.lists.places import GroupPlaces, Places
from evenlink.audit.options import Criteria
from evenlink.metrics.sums import quotient

Sampling = Literal["by_group", "uniform", "stream"]
"""How the judged lists were chosen: at random within each group, at random among all nodes, or as
one stretch of a stream that goes on."""


class Population(NamedTuple):
    """The nodes that a verdict is about. Each field has an entry for every node of its side."""

    owners: Mask
    """The nodes that get lists."""
    listable: Mask
    """The nodes that the lists could hold."""
    degrees: Ints
    """Of the listed side."""
    sampling: Sampling
    strangers: int = 0
    """How many owners the graph does not know. Like anonymous ones, they cannot lack a label."""
    allowed: Allowed | None = None
    """None if every request allowed all listable nodes."""


class NodeQuality(NamedTuple):
    """The nDCG of nodes with a held-out edge. A node comes once for each split that tested it."""

    nodes: Ints
    ndcg: Floats
    degrees: Ints
    """Before the split."""

    def joined(self, other: "NodeQuality") -> "NodeQuality":
        """With the nodes of a further split."""
        return NodeQuality._make(map(np.concatenate, zip(self, other, strict=True)))

    def averaged(self) -> "NodeQuality":
        """With each node once, at its mean over the splits."""
        nodes, first, rows = np.unique(self.nodes, return_index=True, return_inverse=True)
        means = sums_by(rows, self.ndcg, len(nodes)) / np.bincount(rows)
        return NodeQuality(nodes, means, self.degrees[first])


@dataclass(frozen=True, eq=False)
class Evidence:
    """One system's lists, and the groups of one attribute.

    An array over groups has a last entry for the nodes without a value.
    """

    grouping: Grouping
    places: Places
    population: Population
    criteria: Criteria
    quality: NodeQuality | None = None
    """Only where edges were held out."""
    all_labels: Grouping | None = None
    """Only where `grouping` holds withheld labels, which stand for all nodes as a random sample."""

    @property
    def tail(self) -> float:
        """The chance that the truth lies past one end of an interval."""
        return (1 - self.criteria.confidence) / 2

    @cached_property
    def owner_groups(self) -> Ints:
        """The group of each owner in `places`."""
        return self.grouping.listing.group_of[self.places.owners]

    @cached_property
    def shown(self) -> GroupPlaces:
        """The places that each owner gives to each listed group."""
        return self.places.by_group(self.grouping.listed)

    @cached_property
    def given(self) -> Floats:
        """The rank-weighted places that each listed group got, summed over the lists."""
        return np.asarray(self.weights @ self.shown.by_rank)

    @cached_property
    def due(self) -> Floats:
        """The rank-weighted places that each listed group was due, summed over the lists."""
        return np.asarray(self._due_shares(self.criteria.shares) * self.given.sum())

    @cached_property
    def availability(self) -> Floats:
        """Each listed group's share of what requests allowed, over its share of all listable."""
        if self.population.allowed is None:
            return np.ones(self.grouping.listed.count)
        counts = self.listable_counts
        return quotient(self._due_shares("members") * counts.sum(), counts)

    def _due_shares(self, shares: metrics.Shares) -> Floats:
        grouping = self.grouping
        listable, degrees = self.population.listable, self.population.degrees
        if allowed := self.population.allowed:
            return allowed.due_shares(shares, grouping, listable, degrees)
        return metrics.due_shares(shares, grouping.name, grouping.listed, listable, degrees)

    @cached_property
    def judged_counts(self) -> Ints:
        """Each listing group's owners whose lists were judged."""
        return np.bincount(self.owner_groups, minlength=self.grouping.listing.count)

    @cached_property
    def owner_counts(self) -> Floats:
        """Each listing group's nodes that get lists."""
        return metrics.group_sums(self.grouping.listing, self.population.owners)

    @cached_property
    def listable_counts(self) -> Floats:
        """Each listed group's nodes that could be listed."""
        return metrics.group_sums(self.grouping.listed, self.population.listable)

    @cached_property
    def known_shares(self) -> tuple[float, float]:
        """The share of the owners that have a value, and that of the listable nodes."""
        owners = self.owner_counts.copy()
        owners[-1] = max(owners[-1] - self.population.strangers, 0)
        return _known_share(owners), _known_share(self.listable_counts)

    @property
    def few_labels(self) -> bool:
        """Whether so many nodes lack a value that the rest cannot vouch for them."""
        return min(self.known_shares) < LEAST_KNOWN

    @property
    def listed_are_a_sample(self) -> bool:
        """Whether the labelled listable nodes stand for unlabelled ones too."""
        return self.all_labels is not None and self.known_shares[1] < LEAST_KNOWN

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        """Of the listing groups and the listed ones. A sample of labels gives estimates."""
        if self.all_labels is None:
            return self.owner_counts, self.listable_counts
        listing = metrics.group_sums(self.all_labels.listing, self.population.owners)
        listed = metrics.group_sums(self.all_labels.listed, self.population.listable)
        return _scaled_to_all(listing), _scaled_to_all(listed)

    def listing_groups(self, least: int) -> Mask:
        """The listing groups with this many nodes, without the nodes that have no value."""
        return np.append(self._sizes[0][:-1] >= least, False)

    def listed_groups(self, least: int, *, unknown: bool = False) -> Mask:
        """The listed groups with this many nodes. With `unknown`, those without a value are one."""
        large = self._sizes[1] >= least
        large[-1] &= unknown and self.grouping.listed.divides
        return large

    @cached_property
    def judged_shares(self) -> Floats:
        """For each listing group, the share of its lists that were judged."""
        if self.population.sampling == "stream":
            return np.zeros(len(self.judged_counts))
        if self.population.sampling == "by_group":
            return quotient(self.judged_counts, self.owner_counts)
        return np.full(len(self.judged_counts), self.judged_counts.sum() / self.owner_counts.sum())

    def has_lists_for(self, least: int) -> bool:
        """Whether the lists of this many owners were judged, or else every list that there is."""
        judged = self.judged_shares[self.owner_counts > 0]
        is_whole = self.population.sampling != "stream" and bool((judged == 1).all())
        return is_whole or len(self.places.owners) >= least

    @cached_property
    def group_judged_shares(self) -> Floats:
        """`judged_shares` for a measure by the owners' groups, which misses the unlabelled."""
        known = self.known_shares[0]
        labels_are_a_sample = self.all_labels is not None and known < LEAST_KNOWN
        return self.judged_shares * (known if labels_are_a_sample else 1)

    @cached_property
    def weights(self) -> Floats:
        """How many owners each one in `places` stands for, where small groups were drawn more."""
        if self.population.sampling == "by_group":
            return quotient(self.owner_counts, self.judged_counts)[self.owner_groups]
        return np.ones(len(self.owner_groups))


def _known_share(counts: Floats) -> float:
    return float(1 - counts[-1] / max(counts.sum(), 1))


def _scaled_to_all(counts: Floats) -> Floats:
    """Each group's likely size, if the nodes without a value are like the rest."""
    return np.append(quotient(counts[:-1], _known_share(counts)), 0)
