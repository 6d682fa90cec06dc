"""What the graph routes give."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from evenlink.graph.graph import Kind, SideName
from evenlink.graph.properties import PropertyType, Value
from evenlink.options import Options
from evenlink.readers import Reading
from evenlink_app.schemas import OnSide, QueryId, example


class AttributeSummary(BaseModel):
    name: str
    side: SideName | None
    groups: dict[str, int] | None = Field(description="Null without the `sensitive` scope.")
    missing: int | None
    chances: bool = Field(
        False, description="Whether it has chances. `groups` then counts each node's likeliest."
    )


class PropertySummary(BaseModel):
    name: str
    side: SideName | None
    type: PropertyType


class UploadSummary(BaseModel):
    """The rows of an upload, and why some were dropped."""

    rows: int
    duplicates: int = Field(0, description="Rows of a pair or a node that another row has too.")
    repeats: int = Field(0, description="Events of an edge besides its first. They are kept.")
    self_loops: int = 0
    below_min_weight: int = Field(0, description="Those that do not weigh 0 are kept as seen.")
    incomplete: int = Field(0, description="Rows that `skip_incomplete` dropped.")
    erased: int = Field(0, description="Rows that name an erased node.")
    unmatched: int = Field(0, description="Attribute or catalogue rows of nodes with no edge yet.")
    side: SideName | None = Field(None, description="Whose attributes or catalogue the file is.")
    reading: Reading
    options: dict[str, Any] = Field(
        default_factory=dict,
        description="Of edges, the options that said what its columns mean, such as `weights`. "
        "Send them again with the next file.",
    )


class Replacing(BaseModel):
    """How the graph would differ from the present one."""

    nodes_kept: int
    nodes_added: int
    nodes_lost: int
    edges_kept: int
    edges_added: int
    edges_lost: int


GRAPH_EXAMPLE = {
    "name": "friends",
    "kind": "unipartite",
    "revision": 2,
    "nodes": 5,
    "sides": None,
    "edges": 6,
    "seen": 0,
    "has_times": False,
    "has_weights": False,
    "min_weight": None,
    "live_model": None,
    "attributes": [
        {"name": "gender", "side": None, "groups": {"f": 3, "m": 2}, "missing": 0, "chances": False}
    ],
    "properties": [{"name": "town", "side": None, "type": "text"}],
    "upload": {"rows": 7, "duplicates": 1, "reading": {"format": "csv", "header": True}},
    "created_at": "2027-01-04T09:30:00Z",
}


class GraphSummary(BaseModel):
    model_config = example(**GRAPH_EXAMPLE)
    name: str
    kind: Kind
    revision: int
    """Rises with each change to the edges, attributes or catalogue. `If-Match` takes it."""
    nodes: int
    """Those with an edge, on both sides."""
    sides: dict[SideName, int] | None
    """The same for each side of a bipartite graph."""
    edges: int
    seen: int
    """Pairs under `min_weight`. They are no edges, and are never listed."""
    has_times: bool
    has_weights: bool
    min_weight: float | None
    """That of the last upload of edges, which later changes follow too."""
    live_model: str | None
    attributes: list[AttributeSummary]
    properties: list[PropertySummary]
    """Those of the catalogues."""
    upload: UploadSummary
    """The last upload of edges."""
    attribute_upload: UploadSummary | None = None
    """In the answer to an upload of attributes."""
    catalog_upload: UploadSummary | None = None
    """In the answer to an upload of a catalogue."""
    replacing: Replacing | None = None
    """In the answer to a dry run of replacing the edges."""
    created_at: datetime


class PropertyValues(PropertySummary):
    nodes: int
    """Those that have a value."""
    values: list[Value] | None
    """The commonest 50, commonest first, of text, lists and booleans."""
    min: Value
    """This and `max` are of numbers and dates."""
    max: Value
    model_config = example(
        name="town", side=None, type="text", nodes=5, values=["Ayr"], min=None, max=None
    )


class CatalogSummary(BaseModel):
    model_config = example(side=None, nodes=5, without_edges=1, properties=[])
    side: SideName | None
    nodes: int
    """Those that have a value for some property."""
    without_edges: int
    properties: list[PropertyValues]


class MatchQuery(Options):
    property: str = Field(max_length=1000, examples=["town"])
    """One of text, such as a title."""
    text: str = Field(min_length=1, max_length=200, examples=["ayr"])
    """What its value must hold, in any letter case."""
    side: SideName | None = None
    """By default the items."""
    limit: int = Field(20, ge=1, le=1000)


class PropertyMatch(BaseModel):
    node: str
    value: str


class PropertyMatches(BaseModel):
    model_config = example(items=[{"node": "ana", "value": "Ayr"}])
    items: list[PropertyMatch]
    """Those with most edges first."""


class HistoryQuery(OnSide):
    node: QueryId
    k: int = Field(20, ge=0, le=1000)
    fields: str | None = None
    """The neighbours' properties to give, with commas between them. By default, all."""


class Pairing(BaseModel):
    """The other end of an edge or a seen pair."""

    node: str
    time: float | None = Field(description="The latest, in Unix seconds.")
    weight: float | None
    count: int
    """Its events: one for each distinct time."""


class PairEvents(Pairing):
    earlier_times: list[float]
    """Oldest first."""


class HistoryEntry(Pairing):
    properties: dict[str, Value]


class History(BaseModel):
    model_config = example(
        node="ana",
        side=None,
        properties={"town": "Ayr"},
        count=1,
        items=[
            {"node": "bo", "time": 1.8e9, "weight": None, "count": 1, "properties": {"town": "Rye"}}
        ],
    )
    node: str
    side: SideName | None
    properties: dict[str, Value]
    """The node's own."""
    count: int
    """All of its edges or, in a directed graph, those whom it follows."""
    followers: int | None = None
    """In a directed graph, how many follow it."""
    items: list[HistoryEntry]
    """The latest `k`, latest first."""
