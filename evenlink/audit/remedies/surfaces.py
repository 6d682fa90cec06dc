"""Remedies for what evenlink's own surfaces showed, read from how they are set."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from evenlink.audit.lists.surfaces import SurfaceLog
from evenlink.audit.measures import measure_named
from evenlink.audit.remedies.cures import training_in_words
from evenlink.audit.remedies.failures import Failure, not_held, targets_for, with_targets
from evenlink.audit.remedies.trainings import Retraining
from evenlink.audit.results import AuditData, Remedy
from evenlink.model.aims import Aims
from evenlink.model.method import Training
from evenlink.model.policy import Policy
from evenlink.options import Scoring
from evenlink.serving import Surface
from evenlink.serving.live_prices.goals import LIVE_MEASURES


class LiveSetup(NamedTuple):
    """What is live, for an audit of impressions to say what to change.

    Args:
        trainings: The options of each surface's model, by the surface's name.
        scoring: The live scoring.
        frozen: The surfaces that the live settings keep at the prices of the training.

    Example:
        >>> from evenlink import Hybrid
        >>> LiveSetup({"home": Hybrid(fair=False)}).scoring.prior_name
        'oblivious'
    """

    trainings: Mapping[str, Training]
    scoring: Scoring = Scoring()
    frozen: Collection[str] = ()


def surface_remedies(
    audit: AuditData, log: SurfaceLog, surface: Surface, live: LiveSetup | None, policy: Policy
) -> list[Remedy]:
    """The changes that together have a surface hold what its log failed, in the order to make."""
    live = live or LiveSetup(
        {log.surface or "": surface.live.model.options} if surface.live else {}
    )
    judged = audit.surfaces[log.title].attributes
    failed = [each for each in with_targets(judged) if each.measure in LIVE_MEASURES]
    if log.is_reranked:
        # The list gap's prices come from a model's own scores.
        failed = [each for each in failed if each.measure != "list_gap"]
    found = []
    last = {}
    changes = _changes(audit, log, surface, live, policy, failed) if failed else ()
    for mended, change, text in changes:
        for failure in mended:
            about = {"attribute": failure.attribute, "measure": failure.measure}
            found.append(Remedy(**about | change, surface=log.title, text=text))
            last[failure.attribute, failure.measure] = found[-1]
    # A measure may need several changes, and is held only once all are made.
    for failure in failed:
        if remedy := last.get((failure.attribute, failure.measure)):
            remedy.text += f" {_promise(failure)}"
    return found


def _changes(
    audit: AuditData,
    log: SurfaceLog,
    surface: Surface,
    live: LiveSetup,
    policy: Policy,
    failed: list[Failure],
) -> Iterator[tuple[list[Failure], dict[str, Any], str]]:
    """Each with the failures that it is for, and its words."""
    training = live.trainings.get(log.surface or "")
    has_targets = bool(training and training.aims.has_targets)
    aims = training.aims.under(policy) if training and has_targets else Aims()
    if training and not log.is_reranked:
        retraining = Retraining(training, surface.graph.snapshot(), policy, audit.options.shares)
        protected = (has_targets and training.attributes) or []
        unprotected = [each for each in failed if each.attribute not in protected]
        if train := retraining.mildest(unprotected):
            text = f"{training_in_words(train, again=has_targets)} gives the surface a target."
            yield unprotected, {"train": train}, text
            aims = retraining.resolved(train).aims

    is_biased = live.scoring.bias and not log.is_reranked
    is_frozen = log.surface in live.frozen
    if is_biased or is_frozen:
        scoring = Scoring(prior="oblivious", balance=live.scoring.balance)
        setting = (scoring if is_biased else live.scoring).model_dump(exclude_none=True)
        text = "standard scoring, with prices that adjust to traffic, puts its targets to work."
        if not is_biased:
            text = "live settings that let prices adjust to traffic put its targets to work."
        yield failed, {"setting": setting | {"live_prices": True}}, text

    aims = aims.with_own(surface.options.targets)
    loose = not_held(aims, failed)
    options: dict[str, Any] = {} if surface.options.live_prices else {"live_prices": True}
    steps = ["letting its prices adjust to traffic"] if options else []
    mended = failed if options else loose
    if loose:
        options["targets"] = targets_for(aims, loose)
        steps.append("giving it a target that is within the limit")
    if options:
        change = {"surface_change": {"name": log.surface, "options": options}}
        yield mended, change, f"the cure is in the surface's settings: {' and '.join(steps)}."


def _promise(failure: Failure) -> str:
    kind = measure_named(failure.measure)
    return (
        f"It then holds the {kind.title} {kind.better.asks(failure.limit)} on its own requests, or "
        "shows that target as unmet."
    )
