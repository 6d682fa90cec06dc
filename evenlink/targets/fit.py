"""Fit prices on some nodes' lists, check them on others', and report what was reached."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenlink.arrays import Ints
from evenlink.compute import threads
from evenlink.model.component import Component
from evenlink.model.method import Validation
from evenlink.model.model import Model
from evenlink.model.prices import Prices
from evenlink.model.targets import Outcome, TargetName, TargetReport, TradeOff
from evenlink.serving import Recommender
from evenlink.targets.ascent import PricesByConstraint, ascend, total_of, transferred
from evenlink.targets.claims import claimed, outcome_of
from evenlink.targets.constraints import Constraint, constraints
from evenlink.targets.costs import HeldOutLists
from evenlink.targets.groups import likely_groups
from evenlink.targets.shortlists import PLACES, Shortlists
from evenlink.targets.small_groups import small_group_floors

# These counts keep the fit short beside the training. The pairs are for the lists of each side.
_MOST_LISTS = 8000, 4000
"""With no more lists than this, prices are fitted on all."""
_SAMPLES = 4000, 2000
_MOST_COSTED_LISTS = 1500
_MOST_SCORES = 400_000_000
"""Every list scores the whole catalogue, so a large one gets fewer, down to `_LEAST_LISTS`."""
_LEAST_LISTS = 500
_LEAST_AGREEMENT = 0.998
"""Shortlists stand in for the served lists if they agree in this share of the places."""
_STRENGTHS = 0.0, 0.25, 0.5, 0.75, 1.0
"""The shares of a measure's prices at which the trade-off is drawn."""


def meet_targets(model: Model, validation: Validation | None, *, report: bool = True) -> Model:
    """The model with the components that meet its options' targets, on the lists of each side.

    `validation` gives the costs. Without `report`, nothing is measured that the fit does not need.
    """
    recommender = Recommender(model)
    rng = np.random.default_rng(model.options.seed)
    estimates = filter(None, map(model.estimated_groups, range(len(model.graph.sides))))
    found = TargetReport(estimated=sorted({name for each in estimates for name in each.estimated}))
    fits = [_SideFit(recommender, side, rng) for side in range(len(model.graph.sides))]
    pricing = [threads.begin(fit.fit_prices) for fit in fits]
    if validation:
        count = fits[0].affordable(_MOST_COSTED_LISTS)
        held_out = HeldOutLists(model.options, validation, fits[0].likely, count, rng)
        pricing[0].result()
        fits[0].ease_defaults(held_out)
        if report:
            found.cost, found.group_costs = held_out.summary(fits[0].held_out_total())
            found.trade_offs = fits[0].trade_offs(held_out)
    for each in pricing:
        each.result()
    added = [component for fit in fits for component in fit.components()]
    priced = replace(model, components=[*model.components, *added])
    if not report:
        return priced
    served = Recommender(priced, recommender.graph)
    checking = [threads.begin(fit.outcomes, served) for fit in fits]
    shown = model.options.aims.policy.shown_sides(model.graph.kind)
    found.targets = _worst([outcome for each in checking for outcome in each.result()], shown)
    return replace(priced, report=found)


