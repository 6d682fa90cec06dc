"""Answers, and each operation's options, as the service's OpenAPI document has them.

`python -m tests.client.write_types` writes this file.
"""

# fmt: off
# ruff: noqa: E501

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from narwhals.typing import IntoDataFrame


class AddImpressionsOptions(TypedDict, total=False):
    decimal: Literal[".", ","] | None
    dry_run: bool
    encoding: str | None
    first_rank: int
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    member: str | None
    node: str | None
    quotes: bool
    rank: str | None
    request: Iterable[str] | None
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    sheet: str | None
    side: Literal["user", "item"] | None
    skip_incomplete: bool
    skip_lines: int | None
    surface: str | None
    surface_column: str | None
    target: str | None
    time: str | None
    time_format: str | None


class Alarm(TypedDict):
    attribute: str
    measure: str
    surface: str


class Alert(TypedDict):
    at: str
    attempts: int
    delivery: str
    details: dict[str, Any]
    id: str
    send_at: str | None
    type: str


class Analysis(TypedDict):
    arms: dict[str, ArmResult]
    guests: int
    margin: float
    metric: Literal["converted", "events", "value"]
    sizes_are_off: bool
    warnings: list[str]


class ArmInput(TypedDict, total=False):
    boosts: Iterable[BoostInput]
    cap: CapInput | None
    diversify: str | None
    fallback: Literal["popularity", "trending"] | None
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    k: int
    live_prices: bool
    max_per_value: int
    model: str | None
    name: str
    outside: bool
    pins: Iterable[PinInput]
    repeats: Literal["exclude", "include", "only"]
    share: float | None
    side: Literal["user", "item"] | None
    targets: TargetsInput | None


class ArmResult(TypedDict):
    converted: MetricResult
    evenness: dict[str, Evenness] | None
    events: MetricResult
    groups: dict[str, dict[str, GroupResult]] | None
    lists: int
    people: int
    people_needed: int | None
    uptake: list[RankUptake]
    value: MetricResult
    verdict: Literal["better", "no_worse", "worse", "undecided"] | None


class ArmSummary(TypedDict):
    model: str | None
    name: str
    options: dict[str, Any]
    outside: bool
    share: float


class AttributeHeadline(TypedDict):
    exposure_ratio: Measure | None
    fullness_ratio: Measure | None
    graph_segregation: float | None
    impact_ratio: Measure | None
    limits: dict[str, float]
    list_gap: Measure | None
    quality_ratio: Measure | None
    relative_dp: Measure | None
    segregation: Measure | None
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]
    verdicts: dict[str, Literal["disparity", "insufficient_data", "no_disparity_found"]]


class AttributeSummary(TypedDict):
    chances: bool
    groups: dict[str, int] | None
    missing: int | None
    name: str
    side: Literal["user", "item"] | None


class AuditSummary(TypedDict):
    attributes: dict[str, AttributeHeadline]
    auc: Measure | None
    created_at: str
    graph_revision: int
    id: str
    mode: Literal["splits", "test_edges", "lists", "impressions"]
    model: str | None
    ndcg: Measure | None
    own_limits: list[str]
    setting: dict[str, str | float]
    side: Literal["user", "item"] | None
    stale: list[Literal["groups", "live", "policy"]]
    subject: Literal["live", "trial", "shown", "given"] | None
    surface: str | None
    surfaces: dict[str, SurfaceHeadline]
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]


class AuditedWindow(TypedDict):
    attributes: dict[str, AttributeHeadline]
    audit: str | None
    error: str | None
    id: str
    lists: int
    notes: list[str]
    since: str
    surfaces: dict[str, SurfaceHeadline]
    until: str
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found", "failed"]


class Balance(TypedDict):
    graph: float
    mean: float
    min: float


class Block(TypedDict):
    source: str
    target: str


class Boost(TypedDict):
    filter: dict[str, Condition]
    times: float


class BoostInput(TypedDict, total=False):
    filter: Mapping[Any, ConditionInput]
    times: float


class Bound(TypedDict):
    finding: str
    limit: float | None
    measure: Measure | None
    passed: bool


class Cap(TypedDict):
    seconds: float
    times: int


class CapInput(TypedDict, total=False):
    seconds: float
    times: int


class CatalogSummary(TypedDict):
    nodes: int
    properties: list[PropertyValues]
    side: Literal["user", "item"] | None
    without_edges: int


class ChangeBlocksOptions(TypedDict, total=False):
    add: Iterable[Iterable[str | int]] | IntoDataFrame
    remove: Iterable[Iterable[str | int]] | IntoDataFrame


class ChangeEdgesOptions(TypedDict, total=False):
    add: Iterable[Iterable[str | int] | EdgeEventInput] | IntoDataFrame
    remove: Iterable[Iterable[str | int]] | IntoDataFrame


class ChangeHiddenOptions(TypedDict, total=False):
    add: Iterable[str | int]
    remove: Iterable[str | int]
    side: Literal["user", "item"] | None


