"""What a caller chooses about an audit."""

import zlib
from datetime import datetime
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from evenlink.graph.graph import Kind, SideName, side_number
from evenlink.graph.holdout import SplitBy
from evenlink.graph.ids import NodeId
from evenlink.graph.intersections import parts_among
from evenlink.graph.live import LiveGraph
from evenlink.metrics import Shares
from evenlink.model.policy import Policy, Thresholds, layered_shares
from evenlink.options import Options, Scoring
from evenlink.readers import parse_time
from evenlink.serving import SurfaceOptions
from evenlink.serving.request import Repeating

SystemName = Literal["model", "biased", "plain", "cne", "popularity", "random", "lists"]
Mode = Literal["splits", "test_edges", "lists", "impressions"]

LONGEST_LIST = 1000
_DEFAULT_K = 10
_MOST_K_OF_A_MODEL = 100
"""Less than for given lists, since every system and trial must make lists of this length."""
_MONTH_SECONDS = 31 * 86_400
_YEAR_10000 = 253_402_300_800

GivenList = Annotated[list[NodeId], Field(max_length=LONGEST_LIST)]


def _unix_seconds(value: Any) -> float:
    # A window may end in any year, and its stored seconds must read back as they are.
    is_seconds = isinstance(value, int | float) and 1e9 <= value < _YEAR_10000
    return float(value) if is_seconds else parse_time(value)


Time = Annotated[float, BeforeValidator(_unix_seconds, json_schema_input_type=float | datetime)]


class Window(Options):
    """A span of time. Each end is Unix seconds or ISO 8601, and may be left open."""

    since: Time | None = None
    """The first moment inside it."""
    until: Time | None = None
    """The first moment after it."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise ValueError("`since` must come before `until`")
        return self


class Limits(Thresholds):
    """What is judged, and where a disparity begins. Those that are left out are the policy's."""

    surface: str | None = Field(None, min_length=1, max_length=64)
    """Of impressions, the only surface that is judged; by default each is, apart. A model's lists
    are made with its options and prices. Given lists are due by its filter."""
    side: SideName | None = None
    """Whose lists are judged. By default those that the policy says are shown."""
    attributes: list[str] | None = Field(None, min_length=1, max_length=32)
    """By default, all that the policy covers. `gender+age` audits the intersection."""
    k: int | None = Field(None, ge=1, le=LONGEST_LIST)
    """How many places of each list are judged. By default 10 of a model's lists, which can have up
    to 100, and all of given lists or impressions."""
    shares: Shares = "members"
    """What each listed group is due: its share of the `members` or of the `edges`, or
    `{attribute: {group: share}}`."""
    labels_withheld: bool = False
    """States that the recommender behind given lists or impressions never had the attributes.
    Without that, they cannot pass where under 80% of the nodes have a value."""

    def sides(self, policy: Policy, kind: Kind) -> list[int]:
        """The number of the side that was named, or else of each whose lists are shown."""
        return [side_number(kind, self.side)] if self.side else policy.shown_sides(kind)

    def under(self, policy: Policy, graph: LiveGraph) -> Self:
        """With what the policy states, for each that was left out."""
        given = self.model_fields_set
        filled = {name: limit for name, limit in policy.limits if name not in given}
        filled["side"] = self.side or graph.base.side_names[policy.shown_sides(graph.kind)[0]]
        known = graph.attribute_names
        audited = self.attributes or policy.covered(known)
        if audited != known:
            filled["attributes"] = audited
        shares = policy.shares
        if isinstance(shares, dict):
            listed = graph.sides[graph.other_side(side_number(graph.kind, filled["side"]))]
            used = (name for name in audited if parts_among(listed.attributes, name))
            shares = {name: shares[name] for name in used if name in shares} or None
        own = self.shares if "shares" in given else None
        filled["shares"] = layered_shares([shares, own]) or "members"
        return self.model_copy(update=filled)

    def overriding(self, policy: Policy) -> list[str]:
        """Those that were given, and go against what the policy states."""
        given = self.model_fields_set & {*Limits.model_fields}
        return policy.overridden_by(self.model_dump(include=given))


