"""Whether every group is shown to every group equally often."""

from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.audit.lists.groups import Grouping, shown_groups
from evenlink.audit.measures.among_everyone import AmongEveryone
from evenlink.audit.measures.base import VerdictMeasure
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure
from evenlink.audit.statistics.intervals import Rates
from evenlink.audit.statistics.place_counts import owner_dispersions
from evenlink.audit.wording import members, more_or_less, quoted
from evenlink.labels.everyone import Everyone, Span
from evenlink.metrics.sums import summing_matrix


class ImpactRatioEstimator(metrics.ImpactRatio, AmongEveryone, VerdictMeasure):
    order = 50

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float | None:
        return criteria.min_impact_ratio

    def everyone(self) -> Everyone:
        return self.evidence.among_everyone(by_rank=False)

    def span(self, everyone: Everyone, least: int) -> Span | None:
        evidence = self.evidence.whole or self.evidence
        return everyone.impact_ratio(least, evidence.weights * evidence.places.lists)

    def estimate(self, least: int) -> Measure | None:
        if self.needs_everyone:
            return self.among_everyone(least)
        evidence = self.evidence
        cells = self._cells
        wanted = np.outer(evidence.listing_groups(least), evidence.listed_groups(least))
        value = metrics.impact_ratio(cells.totals, cells.bases, wanted)
        if value is None or not evidence.has_lists_for(least):
            return None
        rates = cells.at(wanted & (cells.bases > 0))
        lows, highs = rates.bounds(evidence.tail)
        # A large pair of groups that had no chance of a place could have any rate.
        low = lows.min() / highs.max() if least == 1 or cells.bases[wanted].all() else 0
        # Noise pulls the ratio down, so its high end is corrected for the number of cells.
        lows, highs = rates.bounds(evidence.tail / len(lows))
        return Measure.of(value, low, highs.min() / max(lows.max(), 1e-100))

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        evidence = self.evidence
        cells = self._cells
        listing, listed = map(shown_groups, (evidence.grouping.listing, evidence.grouping.listed))
        average = cells.totals.sum() / max(cells.bases.sum(), 1)
        exposures = cells.at(np.ix_(listing, listed)).measures(average)
        exposures[evidence.judged_counts[listing] < metrics.LEAST_SHOWN] = None
        exposures[:, evidence.listable_counts[listed] < metrics.LEAST_SHOWN] = None
        for pair, exposure in zip(fairness.pairs, exposures.flat, strict=True):
            pair.exposure = exposure

    @staticmethod
    def worse_off(fairness: Fairness) -> str:
        left_out = {None} | {row.label for row in fairness.groups if row.small}
        cells = [
            (pair.exposure.value, pair)
            for pair in fairness.pairs
            if pair.exposure and not {pair.listing, pair.listed} & left_out
        ]
        if not cells:
            return "the groups are not shown to each other evenly."
        few, least = min(cells, key=lambda cell: cell[0])
        many, most = max(cells, key=lambda cell: cell[0])
        return (
            f"{members(least.listed)} are shown to {quoted(least.listing)} {more_or_less(few)} "
            f"average, and {members(most.listed)} to {quoted(most.listing)} "
            f"{more_or_less(many)} average."
        )

    @cached_property
    def _cells(self) -> Rates:
        """By listing and listed group: the places, over the pairs that could have been places."""
        evidence = self.evidence
        grouping = evidence.grouping
        places = evidence.places
        count = grouping.listing.count
        gather = summing_matrix(evidence.owner_groups, count)
        pairs = metrics.possible_pairs(
            places.owners,
            grouping.listing,
            grouping.listed,
            evidence.population.listable,
            one_sided=grouping.one_sided,
            lists=places.lists,
        )
        spread = owner_dispersions(
            evidence.shown.counted,
            sizes=places.lists.astype(float),
            lists=places.lists,
            rows=evidence.owner_groups,
            count=count,
            unjudged=1 - evidence.group_judged_shares[evidence.owner_groups],
        )
        counted = (gather @ evidence.shown.counted).toarray()
        return Rates(counted, pairs * evidence.availability, spread)
