"""Read a bundle of format 1 or 2, and write one of format 2.

Format 1 has each file in one piece, and its manifest gives a checksum for each. Format 2 cuts a
file into pieces, and gives the size and the checksum of each piece.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from evenlink_app.errors import Corrupt
from evenlink_app.storage.stores import Store

Facts = dict[str, Any]
Files = Iterable[tuple[str, bytes]]
_PIECE_BYTES = 2**24


class OldBundle:
    """Raises `Corrupt` for a damaged file, so that no copy gives one a new checksum."""

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self._path = path
        try:
            manifest = json.loads(self._get("manifest.json"))
            self.format: int = manifest["format"]
            self.facts: Facts = manifest["facts"]
            self._files = manifest["files"]
            contents = json.dumps({"facts": self.facts, "files": self._files}).encode()
            self._verify("manifest.json", contents, manifest["checksum"])
        except (ValueError, KeyError, TypeError) as error:
            raise Corrupt(f"{path}/manifest.json is damaged") from error

    def file(self, name: str) -> bytes:
        entry = self._files[name]
        checksums = [entry] if self.format == 1 else [checksum for _, checksum in entry]
        return b"".join(
            self._verify(name, self._get(_piece_name(name, number)), checksum)
            for number, checksum in enumerate(checksums)
        )

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each is fetched when it is asked for."""
        return ((name, self.file(name)) for name in self._files)

    def _get(self, name: str) -> bytes:
        try:
            return self._store.get(f"{self._path}/{name}")
        except FileNotFoundError:
            raise Corrupt(f"{self._path}/{name} is missing") from None

    def _verify(self, name: str, content: bytes, checksum: str) -> bytes:
        if _checksum(content) != checksum:
            raise Corrupt(f"{self._path}/{name} does not match its checksum")
        return content


def write_bundle(store: Store, path: str, facts: Facts, files: Files) -> None:
    pieces: dict[str, list[tuple[int, str]]] = {}
    for name, content in files:
        for number, start in enumerate(range(0, len(content), _PIECE_BYTES)):
            piece = content[start : start + _PIECE_BYTES]
            store.put(f"{path}/{_piece_name(name, number)}", piece)
            pieces.setdefault(name, []).append((len(piece), _checksum(piece)))
    contents = {"facts": facts, "files": pieces}
    manifest = {"format": 2, "checksum": _checksum(json.dumps(contents).encode())} | contents
    store.put(f"{path}/manifest.json", json.dumps(manifest).encode())
    store.flush(path)


def _piece_name(name: str, number: int) -> str:
    return f"{name}.{number}" if number else name


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
