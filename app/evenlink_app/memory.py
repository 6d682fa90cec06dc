"""Keep all freed memory in one heap, from which it can go back to the system.

Otherwise Arrow's allocator and the heaps of threads kept 140 MB after an upload of 10M edges.
"""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
"""From glibc's `malloc.h`."""


def use_one_heap() -> None:
    """Call it before Arrow is imported, and before any thread starts."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Returns the free pages of that heap, whoever freed them."""
    import pyarrow as pa

    pa.system_memory_pool().release_unused()
