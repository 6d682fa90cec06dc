"""The process that does a job's steps on one Ray node, and the parcels that it exchanges."""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Ints
from evenlink.compute import spilling, threads

Step = Callable[[Any, Any], Any]


class Parcel(NamedTuple):
    """A value on its way between processes.

    Ray would hand over arrays as read-only views, which keep their place in its object store and
    for which numba would compile every kernel again. `open` gives aligned copies instead.
    """

    pickled: bytes
    buffers: list[Ints]

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        return cls(pickled, [np.frombuffer(each.raw(), np.uint8) for each in buffers])

    def open(self) -> Any:
        copies = [spilling.zeros(len(each), np.uint8) for each in self.buffers]
        for copy, original in zip(copies, self.buffers, strict=True):
            copy[:] = original
        return pickle.loads(self.pickled, buffers=[each.data for each in copies])


def code_digest() -> str:
    """A hash of the library's source, by which machines tell that they run the same version."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class Host:
    """Keeps shared inputs and shards under the key of their work, and runs steps on its threads."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._shared: dict[int, Any] = {}
        self._shards: dict[int, dict[int, Any]] = {}

    def code_digest(self) -> str:
        return code_digest()

    def share(self, key: int, shared: Parcel) -> None:
        self._shared[key] = shared.open()
        self._shards[key] = {}

    def run_pieces(self, key: int, step: Step, pieces: Parcel) -> Parcel:
        return Parcel.of(self._run(step, pieces.open(), self._shared[key]))

    def place(self, key: int, prepare: Step, numbers: list[int], pieces: Parcel) -> None:
        shards = self._run(prepare, pieces.open(), self._shared[key])
        self._shards[key].update(zip(numbers, shards, strict=True))

    def run_shards(self, key: int, step: Step, numbers: list[int], shared: Parcel) -> Parcel:
        shards = [self._shards[key][number] for number in numbers]
        return Parcel.of(self._run(step, shards, shared.open()))

    def forget(self, key: int) -> None:
        self._shared.pop(key, None)
        self._shards.pop(key, None)

    def _run(self, step: Step, pieces: list[Any], shared: Any) -> list[Any]:
        with threads.using(self._cores):
            return threads.each_of(lambda piece: step(piece, shared), pieces)
