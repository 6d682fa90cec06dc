"""Matrix products on tall blocks of vectors, in fixed pieces so that threads change nothing."""

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd, threads
from evenlink.compute.kernels import kernel

_ROWS_PER_PIECE = 8192
_LOOK_AHEAD = 24


def gram(left: Floats, weights: Floats, right: Floats) -> Floats:
    """leftᵀ · diag(weights) · right in double precision, for blocks of shape (nodes, width)."""
    parts = threads.each(
        lambda a, b: (left[a:b] * weights[a:b, None]).T @ right[a:b],
        threads.spans(len(left), _ROWS_PER_PIECE),
    )
    return np.asarray(np.sum(parts, axis=0, dtype=np.float64))


def rayleigh_ritz(overlap: Floats, energy: Floats, noise: float) -> tuple[Floats, Floats]:
    """The best eigenpairs of an operator A within the span of the columns of a basis B.

    `overlap` is BᵀB and `energy` is BᵀAB, both (k, k). Gives the values, ascending, and the weights
    W of shape (k, values) for which BW has the orthonormal vectors. Directions in which the basis
    is thinner than `noise` are left out, so there may be fewer than k.
    """
    squared_lengths = overlap.diagonal()
    to_unit = 1 / np.sqrt(np.where(squared_lengths > 0, squared_lengths, 1))
    spread, axes = np.linalg.eigh(overlap * np.outer(to_unit, to_unit))
    kept = spread > noise
    whitening = to_unit[:, None] * axes[:, kept] / np.sqrt(spread[kept])
    values, rotation = np.linalg.eigh(whitening.T @ energy @ whitening)
    return values, whitening @ rotation


def rotate(block: Floats, by: Floats) -> None:
    """block ← block · by, for a square `by`."""
    by = by.astype(block.dtype)

    def work(start: int, stop: int) -> None:
        block[start:stop] = block[start:stop] @ by

    threads.each(work, threads.spans(len(block), _ROWS_PER_PIECE))


def neighbour_sums(indptr: Ints, indices: Ints, rows: Floats, scale: Floats, out: Floats) -> None:
    """out[u] ← scale[u] · the sum of `rows` over u's neighbours. Rows are padded."""
    threads.each(
        lambda start, stop: _neighbour_sums(indptr, indices, rows, scale, out, start, stop),
        threads.weighted_spans(indptr),
    )


def neighbour_means(indptr: Ints, indices: Ints, rows: Floats) -> Floats:
    """For each node, the mean of the padded `rows` over its neighbours, or 0 if it has none."""
    means = simd.zero_rows(len(indptr) - 1, rows.shape[1])
    shares = (1 / np.maximum(np.diff(indptr), 1)).astype(np.float32)
    neighbour_sums(indptr, indices, rows, shares, means)
    return means


@kernel
def _neighbour_sums(
    indptr: Ints, indices: Ints, rows: Floats, scale: Floats, out: Floats, start: int, stop: int
) -> None:
    last = len(indices) - 1
    for u in range(start, stop):
        for column in range(0, rows.shape[1], simd.LANES):
            total = simd.splat(0)
            for edge in range(indptr[u], indptr[u + 1]):
                simd.prefetch_row(rows, indices[min(edge + _LOOK_AHEAD, last)])
                total = simd.add(total, simd.load(rows, indices[edge], column))
            simd.store(out, u, column, simd.multiply(total, simd.splat(scale[u])))