class ChangeSurfaceOptions(TypedDict, total=False):
    boosts: Iterable[BoostInput]
    cap: CapInput | None
    diversify: str | None
    fallback: Literal["popularity", "trending"] | None
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    k: int
    live_prices: bool
    max_per_value: int
    model: str | None
    pins: Iterable[PinInput]
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    targets: TargetsInput | None


class ChangedGraph(TypedDict):
    attribute_upload: UploadSummary | None
    attributes: list[AttributeSummary]
    catalog_upload: UploadSummary | None
    change: Tally
    created_at: str
    edges: int
    has_times: bool
    has_weights: bool
    kind: Literal["unipartite", "bipartite", "directed"]
    live_model: str | None
    min_weight: float | None
    name: str
    nodes: int
    properties: list[PropertySummary]
    replacing: Replacing | None
    revision: int
    seen: int
    sides: dict[str, int] | None
    upload: UploadSummary


class Cluster(TypedDict):
    groups: dict[str, dict[str, int]]
    id: int
    missing: dict[str, int]
    sides: dict[str, int] | None
    size: int


class ClusterReport(TypedDict):
    balance: dict[str, Balance]
    clusters: list[Cluster]
    eigenvalues: list[float]
    ignores_direction: bool
    normalized_cut: float
    ratio_cut: float


class Clusters(TypedDict):
    balance: dict[str, Balance]
    clusters: list[Cluster]
    eigenvalues: list[float]
    ignores_direction: bool
    normalized_cut: float
    ratio_cut: float


class Condition(TypedDict):
    all: list[bool | int | float | str] | None
    any: list[bool | int | float | str] | None
    eq: bool | int | float | str | None
    exists: bool | None
    gt: bool | int | float | str | None
    gte: bool | int | float | str | None
    lt: bool | int | float | str | None
    lte: bool | int | float | str | None
    ne: bool | int | float | str | None
    none: list[bool | int | float | str] | None


class ConditionInput(TypedDict, total=False):
    all: Iterable[bool | int | float | str] | None
    any: Iterable[bool | int | float | str] | None
    eq: bool | int | float | str | None
    exists: bool | None
    gt: bool | int | float | str | None
    gte: bool | int | float | str | None
    lt: bool | int | float | str | None
    lte: bool | int | float | str | None
    ne: bool | int | float | str | None
    none: Iterable[bool | int | float | str] | None


class Cost(TypedDict):
    ndcg: float
    plain_ndcg: float
    window: list[float] | None


class Costs(TypedDict):
    cost: Cost | None
    estimated: list[str]
    group_costs: dict[str, list[GroupCost]]
    targets: dict[str, dict[str, Outcome]]
    trade_offs: dict[str, list[TradeOff]]


class CreateGraphOptions(TypedDict, total=False):
    bins: Mapping[str, Any] | str
    columns: Iterable[str] | None
    decimal: Literal[".", ","] | None
    dry_run: bool
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    id: str | None
    matrix: bool | None
    member: str | None
    merge: Mapping[str, Any] | str
    min_weight: float | None
    missing: Iterable[str] | None
    quotes: bool
    same_nodes: bool
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    sheet: str | None
    skip_incomplete: bool
    skip_lines: int | None
    source: str | None
    target: str | None
    time: str | None
    time_format: str | None
    type: str | None
    weight: str | None
    weights: Mapping[str, Any] | str


class CreateKeyOptions(TypedDict, total=False):
    graphs: Iterable[str] | None
    name: str


class Density(TypedDict):
    label: str
    rows: list[str]
    space: Literal["cne", "plain", "raw", "aligned"]


class EdgeEventInput(TypedDict, total=False):
    count: int | None
    earlier_times: Iterable[str | float] | None
    request: str | int | None
    source: str | int
    target: str | int
    time: str | float | None
    type: str | None
    weight: float | None


class EmbeddingRequest(TypedDict):
    attributes: list[str] | None
    dimensions: int
    gate: Gate | None
    groups_at_serving: bool
    method: Literal["debayes", "cne"]
    prior_smoothing: float
    promote: bool | None
    seed: int
    targets: Targets | None


class EmbeddingRequestInput(TypedDict, total=False):
    attributes: Iterable[str] | None
    dimensions: int
    gate: GateInput | None
    groups_at_serving: bool
    method: Literal["debayes", "cne"]
    prior_smoothing: float
    promote: bool | None
    seed: int
    targets: TargetsInput | None


class Entry(TypedDict):
    because: list[Neighbour] | None
    is_follower: bool | None
    node: str
    properties: dict[str, Any] | None
    score: float


class Evenness(TypedDict):
    exposure_ratio: Measure | None
    fullness_ratio: Measure | None
    graph_segregation: float | None
    impact_ratio: Measure | None
    limits: dict[str, float]
    list_gap: Measure | None
    quality_ratio: Measure | None
    segregation: Measure | None
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]
    verdicts: dict[str, Literal["disparity", "insufficient_data", "no_disparity_found"]]


class Event(TypedDict):
    action: str
    at: str
    details: dict[str, Any]
    graph: str | None
    id: str
    key: str


class EventInExperiment(TypedDict):
    target: str | None
    time: str
    weight: float


