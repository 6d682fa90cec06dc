"""Lists one by one, as a caller gets them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Ints
from evenlink.graph.ids import clean_id
from evenlink.serving.cursors import MOST_ENTRIES, cursor_after
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.account import LISTS_PER_STEP
from evenlink.serving.model_sources import block_size, for_history, for_nodes
from evenlink.serving.pipeline import Served, serve
from evenlink.serving.reasons import reasons
from evenlink.serving.request import ListRequest
from evenlink.serving.source import Source

Server = Callable[[Source, ListRequest], Served]
"""`pipeline.serve`, or something that does more around it."""


class Answer(NamedTuple):
    """One list, of some that were made together."""

    served: Served
    row: int
    nodes: list[int]
    """Nodes of the pool, best first."""
    scores: list[float]
    names: list[str]

    @property
    def source(self) -> str:
        """Where it came from."""
        return self.served.source.name

    @property
    def owner(self) -> str | None:
        """Whom it is for, unless that is someone known only by a history."""
        return self.served.source.owners.names[self.row]

    def because(self) -> list[list[int]]:
        """For each entry, the owner's neighbours that did most for it."""
        return reasons(self.served.source, self.row, self.nodes)

    def are_followers(self) -> list[bool]:
        """In a directed graph, for each entry, whether it follows the owner."""
        owners = self.served.source.owners
        owner = int(owners.nodes[self.row])
        edges = owners.graph.sides[owners.side].edges
        return [owner >= 0 and edges.get(node, owner) is not None for node in self.nodes]

    def next_cursor(self) -> str | None:
        """The cursor of the next page, unless this one is short or too deep."""
        request, skipped = self.served.request, self.served.skipped
        if len(self.nodes) < request.k or self.served.first_rank + request.k - 1 > MOST_ENTRIES:
            return None
        name = self.served.source.pool.name
        earlier = map(name, skipped[self.row].tolist()) if request.offset else ()
        return cursor_after(request.shown, [*earlier, *self.names])


def answers_of(served: Served) -> Iterator[Answer]:
    """Each of some lists that were made together."""
    name = served.source.pool.name
    rows = zip(served.lists.nodes.tolist(), served.lists.scores.tolist(), strict=True)
    for row, (nodes, scores) in enumerate(rows):
        if -1 in nodes:
            del scores[nodes.index(-1) :], nodes[nodes.index(-1) :]
        yield Answer(served, row, nodes, scores, list(map(name, nodes)))


def answer_nodes(
    live: LiveModel, side: int, names: Sequence[str], request: ListRequest, server: Server = serve
) -> list[Answer | None]:
    """The list of each of these ids. An unknown one gets the request's fallback, or None."""
    answers: list[Answer | None] = [None] * len(names)
    size = min(block_size(live, side), LISTS_PER_STEP)
    start = 0
    while own := names[start : start + size]:
        if request.is_capped:
            own = _before_a_repeat(own)
        nodes = np.array([live.find(side, name) for name in own], np.int32)
        for places, source in for_nodes(live, side, nodes, request, own):
            for place, answer in zip(places, answers_of(server(source, request)), strict=True):
                answers[start + place] = answer
        start += len(own)
    return answers


def _before_a_repeat(names: Sequence[str]) -> Sequence[str]:
    repeats = (place for place, name in enumerate(names) if name in names[:place])
    return names[: next(repeats, len(names))]


def answer_history(
    live: LiveModel,
    side: int,
    history: Ints,
    request: ListRequest,
    server: Server = serve,
    owner: str | None = None,
) -> Answer | None:
    """The list of a guest who has edges to these nodes, or of an `owner` with them in a basket."""
    source = for_history(live, side, history, request, owner)
    return next(answers_of(server(source, request))) if source else None


def answer_ids(
    live: LiveModel,
    side: int,
    node: str | int | None,
    history: Iterable[str | int] | None,
    request: ListRequest,
    server: Server = serve,
) -> Answer | None:
    """The list of a node, of a history or of both, by ids. A history's unknown ids are left out."""
    owner = None if node is None else clean_id(node)
    if owner is not None and history is None:
        return answer_nodes(live, side, [owner], request, server)[0]
    listed = live.graph.other_side(side)
    ids = () if history is None else history
    nodes = np.array([live.find_listed(listed, clean_id(each)) for each in ids], int)
    return answer_history(live, side, nodes[nodes >= 0], request, server, owner)
