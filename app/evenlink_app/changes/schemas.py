"""What the routes for small changes take and give."""

from typing import Annotated, Any

from pydantic import BaseModel, Discriminator, Field, PlainValidator, Tag

from evenlink.graph.graph import SideName
from evenlink.graph.ids import NodeId
from evenlink.options import Options
from evenlink.readers import parse_time
from evenlink_app.graphs.edge_rows import MOST_TIMES_IN_A_ROW
from evenlink_app.graphs.schemas import GRAPH_EXAMPLE, GraphSummary
from evenlink_app.http.schemas import PageQuery
from evenlink_app.schemas import MAX_PAIRS, Nodes, OnSide, Pairs, example

# Not strict, since `_shape` has by then turned the JSON into a list.
Pair = Annotated[tuple[NodeId, NodeId], Field(strict=False)]
Text = Annotated[str, Field(max_length=20_000)]
Scalar = Text | bool | int | float


def _event_time(value: Any) -> float:
    """An integer is kept as it is, since only the graph can tell a counter from 20240315."""
    seconds = parse_time(value, "counter" if type(value) is int else None)
    return value if type(value) is int else seconds


EventTime = Annotated[float, PlainValidator(_event_time, json_schema_input_type=str | float)]


class EdgeEvent(Options):
    source: NodeId
    target: NodeId
    time: EventTime | None = None
    """Unix seconds or milliseconds, or ISO 8601. In a graph with times, by default now."""
    weight: float | None = Field(None, ge=-1e30, le=1e30)
    type: Text | None = None
    """In place of `weight`: one of the types in the `weights` of the last upload."""
    request: NodeId | None = None
    """The `request` of the list that it answers. An experiment then gives uptake by rank."""
    earlier_times: list[EventTime] | None = Field(None, max_length=MOST_TIMES_IN_A_ROW)
    """Further events of the pair, so that a row of a download can be sent as it is."""
    count: int | None = None
    """Taken for the same reason, with `earlier_times`. Only times make events."""


def _shape(entry: Any) -> str:
    return "<event>" if isinstance(entry, dict | EdgeEvent) else "<pair>"


PairOrEvent = Annotated[
    Annotated[Pair, Tag("<pair>")] | Annotated[EdgeEvent, Tag("<event>")], Discriminator(_shape)
]


class PairChanges(Options):
    model_config = example(add=[["ana", "eli"]], remove=[])
    add: Pairs = Field(default_factory=list)
    remove: Pairs = Field(default_factory=list)


class EdgeChanges(Options):
    model_config = example(add=[["ana", "eli"], {"source": "bo", "target": "eli"}], remove=[])
    add: list[PairOrEvent] = Field(default_factory=list, max_length=MAX_PAIRS, fail_fast=True)
    remove: Pairs = Field(default_factory=list)
    """Edges or seen pairs."""


class NodeChanges(OnSide):
    model_config = example(add=["eli"], remove=[])
    add: Nodes = Field(default_factory=list)
    remove: Nodes = Field(default_factory=list)


class LabelChanges(OnSide):
    model_config = example(nodes={"ana": {"gender": "f"}})
    nodes: dict[str, dict[str, str | bool | int | float | None]] = Field(max_length=MAX_PAIRS)
    """Null is missing. The upload's `bins`, `merge` and `missing` apply."""


class CatalogChanges(Options):
    model_config = example(nodes={"ana": {"town": "Ayr", "sports": ["golf"]}, "bo": None})
    side: SideName | None = None
    """In a bipartite graph. By default `item`."""
    nodes: dict[str, dict[str, Scalar | list[Scalar] | None] | None] = Field(max_length=MAX_PAIRS)
    """Null removes a value, or a node. A new property takes its type from its first values."""


class Tally(BaseModel):
    """What became of each distinct pair, node or value of the request."""

    model_config = example(added=1, updated=0, seen=0, removed=0, unchanged=0, erased=0)
    added: int = 0
    updated: int = 0
    """Edges that got another event or weight."""
    seen: int = 0
    """Pairs under `min_weight`."""
    removed: int = 0
    unchanged: int = 0
    """Already so, or a node paired with itself."""
    erased: int = 0
    """Dropped, since they name an erased node."""


class ChangedGraph(GraphSummary):
    model_config = example(**GRAPH_EXAMPLE, change={"added": 1})
    change: Tally


class Hidden(BaseModel):
    model_config = example(node="eli", side=None)
    node: str
    side: SideName | None


class HiddenQuery(PageQuery):
    side: SideName | None = None
    """By default, both."""


class Block(BaseModel):
    model_config = example(source="ana", target="eli")
    source: str
    target: str
