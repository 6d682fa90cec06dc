"""The affinity of two nodes in an embedding: −½ ‖z_u − z_v‖²."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph
from evenlink.model.component import Component, Newcomers, Placer
from evenlink.model.query import Pairs, Query, Rows
from evenlink.model.score_table import ScoreTable, TrainedVectors

VectorPlacer = Callable[[Newcomers], Floats]
"""Gives padded vectors to newcomers that each have a neighbour."""
_LOOK_AHEAD = 16


@dataclass(frozen=True, eq=False)
class Distance(Component, kind="distance"):
    """Its arrays are `vectors`, as padded rows, and `half_squares`, half their squared lengths.

    A method that can place newcomers subclasses it, and overrides `vector_placer`.
    """

    dimensions: int
    weights: list[float]
    """For each listing side, what the affinity is multiplied by."""

    @classmethod
    def of(cls, vectors: Sequence[Floats], dimensions: int, **more: Any) -> Self:
        """From each side's padded rows, with the weight 1. `more` are a subclass's fields."""
        return cls(tuple(map(vector_rows, vectors)), dimensions, [1.0] * len(vectors), **more)

    def vectors(self, side: int) -> Floats:
        """One side's embedding, shape (nodes, dimensions)."""
        return self.rows[side]["vectors"][:, : self.dimensions]

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        ends = query.mine["vectors"], pairs.listing, query.theirs["vectors"], pairs.listed
        _add_distances(*ends, -0.5 * self.weights[query.side], out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        weight = self.weights[query.side]
        mine = weight * query.mine["vectors"].take(query.nodes, 0)
        trained = self._trained[query.graph.other_side(query.side)]
        table.add_products(mine, query.theirs["vectors"], trained)
        table.add_by_listing(query.mine["half_squares"], -weight)
        table.add_by_listed(query.theirs["half_squares"], -weight, "half_squares")

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        # Preparing takes a pass over the graph, so it waits for the first newcomer.
        prepared = cache(lambda: self.vector_placer(graph.undirected, rows, side))

        def place(newcomers: Newcomers) -> Rows:
            vectors = simd.zero_rows(len(newcomers), self.dimensions)
            linked = np.flatnonzero(newcomers.degrees)
            if len(linked):
                vectors[linked] = prepared()(_only(newcomers, linked))
            return vector_rows(vectors)

        return place

    def vector_placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> VectorPlacer:
        """As `placer`, on the graph without direction. By default newcomers are at the origin."""
        return lambda newcomers: simd.zero_rows(len(newcomers), self.dimensions)

    def describe(self, graph: Graph, side: int, node: int) -> dict[str, Any]:
        return {"vector": self.vectors(side)[node].tolist()}

    @cached_property
    def _trained(self) -> list[TrainedVectors | None]:
        return [TrainedVectors(own["vectors"]) if own else None for own in self.rows]


def vector_rows(vectors: Floats) -> Rows:
    """A `Distance`'s arrays for these padded rows."""
    return {"vectors": vectors, "half_squares": np.einsum("ij,ij->i", vectors, vectors) / 2}


def _only(newcomers: Newcomers, linked: Ints) -> Newcomers:
    """The newcomers at the places `linked`, which are all that have a neighbour."""
    rows = {name: array[linked] for name, array in newcomers.rows.items()}
    indptr = np.unique(newcomers.indptr)
    return Newcomers(indptr, newcomers.indices, newcomers.groups[linked], lambda: None, rows)


@kernel
def _add_distances(
    mine: Floats, listing: Ints, theirs: Floats, listed: Ints, weight: float, out: Floats
) -> None:
    last = len(out) - 1
    for i in range(len(out)):
        simd.prefetch_row(theirs, listed[min(i + _LOOK_AHEAD, last)])
        out[i] += weight * simd.squared_distance(mine, listing[i], theirs, listed[i])
