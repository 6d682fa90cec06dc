"""What the measures share that are estimated for all nodes, where labels are few or uncertain."""

from bisect import bisect_left

import numpy as np

from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.results import Measure
from evenlink.labels.everyone import Everyone, Span
from evenlink.labels.withheld import can_be_weighted

_COUNTS = 24
"""So many numbers of labels, each a fixed multiple of the last, are told apart."""


class AmongEveryone:
    """It is mixed into a `VerdictMeasure` whose value comes from sums over places."""

    evidence: Evidence

    @property
    def uncertain(self) -> bool:
        """Whether too few nodes have a certain label, at an end of the lists that it goes by."""
        return any(self.evidence.uncertain_ends)

    @property
    def covers_everyone(self) -> bool:
        """Whether it is estimated for all nodes. With very many groups it cannot be."""
        grouping = self.evidence.grouping
        return self.uncertain and all(map(can_be_weighted, (grouping.listing, grouping.listed)))

    @property
    def needs_everyone(self) -> bool:
        """Whether only that estimate will do. Otherwise it is taken among the labelled nodes."""
        return self.covers_everyone or (self.uncertain and self.evidence.all_labels is not None)

    def span(self, everyone: Everyone, least: int) -> Span | None:
        """Its estimate among the groups of at least so many nodes."""
        raise NotImplementedError

    def everyone(self) -> Everyone:
        """The lists, as it weighs their places."""
        return self.evidence.everyone

    def among_everyone(self, least: int) -> Measure | None:
        """Its estimate for all nodes, or None if there can be none."""
        evidence = self.evidence
        if not self.covers_everyone or not evidence.has_lists_for(least):
            return None
        found = self.span(self.everyone(), least)
        return found and Measure.of(*found, least=-1.0)

    def labels_to_narrow(self, least: int, reach: float) -> int | None:
        """How many of the most shown nodes need a label, for an interval that reaches no further.

        Gives None if labels for all of them would not do.
        """
        everyone = self.everyone()
        wanting = int((everyone.listed.unlabelled | everyone.listed.doubtful).sum())
        counts = np.unique(np.geomspace(1, max(wanting, 1), _COUNTS).round()).astype(int).tolist()

        def is_enough(count: int) -> bool:
            found = self.span(everyone.with_labels_for(count), least)
            return found is not None and max(np.abs(np.subtract(found, found.value))) <= reach

        first = bisect_left(counts, True, key=is_enough)
        return counts[first] if first < len(counts) else None
