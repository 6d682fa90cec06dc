"""What the model routes take and give."""

import operator
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Discriminator, Field, Tag
from pydantic.json_schema import SkipJsonSchema

from evenlink.audit import Gate, GateResult, ListCheck
from evenlink.model.method import DEFAULT_METHOD, Training, methods, parse_training
from evenlink.model.targets import Cost, Outcome, TargetName, TargetReport
from evenlink.options import Options
from evenlink_app.records.keys import Key
from evenlink_app.records.models import live_settings
from evenlink_app.schemas import example
from evenlink_app.serving.schemas import Choice
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord

MODEL_ID = "6463f1a2b3c4d9e8f7a6b5c"


class Promotion(Options):
    promote: bool | None = None
    """Make it live when it is ready. By default only a graph's first fair model goes live."""
    gate: Gate | None = None
    """Audit it first, under the live settings, and promote it only if it passes."""

    def options(self) -> Training:
        """The rest of the request: what the model is trained with."""
        return parse_training(self.model_dump(exclude=set(Promotion.model_fields)))


class _WithoutPolicy(Options):
    """The policy is the graph's, and so is no option of a request."""

    policy: Annotated[None, SkipJsonSchema()] = Field(None, exclude=True)


def _request_for(method: type[Training]) -> type[Promotion]:
    """A method's options, with those of promotion."""
    config = example(method=method.model_fields["method"].default)
    # The rest of the docstring is about calling it from Python.
    summary = (method.__doc__ or "").partition("\n\n")[0]
    namespace = {"model_config": config, "__doc__": summary, "__module__": __name__}
    return type(f"{method.__name__}Request", (_WithoutPolicy, method, Promotion), namespace)


def _tag(request: Any) -> str | None:
    given = request if isinstance(request, dict) else getattr(request, "__dict__", None)
    name = given is not None and given.get("method", DEFAULT_METHOD)
    method = methods().get(name) if isinstance(name, str) else None
    return f"<{method.__name__}>" if method else None


_REQUESTS = {method: _request_for(method) for method in dict.fromkeys(methods().values())}
DEFAULT_REQUEST = _REQUESTS[methods()[DEFAULT_METHOD]]()

if TYPE_CHECKING:
    TrainRequest = Promotion
else:
    _TAGGED = [Annotated[request, Tag(f"<{of.__name__}>")] for of, request in _REQUESTS.items()]
    TrainRequest = Annotated[
        reduce(operator.or_, _TAGGED),
        Discriminator(
            _tag,
            custom_error_type="method",
            custom_error_message=f"`method` must be one of {', '.join(sorted(methods()))}",
        ),
    ]


def shown_to(key: Key, options: dict[str, Any]) -> dict[str, Any]:
    """A training's options. Stated shares name groups, so without `sensitive` they are empty."""
    options = {name: value for name, value in options.items() if name != "policy"}
    targets = options.get("targets") or {}
    if key.has("sensitive") or not isinstance(targets.get("shares"), dict):
        return options
    return options | {"targets": targets | {"shares": {}}}


class ModelSummary(BaseModel):
    model_config = example(
        id=MODEL_ID,
        method="hybrid",
        params={"attributes": ["gender"], "seed": 0, "prior_smoothing": 2, "dimensions": 32},
        fair=True,
        live=True,
        graph_revision=2,
        nodes=5,
        edges=6,
        list_check={
            "gender": {
                "impact_ratio": {"value": 0.7, "low": 0.1, "high": 1},
                "list_gap": None,
                "lists": 5,
                "verdict": "insufficient_data",
            }
        },
        targets={"gender": {"exposure_ratio": {"asked": 0.9, "reached": 0.91, "met": True}}},
        cost={"ndcg": 0.31, "plain_ndcg": 0.32},
        seconds=0.2,
        scheduled=False,
        created_at="2027-01-04T09:30:00Z",
    )
    id: str
    method: str
    params: dict[str, Any]
    fair: bool
    """Whether the method is a fair one, and not a baseline."""
    live: bool
    as_trained: bool = True
    """False while it is served under a scoring other than the standard one. `targets` and `cost`
    then give no figure, since they were measured under that: run an audit."""
    graph_revision: int
    nodes: int
    edges: int
    list_check: dict[str, ListCheck]
    """For each attribute, how even a sample of its own lists is under standard scoring."""
    targets: dict[str, dict[TargetName, Outcome]] = {}
    """For each attribute, what its lists were fitted to meet, and what they reach."""
    estimated: list[str] = []
    """The attributes for which it stores unlabelled nodes' chances, estimated from the graph."""
    overrides: list[str] = []
    """What the policy stated when it was trained, and its own options replaced."""
    cost: Cost | None = None
    index_agreement: float | None = None
    """If lists come from an index: its share of exact top tens, for the group that did worst."""
    gate: GateResult | None = None
    seconds: float
    scheduled: bool
    created_at: datetime

    @classmethod
    def of(cls, graph: GraphRecord, model: ModelRecord, key: Key) -> "ModelSummary":
        live = model.id == graph.live_model
        fields = model.fields() | {"params": shown_to(key, model.params)}
        summary = cls(**fields, method=model.params["method"], live=live)
        if live and live_settings(graph.live_scoring)[0].reads_attributes:
            summary.leave_out_figures()
        return summary

    def leave_out_figures(self) -> None:
        """What was asked for stays, so that no reader takes an empty table for a pass."""
        self.as_trained = False
        self.cost = None
        for outcomes in self.targets.values():
            for name, each in outcomes.items():
                outcomes[name] = Outcome(asked=each.asked, reached=None, met=None, side=each.side)


class LiveSettings(Choice):
    """What requests get by default. Options that are left out return to their defaults."""

    model_config = example(model=MODEL_ID, prior="oblivious")
    live_prices: bool = True
    """False keeps the prices of the training on the built-in surfaces. It needs `sensitive`."""

    @classmethod
    def of(cls, model: str, scoring: dict[str, Any]) -> "LiveSettings":
        default = {} if "blend" in scoring else {"prior": "oblivious"}
        return cls(model=model, **default | scoring)


class ExpectedSettings(Choice):
    """What the caller expects a rollback to make live. Options that are left out may be any."""

    model_config = example(model=MODEL_ID)
    live_prices: bool = True


class Rollback(BaseModel):
    model_config = example(to={"model": MODEL_ID, "prior": "oblivious"})
    to: LiveSettings | None
    """What a rollback would make live, if there is anything to go back to."""


class Costs(TargetReport):
    model_config = example(
        targets={"gender": {"segregation": {"asked": 0.1, "reached": 0.09, "met": True}}},
        cost={"ndcg": 0.31, "plain_ndcg": 0.32},
        group_costs={"gender": [{"label": "f", "lists": 90, "ndcg": 0.3, "plain_ndcg": 0.32}]},
        trade_offs={"segregation": [{"reached": 0.4, "ndcg": 0.32}]},
    )
