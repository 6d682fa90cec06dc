"""Fit what each part of the hybrid score counts for, on edges that the parts have not seen.

The loss is a softmax over each case's candidates. Those are the nodes that some signal ranks high,
so the fit is about the top of a list. No signal may count against a node.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from evenlink.arrays import Floats, Ints, Mask
from evenlink.methods.hybrid.cases import CaseRole
from evenlink.methods.hybrid.examples import Examples
from evenlink.methods.hybrid.repeat_mixing import fit_repeats
from evenlink.methods.hybrid.softmax import MOST_STEPS, PULL_TO_USUAL, Bounds, Softmax
from evenlink.model.components.trend import LIFTS

# These were set during development: see docs/accuracy.md.
_SCALES = np.array([0.05, 0.4, 3.0])
"""The scales of the three asinh terms, as multiples of a signal's mean size among candidates."""
_USUAL_COEFFICIENT = 0.15
"""What a term gets where no held-out edge says otherwise."""
_LEAST_AFFINITY = 0.1
"""The embedding always counts, since it alone orders the nodes that no path reaches."""
_LEAST_LIFT = 0.2
"""A hit always rises, even in a graph that has had none."""
_LEAST_GAIN = 0.003
"""In nats for each case. A table of paths that gains less is not worth its time at a request."""
_LAST_VISITS = 1.5
"""What the last visits of the absent count for beside the window, if everyone were absent. More
favours the very next event, and less the coming weeks."""
_MOST_SACRIFICED = 0.25
"""In nats for each of the window's cases. Where last visits cost it more, they count for less."""
_MOST_IMPORTANCE = 10.0
"""No case counts for more, however few others share its role."""


class Mixture(NamedTuple):
    """The weights for the lists of one side."""

    groups: float
    affinity: float
    listed: list[float]
    listing: float
    trend: list[float]
    responses: list[tuple[Floats, Floats] | None]
    """For each path component its scales and coefficients, or None if it is left out."""
    repeats: tuple[float, list[float]] | None = None
    """What `fit_repeats` gives, in a graph with repeats."""


def fit_mixture(
    examples: Examples,
    channels: Sequence[int],
    costs: Sequence[float],
    kept: int = 0,
    absent_share: float = 0,
) -> Mixture:
    """Each path component has so many `channels`, and its `request_cost`. The first `kept` stay.

    `absent_share` is the share of the listing nodes that the cases of `CaseRole.LAST` stand for.
    """
    is_new = ~examples.is_known
    rows = slice(None) if is_new.all() else is_new
    sizes = np.abs(examples.signals[rows])
    usual = sizes.sum(axis=0) / np.maximum(np.count_nonzero(sizes, axis=0), 1)
    scales = np.where(usual > 0, usual, 1)[:, None] * _SCALES
    responses = np.arcsinh(examples.signals[..., None].astype("f4") / scales.astype("f4"))
    columns = examples.groups[:, None], examples.affinity[:, None], examples.degrees, examples.trend
    features = np.hstack([*columns, responses.reshape(len(responses), scales.size)], dtype="f4")
    del sizes, responses
    # The features that always stay come first.
    before_trend = 2 + examples.degrees.shape[1]
    fixed = before_trend + examples.trend.shape[1]
    component = np.r_[
        [-1] * fixed, np.repeat(np.arange(len(channels)), channels).repeat(len(_SCALES))
    ]

    bounds = _bounds(before_trend, fixed, len(component))
    case, is_held_out = examples.case[rows], examples.is_held_out[rows]
    problem = Softmax(features[rows], examples.listed_prior[rows], case, is_held_out, bounds)
    roles = examples.role[rows][case.searchsorted(problem.cases)]
    weights, loss = _fit_roles(problem, bounds.usual, roles, absent_share)
    weights, used = _without_those_that_gain_little(problem, weights, loss, component, costs, kept)
    logits = features @ weights + examples.listed_prior + examples.own_prior
    listing = _listing_weight(logits[rows], examples.own_prior[rows], is_held_out)
    repeats = None
    if examples.repeats.shape[1]:
        served = logits + listing * examples.own_prior - weights[0] * examples.groups
        repeats = fit_repeats(examples, served)
    coefficients = weights[fixed:].reshape(scales.shape)
    ends = np.cumsum(channels)
    return Mixture(
        groups=float(weights[0]),
        affinity=float(weights[1]),
        listed=weights[2:before_trend].tolist(),
        listing=listing,
        trend=weights[before_trend:fixed].tolist(),
        responses=[
            (scales[end - count : end], coefficients[end - count : end]) if i in used else None
            for i, (count, end) in enumerate(zip(channels, ends, strict=True))
        ],
        repeats=repeats,
    )


