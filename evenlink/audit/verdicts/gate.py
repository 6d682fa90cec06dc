"""Bounds that a model must pass before it goes live."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from evenlink.audit.lists.groups import groupings
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures import VerdictMeasure, measure_named, registered
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import AuditOptions
from evenlink.audit.results import AuditPart, Fairness, Measure
from evenlink.audit.validation import on_each_side
from evenlink.audit.verdicts.assessment import worst
from evenlink.audit.verdicts.model_audit import ByAttribute, ModelAudit, pooled
from evenlink.audit.wording import interval
from evenlink.compute import threads
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import SplitBy
from evenlink.graph.live import LiveGraph
from evenlink.metrics import LARGE_GROUP, Auc, Definition, Ndcg, Needs, RelativeDp, Shares
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.options import Options, Scoring
from evenlink.progress import Progress, no_progress, step_of
from evenlink.targets.checks import check_shares
from evenlink.training import starting_policy

_SETTINGS = {"shares", "split"}
_WITHHELD = " among the nodes whose labels were withheld, taken as a sample of all,"
_Found = dict[str, Measure | None]
"""Measures, by the words that say what each is of."""


class Gate(Options, extra="allow"):
    """The bad end of each interval must pass, for every attribute that the measure applies to.

    Each measure has a bound, `min_NAME` if more is better and otherwise `max_NAME`.
    """

    __pydantic_extra__: dict[str, float | None] = Field(init=False)

    verdict: bool | None = None
    """True asks for the verdict `no_disparity_found`, by the policy's limits."""
    min_ndcg: float | None = Field(None, ge=0, le=1)
    """The least nDCG@10 on held-out edges."""
    min_auc: float | None = Field(None, ge=0, le=1)
    """The least AUC on held-out edges."""
    max_relative_dp: float | None = Field(None, ge=0, le=1e6)
    """The most DP, over the mean score."""
    min_exposure_ratio: float | None = Field(None, ge=0, le=1)
    max_segregation: float | None = Field(None, ge=0, le=1)
    """How far from 0 it may be, either way."""
    max_list_gap: float | None = Field(None, ge=0, le=1)
    min_fullness_ratio: float | None = Field(None, ge=0, le=1)
    min_quality_ratio: float | None = Field(None, ge=0, le=1)
    min_impact_ratio: float | None = Field(None, ge=0, le=1)
    shares: Shares | None = None
    """What each listed group is due. By default, what the policy says."""
    split: SplitBy | None = None
    """Which edges are held out, as in an audit."""

    @model_validator(mode="after")
    def _some_bound(self) -> Self:
        names = ["verdict", *(kind.bound_name() for kind in bounded_measures())]
        if unknown := sorted((self.model_extra or {}).keys() - set(names)):
            raise ValueError(f"a gate has no bound `{unknown[0]}`: it takes {', '.join(names)}")
        if not self.verdict and not self.bounds:
            raise ValueError(f"give at least one of {', '.join(names)}")
        return self

    @property
    def bounds(self) -> dict[str, float]:
        """The limits that were given, by name."""
        return self.model_dump(exclude={"verdict", *_SETTINGS}, exclude_none=True)

    @property
    def measures(self) -> list[type[Definition]]:
        """The measures that it bounds."""
        return [kind for kind in bounded_measures() if kind.bound_name() in self.bounds]


class Bound(AuditPart):
    """How the model stands against one bound."""

    limit: float | None
    """Null for `verdict`."""
    measure: Measure | None
    """For the attribute that does worst. Null if it could not be measured, which fails."""
    passed: bool
    finding: str


class GateResult(AuditPart):
    """It holds no group's label or size."""

    passed: bool
    bounds: dict[str, Bound]
    findings: list[str] = Field(default_factory=list)
    """Why it failed: the finding of each bound that did."""
    overrides: list[str] = Field(default_factory=list)
    """`shares`, if the gate's own replaced the policy's."""


def bounded_measures() -> list[type[Definition]]:
    """Every measure that a gate can bound."""
    return [Ndcg, Auc, RelativeDp, *registered()]


