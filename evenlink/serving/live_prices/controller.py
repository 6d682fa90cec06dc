"""How prices move: each follows the debt that is owed to its target.

A price rises while its group is under the band that the target allows, falls while the group is
over it, and otherwise goes back to 0, so no price is kept that is not needed. That alone would
leave unpaid the debt that it took to reach the right price. So the debt also pushes the price on,
until it is repaid.

The constants were chosen on Book-Crossing, the blogs and DBLP, under traffic like that of
`benchmarks/traffic.py`, and checked in the simulations of `tests/surfaces/test_controller.py`.
"""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats

MOST_PRICE = 12.0
"""In log-odds, as in training. It keeps a target that cannot be met from building endless debt."""
_EXPOSURE_GAIN = 0.02
"""How far one list moves the price of a large group that it leaves out altogether."""
_SEGREGATION_GAIN = 0.04
"""How far one wholly segregated list moves the price on segregation."""
_SMALL_SHARE = 0.04
"""The gain falls for a group whose share is not well above this, since its counts are noisy."""
_REPAID_IN = 320
"""The lists in which a debt is repaid, but for 1/e of it."""
_MARGIN = 0.08
"""Prices aim inside a target, by this share of the distance to perfectly even."""
_NOISE_MARGIN = 0.09
"""This over the root of a group's share is added to it, as the noise in its exposure grows."""
_SEGREGATION_AIM = 0.9
"""The share of its target that segregation is held to, as in training."""
_SLOWING = 2.0
_MOST_SLOWING = 0.7
"""When a price turns, its pace falls by twice the square of its run, but by this at most."""
_PACE_MEMORY = 0.985
"""The share of a pace that outlasts a step."""
_LEAST_PACE = -3.0
"""A gain keeps a twentieth at least, so that a price can always follow a change."""
_OVER_DUE = 1.05
"""A small group's price aims this far over its due, since its few places are noisy."""
_CENTRES = np.geomspace(1 / 4, 4, 129)


class Priced(NamedTuple):
    """Prices, and what their next steps go by. All have the same shape."""

    prices: Floats
    debts: Floats
    """What each target is still owed, in whole lists."""
    paces: Floats
    """The logarithm of each gain over the full one. Where lists answer sharply to a price, as
    identical fallbacks do, the full gain would swing."""
    runs: Floats
    """How far each price has gone since it last turned."""


def exposure_step(
    before: Priced, given: Floats, due: Floats, shares: Floats, limit: float, trust: float
) -> Priced:
    """Move the prices of some groups, after lists that gave them `given` places.

    `given` and `due` are in whole lists, and `shares` are the groups' usual shares of what is due.
    `trust`, up to 1, scales the step.
    """
    lists = due.sum()
    # The groups are judged against each other, whatever went to those too small to have a price.
    due = due * given.sum() / lists
    gains = trust * _EXPOSURE_GAIN * np.exp(before.paces) / (shares + _SMALL_SHARE)
    margins = np.minimum(_MARGIN + _NOISE_MARGIN / np.sqrt(shares), 1)
    half_band = np.sqrt(1 - (1 - limit) * (1 - margins))
    pushed = _pushed(before, gains, lists * trust)
    # Only differences between prices matter, so their mean is held at 0.
    pushed -= shares @ pushed

    def moved(centre: Floats) -> Floats:
        least, most = centre * half_band * due, centre / half_band * due
        return _moved(pushed, gains * (least - given), gains * (most - given))

    # A ratio says how wide the band is, and not where. It lies where it leaves that mean at 0.
    centre = np.interp(0, moved(_CENTRES[:, None]) @ shares, _CENTRES)
    return _after(before, gains, pushed, moved(np.asarray(centre)))


def small_group_step(prices: Floats, given: Floats, due: Floats, shares: Floats) -> Floats:
    """Move the prices of groups that are too small for a target, each towards its own due.

    The arguments are as for `exposure_step`.
    """
    return np.asarray(prices + _EXPOSURE_GAIN / (shares + _SMALL_SHARE) * (_OVER_DUE * due - given))


def segregation_step(
    before: Priced, excess: float, lists: float, limit: float, trust: float
) -> Priced:
    """Move the price on a list's owner's own group, after `lists` whole lists.

    `excess` is their segregation times their number.
    """
    allowed = lists * limit * _SEGREGATION_AIM
    gain = trust * _SEGREGATION_GAIN * np.exp(before.paces)
    pushed = _pushed(before, gain, lists * trust)
    prices = _moved(pushed, gain * (-allowed - excess), gain * (allowed - excess))
    return _after(before, gain, pushed, prices)


def _pushed(before: Priced, gains: Floats, lists: float) -> Floats:
    return np.asarray(before.prices - gains * before.debts * np.expm1(-lists / _REPAID_IN))


def _moved(prices: Floats, under_least: Floats, under_most: Floats) -> Floats:
    """A price above 0 answers to the band's lower edge, and one below 0 to its upper edge."""
    moved = np.maximum(prices + under_least, 0) + np.minimum(prices + under_most, 0)
    return np.asarray(moved.clip(-MOST_PRICE, MOST_PRICE))


def _after(before: Priced, gains: Floats, pushed: Floats, prices: Floats) -> Priced:
    steps = prices - pushed
    has_turned = steps * before.runs < 0
    slowing = has_turned * np.minimum(_SLOWING * before.runs**2, _MOST_SLOWING)
    paces = np.maximum(_PACE_MEMORY * before.paces - slowing, _LEAST_PACE)
    runs = np.where(has_turned, 0, before.runs) + steps
    return Priced(prices, before.debts + steps / gains, paces, runs)
