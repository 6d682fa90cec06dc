"""As a worker's hook, this stops each job's process just before it stores its product.

It does so while the worker's folder has a file named `freeze`, so a test cannot miss its moment.
"""

import os
import signal
import sys
from pathlib import Path


def freeze_before_storing():
    module = sys.modules.get("evenlink_app.jobs.attempt")
    # A job inherits this from its fork server, which is forked too.
    if not module or module.Attempt.store.__name__ == "frozen_store":
        return
    store = module.Attempt.store

    def frozen_store(*arguments):
        if Path("freeze").exists():
            # Sent to this very thread, which would otherwise run on into a transaction.
            signal.raise_signal(signal.SIGSTOP)
            # Storing a real product takes memory, which a test may have taken away meanwhile.
            sys.modules["numpy"].empty(2**28, "u1")
        return store(*arguments)

    module.Attempt.store = frozen_store


os.register_at_fork(after_in_child=freeze_before_storing)
