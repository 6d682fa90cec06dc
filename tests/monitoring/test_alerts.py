"""Webhooks go only where they may, signed, until they arrive."""

import json
import ssl
import time

import httpx
import pytest
from sqlalchemy import update
from standardwebhooks import Webhook

from evenlink.errors import InvalidInput
from evenlink_app.alerts.upkeep import deliver
from evenlink_app.alerts.webhooks import allowed_url
from evenlink_app.settings import Settings
from evenlink_app.tables.monitoring import AlertRecord
from evenlink_worker import claims
from tests.support.graphs import named_edges
from tests.support.impressions import shown
from tests.support.service import Command, Service, answer, backends_of, refusal, until
from tests.support.stepper import Stepper
from tests.support.webhooks import ALLOWED, receiver

HOSTS = Settings(webhook_hosts="Hooks.example.com, ops.example.com:8443,[::1]")


@pytest.mark.parametrize(
    "url", ["https://HOOKS.example.com/a?b=c", "https://ops.example.com:8443", "http://[::1]:9/"]
)
def test_an_allowed_host(url):
    assert allowed_url(HOSTS, url).scheme == url.partition(":")[0]
    with pytest.raises(InvalidInput, match="EVENLINK_WEBHOOK_HOSTS"):
        allowed_url(Settings(webhook_hosts=""), url)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com",
        "https://a.hooks.example.com",
        "https://hooks.example.com.example.org",
        "https://hooks.example.com@example.org",
        "https://example.org#@hooks.example.com",
        "https://me:secret@hooks.example.com",
        "https://ops.example.com",
        "https://hooks.example.com:99999",
        "ftp://hooks.example.com",
        "hooks.example.com",
        "https://hooks.example.com/\r\n",
        "https://xn--/",
        "",
    ],
)
def test_any_other_is_refused(url):
    with pytest.raises(InvalidInput):
        allowed_url(HOSTS, url)


