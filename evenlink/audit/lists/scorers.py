"""What an audit asks of a recommender."""

from dataclasses import dataclass, replace
from typing import Self

from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.live import LiveGraph
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.serving import Ledger, Recommender, Surface
from evenlink.serving.bulk import lists_of
from evenlink.serving.surface_options import ListShape


@dataclass(frozen=True)
class Scorer:
    """A model under one setting, through the code that serves it. Nodes are indices."""

    recommender: Recommender
    scoring: Scoring
    surface: Surface | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        graph: LiveGraph,
        scoring: Scoring | None = None,
        surface: Surface | None = None,
    ) -> Self:
        """With a `surface`, its lists get that one's options and its present prices."""
        recommender = Recommender(model, graph)
        if surface:
            surface = Surface(recommender, surface.options, Ledger(surface.ledger.state()))
        return cls(recommender, scoring or Scoring(), surface)

    def of_baseline(self, model: Model) -> Self:
        """Another model on the same graph and surface. Live prices belong to this one alone."""
        graph = self.recommender.graph
        if not self.surface:
            return self.of(model, graph)
        options = self.surface.options.model_copy(update={"live_prices": False})
        return self.of(model, graph, surface=Surface(graph, options))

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
        if not self.surface:
            return self.recommender.lists(side, nodes, k, self.scoring).nodes
        _, request = self.surface.request(ListShape(k=k), self.scoring)
        server = self.surface.server(counts=False)
        return lists_of(self.recommender, side, nodes, request, server).nodes

    def listable(self, side: int) -> Mask:
        """Which nodes of that side its lists can hold."""
        return self.recommender.listable(side)
