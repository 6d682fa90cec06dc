"""What degrees, and degrees into each group, say about a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from evenlink import priors
from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import Cells, first_columns
from evenlink.graph.graph import Graph
from evenlink.model.component import Component, Newcomers, Placer, Restriction
from evenlink.model.components.node_terms import add_node_terms
from evenlink.model.query import Pairs, Query, Rows, ScoreTable
from evenlink.priors import Prior, theta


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

    @classmethod
    def fit(cls, graph: Graph, smoothing: float, start: "Priors | None" = None) -> "Priors":
        """Fit both priors. `start` may be those of a graph with the same nodes."""
        blind = graph.with_only([])
        oblivious = priors.fit_prior(
            blind, 0, start=start.of_sides(biased=False) if start else None
        )
        guess = start.of_sides(biased=True) if start else oblivious
        biased = priors.fit_prior(graph, smoothing, start=guess) if graph.attribute_names else None
        rows = tuple(map(_rows, oblivious, biased or oblivious))
        return cls(rows, smoothing, [1.0] * len(rows))

    def of_sides(self, *, biased: bool) -> list[Prior]:
        """One of the two priors, for each side."""
        return [prior_in(rows, biased=biased) for rows in self.rows]

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        bias = self._bias(query)
        add_node_terms(query.mine["oblivious"], pairs.listing, 1 - bias, out)
        add_node_terms(query.theirs["oblivious"], pairs.listed, 1 - bias, out)
        if bias:
            _add_biased_pairs(*_biased_ends(query), pairs.listing, pairs.listed, bias, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        bias = self._bias(query)
        table.by_listing += (1 - bias) * query.mine["oblivious"][query.nodes]
        table.by_listed += (1 - bias) * query.theirs["oblivious"]
        if bias:
            _add_biased_table(*_biased_ends(query), query.nodes, bias, table.by_pair)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        return _PriorPlacer(self, graph, side).place

    def restricted(self, kept: Restriction) -> Self:
        fewer = super().restricted(kept)
        rows = tuple(
            own | {"leanings": own["leanings"].take(kept.groups[kept.after.other_side(side)], 1)}
            for side, own in enumerate(fewer.rows)
        )
        return replace(fewer, rows=rows)

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        held = super().describe(graph, side, node)
        attributes = graph.sides[graph.other_side(side)].attributes
        held["leanings"] = {
            name: dict(zip((*attribute.labels, "?"), held["leanings"][first:], strict=False))
            for (name, attribute), first in zip(
                attributes.items(), first_columns(attributes), strict=False
            )
        }
        return {"priors": held}

    def _bias(self, query: Query) -> float:
        return query.scoring.bias * self.group_weights[query.side]


def prior_in(rows: Rows, *, biased: bool) -> Prior:
    """One of the two priors among a side's arrays."""
    if biased:
        return Prior(rows["biased"], rows["leanings"])
    return Prior(rows["oblivious"], np.empty((len(rows["oblivious"]), 0), np.float32))


def _rows(oblivious: Prior, biased: Prior) -> Rows:
    return {"oblivious": oblivious.a, "biased": biased.a, "leanings": biased.b}


class _PriorPlacer:
    """Fits newcomers' terms with all else fixed. One without neighbours gets half an edge."""

    def __init__(self, fitted: Priors, graph: Graph, side: int) -> None:
        other = graph.other_side(side)
        self._fitted = fitted
        self._graph = graph
        self._side = side
        self._theirs = graph.sides[other]
        self._blind = graph.with_only([]).sides[other]
        self._their_rows = fitted.rows[other]
        # A table takes a pass over the other side, and serves every newcomer of its cell.
        self._biased_table = lru_cache(maxsize=128)(self._tabulate)

    def place(self, newcomers: Newcomers) -> Rows:
        count = len(newcomers)
        if not self._graph.edge_count:
            # Erasures have taken all that there was to learn from.
            flat = Prior(np.zeros(count, "f4"), np.zeros((count, self._theirs.cells.groups), "f4"))
            return _rows(flat, flat)
        edges = newcomers.indptr, newcomers.indices
        one_cell = np.zeros(count, np.int32)
        oblivious = priors.place_in_prior(*edges, self._oblivious_table, one_cell, self._blind, 0)
        cells = Cells.of(newcomers.groups, self._graph.sides[self._side].cells.groups)
        tables = np.concatenate([self._biased_table(tuple(cell)) for cell in cells.columns])
        smoothing = self._fitted.smoothing
        biased = priors.place_in_prior(*edges, tables, cells.of_node, self._theirs, smoothing)
        return _rows(oblivious, biased)

    @cached_property
    def _oblivious_table(self) -> Floats:
        prior = prior_in(self._their_rows, biased=False)
        return priors.expectations(prior, self._blind.cells, np.empty((1, 0), np.int32))

    def _tabulate(self, cell: tuple[int, ...]) -> Floats:
        prior = prior_in(self._their_rows, biased=True)
        return priors.expectations(prior, self._theirs.cells, np.array([cell], np.int32))


def _biased_ends(query: Query) -> tuple[Prior, Ints, Prior, Ints]:
    mine = prior_in(query.mine, biased=True)
    theirs = prior_in(query.theirs, biased=True)
    return mine, query.mine["groups"], theirs, query.theirs["groups"]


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
