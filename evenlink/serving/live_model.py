"""A model over a graph that may have changed since it was trained.

Each node of the live graph has a row: its index in the model if the model saw it, and otherwise
one after those. One thread writes while others read, so each side is published whole.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints, Mask, with_room
from evenlink.compute.threads import spans
from evenlink.errors import InvalidInput
from evenlink.graph.activity import time_scale
from evenlink.graph.attributes import MISSING, first_columns, translation
from evenlink.graph.edges import EdgeTable, edge_table
from evenlink.graph.intersections import present_groups
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.live_activity import LiveActivity
from evenlink.graph.live_side import Histories
from evenlink.model.component import Newcomers, Placer
from evenlink.model.components.trend import Trend
from evenlink.model.model import Model
from evenlink.model.query import Events, Query, Rows
from evenlink.options import Scoring
from evenlink.serving.index import Index
from evenlink.serving.live_trend import LiveTrend
from evenlink.serving.pool import Pool
from evenlink.sharing import shared

_FOLD_IN_AT_ONCE = 20_000
"""It bounds the memory that folding in takes."""
_IDS_PER_SEARCH = 25
"""A pass over so many of a side's ids takes about as long as the search for one."""


class SideRows(NamedTuple):
    """One side's arrays, and the maps between their rows and the live graph's indices."""

    rows: Rows
    row_of: Ints
    """For each node of the live graph."""
    node_of: Ints
    """For each row. It is -1 for a node that the model saw and the live graph lacks."""
    trained: int
    """The number of rows that are the model's own."""


