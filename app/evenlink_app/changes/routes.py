"""Routes for small changes: edges, labels, properties, hidden nodes and blocked pairs."""

import time
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from sqlalchemy import Select, select

from evenlink.graph.graph import side_names, side_number
from evenlink.graph.live import ChangeKind
from evenlink_app.changes import building
from evenlink_app.changes.batches import Build, Committed, Events, Write
from evenlink_app.changes.group_commit import submit
from evenlink_app.changes.schemas import (
    Block,
    CatalogChanges,
    ChangedGraph,
    EdgeChanges,
    Hidden,
    HiddenQuery,
    LabelChanges,
    NodeChanges,
    PairChanges,
    Tally,
)
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, json_response, page
from evenlink_app.records.graphs import find_graph, kind_of
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord

routes = router("Changes", GRAPH)


# These are read by hand, since FastAPI takes longer over a parameter than a change takes.
_IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "required": False,
    "description": "Refuse unless the graph is at this revision.",
    "schema": {"type": "string"},
}
_NO_CHANGE = Tally().model_dump()
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}


def _write_of(values: int) -> dict[str, Any]:
    """The `openapi_extra` of a change whose body has up to so many JSON values."""
    return needs("write", values) | {"parameters": [_NAME, _IF_MATCH]}


@routes.post("/edges", response_model=ChangedGraph, openapi_extra=_write_of(1_050_000))
async def change_edges(request: Request, body: EdgeChanges) -> Response:
    """Added edges leave the lists. A new node is folded in: it gets lists, and can be listed."""
    now = time.time()
    build, events = partial(building.edges, body, now), partial(building.sent_events, body, now)
    return await _with_summary(request, "changed_edges", build, events)


@routes.patch("/attributes", response_model=ChangedGraph, openapi_extra=_write_of(1_000_000))
async def change_attributes(request: Request, body: LabelChanges) -> Response:
    build = partial(building.labels, body, request.scope["caller"].key)
    return await _with_summary(request, "changed_attributes", build)


@routes.patch("/catalog", response_model=ChangedGraph, openapi_extra=_write_of(1_000_000))
async def change_catalog(request: Request, body: CatalogChanges) -> Response:
    """Other properties of these nodes stay as they are. A node need not have an edge."""
    return await _with_summary(request, "changed_catalog", partial(building.properties, body))


@routes.post("/hidden", openapi_extra=_write_of(210_000))
async def change_hidden(request: Request, body: NodeChanges) -> Tally:
    """A hidden node is in no list, but still gets its own. It need not have an edge yet."""
    outcome = await _write(request, "changed_hidden", partial(building.hidden, body))
    return Tally(**outcome.tally)


@routes.post("/blocks", openapi_extra=_write_of(610_000))
async def change_blocks(request: Request, body: PairChanges) -> Tally:
    """Neither node of a blocked pair is listed to the other."""
    outcome = await _write(request, "changed_blocks", partial(building.blocks, body))
    return Tally(**outcome.tally)


@routes.get("/hidden", openapi_extra=needs("write"))
def list_hidden(
    call: Call, name: GraphName, query: Annotated[HiddenQuery, Query()]
) -> Page[Hidden]:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        hidden = _standing(graph, "hidden")
        sides = side_names(kind_of(graph))
        if query.side:
            hidden = hidden.filter_by(side=side_number(kind_of(graph), query.side))
        return page(
            session,
            hidden,
            ChangeRecord.sequence,
            query,
            lambda row: Hidden(node=row.node, side=sides[row.side]),
        )


@routes.get("/blocks", openapi_extra=needs("write"))
def list_blocks(call: Call, name: GraphName, paging: Paging) -> Page[Block]:
    with call.backends.db.read() as session:
        return page(
            session,
            _standing(find_graph(session, name), "block"),
            ChangeRecord.sequence,
            paging,
            lambda row: Block(source=row.node, target=row.other),
        )


async def _write(
    request: Request, action: str, build: Build, events: Events | None = None
) -> Committed:
    call: Caller = request.scope["caller"]
    write = Write(call.key, action, build, request.headers.get("if-match"), events)
    return await submit(call.replica, request.path_params["name"], write)


async def _with_summary(
    request: Request, action: str, build: Build, events: Events | None = None
) -> Response:
    outcome = await _write(request, action, build, events)
    return json_response(outcome.summary | {"change": _NO_CHANGE | outcome.tally})


def _standing(graph: GraphRecord, kind: ChangeKind) -> Select[ChangeRecord]:
    """The log's facts of one kind that have not been taken back."""
    query = select(ChangeRecord).filter_by(graph_id=graph.id, kind=kind)
    return query.where(ChangeRecord.value.is_not(None))
