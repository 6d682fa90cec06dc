"""Deal people out to arms by a keyed hash, so that no process has to remember who went where."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_HASH_BYTES = 8


class Assignment:
    """Gives each id the same arm every time, whatever its arms in other experiments.

    Args:
        key: A secret of this experiment, of at most 64 bytes.
        shares: Each arm's share of the people.

    Example:
        >>> assignment = Assignment(b"spring sale", [0.9, 0.1])
        >>> round(sum(assignment.arm_of(f"u{n}") for n in range(10_000)) / 10_000, 1)
        0.1
    """

    def __init__(self, key: bytes, shares: Sequence[float]) -> None:
        self._keyed = hashlib.blake2b(key=key, digest_size=_HASH_BYTES, person=b"arm")
        scale = 256**_HASH_BYTES / sum(shares)
        self._bounds = [int(total * scale) for total in accumulate(shares[:-1])]

    def arm_of(self, node: str) -> int:
        """The number of this id's arm."""
        state = self._keyed.copy()
        state.update(node.encode())
        return bisect_right(self._bounds, int.from_bytes(state.digest()))
