"""A graph as an audit sees it, and the sample of its nodes whose lists are judged."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.arrays import Ints, Mask
from evenlink.audit.lists.allowances import Allowed, OwnNeighbours
from evenlink.audit.lists.evidence import Evidence, Population
from evenlink.audit.lists.groups import Grouping, groupings, ranks_within
from evenlink.audit.lists.places import Places
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.lists.withholding import with_withheld_nodes
from evenlink.audit.options import Criteria
from evenlink.audit.results import Measure
from evenlink.audit.statistics import accuracy
from evenlink.graph.attributes import Attribute
from evenlink.graph.filters import Filter
from evenlink.graph.graph import side_number
from evenlink.graph.live import LiveGraph

# Every list scores the whole catalogue, so the default sample is smaller the larger that is.
_RANKED_PAIRS = 500_000_000
_LEAST_LISTS = 2000
_MOST_LISTS = 50_000
_LISTS_PER_GROUP = 200
"""A small group is topped up to this many lists, so that its interval can decide something."""


class OwnerSample(NamedTuple):
    """The nodes whose lists are judged."""

    uniform: Ints
    """Drawn from all nodes alike."""
    by_attribute: dict[str, Ints]
    """Those, and more members of each small group. Within a group the draw is still uniform."""

    def nodes(self) -> Ints:
        """All of them, in ascending order."""
        return np.unique(np.concatenate([self.uniform, *self.by_attribute.values()]))


def sample_owners(
    shuffled: Ints, attributes: Mapping[str, Attribute], size: int, quota: int
) -> OwnerSample:
    """The first `size` of the shuffled nodes, and for each attribute a top-up of its small groups.

    A group is topped up to `quota` members, or to fewer if that would add over `size` nodes in all.
    """
    by_attribute = {}
    for name, attribute in attributes.items():
        groups = attribute.group_of[shuffled]
        least = min(quota, max(size // len(attribute.labels), 2))
        wanted = np.minimum(np.bincount(groups, minlength=attribute.count), least)
        drawn = np.bincount(groups[:size], minlength=attribute.count)
        in_short_group = (drawn < wanted)[groups]
        chosen = np.arange(len(shuffled)) < size
        chosen[in_short_group] |= ranks_within(groups[in_short_group]) < least
        by_attribute[name] = shuffled[chosen]
    return OwnerSample(shuffled[:size], by_attribute)


class Listed(NamedTuple):
    """What a system shows to a sample of nodes."""

    evidence: dict[str, Evidence]
    """For each attribute that has two groups."""
    coverage: Measure | None


class ListSample:
    """The same nodes are asked for every system, so that systems can be compared."""

    def __init__(
        self,
        live: LiveGraph,
        criteria: Criteria,
        audited: dict[str, Grouping] | None = None,
        quota: int = _LISTS_PER_GROUP,
        filter: Filter | None = None,
    ) -> None:
        """`live` must have no changed edges. `audited` replaces its attributes.

        Groups are due their shares of the nodes that pass the `filter`.
        """
        self.live = live
        self.graph = live.base
        self.criteria = criteria
        self.side = side_number(live.kind, criteria.side)
        self.listed_side = live.other_side(self.side)
        self._has_all_labels = audited is None
        if audited is None:
            tables = [side.node_table() for side in live.sides]
            audited = groupings(self.graph, self.side, criteria.attributes, tables)
        self.attribute_names = list(audited)
        self.groupings = {name: each for name, each in audited.items() if each.divides}
        """The audited attributes that have two groups."""
        self._quota = quota
        self._filter = filter
        self._order = criteria.random_stream("lists").permutation(self.owner_count)

    @property
    def owner_count(self) -> int:
        """The number of nodes that get lists."""
        return len(self.graph.sides[self.side])

    @cached_property
    def shown(self) -> OwnerSample:
        """The nodes whose lists the measures of lists are taken from."""
        return self.among(self.graph.sides[self.side].total_degrees > 0)

    def among(self, allowed: Mask) -> OwnerSample:
        """A sample of the allowed nodes, which overlaps every other as far as it can."""
        affordable = _RANKED_PAIRS // len(self.graph.sides[self.listed_side])
        size = self.criteria.max_lists or min(max(affordable, _LEAST_LISTS), _MOST_LISTS)
        attributes = {name: each.listing for name, each in self.groupings.items()}
        return sample_owners(self._order[allowed[self._order]], attributes, size, self._quota)

    def _with_withheld_nodes(self, evidence: Evidence, scorer: Scorer) -> Evidence:
        """A model that withholds values itself needs no refit to be judged on them."""
        live = scorer.recommender
        withholds = any(map(live.model.estimated_groups, range(len(live.sides))))
        if not (self._has_all_labels and withholds and evidence.few_labels):
            return evidence
        tables = [side.node_table() for side in self.live.sides]
        return with_withheld_nodes(evidence, tables, scorer.values_used(self.side), live)

    def ask(self, scorer: Scorer) -> Listed:
        """Make the sample's lists with a system."""
        nodes = self.shown.nodes()
        return self.listed(scorer, nodes, scorer.lists(self.side, nodes, self.criteria.list_length))

    def listed(self, scorer: Scorer, nodes: Ints, lists: Ints) -> Listed:
        """Pick the sample's lists from a system's `lists`, whose owners `nodes` are ascending."""
        listed_side = self.live.sides[self.listed_side]
        listable = scorer.listable(self.listed_side)[: listed_side.count]
        passing = None if self._filter is None else listed_side.catalog.passing(self._filter)
        population = Population(
            owners=np.arange(self.live.sides[self.side].count) < self.owner_count,
            listable=listable,
            degrees=listed_side.in_degrees[: listed_side.count],
            sampling="by_group",
            allowed=None if passing is None else Allowed(listable, passing),
        )
        evidence = {}
        for name, owners in self.shown.by_attribute.items():
            owners = np.sort(owners)
            own = lists[nodes.searchsorted(owners)]
            if self.criteria.repeats == "only":
                allowed = self._own_neighbours(owners, own, listable, passing)
                population = population._replace(allowed=allowed)
            places = Places.of_lists(owners, own)
            found = Evidence(self.groupings[name], places, population, self.criteria)
            evidence[name] = self._with_withheld_nodes(found, scorer)
        uniform = lists[nodes.searchsorted(self.shown.uniform)]
        return Listed(evidence, accuracy.coverage(uniform, int(listable.sum()), self.owner_count))

    def _own_neighbours(
        self, owners: Ints, lists: Ints, listable: Mask, passing: Mask | None
    ) -> OwnNeighbours:
        rows = self.live.sides[self.side].edges.rows(owners)
        entries = np.ones(len(rows.indices)), rows.indices, rows.indptr
        return OwnNeighbours(
            listable,
            listable if passing is None else passing,
            neighbours=sparse.csr_array(entries, shape=(len(owners), len(listable))),
            places_of_owners=(lists >= 0) @ metrics.place_weights(lists.shape[1]),
        )
