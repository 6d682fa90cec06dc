"""All that a release stored opens whole, and the work that it left waiting gets done."""

import time

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook

import evenlink
from tests.support.service import Command, Remote, Service, answer, as_csv, until
from tests.support.webhooks import ALLOWED, receiver
from tests.upgrade import shop
from tests.upgrade.answers import ADMIN_KEY, ask, differences
from tests.upgrade.intended import follow_the_policy, leave_out_intended, withdraw_deleted_graphs
from tests.upgrade.releases import (
    FIRST,
    SECOND,
    is_in_files,
    left_by,
    old_database,
    stored_by,
    unpack,
)
from tests.upgrade.saved_models import lists_of

DEFAULT_METHOD = {FIRST: "debayes", SECOND: "hybrid"}


@pytest.fixture
def left(release, kind, tmp_path):
    with left_by(release, kind, tmp_path) as installation:
        yield installation


def serve(folder, settings):
    """Today's service, without a worker."""
    service = Service(folder, "--no-worker", **settings)
    service.http = service.client(ADMIN_KEY)
    return service


@pytest.fixture
def upgraded(left, tmp_path):
    settings, recorded = left
    with serve(tmp_path, settings) as service:
        yield service, recorded


@stored_by(FIRST, SECOND)
def test_every_answer_is_as_it_was(upgraded, release):
    service, recorded = upgraded
    graphs = answer(service.http.get("/v1/graphs"))["items"]
    bipartite = {graph["name"] for graph in graphs if graph["kind"] == "bipartite"}
    models = service.http.get("/v1/graphs/shop/models").json().get("items", [])
    with_shares = {m["id"] for m in models if (m["params"].get("targets") or {}).get("shares")}
    changed = []
    for each in recorded["answers"]:
        question, then = each["question"], each["answer"]
        now = ask(service, *question)
        if release == FIRST and then["content"] and now["content"]:
            leave_out_intended(question, then["content"], now["content"], bipartite)
        if release == SECOND and isinstance(then["content"], dict):
            follow_the_policy(question, then["content"], now["content"], with_shares)
        if question[1] == "/v1/keys":
            withdraw_deleted_graphs(then["content"], graphs)
        changed += [f"{question[:4]} {difference}" for difference in differences(then, now)]
    assert len(recorded["answers"]) > 400
    assert not changed, "\n".join(changed[:30])


@stored_by(FIRST, SECOND)
def test_an_old_receipt_has_its_jobs_id_for_a_reference(upgraded):
    service, recorded = upgraded
    remote = Remote(service, next(iter(recorded["graphs"])))
    (receipt,) = answer(remote.get("erasures"))["items"]
    job = service.job(receipt["reference"])
    assert (job["receipt"], job["finished_at"]) == (receipt, receipt["finished_at"])


@stored_by(FIRST)
def test_an_audit_under_the_first_rules_says_so_and_gives_its_limits(upgraded):
    service, recorded = upgraded
    remote = Remote(service, next(iter(recorded["graphs"])))
    id = answer(remote.get("audits"))["items"][1]["id"]
    audit = answer(remote.get(f"audits/{id}"))
    assert audit["rules"] == 1
    assert audit["systems"]["lists"]["attributes"]["gender"]["limits"] == {"impact_ratio": 0.8}
    assert "Places were not weighted by rank" in remote.get(f"audits/{id}/report").text


