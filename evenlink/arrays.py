"""The kinds of array that the library passes around, and small tools for them."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Scalar = TypeVar("Scalar", bound=np.generic)


def with_room(array: NDArray[Scalar], rows: int) -> NDArray[Scalar]:
    """The array if it has this many rows. Else a copy, with zeros for those and some more."""
    if len(array) >= rows:
        return array
    grown = np.zeros((rows + rows // 8 + 16, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def ragged(rows: list[Ints]) -> tuple[Ints, Ints]:
    """Rows of different lengths, as where each starts and all their entries."""
    if len(rows) == 1:
        return np.array((0, len(rows[0]))), rows[0]
    starts = np.cumsum([0, *map(len, rows)])
    return starts, np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32)


def sorted_set(values: Ints) -> Ints:
    """As `np.unique`, whose hashing takes ten times as long as this sort for a million values."""
    values = np.sort(values)
    return np.asarray(values[np.append(True, values[1:] != values[:-1])[: len(values)]])


def sums_by(keys: Ints, values: Array, count: int) -> Floats:
    """The sum of the values with each key in `range(count)`."""
    return np.asarray(np.bincount(keys, values, count), np.float64)
