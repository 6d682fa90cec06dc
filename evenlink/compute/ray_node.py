"""Run a node of a Ray cluster until it is stopped: `ray start`, less what it sends elsewhere.

Every node, and every process that uses the cluster, needs the same RAY_AUTH_TOKEN.
"""

import argparse
import os
import socket
import tempfile
from ipaddress import ip_address
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m evenlink.compute.ray_node",
        description=__doc__,
        epilog="Other options go to `ray start`.",
        allow_abbrev=False,
    )
    parser.add_argument("--join", metavar="HOST:PORT", help="the head; without it, be the head")
    parser.add_argument(
        "--host",
        default="localhost",
        help="the name or address at which other nodes reach this one. A node that joins finds it "
        "by itself",
    )
    arguments, others = parser.parse_known_args()
    if not os.environ.get("RAY_AUTH_TOKEN"):
        parser.error("set RAY_AUTH_TOKEN to a secret: whoever reaches Ray can run code on it")
    address = _reachable_address(arguments.host, arguments.join)
    if not address:
        parser.error(
            f"here {arguments.host} stands for a loopback address, which other machines cannot "
            "reach: give --host this machine's address"
        )
    role = ["--address", arguments.join] if arguments.join else ["--head", "--include-dashboard=0"]
    with tempfile.TemporaryDirectory(prefix="evenlink-ray-") as home:
        _start(address, Path(home), [*role, *others])


def _reachable_address(host: str, head: str | None) -> str | None:
    """The address of `host`, unless it is a name for loopback, as on Debian a machine's is."""
    address = socket.gethostbyname(host)
    if address == host or not ip_address(address).is_loopback:
        return address
    if not head:
        return address if host == "localhost" else None
    # Connecting a UDP socket sends nothing, but picks the address that leads to the head.
    with socket.socket(type=socket.SOCK_DGRAM) as route:
        route.connect((socket.gethostbyname(head.partition(":")[0]), 1))
        return str(route.getsockname()[0])


def _start(address: str, home: Path, options: list[str]) -> None:
    # Without this file the head asks three clouds' metadata services, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {"HOME": str(home), "RAY_AUTH_MODE": "token", "RAY_USAGE_STATS_ENABLED": "0"}
    # With statistics off the head still reports to Ray's makers that they are off.
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
    from ray._private import services
    from ray.scripts.scripts import start

    # Ray would find this machine's address by opening a socket towards a public DNS server. The
    # variable stops that in the processes that it starts, but here it would forbid joining a head.
    services.node_ip_address_from_perspective = lambda *_: address
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    start(["--block", "--disable-usage-stats", f"--node-ip-address={address}", *options])


if __name__ == "__main__":
    main()
