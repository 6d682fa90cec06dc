"""An index of a large side's vectors, so that a list need not read them all.

A node's own terms fold into an inner product: [w · z_u, 1] against [z_v, own terms]. Those points
are clustered into cells, and a request reads the cells that score highest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute import simd
from evenlink.compute.coarse import CoarseVectors, block_scores, factors_of, product
from evenlink.compute.kernels import inline, kernel
from evenlink.model.component import Candidates, Component
from evenlink.model.query import Query
from evenlink.serving.candidates import for_every_list
from evenlink.sharing import shared

FITTED_PLACES = 10
"""The length of the lists on which training decides how much to read."""
_UNFILTERED = 0.9
"""A request that allows this share of the nodes loses little by reading the others too."""
_FEW = 0.02
"""A filter that passes less than this share has all its nodes scored."""
_MOST_READ = 1 / 3
"""Past this share of the nodes, a scan is as quick."""


class _Cells(NamedTuple):
    """The indexed nodes, cell by cell, so that reading a cell is one run through memory."""

    starts: Ints
    rows: Ints
    """The last block is filled up with repeats, which are in no cell."""
    vectors: CoarseVectors
    terms: Floats
    """Shape (1, rows)."""


@dataclass(frozen=True, eq=False)
class Index(Component, kind="index"):
    """It adds to no score. The listed side's arrays are `index_cell` and `index_term`."""

    side: int
    """The side whose lists it serves."""
    weight: float
    """The weight of the embedding in those lists."""
    centres: Floats
    """Each cell's mean vector, as padded rows."""
    promises: Floats
    """For each cell, what its better nodes score beyond their product with the centre. Stored
    models hold it under this name."""
    reads: int
    """How many nodes a top ten reads."""
    filtered_reads: int | None
    """How many of the nodes that pass a filter it reads, or None if filtered lists need a scan.
    Paths reach few of those, so the vectors must find more of such a list."""
    agreement: float
    """The share of exact top tens that it found at training, for the group that did worst."""

    def reading(self, reads: int, filtered_reads: int | None = None) -> "Index":
        """The same cells, of which a top ten reads this many nodes."""
        index = replace(self, reads=reads, filtered_reads=filtered_reads)
        index._built.extend(self._built)
        return index

    def is_filtered(self, allowed: int) -> bool:
        """Whether a request that allows this many nodes must skip the others as it reads."""
        return allowed < _UNFILTERED * self._size

    def is_needless(self, allowed: int) -> bool:
        """Whether so few nodes are allowed that scoring them all is quicker than a search."""
        return allowed <= max(self._top_ten_reads(allowed), _FEW * self._size)

    def reads_for(self, allowed: int, places: int) -> int:
        """How many nodes to read for lists of this many places, or 0 if they need a scan."""
        reads = self._top_ten_reads(allowed) * places // FITTED_PLACES
        return reads if reads <= _MOST_READ * self._size else 0

    def read(
        self, query: Query, node_of: Ints, passing: Mask | None, reads: int
    ) -> tuple[Candidates, Floats]:
        """For each list, the first `reads` passing rows of its best cells, with rough scores."""
        vectors = self.weight * query.mine["vectors"][query.nodes]
        starts, rows, (codes, unit, _), terms = self._cells(query)
        cells = self.centres, self.promises, starts, rows, codes, unit, terms
        passing = np.empty(0, bool) if passing is None else passing
        starts, rows, scores = _read(vectors, *cells, node_of, passing, reads)
        return Candidates(starts, rows), scores

    def newcomers(self, query: Query) -> Candidates:
        """The rows that came after the index was made, which are candidates for every list."""
        return for_every_list(np.arange(self._size, query.listed_count), len(query.nodes))

    @property
    def is_laid_out(self) -> bool:
        """Whether the first search, which takes long, is over."""
        return bool(self._built)

    @cached_property
    def _size(self) -> int:
        return next(len(own["index_cell"]) for own in self.rows if own)

    def _top_ten_reads(self, allowed: int) -> int:
        return (self.filtered_reads or 0) if self.is_filtered(allowed) else self.reads

    @cached_property
    def _built(self) -> list[_Cells]:
        return []

    def _cells(self, query: Query) -> _Cells:
        """Laid out at the first search, since they repeat what the model already holds."""
        if not self._built:
            own = self.rows[query.graph.other_side(self.side)]
            rows = np.argsort(own["index_cell"], kind="stable").astype(np.int32)
            sizes = np.bincount(own["index_cell"], minlength=len(self.centres))
            rows = np.append(rows, np.resize(rows, -len(rows) % simd.LANES))
            vectors = CoarseVectors.of(query.theirs["vectors"], rows)
            cells = _Cells(np.r_[0, sizes.cumsum()], rows, vectors, own["index_term"][rows][None])
            self._built.append(shared(cells))
        return self._built[0]


@kernel
def _read(
    mine: Floats,
    centres: Floats,
    bonuses: Floats,
    cell_starts: Ints,
    cell_rows: Ints,
    codes: Ints,
    unit: float,
    terms: Floats,
    node_of: Ints,
    passing: Mask,
    reads: int,
) -> tuple[Ints, Ints, Floats]:
    """For each of `mine`, the first `reads` nodes of its best cells, with their scores.

    Unless `passing` is empty, only those nodes count.
    """
    rows = np.empty(len(mine) * reads, np.int32)
    scores = np.empty(len(mine) * reads, np.float32)
    starts = np.zeros(len(mine) + 1, np.int64)
    cell_scores = np.empty(len(centres), np.float32)
    in_cell = np.empty((1, np.diff(cell_starts).max() + 2 * simd.LANES), np.float32)
    factors = factors_of(mine, unit)
    for u in range(len(mine)):
        for cell in range(len(centres)):
            cell_scores[cell] = product(mine, u, centres, cell) + bonuses[cell]
        at, stop = starts[u], starts[u] + reads
        for cell in np.argsort(-cell_scores, kind="mergesort"):
            first, end = cell_starts[cell], cell_starts[cell + 1]
            skipped = first % simd.LANES
            for start in range(0, end - first + skipped, simd.LANES):
                block = (first + start) // simd.LANES
                simd.store(in_cell, 0, start, block_scores(factors, u, codes, block, terms, 0))
            own = cell_rows[first:end], in_cell[0, skipped:]
            at += _copy_passing(*own, node_of, passing, rows[at:stop], scores[at:stop])
            if at == stop:
                break
        starts[u + 1] = at
    return starts, rows[: starts[-1]], scores[: starts[-1]]


@inline
def _copy_passing(
    rows: Ints, scores: Floats, node_of: Ints, passing: Mask, out_rows: Ints, out_scores: Floats
) -> int:
    """Gives how many there were, or how many had room."""
    if not len(passing):
        count = min(len(rows), len(out_rows))
        for i in range(count):
            out_rows[i] = rows[i]
            out_scores[i] = scores[i]
        return count
    count = 0
    for i in range(len(rows)):
        node = np.uint32(node_of[np.uint32(rows[i])])
        if count < len(out_rows) and node < len(passing) and passing[node]:
            out_rows[count] = rows[i]
            out_scores[count] = scores[i]
            count += 1
    return count
