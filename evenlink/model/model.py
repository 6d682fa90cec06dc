"""A trained model: the graph that it saw, and the components that its score is the sum of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.graph.intersections import labels_by_attribute
from evenlink.model.clustering import Clustering
from evenlink.model.component import Component, Restriction
from evenlink.model.components.distance import Distance
from evenlink.model.estimated_groups import EstimatedGroups
from evenlink.model.method import Training
from evenlink.model.query import Events, Query, Rows
from evenlink.model.targets import TargetReport
from evenlink.options import Scoring

C = TypeVar("C", bound=Component)


class Offsets(NamedTuple):
    """What makes the scores of all pairs add up to the number of edges, under each prior."""

    oblivious: float = 0.0
    biased: float = 0.0


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. Make one with `fit`, and serve it with a `Recommender`.

    Attributes:
        options: The method and the options that it was trained with.
        graph: The graph as it saw it: only the chosen attributes, and no node without an edge.
        components: The terms whose sum, with an offset, is a pair's log-odds.
        offsets: One for each listing side. A single one holds for both.
        report: What its lists reached and what that cost, or None if it had no targets.

    Example:
        >>> from evenlink import Embedding, fit
        >>> from evenlink.generators import marketplace
        >>> model = fit(marketplace(2000), Embedding())
        >>> [each.kind for each in model.components]
        ['priors', 'conditional_embedding', 'parity']
    """

    options: Training
    graph: Graph
    components: Sequence[Component]
    offsets: Sequence[Offsets] = (Offsets(),)
    report: TargetReport | None = None

    def __post_init__(self) -> None:
        for side in range(len(self.graph.sides)):
            names = [name for component in self.components for name in component.rows[side]]
            if len(set(names)) < len(names):
                raise ValueError(f"two components have an array of the same name: {names}")

    @cached_property
    def rows(self) -> list[Rows]:
        """For each side, the arrays of all components, and the groups that `Query` describes."""
        return [
            {name: array for each in self.components for name, array in each.rows[s].items()}
            | dict.fromkeys(
                ("groups", "trained_groups"), self.usable(s, side.columns, side.ids.name)
            )
            for s, side in enumerate(self.graph.sides)
        ]

    def estimated_groups(self, side: int) -> EstimatedGroups | None:
        """The chances that its prices go by on this side, if many labels there were uncertain."""
        found = (each for each in self.components if isinstance(each, EstimatedGroups))
        return next((each for each in found if each.side == side), None)

    def withholds(self, side: int, name: str) -> bool:
        """Whether it was denied the withheld nodes' values of this attribute."""
        estimates = self.estimated_groups(side)
        return bool(estimates and name in estimates.withheld)

    def mixtures(self, side: int) -> Floats:
        """Each class's weight in each group of this side. Without estimates a class is a group."""
        estimates = self.estimated_groups(side)
        return estimates.mixtures if estimates else np.eye(self.graph.sides[side].cells.groups)

    def usable(self, side: int, groups: Ints, name_of: Callable[[int], str]) -> Ints:
        """Some nodes' groups, shape (nodes, attributes), less the values that it is denied."""
        estimates = self.estimated_groups(side)
        return estimates.usable(self.graph, groups, name_of) if estimates else groups

    def find(self, kind: type[C]) -> C | None:
        """Its first component of this class."""
        return next((each for each in self.components if isinstance(each, kind)), None)

    @property
    def embedding(self) -> Distance:
        """The component that holds its vectors. Raises `InvalidInput` if it has none."""
        if not (found := self.find(Distance)):
            raise InvalidInput(f"a {self.options.method} model has no embedding", "model")
        return found

    @property
    def dimensions(self) -> int:
        """The length of its vectors."""
        return self.embedding.dimensions

    @property
    def clustering(self) -> Clustering | None:
        """The clusters of a `fair_sc` model, or None for any other. `Spectral` has an example."""
        return self.find(Clustering)

    @property
    def is_symmetric(self) -> bool:
        """Whether a pair has the same score in the lists of both its ends."""
        return all(component.is_symmetric for component in self.components)

    def missed_targets(self) -> dict[tuple[str, str], str]:
        """The named targets that its shown lists miss, which keep it from going live.

        Gives a sentence for each attribute and measure.
        """
        aims = self.options.aims
        shown = [self.graph.side_names[side] for side in aims.policy.shown_sides(self.graph.kind)]
        return {
            (attribute, measure): outcome.as_missed(measure, attribute)
            for attribute, outcomes in (self.report.targets if self.report else {}).items()
            for measure, outcome in outcomes.items()
            if measure in aims.named(attribute)
            and outcome.side in (None, *shown)
            and not outcome.met
        }

    def query(self, side: int, nodes: Ints, scoring: Scoring) -> Query:
        """A query for nodes of its own graph, as they were when it was trained."""
        theirs = self.rows[self.graph.other_side(side)]
        read_events = partial(Events.in_graph, self.graph, side, nodes)
        return Query(self.graph, side, scoring, self.rows[side], theirs, nodes, read_events)

    def vectors(self, side: int = 0) -> Floats:
        """The raw embedding of one side, shape (nodes, dimensions). `Embedding` has an example.

        Args:
            side: 0, or 1 for the items. The rows are in the order of `graph.sides[side].ids`.
        """
        return self.embedding.vectors(side)

    def offset(self, scoring: Scoring, side: int = 0) -> float:
        """What is added to the components in the lists of this side."""
        oblivious, biased = self.offsets[side % len(self.offsets)]
        return oblivious + scoring.bias * (biased - oblivious)

    def describe(self, side: int, node: int) -> dict[str, Any]:
        """All that the components hold about one node of its graph, as JSON."""
        held: dict[str, Any] = {}
        for component in self.components:
            held |= component.describe(self.graph, side, node)
        return held

    def restricted(self, kept: Sequence[Ints]) -> "Model":
        """The model with only these nodes of each side, given as ascending indices."""
        graph = self.graph.subgraph(kept)
        restriction = Restriction(self.graph, graph, [np.asarray(nodes) for nodes in kept])
        components = [component.restricted(restriction) for component in self.components]
        report = self.report and _without_emptied_groups(self.report, graph)
        options = _with_present_shares(self.options, graph)
        return replace(self, options=options, graph=graph, components=components, report=report)


def _with_present_shares(options: Training, graph: Graph) -> Training:
    """The options, whose `shares` name only groups that the graph has."""
    labels = labels_by_attribute(graph, graph.attribute_names)
    targets = options.targets and options.targets.with_only_groups(labels)
    policy = options.policy and options.policy.with_only_groups(labels)
    return options.model_copy(update={"targets": targets, "policy": policy})


def _without_emptied_groups(report: TargetReport, graph: Graph) -> TargetReport:
    attributes = graph.sides[0].attributes
    costs = {
        name: [row for row in rows if row.label is None or row.label in attributes[name].labels]
        for name, rows in report.group_costs.items()
    }
    return report.model_copy(update={"group_costs": costs})
