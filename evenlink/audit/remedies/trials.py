"""A model's lists under other settings, with what each costs and whom it harms."""

from collections.abc import Iterator, Mapping

from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures import measure_named
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import SystemName
from evenlink.audit.results import Fairness, Trial, WorstServed
from evenlink.audit.verdicts.assessment import verdict_on
from evenlink.options import Scoring
from evenlink.serving import can_balance

_BLENDS = (0.0, 0.25, 0.5, 0.75, 1.0)
_ENDS = (0.0, 1.0)
_MOST_BALANCED = 8
"""The most attributes to try `balance` on, since each trial costs as much as the lists."""


def trials(
    evaluation: Evaluation, scorer: Scorer, systems: Mapping[SystemName, Measured]
) -> list[Trial]:
    """Along `blend`, and with `balance` at both of its ends.

    `systems` must hold `model`, which costs are counted from, and `biased`.
    """
    audited = systems["model"]
    scoring = evaluation.criteria
    made: dict[tuple[float, str | None], Measured] = {(1.0, None): systems["biased"]}
    if scoring.prior != "parity":
        made[scoring.bias, scoring.balance] = audited
    reference = _judged(audited)
    found = []
    # A model with targets has traced what they cost, so more trials can only look for a remedy.
    has_targets = bool(scorer.recommender.model.options.all_targets.limits)
    blends = _ENDS if has_targets else _BLENDS
    balanced = _balanceable(evaluation)
    if has_targets:
        balanced = [name for name in balanced if _lists_fall_short(reference[name])]
    settings: list[tuple[float, str | None]] = [(blend, None) for blend in blends]
    settings += [(blend, name) for name in balanced[:_MOST_BALANCED] for blend in _ENDS]
    for blend, balance in settings:
        tried = scorer.under(Scoring(blend=blend, balance=balance))
        measured = made.get((blend, balance)) or evaluation.lists(tried)
        judged = reference if measured is audited else _judged(measured)
        found.append(
            Trial(
                blend=blend,
                balance=balance,
                ndcg=measured.system.ndcg,
                attributes={name: each.evenness() for name, each in judged.items()},
                worst_served=_worst_served(reference, judged),
                harms=list(_harms(reference, judged)),
            )
        )
    return found


def _balanceable(evaluation: Evaluation) -> list[str]:
    listed = evaluation.live.sides[evaluation.sample.listed_side]
    groupings = evaluation.groupings.items()
    return [name for name, each in groupings if each.listed.divides and can_balance(listed, name)]


def _lists_fall_short(fairness: Fairness) -> bool:
    return any(
        verdict != "no_disparity_found" and not measure_named(name).needs_held_out_edges
        for name, verdict in fairness.verdicts.items()
    )


def _judged(measured: Measured) -> dict[str, Fairness]:
    return {name: verdict_on(each, had_labels=True) for name, each in measured.evidence.items()}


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
            better = measure_named(name).better
            old = before[attribute].measure(name)
            new = fairness.among_large(name)
            if not old or not new or not better.is_past(new.value, limit):
                continue
            further = new.badness_range(better)[0] > better.badness(old.value)
            if further or not better.is_past(old.value, limit):
                yield attribute, name
