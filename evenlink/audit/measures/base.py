"""What a measure must say to decide verdicts, and the registry of those that do."""

from abc import ABC, abstractmethod
from typing import ClassVar

from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.measures.rows import GroupRows
from evenlink.audit.options import Criteria
from evenlink.audit.results import AuditData, Fairness, Measure
from evenlink.metrics import Definition

REGISTRY: dict[str, type["VerdictMeasure"]] = {}


def registered() -> list[type["VerdictMeasure"]]:
    """All measures, in the order in which findings and reports give them."""
    return sorted(REGISTRY.values(), key=lambda each: each.order)


def measure_named(name: str) -> type["VerdictMeasure"]:
    """The registered measure with that `name`."""
    return REGISTRY[name]


class VerdictMeasure(Definition, ABC):
    """A measure of one system's lists for one attribute. Defining a subclass registers it.

    It adds an interval and findings to a `Definition`. Audits, gates, each model's own check,
    reports and the console all take it from the registry. docs/development.md has an example.

    Args:
        evidence: The lists that are judged, and the groups of their nodes.
    """

    needs_held_out_edges: ClassVar[bool] = False
    order: ClassVar[int] = 100
    """Where it comes in findings and reports."""

    def __init_subclass__(cls) -> None:
        REGISTRY[cls.name] = cls

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @classmethod
    def applies(cls, grouping: Grouping) -> bool:
        """Whether it has a meaning for an attribute.

        Args:
            grouping: The attribute's groups among the owners and among the listed nodes.
        """
        return grouping.meets(cls.needs)

    @classmethod
    def limit(cls, criteria: Criteria, grouping: Grouping) -> float | None:
        """Where a disparity begins, or None if it is only to be shown.

        Args:
            criteria: The audit's options.
            grouping: The attribute that is judged.
        """
        return cls.usual_limit

    @abstractmethod
    def estimate(self, least: int) -> Measure | None:
        """Its value and interval, or None if there are no two groups to compare.

        Args:
            least: A group with fewer nodes than this is left out.
        """

    @staticmethod
    @abstractmethod
    def worse_off(fairness: Fairness) -> str:
        """A sentence that says who is worse off and by how much, with labels in `quoted`.

        Args:
            fairness: All that was measured for the attribute.
        """

    def annotate(self, fairness: Fairness, rows: GroupRows) -> None:
        """Fill in the figures that stand beside it, such as each group's own."""

    @staticmethod
    def what_would_decide(audit: AuditData, found: Measure, limit: float) -> str:
        """A sentence for an interval that holds the limit."""
        if audit.options.mode == "impressions":
            return "A longer window, with more people in it, would narrow the interval."
        if audit.scope.lists >= audit.scope.listing_nodes:
            return "Every list was judged, so only larger groups can settle it."
        count = audit.scope.listing_nodes
        if audit.options.mode == "lists":
            return f"Giving all {count:,} lists, and any empty ones too, would narrow the interval."
        return f"Judging all {count:,} lists (`max_lists={count}`) would narrow the interval."
