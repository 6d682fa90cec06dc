"""Analyse an experiment, and raise an alert for each harm that is new."""

import math
import time
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy.orm import Session

from evenlink.audit import AuditOptions
from evenlink.compute import threads
from evenlink.errors import InvalidInput
from evenlink.experiments import (
    Analysis,
    AnalysisOptions,
    analyse,
    evenness_of,
    people_from,
    uptake_by_rank,
)
from evenlink.graph.live import LiveGraph
from evenlink_app.experiments.logs import MOST_PLACES, read_logs
from evenlink_app.experiments.outcomes import file_outcomes
from evenlink_app.experiments.uploaded import has_uploads, with_uploaded
from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.reading import read_impressions
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind
from evenlink_app.records.alerts import Action, raise_alert
from evenlink_app.records.experiments import find_experiment
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentRecord
from evenlink_app.tables.graphs import GraphRecord

ANALYSE = "analyse"
"""The kind of job, and what stands for a key in a daily one's events."""
_NO_EVENTS = (
    "None of these people has had an event since their first list. Send events as changes to "
    "the edges, with the same ids as ask for lists. Those of an upload count only with times."
)


@job_kind(ANALYSE, dict[str, str])
def analyse_experiment(attempt: Attempt, request: dict[str, str]) -> None:
    id = request["id"]
    began = time.time()
    graph = attempt.contents().graph
    with attempt.backends.db.read() as session:
        experiment = find_experiment(session, attempt.graph, id)
    file_outcomes(attempt.backends, attempt.graph)
    with threads.using():
        analysis = _analysis(attempt, graph, experiment)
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


def _analysis(attempt: Attempt, graph: LiveGraph, experiment: ExperimentRecord) -> Analysis:
    attempt.progress("reading lists and events", 0.1)
    where = attempt.backends, attempt.graph, experiment.id
    until = experiment.stopped_at or math.inf
    lists = read_logs(*where, "lists")
    events = read_logs(*where, "outcomes")
    with attempt.backends.db.read() as session:
        is_in_graph = has_uploads(session, experiment)
    if is_in_graph:
        events = with_uploaded(events, graph, experiment)
    lists = lists.filter(pc.less_equal(lists["time"], until))
    named = lists.filter(pc.not_equal(lists["node"], ANONYMOUS))
    outside = [number for number, arm in enumerate(experiment.arms) if arm["outside"]]

    attempt.progress("comparing the arms", 0.4)
    ids, people = people_from(named, events, until, trusts_requests=not outside)
    shares = {arm["name"]: arm["share"] for arm in experiment.arms}
    options = AnalysisOptions(**{n: experiment.settings[n] for n in AnalysisOptions.model_fields})
    analysis = analyse(people, shares, options, graph.sides[experiment.side].groups_of(ids))
    analysis.guests = len(lists) - len(named)
    if len(ids) and not people.events.any():
        analysis.warnings.append(_NO_EVENTS)

    attempt.progress("measuring each arm's lists", 0.7)
    own = read_logs(*where, "places")
    sent = _sent_places(attempt, experiment, own) if outside else own
    answers = events.filter(pc.is_in(events["request"], pc.unique(_requests(own, sent))))
    for number, (name, arm) in enumerate(analysis.arms.items()):
        if number in outside:
            theirs = pc.is_in(sent["node"], ids.filter(people.arms == number))
            places = sent.filter(theirs)
        else:
            places = own.filter(pc.equal(own["surface"], name)) if own else own
        if places:
            arm.uptake = uptake_by_rank(places, answers)
            try:
                arm.evenness = _evenness(graph, experiment, places)
            except InvalidInput as error:
                analysis.warnings.append(f"The evenness of {name} is unknown, since {error}.")
        elif number in outside and arm.people:
            analysis.warnings.append(
                f"The evenness of {name} is unknown: send its lists as impressions of this surface."
            )
    return analysis


def _requests(own: pa.Table, sent: pa.Table) -> pa.ChunkedArray:
    return pa.chunked_array([*own["request"].chunks, *sent["request"].chunks], pa.int64())


def _sent_places(attempt: Attempt, experiment: ExperimentRecord, own: pa.Table) -> pa.Table:
    """The impressions on its surface or on none, from the time that the other arms' places span."""
    since = pc.min(own["time"]).as_py() if len(own) >= MOST_PLACES else experiment.created_at
    rows = read_impressions(
        attempt.backends, attempt.graph, math.floor(since), experiment.stopped_at, experiment.side
    )
    if "surface" not in rows.column_names:
        return rows
    return rows.filter(pc.equal(rows["surface"], experiment.surface).fill_null(True))


def _evenness(graph: LiveGraph, experiment: ExperimentRecord, places: pa.Table) -> Json:
    if not graph.attribute_names:
        return {}
    shown = places.select([name for name in places.column_names if name != "surface"])
    return evenness_of(shown, graph, AuditOptions(side=graph.base.side_names[experiment.side]))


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
