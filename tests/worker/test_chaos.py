"""All kinds of work at once over three workers, while processes are killed.

`--kills 500` makes it a long run, and `--chaos-seed` another one. The seed fixes what the clients
do, but not how that interleaves with the workers.
"""

import re
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from evenlink_app.impressions.files import IMPRESSIONS
from evenlink_app.jobs.states import ACTIVE
from evenlink_app.jobs.sweep_upkeep import sweep
from evenlink_app.records.bundles import stored_bundles
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.paths import read_latest
from tests.support.chaos import SERVED_PLACES, Client, Cluster
from tests.support.erasure import everything_stored
from tests.support.service import backends_of, until

LIMITS = {"EVENLINK_JOB_LEASE_SECONDS": "5", "EVENLINK_MAX_QUEUED_JOBS": "4"}
FAIR_CAUSES = re.compile("the job died 3 times|is not among the models")


def check_erasures(client, cluster):
    """Nothing stored names a node whose erasure has been reported done."""
    done = {job["id"] for job in client.items("jobs") if job["status"] == "succeeded"}
    gone = {node.encode() for job, node in client.erasures.items() if job in done}
    for place, content in everything_stored(cluster.settings, cluster.folder):
        assert not gone.intersection(re.findall(rb"node-\d+-\d{5}", content)), place


def check_impressions(client):
    """Each place that was sent is stored once, unless it names an erased node."""

    def read():
        with client.backends.db.read() as session:
            bundles = IMPRESSIONS.stored(session, find_graph(session, client.remote.name))
        tables = (IMPRESSIONS.read(client.backends.storage, bundle) for bundle in bundles)
        return [row for table in tables for row in table.drop_columns("request").to_pylist()]

    stored = [tuple(row.values()) for row in read_latest(read) if row["rank"] > SERVED_PLACES]
    expected = [each for each in client.shown if not {*each[:2]} & {*client.erased}]
    assert sorted(stored) == sorted(expected)


def check_windows(client):
    """Each has a verdict with its audit, or says why not. No audit is left without its window."""
    windows = client.items("monitor/windows")
    for window in windows:
        assert window["verdict"] != "failed" or FAIR_CAUSES.search(window["error"]), window
    audits = {window["audit"] for window in windows} - {None}
    assert audits == set(client.listed("audits"))
    assert all(client.remote.get(f"audits/{audit}").is_success for audit in audits)


def work(client, cluster, stop):
    while not stop.is_set():
        for _ in range(50):
            client.step()
            time.sleep(0.1)
        check_erasures(client, cluster)


def check_the_end(client, cluster):
    """Gives the number of jobs of each kind and status."""
    client.stop_monitor()
    until(lambda: not any(job["status"] in ACTIVE for job in client.items("jobs")), 600)
    jobs = client.items("jobs")
    assert client.jobs <= {job["id"] for job in jobs}
    for job in jobs:
        if job["status"] != "succeeded":
            assert job["kind"] != "erase" and FAIR_CAUSES.search(job["error"]), job
    client.check_graph()
    client.check_properties(client.nodes)
    check_erasures(client, cluster)
    check_impressions(client)
    check_windows(client)
    made = {job["result"] for job in jobs if job["result"] and job["kind"] != "monitor"}
    models = client.listed("models")
    exports = client.listed("exports")
    assert {*models, *exports} == made - client.deleted
    assert all(client.remote.rows(f"models/{model}/embeddings") for model in models)
    assert all(client.remote.rows(f"exports/{export}") for export in exports)

    backends = client.backends
    sweep(backends, grace=0)
    with backends.db.read() as session:
        graph = find_graph(session, client.remote.name)
        used = {bundle.path for _, bundle in stored_bundles(session, graph)}
    assert all(dict(backends.storage.read(path)) for path in used)
    return Counter(f"{job['kind']} {job['status']}" for job in jobs)


@pytest.mark.slow
def test_nothing_is_lost_and_every_erasure_finishes(request, tmp_path, installation):
    seed = request.config.getoption("chaos_seed")
    settings = installation | LIMITS
    stop = Event()
    with closing(Cluster(tmp_path, settings)) as cluster, backends_of(settings) as backends:
        clients = [Client(cluster, backends, 2 * seed + number) for number in range(2)]
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(work, client, cluster, stop) for client in clients]
            try:
                kills = request.config.getoption("kills")
                cluster.kill(kills, seed, lambda: any(map(Future.done, running)))
            finally:
                stop.set()
        for each in running:
            each.result()
        jobs = sum((check_the_end(client, cluster) for client in clients), Counter())
    assert jobs["erase succeeded"] and jobs["train succeeded"] and jobs["monitor succeeded"]
    steps = sum((client.steps for client in clients), Counter())
    print(f"\nKills: {dict(cluster.kills)}\nSteps: {dict(steps)}\nJobs: {dict(jobs)}")