@pytest.fixture(scope="module")
def api(settings_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alerts")
    with Service(folder, "--no-worker", **settings_for(folder) | ALLOWED) as running:
        yield running


@pytest.fixture
def hook():
    with receiver() as server:
        yield server


@pytest.fixture
def backends(api, monkeypatch):
    for name, value in api.settings.items():
        monkeypatch.setenv(name, value)
    with backends_of(api.settings) as made:
        yield made


@pytest.fixture
def remote(api, people):
    names = people.sides[0].ids.names
    made = api.upload(named_edges(people), {node: "ab"[i % 2] for i, node in enumerate(names)})
    yield made
    answer(made.delete(), 204)


def fail_a_job(remote, backends):
    job = remote.start("models", method="debayes")
    stepper = Stepper(backends)
    claims.fail(backends, stepper.claim(), "as if it had run out of memory")
    return job


def deliver_now(backends):
    with backends.db.write() as session:
        session.execute(update(AlertRecord).where(AlertRecord.send_at > 0).values(send_at=1))
    deliver(backends)


def last_alert(remote):
    return answer(remote.get("alerts"))["items"][0]


def test_a_failed_job_is_retried_until_it_arrives_and_no_redirect_is_followed(
    remote, backends, hook
):
    secret = answer(remote.put("monitor", webhook=f"{hook.url}/in"))["webhook_secret"]
    job = fail_a_job(remote, backends)
    for hook.status in 500, 307:
        deliver_now(backends)
        assert last_alert(remote)["delivery"] == f"answered {hook.status}"
    hook.status = 204
    deliver_now(backends)
    deliver_now(backends)
    assert [path for path, _, _ in hook.received] == ["/in"] * 3
    alert = last_alert(remote)
    assert (alert["delivery"], alert["attempts"], alert["send_at"]) == ("delivered", 3, None)
    for _, headers, body in hook.received:
        said = Webhook(secret).verify(body, headers)
        assert (said["type"], said["graph"], said["job"]) == ("job.failed", remote.name, job)
        assert headers["webhook-id"] == alert["id"]
    metric = f'evenlink_last_alert_timestamp_seconds{{graph="{remote.name}",type="job.failed"}}'
    assert metric in remote.http.get("/metrics").text


def test_one_receivers_tls_error_costs_no_other_alert(api, remote, backends, hook, monkeypatch):
    handle = httpx.AsyncHTTPTransport.handle_async_request

    async def break_one(transport, request):
        # httpx lets this through when a record goes bad after the handshake.
        if request.url.path == "/broken":
            raise ssl.SSLError("bad record mac")
        return await handle(transport, request)

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", break_one)
    other = api.upload([("a", "b")], {"a": "x", "b": "y"})
    for graph, path in (other, "broken"), (remote, "sound"):
        answer(graph.put("monitor", webhook=f"{hook.url}/{path}"))
        fail_a_job(graph, backends)
    deliver(backends)
    assert last_alert(remote)["delivery"] == "delivered"
    assert last_alert(other)["delivery"] == "no answer: SSLError"
    answer(other.delete(), 204)


@pytest.mark.parametrize(
    "variable, value",
    [("ALL_PROXY", "socks4://me:hush@127.0.0.1:1"), ("SSL_CERT_FILE", "/nowhere.pem")],
)
def test_a_bad_variable_is_an_outcome_that_is_given_up(
    remote, backends, hook, monkeypatch, variable, value
):
    answer(remote.put("monitor", webhook=hook.url))
    fail_a_job(remote, backends)
    monkeypatch.setenv(variable, value)
    monkeypatch.setattr("evenlink_app.alerts.upkeep._GIVE_UP_SECONDS", 0)
    deliver(backends)
    delivery = last_alert(remote)["delivery"]
    assert delivery.startswith("given up") and "variables" in delivery and "hush" not in delivery


def test_a_failed_gate_is_sent(remote, backends, hook):
    answer(remote.put("monitor", webhook=hook.url))
    options = {"method": "debayes", "dimensions": 4, "gate": {"min_auc": 1}}
    model = Stepper(backends).result(remote, "models", **options)
    deliver(backends)
    ((_, _, body),) = hook.received
    assert json.loads(body).items() >= {"type": "gate.failed", "model": model}.items()


def test_nothing_goes_to_a_host_that_is_no_longer_allowed(remote, backends, hook):
    answer(remote.put("monitor", webhook=hook.url))
    fail_a_job(remote, backends)
    backends.settings.webhook_hosts = ""
    deliver(backends)
    assert "EVENLINK_WEBHOOK_HOSTS" in last_alert(remote)["delivery"] and not hook.received


def test_a_webhook_is_the_admins_and_ends_with_its_key(api, remote, backends, hook):
    key = answer(api.http.post("/v1/keys", json={"scopes": ["admin"]}), 201)
    answer(remote.using(api.client(key["key"])).put("monitor", webhook=hook.url))
    auditor = remote.using(api.key("write", "sensitive"))
    seen = answer(auditor.put("monitor", threshold=0.9))
    assert (seen["webhook"], seen["webhook_secret"]) == (None, None)
    refusal(auditor.delete("monitor"), 403)
    assert answer(remote.get("monitor"))["webhook"] == hook.url
    answer(api.http.delete(f"/v1/keys/{key['id']}"), 204)
    fail_a_job(remote, backends)
    deliver(backends)
    assert "revoked" in last_alert(remote)["delivery"] and not hook.received


@pytest.mark.slow
def test_two_workers_audit_each_window_once_and_the_alert_outlives_them(
    api, remote, hook, people, tmp_path
):
    def windows():
        return answer(remote.get("monitor/windows"))["items"]

    answer(remote.post("impressions", rows=shown(people, "r", time.time() - 60, 3, 1500)))
    hook.status = 503
    with (
        Command(tmp_path / "one", "worker", **api.settings) as one,
        Command(tmp_path / "two", "worker", **api.settings) as two,
    ):
        monitor = {"every_seconds": 1, "window_seconds": 3600, "webhook": hook.url}
        secret = answer(remote.put("monitor", **monitor))["webhook_secret"]
        until(lambda: hook.received and len(windows()) >= 5, 180)
    ends = [window["until"] for window in windows()]
    assert len(set(ends)) == len(ends)
    assert (one.log.read_text() + two.log.read_text()).count('"event":"alert"') == 1

    hook.status = 204
    with Command(tmp_path / "three", "worker", **api.settings):
        until(lambda: last_alert(remote)["delivery"] == "delivered", 180)
    assert len({headers["webhook-id"] for _, headers, _ in hook.received}) == 1
    _, headers, body = hook.received[-1]
    said = Webhook(secret).verify(body, headers)
    assert (said["type"], said["verdict"]) == ("verdict.changed", "disparity")
    about = {"verdict", "alarms", "audit", "since", "until"}
    assert set(said) == {"type", "timestamp", "graph", *about}
