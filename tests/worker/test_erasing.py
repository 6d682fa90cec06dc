"""An erasure finishes whatever happens meanwhile, and so does the work that it overlaps."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from sqlalchemy import update

from evenlink_app.jobs.attempt import Attempt
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.leases import LeaseRecord
from evenlink_app.tables.models import ModelRecord
from evenlink_worker import claims
from tests.support.erasure import RARE, SECRET, holding, with_secret
from tests.support.service import answer

QUICK = {"method": "debayes", "dimensions": 2}


@pytest.fixture
def remote(idle, stepper, people, person):
    remote, _ = with_secret(idle, people, person)
    stepper.result(remote, "models", **QUICK)
    return remote


def traces(idle):
    return holding(idle.settings, idle.folder)


def actions(remote):
    return [event["action"] for event in answer(remote.get("events"))["items"]]


@pytest.mark.parametrize("meanwhile", ["a model is deleted", "attributes", "edges"])
def test_it_outlasts_the_files_that_it_meant_to_rewrite(idle, stepper, remote, person, meanwhile):
    other = stepper.result(remote, "models", **QUICK)
    job = remote.start("erasures", node=SECRET)
    act = {
        "a model is deleted": lambda: answer(remote.delete(f"models/{other}"), 204),
        "attributes": lambda: answer(
            remote.upload("attributes", [("id", "group"), (person, "a")], confirm=True)
        ),
        "edges": lambda: answer(remote.upload("edges", [("source", "target"), (person, "b")])),
    }
    stepper.finish(erasures=True, at="rewriting", do=act[meanwhile])
    assert idle.job(job)["status"] == "succeeded"
    assert traces(idle) == []


def test_a_later_erasure_waits_for_the_pass_and_does_not_restart_it(idle, stepper, remote, person):
    first = remote.start("erasures", node=person)
    later = []

    def ask_again():
        later.append(remote.start("erasures", node=SECRET))
        assert stepper.claim(erasures=True) is None

    stepper.finish(erasures=True, at="rewriting", do=ask_again)
    assert [idle.job(job)["status"] for job in (first, *later)] == ["succeeded", "queued"]
    stepper.finish(erasures=True)
    assert idle.job(later[0])["receipt"]["removed"]["models"]
    assert traces(idle) == []


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("models", QUICK),
        ("models", {"method": "hybrid"}),
        ("exports", {"k": 200}),
        ("audits", {"splits": 1, "systems": ["model"]}),
    ],
)
def test_a_job_finishes_without_what_was_erased_while_it_ran(
    idle, stepper, remote, monkeypatch, route, body
):
    store = Attempt.store

    def erase_then_store(*arguments):
        stepper.result(remote, "erasures", node=SECRET)
        assert traces(idle) == []
        return store(*arguments)

    monkeypatch.setattr(Attempt, "store", erase_then_store)
    made = stepper.result(remote, route, **body)
    assert "erased" in actions(remote) and traces(idle) == []
    shown = remote.get(f"{route}/{made}")
    assert shown.is_success and shown.text and RARE not in shown.text


def test_it_waits_for_files_that_are_being_written(idle, stepper, remote):
    export = remote.start("exports", k=200)
    waiting = Event()
    passes = []
    with ThreadPoolExecutor(1) as pool:

        def erase():
            remote.start("erasures", node=SECRET)
            moment = {"at": "being written", "do": waiting.set}
            passes.append(pool.submit(stepper.finish, erasures=True, **moment))
            assert waiting.wait(60)

        stepper.finish(at="making lists", do=erase)
        passes[0].result()
    receipt = answer(remote.get("jobs"))["items"][0]["receipt"]
    assert receipt["removed"]["exports"] == [idle.job(export)["result"]]
    assert traces(idle) == []


def test_a_writer_that_outstays_its_lease_publishes_nothing(idle, stepper, remote):
    remote.start("exports", k=200)

    def stall():
        remote.start("erasures", node=SECRET)
        erasure = stepper.claim(erasures=True)
        with stepper.backends.db.write() as session:
            session.execute(update(LeaseRecord).values(held_until=0))
        assert stepper.run(erasure).kind == "done"

    assert stepper.run(stepper.claim(), at="making lists", do=stall).kind == "postponed"
    assert answer(remote.get("exports"))["items"] == [] and traces(idle) == []


def test_lifting_it_does_not_let_a_running_job_store_the_old_data(idle, stepper, remote):
    job = remote.start("models", **QUICK)

    def erase_and_lift():
        stepper.result(remote, "erasures", node=SECRET)
        answer(remote.delete("erasures", node=SECRET), 204)

    stepper.finish(at="storing", do=erase_and_lift)
    assert idle.job(job)["status"] == "queued" and traces(idle) == []


def test_it_is_never_given_up(idle, stepper, remote):
    job = remote.start("erasures", node=SECRET)
    for mishap in [claims.report_death, claims.fail] * 3:
        mishap(stepper.backends, stepper.claim(erasures=True), "it broke")
        assert idle.job(job)["stage"] == "waiting to start again: it broke"
        with stepper.backends.db.write() as session:
            session.execute(update(JobRecord).values(not_before=0))
    stepper.finish(erasures=True)
    assert idle.job(job)["status"] == "succeeded" and traces(idle) == []
    assert actions(remote).count("erasure_stalled") == 1


def test_a_damaged_model_holds_it_up_until_that_is_deleted(idle, stepper, remote):
    damaged = stepper.result(remote, "models", **QUICK)
    stepper.result(remote, "exports", k=200)
    with stepper.backends.db.read() as session:
        path = session.get(ModelRecord, damaged).path
    stepper.backends.storage.objects.put(f"{path}/manifest.json", b"damaged")
    remote.start("erasures", node=SECRET)
    lease = stepper.claim(erasures=True)
    assert "corrupt" in stepper.run(lease).text
    bundles = {
        str(name).split("/")[-2] for name in traces(idle) if stepper.backends.root in str(name)
    }
    assert bundles == {path.split("/")[-1]}
    answer(remote.delete(f"models/{damaged}"), 204)
    assert stepper.run(lease).kind == "done" and traces(idle) == []


SHARES = {"group": {"a": 0.4, RARE: 0.1}}
BY_SHARES = QUICK | {"targets": {"exposure_ratio": 0.5, "shares": SHARES}}


def test_an_emptied_group_leaves_every_setting_that_names_it(idle, stepper, remote):
    gated = BY_SHARES | {"gate": {"shares": SHARES, "min_auc": 0.1}}
    model = stepper.result(remote, "models", **gated)
    stepper.result(remote, "audits", model=model, shares=SHARES, splits=1, systems=["model"])
    answer(remote.put("schedule", every_seconds=9999, model=gated))
    answer(remote.put("monitor", shares=SHARES))
    waiting = remote.start("models", **BY_SHARES)

    erasure = remote.start("erasures", node=SECRET)
    stepper.finish()
    assert idle.job(waiting)["status"] == "succeeded"
    stepper.finish(erasures=True)
    assert idle.job(erasure)["status"] == "succeeded"
    assert traces(idle) == []
    kept = [
        answer(remote.get(f"models/{model}"))["params"]["targets"],
        answer(remote.get("schedule"))["model"]["gate"],
        answer(remote.get("monitor")),
    ]
    assert [each["shares"] for each in kept] == [{"group": {"a": 0.4}}] * 3


def test_a_training_that_outlasts_an_erasure_keeps_no_emptied_group(idle, stepper, remote):
    job = remote.start("models", **BY_SHARES)
    stepper.finish(at="priors", do=lambda: stepper.result(remote, "erasures", node=SECRET))
    assert idle.job(job)["status"] == "succeeded"
    assert traces(idle) == []


def test_a_group_that_only_an_older_model_still_has_is_erased(idle, stepper, remote, people):
    model = stepper.result(remote, "models", **BY_SHARES)
    stepper.result(remote, "audits", model=model, shares=SHARES, splits=1, systems=["model"])
    refused = remote.start("models", **BY_SHARES)
    groups = {node: "ab"[i % 2] for i, node in enumerate([*people.sides[0].ids.names, SECRET])}
    answer(remote.upload("attributes", [("id", "group"), *groups.items()]))
    lease = stepper.claim()
    claims.fail(stepper.backends, lease, stepper.run(lease).text)
    assert RARE in idle.job(refused)["error"]

    stepper.result(remote, "erasures", node=SECRET)
    assert traces(idle) == []


def test_receipts_stay_and_are_found_by_their_reference(idle, stepper, remote, person):
    first = remote.start("erasures", node=SECRET, reference="DSR 2027/14")
    second = remote.start("erasures", node=person)
    assert answer(remote.get("erasures"))["items"] == []
    stepper.finish(erasures=True)
    answer(remote.delete("erasures", node=SECRET), 204)

    receipts = answer(remote.get("erasures"))["items"]
    assert [each["reference"] for each in receipts] == [second, "DSR 2027/14"]
    assert receipts[1] == idle.job(first)["receipt"] and receipts[1]["removed"]["edges"] == 2
    assert answer(remote.get("erasures", reference="DSR 2027/14"))["items"] == receipts[1:]
    naming = remote.post("erasures", node=SECRET, reference=f"about {SECRET}")
    assert answer(naming, 422)["field"] == "reference"
