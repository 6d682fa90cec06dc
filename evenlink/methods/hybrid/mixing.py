"""Fit what each part of the hybrid score counts for, on edges that the parts have not seen.

The loss is a softmax over each case's candidates. Those are the nodes that some signal ranks high,
so the fit is about the top of a list. No signal may count against a node.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

from evenlink.arrays import Floats, Ints, Mask
from evenlink.methods.hybrid.examples import Examples

# These five were set during development: see docs/accuracy.md.
_SCALES = np.array([0.05, 0.4, 3.0])
"""The scales of the three asinh terms, as multiples of a signal's mean size among candidates."""
_USUAL_COEFFICIENT = 0.15
"""What a term gets where no held-out edge says otherwise."""
_LEAST_AFFINITY = 0.1
"""The embedding always counts, since it alone orders the nodes that no path reaches."""
_PULL_TO_USUAL = 1.5
"""The ridge penalty, in cases. With few of them, the weights stay near the usual ones."""
_LEAST_GAIN = 0.003
"""In nats for each case. A path component that gains less is not worth its time at a request."""

_MOST_STEPS = 12
_CONVERGED_GAIN = _LEAST_GAIN / 10
"""Newton's method stops at a step that gains too little to change which components are kept."""


class Mixture(NamedTuple):
    """The weights for the lists of one side."""

    groups: float
    affinity: float
    listed: list[float]
    listing: float
    responses: list[tuple[Floats, Floats] | None]
    """For each path component its scales and coefficients, or None if it is left out."""


def fit_mixture(examples: Examples, channels: Sequence[int], kept: int = 0) -> Mixture:
    """`channels` has the number of channels of each path component. The first `kept` all stay."""
    # The features that always stay come first: the groups, the affinity and the degrees.
    fixed = 2 + examples.degrees.shape[1]
    sizes = np.abs(examples.signals)
    usual = sizes.sum(axis=0) / np.maximum(np.count_nonzero(sizes, axis=0), 1)
    scales = np.where(usual > 0, usual, 1)[:, None] * _SCALES
    responses = np.arcsinh(examples.signals[..., None].astype("f4") / scales.astype("f4"))
    columns = examples.groups, examples.affinity, examples.degrees
    features = np.column_stack([*columns, responses.reshape(len(responses), scales.size)])
    features = features.astype(np.float32)
    component = np.r_[
        [-1] * fixed, np.repeat(np.arange(len(channels)), channels).repeat(len(_SCALES))
    ]

    problem = _Softmax(features, examples)
    weights, used = problem.fit_those_that_gain(component, kept)
    logits = features @ weights + examples.listed_prior + examples.own_prior
    coefficients = weights[fixed:].reshape(scales.shape)
    ends = np.cumsum(channels)
    return Mixture(
        groups=float(weights[0]),
        affinity=float(weights[1]),
        listed=weights[2:fixed].tolist(),
        listing=_listing_weight(logits, examples),
        responses=[
            (scales[end - count : end], coefficients[end - count : end]) if i in used else None
            for i, (count, end) in enumerate(zip(channels, ends, strict=True))
        ],
    )


