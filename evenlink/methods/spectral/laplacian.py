"""The relaxed problem as a symmetric operator and a projector, neither of which is formed.

With M the degrees (normalised) or the identity, x = M^½ h turns L h = λ M h into an ordinary
eigenproblem. A block holds one vector x in each row.
"""

import numpy as np
from scipy import linalg

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.compute import simd, spilling, threads
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph
from evenlink.methods.spectral import nodes
from evenlink.methods.spectral.constraints import Constraints

STRIDE = 4
"""Blocks have a multiple of this many rows, since `_multiply` keeps four sums in registers."""
_LEAST_CONTRAST = 0.005
"""It keeps the solver's tolerance above rounding errors under any regularisation."""
_LOOK_AHEAD = 32
_EDGES_PER_NODE_VISIT = 30
"""A node's dense algebra is taken to cost as much as this many edges. It only shares out work."""


class Laplacian:
    """A graph's Laplacian under the constraints of all its attributes. No node may be isolated.

    The constant vector always has the eigenvalue 0, so it is projected out with the constraints.
    """

    def __init__(self, graph: Graph, normalized: bool, regularization: float) -> None:
        self._indptr, self._indices = nodes.adjacency(graph)
        degrees = np.diff(self._indptr) + float(regularization)
        mass = degrees if normalized else np.ones_like(degrees)
        self.size = len(degrees)
        self.scale = 1 / np.sqrt(mass)
        self.constant = 1 / np.sqrt(mass.sum())
        """Every entry of the first eigenvector, as an h."""
        self._damping = mass / degrees
        """The inverse of the operator's diagonal."""
        self._background = regularization / self.size
        """What regularisation adds to every entry of the adjacency matrix."""
        # Regularisation squeezes the spectrum towards 1 by about this factor, residuals included.
        self.contrast = max(float(self._indptr[-1] / degrees.sum()), _LEAST_CONTRAST)
        work_before = self._indptr + _EDGES_PER_NODE_VISIT * np.arange(self.size + 1)
        self.work = int(work_before[-1])
        self.pieces = threads.weighted_spans(work_before)

        constraints = Constraints.of(graph)
        self.free_dimensions = constraints.free_dimensions - 1
        self._cell = constraints.cell
        # Removed directions are sums of the scaled cell indicators and, last, the constant vector.
        cells = len(constraints.basis)
        overlap = np.diag(np.r_[sums_by(self._cell, 1 / degrees, cells), self._damping @ mass])
        overlap[-1, :-1] = overlap[:-1, -1] = sums_by(self._cell, self._damping, cells)
        removed = linalg.block_diag(constraints.basis, 1)
        factor = linalg.cholesky(removed.T @ overlap @ removed, lower=True)
        self._removed = linalg.solve_triangular(factor, removed.T, lower=True)

    def apply(self, block: Floats, out: Floats) -> None:
        """out ← M^−½ L M^−½ block, both of shape (a multiple of `STRIDE`, nodes)."""
        # h has an aligned row for each node, so that an edge touches as few cache lines as it can.
        h = spilling.zeros((self.size, len(block)), np.float64)
        totals = threads.each(lambda a, b: _unscale(block, self.scale, h, a, b), self.pieces)
        background = self._background * np.sum(totals, axis=0)
        problem = self._indptr, self._indices, self.scale, self._damping, background
        threads.each(lambda a, b: _multiply(*problem, block, h, out, a, b), self.pieces)

    def precondition(self, block: Floats) -> Floats:
        """Divide by the operator's diagonal and project onto the constraints, in place.

        Gives each row's squared length under that map, which is 0 for a solution's residual.
        """
        problem = block, self._cell, self.scale, self._damping
        cells = self._removed.shape[1] - 1
        sums = threads.each(lambda a, b: _overlaps(*problem, cells, a, b), self.pieces)
        parts = np.sum(sums, axis=0) @ self._removed.T @ self._removed
        squares = threads.each(lambda a, b: _remove(*problem, parts, a, b), self.pieces)
        return np.asarray(np.sum(squares, axis=0))


@kernel
def _unscale(block: Floats, scale: Floats, h: Floats, start: int, stop: int) -> Floats:
    """h ← (M^−½ block)ᵀ for these nodes. Gives the sum of each column."""
    totals = np.zeros(len(block))
    for u in range(start, stop):
        for j in range(len(block)):
            h[u, j] = scale[u] * block[j, u]
            totals[j] += h[u, j]
    return totals


@kernel
def _multiply(
    indptr: Ints,
    indices: Ints,
    scale: Floats,
    damping: Floats,
    background: Floats,
    block: Floats,
    h: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    last = np.uint64(len(indices) - 1)
    for u in range(start, stop):
        for first in range(len(block) // STRIDE):
            j = np.uint32(first * STRIDE)
            sum0 = background[j]
            sum1 = background[j + 1]
            sum2 = background[j + 2]
            sum3 = background[j + 3]
            for edge in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                simd.prefetch(h, indices[min(np.uint64(edge + _LOOK_AHEAD), last)], j)
                v = np.uint32(indices[edge])
                sum0 += h[v, j]
                sum1 += h[v, j + 1]
                sum2 += h[v, j + 2]
                sum3 += h[v, j + 3]
            for i, total in enumerate((sum0, sum1, sum2, sum3)):
                out[j + i, u] = block[j + i, u] / damping[u] - scale[u] * total


@kernel
def _overlaps(
    block: Floats, cell: Ints, scale: Floats, damping: Floats, cells: int, start: int, stop: int
) -> Floats:
    """Each row's inner products with the scaled cell indicators and, last, the constant vector."""
    sums = np.zeros((len(block), cells + 1))
    for j in range(len(block)):
        whole = 0.0
        for u in range(start, stop):
            sums[j, cell[u]] += block[j, u] * damping[u] * scale[u]
            whole += block[j, u] * damping[u] / scale[u]
        sums[j, cells] = whole
    return sums


@kernel
def _remove(
    block: Floats, cell: Ints, scale: Floats, damping: Floats, parts: Floats, start: int, stop: int
) -> Floats:
    """Take `parts` of those directions off each row, and damp it. Gives the squared lengths."""
    squares = np.zeros(len(block))
    for j in range(len(block)):
        square = 0.0
        constant = parts[j, -1]
        for u in range(start, stop):
            rest = block[j, u] - parts[j, cell[u]] * scale[u] - constant / scale[u]
            block[j, u] = rest * damping[u]
            square += rest * rest * damping[u]
        squares[j] = square
    return squares
