"""The chances of each node's groups that prices go by, where many labels are missing or uncertain.

Nodes with like chances share a class. Classes are numbered on from `Side.columns`, so a node with a
label that may be used has that group's column for its class, and prices are looked up by either.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from evenlink.arrays import Floats, Ints
from evenlink.graph.attributes import MISSING, Attribute, first_columns
from evenlink.graph.graph import Graph
from evenlink.labels.estimates import estimated_chances, group_shares
from evenlink.labels.withheld import can_be_weighted, is_uncertain, withheld_nodes
from evenlink.metrics.sums import quotient, summing_matrix
from evenlink.model.component import Component, Placer, Restriction, rows_on
from evenlink.model.query import Rows

_CLASSES_PER_GROUP = 8
"""With two groups, a chance is then rounded by less than it is in doubt."""
_NODES_PER_CLASS = 20
"""On average. So a class does not describe one person."""
_MOST_CLUSTERED = 20_000


@dataclass(frozen=True, eq=False)
class EstimatedGroups(Component, kind="estimated_groups"):
    """It adds nothing to a score. Its array is `classes`, shape (nodes, attributes)."""

    side: int
    withheld: list[str]
    """The attributes of which the model was denied the withheld nodes' values."""
    estimated: list[str]
    """Those of them for which unlabelled nodes got chances from the graph."""
    mixtures: Floats
    """Each class's weight in each group. Shape (classes, columns)."""
    unknown: Ints
    """For each attribute, the class of a node of which nothing is known."""

    @classmethod
    def fit(cls, graph: Graph, side: int, withheld: list[str], estimates: bool, seed: int) -> Self:
        """The graph must lack the withheld values. Without `estimates`, its edges play no part."""
        own = graph.sides[side]
        rng = np.random.default_rng(seed)
        firsts = first_columns(own.attributes)
        classes = own.columns.copy()
        unknown = (firsts[1:] - 1).astype(np.int32)
        mixtures = np.eye(firsts[-1])
        estimated = []
        for name in withheld:
            number = list(own.attributes).index(name)
            attribute = own.attributes[name]
            chances, is_soft = attribute.weights(), attribute.has_chances
            is_missing = attribute.codes == MISSING
            can_estimate = estimates and not is_soft.any()
            found = estimated_chances(graph, side, attribute, rng) if can_estimate else None
            if found is not None:
                chances, is_soft = found, is_missing
                estimated.append(name)
            members, centres = _clustered(chances[is_soft], rng)
            unknown[number] = classes[is_missing, number] = len(mixtures)
            classes[is_soft, number] = len(mixtures) + 1 + members
            margins = firsts[number], firsts[-1] - firsts[number] - len(attribute.labels)
            rows = np.pad(np.vstack([group_shares(attribute), centres]), ((0, 0), margins))
            mixtures = np.vstack([mixtures, rows])
        arrays = rows_on(graph, side, {"classes": classes})
        return cls(arrays, side, withheld, estimated, mixtures, unknown)

    def usable(self, graph: Graph, groups: Ints, name_of: Callable[[int], str]) -> Ints:
        """Some nodes' groups, shape (nodes, attributes), less the values that are withheld."""
        attributes = graph.sides[self.side].attributes
        firsts = first_columns(attributes)
        usable = groups.copy()
        for number in map(list(attributes).index, self.withheld):
            missing = firsts[number + 1] - 1
            valued = Attribute((), np.where(groups[:, number] == missing, MISSING, 0))
            usable[withheld_nodes(valued, name_of), number] = missing
        return usable

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        if side != self.side:
            return lambda newcomers: {}
        missing = first_columns(graph.sides[side].attributes)[1:] - 1
        return lambda new: {"classes": np.where(new.groups == missing, self.unknown, new.groups)}

    def restricted(self, kept: Restriction) -> Self:
        classes = kept.classes(self.side, len(self.mixtures))
        numbers = np.zeros(len(self.mixtures), np.int32)
        numbers[classes] = np.arange(len(classes))
        own = numbers[self.rows[self.side]["classes"][kept.nodes[self.side]]]
        return replace(
            self,
            rows=rows_on(kept.after, self.side, {"classes": own}),
            mixtures=self.mixtures[np.ix_(classes, kept.groups[self.side])],
            unknown=numbers[self.unknown],
        )

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        if side != self.side:
            return {}
        attributes = graph.sides[side].attributes
        firsts = first_columns(attributes)
        found = {}
        for number, (name, attribute) in enumerate(attributes.items()):
            if (own := self.rows[side]["classes"][node, number]) >= firsts[-1]:
                chances = self.mixtures[own, firsts[number] : firsts[number + 1] - 1].round(3)
                found[name] = dict(zip(attribute.labels, chances.tolist(), strict=True))
        return {"estimated_groups": found}


def with_values_withheld(
    graph: Graph, seed: int, *, estimates: bool
) -> tuple[Graph, list[Component]]:
    """The graph as a model with targets may see it, and the component for each side that needs one.

    Without `estimates`, a node without a usable value gets the groups' shares for its chances.
    """
    sides = list(graph.sides)
    found: list[Component] = []
    for number, side in enumerate(graph.sides):
        seen = {
            name: attribute.only(~withheld_nodes(attribute, side.ids.name))
            for name, attribute in side.attributes.items()
            if is_uncertain(attribute) and can_be_weighted(attribute)
        }
        if seen:
            sides[number] = replace(side, attributes={**side.attributes, **seen})
            graph = replace(graph, sides=tuple(sides))
            found.append(EstimatedGroups.fit(graph, number, list(seen), estimates, seed))
    return graph, found


def classes_in(rows: Rows, looks_up: bool = False, nodes: Ints | slice = slice(None)) -> Ints:
    """What prices go by, in the arrays of one side. Shape (nodes, attributes).

    If a model `looks_up` groups, a node whose label has changed goes by its present one.
    """
    if "classes" not in rows:
        return rows["groups" if looks_up else "trained_groups"][nodes]
    if not looks_up:
        return rows["classes"][nodes]
    present = rows["groups"][nodes]
    return np.where(present == rows["trained_groups"][nodes], rows["classes"][nodes], present)


def _clustered(chances: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each row's cluster, and each cluster's mean. So rounding moves no group's size."""
    from sklearn.cluster import KMeans

    if not len(chances):
        return np.empty(0, np.int32), chances
    sample = chances[rng.permutation(len(chances))[:_MOST_CLUSTERED]]
    most = min(_CLASSES_PER_GROUP * chances.shape[1], len(chances) // _NODES_PER_CLASS + 1)
    count = min(most, len(np.unique(sample, axis=0)))
    with threadpool_limits(1):
        members = KMeans(count, n_init=1, random_state=0).fit(sample).predict(chances)
    gather = summing_matrix(members, count)
    return members, quotient(gather @ chances, gather.sum(axis=1)[:, None])
