"""Routes for lists, scores and similar nodes. With the model in memory they need no database."""

from typing import TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool

from evenlink.serving.live_prices.goals import Use
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.bodies import invalid
from evenlink_app.http.routing import GRAPH, needs, parsed_by_hand, router
from evenlink_app.http.threads import compute_in_turns
from evenlink_app.records.models import no_live_model
from evenlink_app.records.surfaces import BUILT_IN
from evenlink_app.serving import answering, schemas
from evenlink_app.serving.choosing import Chosen, choose, chosen_from, permit

routes = router("Serving", GRAPH)
Asked = TypeVar("Asked", bound=BaseModel)


@routes.get(
    "/recommendations",
    response_model=schemas.ListAnswer,
    openapi_extra=needs("read") | parsed_by_hand(schemas.ListQuery),
)
async def recommend(request: Request) -> Response:
    """One node's list: never itself, a neighbour, or a hidden, blocked or seen node."""
    # Parsed by hand, since FastAPI takes longer over these parameters than the list takes.
    call: Caller = request.scope["caller"]
    name = request.path_params["name"]
    query = _query(request, schemas.ListQuery)
    permit(call.key, query)
    chosen = await _chosen(call, name, query.model, query.surface)
    return await compute_in_turns(request, answering.one_list(chosen, query))


@routes.post(
    "/recommendations",
    response_model=schemas.ListsAnswer,
    openapi_extra=needs("read", values=320_000),
)
async def recommend_many(
    request: Request, call: Call, name: GraphName, body: schemas.ListsRequest
) -> Response:
    """The lists of up to 1,000 nodes, or of one anonymous history."""
    permit(call.key, body)
    chosen = await _chosen(call, name, body.model, body.surface)
    return await compute_in_turns(request, answering.many_lists(chosen, body))


@routes.post(
    "/scores", response_model=schemas.ScoresAnswer, openapi_extra=needs("read", values=310_000)
)
async def score_pairs(
    request: Request, call: Call, name: GraphName, body: schemas.ScoresRequest
) -> Response:
    """The chance that each pair is linked: the target's score in the source's list."""
    permit(call.key, body)
    if body.explain:
        call.key.require("sensitive", "`explain`")
    chosen = await _chosen(call, name, body.model)
    return await compute_in_turns(request, answering.pair_scores(chosen, body))


@routes.get(
    "/similar",
    response_model=schemas.SimilarAnswer,
    openapi_extra=needs("read") | parsed_by_hand(schemas.SimilarQuery),
)
async def similar_nodes(request: Request) -> Response:
    """The nearest nodes on the same side. Distances are withheld: they rebuild the embedding."""
    return await _similar(request, _query(request, schemas.SimilarQuery))


@routes.post(
    "/similar", response_model=schemas.SimilarAnswer, openapi_extra=needs("read", values=210_000)
)
async def similar_nodes_among(
    request: Request, name: GraphName, body: schemas.SimilarRequest
) -> Response:
    """The same, for more `candidates` or `exclude` than a query can hold."""
    return await _similar(request, body)


def _query(request: Request, schema: type[Asked]) -> Asked:
    try:
        return schema.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise invalid(error, "query") from None


async def _similar(
    request: Request, asked: schemas.SimilarQuery | schemas.SimilarRequest
) -> Response:
    call: Caller = request.scope["caller"]
    permit(call.key, asked)
    chosen = await _chosen(call, request.path_params["name"], asked.model, asked.surface, "similar")
    return await compute_in_turns(request, answering.similar_nodes(chosen, asked))


async def _chosen(
    call: Caller, name: str, model: str, surface: str | None = None, use: Use = "lists"
) -> Chosen:
    surface = surface or BUILT_IN[use]
    chosen = chosen_from(call.replica.cached(name), model, surface)
    if not (chosen and (chosen.model or chosen.experiment)):
        chosen = await run_in_threadpool(choose, call.replica, name, model, surface)
    if not (chosen.model or chosen.experiment):
        raise no_live_model()
    return chosen
