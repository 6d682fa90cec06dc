"""PostgreSQL, Redis and S3 on loopback, run with docker-compose.yml's own commands and settings."""

import json
import os
import random
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from obstore.store import LocalStore, S3Store
from sqlalchemy import make_url

from tests.support.service import COMMAND, environment, until

ROOT = Path(__file__).parents[2]
SERVERS = ("postgres", "redis", "s3")
PORTS = ("5432", "6379", "8000", "8080", "8333", "8888", "9333")
GRPC = 10_000
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
server_round_robin = 1
"""


def compose_config(folder, *options):
    """As Compose resolves it, with the secrets that `make up` would write."""
    subprocess.run(["make", "-s", "-f", ROOT / "Makefile", ".env"], cwd=folder, check=True)
    options = ["-f", ROOT / "docker-compose.yml", "--env-file", folder / ".env", *options]
    return subprocess.check_output(["docker-compose", *options, "config", "--format=json"]).decode()


_given_ports = set()


def unused_port():
    """SeaweedFS also takes the one 10,000 above. Both stay below the ephemeral range.

    A server binds its port only later, so none is given twice, nor by two of pytest's workers.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    while True:
        port = random.SystemRandom().randrange(12_000 + worker, 22_000, workers)
        try:
            with (
                socket.create_server(("127.0.0.1", port)),
                socket.create_server(("127.0.0.1", port + GRPC)),
            ):
                if port not in _given_ports:
                    _given_ports.add(port)
                    return port
        except OSError:
            continue


def failure_of(folder, *arguments, **settings):
    """What the command says when it refuses to run, which it must."""
    options = {"env": environment(folder, **settings), "capture_output": True, "text": True}
    done = subprocess.run([COMMAND, *arguments], timeout=120, **options)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def server_programs():
    return max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))


def bucket_of(settings):
    """An installation's files, as any other S3 client sees them."""
    options = {name.lower(): value for name, value in settings.items() if name.startswith("AWS_")}
    plain = {"allow_http": options.pop("aws_allow_http")}
    return S3Store.from_url(settings["EVENLINK_STORAGE_URL"], config=options, client_options=plain)


def stored_objects(settings):
    """`{path: content}` for all in an installation's store, less what is deleted meanwhile."""
    if "EVENLINK_STORAGE_URL" in settings:
        store = bucket_of(settings)
    else:
        store = LocalStore(Path(settings["EVENLINK_DATA_DIR"], "files"))
    found = {}
    for entry in store.list().collect():
        with suppress(FileNotFoundError):
            found[entry["path"]] = bytes(store.get(entry["path"]).bytes())
    return found


