"""The stored format: bundles of files that are written once, and checked when they are read.

A bundle's `manifest.json` is written last, and holds the format version, facts, and the size and
SHA-256 of each piece of each file. A large file is stored in pieces, `NAME`, `NAME.1` and so on,
which are hashed and moved in parallel.
"""

import hashlib
import io
import json
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.lib import format as npy

from evenlink.arrays import Array
from evenlink.compute import spilling
from evenlink.errors import EvenlinkError
from evenlink.graph.packing import Packed

FORMAT = 2
# A piece goes to S3 in one request. Pieces bound the memory that moving a large file takes.
PIECE_BYTES = 2**24
_AT_ONCE = 4
_MANIFEST = "manifest.json"
_LONGEST_NPY_HEADER = 4096

Content = bytes | memoryview
Pieces = list[tuple[int, str]]
"""The size and checksum of each piece of a file."""


class Corrupt(EvenlinkError):
    """A stored file is missing, or is not as it was written."""


class Objects(Protocol):
    """Where the files lie. Reading one that is not there raises `FileNotFoundError`."""

    def put(self, path: str, content: Content) -> None: ...

    def get(self, path: str) -> bytes: ...

    def read_into(self, path: str, target: memoryview) -> bool:
        """Fills `target`, and says whether the object has exactly its size."""


class Bundles:
    """Writes and reads bundles among some objects. Raises `Corrupt` for a damaged file."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects

    def write(self, path: str, files: Iterable[tuple[str, Content]]) -> None:
        """Writes a whole bundle of (name, content) pairs."""
        self._write(path, ((name, _pieces(b"", memoryview(data))) for name, data in files), {})

    def read(self, path: str) -> Iterator[tuple[str, bytes]]:
        """A bundle's (name, content) pairs, each fetched and checked when it is asked for."""
        _, files = self._manifest(path)
        return ((name, bytes(self._fetch(path, {name: files[name]})[name])) for name in files)

    def read_file(self, path: str, name: str) -> memoryview:
        """One file of a bundle."""
        _, files = self._manifest(path)
        return self._fetch(path, {name: files[name]})[name]

    def write_packed(self, path: str, packed: Packed) -> None:
        """Writes each array as an `.npy` file, straight from its memory."""
        files = ((f"{name}.npy", _npy_pieces(array)) for name, array in packed.arrays.items())
        self._write(path, files, packed.facts)

    def read_packed(self, path: str) -> Packed:
        """The arrays are read, not mapped, so that later harm to a file cannot reach a server."""
        facts, files = self._manifest(path)
        contents = self._fetch(path, files).items()
        return Packed({name.removesuffix(".npy"): _array(data) for name, data in contents}, facts)

    def _write(
        self, path: str, files: Iterable[tuple[str, Iterable[Content]]], facts: dict[str, Any]
    ) -> None:
        contents = {"facts": facts, "files": self._put_all(path, files)}
        manifest = {"format": FORMAT, "checksum": _checksum(_json(contents))} | contents
        self.objects.put(f"{path}/{_MANIFEST}", _json(manifest))

    def _put_all(
        self, path: str, files: Iterable[tuple[str, Iterable[Content]]]
    ) -> dict[str, Pieces]:
        """Stores the pieces of each file, a few at a time."""

        def put(place: str, piece: Content) -> tuple[int, str]:
            self.objects.put(place, piece)
            return len(piece), _checksum(piece)

        written: dict[str, list[Future[tuple[int, str]]]] = {}
        under_way: deque[Future[tuple[int, str]]] = deque()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for name, pieces in files:
                for number, piece in enumerate(pieces):
                    # Files may be made on demand, and must not pile up in memory.
                    if len(under_way) == _AT_ONCE:
                        under_way.popleft().result()
                    under_way.append(pool.submit(put, _piece_path(path, name, number), piece))
                    written.setdefault(name, []).append(under_way[-1])
        return {name: [each.result() for each in pieces] for name, pieces in written.items()}

    def _manifest(self, path: str) -> tuple[dict[str, Any], dict[str, Pieces]]:
        """A bundle's facts, and the pieces of each of its files."""
        place = f"{path}/{_MANIFEST}"
        with _missing_is_corrupt(place):
            text = self.objects.get(place)
        try:
            manifest = json.loads(text)
            if manifest["format"] > FORMAT:
                raise Corrupt(f"a newer evenlink wrote {path}: upgrade this one")
            if manifest["format"] < FORMAT:
                raise _corrupt(path, "was too damaged for the upgrade to convert")
            facts = manifest["facts"]
            files = manifest["files"]
            _verify(place, _json({"facts": facts, "files": files}), manifest["checksum"])
        except (ValueError, KeyError, TypeError) as error:
            raise _corrupt(place, "is damaged") from error
        return facts, files

    def _fetch(self, path: str, files: dict[str, Pieces]) -> dict[str, memoryview]:
        """Reads and checks these files. Each piece goes straight to its place in memory."""

        def fetch(place: str, target: memoryview, checksum: str) -> None:
            with _missing_is_corrupt(place):
                if not self.objects.read_into(place, target):
                    raise _corrupt(place, "does not match its checksum in size")
            _verify(place, target, checksum)

        contents = {}
        tasks = []
        for name, pieces in files.items():
            # An `.npy` header is padded, so its array starts on a cache line as this memory does.
            contents[name] = rest = spilling.zeros(sum(size for size, _ in pieces), np.uint8).data
            for number, (size, checksum) in enumerate(pieces):
                tasks.append((_piece_path(path, name, number), rest[:size], checksum))
                rest = rest[size:]
        if len(tasks) == 1:
            fetch(*tasks[0])
        else:
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(lambda task: fetch(*task), tasks))
        return contents


@contextmanager
def _missing_is_corrupt(place: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _corrupt(place, "is missing") from error


def _piece_path(path: str, name: str, number: int) -> str:
    return f"{path}/{name}.{number}" if number else f"{path}/{name}"


def _pieces(header: bytes, data: memoryview) -> Iterator[Content]:
    yield b"".join((header, data[:PIECE_BYTES]))
    for start in range(PIECE_BYTES, len(data), PIECE_BYTES):
        yield data[start : start + PIECE_BYTES]


def _npy_pieces(array: Array) -> Iterator[Content]:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    return _pieces(header.getvalue(), array.reshape(-1).view(np.uint8).data)


def _array(content: memoryview) -> Array:
    header = io.BytesIO(content[:_LONGEST_NPY_HEADER])
    npy.read_magic(header)
    shape, _, dtype = npy.read_array_header_1_0(header)
    return np.frombuffer(content, dtype, offset=header.tell()).reshape(shape)


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _checksum(content: Content) -> str:
    return hashlib.sha256(content).hexdigest()


def _verify(place: str, content: Content, checksum: str) -> None:
    if _checksum(content) != checksum:
        raise _corrupt(place, "does not match its checksum")


def _corrupt(place: str, how: str) -> Corrupt:
    return Corrupt(
        f"the stored file {place} {how}, so it is corrupt: restore it from a backup, or delete "
        "what it belongs to and make that again"
    )
