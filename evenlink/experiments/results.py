"""What an analysis is asked, and what it finds. Nothing here names a person."""

from typing import Literal

from pydantic import Field

from evenlink.audit.results import AuditPart, Evenness
from evenlink.options import Options

MetricName = Literal["converted", "events", "value"]
ArmVerdict = Literal["better", "no_worse", "worse", "undecided"]


class AnalysisOptions(Options):
    """What decides an arm's verdict.

    Args:
        metric: `converted`, `events` or `value`.
        margin: The relative loss that still counts as no worse.

    Example:
        >>> AnalysisOptions(metric="value").margin
        0.02
    """

    metric: MetricName = "converted"
    """`converted` is the share of people with an event after their first list, `events` is their
    number for each person, and `value` the sum of their weights."""
    margin: float = Field(0.02, ge=0, lt=1)
    """The relative loss that still counts as no worse."""


class Lift(AuditPart):
    """An arm's mean over the control's, less 1. The interval holds however often one looks."""

    value: float | None
    """Null if the control has nothing to compare with."""
    low: float
    high: float | None
    """Null while the control's mean may be 0."""


class MetricResult(AuditPart):
    count: int | float
    """The total of all people."""
    value: float
    """The mean for each person."""
    lift: Lift | None = None
    """Null for the control, and while there are too few people or events."""


class GroupResult(AuditPart):
    """Some of one arm's people, beside the same kind of people in the control."""

    people: int
    lists: int
    converted: MetricResult
    events: MetricResult
    value: MetricResult
    verdict: ArmVerdict | None = None
    """Null for the control."""
    people_needed: int | None = None
    """For `undecided`: how many more such people, in all arms together, would decide it if the lift
    stayed as it is. Null if that cannot be told."""

    def metric(self, name: MetricName) -> MetricResult:
        """The figures of that name."""
        found: MetricResult = getattr(self, name)
        return found


class RankUptake(AuditPart):
    rank: int
    shown: int
    taken: int
    """How many of those places an event answered, by naming the list's `request`."""


class ArmResult(GroupResult):
    groups: dict[str, dict[str, GroupResult]] | None = None
    """By attribute and group. A group with under five people in the arm is left out."""
    evenness: dict[str, Evenness] | None = None
    """By attribute, how even its lists were, as an audit of impressions measures it."""
    uptake: list[RankUptake] = Field(default_factory=list)


class Analysis(AuditPart):
    metric: MetricName
    margin: float
    arms: dict[str, ArmResult]
    """By name. The first is the control."""
    sizes_are_off: bool = False
    """Whether the arms' sizes are too far from their shares. No verdict is then given."""
    guests: int = 0
    """How many lists were left out, since their requests named no person."""
    warnings: list[str] = Field(default_factory=list)
