"""Routes that keep surfaces."""

from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Path
from sqlalchemy import func, select

from evenlink.errors import Conflict, InvalidInput
from evenlink.graph.graph import side_number
from evenlink.graph.live import LiveGraph
from evenlink.model.aims import Aims
from evenlink.model.model import Model
from evenlink.model.targets import DEFAULT_TARGETS
from evenlink.serving import Surface, SurfaceOptions
from evenlink.serving.live_prices.goals import Use, surface_aims
from evenlink.targets.checks import check_named, check_shares
from evenlink_app.backends import Backends
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.records.erased import are_erased
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.keys import Key
from evenlink_app.records.surfaces import BUILT_IN, blank_surface, find_surface, no_such_surface
from evenlink_app.replica import Replica
from evenlink_app.surfaces.alarms import sound_alarms
from evenlink_app.surfaces.cap_upkeep import expire
from evenlink_app.surfaces.schemas import SurfaceRequest, Surfaces, SurfaceSummary
from evenlink_app.surfaces.sharing import sharing
from evenlink_app.tables.base import new_id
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

    Looser `targets`, other `shares` and `live_prices: false` also need `sensitive`.
    """
    with call.replica.current(name) as cached:
        checked = Surface(cached.served(), body)
    _permit(call.key, body, checked.live.model if checked.live else None)
    _check(checked.graph, body)
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        for pin in body.pins:
            if are_erased(session, graph, pin.side_number(checked.graph.kind), [pin.node])[0]:
                raise InvalidInput("a pinned node was erased: take it out of `pins`", "pins")
        if not (record := session.get(SurfaceRecord, (graph.id, surface))):
            is_named = SurfaceRecord.graph_id == graph.id, SurfaceRecord.id != ""
            named = session.scalar(select(func.count()).where(*is_named)) or 0
            if surface not in _USES and named >= _MOST_SURFACES:
                raise Conflict(f"a graph may have {_MOST_SURFACES} surfaces: delete one first")
            record = blank_surface(graph, surface, "" if surface in _USES else new_id())
            session.add(record)
        record.options = body.model_dump(mode="json", exclude_unset=True)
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
        record.options = {}
        expire(session, record)
        if surface not in _USES:
            sound_alarms(session, graph, record, targets={})
            session.delete(record)
        graph.version += 1
        record_event(session, graph, call.key.id, "deleted_surface", surface=surface)
    call.replica.refresh(name)


def _summaries(call: Caller, name: str, only: str | None = None) -> list[SurfaceSummary]:
    with call.replica.current(name) as cached:
        served = cached.served()
    if only and only not in cached.surfaces:
        raise no_such_surface(only)
    summaries = []
    for surface in [only] if only else sorted(cached.surfaces):
        kept = cached.surfaces[surface]
        rules = {name: value for name, value in kept.options if name != "targets"}
        rules["live_prices"] = cached.has_live_prices(kept)
        if call.key.has("sensitive"):
            reached = kept.over(served).targets(_USES.get(surface, "lists"))
            rules |= {"named_targets": kept.options.targets, "targets": reached}
        summaries.append(SurfaceSummary(name=surface, lists=kept.ledger.lists, **rules))
    return summaries


def _permit(key: Key, options: SurfaceOptions, model: Model | None) -> None:
    if not options.live_prices:
        key.require("sensitive", "`live_prices: false`")
    if (named := options.targets) is None:
        return
    usual = surface_aims(model, None, None), Aims(DEFAULT_TARGETS)
    # A surface outlasts the live model, so it is held to the default targets too.
    if any(each.with_own(named).is_looser_than(each) for each in usual):
        key.require("sensitive", "a target that is looser than the default or the live model's")
    if "shares" in named.model_fields_set:
        key.require("sensitive", "`shares`")


def _check(graph: LiveGraph, options: SurfaceOptions) -> None:
    """Refuse now what every list would be refused for."""
    side = side_number(graph.kind, options.side)
    try:
        _check_properties(graph, side, options)
    except InvalidInput:
        # Similar nodes are drawn from the surface's own side, and lists from the other.
        _check_properties(graph, graph.other_side(side), options)
    if options.targets:
        check_shares(options.targets.shares, graph)
        check_named(Aims().with_own(options.targets), graph)


def _check_properties(graph: LiveGraph, listed: int, options: SurfaceOptions) -> None:
    catalog = graph.sides[listed].catalog
    catalog.require(options.fields, "fields")
    catalog.require([options.diversify] if options.diversify is not None else [], "diversify")
    for filter in options.filter, *(boost.filter for boost in options.boosts):
        catalog.passing(filter or {})
