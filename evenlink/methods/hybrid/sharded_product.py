"""Build a table that is a product of two sparse factors, so that no machine holds either whole.

A block of a product's rows needs nearly all of the second factor. So that factor is cut by
columns instead, a block for each machine, and the first is shown to all of them a few rows at a
time. Each gives the best of its own columns, and the best of those are the best of the row.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import engines, threads
from evenlink.compute.kernels import kernel, mix
from evenlink.methods.hybrid.strongest import keep_strongest, strength_key
from evenlink.model.scratch import scratch

# These only cut up the work, and change no table. Each block of rows is a call to every machine.
_LEAST_BLOCK_EDGES = 250_000
_MOST_BLOCKS = 16
_LEAST_PIECE_EDGES = 10_000
_NO_RANKS = np.empty(0, np.int32)


class PathTable(NamedTuple):
    """Sparse rows: node i leads to `indices[indptr[i] : indptr[i + 1]]`, with `values` over 0."""

    indptr: Ints
    indices: Ints
    values: Floats


class Factor(NamedTuple):
    """Sparse rows, or some of their entries."""

    indptr: Ints
    indices: Ints
    ranks: Ints = _NO_RANKS
    """Each entry's place in its uncut row of the second factor. That factor itself needs none."""


class TableProduct(NamedTuple):
    """T[i, j] = row_scales[i] · column_scales[j] · what `sum_rows` adds up, for i ≠ j."""

    sum_rows: Callable[..., None]
    """Takes the first row's index, some rows of the first factor, columns of the second,
    `settings`, the column scales, zeroed sums and the rows' keys, and calls `keep_row` for each
    row. It is a plain function at the top level of its module."""
    settings: Any
    row_scales: Floats
    column_scales: Floats
    length: int
    """How many entries a row keeps."""


def multiply(first: Factor, second: Factor, product: TableProduct) -> PathTable:
    """The square table, each row's entries weakest first. `first` is `second`'s transpose."""
    engine = engines.engine_for(len(first.indices))
    column_spans = threads.weighted_spans(first.indptr, 1, engine.machines())
    columns = [second]
    if len(column_spans) > 1:
        columns = [Factor(*column_block(second, *span)) for span in column_spans]
    pieces = []
    with closing(engine.place(_with_product, columns, product)) as placed:
        for start, stop in threads.weighted_spans(first.indptr, _LEAST_BLOCK_EDGES, _MOST_BLOCKS):
            rows = _row_block(first, start, stop)
            merge = partial(_merged, placed.map(_best_keys, (start, rows)), start, product)
            pieces += threads.each(merge, threads.spans(stop - start, 1024))
    lengths, indices, values = map(np.concatenate, zip(*pieces, strict=True))
    return PathTable(np.r_[0, lengths.cumsum()], indices, values)


def _with_product(columns: Factor, product: TableProduct) -> tuple[Factor, TableProduct]:
    return columns, product


def _row_block(factor: Factor, start: int, stop: int) -> Factor:
    entries = slice(factor.indptr[start], factor.indptr[stop])
    indptr = factor.indptr[start : stop + 1] - factor.indptr[start]
    return Factor(indptr, factor.indices[entries], factor.ranks[entries])


def _best_keys(shard: tuple[Factor, TableProduct], block: tuple[int, Factor]) -> Ints:
    """Shape (rows, length): the `strength_key` of each row's best entries, and then zeros."""
    columns, product = shard
    first_row, rows = block
    keys = np.zeros((len(rows.indptr) - 1, product.length), np.uint64)

    def work(start: int, stop: int) -> None:
        sums = scratch(len(product.column_scales), np.float32)
        factors = _row_block(rows, start, stop), columns
        scales = product.column_scales
        product.sum_rows(
            first_row + start, *factors, product.settings, scales, sums, keys[start:stop]
        )

    threads.each(work, threads.weighted_spans(rows.indptr, _LEAST_PIECE_EDGES))
    return keys


def _merged(
    parts: list[Ints], first_row: int, product: TableProduct, start: int, stop: int
) -> tuple[Ints, Ints, Floats]:
    """The best entries of some rows, from each machine's best keys for them."""
    keys = np.concatenate([part[start:stop] for part in parts], axis=1)
    keys.sort(axis=1)
    return _entries(keys, product.length, first_row + start, product.row_scales)


@kernel
def keep_row(row: int, reached: Ints, sums: Floats, column_scales: Floats, keys: Ints) -> None:
    """Write the keys of a row's best entries, without its own node, and clear `sums`."""
    values = np.empty(len(reached), np.float32)
    count = np.uint64(0)
    for place in range(len(reached)):
        j = np.uint32(reached[place])
        reached[count] = j
        values[count] = sums[j] * column_scales[j]
        count += np.uint64(j != row)
        sums[j] = 0
    salt = _salt(row)
    bits = values.view(np.uint32)
    for place in range(keep_strongest(reached[:count], values[:count], len(keys), salt)):
        keys[place] = strength_key(reached[place], bits[place], salt)


@kernel
def _salt(row: int) -> Any:
    """Each row breaks ties its own way, so that they favour no node."""
    return np.uint32(mix(row, 0))


@kernel
def _entries(
    keys: Ints, length: int, first_row: int, row_scales: Floats
) -> tuple[Ints, Ints, Floats]:
    """From ascending keys: each row's number of entries, their nodes and their values."""
    lengths = np.zeros(len(keys), np.int64)
    indices = np.empty(len(keys) * length, np.int32)
    bits = np.empty(len(indices), np.uint32)
    values = bits.view(np.float32)
    count = 0
    for row in range(len(keys)):
        salt = _salt(first_row + row)
        for key in keys[row, -length:]:
            if key:
                indices[count] = np.uint32(key) ^ salt
                bits[count] = key >> np.uint64(32)
                values[count] *= row_scales[first_row + row]
                lengths[row] += 1
                count += 1
    return lengths, indices[:count].copy(), values[:count].copy()


@kernel
def column_block(factor: Factor, first: int, last: int) -> tuple[Ints, Ints, Ints]:
    """The entries from column `first` up to `last`, in the order that they had."""
    total = 0
    for column in factor.indices:
        total += first <= column < last
    indptr = np.zeros_like(factor.indptr)
    indices = np.empty(total + 1, np.int32)
    ranks = np.empty(total + 1, np.int32)
    count = 0
    for row in range(len(indptr) - 1):
        for rank, column in enumerate(factor.indices[factor.indptr[row] : factor.indptr[row + 1]]):
            indices[count] = column
            ranks[count] = rank
            count += first <= column < last
        indptr[row + 1] = count
    return indptr, indices[:total], ranks[:total]
