"""A place where lists are shown, which keeps them even on the requests that it really gets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from evenlink.errors import InvalidInput, NotFound
from evenlink.graph.graph import Graph, side_number
from evenlink.graph.ids import clean_id
from evenlink.graph.live import LiveGraph
from evenlink.metrics import LARGE_GROUP
from evenlink.model.policy import Policy
from evenlink.model.targets import TargetName
from evenlink.options import Scoring
from evenlink.serving import pipeline
from evenlink.serving.answers import Answer, Server, answer_ids, answers_of
from evenlink.serving.caps import Showings
from evenlink.serving.cursors import shown_before
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.chance_pricing import ChancePricing
from evenlink.serving.live_prices.gap_pricing import GapPricing
from evenlink.serving.live_prices.goals import (
    LIVE_MEASURES,
    Goal,
    Use,
    gap_levels,
    goals_for,
    surface_aims,
)
from evenlink.serving.live_prices.ledger import Ledger, adjuster
from evenlink.serving.live_prices.pricing import Pricing, Reached
from evenlink.serving.pipeline import Served
from evenlink.serving.request import OBLIVIOUS, ListRequest, Repeating, checked_repeats
from evenlink.serving.source import Source, reranking
from evenlink.serving.surface_options import ListShape, SurfaceOptions
from evenlink.serving.values_used import Used, values_used

Id = str | int


class Surface:
    """Counts the lists that it serves, and moves its prices so that they meet its targets.

    Any number of threads may use it.

    Args:
        served: A `Recommender`, or for `rerank` alone a graph with attributes.
        options: Its defaults and rules. By default it keeps to the model's targets.
        ledger: The counts and prices to go on from, as `Ledger(surface.ledger.state())`.
        showings: What its cap has seen so far, as `Showings(list(surface.showings))`.
        policy: The one to keep to. By default it is the one that the model was trained under.

    Example:
        >>> from evenlink import Recommender, Surface, SurfaceOptions, fit
        >>> from evenlink.generators import social_network
        >>> recommender = Recommender(fit(social_network(5000), report=False))
        >>> home = Surface(recommender, SurfaceOptions(k=3))
        >>> for person in recommender.graph.sides[0].ids().names * 5:
        ...     shown = home.recommend(person)
        >>> home.targets()["group"]["segregation"].met
        True
    """

    def __init__(
        self,
        served: LiveModel | LiveGraph | Graph,
        options: SurfaceOptions | None = None,
        ledger: Ledger | None = None,
        showings: Showings | None = None,
        policy: Policy | None = None,
    ) -> None:
        self.live = served if isinstance(served, LiveModel) else None
        graph = served.graph if isinstance(served, LiveModel) else served
        self.graph = LiveGraph(graph) if isinstance(graph, Graph) else graph
        self.options = options or SurfaceOptions()
        self.ledger = ledger or Ledger()
        self.showings = showings or Showings()
        self._pricings: dict[tuple[Use, int], list[Pricing]] = {}
        self._values_used: dict[tuple[Use, int, str | None], Used] = {}
        self.policy = policy
        model = self.live.model if self.live else None
        self.aims = surface_aims(model, policy, self.options.targets)
        self._shares = self.aims.shares
        self.gaps: dict[int, GapPricing] = {}
        """What holds the list gap, for each side whose lists have that target."""
        for side in range(len(self.graph.sides)):
            if self.live and model and (levels := gap_levels(self.graph, model, self.aims, side)):
                self.gaps[side] = GapPricing(self.live, side, levels)
        self._pins: list[dict[str, int]] = [{} for _ in self.graph.sides]
        for pin in self.options.pins:
            self._pins[pin.side_number(self.graph.kind)][pin.node] = pin.rank

    def recommend(
        self,
        node: Id | None = None,
        *,
        history: Iterable[Id] | None = None,
        preview: bool = False,
        repeats: Repeating | None = None,
        **options: Any,
    ) -> list[tuple[str, float]]:
        """One list, which counts as shown.

        Args:
            node: Its owner's id. Without a `fallback`, an unknown one raises `NotFound`.
            history: The ids of what is in the node's basket now. For a guest, with or without an
                id, those that it has links to, oldest first.
            preview: True gives the list without counting it.
            repeats: `exclude`, `include` or `only`, in place of the surface's.
            options: `k`, `filter`, `diversify`, `max_per_value` and `side`, for this list alone.

        Returns:
            The id and the chance of a link of each entry, best first.
        """
        if not self.live:
            raise InvalidInput("this surface has no model: make it from a `Recommender`")
        side, request = self.request(ListShape(**options))
        if repeats is not None:
            request = request._replace(repeats=checked_repeats(repeats))
        server = self.server(counts=not preview)
        return _entries(answer_ids(self.live, side, node, history, request, server))

    def rerank(
        self, node: Id, scores: Mapping[Any, float], *, preview: bool = False, **options: Any
    ) -> list[tuple[str, float]]:
        """Another system's best items for one node, made even.

        Args:
            node: Whom the list is for. It need not be in the graph.
            scores: Each item's score by its id, on any scale. Higher is better.
            preview: True gives the list without counting it.
            options: As for `recommend`.

        Returns:
            The id and the given score of each entry, best first.
        """
        side, request = self.request(ListShape(**options))
        items = list(map(clean_id, scores))
        values = np.array([*scores.values()], float)
        source = reranking(self.graph, side, clean_id(node), items, values)
        return _entries(next(answers_of(self.server(counts=not preview)(source, request))))

    def targets(self, first_use: Use = "lists") -> dict[str, dict[TargetName, Reached]]:
        """What its recent lists reached, by attribute and measure.

        If it has served in several ways, each is the worst. If in none, they are for `first_use`.
        """
        own_side = side_number(self.graph.kind, self.options.side)
        found: defaultdict[str, dict[TargetName, Reached]] = defaultdict(dict)

        def keep_if_worst(attribute: str, name: TargetName, reached: Reached) -> None:
            worst = found[attribute]
            if name not in worst or _badness(name, reached) > _badness(name, worst[name]):
                worst[name] = reached

        for use, side in self.ledger.uses() or [(first_use, own_side)]:
            pricings = self.pricings(use, side)
            for pricing, account in zip(pricings, self.ledger.accounts(use, pricings), strict=True):
                for name, reached in pricing.claimed(account).items():
                    keep_if_worst(pricing.goal.attribute, name, reached)
        for side, gaps in self.gaps.items():
            if gaps.is_used or (first_use, own_side) == ("lists", side):
                for attribute, reached in gaps.claimed().items():
                    keep_if_worst(attribute, "list_gap", reached)
        return dict(found)

    def unheld(self, first_use: Use = "lists") -> list[str]:
        """A sentence for each target that was asked for, and that its prices do not hold."""
        held = {(name, each) for name, own in self.targets(first_use).items() for each in own}
        general = self.aims.named()
        unheld: list[tuple[TargetName, str]] = [
            (measure, "") for measure in sorted(general - {each for _, each in held})
        ]
        for name in self.aims.policy.named:
            own = sorted(self.aims.named(name) - general)
            unheld += [(each, f" of {name}") for each in own if (name, each) not in held]
        return [
            f"The target {each}{of} is not held here: {_why_unheld(each)}." for each, of in unheld
        ]

    def overrides(self) -> list[str]:
        """What the policy states, and its own targets or its model's replace."""
        return self.aims.overrides()

    def is_over(self, served: LiveModel | LiveGraph) -> bool:
        """Whether it was made for this very model or graph."""
        return served is (self.live or self.graph)

    def shape(self, asked: ListShape) -> ListShape:
        """The options that were given, and its own for the rest."""
        left_out = (
            self.options.model_fields_set & {*ListShape.model_fields} - asked.model_fields_set
        )
        if not left_out:
            return asked
        return asked.model_copy(update={name: getattr(self.options, name) for name in left_out})

    def request(
        self, asked: ListShape, scoring: Scoring = OBLIVIOUS, cursor: str | None = None
    ) -> tuple[int, ListRequest]:
        """The side whose lists are asked for, and how they are to be made."""
        shape = self.shape(asked)
        request = ListRequest(
            shape.k,
            scoring,
            filters=[each for each in (self.options.filter, asked.filter) if each is not None],
            at_most=None if shape.diversify is None else (shape.diversify, shape.max_per_value),
            adjusters=[boost.adjust for boost in self.options.boosts],
            pins=self._pins,
            shown=shown_before(cursor) if cursor else (),
            fallback=self.options.fallback,
            is_capped=self.options.cap is not None,
            shares=self._shares,
            repeats=self.options.repeats,
        )
        return side_number(self.graph.kind, shape.side), request

    def server(self, *, counts: bool, live_prices: bool = True) -> Server:
        """What makes a source's lists here. Without `live_prices`, they get those of training."""

        make: Server = pipeline.serve
        if self.options.cap:
            make = partial(self.showings.serve, cap=self.options.cap, counts=counts)

        def serve(source: Source, request: ListRequest) -> Served:
            is_priced = live_prices and self.options.live_prices and not request.scoring.bias
            if not (counts or is_priced):
                return make(source, request)
            use: Use = source.name if source.name in ("similar", "rerank") else "lists"
            pricings = self.pricings(use, source.owners.side)
            if pricings and is_priced:
                prices = adjuster(pricings, self.ledger.accounts(use, pricings))
                request = request._replace(adjusters=[*request.adjusters, prices])
            gaps = self.gaps.get(source.owners.side) if use == "lists" else None
            if gaps and is_priced:
                request = gaps.priced(request)
            served = make(source, request)
            if counts:
                self.ledger.count(use, pricings, served, moves=is_priced)
            if counts and gaps:
                gaps.count(served, moves=is_priced)
            return served

        return serve

    def pricings(self, use: Use, side: int) -> list[Pricing]:
        """One for each attribute that these lists have a target for."""
        pricings = self._pricings.get((use, side))
        if pricings is None or any(each.labels != each.present_labels() for each in pricings):
            model = self.live.model if self.live else None
            goals = goals_for(self.graph, model, self.aims, use, side)
            pricings = self._pricings[use, side] = list(map(self._pricing, goals))
            self._values_used = {}
        return pricings

    def values_used(self, use: Use, side: int, scoring: Scoring) -> Used:
        """The attributes of which these lists are made with every value, the withheld ones too."""
        key = use, side, scoring.balance
        if (used := self._values_used.get(key)) is None:
            pricings = self.pricings(use, side) if self.options.live_prices else []
            by_labels = (p.goal.attribute for p in pricings if not isinstance(p, ChancePricing))
            model = self.live.model if self.live else None
            used = self._values_used[key] = values_used(self.graph, model, scoring, by_labels)
        return used

    def _pricing(self, goal: Goal) -> Pricing:
        if self.live and ChancePricing.suits(self.live, goal):
            return ChancePricing(self.live, goal)
        return Pricing(self.graph, goal)


def _entries(answer: Answer | None) -> list[tuple[str, float]]:
    if not answer:
        raise NotFound("the graph has no such node with an edge: set a `fallback`", "node")
    return list(zip(answer.names, answer.scores, strict=True))


def _why_unheld(measure: TargetName) -> str:
    if measure not in LIVE_MEASURES:
        return "only a training can fit prices to it"
    if measure == "list_gap":
        return (
            f"it needs a model's lists, whose owners were in two groups of {LARGE_GROUP} when the "
            "model was trained with their attribute"
        )
    ends = "the listed nodes" if measure == "exposure_ratio" else "owners and listed nodes alike"
    return f"it needs {ends} to be in two groups of {LARGE_GROUP}"


def _badness(name: TargetName, outcome: Reached) -> tuple[bool, float]:
    """One that has been judged comes before one that cannot be yet."""
    return outcome.met is not None, outcome.shortfall(name)
