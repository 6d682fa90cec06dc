"""Routes for whole graphs."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from anyio import CancelScope
from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.routing import APIRoute
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from evenlink.graph.graph import SideName, catalog_side
from evenlink.writers import Format
from evenlink_app.errors import Unavailable
from evenlink_app.graphs import uploads
from evenlink_app.graphs.arrivals import Arrival
from evenlink_app.graphs.edge_rows import edge_batches, edge_schema
from evenlink_app.graphs.forms import AttributesForm, CatalogForm, EdgesForm, GraphForm, IfMatch
from evenlink_app.graphs.node_data import history
from evenlink_app.graphs.schemas import (
    CatalogSummary,
    GraphSummary,
    History,
    HistoryQuery,
    MatchQuery,
    PropertyMatches,
)
from evenlink_app.graphs.summary import describe, describe_catalog, find_by_text
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, GuardedRoute, needs, router
from evenlink_app.http.schemas import Page, Paging, download, page, rows
from evenlink_app.logs import log
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph, no_such_graph, require_revision
from evenlink_app.records.keys import withdraw_graph
from evenlink_app.records.rows import delete_rows
from evenlink_app.tables.graphs import DeletedGraphRecord, GraphRecord

routes = router("Graphs")
_MULTIPART = Form(media_type="multipart/form-data")


class _NotingArrival(APIRoute):
    """Tells the graph's row of an upload before its body is read, which may take minutes."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def noting(request: Request) -> Response:
            backends = request.scope["caller"].backends
            about = request.path_params["name"], request.headers.get("if-match")
            arrival = request.scope["arrival"] = await run_in_threadpool(Arrival, backends, *about)
            try:
                return await handle(request)
            finally:
                with CancelScope(shield=True):
                    await run_in_threadpool(arrival.close)

        return noting


class _UploadRoute(GuardedRoute, _NotingArrival):
    """In this order, so that only a key that may upload can note an arrival."""


async def _arrival(request: Request, if_match: IfMatch = None) -> Arrival:
    arrival: Arrival = request.scope["arrival"]
    return arrival


Arrived = Annotated[Arrival, Depends(_arrival)]
upload_routes = APIRouter(prefix=GRAPH, tags=["Graphs"], route_class=_UploadRoute)


@routes.post(
    "/v1/graphs",
    status_code=201,
    responses={200: {"model": GraphSummary, "description": "A dry run."}},
    openapi_extra=needs("write"),
)
def create_graph(
    call: Call, form: Annotated[GraphForm, _MULTIPART], response: Response
) -> GraphSummary:
    """A pair keeps each distinct time. Self-loops are dropped and counted."""
    if not call.key.sees(form.name):
        raise no_such_graph(form.name)
    if form.dry_run:
        response.status_code = 200
    return uploads.create_graph(call, form)


@routes.get("/v1/graphs", openapi_extra=needs("read"))
def list_graphs(call: Call, paging: Paging) -> Page[GraphSummary]:
    query = select(GraphRecord)
    if call.key.graphs is not None:
        query = query.where(GraphRecord.name.in_(call.key.graphs))
    with call.backends.db.read() as session:
        found = page(session, query, GraphRecord.id, paging, lambda record: record)
    return Page(
        items=[describe(call.replica, call.key, record) for record in found.items], next=found.next
    )


@routes.get(GRAPH, openapi_extra=needs("read"))
def get_graph(call: Call, name: GraphName, response: Response) -> GraphSummary:
    with call.backends.db.read() as session:
        record = find_graph(session, name)
    summary = describe(call.replica, call.key, record)
    response.headers["ETag"] = f'"{summary.revision}"'
    return summary


@routes.delete(GRAPH, status_code=204, openapi_extra=needs("admin"))
def delete_graph(call: Call, name: GraphName, if_match: IfMatch = None) -> None:
    """With all that belongs to it, but for its events. Keys that name it lose that name."""
    # First, so that a store which refuses leaves the graph whole, and not its files alone.
    call.backends.storage.check()
    with call.backends.db.write() as session:
        record = find_graph(session, name, lock=True)
        require_revision(record, if_match)
        delete_rows(session, record)
        withdraw_graph(session, name)
        session.merge(DeletedGraphRecord(name=name, revision=record.revision))
        record_event(session, record, call.key.id, "deleted_graph")
    call.key_ring.refresh()
    call.replica.forget(name)
    call.backends.storage.delete(call.backends.folder(record.id))
    try:
        call.backends.db.scrub()
    except Unavailable as error:
        log("deleted rows were left for a worker to scrub", error, graph=name)


@upload_routes.put("/edges", openapi_extra=needs("write"))
def replace_edges(
    call: Call, name: GraphName, arrival: Arrived, form: Annotated[EdgesForm, _MULTIPART]
) -> GraphSummary:
    """The live model keeps serving, with new nodes folded in, until another is promoted."""
    return uploads.replace_edges(call, arrival, form)


@upload_routes.put("/attributes", openapi_extra=needs("write"))
def replace_attributes(
    call: Call, name: GraphName, arrival: Arrived, form: Annotated[AttributesForm, _MULTIPART]
) -> GraphSummary:
    """For one side. Rows of nodes without an edge are kept for when they get one."""
    return uploads.replace_attributes(call, arrival, form)


@upload_routes.put("/catalog", openapi_extra=needs("write"))
def replace_catalog(
    call: Call, name: GraphName, arrival: Arrived, form: Annotated[CatalogForm, _MULTIPART]
) -> GraphSummary:
    """One side's properties, which any key that reads lists may see. A node needs no edge."""
    return uploads.replace_catalog(call, arrival, form)


@routes.get(f"{GRAPH}/catalog", openapi_extra=needs("read"))
def get_catalog(call: Call, name: GraphName, side: SideName | None = None) -> CatalogSummary:
    """The properties of one side, by default the items', with their ranges or commonest values."""
    with call.replica.current(name) as cached:
        graph = cached.contents.graph
        return describe_catalog(graph, catalog_side(graph.kind, side))


@routes.get(f"{GRAPH}/catalog/matches", openapi_extra=needs("write"))
def find_in_catalog(
    call: Call, name: GraphName, query: Annotated[MatchQuery, Query()]
) -> PropertyMatches:
    """Nodes by a part of their title, or of another text. It finds hidden ones too."""
    with call.replica.current(name) as cached:
        return find_by_text(cached.contents.graph, query)


@routes.get(f"{GRAPH}/neighbours", openapi_extra=needs("write"))
def get_neighbours(call: Call, name: GraphName, query: Annotated[HistoryQuery, Query()]) -> History:
    """One node's properties and latest edges. Like a download of the edges, it needs `write`."""
    with call.replica.current(name) as cached:
        return history(cached.contents.graph, query)


@routes.get(
    f"{GRAPH}/edges",
    response_class=Response,
    responses=rows(source="ana", target="bo"),
    openapi_extra=needs("write"),
)
def download_edges(
    call: Call,
    name: GraphName,
    format: Format = "jsonl",
    seen: Annotated[bool, Query(description="Add the pairs under `min_weight`.")] = False,
) -> Response:
    """A row for each pair, with its `weight` and its latest `time` where the graph has any.

    With times, in Unix seconds, it also has its `count` of events and its `earlier_times`.
    """
    with call.replica.current(name) as cached:
        graph = cached.contents.graph.snapshot()
    graphs = [graph, graph.seen] if seen and graph.seen else [graph]
    schema = edge_schema(graphs)
    batches = (batch for each in graphs for batch in edge_batches(each, schema))
    return download(f"{name}-edges", batches, schema, format)
