"""Whether each listed group gets its share of the places."""

from functools import cached_property

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.among_everyone import AmongEveryone
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import Rates, ratio_measure, z_score
from evenlink.audit.statistics.place_counts import owner_dispersions
from evenlink.audit.wording import members, more_or_less
from evenlink.labels.everyone import Everyone, Span
from evenlink.labels.known import Unknowable


class ExposureRatioEstimator(metrics.ExposureRatio, AmongEveryone, VerdictMeasure):
    order = 10

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.threshold

    @property
    def uncertain(self) -> bool:
        return self.evidence.uncertain_ends[1]

    def span(self, everyone: Everyone, least: int) -> Span | None:
        return everyone.exposure_ratio(least)

    def estimate(self, least: int) -> Measure | None:
        if self.needs_everyone:
            return self.among_everyone(least)
        evidence = self.evidence
        if not evidence.has_lists_for(least):
            return None
        compared = evidence.listed_groups(least, unknown=True)
        ruled_out = compared & (evidence.availability == 0) & (evidence.given == 0)
        if ruled_out.any() and (compared & ~ruled_out).sum() == 1:
            return Measure.of(1, 1, 1)  # Requests allowed one group alone, and it got its due.
        # A group that is due nothing cannot fall short. One without a node in the sample can.
        compared &= (evidence.due > 0) | (evidence.listable_counts == 0)
        value = metrics.exposure_ratio(evidence.given, evidence.due, compared)
        return ratio_measure(value, self._exposures.at(compared), evidence.tail)

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        evidence = self.evidence
        if self.covers_everyone:
            self._annotate_everyone(rows)
            return
        exposures = self._exposures.measures()
        covered = evidence.listed_groups(metrics.LARGE_GROUP, unknown=True)
        best = self._exposures.values[covered].max(initial=0)
        places = evidence.shown.counted.sum(axis=0)
        for group, row in rows.listed.items():
            if evidence.listable_counts[group] >= metrics.LEAST_SHOWN:
                row.places = int(places[group])
                row.exposure = exposures[group]
            if row.exposure and best:
                row.exposure_to_best = row.exposure.value / best

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        covered = [row for row in fairness.groups if not row.small]
        shown = [(row.exposure.value, row) for row in covered if row.exposure]
        if not shown:
            return "the groups are not shown equally often."
        few, least = min(shown, key=lambda each: each[0])
        many, most = max(shown, key=lambda each: each[0])
        how = f"are shown {more_or_less(few)} is their due" if few else "are never shown"
        return (
            f"{members(least.label)} {how}, while {members(most.label)} are shown "
            f"{more_or_less(many)} is theirs."
        )

    def _annotate_everyone(self, rows: GroupRows) -> None:
        """The nodes without a value are then no group, but are counted among the others."""
        try:
            found = [self.evidence.everyone.exposures(regressed) for regressed in (True, False)]
        except Unknowable:
            return
        values, _, sizes = found[0]
        reaches = [z_score() * np.sqrt(each.covariance.diagonal().clip(0)) for each in found]
        lows = np.min([each.values for each in found] - np.array(reaches), axis=0)
        highs = np.max([each.values for each in found] + np.array(reaches), axis=0)
        best = values[sizes >= metrics.LARGE_GROUP].max(initial=0)
        for group, row in rows.listed.items():
            if (
                row.label is not None
                and self.evidence.listable_counts[group] >= metrics.LEAST_SHOWN
            ):
                row.small &= bool(sizes[group] < metrics.LARGE_GROUP)
                row.exposure = Measure.of(values[group], lows[group], highs[group], np.inf)
                row.exposure_to_best = values[group] / best if best else None

    @cached_property
    def _exposures(self) -> Rates:
        """Each listed group's weighted places, over those that it is due."""
        evidence = self.evidence
        shown = sparse.diags_array(evidence.weights) @ evidence.shown.by_rank
        spread = owner_dispersions(
            shown,
            sizes=shown.sum(axis=1),
            lists=evidence.weights * evidence.places.lists,
            rows=np.zeros(shown.shape[0], np.int64),
            count=1,
            unjudged=1 - evidence.judged_shares[evidence.owner_groups],
        )
        return Rates(evidence.given, evidence.due, spread[0])
