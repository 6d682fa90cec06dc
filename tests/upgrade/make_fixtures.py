"""Store one of everything with a released evenlink, and record what it answers.

    python -m venv released && released/bin/pip install "git+file://$PWD@6ebd7d0"
    python -m tests.upgrade.make_fixtures released tests/upgrade/6ebd7d0

It needs the servers that `.ci/run` installs. Fixtures are made once for each release, and are
never made again to let a test pass. This file speaks the API of the latest release.
"""

import json
import random
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.service import Remote, Service, answer, environment
from tests.support.stack import Stack, server_programs
from tests.support.webhooks import ALLOWED, receiver
from tests.upgrade import shop
from tests.upgrade.answers import ADMIN_KEY, ask

SIZE = 80
SCORINGS = [{}, {"prior": "biased"}, {"prior": "parity"}, {"blend": 0.5}, {"balance": "gender"}]
METHODS = {"debayes": {"dimensions": 4}, "cne": {"dimensions": 4}, "fair_sc": {"clusters": 3}}

# No request leads to these: a compaction and a window that wait, a job whose worker died, a writer
# and an upload whose processes died, and impressions that outlast the fixtures' use.
_BEHIND_THE_API = """
import os, time
from sqlalchemy import select, update
from evenlink_app.backends import Backends
from evenlink_app.graphs.arrivals import Arrival
from evenlink_app.jobs.states import add_job
from evenlink_app.monitoring.upkeep import start_windows
from evenlink_app.records.writers import writing
from evenlink_app.settings import Settings
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import ImpressionsRecord, MonitorRecord
from evenlink_worker.leases import claim

backends = Backends(Settings(job_lease_seconds=3))
assert claim(backends, erasures=False)
with backends.db.write() as session:
    for graph in session.scalars(select(GraphRecord).where(GraphRecord.live_model != None)).all():
        add_job(session, graph, "worker", "compact", {})
    session.execute(update(MonitorRecord).values(due_at=time.time()))
    session.execute(update(ImpressionsRecord).values(expires_at=ImpressionsRecord.created_at + 3e9))
start_windows(backends)
Arrival(backends, graph.name, None)
with writing(backends, graph):
    os._exit(0)
"""


def generated_edges(kind):
    rng, prefix = random.Random(0), "p" if kind == "unipartite" else "i"
    edges = [
        (f"p{node}", f"{prefix}{(node + 4 * rng.randrange(8) + (rng.random() < 0.2)) % SIZE}")
        for node in range(SIZE)
        for _ in range(7)
    ]
    awkward = "erased-before", "erased-after", "Zoë, 007"
    return edges + [(node, f"{prefix}{other}") for node in awkward for other in (1, 5, 9, 14)]


def fill(service, kind):
    """A graph with all that needs a worker. Gives it, and the names of some of its parts."""
    remote = service.upload(generated_edges(kind), kind=kind)
    other, side = ("p", {}) if kind == "unipartite" else ("i", {"side": "item"})
    people = [(f"p{i}", "fm"[i % 2] if i % 19 else "", 18 + i * 7 % 50) for i in range(SIZE)]
    people += [("erased-before", "f", 30), ("erased-after", "m", 60), ("no-edge-yet", "f", 20)]

    answer(remote.upload("attributes", [("id", "gender"), *(row[:2] for row in people)]))
    twins = [remote.train(dimensions=4), remote.train(dimensions=4, attributes=["gender"])]
    answer(remote.upload("attributes", [("id", "gender", "age"), *people], bins='{"age": [40]}'))
    if side:
        makers = [(f"i{i}", "xy"[i % 3 > 0]) for i in range(SIZE)]
        answer(remote.upload("attributes", [("id", "maker"), *makers], **side))
    models = [
        remote.train(method, **options, **attributes)
        for method, options in METHODS.items()
        for attributes in ({}, {"attributes": ["age"], "seed": 1})
    ]
    remote.train("hybrid", dimensions=4)
    remote.train("fair_sc", clusters=2, fair=False, normalized=False)
    remote.train("fair_sc", clusters=2, attributes=["gender"], min_balance=0.8)
    remote.train(dimensions=4, gate={"min_auc": 0.5})
    remote.train(dimensions=4, gate={"min_auc": 0.999}, promote=True)
    answer(remote.delete(f"models/{remote.train(dimensions=2)}"), 204)

    held_out = [(f"p{i}", f"{other}{(i + 40) % SIZE}") for i in range(40)]
    lists = {f"p{i}": [f"{other}{(i + 2 * j) % SIZE}" for j in range(1, 6)] for i in range(SIZE)}
    audits = [
        {"splits": 1},
        {"test_edges": held_out, "systems": ["model", "random"], "attributes": ["gender+age"]},
        {"lists": lists, "k": 5},
    ]
    for audit in [*audits, {"model": models[4], "systems": ["model"]}]:
        remote.run("audits", **audit)
    remote.run("exports", k=3)
    remote.run("exports", k=2, format="csv", prior="biased", **side)
    remote.run("erasures", node="erased-before")

    answer(remote.put("live", model=models[4], blend=0.25))
    answer(remote.put("live", model=models[0], balance="maker" if side else "gender"))
    added = [("newcomer", f"{other}{i}") for i in (2, 6, 10)] + [("p3", f"{other}50")]
    answer(remote.post("edges", add=added, remove=[("Zoë, 007", f"{other}9")]))
    labels = {"newcomer": {"gender": "f", "age": 70}, "p2": {"gender": None}}
    answer(remote.call("PATCH", "attributes", json={"nodes": labels}))
    answer(remote.post("hidden", add=[f"{other}8", f"{other}12", "not-there-yet"], **side))
    answer(remote.post("hidden", remove=[f"{other}12"], **side))
    answer(remote.post("blocks", add=[("p0", remote.top("p0")[0])]))
    return remote, {"twins": twins, "audits": audits}


