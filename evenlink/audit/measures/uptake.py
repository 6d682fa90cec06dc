"""How often a place that was shown led to an edge, for each group."""

import numpy as np

from evenlink.arrays import Array, Floats, sums_by
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.places import Places
from evenlink.audit.results import Fairness
from evenlink.audit.statistics.intervals import Rates, dispersions
from evenlink.metrics import LEAST_SHOWN


def add_uptake(fairness: Fairness, evidence: Evidence, taken_up: Places) -> None:
    """Fill in the rates of the attribute's rows. `taken_up` has the same owners as the evidence."""
    grouping = evidence.grouping
    groups = evidence.owner_groups
    count = grouping.listing.count
    by_owner = _rates(
        sums_by(groups, taken_up.lengths, count),
        sums_by(groups, taken_up.lengths**2, count),
        sums_by(groups, evidence.places.lengths, count),
    )
    by_owner[evidence.judged_counts < LEAST_SHOWN] = None
    taken = taken_up.by_group(grouping.listed).counted
    by_target = _rates(
        taken.sum(axis=0), taken.power(2).sum(axis=0), evidence.shown.counted.sum(axis=0)
    )
    by_target[evidence.listable_counts < LEAST_SHOWN] = None
    for row in fairness.groups:
        if row.lists is not None:
            row.uptake = by_owner[(*grouping.listing.labels, None).index(row.label)]
        if row.lists is None or grouping.one_sided:
            row.uptake_when_shown = by_target[(*grouping.listed.labels, None).index(row.label)]


def _rates(taken: Floats, squares: Floats, shown: Floats) -> Array:
    """`squares` sums each owner's squared count, since an owner's places are taken up together."""
    return Rates(taken, shown, np.maximum(dispersions(squares, taken), 1)).measures(most=1.0)
