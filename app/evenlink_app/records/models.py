"""Find, load and promote models."""

from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink.options import Scoring
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_product
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord

_ROLLBACK_DEPTH = 20


def no_live_model() -> Conflict:
    return Conflict(
        "the graph has no live model: train a fair one with POST …/models, or promote one with "
        "PUT …/live",
        "model",
    )


def find_model(session: Session, graph: GraphRecord, model: str) -> ModelRecord:
    """By its id, or as `live`."""
    if not (id := graph.live_model if model == "live" else model):
        raise no_live_model()
    return find_product(session, ModelRecord, graph, id)


def live_settings(stored: Json) -> tuple[Scoring, bool]:
    """The scoring in a graph's `live_scoring`, and whether its built-in surfaces move prices."""
    scoring = dict(stored)
    live_prices = scoring.pop("live_prices", True)
    return Scoring(**scoring), live_prices


def promote(session: Session, graph: GraphRecord, key_id: str, model: str, scoring: Json) -> None:
    """The graph's row must be locked."""
    if graph.live_model and (graph.live_model, graph.live_scoring) != (model, scoring):
        former = {"model": graph.live_model, "scoring": graph.live_scoring}
        graph.formerly_live = [*graph.formerly_live, former][-_ROLLBACK_DEPTH:]
    graph.live_model, graph.live_scoring = model, scoring
    graph.version += 1
    record_event(session, graph, key_id, "promoted", model=model, **scoring)


def remove_model(session: Session, graph: GraphRecord, key_id: str, model: ModelRecord) -> None:
    """The graph's row must be locked. Discard the model's files after the commit."""
    session.delete(model)
    graph.formerly_live = [each for each in graph.formerly_live if each["model"] != model.id]
    graph.version += 1
    record_event(session, graph, key_id, "deleted_model", model=model.id)
