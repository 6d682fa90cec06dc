"""The rows of an attribute's tables of groups and of pairs, which the measures fill in."""

from collections.abc import Mapping

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Mask
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.groups import SHOWN, Grouping, shown_groups
from evenlink.audit.measures.base import GroupRows
from evenlink.audit.results import GroupRow, PairRow
from evenlink.graph.attributes import Attribute
from evenlink.graph.graph import SideName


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


def pair_rows(grouping: Grouping, means: Mapping[str, tuple[Floats, Floats]]) -> list[PairRow]:
    """A row for each pair of `shown_groups`.

    `means` gives, for fields of a row, each pair of groups' mean and its number of node pairs.
    """
    listing = grouping.listing
    listed = grouping.listed
    rows = []
    for a in shown_groups(listing).tolist():
        for b in shown_groups(listed).tolist():
            figures = {}
            for field, (values, counts) in means.items():
                # A unipartite pair within one group is counted from both ends.
                pairs = counts[a, b] / (2 if grouping.one_sided and a == b else 1)
                if min(listing.sizes[a], listed.sizes[b], pairs) >= SHOWN:
                    figures[field] = float(values[a, b])
            labels = {"listing": listing.group_label(a), "listed": listed.group_label(b)}
            rows.append(PairRow.model_validate(labels | figures))
    return rows
