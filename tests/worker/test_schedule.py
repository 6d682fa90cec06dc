from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from evenlink_app.schedules.upkeep import start_trainings
from evenlink_app.tables.graphs import GraphRecord
from tests.support.service import answer, backends_of, refusal, until


def make_due(service, remote):
    """Bring the schedule's time, and have eight workers notice at once. Gives the new jobs."""
    before = {job["id"] for job in answer(remote.get("jobs"))["items"]}
    with backends_of(service.settings) as backends:
        with backends.db.write() as session:
            session.execute(update(GraphRecord).filter_by(name=remote.name).values(schedule_due=1))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(start_trainings, [backends] * 8))
    until(lambda: answer(remote.get("schedule"))["due_at"] > "2000")
    jobs = [job["id"] for job in answer(remote.get("jobs"))["items"] if job["id"] not in before]
    return [service.finished(job)["result"] for job in jobs]


def test_it_fires_once_only_after_a_change_and_keeps_a_few(service, trained, person):
    by_hand = answer(trained.get())["live_model"]
    answer(trained.put("schedule", every_seconds=10**7, model={"promote": True}, keep=1))
    assert make_due(service, trained) == []
    made = []
    for number in range(3):
        answer(trained.post("edges", add=[[f"new-{number}", person]]))
        made += make_due(service, trained)
        assert len(made) == number + 1 and make_due(service, trained) == []
    assert answer(trained.get("recommendations", node="new-2"))["source"] == "model"
    assert [m["id"] for m in answer(trained.get("models"))["items"]] == [made[2], made[1], by_hand]
    answer(trained.delete("schedule"), 204)
    refusal(trained.get("schedule"), 404)


@pytest.mark.slow
def test_it_spares_a_model_that_is_in_an_experiment(service, trained, person):
    answer(trained.put("schedule", every_seconds=10**7, model={"method": "cne"}, keep=1))
    answer(trained.post("edges", add=[["first", person]]))
    (tested,) = make_due(service, trained)
    answer(trained.post("experiments", arms=[{"name": "a"}, {"name": "b", "model": tested}]), 201)
    answer(trained.post("edges", add=[["second", person]]))
    assert make_due(service, trained)
    answer(trained.get(f"models/{tested}"))
    answer(trained.delete("schedule"), 204)


def test_the_worker_fires_it_unaided(trained, person):
    answer(trained.put("schedule", every_seconds=1, model={"method": "cne"}))
    answer(trained.post("edges", add=[["new", person]]))
    until(lambda: answer(trained.get("models"))["items"][0]["scheduled"])
    answer(trained.delete("schedule"), 204)


def test_it_ends_when_its_key_is_revoked(idle, stepper, people):
    remote = idle.load(people)
    key = answer(idle.http.post("/v1/keys", json={"scopes": ["write"]}), 201)
    answer(remote.using(idle.client(key["key"])).put("schedule", every_seconds=10**7, model={}))
    answer(idle.http.delete(f"/v1/keys/{key['id']}"), 204)
    with stepper.backends.db.write() as session:
        session.execute(update(GraphRecord).values(schedule_due=1))
    start_trainings(stepper.backends)
    refusal(remote.get("schedule"), 404)
    assert answer(remote.get("jobs"))["items"] == []
    assert answer(remote.get("events"))["items"][0]["details"] == {"cause": "its key was revoked"}


@pytest.mark.parametrize(("asked", "promoted"), [({}, True), ({"promote": False}, False)])
def test_what_passes_its_gate_goes_live(service, trained, person, asked, promoted):
    model = {"method": "debayes", "dimensions": 2, "gate": {"min_auc": 0.1}} | asked
    answer(trained.put("schedule", every_seconds=10**7, model=model))
    answer(trained.post("edges", add=[["new", person]]))
    (made,) = make_due(service, trained)
    assert (answer(trained.get())["live_model"] == made) == promoted
