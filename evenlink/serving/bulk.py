"""The lists of very many nodes, as arrays or as rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import tee
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints, Mask
from evenlink.compute import engines, threads
from evenlink.graph.graph import Graph
from evenlink.graph.ids import Ids
from evenlink.model.query import Events, Query
from evenlink.options import Scoring
from evenlink.serving.answers import Server
from evenlink.serving.live_model import LiveModel
from evenlink.serving.model_sources import block_size, for_nodes, model_scores
from evenlink.serving.pipeline import ListBlock, Plan, serve
from evenlink.serving.request import ListRequest
from evenlink.serving.rules import NOBODY
from evenlink.serving.scores import ModelScores
from evenlink.serving.selection import Lists
from evenlink.serving.source import Source

_BLOCKS_PER_PIECE = 4
"""A piece is a few hundred lists, which is worth sending to another machine."""
_ENTRIES_PER_BATCH = 250_000
"""About 10 MB of rows."""


class MadeLists(NamedTuple):
    """Lists that need not be made again."""

    owners: Ints
    """Ascending."""
    lists: Lists

    def fill(self, owners: Ints, lists: Lists) -> None:
        """Write those that it has of these owners' lists."""
        rows = np.flatnonzero(self.has(owners))
        own = self.owners.searchsorted(owners[rows])
        lists.put(rows, Lists(self.lists.nodes[own], self.lists.scores[own]))

    def has(self, owners: Ints) -> Mask:
        """Which of these owners it has the lists of."""
        return np.asarray(
            self.owners.searchsorted(owners, "right") > self.owners.searchsorted(owners)
        )


NONE_MADE = MadeLists(NOBODY, Lists.empty(0, 0))


class _Step(NamedTuple):
    """A block of a model's lists, less what all blocks share. It holds no id."""

    block: ListBlock
    rows: Ints
    events: Events
    followers: Events | None

    @classmethod
    def of(cls, block: ListBlock, query: Query) -> "_Step":
        followers = query.followers if query.graph.is_directed else None
        return cls(block, query.nodes, query.events, followers)


def lists_of(
    live: LiveModel, side: int, nodes: Ints, request: ListRequest, server: Server = serve
) -> Lists:
    """The lists of these nodes, which all have an edge, made on this machine's threads."""
    nodes = live.checked(side, nodes)
    lists = Lists.empty(len(nodes), places_of(live, side, request))

    def work(start: int, stop: int) -> None:
        for places, source in for_nodes(live, side, nodes[start:stop], request):
            lists.put(np.add(places, start), server(source, request).lists)

    threads.each(work, threads.spans(len(nodes), block_size(live, side)))
    return lists


def stream_lists(
    live: LiveModel, side: int, nodes: Ints, request: ListRequest, made: MadeLists = NONE_MADE
) -> Iterator[tuple[Ints, Lists]]:
    """The same, on whichever engine is in use, as a few of `nodes` and their lists at a time.

    This process reads the live graph, which must not change meanwhile. No id and no property
    leaves it.
    """
    nodes = live.checked(side, nodes)
    size = block_size(live, side)
    pieces = [nodes[a:b] for a, b in threads.spans(len(nodes), size * _BLOCKS_PER_PIECE)]
    if request.repeats != "exclude":
        # Repeats are scored from every event of the live graph, which only this process has.
        repeating = threads.stream(lambda owners: lists_of(live, side, owners, request), pieces)
        yield from zip(pieces, repeating, strict=True)
        return
    listed = live.graph.other_side(side)
    # A caller's subclass may hold more, such as a request's ids.
    scoring = Scoring(**request.scoring.model_dump(include=set(Scoring.model_fields)))
    plan = Plan.of(live.pool(listed), request)
    engine = engines.engine_for(live.graph.edge_count)
    query = live.query(side, NOBODY, scoring, None)
    graph = _without_ids(query.graph) if engine.remote else query.graph
    query = replace(query, graph=graph, read_events=_unread, read_followers=_unread)
    scores = model_scores(live, query, request)

    def sources_of(owners: Ints) -> list[tuple[Ints, Source]]:
        left = np.flatnonzero(~made.has(owners))
        return [
            (left[start:stop][places], source)
            for start, stop in threads.spans(len(left), size)
            for places, source in for_nodes(live, side, owners[left[start:stop]], request)
        ]

    def steps_of(sources: list[tuple[Ints, Source]]) -> list[_Step]:
        return [
            _Step.of(ListBlock.of(source, request), source.scores.query)
            for _, source in sources
            if isinstance(source.scores, ModelScores)
        ]

    to_send, to_gather = tee(map(sources_of, pieces))
    results = engine.map(_make_lists, map(steps_of, to_send), (plan, scores))
    for owners, found, sources in zip(pieces, results, to_gather, strict=True):
        lists = Lists.empty(len(owners), places_of(live, side, request))
        made.fill(owners, lists)
        for places, source in sources:
            if isinstance(source.scores, ModelScores):
                lists.put(places, found.pop(0).between(request.offset, None))
            else:
                lists.put(places, serve(source, request).lists)
        yield owners, lists


def list_rows(
    live: LiveModel,
    side: int,
    nodes: Ints,
    request: ListRequest,
    fields: Sequence[str] = (),
    made: MadeLists = NONE_MADE,
) -> Iterator[pa.RecordBatch]:
    """These nodes' lists as rows of `node`, `rank`, `target` and `score`, in at least one batch.

    With `fields`, the column `properties` holds those properties of each target.
    """
    owners = live.graph.sides[side].ids()
    listed = live.graph.sides[live.graph.other_side(side)]
    listed_ids = listed.ids()

    def as_rows(parts: list[tuple[Ints, Lists]]) -> pa.RecordBatch:
        own = np.concatenate([each for each, _ in parts])
        lists = Lists.joined([each for _, each in parts])
        rows, places = np.nonzero(lists.nodes >= 0)
        targets = lists.nodes[rows, places]
        columns = {
            "node": owners.take(own[rows]).array,
            "rank": (request.offset + places + 1).astype(np.int32),
            "target": listed_ids.take(targets).array,
            "score": lists.scores[rows, places],
        }
        if fields:
            properties = listed.catalog.table(targets, fields)
            columns["properties"] = properties.to_struct_array().combine_chunks()
        return pa.record_batch(columns)

    parts: list[tuple[Ints, Lists]] = []
    for part in stream_lists(live, side, nodes, request, made):
        if sum(lists.nodes.size for _, lists in parts) >= _ENTRIES_PER_BATCH:
            yield as_rows(parts)
            parts = []
        parts.append(part)
    yield as_rows(parts or [(NOBODY, Lists.empty(0, 0))])


def places_of(live: LiveModel, side: int, request: ListRequest) -> int:
    """How long the lists of this side are at most."""
    listed = live.listable(live.graph.other_side(side))
    return max(min(request.k, len(listed) - request.offset), 0)


def _make_lists(steps: list[_Step], shared: tuple[Plan, ModelScores]) -> list[Lists]:
    plan, scores = shared

    def make(step: _Step) -> Lists:
        query = replace(scores.query, nodes=step.rows, read_events=lambda: step.events, cache={})
        if step.followers:
            query.followers = step.followers
        return plan.lists(step.block, replace(scores, query=query))

    return list(map(make, steps))


def _unread() -> Events:
    raise AssertionError("each step brings its own events")


def _without_ids(graph: Graph) -> Graph:
    """Its edges and groups alone, with every id blank."""
    blank = pa.scalar("", pa.large_string())
    return Graph(tuple(replace(side, ids=Ids(pa.repeat(blank, len(side)))) for side in graph.sides))
