"""Routes for audits and their reports."""

import json
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from evenlink import audit
from evenlink.errors import InvalidInput
from evenlink.model.policy import Policy
from evenlink.writers import Format
from evenlink_app.audits.files import AUDITS
from evenlink_app.audits.job import audit as audit_job
from evenlink_app.audits.schemas import AuditRequest, AuditSummary, StoredAudit
from evenlink_app.audits.standing import Standing
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import REPORT, Page, Paging, download, page, report_response, rows
from evenlink_app.impressions.recording import RECORDER
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.submitting import submit
from evenlink_app.records.graphs import find_graph, find_product
from evenlink_app.records.policies import stated_policy
from evenlink_app.records.surfaces import BUILT_IN, no_such_surface
from evenlink_app.serving.choosing import choose, scoring_of_sides
from evenlink_app.tables.audits import AuditRecord

routes = router("Audits", GRAPH)
_MOST_VALUES = 5_000_000
"""Given lists and test edges come in the body, so it may hold more than other requests do."""


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@routes.post("/audits", status_code=202, openapi_extra=needs("sensitive", _MOST_VALUES))
def start_audit(
    call: Call,
    name: GraphName,
    text: Annotated[bytes, Depends(_raw_body)],
    body: AuditRequest | None = None,
) -> Job:
    """The job's `result` is the audit's id."""
    body = body or AuditRequest()
    if body.surface:
        with call.replica.current(name) as served:
            if body.surface not in served.surfaces:
                raise no_such_surface(body.surface)
            body = body.on(served.surfaces[body.surface].options)
    with call.backends.db.read() as session:
        policy = stated_policy(find_graph(session, name)) or Policy()
    model = None
    live_prices = False
    if body.judges_a_model:
        # Another process may just have promoted a model, and the job would outlast that lag.
        call.replica.refresh(name)
        chosen = choose(call.replica, name, body.model, body.surface or BUILT_IN["lists"])
        # As for a list, choosing the model or the scoring brings the prices of the training.
        is_trial = body.model != "live" or (body.prior, body.blend, body.balance) != (None,) * 3
        live_prices = chosen.has_live_prices and not is_trial
        recommender = chosen.recommender
        sides = body.sides(policy, recommender.graph.kind)
        scoring = scoring_of_sides(body, chosen.live.scoring, recommender.graph, sides)
        body = body.model_copy(update=dict(scoring, model=chosen.model))
        model = recommender.model
    elif body.model != "live":
        raise InvalidInput(f"`{body.mode}` come from no model: leave `model` out", "model")
    if body.lists is not None:
        json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    with call.replica.current(name) as served:
        audit.check(body, served.contents.graph, model, policy)
    if body.impressions is not None:
        RECORDER.store(call.replica)
    # What was left out must stay so, to be the policy's.
    request = body.model_dump(mode="json", exclude_unset=True)
    return submit(call.backends, call.key, name, audit_job, request, live_prices=live_prices)


@routes.get("/audits", openapi_extra=needs("sensitive"))
def list_audits(call: Call, name: GraphName, paging: Paging) -> Page[AuditSummary]:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        query = select(AuditRecord).filter_by(graph_id=graph.id)
        summary = partial(AuditSummary.of, Standing(session, graph))
        return page(session, query, AuditRecord.id, paging, summary)


@routes.get("/audits/{id}", openapi_extra=needs("sensitive"))
def get_audit(call: Call, name: GraphName, id: str) -> StoredAudit:
    standing, record, found = _load(call, name, id)
    return StoredAudit(**record.fields() | dict(found), stale=standing.stale(record))


@routes.get(
    "/audits/{id}/report",
    response_class=HTMLResponse,
    responses=REPORT,
    openapi_extra=needs("sensitive"),
)
def get_report(call: Call, name: GraphName, id: str) -> HTMLResponse:
    """One page that needs nothing else, and prints."""
    standing, record, found = _load(call, name, id)
    provenance = {
        "Audit": f"{id}, {datetime.fromtimestamp(record.created_at, UTC):%d %B %Y, %H:%M} UTC",
        "Graph": f"{name}, at revision {record.graph_revision}",
    }
    if text := standing.in_words(record):
        provenance["Standing"] = text
    if model := record.facts["model"]:
        params = (
            f"{key}={','.join(value) if isinstance(value, list) else value}"
            for key, value in record.facts["params"].items()
        )
        provenance["Model"] = f"{model}, trained at revision {record.facts['trained_at']}"
        provenance["Trained with"] = " · ".join(params)
    return report_response(found.report(provenance))


@routes.get(
    "/audits/{id}/groups",
    responses=rows(attribute="gender", side="item", group="f", covered=True, nodes=2466),
    openapi_extra=needs("sensitive"),
)
def download_groups(call: Call, name: GraphName, id: str, format: Format = "csv") -> Response:
    """A row for each group: its counts, its figures, and its ratios to the best-placed group."""
    *_, found = _load(call, name, id)
    table = found.group_table()
    return download(f"{name}-audit-groups", table.to_batches(), table.schema, format)


def _refuse_repeated_keys(members: list[tuple[str, object]]) -> None:
    """A JSON parser keeps the last of them, and so would drop lists in silence."""
    if repeats := len(members) - len({key for key, _ in members}):
        raise InvalidInput(
            f"the JSON repeats a key {repeats:,} times, and only one list for each node can be "
            "given: send one, or send every request's list as impressions",
            "lists",
        )


def _load(call: Caller, name: str, id: str) -> tuple[Standing, AuditRecord, audit.Audit]:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        record = find_product(session, AuditRecord, graph, id)
        standing = Standing(session, graph)
    return standing, record, AUDITS.load(call.backends, graph, id)
