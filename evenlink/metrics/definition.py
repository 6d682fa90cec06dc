"""What a measure declares about itself, for training, audits, gates and the console alike."""

from enum import Enum
from typing import ClassVar


class Better(Enum):
    """Which way a measure is better. Each value puts a limit into words."""

    HIGHER = "at least {}"
    LOWER = "at most {}"
    NEARER_ZERO = "within {} of 0"

    def badness(self, value: float) -> float:
        """The value, turned so that more is worse."""
        if self is Better.NEARER_ZERO:
            return abs(value)
        return -value if self is Better.HIGHER else value

    def is_past(self, value: float, limit: float) -> bool:
        """Whether a value is on the bad side of the limit."""
        return self.badness(value) > self.badness(limit)

    def is_met(self, low: float, high: float, limit: float) -> bool | None:
        """Whether all of an interval is within the limit. None if only some of it is."""
        ends = self.badness(low), self.badness(high)
        best = 0.0 if self is Better.NEARER_ZERO and low < 0 < high else min(ends)
        if best > self.badness(limit):
            return False
        return max(ends) <= self.badness(limit) or None

    def asks(self, limit: float) -> str:
        """A limit in words, such as "at least 0.8"."""
        return self.value.format(f"{limit:.3g}")


class Needs(Enum):
    """Which nodes must have groups for a measure to apply. Each value says so in words."""

    NOTHING = "nothing"
    ANY_GROUPS = "an attribute with two groups"
    LISTED_GROUPS = "the listed nodes to have an attribute with two groups"
    OWNER_GROUPS = "the lists' owners to have an attribute with two groups"
    SHARED_GROUPS = "both ends of a list to have the same attribute, with two groups"
    ONLY_OWNER_GROUPS = (
        "an attribute with two groups that the lists' owners have and the listed nodes lack"
    )


class Definition:
    """A measure's name, words, direction and defaults. Each subclass stands for one measure."""

    name: ClassVar[str]
    """Its key in targets and results."""
    title: ClassVar[str]
    """What a sentence calls it."""
    plain_title: ClassVar[str] = ""
    """What the console calls it, where `title` is jargon."""
    better: ClassVar[Better]
    needs: ClassVar[Needs] = Needs.ANY_GROUPS
    usual_limit: ClassVar[float | None] = None
    """Where an audit lets a disparity begin by default. The console suggests it for a gate."""
    default_target: ClassVar[float | None] = None
    """What a fair hybrid is fitted to meet."""
    definition: ClassVar[str]
    """A sentence or two for the report."""
    summary: ClassVar[str] = ""
    """One line for the console, where `definition` is too long."""
    limit_means: ClassVar[str] = ""
    """What lists are like at a limit, which takes the place of `{}`."""
    usual_limit_reason: ClassVar[str] = ""
    """Where the usual limit comes from, for a reader who did not choose it."""
    when_even: ClassVar[str]
    """What a pass means, as a clause: "the groups are shown about equally often"."""
    advice: ClassVar[str] = ""
    """What to look into about a disparity that no tried setting cures."""

    @classmethod
    def bound_name(cls) -> str:
        """The option of a gate that bounds it."""
        return f"{'min' if cls.better is Better.HIGHER else 'max'}_{cls.name}"
