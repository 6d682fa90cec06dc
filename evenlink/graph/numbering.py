"""Turn two long columns of ids into indices.

This is most of the time of an upload. Arrow's own encoder follows a pointer to compare each id,
whereas here an id of up to seven bytes is its own key, and a block's look-ups overlap in time. That
halved the time.
"""

import secrets
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Array, Ints, Mask, with_room
from evenlink.compute import threads
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import Columns, taken
from evenlink.graph.ids import Ids
from evenlink.readers.edges import EdgeRows

_BLOCK = 1 << 15
"""This many rows' keys fit in the cache."""
_INLINE_BYTES = 7
"""A key has eight bytes, of which one holds the length."""
_HASHED = np.uint64(0xFF << 56)
"""The top byte of the key of a longer id, whose other bytes are a hash."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, the usual multiplier of Fibonacci hashing."""


@dataclass(eq=False)
class NumberedRows:
    """Rows of edges, repeats and all, with indices in place of their ids."""

    ids: list[Ids]
    """Those of each side, in ascending order."""
    sources: Ints
    targets: Ints
    columns: Columns

    @classmethod
    def of(cls, rows: EdgeRows, sides: int) -> "NumberedRows":
        """For a graph with one side or two."""
        ids, (sources, targets) = _numbered(rows.sources, rows.targets, sides)
        given = {"time": rows.times, "weight": rows.weights}
        return cls(ids, sources, targets, {n: of for n, of in given.items() if of is not None})

    def keep(self, kept: Mask) -> None:
        """Drop the other rows."""
        self.sources = self.sources[kept]
        self.targets = self.targets[kept]
        self.columns = taken(self.columns, kept)


def _numbered(
    sources: pa.ChunkedArray, targets: pa.ChunkedArray, sides: int
) -> tuple[list[Ids], list[Ints]]:
    """Each of one or two sides' ids in ascending order, and both columns as indices into them."""
    with threads.using():
        distinct, codes = zip(*threads.each_of(_encode, [sources, targets]), strict=True)
        if sides == 2:
            ids, places = zip(*threads.each_of(_in_order, distinct), strict=True)
        else:
            everyone, all_places = _in_order(pa.concat_arrays(distinct))
            ids = (everyone,)
            places = tuple(np.split(all_places, [len(distinct[0])]))

        def renumber(end: int) -> Ints:
            """It works in place, a block at a time, to need no second column's memory."""
            rows: Ints = codes[end]
            for start, stop in threads.spans(len(rows), _BLOCK):
                rows[start:stop] = places[end].take(rows[start:stop])
            return rows

        return list(ids), threads.each_of(renumber, range(2))


def _in_order(values: pa.Array) -> tuple[Ids, Ints]:
    """The distinct values in ascending order, and each value's place among them."""
    places = np.asarray(pc.rank(values, tiebreaker="dense")).astype(np.int32) - 1
    rows = np.empty(places.max(initial=-1) + 1, np.int64)
    rows[places] = np.arange(len(places))
    return Ids(values.take(rows)), places


def _encode(column: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """The column's distinct values, and each row's index among them."""
    codes = np.empty(len(column), np.int32)
    # The seed is secret, so that nobody can make a file whose ids all collide.
    seed = np.uint64(secrets.randbits(64))
    slots = np.zeros((16, 2), np.uint64)
    starts = np.zeros(1, np.int64)
    text = np.zeros(0, np.uint8)
    count = done = 0
    for batch in pa.table([column], ["id"]).to_batches(_BLOCK):
        offsets, letters = Ids(batch.column(0)).utf8()
        # numba would compile the kernel again for a writable array.
        letters.flags.writeable = False
        while 3 * (count + len(batch)) > 2 * len(slots):
            slots = _doubled(slots, seed)
        starts = with_room(starts, count + len(batch) + 1)
        text = with_room(text, int(starts[count]) + len(letters))
        block = codes[done : done + len(batch)]
        count = _look_up(offsets, letters, slots, starts, text, count, seed, block)
        done += len(batch)
    return pa.LargeStringArray.from_buffers(count, pa.py_buffer(starts), pa.py_buffer(text)), codes


@kernel
def _look_up(
    offsets: Ints,
    letters: Array,
    slots: Array,
    starts: Ints,
    text: Array,
    count: int,
    seed: np.uint64,
    codes: Ints,
) -> int:
    """Fill in a block's `codes`, adding new ids to the table. Gives the new number of ids.

    `slots` has a key and a code in each row, or zeros. Id c is `text[starts[c] : starts[c + 1]]`.
    """
    keys = np.empty(len(codes), np.uint64)
    for row in range(len(codes)):
        first = offsets[row]
        length = offsets[row + 1] - first
        if length <= _INLINE_BYTES:
            key = np.uint64(length + 1)
            for place in range(first, first + length):
                key = key << np.uint64(8) | np.uint64(letters[place])
        else:
            key = seed
            for place in range(first, first + length):
                key = (key ^ (key >> np.uint64(29)) ^ np.uint64(letters[place])) * _GOLDEN
            key = key >> np.uint64(8) | _HASHED
        keys[row] = key

    # The first pass has no branch, so the processor can wait for many slots at once.
    last = len(slots) - 1
    for row in range(len(codes)):
        slot = _home(keys[row], seed) & last
        codes[row] = np.int64(slots[slot, 1]) if slots[slot, 0] == keys[row] else -1

    # The second is linear probing, for the ids that were not found or whose keys are hashes.
    for row in range(len(codes)):
        key = keys[row]
        if codes[row] >= 0 and key < _HASHED:
            continue
        first = offsets[row]
        length = offsets[row + 1] - first
        slot = _home(key, seed) & last
        while slots[slot, 0]:
            if slots[slot, 0] == key:
                code = np.int64(slots[slot, 1])
                is_same = key < _HASHED
                if not is_same and starts[code + 1] - starts[code] == length:
                    differences = 0
                    for place in range(length):
                        differences |= text[starts[code] + place] ^ letters[first + place]
                    is_same = not differences
                if is_same:
                    break
            slot = (slot + 1) & last
        if not slots[slot, 0]:
            slots[slot, 0] = key
            slots[slot, 1] = count
            for place in range(length):
                text[starts[count] + place] = letters[first + place]
            starts[count + 1] = starts[count] + length
            count += 1
        codes[row] = slots[slot, 1]
    return count


@kernel
def _doubled(slots: Array, seed: np.uint64) -> Array:
    grown = np.zeros((2 * len(slots), 2), np.uint64)
    last = len(grown) - 1
    for old in range(len(slots)):
        if slots[old, 0]:
            slot = _home(slots[old, 0], seed) & last
            while grown[slot, 0]:
                slot = (slot + 1) & last
            grown[slot, 0] = slots[old, 0]
            grown[slot, 1] = slots[old, 1]
    return grown


@kernel
def _home(key: np.uint64, seed: np.uint64) -> int:
    """The slot at which the search for a key begins, before it is cut to the table's size."""
    mixed = (key ^ seed) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
    return np.int64(mixed >> np.uint64(32))  # type: ignore[return-value]