class LiveModel:
    """Gives every node of a live graph its rows, and folds in those that the model has not seen."""

    def __init__(self, model: Model, graph: LiveGraph | None = None) -> None:
        """`graph` is the one to serve, by default the one that the model saw."""
        self.model = model
        self.graph = graph or LiveGraph(model.graph)
        numbers = range(len(self.graph.sides))
        self.indexes = {each.side: each for each in model.components if isinstance(each, Index)}
        self.activity: LiveActivity | None = None
        """None in a graph without times."""
        self.trends: dict[int, LiveTrend] = {}
        """By listed side, if the model has a `Trend` too."""
        if self.graph.base.sides[0].times is not None:
            trend = model.find(Trend)
            scale = trend.scale if trend else time_scale(self.graph.base)
            self.activity = activity = LiveActivity(self.graph, scale)
            if trend:
                self.trends = {side: LiveTrend(model, trend, side, activity) for side in numbers}
        self._storage = [self._known_nodes(side) for side in numbers]
        """The same as `sides`, with room to grow."""
        self.sides = list(self._storage)
        self._attributes: list[object] = [None for _ in numbers]
        self.follow([set() for _ in numbers])

    def change(self, changes: Iterable[Change]) -> None:
        """Apply changes to the graph. They count from the next list."""
        self.follow(self.graph.apply(changes))

    def follow(self, touched: Sequence[set[int]]) -> None:
        """Take in what `LiveGraph.apply` changed: for each side, the indices that it gave."""
        grown = [self._make_room(side) for side in range(len(touched))]
        for side, (placed, arrivals) in enumerate(grown):
            nodes = np.fromiter(touched[side].union(arrivals), np.int32)
            rows = placed.row_of[nodes]
            attributes = self.graph.sides[side].attributes
            if arrivals or attributes is not self._attributes[side]:
                self._attributes[side] = attributes
                placed.rows["groups"][rows] = self._groups(side, nodes)
            newcomers = nodes[rows >= placed.trained]
            theirs = grown[self.graph.other_side(side)][0]
            for start, stop in spans(len(newcomers), _FOLD_IN_AT_ONCE):
                self._fold_in(side, newcomers[start:stop], placed, theirs)
        changed = self.activity.catch_up() if self.activity else None
        for side, trend in self.trends.items():
            placed = grown[side][0]
            trend.follow(changed[side] if changed else None, placed.row_of, placed.rows["trend"])
        self.sides = [placed for placed, _ in grown]

    def find(self, side: int, node: str) -> int:
        """The index of a node that has an edge, or -1."""
        index = self.graph.sides[side].find(node)
        return index if index < len(self.sides[side].row_of) else -1

    def find_listed(self, side: int, node: str) -> int:
        """As `find`, but a node with properties alone counts if the model can list such nodes."""
        if (index := self.find(side, node)) >= 0 or not self.model.options.lists_new_nodes:
            return index
        live = self.graph.sides[side]
        index = live.index(node)
        has_row = 0 <= index < len(self.sides[side].row_of)
        return index if has_row and live.catalog.is_catalogued(index) else -1

    def find_all(self, side: int, names: Sequence[str], listed: bool = False) -> Ints:
        """What `find` gives for each id, or with `listed` what `find_listed` does."""
        find = self.find_listed if listed else self.find
        live = self.graph.sides[side]
        if len(names) * _IDS_PER_SEARCH <= live.count:
            return np.array([find(side, name) for name in names], np.int32)
        count = len(self.sides[side].row_of)
        indices = live.ids().find(list(names))
        indices[indices >= count] = -1
        for place in np.flatnonzero((indices >= 0) & (live.degrees[indices] == 0)).tolist():
            indices[place] = find(side, names[place])
        return indices

    def listable(self, side: int) -> Mask:
        """The nodes of this side that the model can list now. Shape (nodes,)."""
        live = self.graph.sides[side]
        listable = live.listable_with_new if self.model.options.lists_new_nodes else live.listable
        return listable[: len(self.sides[side].row_of)]

    def pool(self, side: int) -> Pool:
        """Those nodes, with their properties as they are now."""
        return Pool(self.graph, side, self.listable(side))

    def checked(self, side: int, nodes: Ints) -> Ints:
        """The indices as int32. Raises `InvalidInput` for one out of bounds, as kernels do not."""
        nodes = np.asarray(nodes)
        count = len(self.sides[side].row_of)
        if nodes.size and (nodes.dtype.kind not in "iu" or nodes.min() < 0 or nodes.max() >= count):
            raise InvalidInput(f"an index must be from 0 to {count - 1:,}: `find` gives a node's")
        return nodes.astype(np.int32, copy=False)

    def query(self, side: int, nodes: Ints, scoring: Scoring, histories: Histories | None) -> Query:
        """For these nodes of the live graph. Their `histories` are read if they are not given."""
        sides = self.sides
        mine = sides[side]
        theirs = sides[self.graph.other_side(side)]

        def read_events() -> Events:
            return _events(histories or self.graph.sides[side].histories(nodes), theirs)

        def read_followers() -> Events:
            followers = self.graph.sides[side].histories(nodes, incoming=True)
            return Events.of(followers, theirs.row_of, len(theirs.node_of))

        ends = mine.rows, theirs.rows, mine.row_of[nodes]
        graph = self.model.graph
        return Query(graph, side, scoring, *ends, read_events, read_followers=read_followers)

    def query_for_stranger(self, side: int, history: Histories, scoring: Scoring) -> Query:
        """For one node that is not in the graph, and whose groups are unknown."""
        theirs = self.sides[self.graph.other_side(side)]
        missing = first_columns(self.model.graph.sides[side].attributes)[1:] - 1
        nobody = Histories(np.zeros(2, np.int64), np.empty(0, np.int32), None, None)
        groups = missing[None].astype(np.int32)
        mine = self._place(side, history, lambda: nobody, theirs, groups, lambda: None)
        events = _events(history, theirs)
        only = np.zeros(1, np.int32)
        graph = self.model.graph
        return Query(
            graph,
            side,
            scoring,
            mine,
            theirs.rows,
            only,
            lambda: events,
            in_graph=False,
            read_followers=lambda: _events(nobody, theirs),
        )

    def knows_any(self, side: int, nodes: Ints) -> bool:
        """Whether the model saw any of these nodes of the live graph."""
        placed = self.sides[side]
        return bool((placed.row_of[nodes[nodes < len(placed.row_of)]] < placed.trained).any())

    @cached_property
    def _placers(self) -> list[list[Placer]]:
        model = self.model
        return [
            [component.placer(model.graph, model.rows, side) for component in model.components]
            for side in range(len(model.graph.sides))
        ]

    def _known_nodes(self, side: int) -> SideRows:
        """The live graph's nodes up to the first that the model has not seen."""
        trained = self.model.graph.sides[side]
        row_of = trained.ids.find(self.graph.sides[side].ids().array)
        row_of = row_of[: np.append(row_of, -1).argmin()]
        node_of = np.full(len(trained), -1, np.int32)
        node_of[row_of] = np.arange(len(row_of))
        # The model's other arrays are shared until a newcomer needs room.
        groups = self.model.rows[side]["groups"].copy()
        groups[row_of] = self._groups(side, np.arange(len(row_of)))
        groups, row_of, node_of = shared((groups, row_of, node_of))
        rows = self.model.rows[side] | {"groups": groups}
        if self.trends:
            rows["trend"] = rows["trend"].copy()
        return SideRows(rows, row_of, node_of, len(trained))

    def _make_room(self, side: int) -> tuple[SideRows, range]:
        """Give a row to each node that has none yet. Gives the side, unpublished, and those."""
        before = self.sides[side]
        live = self.graph.sides[side]
        arrivals = range(len(before.row_of), live.count)
        if not arrivals:
            return before, arrivals
        # A node may be back that the model saw and the last upload lacked.
        seen = self.model.graph.sides[side].ids
        if len(arrivals) > _FOLD_IN_AT_ONCE // 100:
            rows = seen.find(live.ids().array[arrivals.start : arrivals.stop])
        else:
            rows = np.array([seen.position(live.name(node)) for node in arrivals], np.int32)
        is_new = rows < 0
        count = len(before.node_of) + int(is_new.sum())
        rows[is_new] = np.arange(len(before.node_of), count)

        stored = self._storage[side]
        arrays = {name: with_room(array, count) for name, array in stored.rows.items()}
        row_of = with_room(stored.row_of, arrivals.stop)
        node_of = with_room(stored.node_of, count)
        row_of[arrivals.start : arrivals.stop] = rows
        node_of[rows] = arrivals
        self._storage[side] = SideRows(arrays, row_of, node_of, before.trained)
        in_use = {name: array[:count] for name, array in arrays.items()}
        return SideRows(in_use, row_of[: arrivals.stop], node_of[:count], before.trained), arrivals

    def _fold_in(self, side: int, nodes: Ints, mine: SideRows, theirs: SideRows) -> None:
        live = self.graph.sides[side]
        rows = mine.row_of[nodes]

        def read_properties() -> pa.Table | None:
            return live.catalog.table(nodes) if live.catalog.types else None

        groups = mine.rows["groups"][rows]
        read_followers = partial(live.histories, nodes, incoming=True)
        placed = self._place(
            side, live.histories(nodes), read_followers, theirs, groups, read_properties
        )
        for name, array in placed.items():
            mine.rows[name][rows] = array

    def _place(
        self,
        side: int,
        histories: Histories,
        read_followers: Callable[[], Histories],
        theirs: SideRows,
        groups: Ints,
        read_properties: Callable[[], pa.Table | None],
    ) -> Rows:
        edges = _trained_neighbours(histories, theirs)
        directions = None
        if self.model.graph.is_directed:
            directions = edges, _trained_neighbours(read_followers(), theirs)
            edges = _united(*directions, theirs.trained)
        rows: Rows = dict.fromkeys(("groups", "trained_groups"), groups)
        newcomers = Newcomers(
            edges.indptr, edges.indices, groups, read_properties, rows, directions
        )
        for place in self._placers[side]:
            rows |= place(newcomers)
        return rows

    def _groups(self, side: int, nodes: Ints) -> Ints:
        """The nodes' present groups, as the model numbers them. One it never saw is missing."""
        trained = self.model.graph.sides[side].attributes
        present = self.graph.sides[side].attributes.items()
        live = {name: each.among(nodes) for name, each in present}
        groups = np.empty((len(nodes), len(trained)), np.int32)
        firsts = first_columns(trained)
        for i, (name, attribute) in enumerate(trained.items()):
            codes: Ints | int = MISSING
            if now := present_groups(live, name):
                codes = translation(now.labels, attribute.labels)[now.codes]
            groups[:, i] = firsts[i] + codes % attribute.count
        name_of = self.graph.sides[side].name
        return self.model.usable(side, groups, lambda row: name_of(int(nodes[row])))


def _events(histories: Histories, theirs: SideRows) -> Events:
    return Events.of(histories, theirs.row_of, theirs.trained)


def _trained_neighbours(histories: Histories, theirs: SideRows) -> EdgeTable:
    """Those that the model saw, ascending in its numbering."""
    return EdgeTable(*_events(histories._replace(times=None), theirs)[:2])


def _united(first: EdgeTable, second: EdgeTable, width: int) -> EdgeTable:
    owners = np.append(first.owners(), second.owners())
    neighbours = np.append(first.indices, second.indices)
    return edge_table(owners, neighbours, (len(first.degrees), width), {})
