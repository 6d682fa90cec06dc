"""How even a model's lists are asked to be, and what it reached."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from evenlink.graph.graph import SideName
from evenlink.metrics import LARGE_GROUP, ExposureRatio, ImpactRatio, ListGap, Segregation, Shares
from evenlink.options import Options

TargetName = Literal["exposure_ratio", "segregation", "list_gap", "impact_ratio"]
MEASURES = {each.name: each for each in (ExposureRatio, Segregation, ListGap, ImpactRatio)}


class StatedOptions(Options):
    """Options of which one that is left out differs from any value, also once they are stored."""

    @model_serializer(mode="wrap")
    def _only_those_given(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        given: dict[str, Any] = dump(self)
        return {name: value for name, value in given.items() if name in self.model_fields_set}


class Targets(StatedOptions):
    """What lists are fitted to meet, for every attribute at once.

    One that is left out is the policy's or the method's, a null drops it, and `{}` drops them all.
    \f
    Args:
        exposure_ratio: The least that it may be, above 0 and up to 0.99.
        segregation: How far from 0 it may be, from 0.01 to under 1.
        list_gap: The most that it may be, from 0.01 to under 1.
        impact_ratio: The least that it may be, above 0 and up to 0.99.
        shares: What each listed group is due: `members`, `edges`, or `{attribute: {group: share}}`.

    Example:
        >>> from evenlink import Embedding, Targets
        >>> Embedding(targets=Targets(exposure_ratio=0.95)).aims.limits()
        {'exposure_ratio': 0.95}
    """

    exposure_ratio: float | None = Field(None, gt=0, le=0.99)
    """The least exposure of a listed group over the greatest is at least this."""
    segregation: float | None = Field(None, ge=0.01, lt=1)
    """Segregation is at most this far from 0."""
    list_gap: float | None = Field(None, ge=0.01, lt=1)
    """No group's lists differ from the rest's by more. Unless it is named, it applies only to
    users' lists of items that lack the attribute."""
    impact_ratio: float | None = Field(None, gt=0, le=0.99)
    """The least rate at which one group is shown to another over the greatest is at least this."""
    shares: Shares = "members"
    """What each listed group is due: its share of the nodes, of the edges, or a stated one."""

    @property
    def limits(self) -> dict[TargetName, float]:
        """The measures that have a target."""
        return {name: limit for name, limit in self if name != "shares" and limit is not None}  # type: ignore[misc]

    @property
    def stated_shares(self) -> Shares | None:
        """`shares`, unless it was left out."""
        return self.shares if "shares" in self.model_fields_set else None

    def sharing(self, shares: Shares) -> "Targets":
        """The same targets, with these shares."""
        dropped = {} if self.model_fields_set else dict.fromkeys(MEASURES)
        return self.model_copy(update=dropped | {"shares": shares})

    def with_only_groups(self, labels: Mapping[str, Iterable[str]]) -> "Targets":
        """The same targets, whose shares name no group but these of each attribute."""
        if not isinstance(self.shares, dict):
            return self
        return self.sharing(
            {
                name: {label: due for label, due in stated.items() if label in labels.get(name, ())}
                for name, stated in self.shares.items()
            }
        )

    def over(self, defaults: "Targets") -> "Targets":
        """These targets, and the defaults for those that were left out."""
        given = self.model_dump()
        return defaults.model_copy(update=given) if given else self

    def is_looser_than(self, other: "Targets") -> bool:
        """Whether one of the other's targets is missing here, or asks for less."""
        limits = self.limits
        return any(
            name not in limits or MEASURES[name].better.is_past(limits[name], limit)
            for name, limit in other.limits.items()
        )


DEFAULT_TARGETS = Targets.model_validate(
    {name: each.default_target for name, each in MEASURES.items() if each.default_target}
)
"""What a fair hybrid is fitted to meet."""


class Outcome(BaseModel):
    """One target for one attribute, in the lists that are shown. If it applies only to the other
    side's lists it is about those, and if both sides' are shown about the worse."""

    asked: float
    reached: float | None
    """Null if the groups are too small to measure it, which counts as a miss, or if withheld
    labels are too few to."""
    met: bool | None
    """With an interval, true only if all of it is within the target, and null if only some is."""
    low: float | None = None
    high: float | None = None
    """A 95% interval, where under 80% of the nodes have a certain label. It and `reached` are then
    what withheld labels show of all nodes."""
    fitted: float | None = None
    """In that case, what the prices reached by the chances that they were fitted on."""
    side: SideName | None = None
    """Whose lists it is about, in a bipartite graph."""

    def as_missed(self, measure: str, attribute: str) -> str:
        """Why it is not met and what to do, in a sentence or two."""
        lists = f"the lists made for {self.side}s" if self.side else "the lists"
        missed = f"The target {measure} = {self.asked:g} was missed for {attribute}"
        if self.met is None:
            found = (
                "" if self.low is None else f" They put it from {self.low:.2f} to {self.high:.2f}."
            )
            return (
                f"Withheld labels cannot show that {lists} meet the target {measure} = "
                f"{self.asked:g} for {attribute}.{found} Get the labels that `attributes/wanted` "
                "lists and train again, or promote the model yourself."
            )
        if self.reached is None:
            return (
                f"{missed}, since {lists} have no two groups of {LARGE_GROUP} nodes to measure it "
                "by. Drop it for this attribute, or merge groups."
            )
        remedy = "Ease it, or try `groups_at_serving`."
        return f"{missed}, where {lists} reach {self.reached:.3f}. {remedy}"


class GroupCost(BaseModel):
    """What the targets cost the members of one group."""

    label: str | None
    lists: int
    ndcg: float
    plain_ndcg: float


class Cost(BaseModel):
    """nDCG@10 on edges that the training held out, with the targets and under the biased prior."""

    ndcg: float
    plain_ndcg: float
    window: tuple[float, float] | None = None
    """In a graph that was cut by time: the first and last moment held out, in Unix seconds."""


class TradeOff(BaseModel):
    """One point on the way to a target, with the other targets held."""

    reached: float
    """For the attribute that does worst."""
    ndcg: float


class TargetReport(BaseModel):
    """What a model reached, and what that cost the lists of the first side."""

    targets: dict[str, dict[TargetName, Outcome]] = {}
    cost: Cost | None = None
    """Null if the graph had no edges to hold out."""
    group_costs: dict[str, list[GroupCost]] = {}
    """By attribute, for the groups with at least five judged lists."""
    trade_offs: dict[TargetName, list[TradeOff]] = {}
    """From no such target to the one that was asked."""
    estimated: list[str] = []
    """The attributes for which unlabelled nodes are priced by chances estimated from the graph."""
