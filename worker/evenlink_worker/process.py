"""The body of a job's process."""

import multiprocessing
import os
import signal
import threading
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Literal, NamedTuple

from evenlink.compute import engines, threads
from evenlink.errors import EvenlinkError
from evenlink.progress import Progress
from evenlink_app import logs, memory
from evenlink_app.backends import Backends
from evenlink_app.errors import Unavailable
from evenlink_app.jobs.attempt import Attempt, Superseded
from evenlink_app.jobs.kinds import job_kinds
from evenlink_app.jobs.states import Lease
from evenlink_app.records.writers import Overtaken
from evenlink_app.settings import Settings
from evenlink_app.storage import StoreRefused

OUT_OF_MEMORY = "give the worker more memory, or use a smaller graph or fewer attributes"


class Report(NamedTuple):
    """What the process tells its worker. All but `progress` are its last word."""

    kind: Literal["progress", "done", "failed", "postponed"]
    text: str = ""
    progress: float = 0.0


def run(settings: Settings, lease: Lease, pipe: Connection) -> None:
    logs.configure()
    # A terminal's Ctrl-C reaches the whole group. It is for the worker to hand the job back.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_worker, daemon=True).start()
    # The API's requests on the same machine get the processor first.
    os.nice(3)
    memory.keep_pages()
    pipe.send(attempt_job(settings, lease, lambda *step: pipe.send(Report("progress", *step))))


def attempt_job(settings: Settings, lease: Lease, progress: Progress) -> Report:
    """Does the job, and gives how that ended."""
    try:
        with closing(Attempt(Backends(settings), lease, progress)) as attempt:
            kind = job_kinds()[lease.kind]
            # A store that refuses must fail the job now, and not after a long training.
            attempt.backends.storage.check()
            with threads.using(settings.threads), engines.using_ray(settings.ray_address):
                kind.run(attempt, kind.request.validate_python(attempt.params.get("request")))
    except Superseded:
        pass
    except Overtaken:
        return Report("postponed", "a node was erased")
    except StoreRefused as error:
        return Report("failed", str(error))
    except Unavailable as error:
        return Report("postponed", str(error))
    except EvenlinkError as error:
        return Report("failed", str(error))
    except MemoryError:
        return Report("failed", f"the job ran out of memory: {OUT_OF_MEMORY}")
    except Exception as error:
        logs.log("job failed", error, job=lease.job_id)
        return Report("failed", f"{type(error).__name__}: the worker's log says where")
    return Report("done")


def _die_with_worker() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        os._exit(1)