@pytest.mark.slow
@stored_by(FIRST, SECOND)
def test_waiting_work_is_done(upgraded, release, tmp_path):
    service, recorded = upgraded
    remotes = [Remote(service, name) for name in recorded["graphs"]]
    edges = [remote.edges() for remote in remotes]
    graphs = [
        Remote(service, each["name"]) for each in answer(service.http.get("/v1/graphs"))["items"]
    ]
    jobs = [job for remote in graphs for job in answer(remote.get("jobs"))["items"]]
    waiting = [job for job in jobs if not job["finished_at"]]
    kinds = {"train", "audit", "export", "erase", "compact"} | (
        {"monitor"} if release != FIRST else set()
    )
    assert {job["kind"] for job in waiting} == kinds
    assert {job["status"] for job in waiting} == {"queued", "running"}
    assert is_in_files(b"erased-after", service.settings)

    with Command(tmp_path / "worker", "worker", **service.settings):
        ended = [service.finished(job["id"]) for job in waiting]
        assert [(job["kind"], job["error"]) for job in ended if job["status"] != "succeeded"] == []
        for remote, before in zip(remotes, edges, strict=True):
            assert remote.edges() == before
            check_waiting_trainings(remote, ended, DEFAULT_METHOD[release])
            check_schedule(remote)
            twins = recorded["graphs"][remote.name]["twins"]
            check_twins(remote, twins)
            check_rollbacks(remote, twins[0])
            check_erasures_hold(remote)
            remote.run("models", promote=True)
            assert len(remote.top("newcomer")) == 10
    assert not is_in_files(b"erased-", service.settings)


@pytest.mark.slow
@stored_by(SECOND)
def test_a_monitor_goes_on(left, tmp_path):
    settings, recorded = left
    (secret,) = (
        each["answer"]["content"]["webhook_secret"]
        for each in recorded["answers"]
        if each["question"][1].endswith("/monitor")
    )
    with receiver() as hooks:
        send_alerts_to(hooks.url, settings)
        with serve(tmp_path, settings | ALLOWED) as service:
            remote = Remote(service, "shop")
            rows = [row for row in shop.impressions("a", shop.START) if "erased" not in row["node"]]
            assert answer(remote.post("impressions", rows=rows))["stored"] == 0
            with Command(tmp_path / "worker", "worker", **service.settings):
                _, headers, body = until(lambda: hooks.received, 180)[0]
                until(lambda: len(answer(remote.get("monitor/windows"))["items"]) > 1, 180)
            assert Webhook(secret).verify(body, headers)["type"] == "gate.failed"
            # The alarm was open, so a window that finds the disparity again is no news.
            types = [alert["type"] for alert in answer(remote.get("alerts"))["items"]]
            assert (
                types.count("verdict.changed") == 1 and answer(remote.get("monitor"))["disparity"]
            )


def test_saved_models_give_the_same_lists(tmp_path):
    recorded = unpack(SECOND, "saved", tmp_path)
    now = {name: lists_of(evenlink.load(tmp_path / name)) for name in recorded}
    assert len(recorded) == 4
    assert list(differences(recorded, now)) == []


def send_alerts_to(url, settings):
    """Moves the stored webhook to this receiver, and makes the stored alerts recent."""
    monitors = sa.table("monitors", sa.column("webhook", sa.JSON))
    with old_database(settings).begin() as connection:
        webhook = connection.scalar(sa.select(monitors))
        connection.execute(monitors.update().values(webhook=webhook | {"url": url}))
        connection.execute(sa.text("UPDATE alerts SET at = :now"), {"now": time.time()})


def check_waiting_trainings(remote, ended, default):
    """A request that named no method gets the one that was the default when it was accepted."""
    made = [job["result"] for job in ended if (job["graph"], job["kind"]) == (remote.name, "train")]
    methods = {answer(remote.get(f"models/{model}"))["method"] for model in made}
    assert methods == {default, "fair_sc"}


def check_schedule(remote):
    def scheduled():
        return [model for model in answer(remote.get("models"))["items"] if model["scheduled"]]

    model = until(scheduled, 120)[0]
    assert (model["method"], model["gate"]["passed"], model["live"]) == ("debayes", True, False)


def check_twins(remote, twins):
    """One took the default attributes and one named them. A refit uses none that came later."""
    audits = [remote.run("audits", model=id, systems=["model"], splits=1)["result"] for id in twins]
    first, second = (answer(remote.get(f"audits/{id}"))["systems"] for id in audits)
    assert first == second


def check_rollbacks(remote, first_model):
    assert answer(remote.post("rollback"))["blend"] == 0.25
    assert answer(remote.post("rollback"))["model"] == first_model


def check_erasures_hold(remote):
    rows = [("source", "target"), *remote.edges(), ("erased-before", "x"), ("erased-after", "x")]
    again = answer(remote.call("PUT", "edges", files={"file": as_csv(rows)}))
    assert again["upload"]["erased"] == 2
