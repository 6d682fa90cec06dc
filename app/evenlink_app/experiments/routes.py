"""Routes that start, analyse, stop and report experiments."""

import json
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial

from fastapi.responses import HTMLResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink.experiments import Analysis, render_analysis
from evenlink.graph.graph import side_number
from evenlink.serving import SurfaceOptions
from evenlink_app.backends import Backends
from evenlink_app.experiments import running
from evenlink_app.experiments.job import analyse_experiment
from evenlink_app.experiments.logs import remove_logs
from evenlink_app.experiments.recording import ARM_RECORDER, recording_arms
from evenlink_app.experiments.schemas import (
    Arm,
    Experiment,
    ExperimentRequest,
    ExperimentSummary,
    Stop,
)
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import REPORT, Page, Paging, page, report_response
from evenlink_app.jobs.schemas import Job
from evenlink_app.jobs.submitting import submit
from evenlink_app.records.events import record_event
from evenlink_app.records.experiments import find_experiment
from evenlink_app.records.graphs import find_graph, kind_of
from evenlink_app.records.surfaces import find_surface
from evenlink_app.replica import Replica
from evenlink_app.surfaces.checking import check_settings, require_present
from evenlink_app.surfaces.sharing import share_all
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentRecord
from evenlink_app.tables.surfaces import SurfaceRecord

routes = router("Experiments", GRAPH)


def background(_: Backends, replica: Replica) -> AbstractContextManager[None]:
    return recording_arms(replica)


@routes.post("/experiments", status_code=201, openapi_extra=needs("write", values=300_000))
def start_experiment(call: Call, name: GraphName, body: ExperimentRequest) -> Experiment:
    """From now on, each person's lists on the surface are those of their arm.

    An arm needs `sensitive` if promoting its model or giving a surface its options would.
    """
    with call.backends.db.read() as session:
        surface = find_surface(session, find_graph(session, name), body.surface)
    arms = list(map(partial(_stored_arm, surface), body.arms, body.shares))
    for arm in arms:
        if not arm["outside"]:
            _check_stored(call, name, surface, arm)
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        for arm, asked in zip(arms, body.arms, strict=True):
            require_present(session, graph, asked, arm["model"])
        experiment = ExperimentRecord(
            graph_id=graph.id,
            surface=body.surface,
            side=side_number(kind_of(graph), surface.options.get("side")),
            settings=body.model_dump(exclude={"surface", "arms"}),
            arms=arms,
        )
        running.start(session, graph, call.key.id, experiment)
    return _changed(call, name, experiment.id)


@routes.get("/experiments", openapi_extra=needs("read"))
def list_experiments(call: Call, name: GraphName, paging: Paging) -> Page[ExperimentSummary]:
    show = partial(ExperimentSummary.of, key=call.key)
    with call.backends.db.read() as session:
        query = select(ExperimentRecord).filter_by(graph_id=find_graph(session, name).id)
        return page(session, query, ExperimentRecord.id, paging, show)


@routes.get("/experiments/{id}", openapi_extra=needs("read"))
def get_experiment(call: Call, name: GraphName, id: str) -> Experiment:
    with call.backends.db.read() as session:
        return Experiment.with_analysis(_find(session, name, id), call.key)


@routes.delete("/experiments/{id}", status_code=204, openapi_extra=needs("write"))
def delete_experiment(call: Call, name: GraphName, id: str) -> None:
    """One that has stopped, with its analysis and all that names its people."""
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        experiment = find_experiment(session, graph, id)
        if not experiment.stopped_at:
            raise Conflict("this experiment is running: stop it before you delete it")
        paths = remove_logs(session, experiment)
        session.delete(experiment)
        graph.version += 1
        record_event(session, graph, call.key.id, "deleted_experiment", experiment=id)
    call.backends.storage.discard(paths)


