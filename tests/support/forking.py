"""Start `evenlink` by forking a process that has loaded it, which saves seconds each time.

The command runs in real processes, in the same tree as usual.
"""

import multiprocessing
import os
import runpy
import sys

import psutil


class Forked(psutil.Process):
    """Stands in for `psutil.Popen`."""

    def __init__(self, arguments, folder, environment, log, hook):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.preloaded"])
        self._child = context.Process(target=_run, args=(arguments, folder, environment, log, hook))
        self._child.start()
        super().__init__(self._child.pid)

    def poll(self):
        return self._child.exitcode

    def wait(self, timeout=None):
        self._child.join(timeout)
        if self._child.exitcode is None:
            raise psutil.TimeoutExpired(timeout, self.pid)
        return self._child.exitcode


def _run(arguments, folder, environment, log, hook):
    from evenlink_app.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    if hook:
        runpy.run_path(hook)
    sys.argv = ["evenlink", *map(str, arguments)]
    main()
