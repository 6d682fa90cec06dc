"""Routes that start an erasure, list receipts, and let an erased node back in."""

from collections import Counter
from typing import Annotated

from fastapi import Query
from sqlalchemy import select

from evenlink.errors import Conflict, NotFound
from evenlink.graph.graph import side_number
from evenlink.graph.live import Change, ChangeKind, LiveGraph
from evenlink_app.changes import log
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, PageQuery, page
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.states import ERASE, add_job, requeue
from evenlink_app.privacy.erasure_job import other_active_jobs
from evenlink_app.privacy.schemas import ErasureRequest, NodeQuery, Receipt, Reference
from evenlink_app.records.contents import drop_from_log, naming
from evenlink_app.records.erased import being_erased, digest, erasing
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph, kind_of
from evenlink_app.records.rows import erase_from_rows
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.privacy import ErasedRecord

routes = router("Privacy", GRAPH)
_HEADINGS: dict[ChangeKind, str] = {
    "edge": "edges",
    "label": "attributes",
    "block": "blocks",
    "property": "properties",
}


@routes.post("/erasures", status_code=202, openapi_extra=needs("admin"))
def erase_node(call: Call, name: GraphName, body: ErasureRequest) -> Job:
    """The node is unknown at once. When the job succeeds, nothing stored holds its id, edges,
    attributes or vector, and later uploads drop its rows."""
    with log.changing(call.replica, name) as (session, graph, cached):
        contents = cached.contents
        side = side_number(kind_of(graph), body.side)
        row = ErasedRecord(graph_id=graph.id, digest=digest(graph, side, body.node))
        session.merge(row)
        graph.erasure_count += 1
        log.append(call.backends, session, graph, [Change.of("erase", body.node, side=side)])
        # Routes list these rows straight from the log, so they cannot wait for the job.
        listed = ChangeRecord.kind.in_(("hidden", "block"))
        drop_from_log(session, graph, naming(graph, side, body.node), listed)
        nodes = [{body.node} if each == side else set() for each in range(len(graph.node_tables))]
        erase_from_rows(session, graph, erasing(contents.graph, nodes))
        params = {
            "digest": row.digest,
            "number": graph.erasure_count,
            "reference": body.reference,
            "removed": _count_facts(contents.graph, side, body.node),
        }
        job = add_job(session, graph, call.key.id, ERASE, params)
        record_event(session, graph, call.key.id, "asked_for_erasure", job=job.id)
    call.backends.queue.wake(job.id)
    return Job.of(job, name)


def _count_facts(graph: LiveGraph, side: int, node: str) -> dict[str, int]:
    facts = Counter(fact.kind for fact in graph.facts(side, node))
    return {heading: facts[kind] for kind, heading in _HEADINGS.items()}


class ReceiptQuery(PageQuery):
    reference: Reference | None = None
    """Gives only the receipts with this reference."""


def _receipt_of(job: JobRecord) -> Receipt:
    return Receipt.model_validate(job.outcome["receipt"])


@routes.get("/erasures", openapi_extra=needs("admin"))
def list_receipts(
    call: Call, name: GraphName, query: Annotated[ReceiptQuery, Query()]
) -> Page[Receipt]:
    """Those of the finished erasures. They stay for as long as the graph does."""
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        jobs = select(JobRecord).filter_by(graph_id=graph.id, kind=ERASE, status="succeeded")
        if query.reference:
            reference = JobRecord.outcome["receipt", "reference"].as_string()
            jobs = jobs.where(reference == query.reference)
        return page(session, jobs, JobRecord.id, query, _receipt_of)


@routes.delete("/erasures", status_code=204, openapi_extra=needs("admin"))
def lift_erasure(call: Call, name: GraphName, query: Annotated[NodeQuery, Query()]) -> None:
    """Forget that a node was erased, so that uploads and changes may name it again."""
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        side = side_number(kind_of(graph), query.side)
        if not (row := session.get(ErasedRecord, (graph.id, digest(graph, side, query.node)))):
            raise NotFound("this node has not been erased", "node")
        if query.node in being_erased(session, graph)[side]:
            raise Conflict("its erasure is not done: wait for the job")
        session.delete(row)
        for job in other_active_jobs(session, graph):
            # It may have loaded the node before the erasure, and would now store it.
            if job.status == "running":
                requeue(job, "an erasure was lifted")
        record_event(session, graph, call.key.id, "lifted_erasure")
