"""Estimate the chances of unlabelled nodes' groups from the labels that lie near them."""

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from evenlink.arrays import Floats, Ints
from evenlink.graph.attributes import MISSING, Attribute
from evenlink.graph.graph import Graph
from evenlink.metrics import LARGE_GROUP, Better
from evenlink.metrics.sums import quotient

_FOLDS = 5
# These three gave about the best held-out log-likelihood on the blogs, DBLP and Book-Crossing.
_STEPS = 4
_SMOOTHING = 0.2
_PENALTY = 10.0
_LEAST_GAIN = 2.0
"""In standard errors of the mean gain in log-likelihood."""
_MOST_EXAMPLES = 20_000
"""It bounds the time of the regressions, which have few weights to fit."""
_MARGIN = 0.5
"""Estimates miss some of a gap, so prices on them aim this much nearer to even than the target.
On the blogs, DBLP and Book-Crossing they missed about as much."""


def with_margin(limit: float, better: Better) -> float:
    """The level that prices on chances keep to, for a target."""
    return (
        limit + _MARGIN * min(1 - limit, 0.1)
        if better is Better.HIGHER
        else limit - _MARGIN * min(limit, 0.1)
    )


def estimated_chances(
    graph: Graph, side: int, attribute: Attribute, rng: np.random.Generator
) -> Floats | None:
    """A logistic regression's chances for every node of a side, shape (nodes, labels).

    Gives None unless they foresee held-out labels clearly better than the groups' shares do.
    """
    labelled = rng.permutation(np.flatnonzero(attribute.codes != MISSING))
    if (attribute.sizes[:-1] >= _FOLDS).sum() < 2 or len(labelled) < LARGE_GROUP:
        return None
    features = _features(graph.undirected, side, attribute, labelled)
    examples = labelled[:_MOST_EXAMPLES]
    codes = attribute.codes[examples]
    shares = group_shares(attribute)
    gains = np.zeros(len(examples))
    for fold in range(_FOLDS):
        is_tested = np.arange(len(examples)) % _FOLDS == fold
        tested = features[examples[is_tested]]
        chances = _regressed(features[examples[~is_tested]], codes[~is_tested], tested, shares)
        own = codes[is_tested]
        gains[is_tested] = np.log(chances[np.arange(len(own)), own] / shares[own])
    if gains.mean() <= _LEAST_GAIN * gains.std() / np.sqrt(len(gains)):
        return None
    return _regressed(features[examples], codes, features, shares)


def group_shares(attribute: Attribute) -> Floats:
    """Each group's share of the nodes with a value. None is quite 0. Shape (labels,)."""
    sizes = attribute.weights().sum(axis=0, dtype=float) + 0.5
    return np.asarray(sizes / sizes.sum())


def _features(graph: Graph, side: int, attribute: Attribute, labelled: Ints) -> Floats:
    """A node's log degree, and how much of each group walks from it meet, for each length.

    A labelled node's walks meet only the other folds' labels, so it does not find its own.
    """
    walks = _walks(graph, side)
    weights = attribute.weights()
    shares = group_shares(attribute).astype(np.float32)
    folds = np.full(len(weights), -1)
    folds[labelled] = np.arange(len(labelled)) % _FOLDS
    features = np.zeros((len(weights), _STEPS, len(shares)), np.float32)
    for fold in range(_FOLDS):
        met = weights * (folds != fold)[:, None]
        counts = np.where(folds < 0, 1 / _FOLDS, folds == fold)[:, None]
        for step in range(_STEPS):
            for walk in walks:
                met = walk @ met
            smoothed = met + _SMOOTHING * shares * len(labelled) / len(weights)
            features[:, step] += counts * np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
    degrees = np.log1p(graph.sides[side].degrees, dtype=np.float32)
    table = np.column_stack([features.reshape(len(weights), -1), degrees])
    table -= table.mean(axis=0)
    return quotient(table, table.std(axis=0))


def _walks(graph: Graph, side: int) -> list[sparse.csr_array]:
    """The means over neighbours that, one after the other, lead back to this side."""
    means = []
    for number in dict.fromkeys((graph.other_side(side), side)):
        own = graph.sides[number]
        entries = (1 / own.degrees.clip(1)).astype(np.float32).repeat(own.degrees)
        shape = len(own), len(graph.sides[graph.other_side(number)])
        means.append(sparse.csr_array((entries, own.indices, own.indptr), shape=shape))
    return means


def _regressed(examples: Floats, codes: Ints, features: Floats, shares: Floats) -> Floats:
    """Every group keeps a trace of its share, also one that the examples lack."""
    from sklearn.linear_model import LogisticRegression

    chances = np.tile(shares / len(codes), (len(features), 1))
    with threadpool_limits(1):
        regression = LogisticRegression(C=1 / _PENALTY, max_iter=1000).fit(examples, codes)
        chances[:, regression.classes_] += regression.predict_proba(features)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
