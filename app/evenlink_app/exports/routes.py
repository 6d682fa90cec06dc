"""Routes for exports."""

from itertools import chain, islice

from fastapi import Response
from sqlalchemy import select

from evenlink.serving.pipeline import Plan
from evenlink.writers import Format
from evenlink_app.exports.files import EXPORTS, SCHEMA, schema_of
from evenlink_app.exports.job import export
from evenlink_app.exports.quota import check_quota
from evenlink_app.exports.schemas import ExportRequest, ExportSummary
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, download, page, rows
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.submitting import submit
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph, find_product
from evenlink_app.records.surfaces import BUILT_IN
from evenlink_app.serving.choosing import choose, permit, resolve
from evenlink_app.tables.exports import ExportRecord

routes = router("Exports", GRAPH)


@routes.post("/exports", status_code=202, openapi_extra=needs("read", values=210_000))
def start_export(call: Call, name: GraphName, body: ExportRequest) -> Job:
    """The list of every node on one side. The job's `result` is the export's id."""
    permit(call.key, body)
    # Another process may just have promoted a model, and the job would outlast that lag.
    call.replica.refresh(name)
    chosen = choose(call.replica, name, body.model, body.surface or BUILT_IN["lists"])
    recommender = chosen.recommender
    # A filter, a field or an attribute that the job would refuse is refused now.
    side, lists, *_ = resolve(chosen.surface, body, chosen.live.scoring)
    Plan.of(recommender.pool(recommender.graph.other_side(side)), lists)
    shaped = chosen.surface.shape(body).model_copy(update={"filter": body.filter})
    request = shaped.model_dump(mode="json") | lists.scoring.model_dump() | {"model": chosen.model}
    size = recommender.graph.sides[side].with_edges * lists.k
    return submit(
        call.backends,
        call.key,
        name,
        export,
        request,
        check=lambda session: check_quota(session, call.backends.settings, call.key, size),
        rows=size,
        sensitive=body.overrides_live,
        fits_prices=chosen.has_live_prices and not body.overrides_live,
    )


@routes.get("/exports", openapi_extra=needs("read"))
def list_exports(call: Call, name: GraphName, paging: Paging) -> Page[ExportSummary]:
    with call.backends.db.read() as session:
        query = select(ExportRecord).filter_by(graph_id=find_graph(session, name).id)
        return page(session, query, ExportRecord.id, paging, ExportSummary.of)


@routes.get(
    "/exports/{id}",
    response_class=Response,
    responses=rows(node="ana", rank=1, target="eli", score=0.42),
    openapi_extra=needs("read"),
)
def download_export(call: Call, name: GraphName, id: str, format: Format | None = None) -> Response:
    """In the format that it was asked for, unless `format` names another."""
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        record = find_product(session, ExportRecord, graph, id)
    if record.facts["sensitive"]:
        call.key.require("sensitive", "an export that was made with scoring options")
    batches = iter(EXPORTS.load(call.backends, graph, id))
    first = list(islice(batches, 1))
    schema = schema_of(first[0]) if first else SCHEMA
    return download(
        f"{name}-lists", chain(first, batches), schema, format or record.facts["format"]
    )


@routes.delete("/exports/{id}", status_code=204, openapi_extra=needs("write"))
def delete_export(call: Call, name: GraphName, id: str) -> None:
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        session.delete(record := find_product(session, ExportRecord, graph, id))
        record_event(session, graph, call.key.id, "deleted_export", export=id)
    call.backends.storage.discard([record.path])
