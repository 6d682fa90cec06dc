"""`serve --processes`, and the memory that they share."""

import gc
import os
import re
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from evenlink import sharing
from tests.support.service import ADMIN_KEY, Remote, Service, answer, until

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has sealed memory")


def sealed(pid):
    """The inodes of the shared arrays that a process has mapped."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {line.split()[4] for line in lines if "/memfd:evenlink-" in line}


@pytest.fixture
def joined(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "_meeting_place", None)
    monkeypatch.setattr(sharing, "LARGE_BYTES", 1000)
    sharing.join(tmp_path)


@linux
def test_equal_arrays_are_one_sealed_copy_until_the_last_lets_go(joined):
    def made():
        return {"numbers": np.arange(1000.0), "ids": pa.array(["a" * 600] * 2), "few": np.ones(3)}

    first, second = sharing.shared(made()), sharing.shared(made())
    assert len(sealed(os.getpid())) == 2
    assert second["ids"] == made()["ids"] and second["few"].tolist() == [1, 1, 1]
    first["numbers"][:] = 0
    np.testing.assert_array_equal(second["numbers"], made()["numbers"])

    paths = [path for path in Path("/proc/self/fd").glob("*") if "memfd" in str(path.resolve())]
    assert paths
    for path in paths:
        with pytest.raises(PermissionError), path.open("r+b", buffering=0) as memory:
            memory.write(b"harm")
    del first, second
    gc.collect()
    assert not sealed(os.getpid())


def is_api(service, process):
    try:
        return any(each.laddr.port == service.port for each in process.net_connections())
    except psutil.NoSuchProcess:
        return False


@linux
@pytest.mark.slow
def test_two_processes_serve_one_copy_and_count_together(tmp_path, installation):
    rng = np.random.default_rng(0)
    edges = [(f"u{n % 9000}", f"i{item}") for n, item in enumerate(rng.integers(300, size=40_000))]
    with Service(tmp_path, "--processes", "2", **installation) as service:
        remote = service.upload(edges, {f"u{n}": "ab"[n % 2] for n in range(9000)}, "bipartite")
        remote.train("debayes", dimensions=32)

        def running():
            return [each for each in service.family()[1:] if is_api(service, each)]

        apis = running()
        assert len(apis) == 2
        asked = []

        def ask():
            """On a new connection, which either process may take."""
            with service.client(ADMIN_KEY) as http:
                asked.append(Remote(service, remote.name, http).get("recommendations", node="u1"))
            return asked[-1].is_success

        def with_one_paused(api):
            api.suspend()
            try:
                until(ask)
            finally:
                api.resume()
            return answer(asked[-1])["items"]

        assert with_one_paused(apis[0]) == with_one_paused(apis[1])
        before = sealed(apis[0].pid)
        assert before and before == sealed(apis[1].pid)
        counted = r'evenlink_request_seconds_count.*recommendations",status="200"\} (\d+)'
        assert re.findall(counted, service.http.get("/metrics").text) == ["2"]

        remote.run("erasures", node="u2")
        until(lambda: not before & (sealed(apis[0].pid) | sealed(apis[1].pid)))

        apis[0].kill()
        # The supervisor would wait for a paused process's answer before it replaced this one.
        until(lambda: set(running()) - set(apis))
        assert with_one_paused(apis[1])
        family = service.family()
        service.process.terminate()
        assert service.process.wait(60) == 0
        assert not psutil.wait_procs(family, timeout=60)[1]
