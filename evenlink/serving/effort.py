"""Whether a list is quick, for a server that must not keep others waiting."""

from evenlink.serving.index import FITTED_PLACES
from evenlink.serving.live_model import LiveModel
from evenlink.serving.model_sources import index_for, source_name
from evenlink.serving.request import ListRequest

_QUICK_NODES = 300_000
_QUICK_PLACES = 200
_QUICK_HISTORY = 2000
"""Each of these three takes about two milliseconds."""
_QUICK_CONDITIONS = 4


def is_quick(live: LiveModel, side: int, name: str, request: ListRequest) -> bool:
    """Whether one node's list takes no more than a few milliseconds."""
    places = request.offset + request.k
    if request.because or request.at_most or places > _QUICK_PLACES:
        return False
    listed = live.graph.sides[live.graph.other_side(side)]
    if sum(len(each.root) for each in request.filters) > _QUICK_CONDITIONS:
        return False
    if not all(map(listed.catalog.is_at_hand, request.filters)):
        return False
    node = live.find(side, name)
    if node >= 0 and live.graph.sides[side].degrees[node] > _QUICK_HISTORY:
        return False
    source = source_name(live, side, node, request.fallback)
    if listed.count < _QUICK_NODES:
        # The first trending list reads every edge.
        return source != "trending"
    index = index_for(live, side, request)
    is_plain = source != "popularity" and source != "trending" and not request.filters
    return bool(index and index.is_laid_out and is_plain and places <= FITTED_PLACES)
