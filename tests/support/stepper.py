"""A worker that runs in the test's own process, so that a test can act at an exact moment."""

from evenlink_app.records.leases import release
from evenlink_worker import claims
from evenlink_worker.process import attempt_job


class Stepper:
    def __init__(self, backends):
        self.backends = backends

    def claim(self, erasures=False):
        return claims.claim(self.backends, erasures)

    def run(self, lease, at=None, do=None):
        """Gives the attempt's last report. Calls `do` once, at the first stage that has `at`."""
        waiting = [do] if do else []

        def progress(stage, _):
            if waiting and at in stage:
                waiting.pop()()

        report = attempt_job(self.backends.settings, lease, progress)
        release(self.backends, lease.id)
        assert not waiting, f"no stage had {at!r}"
        return report

    def finish(self, erasures=False, **moment):
        """Does the next job, which must not fail."""
        report = self.run(self.claim(erasures), **moment)
        assert report.kind == "done", report

    def result(self, remote, route, **body):
        """Starts a job and does it. Gives the id of what it made."""
        job = remote.start(route, **body)
        self.finish(erasures=route == "erasures")
        ended = remote.service.job(job)
        assert ended["status"] == "succeeded", ended
        return ended["result"]