class Experiment(TypedDict):
    analysed_at: str | None
    analysis: Analysis | None
    arms: list[ArmSummary]
    created_at: str
    expired: bool
    expires_at: str | None
    id: str
    keep_seconds: float
    margin: float
    metric: Literal["converted", "events", "value"]
    shipped: str | None
    status: Literal["running", "stopped", "shipped", "rolled_back"]
    stopped_at: str | None
    summary: str | None
    surface: str


class ExperimentSummary(TypedDict):
    analysed_at: str | None
    arms: list[ArmSummary]
    created_at: str
    expired: bool
    expires_at: str | None
    id: str
    keep_seconds: float
    margin: float
    metric: Literal["converted", "events", "value"]
    shipped: str | None
    status: Literal["running", "stopped", "shipped", "rolled_back"]
    stopped_at: str | None
    surface: str


class Explanation(TypedDict):
    affinity: float
    offset: float
    prior: float


class ExportSummary(TypedDict):
    created_at: str
    expires_at: str | None
    format: Literal["jsonl", "csv", "parquet"]
    graph_revision: int
    id: str
    k: int
    model: str
    surface: str | None


class Fairness(TypedDict):
    arp: Measure | None
    chance_share: float | None
    dp: Measure | None
    eo: Measure | None
    exposure_ratio: Measure | None
    fullness_ratio: Measure | None
    graph_segregation: float | None
    groups: list[GroupRow]
    had_labels: bool
    impact_ratio: Measure | None
    known_share: float | None
    labels_wanted: int | None
    limits: dict[str, float]
    list_gap: Measure | None
    of_everyone: list[str]
    pairs: list[PairRow]
    quality_ratio: Measure | None
    rb_linear: Measure | None
    rb_linear_aligned: Measure | None
    rb_svm: Measure | None
    rb_svm_aligned: Measure | None
    relative_dp: Measure | None
    rests_on: list[str]
    scattered: bool
    segregation: Measure | None
    unadjusted_quality_ratio: Measure | None
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]
    verdicts: dict[str, Literal["disparity", "insufficient_data", "no_disparity_found"]]
    withheld: Fairness | None


class FileStart(TypedDict):
    names: list[str]
    rows: list[list[str]]


class FirstRowsOptions(TypedDict, total=False):
    decimal: Literal[".", ","] | None
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    holding: Literal["edges", "attributes", "catalog", "impressions"]
    member: str | None
    quotes: bool
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    sheet: str | None
    skip_incomplete: bool
    skip_lines: int | None


class Gate(TypedDict):
    max_list_gap: float | None
    max_relative_dp: float | None
    max_segregation: float | None
    min_auc: float | None
    min_exposure_ratio: float | None
    min_fullness_ratio: float | None
    min_impact_ratio: float | None
    min_ndcg: float | None
    min_quality_ratio: float | None
    shares: Literal["members", "edges"] | dict[str, dict[str, float]] | None
    split: Literal["random", "time", "history"] | None
    verdict: bool | None


class GateInput(TypedDict, total=False):
    max_list_gap: float | None
    max_relative_dp: float | None
    max_segregation: float | None
    min_auc: float | None
    min_exposure_ratio: float | None
    min_fullness_ratio: float | None
    min_impact_ratio: float | None
    min_ndcg: float | None
    min_quality_ratio: float | None
    shares: Literal["members", "edges"] | Mapping[Any, Mapping[Any, float]] | None
    split: Literal["random", "time", "history"] | None
    verdict: bool | None


class GateResult(TypedDict):
    bounds: dict[str, Bound]
    findings: list[str]
    overrides: list[str]
    passed: bool


class GetNeighboursOptions(TypedDict, total=False):
    fields: str | None
    k: int
    side: Literal["user", "item"] | None


class Grant(TypedDict):
    graphs: list[str] | None
    id: str
    scopes: list[Literal["read", "write", "sensitive", "admin"]]


class GraphSummary(TypedDict):
    attribute_upload: UploadSummary | None
    attributes: list[AttributeSummary]
    catalog_upload: UploadSummary | None
    created_at: str
    edges: int
    has_times: bool
    has_weights: bool
    kind: Literal["unipartite", "bipartite", "directed"]
    live_model: str | None
    min_weight: float | None
    name: str
    nodes: int
    properties: list[PropertySummary]
    replacing: Replacing | None
    revision: int
    seen: int
    sides: dict[str, int] | None
    upload: UploadSummary


class GroupCost(TypedDict):
    label: str | None
    lists: int
    ndcg: float
    plain_ndcg: float


class GroupResult(TypedDict):
    converted: MetricResult
    events: MetricResult
    lists: int
    people: int
    people_needed: int | None
    value: MetricResult
    verdict: Literal["better", "no_worse", "worse", "undecided"] | None


class GroupRow(TypedDict):
    exposure: Measure | None
    exposure_to_best: float | None
    label: str | None
    list_gap: Measure | None
    list_length: Measure | None
    lists: int | None
    ndcg: Measure | None
    nodes: int
    own_group_chance: float | None
    own_group_share: float | None
    places: int | None
    quality_to_best: float | None
    side: Literal["user", "item"] | None
    small: bool
    uptake: Measure | None
    uptake_when_shown: Measure | None


