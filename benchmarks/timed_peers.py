"""Recommenders that read the times of events. Each gives a score for every pair, by rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np
from scipy import sparse

from evenlink import Graph
from evenlink.arrays import Floats, Ints

Scorer = Callable[[Ints], Floats]
"""Gives the scores of some nodes of the first side with all of the last."""
Trainer = Callable[[Graph], Scorer]

_HALF_LIVES_IN_DAYS = 0.5, 2, 7, 14, 30, 90, 365, np.inf
_GROUPS = 7


def recent_popularity(graph: Graph, days: float) -> Scorer:
    """Everyone gets the nodes with the most events, each of which halves every so many days."""
    counts = _faded(graph, days).sum(axis=0)
    return lambda nodes: np.tile(counts, (len(nodes), 1))


def own_favourites(graph: Graph, days: float) -> Scorer:
    """Each gets the nodes with which it had most such events. Popularity breaks ties."""
    faded = _faded(graph, days)
    popularity = faded.sum(axis=0) / faded.sum()
    return lambda nodes: faded[nodes].toarray() + 1e-9 * popularity


def tifu_knn(
    graph: Graph, neighbours: int, basket_decay: float, group_decay: float, own_share: float
) -> Scorer:
    """TIFU-KNN (Hu, He, Gao and Zhang, SIGIR 2020).

    A history's baskets are cut into seven groups. Its vector is the mean of the groups' mean
    baskets, where older baskets and older groups count for less. A score mixes that vector with the
    mean of the nearest others.
    """
    indptr, items, times, _ = graph.sides[0].events()
    weights = np.zeros(len(times))
    for start, stop in pairwise(indptr):
        moments, basket = np.unique(-times[start:stop], return_inverse=True)
        groups = min(_GROUPS, len(moments))
        group_of = np.arange(len(moments)) * groups // max(len(moments), 1)
        decays = basket_decay ** np.arange(len(moments)) * group_decay**group_of
        weights[start:stop] = (decays / np.bincount(group_of)[group_of] / groups)[basket]
    vectors = _matrix(graph, weights, items, indptr)
    squares = vectors.multiply(vectors).sum(axis=1)
    squares[graph.sides[0].degrees == 0] = np.inf

    def scores(nodes: Ints) -> Floats:
        distances = squares - 2 * (vectors[nodes] @ vectors.T).toarray()
        distances[np.arange(len(nodes)), nodes] = np.inf
        nearest = np.argsort(distances, axis=1)[:, :neighbours]
        shares = np.zeros_like(distances)
        np.put_along_axis(shares, nearest, (1 - own_share) / nearest.shape[1], axis=1)
        shares[np.arange(len(nodes)), nodes] = own_share
        return np.asarray((vectors.T @ shares.T).T)

    return scores


def grids(repeats: bool) -> Iterator[tuple[str, list[Trainer]]]:
    """Each peer's settings to try. Own favourites are none of a list's new nodes."""
    yield "Recent popularity", [partial(recent_popularity, days=d) for d in _HALF_LIVES_IN_DAYS]
    yield "Own favourites", [partial(own_favourites, days=d) for d in _HALF_LIVES_IN_DAYS] * repeats
    settings = product((100, 500), (0.9, 0.98), (0.7, 0.9), (0.3, 0.7) if repeats else (0,))
    yield (
        "TIFU-KNN",
        [
            partial(tifu_knn, neighbours=n, basket_decay=b, group_decay=g, own_share=share)
            for n, b, g, share in settings
        ],
    )


def _faded(graph: Graph, days: float) -> sparse.csr_array:
    indptr, items, times, _ = graph.sides[0].events()
    return _matrix(graph, np.exp2((times - times.max()) / (days * 86_400)), items, indptr)


def _matrix(graph: Graph, weights: Floats, items: Ints, indptr: Ints) -> sparse.csr_array:
    shape = len(graph.sides[0]), len(graph.sides[-1])
    matrix = sparse.csr_array((weights, items.copy(), indptr.copy()), shape)
    matrix.sum_duplicates()
    return matrix
