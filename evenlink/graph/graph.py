"""A graph with ids and attributes, whose edges may have times and weights.

A unipartite graph has one side and a bipartite one has two, each numbered from 0. In both, the
neighbours of side s are on `other_side(s)`, so that one piece of code serves both kinds.

A directed graph has one side too, whose neighbours are those that a node follows. `listed` gives
the same nodes with their followers, as it gives a bipartite graph's items with their users.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from evenlink.arrays import Floats, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph import tables
from evenlink.graph.attributes import (
    Attribute,
    Cells,
    NodeTable,
    first_columns,
    group_columns,
    require_attributes,
)
from evenlink.graph.catalog import Catalog, require_apart
from evenlink.graph.edges import Columns, EdgeRules, EdgeTable, narrow
from evenlink.graph.ids import Ids, text_array
from evenlink.graph.numbering import NumberedRows
from evenlink.readers import (
    AttributeOptions,
    CatalogOptions,
    EdgeOptions,
    read_attributes,
    read_catalog,
    read_edges,
)
from evenlink.readers.formats import Source

Kind = Literal["unipartite", "bipartite", "directed"]
SideName = Literal["user", "item"]
_NO_RULES = EdgeRules()


def side_names(kind: Kind) -> tuple[SideName | None, ...]:
    """The name of each side. The one side of a unipartite or directed graph has none."""
    if kind not in get_args(Kind):
        raise InvalidInput(
            f"`kind` must be 'unipartite', 'bipartite' or 'directed', not {kind!r}", "kind"
        )
    return ("user", "item") if kind == "bipartite" else (None,)


def side_number(kind: Kind, side: SideName | None) -> int:
    """The place in `Graph.sides` of the side with this name, by default of the first."""
    if side not in (None, "user", "item"):
        raise InvalidInput(f"`side` must be 'user' or 'item', not {side!r}", "side")
    if side == "item" and kind != "bipartite":
        raise InvalidInput("this graph has no item side: leave `side` out", "side")
    return int(side == "item")


def catalog_side(kind: Kind, side: SideName | None) -> int:
    """As `side_number`, but the default is the last side: the items, if there are any."""
    return len(side_names(kind)) - 1 if side is None else side_number(kind, side)


class GraphEvents(NamedTuple):
    """Each event once, in the order of `Graph.edges` and then oldest first."""

    sources: Ints
    targets: Ints
    times: Floats
    is_repeat: Mask
    """False for the first event of each pair."""


@dataclass(frozen=True, eq=False)
class Side(EdgeTable, NodeTable):
    """The nodes of one side, with their attributes and their edges."""

    incoming: EdgeTable | None = None
    """In a directed graph, each node's followers."""

    @classmethod
    def with_table(
        cls, nodes: NodeTable, table: EdgeTable, incoming: EdgeTable | None = None
    ) -> "Side":
        """These nodes with these edges."""
        edges = table.indptr, table.indices, table.edge_columns, table.earlier
        return cls(nodes.ids, nodes.attributes, *edges, incoming)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def total_degrees(self) -> Ints:
        """Each node's number of edges, out and in."""
        return self.degrees if self.incoming is None else self.degrees + self.incoming.degrees

    @cached_property
    def _followed(self) -> "Side":
        assert self.incoming is not None
        return Side.with_table(self, self.incoming)

    @cached_property
    def columns(self) -> Ints:
        """Each node's groups, as `group_columns` numbers them. Shape (nodes, attributes)."""
        return group_columns(self.attributes, len(self))

    @cached_property
    def cells(self) -> Cells:
        """The nodes by their combination of groups."""
        return Cells.of(self.columns, int(first_columns(self.attributes)[-1]))


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph. Make one with `from_edges`. Each `with_` method gives a changed copy.

    Attributes:
        sides: The nodes with their attributes and edges: one side, or the users and the items.
        rules: Which rows were taken for edges.
        seen: The pairs under `rules.min_weight`, with ids of their own. They are never listed.
        catalogs: For each side its nodes' properties, or None. Such a node need not have an edge.

    Example:
        >>> graph = Graph.from_edges([("ana", "mug"), ("ana", "cap")], "bipartite")
        >>> users, items = graph.sides
        >>> items.ids.names, users.degrees.tolist()
        (['cap', 'mug'], [2])
    """

    sides: tuple[Side, ...]
    rules: EdgeRules = _NO_RULES
    seen: "Graph | None" = None
    catalogs: tuple[Catalog | None, ...] = ()
    _given_attributes: dict[int, NodeTable] = field(default_factory=dict, repr=False)
    """What `with_attributes` was given, for nodes that get an edge or properties later."""

    def __post_init__(self) -> None:
        if not self.catalogs:
            object.__setattr__(self, "catalogs", (None,) * len(self.sides))

    @classmethod
    def from_edges(cls, edges: Source, kind: Kind = "unipartite", **options: Any) -> "Graph":
        """The graph that an upload of these edges would give.

        Self-loops are dropped. A pair that repeats keeps each distinct time, and its latest row's
        weight. One under `min_weight` is no edge, but is seen, and so never listed.

        Args:
            edges: A pandas or Polars frame, an Arrow table, a file's path, (source, target) pairs,
                or a SciPy sparse matrix, whose row and column numbers are the ids.
            kind: `bipartite` if the sources are users and the targets items, and `directed` if
                the sources follow the targets. `unipartite` drops the direction.
            **options: Those of an upload, such as `min_weight`, or `source`, `target`, `time` and
                `weight` to name columns.

        Example:
            >>> from evenlink import Graph
            >>> Graph.from_edges([("ana", "bo"), ("bo", "ana"), ("bo", "cy")]).edge_count
            2
            >>> Graph.from_edges([("ana", "bo"), ("bo", "ana")], "directed").edge_count
            2
        """
        sides = len(side_names(kind))
        asked = EdgeOptions(**options)
        found = read_edges(edges, asked, bipartite=sides == 2, directed=kind == "directed")
        rules = EdgeRules(asked.min_weight, asked.weights)
        rows = NumberedRows.of(found.all_rows, sides)
        if kind == "unipartite" and found.reading.directed:
            found.reading.lose_direction(tables.mutual_pairs(rows.sources, rows.targets))
            warnings.warn(str(found.reading.note), stacklevel=2)
        graph = cls.from_numbered(rows, rules, kind == "directed")
        if found.attributes:
            everyone = NodeTable.of(found.attributes.ids, found.attributes.labels)
            for name, table in zip(graph.side_names, graph.by_side(everyone), strict=True):
                graph = graph.with_attributes(table, name)
        return graph

    @classmethod
    def from_numbered(
        cls, rows: NumberedRows, rules: EdgeRules = _NO_RULES, directed: bool = False
    ) -> "Graph":
        """From rows in any order. It empties them, so that their memory is free for the graph."""
        nodes: Sequence[NodeTable] = [NodeTable(ids, {}) for ids in rows.ids]
        greatest = rules.type_weights is not None
        table = tables.from_pairs(
            nodes, rows.sources, rows.targets, rows.columns, greatest, directed
        )
        rows.keep(np.zeros(len(rows.sources), bool))
        seen = None
        if rules.min_weight is not None and "weight" in table.edge_columns:
            is_seen = rules.is_seen(table.edge_columns["weight"])
            if is_seen.any():
                seen = cls.from_table(*tables.linked(nodes, table.where(is_seen)), directed)
            table = table.where(rules.is_edge(table.edge_columns["weight"]))
        nodes, table = tables.linked(nodes, table)
        return replace(cls.from_table(nodes, table, directed), rules=rules, seen=seen)

    @classmethod
    def from_indices(
        cls,
        nodes: Sequence[NodeTable],
        sources: Ints,
        targets: Ints,
        columns: Columns | None = None,
        directed: bool = False,
    ) -> "Graph":
        """From one or two sides' nodes, and edges as indices into them. Every node is kept.

        `columns` may have a `time` and a `weight` for each edge, and a pair may repeat.
        """
        table = tables.from_pairs(nodes, sources, targets, columns or {}, directed=directed)
        return cls.from_table(nodes, table, directed)

    @classmethod
    def from_table(
        cls, nodes: Sequence[NodeTable], table: EdgeTable, directed: bool = False
    ) -> "Graph":
        """From one or two sides' nodes, and the first side's edges. Every node is kept."""
        is_mutual = len(nodes) == 1 and not directed
        backwards = None if is_mutual else table.transposed(len(nodes[-1].ids))
        return cls(_sides(nodes, table, backwards))

    @property
    def is_directed(self) -> bool:
        return self.sides[0].incoming is not None

    @property
    def kind(self) -> Kind:
        if self.is_directed:
            return "directed"
        return "bipartite" if len(self.sides) == 2 else "unipartite"

    @property
    def side_names(self) -> tuple[SideName | None, ...]:
        return side_names(self.kind)

    def other_side(self, side: int) -> int:
        """The side on which the neighbours of this one are: itself, unless there are two."""
        return len(self.sides) - 1 - side

    def listed(self, side: int) -> Side:
        """The nodes that this side's lists hold, with the edges that lead to them from it."""
        return self.sides[0]._followed if self.is_directed else self.sides[self.other_side(side)]

    @property
    def undirected(self) -> "Graph":
        """The graph itself or, if it is directed, its nodes with an edge wherever either follows.

        Those edges have no times and no weights.
        """
        return self._undirected if self.is_directed else self

    @cached_property
    def _undirected(self) -> "Graph":
        follows = self.matrix(bool)
        either = follows + follows.T
        table = EdgeTable(either.indptr.astype(np.int64), either.indices.astype(np.int32))
        return Graph.from_table(self.sides, table)

    @property
    def node_count(self) -> int:
        return sum(map(len, self.sides))

    @property
    def edge_count(self) -> int:
        return len(self.sides[0].indices) // (2 if self.kind == "unipartite" else 1)

    @property
    def possible_pairs(self) -> int:
        """The number of pairs that could be edges."""
        first = len(self.sides[0])
        if self.kind == "bipartite":
            return first * len(self.sides[1])
        return first * (first - 1) // (1 if self.is_directed else 2)

    @property
    def attribute_names(self) -> list[str]:
        """The attributes of all sides."""
        return list({name: None for side in self.sides for name in side.attributes})

    def edges(self) -> tuple[Ints, Ints]:
        """Each edge once, as indices into the first side and the last. Shapes (edges,)."""
        side = self.sides[0]
        once = self._once()
        return side.owners()[once], side.indices[once]

    def edge_table(self) -> EdgeTable:
        """The first side's table with each edge once, in the order of `edges`."""
        once = self._once()
        return self.sides[0] if isinstance(once, slice) else self.sides[0].where(once)

    def events(self) -> GraphEvents:
        """Every time at which each edge happened. An unknown time counts as the oldest.

        Example:
            >>> from evenlink import Graph
            >>> log = {"user": ["ana"] * 3, "item": ["tea", "mug", "tea"], "time": [1, 2, 3]}
            >>> events = Graph.from_edges(log, "bipartite").events()
            >>> events.targets.tolist(), events.times.tolist(), events.is_repeat.tolist()
            ([0, 1, 1], [2.0, 1.0, 3.0], [False, False, True])
        """
        side = self.sides[0]
        if not side.has("time"):
            raise InvalidInput("the graph's edges have no times: give it a `time` column", "time")
        indptr, targets, times, is_repeat = side.events_in(self.edge_table())
        sources = np.repeat(np.arange(len(side), dtype=np.int32), np.diff(indptr))
        return GraphEvents(sources, targets, times, is_repeat)

    def event_rows(self) -> tuple[Ints, Ints, dict[str, Floats]]:
        """The rows from which `from_indices` would make these edges again: one for each event."""
        table = self.edge_table()
        entries, columns = table.event_rows()
        return table.owners()[entries], table.indices[entries], columns

    def is_dislike(self, weights: Floats) -> Mask:
        """Which of these weights are 0 or less, or are ratings in the lower half of their scale."""
        return (weights <= 0) | (weights < self._middle_rating)

    def matrix(self, dtype: type = np.float32) -> sparse.csr_array:
        """The adjacency matrix, of shape (nodes of the first side, nodes of the last)."""
        side = self.sides[0]
        ones: Floats = np.ones(len(side.indices), dtype)
        entries = ones, side.indices, narrow(side.indptr)
        return sparse.csr_array(entries, shape=(len(side), len(self.sides[-1])))

    def node_table(self, side: int) -> NodeTable:
        """A side's nodes and their attributes, followed by those without an edge that have some."""
        table: NodeTable = self.sides[side]
        for more in self.catalogs[side], self._given_attributes.get(side):
            table = table if more is None else table.united(more)
        return table

    def names(self, side: int, nodes: Collection[str]) -> set[str]:
        """Which of these ids the graph holds anywhere: with edges, seen pairs or properties."""
        wanted = text_array(list(nodes))
        seen = self.seen.sides[side] if self.seen else None
        holders = [
            each for each in (self.sides[side], self.catalogs[side], seen) if each is not None
        ]
        held = (pc.is_in(wanted, each.ids.array) for each in holders)
        return {name for mask in held for name in wanted.filter(mask).to_pylist()}

    def by_side(self, everyone: NodeTable) -> list[NodeTable]:
        """Each side's part of a graph file's nodes, with the attributes that it has values for."""
        parts = [everyone]
        if self.kind == "bipartite":
            ids = everyone.ids.array
            parts = [everyone.take(np.flatnonzero(side.ids.find(ids) >= 0)) for side in self.sides]
        return [
            NodeTable(
                part.ids, {name: each for name, each in part.attributes.items() if each.labels}
            )
            for part in parts
        ]

    def with_attributes(
        self,
        attributes: NodeTable | Source,
        side: SideName | None = None,
        *,
        public: Collection[str] = (),
        **options: Any,
    ) -> "Graph":
        """The graph with one side's attributes replaced, as an upload would replace them.

        Args:
            attributes: A frame or a file with a row for each node, or `{attribute: {node: value}}`.
            side: By default the side that the id column's name speaks of, and otherwise `user`.
            public: The attributes that may be properties too, as a policy names them.
            **options: Those of an upload, such as `id`, `columns`, `bins` and `missing`.

        Example:
            >>> from evenlink import Graph
            >>> graph = Graph.from_edges([("ana", "bo"), ("bo", "cy")])
            >>> graph = graph.with_attributes({"age": {"ana": 17, "bo": 40}}, bins={"age": [18]})
            >>> graph.sides[0].attributes["age"].labels
            ('18 and over', 'under 18')
        """
        if not isinstance(attributes, NodeTable):
            if isinstance(attributes, Mapping) and not attributes:
                return self.with_attributes(NodeTable.of([], {}), side)
            found = read_attributes(attributes, AttributeOptions(**options))
            side = side or (found.side if self.kind == "bipartite" else None)
            table = NodeTable.of(found.attributes.ids, found.attributes.labels)
            if not isinstance(attributes, Mapping):
                self._require_match(side_number(self.kind, side), table.ids)
            attributes = table
        s = side_number(self.kind, side)
        for each in filter(None, self.catalogs):
            require_apart(each.properties.column_names, attributes.attributes, public)
        sides = list(self.sides)
        sides[s] = replace(sides[s], attributes=attributes.of_nodes(sides[s].ids))
        catalogs = list(self.catalogs)
        if catalog := catalogs[s]:
            catalogs[s] = replace(catalog, attributes=attributes.of_nodes(catalog.ids))
        given = self._given_attributes | {s: NodeTable(attributes.ids, attributes.attributes)}
        return Graph(tuple(sides), self.rules, self.seen, tuple(catalogs), given)

    def with_catalog(
        self,
        catalog: Catalog | Source,
        side: SideName | None = None,
        *,
        public: Collection[str] = (),
        **options: Any,
    ) -> "Graph":
        """The graph with one side's properties replaced. A node need not have an edge.

        Args:
            catalog: A frame or a file with a row for each node, or `{property: {node: value}}`. A
                value is text, a number, a boolean, a date or a list.
            side: By default the side that the id column's name speaks of, and otherwise `item`.
            public: The attributes that may be properties too, as a policy names them.
            **options: Those of an upload, such as `id`, `columns`, `types` and `separators`.

        Example:
            >>> from evenlink import Graph
            >>> graph = Graph.from_edges([("ana", "mug")], "bipartite")
            >>> graph.with_catalog({"price": {"mug": 9, "cap": 12}}).catalogs[1].ids.names
            ['mug', 'cap']
        """
        if not isinstance(catalog, Catalog):
            found = read_catalog(catalog, CatalogOptions(**options))
            side = side or (found.side if self.kind == "bipartite" else None)
            catalog = Catalog.of(found.ids, found.properties)
            self._require_match(catalog_side(self.kind, side), catalog.ids)
        s = catalog_side(self.kind, side)
        require_apart(catalog.properties.column_names, self.attribute_names, public)
        catalogs = list(self.catalogs)
        catalogs[s] = replace(catalog, attributes=self.node_table(s).of_nodes(catalog.ids))
        return replace(self, catalogs=tuple(catalogs))

    def with_only(self, names: Sequence[str]) -> "Graph":
        """The graph with just these of its attributes."""
        require_attributes(names, self.attribute_names)

        def only(table: NodeTable) -> dict[str, Attribute]:
            return {name: each for name, each in table.attributes.items() if name in names}

        sides = tuple(replace(side, attributes=only(side)) for side in self.sides)
        catalogs = tuple(each and replace(each, attributes=only(each)) for each in self.catalogs)
        return Graph(sides, self.rules, self.seen, catalogs)

    def with_edges(self, kept: Mask) -> "Graph":
        """The graph with only some edges, by a mask in the order of `edges`. Every node stays."""
        return self.without_edges(*(ends[~kept] for ends in self.edges()))

    def without_edges(self, sources: Ints, targets: Ints) -> "Graph":
        """The graph less these edges, each of which is given once. Every node stays."""
        if self.kind == "unipartite":
            sources, targets = np.r_[sources, targets], np.r_[targets, sources]
        forwards = self.sides[0].without_pairs(sources, targets)
        backwards = None
        if self.kind != "unipartite":
            backwards = self.listed(0).without_pairs(targets, sources)
        return replace(self, sides=_sides(self.sides, forwards, backwards))

    def before(self, moment: float) -> "Graph":
        """The graph of the events before a moment, in Unix seconds. Every node stays."""
        sides = Graph.from_table(self.sides, self.sides[0].before(moment), self.is_directed).sides
        seen = self.seen and self.seen.before(moment).without_isolated()
        return replace(self, sides=sides, seen=seen if seen and seen.edge_count else None)

    def edges_only(self) -> "Graph":
        """The graph less its seen pairs and catalogues. It holds no id but those of its sides."""
        return Graph(self.sides, self.rules)

    def subgraph(self, kept: Sequence[Ints]) -> "Graph":
        """The graph among these nodes of each side, numbered in the order given.

        The nodes that are left out leave the seen pairs and the catalogues too.
        """
        dropped = [
            side.ids.take(np.delete(np.arange(len(side)), rows)).array
            for side, rows in zip(self.sides, kept, strict=True)
        ]
        return self._without(kept, dropped)

    def without(self, nodes: Sequence[Collection[str]]) -> "Graph":
        """The graph with no trace of these ids, which are given for each side."""
        dropped = [text_array(list(names)) for names in nodes]
        kept = [side.ids.others(names) for side, names in zip(self.sides, dropped, strict=True)]
        return self._without(kept, dropped)

    def without_isolated(self) -> "Graph":
        """The graph whose sides have only the nodes with an edge."""
        if all(side.total_degrees.all() for side in self.sides):
            return self
        linked = Graph.from_table(*tables.linked(self.sides, self.sides[0]), self.is_directed)
        return replace(self, sides=linked.sides)

    def _without(self, kept: Sequence[Ints], dropped: Sequence[pa.Array]) -> "Graph":
        """The sides keep the indices `kept`. Seen pairs and catalogues lose the ids `dropped`."""
        nodes, table = tables.among(self.sides, self.sides[0], kept)
        sides = Graph.from_table(nodes, table, self.is_directed).sides
        catalogs = tuple(
            catalog and catalog.take(catalog.ids.others(names))
            for catalog, names in zip(self.catalogs, dropped, strict=True)
        )
        seen = self.seen
        if seen is not None:
            rows = [side.ids.others(names) for side, names in zip(seen.sides, dropped, strict=True)]
            seen = seen._without(rows, dropped).without_isolated()
        return Graph(sides, self.rules, seen if seen and seen.edge_count else None, catalogs)

    @cached_property
    def _middle_rating(self) -> float:
        """Half of the top rating, or 0 if the weights are no ratings.

        Most ratings lie in the upper half of their scale, whereas most counts and amounts are
        small, and so is most of a log of views and purchases.
        """
        weights = self.sides[0].weights
        if weights is None or self.rules.type_weights is not None:
            return 0.0
        sample = weights[:: len(weights) // 100_000 + 1]
        # A few mistyped ratings should not set the top.
        median, top = np.quantile(sample, [0.5, 0.99], method="higher")
        return float(top / 2) if median >= top / 2 else 0.0

    def _once(self) -> Mask | slice:
        """Picks each edge once from the first side's entries."""
        side = self.sides[0]
        return side.owners() < side.indices if self.kind == "unipartite" else slice(None)

    def _require_match(self, side: int, ids: Ids) -> None:
        if not (self.sides[side].ids.find(ids.array) >= 0).any():
            raise InvalidInput(
                "no id here is a node of that side of the graph: check `id` and `side`", "id"
            )


def _sides(
    nodes: Sequence[NodeTable], forwards: EdgeTable, backwards: EdgeTable | None
) -> tuple[Side, ...]:
    """`backwards` has the same edges from their other ends, unless the graph is unipartite."""
    if len(nodes) == 2 and backwards is not None:
        return Side.with_table(nodes[0], forwards), Side.with_table(nodes[1], backwards)
    return (Side.with_table(nodes[0], forwards, backwards),)
