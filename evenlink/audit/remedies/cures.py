"""Which setting would help a disparity, and at what cost to whom."""

from collections.abc import Iterator

from evenlink.audit.lists.groups import LEAST_KNOWN
from evenlink.audit.measures import measure_named
from evenlink.audit.results import AuditData, Remedy, Trial
from evenlink.audit.wording import interval, members, setting
from evenlink.metrics import Better
from evenlink.model.targets import Outcome
from evenlink.serving.live_prices.goals import LIVE_MEASURES

LEGAL_CAVEAT = "That treats groups differently at the moment of decision, which some laws forbid."


def remedies(audit: AuditData) -> list[Remedy]:
    """For each measure that lies past its limit, the most accurate setting that cures it."""
    found = []
    for attribute, fairness in audit.judged.attributes.items():
        for name, limit in fairness.limits.items():
            now = fairness.among_large(name)
            if now and measure_named(name).better.is_past(now.value, limit):
                cures = [trial for trial in _passing(audit, attribute, name) if not trial.harms]
                if cures:
                    found.append(_remedy(audit, attribute, name, max(cures, key=_accuracy)))
    return found


def what_would_help(audit: AuditData, attribute: str, name: str) -> Iterator[str]:
    """Sentences about a measure that lies past its limit."""
    kind = measure_named(name)
    if remedy := audit.remedy(attribute, name):
        yield remedy.text
        return
    if passing := list(_passing(audit, attribute, name)):
        trial = min(passing, key=lambda each: (len(each.harms), -_accuracy(each)))
        harmed = " and ".join(f"the {measure_named(m).title} of {a}" for a, m in trial.harms)
        yield (
            f"no setting that was tried is a cure. Serving {setting(trial.blend, trial.balance)} "
            f"would mend this, but leaves {harmed} worse, and past the limit. "
            f"{_cost(audit, trial)}"
        )
    if name in LIVE_MEASURES and (advice := _about_prices(audit)):
        yield advice
        if audit.scope.surface and audit.targets:
            return  # What the training reached says nothing of the surface's lists.
    if "model" not in audit.systems:
        yield (
            "lists alone do not show what a remedy would cost any group. To see that, train a "
            "model on this graph and audit it."
        )
    elif outcome := _outcome(audit, attribute, name):
        yield _about_target(kind.better, outcome, audit.judged.attributes[attribute].limits[name])
    elif kind.advice:
        yield kind.advice[0].lower() + kind.advice[1:]


def _about_prices(audit: AuditData) -> str | None:
    """For a measure that live prices can hold."""
    if "model" not in audit.systems:
        return (
            "a surface with `targets` and `live_prices` moves its prices to hold this, for "
            "evenlink's lists or through `rerank`. It shows a target that it cannot meet as unmet."
        )
    if audit.scope.priced_by is not None:
        return (
            "live prices move to hold a surface's `targets` on its real requests, and these lists "
            "are one for each node. An audit of impressions judges what was really shown."
        )
    if audit.options.bias or not audit.targets:
        return None
    return (
        "these lists have the prices of the training, which fit unfiltered top tens. A surface "
        "with `live_prices` moves them to fit its own requests, unless those choose a model or "
        "scoring: audit the live model with `surface` to see that."
    )


def _outcome(audit: AuditData, attribute: str, name: str) -> Outcome | None:
    outcomes = audit.targets.targets.get(attribute, {}) if audit.targets else {}
    return next((each for measure, each in outcomes.items() if measure == name), None)


def _about_target(better: Better, outcome: Outcome, limit: float) -> str:
    trained = f"the model was trained for it to be {better.asks(outcome.asked)}, and reached"
    if not better.is_past(outcome.reached, limit):
        return (
            f"{trained} {outcome.reached:.2f}. The settings, the limits or the graph differ from "
            "that training's: serve it as it was trained, or train it again."
        )
    return (
        f"{trained} {outcome.reached:.2f}. Naming a target at the limit in `targets`, best with "
        "`groups_at_serving`, makes training go further, and say what that costs each group."
    )


def _passing(audit: AuditData, attribute: str, name: str) -> Iterator[Trial]:
    """The trials, other than of the audited setting, in which the measure is within its limit."""
    options = audit.options
    fairness = audit.judged.attributes[attribute]
    kind = measure_named(name)
    if kind.needs_held_out_edges:
        return  # The best of several noisy estimates would look like a cure.
    if (fairness.known_share or 0) < LEAST_KNOWN:
        return  # A trial says nothing of the many nodes without a value.
    for trial in audit.trials:
        found = trial.attributes[attribute].measure(name)
        same = (trial.blend, trial.balance) == (options.bias, options.balance)
        if found and not same and not kind.better.is_past(found.value, fairness.limits[name]):
            yield trial


def _remedy(audit: AuditData, attribute: str, name: str, trial: Trial) -> Remedy:
    found = trial.attributes[attribute].measure(name)
    assert found is not None
    figure = interval(found, confidence=audit.options.confidence)
    text = (
        f"serving {setting(trial.blend, trial.balance)} brings the {measure_named(name).title} to "
        f"{figure}. {_cost(audit, trial)}"
    )
    if trial.blend or trial.balance:
        text += f" {LEGAL_CAVEAT}"
    chosen: dict[str, str | float] = {"blend": trial.blend}
    if trial.blend in (0, 1):
        chosen = {"prior": "biased" if trial.blend else "oblivious"}
    if trial.balance:
        chosen["balance"] = trial.balance
    return Remedy(attribute=attribute, measure=name, setting=chosen, text=text)


def _cost(audit: AuditData, trial: Trial) -> str:
    now = audit.judged.ndcg.value if audit.judged.ndcg else 0
    text = f"It takes nDCG from {now:.3f} to {_accuracy(trial):.3f}"
    if not (group := trial.worst_served):
        return f"{text}; the lists' owners have no large groups to count that for."
    return (
        f"{text}, and for the group that it serves worst, {members(group.label)} of "
        f"{group.attribute}, from {group.before:.3f} to {group.after:.3f}."
    )


def _accuracy(trial: Trial) -> float:
    return trial.ndcg.value if trial.ndcg else 0.0
