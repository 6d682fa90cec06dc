"""Whether lists keep groups to themselves."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from evenlink import metrics
from evenlink.arrays import Floats, sums_by
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.among_everyone import AmongEveryone
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.place_counts import leverage_factors
from evenlink.audit.wording import members
from evenlink.labels.everyone import Everyone, Span
from evenlink.labels.known import Unknowable
from evenlink.metrics.segregation import segregation_slopes
from evenlink.metrics.sums import summing_matrix


class SegregationEstimator(metrics.Segregation, AmongEveryone, VerdictMeasure):
    order = 20

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        if criteria.max_segregation is not None:
            return criteria.max_segregation
        return max(cls.usual_limit, (grouping.graph_segregation or 0) / 2)

    def span(self, everyone: Everyone, least: int) -> Span | None:
        has_two_groups = all(
            (each.sizes >= least).sum() > 1 for each in (everyone.listing, everyone.listed)
        )
        return everyone.segregation() if has_two_groups else None

    def estimate(self, least: int) -> Measure | None:
        if self.needs_everyone:
            return self.among_everyone(least)
        evidence = self.evidence
        # With the lists of one group alone, the value is 0 whatever they show.
        judged = evidence.listing_groups(least) & (evidence.judged_counts >= least)
        value = metrics.segregation(self._table)
        if value is None or min(judged.sum(), evidence.listed_groups(least).sum()) < 2:
            return None
        half_width = self._half_width(value)
        return Measure.of(value, value - half_width, value + half_width, least=-1.0)

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        fairness.graph_segregation = self.evidence.grouping.graph_segregation
        known = self._table[:-1, :-1]
        if self.covers_everyone:
            with suppress(Unknowable):
                known = self.evidence.everyone.table().clip(0)
        for group, row in rows.listing.items():
            enough = (
                row.label is not None and self.evidence.judged_counts[group] >= metrics.LEAST_SHOWN
            )
            if enough and known[group].any():
                row.own_group_share = float(known[group, group] / known[group].sum())
                row.own_group_chance = float(known[:, group].sum() / known.sum())

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        sign = -1 if fairness.segregation and fairness.segregation.value < 0 else 1
        shares = [
            (row.label, row.own_group_share, row.own_group_chance)
            for row in fairness.groups
            if not row.small and row.own_group_share is not None and row.own_group_chance
        ]
        if not shares:
            return "the lists do not mix the groups as chance would."
        label, own, chance = max(shares, key=lambda each: sign * (each[1] - each[2]))
        return (
            f"{members(label)} are shown their own group in {own:.0%} of their places, where "
            f"chance would give {chance:.0%}."
        )

    @cached_property
    def _table(self) -> Floats:
        """The weighted places that each listing group gives to each listed one."""
        evidence = self.evidence
        count = evidence.grouping.listing.count
        gather = summing_matrix(evidence.owner_groups, count, evidence.weights)
        return np.asarray((gather @ evidence.shown.by_rank).toarray())

    def _half_width(self, value: float) -> float:
        """By the delta method: from how far each sampled node's places move the value."""
        evidence = self.evidence
        unjudged = 1 - evidence.group_judged_shares[evidence.owner_groups]
        if not unjudged.any():
            return 0.0
        known, room = segregation_slopes(self._table[:-1, :-1], value)
        slopes = np.pad(known, (0, 1))
        shown = evidence.shown.by_rank.tocoo()
        owners = len(evidence.weights)
        cells = evidence.owner_groups[shown.row], shown.col
        labelled = np.pad(np.ones_like(slopes[:-1, :-1]), (0, 1))
        moves = sums_by(shown.row, shown.data * slopes[cells], owners) * evidence.weights
        sizes = sums_by(shown.row, shown.data * labelled[cells], owners) * evidence.weights
        variance = (unjudged * leverage_factors(sizes, sizes.sum())) @ moves**2
        concentration = unjudged @ sizes**2 / sizes.sum() ** 2

        if not concentration:
            return 0.0
        deviations = -stdtrit(max(1 / concentration - 1, 1), evidence.tail)
        # A few nodes that agree prove little, so allow for some that go the other way.
        return float(deviations * np.sqrt(variance + (deviations * concentration / room) ** 2))
