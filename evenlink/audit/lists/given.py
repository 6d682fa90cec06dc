"""Turn the test edges or lists that a caller gives into indices."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from evenlink.arrays import Ints, Mask
from evenlink.audit.lists.places import Places, UsablePlaces
from evenlink.audit.results import Skipped
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import Holdout, among, edge_keys, pair_keys
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide

_MOST_UNKNOWN = 0.2
"""Some ids may be new. With a larger share unknown, the ids or the side are likely wrong."""


def given_holdout(edges: Sequence[tuple[str, str]], trained: Graph, repeats: bool) -> Holdout:
    """The distinct test edges between nodes that the model knows.

    One that it trained on is refused, unless the lists may hold `repeats`.
    """
    sources, targets = (
        trained.sides[end].ids.find(list(map(itemgetter(end), edges))) for end in (0, -1)
    )
    usable = (sources >= 0) & (targets >= 0)
    if trained.kind != "bipartite":
        usable &= sources != targets
    if not usable.any():
        raise InvalidInput(
            f"none of the {len(edges):,} test edges joins two nodes that the model knows: "
            "check the ids, and that each pair is [source, target]",
            "test_edges",
        )
    keys = pair_keys(trained, sources, targets)
    ascending = np.sort(keys[usable])
    distinct = ascending[np.r_[True, ascending[1:] != ascending[:-1]]]
    again = among(distinct, edge_keys(trained))
    if len(seen := distinct[again]) and not repeats:
        positions = np.flatnonzero(usable & among(keys, seen))
        raise InvalidInput(
            f"the model trained on {len(positions):,} of the {len(edges):,} test edges, the first "
            f"being number {positions[0] + 1:,}, which would flatter it: leave them out, "
            "or use `splits`",
            "test_edges",
        )
    return Holdout(trained, distinct[~again], seen)


def index_lists(
    given: Mapping[str, list[str]], graph: LiveGraph, side: int, k: int | None
) -> UsablePlaces:
    """The first `k` places, or all, less unknown nodes, repeats and a node in its own list.

    The places that remain keep their ranks.
    """
    nodes = _find(graph.sides[side], list(given), catalogued=False)
    _require_known(nodes < 0, np.arange(len(nodes)), "lists are for")
    whole_lengths = np.array([len(each) for each in given.values()])
    if not whole_lengths.any():
        raise InvalidInput("every list is empty: give each node's list, best first", "lists")
    lengths = np.minimum(whole_lengths, k or whole_lengths.max())
    names = list(chain.from_iterable(each[:k] for each in given.values()))
    listed = _find(graph.sides[graph.other_side(side)], names, catalogued=True)
    _require_known(listed < 0, np.repeat(np.arange(len(nodes)), lengths), "places hold")
    lists = np.full((len(nodes), lengths.max()), -1, np.int32)
    lists[np.arange(lists.shape[1]) < lengths[:, None]] = listed
    if graph.kind != "bipartite":
        lists[lists == nodes[:, None]] = -1
    lists[_repeats(lists)] = -1
    known = np.flatnonzero(nodes >= 0)
    known = known[np.argsort(nodes[known])]
    skipped: dict[Skipped, int] = {
        "lists": len(nodes) - len(known),
        "places": int(lengths[known].sum() - (lists[known] >= 0).sum()),
        "places_past_k": int((whole_lengths - lengths)[known].sum()),
    }
    return UsablePlaces(Places.of_lists(nodes[known], lists[known]), None, skipped)


def _repeats(lists: Ints) -> Mask:
    """The places whose node has a higher place in the same list."""
    order = np.argsort(lists, axis=1, kind="stable")
    ascending = np.take_along_axis(lists, order, axis=1)
    repeats = np.zeros(lists.shape, bool)
    np.put_along_axis(repeats, order[:, 1:], ascending[:, 1:] == ascending[:, :-1], axis=1)
    return repeats


def _find(side: LiveSide, ids: list[str], *, catalogued: bool) -> Ints:
    """The index of each node that has an edge, or if `catalogued` properties, else -1."""
    found = side.ids().find(ids)
    present = side.degrees[: side.count] > 0
    if catalogued:
        present |= side.catalog.catalogued()[: side.count]
    return np.where(np.append(present, False)[found], found, -1)


def _require_known(unknown: Mask, rows: Ints, what: str) -> None:
    if unknown.mean() > _MOST_UNKNOWN:
        raise InvalidInput(
            f"{unknown.sum():,} of the {len(unknown):,} {what} nodes that the graph does not have, "
            f"the first in list number {rows[unknown.argmax()] + 1:,}: check the ids and `side`, "
            "or upload edges for them",
            "lists",
        )
