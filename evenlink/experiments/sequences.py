"""Bounds and tests that hold at every look, however many there are."""

import math

import numpy as np
from scipy.special import gammaln

from evenlink.arrays import Floats, Ints

_LIFT_SCALES = 0.05, 0.3
"""The interval is narrowest for lifts of about these sizes: what a whole arm may gain, and what a
small group may lose. They were chosen so, and not tuned. Any choice keeps its coverage."""
_NEWTON_STEPS = 3
_SIZES_PRIOR = 1000
"""As many people's worth of belief in the stated shares. It was not tuned, and sets only which
departures are found soonest: those of a few percent."""
_SIZES_ERROR_RATE = 0.001
"""A false warning withholds every verdict, so it must be rare."""


def standard_errors(variance: float, error_rate: float) -> float:
    """How many standard errors a confidence sequence reaches to each side of its estimate.

    This is Robbins's normal mixture, as in the asymptotic confidence sequences of Waudby-Smith et
    al. (2021), over two scales. `variance` is that of the estimated lift, and is above 0.
    """
    informations = [scale**2 / variance for scale in _LIFT_SCALES]
    # The scales' evidence is exp(slope · z² − cost) each, and must add up to 1.
    bar = math.log(len(informations) / error_rate)
    terms = [(t / (1 + t) / 2, bar + math.log1p(t) / 2) for t in informations]
    square = min(cost / slope for slope, cost in terms)
    # The log of that sum is convex and nearly straight, so Newton's steps close in from above.
    for _ in range(_NEWTON_STEPS):
        total = gradient = 0.0
        for slope, cost in terms:
            evidence = math.exp(slope * square - cost)
            total += evidence
            gradient += slope * evidence
        square -= math.log(total) * total / gradient
    return math.sqrt(square)


def sizes_are_off(sizes: Ints, shares: Floats) -> bool:
    """Whether people were not dealt out by these shares, by a Dirichlet mixture's Bayes factor."""
    prior = _SIZES_PRIOR * shares
    evidence = _log_beta(prior + sizes) - _log_beta(prior) - sizes @ np.log(shares)
    return bool(evidence > -math.log(_SIZES_ERROR_RATE))


def _log_beta(counts: Floats) -> float:
    return float(gammaln(counts).sum() - gammaln(counts.sum()))
