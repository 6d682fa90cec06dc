"""Keep all freed memory in one heap, from which it can go back to the system.

Otherwise Arrow's allocator and the heaps of threads kept 140 MB after an upload of 10M edges.
"""

import ctypes
import os
import platform

# These are the options' numbers in glibc's `malloc.h`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_LARGEST_IN_HEAP = 2**25
"""It is glibc's own limit, which a process otherwise reaches only by freeing so large an array."""


def use_one_heap() -> None:
    """Call it before Arrow is imported, and before any thread starts."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    _set(_M_ARENA_MAX, 1)


def keep_pages() -> None:
    """For a job: reuse freed pages, and begin with huge ones.

    A training on 0.1M edges otherwise spent a fifth of its time in page faults.
    """
    import numpy as np

    _set(_M_MMAP_THRESHOLD, _LARGEST_IN_HEAP)
    _set(_M_TRIM_THRESHOLD, 2 * _LARGEST_IN_HEAP)
    # numpy asks for huge pages under a large array, and the heap keeps them when that is freed.
    [np.empty(_LARGEST_IN_HEAP * 7 // 8, np.uint8) for _ in range(2)]


def give_back() -> None:
    """Returns the free pages of that heap, whoever freed them."""
    import pyarrow as pa

    pa.system_memory_pool().release_unused()


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
