"""Fit weights under which each case's held-out nodes are the likeliest of its candidates."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.threads import spans

PULL_TO_USUAL = 1.5
"""The ridge penalty, in cases. With few of them, the weights stay near the usual ones. It was set
during development: see docs/accuracy.md."""
MOST_STEPS = 12
_CONVERGED_GAIN = 0.0003
"""In nats for each case. It is too little to change which components are kept."""
_ROWS_AT_ONCE = 4096
"""So many rows of features stay in the cache."""


class Bounds(NamedTuple):
    """For each feature, its weight where no case says otherwise, and the least that it may be."""

    usual: Floats
    least: Floats


class Softmax:
    """The loss over the cases that have a held-out node among their candidates.

    `features`, `base`, `case` and `hits` have a row for each candidate, case by case. A logit is
    the weighted features plus the base, and `hits` counts the held-out nodes that a row stands for.
    """

    def __init__(
        self, features: Floats, base: Floats, case: Ints, hits: Floats | Mask, bounds: Bounds
    ) -> None:
        found = np.bincount(case, hits)[case]
        useful = found > 0
        self._features = features[useful]
        self._base = base[useful]
        self._truth = (hits[useful] / found[useful]).astype(np.float32)
        self._usual, self._least = bounds
        self.cases, self._starts, self._case = np.unique(
            case[useful], return_index=True, return_inverse=True
        )
        """The numbers of the cases that count."""
        self.importance: Floats = np.ones(len(self.cases), np.float32)
        """What each of them counts for. A caller may replace it."""

    def fit(self, weights: Floats, free: Mask | None = None) -> tuple[Floats, float]:
        """Newton's method within the bounds, and the loss. The weights that are not free stay."""
        if not len(self.cases):
            return weights, 0.0
        free = np.ones(len(weights), bool) if free is None else free
        features = self._features if free.all() else self._features.compress(free, axis=1)
        by_case = self.importance.astype(np.float32)
        by_row = by_case[self._case]
        loss, chances = self._loss(weights)
        for _ in range(MOST_STEPS):
            gradient = features.T @ (by_row * (chances - self._truth))
            gradient = gradient + PULL_TO_USUAL * (weights - self._usual)[free]
            curvature = self._curvature(features, by_case, chances)
            # The bounded Newton step is written as a least-squares problem, for SciPy to solve.
            root = _root(curvature + PULL_TO_USUAL * np.eye(len(curvature)))
            wanted = root.T @ weights[free] - linalg.solve(root, gradient)
            bounds = self._least[free], np.inf
            step = np.zeros_like(weights)
            step[free] = optimize.lsq_linear(root.T, wanted, bounds, "bvls").x - weights[free]
            while (trial := self._loss(weights + step))[0] > loss and np.abs(step).max() > 1e-4:
                step /= 2
            gain = loss - trial[0]
            weights = weights + step
            loss, chances = trial
            if gain < _CONVERGED_GAIN * by_case.sum():
                break
        return weights, loss

    def losses(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each case's loss, and each candidate's chance of being its case's held-out node."""
        logits = self._features @ weights.astype(np.float32) + self._base
        logits -= np.maximum.reduceat(logits, self._starts)[self._case]
        odds = np.exp(logits)
        totals = np.add.reduceat(odds, self._starts)
        losses = np.log(totals) - np.add.reduceat(self._truth * logits, self._starts)
        return losses.astype(np.float64), odds / totals[self._case]

    def _curvature(self, features: Floats, by_case: Floats, chances: Floats) -> Floats:
        """The weighted sum of each case's covariance of the features."""
        count = len(chances)
        rows = chances, np.arange(count), np.append(self._starts, count)
        means = sparse.csr_array(rows) @ features
        curvature = -(means.T * by_case) @ means.astype(np.float64)
        roots = np.sqrt(by_case[self._case] * chances)
        for start, stop in spans(count, _ROWS_AT_ONCE):
            scaled = features[start:stop] * roots[start:stop, None]
            curvature += scaled.T @ scaled
        return np.asarray(curvature)

    def _loss(self, weights: Floats) -> tuple[float, Floats]:
        losses, chances = self.losses(weights)
        penalty = PULL_TO_USUAL * ((weights - self._usual) ** 2).sum() / 2
        return float((losses * self.importance).sum() + penalty), chances


def _root(curvature: Floats) -> Floats:
    """R with R Rᵀ = curvature. Sums in float32 can leave that a little short of positive."""
    values, vectors = np.linalg.eigh(curvature)
    return np.asarray(vectors * np.sqrt(np.maximum(values, PULL_TO_USUAL)))
