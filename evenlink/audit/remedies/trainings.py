"""The trainings that could cure a disparity, from the mildest to the hardest."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evenlink.audit.measures import measure_named
from evenlink.audit.results import Fairness
from evenlink.graph.attributes import parts_of
from evenlink.methods.hybrid.method import Hybrid
from evenlink.metrics import Better, Shares
from evenlink.model.method import Training, parse_training
from evenlink.model.policy import Policy
from evenlink.model.targets import DEFAULT_TARGETS, MEASURES, Targets

TrainOptions = dict[str, Any]
"""As a request gives them."""

_TARGET_RANGE = 0.01, 0.99
"""What `Targets` accepts. An audit's limits may lie outside it."""


class Failure(NamedTuple):
    """A measure of one attribute whose value lies past its limit."""

    attribute: str
    measure: str
    limit: float


def failures(judged: Mapping[str, Fairness]) -> Iterator[Failure]:
    """Those of the lists alone. The best of several noisy qualities would only look like a cure."""
    for attribute, fairness in judged.items():
        for name, limit in fairness.limits.items():
            kind = measure_named(name)
            found = fairness.among_large(name)
            if found and not kind.needs_held_out_edges and kind.better.is_past(found.value, limit):
                yield Failure(attribute, name, limit)


def with_targets(found: Mapping[str, Fairness]) -> list[Failure]:
    """The failures that a training can be given a target for."""
    return [each for each in failures(found) if each.measure in MEASURES]


def under(policy: Policy | None, train: TrainOptions) -> Training:
    """What a request with these options comes to."""
    return parse_training(train | {"policy": policy})


def mildest(
    own: Training, known: list[str], failed: Sequence[Failure], shares: Shares
) -> TrainOptions:
    """A fair hybrid that knows the failed attributes, with no target looser than their limits.

    It keeps the other options of a hybrid. `known` are the graph's attributes.
    """
    train: TrainOptions = {"method": "hybrid"}
    if isinstance(own, Hybrid):
        train |= own.model_dump(
            mode="json", exclude_defaults=True, exclude={"fair", "attributes", "policy"}
        )
        wanted = {part for each in failed for part in parts_of(each.attribute, known)}
        wanted.update(own.attributes or ())
        if own.fair and not wanted.issuperset(known):
            train["attributes"] = [name for name in known if name in wanted]
    targets = under(own.policy, train).all_targets
    if shares not in ("members", targets.shares):
        train["targets"] = train.get("targets", {}) | {"shares": shares}
    return _naming(train, not_held(targets, failed))


def harder(train: TrainOptions, failed: Sequence[Failure]) -> TrainOptions | None:
    """With targets named, since only defaults are eased, and after that with groups looked up."""
    options = parse_training(train)
    if unnamed := [each for each in failed if each.measure not in options.named_targets]:
        return _naming(train, unnamed)
    return None if options.groups_at_serving else train | {"groups_at_serving": True}


def is_same(train: TrainOptions, own: Training, known: list[str]) -> bool:
    """Whether these are the options that a model already has."""
    attributes = own.policy.covered(known) if own.policy else known
    return under(own.policy, {"attributes": attributes} | train) == own


def not_held(targets: Targets, failed: Sequence[Failure]) -> list[Failure]:
    """The failures that lists could have while they meet these targets.

    Each has the default target for its limit, if that is stricter. Real traffic that is held at a
    limit stays too near it for a pass.
    """
    found = []
    for each in failed:
        if _is_loose(getattr(targets, each.measure), each):
            usual = getattr(DEFAULT_TARGETS, each.measure)
            found.append(each if _is_loose(usual, each) else each._replace(limit=usual))
    return found


def _is_loose(target: float | None, failure: Failure) -> bool:
    """Whether lists could meet this target, or the lack of one, and still fail."""
    return target is None or measure_named(failure.measure).better.is_past(target, failure.limit)


def targets_for(failed: Sequence[Failure]) -> dict[str, float]:
    """For each measure its strictest limit, rounded to the safe side."""
    targets: dict[str, float] = {}
    least, most = _TARGET_RANGE
    for each in failed:
        if _is_loose(targets.get(each.measure), each):
            step = 0.01 if measure_named(each.measure).better is Better.HIGHER else -0.01
            level = round(each.limit, 2)
            level = round(level + step, 2) if _is_loose(level, each) else level
            targets[each.measure] = min(max(level, least), most)
    return targets


def _naming(train: TrainOptions, failed: Sequence[Failure]) -> TrainOptions:
    if not failed:
        return train
    return train | {"targets": train.get("targets", {}) | targets_for(failed)}
