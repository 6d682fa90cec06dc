"""One copy of each large array among the processes of `serve --processes`.

An array is put in sealed memory, named by its SHA-256. Nothing can change that memory, no folder
holds it, and it is freed when the last process lets go. So checksums and erasure hold as they do
for one process. Only Linux has such memory; elsewhere each process keeps its own copy.
"""

import fcntl
import hashlib
import mmap
import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar, cast

Value = TypeVar("Value")
LARGE_BYTES = 2**18
"""A smaller array is not worth the file descriptor that each shared one holds."""

_meeting_place: Path | None = None


def join(folder: Path) -> None:
    """From now on, shares with the other processes that have joined this folder."""
    global _meeting_place
    if hasattr(os, "memfd_create"):
        (folder / f"{os.getpid()}.member").touch()
        _meeting_place = folder


def shared(value: Value) -> Value:
    """An equal value whose large arrays are shared. Without other processes, the value itself.

    It costs a checksum and a copy. An array may still be written to, which copies only that page.
    """
    if not _meeting_place:
        return value
    # Pickling finds every array in the value, and hands each over without copying it.
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    memories = [
        each if each.raw().nbytes < LARGE_BYTES else _mapped(_meeting_place, each.raw())
        for each in buffers
    ]
    return cast(Value, pickle.loads(skeleton, buffers=memories))


def _mapped(folder: Path, content: memoryview) -> mmap.mmap:
    name = f"evenlink-{hashlib.sha256(content).hexdigest()}"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with _find(folder, name) or _create(name, content) as memory:
            # The map keeps a descriptor open, which is how the others find it. It is writable, as
            # kernels are compiled for, but a write would change only a private copy of its page.
            return mmap.mmap(memory.fileno(), 0, access=mmap.ACCESS_COPY)


def _find(folder: Path, name: str) -> IO[bytes] | None:
    """Opens the memory of that name, if some member has it open."""

    def has_the_name(descriptor: Path) -> bool:
        return str(descriptor.readlink()).startswith(f"/memfd:{name}")

    for member in folder.glob("*.member"):
        for descriptor in Path(f"/proc/{member.stem}/fd").glob("*"):
            with suppress(OSError):
                if has_the_name(descriptor):
                    memory = descriptor.open("rb")
                    # Its process may have just closed it, and used the number again.
                    if has_the_name(Path(f"/proc/self/fd/{memory.fileno()}")):
                        return memory
                    memory.close()
    return None


def _create(name: str, content: memoryview) -> IO[bytes]:
    memory = os.fdopen(os.memfd_create(name, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b")
    memory.write(content)
    memory.flush()
    fcntl.fcntl(memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK)
    return memory
