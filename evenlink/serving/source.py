"""The first stage of a list: whom it is for, what it is drawn from, and what scores that."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, ragged
from evenlink.errors import InvalidInput
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import Histories, LiveSide
from evenlink.serving.pool import Pool, SentPool
from evenlink.serving.rules import NOBODY, seeds_of
from evenlink.serving.scores import FixedScores, Scores

SourceName = Literal["model", "history", "popularity", "trending", "none"]


class _Names(Sequence[str]):
    """Some nodes' ids, each read when it is asked for. Most lists of many owners need none."""

    def __init__(self, side: LiveSide, nodes: Ints) -> None:
        self._side = side
        self._nodes = nodes

    def __len__(self) -> int:
        return len(self._nodes)

    def __getitem__(self, place: Any) -> Any:
        return self._side.name(self._nodes.item(place))


class Owners(NamedTuple):
    """Those for whom a few lists are made."""

    graph: LiveGraph
    side: int
    names: Sequence[str | None]
    """None for someone who is known only by a history."""
    nodes: Ints
    """Their indices in the graph, or -1 for one that has no edge."""
    histories: Histories

    @classmethod
    def of(cls, graph: LiveGraph, side: int, nodes: Ints, names: Sequence[str] = ()) -> "Owners":
        """With the histories that the graph has for them. If one is unknown, all need `names`."""
        names = names or _Names(graph.sides[side], nodes)
        if (is_known := nodes >= 0).all():
            return cls(graph, side, names, nodes, graph.sides[side].histories(nodes))
        known = graph.sides[side].histories(nodes[is_known])
        indptr = known.indptr[np.append(0, is_known.cumsum())]
        return cls(graph, side, names, nodes, known._replace(indptr=indptr))

    def barred(self, neighbours: bool = True) -> tuple[Ints, Ints]:
        """For each, itself, those that it has blocked or seen, and by default its neighbours."""
        graph = self.graph
        own_side = graph.sides[self.side]
        starts, known = self.histories[:2]
        if not neighbours:
            starts, known = np.zeros_like(starts), NOBODY
        if not (own_side.blocked or graph.seen_count):
            if graph.kind == "bipartite":
                return starts, known
            if len(self.nodes) > 1 and self.nodes.min() >= 0:
                return starts + np.arange(len(starts)), np.insert(known, starts[1:], self.nodes)
        rows: list[Ints] = []
        for i, name in enumerate(self.names):
            parts = [known[starts[i] : starts[i + 1]]]
            if name is not None:
                parts.append(graph.barred(self.side, name))
                if graph.kind != "bipartite":
                    parts.append(np.array([own_side.index(name)]))
            rows.append(np.concatenate(parts, dtype=np.int32))
        return ragged(rows)

    def seeds(self) -> Ints:
        """What orders the groups' turns in each one's balanced list."""
        return seeds_of(self._history_as_name() if name is None else name for name in self.names)

    def _history_as_name(self) -> str:
        name = self.graph.sides[self.graph.other_side(self.side)].name
        return "\0".join(sorted(map(name, self.histories.indices.tolist())))


class Source(NamedTuple):
    """All that sets one way of making lists apart from another."""

    name: SourceName | Literal["similar", "rerank"]
    owners: Owners
    pool: Pool
    barred: tuple[Ints, Ints]
    """The nodes of the pool that each list may not hold, as `ragged` gives rows."""
    scores: Scores


def reranking(
    graph: LiveGraph, side: int, owner: str, items: Sequence[str], scores: Floats
) -> Source:
    """Another system's items for one owner. Of two with equal `scores`, the earlier is better."""
    if not np.isfinite(scores).all():
        raise InvalidInput("every score must be a finite number", "scores")
    best_first = np.argsort(-scores, kind="stable")
    pool = SentPool(graph, graph.other_side(side), items, best_first)
    # The scale of the scores is unknown, so an item's odds are taken as one over its rank.
    log_odds = np.empty(len(items))
    log_odds[best_first] = -np.log(np.arange(1, len(items) + 1))
    unwanted = [*graph.sides[side].blocked.get(owner, ())]
    if graph.kind != "bipartite":
        unwanted.append(owner)
    barred = np.array([pool.find(name) for name in unwanted], np.int32) if unwanted else NOBODY
    owners = Owners.of(graph, side, np.array([graph.sides[side].find(owner)], np.int32), [owner])
    return Source("rerank", owners, pool, ragged([barred]), FixedScores(1, log_odds, scores))
