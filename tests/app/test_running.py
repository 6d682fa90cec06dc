"""The command itself."""

import re
import socket
import subprocess
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from evenlink_app.tables.base import Record
from tests.support.service import (
    COMMAND,
    Remote,
    Service,
    answer,
    backends_of,
    environment,
    refusal,
    until,
)


def test_a_first_start_and_a_restart(tmp_path, people, person):
    with Service(tmp_path, fresh=True, EVENLINK_ADMIN_KEY="") as first:
        (key,) = re.findall(r"evl_\S+", first.log.read_text())
        refusal(first.http.get("/v1/graphs"), 401)
        first.http = first.client(key)
        remote = first.load(people)
        remote.train()
        before, family = remote.top(person), first.family()
        first.process.terminate()
        assert first.process.wait(60) == 0
        assert not psutil.wait_procs(family, timeout=60)[1]
    with Service(tmp_path, EVENLINK_ADMIN_KEY="") as second:
        assert Remote(second, remote.name, second.client(key)).top(person) == before
        assert second.log.read_text().count("evl_") == 1
    files = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert files and not any(key.encode() in path.read_bytes() for path in files)


@pytest.mark.slow
def test_a_fork_server_holds_no_port_and_is_replaced_if_killed(tmp_path, people):
    with Service(tmp_path, fresh=True) as service:
        own = service.process
        (server,) = [each for each in own.children() if each.cmdline() == own.cmdline()]
        assert not server.net_connections()
        server.kill()
        until(lambda: server.status() == psutil.STATUS_ZOMBIE)
        assert service.load(people).train()


@pytest.mark.slow
def test_an_idle_connection_outlasts_the_clients_reuse_of_it(service):
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        connection.request("GET", "/readyz")
        connection.getresponse().read()
        time.sleep(httpx.Limits().keepalive_expiry + 1)
        connection.request("GET", "/readyz")
        assert connection.getresponse().status == 200


@pytest.mark.slow
def test_idle_connections_past_a_low_limit_of_open_files_lock_nobody_out(tmp_path):
    with Service(tmp_path, "--no-worker", fresh=True, wait=False) as service, ExitStack() as idle:
        _, most = service.process.rlimit(psutil.RLIMIT_NOFILE)
        service.process.rlimit(psutil.RLIMIT_NOFILE, (256, most))
        service.wait_until_ready()
        for _ in range(300):
            idle.enter_context(socket.create_connection(("127.0.0.1", service.port)))
        with service.client(None) as newcomer:
            answer(newcomer.get("/readyz", timeout=30))


@pytest.mark.slow
def test_the_demo(tmp_path):
    with Service(tmp_path, command="demo") as demo:
        shown = until(lambda: "Ctrl-C" in (text := demo.log.read_text()) and text, 600)
        assert re.findall("Verdict: (.*)", shown) == ["disparity", "no disparity found"]
        plain, default = map(int, re.findall(r"(\d+)% same-group over", shown))
        assert "<svg" in Path(re.search(r"file://(\S+)", shown)[1]).read_text()
        assert plain > default + 15
        rounds = re.findall(r"\d to [\d,]+ +([\d.]+) +([\d.]+)", shown)
        trained, live = ([float(ratio) for ratio in column] for column in zip(*rounds, strict=True))
        assert max(*trained, live[0]) < 0.5 and live[-1] >= 0.9
        assert len(answer(demo.http.get(re.search(r"'(http\S+)'", shown)[1]))["items"]) == 3
        demo.process.terminate()
        assert demo.process.wait(60) == 0
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("setting", ["EVENLINK_THREADS", "EVENLINK_DATABASE_URL"])
def test_a_bad_setting_is_named(tmp_path, setting):
    env = environment(tmp_path, **{setting: "mysql://me:hunter2@db"})
    done = subprocess.run([COMMAND, "migrate"], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert setting in done.stderr and "hunter2" not in done.stderr


def test_a_port_in_use_is_named(tmp_path, service):
    command = [COMMAND, "serve", "--port", str(service.port)]
    done = subprocess.run(
        command, env=environment(tmp_path), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1 and "--port" in done.stderr


def test_the_migrations_give_the_tables(service):
    with backends_of(service.settings) as backends, backends.db.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Record.metadata) == []