class Health(TypedDict):
    status: str


class Hidden(TypedDict):
    node: str
    side: Literal["user", "item"] | None


class History(TypedDict):
    count: int
    followers: int | None
    items: list[HistoryEntry]
    node: str
    properties: dict[str, str | int | float | bool | list[str] | None]
    side: Literal["user", "item"] | None


class HistoryEntry(TypedDict):
    count: int
    node: str
    properties: dict[str, str | int | float | bool | list[str] | None]
    time: float | None
    weight: float | None


class HybridRequest(TypedDict):
    attributes: list[str] | None
    dimensions: int
    fair: bool
    gate: Gate | None
    groups_at_serving: bool
    method: Literal["hybrid"]
    prior_smoothing: float
    promote: bool | None
    seed: int
    targets: Targets | None


class HybridRequestInput(TypedDict, total=False):
    attributes: Iterable[str] | None
    dimensions: int
    fair: bool
    gate: GateInput | None
    groups_at_serving: bool
    method: Literal["hybrid"]
    prior_smoothing: float
    promote: bool | None
    seed: int
    targets: TargetsInput | None


class ImpressionInput(TypedDict, total=False):
    node: str | int | None
    rank: int
    request: str | int
    target: str | int | None
    time: str | float | None


class ImpressionTally(TypedDict):
    duplicates: int
    erased: int
    known: KnownIds | None
    reading: Reading | None
    stored: int
    upload: str | None


class Job(TypedDict):
    created_at: str
    error: str | None
    findings: list[str]
    finished_at: str | None
    gate: GateResult | None
    graph: str
    id: str
    kind: str
    progress: float
    promoted: bool | None
    receipt: dict[str, Any] | None
    result: str | None
    stage: str
    started_at: str | None
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]


class KeySummary(TypedDict):
    created_at: str
    graphs: list[str] | None
    id: str
    name: str
    schedules: list[str]
    scopes: list[Literal["read", "write", "sensitive", "admin"]]
    webhooks: list[str]


class KnownIds(TypedDict):
    nodes: int
    of_nodes: int
    of_targets: int
    targets: int


class Lift(TypedDict):
    high: float | None
    low: float
    value: float | None


class ListAnswer(TypedDict):
    arm: str | None
    balance: str | None
    blend: float | None
    items: list[Entry]
    model: str | None
    next: str | None
    node: str | None
    prior: Literal["oblivious", "biased", "parity", "blend"]
    request: str | None
    side: Literal["user", "item"] | None
    source: Literal["model", "history", "popularity", "trending", "none"] | Literal["outside"]


class ListCheck(TypedDict):
    exposure_ratio: Measure | None
    fullness_ratio: Measure | None
    graph_segregation: float | None
    impact_ratio: Measure | None
    limits: dict[str, float]
    list_gap: Measure | None
    lists: int
    quality_ratio: Measure | None
    segregation: Measure | None
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]
    verdicts: dict[str, Literal["disparity", "insufficient_data", "no_disparity_found"]]


class ListInArm(TypedDict):
    activity: int
    arm: str
    time: str


class ListsAnswer(TypedDict):
    balance: str | None
    blend: float | None
    model: str | None
    prior: Literal["oblivious", "biased", "parity", "blend"]
    results: list[Result]
    side: Literal["user", "item"] | None
    skipped: dict[str, int]


class LiveSettings(TypedDict):
    balance: str | None
    blend: float | None
    live_prices: bool
    model: str
    prior: Literal["oblivious", "biased", "parity"] | None


class Measure(TypedDict):
    high: float
    low: float
    value: float


class MetricResult(TypedDict):
    count: int | float
    lift: Lift | None
    value: float


class ModelSummary(TypedDict):
    as_trained: bool
    cost: Cost | None
    created_at: str
    edges: int
    estimated: list[str]
    fair: bool
    gate: GateResult | None
    graph_revision: int
    id: str
    index_agreement: float | None
    list_check: dict[str, ListCheck]
    live: bool
    method: str
    nodes: int
    overrides: list[str]
    params: dict[str, Any]
    scheduled: bool
    seconds: float
    targets: dict[str, dict[str, Outcome]]


class MonitorState(TypedDict):
    alarms: list[Alarm]
    attributes: list[str] | None
    audit: str | None
    delay_seconds: float
    disparity: bool
    due_at: str
    every_seconds: float
    k: int | None
    keep_seconds: float
    labels_withheld: bool
    max_list_gap: float
    max_segregation: float | None
    min_impact_ratio: float | None
    overrides: list[str]
    record: float
    shares: Literal["members", "edges"] | dict[str, dict[str, float]]
    side: Literal["user", "item"] | None
    surface: str | None
    threshold: float
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found", "failed"] | None
    webhook: str | None
    webhook_secret: str | None
    webhook_stopped: bool
    window_seconds: float | None


class Neighbour(TypedDict):
    node: str
    properties: dict[str, Any] | None


