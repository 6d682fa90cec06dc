"""What an audit asks of a recommender."""

from dataclasses import dataclass, field
from typing import Protocol

from evenlink.arrays import Floats, Ints, Mask
from evenlink.options import Scoring
from evenlink.serving import Recommender


class Scorer(Protocol):
    """A recommender over node indices. Sources are on the first side, and targets on the last."""

    def scores(self, sources: Ints, targets: Ints) -> Floats:
        """The score of each pair. All three have shape (pairs,)."""

    def score_table(self, sources: Ints, targets: Ints) -> Floats:
        """The score of every source with every target. Shape (sources, targets)."""

    def lists(self, side: int, nodes: Ints, k: int) -> Ints:
        """The lists of these nodes of that side. Shape (nodes, k), where a short one ends in -1."""

    def listable(self, side: int) -> Mask:
        """Which nodes of that side its lists can hold."""


@dataclass(frozen=True)
class ModelScorer:
    """A model under one setting, through the code that serves it."""

    recommender: Recommender
    scoring: Scoring = field(default_factory=Scoring)

    def scores(self, sources: Ints, targets: Ints) -> Floats:
        return self.recommender.scores(sources, targets, self.scoring)

    def score_table(self, sources: Ints, targets: Ints) -> Floats:
        return self.recommender.score_table(0, sources, targets, self.scoring)

    def lists(self, side: int, nodes: Ints, k: int) -> Ints:
        return self.recommender.lists(side, nodes, k, self.scoring).nodes

    def listable(self, side: int) -> Mask:
        return self.recommender.listable(side)