class _Softmax:
    """The loss over the cases that have a held-out node among their candidates."""

    def __init__(self, features: Floats, examples: Examples) -> None:
        found = np.bincount(examples.case, examples.is_held_out)[examples.case]
        useful = found > 0
        self._features = features[useful]
        self._base = examples.listed_prior[useful]
        self._truth = (examples.is_held_out[useful] / found[useful]).astype(np.float32)
        _, self._starts, self._case = np.unique(
            examples.case[useful], return_index=True, return_inverse=True
        )
        degrees = examples.degrees.shape[1]
        signals = features.shape[1] - 2 - degrees
        self._usual = np.r_[1.0, 1.0, np.zeros(degrees), [_USUAL_COEFFICIENT] * signals]
        self._least = np.r_[0, _LEAST_AFFINITY, [-np.inf] * degrees, np.zeros(signals)]

    def fit_those_that_gain(self, component: Ints, kept: int) -> tuple[Floats, set[int]]:
        """The weights, and the path components that keep theirs. One always does.

        `component` numbers the component of each feature, with -1 for those that always stay.
        """
        used = set(range(component.max() + 1))
        if not len(self._starts):
            return self._usual, used
        weights, loss = self._fit(self._usual, np.ones(len(component), bool))
        # The later components cost most at a request, so they are the first to be tried without.
        for dropped in reversed(range(kept, len(used))):
            free = np.isin(component, [-1, *(used - {dropped})])
            without, loss_without = self._fit(weights * free, free)
            # Each weight gains about one nat by chance (Akaike), which does not count.
            gain = loss_without - loss - np.count_nonzero(component == dropped)
            if len(used) > 1 and gain < _LEAST_GAIN * len(self._starts):
                used.remove(dropped)
                weights = without
                loss = loss_without
        return weights, used

    def _fit(self, weights: Floats, free: Mask) -> tuple[Floats, float]:
        """Newton's method within the bounds. The other weights stay as they are."""
        features = np.ascontiguousarray(self._features[:, free])
        loss, chances = self._loss(weights)
        for _ in range(_MOST_STEPS):
            gradient = features.T @ (chances - self._truth)
            gradient = gradient + _PULL_TO_USUAL * (weights - self._usual)[free]
            weighted = features * chances[:, None]
            means = np.add.reduceat(weighted, self._starts)
            curvature = (weighted.T @ features - means.T @ means).astype(np.float64)
            # The bounded Newton step is written as a least-squares problem, for SciPy to solve.
            root = _root(curvature + _PULL_TO_USUAL * np.eye(len(curvature)))
            wanted = root.T @ weights[free] - linalg.solve(root, gradient)
            bounds = self._least[free], np.inf
            step = np.zeros_like(weights)
            step[free] = optimize.lsq_linear(root.T, wanted, bounds, "bvls").x - weights[free]
            while (trial := self._loss(weights + step))[0] > loss and np.abs(step).max() > 1e-4:
                step /= 2
            gain = loss - trial[0]
            weights = weights + step
            loss, chances = trial
            if gain < _CONVERGED_GAIN * len(self._starts):
                break
        return weights, loss

    def _loss(self, weights: Floats) -> tuple[float, Floats]:
        """The loss, and each candidate's chance of being its case's held-out node."""
        logits = self._features @ weights.astype(np.float32) + self._base
        logits -= np.maximum.reduceat(logits, self._starts)[self._case]
        odds = np.exp(logits)
        totals = np.add.reduceat(odds, self._starts)
        loss = np.log(totals).sum(dtype=np.float64) - (self._truth * logits).sum(dtype=np.float64)
        penalty = _PULL_TO_USUAL * ((weights - self._usual) ** 2).sum() / 2
        return float(loss + penalty), odds / totals[self._case]


def _root(curvature: Floats) -> Floats:
    """R with R Rᵀ = curvature. Sums in float32 can leave that a little short of positive."""
    values, vectors = np.linalg.eigh(curvature)
    return np.asarray(vectors * np.sqrt(np.maximum(values, _PULL_TO_USUAL)))


def _listing_weight(logits: Floats, examples: Examples) -> float:
    """How far to correct the listing node's prior, which a softmax over its list cannot see."""
    if not examples.is_held_out.any():
        return 0.0
    features = np.array([examples.own_prior - examples.own_prior.mean(), np.ones(len(logits))])
    weights = np.array([0, np.log(examples.is_held_out.mean()) - logits.mean()])
    ridge = np.diag([_PULL_TO_USUAL, 1e-3])
    for _ in range(_MOST_STEPS):
        chances = expit(logits + weights @ features)
        curvature = (features * chances * (1 - chances)) @ features.T + ridge
        gradient = features @ (examples.is_held_out - chances) - ridge @ weights
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 0.01:
            break
    return float(weights[0])
