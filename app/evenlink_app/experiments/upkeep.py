"""Analyse experiments daily, tend their files, and delete what has expired or is erased."""

import time
from contextlib import suppress
from itertools import accumulate
from typing import get_args

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.errors import Corrupt
from evenlink_app.experiments.files import LOGS, Holds
from evenlink_app.experiments.job import ANALYSE
from evenlink_app.experiments.logs import (
    MOST_PLACES,
    committing_logs,
    joined_logs,
    remove_logs,
    stored_logs,
)
from evenlink_app.experiments.outcomes import erase_from_outcomes, file_outcomes
from evenlink_app.experiments.running import DAY, stop
from evenlink_app.impressions.files import ROWS_IN_A_FILE
from evenlink_app.impressions.storing import FilesChanged
from evenlink_app.impressions.upkeep import MOST_AT_ONCE, SMALL, WORTH_MERGING
from evenlink_app.jobs.kinds import every
from evenlink_app.jobs.states import add_job
from evenlink_app.jobs.submitting import start_due
from evenlink_app.logs import log
from evenlink_app.records.bundles import Bundle
from evenlink_app.records.erased import Erased, being_erased
from evenlink_app.records.experiments import LATE_SECONDS
from evenlink_app.records.rows import erases_rows
from evenlink_app.records.writers import Overtaken, open_writer
from evenlink_app.surfaces.erasure_upkeep import without_pins
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentLogRecord, ExperimentRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord

_LONGEST_SECONDS = 366 * DAY
"""An experiment that was forgotten stops after this long, so that its people's data expires."""


@every(5, "starting experiments' analyses")
def start_analyses(backends: Backends) -> None:
    graphs = select(ExperimentRecord.graph_id).where(_is_due())
    start_due(backends, GraphRecord.id.in_(graphs), _start_analysis)


def _is_due() -> ColumnElement[bool]:
    return ExperimentRecord.due_at <= time.time()


def _start_analysis(session: Session, graph: GraphRecord) -> JobRecord | None:
    due = select(ExperimentRecord).filter_by(graph_id=graph.id).where(_is_due())
    if not (experiment := session.scalar(due.limit(1))):
        return None
    now = time.time()
    if not experiment.stopped_at and experiment.created_at + _LONGEST_SECONDS < now:
        stop(session, graph, ANALYSE, experiment, None)
    is_open = (experiment.stopped_at or now) + LATE_SECONDS > now
    experiment.due_at = now + DAY if is_open else None
    return add_job(session, graph, ANALYSE, ANALYSE, {"request": {"id": experiment.id}})


@every(5, "expiring experiments")
def expire_experiments(backends: Backends) -> None:
    is_over = ExperimentRecord.expires_at <= time.time()
    with backends.db.read() as session:
        over = session.scalars(select(ExperimentRecord).filter_by(expired=False).where(is_over))
        keys = [(each.graph_id, each.id) for each in over]
    for graph_id, id in keys:
        with backends.db.write() as session:
            graph = session.get(GraphRecord, graph_id, with_for_update=True)
            if not (graph and (experiment := session.get(ExperimentRecord, id))):
                continue
            paths = remove_logs(session, experiment)
            experiment.expired, experiment.due_at = True, None
            graph.version += 1
        backends.storage.discard(paths)


@every(30, "filing experiments' logs")
def tend_logs(backends: Backends) -> None:
    query = select(GraphRecord, ExperimentRecord).join(ExperimentRecord).filter_by(expired=False)
    with backends.db.read() as session:
        kept = session.execute(query).all()
    for graph, experiment in kept:
        file_outcomes(backends, graph)
        _drop_old_places(backends, graph, experiment)
        for holds in get_args(Holds):
            try:
                with suppress(FilesChanged, Overtaken, NotFound):
                    _merge(backends, graph, experiment, holds)
            except Corrupt as error:
                log("an experiment's logs cannot be merged", error)


def _drop_old_places(backends: Backends, graph: GraphRecord, experiment: ExperimentRecord) -> None:
    with backends.db.read() as session:
        files = stored_logs(session, experiment.id, "places")
    newer = accumulate((file.rows for file in files), initial=0)
    if old := [file.path for file, rows in zip(files, newer, strict=False) if rows >= MOST_PLACES]:
        with backends.db.write() as session:
            session.get(GraphRecord, graph.id, with_for_update=True)
            paths = _remove(session, old)
        backends.storage.discard(paths)


def _merge(
    backends: Backends, graph: GraphRecord, experiment: ExperimentRecord, holds: Holds
) -> None:
    with backends.db.read() as session:
        small = [file for file in stored_logs(session, experiment.id, holds) if file.rows < SMALL]
    if len(small) < WORTH_MERGING:
        return
    totals = accumulate(file.rows for file in small[:MOST_AT_ONCE])
    files = [file for file, total in zip(small, totals, strict=False) if total <= ROWS_IN_A_FILE]
    paths = [file.path for file in files]
    with open_writer(backends, graph) as writer:
        with backends.db.read() as session:
            erased = Erased(being_erased(session, graph))
        parts = [LOGS.read_without(backends.storage, Bundle.of(file), erased) for file in files]
        with committing_logs(writer, experiment, {holds: joined_logs(holds, parts)}) as session:
            if len(_remove(session, paths)) < len(paths):
                raise FilesChanged
    backends.storage.discard(paths)


def _remove(session: Session, paths: list[str]) -> list[str]:
    """Deletes the rows that still point to these files, and gives their paths."""
    query = delete(ExperimentLogRecord).where(ExperimentLogRecord.path.in_(paths))
    return list(session.scalars(query.returning(ExperimentLogRecord.path)))


@erases_rows
def erase_from_experiments(session: Session, graph: GraphRecord, erased: Erased) -> None:
    def unpinned(settings: Json) -> Json:
        return settings | {"options": without_pins(settings["options"], graph, erased)}

    erase_from_outcomes(session, graph, erased)
    for experiment in session.scalars(select(ExperimentRecord).filter_by(graph_id=graph.id)):
        experiment.arms = list(map(unpinned, experiment.arms))
        experiment.replaced = experiment.replaced and unpinned(experiment.replaced)
        if erased.groups and (analysis := experiment.analysis):
            arms = {name: _without_groups(arm, erased) for name, arm in analysis["arms"].items()}
            experiment.analysis = analysis | {"arms": arms}


def _without_groups(arm: Json, erased: Erased) -> Json:
    return arm | {"groups": erased.without_shares({"shares": arm["groups"]})["shares"]}
