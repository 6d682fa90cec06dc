"""Large arrays that lie in files, so that a process need not have the memory for them.

The system keeps in memory as much of such an array as it has room for. The files have no name, so
a killed process leaves nothing behind.
"""

import errno
import math
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.lib.format import ARRAY_ALIGN
from numpy.typing import DTypeLike

from evenlink.arrays import Array
from evenlink.errors import EvenlinkError

LEAST_BYTES = 2**24
"""A smaller array is not worth a file."""

_is_on: ContextVar[bool] = ContextVar("spilling", default=False)


@contextmanager
def to_files() -> Iterator[None]:
    """Within the block, this thread's large `zeros` lie in the temporary folder."""
    token = _is_on.set(True)
    try:
        yield
    finally:
        _is_on.reset(token)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """As NumPy's, but starting on a cache line, and in a file if that was asked for."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    size = int(count) * np.dtype(dtype).itemsize
    memory = _in_a_file(size) if size >= LEAST_BYTES and _is_on.get() else _in_memory(size)
    return memory.view(dtype).reshape(shape)


def _in_memory(size: int) -> Array:
    memory = np.zeros(size + ARRAY_ALIGN, np.uint8)
    skip = -memory.ctypes.data % ARRAY_ALIGN
    return memory[skip : skip + size]


def _in_a_file(size: int) -> Array:
    with tempfile.TemporaryFile() as file:
        try:
            # A full disk would otherwise kill the process at a later write to the array.
            os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise EvenlinkError(
                f"the temporary folder has no room for {size / 1e6:,.0f} MB more: free some, or "
                "set TMPDIR to a folder on a larger disk"
            ) from error
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
