"""Which setting or training cures a disparity, at what cost to whom, and which to try first."""

from evenlink.audit.measures import measure_named
from evenlink.audit.remedies.failures import Failure, failures, with_targets
from evenlink.audit.remedies.trainings import Retraining, TrainOptions
from evenlink.audit.remedies.trials import first_training
from evenlink.audit.results import AuditData, Remedy, Trial
from evenlink.audit.verdicts.model_audit import ModelAudit
from evenlink.audit.wording import interval, members, setting
from evenlink.model.method import parse_training

LEGAL_CAVEAT = "That treats groups differently at the moment of decision, which some laws forbid."


def model_remedies(audit: AuditData, subject: ModelAudit, retraining: Retraining) -> list[Remedy]:
    """Those that were tried, and for any failure that no training was tried on, an untried one."""
    failed = with_targets(audit.judged.attributes)
    failed = [each for each in failed if not audit.trainings or _has_few_labels(audit, each)]
    if not (train := first_training(subject, retraining, failed)):
        return remedies(audit)
    untried = [_untried(audit, each, train) for each in failed]
    return remedies(audit) + untried if audit.scope.fair else untried + remedies(audit)


def remedies(audit: AuditData) -> list[Remedy]:
    """For each failure the best training and the best setting that cure it, the best first.

    One that looks no group up is better, then one that cures more, then one that needs no
    training, and then the more accurate. A model that ignores fairness is always to be replaced.
    """
    failed = list(failures(audit.judged.attributes))
    trials = [*audit.trials, *audit.trainings]

    def replaces_plain(trial: Trial) -> bool:
        return trial.train is not None and audit.scope.fair is False

    def cured_by(trial: Trial) -> list[Failure]:
        return [each for each in failed if mends(audit, trial, each)]

    def order(trial: Trial) -> tuple[float, ...]:
        return (
            not replaces_plain(trial),
            _reads_groups(trial),
            -len(cured_by(trial)),
            trial.train is not None,
            -accuracy(trial),
        )

    found: dict[tuple[Failure, bool], Remedy] = {}
    for trial in sorted(trials, key=order):
        if trial.ndcg and (replaces_plain(trial) or not trial.harms):
            for failure in cured_by(trial):
                found.setdefault((failure, trial.train is None), _remedy(audit, failure, trial))
    return list(found.values())


def mends(audit: AuditData, trial: Trial, failure: Failure) -> bool:
    """Whether a trial that could go live brings the measure within its limit."""
    found = trial.attributes[failure.attribute].measure(failure.measure)
    if not found or trial.missed or _has_few_labels(audit, failure):
        return False
    return not measure_named(failure.measure).better.is_past(found.value, failure.limit)


def in_words(audit: AuditData, trial: Trial) -> str:
    """What the trial did, as the subject of a sentence."""
    if trial.train is None:
        return f"serving {setting(trial.blend, trial.balance)}"
    return training_in_words(trial.train, again=_is_fair_hybrid(audit))


def training_in_words(train: TrainOptions, *, again: bool) -> str:
    """As the subject of a sentence."""
    options = parse_training(train)
    terms = [
        f"the {measure_named(name).title} held {measure_named(name).better.asks(limit)}"
        for name, limit in (options.targets.limits if options.targets else {}).items()
    ]
    if options.groups_at_serving:
        terms.append("groups looked up at every request")
    subject = "training the model again" if again else "training a fair model"
    return f"{subject}, with {' and '.join(terms)}," if terms else subject


def cost(audit: AuditData, trial: Trial) -> str:
    """A sentence on the lists' quality, overall and for the group that is served worst."""
    now = audit.judged.ndcg.value if audit.judged.ndcg else 0
    text = f"It takes list quality from {now:.3f} to {accuracy(trial):.3f}"
    if not (group := trial.worst_served):
        return f"{text}."
    return (
        f"{text}, and for the group that it serves worst, {members(group.label)} of "
        f"{group.attribute}, from {group.before:.3f} to {group.after:.3f}."
    )


def measures_in_words(pairs: list[tuple[str, str]]) -> str:
    """Of (attribute, measure) pairs."""
    return " and ".join(f"the {measure_named(name).title} of {of}" for of, name in pairs)


def accuracy(trial: Trial) -> float:
    """Its nDCG, or 0 if that was not measured."""
    return trial.ndcg.value if trial.ndcg else 0.0


def _is_fair_hybrid(audit: AuditData) -> bool:
    return bool(audit.scope.fair) and audit.scope.method == "hybrid"


def _has_few_labels(audit: AuditData, failure: Failure) -> bool:
    """A trial says nothing of the many nodes without a value."""
    return audit.judged.attributes[failure.attribute].has_few_labels


def _reads_groups(trial: Trial) -> bool:
    return bool(trial.blend or trial.balance or (trial.train or {}).get("groups_at_serving"))


def _remedy(audit: AuditData, failure: Failure, trial: Trial) -> Remedy:
    found = trial.attributes[failure.attribute].measure(failure.measure)
    assert found is not None
    figure = interval(found, confidence=audit.options.confidence)
    title = measure_named(failure.measure).title
    text = f"{in_words(audit, trial)} brings the {title} to {figure}. {cost(audit, trial)}"
    if trial.harms:
        text += f" It leaves {measures_in_words(trial.harms)} worse, and past the limit."
    if _reads_groups(trial):
        text += f" {LEGAL_CAVEAT}"
    return Remedy(
        attribute=failure.attribute,
        measure=failure.measure,
        setting=_setting(trial) if trial.train is None else None,
        train=trial.train,
        expected=found,
        ndcg=trial.ndcg,
        reads_groups=_reads_groups(trial),
        text=text,
    )


def _untried(audit: AuditData, failure: Failure, train: TrainOptions) -> Remedy:
    text = (
        f"{training_in_words(train, again=_is_fair_hybrid(audit))} is the remedy to try. This "
        "audit did not measure what that reaches or costs: audit the new model to see."
    )
    return Remedy(
        attribute=failure.attribute,
        measure=failure.measure,
        train=train,
        reads_groups=parse_training(train).groups_at_serving,
        text=text,
    )


def _setting(trial: Trial) -> dict[str, str | float | bool]:
    chosen: dict[str, str | float | bool] = {"blend": trial.blend}
    if trial.blend in (0, 1):
        chosen = {"prior": "biased" if trial.blend else "oblivious"}
    if trial.balance:
        chosen["balance"] = trial.balance
    return chosen
