"""k-means that gives one result on any number of threads.

scikit-learn's starts an OpenMP pool, which does not survive the fork that starts a job.
"""

import math
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.compute import threads
from evenlink.compute.kernels import kernel

# The usual settings of k-means. They were not tuned, but a test holds the result to scikit-learn's.
_STARTS = 10
_MOST_ROUNDS = 100
_LEAST_GAIN = 1e-4
# The starts compete on a sample, so that their time does not grow with the graph.
_LEAST_SAMPLE = 8192
_SAMPLE_PER_CLUSTER = 128
_ROWS_PER_PIECE = 8192


class Points(NamedTuple):
    rows: Floats
    """(points, dimensions)."""
    weights: Floats
    """How many nodes each row stands for."""


def kmeans(points: Points, count: int, rng: np.random.Generator) -> Ints:
    """Each point's cluster. None is empty. The starts compete on a sample of a large set."""
    sample = points
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * count)
    if len(points.rows) > size:
        # Drawn by weight and by length, so that a small cluster that lies far out is not missed.
        odds = points.weights * np.einsum("ij,ij->i", points.rows, points.rows)
        drawn = _draw(odds, size, rng)
        sample = Points(points.rows[drawn], points.weights[drawn] / odds[drawn])
    tries = threads.each_of(
        lambda own_rng: _lloyd(sample, _first_centres(sample, count, own_rng)), rng.spawn(_STARTS)
    )
    _, labels = min(tries, key=lambda each: each[0])
    return labels if sample is points else _lloyd(points, means(sample, labels, count))[1]


def nearest(points: Points, centres: Floats) -> tuple[Ints, float]:
    """Each point's centre, and the total squared distance. An unused centre takes an outlier."""
    rows = points.rows
    lengths = np.einsum("ij,ij->i", centres, centres)
    labels = np.empty(len(rows), np.int32)
    gaps = np.empty(len(rows))
    threads.each(
        lambda a, b: _choose(rows[a:b], rows[a:b] @ centres.T, lengths, labels[a:b], gaps[a:b]),
        threads.spans(len(rows), _ROWS_PER_PIECE),
    )
    sizes = np.bincount(labels, minlength=len(centres))
    for unused in np.flatnonzero(sizes == 0):
        outlier = np.where(sizes[labels] > 1, gaps, -1).argmax()
        sizes[labels[outlier]] -= 1
        labels[outlier] = unused
    return labels, float(points.weights @ gaps)


def means(points: Points, labels: Ints, count: int) -> Floats:
    """Each cluster's weighted mean, of shape (count, dimensions). None may be empty."""
    rows, weights = points
    pieces = threads.spans(len(labels), 4 * _ROWS_PER_PIECE)
    sums = threads.each(lambda a, b: _sums(rows[a:b], weights[a:b], labels[a:b], count), pieces)
    return np.asarray(np.sum(sums, axis=0) / sums_by(labels, weights, count)[:, None])


def _lloyd(points: Points, centres: Floats) -> tuple[float, Ints]:
    """Lloyd's algorithm from these centres. Gives the cost and each point's cluster."""
    before = math.inf
    for _ in range(_MOST_ROUNDS):
        labels, cost = nearest(points, centres)
        if cost >= before * (1 - _LEAST_GAIN):
            break
        before = cost
        centres = means(points, labels, len(centres))
    return cost, labels


def _first_centres(points: Points, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each centre is the best of a few, drawn by their squared distance."""
    rows, weights = points
    lengths = np.einsum("ij,ij->i", rows, rows)
    gaps = np.full(len(rows), np.inf)
    centres = np.empty((count, rows.shape[1]))
    drawn = _draw(weights, 1, rng)
    for centre in centres:
        left = np.clip(lengths[drawn, None] - 2 * rows[drawn] @ rows.T + lengths, 0, gaps)
        best = (left @ weights).argmin()
        centre[:] = rows[drawn[best]]
        gaps = left[best]
        drawn = _draw(gaps * weights, 2 + int(math.log(count)), rng)
    return centres


def _draw(odds: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Unlike `rng.choice`, it takes odds that are all 0."""
    running = odds.cumsum()
    return np.asarray(np.searchsorted(running, rng.random(count) * running[-1]))


@kernel
def _choose(rows: Floats, products: Floats, lengths: Floats, labels: Ints, gaps: Floats) -> None:
    """Write each row's nearest centre to `labels`, and its squared distance to `gaps`."""
    for u in range(len(rows)):
        best = 0
        least = np.inf
        for centre in range(len(lengths)):
            gap = lengths[centre] - 2 * products[u, centre]
            if gap < least:
                best = centre
                least = gap
        for j in range(rows.shape[1]):
            least += rows[u, j] ** 2
        labels[u] = best
        gaps[u] = max(least, 0.0)


@kernel
def _sums(rows: Floats, weights: Floats, labels: Ints, count: int) -> Floats:
    sums = np.zeros((count, rows.shape[1]))
    for u in range(len(rows)):
        for j in range(rows.shape[1]):
            sums[labels[u], j] += weights[u] * rows[u, j]
    return sums