class Criteria(Limits, Scoring):
    """All of an audit's options but its data."""

    systems: list[SystemName] | None = Field(None, min_length=1, max_length=7)
    """What to measure, by default all that apply. `model` is always among them, unless lists or
    impressions are judged. `biased` also brings the trials of `blend` and `balance`."""
    split: SplitBy | None = None
    """Which edges a split holds out: by `time` all from one moment on, by `history` each node's
    last, or some at `random`. The default, like `time`, is the first that the times allow."""
    repeats: Repeating | None = None
    """Whether a model's lists `include` their owners' neighbours, or hold `only` those. Repeats
    then count as hits. By default it is the surface's, or else `exclude`."""
    max_lists: int | None = Field(None, ge=100, le=10_000_000)
    """The size of the sample of a model's lists. By default 2,000 to 50,000."""
    accept_share: float = Field(0.01, gt=0, lt=1)
    """The share of all possible pairs that ARP counts as accepted."""
    confidence: float = Field(0.95, ge=0.8, lt=1)
    """Of the intervals that decide verdicts. All others are at 0.95."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Decides the splits and the samples."""

    @property
    def list_length(self) -> int:
        """The length of the lists that a model is asked for."""
        return self.k or _DEFAULT_K

    @property
    def list_repeats(self) -> Repeating:
        """Whether those lists may hold their owners' neighbours."""
        return self.repeats or "exclude"

    @property
    def scoring(self) -> Scoring:
        """How the system `model` serves."""
        return Scoring(prior=self.prior, blend=self.blend, balance=self.balance)

    def random_stream(self, purpose: str, split: int = 0) -> np.random.Generator:
        """Random numbers for one purpose, so that a figure is the same whatever else is measured.

        No stream is that of the bare seed, since the caller may have made the data with that.
        """
        return np.random.default_rng([self.seed, split, zlib.crc32(purpose.encode())])


class AuditOptions(Criteria):
    """What an audit measures, and on which data. The scoring options apply to `model` alone.
    \f
    Args:
        splits: Train again on this many splits, and judge those models.
        test_edges: Or judge the model as it stands, on these (source, target) pairs of ids.
        lists: Or judge another recommender's lists, as `{node: [target, ...]}`.
        impressions: Or judge what was shown in this window.
        **options: Those of `Criteria` and its bases, such as `k`, `systems` and `threshold`.

    Example:
        >>> AuditOptions(lists={"ana": ["bo", "cy"]}, threshold=0.9).mode
        'lists'
    """

    splits: int | None = Field(None, ge=1, le=20)
    """Refit with the model's options on this many splits. By default one, and on a small graph
    up to five more while a quality ratio is undecided."""
    test_edges: list[tuple[NodeId, NodeId]] | None = Field(None, min_length=1, max_length=5_000_000)
    """Judge the model as it stands on these (source, target) edges, which it has not seen."""
    lists: dict[NodeId, GivenList] | None = Field(None, min_length=1, max_length=1_000_000)
    """Judge another recommender's lists, best first. No model is needed."""
    impressions: Window | None = None
    """Judge what was really shown in this window. Every request is one list."""

    @field_validator("lists", mode="wrap")
    @classmethod
    def _one_list_each(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        lists = validate(given)
        if lists is not None and len(lists) < len(given):
            raise ValueError(
                "two keys name the same node, as `7` and ` 7` do: give one list for each node, "
                "or send many as impressions"
            )
        return lists

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        modes = self.splits, self.test_edges, self.lists, self.impressions
        if sum(each is not None for each in modes) > 1:
            raise ValueError("give only one of `splits`, `test_edges`, `lists` and `impressions`")
        if self.split is not None and self.mode != "splits":
            raise ValueError(f"`{self.mode}` need no split: leave `split` out")
        if self.judges_a_model:
            if "lists" in (self.systems or ()):
                raise ValueError("the system `lists` needs `lists`: give some, or leave it out")
            if self.list_length > _MOST_K_OF_A_MODEL:
                raise ValueError(f"`k` can be at most {_MOST_K_OF_A_MODEL} for a model's lists")
            if self.labels_withheld:
                raise ValueError("an audit of a model withholds labels itself: leave that out")
        elif set(self.systems or ()) - {"lists"}:
            raise ValueError(f"with `{self.mode}`, the only system is `lists`: leave `systems` out")
        elif (self.prior, self.blend, self.balance) != (None, None, None):
            raise ValueError(f"`prior`, `blend` and `balance` cannot change given `{self.mode}`")
        elif self.repeats is not None:
            raise ValueError(f"`{self.mode}` are judged as they are: leave `repeats` out")
        return self

    def on(self, surface: SurfaceOptions) -> Self:
        """With the surface's `side`, and a model's `k` and `repeats`, where they were left out."""
        k = min(surface.k, _MOST_K_OF_A_MODEL) if self.judges_a_model else None
        filled: dict[str, Any] = {"side": self.side or surface.side, "k": self.k or k}
        if self.judges_a_model:
            filled["repeats"] = self.repeats or surface.repeats
        return self.model_copy(update=filled)

    @property
    def mode(self) -> Mode:
        """Which kind of data is judged."""
        if self.impressions is not None:
            return "impressions"
        if self.lists is not None:
            return "lists"
        return "splits" if self.test_edges is None else "test_edges"

    @property
    def judges_a_model(self) -> bool:
        """False for given lists and impressions."""
        return self.mode in ("splits", "test_edges")


def confidence_for(every_seconds: float) -> float:
    """The `confidence` at which audits this far apart raise a false alarm in at most one month in
    twenty, even for lists that lie at a limit.

    Args:
        every_seconds: The time between two audits.

    Example:
        >>> round(confidence_for(86_400), 4)
        0.9984
    """
    return 1 - 0.05 / max(_MONTH_SECONDS / every_seconds, 1)