class NewKey(TypedDict):
    created_at: str
    graphs: list[str] | None
    id: str
    key: str
    name: str
    schedules: list[str]
    scopes: list[Literal["read", "write", "sensitive", "admin"]]
    webhooks: list[str]


class NodeData(TypedDict):
    attributes: dict[str, str | None]
    blocked: list[str]
    chances: dict[str, dict[str, float]]
    edges: list[PairEvents]
    experiments: list[NodeInExperiment]
    exports: list[NodeInExport]
    followers: list[PairEvents] | None
    former_neighbours: list[str]
    hidden: bool
    impressions: list[NodeInImpressions]
    models: list[NodeInModel]
    neighbours: list[str]
    node: str
    properties: dict[str, str | int | float | bool | list[str] | None]
    seen: list[PairEvents]
    seen_by: list[PairEvents] | None
    side: Literal["user", "item"] | None
    surfaces: list[NodeOnSurface]
    uploaded_attributes: dict[str, str | None]
    uploaded_properties: dict[str, str | int | float | bool | list[str] | None]


class NodeInExperiment(TypedDict):
    events: list[EventInExperiment]
    experiment: str
    file: str
    lists: list[ListInArm]
    times_listed: int
    times_taken: int
    was_shown: list[Place]


class NodeInExport(TypedDict):
    export: str
    own_list: list[dict[str, Any]]
    times_listed: int


class NodeInImpressions(TypedDict):
    file: str
    times_listed: int
    was_shown: list[Place]


class NodeInModel(TypedDict):
    attributes: dict[str, str | None]
    cluster: int | None
    edges: list[PairEvents]
    estimated_groups: dict[str, dict[str, float]] | None
    followers: list[PairEvents] | None
    model: str
    neighbours: list[str]
    priors: dict[str, Any] | None
    vector: list[float] | None


class NodeOnSurface(TypedDict):
    lists: list[RememberedList]
    pinned_at: int | None
    surface: str
    times_listed: int


class Outcome(TypedDict):
    asked: float
    fitted: float | None
    high: float | None
    low: float | None
    met: bool | None
    reached: float | None
    side: Literal["user", "item"] | None


class PairEvents(TypedDict):
    count: int
    earlier_times: list[float]
    node: str
    time: float | None
    weight: float | None


class PairRow(TypedDict):
    accepted: float | None
    exposure: Measure | None
    held_out_score: float | None
    listed: str | None
    listing: str | None
    mean_score: float | None


class Pin(TypedDict):
    node: str | int
    rank: int
    side: Literal["user", "item"] | None


class PinInput(TypedDict, total=False):
    node: str | int
    rank: int
    side: Literal["user", "item"] | None


class Place(TypedDict):
    rank: int
    surface: str | None
    target: str
    time: str


class PolicyLimits(TypedDict):
    max_list_gap: float
    max_segregation: float | None
    min_impact_ratio: float | None
    threshold: float


class PolicyLimitsInput(TypedDict, total=False):
    max_list_gap: float
    max_segregation: float | None
    min_impact_ratio: float | None
    threshold: float


class PolicyState(TypedDict):
    attributes: dict[str, Targets | None]
    estimate_groups: bool
    limits: PolicyLimits
    live_model_fitted: bool
    notes: list[str]
    public: list[str]
    sides: list[Literal["user", "item"]] | None
    targets: Targets | None


class Problem(TypedDict):
    choices: list[Any] | None
    detail: str
    erased: bool | None
    field: str | None
    status: int
    title: str
    type: str


class PropertyMatch(TypedDict):
    node: str
    value: str


class PropertyMatches(TypedDict):
    items: list[PropertyMatch]


class PropertySummary(TypedDict):
    name: str
    side: Literal["user", "item"] | None
    type: Literal["text", "number", "boolean", "date", "list"]


class PropertyValues(TypedDict):
    max: str | int | float | bool | list[str] | None
    min: str | int | float | bool | list[str] | None
    name: str
    nodes: int
    side: Literal["user", "item"] | None
    type: Literal["text", "number", "boolean", "date", "list"]
    values: list[str | int | float | bool | list[str] | None] | None


class RankUptake(TypedDict):
    rank: int
    shown: int
    taken: int


class Reached(TypedDict):
    asked: float
    eased_to: float | None
    high: float | None
    lists: int
    low: float | None
    met: bool | None
    reached: float | None


class Readiness(TypedDict):
    queue: str
    status: str


class Reading(TypedDict):
    attributes: list[str]
    columns: dict[str, str]
    compression: str | None
    directed: bool | None
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"]
    header: bool | None
    matrix: bool
    merged_pairs: int
    note: str | None
    separator: str | None
    sheet: str | None
    skipped: dict[str, int]
    unused: list[str]
    unused_types: str | None


class Receipt(TypedDict):
    finished_at: str
    models_still_influenced: list[str]
    out_of_reach: list[str]
    reference: str
    removed: dict[str, int | list[str]]


class RecommendManyOptions(TypedDict, total=False):
    balance: str | None
    because: bool
    blend: float | None
    candidates: Iterable[str | int] | None
    cursor: str | None
    diversify: str | None
    exact: bool
    exclude: Iterable[str | int]
    fallback: Literal["popularity", "trending"] | None
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    history: Iterable[str | int] | None
    k: int
    max_per_value: int
    model: str
    nodes: Iterable[str | int] | None
    offset: int
    preview: bool
    prior: Literal["oblivious", "biased", "parity"] | None
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    surface: str | None


