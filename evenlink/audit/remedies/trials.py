"""Other settings and other trainings, each measured as the audited model is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evenlink.audit.lists.sample import Listed
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures import measure_named
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import SystemName
from evenlink.audit.remedies.failures import Failure, with_targets
from evenlink.audit.remedies.trainings import Retraining, TrainOptions
from evenlink.audit.results import Fairness, Trial, WorstServed
from evenlink.audit.verdicts.assessment import verdict_on
from evenlink.audit.verdicts.model_audit import (
    REFITTED_EDGES,
    ByAttribute,
    ModelAudit,
    combined,
    on_served_lists,
)
from evenlink.graph.graph import Graph
from evenlink.options import Scoring
from evenlink.serving import can_balance
from evenlink.targets.shortlists import PLACES
from evenlink.training import fit, trainable

_BLENDS = (0.0, 0.25, 0.5, 0.75, 1.0)
_ENDS = (0.0, 1.0)
_MOST_BALANCED = 8
"""The most attributes to try `balance` on, since each trial costs as much as the lists."""
_MOST_TRAININGS = 3
"""The mildest, one with named targets, and one that looks groups up."""


@dataclass
class _Alternative:
    """A setting, or a training that serves under the audited setting."""

    scoring: Scoring
    same_as: SystemName | None = None
    """The system that has these very lists, so that they need not be made again."""
    train: TrainOptions | None = None
    served: Listed | None = None
    missed: list[tuple[str, str]] = field(default_factory=list)
    is_tested: bool = True
    """False for a training that cures nothing new, whose accuracy is not worth a refit."""
    splits: list[Measured] = field(default_factory=list)


class Trials:
    """Chooses what to try from the served lists, and then tests that on each of the splits."""

    def __init__(self, subject: ModelAudit, retraining: Retraining) -> None:
        self._retraining = retraining
        self._subject = subject
        self._before = _judged(subject.served.evidence)
        self._alternatives = [*self._settings(), *self._trainings()]

    def test(self, evaluation: Evaluation, own: Scorer) -> None:
        """Measure on one holdout. `own` is the audited model, as fitted without those edges."""
        for each in self._alternatives:
            if each.is_tested and not each.same_as:
                scorer = own
                if each.train is not None:
                    scorer = self._trained(own, evaluation.graph, each.train, report=False)
                each.splits.append(evaluation.lists(scorer.under(each.scoring)))

    def results(self, systems: Mapping[SystemName, Measured]) -> Iterator[Trial]:
        """`systems` must hold `model`, which costs are counted from, and `biased`."""
        reference = _judged(systems["model"].evidence)
        for each in self._alternatives:
            ndcg, evidence = None, each.served.evidence if each.served else {}
            if each.is_tested:
                measured = systems[each.same_as] if each.same_as else self._measured(each)
                ndcg, evidence = measured.system.ndcg, measured.evidence
            judged = reference if each.same_as == "model" else _judged(evidence)
            yield Trial(
                blend=each.scoring.bias,
                balance=each.scoring.balance,
                train=each.train,
                missed=each.missed,
                ndcg=ndcg,
                attributes={name: own.evenness() for name, own in judged.items()},
                worst_served=_worst_served(reference, judged),
                harms=list(_harms(reference, judged)),
            )

    def _measured(self, alternative: _Alternative) -> Measured:
        tested = combined(alternative.splits)
        if alternative.served:
            return on_served_lists(tested, alternative.served)
        return self._subject.as_served(tested, lambda own: own.under(alternative.scoring))

    def _settings(self) -> Iterator[_Alternative]:
        """Along `blend`, and with `balance` at both of its ends where the lists fall short."""
        subject = self._subject
        model = subject.model
        made: dict[tuple[float, str | None], SystemName] = {(1.0, None): "biased"}
        if subject.options.prior != "parity":
            made[subject.options.bias, subject.options.balance] = "model"
        # A model without attributes has one prior. One with targets has traced what they cost.
        ends = _ENDS if model.graph.attribute_names else _ENDS[:1]
        blends = _BLENDS if ends == _ENDS and not model.options.aims.has_targets else ends
        sample = subject.sample
        balanced = [
            name
            for name, grouping in sample.groupings.items()
            if grouping.listed.divides
            and can_balance(sample.live.sides[sample.listed_side], name)
            and self._before[name].verdict != "no_disparity_found"
        ]
        settings: list[tuple[float, str | None]] = [(blend, None) for blend in blends]
        settings += [(blend, name) for name in balanced[:_MOST_BALANCED] for blend in ends]
        for blend, balance in settings:
            yield _Alternative(Scoring(blend=blend, balance=balance), made.get((blend, balance)))

    def _trainings(self) -> Iterator[_Alternative]:
        """Ever harder ones on the whole graph, until one leaves nothing that a target can cure."""
        subject = self._subject
        options = subject.options
        evidence = subject.served.evidence
        # A trial says nothing of the many nodes without a value.
        labelled = [name for name, each in evidence.items() if not each.few_labels]
        failed = with_targets({name: self._before[name] for name in labelled})
        if options.mode != "splits":
            return  # Without a refit there is no telling its accuracy.
        uncured = set(failed)
        retraining = self._retraining
        train = first_training(subject, retraining, failed)
        for _ in range(self._affordable_trainings()):
            if train is None:
                return
            served, missed = self._training(train)
            failed = with_targets(_judged({name: served.evidence[name] for name in labelled}))
            cured = set() if missed else uncured - set(failed)
            uncured -= cured
            yield _Alternative(options.scoring, None, train, served, missed, is_tested=bool(cured))
            train = retraining.harder(train, failed) if failed or missed else None

    def _affordable_trainings(self) -> int:
        subject = self._subject
        if not _judges_top_tens(subject):
            return 1
        return min(max(REFITTED_EDGES // subject.graph.edge_count, 1), _MOST_TRAININGS)

    def _training(self, train: TrainOptions) -> tuple[Listed, list[tuple[str, str]]]:
        """What it serves on the whole graph, and the named targets that it misses."""
        subject = self._subject
        # Only the report tells whether a named target was missed.
        aims = self._retraining.resolved(train).aims
        report = any(aims.named(name) for name in (None, *aims.policy.named))
        scorer = self._trained(subject.scorer, subject.graph, train, report=report)
        missed = list(scorer.recommender.model.missed_targets())
        return subject.sample.ask(scorer.under(subject.options.scoring)), missed

    def _trained(self, own: Scorer, graph: Graph, train: TrainOptions, *, report: bool) -> Scorer:
        options = self._retraining.resolved(train)
        return own.of_baseline(fit(graph, options, report=report))


def first_training(
    subject: ModelAudit, retraining: Retraining, failed: Sequence[Failure]
) -> TrainOptions | None:
    """The mildest that would give another model than the audited one, if one could help."""
    if subject.options.bias:
        return None  # A bias undoes any training.
    train = retraining.mildest(failed)
    if train is None or not retraining.is_own(train):
        return train
    if not _judges_top_tens(subject):
        return None
    return retraining.harder(train, failed) if _is_current(subject) else train


def _judges_top_tens(subject: ModelAudit) -> bool:
    """Harder targets are for unfiltered top tens, and would do nothing for other lists."""
    return not subject.surface and subject.options.list_length == PLACES


def _is_current(subject: ModelAudit) -> bool:
    """Whether the graph has as many edges as the model saw, and the same nodes' groups."""
    then = subject.model.graph
    now = trainable(subject.graph, subject.model.options)
    return then.edge_count == now.edge_count and all(
        np.array_equal(old.columns, new.columns)
        for old, new in zip(then.sides, now.sides, strict=True)
    )


