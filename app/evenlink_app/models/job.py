"""Train a model, store it, and perhaps make it live."""

import time
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.audit import check_lists, judge
from evenlink.errors import Conflict
from evenlink.graph.live import LiveGraph
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.options import Scoring
from evenlink.progress import step_of
from evenlink.serving.index import Index
from evenlink.training import fit, under_policy
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind
from evenlink_app.models.files import MODELS
from evenlink_app.models.schemas import TrainRequest
from evenlink_app.records.alerts import raise_alert
from evenlink_app.records.events import record_event
from evenlink_app.records.models import live_settings, promote, remove_model
from evenlink_app.records.policies import live_training, stated_policy
from evenlink_app.records.surfaces import kept_models
from evenlink_app.serving.choosing import scoring_of_sides
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord


@job_kind("train", TrainRequest)
def train(attempt: Attempt, request: TrainRequest) -> None:
    start = time.monotonic()
    contents = attempt.contents()
    trained = 0.45 if request.gate else 0.9
    progress = step_of(attempt.progress, 0.05, trained)
    policy = stated_policy(contents.record)
    with attempt.backends.db.read() as session:
        live = live_training(session, contents.record)
    snapshot = contents.graph.snapshot()
    options = under_policy(request.options(), snapshot, policy, live)
    model = fit(snapshot, options, progress=progress)
    del snapshot
    judged_under = contents.record.live_scoring
    gate = None
    if request.gate:
        sides = (policy or Policy()).shown_sides(contents.graph.kind)
        scoring = scoring_of_sides(Scoring(), live_settings(judged_under)[0], contents.graph, sides)
        progress = step_of(attempt.progress, trained, 0.9, "gate: ")
        gate = judge(request.gate, contents.graph, model, scoring, progress, policy)

    attempt.progress("storing the model", 0.9)
    # Storing mostly waits for the disk, so the check runs meanwhile.
    with ThreadPoolExecutor(1) as beside:
        stored = beside.submit(attempt.store, MODELS, model)
        facts = _facts(model, contents.graph) | {"gate": gate and gate.model_dump()}
    record = ModelRecord(
        id=new_id(),
        graph_id=contents.record.id,
        graph_revision=contents.record.revision,
        path=stored.result(),
        params=model.options.model_dump(mode="json"),
        fair=model.options.is_fair,
        scheduled="keep" in attempt.params,
        facts=facts | {"seconds": round(time.monotonic() - start, 2)},
    )
    findings = [*model.missed_targets().values(), *(gate.findings if gate else ())]
    is_fit = not findings and (not gate or gate.passed)
    with attempt.finishing() as (session, graph, job):
        if is_fit and gate and graph.live_scoring != judged_under:
            raise Conflict("the live settings changed while the gate was judged: train again")
        promoted = is_fit and _is_wanted(session, graph, request, record)
        has_new_policy = graph.policy_changes != contents.record.policy_changes
        if promoted and has_new_policy:
            raise Conflict("the policy changed while the model was trained: train again")
        session.add(record)
        graph.version += 1
        record_event(session, graph, attempt.key_id, "trained", model=record.id, job=job.id)
        if promoted:
            promote(session, graph, attempt.key_id, record.id, graph.live_scoring)
        if not is_fit:
            details = {"job": job.id, "model": record.id, "findings": findings}
            raise_alert(session, graph, attempt.key_id, "gate_failed", **details)
        job.result = record.id
        job.outcome = {"promoted": promoted, "gate": facts["gate"], "findings": findings}
        retired = []
        if record.scheduled:
            graph.schedule_revision = 0 if has_new_policy else record.graph_revision
            retired = _retire(session, graph, attempt.key_id, attempt.params["keep"])
    attempt.backends.storage.discard(retired)


def _facts(model: Model, graph: LiveGraph) -> Json:
    """What its row keeps, so that a listing reads no file. It names no group."""
    agreements = (each.agreement for each in model.components if isinstance(each, Index))
    checks = check_lists(model, None if model.graph.attribute_names else graph.snapshot())
    facts = {
        "nodes": model.graph.node_count,
        "edges": model.graph.edge_count,
        "list_check": {name: each.model_dump() for name, each in checks.items()},
        "overrides": model.options.overrides(),
        "index_agreement": min(agreements, default=None),
    }
    return facts | (
        model.report.model_dump(include={"targets", "cost", "estimated"}) if model.report else {}
    )


def _is_wanted(
    session: Session, graph: GraphRecord, request: TrainRequest, record: ModelRecord
) -> bool:
    if request.promote is not None:
        return request.promote
    is_gated_schedule = record.scheduled and request.gate is not None
    return record.fair and (is_gated_schedule or _has_no_fair_choice(session, graph))


def _retire(session: Session, graph: GraphRecord, key_id: str, keep: int) -> list[str]:
    """Delete the schedule's older models, but none in use or last live. Gives their paths."""
    spared = {graph.live_model, *(each["model"] for each in graph.formerly_live[-1:])}
    spared.update(kept_models(session, graph))
    query = select(ModelRecord).filter_by(graph_id=graph.id, scheduled=True)
    older = session.scalars(query.order_by(ModelRecord.id.desc()).offset(keep))
    retired = [model for model in older if model.id not in spared]
    for model in retired:
        remove_model(session, graph, key_id, model)
    return [model.path for model in retired]


def _has_no_fair_choice(session: Session, graph: GraphRecord) -> bool:
    """Whether a new fair model would be the graph's first, or its only live one."""
    fair = select(ModelRecord.id).where(ModelRecord.graph_id == graph.id, ModelRecord.fair)
    return not graph.live_model or not session.scalar(fair.limit(1))
