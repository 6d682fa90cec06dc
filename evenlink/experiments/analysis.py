"""Judge each arm against the control, on the whole and for each group."""

import math
from collections.abc import Mapping
from typing import get_args

import numpy as np

from evenlink.arrays import Array, Floats, Ints, sums_by
from evenlink.errors import InvalidInput
from evenlink.experiments.lifts import Contrast, Mean
from evenlink.experiments.people import People
from evenlink.experiments.results import (
    Analysis,
    AnalysisOptions,
    ArmResult,
    GroupResult,
    MetricName,
    MetricResult,
)
from evenlink.experiments.sequences import sizes_are_off
from evenlink.graph.attributes import Attribute
from evenlink.metrics import LARGE_GROUP, LEAST_SHOWN

ERROR_RATE = 0.05
"""The chance that any arm's interval ever misses its lift. The groups have as much again."""
_LEAST_CONVERTED = 20
"""With fewer people who had an event, in both arms together, a mean is far from normal. It is the
textbook ten for each of two proportions."""
_METRICS: tuple[MetricName, ...] = get_args(MetricName)


def analyse(
    people: People,
    shares: Mapping[str, float],
    options: AnalysisOptions | None = None,
    groups: Mapping[str, Attribute] | None = None,
) -> Analysis:
    """Each arm's lift, with intervals that hold however often this is called as data arrives.

    Args:
        people: Each person's arm and outcomes.
        shares: Each arm's share of the people, by name and in the order of their numbers.
        options: The metric and the margin that decide a verdict.
        groups: By attribute, each person's group.

    Example:
        >>> random = np.random.default_rng(0)
        >>> arms = random.integers(2, size=20_000)
        >>> people = People(arms, events=random.poisson(0.3 + 0.1 * arms))
        >>> analyse(people, {"old": 0.5, "new": 0.5}).arms["new"].verdict
        'better'
    """
    options = options or AnalysisOptions()
    _check(people, shares, groups or {})
    count = len(shares)
    outcomes = _Outcomes(people)
    everyone = _ArmTotals(outcomes, count, np.zeros(len(people.arms), np.intp), 1)
    by_attribute = {
        name: (attribute, _ArmTotals(outcomes, count, attribute.group_of, attribute.count))
        for name, attribute in (groups or {}).items()
    }
    due = np.array([*shares.values()]) / sum(shares.values())
    is_off = sizes_are_off(everyone.people[0].astype(int), due)
    judging = None if is_off else options
    # Bonferroni's correction, over the arms and then over the groups that can get a verdict.
    error_rate = ERROR_RATE / (count - 1)
    judged = sum((cells.people[:-1, 0] >= LARGE_GROUP).sum() for _, cells in by_attribute.values())
    arms = {}
    for arm, name in enumerate(shares):
        own_groups = {
            attribute_name: {
                label: cells.result(group, arm, error_rate / max(judged, 1), judging)
                for group, label in enumerate(attribute.labels)
                if cells.people[group, arm] >= LEAST_SHOWN
            }
            for attribute_name, (attribute, cells) in by_attribute.items()
        }
        whole = everyone.result(0, arm, error_rate, judging)
        arms[name] = ArmResult(**dict(whole), groups=own_groups)
    warnings = [_about_sizes(arms, due)] if is_off else []
    return Analysis(**dict(options), arms=arms, sizes_are_off=is_off, warnings=warnings)


def _check(people: People, shares: Mapping[str, float], groups: Mapping[str, Attribute]) -> None:
    if len(shares) < 2 or min(shares.values()) <= 0:
        raise InvalidInput("an experiment needs two or more arms, each with a share", "shares")
    arrays = [each for each in people if each is not None]
    if len({len(each) for each in [*arrays, *(each.codes for each in groups.values())]}) > 1:
        raise InvalidInput("each array needs one entry for each person", "people")
    if not all(np.isfinite(each).all() for each in arrays):
        raise InvalidInput("an array has a missing or infinite value: give 0 for none", "people")
    if np.min(people.arms, initial=0) < 0 or np.max(people.arms, initial=0) >= len(shares):
        raise InvalidInput(f"`arms` must be numbers from 0 to {len(shares) - 1}", "people")


