"""The rows of an attribute's tables of groups and of pairs, which the measures fill in."""

from itertools import product
from typing import NamedTuple

import numpy as np

from evenlink import metrics
from evenlink.arrays import Mask
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.groups import Grouping, shown_groups
from evenlink.audit.results import GroupRow, PairRow
from evenlink.graph.attributes import Attribute
from evenlink.graph.graph import SideName


class GroupRows(NamedTuple):
    """An attribute's rows, by group. In a unipartite graph both fields hold the same rows."""

    listing: dict[int, GroupRow]
    listed: dict[int, GroupRow]


def group_rows(evidence: Evidence) -> GroupRows:
    """A row with its counts for each group that has nodes, on each side that has two groups."""
    grouping = evidence.grouping
    population = evidence.population
    names = grouping.graph.side_names
    listed_nodes = population.listable | (population.degrees > 0)
    large_listed = evidence.listed_groups(metrics.LARGE_GROUP, unknown=True)
    if grouping.one_sided:
        listing = _rows(grouping.listed, listed_nodes | population.owners, large_listed, names[0])
        listed = listing
    else:
        large_listing = evidence.listing_groups(metrics.LARGE_GROUP)
        large_listing[-1] = evidence.owner_counts[-1] >= metrics.LARGE_GROUP
        listing = _rows(grouping.listing, population.owners, large_listing, names[grouping.side])
        other = names[grouping.graph.other_side(grouping.side)]
        listed = _rows(grouping.listed, listed_nodes, large_listed, other)
    lists = np.bincount(evidence.owner_groups, evidence.places.lists, grouping.listing.count)
    for group, row in listing.items():
        row.lists = int(lists[group])
    return GroupRows(listing, listed)


def _rows(
    attribute: Attribute, nodes: Mask, large: Mask, side: SideName | None
) -> dict[int, GroupRow]:
    sizes = metrics.group_sums(attribute, nodes)
    return {
        group: GroupRow(
            label=attribute.group_label(group),
            side=side,
            nodes=int(sizes[group]),
            small=not large[group],
        )
        for group in (np.flatnonzero(sizes).tolist() if attribute.divides else ())
    }


def pair_rows(grouping: Grouping) -> dict[tuple[int, int], PairRow]:
    """An empty row for each listing group and listed group of `shown_groups`."""
    listing = grouping.listing
    listed = grouping.listed
    return {
        (a, b): PairRow(listing=listing.group_label(a), listed=listed.group_label(b))
        for a, b in product(shown_groups(listing).tolist(), shown_groups(listed).tolist())
    }
