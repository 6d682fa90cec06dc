"""The route that says which labels to get."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from evenlink.graph.graph import SideName
from evenlink.options import Options
from evenlink.serving.wanted import wanted_labels
from evenlink_app.http.access import Call, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.schemas import example
from evenlink_app.serving.choosing import choose

routes = router("Graphs", GRAPH)


class WantedQuery(Options):
    attribute: str = Field(min_length=1, max_length=1000, examples=["gender"])
    """Its name, or that of an intersection."""
    limit: int = Field(100, ge=1, le=100_000)
    side: SideName | None = None
    """By default the items if they have the attribute, and otherwise the users."""


class WantedLabel(BaseModel):
    node: str
    share: float = Field(description="Its share of the places, weighted by rank.")


class WantedLabels(BaseModel):
    model_config = example(items=[{"node": "ana", "share": 0.021}])
    items: list[WantedLabel]


@routes.get("/attributes/wanted", openapi_extra=needs("sensitive"))
def get_wanted_labels(
    call: Call, name: GraphName, query: Annotated[WantedQuery, Query()]
) -> WantedLabels:
    """The nodes without a certain label that the live model shows most, or with none that have
    most edges. Their labels would settle most."""
    surface = choose(call.replica, name, "live").surface
    wanted = wanted_labels(surface.live or surface.graph, **dict(query), policy=surface.policy)
    return WantedLabels(items=[WantedLabel(node=node, share=share) for node, share in wanted])
