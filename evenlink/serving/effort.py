"""Whether a list is quick, for a server that must not keep others waiting."""

from evenlink.serving.adjustments import WIDEST_INDEXED
from evenlink.serving.index import FITTED_PLACES
from evenlink.serving.model_sources import index_for, source_name
from evenlink.serving.request import ListRequest
from evenlink.serving.surface import Surface

_QUICK_NODES = 600_000
_QUICK_PLACES = 200
_QUICK_HISTORY = 2000
"""Each of these three takes up to about two milliseconds."""
_QUICK_CONDITIONS = 4


def is_quick(surface: Surface, side: int, name: str, request: ListRequest) -> bool:
    """Whether one node's list takes no more than a few milliseconds."""
    live = surface.live
    places = len(request.shown) + request.offset + request.k
    # A history of few pairs may have very many events, which only lists with repeats read.
    if not live or request.at_most or request.repeats != "exclude" or places > _QUICK_PLACES:
        return False
    if request.is_capped and surface.showings.is_busy_with((side, name)):
        return False
    listed = live.graph.sides[live.graph.other_side(side)]
    filters = [*request.filters, *(boost.filter for boost in surface.options.boosts)]
    if filters and sum(len(each.root) for each in filters) > _QUICK_CONDITIONS:
        return False
    if not all(map(listed.catalog.is_at_hand, filters)):
        return False
    node = live.find(side, name)
    if node >= 0 and live.graph.sides[side].degrees[node] > _QUICK_HISTORY:
        return False
    if listed.count < _QUICK_NODES:
        return True
    if source_name(live, side, node, request.fallback) in ("popularity", "trending"):
        return False
    index = index_for(live, side, request)
    is_indexed = bool(index and index.is_laid_out and not filters and places <= FITTED_PLACES)
    return is_indexed and _has_mild_prices(surface, side)


def is_quick_rerank(surface: Surface, items: int, request: ListRequest) -> bool:
    """Whether a reranking of so many items is quick, and reads no more than their own groups."""
    reads_more = request.filters or request.at_most or request.scoring.balance
    return items <= _QUICK_PLACES and not (
        reads_more or surface.options.boosts or request.is_capped
    )


def _has_mild_prices(surface: Surface, side: int) -> bool:
    accounts = surface.ledger.accounts("lists", surface.pricings("lists", side))
    moves = [each.widest_move for each in accounts]
    if gaps := surface.gaps.get(side):
        moves.append(gaps.widest_move)
    return sum(moves) <= WIDEST_INDEXED
