"""What an audit asks of a recommender."""

from dataclasses import dataclass, field, replace
from typing import Self

from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.live import LiveGraph
from evenlink.metrics import Shares
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.serving import Ledger, ListRequest, Recommender, Surface
from evenlink.serving.bulk import lists_of
from evenlink.serving.exporting import with_gap_prices
from evenlink.serving.live_prices.pricing import LEAST_JUDGED
from evenlink.serving.request import Repeating
from evenlink.serving.surface_options import ListShape
from evenlink.serving.values_used import Used, values_used


@dataclass(frozen=True)
class Scorer:
    """A model under one setting, through the code that serves it. Nodes are indices."""

    recommender: Recommender
    scoring: Scoring
    surface: Surface | None = None
    shares: Shares | None = None
    """What `balance` gives each group where there is no surface. By default the model's."""
    repeats: Repeating = "exclude"
    _requests: dict[tuple[int, int], ListRequest] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        model: Model,
        graph: LiveGraph,
        scoring: Scoring | None = None,
        surface: Surface | None = None,
        shares: Shares | None = None,
        repeats: Repeating = "exclude",
    ) -> Self:
        """With a `surface`, its lists get that one's options and its present prices."""
        recommender = Recommender(model, graph)
        if surface:
            ledger = Ledger(surface.ledger.state())
            surface = Surface(recommender, surface.options, ledger, policy=surface.policy)
        return cls(recommender, scoring or Scoring(), surface, shares, repeats)

    def of_baseline(self, model: Model) -> Self:
        """Another model on the same graph and surface. Live prices belong to this one alone."""
        graph = self.recommender.graph
        if not self.surface:
            return self.of(model, graph, shares=self.shares, repeats=self.repeats)
        options = self.surface.options.model_copy(update={"live_prices": False})
        surface = Surface(graph, options, policy=self.surface.policy)
        return self.of(model, graph, surface=surface, repeats=self.repeats)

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
            shares = self.shares or self.recommender.model.options.aims.shares
            request = ListRequest(k, self.scoring, shares=shares, repeats=self.repeats)
            return lists_of(self.recommender, side, nodes, request).nodes
        if (side, k) not in self._requests:
            self._requests[side, k] = self._request(self.surface, side, k)
        server = self.surface.server(counts=False)
        return lists_of(self.recommender, side, nodes, self._requests[side, k], server).nodes

    def _request(self, surface: Surface, side: int, k: int) -> ListRequest:
        """The list gap's prices are never stored, so they are found as each process finds them."""
        _, request = surface.request(ListShape(k=k), self.scoring)
        request = request._replace(repeats=self.repeats)
        has_moved = surface.options.live_prices and surface.ledger.lists >= LEAST_JUDGED
        if not has_moved or self.scoring.bias:
            return request
        fresh = Surface(self.recommender, surface.options, policy=surface.policy)
        return with_gap_prices(fresh, side, request)

    def values_used(self, side: int) -> Used:
        """The attributes of which the lists of that side are made with every value."""
        if self.surface:
            return self.surface.values_used("lists", side, self.scoring)
        return values_used(self.recommender.graph, self.recommender.model, self.scoring)

    def listable(self, side: int) -> Mask:
        """Which nodes of that side its lists can hold."""
        return self.recommender.listable(side)