def _bounds(before_trend: int, fixed: int, count: int) -> Bounds:
    usual, least = np.full(count, _USUAL_COEFFICIENT), np.zeros(count)
    usual[:2], least[1] = 1, _LEAST_AFFINITY
    usual[2:fixed], least[2:fixed] = 0, -np.inf
    lifts = slice(before_trend, min(before_trend + LIFTS, fixed))
    usual[lifts], least[lifts] = _USUAL_COEFFICIENT, _LEAST_LIFT
    return Bounds(usual, least)


def _fit_roles(
    problem: Softmax, usual: Floats, roles: Ints, absent_share: float
) -> tuple[Floats, float]:
    """Fit to a window as a whole and visit by visit, equally, and to the last visits before it."""
    counts = np.bincount(roles, minlength=len(CaseRole))
    if np.count_nonzero(counts) < 2:
        return problem.fit(usual)

    def fit(last_visits: float, start: Floats) -> tuple[Floats, float]:
        shares = np.array([0.5, 0.5, last_visits]) * (counts > 0)
        by_role = shares / shares.sum() * counts[shares > 0].sum() / np.maximum(counts, 1)
        problem.importance = np.minimum(by_role, _MOST_IMPORTANCE)[roles]
        return problem.fit(start)

    weights, loss = fit(0, usual)
    window = problem.importance / problem.importance.sum()
    best = problem.losses(weights)[0] @ window
    for last_visits in _LAST_VISITS * absent_share * np.array([1, 1 / 4, 1 / 16]):
        weights, loss = fit(last_visits, weights)
        if problem.losses(weights)[0] @ window < best + _MOST_SACRIFICED:
            break
    return weights, loss


def _without_those_that_gain_little(
    problem: Softmax,
    weights: Floats,
    loss: float,
    component: Ints,
    costs: Sequence[float],
    kept: int,
) -> tuple[Floats, set[int]]:
    """The weights, and the path components that keep theirs. One does besides the `kept`.

    `component` numbers the component of each feature, with -1 for those that always stay.
    """
    used = set(range(component.max() + 1))
    if not len(problem.cases):
        return weights, used
    # The later components cost most at a request, so they are the first to be tried without.
    for dropped in reversed(range(kept, len(used))):
        free = np.isin(component, [-1, *(used - {dropped})])
        without, loss_without = problem.fit(weights * free, free)
        # Each weight gains about one nat by chance (Akaike), which does not count.
        gain = loss_without - loss - np.count_nonzero(component == dropped)
        if len(used) > kept + 1 and gain < _LEAST_GAIN * costs[dropped] * problem.importance.sum():
            used.remove(dropped)
            weights = without
            loss = loss_without
    return weights, used


def _listing_weight(logits: Floats, own_prior: Floats, is_held_out: Mask) -> float:
    """How far to correct the listing node's prior, which a softmax over its list cannot see."""
    if not is_held_out.any():
        return 0.0
    features = np.array([own_prior - own_prior.mean(), np.ones(len(logits))])
    weights = np.array([0, np.log(is_held_out.mean()) - logits.mean()])
    ridge = np.diag([PULL_TO_USUAL, 1e-3])
    for _ in range(MOST_STEPS):
        chances = expit(logits + weights @ features)
        curvature = (features * chances * (1 - chances)) @ features.T + ridge
        gradient = features @ (is_held_out - chances) - ridge @ weights
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 0.01:
            break
    return float(weights[0])
