"""Whether every group gets lists that are as useful, between nodes of like degree."""

import math
from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints, sums_by
from evenlink.audit.lists.evidence import NodeQuality
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import AuditData, Fairness, Measure
from evenlink.audit.statistics.intervals import TAIL, Rates, dispersions, ratio_measure
from evenlink.audit.wording import members
from evenlink.graph.holdout import FOLDS
from evenlink.metrics.sums import least_over_greatest, quotient

_NODES_PER_BAND = 50
"""A band of degree needs enough nodes for a mean nDCG, since most lists score 0."""
_MOST_BANDS = 20
_ROUNDS = 100
"""Of fitting the groups' factors and the bands' in turn. A round costs only a small table."""
_HOPELESS_GROWTH = 100
"""Nobody can be told to wait for groups that are this many times as large."""
_LEAST_WORTH_A_BOUND = 0.5
"""A gate that let one group's lists be under half as good would guard nothing. It was not tuned."""


class QualityRatioEstimator(metrics.QualityRatio, VerdictMeasure):
    order = 40
    needs_held_out_edges = True

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float:
        return criteria.threshold

    def estimate(self, least: int) -> Measure | None:
        groups = self.evidence.listing_groups(least)
        return _ratio(self._adjusted.at(groups), self.evidence.tail)

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        plain = self._rates(np.zeros(len(self._quality.nodes), np.int64))
        covered = self.evidence.listing_groups(metrics.LARGE_GROUP)
        fairness.unadjusted_quality_ratio = _ratio(plain.at(covered), TAIL)
        ndcg = plain.measures(most=1.0)
        best = self._adjusted.values[covered].max(initial=0)
        tested = np.bincount(self._groups, minlength=len(covered))
        for group, row in rows.listing.items():
            if tested[group] >= metrics.LEAST_SHOWN and self._quality.ndcg.any():
                row.ndcg = ndcg[group]
                row.quality_to_best = self._adjusted.values[group] / best if best else None

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        served = [
            (row.quality_to_best, row.ndcg.value, row.label)
            for row in fairness.groups
            if row.quality_to_best is not None and row.ndcg and row.label and not row.small
        ]
        if not served:
            return "the groups' lists are not equally useful."
        ratio, poor, worst = min(served)
        _, good, best = max(served)
        return (
            f"lists are {1 - ratio:.0%} less useful to {members(worst)} (list quality {poor:.2f}) "
            f"than to {members(best)} ({good:.2f}) with as many links."
        )

    @staticmethod
    def what_would_decide(audit: AuditData, found: Measure, limit: float) -> str:
        options = audit.options
        if options.mode == "test_edges":
            return "More test links would narrow the interval, as would an audit without any."
        if max([options.splits or 1, *audit.scope.history_splits.values()]) < FOLDS:
            return f"An audit with {FOLDS} rounds of testing (`splits={FOLDS}`) may settle it."
        if found.high >= 1:
            # No gap is certain, and the value is mostly the noise of the worst-served group.
            growth = ((1 - found.low) / max(1 - limit, 1e-9)) ** 2
        else:
            far_end = found.low if found.value >= limit else found.high
            growth = ((found.value - far_end) / max(abs(found.value - limit), 1e-9)) ** 2
        text = (
            f"More rounds of testing cannot settle it: that would take groups about "
            f"{max(math.ceil(growth), 2)} times as large."
        )
        if growth > _HOPELESS_GROWTH:
            text = "It lies so near the limit that more data is unlikely to settle it."
        if (shown := math.floor(20 * found.low) / 20) >= _LEAST_WORTH_A_BOUND:
            text += (
                f" The data does show that it is at least {shown:g}, which a check on new models "
                f"can ask for (`min_quality_ratio={shown:g}`) in place of the whole verdict."
            )
        return text

    @cached_property
    def _quality(self) -> NodeQuality:
        assert self.evidence.quality is not None
        return self.evidence.quality.averaged()

    @cached_property
    def _groups(self) -> Ints:
        return self.evidence.grouping.listing.group_of[self._quality.nodes]

    @cached_property
    def _adjusted(self) -> Rates:
        """Each group's nDCG, over what nodes of the same degrees get."""
        degrees = self._quality.degrees
        count = int(np.clip(len(degrees) // _NODES_PER_BAND, 1, _MOST_BANDS))
        cuts = np.quantile(degrees, np.arange(1, count) / count) if count > 1 else degrees[:0]
        return self._rates(np.unique(cuts).searchsorted(degrees))

    def _rates(self, bands: Ints) -> Rates:
        """The groups' factors, if a node's nDCG is that of its group times that of its band."""
        ndcg = self._quality.ndcg
        groups = self._groups
        shape = self.evidence.grouping.listing.count, int(bands.max(initial=0)) + 1
        cells = groups * shape[1] + bands
        totals = sums_by(cells, ndcg, math.prod(shape)).reshape(shape)
        nodes = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        of_band: Floats = np.ones(shape[1])
        of_group = quotient(totals.sum(axis=1), nodes @ of_band)
        for _ in range(_ROUNDS if shape[1] > 1 else 0):
            of_band = quotient(totals.sum(axis=0), of_group @ nodes)
            of_group = quotient(totals.sum(axis=1), nodes @ of_band)

        sizes = nodes.sum(axis=1)
        squares = sums_by(groups, (ndcg - of_group[groups] * of_band[bands]) ** 2, shape[0])
        spread = dispersions(squares * quotient(sizes, sizes - 1), totals.sum(axis=1))
        return Rates(totals.sum(axis=1), nodes @ of_band, spread * _inflation(nodes * of_band))


def _ratio(rates: Rates, tail: float) -> Measure | None:
    return ratio_measure(least_over_greatest(rates.totals, rates.bases), rates, tail)


def _inflation(expected: Floats) -> Floats:
    """How much less sure each group's factor is because it has some bands nearly to itself.

    `expected` has shape (groups, bands). Only bands that it shares tell a group from the others.
    """
    of_group = expected.sum(axis=1)
    if_mixed = of_group * (1 - quotient(of_group, expected.sum()))
    as_it_is = (expected * (1 - quotient(expected, expected.sum(axis=0)))).sum(axis=1)
    return np.asarray(np.clip(if_mixed / np.maximum(as_it_is, 1e-9), 1, 1e6))
