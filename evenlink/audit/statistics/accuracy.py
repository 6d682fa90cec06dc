"""How good scores and lists are."""

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.audit.results import Measure
from evenlink.audit.statistics.intervals import around, z_score


def auc_parts(positive: Floats, negative: Floats) -> tuple[float, Floats]:
    """The AUC, and the part of its error that is due to each positive and then each negative."""
    wins = _share_below(positive, negative)
    losses = 1 - _share_below(negative, positive)
    value = float(wins.mean())
    return value, np.r_[(wins - value) / len(wins), (losses - value) / len(losses)]


def _share_below(values: Floats, others: Floats) -> Floats:
    others = np.sort(others)
    order = np.argsort(values)
    below = np.empty(len(values))
    below[order] = others.searchsorted(values[order]) + others.searchsorted(values[order], "right")
    return below / (2 * len(others))


def auc(positive: Floats, negative: Floats, ends: tuple[Ints, Ints]) -> Measure | None:
    """`ends` are the two nodes of each positive and then each negative, numbered across sides."""
    if not len(negative):
        return None
    value, errors = auc_parts(positive, negative)
    by_node = np.bincount(np.concatenate(ends), np.tile(errors, 2))
    # Each pair counts at both of its nodes, but its own noise only once.
    own = errors @ errors
    variance = float(max(by_node @ by_node - own, own))
    return _share(value, variance, min(len(positive), len(negative)))


def mean(values: Floats) -> Measure:
    """Of values between 0 and 1, one for each node."""
    return _share(float(values.mean()), values.var() / max(len(values) - 1, 1), len(values))


def _share(value: float, variance: float, count: int) -> Measure:
    """A normal interval, widened to Wilson's where a few cases that all agree prove little."""
    plain = around(value, variance)
    unseen = z_score() ** 2
    low = value * count / (count + unseen)
    high = (value * count + unseen) / (count + unseen)
    return Measure.of(value, min(plain.low, low), max(plain.high, high))


def coverage(lists: Ints, listable: int, all_lists: int) -> Measure | None:
    """The share of listable nodes in some list, where `lists` are a sample of `all_lists`."""
    if not listable or not len(lists):
        return None
    times = np.bincount(lists.ravel() + 1, minlength=1)
    times[0] = 0
    only_here = (times[lists + 1] == 1).sum(axis=1)
    plain = around(np.count_nonzero(times) / listable, only_here @ only_here / listable**2)
    # Further lists find new nodes no faster than the last ones did.
    unseen = only_here.mean() * (all_lists - len(lists)) / listable
    return Measure.of(plain.value, plain.low, plain.high + unseen)
