"""Which labels to get. Exposure is concentrated, so those of a few nodes settle most of it."""

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, sums_by
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import MISSING, parts_of
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.intersections import attribute_among
from evenlink.graph.live import LiveGraph
from evenlink.model.policy import Policy
from evenlink.serving.bulk import lists_of
from evenlink.serving.live_model import LiveModel
from evenlink.serving.request import ListRequest

# Someone waits for the answer, and every list scores the whole catalogue.
_RANKED_PAIRS = 50_000_000
_LEAST_LISTS = 200
_MOST_LISTS = 8000


def wanted_labels(
    served: LiveModel | LiveGraph,
    attribute: str,
    limit: int = 100,
    side: SideName | None = None,
    policy: Policy | None = None,
) -> list[tuple[str, float]]:
    """The nodes without a certain label whose labels would settle most.

    Args:
        served: A `Recommender`, whose top tens say who is shown. For a graph alone, edges do.
        attribute: Its name, or that of an intersection.
        limit: The most nodes to give.
        side: By default the items if they have the attribute, and otherwise the users.
        policy: It says whose lists are shown. By default it is the model's.

    Returns:
        Each node's id and its share of the places, the largest first. Nodes that no shown list can
        hold count only for their own lists: they come in a random order, with equal shares.

    Example:
        >>> from evenlink import Graph, Recommender, fit
        >>> graph = Graph.from_edges([("a", "b"), ("a", "c"), ("b", "d"), ("c", "e")])
        >>> graph = graph.with_attributes({"team": {"a": "red", "b": "blue", "c": "red"}})
        >>> sorted(node for node, share in wanted_labels(Recommender(fit(graph)), "team"))
        ['d', 'e']
    """
    live = served if isinstance(served, LiveModel) else None
    graph = served.graph if isinstance(served, LiveModel) else served
    parts_of(attribute, graph.attribute_names)
    numbers = range(len(graph.sides)) if side is None else [side_number(graph.kind, side)]
    having = {
        s: each for s in numbers if (each := attribute_among(graph.sides[s].attributes, attribute))
    }
    if not having:
        raise InvalidInput(f"those nodes do not have {attribute!r}: check `side`", "side")
    number, groups = having.popitem()
    own = graph.sides[number]
    count = len(groups.codes)
    policy = policy or (live.model.options.aims.policy if live else Policy())
    rng = np.random.default_rng(0)
    if graph.other_side(number) in policy.shown_sides(graph.kind):
        degrees = (own.in_degrees[:count] * own.listable[:count]).astype(float)
        places = _places(live, graph.other_side(number), count, rng) if live else degrees
        order = np.lexsort((-degrees, -places))
        counts = own.listable_with_new[:count]
    else:
        counts = own.degrees[:count] > 0
        places, order = counts.astype(float), rng.permutation(count)
    is_wanted = counts & ((groups.codes == MISSING) | groups.has_chances)
    nodes = order[is_wanted[order]][:limit]
    shares = places[nodes] / max(places.sum(), 1)
    return list(zip(map(own.name, nodes.tolist()), shares.tolist(), strict=True))


def _places(live: LiveModel, side: int, count: int, rng: np.random.Generator) -> Floats:
    """The rank-weighted places of the first `count` listed nodes, in a sample of a side's lists."""
    has_list = live.graph.sides[side].degrees[: len(live.sides[side].row_of)] > 0
    size = min(max(_RANKED_PAIRS // count, _LEAST_LISTS), _MOST_LISTS)
    owners = rng.permutation(np.flatnonzero(has_list))[:size].astype(np.int32)
    lists = lists_of(live, side, owners, ListRequest()).nodes
    rows, ranks = np.nonzero(lists >= 0)
    return sums_by(lists[rows, ranks], metrics.place_weights(lists.shape[1])[ranks], count)[:count]