def _judged(evidence: ByAttribute) -> dict[str, Fairness]:
    return {name: verdict_on(each, had_labels=True) for name, each in evidence.items()}


def _worst_served(
    before: Mapping[str, Fairness], after: Mapping[str, Fairness]
) -> WorstServed | None:
    costs = [
        WorstServed(attribute=name, label=new.label, before=old.ndcg.value, after=new.ndcg.value)
        for name, fairness in after.items()
        for old, new in zip(before[name].groups, fairness.groups, strict=True)
        if new.label is not None and not new.small and old.ndcg and new.ndcg
    ]
    return min(costs, key=lambda cost: cost.after, default=None)


def _harms(
    before: Mapping[str, Fairness], after: Mapping[str, Fairness]
) -> Iterator[tuple[str, str]]:
    """Where a measure comes to lie past its limit, or clearly further past than it did."""
    for attribute, fairness in after.items():
        for name, limit in fairness.limits.items():
            kind = measure_named(name)
            old = before[attribute].measure(name)
            new = fairness.among_large(name)
            if not old or not new or not kind.better.is_past(new.value, limit):
                continue
            # On a few held-out edges, noise alone often takes a value past its limit.
            if kind.needs_held_out_edges and new.standing(kind.better, limit) != "disparity":
                continue
            further = new.badness_range(kind.better)[0] > kind.better.badness(old.value)
            if further or not kind.better.is_past(old.value, limit):
                yield attribute, name
