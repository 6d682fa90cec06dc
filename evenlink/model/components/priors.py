"""What degrees, and degrees into each group, say about a pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from evenlink import priors
from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import Cells, first_columns
from evenlink.graph.edges import EdgeTable
from evenlink.graph.graph import Graph, Side
from evenlink.model.component import Component, Newcomers, Placer, Restriction
from evenlink.model.components.node_terms import add_node_terms
from evenlink.model.query import Pairs, Query, Rows
from evenlink.model.score_table import ScoreTable
from evenlink.priors import Prior, theta

_DIRECTIONS = "out_", "in_"


@dataclass(frozen=True, eq=False)
class Priors(Component, kind="priors"):
    """The oblivious prior, the biased one, or a blend of the two.

    Its arrays are `oblivious` and `biased`, shape (nodes,), and `leanings`, shape (nodes, groups
    of the other side).
    """

    part = "prior"

    smoothing: float
    """The ridge penalty that the leanings were fitted under."""
    group_weights: list[float]
    """For each listing side, the weight of what the biased prior adds to the oblivious one."""

    @staticmethod
    def fit(graph: Graph, smoothing: float, start: "Priors | None" = None) -> "Priors":
        """Fit both priors. `start` may be those of a graph with the same nodes."""
        rows = tuple(_fit_both(graph.undirected, smoothing, start.rows if start else ()))
        if not graph.is_directed:
            return Priors(rows, smoothing, [1.0] * len(rows))
        earlier = [_in_view(start.rows[0], view) for view in _DIRECTIONS] if start else []
        directed = _named(_fit_both(graph, smoothing, earlier, like=rows[0]))
        return DirectedPriors((rows[0] | directed,), smoothing, [1.0])

    def of_sides(self, *, biased: bool) -> list[Prior]:
        """One of the two priors of the graph without direction, for each side."""
        return [prior_in(rows, biased=biased) for rows in self.rows]

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        bias = self._bias(query)
        add_node_terms(listing_prior(query.mine), pairs.listing, 1 - bias, out)
        add_node_terms(listed_prior(query.theirs), pairs.listed, 1 - bias, out)
        if bias:
            _add_biased_pairs(*self._biased_ends(query), pairs.listing, pairs.listed, bias, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        bias = self._bias(query)
        table.add_by_listing(listing_prior(query.mine), 1 - bias)
        table.add_by_listed(listed_prior(query.theirs), 1 - bias, self)
        if bias:
            table.add_later(
                partial(_add_biased_table, *self._biased_ends(query), query.nodes, bias)
            )

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        other = graph.other_side(side)
        ends = graph.sides[side], graph.sides[other]
        placer = _PriorPlacer(*ends, self.rows[other], self.smoothing)
        return lambda new: placer.place(EdgeTable(new.indptr, new.indices), new.groups)

    def restricted(self, kept: Restriction) -> Self:
        fewer = super().restricted(kept)
        for side, own in enumerate(fewer.rows):
            groups = kept.groups[kept.after.other_side(side)]
            own.update({name: own[name].take(groups, 1) for name in _leanings_among(own)})
        return fewer

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        held = super().describe(graph, side, node)
        attributes = graph.sides[graph.other_side(side)].attributes
        for leanings in _leanings_among(held):
            held[leanings] = {
                name: dict(zip((*attribute.labels, "?"), held[leanings][first:], strict=False))
                for (name, attribute), first in zip(
                    attributes.items(), first_columns(attributes), strict=False
                )
            }
        return {"priors": held}

    def _bias(self, query: Query) -> float:
        return query.scoring.bias * self.group_weights[query.side]

    def _biased_ends(self, query: Query) -> tuple[Prior, Ints, Prior, Ints]:
        mine = prior_in(query.mine, biased=True)
        theirs = prior_in(query.theirs, biased=True)
        return mine, query.mine["groups"], theirs, query.theirs["groups"]


@dataclass(frozen=True, eq=False)
class DirectedPriors(Priors, kind="directed_priors"):
    """A pair gets its source's terms for the edges out, and its target's for the edges in.

    Those arrays have `out_` and `in_` before their names. The plain ones are of the graph without
    direction. They are in no score, but the vectors are fitted and folded in beside them.
    """

    is_symmetric = False

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        without_direction = super().placer(graph, rows, side)
        people = graph.sides[0]
        placers = [
            _PriorPlacer(people, people, _in_view(self.rows[0], opposite), self.smoothing)
            for opposite in reversed(_DIRECTIONS)
        ]

        def place(newcomers: Newcomers) -> Rows:
            assert newcomers.directions
            each = zip(placers, newcomers.directions, strict=True)
            directed = [placer.place(edges, newcomers.groups) for placer, edges in each]
            return without_direction(newcomers) | _named(directed)

        return place

    def _biased_ends(self, query: Query) -> tuple[Prior, Ints, Prior, Ints]:
        mine = prior_in(_in_view(query.mine, "out_"), biased=True)
        theirs = prior_in(_in_view(query.theirs, "in_"), biased=True)
        return mine, query.mine["groups"], theirs, query.theirs["groups"]


def listing_prior(rows: Rows) -> Floats:
    """Among a side's arrays, the oblivious prior of each node as the owner of a list."""
    return rows.get("out_oblivious", rows["oblivious"])


