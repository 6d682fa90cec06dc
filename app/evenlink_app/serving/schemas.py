"""What the serving routes take and give."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, Json, model_validator

from evenlink.errors import TooLarge
from evenlink.graph.filters import Filter
from evenlink.graph.graph import SideName
from evenlink.graph.ids import NodeId
from evenlink.options import Options, Scoring
from evenlink.serving.popularity import Fallback
from evenlink.serving.reasons import MOST_REASONS
from evenlink.serving.source import SourceName
from evenlink_app.schemas import NAME, Nodes, Pairs, QueryId, example

_MOST_VALUES = 5_000_000
"""An answer is held in memory whole, and this many come to about 100 MB."""


def _split(names: Any) -> Any:
    return [name.strip() for name in names.split(",") if name] if isinstance(names, str) else names


Fields = Annotated[
    list[str],
    BeforeValidator(_split, json_schema_input_type=list[str] | str),
    Field(max_length=100),
]
ListLength = Annotated[int, Field(ge=1, le=1000)]
ModelId = Annotated[str, Field(pattern=NAME, description="A model's id, or `live`.")]


class Choice(Scoring):
    """The scoring options. Those left out are the live ones; an empty `balance` turns it off."""

    model: ModelId = "live"

    @property
    def overrides_live(self) -> bool:
        return self.model != "live" or (self.prior, self.blend, self.balance) != (None,) * 3


class ListRange(Options):
    side: SideName | None = None
    """Whose lists, in a bipartite graph. By default `user`."""
    k: ListLength = 10
    offset: int = Field(0, ge=0, le=10_000)


class ByProperties(Options):
    """What a list does with the catalogue."""

    filter: Filter | None = None
    """Conditions on properties that every entry must meet. In a query it is JSON text."""
    fields: Fields = Field(default_factory=list)
    """Properties to give with each entry. In a query they are separated by commas."""
    diversify: str | None = None
    """A property, such as an author, of whose values none may fill over `max_per_value` places."""
    max_per_value: ListLength = 1


class ListOptions(Choice, ListRange, ByProperties):
    exact: bool = False
    """Scan every node, even if the model has an index."""


class Extras(Options):
    fallback: Fallback | None = None
    """What an unknown node gets. Without times, `trending` is `popularity`."""
    because: bool = False
    """Give each entry up to three of the node's own neighbours that did most for it."""


class ByIds(Options):
    candidates: Nodes | None = None
    """List none but these."""
    exclude: Nodes = Field(default_factory=list)


class ListQuery(ListOptions, Extras):
    node: QueryId


class ListsRequest(ListOptions, Extras, ByIds):
    model_config = example(nodes=["ana", "bo"], k=5)
    nodes: list[NodeId] | None = Field(None, max_length=1000)
    history: Nodes | None = None
    """The neighbours of someone who is not in the graph, oldest first."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.nodes is None) == (self.history is None):
            raise ValueError("give either `nodes` or `history`")
        if len(self.nodes or ()) * self.values_per_list > _MOST_VALUES:
            raise TooLarge(
                f"the answer would hold over {_MOST_VALUES:,} ids and properties: ask for fewer "
                "`nodes` at once, or start an export"
            )
        return self

    @property
    def values_per_list(self) -> int:
        """How many ids and properties one list can hold."""
        return self.k * (1 + len(self.fields)) * (1 + MOST_REASONS * self.because)


class ScoresRequest(Choice):
    model_config = example(pairs=[["ana", "eli"]])
    pairs: Pairs
    explain: bool = False

    @model_validator(mode="after")
    def _no_balance(self) -> Self:
        if self.balance is not None:
            raise ValueError("`balance` reorders lists and changes no score: leave it out")
        return self


class SimilarOptions(ListRange, ByProperties):
    model: ModelId = "live"
    balance: str | None = None
    """An attribute whose groups each get their share. The live `balance` does not apply."""


class SimilarQuery(SimilarOptions):
    node: QueryId
    candidates: Json[Nodes] | None = None
    """List none but these, given as a JSON array."""
    exclude: Json[Nodes] | None = None


class SimilarRequest(SimilarOptions, ByIds):
    model_config = example(node="ana", exclude=["bo"])
    node: NodeId


class Neighbour(BaseModel):
    node: str
    properties: dict[str, Any] | None = None
    """With `fields`."""


class Entry(Neighbour):
    score: float
    because: list[Neighbour] | None = None
    """With `because`, strongest first. It is empty if no path leads to the entry."""


class Result(BaseModel):
    node: str | None
    source: SourceName
    items: list[Entry]


class Scored(BaseModel):
    model: str
    prior: Literal["oblivious", "biased", "parity", "blend"]
    blend: float | None


_SCORED = {"model": "6463f1a2b3c4d9e8f7a6b5c", "prior": "oblivious", "blend": None}
_RESULT = {"node": "ana", "source": "model", "items": [{"node": "eli", "score": 0.42}]}


class ListAnswer(Result, Scored):
    model_config = example(**_SCORED, balance=None, side=None, **_RESULT)
    balance: str | None
    side: SideName | None


class ListsAnswer(Scored):
    model_config = example(**_SCORED, balance=None, side=None, results=[_RESULT], skipped={})
    balance: str | None
    side: SideName | None
    results: list[Result]
    skipped: dict[str, int]
    """The unknown ids among `candidates`, `exclude` and `history`."""


class Explanation(BaseModel):
    """These add up to the score's log-odds."""

    prior: float
    affinity: float
    offset: float


class ScoresAnswer(Scored):
    model_config = example(**_SCORED, scores=[0.42], explanations=None)
    scores: list[float | None]
    """Null for a pair with an unknown node, or of a node with itself."""
    explanations: list[Explanation | None] | None


class SimilarAnswer(BaseModel):
    model_config = example(model=_SCORED["model"], items=[{"node": "cy"}])
    model: str
    items: list[Neighbour]
