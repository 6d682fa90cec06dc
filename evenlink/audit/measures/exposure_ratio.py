"""Whether each listed group gets its share of the places."""

from functools import cached_property

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import Rates, ratio_measure
from evenlink.audit.statistics.place_counts import node_dispersions, owner_dispersions
from evenlink.audit.wording import members, more_or_less


class ExposureRatioEstimator(metrics.ExposureRatio, VerdictMeasure):
    order = 10

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.threshold

    def estimate(self, least: int) -> Measure | None:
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
        if evidence.listed_are_a_sample:
            groups = evidence.grouping.listed.group_of
            everyone = sparse.csr_array(evidence.weights[None])
            received = everyone @ evidence.places.by_node(len(groups), by_rank=True)
            by_members = evidence.criteria.shares == "members"
            spread += node_dispersions(
                received, groups, evidence.listable_counts, centred=by_members
            )
        return Rates(evidence.given, evidence.due, spread[0])
