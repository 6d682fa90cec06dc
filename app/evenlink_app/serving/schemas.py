"""What the serving routes take and give."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, Json, model_validator

from evenlink.graph.graph import SideName
from evenlink.graph.ids import NodeId
from evenlink.options import Options, Scoring
from evenlink.serving.popularity import Fallback
from evenlink.serving.request import Repeating
from evenlink.serving.source import SourceName
from evenlink.serving.surface_options import ListShape
from evenlink_app.schemas import NAME, Nodes, Pairs, QueryId, example

ModelId = Annotated[str, Field(pattern=NAME, description="A model's id, or `live`.")]


class Choice(Scoring):
    """The scoring options. Those left out are the live ones; an empty `balance` turns it off."""

    model: ModelId = "live"

    @property
    def overrides_live(self) -> bool:
        return self.model != "live" or (self.prior, self.blend, self.balance) != (None,) * 3


class OnSurface(ListShape):
    """The options that are left out are the surface's."""

    surface: str | None = Field(None, pattern=NAME)
    """Where the list is shown. By default it is a built-in surface."""
    offset: int = Field(0, ge=0, le=10_000)


class ShowingOptions(OnSurface):
    """A request for lists that are about to be shown."""

    cursor: str | None = Field(None, max_length=6000)
    """The `next` of the page before. Unlike `offset`, it repeats no entry while prices move."""
    preview: bool = False
    """Give the list that would be served, and count it nowhere."""

    @model_validator(mode="after")
    def _one_way_to_page(self) -> Self:
        if self.cursor and self.offset:
            raise ValueError("give either `cursor` or `offset`")
        return self


class ListOptions(Choice, OnSurface):
    exact: bool = False
    """Scan every node, even if the model has an index."""
    repeats: Repeating = "exclude"
    """Whether lists leave out their owners' neighbours, `include` them, or hold `only` them."""


class Extras(ShowingOptions):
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
    """What is in the basket of the one node in `nodes`, in any order. For someone who is not in
    the graph, with or without an id, their neighbours, oldest first."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.nodes is None and self.history is None:
            raise ValueError("give `nodes`, a `history`, or one node with its `history`")
        if self.nodes is not None and self.history is not None and len(self.nodes) != 1:
            raise ValueError("a `history` belongs to one list: send one node with it, or none")
        if self.cursor and len(self.nodes or ()) > 1:
            raise ValueError("a `cursor` belongs to one list: send one node with it")
        return self


class ScoresRequest(Choice):
    model_config = example(pairs=[["ana", "eli"]])
    pairs: Pairs
    explain: bool = False

    @model_validator(mode="after")
    def _no_balance(self) -> Self:
        if self.balance is not None:
            raise ValueError("`balance` reorders lists and changes no score: leave it out")
        return self


class SimilarOptions(ShowingOptions):
    model: ModelId = "live"
    balance: str | None = None
    """An attribute whose groups each get their share. The live `balance` does not apply."""

    @property
    def overrides_live(self) -> bool:
        return self.model != "live" or self.balance is not None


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
    is_follower: bool | None = None
    """With `because` in a directed graph: whether the entry follows the list's owner."""


class Shown(BaseModel):
    request: str | None = None
    """An id for this showing of the list. It is null if there is no list."""
    next: str | None = None
    """The `cursor` of the next page. It is null after a short page, and after 1,000 entries."""
    arm: str | None = None
    """The person's arm, while an experiment runs on the surface."""


class Result(Shown):
    node: str | None
    source: SourceName | Literal["outside"]
    """`outside` means that the person's arm is your own recommender: show its list."""
    items: list[Entry]


class Scored(BaseModel):
    model: str | None
    """Null for an outside arm, and for a batch whose arms have different models."""
    prior: Literal["oblivious", "biased", "parity", "blend"]
    blend: float | None


_SCORED = {"model": "6463f1a2b3c4d9e8f7a6b5c", "prior": "oblivious", "blend": None}
SHOWN = {"request": "5f0c1d2e3a4b6978", "next": "1fKMtA"}
_RESULT = {"node": "ana", "source": "model", "items": [{"node": "eli", "score": 0.42}], **SHOWN}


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


class SimilarAnswer(Shown):
    model_config = example(model=_SCORED["model"], items=[{"node": "cy"}], **SHOWN)
    model: str
    items: list[Neighbour]
