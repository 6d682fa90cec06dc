"""Whether groups are shown different things, where the listed nodes have no groups."""

from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Ints, sums_by
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import TAIL
from evenlink.audit.wording import members
from evenlink.metrics.gap_bounds import GapBounds
from evenlink.metrics.list_gap import list_distances
from evenlink.metrics.sums import quotient

_MOST_PLACES = 500_000
"""Of impressions. Every shuffle goes through all of them."""


class ListGapEstimator(metrics.ListGap, VerdictMeasure):
    order = 30

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.max_list_gap

    def estimate(self, least: int) -> Measure | None:
        found = self._gaps.widest(self.evidence.listing_groups(least)[:-1], self.evidence.tail)
        return found and Measure.of(*found)

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        gaps = self._gaps
        fairness.scattered = not gaps.distances.readable.any()
        ends = np.column_stack([gaps.values, gaps.lows(TAIL), gaps.highs(TAIL)]).tolist()
        enough = gaps.distances.readable & (self.evidence.judged_counts[:-1] >= metrics.LEAST_SHOWN)
        for group, row in rows.listing.items():
            if row.label is not None and enough[group]:
                row.list_gap = Measure.of(*ends[group])

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        gaps = [(row.list_gap, row) for row in fairness.groups if row.list_gap and not row.small]
        if not gaps:
            return "the groups are shown different things."
        gap, row = max(gaps, key=lambda each: each[0].value)
        return (
            f"what {members(row.label)} are shown differs from what everyone else is, in "
            f"{gap.value:.0%} more of the places than chance explains."
        )

    @cached_property
    def _gaps(self) -> GapBounds:
        evidence = self.evidence
        listing = evidence.grouping.listing
        places = evidence.places
        rng = evidence.criteria.random_stream("shuffles")
        used = evidence.group_judged_shares[:-1]
        unjudged = 1 - used
        if evidence.population.sampling == "stream":
            # The gap is that of the window, however far the stream goes on.
            used = np.ones(len(used))
            if len(places.nodes) > _MOST_PLACES:
                rows = _some_owners(evidence.owner_groups, places.lengths, rng)
                kept = np.bincount(evidence.owner_groups[rows], minlength=len(used) + 1)
                used = quotient(kept, evidence.judged_counts)[:-1]
                places = places.take(rows)
        codes = listing.codes[places.owners]
        distances = list_distances(places.indptr, places.nodes, codes, len(listing.labels), rng)
        return GapBounds(distances, used, unjudged)


def _some_owners(groups: Ints, places: Ints, rng: np.random.Generator) -> Ints:
    """The positions of random owners who have about `_MOST_PLACES`, as many in each group."""
    by_group = sums_by(groups, places, 0)
    chances = _MOST_PLACES / np.count_nonzero(by_group) / by_group[groups].clip(1)
    return np.flatnonzero(rng.random(len(groups)) < chances)