class RecommendOptions(TypedDict, total=False):
    balance: str | None
    because: bool
    blend: float | None
    cursor: str | None
    diversify: str | None
    exact: bool
    fallback: Literal["popularity", "trending"] | None
    fields: Iterable[str] | str
    filter: Mapping[str, Any] | Mapping[Any, ConditionInput] | None
    k: int
    max_per_value: int
    model: str
    offset: int
    preview: bool
    prior: Literal["oblivious", "biased", "parity"] | None
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    surface: str | None


class Remedy(TypedDict):
    attribute: str
    expected: Measure | None
    measure: str
    ndcg: Measure | None
    reads_groups: bool
    setting: dict[str, str | float | bool] | None
    surface: str | None
    surface_change: SurfaceChange | None
    text: str
    train: dict[str, Any] | None


class RememberedList(TypedDict):
    nodes: list[str]
    time: str


class ReplaceAttributesOptions(TypedDict, total=False):
    bins: Mapping[str, Any] | str
    columns: Iterable[str] | None
    confirm: bool
    decimal: Literal[".", ","] | None
    dry_run: bool
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    id: str | None
    member: str | None
    merge: Mapping[str, Any] | str
    missing: Iterable[str] | None
    names: Iterable[str] | None
    probabilities: Mapping[str, Any] | str
    quotes: bool
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    sheet: str | None
    side: Literal["user", "item"] | None
    skip_incomplete: bool
    skip_lines: int | None


class ReplaceCatalogOptions(TypedDict, total=False):
    columns: Iterable[str] | None
    confirm: bool
    decimal: Literal[".", ","] | None
    dry_run: bool
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    id: str | None
    member: str | None
    missing: Iterable[str] | None
    names: Iterable[str] | None
    quotes: bool
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    separators: Mapping[str, Any] | str
    sheet: str | None
    side: Literal["user", "item"] | None
    skip_incomplete: bool
    skip_lines: int | None
    time_format: str | None
    types: Mapping[str, Any] | str


class ReplaceEdgesOptions(TypedDict, total=False):
    bins: Mapping[str, Any] | str
    columns: Iterable[str] | None
    decimal: Literal[".", ","] | None
    dry_run: bool
    encoding: str | None
    format: Literal["csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"] | None
    header: bool | None
    id: str | None
    matrix: bool | None
    member: str | None
    merge: Mapping[str, Any] | str
    min_weight: float | None
    missing: Iterable[str] | None
    quotes: bool
    same_nodes: bool
    separator: Literal[",", ";", "\t", "|", " ", "::"] | None
    sheet: str | None
    skip_incomplete: bool
    skip_lines: int | None
    source: str | None
    target: str | None
    time: str | None
    time_format: str | None
    type: str | None
    weight: str | None
    weights: Mapping[str, Any] | str


class Replacing(TypedDict):
    edges_added: int
    edges_kept: int
    edges_lost: int
    nodes_added: int
    nodes_kept: int
    nodes_lost: int


class RerankListOptions(TypedDict, total=False):
    balance: str | None
    cursor: str | None
    diversify: str | None
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    k: int
    max_per_value: int
    offset: int
    preview: bool
    side: Literal["user", "item"] | None
    surface: str | None


class Reranked(TypedDict):
    arm: str | None
    balance: str | None
    items: list[Entry]
    next: str | None
    node: str
    request: str | None
    side: Literal["user", "item"] | None


class Resolved(TypedDict):
    accept_share: float
    attributes: list[str] | None
    balance: str | None
    blend: float | None
    confidence: float
    impressions: Window | None
    k: int | None
    labels_withheld: bool
    lists: int | None
    max_list_gap: float
    max_lists: int | None
    max_segregation: float | None
    min_impact_ratio: float | None
    mode: Literal["splits", "test_edges", "lists", "impressions"]
    prior: Literal["oblivious", "biased", "parity"] | None
    repeats: Literal["exclude", "include", "only"] | None
    seed: int
    shares: Literal["members", "edges"] | dict[str, dict[str, float]]
    side: Literal["user", "item"] | None
    split: Literal["random", "time", "history"] | None
    splits: int | None
    surface: str | None
    systems: list[Literal["model", "biased", "plain", "cne", "popularity", "random", "lists"]] | None
    test_edges: int | None
    threshold: float


class Result(TypedDict):
    arm: str | None
    items: list[Entry]
    next: str | None
    node: str | None
    request: str | None
    source: Literal["model", "history", "popularity", "trending", "none"] | Literal["outside"]


class RollBackOptions(TypedDict, total=False):
    balance: str | None
    blend: float | None
    live_prices: bool
    model: str
    prior: Literal["oblivious", "biased", "parity"] | None


class Rollback(TypedDict):
    to: LiveSettings | None


