"""The route that reranks another system's list. It needs no model."""

from itertools import compress

import numpy as np
from fastapi import Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from evenlink.graph.graph import SideName, side_number
from evenlink.graph.ids import NodeId
from evenlink.graph.live_side import LiveSide
from evenlink.options import Options
from evenlink.serving.answers import answers_of
from evenlink.serving.effort import is_quick_rerank
from evenlink.serving.source import reranking
from evenlink_app.backends import Backends
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import json_response
from evenlink_app.http.threads import Steps, compute, compute_in_turns
from evenlink_app.records.erased import are_erased
from evenlink_app.records.surfaces import BUILT_IN
from evenlink_app.schemas import example
from evenlink_app.serving.choosing import Chosen, choose, chosen_from
from evenlink_app.serving.schemas import SHOWN, Entry, ShowingOptions, Shown
from evenlink_app.serving.showing import Lister
from evenlink_app.tables.graphs import GraphRecord

routes = router("Serving", GRAPH)
_MOST_ITEMS = 10_000
_ITEMS = [{"node": "eli", "score": 4.2}, {"node": "cy", "score": 3.9}]


class ScoredItem(Options):
    node: NodeId
    score: float
    """On any scale. Higher is better, and of equal ones the earlier."""


class RerankRequest(ShowingOptions):
    model_config = example(node="ana", items=_ITEMS, k=2)
    node: NodeId
    """Whom the list is for."""
    items: list[ScoredItem] = Field(max_length=_MOST_ITEMS, fail_fast=True)
    balance: str | None = None
    """An attribute whose groups each get their share of the list. It needs `sensitive`."""


class Reranked(Shown):
    model_config = example(node="ana", side=None, balance=None, items=_ITEMS, **SHOWN)
    node: str
    side: SideName | None
    balance: str | None
    items: list[Entry]


@routes.post(
    "/rerank", response_model=Reranked, openapi_extra=needs("read", values=3 * _MOST_ITEMS + 1300)
)
async def rerank_list(
    request: Request, call: Call, name: GraphName, body: RerankRequest
) -> Response:
    """The best `k` of the items, less hidden, blocked and erased nodes. Unknown ids are kept.

    On a surface with targets, the order is moved so far as to meet those.
    """
    if body.balance:
        # With scores of its own choosing, a caller can read a node's group off the order.
        call.key.require("sensitive", "`balance`")
    wanted = "live", body.surface or BUILT_IN["rerank"]
    chosen = chosen_from(call.replica.cached(name), *wanted)
    chosen = chosen or await run_in_threadpool(choose, call.replica, name, *wanted)
    graph = chosen.surface.graph
    listed = graph.other_side(side_number(graph.kind, chosen.surface.shape(body).side))
    items = body.items
    # A node that has an edge is not erased, so the database is asked only about the rest.
    if chosen.graph.erasure_count and (ids := await compute(_edgeless, graph.sides[listed], items)):
        erased = await run_in_threadpool(_erased, call.backends, chosen.graph, listed, ids)
        items = [item for item in items if item.node not in erased]
    return await compute_in_turns(request, _answer(chosen, body, items))


def _edgeless(side: LiveSide, items: list[ScoredItem]) -> list[str]:
    return [item.node for item in items if side.find(item.node) < 0]


def _erased(backends: Backends, graph: GraphRecord, side: int, nodes: list[str]) -> set[str]:
    with backends.db.read() as session:
        return set(compress(nodes, are_erased(session, graph, side, nodes)))


def _answer(chosen: Chosen, asked: RerankRequest, items: list[ScoredItem]) -> Steps[Response]:
    graph = chosen.surface.graph
    lister = Lister.of_person(chosen, asked, "rerank", False, asked.node)
    side = graph.base.side_names[lister.side]
    about = {"node": asked.node, "side": side, "balance": asked.balance or None}
    if lister.is_outside:
        return json_response(about | lister.shown(None, asked.node))
    if lister.fields or not is_quick_rerank(lister.chosen.surface, len(items), lister.request):
        yield
    scores = np.array([item.score for item in items], float)
    source = reranking(graph, lister.side, asked.node, [item.node for item in items], scores)
    (answer,) = answers_of(lister.server(source, lister.request))
    return json_response(about | lister.shown(answer, asked.node))
