"""Write everyone's lists, a part at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evenlink.graph.graph import Kind
from evenlink.options import Scoring
from evenlink.progress import Progress
from evenlink.serving import Recommender, Surface, SurfaceOptions
from evenlink.serving.bulk import NONE_MADE, list_rows
from evenlink.serving.exporting import with_fitted_prices
from evenlink_app.exports.files import EXPORTS
from evenlink_app.exports.quota import quota_columns
from evenlink_app.exports.schemas import ExportRequest
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import Keeps, job_kind
from evenlink_app.models.files import MODELS
from evenlink_app.records.events import record_event
from evenlink_app.records.policies import stated_policy
from evenlink_app.records.surfaces import BUILT_IN, find_surface
from evenlink_app.serving.choosing import resolve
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
    with attempt.backends.db.read() as session:
        stored = find_surface(session, attempt.graph, request.surface or BUILT_IN["lists"])
    options = SurfaceOptions.model_validate(stored.options)
    surface = Surface(recommender, options, policy=stated_policy(contents.record))
    side, lists, *_ = resolve(surface, request, Scoring())
    everyone = np.flatnonzero(contents.graph.sides[side].degrees)
    made = NONE_MADE
    if attempt.params.get("fits_prices"):
        attempt.progress("fitting prices", 0)
        lists, made = with_fitted_prices(surface, side, everyone, lists)
    parts = list_rows(recommender, side, everyone, lists, request.fields, made)
    parts = _with_progress(parts, len(everyone) * request.k, attempt.progress)
    facts = request.model_dump(include={"model", "surface", "k", "format"}) | {
        "sides": [side, contents.graph.other_side(side)],
        "sensitive": attempt.params["sensitive"],
    }
    record = ExportRecord(
        id=new_id(),
        graph_id=contents.record.id,
        graph_revision=contents.record.revision,
        path=attempt.store(EXPORTS, parts, facts),
        facts=facts,
        **quota_columns(attempt),
    )
    with attempt.finishing() as (session, graph, job):
        session.add(record)
        record_event(session, graph, attempt.key_id, "exported", export=record.id)
        job.result = record.id


def _with_progress(
    parts: Iterator[pa.RecordBatch], rows: int, progress: Progress
) -> Iterator[pa.RecordBatch]:
    done = 0
    for part in parts:
        done += len(part)
        progress("making lists", done / max(rows, 1))
        yield part
