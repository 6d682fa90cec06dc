"""Bounds on rates, and on the least of several rates over the greatest.

A rate's spread is the one that resampling nodes gives, which for a sum has a closed form.

The two ends of a least-over-greatest ratio are not alike. Noise alone pulls the ratio down, the
more so the more groups there are, so its high end is corrected for every comparison made. Its low
end needs no correction: it is the least of the pairs' low ends, so it holds if that of the truly
worst pair does.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv, ndtri

from evenlink.arrays import Array, Floats
from evenlink.audit.results import Measure
from evenlink.metrics.sums import quotient

TAIL = 0.025
"""The chance that the truth lies past one end of a 95% interval."""
_LEAST_DISPERSION = 1e-3
"""Above 0, since a dispersion of 0 marks a rate as exact."""


def z_score(tail: float = TAIL) -> float:
    """How many standard deviations leave this chance beyond them."""
    return float(-ndtri(tail))


def around(value: float, variance: float) -> Measure:
    """A value between 0 and 1 with a normal 95% interval."""
    reach = z_score() * np.sqrt(variance)
    return Measure.of(value, value - reach, value + reach)


def dispersions(variances: Floats, totals: Floats, axis: int = 0) -> Floats:
    """Each total's variance divided by the total. It is 1 for a Poisson count.

    A group that happens to hold no large part shows a small total and a small variance, and would
    pass for a sure finding. So none is taken to vary less than all along `axis` do together.
    """
    all_totals = totals.sum(axis, keepdims=True)
    pooled = np.where(all_totals > 0, quotient(variances.sum(axis, keepdims=True), all_totals), 1)
    return np.maximum(np.maximum(quotient(variances, totals), pooled), _LEAST_DISPERSION)


class Rates(NamedTuple):
    """Totals over their bases, in arrays of one shape. A dispersion of 0 makes a rate exact."""

    totals: Floats
    bases: Floats
    dispersions: Floats

    @property
    def values(self) -> Floats:
        """0 where there is no base."""
        return quotient(self.totals, self.bases)

    def at(self, where: Any) -> "Rates":
        """The rates at a numpy index."""
        return Rates(self.totals[where], self.bases[where], self.dispersions[where])

    def bounds(self, tail: float = TAIL) -> tuple[Floats, Floats]:
        """Exact Poisson bounds on the effective count, which unlike normal ones hold at 0."""
        count = quotient(self.totals, self.dispersions)
        unit = quotient(self.dispersions, self.bases)
        low = np.where(count > 0, gammaincinv(np.maximum(count, 1e-9), tail), 0) * unit
        high = gammainccinv(count + 1, tail) * unit
        exact = self.dispersions == 0
        return np.where(exact, self.values, low), np.where(exact, self.values, high)

    def measures(self, unit: float = 1.0, most: float = np.inf) -> Array:
        """An object array of each rate in that unit with its 95% interval, or None without base."""
        found = np.full(self.totals.shape, None, object)
        if unit:
            ends = np.stack([self.values, *self.bounds()], axis=-1) / unit
            for index in map(tuple, np.argwhere(self.bases > 0)):
                value, low, high = ends[index].tolist()
                found[index] = Measure.of(value, low, high, most)
        return found

    def pooled(self) -> "Rates":
        """All as one. It lies between the least and the greatest, and is surer than either."""
        weights = self.totals if self.totals.any() else self.bases
        parts = self.totals.sum(), self.bases.sum(), np.average(self.dispersions, weights=weights)
        return Rates(*map(np.atleast_1d, parts))


def ratio_measure(value: float | None, rates: Rates, tail: float = TAIL) -> Measure | None:
    """Put an interval around `value`, the least of these independent rates over the greatest.

    A rate without a base could be anything, so it takes the low end to 0.
    """
    if value is None:
        return None
    known = rates.at(rates.bases > 0)
    low = high = value
    if known.dispersions.any():
        low = 1 / _ratio_bounds(known, tail).max()
        wider = known
        if len(known.totals) > 2:
            wider = Rates(*map(np.concatenate, zip(known, known.pooled(), strict=True)))
        comparisons = len(wider.totals) * (len(wider.totals) - 1)
        high = _ratio_bounds(wider, tail / comparisons).min()
    return Measure.of(value, low if rates.bases.all() else 0, high)


def _ratio_bounds(rates: Rates, tail: float) -> Floats:
    """The high end of rate i over rate j, for independent rates (Donner and Zou's MOVER)."""
    values = rates.values
    low, high = rates.bounds(tail)
    above = high * (2 * values - high)
    below = low * (2 * values - low)
    products = np.outer(values, values)
    roots = np.sqrt(np.maximum(products**2 - np.outer(above, below), 0))
    bounds = np.where(below > 1e-100, quotient(products + roots, below.clip(1e-100)), np.inf)
    np.fill_diagonal(bounds, 1)
    return bounds
