"""Dual ascent: move each price until its constraint just holds, and no further."""

from collections.abc import Collection

import numpy as np

from evenlink.arrays import Floats
from evenlink.model.prices import Prices
from evenlink.targets.constraints import Constraint, NodeGapConstraint
from evenlink.targets.shortlists import Shortlists

# Steps and prices are in log-odds. These constants bound the work of the search.
_MOST_ROUNDS = 120
_PATIENCE = 25
"""The ascent gives up after this many rounds in which the lists came no nearer their targets."""
_FIRST_STEP = 0.25
_STEP_LIMITS = 0.002, 1.0
_SETTLED_STEP = 0.03
_MOST_PRICE = 12.0
"""A factor of 160,000 on the odds. It stops the price of a target that cannot be met."""
_TRANSFER_ROUNDS = 8

PricesByConstraint = dict[Constraint, Floats]


def total_of(prices: PricesByConstraint, zeros: Prices) -> Prices:
    """What all constraints' prices come to, in arrays shaped like those of `zeros`."""
    total = Prices._make(map(np.copy, zeros))
    for constraint, values in prices.items():
        constraint.add_to(total, values)
    return total


def ascend(
    start: PricesByConstraint,
    shortlists: Shortlists,
    zeros: Prices,
    frozen: Collection[Constraint] = (),
) -> PricesByConstraint:
    """Prices that meet all constraints, or those that came nearest. The `frozen` do not move."""
    prices = dict(start)
    steps = {each: _Steps() for each in start if each not in frozen}
    best = start
    least_shortfall = np.inf
    improved_at = 0
    for number in range(_MOST_ROUNDS):
        lists = shortlists.top(total_of(prices, zeros))
        tried = dict(prices)
        shortfall = 0.0
        for each, step in steps.items():
            value, directions = each.steer(shortlists.nodes, lists)
            # Half the margin will do, since a price swings about the point where it is just enough.
            shortfall += max(each.shortfall(value) + abs(each.aim - each.limit) / 2, 0)
            prices[each] = prices[each].copy()
            step.take(prices[each][: len(directions)], directions)
            if isinstance(each, NodeGapConstraint):
                each.step_node_prices(prices[each], zeros.head, shortlists.nodes, lists)

        if shortfall < least_shortfall - 1e-3:
            improved_at = number
        if shortfall <= least_shortfall:
            best = tried
            least_shortfall = shortfall
        is_settled = all(step.longest < _SETTLED_STEP for step in steps.values())
        if (not shortfall and is_settled) or number - improved_at > _PATIENCE:
            break
    return best


def transferred(
    prices: PricesByConstraint, shortlists: Shortlists, zeros: Prices
) -> PricesByConstraint:
    """The same prices for the lists of a model that was fitted without some edges.

    Node prices are found anew, since they would otherwise tell of the edges held out.
    """
    gaps = [each for each in prices if isinstance(each, NodeGapConstraint) and prices[each].any()]
    prices = dict(prices)
    for each in gaps:
        prices[each] = np.r_[prices[each][0], np.zeros_like(prices[each][1:])]
    for _ in range(_TRANSFER_ROUNDS if gaps else 0):
        lists = shortlists.top(total_of(prices, zeros))
        for each in gaps:
            each.step_node_prices(prices[each], zeros.head, shortlists.nodes, lists)
    return prices


class _Steps:
    """A step for each price, as in Rprop: it grows, and halves when its direction turns."""

    def __init__(self) -> None:
        self._lengths: Floats = np.array(_FIRST_STEP)
        self._directions: Floats = np.array(0.0)
        self.longest = 0.0
        """How far the last step moved any price."""

    def take(self, prices: Floats, needed: Floats) -> None:
        """Move the prices in place. One that need not move goes back towards 0."""
        directions = np.where(needed != 0, needed, -np.sign(prices))
        turns = directions * self._directions
        growth = np.select([turns > 0, turns < 0], [1.3, 0.5], 1)
        self._lengths = (self._lengths * growth).clip(*_STEP_LIMITS)
        self._directions = directions
        moved = (prices + directions * self._lengths).clip(-_MOST_PRICE, _MOST_PRICE)
        moved[(needed == 0) & (moved * prices < 0)] = 0
        self.longest = float(np.abs(moved - prices).max())
        prices[:] = moved
