"""Run the API on a socket."""

import gc
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI

from evenlink.compute.threads import serial_blas
from evenlink.errors import Conflict
from evenlink_app.backends import Backends

_SWITCH_SECONDS = 0.0005
"""A list gives up the interpreter several times. Each time, an upload or a batch on another
thread could keep it for Python's default of 5 ms. This is a tenth of that."""
_KEEP_ALIVE_SECONDS = 620
"""A request is lost if it is sent just as its connection is closed, so the caller must close first.
httpx reuses an idle connection for 5 s, and load balancers for up to 600."""


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a clash is reported before the slow part of starting."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Conflict(f"cannot listen on {host}:{port} ({error.strerror}): try --port") from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(backends: Backends, listener: socket.socket, last_step: Callable[[], None]) -> None:
    """In this process, until SIGTERM or Ctrl-C. `last_step` comes just before the first request."""
    config = configuration(warm_app(backends))
    # uvicorn raises the signal again once it has stopped, which must not cut the clean-up short.
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: None)
    last_step()
    uvicorn.Server(config).run([listener])


def warm_app(backends: Backends) -> FastAPI:
    """The API, with this process made ready to answer quickly."""
    # Imported late, so that `meeting_place` can first say where the metrics go.
    from evenlink_app.main import create_app

    serial_blas()
    _allow_most_open_files()
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app(backends)
    gc.freeze()
    return app


def configuration(app: FastAPI | Callable[[], FastAPI], **options: Any) -> uvicorn.Config:
    """uvicorn's settings. Its own access log is off, since queries hold node ids."""
    return uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=10,
        **options,
    )


def _allow_most_open_files() -> None:
    """Each idle connection holds one, and so does each array that processes share."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS can refuse its own hard limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