def leave_waiting(remote, audits):
    """With no worker running, a job of each kind, and a schedule that is due at once."""
    remote.start("models")
    remote.start("models", method="fair_sc", clusters=3, gate={"min_auc": 0.5})
    for audit in audits:
        remote.start("audits", **audit)
    remote.start("exports", k=2, exclude=["erased-after", "p1"])
    answer(remote.http.delete(f"/v1/jobs/{remote.start('models', seed=9)}"))
    remote.start("erasures", node="erased-after")
    model = {"method": "debayes", "dimensions": 4, "promote": False, "gate": {"min_auc": 0.5}}
    answer(remote.put("schedule", every_seconds=1, keep=2, model=model))


def questions(service, remotes, keys):
    def ids(path):
        return [each["id"] for each in answer(service.http.get(path, params=everything))["items"]]

    everything = {"limit": 1000}
    for path in "events", "keys", "graphs":
        yield "GET", f"/v1/{path}", everything
    for remote in remotes:
        graph = f"/v1/graphs/{remote.name}"
        other = "p" if answer(remote.get())["kind"] == "unipartite" else "i"
        pairs = [(f"p{i}", f"{other}{i * 7}") for i in range(1, 6)] + [("newcomer", f"{other}4")]
        for route in "", "/edges", "/live", "/schedule":
            yield "GET", graph + route
        for route in "hidden", "blocks", "models", "audits", "exports", "events", "jobs":
            yield "GET", f"{graph}/{route}", everything
        for node in "p0", "Zoë, 007", "newcomer", "erased-before", "erased-after":
            yield "GET", f"{graph}/recommendations", {"node": node, "k": 5}
        for key in keys:
            yield "GET", f"{graph}/recommendations", {"node": "p1", "k": 2}, None, key
            yield "GET", f"{graph}/hidden", None, None, key
        for model in ids(f"{graph}/models"):
            for route in "clusters", "assignments", "embeddings":
                yield "GET", f"{graph}/models/{model}/{route}"
            yield "GET", f"{graph}/models/{model}/embeddings", {"space": "raw"}
            yield "GET", f"{graph}/similar", {"model": model, "node": "p5", "k": 3}
            for scoring in SCORINGS:
                lists = {"model": model, "nodes": ["p0", "p7", "newcomer"], "k": 4, "balance": ""}
                yield "POST", f"{graph}/recommendations", None, lists | scoring
                if "balance" not in scoring:
                    scores = {"model": model, "pairs": pairs, "explain": True}
                    yield "POST", f"{graph}/scores", None, scores | scoring
        for audit in ids(f"{graph}/audits"):
            yield "GET", f"{graph}/audits/{audit}"
            yield "GET", f"{graph}/audits/{audit}/report"
        for export in ids(f"{graph}/exports"):
            yield "GET", f"{graph}/exports/{export}", {"format": "jsonl"}
    yield from shop.questions(ids)
    # These come last, since each adds an event.
    for node, side in ("u2", "user"), ("i1", "item"), ("i59", "item"):
        yield "GET", "/v1/graphs/shop/node", {"node": node, "side": side}
    for remote in remotes:
        for node in "p2", "Zoë, 007", "no-edge-yet", "erased-before":
            yield "GET", f"/v1/graphs/{remote.name}/node", {"node": node}


