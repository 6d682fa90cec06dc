"""Lists one by one, as a caller gets them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Ints
from evenlink.serving.live_model import LiveModel
from evenlink.serving.model_sources import block_size, for_history, for_nodes
from evenlink.serving.pipeline import Served, serve
from evenlink.serving.pool import Pool
from evenlink.serving.reasons import reasons
from evenlink.serving.request import ListRequest
from evenlink.serving.source import Source

Server = Callable[[Source, ListRequest], Served]
"""`pipeline.serve`, or something that does more around it."""


class Answer(NamedTuple):
    """One list."""

    source: str = "none"
    nodes: Sequence[int] = ()
    """Nodes of the pool, best first."""
    scores: Sequence[float] = ()
    because: list[list[int]] | None = None
    """If it was asked for: for each entry, the owner's neighbours that did most for it."""
    pool: Pool | None = None

    @property
    def names(self) -> list[str]:
        """The ids of its entries."""
        return list(map(self.pool.name, self.nodes)) if self.pool else []


def answers_of(served: Served) -> Iterator[Answer]:
    """Each of some lists that were made together."""
    source = served.source
    rows = zip(served.lists.nodes.tolist(), served.lists.scores.tolist(), strict=True)
    for row, (nodes, scores) in enumerate(rows):
        length = nodes.index(-1) if -1 in nodes else len(nodes)
        because = reasons(source, row, nodes[:length]) if served.request.because else None
        yield Answer(source.name, nodes[:length], scores[:length], because, source.pool)


def answer_nodes(
    live: LiveModel, side: int, names: Sequence[str], request: ListRequest, server: Server = serve
) -> list[Answer]:
    """The list of each of these ids. An unknown one gets the request's fallback, or no list."""
    answers = [Answer()] * len(names)
    size = block_size(live, side)
    for start in range(0, len(names), size):
        own = names[start : start + size]
        nodes = np.array([live.find(side, name) for name in own], np.int32)
        for places, source in for_nodes(live, side, nodes, request, own):
            for place, answer in zip(places, answers_of(server(source, request)), strict=True):
                answers[start + place] = answer
    return answers


def answer_history(
    live: LiveModel, side: int, history: Ints, request: ListRequest, server: Server = serve
) -> Answer:
    """The list of someone outside the graph who has edges to these nodes, oldest first."""
    source = for_history(live, side, history, request)
    return next(answers_of(server(source, request))) if source else Answer()