class ScheduleState(TypedDict):
    due_at: str
    every_seconds: float
    keep: int
    last_job: str | None
    model: EmbeddingRequest | HybridRequest | SpectralRequest
    skipped: SkippedTraining | None


class Scope(TypedDict):
    edges: int
    fair: bool | None
    held_out_edges: int
    history_splits: dict[str, int]
    kind: Literal["unipartite", "bipartite", "directed"]
    listing_nodes: int
    lists: int
    method: str | None
    nodes: int
    own_surfaces: dict[str, str]
    possible_pairs: int
    priced_by: int | None
    reads_groups: bool
    scored_pairs: int
    skipped: dict[str, int]
    surface: str | None
    surface_rules: list[str]
    unaudited_direction: bool
    unprotected: list[str]
    unrecorded: list[str]
    window: list[float] | None


class ScorePairsOptions(TypedDict, total=False):
    balance: str | None
    blend: float | None
    explain: bool
    model: str
    prior: Literal["oblivious", "biased", "parity"] | None


class ScoredItemInput(TypedDict, total=False):
    node: str | int
    score: float


class ScoresAnswer(TypedDict):
    blend: float | None
    explanations: list[Explanation | None] | None
    model: str | None
    prior: Literal["oblivious", "biased", "parity", "blend"]
    scores: list[float | None]


class SetLiveOptions(TypedDict, total=False):
    balance: str | None
    blend: float | None
    live_prices: bool
    model: str
    prior: Literal["oblivious", "biased", "parity"] | None


class SetMonitorOptions(TypedDict, total=False):
    attributes: Iterable[str] | None
    delay_seconds: float
    every_seconds: float
    k: int | None
    keep_seconds: float
    labels_withheld: bool
    max_list_gap: float
    max_segregation: float | None
    min_impact_ratio: float | None
    record: float
    shares: Literal["members", "edges"] | Mapping[Any, Mapping[Any, float]]
    side: Literal["user", "item"] | None
    surface: str | None
    threshold: float
    webhook: str | None
    window_seconds: float | None


class SetPolicyOptions(TypedDict, total=False):
    attributes: Mapping[Any, TargetsInput | None]
    estimate_groups: bool
    limits: PolicyLimitsInput
    public: Iterable[str]
    sides: Iterable[Literal["user", "item"]] | None
    targets: TargetsInput | None


class SetScheduleOptions(TypedDict, total=False):
    keep: int


class SetSurfaceOptions(TypedDict, total=False):
    boosts: Iterable[BoostInput]
    cap: CapInput | None
    diversify: str | None
    fallback: Literal["popularity", "trending"] | None
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    k: int
    live_prices: bool
    max_per_value: int
    model: str | None
    pins: Iterable[PinInput]
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    targets: TargetsInput | None


class SideVerdict(TypedDict):
    attributes: dict[str, Evenness]
    side: Literal["user", "item"]
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]


class SimilarAnswer(TypedDict):
    arm: str | None
    items: list[Neighbour]
    model: str
    next: str | None
    request: str | None


class SimilarNodesAmongOptions(TypedDict, total=False):
    balance: str | None
    candidates: Iterable[str | int] | None
    cursor: str | None
    diversify: str | None
    exclude: Iterable[str | int]
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    k: int
    max_per_value: int
    model: str
    offset: int
    preview: bool
    side: Literal["user", "item"] | None
    surface: str | None


class SkippedTraining(TypedDict):
    at: str
    cause: Literal["unchanged", "still_training"]


class SpectralRequest(TypedDict):
    attributes: list[str] | None
    clusters: int
    fair: bool
    gate: Gate | None
    groups_at_serving: bool
    method: Literal["fair_sc"]
    min_balance: float | None
    normalized: bool
    prior_smoothing: float
    promote: bool | None
    regularization: float | None
    seed: int
    targets: Targets | None


class SpectralRequestInput(TypedDict, total=False):
    attributes: Iterable[str] | None
    clusters: int
    fair: bool
    gate: GateInput | None
    groups_at_serving: bool
    method: Literal["fair_sc"]
    min_balance: float | None
    normalized: bool
    prior_smoothing: float
    promote: bool | None
    regularization: float | None
    seed: int
    targets: TargetsInput | None


class StartAuditOptions(TypedDict, total=False):
    accept_share: float
    attributes: Iterable[str] | None
    balance: str | None
    blend: float | None
    confidence: float
    impressions: WindowInput | None
    k: int | None
    labels_withheld: bool
    lists: Mapping[Any, Iterable[str | int]] | None
    max_list_gap: float
    max_lists: int | None
    max_segregation: float | None
    min_impact_ratio: float | None
    model: str
    prior: Literal["oblivious", "biased", "parity"] | None
    repeats: Literal["exclude", "include", "only"] | None
    seed: int
    shares: Literal["members", "edges"] | Mapping[Any, Mapping[Any, float]]
    side: Literal["user", "item"] | None
    split: Literal["random", "time", "history"] | None
    splits: int | None
    surface: str | None
    systems: Iterable[Literal["model", "biased", "plain", "cne", "popularity", "random", "lists"]] | None
    test_edges: Iterable[Iterable[str | int]] | IntoDataFrame | None
    threshold: float


