"""Take one job at a time, and one erasure beside it. Each runs in a process of its own."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from evenlink_app.backends import Backends
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.forking import FORKED
from evenlink_app.jobs.kinds import upkeep
from evenlink_app.jobs.states import Lease
from evenlink_app.logs import log
from evenlink_app.records.leases import release
from evenlink_app.repeat import repeating
from evenlink_worker import claims, process
from evenlink_worker.process import Report

# How often the table is asked for a job, in case the queue lost the message about it.
_LOOK_SECONDS = 1.0
# Far more often than the lease needs, since a renewal also stores progress and notices a cancel.
_RENEW_SECONDS = 0.25
# How long a job waits after the database or the store was away, or an erasure overtook it.
_PAUSE_SECONDS = 3.0


class Worker:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._stop = threading.Event()

    def stop(self) -> None:
        """Hand the running job back, and make `run` return."""
        self._stop.set()

    def run(self) -> None:
        backends = self._backends
        with ExitStack() as threads:
            for name, work, seconds in upkeep():
                threads.enter_context(repeating(name, partial(work, backends), seconds))
            for name, erasures in ("taking jobs", False), ("taking erasures", True):
                take = partial(self._take_job, erasures)
                threads.enter_context(repeating(name, take, 0, patience=30))
            self._stop.wait()

    def _take_job(self, erasures: bool) -> None:
        """Runs the next job or the next erasure, or else waits a moment for one."""
        if self._stop.is_set():
            time.sleep(_RENEW_SECONDS)
            return
        try:
            lease = claims.claim(self._backends, erasures)
        except (Unavailable, DiskFull):
            self._stop.wait(_LOOK_SECONDS)
            raise
        if lease:
            self._run_job(lease)
        elif erasures:
            # The queue's messages are left for the thread that takes the other jobs.
            self._stop.wait(_RENEW_SECONDS)
        else:
            self._backends.queue.wait(_LOOK_SECONDS)

    def _run_job(self, lease: Lease) -> None:
        log("job started", job=lease.job_id, kind=lease.kind, attempt=lease.attempt)
        start = time.monotonic()
        pipe, their_end = FORKED.Pipe(duplex=False)
        arguments = self._backends.settings, lease, their_end
        child = FORKED.Process(target=process.run, args=arguments, daemon=True)
        with pipe:
            with their_end:
                child.start()
            try:
                ending = self._watch(lease, pipe, child)
            finally:
                self._backends.queue.announce_end()
                child.kill()
                child.join()
                release(self._backends, lease.id)
        log("job left", job=lease.job_id, how=ending, seconds=round(time.monotonic() - start, 2))

    def _watch(self, lease: Lease, pipe: Connection, child: BaseProcess) -> str:
        """Renews the lease until the attempt ends, and records how it did. Gives that in a word."""
        backends = self._backends
        report = Report("progress", "starting")
        renewed = time.monotonic()
        stored = report
        while report.kind == "progress":
            if self._stop.is_set():
                child.kill()
                claims.hand_back(backends, lease, "its worker was stopped")
                return "handed back"
            # A write for each stage would slow a short job, so only its start is shown at once.
            has_just_begun = report.progress > 0 and not stored.progress
            if has_just_begun or time.monotonic() - renewed >= _RENEW_SECONDS:
                with suppress(Unavailable, DiskFull):
                    if not claims.renew(backends, lease, report.text, report.progress):
                        # It may have just succeeded, and be tidying up.
                        child.join(1)
                        return "ended"
                stored = report
                renewed = time.monotonic()
            try:
                if pipe.poll(_RENEW_SECONDS):
                    report = pipe.recv()
            except EOFError:
                child.join()
                self._until_recorded(claims.report_death, lease, _cause(child.exitcode))
                return "died"
        if report.kind == "failed":
            self._until_recorded(claims.fail, lease, report.text)
        elif report.kind == "postponed":
            self._until_recorded(claims.hand_back, lease, report.text, _PAUSE_SECONDS)
        return report.kind

    def _until_recorded(self, record: Callable[..., None], *arguments: object) -> None:
        """Waits for the database, so that the lease does not lapse and count as a death."""
        while True:
            try:
                return record(self._backends, *arguments)
            except (Unavailable, DiskFull):
                if self._stop.wait(_LOOK_SECONDS):
                    raise


def _cause(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return f"it was killed, most likely for running out of memory: {process.OUT_OF_MEMORY}"
    return f"its process ended with the status {exit_code}"
