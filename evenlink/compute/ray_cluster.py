"""One job's connection to a Ray cluster: a `Host` on each node that has CPUs."""

import os
import socket
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from evenlink.compute.ray_host import Host, code_digest
from evenlink.errors import EvenlinkError

_CONNECT_SECONDS = 10
_LOSSES_PER_NODE = 3
"""A node that has lost this many hosts, most often for lack of memory, gets no more."""


class ClusterError(EvenlinkError):
    """The Ray cluster cannot be reached or used."""


class HostLost(Exception):
    """A host has gone, with all that it held. Its work can be done again on the others."""


@dataclass(eq=False)
class RemoteHost:
    actor: Any
    cores: int
    is_lost: bool = False


class RayCluster:
    """Connects to the head at `address`, which is `HOST:PORT`, through this machine's Ray node."""

    def __init__(self, address: str) -> None:
        self.ray = _import_ray()
        self._address = address
        self._hosts: dict[str, RemoteHost] = {}
        self._losses: dict[str, int] = {}
        self._owns_connection = not self.ray.is_initialized()
        if self._owns_connection:
            self._connect()

    def hosts(self) -> list[RemoteHost]:
        """The hosts that can take work. A lost one is replaced, if its node is still there."""
        if not self._hosts or any(host.is_lost for host in self._hosts.values()):
            self._start_hosts()
        if not self._hosts:
            raise ClusterError(
                f"the Ray cluster at {self._address} has no working node with CPUs: start one, or "
                "see in Ray's logs why its processes end, which is most often a lack of memory"
            )
        return list(self._hosts.values())

    def result(self, host: RemoteHost, call: Any) -> Any:
        """Wait for a call to a host. Raises what the step raised, or `HostLost`."""
        try:
            self.ray.wait([call])
            return self.ray.get(call)
        except self.ray.exceptions.RayTaskError as error:
            if not isinstance(error.cause, self.ray.exceptions.RayError):
                raise error.cause from error
        except self.ray.exceptions.RayError:
            pass
        # The host may be alive but out of reach, with a step half done, so it is never used again.
        host.is_lost = True
        self.ray.kill(host.actor)
        raise HostLost

    def close(self) -> None:
        for host in self._hosts.values():
            self.ray.kill(host.actor)
        if self._owns_connection:
            self.ray.shutdown()

    def _connect(self) -> None:
        try:
            head = urlsplit(f"//{self._address}")
            if not head.hostname or not head.port:
                raise ValueError("the address must have the form HOST:PORT")
            # This fails quickly, where Ray would keep trying for minutes.
            socket.create_connection((head.hostname, head.port), _CONNECT_SECONDS).close()
            self.ray.init(self._address, log_to_driver=False, logging_level="error")
        except (OSError, ValueError, RuntimeError, self.ray.exceptions.RayError) as error:
            raise ClusterError(
                f"could not join the Ray cluster at {self._address} ({error}). Its head must be "
                "running, this machine must run one of its nodes, and RAY_AUTH_TOKEN must be the "
                "cluster's"
            ) from error

    def _start_hosts(self) -> None:
        for node, host in list(self._hosts.items()):
            if host.is_lost:
                del self._hosts[node]
                self._losses[node] = self._losses.get(node, 0) + 1
        starting = {}
        for description in self.ray.nodes():
            node = description["NodeID"]
            cores = int(description["Resources"].get("CPU", 0))
            is_trusted = self._losses.get(node, 0) < _LOSSES_PER_NODE
            if description["Alive"] and cores and is_trusted and node not in self._hosts:
                starting[node] = RemoteHost(self._start_actor(node, cores), cores)

        digests = {node: host.actor.code_digest.remote() for node, host in starting.items()}
        for node, host in starting.items():
            try:
                digest = self.result(host, digests[node])
            except HostLost:
                continue
            if digest != code_digest():
                raise ClusterError(
                    f"a node of the Ray cluster at {self._address} has another version of "
                    "evenlink: install this one on all of them"
                )
            self._hosts[node] = host

    def _start_actor(self, node: str, cores: int) -> Any:
        there = self.ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node, soft=False)
        # It reserves no CPUs, or two jobs could each hold some nodes and wait for the rest.
        return self.ray.remote(Host).options(num_cpus=0, scheduling_strategy=there).remote(cores)


def _import_ray() -> Any:
    # Else Ray finds this machine's address by opening a socket towards a public DNS server.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
        import ray.util.scheduling_strategies
    except ImportError as error:
        raise ClusterError("Ray is not installed: install evenlink[ray]") from error
    return ray