def _about_sizes(arms: Mapping[str, ArmResult], due: Floats) -> str:
    total = sum(arm.people for arm in arms.values())
    sizes = ", ".join(
        f"{name} has {arm.people / total:.1%} and is due {share:.1%}"
        for (name, arm), share in zip(arms.items(), due, strict=True)
    )
    return (
        f"The arms' sizes are too far from their shares for chance: {sizes}. Some people were lost "
        "from an arm, so no verdict is given. Check that ids stay the same whichever arm they get."
    )


class _Outcomes:
    """What is summed for each cell, worked out once for all attributes."""

    def __init__(self, people: People) -> None:
        count = len(people.arms)
        self.arms = np.asarray(people.arms, np.intp)
        self.lists = np.ones(count) if people.lists is None else people.lists
        # The root keeps the few busiest people from setting the slope by themselves.
        activity = np.zeros(count) if people.activity is None else people.activity
        self.before = np.sqrt(np.maximum(activity, 0), dtype=float)
        events = np.asarray(people.events, float)
        self.after: dict[MetricName, Floats] = {
            "converted": (events > 0).astype(float),
            "events": events,
            "value": events if people.values is None else np.asarray(people.values, float),
        }


class _ArmTotals:
    """Totals and adjusted means for each group and arm. Each array has shape (groups, arms)."""

    def __init__(self, outcomes: _Outcomes, arms: int, group_of: Ints, groups: int) -> None:
        cells = group_of.astype(np.intp) * arms + outcomes.arms

        def total(values: Array) -> Floats:
            return sums_by(cells, values, groups * arms).reshape(groups, arms)

        self.people = np.bincount(cells, minlength=groups * arms).reshape(groups, arms)
        self._lists = total(outcomes.lists)
        people = np.maximum(self.people, 1)
        before = total(outcomes.before) / people
        usual = (before * self.people).sum(1, keepdims=True) / people.sum(1, keepdims=True)
        centred = outcomes.before - before.ravel()[cells]
        squares = total(centred * centred)
        self._totals: dict[MetricName, Floats] = {}
        self._means: dict[MetricName, tuple[Floats, Floats]] = {}
        for name, after in outcomes.after.items():
            self._totals[name] = total(after)
            mean = self._totals[name] / people
            products = total(centred * after)
            # Each arm has its own slope, which suits an effect that grows with activity.
            slope = np.divide(products, squares, out=np.zeros_like(mean), where=squares > 1e-6)
            unexplained = total(after * after) - people * mean**2 - slope * products
            spread = np.maximum(unexplained, 0) / np.maximum(people - 2, 1)
            self._means[name] = mean - slope * (before - usual), spread

    def result(
        self, group: int, arm: int, error_rate: float, options: AnalysisOptions | None
    ) -> GroupResult:
        """Without `options` it gives no verdict but `undecided`."""
        people = int(self.people[group, arm])
        contrasts = {name: self._contrast(name, group, arm, error_rate) for name in _METRICS}
        metrics = {}
        for name, contrast in contrasts.items():
            total = float(self._totals[name][group, arm])
            metrics[name] = MetricResult(
                count=total if name == "value" else round(total),
                value=total / max(people, 1),
                lift=contrast.lift() if contrast else None,
            )
        found = GroupResult(people=people, lists=round(self._lists[group, arm]), **metrics)
        if arm:
            found.verdict = "undecided"
        if options and (deciding := contrasts[options.metric]):
            found.verdict = deciding.verdict(options.margin)
            if found.verdict == "undecided" and (growth := deciding.growth_needed(options.margin)):
                found.people_needed = math.ceil((growth - 1) * self.people[group].sum())
        return found

    def _contrast(
        self, name: MetricName, group: int, arm: int, error_rate: float
    ) -> Contrast | None:
        pair = group, [arm, 0]
        people = self.people[pair]
        converted = self._totals["converted"][pair].sum()
        if not arm or people.min() < LARGE_GROUP or converted < _LEAST_CONVERTED:
            return None
        means, spreads = self._means[name]
        own, control = map(Mean, people.tolist(), means[pair].tolist(), spreads[pair].tolist())
        return Contrast.of(own, control, error_rate)
