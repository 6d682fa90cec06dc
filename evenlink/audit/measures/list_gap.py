"""Whether groups are shown different things, where the listed nodes have no groups."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from evenlink import metrics
from evenlink.arrays import Floats, Ints, sums_by
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import TAIL, z_score
from evenlink.audit.wording import members
from evenlink.metrics.list_gap import SHUFFLES, ListDistances, list_distances
from evenlink.metrics.sums import quotient

_MOST_PLACES = 500_000
"""Of impressions. Every shuffle goes through all of them."""


class _Gaps(NamedTuple):
    """Each field has shape (groups,)."""

    distances: ListDistances
    deviations: Floats
    """Of the observed distances, from the sampling of lists."""
    used: Floats
    """The share of the group's lists that the distance is taken from."""

    @property
    def values(self) -> Floats:
        return self.distances.beyond_chance(self.distances.observed)

    def lows(self, tail: float) -> Floats:
        """0 for a gap that shuffled groups often show too, since it says nothing of this group."""
        observed, _, chance, chance_variances = self.distances
        noise = np.sqrt(chance_variances * (1 + 1 / SHUFFLES))
        # Shuffled distances have a longer upper tail than a normal curve has.
        real = observed - chance > -stdtrit(SHUFFLES - 1, tail / 3) * noise
        nearest = observed - z_score(tail) * self.deviations
        return np.where(real, self.distances.beyond_chance(nearest), 0)

    def highs(self, tail: float) -> Floats:
        """They allow for the part of a gap that a sample's scatter hides.

        A real difference and scatter add up about as squares do, and the square of the scatter
        falls in proportion to the number of lists.
        """
        farthest = self.distances.observed + z_score(tail) * self.deviations
        chance = self.distances.chance
        left = chance * np.sqrt(self.used)
        whole = np.sqrt(np.maximum(farthest**2 - chance**2, 0) + left**2)
        with_all_lists = np.where(self.used < 1, quotient(whole - left, 1 - left), 0)
        return np.asarray(np.maximum(self.distances.beyond_chance(farthest), with_all_lists))


class ListGapEstimator(metrics.ListGap, VerdictMeasure):
    order = 30

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.max_list_gap

    def estimate(self, least: int) -> Measure | None:
        """Noise pulls the largest gap up, so its low end is corrected for the number of groups."""
        gaps = self._gaps
        tail = self.evidence.tail
        groups = self.evidence.listing_groups(least)[:-1]
        read = groups & gaps.distances.readable
        if groups.sum() < 2 or not read.any():
            return None
        low = gaps.lows(tail / read.sum())[read].max()
        high = gaps.highs(tail)[read].max() if read.sum() == groups.sum() else 1
        return Measure.of(gaps.values[read].max(), low, high)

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
    def _gaps(self) -> _Gaps:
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
        noise = distances.chance_variances
        variances = np.maximum(distances.variances, noise) + noise / SHUFFLES
        return _Gaps(distances, np.sqrt(variances * unjudged), used)


def _some_owners(groups: Ints, places: Ints, rng: np.random.Generator) -> Ints:
    """The positions of random owners who have about `_MOST_PLACES`, as many in each group."""
    by_group = sums_by(groups, places, 0)
    chances = _MOST_PLACES / np.count_nonzero(by_group) / by_group[groups].clip(1)
    return np.flatnonzero(rng.random(len(groups)) < chances)
