"""Representation bias: how well a classifier reads the group from a node's vector.

Both probes have a squared loss, so one factorisation serves every group of every attribute.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import linalg

from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit.results import Measure
from evenlink.audit.statistics.accuracy import auc_parts
from evenlink.audit.statistics.intervals import around
from evenlink.compute import threads
from evenlink.graph.attributes import MISSING, Attribute

# These bound the work, which for the SVM grows with the cube of the nodes.
_MOST_NODES = 1600
_MOST_GROUPS = 24
_FOLDS = 4
_LEAST_MEMBERS = 10
"""Each fold then tests two or three of a group's nodes."""
# Each probe is tried under a weak penalty and a strong one, and the better reading counts.
_LINEAR_PENALTIES = (1.0, 300.0)
_SVM_PENALTIES = (0.3, 3.0)

Probe = Callable[[Mask, Floats], list[Floats]]
"""Takes the nodes to learn from and their targets, shape (nodes, groups). Gives the scores of the
other nodes, shape (others, groups), under each setting."""


class Readability(NamedTuple):
    """The AUC of each probe, or None where the groups are too small to probe."""

    linear: Measure | None
    svm: Measure | None


def representation_bias(
    z: Floats, attributes: Mapping[str, Attribute], rng: np.random.Generator
) -> dict[str, Readability]:
    """By ridge regression, and by a least-squares SVM with a Gaussian kernel.

    `z` has shape (nodes, dimensions), and each attribute has a code for each of its rows.
    """
    order = rng.permutation(len(z))
    by_sample: defaultdict[bytes, dict[str, Attribute]] = defaultdict(dict)
    for name, attribute in attributes.items():
        nodes = order[attribute.codes[order] != MISSING][:_MOST_NODES]
        by_sample[nodes.tobytes()][name] = Attribute(attribute.labels, attribute.codes[nodes])
    found = dict.fromkeys(attributes, Readability(None, None))
    for key, samples in by_sample.items():
        found |= _probe_together(z[np.frombuffer(key, order.dtype)], samples)
    return found


def _probe_together(z: Floats, samples: dict[str, Attribute]) -> dict[str, Readability]:
    members = {name: found for name, each in samples.items() if (found := _members(each)).size}
    if not members:
        return {}
    x = z.astype(np.float64)
    x = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12)
    # Dealt out group by group, so that each fold has its share of every group.
    folds = np.empty(len(x), np.int64)
    folds[np.lexsort([each.codes for each in samples.values()])] = np.arange(len(x)) % _FOLDS
    targets = np.hstack(list(members.values()))
    starts = np.cumsum([each.shape[1] for each in members.values()])[:-1]
    linear, svm = (
        np.split(_cross_validated(probe, targets, folds), starts, axis=2)
        for probe in (_linear(x), _svm(x))
    )
    return {
        name: Readability(_best(linear[i], own, folds), _best(svm[i], own, folds))
        for i, (name, own) in enumerate(members.items())
    }


def _members(sample: Attribute) -> Mask:
    """Which nodes are in each probed group. Shape (nodes, groups)."""
    probed = sample.largest(_MOST_GROUPS, _LEAST_MEMBERS)
    probed = probed[sample.sizes[probed] <= len(sample.codes) - _LEAST_MEMBERS]
    if len(sample.labels) == 2:
        probed = probed[:1]  # Each is the rest to the other.
    return np.asarray(sample.codes[:, None] == probed)


def _cross_validated(probe: Probe, members: Mask, folds: Ints) -> Floats:
    """Each node's scores from a probe that never saw it. Shape (settings, nodes, groups)."""

    def work(fold: int, _: int) -> list[Floats]:
        learn = folds != fold
        return probe(learn, members[learn] - members[learn].mean(axis=0))

    by_fold = threads.each(work, threads.spans(_FOLDS, 1))
    scores = np.empty((len(by_fold[0]), *members.shape))
    for fold, found in enumerate(by_fold):
        scores[:, folds == fold] = found
    return scores


def _best(scores: Floats, members: Mask, folds: Ints) -> Measure:
    """The AUC within folds, weighted by group size, under the setting that reads most."""
    values = np.zeros(len(scores))
    errors = np.zeros(scores.shape[:2])
    total = 0
    for fold in range(_FOLDS):
        tested = np.flatnonzero(folds == fold)
        for group, inside in enumerate(members[tested].T):
            positives = tested[inside]
            negatives = tested[~inside]
            if not len(positives) or not len(negatives):
                continue
            total += len(positives)
            for setting, each in enumerate(scores[:, :, group]):
                value, error = auc_parts(each[positives], each[negatives])
                values[setting] += len(positives) * value
                errors[setting, np.r_[positives, negatives]] += len(positives) * error
    best = values.argmax()
    # Folds learn from each other's nodes, which up to doubles the variance of their mean.
    return around(values[best] / total, 2 * errors[best] @ errors[best] / total**2)


def _linear(x: Floats) -> Probe:
    def probe(learn: Mask, targets: Floats) -> list[Floats]:
        gram = x[learn].T @ x[learn]
        products = x[learn].T @ targets
        return [x[~learn] @ _ridge(gram, products, penalty) for penalty in _LINEAR_PENALTIES]

    return probe


def _svm(x: Floats) -> Probe:
    scaled = (x / np.sqrt(x.shape[1])).astype(np.float32)
    lengths = (scaled**2).sum(axis=1)
    kernel = np.exp(2 * scaled @ scaled.T - lengths - lengths[:, None])

    def probe(learn: Mask, targets: Floats) -> list[Floats]:
        columns = kernel[learn].T
        among = columns[learn]
        towards = columns[~learn]
        targets = targets.astype(np.float32)
        return [towards @ _ridge(among, targets, penalty) for penalty in _SVM_PENALTIES]

    return probe


def _ridge(gram: Floats, targets: Floats, penalty: float) -> Floats:
    matrix = gram.copy()
    matrix[np.diag_indices_from(matrix)] += penalty
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, targets, check_finite=False))