class Stack:
    """Runs the named servers, or all three. S3 is reached without its relay."""

    def __init__(self, *servers):
        self.servers = servers or SERVERS

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="evenlink-stack-"))
        self.running = {}
        self.ports = {port: str(unused_port()) for port in PORTS}
        self.ports["19333"] = str(int(self.ports["9333"]) + GRPC)
        text = re.sub(
            r"(?<=[@/])(postgres|redis|s3-relay)(?=:\d)", "127.0.0.1", compose_config(self.folder)
        )
        self.services = json.loads(self.localised(text))["services"]
        self.path = f"{server_programs()}{os.pathsep}{os.environ['PATH']}"
        # PostgreSQL refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(self.folder, self.owner)
        # An S3 client without credentials would ask the cloud's metadata address for some. So any
        # that this process makes, as for a job that a test runs in it, finds the stack's.
        given = self.services["worker"]["environment"]
        own = {name: value for name, value in given.items() if name.startswith("AWS_")}
        self._environment = pytest.MonkeyPatch()
        for name, value in (own | {"NO_PROXY": "127.0.0.1"}).items():
            self._environment.setenv(name, value)
        try:
            self._initialise_postgres()
            (self.folder / "s3").mkdir()
            self.start(*self.servers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.running):
            self.stop(name)
        shutil.rmtree(self.folder)
        self._environment.undo()

    def localised(self, text):
        """What a container would have to itself, moved to this machine's loopback."""
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)
        text = text.replace("/sockets/", f"{self.folder}/")
        return text.replace("0.0.0.0", "127.0.0.1").replace("-dir=/data", f"-dir={self.folder}/s3")

    def start(self, *names):
        local = {
            "postgres": ["-D", "pg", "-h", "127.0.0.1", "-p", self.ports["5432"], "-k", ""],
            "redis": ["--bind", "127.0.0.1"],
            "s3": [],
        }
        for name in names:
            service = self.services[name]
            command = [*(service.get("entrypoint") or []), *service["command"], *local[name]]
            with (self.folder / f"{name}.log").open("a") as log:
                options = {"stdout": log, "stderr": log, **self._options(name)}
                self.running[name] = subprocess.Popen(command, **options)
        for name in names:
            until(lambda name=name: self._is_healthy(name), 120)

    def stop(self, name):
        """Abruptly. PostgreSQL's way to that is SIGQUIT, which takes its children along."""
        process = self.running.pop(name)
        process.send_signal(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        process.wait()

    @contextmanager
    def frozen(self, name):
        """The server keeps its connections open, and answers nothing."""
        server = psutil.Process(self.running[name].pid)
        server.suspend()
        # Until the signal takes effect, it can still start a child.
        until(lambda: server.status() == psutil.STATUS_STOPPED)
        children = server.children(recursive=True)
        try:
            signal_all(children, signal.SIGSTOP)
            yield
        finally:
            signal_all([*children, server], signal.SIGCONT)

    @contextmanager
    def pooled(self, settings):
        """The settings again, but through PgBouncer in transaction mode."""
        url, port = make_url(settings["EVENLINK_DATABASE_URL"]), unused_port()
        (self.folder / "users.txt").write_text(f'"{url.username}" "{url.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(_PGBOUNCER.format(server=url.port, port=port))
        command = [shutil.which("pgbouncer", path=f"{self.path}:/usr/sbin"), "-q", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self.folder, user=self.owner) as pooler:
            try:
                until(lambda: is_listening(port))
                through = url.set(port=port).render_as_string(hide_password=False)
                yield settings | {"EVENLINK_DATABASE_URL": through}
            finally:
                pooler.terminate()

    def fresh_settings(self, database_options=""):
        """A worker's settings, with an empty database and prefix."""
        given = self.services["worker"]["environment"].items()
        settings = {name: value for name, value in given if value}
        name = f"t{secrets.token_hex(6)}"
        server = settings["EVENLINK_DATABASE_URL"].rpartition("/")[0]
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {database_options}")
        settings["EVENLINK_DATABASE_URL"] = f"{server}/{name}"
        settings["EVENLINK_STORAGE_URL"] += f"/{name}"
        return settings | {"NO_PROXY": "127.0.0.1"}

    def _options(self, name):
        own = self.services[name]["environment"]
        user = self.owner if name == "postgres" else None
        return {"cwd": self.folder, "env": {"PATH": self.path, **own}, "user": user}

    def _is_healthy(self, name):
        assert self.running[name].poll() is None, (self.folder / f"{name}.log").read_text()
        kind, *check = self.services[name]["healthcheck"]["test"]
        options = {"shell": kind == "CMD-SHELL", "capture_output": True, **self._options(name)}
        return subprocess.run(check, timeout=60, **options).returncode == 0

    def _initialise_postgres(self):
        """What the image does at its first start."""
        own, options = self.services["postgres"]["environment"], self._options("postgres")
        (self.folder / "password").write_text(own["POSTGRES_PASSWORD"])
        user = own["POSTGRES_USER"]
        initdb = ["initdb", "-U", user, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync", "pg"], check=True, capture_output=True, **options)
        single, create = ["postgres", "--single", "-D", "pg", "postgres"], f"CREATE DATABASE {user}"
        subprocess.run(single, input=create.encode(), check=True, capture_output=True, **options)
