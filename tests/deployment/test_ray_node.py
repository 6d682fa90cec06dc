"""Which address a Ray node gives the others. No node is started."""

import re
import subprocess
import sys
import tomllib

import pytest

from tests.support.ray_nodes import ROOT, isolated

# As on Debian, the machine's name stands for a loopback address.
_NODE = """
import socket, subprocess
from evenlink.compute import ray_node

subprocess.run("ip address add 10.9.8.7/24 dev lo".split(), check=True)
names = {"box": "127.0.1.1", "head": "10.9.8.7", "localhost": "127.0.0.1"}
socket.gethostbyname = lambda name: names.get(name, name)
ray_node._start = lambda address, *_: print(address)
ray_node.main()
"""


@pytest.mark.servers
@pytest.mark.parametrize(
    "options, said",
    [
        ("--join head:6379", "10.9.8.7"),
        ("--join head:6379 --host box", "10.9.8.7"),
        ("--join head:6379 --host 10.9.8.6", "10.9.8.6"),
        ("--host head", "10.9.8.7"),
        ("--host box", "other machines cannot reach"),
        ("--host localhost", "127.0.0.1"),
        ("", "127.0.0.1"),
    ],
)
def test_a_node_takes_an_address_that_the_others_can_reach(options, said, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "unused")
    command = isolated(sys.executable, "-c", _NODE, *options.split())
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert said in done.stdout + done.stderr


def test_only_the_tested_release_of_ray_is_allowed():
    """`ray_node` relies on its internals, and on how it authenticates."""
    (minor,) = re.findall(r"^ray==2\.(\d+)\.", (ROOT / "constraints.txt").read_text(), re.M)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    allowed = {each for extra in extras.values() for each in extra if each.startswith("ray")}
    assert allowed == {f"ray>=2.{minor},<2.{int(minor) + 1}"}
