"""Routes that keep surfaces."""

from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Path

from evenlink.errors import Conflict
from evenlink.model.targets import MEASURES
from evenlink.serving.live_prices.goals import Use
from evenlink_app.backends import Backends
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.records.events import record_event
from evenlink_app.records.experiments import require_no_experiment
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.surfaces import (
    BUILT_IN,
    blank_surface,
    find_surface,
    no_such_surface,
    shown_on,
    surfaces_of,
)
from evenlink_app.replica import Replica
from evenlink_app.surfaces.alarms import sound_alarms
from evenlink_app.surfaces.cap_upkeep import expire
from evenlink_app.surfaces.checking import check_settings, require_present
from evenlink_app.surfaces.schemas import SurfaceRequest, Surfaces, SurfaceSummary
from evenlink_app.surfaces.sharing import sharing
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.surfaces import SurfaceRecord

routes = router("Surfaces", GRAPH)
SurfaceName = Annotated[str, Path(description="The surface's name.", examples=["home"])]
_MOST_SURFACES = 100
"""Every API process holds them all, and stores the counts of each twice a second."""
_USES: dict[str, Use] = {name: use for use, name in BUILT_IN.items()}


def background(backends: Backends, replica: Replica) -> AbstractContextManager[None]:
    return sharing(backends, replica)


@routes.put("/surfaces/{surface}", openapi_extra=needs("write", values=30_000))
def set_surface(
    call: Call, name: GraphName, surface: SurfaceName, body: SurfaceRequest
) -> SurfaceSummary:
    """Makes it, or replaces all its options. It keeps its counts and prices.

    Looser `targets`, other `shares`, `live_prices: false` and an unfair `model` also need
    `sensitive`.
    """
    return _store(call, name, surface, body)


@routes.patch("/surfaces/{surface}", openapi_extra=needs("write", values=30_000))
def change_surface(
    call: Call, name: GraphName, surface: SurfaceName, body: SurfaceRequest
) -> SurfaceSummary:
    """Replaces just the options that are given, and of its `targets` just those that are named."""
    with call.backends.db.read() as session:
        stored = _as_request(find_surface(session, find_graph(session, name), surface))
    changes = body.model_dump(mode="json", exclude_unset=True)
    if changes.get("targets") and stored.get("targets") is not None:
        # An empty `targets` has dropped them all.
        changes["targets"] = (stored["targets"] or dict.fromkeys(MEASURES)) | changes["targets"]
    return _store(call, name, surface, SurfaceRequest.model_validate(stored | changes), stored)


def _as_request(record: SurfaceRecord) -> Json:
    return record.options | {"model": record.model}


def _store(
    call: Caller, name: str, surface: str, body: SurfaceRequest, over: Json | None = None
) -> SurfaceSummary:
    """`over` are the options that `body` was made from, which the surface must still have."""
    model = None if body.model == "live" else body.model
    check_settings(call, name, body, model)
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        require_no_experiment(session, graph, surface)
        require_present(session, graph, body, model)
        if over is not None and over != _as_request(find_surface(session, graph, surface)):
            raise Conflict("another change to the surface came first: try again")
        if not (record := session.get(SurfaceRecord, (graph.id, surface))):
            named = sum(each.name not in _USES for each in surfaces_of(session, graph))
            if surface not in _USES and named >= _MOST_SURFACES:
                raise Conflict(f"a graph may have {_MOST_SURFACES} surfaces: delete one first")
            record = blank_surface(graph, surface, "" if surface in _USES else new_id())
            session.add(record)
        record.model = model
        record.options = body.model_dump(mode="json", exclude_unset=True, exclude={"model"})
        expire(session, record)
        graph.version += 1
        record_event(session, graph, call.key.id, "set_surface", surface=surface)
    return _summaries(call, name, surface)[0]


@routes.get("/surfaces", openapi_extra=needs("read"))
def list_surfaces(call: Call, name: GraphName) -> Surfaces:
    return Surfaces(items=_summaries(call, name))


@routes.get("/surfaces/{surface}", openapi_extra=needs("read"))
def get_surface(call: Call, name: GraphName, surface: SurfaceName) -> SurfaceSummary:
    return _summaries(call, name, surface)[0]


@routes.delete("/surfaces/{surface}", status_code=204, openapi_extra=needs("write"))
def delete_surface(call: Call, name: GraphName, surface: SurfaceName) -> None:
    """A built-in one stays, and returns to its default options."""
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        record = find_surface(session, graph, surface)
        require_no_experiment(session, graph, surface)
        record.model, record.options = None, {}
        expire(session, record)
        if surface not in _USES:
            sound_alarms(session, graph, record, targets={})
            session.delete(record)
        graph.version += 1
        record_event(session, graph, call.key.id, "deleted_surface", surface=surface)
    call.replica.refresh(name)


def _summaries(call: Caller, name: str, only: str | None = None) -> list[SurfaceSummary]:
    with call.replica.current(name) as cached:
        surfaces = cached.surfaces
        if only and only not in surfaces:
            raise no_such_surface(only)
        names = [only] if only else sorted({*map(shown_on, surfaces)})
        served = {each: cached.served(surfaces[each].model) for each in names}
    summaries = []
    for surface in names:
        kept = surfaces[surface]
        rules = {name: value for name, value in kept.options if name != "targets"}
        rules["live_prices"] = cached.has_live_prices(kept)
        if call.key.has("sensitive"):
            own, use = kept.over(served[surface]), _USES.get(surface, "lists")
            rules |= {"named_targets": kept.options.targets, "targets": own.targets(use)}
            rules |= {"overrides": own.overrides(), "notes": own.unheld(use)}
        lists = sum(row.ledger.lists for row in surfaces.values() if shown_on(row.name) == surface)
        experiment = cached.running.get(surface)
        rules |= {"model": kept.model, "experiment": experiment and experiment.id}
        summaries.append(SurfaceSummary(name=surface, lists=lists, **rules))
    return summaries
