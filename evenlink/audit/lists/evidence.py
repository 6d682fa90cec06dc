"""All that the measures of one attribute are taken from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.audit.lists.allowances import Allowed, OwnNeighbours
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.lists.places import GroupPlaces, Places
from evenlink.audit.options import Criteria
from evenlink.graph.attributes import MISSING
from evenlink.labels.everyone import Due, Everyone
from evenlink.labels.known import KnownGroups
from evenlink.labels.withheld import LEAST_KNOWN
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
    known: tuple[KnownGroups, KnownGroups] | None = None
    """Of the owners and the listed nodes, if the system was denied the withheld nodes' values."""
    whole: "Evidence | None" = None
    """The same lists with all labels, if `grouping` holds only some."""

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

    @cached_property
    def certain_shares(self) -> tuple[float, float]:
        """The same, without the nodes that have only chances."""
        grouping, population = self.grouping, self.population
        listing = grouping.listing.has_chances[population.owners].sum()
        listed = grouping.listed.has_chances[population.listable].sum()
        owners = max(population.owners.sum() - population.strangers, 1)
        uncertain = listing / owners, listed / max(population.listable.sum(), 1)
        # Where all have chances, rounding could leave a little less than none.
        first, last = np.subtract(self.known_shares, uncertain).clip(0).tolist()
        return first, last

    @property
    def uncertain_ends(self) -> tuple[bool, bool]:
        """Whether too few of the owners, and of the listed nodes, can vouch for the rest."""
        return self.certain_shares[0] < LEAST_KNOWN, self.certain_shares[1] < LEAST_KNOWN

    @property
    def few_labels(self) -> bool:
        """Whether that is so at either end."""
        return any(self.uncertain_ends)

    def as_sample(self) -> "Evidence":
        """With the labels that the system did not have, or else with all, as a sample of nodes."""
        grouping = self.grouping
        if self.known:
            listing, listed = (each.attribute.only(each.sample) for each in self.known)
            grouping = replace(grouping, listing=listing, listed=listed)
        return replace(self, grouping=grouping, all_labels=self.grouping, whole=self)

    @cached_property
    def everyone(self) -> Everyone:
        """The lists, for the measures that are estimated for all nodes."""
        return self.whole.everyone if self.whole else self.among_everyone(by_rank=True)

    def among_everyone(self, *, by_rank: bool) -> Everyone:
        """Without `by_rank` every place weighs 1, and each group is due its share of the nodes."""
        if self.whole:
            return self.whole.among_everyone(by_rank=by_rank)
        grouping, population = self.grouping, self.population
        ends = grouping.listing, grouping.listed
        listing, listed = self.known or (KnownGroups(each, each.codes != MISSING) for each in ends)
        places = self.places.by_node(len(grouping.listed.codes), by_rank=by_rank)
        owners = self.places.owners
        is_stranger = owners >= len(grouping.graph.sides[grouping.side])
        is_stranger &= (grouping.listing.codes[owners] == MISSING) & (
            population.sampling == "stream"
        )
        members, availability = population.listable, None
        allowed = population.allowed
        if allowed and allowed.places.keys() == {None} and not isinstance(allowed, OwnNeighbours):
            members = members & allowed.passing
        elif allowed:
            availability = self.availability
        shares = self.criteria.shares if by_rank else "members"
        return Everyone(
            sparse.diags_array(self.weights) @ places,
            np.where(is_stranger, -1, owners),
            listed if grouping.one_sided else listing,
            listed,
            Due.of(
                shares, grouping.name, ends[1].labels, members, population.degrees, availability
            ),
            1 - self.judged_shares[self.owner_groups],
            self.tail,
        )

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
        labels_are_a_sample = (
            self.all_labels is not None or self.grouping.listing.chances is not None
        )
        is_sample = labels_are_a_sample and self.uncertain_ends[0]
        return self.judged_shares * (self.certain_shares[0] if is_sample else 1)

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
