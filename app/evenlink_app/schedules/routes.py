"""Routes for the retraining schedule. Workers start what is due."""

import time

from sqlalchemy import select

from evenlink.errors import NotFound
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.models.schemas import shown_to
from evenlink_app.models.training import check_training
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.keys import Key
from evenlink_app.schedules.schemas import Schedule, ScheduleState
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord

routes = router("Models", GRAPH)


@routes.put("/schedule", openapi_extra=needs("write"))
def set_schedule(call: Call, name: GraphName, body: Schedule) -> ScheduleState:
    """From now on, retrain at this interval if the edges or attributes have changed.

    A fair model that passes its `gate` goes live, unless `promote` is false. Revoking the key that
    set the schedule ends it.
    """
    check_training(call.replica, call.key, name, body.model)
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        last_job = (graph.schedule or {}).get("last_job")
        graph.schedule = body.model_dump(mode="json") | {"key": call.key.id, "last_job": last_job}
        graph.schedule_due = time.time() + body.every_seconds
        # The schedule trains only once the graph is newer than its live model.
        live = select(ModelRecord.graph_revision).where(ModelRecord.id == graph.live_model)
        graph.schedule_revision = session.scalar(live) or 0
        record_event(session, graph, call.key.id, "set_schedule", every_seconds=body.every_seconds)
    return _state(graph, call.key)


@routes.get("/schedule", openapi_extra=needs("read"))
def get_schedule(call: Call, name: GraphName) -> ScheduleState:
    with call.backends.db.read() as session:
        return _state(find_graph(session, name), call.key)


@routes.delete("/schedule", status_code=204, openapi_extra=needs("write"))
def delete_schedule(call: Call, name: GraphName) -> None:
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        if graph.schedule:
            graph.schedule = graph.schedule_due = None
            record_event(session, graph, call.key.id, "deleted_schedule")


def _state(graph: GraphRecord, key: Key) -> ScheduleState:
    if not graph.schedule:
        raise NotFound("the graph has no schedule: set one with PUT")
    fields = {name: value for name, value in graph.schedule.items() if name != "key"}
    fields["model"] = shown_to(key, fields["model"])
    return ScheduleState.model_validate(fields | {"due_at": graph.schedule_due})
