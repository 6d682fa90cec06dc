"""Work out an experiment's analysis from its logs."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evenlink.audit import AuditOptions, Evenness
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
from evenlink.experiments.results import RankUptake
from evenlink.graph.intersections import attribute_among
from evenlink.graph.live import LiveGraph
from evenlink.model.policy import Policy
from evenlink_app.experiments.logs import MOST_PLACES, read_logs
from evenlink_app.experiments.outcomes import file_outcomes
from evenlink_app.experiments.uploaded import has_uploads, with_uploaded
from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.reading import read_impressions
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.records.policies import policy_in_force
from evenlink_app.tables.experiments import ExperimentRecord

_NO_EVENTS = (
    "None of these people has had an event since their first list. Send events as changes to "
    "the edges, with the same ids as ask for lists. Those of an upload count only with times."
)


class _Measured(NamedTuple):
    uptake: list[RankUptake]
    evenness: dict[str, Evenness] | None
    warning: str | None = None


def analysis_of(attempt: Attempt, experiment: ExperimentRecord) -> Analysis:
    graph = attempt.contents().graph
    attempt.progress("reading lists and events", 0.1)
    until = experiment.stopped_at or math.inf
    lists = read_logs(attempt.backends, attempt.graph, experiment.id, "lists")
    lists = lists.filter(pc.less_equal(lists["time"], until))
    named = lists.filter(pc.not_equal(lists["node"], ANONYMOUS))
    events = _events(attempt, experiment)
    has_outside = any(arm["outside"] for arm in experiment.arms)
    ids, people = people_from(named, events, until, trusts_requests=not has_outside)

    attempt.progress("comparing the arms", 0.5)
    own = read_logs(attempt.backends, attempt.graph, experiment.id, "places")
    sent = _sent_places(attempt, experiment, own) if has_outside else own
    with attempt.backends.db.read() as session:
        policy = policy_in_force(session, attempt.contents().record, graph)
    measured_in = partial(_measured, graph, policy, experiment.side, events)

    def compare() -> Analysis:
        shares = {arm["name"]: arm["share"] for arm in experiment.arms}
        options = {name: experiment.settings[name] for name in AnalysisOptions.model_fields}
        attributes = graph.sides[experiment.side].groups_of(ids)
        found = {name: attribute_among(attributes, name) for name in policy.covered(attributes)}
        groups = {name: each for name, each in found.items() if each}
        return analyse(people, shares, AnalysisOptions(**options), groups)

    def measure(number: int) -> _Measured:
        arm = experiment.arms[number]
        if not arm["outside"]:
            places = own.filter(pc.equal(own["surface"], arm["name"])) if own else own
            return measured_in(places)
        places = sent.filter(pc.is_in(sent["node"], ids.filter(people.arms == number)))
        if not places and (people.arms == number).any():
            return _Measured([], None, "its lists were not sent: send them as impressions")
        return measured_in(places)

    steps: list[Callable[[], Any]] = [compare]
    steps += [partial(measure, number) for number in range(len(experiment.arms))]
    done = threads.each_of(lambda step: step(), steps)
    analysis: Analysis = done[0]
    measured: list[_Measured] = done[1:]
    analysis.guests = len(lists) - len(named)
    if len(ids) and not people.events.any():
        analysis.warnings.append(_NO_EVENTS)
    for (name, arm), found in zip(analysis.arms.items(), measured, strict=True):
        arm.uptake, arm.evenness = found.uptake, found.evenness
        if found.warning:
            analysis.warnings.append(f"The evenness of “{name}” is unknown, since {found.warning}.")
    return analysis


def _events(attempt: Attempt, experiment: ExperimentRecord) -> pa.Table:
    file_outcomes(attempt.backends, attempt.graph)
    sent = read_logs(attempt.backends, attempt.graph, experiment.id, "outcomes")
    with attempt.backends.db.read() as session:
        is_partial = has_uploads(session, experiment)
    return with_uploaded(sent, attempt.contents().graph, experiment) if is_partial else sent


def _sent_places(attempt: Attempt, experiment: ExperimentRecord, own: pa.Table) -> pa.Table:
    """The impressions on its surface or on none, from the time that the other arms' places span."""
    since = pc.min(own["time"]).as_py() if len(own) >= MOST_PLACES else experiment.created_at
    rows = read_impressions(
        attempt.backends, attempt.graph, math.floor(since), experiment.stopped_at, experiment.side
    )
    if "surface" not in rows.column_names:
        return rows
    return rows.filter(pc.equal(rows["surface"], experiment.surface).fill_null(True))


def _measured(
    graph: LiveGraph, policy: Policy, side: int, events: pa.Table, places: pa.Table
) -> _Measured:
    if not places:
        return _Measured([], None)
    uptake = uptake_by_rank(places, events)
    if not policy.covered(graph.attribute_names):
        return _Measured(uptake, {})
    shown = places.select([name for name in places.column_names if name != "surface"])
    options = AuditOptions(side=graph.base.side_names[side])
    try:
        return _Measured(uptake, evenness_of(shown, graph, options, policy))
    except InvalidInput:
        # Its message may name a group, and any key that can read sees a warning.
        return _Measured(uptake, None, "an audit of its lists was refused: audit the surface")
