"""The route that reranks another system's list. It needs no model."""

from itertools import compress

import numpy as np
from fastapi import Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from evenlink.graph.graph import SideName, side_number
from evenlink.graph.ids import NodeId
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink.options import Options, Scoring
from evenlink.serving import ListRequest
from evenlink.serving.answers import answers_of
from evenlink.serving.pipeline import serve
from evenlink.serving.source import reranking
from evenlink_app.backends import Backends
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import json_response
from evenlink_app.http.threads import Steps, compute, compute_in_turns
from evenlink_app.records.contents import Contents
from evenlink_app.records.erased import are_erased
from evenlink_app.replica import Replica
from evenlink_app.schemas import OnSide, example
from evenlink_app.serving import answering
from evenlink_app.serving.schemas import ListLength

routes = router("Serving", GRAPH)
_MOST_ITEMS = 10_000
_ITEMS = [{"node": "eli", "score": 4.2}, {"node": "cy", "score": 3.9}]


class ScoredItem(Options):
    node: NodeId
    score: float
    """On any scale. Higher is better, and of equal ones the earlier."""


class RerankRequest(OnSide):
    model_config = example(node="ana", items=_ITEMS, k=2)
    node: NodeId
    """Whom the list is for."""
    items: list[ScoredItem] = Field(max_length=_MOST_ITEMS, fail_fast=True)
    k: ListLength = 10
    balance: str | None = None
    """An attribute whose groups each get their share of the list. It needs `sensitive`."""


class Reranked(BaseModel):
    model_config = example(node="ana", side=None, balance=None, items=_ITEMS)
    node: str
    side: SideName | None
    balance: str | None
    items: list[ScoredItem]


@routes.post(
    "/rerank", response_model=Reranked, openapi_extra=needs("read", values=3 * _MOST_ITEMS + 10)
)
async def rerank_list(
    request: Request, call: Call, name: GraphName, body: RerankRequest
) -> Response:
    """The best `k` of the items, less hidden, blocked and erased nodes. Unknown ids are kept."""
    if body.balance:
        # With scores of its own choosing, a caller can read a node's group off the order.
        call.key.require("sensitive", "`balance`")
    cached = call.replica.cached(name)
    contents = cached.contents if cached else await run_in_threadpool(_load, call.replica, name)
    side = side_number(contents.graph.kind, body.side)
    items = body.items
    if contents.record.erasure_count:
        listed = contents.graph.other_side(side)
        # A node that has an edge is not erased, so the database is asked only about the rest.
        if edgeless := await compute(_without_edges, contents.graph.sides[listed], items):
            erased = await run_in_threadpool(_erased, call.backends, contents, listed, edgeless)
            items = [item for item in items if item.node not in erased]
    return await compute_in_turns(request, _answer(name, contents.graph, side, body, items))


def _load(replica: Replica, name: str) -> Contents:
    with replica.locked(name) as cached:
        return cached.contents


def _without_edges(side: LiveSide, items: list[ScoredItem]) -> list[str]:
    return [item.node for item in items if side.find(item.node) < 0]


def _erased(backends: Backends, contents: Contents, side: int, nodes: list[str]) -> set[str]:
    with backends.db.read() as session:
        return set(compress(nodes, are_erased(session, contents.record, side, nodes)))


def _answer(
    name: str, graph: LiveGraph, side: int, asked: RerankRequest, items: list[ScoredItem]
) -> Steps[Response]:
    yield
    scoring = Scoring(balance=asked.balance or None)
    scores = np.array([item.score for item in items], float)
    source = reranking(graph, side, asked.node, [item.node for item in items], scores)
    served = serve(source, ListRequest(asked.k, scoring))
    answering.record_lists(name, served)
    about = {"node": asked.node, "side": graph.base.side_names[side], "balance": scoring.balance}
    return json_response(about | {"items": answering.items(next(answers_of(served)), ())})