def check_gate(gate: Gate, graph: Graph, policy: Policy | None = None) -> None:
    """Raises `InvalidInput` for a bound on a measure that applies to none of the shown lists."""
    policy = policy or Policy()
    names = policy.covered(graph.attribute_names)
    sides = policy.shown_sides(graph.kind)
    if gate.shares:
        check_shares(gate.shares, graph)
    if gate.split not in (None, "random") and graph.sides[0].times is None:
        raise InvalidInput("the graph's edges have no times: split at `random`", "gate")
    audited = [each for side in sides for each in groupings(graph, side, names).values()]
    audited = [each for each in audited if each.divides]
    for kind in gate.measures:
        usable = any(map(kind.applies, audited)) if issubclass(kind, VerdictMeasure) else audited
        if not usable and kind.needs is not Needs.NOTHING:
            raise _lacking(kind.bound_name(), kind.needs)
    if gate.verdict and not audited:
        raise _lacking("verdict", Needs.ANY_GROUPS)


def _lacking(bound: str, needs: Needs) -> InvalidInput:
    return InvalidInput(f"{bound} needs {needs.value}: upload one, or leave it out", "gate")


def judge(
    gate: Gate,
    graph: LiveGraph,
    model: Model,
    scoring: Scoring,
    progress: Progress = no_progress,
    policy: Policy | None = None,
) -> GateResult:
    """Measure what the gate bounds, for a model that serves `graph` under `scoring`.

    Measures of lists come from the model itself. The others come from refits, as in an audit. The
    `policy` is as for an audit, and says whose lists are judged.
    """
    policy = starting_policy(policy or model.options.policy, graph, model.options)
    given = scoring.model_dump() | gate.model_dump(include=_SETTINGS, exclude_none=True)
    overrides = policy.overridden_by(given)
    if gate.min_quality_ratio and not gate.verdict:
        # Further splits are then taken until this bound is decided.
        given["threshold"] = gate.min_quality_ratio
    sides = on_each_side(AuditOptions(**given, seed=model.options.seed), graph, policy)
    judgements = []
    for number, options in enumerate(sides):
        subject = ModelAudit(model, graph, options.under(policy, graph), policy=policy)
        step = step_of(progress, number / len(sides), (number + 1) / len(sides))
        judgements.append(_Judgement(gate, subject, step))
    check_gate(gate, judgements[0].subject.graph, policy)
    with threads.using():
        bounds = dict(_bounds(gate, judgements))
    failures = [each.finding for each in bounds.values() if not each.passed]
    return GateResult(passed=not failures, bounds=bounds, findings=failures, overrides=overrides)


def _bounds(gate: Gate, sides: Sequence["_Judgement"]) -> Iterator[tuple[str, Bound]]:
    for kind in gate.measures:
        name = kind.bound_name()
        found = {of + side.where: own for side in sides for of, own in side.measure(kind).items()}
        yield name, _bound(kind, gate.bounds[name], found)
    if gate.verdict:
        judged = [(name + side.where, own) for side in sides for name, own in side.judged.items()]
        yield "verdict", _verdict_bound(judged)


