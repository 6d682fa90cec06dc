"""An analysis in one paragraph, and as a page in the style of an audit's report."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

from evenlink.audit.report.render import templates
from evenlink.audit.verdicts.assessment import worst
from evenlink.audit.wording import natural_order, quoted
from evenlink.experiments.results import Analysis, ArmResult, GroupResult, Lift, MetricName

if TYPE_CHECKING:
    from jinja2 import Environment

_METRICS: dict[MetricName, str] = {
    "converted": "the share of people with an event",
    "events": "the number of events for each person",
    "value": "the value for each person",
}
_MARKS = {
    "better": ("no_disparity_found", "✓", "Better"),
    "no_worse": ("no_disparity_found", "=", "No worse"),
    "worse": ("disparity", "✕", "Worse"),
    "undecided": ("insufficient_data", "?", "Undecided"),
}
"""For each verdict: the audit's verdict whose colour it has, a sign and a title."""
_EVENNESS = {
    "disparity": "show a disparity",
    "insufficient_data": "cannot yet be called even or uneven",
    "no_disparity_found": "show no disparity",
}
_MOST_NAMED = 5


def summary(analysis: Analysis) -> str:
    """One paragraph on what each arm changed for the business, and for each group.

    Args:
        analysis: What `analyse` gave. Groups and evenness are told of only if it has them.

    Example:
        >>> import numpy as np
        >>> from evenlink.experiments import People, analyse
        >>> nobody = People(np.zeros(0, int), np.zeros(0, int))
        >>> summary(analyse(nobody, {"old": 0.5, "new": 0.5}))
        'Among 0 people, there are too few people or events yet to compare “new” with “old”.'
    """
    control, *others = analysis.arms
    people = sum(arm.people for arm in analysis.arms.values())
    sentences = []
    for name in others:
        sentences += [_on_the_whole(analysis, name), *_on_groups(analysis, analysis.arms[name])]
    for name in *others, control:
        if evenness := analysis.arms[name].evenness:
            verdict = worst([each.verdict for each in evenness.values()])
            sentences.append(f"The lists of {quoted(name)} {_EVENNESS[verdict]}.")
    return f"Among {people:,} people, " + " ".join(sentences)


def render_analysis(analysis: Analysis, provenance: Mapping[str, str] | None = None) -> str:
    """One page of HTML that needs nothing else, and prints.

    Args:
        analysis: What `analyse` gave.
        provenance: What was tested, as a text for each label, such as `{"Surface": "home"}`.

    Example:
        >>> import numpy as np
        >>> from evenlink.experiments import People, analyse
        >>> people = People(np.arange(1000) % 2, np.arange(1000) % 3)
        >>> "<svg" in render_analysis(analyse(people, {"old": 0.5, "new": 0.5}))
        True
    """
    page = _own_templates().get_template("experiment.html")
    return page.render(
        analysis=analysis,
        provenance=provenance or {},
        summary=summary(analysis),
        METRICS=_METRICS,
        MARKS=_MARKS,
        change=_change,
        reach=_reach,
        in_order=lambda groups: sorted(groups.items(), key=lambda pair: natural_order(pair[0])),
    )


def _on_the_whole(analysis: Analysis, name: str) -> str:
    arm = analysis.arms[name]
    own, control = quoted(name), quoted(next(iter(analysis.arms)))
    lift = arm.metric(analysis.metric).lift
    if analysis.sizes_are_off:
        return f"{own} cannot be compared with {control}, since the arms' sizes are off."
    if not lift:
        opening = "there" if name == list(analysis.arms)[1] else "There"
        return f"{opening} are too few people or events yet to compare {own} with {control}."
    standing = {
        "better": f"{own} is better than {control}",
        "no_worse": f"{own} is no worse than {control}, within a margin of {analysis.margin:.1%}",
        "worse": f"{own} is worse than {control}",
        "undecided": f"{own} cannot yet be told from {control}",
    }[arm.verdict or "undecided"]
    moved = "rose from nothing" if lift.value is None else f"changed by {_change(lift.value)}"
    sentence = f"{standing}: {_METRICS[analysis.metric]} {moved} ({_reach(lift)})."
    if arm.people_needed:
        about = int(float(f"{arm.people_needed:.2g}"))
        sentence += f" If that holds, about {about:,} more people would decide it."
    return sentence


def _on_groups(analysis: Analysis, arm: ArmResult) -> Iterator[str]:
    if analysis.sizes_are_off:
        return
    for attribute, groups in (arm.groups or {}).items():
        clauses = []
        for verdict in "worse", "better", "no_worse", "undecided":
            alike = {label: each for label, each in groups.items() if each.verdict == verdict}
            if alike:
                clauses.append(f"{_MARKS[verdict][2].lower()} for {_named(analysis, alike)}")
        if clauses:
            yield f"By {attribute}, it is {'; '.join(clauses)}."


def _named(analysis: Analysis, groups: Mapping[str, GroupResult]) -> str:
    """The largest groups, each with its lift if that has decided something."""
    largest = sorted(groups, key=lambda label: -groups[label].people)[:_MOST_NAMED]
    names = []
    for label in sorted(largest, key=natural_order):
        lift = groups[label].metric(analysis.metric).lift
        moved = "from nothing" if not lift or lift.value is None else _change(lift.value)
        names.append(
            quoted(label) + ("" if groups[label].verdict == "undecided" else f" ({moved})")
        )
    rest = len(groups) - len(names)
    return ", ".join(names) + (f" and {rest} more" if rest else "")


def _change(lift: float | None) -> str:
    return "–" if lift is None else f"{lift:+z.1%}".replace("-", "−")


def _reach(lift: Lift) -> str:
    if lift.high is None:
        return f"at least {_change(lift.low)}"
    return f"{_change(lift.low)} to {_change(lift.high)}"


@cache
def _own_templates() -> "Environment":
    from jinja2 import ChoiceLoader, PackageLoader

    loaders = [PackageLoader(__package__), PackageLoader("evenlink.audit.report")]
    return templates().overlay(loader=ChoiceLoader(loaders))
