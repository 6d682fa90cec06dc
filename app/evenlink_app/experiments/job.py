"""Analyse an experiment, and raise an alert for each harm that is new."""

import time
from collections.abc import Iterator

from sqlalchemy.orm import Session

from evenlink.compute import threads
from evenlink.experiments import (
    Analysis,
)
from evenlink_app.experiments.analysing import analysis_of
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind
from evenlink_app.records.alerts import Action, raise_alert
from evenlink_app.records.experiments import find_experiment
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentRecord
from evenlink_app.tables.graphs import GraphRecord

ANALYSE = "analyse"
"""The kind of job, and what stands for a key in a daily one's events."""


@job_kind(ANALYSE, dict[str, str])
def analyse_experiment(attempt: Attempt, request: dict[str, str]) -> None:
    id = request["id"]
    began = time.time()
    with attempt.backends.db.read() as session:
        experiment = find_experiment(session, attempt.graph, id)
    with threads.using():
        analysis = analysis_of(attempt, experiment)
    # A group whose last member was erased meanwhile is then taken out as the job finishes.
    attempt.hold_erasures()
    with attempt.finishing() as (session, locked, job):
        experiment = find_experiment(session, locked, id)
        # Its logs may have expired while they were read, and a later analysis may have ended first.
        if not experiment.expired and began > (experiment.analysed_at or 0):
            experiment.analysis = analysis.model_dump(mode="json")
            experiment.analysed_at = began
            _raise_alerts(session, locked, experiment, analysis, attempt.key_id)
        job.result = id


def _raise_alerts(
    session: Session, graph: GraphRecord, experiment: ExperimentRecord, analysis: Analysis, by: str
) -> None:
    for action, details in _harms(analysis):
        if details not in experiment.alerted:
            experiment.alerted = [*experiment.alerted, details]
            about = {"experiment": experiment.id, "surface": experiment.surface}
            raise_alert(session, graph, by, action, **about, **details)


def _harms(analysis: Analysis) -> Iterator[tuple[Action, Json]]:
    """An alert may name no group, so it names the attribute."""
    if analysis.sizes_are_off:
        yield "experiment_sizes_off", {}
    for name, arm in analysis.arms.items():
        if arm.verdict == "worse":
            yield "experiment_worse", {"arm": name, "attribute": None}
        for attribute, groups in (arm.groups or {}).items():
            if any(group.verdict == "worse" for group in groups.values()):
                yield "experiment_worse", {"arm": name, "attribute": attribute}