class StartExperimentOptions(TypedDict, total=False):
    keep_seconds: float
    margin: float
    metric: Literal["converted", "events", "value"]
    surface: str


class StartExportOptions(TypedDict, total=False):
    balance: str | None
    blend: float | None
    candidates: Iterable[str | int] | None
    diversify: str | None
    exact: bool
    exclude: Iterable[str | int]
    fields: Iterable[str] | str
    filter: Mapping[Any, ConditionInput] | None
    format: Literal["jsonl", "csv", "parquet"]
    k: int
    max_per_value: int
    model: str
    offset: int
    prior: Literal["oblivious", "biased", "parity"] | None
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    surface: str | None


class StoredAudit(TypedDict):
    clusters: dict[str, ClusterReport] | None
    created_at: str
    densities: dict[str, list[Density]]
    earlier_rules: str | None
    findings: list[str]
    graph_revision: int
    id: str
    intersections: dict[str, Evenness]
    model: str | None
    options: Resolved
    other_side: SideVerdict | None
    overrides: list[str]
    own_limits: list[str]
    remedies: list[Remedy]
    rules: int
    scope: Scope
    stale: list[Literal["groups", "live", "policy"]]
    subject: Literal["live", "trial", "shown", "given"] | None
    surfaces: dict[str, SurfaceVerdict]
    systems: dict[str, System]
    targets: TargetReport | None
    trainings: list[Trial]
    trials: list[Trial]
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]


class StoredImpressions(TypedDict):
    first: str | None
    keep_seconds: float
    last: str | None
    rows: int


class SurfaceChange(TypedDict):
    name: str
    options: dict[str, Any]


class SurfaceHeadline(TypedDict):
    attributes: dict[str, AttributeHeadline]
    lists: int
    too_few: bool
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]


class SurfaceSummary(TypedDict):
    boosts: list[Boost]
    cap: Cap | None
    diversify: str | None
    experiment: str | None
    fallback: Literal["popularity", "trending"] | None
    fields: list[str] | str
    filter: dict[str, Condition] | None
    k: int
    lists: int
    live_prices: bool
    max_per_value: int
    model: str | None
    name: str
    named_targets: Targets | None
    notes: list[str] | None
    overrides: list[str] | None
    pins: list[Pin]
    repeats: Literal["exclude", "include", "only"]
    side: Literal["user", "item"] | None
    targets: dict[str, dict[str, Reached]] | None


class SurfaceVerdict(TypedDict):
    attributes: dict[str, Fairness]
    lists: int
    owners: int
    too_few: bool
    verdict: Literal["disparity", "insufficient_data", "no_disparity_found"]


class System(TypedDict):
    attributes: dict[str, Fairness]
    auc: Measure | None
    coverage: Measure | None
    ndcg: Measure | None
    recall: Measure | None


class Tally(TypedDict):
    added: int
    erased: int
    removed: int
    seen: int
    unchanged: int
    updated: int


class TargetReport(TypedDict):
    cost: Cost | None
    estimated: list[str]
    group_costs: dict[str, list[GroupCost]]
    targets: dict[str, dict[str, Outcome]]
    trade_offs: dict[str, list[TradeOff]]


class Targets(TypedDict):
    exposure_ratio: float | None
    impact_ratio: float | None
    list_gap: float | None
    segregation: float | None
    shares: Literal["members", "edges"] | dict[str, dict[str, float]]


class TargetsInput(TypedDict, total=False):
    exposure_ratio: float | None
    impact_ratio: float | None
    list_gap: float | None
    segregation: float | None
    shares: Literal["members", "edges"] | Mapping[Any, Mapping[Any, float]]


class TradeOff(TypedDict):
    ndcg: float
    reached: float


class TrainModelOptions(TypedDict, total=False):
    attributes: Iterable[str] | None
    clusters: int
    dimensions: int
    fair: bool
    gate: GateInput | None
    groups_at_serving: bool
    method: Literal["debayes", "cne"] | Literal["hybrid"] | Literal["fair_sc"]
    min_balance: float | None
    normalized: bool
    prior_smoothing: float
    promote: bool | None
    regularization: float | None
    seed: int
    targets: TargetsInput | None


class Trial(TypedDict):
    attributes: dict[str, Evenness]
    balance: str | None
    blend: float
    harms: list[list[str]]
    missed: list[list[str]]
    ndcg: Measure | None
    train: dict[str, Any] | None
    worst_served: WorstServed | None


class UploadSummary(TypedDict):
    below_min_weight: int
    duplicates: int
    erased: int
    incomplete: int
    options: dict[str, Any]
    reading: Reading
    repeats: int
    rows: int
    self_loops: int
    side: Literal["user", "item"] | None
    unmatched: int


class WantedLabel(TypedDict):
    node: str
    share: float


class WantedLabels(TypedDict):
    items: list[WantedLabel]


class Window(TypedDict):
    since: float | str | None
    until: float | str | None


class WindowInput(TypedDict, total=False):
    since: float | str | None
    until: float | str | None


class WorstServed(TypedDict):
    after: float
    attribute: str
    before: float
    label: str
