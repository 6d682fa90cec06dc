"""Pick the strongest few of many positive sums, inside a kernel."""

from typing import Any

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel

_BANDS = 256
_BAND_BITS = np.uint32(19)
"""A band is a sixteenth of a power of two, so the bands span a factor of 65,536 below the top."""
_SAMPLE_STRIDE = 8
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
    top = bits.max()
    if len(values) > _LEAST_THINNED * most:
        left = _thin(nodes, bits, top, most)
        values, bits = values[:left], bits[:left]
    cut, in_cut = _cut_band(bits, 1, top, most)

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
    for i in np.argsort(~tied_keys)[: most - kept]:
        nodes[kept] = tied_nodes[i]
        values[kept] = tied_values[i]
        kept += 1
    return most


@kernel
def _thin(nodes: Ints, bits: Ints, top: Any, most: int) -> int:
    """Move to the front those that a sample says could be kept. Gives their number."""
    cut, _ = _cut_band(bits, _SAMPLE_STRIDE, top, most * 3 // (2 * _SAMPLE_STRIDE))
    passing = 0
    for i in range(len(bits)):
        passing += _band(top, bits[i]) <= cut
    if passing < most:
        return len(bits)
    left = np.uint64(0)
    for i in range(len(bits)):
        own = bits[i]
        # Each is always written, but counted only if it passes. A branch would be slower.
        nodes[left] = nodes[i]
        bits[left] = own
        left += np.uint64(_band(top, own) <= cut)
    return passing


@kernel
def _cut_band(bits: Ints, stride: int, top: Any, most: int) -> tuple[Any, int]:
    """Of every `stride`-th value: the band of the `most`-th greatest, and how many it holds."""
    counts = np.zeros(_BANDS, np.int32)
    for i in range(0, len(bits), stride):
        counts[_band(top, bits[np.uint64(i)])] += 1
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
