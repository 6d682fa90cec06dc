"""Run the API in several processes on one socket. uvicorn replaces any that dies or hangs."""

import multiprocessing
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from uvicorn import _subprocess
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from evenlink import sharing
from evenlink.errors import Conflict
from evenlink_app import logs, server
from evenlink_app.backends import Backends
from evenlink_app.forking import FORKED
from evenlink_app.settings import Settings

_HANG_SECONDS = 120
"""uvicorn's own 5 s would kill a process that is only starting, or parsing a large body."""
_LEAST_CONNECTIONS = 4
"""One for each of the threads that follow graphs, keys and monitors, and one for requests."""


@contextmanager
def meeting_place() -> Iterator[str]:
    """The folder through which the processes share. Enter it before the routes are imported."""
    with tempfile.TemporaryDirectory(prefix="evenlink-processes-") as folder:
        # prometheus_client reads this when it is first imported, which the routes do.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield folder


def serve_in_processes(
    count: int, settings: Settings, listener: socket.socket, folder: str
) -> None:
    """Until SIGTERM or Ctrl-C. The processes divide the database's connections among them."""
    connections = max(settings.database_connections // count, _LEAST_CONNECTIONS)
    settings = settings.model_copy(update={"database_connections": connections})
    config = server.configuration(
        partial(_start_api, settings, folder),
        factory=True,
        workers=count,
        timeout_worker_healthcheck=_HANG_SECONDS,
    )
    # uvicorn has no option for this, and would start each process as a new interpreter.
    _subprocess.spawn = FORKED  # type: ignore[assignment]
    supervisor = _Supervisor(config, [listener])
    supervisor.folder = folder
    supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise Conflict("an API process could not start: its error is above")


class _Supervisor(Multiprocess):
    """Also takes the gauges of a process that has ended out of the metrics."""

    folder: str

    def keep_subprocess_alive(self) -> None:
        from prometheus_client.multiprocess import mark_process_dead

        before = list(self.processes)
        super().keep_subprocess_alive()
        for process in set(before) - set(self.processes):
            logs.log("an API process ended, and is replaced", status=process.exitcode)
            mark_process_dead(process.pid, self.folder)  # type: ignore[no-untyped-call]


def _start_api(settings: Settings, folder: str) -> FastAPI:
    """The first thing that uvicorn calls in a new process."""
    logs.configure()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sharing.join(Path(folder))
    try:
        return server.warm_app(Backends(settings))
    except Exception as error:
        logs.log("an API process could not start", error)
        # After any other status, uvicorn would start the process again for ever.
        sys.exit(STARTUP_FAILURE)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
