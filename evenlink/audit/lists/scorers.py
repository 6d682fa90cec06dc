"""What an audit asks of a recommender."""

from dataclasses import dataclass, replace
from typing import Self

from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.live import LiveGraph
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.serving import Recommender


@dataclass(frozen=True)
class Scorer:
    """A model under one setting, through the code that serves it. Nodes are indices."""

    recommender: Recommender
    scoring: Scoring

    @classmethod
    def of(cls, model: Model, graph: LiveGraph, scoring: Scoring | None = None) -> Self:
        return cls(Recommender(model, graph), scoring or Scoring())

    def under(self, scoring: Scoring) -> Self:
        """The same model under another setting."""
        return replace(self, scoring=scoring)

    def scores(self, sources: Ints, targets: Ints) -> Floats:
        """The score of each pair. Sources are on the first side, and targets on the last."""
        return self.recommender.scores(sources, targets, self.scoring)

    def score_table(self, sources: Ints, targets: Ints) -> Floats:
        """The score of every source with every target. Shape (sources, targets)."""
        return self.recommender.score_table(0, sources, targets, self.scoring)

    def lists(self, side: int, nodes: Ints, k: int) -> Ints:
        """The lists of these nodes of that side. Shape (nodes, k), where a short one ends in -1."""
        return self.recommender.lists(side, nodes, k, self.scoring).nodes

    def listable(self, side: int) -> Mask:
        """Which nodes of that side its lists can hold."""
        return self.recommender.listable(side)