@dataclass
class _Judgement:
    """Of the lists of one side. Each costly step is taken once, and only if some bound needs it."""

    gate: Gate
    subject: ModelAudit
    progress: Progress

    @property
    def where(self) -> str:
        """The words that name the side in a finding."""
        side = self.subject.options.side
        return f" in the lists made for {side}s" if side else ""

    def measure(self, kind: type[Definition]) -> _Found:
        if issubclass(kind, VerdictMeasure):
            return self._of_lists(kind)
        if kind is Ndcg:
            return {"": self._tested_lists.system.ndcg}
        evaluation, scorer = self._refit
        return {"": evaluation.auc(scorer)} if kind is Auc else self._relative_dps()

    @cached_property
    def _served(self) -> ByAttribute:
        return self.subject.served.evidence

    @cached_property
    def _refit(self) -> tuple[Evaluation, Scorer]:
        return self.subject.tested(0, step_of(self.progress, 0, 0.6))

    @cached_property
    def _tested_lists(self) -> Measured:
        evaluation, scorer = self._refit
        return evaluation.lists(scorer)

    @cached_property
    def judged(self) -> dict[str, Fairness]:
        evidence = self._served
        held_out = {kind for kind in registered() if kind.needs_held_out_edges}
        if self.gate.verdict or held_out.intersection(self.gate.measures):
            evidence = pooled(evidence, self._tested_lists.evidence)
        self.progress("checking the gate", 0.6)
        return self.subject.verdicts(evidence, progress=step_of(self.progress, 0.6, 1))

    def _of_lists(self, kind: type[VerdictMeasure]) -> _Found:
        found = {}
        for name, fairness in self.judged.items():
            if kind.applies(self._served[name].grouping):
                found[f" of {name}"] = fairness.among_large(kind.name)
                if self._served[name].few_labels:
                    withheld = fairness.withheld or Fairness()
                    found[f" of {name}{_WITHHELD}"] = withheld.among_large(kind.name)
        return found

    def _relative_dps(self) -> _Found:
        evaluation, scorer = self._refit
        found = {f" of {name}": gap for name, gap in evaluation.relative_dp(scorer).items()}
        if scarce := self.subject.scarce(self._served):
            gaps: _Found = dict.fromkeys(scarce)
            with suppress(InvalidInput):  # With too few labels left to train on, they stay None.
                evaluation, scorer = self.subject.tested(0, withheld=scarce)
                gaps |= evaluation.relative_dp(scorer)
            found |= {f" of {name}{_WITHHELD}": gap for name, gap in gaps.items()}
        return found


def _bound(kind: type[Definition], limit: float, found: _Found) -> Bound:
    """Judged by the worst of what was found. Whatever could not be measured fails."""
    title = kind.title
    better = kind.better
    taken = {of: measure for of, measure in found.items() if measure}
    of = max(taken, key=lambda each: taken[each].badness_range(better)[1], default="")
    standing = taken[of].standing(better, limit) if taken else "no_disparity_found"
    if len(taken) < len(found) and standing == "no_disparity_found":
        of = next(each for each in found if each not in taken)
        finding = (
            f"The {title}{of} could not be measured, for want of two groups of {LARGE_GROUP} nodes "
            "with enough lists or edges, so the gate fails."
        )
        return Bound(limit=limit, measure=None, passed=False, finding=finding)
    outcome = {
        "no_disparity_found": ", so it passes.",
        "disparity": ", so it fails.",
        "insufficient_data": " over the whole interval. The data cannot show that, so it fails.",
    }[standing]
    finding = (
        f"The {title}{of} is {interval(taken[of], 3)}. The gate asks for it to be "
        f"{better.asks(limit)}{outcome}"
    )
    passed = standing == "no_disparity_found"
    return Bound(limit=limit, measure=taken[of], passed=passed, finding=finding)


def _verdict_bound(judged: Sequence[tuple[str, Fairness]]) -> Bound:
    verdict = worst(each.verdict for _, each in judged)
    reasons = [
        _reason(attribute, name, fairness)
        for attribute, fairness in judged
        for name, own in fairness.verdicts.items()
        if own == verdict != "no_disparity_found"
    ]
    finding = "The verdict is no disparity found, so it passes."
    if reasons:
        finding = f"The verdict is {verdict.replace('_', ' ')}, so it fails: {'; '.join(reasons)}."
    return Bound(limit=None, measure=None, passed=verdict == "no_disparity_found", finding=finding)


def _reason(attribute: str, name: str, fairness: Fairness) -> str:
    kind = measure_named(name)
    limit = fairness.limits[name]
    for of, source in ("", fairness), (_WITHHELD, fairness.withheld):
        found = source.among_large(name) if source else None
        if found and found.standing(kind.better, limit) == fairness.verdicts[name]:
            return (
                f"the {kind.title} of {attribute}{of} is {interval(found, 3)}, and should be "
                f"{kind.better.asks(limit)}"
            )
    return f"too few nodes have a value of {attribute} for its {kind.title}"
