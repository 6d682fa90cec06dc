"""Build a table that is a product of two sparse factors, a few rows at a time.

A block of rows needs nearly all of the second factor, so each machine has that one whole.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import engines, spilling, threads
from evenlink.compute.kernels import kernel, mix
from evenlink.methods.hybrid.strongest import keep_strongest, strength_key
from evenlink.model.scratch import scratch

# These only cut up the work, and change no table.
_LEAST_BLOCK_EDGES = 20_000
_MOST_BLOCKS = 128
_NO_RANKS = np.empty(0, np.int32)


class PathTable(NamedTuple):
    """Sparse rows: node i leads to `indices[indptr[i] : indptr[i + 1]]`, with `values` over 0."""

    indptr: Ints
    indices: Ints
    values: Floats


class Factor(NamedTuple):
    """Sparse rows."""

    indptr: Ints
    indices: Ints
    ranks: Ints = _NO_RANKS
    """Each entry's place in its row of the second factor, for a product that needs it."""


class TableProduct(NamedTuple):
    """T[i, j] = row_scales[i] · column_scales[j] · what `sum_rows` adds up, for i ≠ j."""

    sum_rows: Callable[..., None]
    """Takes the first row's index, some rows of the first factor, the second, `settings`, the
    column scales, zeroed sums and the rows' keys, and calls `keep_row` for each row. It is a plain
    function at the top level of its module."""
    settings: Any
    row_scales: Floats
    column_scales: Floats
    length: int
    """How many entries a row keeps."""


def multiply(first: Factor, second: Factor, product: TableProduct) -> PathTable:
    """The square table, each row's entries weakest first. `first` is `second`'s transpose."""
    indptr = np.zeros_like(first.indptr)
    # The room that shorter rows leave over is never touched, and so takes no memory.
    room = (len(indptr) - 1) * product.length
    indices = spilling.zeros(room, np.int32)
    values = spilling.zeros(room, np.float32)
    spans = threads.weighted_spans(first.indptr, _LEAST_BLOCK_EDGES, _MOST_BLOCKS)
    blocks = ((start, _row_block(first, start, stop)) for start, stop in spans)
    made = engines.engine_for(len(first.indices)).map(_table_rows, blocks, (second, product))
    for (start, stop), rows in zip(spans, made, strict=True):
        indptr[start : stop + 1] = indptr[start] + rows.indptr
        indices[indptr[start] : indptr[stop]] = rows.indices
        values[indptr[start] : indptr[stop]] = rows.values
    return PathTable(indptr, indices[: indptr[-1]], values[: indptr[-1]])


def _row_block(factor: Factor, start: int, stop: int) -> Factor:
    entries = slice(factor.indptr[start], factor.indptr[stop])
    indptr = factor.indptr[start : stop + 1] - factor.indptr[start]
    return Factor(indptr, factor.indices[entries], factor.ranks[entries])


def _table_rows(block: tuple[int, Factor], shared: tuple[Factor, TableProduct]) -> PathTable:
    first_row, rows = block
    second, product = shared
    keys = np.zeros((len(rows.indptr) - 1, product.length), np.uint64)
    sums = scratch(len(product.column_scales), np.float32)
    product.sum_rows(first_row, rows, second, product.settings, product.column_scales, sums, keys)
    keys.sort(axis=1)
    return PathTable(*_entries(keys, first_row, product.row_scales))


@kernel
def keep_row(row: int, reached: Ints, sums: Floats, column_scales: Floats, keys: Ints) -> None:
    """Write the keys of a row's best entries, without its own node, and clear `sums`."""
    values = np.empty(len(reached), np.float32)
    sums[row] = 0
    for place in range(len(reached)):
        j = np.uint32(reached[place])
        values[place] = sums[j] * column_scales[j]
        sums[j] = 0
    salt = _salt(row)
    bits = values.view(np.uint32)
    for place in range(keep_strongest(reached, values, len(keys), salt)):
        keys[place] = strength_key(reached[place], bits[place], salt)


@kernel
def _salt(row: int) -> Any:
    """Each row breaks ties its own way, so that they favour no node."""
    return np.uint32(mix(row, 0))


@kernel
def _entries(keys: Ints, first_row: int, row_scales: Floats) -> tuple[Ints, Ints, Floats]:
    """The fields of a `PathTable`, from ascending keys. One whose value is 0 is no entry."""
    indptr = np.zeros(len(keys) + 1, np.int64)
    indices = np.empty(keys.size, np.int32)
    bits = np.empty(keys.size, np.uint32)
    values = bits.view(np.float32)
    count = 0
    for row in range(len(keys)):
        salt = _salt(first_row + row)
        for key in keys[row]:
            if key >> np.uint64(32):
                indices[count] = np.uint32(key) ^ salt
                bits[count] = key >> np.uint64(32)
                values[count] *= row_scales[first_row + row]
                count += 1
        indptr[row + 1] = count
    return indptr, indices[:count], values[:count]
