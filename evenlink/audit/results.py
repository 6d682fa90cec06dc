"""What an audit finds. Nothing here names a node or describes a single one."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evenlink.audit.options import Criteria, Mode, Window
from evenlink.graph.graph import Kind, SideName
from evenlink.labels.withheld import LEAST_KNOWN
from evenlink.methods.spectral import ClusterReport
from evenlink.metrics import Better
from evenlink.model.targets import TargetReport

Verdict = Literal["disparity", "insufficient_data", "no_disparity_found"]
Space = Literal["cne", "plain", "raw", "aligned"]
Skipped = Literal["test_edges", "lists", "places", "places_past_k"]

RULES = 2
"""The version of the rules by which verdicts are reached."""


class AuditPart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


class Measure(AuditPart):
    """A value and its interval, at 95% unless the audit was given another `confidence`."""

    value: float
    low: float
    high: float

    @classmethod
    def of(
        cls, value: float, low: float, high: float, most: float = 1.0, least: float = 0.0
    ) -> "Measure":
        """A measure within its possible range, whose interval is stretched to hold the value.

        Args:
            value: The estimate.
            low: The low end of its interval.
            high: The high end.
            most: The greatest value that is possible.
            least: The least.

        Example:
            >>> Measure.of(0.9, 0.95, 1.2)
            Measure(value=0.9, low=0.9, high=1.0)
        """
        value, low, high = (min(max(least, float(each)), most) for each in (value, low, high))
        return cls(value=value, low=min(low, value), high=max(high, value))

    @property
    def exact(self) -> bool:
        """Whether it has no sampling error."""
        return self.low == self.high

    def badness_range(self, better: Better) -> tuple[float, float]:
        """The least and the greatest badness within the interval."""
        ends = better.badness(self.low), better.badness(self.high)
        spans_zero = better is Better.NEARER_ZERO and self.low < 0 < self.high
        return 0.0 if spans_zero else min(ends), max(ends)

    def standing(self, better: Better, limit: float) -> Verdict:
        """Whether the whole interval is past the limit, or within it, or neither."""
        best, worst = self.badness_range(better)
        if best > better.badness(limit):
            return "disparity"
        return "no_disparity_found" if worst <= better.badness(limit) else "insufficient_data"


class GroupRow(AuditPart):
    """One group of one side. A figure that would describe fewer than five nodes is null."""

    label: str | None
    """Null for the nodes without a value."""
    side: SideName | None
    nodes: int
    lists: int | None = None
    """How many of its nodes' lists were judged. Null if the group is only listed."""
    places: int | None = None
    """How many places of the judged lists hold one of its nodes."""
    small: bool
    """Whether it has too few nodes for the verdict to cover it."""
    exposure: Measure | None = None
    """Its share of the places, weighted by rank, over the share that it is due."""
    exposure_to_best: float | None = None
    """That over the exposure of the best-placed group that the verdict covers."""
    own_group_share: float | None = None
    """The share of its lists' places that go to its own group."""
    own_group_chance: float | None = None
    """The share of all lists' places that go to it."""
    list_length: Measure | None = None
    """How many entries its nodes' lists have on average."""
    ndcg: Measure | None = None
    quality_to_best: float | None = None
    """Its nDCG over that of the best-served group, between nodes of like degree."""
    list_gap: Measure | None = None
    uptake: Measure | None = None
    """Of impressions: the share of the places shown to its nodes that an edge followed."""
    uptake_when_shown: Measure | None = None
    """The same of the places that held one of its nodes."""


class PairRow(AuditPart):
    """A listing group and a listed one. A side without the attribute is the group `everyone`."""

    listing: str | None
    listed: str | None
    exposure: Measure | None = None
    """How often a node of `listed` is in a list of `listing`, where 1 is the average."""
    mean_score: float | None = None
    held_out_score: float | None = None
    accepted: float | None = None
    """The share of its possible pairs that are in the top `accept_share`."""


class Evenness(AuditPart):
    """The measures that can decide a verdict, for one attribute. Null where one does not apply.

    A measure that is registered but has no field here is kept under its name all the same.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Measure | None] = Field(init=False)

    exposure_ratio: Measure | None = None
    segregation: Measure | None = None
    graph_segregation: float | None = None
    """The segregation of the graph's own edges."""
    list_gap: Measure | None = None
    fullness_ratio: Measure | None = None
    quality_ratio: Measure | None = None
    """Between nodes of like degree."""
    impact_ratio: Measure | None = None
    verdict: Verdict = "insufficient_data"
    """The worst of `verdicts`."""
    verdicts: dict[str, Verdict] = {}
    """For each measure that decides."""
    limits: dict[str, float] = {}
    """Where a disparity begins, for each measure that decides."""

    def measure(self, name: str) -> Measure | None:
        """The measure of that name, if it was taken."""
        found: Measure | None = getattr(self, name, None)
        return found


