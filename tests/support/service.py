"""Run the real command on loopback, and call it."""

import csv
import io
import json
import os
import secrets
import socket
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import httpx
import psutil

from evenlink_app.backends import Backends
from evenlink_app.settings import Settings
from tests.support.forking import Forked
from tests.support.graphs import named_edges

ADMIN_KEY = secrets.token_urlsafe(24)
COMMAND = Path(sys.executable).with_name("evenlink")


def free_port():
    """Below the ephemeral range, where a connection could take it before the server does."""
    while True:
        port = 10_100 + secrets.randbelow(1900)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def until(condition, seconds=60):
    """The first true result. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, psutil.NoSuchProcess):
            if result := condition():
                return result
        time.sleep(0.03)
    raise AssertionError("the condition never held")


def answer(response, status=200):
    assert response.status_code == status, response.text[:500]
    return response.json() if response.content else None


def refusal(response, status):
    """The problem's detail."""
    problem = answer(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert problem["status"] == status
    return problem["detail"]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def environment(folder, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("EVENLINK_", "AWS_"))}
    own = {"EVENLINK_DATA_DIR": str(folder / "data"), "EVENLINK_ADMIN_KEY": ADMIN_KEY}
    return inherited | own | settings


@contextmanager
def backends_of(settings):
    """An installation's database and store, to look at or to harm."""
    with mock.patch.dict(os.environ, settings):
        backends = Backends(Settings())
    try:
        yield backends
    finally:
        backends.db.engine.dispose()


class Command:
    """A running `evenlink`. `hook` is a `sitecustomize.py` for its jobs' fork server to run."""

    may_fork = False
    """Whether it may be forked from a warm process, unless `fresh` or a setting rules that out."""

    def __init__(self, folder, *arguments, program=COMMAND, fresh=False, hook=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "log"
        self.settings = settings
        self.log.touch()
        for name in "app", "worker":
            (folder / f"{name}.py").write_text("raise SystemExit('the user has one too')")
        variables = environment(folder, **settings)
        is_plain = program == COMMAND and "--processes" not in arguments
        is_plain &= all(name.startswith(("EVENLINK_", "AWS_", "NO_PROXY")) for name in settings)
        if self.may_fork and is_plain and not fresh:
            self.process = Forked(arguments, folder, variables, self.log, hook)
            return
        if hook:
            variables["PYTHONPATH"] = str(hook.parent)
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                [program, *arguments], cwd=folder, env=variables, stdout=log, stderr=log
            )

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def job_processes(self):
        """Jobs are the only grandchildren."""
        return [job for child in self.process.children() for job in child.children()]

    def job_process(self):
        return next(iter(self.job_processes()), None)

    def kill(self):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Service(Command):
    def __init__(self, folder, *arguments, command="serve", wait=True, port=None, **settings):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(folder, command, "--port", str(self.port), *arguments, **settings)
        self.http = self.client(ADMIN_KEY)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.http.get("/readyz", timeout=2).is_success

        try:
            until(ready, 180)
        except AssertionError:
            self.kill()
            raise

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def key(self, *scopes, **more):
        made = answer(self.http.post("/v1/keys", json={"scopes": scopes, **more}), 201)
        return self.client(made["key"])

    def post_graph(self, content, kind="unipartite", filename="edges.csv", **form):
        form = {"name": f"g{secrets.token_hex(5)}", "kind": kind} | form
        return self.http.post("/v1/graphs", data=form, files={"file": (filename, content)})

    def upload(self, edges, groups=None, kind="unipartite"):
        """From id pairs, and `{node: label}` for the attribute `group`."""
        made = answer(self.post_graph(as_csv([("source", "target"), *edges]), kind), 201)
        remote = Remote(self, made["name"])
        if groups:
            answer(remote.upload("attributes", [("id", "group"), *groups.items()]))
        return remote

    def load(self, graph):
        remote = self.upload(named_edges(graph), kind=graph.kind)
        for side, name in zip(graph.sides, graph.side_names, strict=True):
            if side.attributes:
                labels = [map(a.label, range(len(side))) for a in side.attributes.values()]
                rows = [("id", *side.attributes), *zip(side.ids.names, *labels, strict=True)]
                answer(remote.upload("attributes", rows, **({"side": name} if name else {})))
        return remote

    def job(self, id, wait=0):
        return answer(self.http.get(f"/v1/jobs/{id}", params={"wait": wait}))

    def finished(self, id):
        return until(lambda: (job := self.job(id, 5))["finished_at"] and job, 180)


class Remote:
    """A graph on a service, called with the admin key or with `http`."""

    def __init__(self, service, name, http=None):
        self.service = service
        self.name = name
        self.http = http or service.http

    def using(self, http):
        return Remote(self.service, self.name, http)

    def call(self, method, route, **request):
        return self.http.request(method, f"/v1/graphs/{self.name}/{route}".rstrip("/"), **request)

    def get(self, route="", **query):
        return self.call("GET", route, params=query)

    def delete(self, route="", **query):
        return self.call("DELETE", route, params=query)

    def post(self, route, **body):
        return self.call("POST", route, json=body)

    def put(self, route, **body):
        return self.call("PUT", route, json=body)

    def upload(self, route, rows, headers=None, **form):
        return self.call("PUT", route, data=form, files={"file": as_csv(rows)}, headers=headers)

    def rows(self, route, **query):
        response = self.get(route, **query)
        assert response.status_code == 200, response.text
        return [json.loads(line) for line in response.content.splitlines()]

    def edges(self):
        return {(row["source"], row["target"]) for row in self.rows("edges")}

    def start(self, route, **body):
        return answer(self.post(route, **body), 202)["id"]

    def run(self, route, **body):
        """The job, which must succeed."""
        job = self.service.finished(self.start(route, **body))
        assert job["status"] == "succeeded", job
        return job

    def train(self, method="debayes", **options):
        return self.run("models", method=method, **options)["result"]

    def top(self, node, **options):
        found = answer(self.get("recommendations", node=node, **options))
        return [item["node"] for item in found["items"]]