def listed_prior(rows: Rows) -> Floats:
    """Among a side's arrays, the oblivious prior of each node as an entry of a list."""
    return rows.get("in_oblivious", rows["oblivious"])


def prior_in(rows: Rows, *, biased: bool) -> Prior:
    """One of the two priors among a side's arrays."""
    if biased:
        return Prior(rows["biased"], rows["leanings"])
    return Prior(rows["oblivious"], np.empty((len(rows["oblivious"]), 0), np.float32))


def _fit_both(
    graph: Graph, smoothing: float, start: Sequence[Rows], like: Rows | None = None
) -> list[Rows]:
    """The arrays of each side or, in a directed graph, of each direction. `start` may be empty.

    `like` has those of the graph without direction, from whose leanings it takes fewer rounds.
    """
    guess = [prior_in(rows, biased=False) for rows in start]
    oblivious = priors.fit_prior(graph.with_only([]), 0, start=guess)
    guess = [prior_in(rows, biased=True) for rows in start] or oblivious
    if like and not start:
        shift = like["biased"] - like["oblivious"]
        guess = [Prior(each.a + shift, like["leanings"]) for each in oblivious]
    biased = priors.fit_prior(graph, smoothing, start=guess) if graph.attribute_names else oblivious
    return list(map(_rows, oblivious, biased))


def _leanings_among(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.endswith("leanings")]


def _named(directions: Sequence[Rows]) -> Rows:
    """The arrays of both directions together."""
    each = zip(_DIRECTIONS, directions, strict=True)
    return {view + name: array for view, rows in each for name, array in rows.items()}


def _in_view(rows: Rows, view: str) -> Rows:
    """One direction's arrays, under their plain names."""
    return {name: rows[view + name] for name in ("oblivious", "biased", "leanings")}


def _rows(oblivious: Prior, biased: Prior) -> Rows:
    return {"oblivious": oblivious.a, "biased": biased.a, "leanings": biased.b}


class _PriorPlacer:
    """Fits newcomers' terms with all else fixed. One without neighbours gets half an edge."""

    def __init__(self, mine: Side, theirs: Side, their_rows: Rows, smoothing: float) -> None:
        self._mine = mine
        self._theirs = theirs
        self._blind = replace(theirs, attributes={})
        self._their_rows = their_rows
        self._smoothing = smoothing
        # A table takes a pass over the other side, and serves every newcomer of its cell.
        self._biased_table = lru_cache(maxsize=128)(self._tabulate)

    def place(self, neighbours: EdgeTable, groups: Ints) -> Rows:
        count = len(groups)
        if not len(self._theirs.indices):
            # Erasures have taken all that there was to learn from.
            flat = Prior(np.zeros(count, "f4"), np.zeros((count, self._theirs.cells.groups), "f4"))
            return _rows(flat, flat)
        edges = neighbours.indptr, neighbours.indices
        one_cell = np.zeros(count, np.int32)
        oblivious = priors.place_in_prior(*edges, self._oblivious_table, one_cell, self._blind, 0)
        cells = Cells.of(groups, self._mine.cells.groups)
        tables = np.concatenate([self._biased_table(tuple(cell)) for cell in cells.columns])
        biased = priors.place_in_prior(*edges, tables, cells.of_node, self._theirs, self._smoothing)
        return _rows(oblivious, biased)

    @cached_property
    def _oblivious_table(self) -> Floats:
        prior = prior_in(self._their_rows, biased=False)
        return priors.expectations(prior, self._blind.cells, np.empty((1, 0), np.int32))

    def _tabulate(self, cell: tuple[int, ...]) -> Floats:
        prior = prior_in(self._their_rows, biased=True)
        return priors.expectations(prior, self._theirs.cells, np.array([cell], np.int32))


@kernel
def _add_biased_pairs(
    mine: Prior,
    my_groups: Ints,
    theirs: Prior,
    their_groups: Ints,
    listing: Ints,
    listed: Ints,
    weight: float,
    out: Floats,
) -> None:
    for i in range(len(out)):
        u = listing[i]
        v = listed[i]
        half = np.float64(theta(mine, u, their_groups, v))
        out[i] += weight * (half + theta(theirs, v, my_groups, u))


@kernel
def _add_biased_table(
    mine: Prior,
    my_groups: Ints,
    theirs: Prior,
    their_groups: Ints,
    nodes: Ints,
    weight: float,
    out: Floats,
) -> None:
    for row, u in enumerate(nodes):
        for v in range(out.shape[1]):
            both = theta(mine, u, their_groups, v) + theta(theirs, v, my_groups, u)
            out[row, v] += np.float32(weight) * both