class _SideFit:
    """The prices in the lists of one side."""

    def __init__(self, recommender: Recommender, side: int, rng: np.random.Generator) -> None:
        model = recommender.model
        self._model = model
        self._side = side
        self._recommender = recommender
        order = rng.permutation(len(model.graph.sides[side])).astype(np.int32)
        self._is_sample = len(order) > self.affordable(_MOST_LISTS[side])
        size = self.affordable(_SAMPLES[side]) if self._is_sample else len(order)
        self._fitted = np.sort(order[:size])
        self._checked = np.sort(order[-size:])
        self._asked = constraints(recommender, side, self._is_sample)
        self._constraints = [each for each in self._asked if each.applies]
        self._named = [each for each in self._asked if each.is_named]
        self.likely = None if model.options.groups_at_serving else likely_groups(model, side)
        self._prices: PricesByConstraint = {}
        self._held_out: PricesByConstraint = {}
        """The same prices, for the model without the held-out edges."""
        self._zeros = Prices.zeros(model.graph, side, np.empty(0, np.int64))

    def fit_prices(self) -> None:
        """Find the prices, which the other methods need."""
        graph, side = self._model.graph, self._side
        floors = list(small_group_floors(self._recommender, self._asked, self._fitted))
        if not self._constraints and not floors:
            return
        self._shortlists = Shortlists.of(self._recommender, side, self._fitted, self.likely)
        if not self._is_sample:
            self._zeros = Prices.zeros(graph, side, self._shortlists.head(len(graph.listed(side))))
        for each in (*self._constraints, *floors):
            self._prices[each] = np.zeros(each.price_count(self._zeros.head))
        self._prices = ascend(self._prices, self._shortlists, self._zeros)

    def affordable(self, most: int) -> int:
        """How many lists to make, up to `most`."""
        listed = len(self._model.graph.sides[self._model.graph.other_side(self._side)])
        return min(max(_MOST_SCORES // listed, _LEAST_LISTS), most)

    def components(self) -> list[Component]:
        """The fitted prices, for a model."""
        return total_of(self._prices, self._zeros).components(self._model, self._side, self.likely)

    def held_out_total(self, scaled: Sequence[Constraint] = (), strength: float = 1) -> Prices:
        """The prices for the model without the held-out edges, with some constraints' scaled."""
        return total_of(_scaled(self._held_out, scaled, strength), self._zeros)

    def ease_defaults(self, held_out: HeldOutLists) -> None:
        """Ease the dearest default target until the model is no worse than its method's floor."""
        self._held_out = transferred(self._prices, held_out.shortlists, self._zeros)
        # With few labels the floor's own lists are far from even, so it is no yardstick.
        if any(each.groups.has_chances for each in self._constraints):
            return
        names = {each.name: None for each in self._priced() if not each.is_named}
        defaults = {name: self._of(name, with_named=False) for name in names}
        if not defaults or not held_out.is_below_floor(self.held_out_total()):
            return
        dearest = max(
            defaults.values(), key=lambda each: held_out.ndcg(self.held_out_total(each, 0)).mean()
        )
        for strength in reversed(_STRENGTHS[:-1]):
            if not held_out.is_below_floor(self.held_out_total(dearest, strength)):
                eased = _scaled(self._prices, dearest, strength)
                self._prices = ascend(eased, self._shortlists, self._zeros, dearest)
                self._held_out = transferred(self._prices, held_out.shortlists, self._zeros)
                return

    def trade_offs(self, held_out: HeldOutLists) -> dict[TargetName, list[TradeOff]]:
        """For each measure that needed prices: what shares of those reach, and what they cost."""
        return {
            measure: threads.each_of(partial(self._trade_off, measure, held_out), _STRENGTHS)
            for measure in dict.fromkeys(each.name for each in self._priced())
        }

    def outcomes(self, served: Recommender) -> list[tuple[Constraint, Outcome]]:
        """What each constraint reached in the lists that the priced model really serves.

        A named one has an outcome even if it cannot be measured.
        """
        found = {each: outcome_of(each, None) for each in self._named}
        if self._constraints:
            lists = self._served_lists(served)
            for each, value in _measured(self._constraints, self._checked, lists):
                found[each] = claimed(each, value, served, self._checked, lists)
        return list(found.items())

    def _served_lists(self, served: Recommender) -> Ints:
        nodes = self._checked
        if np.array_equal(nodes, self._shortlists.nodes):
            # The shortlists' top tens will do, if a sample shows that they were deep enough.
            lists = self._shortlists.top(total_of(self._prices, self._zeros))
            some = slice(None, None, len(nodes) // _LEAST_LISTS + 1)
            truth = served.lists(self._side, nodes[some], PLACES).nodes
            if (truth == lists[some, : truth.shape[1]]).mean() >= _LEAST_AGREEMENT:
                return lists
        return served.lists(self._side, nodes, PLACES).nodes

    def _of(self, measure: TargetName, with_named: bool = True) -> list[Constraint]:
        own = [each for each in self._constraints if each.name == measure]
        return [each for each in own if with_named or not each.is_named]

    def _priced(self) -> list[Constraint]:
        """The targets that needed prices. The floors of small groups are no targets."""
        return [each for each in self._constraints if self._prices[each].any()]

    def _trade_off(self, measure: TargetName, held_out: HeldOutLists, strength: float) -> TradeOff:
        own = self._of(measure)
        prices = total_of(_scaled(self._prices, own, strength), self._zeros)
        values = _measured(own, self._shortlists.nodes, self._shortlists.top(prices))
        reached = max(values, key=lambda pair: pair[0].shortfall(pair[1]))[1]
        ndcg = held_out.ndcg(self.held_out_total(own, strength)).mean()
        return TradeOff(reached=reached, ndcg=ndcg)


def _scaled(
    own: PricesByConstraint, scaled: Sequence[Constraint], strength: float
) -> PricesByConstraint:
    return {each: prices * (strength if each in scaled else 1) for each, prices in own.items()}


def _measured(
    constraints: Sequence[Constraint], nodes: Ints, lists: Ints
) -> list[tuple[Constraint, float]]:
    values = ((each, each.value(nodes, lists)) for each in constraints)
    return [(each, value) for each, value in values if value is not None]


def _worst(
    found: list[tuple[Constraint, Outcome]], shown: list[int]
) -> dict[str, dict[TargetName, Outcome]]:
    """Where both sides' lists have a target, those that are shown speak for it."""

    def weight(pair: tuple[Constraint, Outcome]) -> tuple[bool, int, bool, float]:
        each, outcome = pair
        standing = (True, None, False).index(outcome.met)
        value = outcome.reached
        return each.groups.side in shown, standing, value is None, each.shortfall(value)

    outcomes: dict[str, dict[TargetName, Outcome]] = {}
    for each, outcome in sorted(found, key=weight):
        outcomes.setdefault(each.groups.name, {})[each.name] = outcome
    return {name: dict(sorted(outcomes[name].items())) for name in sorted(outcomes)}
