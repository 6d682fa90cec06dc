"""Audit a model, another recommender's lists, or what was really shown."""

from collections.abc import Iterator

from evenlink.audit import Audit, LiveSetup
from evenlink.audit import audit as run_audit
from evenlink.audit.results import Remedy, SurfaceChange
from evenlink.compute import threads
from evenlink.graph.graph import Kind
from evenlink.model.method import parse_training
from evenlink.options import Scoring
from evenlink.progress import step_of
from evenlink.readers import ImpressionLog
from evenlink.serving import Ledger, Surface, SurfaceOptions
from evenlink_app.audits.files import AUDITS
from evenlink_app.audits.schemas import AuditRequest, AuditSummary
from evenlink_app.audits.standing import Standing, Subject, own_limits
from evenlink_app.impressions.reading import read_impressions
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import Keeps, job_kind
from evenlink_app.models.files import MODELS
from evenlink_app.records.contents import Contents
from evenlink_app.records.events import record_event
from evenlink_app.records.models import find_model, live_settings
from evenlink_app.records.policies import policy_in_force, stated_policy
from evenlink_app.records.surfaces import BUILT_IN, no_such_surface
from evenlink_app.serving.choosing import scoring_of_sides
from evenlink_app.tables.audits import AuditRecord
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord


def _keeping(request: Json, kind: Kind, keeps: Keeps) -> Json:
    last = int(kind == "bipartite")
    listing = last if request.get("side") == "item" else 0
    clean = dict(request)
    if lists := request.get("lists"):
        clean["lists"] = {
            node: [each for each in listed if keeps(last - listing, each)]
            for node, listed in lists.items()
            if keeps(listing, node)
        }
    if edges := request.get("test_edges"):
        clean["test_edges"] = [[u, v] for u, v in edges if keeps(0, u) and keeps(last, v)]
    return clean


@job_kind("audit", AuditRequest, _keeping)
def audit(attempt: Attempt, request: AuditRequest) -> None:
    record, _ = make_audit(attempt, request)
    with attempt.finishing() as (session, graph, job):
        session.add(record)
        model = record.facts["model"]
        record_event(session, graph, attempt.key_id, "audited", audit=record.id, model=model)
        job.result = record.id


def make_audit(attempt: Attempt, request: AuditRequest) -> tuple[AuditRecord, Audit]:
    """Run an audit and store its file. The caller adds the row when it finishes the job."""
    contents = attempt.contents()
    with attempt.backends.db.read() as session:
        standing = Standing(session, contents.record)
    surfaces = _surfaces(standing, contents)
    if request.surface in surfaces:
        request = request.on(surfaces[request.surface].options)
    elif request.surface and request.impressions is None:
        raise no_such_surface(request.surface)
    model = None
    live_setup = None
    with attempt.backends.db.read() as session:
        policy = policy_in_force(session, contents.record, contents.graph)
    sides = request.sides(policy, contents.graph.kind)
    subject = _subject(attempt, contents, request, standing, sides)
    about = Json(model=None, subject=subject, policy_changes=contents.record.policy_changes)
    about["own_limits"] = own_limits(request, policy)
    if request.judges_a_model:
        if not attempt.params.get("live_prices"):
            surfaces = {name: _with_trained_prices(each) for name, each in surfaces.items()}
        with attempt.backends.db.read() as session:
            row = find_model(session, attempt.graph, request.model)
        params = {key: value for key, value in row.params.items() if value is not None}
        params.pop("policy", None)
        about |= {"model": row.id, "params": params, "trained_at": row.graph_revision}
        model = MODELS.load(attempt.backends, attempt.graph, row.id)
    logs = []
    if (window := request.impressions) is not None:
        live_setup = _live_setup(attempt, contents.record, standing)
        span = window.since, window.until
        with threads.using():
            logs = [
                ImpressionLog(read_impressions(attempt.backends, contents.record, *span, side))
                for side in sides
            ]
    progress = step_of(attempt.progress, 0.05, 0.95)
    found = run_audit(
        model,
        contents.graph,
        request,
        impressions=logs[0] if logs else None,
        item_impressions=logs[1] if logs[1:] else None,
        policy=policy,
        surfaces=surfaces,
        live_setup=live_setup,
        progress=progress,
    )
    if subject == "live":
        about["served"] = standing.served_on([request.surface or BUILT_IN["lists"]])
    elif subject == "shown":
        about["served"] = standing.served_on(found.scope.own_surfaces.values())
    found.remedies = list(_reaching_their_surfaces(found, standing))
    record = AuditRecord(
        id=new_id(),
        graph_id=contents.record.id,
        graph_revision=contents.record.revision,
        path=attempt.store(AUDITS, found),
        facts=about | AuditSummary.facts(found),
    )
    return record, found


def _subject(
    attempt: Attempt,
    contents: Contents,
    request: AuditRequest,
    standing: Standing,
    sides: list[int],
) -> Subject:
    if not request.judges_a_model:
        return "given" if request.impressions is None else "shown"
    record = contents.record
    live = scoring_of_sides(Scoring(), live_settings(record.live_scoring)[0], contents.graph, sides)
    model = standing.model_on(request.surface or BUILT_IN["lists"])
    if request.model not in ("live", model) or _effect(request) != _effect(live):
        return "trial"
    if request.surface and request.surface not in _frozen(record) and not live.bias:
        moves_prices = standing.surfaces[request.surface].options.get("live_prices", True)
        return "live" if moves_prices == bool(attempt.params.get("live_prices")) else "trial"
    return "live"


def _effect(scoring: Scoring) -> tuple[float, bool, str | None]:
    """It is the same for two ways of saying one scoring, such as `blend=0` and no option."""
    return scoring.bias, scoring.prior == "parity", scoring.balance or None


def _frozen(graph: GraphRecord) -> list[str]:
    """The surfaces that the live settings keep at the prices of the training."""
    return [] if live_settings(graph.live_scoring)[1] else list(BUILT_IN.values())


def _live_setup(attempt: Attempt, graph: GraphRecord, standing: Standing) -> LiveSetup:
    with attempt.backends.db.read() as session:
        ids = {name: standing.model_on(name) for name in standing.surfaces}
        rows = {name: session.get(ModelRecord, id) for name, id in ids.items() if id}
    trainings = {name: parse_training(row.params) for name, row in rows.items() if row}
    return LiveSetup(trainings, live_settings(graph.live_scoring)[0], _frozen(graph))


def _reaching_their_surfaces(found: Audit, standing: Standing) -> Iterator[Remedy]:
    """A new live model is no cure for a surface that keeps to another, so a step follows it."""
    judged = found.scope.surface or BUILT_IN["lists"]
    for remedy in found.remedies:
        yield remedy
        name = found.scope.own_surfaces.get(remedy.surface or "", judged)
        if remedy.train and standing.surfaces[name].model:
            yield Remedy(
                attribute=remedy.attribute,
                measure=remedy.measure,
                surface=remedy.surface,
                surface_change=SurfaceChange(name=name, options={"model": "live"}),
                text="the surface keeps to its own model: once the new one is live, follow that.",
            )


def _surfaces(standing: Standing, contents: Contents) -> dict[str, Surface]:
    """With their stored prices."""
    policy = stated_policy(contents.record)
    return {
        name: Surface(
            contents.graph, SurfaceOptions(**row.options), Ledger(row.book), policy=policy
        )
        for name, row in standing.surfaces.items()
    }


def _with_trained_prices(surface: Surface) -> Surface:
    options = surface.options.model_copy(update={"live_prices": False})
    return Surface(surface.graph, options, surface.ledger, policy=surface.policy)
