"""A term of the score. A model's log-odds are the sum of its components, and an offset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from evenlink.arrays import Floats, Ints
from evenlink.graph.edges import EdgeTable
from evenlink.graph.graph import Graph
from evenlink.model.query import Pairs, Query, Rows
from evenlink.model.score_table import ScoreTable

Part = Literal["prior", "affinity"]

COMPONENTS: dict[str, type["Component"]] = {}
"""Every kind of component, by the name that it is stored under."""


@dataclass(frozen=True, eq=False)
class Newcomers:
    """Nodes of one side that a model has not seen."""

    indptr: Ints
    indices: Ints
    """The i-th has the neighbours `indices[indptr[i] : indptr[i + 1]]`, which may be none. They
    are those that the model saw, ascending in its numbering."""
    groups: Ints
    """Shape (nodes, attributes), numbered as `Side.columns` is in the model's graph."""
    read_properties: Callable[[], pa.Table | None]
    """Gives a row of the catalogue for each, or None if there is no catalogue."""
    rows: Rows
    """What the components before this one have given them."""
    directions: tuple[EdgeTable, EdgeTable] | None = None
    """In a directed graph, those neighbours apart: whom each follows, and who follows it."""

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def degrees(self) -> Ints:
        """The number of neighbours of each."""
        return np.diff(self.indptr)


Placer = Callable[[Newcomers], Rows]
"""Gives newcomers their rows of one component's arrays."""


@dataclass(frozen=True, eq=False)
class Restriction:
    """Which nodes of a model stay, when others are erased."""

    before: Graph
    after: Graph
    nodes: Sequence[Ints]
    """For each side, the indices in `before` of the nodes of `after`."""

    @cached_property
    def groups(self) -> list[Ints]:
        """For each side, the columns of the groups that still have a member."""
        return [
            np.flatnonzero(
                [
                    label is None or label in after.attributes[name].labels
                    for name, attribute in before.attributes.items()
                    for label in (*attribute.labels, None)
                ]
            )
            for before, after in zip(self.before.sides, self.after.sides, strict=True)
        ]

    def classes(self, side: int, count: int) -> Ints:
        """The same among `count` classes, of which those after the columns all stay."""
        return np.append(self.groups[side], np.arange(self.before.sides[side].cells.groups, count))

    def renumbering(self, side: int) -> Ints:
        """The index in `after` of each node that this side had before, or -1."""
        places = np.full(len(self.before.sides[side]), -1, np.int32)
        places[self.nodes[side]] = np.arange(len(self.nodes[side]))
        return places


class Candidates(NamedTuple):
    """Listed nodes for each node of a query: the i-th has `listed[starts[i] : starts[i + 1]]`."""

    starts: Ints
    listed: Ints


@dataclass(frozen=True, eq=False)
class Component:
    """A term of the score. Subclass it as a frozen dataclass, with a `kind` to be stored under.

    Whatever has a row for each node belongs in `rows`, and is then stored, erased and shown in
    access requests with no more code. Any other field must be an array or fit in JSON. If one
    refers to nodes or to groups, override `restricted` and `describe` too.

    Args:
        rows: For each side, arrays by name, of shape (nodes, ...). No other component of a model
            may use their names.

    Example:
        >>> @dataclass(frozen=True, eq=False)
        ... class Sizes(Component, kind="sizes"):
        ...     def add_pair_scores(self, query, pairs, out):
        ...         out += query.theirs["size"][pairs.listed]
        >>> from evenlink import Embedding, Graph, Model, Scoring
        >>> graph = Graph.from_edges([("ana", "ben"), ("ben", "cy")])
        >>> sizes = Sizes(({"size": graph.sides[0].degrees},))
        >>> query = Model(Embedding(), graph, [sizes]).query(0, np.array([0]), Scoring())
        >>> pair_scores([sizes], query, query.all_pairs()).tolist()
        [1.0, 2.0, 1.0]
    """

    kind: ClassVar[str]
    part: ClassVar[Part] = "affinity"
    """The part of an explanation that it counts towards. Only a prior may depend on `Scoring`."""
    is_symmetric: ClassVar[bool] = True
    """Whether it gives a pair the same score in the lists of both its ends."""

    rows: tuple[Rows, ...]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            COMPONENTS[kind] = cls

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        """Add its log-odds for some pairs. None may depend on which others are asked with it.

        Args:
            query: The listing nodes, and both sides' arrays as `query.mine` and `query.theirs`.
            pairs: Rows of those arrays, in `pairs.listing` and `pairs.listed`, shape (pairs,).
            out: What to add to, shape (pairs,).
        """

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        """Add the same log-odds for all listed nodes. They only pick candidates, and may be rough.

        Args:
            query: As for `add_pair_scores`, which by default is called on all pairs.
            table: What to add to. Its `by_pair` has shape (the query's nodes, listed nodes).
        """
        if type(self).add_pair_scores is not Component.add_pair_scores:
            scores = np.zeros((len(query.nodes), query.listed_count))
            self.add_pair_scores(query, query.all_pairs(), scores.reshape(-1))
            table.add(scores)

    def candidates(self, query: Query) -> Candidates | None:
        """The nodes that it may raise into a list, and that an index of vectors would miss."""
        return None

    def contributions(self, query: Query, listed: Ints) -> Floats | None:
        """For a query of one node: how much each of its events adds to each of these nodes.

        Gives shape (events, listed), or None if the score does not come from single events.
        """
        return None

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        """Prepare to fold in nodes that the model has not seen.

        Args:
            graph: The graph that the model saw.
            rows: For each side, the arrays of all the model's components.
            side: The side of the new nodes.

        Returns:
            A function that gives `Newcomers` their arrays, of shape (newcomers, ...). A node's
            row may not depend on which others come with it. By default all are 0.
        """
        return lambda newcomers: {
            name: np.zeros((len(newcomers), *array.shape[1:]), array.dtype)
            for name, array in self.rows[side].items()
        }

    def restricted(self, kept: Restriction) -> Self:
        """A copy that holds nothing of erased nodes, nor of groups that they alone made up.

        Args:
            kept: The nodes and groups that stay.
        """
        rows = tuple(
            {name: array[nodes] for name, array in own.items()}
            for own, nodes in zip(self.rows, kept.nodes, strict=True)
        )
        return replace(self, rows=rows)

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        """All that it holds about one node, as JSON, for an access request.

        Args:
            graph: The graph that the model saw.
            side: The node's side.
            node: The node's index on that side.
        """
        return {name: array[node].tolist() for name, array in self.rows[side].items()}


def no_rows(graph: Graph) -> tuple[Rows, ...]:
    """The `rows` of a component that keeps nothing for single nodes."""
    return tuple({} for _ in graph.sides)


def rows_on(graph: Graph, side: int, rows: Rows) -> tuple[Rows, ...]:
    """The `rows` of a component that keeps arrays for one side alone."""
    return tuple(rows if number == side else {} for number in range(len(graph.sides)))


def pair_scores(components: Sequence[Component], query: Query, pairs: Pairs) -> Floats:
    """The sum of these components for each pair, shape (pairs,)."""
    scores = np.zeros(len(pairs.listed))
    for component in components:
        component.add_pair_scores(query, pairs, scores)
    return scores


def all_scores(components: Sequence[Component], query: Query) -> ScoreTable:
    """The sum of these components for every listed node, up to rounding."""
    table = ScoreTable(query)
    for component in components:
        component.add_all_scores(query, table)
    return table
