"""What a remedy is for, and the target that would cure it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evenlink.audit.measures import measure_named
from evenlink.audit.results import Fairness
from evenlink.metrics import Better
from evenlink.model.aims import Aims
from evenlink.model.targets import DEFAULT_TARGETS, MEASURES

_TARGET_RANGE = 0.01, 0.99
"""What `Targets` accepts. An audit's limits may lie outside it."""


class Failure(NamedTuple):
    """A measure of one attribute whose value lies past its limit."""

    attribute: str
    measure: str
    limit: float

    def is_allowed_by(self, target: float | None) -> bool:
        """Whether lists could meet this target, or the lack of one, and still fail."""
        return target is None or measure_named(self.measure).better.is_past(target, self.limit)


def failures(judged: Mapping[str, Fairness]) -> Iterator[Failure]:
    """Those of the lists alone. The best of several noisy qualities would only look like a cure."""
    for attribute, fairness in judged.items():
        for name, limit in fairness.limits.items():
            kind = measure_named(name)
            found = fairness.among_large(name)
            if found and not kind.needs_held_out_edges and kind.better.is_past(found.value, limit):
                yield Failure(attribute, name, limit)


def with_targets(judged: Mapping[str, Fairness]) -> list[Failure]:
    """The failures in a measure that can be given a target."""
    return [each for each in failures(judged) if each.measure in MEASURES]


def not_held(aims: Aims, failed: Sequence[Failure]) -> list[Failure]:
    """The failures that these aims allow.

    Each has the default target for its limit, if that is stricter. Real traffic that is held at a
    limit stays too near it for a pass.
    """
    found = []
    for each in failed:
        if each.is_allowed_by(_limits(aims, each.attribute).get(each.measure)):
            usual = getattr(DEFAULT_TARGETS, each.measure)
            found.append(each if each.is_allowed_by(usual) else each._replace(limit=usual))
    return found


def targets_for(aims: Aims, failed: Sequence[Failure]) -> dict[str, float]:
    """For each measure its strictest limit, rounded to the safe side.

    Such a target holds for every attribute, so it loosens none that these aims name.
    """
    measures = {each.measure for each in failed}
    named = [
        Failure(attribute or "", measure, aims.limits(attribute)[measure])
        for attribute in (None, *aims.policy.named)
        for measure in aims.named(attribute)
        if measure in measures
    ]
    targets: dict[str, float] = {}
    least, most = _TARGET_RANGE
    for each in *failed, *named:
        if each.is_allowed_by(targets.get(each.measure)):
            step = 0.01 if measure_named(each.measure).better is Better.HIGHER else -0.01
            level = round(each.limit, 2)
            level = round(level + step, 2) if each.is_allowed_by(level) else level
            targets[each.measure] = min(max(level, least), most)
    return targets


def _limits(aims: Aims, attribute: str) -> dict[str, float]:
    return {str(name): limit for name, limit in aims.limits(attribute).items()}
