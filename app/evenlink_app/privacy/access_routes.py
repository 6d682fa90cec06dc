"""The route that gives all that is stored about one node."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, create_model

from evenlink.errors import NotFound
from evenlink.graph.graph import side_number
from evenlink_app.backends import Backends
from evenlink_app.errors import NodeErased
from evenlink_app.experiments.outcomes import file_outcomes
from evenlink_app.experiments.recording import ARM_RECORDER
from evenlink_app.graphs.node_data import NodeInGraph, node_in_graph
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.impressions.recording import RECORDER
from evenlink_app.privacy.schemas import NodeQuery
from evenlink_app.records.bundles import BundleKind, bundle_kinds
from evenlink_app.records.contents import naming, read_log
from evenlink_app.records.erased import Erased, are_erased, being_erased
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.paths import read_latest
from evenlink_app.surfaces.erasure_upkeep import NodeOnSurface, node_on_surfaces
from evenlink_app.tables.graphs import GraphRecord

routes = router("Privacy", GRAPH)
_SHOWN = {kind.heading: kind for kind in bundle_kinds() if kind.heading and kind.entry}
_SECTIONS: dict[str, Any] = {
    heading: (list[kind.entry], [])  # type: ignore[name-defined]
    for heading, kind in _SHOWN.items()
}
NodeData = create_model(
    "NodeData", __base__=NodeInGraph, surfaces=(list[NodeOnSurface], []), **_SECTIONS
)


@routes.get("/node", response_model=NodeData, openapi_extra=needs("admin"))
def access_request(call: Call, name: GraphName, query: Annotated[NodeQuery, Query()]) -> BaseModel:
    """It reads every model and export of the graph, so it is slow on a large one."""
    backends = call.backends
    if cached := call.replica.cached(name):
        for surface in cached.surfaces.values():
            if surface.showings:
                surface.showings.store(backends.db, cached.contents.record)
    RECORDER.store(call.replica)
    ARM_RECORDER.store(call.replica)
    with call.replica.current(name) as cached, backends.db.read() as session:
        graph = cached.contents.record
        side = side_number(cached.contents.graph.kind, query.side)
        if are_erased(session, graph, side, [query.node])[0]:
            raise NodeErased("this node was erased: only a keyed hash of its id remains", "node")
        logged = read_log(session, graph, naming(graph, side, query.node))
        in_graph, is_in_graph = node_in_graph(cached.contents, logged, side, query.node)
        surfaces = list(node_on_surfaces(session, graph, side, query.node))
    file_outcomes(backends, graph)
    sections: dict[str, Any] = {"surfaces": surfaces} | {
        heading: _entries(backends, graph, kind, side, query.node)
        for heading, kind in _SHOWN.items()
    }
    if not (is_in_graph or any(sections.values())):
        raise NotFound("nothing is stored about this node: check its id and `side`", "node")
    with backends.db.write() as session:
        record_event(session, graph, call.key.id, "read_node")
    return NodeData(**dict(in_graph), **sections)


def _entries(
    backends: Backends, graph: GraphRecord, kind: BundleKind[Any], side: int, node: str
) -> list[BaseModel]:
    """What each bundle of a kind holds about the node. They may be rewritten meanwhile."""
    found: dict[str, BaseModel | None] = {}

    def describe_all() -> list[BaseModel]:
        with backends.db.read() as session:
            bundles = kind.stored(session, find_graph(session, graph.name))
            erased = Erased(being_erased(session, graph))
        for bundle in bundles:
            if (bundle.id or bundle.path) not in found:
                content = kind.read_without(backends.storage, bundle, erased)
                found[bundle.id or bundle.path] = kind.describe(bundle, content, side, node)
        return [entry for bundle in bundles if (entry := found[bundle.id or bundle.path])]

    return read_latest(describe_all)