@contextmanager
def running(release, folder, settings, *arguments):
    with Service(folder, *arguments, program=release / "bin/evenlink", **settings) as service:
        service.http = service.client(ADMIN_KEY)
        yield service
        service.process.terminate()
        service.process.wait()


def make(release, folder, settings, keep):
    """`keep` is called when the installation is complete, before questions add events to it."""
    settings = settings | {"EVENLINK_ADMIN_KEY": ADMIN_KEY, "EVENLINK_EXPORT_KEEP_SECONDS": "3e9"}
    with running(release, folder, settings, "--no-worker") as service:
        shrinking = service.upload(generated_edges("unipartite"), {"p0": "x", "p1": "y"})
        doomed = shrinking.start("models", method="fair_sc", clusters=8)
        answer(shrinking.upload("edges", [("source", "target"), ("p0", "p1"), ("p1", "p2")]))
    with receiver() as hooks, running(release, folder, settings | ALLOWED) as service:
        filled = [fill(service, kind) for kind in ("unipartite", "bipartite")]
        shop.fill(service, hooks)
        deleted = service.upload(generated_edges("unipartite"))
        deleted.train("cne", dimensions=2, gate={"min_auc": 0.999})
        assert service.finished(doomed)["status"] == "failed"
        grants = [
            {"name": "storefront", "scopes": ["read"], "graphs": [filled[0][0].name]},
            {"scopes": ["read", "write", "sensitive"]},
            {"name": "outlives its graph", "scopes": ["read"], "graphs": [deleted.name]},
            {"name": "revoked", "scopes": ["admin"]},
        ]
        keys = [answer(service.http.post("/v1/keys", json=grant), 201) for grant in grants]
        answer(service.http.delete(f"/v1/keys/{keys[-1]['id']}"), 204)
        answer(deleted.delete(), 204)

    remotes = [remote for remote, _ in filled]
    with running(release, folder, settings, "--no-worker") as service:
        for remote, parts in filled:
            remote.service, remote.http = service, service.http
            leave_waiting(remote, parts["audits"])
        shop.leave_waiting(Remote(service, "shop"))
    script = [release / "bin/python", "-I", "-c", _BEHIND_THE_API]
    subprocess.run(script, env=environment(folder, **settings), check=True)
    keep()

    with running(release, folder, settings, "--no-worker") as service:
        for remote in remotes:
            remote.service, remote.http = service, service.http
        asked = list(questions(service, remotes, [key["key"] for key in keys]))
        answers = [{"question": each, "answer": ask(service, *each)} for each in asked]
    graphs = {remote.name: {"twins": parts["twins"]} for remote, parts in filled}
    return {"graphs": graphs, "answers": answers}


def make_saved(release, _, kept):
    script = Path(__file__).with_name("saved_models.py")
    subprocess.run([release / "bin/python", "-I", script, kept], check=True)
    return json.loads((kept / "recorded.json").read_text())


def archive(folder, recorded, target):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    (folder / "recorded.json").write_text(json.dumps(recorded))
    for path in filter(Path.is_file, folder.rglob("*")):
        assert str(folder.parent).encode() not in path.read_bytes(), path
    with tarfile.open(target, "w:xz") as tar:
        tar.add(folder, ".", filter=anonymous)


def make_embedded(release, work, kept):
    def keep():
        subprocess.run(["cp", "-r", work / "data", kept], check=True)

    return make(release, work, {"EVENLINK_DATA_DIR": str(work / "data")}, keep)


def make_postgres(release, work, kept):
    def keep():
        dump = [server_programs() / "pg_dump", "-Fc", "-Z0", "-f", kept / "evenlink.dump", url]
        subprocess.run(dump, check=True)
        subprocess.run(["cp", "-r", work / "files", kept], check=True)

    with Stack("postgres") as stack:
        url = stack.fresh_settings()["EVENLINK_DATABASE_URL"]
        settings = {"EVENLINK_DATABASE_URL": url, "EVENLINK_STORAGE_URL": f"file://{work}/files"}
        return make(release, work, settings, keep)


if __name__ == "__main__":
    release, target = (Path(argument).absolute() for argument in sys.argv[1:])
    target.mkdir(exist_ok=True)
    makers = {"saved": make_saved, "embedded": make_embedded, "postgres": make_postgres}
    for name, maker in makers.items():
        with tempfile.TemporaryDirectory() as work:
            (kept := Path(work, "kept")).mkdir()
            archive(kept, maker(release, Path(work), kept), target / f"{name}.tar.xz")
