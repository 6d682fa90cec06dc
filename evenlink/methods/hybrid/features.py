"""A catalogue's properties as sparse numbers. Words are hashed, so no text is kept or fetched."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from evenlink.arrays import Floats, Ints

Entries = tuple[Ints, Ints, Floats]
"""The entries of a sparse table: each one's row, the hash of its feature, and its value."""

# These were set during development: see docs/accuracy.md.
_KNOTS = 6
_WORD_WEIGHT = 0.5
"""What a text's words count for together, beside the text as a whole."""

_MOST_WORDS = 200
"""It bounds the work on a long description."""


def knots_of(properties: pa.Table) -> dict[str, list[float]]:
    """For each number and date, the quantiles between which its effect is a straight line."""
    return {
        name: np.unique(np.quantile(values, np.linspace(0, 1, _KNOTS))).tolist()
        for name in properties.column_names
        if _is_ordered(properties[name]) and len(values := _numbers(properties[name].drop_null()))
    }


def hashed(properties: pa.Table, knots: dict[str, list[float]]) -> Entries:
    """The features of each row. `knots` are from `knots_of`."""
    entries: list[Entries] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for name in properties.column_names:
        column = properties[name].combine_chunks()
        if _is_ordered(column):
            entries += _between_knots(name, column, knots[name]) if name in knots else []
        elif pa.types.is_large_list(column.type):
            entries.append(_tokens(name, column, 1.0))
        else:
            text = column.cast(pa.large_string())
            whole = pa.LargeListArray.from_arrays(np.arange(len(text) + 1), text)
            words = pc.split_pattern_regex(
                pc.utf8_lower(text), r"[^\pL\pN]+", max_splits=_MOST_WORDS
            )
            entries += [_tokens(name, whole, 1.0), _tokens(f"{name} word", words, _WORD_WEIGHT)]
    rows, hashes, values = map(np.concatenate, zip(*entries, strict=True))
    return rows, hashes, values


def feature_table(entries: Entries, count: int, known: Ints) -> sparse.csr_array:
    """`count` rows by the `known` hashes, which are ascending. Other features are dropped."""
    rows, hashes, values = entries
    columns = known.searchsorted(hashes).clip(0, len(known) - 1)
    kept = known[columns] == hashes
    return sparse.csr_array((values[kept], (rows[kept], columns[kept])), (count, len(known)))


def _is_ordered(column: pa.Array) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type))


def _numbers(column: pa.Array) -> Floats:
    return np.asarray(
        column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column, float
    )


def _hash(name: str, token: object) -> int:
    return zlib.crc32(f"{name}\0{token}".encode())


def _between_knots(name: str, column: pa.Array, knots: list[float]) -> list[Entries]:
    """A feature for each knot, which is 1 at that knot and falls to 0 at its neighbours."""
    rows = np.flatnonzero(column.is_valid())
    values = _numbers(column.drop_null())
    return [
        (rows, np.full(len(rows), _hash(name, number)), np.interp(values, knots, own))
        for number, own in enumerate(np.eye(len(knots)))
    ]


def _tokens(name: str, lists: pa.Array, weight: float) -> Entries:
    """A feature for each token in the lists. As a vector, a row's have the length `weight`."""
    tokens = lists.flatten()
    is_token = pc.fill_null(pc.not_equal(tokens, ""), False)
    rows = np.asarray(pc.list_parent_indices(lists).filter(is_token), np.int64)
    coded = tokens.filter(is_token).dictionary_encode()
    hashes = np.array([_hash(name, token) for token in coded.dictionary.to_pylist()], np.int64)
    return rows, hashes[np.asarray(coded.indices)], weight / np.sqrt(np.bincount(rows)[rows])
