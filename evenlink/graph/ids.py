"""Node ids: their canonical form, and the map between them and indices."""

import hashlib
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import PlainValidator

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput
from evenlink.limits import MAX_ID_BYTES
from evenlink.sharing import shared

_MOST_IN_A_DICT = 20_000
"""A dict takes 120 bytes an id in each process. A larger side has a hash table of 8, for all."""
_MODULUS_BITS = 55
"""A remainder and one more byte fit in 64 bits."""
_PADDING = bytes(8)
"""With it even the shortest id, taken as a number, is past the modulus."""


def clean_id(value: str | int) -> str:
    """The canonical form of an id: trimmed and NFC-normalised."""
    text = unicodedata.normalize("NFC", str(value).strip())
    if not text or "\0" in text or len(text.encode()) > MAX_ID_BYTES:
        raise InvalidInput(f"an id must be text of 1 to {MAX_ID_BYTES:,} bytes, without NUL")
    return text


def _from_json(value: object) -> str:
    if type(value) is not str and type(value) is not int:
        raise ValueError("an id must be a string or an integer")
    return clean_id(value)


NodeId = Annotated[str, PlainValidator(_from_json, json_schema_input_type=str | int)]
"""An id in a pydantic model. An integer is taken as its digits."""


def text_array(values: pa.Array | Iterable[str | None]) -> pa.Array:
    """The values as one Arrow array of large strings."""
    if isinstance(values, pa.ChunkedArray):
        return values.cast(pa.large_string()).combine_chunks()
    if not isinstance(values, pa.Array):
        return pa.array(values, pa.large_string())
    return values if values.type == pa.large_string() else values.cast(pa.large_string())


class Ids:
    """Distinct ids, such as those of one side of a graph. A node's index is its place here."""

    def __init__(self, ids: pa.Array | Iterable[str]) -> None:
        self.array = text_array(ids)
        self._few = len(self.array) <= _MOST_IN_A_DICT

    def __len__(self) -> int:
        return len(self.array)

    def __reduce__(self) -> tuple[type["Ids"], tuple[pa.Array]]:
        """A pickle leaves out the look-up tables, which are made again when needed."""
        return Ids, (self.array,)

    @cached_property
    def names(self) -> list[str]:
        """Every id as a Python string. For a few of a large side, use `name`."""
        return list(self.array.to_pylist())

    @cached_property
    def index(self) -> dict[str, int]:
        """Every id's index. For a few of a large side, use `position`."""
        return {name: i for i, name in enumerate(self.names)}

    def name(self, index: int) -> str:
        """The id at this index."""
        if self._few:
            return self.names[index]
        starts, text = self._views
        return str(text[starts[index] : starts[index + 1]], "utf-8")

    def position(self, name: str) -> int:
        """The index of one id, or -1."""
        if self._few:
            return self.index.get(name, -1)
        modulus, buckets, indices = self._hashed
        starts, text = self._views
        wanted = name.encode()
        bucket = int.from_bytes(wanted + _PADDING) % modulus % (len(buckets) - 1)
        for index in indices[buckets[bucket] : buckets[bucket + 1]]:
            if text[starts[index] : starts[index + 1]] == wanted:
                return index
        return -1

    def find(self, ids: pa.Array | list[str]) -> Ints:
        """The index of each id, or -1. Takes time in proportion to the whole side."""
        wanted = text_array(ids)
        if wanted is self.array or wanted.equals(self.array):
            return np.arange(len(self), dtype=np.int32)
        found = pc.index_in(wanted, self.array).fill_null(-1)
        return np.array(found, np.int32)

    def others(self, names: pa.Array | Iterable[str]) -> Ints:
        """The indices of all but these."""
        return np.flatnonzero(~np.asarray(pc.is_in(self.array, text_array(names))))

    def take(self, indices: Ints) -> "Ids":
        """The ids at these indices."""
        return Ids(self.array.take(indices))

    def extended(self, names: pa.Array | list[str]) -> "Ids":
        """These ids followed by others, which must be new."""
        return Ids(pa.concat_arrays([self.array, text_array(names)])) if len(names) else self

    def united(self, other: "Ids") -> "Ids":
        """These ids followed by those of `other` that they lack."""
        if other.array.equals(self.array):
            return self
        return self.extended(other.array.take(other.others(self.array)))

    def utf8(self) -> tuple[Ints, Ints]:
        """Where each id starts and the last one ends, and the bytes that this indexes."""
        _, offsets, text = self.array.buffers()
        starts = np.frombuffer(offsets, np.int64, len(self) + 1, self.array.offset * 8)
        return starts - starts[0], np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]]

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        _, offsets, text = self.array.buffers()
        starts = np.frombuffer(offsets, np.int64, len(self) + 1, self.array.offset * 8)
        return starts.data, memoryview(text or b"").cast("B")

    @cached_property
    def _hashed(self) -> tuple[int, memoryview, memoryview]:
        """A modulus, where each bucket starts, and the indices bucket by bucket.

        The modulus comes from all the ids, so nobody can choose some that will share a bucket.
        """
        starts, text = self.utf8()
        digest = int.from_bytes(hashlib.sha256(text.data).digest())
        modulus = digest % 2**_MODULUS_BITS | 2 ** (_MODULUS_BITS - 1) | 1
        count = max(len(self), 1)
        keys = (_remainders(starts, text, modulus) % count).astype(np.int32)
        buckets = np.append(0, np.bincount(keys, minlength=count).cumsum()).astype(np.int32)
        buckets, indices = shared((buckets, keys.argsort().astype(np.int32)))
        return modulus, buckets.data, indices.data


def _remainders(starts: Ints, text: Ints, modulus: int) -> Ints:
    """Of each id's bytes and the padding, taken as one number."""
    lengths = np.diff(starts)
    remainders = np.zeros(len(lengths), np.int64)
    longer = np.arange(len(lengths))
    for place in range(lengths.max(initial=0)):
        longer = longer[lengths[longer] > place]
        remainders[longer] = (remainders[longer] << 8 | text[starts[longer] + place]) % modulus
    for _ in _PADDING:
        remainders = (remainders << 8) % modulus
    return remainders


class GrowingIds:
    """`Ids` to which more can be added, by one thread while others read."""

    def __init__(self, first: Ids) -> None:
        self._first = first
        self._first_count = len(first)
        self._names: list[str] = []
        self._index: dict[str, int] = {}

    def __len__(self) -> int:
        return self._first_count + len(self._names)

    def name(self, index: int) -> str:
        """The id at this index."""
        if index < self._first_count:
            return self._first.name(index)
        return self._names[index - self._first_count]

    def position(self, name: str) -> int:
        """The index of one id, or -1."""
        found = self._first.position(name)
        return found if found >= 0 else self._index.get(name, -1)

    def add(self, name: str) -> int:
        """Give a new id the next index."""
        self._names.append(name)
        self._index[name] = len(self) - 1
        return self._index[name]

    def ids(self) -> Ids:
        """All of them, as they are now."""
        return self._first.extended(self._names.copy())
