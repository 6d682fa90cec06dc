"""Give a model an index for each large side, if one finds what a scan does for every group."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.compute import simd, threads
from evenlink.graph.graph import Graph
from evenlink.metrics.sums import summing_matrix
from evenlink.model.component import all_scores, rows_on
from evenlink.model.components.distance import Distance
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.serving.bulk import lists_of
from evenlink.serving.index import Index
from evenlink.serving.live_model import LiveModel
from evenlink.serving.request import ListRequest

LEAST_INDEXED = 600_000
"""A side with fewer nodes is scanned. On generated shops an index saved a list 0.1 ms at 400,000
nodes, and 1 ms at a million, whose vectors no longer fit the processor's cache."""
_AGREEMENT = 0.996
_GROUP_AGREEMENT = 0.985
"""These leave a margin over 99% and 98% for the lists that were not sampled."""
_LEAST_PLACES = 200
"""A group with fewer places in the sample is judged with the rest."""
_LISTS = 600, 100
"""How many lists of each side are sampled. Items' lists, of users, take far longer."""
_READ_SHARES = 2.0 ** np.arange(-8, -2.5, 0.5)
"""The shares of the nodes that are tried, from 0.4% to an eighth."""
_FILTER_SHARE = 0.1
"""The sampled filter passes about as much as one genre does."""
_NODES_PER_CELL = 40
_ROUNDS = 6
"""With `_NODES_PER_CELL`, it keeps k-means brief. Rough cells only mean that more is read."""
_SPREADS = 2.0
"""A cell is ranked by its nodes that lie this many standard deviations above its centre."""


def indexed(model: Model, least: int = LEAST_INDEXED) -> Model:
    """The model with an index for each side whose lists have at least `least` nodes to choose from.

    It reads as few nodes as agree with the exact top tens of a sample: in 99.6% of all places, and
    in 98.5% of those of each listing and listed group. If too many would be needed, there is none.
    """
    graph = model.graph
    for side in range(len(graph.sides) if model.find(Distance) else 0):
        if len(graph.sides[graph.other_side(side)]) >= least:
            model = _with_index(model, side)
    return model


def _with_index(model: Model, side: int) -> Model:
    graph = model.graph
    rng = np.random.default_rng(model.options.seed)
    index = clustered(model, side, rng)
    nodes = np.sort(rng.permutation(len(graph.sides[side]))[: _LISTS[side]])
    live = LiveModel(model)
    count = len(graph.sides[graph.other_side(side)])

    def fewest_reads(allowed: Mask | None) -> tuple[int, float] | None:
        """With the worst group's agreement."""
        nonlocal index
        request = ListRequest(allowed=allowed)
        exact = lists_of(live, side, nodes, request._replace(exact=True)).nodes
        for reads in (_READ_SHARES * count + 1).astype(int).tolist():
            index = live.indexes[side] = index.reading(reads, reads)
            lists = lists_of(live, side, nodes, request).nodes
            found = (exact[:, :, None] == lists[:, None]).any(axis=2)
            worst = _worst_group(graph, side, nodes, exact, found)
            if found.mean() >= _AGREEMENT and worst >= _GROUP_AGREEMENT:
                return reads, worst
        return None

    if not (plain := fewest_reads(None)):
        return model
    # A filter such as a genre passes whole regions, which for most nodes lie far away.
    regions = rng.random(len(index.centres)) < _FILTER_SHARE
    passing = np.zeros(len(live.listable(graph.other_side(side))), bool)
    passing[:count] = regions[index.rows[graph.other_side(side)]["index_cell"][:count]]
    filtered = fewest_reads(passing)
    index = replace(
        index, reads=plain[0], filtered_reads=filtered[0] if filtered else None, agreement=plain[1]
    )
    return replace(model, components=[*model.components, index])


def clustered(model: Model, side: int, rng: np.random.Generator) -> Index:
    """An index for the lists of one side, which has yet to be told how much to read."""
    other = model.graph.other_side(side)
    weight = model.embedding.weights[side]
    query = model.query(side, np.zeros(1, np.int32), Scoring())
    terms = all_scores(model.components, query).by_listed
    vectors = model.vectors(other)
    # Scaled so that a step in any direction moves a usual node's score equally far.
    scale = weight * np.sqrt(2 * model.rows[side]["half_squares"].mean() / model.dimensions) + 1e-6

    def points(rows: Ints | slice) -> Floats:
        return np.column_stack([scale * vectors[rows], terms[rows]]).astype(np.float32)

    count = int(np.sqrt(len(terms))) + 1
    sampled = rng.permutation(len(terms))[: _NODES_PER_CELL * count]
    sample = points(sampled)
    # Lloyd's rounds. To import scikit-learn for them would slow every start by half a second.
    means = sample[:count].copy()
    for _ in range(_ROUNDS):
        gather = summing_matrix(_nearest(means, sample.__getitem__, len(sample)), count)
        members = gather.sum(axis=1)[:, None]
        np.divide(gather @ sample, members, out=means, where=members > 0)
    cells = _nearest(means, points, len(terms))
    errors = ((sample - means[cells[sampled]]) ** 2).sum(axis=1)
    sizes = np.maximum(np.bincount(cells[sampled], minlength=count), 1)
    bonuses = means[:, -1] + _SPREADS * np.sqrt(sums_by(cells[sampled], errors, count) / sizes)
    rows = rows_on(model.graph, other, {"index_cell": cells, "index_term": terms})
    centres = simd.padded(means[:, :-1] / scale)
    return Index(rows, side, weight, centres, bonuses.astype(np.float32), 0, None, 1.0)


def _nearest(means: Floats, points: Callable[[slice], Floats], count: int) -> Ints:
    """The nearest mean to each of `count` points, which are asked for a piece at a time."""
    half_squares = (means**2).sum(axis=1) / 2

    def work(start: int, stop: int) -> Ints:
        return np.asarray((points(slice(start, stop)) @ means.T - half_squares).argmax(axis=1))

    return np.concatenate(threads.each(work, threads.spans(count, 512))).astype(np.int32)


def _worst_group(graph: Graph, side: int, nodes: Ints, exact: Ints, found: Floats) -> float:
    """The least share of a group's places that were found, in its own lists or as the listed."""
    listed = graph.sides[graph.other_side(side)]
    # Nodes that only the catalogue has are always candidates.
    owners, places = np.nonzero((exact >= 0) & (exact < len(listed)))
    worst = float(found.mean())
    for groups in (
        *graph.sides[side].columns[nodes[owners]].T,
        *listed.columns[exact[owners, places]].T,
    ):
        totals = np.bincount(groups)
        shares = sums_by(groups, found[owners, places], len(totals)) / np.maximum(totals, 1)
        worst = float(shares[totals >= _LEAST_PLACES].min(initial=worst))
    return worst
