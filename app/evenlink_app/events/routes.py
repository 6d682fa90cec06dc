"""Routes that read the record of events."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select

from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.http.schemas import Page, Paging, page
from evenlink_app.records.graphs import find_graph
from evenlink_app.schemas import example
from evenlink_app.tables.events import EventRecord
from evenlink_app.tables.graphs import GraphRecord

routes = router("Keys")


class Event(BaseModel):
    model_config = example(
        id="6463f1a2b3c4d5f5e5d5c5b",
        at="2027-01-04T09:30:00Z",
        key="admin",
        graph="friends",
        action="promoted",
        details={"model": "6463f1a2b3c4d9e8f7a6b5c"},
    )
    id: str
    at: datetime
    key: str
    """The id of the key that did it, or that asked for the job or schedule that did."""
    graph: str | None
    action: str
    details: dict[str, Any]


def _shown(record: EventRecord) -> Event:
    return Event.model_validate(record, from_attributes=True)


@routes.get(f"{GRAPH}/events", openapi_extra=needs("admin"))
def list_graph_events(call: Call, name: GraphName, paging: Paging) -> Page[Event]:
    with call.backends.db.read() as session:
        query = select(EventRecord).where(EventRecord.graph_id == find_graph(session, name).id)
        return page(session, query, EventRecord.id, paging, _shown)


@routes.get("/v1/events", openapi_extra=needs("admin"))
def list_events(call: Call, paging: Paging) -> Page[Event]:
    """For a key to all graphs, with those of keys and of graphs that were deleted."""
    query = select(EventRecord)
    if call.key.graphs is not None:
        # By id, since an earlier graph of the same name is not the key's.
        own = select(GraphRecord.id).where(GraphRecord.name.in_(call.key.graphs))
        query = query.where(EventRecord.graph_id.in_(own))
    with call.backends.db.read() as session:
        return page(session, query, EventRecord.id, paging, _shown)
