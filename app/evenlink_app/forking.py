"""Load the code once, and fork all other processes from a copy of this one.

They then start in milliseconds, and share the 300 MB that the modules and the kernels take.
"""

import gc
import multiprocessing
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing import forkserver, resource_tracker, util
from pathlib import Path

FORKED = multiprocessing.get_context("forkserver")


def load(modules: Sequence[str]) -> None:
    """Imports the modules, and keeps the collector off their objects, whose pages it would copy."""
    gc.disable()
    for name in modules:
        import_module(name)
    gc.freeze()
    gc.enable()


def start_fork_server(modules: Sequence[str]) -> None:
    """For `FORKED`. Call it after `load`, and before this process has a thread or a connection."""
    # Only a server that replaces a killed one has to import them.
    FORKED.set_forkserver_preload(list(modules))
    resource_tracker.ensure_running()
    # Python has no option to fork the server, and would start it as a new interpreter.
    spawn = util.spawnv_passfds
    util.spawnv_passfds = _fork_instead  # type: ignore[assignment]
    try:
        forkserver.ensure_running()
    finally:
        util.spawnv_passfds = spawn


def _fork_instead(_: str, command: list[str], passed: list[int]) -> int:
    """Runs the code of `python -c CODE` in a copy of this process, and gives the copy's id."""
    if pid := os.fork():
        return pid
    try:
        _let_go_of_channels(but={0, 1, 2, *passed})
        exec(command[command.index("-c") + 1], {})
    finally:
        os._exit(0)


def _let_go_of_channels(but: set[int]) -> None:
    """Copies would keep the port open, and the pipe whose closing tells the server to end."""
    with Path(os.devnull).open() as nothing:
        for descriptor in {int(each.name) for each in Path("/dev/fd").iterdir()} - but:
            with suppress(OSError):
                if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                    # Its object still has the number, which must not pass to another file.
                    os.dup2(nothing.fileno(), descriptor)