class Fairness(Evenness):
    """One system and one attribute. A measure is null where it does not apply."""

    unadjusted_quality_ratio: Measure | None = None
    """The quality ratio without regard to degree."""
    dp: Measure | None = None
    relative_dp: Measure | None = None
    """DP over the mean score."""
    eo: Measure | None = None
    arp: Measure | None = None
    rb_linear: Measure | None = None
    rb_svm: Measure | None = None
    rb_linear_aligned: Measure | None = None
    rb_svm_aligned: Measure | None = None
    rests_on: list[str] = []
    """The measures that had enough large groups. Any other is taken over all groups."""
    scattered: bool = False
    """Whether the lists share too few nodes for a list gap."""
    known_share: float | None = None
    """The share of the nodes that have a value, on the side where it is least."""
    chance_share: float | None = None
    """The share that have only chances, on the side where it is greatest. Null if none has."""
    of_everyone: list[str] = []
    """Where under 80% have a certain label: the measures that are estimated for all nodes."""
    labels_wanted: int | None = None
    """About how many more labels, in the order of `attributes/wanted`, would decide the rest."""
    had_labels: bool = False
    """Whether evenlink made some of these impressions with all of a few labels."""
    withheld: "Fairness | None" = None
    """Where that is under 80%: the same among the nodes whose labels the system did not have,
    taken as a random sample of all. A pass needs both."""
    groups: list[GroupRow] = []
    pairs: list[PairRow] = []
    """Among the 32 largest groups of each side. The measures cover every group."""

    def among_large(self, name: str) -> Measure | None:
        """The measure of that name, if it was taken among large groups and so can decide."""
        return self.measure(name) if name in self.rests_on else None

    @property
    def has_few_labels(self) -> bool:
        """Whether too few nodes have a certain label to vouch for the rest."""
        known = 1 if self.known_share is None else self.known_share
        return self.withheld is not None or known - (self.chance_share or 0) < LEAST_KNOWN

    @property
    def small_groups(self) -> list[GroupRow]:
        """The labelled groups that the verdict does not cover."""
        return [row for row in self.groups if row.small and row.label is not None]

    @property
    def has_two_large_groups(self) -> bool:
        """Whether some side has two labelled groups that a verdict can cover."""
        sides = [row.side for row in self.groups if row.label is not None and not row.small]
        return len(set(sides)) < len(sides)

    def evenness(self) -> Evenness:
        """Just the measures and verdicts, which name no group."""
        own = Fairness.model_fields.keys() - Evenness.model_fields.keys()
        return Evenness.model_validate(self.model_dump(exclude=own))


class System(AuditPart):
    """One recommender's accuracy, and its fairness for each attribute."""

    auc: Measure | None = None
    ndcg: Measure | None = None
    recall: Measure | None = None
    coverage: Measure | None = None
    """The share of the nodes that could be listed that are in some list."""
    attributes: dict[str, Fairness]


class SurfaceVerdict(AuditPart):
    """What one surface showed."""

    verdict: Verdict
    lists: int
    owners: int
    """How many people its intervals resample. Guests count as up to 256."""
    too_few: bool = False
    """Whether it is undecided for want of lists, which keeps no other surface from a pass."""
    attributes: dict[str, Fairness]


class SideVerdict(AuditPart):
    """How the lists of one side did."""

    side: SideName
    verdict: Verdict
    attributes: dict[str, Evenness]


class WorstServed(AuditPart):
    """The nDCG of the worst-served group under the audited setting, and under another."""

    attribute: str
    label: str
    before: float
    after: float


class Trial(AuditPart):
    """The model's lists under another setting, or another training's under the audited one."""

    blend: float
    balance: str | None
    train: dict[str, Any] | None = None
    """The options of that training."""
    missed: list[tuple[str, str]] = []
    """The (attribute, measure) pairs whose missed targets would keep it from going live."""
    ndcg: Measure | None
    attributes: dict[str, Evenness]
    worst_served: WorstServed | None = None
    """The large group whose lists are then the least useful."""
    harms: list[tuple[str, str]] = []
    """The (attribute, measure) pairs that it takes past their limits, or further past."""


class SurfaceChange(AuditPart):
    """Options to change on one surface, which keeps its others."""

    name: str
    options: dict[str, Any]


class Remedy(AuditPart):
    """One change that cures one measure. It has a `setting`, `train` or a `surface_change`."""

    attribute: str
    measure: str
    surface: str | None = None
    """Of impressions: where the measure failed."""
    setting: dict[str, str | float | bool] | None = None
    """The live settings, for the audited model."""
    train: dict[str, Any] | None = None
    """The options of a training, whose model is to go live under the same settings."""
    surface_change: SurfaceChange | None = None
    expected: Measure | None = None
    """What the same audit will then find on the same data. Null if it was not tried."""
    ndcg: Measure | None = None
    reads_groups: bool = False
    """Whether every request then looks groups up."""
    text: str
    """What it brings and costs."""


