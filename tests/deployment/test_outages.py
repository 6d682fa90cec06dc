"""Each server goes away and comes back."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.service import Remote, Service, answer, as_csv, refusal, until
from tests.support.stack import Stack, bucket_of, server_programs, stored_objects
from tests.surfaces.test_service import GRAPH, PEOPLE, TILTED, traffic, with_shelves

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def stack():
    with Stack() as running:
        yield running


@pytest.fixture(scope="module")
def api(stack, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("api"), **stack.fresh_settings()) as running:
        yield running


@pytest.fixture
def remote(api, people):
    remote = api.load(people)
    remote.train()
    return remote


def test_without_redis_everything_works(stack, api, remote, person):
    stack.stop("redis")
    assert answer(api.http.get("/readyz"))["queue"] == "away"
    model = remote.train(seed=1, promote=True)
    assert answer(remote.get("recommendations", node=person))["model"] == model
    stack.start("redis")
    until(lambda: answer(api.http.get("/readyz"))["queue"] == "ok")


def test_without_the_database_lists_go_on_and_a_job_survives(stack, api, remote, person):
    before, job = remote.top(person), remote.start("models", seed=1)
    stack.stop("postgres")
    assert "database" in refusal(api.http.get("/readyz"), 503)
    assert "database" in refusal(remote.post("edges", add=[[person, before[0]]]), 503)
    assert remote.top(person) == before
    assert "evenlink_database_up 0" in api.http.get("/metrics").text
    stack.start("postgres")
    until(lambda: api.http.get("/readyz").is_success)
    assert api.finished(job)["status"] == "succeeded"
    assert len(answer(remote.get("models"))["items"]) == 2
    assert remote.top(person) == before


def test_a_frozen_database_stalls_no_list_and_no_probe(stack, api, remote, person):
    before = remote.top(person)
    with ThreadPoolExecutor(60) as pool, stack.frozen("postgres"):
        # More than the service has threads for.
        waiting = [pool.submit(remote.get, "models") for _ in range(50)]
        waiting += [pool.submit(remote.post, "edges", add=[[person, "x"]]) for _ in range(5)]
        assert "database" in refusal(api.http.get("/readyz"), 503)
        assert remote.top(person) == before
        answer(remote.post("recommendations", nodes=[person] * 1000, exclude=["x" * 99] * 1000))
        answer(remote.post("scores", pairs=[[person, before[0]]]))
        answer(remote.get("similar", node=person))
        assert all("database" in refusal(each.result(), 503) for each in waiting)
        assert "evenlink_database_up 0" in api.http.get("/metrics").text
    until(lambda: api.http.get("/readyz").is_success)
    answer(remote.post("edges", add=[[person, "x"]]))


def test_surfaces_go_on_while_the_database_is_frozen_and_lose_nothing(stack, api, tmp_path):
    remote = with_shelves(api.load(GRAPH))
    answer(remote.put("surfaces/row", filter=TILTED))
    answer(remote.put("surfaces/feed", cap={"times": 1, "seconds": 3600}, live_prices=False))

    def preview(at, surface):
        return at.top(PEOPLE[0], surface=surface, preview=True)

    trained = preview(remote, "row")
    traffic(remote, 500, surface="row")
    moved = preview(remote, "row")
    assert moved != trained
    with Service(tmp_path, "--no-worker", **api.settings) as second:
        other = Remote(second, remote.name)
        until(lambda: preview(other, "row") == moved)
        with stack.frozen("postgres"):
            assert preview(remote, "row") == preview(other, "row") == moved
            traffic(remote, 300, surface="row")
            fed = remote.top(PEOPLE[0], surface="feed")
            # By the time that this fails, so have the writes of those counts.
            assert "database" in refusal(remote.post("edges", add=[["a", "b"]]), 503)
            traffic(other, 70, surface="row")
            fed += remote.top(PEOPLE[0], surface="feed")
        assert len(set(fed)) == 20
        until(lambda: api.http.get("/readyz").is_success and second.http.get("/readyz").is_success)
        for each in remote, other:
            until(lambda each=each: answer(each.get("surfaces/row"))["lists"] == 870)
        until(lambda: preview(other, "feed") == preview(remote, "feed"))
        assert not {*preview(other, "feed")} & {*fed}


def test_without_the_store_lists_go_on_and_a_job_waits(stack, api, remote, person):
    before = remote.top(person)
    stack.stop("s3")
    assert "store" in refusal(api.http.get("/readyz"), 503)
    assert "store" in refusal(api.post_graph(as_csv([(1, 2)]), name="lost"), 503)
    refusal(api.http.get("/v1/graphs/lost"), 404)
    assert remote.top(person) == before
    job = remote.start("models", seed=1)
    until(lambda: "store" in api.job(job)["stage"])
    stack.start("s3")
    assert api.finished(job)["status"] == "succeeded"
    answer(api.http.get("/readyz"))


def test_backup_and_restore(stack, api, remote, person, tmp_path):
    """As docs/operating.md has it: dump the database, and copy the bucket's files."""
    answer(remote.post("edges", add=[["late", person]]))
    old, new = api.settings, stack.fresh_settings()
    dump = subprocess.check_output(
        [server_programs() / "pg_dump", "-Fc", old["EVENLINK_DATABASE_URL"]]
    )
    restore = [server_programs() / "pg_restore", "-d", new["EVENLINK_DATABASE_URL"]]
    subprocess.run(restore, input=dump, check=True)
    for path, content in stored_objects(old).items():
        bucket_of(new).put(path, content)

    with Service(tmp_path, **new) as restored:
        again = Remote(restored, remote.name)
        assert (again.top("late"), again.edges()) == (remote.top("late"), remote.edges())
        again.train()
