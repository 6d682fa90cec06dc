"""Whether some group's lists are shorter than the others', or empty."""

from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, sums_by
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import TAIL, z_score
from evenlink.audit.wording import members
from evenlink.metrics.sums import quotient


class FullnessRatioEstimator(metrics.FullnessRatio, VerdictMeasure):
    """Each owner counts once, so that a few who ask very often cannot speak for their group."""

    order = 35

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.threshold

    def estimate(self, least: int) -> Measure | None:
        evidence = self.evidence
        compared = evidence.listing_groups(least)
        value = metrics.fullness_ratio(self._entries, evidence.judged_counts * 1.0, compared)
        if value is None:
            return None
        lows, highs = self._bounds(evidence.tail)
        low = lows[compared].min() / highs[compared].max()
        # Noise pulls the ratio down, so its high end is corrected for the number of groups.
        lows, highs = self._bounds(evidence.tail / compared.sum())
        return Measure.of(value, low, highs[compared].min() / max(lows[compared].max(), 1e-100))

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        lows, highs = self._bounds(TAIL)
        for group, row in rows.listing.items():
            if self.evidence.judged_counts[group] >= metrics.LEAST_SHOWN:
                row.list_length = Measure.of(self._means[group], lows[group], highs[group], np.inf)

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        lengths = [
            (row.list_length.value, row.label)
            for row in fairness.groups
            if row.list_length and row.label and not row.small
        ]
        if not lengths:
            return "the groups' lists are not equally long."
        (short, worst), (long, best) = min(lengths), max(lengths)
        return (
            f"{members(worst)} get {short:.1f} entries in a list on average, while "
            f"{members(best)} get {long:.1f}."
        )

    @cached_property
    def _lengths(self) -> Floats:
        """The mean length of each owner's lists."""
        places = self.evidence.places
        return np.asarray(places.lengths / places.lists)

    @cached_property
    def _entries(self) -> Floats:
        return self._by_group(self._lengths)

    @cached_property
    def _means(self) -> Floats:
        return quotient(self._entries, self.evidence.judged_counts)

    def _by_group(self, values: Floats) -> Floats:
        return sums_by(self.evidence.owner_groups, values, len(self.evidence.judged_counts))

    def _bounds(self, tail: float) -> tuple[Floats, Floats]:
        """On each group's mean. One with no judged list could have any."""
        evidence = self.evidence
        means = self._means
        counts = evidence.judged_counts
        squared_z = z_score(tail) ** 2 * (1 - evidence.group_judged_shares)
        squares = self._by_group((self._lengths - means[evidence.owner_groups]) ** 2)
        noise = np.sqrt(squared_z * quotient(squares, counts * (counts - 1.0)))
        # Lists that all agree show no spread, yet this share of the others could be empty or full,
        # as in Wilson's interval.
        unseen = quotient(squared_z, counts + squared_z)
        longest = means[evidence.listing_groups(1)].max(initial=0)
        lows = np.maximum(means - np.hypot(noise, unseen * means), 0)
        return lows, means + np.hypot(noise, unseen * np.maximum(longest - means, 0))
