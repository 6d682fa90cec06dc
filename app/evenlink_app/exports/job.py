"""Write everyone's lists, a part at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evenlink.graph.graph import Kind, side_number
from evenlink.progress import Progress
from evenlink.serving import Recommender
from evenlink.serving.bulk import list_rows
from evenlink_app.exports.files import EXPORTS
from evenlink_app.exports.quota import quota_columns
from evenlink_app.exports.schemas import ExportRequest
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import Keeps, job_kind
from evenlink_app.models.files import MODELS
from evenlink_app.records.events import record_event
from evenlink_app.serving.choosing import list_request
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.exports import ExportRecord


def _keeping(request: Json, kind: Kind, keeps: Keeps) -> Json:
    listed = int(kind == "bipartite" and request.get("side") != "item")
    return request | {
        field: [node for node in request[field] if keeps(listed, node)]
        for field in ("candidates", "exclude")
        if request.get(field)
    }


@job_kind("export", ExportRequest, _keeping)
def export(attempt: Attempt, request: ExportRequest) -> None:
    contents = attempt.contents()
    model = MODELS.load(attempt.backends, attempt.graph, request.model)
    recommender = Recommender(model, contents.graph)
    side = side_number(contents.graph.kind, request.side)
    facts = request.model_dump(include={"model", "k", "format"}) | {
        "sides": [side, contents.graph.other_side(side)],
        "sensitive": attempt.params["sensitive"],
    }
    record = ExportRecord(
        id=new_id(),
        graph_id=contents.record.id,
        graph_revision=contents.record.revision,
        path=attempt.store(EXPORTS, _parts(recommender, side, request, attempt.progress), facts),
        facts=facts,
        **quota_columns(attempt),
    )
    with attempt.finishing() as (session, graph, job):
        session.add(record)
        record_event(session, graph, attempt.key_id, "exported", export=record.id)
        job.result = record.id


def _parts(
    recommender: Recommender, side: int, request: ExportRequest, progress: Progress
) -> Iterator[pa.RecordBatch]:
    everyone = np.flatnonzero(recommender.graph.sides[side].degrees)
    lists, _ = list_request(request, request, recommender, recommender.graph.other_side(side))
    done = 0
    for part in list_rows(recommender, side, everyone, lists, request.fields):
        done += len(part)
        progress("making lists", done / max(len(everyone) * request.k, 1))
        yield part
