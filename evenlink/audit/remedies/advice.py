"""What a finding says would help: the first remedy, or else what stands in the way."""

from collections.abc import Iterator

from evenlink.audit.measures import measure_named
from evenlink.audit.remedies import cures
from evenlink.audit.remedies.failures import Failure
from evenlink.audit.results import AuditData, Fairness, Trial
from evenlink.audit.wording import interval
from evenlink.model.targets import MEASURES
from evenlink.serving.live_prices.goals import LIVE_MEASURES
from evenlink.targets.shortlists import PLACES


def what_would_help(
    audit: AuditData, attribute: str, name: str, fairness: Fairness
) -> Iterator[str]:
    """Sentences about a measure that lies past its limit in `fairness`."""
    surface = audit.surface_of(fairness)
    if remedies := audit.remedies_for(attribute, name, surface):
        # A model's remedies are alternatives, and a surface's are steps.
        yield from (each.text for each in (remedies if surface else remedies[:1]))
    elif "model" in audit.systems:
        yield from _about_a_model(audit, attribute, name)
    else:
        yield from _about_shown_lists(audit, name, surface)


def _about_shown_lists(audit: AuditData, name: str, surface: str | None) -> Iterator[str]:
    if surface not in audit.scope.own_surfaces:
        if name in LIVE_MEASURES:
            yield (
                "a surface with `targets` and `live_prices` moves its prices to hold this, for "
                "evenlink's lists or through `rerank`. It shows a target that it cannot meet as "
                "unmet."
            )
        yield (
            "lists alone do not show what a remedy would cost any group. To see that, train a "
            "model on this graph and audit it."
        )
    elif name in LIVE_MEASURES:
        yield (
            "no setting of the surface is left to change. Unless it was changed during these "
            "lists, or an experiment gave some of them other settings, its prices cannot hold this "
            "for the requests that it gets: look at what its filters, pins and boosts leave of "
            "each group."
        )
    elif advice := measure_named(name).advice:
        yield _as_a_clause(advice)


def _about_a_model(audit: AuditData, attribute: str, name: str) -> Iterator[str]:
    kind = measure_named(name)
    failure = Failure(attribute, name, audit.judged.attributes[attribute].limits[name])
    mending = [
        trial
        for trial in (*audit.trials, *audit.trainings)
        if trial.harms and not kind.needs_held_out_edges and cures.mends(audit, trial, failure)
    ]
    if mending:
        trial = min(mending, key=lambda each: (len(each.harms), -cures.accuracy(each)))
        yield (
            f"nothing that was tried is a cure: {cures.in_words(audit, trial)} would mend this, "
            f"but leaves {cures.measures_in_words(trial.harms)} worse, and past the limit. "
            f"{cures.cost(audit, trial) if trial.ndcg else ''}"
        ).rstrip()
    if name in LIVE_MEASURES and (advice := _about_prices(audit)):
        yield advice
    elif name in MEASURES and audit.options.bias:
        yield "the audited scoring puts back what the groups explain: use standard scoring."
    elif name in MEASURES and audit.trainings:
        if not mending:
            yield _about_the_hardest(audit, audit.trainings[-1], failure)
    elif kind.advice:
        yield _as_a_clause(kind.advice)


def _about_prices(audit: AuditData) -> str | None:
    """For a measure that live prices can hold, in lists that the training's were not fitted to."""
    if audit.scope.priced_by is not None:
        return (
            "live prices move to hold a surface's `targets` on its real requests, and these lists "
            "are one for each node. An audit of impressions judges what was really shown."
        )
    is_as_trained = audit.scope.surface is None and audit.options.k == PLACES
    if is_as_trained or not audit.targets:
        return None
    return (
        "these lists have the prices of the training, which fit unfiltered top tens. A surface "
        "with `live_prices` moves them to fit its own requests, unless those choose a model or "
        "scoring: audit the live model with `surface` to see that."
    )


def _about_the_hardest(audit: AuditData, trial: Trial, failure: Failure) -> str:
    lead = f"nothing that was tried is a cure: {cures.in_words(audit, trial)}"
    found = trial.attributes[failure.attribute].measure(failure.measure)
    reached = f"reaches {interval(found)}" if found else "could not be measured"
    if trial.missed:
        missed = cures.measures_in_words(trial.missed)
        return f"{lead} {reached}, and would not go live, having missed its target for {missed}."
    return f"{lead} {reached}."


def _as_a_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
