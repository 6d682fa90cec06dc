"""The container files, as far as they can be tried without a Docker engine."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.support.service import Command, Service, answer, until
from tests.support.stack import ROOT, Stack, bucket_of, compose_config, is_listening, unused_port

pytestmark = pytest.mark.servers


def test_the_dockerfile_passes_hadolint():
    done = subprocess.run(["hadolint", ROOT / "Dockerfile"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_only_the_api_is_published_and_on_loopback(tmp_path):
    services = json.loads(compose_config(tmp_path, "--profile", "ray"))["services"]
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("api", "127.0.0.1")]
    assert "container_name" not in services["worker"]
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
    assert len(set(re.findall(r"=(\w{48})\n", (tmp_path / ".env").read_text()))) == 5


def test_ray_is_optional_and_its_nodes_get_no_secret_but_its_own(tmp_path):
    (tmp_path / ".env").write_text("S3_SECRET=kept\n")
    plain = json.loads(compose_config(tmp_path))["services"]
    services = json.loads(compose_config(tmp_path, "--profile", "ray"))["services"]
    assert set(services) - set(plain) == {"ray-head", "ray-node", "ray-worker"}
    worker = services["ray-worker"]["environment"]
    assert worker.items() > plain["worker"]["environment"].items()
    assert worker["AWS_SECRET_ACCESS_KEY"] == "kept" and len(worker["RAY_AUTH_TOKEN"]) == 48
    for name in "ray-head", "ray-node":
        assert services[name]["environment"] == {"RAY_AUTH_TOKEN": worker["RAY_AUTH_TOKEN"]}


def test_the_store_is_on_no_network_and_rays_nodes_are_on_their_own(tmp_path):
    services = json.loads(compose_config(tmp_path, "--profile", "ray"))["services"]
    assert services["s3"].get("network_mode") == "none"
    for name in "ray-head", "ray-node":
        networks = services[name]["networks"].keys()
        reached = {other for other, each in services.items() if networks & each.get("networks", {})}
        assert reached == {"ray-head", "ray-node", "ray-worker"}
    assert "default" in services["ray-worker"]["networks"]


def test_the_relay_passes_on_the_gateways_socket_and_opens_one_port():
    with Stack("postgres", "s3") as stack:
        relay, port = stack.services["s3-relay"], unused_port()
        # The image has this module built in.
        config = (
            "load_module lib/nginx/modules/ngx_stream_module.so;" + relay["environment"]["CONFIG"]
        )
        config = config.replace(f"127.0.0.1:{stack.ports['8333']}", f"127.0.0.1:{port}")
        script = relay["command"][0].replace("$$", "$")
        command = [*relay["entrypoint"], script.replace("/tmp/", f"{stack.folder}/")]
        env = {"PATH": stack.path, "CONFIG": config.replace("/tmp/relay", f"{stack.folder}/relay")}
        with psutil.Popen(command, env=env) as nginx:
            try:
                until(lambda: is_listening(port))
                assert [each.laddr.port for each in nginx.net_connections()] == [port]
                url = f"http://127.0.0.1:{port}"
                bucket = bucket_of(stack.fresh_settings() | {"AWS_ENDPOINT_URL": url})
                bucket.put("piece", content := os.urandom(2**24))
                assert bucket.get("piece").bytes() == content
                assert httpx.get(f"{url}/evenlink", trust_env=False).status_code == 403
            finally:
                nginx.terminate()


@pytest.mark.parametrize("ending", ["exit 1", "kill $PPID; exec sleep 5"])
def test_rays_worker_is_stopped_gently_with_its_node_or_its_container(tmp_path, ending):
    """Scripts stand in for the node and the worker."""
    service = json.loads(compose_config(tmp_path, "--profile", "ray"))["services"]["ray-worker"]
    scripts = {
        "python": f"until [ -e started ]; do sleep 0.1; done; {ending}",
        "evenlink": "trap 'touch stopped; exit' TERM; touch started; while :; do sleep 0.1; done",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
    command = [*service["entrypoint"], service["command"][0].replace("$$", "$")]
    subprocess.run(command, cwd=tmp_path, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, timeout=60)
    assert (tmp_path / "stopped").exists()


def test_there_is_no_default_password():
    command = [
        "docker-compose",
        "-f",
        ROOT / "docker-compose.yml",
        "--env-file=/dev/null",
        "config",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "run make up" in done.stderr


def test_the_files_own_commands_do_the_main_job(tmp_path, people, person):
    commands = re.findall(r'(?:RUN|CMD) (\["python".*\])', (ROOT / "Dockerfile").read_text())
    with Stack() as stack, ExitStack() as running:
        compile_kernels, health_check = (
            [sys.executable, *json.loads(stack.localised(each))[1:]] for each in commands
        )
        subprocess.run(compile_kernels, check=True)
        assert subprocess.run(health_check, capture_output=True).returncode
        api, worker = stack.services["api"], stack.services["worker"]
        for number in range(3):
            folder = tmp_path / f"worker{number}"
            running.enter_context(Command(folder, *worker["command"], **worker["environment"]))
        port, settings = stack.ports["8000"], api["environment"]
        service = Service(tmp_path / "api", *api["command"][1:], port=port, **settings)
        running.enter_context(service)
        until(lambda: subprocess.run(health_check).returncode == 0)

        service.http = service.client(settings["EVENLINK_ADMIN_KEY"])
        remote = service.load(people)
        jobs = [remote.start("models", seed=seed) for seed in range(6)]
        assert {service.finished(job)["status"] for job in jobs} == {"succeeded"}
        assert len(answer(remote.get("models"))["items"]) == 6
        assert len(remote.top(person)) == 10
        assert not list(tmp_path.glob("*/data"))
        bucket = f"{settings['AWS_ENDPOINT_URL']}/evenlink"
        assert httpx.get(bucket, trust_env=False).status_code == 403
