"""Pick the strongest few of many positive sums, inside a kernel."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from evenlink.arrays import Floats, Ints
from evenlink.compute.coarse import reaching
from evenlink.compute.kernels import inline, kernel
from evenlink.compute.simd import LANES

_BANDS = 256
_BAND_BITS = np.uint32(19)
"""A band is a sixteenth of a power of two, so the bands span a factor of 65,536 below the top."""
_FIRST_STEP = 2 << 23
_LEAST_STEP = 1 << 19
"""In bits of a float. The bar for thinning falls fourfold at most, and is found to a band."""
_MOST_COUNTED = 128
_LEAST_THINNED = 5
"""Values are first thinned out if there are this many for each that is kept."""


@kernel
def keep_strongest(nodes: Ints, values: Floats, most: int, salt: Any = 0) -> int:
    """Move the `most` greatest `values`, with their `nodes`, to the front. Gives their number.

    The values are float32 and not negative, so their bits are in the same order as they are. A
    count by bands of those finds the cut in one pass, and only its own band needs sorting. Ties
    go by `strength_key`, so the order in which the nodes come does not change which are kept.
    """
    if len(values) <= most:
        return len(values)
    bits = values.view(np.uint32)
    top = np.uint32(0)
    for i in range(len(bits)):
        top = max(top, bits[i])
    if len(values) > _LEAST_THINNED * most:
        left = _thin(nodes, values.reshape(1, -1), bits, top, most)
        values, bits = values[:left], bits[:left]
    cut, in_cut = _cut_band(bits, top, most)

    tied_nodes = np.empty(in_cut, np.int32)
    tied_values = np.empty(in_cut, np.float32)
    tied_keys = np.empty(in_cut, np.uint64)
    kept = 0
    tied = 0
    for i in range(len(values)):
        band = _band(top, bits[i])
        if band < cut:
            nodes[kept] = nodes[i]
            values[kept] = values[i]
            kept += 1
        elif band == cut:
            tied_nodes[tied] = nodes[i]
            tied_values[tied] = values[i]
            tied_keys[tied] = strength_key(nodes[i], bits[i], salt)
            tied += 1
    for i in _greatest_first(tied_keys)[: most - kept]:
        nodes[kept] = tied_nodes[i]
        values[kept] = tied_values[i]
        kept += 1
    return most


@kernel
def _greatest_first(keys: Ints) -> Ints:
    """The order of the keys. For a few, counting the greater ones spares a sort's branches."""
    if len(keys) > _MOST_COUNTED:
        return np.argsort(~keys)
    order = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        greater = 0
        for j in range(len(keys)):
            greater += (keys[j] > keys[i]) | ((keys[j] == keys[i]) & (j < i))
        order[greater] = i
    return order


@inline
def _thin(nodes: Ints, values: Floats, bits: Ints, top: Any, most: int) -> Any:
    """Move to the front, in order, the `most` greatest and a few more. Gives their number."""
    # Enough reach `low`, and too few reach `high`. Each count is a few vector instructions.
    low, high = 0, int(np.int64(top)) + 1
    bar = max(high - _FIRST_STEP, 0)
    while high - low > _LEAST_STEP:
        passing = np.uint32(0)
        for i in range(len(bits)):
            passing = np.uint32(passing + np.uint32(bits[i] >= np.uint32(bar)))
        low, high = (bar, high) if passing >= most else (low, bar)
        if most <= passing < 2 * most:
            break
        bar = max((low + high) // 2, high - _FIRST_STEP)
    least = np.uint32(low).view(np.float32)
    left = np.uint64(0)
    for first in range(0, len(bits), LANES):
        lanes = reaching(values, first, len(bits) - first, least)
        while lanes:
            place = np.uint64(first + np.int64(trailing_zeros(lanes)))
            lanes &= lanes - 1
            nodes[left] = nodes[place]
            bits[left] = bits[place]
            left += np.uint64(1)
    return np.int64(left)


@kernel
def _cut_band(bits: Ints, top: Any, most: int) -> tuple[Any, int]:
    """The band of the `most`-th greatest value, and how many it holds."""
    counts = np.zeros(_BANDS, np.int32)
    for i in range(len(bits)):
        counts[_band(top, bits[i])] += 1
    above = 0
    cut = 0
    while above + counts[cut] < most:
        above += counts[cut]
        cut += 1
    return np.uint32(cut), counts[cut]


@inline
def strength_key(node: Any, bits: Any, salt: Any) -> Any:
    """A number that orders entries by their value's bits, and equal ones by node and salt."""
    return np.uint64(bits) << np.uint64(32) | np.uint64(np.uint32(node) ^ np.uint32(salt))


@inline
def _band(top: Any, bits: Any) -> Any:
    return min(np.uint32(np.uint32(top - bits) >> _BAND_BITS), np.uint32(_BANDS - 1))
