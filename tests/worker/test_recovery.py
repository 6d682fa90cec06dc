"""Workers and their processes die, and no job is lost or done twice."""

import resource
from pathlib import Path

import psutil
import pytest

from evenlink_app.errors import Corrupt
from evenlink_app.jobs.sweep_upkeep import sweep
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.paths import new_path
from evenlink_app.tables.jobs import JobRecord
from tests.support.service import Command, answer, refusal, until
from tests.support.stack import stored_objects

QUICK = {"method": "debayes", "dimensions": 2}


class FreezingWorker(Command):
    def __init__(self, folder, settings):
        hook = Path(__file__).with_name("freezing") / "sitecustomize.py"
        super().__init__(folder, "worker", hook=hook, **settings)

    def start(self, remote):
        """Starts a training, and gives its job and its frozen process."""
        (self.folder / "freeze").touch()
        return remote.start("models", **QUICK), self.frozen()

    def frozen(self):
        def stopped():
            process = self.job_process()
            return process and process.status() == psutil.STATUS_STOPPED and process

        return until(stopped, 180)

    def stop_freezing(self):
        (self.folder / "freeze").unlink()


@pytest.fixture
def remote(idle, people):
    return idle.load(people)


@pytest.fixture
def worker(idle, tmp_path):
    with FreezingWorker(tmp_path, idle.settings) as running:
        yield running


def models(remote):
    return [model["id"] for model in answer(remote.get("models"))["items"]]


def failures(remote):
    events = answer(remote.get("events"))["items"]
    return [event["details"] for event in events if event["action"] == "job_failed"]


def test_another_worker_finishes_a_killed_ones_job(idle, remote, worker, stepper):
    job, _ = worker.start(remote)
    worker.kill()
    stepper.run(until(stepper.claim))
    assert [idle.finished(job)["result"]] == models(remote)


def test_a_worker_that_wakes_after_losing_its_lease_publishes_nothing(
    idle, remote, worker, stepper
):
    job, process = worker.start(remote)
    # Stopped inside a transaction, it would hold the job's row for good.
    with stepper.backends.db.write() as session:
        session.get(JobRecord, job, with_for_update=True)
        worker.process.suspend()
    later = until(stepper.claim)
    process.resume()
    until(lambda: not process.is_running(), 120)
    assert models(remote) == []
    stepper.run(later)
    assert models(remote) == [idle.finished(job)["result"]]


def test_a_stopped_worker_hands_its_job_back(idle, remote, worker):
    job, _ = worker.start(remote)
    family = worker.family()
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert not psutil.wait_procs(family, timeout=60)[1]
    assert idle.job(job)["status"] == "queued"


class TestTheWorkerCarriesOn:
    @pytest.fixture(scope="class")
    @classmethod
    def worker(cls, idle_installation, tmp_path_factory):
        with FreezingWorker(tmp_path_factory.mktemp("worker"), idle_installation.settings) as one:
            yield one

    def test_a_job_that_keeps_dying_fails_with_the_reason(self, idle, remote, worker):
        job, _ = worker.start(remote)
        for _ in range(3):
            process = worker.frozen()
            process.kill()
            process.wait(60)
        error = idle.finished(job)["error"]
        assert "3 times" in error and "memory" in error
        assert failures(remote) == [{"job": job, "kind": "train"}]
        worker.stop_freezing()
        assert [remote.train(**QUICK)] == models(remote)

    @pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's prlimit")
    def test_running_out_of_memory_fails_one_job(self, idle, remote, worker):
        job, process = worker.start(remote)
        worker.stop_freezing()
        room = process.memory_info().vms + 2**26
        process.rlimit(resource.RLIMIT_AS, (room, room))
        process.resume()
        assert "ran out of memory" in idle.finished(job)["error"]
        assert failures(remote) == [{"job": job, "kind": "train"}]
        assert [remote.train(**QUICK)] == models(remote)

    def test_cancelling_ends_the_process_and_publishes_nothing(self, idle, remote, worker):
        job, process = worker.start(remote)
        worker.stop_freezing()
        for _ in range(2):
            assert answer(idle.http.delete(f"/v1/jobs/{job}"))["status"] == "cancelled"
        until(lambda: not process.is_running())
        done = remote.run("models", **QUICK)
        assert models(remote) == [done["result"]]
        refusal(idle.http.delete(f"/v1/jobs/{done['id']}"), 409)

    def test_an_erasure_does_not_wait_for_a_long_job(self, idle, remote, worker, person):
        job, process = worker.start(remote)
        worker.stop_freezing()
        remote.run("erasures", node=person)
        process.resume()
        assert [idle.finished(job)["result"]] == models(remote)
        assert person not in {row["node"] for row in remote.rows("models/live/embeddings")}


def test_the_sweep_takes_only_old_orphans(idle, remote, stepper):
    backends = stepper.backends
    with backends.db.read() as session:
        graph = find_graph(session, remote.name)
    orphan = new_path(backends, graph, "model")
    for path in orphan, f"another-installation/{graph.id}/model-0-0-0":
        backends.storage.write(path, [("z.npy", b"z")])

    def stored():
        return {
            path: data for path, data in stored_objects(idle.settings).items() if graph.id in path
        }

    before = stored()
    assert len({path.rpartition("/")[0] for path in before}) == 4
    sweep(backends)
    assert stored() == before
    sweep(backends, grace=0)
    assert stored() == {path: data for path, data in before.items() if orphan not in path}
    with pytest.raises(Corrupt, match="missing"):
        backends.storage.read(orphan)
