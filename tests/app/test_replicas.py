"""Several APIs on one set of back ends."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Event

import pytest
from sqlalchemy import func, select

from evenlink_app.replica import Replica
from evenlink_app.serving.choosing import choose
from evenlink_app.tables.base import InstallationRecord
from tests.support.service import Remote, Service, answer, backends_of, until


def test_replicas_that_start_together_migrate_once(tmp_path, installation):
    settings = installation | {"EVENLINK_ADMIN_KEY": ""}
    with ExitStack() as running:
        apis = [Service(tmp_path / name, "--no-worker", wait=False, **settings) for name in "abc"]
        for api in [running.enter_context(api) for api in apis]:
            api.wait_until_ready()
        assert sum(api.log.read_text().count("evl_") for api in apis) == 1
    with backends_of(installation) as backends, backends.db.read() as session:
        assert session.scalar(select(func.count(InstallationRecord.id))) == 1


def test_no_request_sees_half_of_a_promotion(trained, replica, person):
    there = Remote(replica, trained.name)
    choices = [
        {"model": trained.train(seed=1), "prior": "biased"},
        {"model": trained.train(seed=2), "prior": "oblivious"},
    ]
    lists = {tuple(choice.values()): trained.top(person, **choice) for choice in choices}
    answer(trained.put("live", **choices[0]))

    done = Event()
    last_seen = {}

    def read(reader, remote):
        while not done.is_set():
            found = answer(remote.get("recommendations", node=person))
            last_seen[reader] = found["model"]
            listed = [item["node"] for item in found["items"]]
            assert listed == lists[found["model"], found["prior"]]

    def all_see(choice):
        for ended in filter(Future.done, readers):
            ended.result()
        return list(last_seen.values()) == [choice["model"]] * len(readers)

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read, *each) for each in enumerate([trained, there] * 2)]
        try:
            # Every reader reads across every promotion.
            for choice in choices * 4:
                answer(trained.put("live", **choice))
                until(partial(all_see, choice))
        finally:
            done.set()
    for reader in readers:
        reader.result()
    until(lambda: there.top(person) == lists[tuple(choices[1].values())])


def test_a_promotion_while_a_model_loads_does_not_lend_it_settings(service, trained):
    first, second = answer(trained.get("live"))["model"], trained.train(seed=1)

    class Overtaken(Replica):
        @contextmanager
        def current(self, name):
            with super().current(name) as served:
                answer(trained.put("live", model=second, prior="biased"))
                yield served

    with backends_of(service.settings) as backends:
        chosen = choose(Overtaken(backends), trained.name, "live")
    assert (chosen.model, chosen.live.scoring.prior_name) == (first, "oblivious")


def test_a_reported_success_is_seen_by_the_next_request(trained, replica, person):
    there = Remote(replica, trained.name)
    there.top(person)
    model = replica.finished(trained.start("models", seed=1, promote=True))["result"]
    assert answer(there.get("recommendations", node=person))["model"] == model


@pytest.mark.parametrize("kind", ["audits", "exports"])
def test_a_job_takes_the_model_that_is_live_when_it_is_asked_for(trained, replica, person, kind):
    there = Remote(replica, trained.name)
    model = trained.train(seed=1)
    there.top(person)
    answer(trained.put("live", model=model))
    replica.finished(there.start(kind))
    assert [each["model"] for each in answer(there.get(kind))["items"]] == [model]


def test_a_key_works_everywhere_at_once_until_it_is_revoked(service, replica):
    key = answer(service.http.post("/v1/keys", json={"scopes": ["read"]}), 201)
    here, there = service.client(key["key"]), replica.client(key["key"])
    assert here.get("/v1/graphs").is_success and there.get("/v1/graphs").is_success
    answer(service.http.delete(f"/v1/keys/{key['id']}"), 204)
    assert here.get("/v1/graphs").status_code == 401
    until(lambda: there.get("/v1/graphs").status_code == 401)


def test_concurrent_writers_lose_nothing(trained, replica, person):
    remotes, before = (trained, Remote(replica, trained.name)), trained.edges()
    added = [(f"new-{number}", person) for number in range(60)]

    def add(number):
        answer(remotes[number % 2].post("edges", add=[added[number], added[0]]))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(len(added))))
    for remote in remotes:
        assert remote.edges() == before | set(added)
        assert answer(remote.get())["edges"] == len(before) + len(added)
    assert remotes[0].top("new-7", k=100) == remotes[1].top("new-7", k=100)


def test_a_deleted_graph_leaves_every_replica(trained, replica, person):
    there = Remote(replica, trained.name)
    there.top(person)
    answer(trained.delete(), 204)
    until(lambda: there.get("recommendations", node=person).status_code == 404)


def test_an_idle_graph_leaves_memory_and_comes_back(service, trained):
    with backends_of(service.settings) as backends:
        replica = Replica(backends)
        model = choose(replica, trained.name, "live").model
        replica.follow()
        (cached,) = replica.graphs()
        cached.used_at -= backends.settings.idle_graph_seconds + 1
        replica.follow()
        assert replica.sizes() == {"graphs": 0, "models": 0}
        assert choose(replica, trained.name, "live").model == model


def test_a_training_takes_the_memory_only_of_a_graph_without_traffic(service, people, person):
    def is_kept(remote):
        with backends_of(service.settings) as backends:
            replica = Replica(backends)
            with replica.current(remote.name) as cached:
                cached.served()
            replica.drop_unless_in_use(remote.name)
            return bool(replica.graphs())

    changed, served = service.load(people), service.load(people)
    assert not is_kept(changed)
    answer(changed.post("edges", add=[[person, "new"]]))
    served.train()
    assert is_kept(changed) and is_kept(served)
