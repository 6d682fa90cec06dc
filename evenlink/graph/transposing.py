"""Sparse rows as sparse columns, on all threads and with no copy of the edges on the way."""

import numpy as np

from evenlink.arrays import Ints
from evenlink.compute import simd, spilling, threads
from evenlink.compute.kernels import kernel

# Each block of rows needs a count for every column, so there are few.
_LEAST_BLOCK_ENTRIES = 500_000
_MOST_BLOCKS = 4
_LOOK_AHEAD = 16


def transpose(indptr: Ints, indices: Ints, width: int, traced: bool) -> tuple[Ints, Ints, Ints]:
    """The columns' `indptr` and `indices`, and if `traced`, the entry that each came from."""
    blocks = threads.weighted_spans(indptr, _LEAST_BLOCK_ENTRIES, _MOST_BLOCKS)
    counts = threads.each(lambda a, b: _count(indices[indptr[a] : indptr[b]], width), blocks)
    starts = np.zeros(width + 1, np.int64)
    np.cumsum(sum(counts, starts[1:]), out=starts[1:])
    # Within a column, each block's entries follow those of the block before.
    firsts = np.cumsum([starts[:-1], *counts[:-1]], axis=0)
    owners = spilling.zeros(len(indices), np.int32)
    origins = spilling.zeros(len(indices) * traced, np.int64)

    def work(block: int) -> None:
        _scatter(*blocks[block], indptr, indices, firsts[block], owners, origins)

    threads.each_of(work, range(len(blocks)))
    return starts, owners, origins


@kernel
def _count(indices: Ints, width: int) -> Ints:
    counts = np.zeros(width, np.int64)
    for column in indices:
        counts[np.uint32(column)] += 1
    return counts


@kernel
def _scatter(
    start: int, stop: int, indptr: Ints, indices: Ints, ends: Ints, owners: Ints, origins: Ints
) -> None:
    """Add these rows' entries to the `ends` of their columns."""
    last = len(indices) - 1
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            simd.prefetch(owners[None], 0, ends[indices[min(entry + _LOOK_AHEAD, last)]])
            column = np.uint32(indices[entry])
            owners[ends[column]] = row
            if len(origins):
                origins[ends[column]] = entry
            ends[column] += 1
