"""What a measure must say to decide verdicts, and the registry of those that do."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from evenlink.audit.direction import Better
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.options import Criteria
from evenlink.audit.results import AuditData, Fairness, GroupRow, Measure

REGISTRY: dict[str, type["VerdictMeasure"]] = {}


def registered() -> list[type["VerdictMeasure"]]:
    """All measures, in the order in which findings and reports give them."""
    return sorted(REGISTRY.values(), key=lambda each: each.order)


def measure_named(name: str) -> type["VerdictMeasure"]:
    """The registered measure with that `name`."""
    return REGISTRY[name]


class GroupRows(NamedTuple):
    """An attribute's rows, by their place in an array over the groups.

    In a unipartite graph both fields hold the same rows.
    """

    listing: dict[int, GroupRow]
    listed: dict[int, GroupRow]


class VerdictMeasure(ABC):
    """A measure of one system's lists for one attribute. Defining a subclass registers it.

    Audits, gates, each model's own check, findings and reports all take it from the registry.
    """

    name: ClassVar[str]
    """Its key in results. A gate bounds it as `min_NAME`, or as `max_NAME` if less is better."""
    title: ClassVar[str]
    better: ClassVar[Better]
    definition: ClassVar[str]
    """A sentence or two for the report."""
    when_even: ClassVar[str]
    """What a pass means, as a clause: "the groups are shown about equally often"."""
    needs: ClassVar[str] = "an attribute with two groups"
    """What `applies` asks for, in words."""
    advice: ClassVar[str] = ""
    """What to look into about a disparity that no tried setting cures."""
    needs_held_out_edges: ClassVar[bool] = False
    order: ClassVar[int] = 100

    def __init_subclass__(cls) -> None:
        REGISTRY[cls.name] = cls

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @staticmethod
    @abstractmethod
    def applies(grouping: Grouping) -> bool:
        """Whether it has a meaning for the sides on which this attribute has groups."""

    @abstractmethod
    def estimate(self, least: int) -> Measure | None:
        """Its value and interval among the groups with `least` nodes, or None without two."""

    @staticmethod
    @abstractmethod
    def limit(criteria: Criteria, grouping: Grouping) -> float | None:
        """Where a disparity begins, or None if it is only to be shown."""

    @staticmethod
    @abstractmethod
    def worse_off(fairness: Fairness) -> str:
        """A sentence that says who is worse off and by how much, with labels in `quoted`."""

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:  # noqa: B027
        """Fill in the figures that stand beside it, such as each group's own."""

    @staticmethod
    def what_would_decide(audit: AuditData, found: Measure, limit: float) -> str:
        """A sentence for an interval that holds the limit."""
        if audit.options.mode == "impressions":
            return "A longer window, with more people in it, would narrow the interval."
        if audit.scope.lists >= audit.scope.listing_nodes:
            return "Larger groups would narrow the interval: merge small ones."
        option = "give them" if audit.options.mode == "lists" else "raise `max_lists`"
        return f"Judging all {audit.scope.listing_nodes:,} lists would settle it: {option}."

    @classmethod
    def bound_name(cls) -> str:
        """The option of a gate that bounds it."""
        return f"{'min' if cls.better is Better.HIGHER else 'max'}_{cls.name}"
