"""The sources that a model gives: for nodes, for a history, as a fallback, and similar nodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from evenlink.arrays import Ints, ragged
from evenlink.graph.live_side import Histories, LiveSide
from evenlink.model.component import all_scores, no_rows
from evenlink.model.components.distance import Distance
from evenlink.model.prices import ExposureTerms
from evenlink.model.query import Query
from evenlink.serving.index import Index
from evenlink.serving.live_model import LiveModel
from evenlink.serving.popularity import Fallback, popular_shares, trending_shares
from evenlink.serving.repeats import with_repeats
from evenlink.serving.request import OBLIVIOUS, ListRequest
from evenlink.serving.rules import NOBODY
from evenlink.serving.scores import FixedScores, ModelScores
from evenlink.serving.source import Owners, Source, SourceName

_LISTS_PER_BLOCK = 128
"""With so many lists, threads seldom wait for each other's turn at the interpreter."""
_SCORES_PER_BLOCK = 4_000_000
"""It holds a block's table to 16 MB, which stays in the cache and in the heap."""


def block_size(live: LiveModel, side: int) -> int:
    """How many lists of this side are best made together."""
    listed = len(live.sides[live.graph.other_side(side)].node_of)
    return min(_SCORES_PER_BLOCK // max(listed, 1) + 1, _LISTS_PER_BLOCK)


def source_name(live: LiveModel, side: int, node: int, fallback: Fallback | None) -> SourceName:
    """Where the list of the node with this index comes from. An unknown one has the index -1."""
    if node < 0:
        return _fallback_name(live, fallback) if fallback else "none"
    if live.sides[side].row_of[node] < live.sides[side].trained:
        return "model"
    own = live.graph.sides[side]
    has_followers = live.graph.kind == "directed" and own.in_degrees[node]
    if has_followers or live.knows_any(live.graph.other_side(side), own.neighbours(node)):
        return "history"
    return _fallback_name(live, fallback)


def for_nodes(
    live: LiveModel, side: int, nodes: Ints, request: ListRequest, names: Sequence[str] = ()
) -> Iterator[tuple[list[int], Source]]:
    """Sources for one block of nodes, each with the places in `nodes` of its owners.

    An unknown node has the index -1, and then all need their `names`.
    """
    places_of: defaultdict[SourceName, list[int]] = defaultdict(list)
    rows = live.sides[side]
    if len(nodes) > 1 and nodes.min() >= 0 and rows.row_of[nodes].max() < rows.trained:
        places_of["model"] = [*range(len(nodes))]
    else:
        for place, node in enumerate(nodes.tolist()):
            places_of[source_name(live, side, node, request.fallback)].append(place)
    for name, places in places_of.items():
        if name == "none":
            continue
        # Each list of repeats alone has a pool of its own.
        for own in [[place] for place in places] if request.repeats == "only" else [places]:
            owners = Owners.of(live.graph, side, nodes[own], names and [names[i] for i in own])
            yield own, _for_owners(live, name, owners, request)


def for_history(
    live: LiveModel, side: int, history: Ints, request: ListRequest, owner: str | None = None
) -> Source | None:
    """For someone outside the graph who has edges to these nodes, oldest first.

    If the `owner` is in the graph, they are what is in its basket now, in no order.
    """
    listed = live.graph.other_side(side)
    nodes, from_end = np.unique(live.checked(listed, history)[::-1], return_index=True)
    index = -1 if owner is None else live.find(side, owner)
    if index >= 0:
        histories = _with_basket(live.graph.sides[side], index, nodes)
    elif len(nodes) or request.fallback:
        histories = Histories(np.array([0, len(nodes)]), nodes, -from_end.astype(float), None)
    else:
        return None
    name = source_name(live, side, index, request.fallback or "trending")
    if name != "model" and live.knows_any(listed, nodes):
        name = "history"
    owners = Owners(live.graph, side, [owner], np.array([index], np.int32), histories)
    source = _for_owners(live, name, owners, request)
    if index < 0:
        return source
    # Even a list of repeats does not offer what is in the basket.
    return source._replace(barred=ragged([np.union1d(source.barred[1], nodes)]))


def _with_basket(side: LiveSide, index: int, basket: Ints) -> Histories:
    """A node's history, with these neighbours as its newest events, all at one moment."""
    own = side.histories(np.array([index]))
    indices = np.union1d(own.indices, basket)
    places = indices.searchsorted(own.indices)
    times = None
    if own.times is not None:
        times = np.empty(len(indices))
        times[places] = own.times
        times[indices.searchsorted(basket)] = np.nextafter(own.times.max(initial=0), np.inf)
    weights = side.base.filled("weight", {"weight": np.full(len(indices), np.nan, np.float32)})
    if weights is not None:
        weights[places] = own.weights
    return Histories(np.array([0, len(indices)]), indices, times, weights)


def similar_to(live: LiveModel, side: int, node: int) -> Source:
    """The nodes of its own side, by their distance from this one in the embedding."""
    graph = live.graph
    nodes = live.checked(side, np.array([node]))
    name = graph.sides[side].name(node)
    pool = live.pool(side)
    query = live.query(side, nodes, OBLIVIOUS, None)
    own = live.sides[side]
    query.theirs = own.rows
    distance = Distance(no_rows(live.model.graph), live.model.dimensions, [1.0, 1.0])
    scores = ModelScores([distance], query, own.node_of, own.row_of)
    blocked = graph.barred(side, name) if graph.kind != "bipartite" else NOBODY
    barred = ragged([np.append(nodes, blocked)])
    return Source("similar", Owners.of(graph, side, nodes), pool, barred, scores)


def index_for(live: LiveModel, side: int, request: ListRequest) -> Index | None:
    """The model's index for the lists of this side, unless the request calls for a scan."""
    # An index's agreement with exact lists is measured under the oblivious prior alone.
    scans = request.exact or request.scoring.reads_attributes
    return None if scans else live.indexes.get(side)


def model_scores(live: LiveModel, query: Query, request: ListRequest) -> ModelScores:
    """The model's scores for a query."""
    index = index_for(live, query.side, request)
    listed = live.sides[live.graph.other_side(query.side)]
    node_of = listed.node_of[: query.listed_count]
    offset = live.model.offset(request.scoring, query.side)
    trend = live.trends.get(live.graph.other_side(query.side))
    drift = trend.drift if trend else None
    return ModelScores(live.model.components, query, node_of, listed.row_of, offset, index, drift)


def _for_owners(live: LiveModel, name: SourceName, owners: Owners, request: ListRequest) -> Source:
    side = owners.side
    listed = live.graph.other_side(side)
    # The pool is taken first, so that every node in it has a row in the query.
    pool = live.pool(listed)
    if request.repeats == "only":
        pool = pool.narrowed(owners.histories.indices)
    barred = owners.barred(neighbours=request.repeats == "exclude")
    if name == "popularity" or name == "trending":
        scores = _fallback_scores(live, name, owners, len(pool.listable), request)
        return Source(name, owners, pool, barred, scores)
    if owners.nodes[0] < 0:
        query = live.query_for_stranger(side, owners.histories, request.scoring)
    else:
        query = live.query(side, owners.nodes, request.scoring, owners.histories)
    own_scores = model_scores(live, query, request)
    if request.repeats != "exclude":
        own_scores = with_repeats(live, owners, own_scores)
    return Source(name, owners, pool, barred, own_scores)


def _fallback_name(live: LiveModel, asked: Fallback | None) -> Fallback:
    """What is trending, unless `popularity` was asked for or the graph has no times."""
    return "trending" if live.activity and asked != "popularity" else "popularity"


def _fallback_scores(
    live: LiveModel, name: Fallback, owners: Owners, count: int, request: ListRequest
) -> FixedScores:
    """Each node's share, ordered with the model's prices on its groups."""
    listed = live.graph.other_side(owners.side)
    if name == "trending" and live.activity:
        shares = trending_shares(live.activity, listed, count, live.trends.get(listed))
    else:
        shares = popular_shares(live.graph, listed, count)
    log_odds = logit(shares.clip(1e-30, 1 - 1e-9))
    if prices := [each for each in live.model.components if isinstance(each, ExposureTerms)]:
        query = live.query(owners.side, NOBODY, request.scoring, None)
        log_odds += all_scores(prices, query).by_listed[live.sides[listed].row_of[:count]]
    return FixedScores(len(owners.names), log_odds, shares)
