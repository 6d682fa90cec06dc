"""Routes that train, list, promote and delete models."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import Path
from sqlalchemy import select

from evenlink.errors import Conflict, InvalidInput
from evenlink.graph.live_side import LiveSide
from evenlink.model.method import parse_training
from evenlink.serving.pool import attribute_of, can_balance
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, page
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.submitting import submit
from evenlink_app.models.job import train
from evenlink_app.models.schemas import (
    DEFAULT_REQUEST,
    ExpectedSettings,
    LiveSettings,
    ModelSummary,
    Rollback,
    TrainRequest,
)
from evenlink_app.models.training import check_training
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.models import find_model, promote, remove_model
from evenlink_app.records.policies import check_promotion, stated_policy
from evenlink_app.records.surfaces import kept_models
from evenlink_app.tables.base import Json
from evenlink_app.tables.models import ModelRecord

routes = router("Models", GRAPH)
ModelPath = Annotated[str, Path(description="A model's id, or `live`.", examples=["live"])]


@routes.post("/models", status_code=202, openapi_extra=needs("write"))
def train_model(call: Call, name: GraphName, body: TrainRequest | None = None) -> Job:
    """With no body it trains `hybrid` on all attributes. The job's `result` is the model's id."""
    body = body or DEFAULT_REQUEST
    check_training(call.replica, call.key, name, body)
    call.replica.drop_unless_in_use(name)
    return submit(call.backends, call.key, name, train, body.model_dump(mode="json"))


@routes.get("/models", openapi_extra=needs("read"))
def list_models(call: Call, name: GraphName, paging: Paging) -> Page[ModelSummary]:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        query = select(ModelRecord).where(ModelRecord.graph_id == graph.id)
        summary = partial(ModelSummary.of, graph, key=call.key)
        return page(session, query, ModelRecord.id, paging, summary)


@routes.get("/models/{model}", openapi_extra=needs("read"))
def get_model(call: Call, name: GraphName, model: ModelPath) -> ModelSummary:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        return ModelSummary.of(graph, find_model(session, graph, model), call.key)


@routes.delete("/models/{model}", status_code=204, openapi_extra=needs("write"))
def delete_model(call: Call, name: GraphName, model: ModelPath) -> None:
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        record = find_model(session, graph, model)
        if record.id == graph.live_model:
            raise Conflict("this model is live: promote another before you delete it")
        if surface := kept_models(session, graph).get(record.id):
            raise Conflict(
                f"the surface {surface} or an experiment on it serves this model: stop the "
                "experiment, or give the surface another `model`, before you delete it"
            )
        remove_model(session, graph, call.key.id, record)
    call.replica.refresh(name)
    call.backends.storage.discard([record.path])


@routes.get("/live", openapi_extra=needs("read"))
def get_live(call: Call, name: GraphName) -> LiveSettings:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        return LiveSettings.of(find_model(session, graph, "live").id, graph.live_scoring)


@routes.put("/live", openapi_extra=needs("write"))
def set_live(call: Call, name: GraphName, body: LiveSettings) -> LiveSettings:
    """An unfair or weakened model, or a scoring that reads attributes, also needs `sensitive`."""
    return _go_live(call, name, body)


@routes.get("/rollback", openapi_extra=needs("read"))
def get_rollback(call: Call, name: GraphName) -> Rollback:
    with call.backends.db.read() as session:
        history = find_graph(session, name).formerly_live
    return Rollback(to=LiveSettings.of(**history[-1]) if history else None)


@routes.post("/rollback", openapi_extra=needs("write"))
def roll_back(call: Call, name: GraphName, body: ExpectedSettings | None = None) -> LiveSettings:
    """Return to the model and settings that were live before. Repeat it to go further back.

    Send the `model`, or the whole `to`, that `GET` gave. If another promotion has come between,
    the answer is then 409, and nothing changes.
    """
    with call.backends.db.read() as session:
        history = find_graph(session, name).formerly_live
    if not history:
        raise Conflict("no model that still exists was live before this one")
    former = LiveSettings.of(**history[-1])
    for option, expected in (body.model_dump(exclude_unset=True) if body else {}).items():
        if (found := getattr(former, option)) != expected:
            raise Conflict(
                f"another promotion came first, so the rollback's {option} would now be {found}: "
                "look at what it would put live, then try again",
                option,
            )
    return _go_live(call, name, former, undoing=history)


def _go_live(
    call: Caller, name: str, settings: LiveSettings, undoing: list[Json] | None = None
) -> LiveSettings:
    """For a rollback, `undoing` is the history of promotions that `settings` were the last of."""
    if settings.reads_attributes:
        call.key.require("sensitive", "a live scoring that reads attributes")
    if not settings.live_prices:
        call.key.require("sensitive", "`live_prices: false`")
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        model = find_model(session, graph, settings.model)
    check_promotion(call.key, parse_training(model.params), stated_policy(graph))
    # Loading it first means that a corrupt model cannot displace a sound one.
    with call.replica.current(name) as served:
        sides = served.recommender(model.id).graph.sides
    if settings.balance:
        _check_balance(sides, settings.balance)
    chosen = {"prior": settings.prior, "blend": settings.blend, "balance": settings.balance}
    scoring = {key: value for key, value in chosen.items() if value not in (None, "", "oblivious")}
    if not settings.live_prices:
        scoring["live_prices"] = False
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        if undoing and undoing != graph.formerly_live:
            raise Conflict("another promotion came first: look at the live model, then try again")
        promote(session, graph, call.key.id, find_model(session, graph, model.id).id, scoring)
        if undoing:
            graph.formerly_live = undoing[:-1]
    call.replica.refresh(name)
    return LiveSettings.of(model.id, scoring)


def _check_balance(sides: Sequence[LiveSide], attribute: str) -> None:
    """Refuses an attribute that no side has, or that a side's lists could not be balanced by."""
    if not (having := [side for side in sides if can_balance(side, attribute)]):
        raise InvalidInput(f"the graph has no attribute {attribute!r}", "balance")
    for side in having:
        attribute_of(side, attribute)
