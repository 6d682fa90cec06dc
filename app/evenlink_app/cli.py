"""The `evenlink` command. Its imports wait until they are needed, so that it answers quickly."""

import argparse
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from evenlink_app.memory import use_one_heap
from evenlink_app.offline.commands import add_commands

if TYPE_CHECKING:
    from evenlink_app.backends import Backends
    from evenlink_app.settings import Settings

_STARTING = "Starting. After an install, kernels take about half a minute to compile."
_FOR_JOBS = "evenlink_app.warm", "evenlink_worker.loop"
_FOR_API = *_FOR_JOBS, "evenlink_app.main", "evenlink_app.processes"


def main() -> None:
    arguments = _parser().parse_args()
    # Imports leave little garbage, and to look for it would take a fifth of a start.
    gc.disable()
    use_one_heap()
    # BLAS is always kept on one thread, and its spare ones would spin at the start of each job.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from pydantic import ValidationError

    from evenlink.errors import EvenlinkError
    from evenlink_app import logs
    from evenlink_app.settings import Settings

    gc.enable()
    logs.configure()
    try:
        settings = Settings()
    except ValidationError as error:
        causes = (f"EVENLINK_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        sys.exit(f"evenlink: {'; '.join(causes)}")
    try:
        arguments.run(settings, arguments)
    except (EvenlinkError, OSError) as error:
        sys.exit(f"evenlink: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "evenlink",
        description="Recommendations that are fair, and shown to be.",
        epilog="Settings come from EVENLINK_* variables.",
    )
    parser.add_argument("--version", action="version", version=version("evenlink"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[..., object], help: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=help, description=help)
        added.set_defaults(run=run)
        return added

    serve = command("serve", _serve, "migrate, then run the API and a worker")
    serve.add_argument("--no-worker", action="store_true", help="run the API alone")
    serve.add_argument(
        "--processes", type=_count, default=1, metavar="N", help="answer from N processes"
    )
    demo = command("demo", _demo, "serve a generated graph, and show what evenlink does with it")
    for each in serve, demo:
        each.add_argument("--host", default="127.0.0.1")
        each.add_argument("--port", type=int, default=8000)
    command("worker", _worker, "run a worker alone; any number may run")
    command("migrate", _migrate, "bring the database up to date")

    keys = command("keys", _keys, "make, list and revoke keys, straight in the database")
    actions = keys.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new key, once")
    create.add_argument("scopes", nargs="+", choices=["read", "write", "sensitive", "admin"])
    create.add_argument("--graph", action="append", help="limit it to this graph; may be repeated")
    create.add_argument("--name", default="", help="what it is for")
    actions.add_parser("list", help="print one line of JSON for each key")
    actions.add_parser("revoke", help="revoke a key").add_argument("id")
    add_commands(command)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def _migrate(settings: "Settings", _: object = None) -> "Backends":
    from evenlink_app.backends import Backends

    backends = Backends(settings)
    backends.db.migrate()
    return backends


def _start(settings: "Settings") -> "Backends":
    """A store that refuses stops the start. One that is only away may come back."""
    from evenlink_app.errors import DiskFull, Unavailable
    from evenlink_app.logs import log
    from evenlink_app.storage import StoreRefused

    backends = _migrate(settings)
    try:
        backends.storage.check()
    except StoreRefused:
        raise
    except (Unavailable, DiskFull) as error:
        log("starting without the file store", error)
    return backends


def _keys(settings: "Settings", arguments: argparse.Namespace) -> None:
    from evenlink_app.keys.commands import run

    run(_migrate(settings), arguments)


def _serve(settings: "Settings", arguments: argparse.Namespace) -> None:
    from evenlink_app import forking, server
    from evenlink_app.keys.issuing import first_admin_token
    from evenlink_app.processes import meeting_place, serve_in_processes

    listener = server.listen(arguments.host, arguments.port)
    print(_STARTING, flush=True)
    with ExitStack() as running:
        folder = running.enter_context(meeting_place()) if arguments.processes > 1 else None
        forking.load(_FOR_API)
        if folder or not arguments.no_worker:
            forking.start_fork_server(_FOR_API)
        backends = _start(settings)

        def announce() -> None:
            if token := first_admin_token(backends):
                print(f"Your admin key, which is shown only this once: {token}")
            print(f"evenlink is at {server.address(listener)}", flush=True)

        if not arguments.no_worker:
            running.enter_context(_worker_beside(backends))
        if folder:
            announce()
            serve_in_processes(arguments.processes, settings, listener, folder)
        else:
            server.serve(backends, listener, announce)


def _demo(settings: "Settings", arguments: argparse.Namespace) -> None:
    from evenlink_app import demo, forking, server

    listener = server.listen(arguments.host, arguments.port)
    print(_STARTING, flush=True)
    forking.load(_FOR_API)
    forking.start_fork_server(_FOR_JOBS)
    with demo.sandbox(settings) as own:
        backends = _migrate(own)
        tour = threading.Thread(target=demo.tour, args=(server.address(listener), own), daemon=True)
        with _worker_beside(backends):
            server.serve(backends, listener, tour.start)


def _worker(settings: "Settings", _: object) -> None:
    from evenlink_app import forking
    from evenlink_worker.loop import Worker

    forking.load(_FOR_JOBS)
    forking.start_fork_server(_FOR_JOBS)
    worker = Worker(_start(settings))
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: worker.stop())
    worker.run()


@contextmanager
def _worker_beside(backends: "Backends") -> Iterator[None]:
    from evenlink_worker.loop import Worker

    worker = Worker(backends)
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join()
