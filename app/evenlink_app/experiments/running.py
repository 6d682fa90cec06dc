"""Start and stop an experiment, ship an arm, and take that back. Lock the graph's row first.

While it runs, each arm that evenlink serves has a surface's row of its own, which no request can
name. So its prices, caps and pins are shared, kept and erased as any surface's are.
"""

import secrets
import time

from sqlalchemy.orm import Session

from evenlink.errors import Conflict, InvalidInput
from evenlink_app.records.events import record_event
from evenlink_app.records.experiments import require_no_experiment
from evenlink_app.records.surfaces import blank_surface, find_surface, surface_of_arm
from evenlink_app.surfaces.alarms import sound_alarms
from evenlink_app.surfaces.cap_upkeep import expire
from evenlink_app.tables.base import Json, new_id
from evenlink_app.tables.experiments import ExperimentRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord
from evenlink_app.tables.surfaces import SurfaceRecord

DAY = 86_400
_LAST_LISTS_SECONDS = 15
"""By this long after a stop, every API process has stored its last lists."""


def start(session: Session, graph: GraphRecord, by: str, experiment: ExperimentRecord) -> None:
    require_no_experiment(session, graph, experiment.surface)
    surface = find_surface(session, graph, experiment.surface)
    for arm in experiment.arms:
        if not arm["outside"]:
            row = blank_surface(graph, surface_of_arm(surface.name, arm["name"]), new_id())
            row.model, row.options = arm["model"], surface.options | arm["options"]
            session.add(row)
    experiment.id = new_id()
    experiment.key = secrets.token_hex(16)
    experiment.due_at = time.time() + DAY
    session.add(experiment)
    graph.version += 1
    record_event(session, graph, by, "started_experiment", **_about(experiment))


def stop(
    session: Session, graph: GraphRecord, by: str, experiment: ExperimentRecord, ship: str | None
) -> None:
    """The surface takes the settings and the prices of the arm to `ship`, if there is one."""
    if experiment.stopped_at:
        raise Conflict("this experiment has stopped: change its surface with PUT …/surfaces/NAME")
    surface = find_surface(session, graph, experiment.surface)
    lists = surface.lists
    for arm in experiment.arms:
        if arm["outside"]:
            continue
        row = session.get_one(SurfaceRecord, (graph.id, surface_of_arm(surface.name, arm["name"])))
        lists += row.lists
        if arm["name"] == ship:
            experiment.shipped = ship
            experiment.replaced = _settings(surface)
            # The live model is followed and not kept, so that later promotions reach the surface.
            surface.model = None if row.model == graph.live_model else row.model
            surface.options, surface.book = row.options, row.book
            experiment.replaced |= {"shipped_model": surface.model}
        row.options = {}
        expire(session, row)
        sound_alarms(session, graph, row, targets={})
        session.delete(row)
    surface.lists = lists
    surface.book = (surface.book or {"accounts": []}) | {"lists": lists}
    session.add(surface)
    expire(session, surface)
    experiment.key = None
    experiment.stopped_at = time.time()
    experiment.expires_at = experiment.stopped_at + experiment.settings["keep_seconds"]
    experiment.due_at = experiment.stopped_at + _LAST_LISTS_SECONDS
    graph.version += 1
    record_event(session, graph, by, "stopped_experiment", **_about(experiment), shipped=ship)


def roll_back(session: Session, graph: GraphRecord, by: str, experiment: ExperimentRecord) -> None:
    """The surface gets back the settings that the shipped arm replaced."""
    before = replaced_by(experiment)
    require_no_experiment(session, graph, experiment.surface)
    surface = find_surface(session, graph, experiment.surface)
    options = before["options"] | arm_to_ship(experiment, experiment.shipped)["options"]
    if _settings(surface) != {"model": before["shipped_model"], "options": options}:
        raise Conflict(
            "the surface has changed since this arm was shipped: set it with PUT …/surfaces/NAME"
        )
    if before["model"] and not session.get(ModelRecord, before["model"]):
        raise Conflict("the surface's former model was deleted: set it with PUT …/surfaces/NAME")
    surface.model, surface.options = before["model"], before["options"]
    expire(session, surface)
    experiment.replaced = None
    graph.version += 1
    record_event(session, graph, by, "rolled_back_experiment", **_about(experiment))


def arm_to_ship(experiment: ExperimentRecord, name: str | None) -> Json:
    arms = {arm["name"]: arm for arm in experiment.arms}
    if name not in arms:
        raise InvalidInput(f"there is no such arm: it has {', '.join(arms)}", "ship")
    if arms[name]["outside"]:
        raise InvalidInput(
            "an outside arm has no settings to ship: stop without `ship`, and show your own lists",
            "ship",
        )
    return arms[name]


def replaced_by(experiment: ExperimentRecord) -> Json:
    if not experiment.replaced:
        raise Conflict("this experiment has shipped no arm, or has been rolled back")
    return experiment.replaced


def _settings(surface: SurfaceRecord) -> Json:
    return {"model": surface.model, "options": surface.options}


def _about(experiment: ExperimentRecord) -> Json:
    return {"experiment": experiment.id, "surface": experiment.surface}
