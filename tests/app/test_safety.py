"""Limits, damaged files, a full disk, and what logs and metrics may hold."""

import gzip
import json
import os
import subprocess

import pytest
from sqlalchemy import update

from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord
from tests.support.service import ADMIN_KEY, Remote, Service, answer, backends_of, refusal, until


def test_limits_on_uploads_bodies_and_the_cache(tmp_path, installation):
    limits = {
        "EVENLINK_MAX_UPLOAD_BYTES": "10000",
        "EVENLINK_MAX_BODY_BYTES": "1000",
        "EVENLINK_MAX_CACHED_GRAPHS": "2",
    }
    with Service(tmp_path, "--no-worker", **installation, **limits) as small:
        for content in b"1,2\n" * 3000, b"1,2\n" * 100_000, gzip.compress(b"1,2\n" * 100_000):
            assert "10,000" in refusal(small.post_graph(content), 413)
        remotes = [small.upload([(1, 2 + number)]) for number in range(4)]
        assert "1,000" in refusal(remotes[0].post("edges", add=[["a", "b"]] * 200), 413)
        unannounced = {
            "content": iter([b" " * 600] * 2),
            "headers": {"content-type": "application/json"},
        }
        refusal(remotes[0].call("POST", "edges", **unannounced), 413)
        assert [remote.edges() for remote in remotes] == [{("1", str(n))} for n in range(2, 6)]
        assert 'evenlink_cached{kind="graphs"} 2.0' in small.http.get("/metrics").text


@pytest.mark.parametrize("file", ["indices.npy", "manifest.json"])
def test_a_corrupt_model_cannot_displace_the_live_one(service, trained, person, file):
    before, other = answer(trained.get("recommendations", node=person)), trained.train(seed=1)
    with backends_of(service.settings) as backends:
        with backends.db.read() as session:
            model = session.get(ModelRecord, other)
        backends.storage.objects.put(f"{model.path}/{file}", b"damaged")
        assert "corrupt" in refusal(trained.put("live", model=other), 500)
        assert answer(trained.get())["live_model"] == before["model"]

        # As if it had been promoted elsewhere, before the damage.
        with backends.db.write() as session:
            promoted = {"live_model": other, "version": GraphRecord.version + 1}
            session.execute(update(GraphRecord).filter_by(id=model.graph_id).values(promoted))
    until(lambda: f'"model":"{other}"' in service.log.read_text())
    after = answer(trained.get("recommendations", node=person))
    assert (after["model"], after["items"]) == (before["model"], before["items"])
    answer(trained.put("live", model=before["model"]))
    answer(trained.delete(f"models/{other}"), 204)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.servers
@pytest.mark.parametrize("setting", ["EVENLINK_DATA_DIR", "EVENLINK_STORAGE_URL"])
def test_a_full_disk(tmp_path, small_disk, people, person, setting):
    place = str(small_disk) if setting == "EVENLINK_DATA_DIR" else small_disk.as_uri()
    with Service(tmp_path, **{setting: place}) as service:
        remote = service.load(people)
        remote.train()
        before, filler = remote.top(person), small_disk / "filler"
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**24))
        assert "disk is full" in refusal(service.post_graph(b"1,2\n"), 507)
        if setting == "EVENLINK_STORAGE_URL":
            assert "disk is full" in service.finished(remote.start("models"))["error"]
        else:
            edges = [[person, f"new-{number}"] for number in range(20_000)]
            assert "disk is full" in refusal(remote.post("edges", add=edges), 507)
        assert remote.top(person) == before
        filler.unlink()
        remote.train()


def test_a_copy_of_the_data_folder_is_a_backup(tmp_path, people, person):
    with Service(tmp_path / "old") as old:
        remote = old.load(people)
        remote.train()
        answer(remote.post("edges", add=[["late", person]]))
        before = remote.top("late")
    (tmp_path / "new").mkdir()
    (tmp_path / "old/data").rename(tmp_path / "new/data")
    with Service(tmp_path / "new", "--no-worker") as new:
        assert Remote(new, remote.name).top("late") == before


def test_logs_and_metrics_hold_no_node_group_or_key(service):
    remote = service.upload([("hush-a", "b"), ("b", "c")], {"hush-a": "hush-x", "b": "y"})
    remote.train()
    remote.top("hush-a")
    remote.get("recommendations", node="hush-b")
    remote.get("hush-c")
    service.post_graph(b"hush-d,hush-e\nhush-f\n")
    response = remote.call("GET", "live", headers={"X-Request-Id": "trace-7"})
    assert response.headers["x-request-id"] == "trace-7"
    log = until(lambda: "trace-7" in (text := service.log.read_text()) and text)
    metrics = service.http.get("/metrics").text
    assert 'route="/v1/graphs/{name}/recommendations",status="404"' in metrics
    assert "hush-" not in log + metrics and ADMIN_KEY not in log + metrics
    line = json.loads(next(line for line in log.splitlines() if "trace-7" in line))
    assert (line["route"], line["status"], line["key_id"]) == (
        "/v1/graphs/{name}/live",
        200,
        "admin",
    )
