"""A cursor stands for the entries of earlier pages, so that none is shown twice.

It holds a checksum of each, so any process can read it, and a log of URLs gains no ids.
"""

import base64
import binascii
import struct
import zlib
from collections.abc import Iterable

from evenlink.errors import InvalidInput

MOST_ENTRIES = 1000
"""A cursor for this many has 5,336 characters, which proxies still accept in a URL."""
_BYTES = 4


def checksum(name: str) -> bytes:
    """What a cursor keeps of an id."""
    return zlib.crc32(name.encode()).to_bytes(_BYTES)


def cursor_after(shown: Iterable[bytes], names: Iterable[str]) -> str:
    """The cursor that follows these entries too."""
    sums = list(map(zlib.crc32, map(str.encode, names)))
    checksums = b"".join(shown) + struct.pack(f">{len(sums)}I", *sums)
    return base64.urlsafe_b64encode(checksums).decode().rstrip("=")


def shown_before(cursor: str | None) -> tuple[bytes, ...]:
    """The checksums in a cursor."""
    try:
        checksums = base64.b64decode(_padded(cursor or ""), b"-_", validate=True)
    except (binascii.Error, ValueError):
        checksums = b"?"
    if len(checksums) % _BYTES or len(checksums) > MOST_ENTRIES * _BYTES:
        raise InvalidInput("`cursor` is not the `next` of a list", "cursor")
    return tuple(checksums[at : at + _BYTES] for at in range(0, len(checksums), _BYTES))


def _padded(text: str) -> str:
    return text + "=" * (-len(text) % 4)