@routes.post("/experiments/{id}/analyses", status_code=202, openapi_extra=needs("write"))
def start_analysis(call: Call, name: GraphName, id: str) -> Job:
    """One also runs daily. When the job has succeeded, the experiment has the new `analysis`."""

    def check(session: Session) -> None:
        if _find(session, name, id).expired:
            raise Conflict("who was in which arm has expired: its last analysis is all there is")

    ARM_RECORDER.store(call.replica)
    return submit(call.backends, call.key, name, analyse_experiment, {"id": id}, check=check)


@routes.post("/experiments/{id}/stop", openapi_extra=needs("write"))
def stop_experiment(call: Call, name: GraphName, id: str, body: Stop | None = None) -> Experiment:
    """Shipping an arm needs `sensitive` if starting it did."""
    if ship := body.ship if body else None:
        with call.backends.db.read() as session:
            experiment = _find(session, name, id)
            surface = find_surface(session, find_graph(session, name), experiment.surface)
        _check_stored(call, name, surface, running.arm_to_ship(experiment, ship))
    share_all(call.backends, call.replica)
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        running.stop(session, graph, call.key.id, find_experiment(session, graph, id), ship)
    stopped = _changed(call, name, id)
    # The surface's row now has the arms' counts, and the shipped arm's prices.
    share_all(call.backends, call.replica)
    return stopped


@routes.post("/experiments/{id}/rollback", openapi_extra=needs("write"))
def roll_back_experiment(call: Call, name: GraphName, id: str) -> Experiment:
    """The surface gets back the settings that the shipped arm replaced, unless it has changed."""
    with call.backends.db.read() as session:
        experiment = _find(session, name, id)
        surface = find_surface(session, find_graph(session, name), experiment.surface)
    _check_stored(call, name, surface, running.replaced_by(experiment))
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        running.roll_back(session, graph, call.key.id, find_experiment(session, graph, id))
    return _changed(call, name, id)


@routes.get(
    "/experiments/{id}/report",
    response_class=HTMLResponse,
    responses=REPORT,
    openapi_extra=needs("sensitive"),
)
def get_experiment_report(call: Call, name: GraphName, id: str) -> HTMLResponse:
    """The latest analysis, as one page that needs nothing else, and prints."""
    with call.backends.db.read() as session:
        record = _find(session, name, id)
        stored = record.analysis
    if not (stored and record.analysed_at):
        raise Conflict(f"it has no analysis yet: start one with POST …/experiments/{id}/analyses")
    ended = f" until {_moment(record.stopped_at)}" if record.stopped_at else ""
    provenance = {
        "Surface": f"{record.surface}, of the graph {name}",
        "Analysed": _moment(record.analysed_at),
        "Experiment": f"{id}, from {_moment(record.created_at)}{ended}",
    }
    provenance |= {f"Arm {arm['name']}": _described(arm) for arm in record.arms}
    return report_response(render_analysis(Analysis.model_validate(stored), provenance))


def _find(session: Session, name: str, id: str) -> ExperimentRecord:
    return find_experiment(session, find_graph(session, name), id)


def _changed(call: Caller, name: str, id: str) -> Experiment:
    """It makes sure that this process's next list follows the change."""
    call.replica.refresh(name)
    return get_experiment(call, name, id)


def _stored_arm(surface: SurfaceRecord, arm: Arm, share: float) -> Json:
    follows_live = arm.outside or arm.model == "live"
    model = None if follows_live else arm.model or surface.model
    about = {"name": arm.name, "share": share, "outside": arm.outside}
    return about | {"model": model, "options": arm.changes}


def _check_stored(call: Caller, name: str, surface: SurfaceRecord, settings: Json) -> None:
    """Refuses a `model` and `options` that this key could not give the surface, or that fail."""
    options = SurfaceOptions(**{"side": surface.options.get("side")} | settings["options"])
    check_settings(call, name, options, settings["model"])


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%d %B %Y, %H:%M} UTC"


def _described(arm: Json) -> str:
    served = f"the model {arm['model']}" if arm["model"] else "the live model"
    options = (f"{name}={json.dumps(value)}" for name, value in arm["options"].items())
    parts = ["an outside recommender"] if arm["outside"] else [served, *options]
    return " · ".join([f"{arm['share']:.1%} of the people", *parts])
