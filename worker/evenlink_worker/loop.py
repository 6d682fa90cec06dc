"""Take one job at a time, and one erasure beside it. Each runs in a process of its own."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from evenlink_app.backends import Backends
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.jobs.kinds import upkeep
from evenlink_app.jobs.states import Lease
from evenlink_app.logs import log
from evenlink_app.records.leases import release
from evenlink_app.repeat import repeating
from evenlink_worker import leases, process
from evenlink_worker.process import Report

_LOOK_SECONDS = 1.0
_RENEW_SECONDS = 0.25
_PAUSE_SECONDS = 3.0


class Worker:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._stop = threading.Event()
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["evenlink_worker.warm"])
        forkserver.ensure_running()

    def wait_until_warm(self) -> None:
        probe = self._context.Process(target=os.getpid)
        probe.start()
        probe.join()

    def stop(self) -> None:
        """Hand the running job back, and make `run` return."""
        self._stop.set()

    def run(self) -> None:
        backends = self._backends
        # A job that was claimed now would lose its lease while the kernels compile.
        self.wait_until_warm()
        with ExitStack() as threads:
            for name, work, seconds in upkeep():
                threads.enter_context(repeating(name, partial(work, backends), seconds))
            for name, erasures in ("taking jobs", False), ("taking erasures", True):
                take = partial(self._take_jobs, erasures)
                threads.enter_context(repeating(name, take, 0, patience=30))
            self._stop.wait()

    def _take_jobs(self, erasures: bool) -> None:
        if self._stop.is_set():
            time.sleep(_RENEW_SECONDS)
            return
        try:
            lease = leases.claim(self._backends, erasures)
        except (Unavailable, DiskFull):
            self._stop.wait(_LOOK_SECONDS)
            raise
        if lease:
            self._see_through(lease)
        elif erasures:
            self._stop.wait(_RENEW_SECONDS)
        else:
            self._backends.queue.wait(_LOOK_SECONDS)

    def _see_through(self, lease: Lease) -> None:
        log("job started", job=lease.job_id, kind=lease.kind, attempt=lease.attempt)
        start = time.monotonic()
        pipe, their_end = self._context.Pipe(duplex=False)
        arguments = self._backends.settings, lease, their_end
        child = self._context.Process(target=process.run, args=arguments, daemon=True)
        with pipe:
            with their_end:
                child.start()
            try:
                ending = self._watch(lease, pipe, child)
            finally:
                child.kill()
                child.join()
                release(self._backends, lease.id)
        log("job left", job=lease.job_id, how=ending, seconds=round(time.monotonic() - start, 2))

    def _watch(self, lease: Lease, pipe: Connection, child: BaseProcess) -> str:
        """Renew the lease until the job ends, one way or another. Gives which."""
        backends = self._backends
        report = Report("progress", "starting")
        renewed = time.monotonic()
        stage = report.text
        while report.kind == "progress":
            if self._stop.is_set():
                child.kill()
                leases.hand_back(backends, lease, "its worker was stopped")
                return "handed back"
            if report.text != stage or time.monotonic() - renewed >= _RENEW_SECONDS:
                with suppress(Unavailable, DiskFull):
                    if not leases.renew(backends, lease, report.text, report.progress):
                        # It may have just succeeded, and be tidying up.
                        child.join(1)
                        return "ended"
                stage = report.text
                renewed = time.monotonic()
            try:
                if pipe.poll(_RENEW_SECONDS):
                    report = pipe.recv()
            except EOFError:
                child.join()
                self._insist(lambda: leases.report_death(backends, lease, _cause(child.exitcode)))
                return "died"
        if report.kind == "failed":
            self._insist(lambda: leases.fail(backends, lease, report.text))
        elif report.kind == "postponed":
            self._insist(lambda: leases.hand_back(backends, lease, report.text, _PAUSE_SECONDS))
        return report.kind

    def _insist(self, record: Callable[[], None]) -> None:
        """Wait out the database, so that its absence does not count against the job."""
        while True:
            try:
                return record()
            except (Unavailable, DiskFull):
                if self._stop.wait(_LOOK_SECONDS):
                    raise


def _cause(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return f"it was killed, most likely for running out of memory: {process.OUT_OF_MEMORY}"
    return f"its process ended with the status {exit_code}"