class Density(AuditPart):
    """Where one group lies along an embedding's two widest directions."""

    space: Space
    label: str
    rows: list[str]
    """A digit for each cell of a grid: 4 in the densest quarter of the group, 3 in its densest
    half, 2 and 1 in its densest 75% and 90%, else 0."""


class Resolved(Criteria):
    """The options with their defaults filled in, and counts in place of data."""

    attributes: list[str] | None = None
    mode: Mode
    splits: int | None = None
    test_edges: int | None = None
    lists: int | None = None
    impressions: Window | None = None


class Scope(AuditPart):
    """How much was measured. With several splits, in each."""

    kind: Kind
    nodes: int
    edges: int
    method: str | None = None
    fair: bool | None = None
    """Whether the model is a fair one, and not a baseline."""
    unprotected: list[str] = []
    """Audited attributes that the model was not trained to be fair about."""
    reads_groups: bool = False
    """Whether the judged lists look groups up at a request."""
    unaudited_direction: bool = False
    """Whether the other side's lists hold nodes with an audited attribute."""
    held_out_edges: int = 0
    window: tuple[float, float] | None = None
    """For a split by `time`: the first and last moment that it held out, in Unix seconds."""
    history_splits: dict[str, int] = {}
    """The attributes whose quality ratio a cut left undecided, since too few nodes came back after
    it. That ratio, and their groups' nDCG, rest on so many splits by `history` instead."""
    listing_nodes: int
    """The nodes that get lists. Of impressions, those that asked for one."""
    lists: int
    possible_pairs: int
    scored_pairs: int = 0
    skipped: dict[Skipped, int] = {}
    """Given data that was not used."""
    surface: str | None = None
    """The surface that `systems` is about. Of several, it is the one that decides the verdict."""
    own_surfaces: dict[str, str] = {}
    """Of impressions: those of `surfaces` whose lists evenlink made, each with its own name."""
    surface_rules: list[str] = []
    """For a model: which of the surface's options shaped its lists. They name no node."""
    priced_by: int | None = None
    """How many served lists had moved the surface's live prices. Null for the training's prices."""
    unrecorded: list[str] = []
    """Attributes for which it is not known what some requests allowed of each group."""


class AuditData(AuditPart):
    """All that an audit stores."""

    verdict: Verdict
    findings: list[str]
    remedies: list[Remedy] = []
    """The first is the one to try first."""
    systems: dict[str, System]
    surfaces: dict[str, SurfaceVerdict] = {}
    """Of impressions that name any: each surface apart, with the one that decides first."""
    other_side: SideVerdict | None = None
    """If the policy shows the lists of both sides, the audit is of the worse. This is the other."""
    intersections: dict[str, Evenness] = {}
    """Those of two attributes that nobody named, and that have a disparity which their parts lack.
    They do not decide the verdict."""
    overrides: list[str] = []
    """The options that replaced what the policy states."""
    trials: list[Trial] = []
    trainings: list[Trial] = []
    """The trainings that were tried as remedies, from the mildest to the hardest."""
    densities: dict[str, list[Density]] = {}
    clusters: dict[Literal["model", "plain"], ClusterReport] | None = None
    """For a `fair_sc` model: its own clusters, and those of plain spectral clustering."""
    targets: TargetReport | None = None
    """What the model's training says of its targets and their cost, if it had any."""
    options: Resolved
    scope: Scope
    rules: int = RULES
    """The version of the rules that gave the verdicts."""
    earlier_rules: str | None = None
    """If that is not today's version: how those rules reached them."""

    @property
    def judged(self) -> System:
        """The system that the verdict is about."""
        return self.systems["model" if "model" in self.systems else "lists"]

    def surface_of(self, fairness: Fairness) -> str | None:
        """Of impressions that name surfaces: the one that these very figures are of."""
        for name, surface in self.surfaces.items():
            if any(each is fairness for each in surface.attributes.values()):
                return name
        return None

    def remedies_for(
        self, attribute: str, measure: str, surface: str | None = None
    ) -> list[Remedy]:
        """Those for this measure of this attribute, in order. Of impressions, on that surface."""
        wanted = attribute, measure, surface
        return [r for r in self.remedies if (r.attribute, r.measure, r.surface) == wanted]

    def remedy(self, attribute: str, measure: str, surface: str | None = None) -> Remedy | None:
        """The first of `remedies_for`."""
        return next(iter(self.remedies_for(attribute, measure, surface)), None)
