"""The default training through the service, on two local Ray nodes beside two threads.

It runs itself on a loopback network of its own, which needs Linux's `unshare` and `ip`.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.harness import print_row, upload
from evenlink.generators import marketplace, social_network
from tests.support.ray_nodes import Nodes, family, is_isolated, isolated
from tests.support.service import Remote, Service, until

_NODES = 2
_STORE_BYTES = 2_000_000_000


@dataclass
class Usage:
    """What some processes take while they are watched."""

    private: int = 0
    """The most bytes that one of them held, less the pages of files and of Ray's object store."""
    resident: int = 0
    """The same with those."""
    _cpu: dict[int, tuple[float, float]] = field(default_factory=dict)

    @property
    def cpu_seconds(self) -> float:
        return sum(last - first for first, last in self._cpu.values())

    def look_at(self, processes: list[psutil.Process]) -> None:
        for process in processes:
            with suppress(psutil.Error):
                memory, cpu = process.memory_info(), sum(process.cpu_times()[:2])
                self.private = max(self.private, memory.rss - memory.shared)
                self.resident = max(self.resident, memory.rss)
                self._cpu[process.pid] = self._cpu.get(process.pid, (cpu,))[0], cpu


def train(folder: Path, graph: str, nodes: Nodes | None, cap: float | None) -> str | None:
    """Prints a row. Gives the stored model's checksum, or None if the job failed."""
    settings = {"EVENLINK_THREADS": str(_NODES)}
    settings |= {"EVENLINK_RAY_ADDRESS": nodes.address} if nodes else {}
    roots = [nodes.head, *nodes.workers] if nodes else []
    worker, cluster = Usage(), Usage()
    with Service(folder, **settings) as service:
        remote = Remote(service, graph)
        warm = service.process.children()
        for process in [*warm, *(each for root in roots for each in family(root))] if cap else []:
            # A job's process and its hosts inherit the limit.
            process.rlimit(psutil.RLIMIT_DATA, (int(cap * 1e9), psutil.RLIM_INFINITY))
        sent, start = psutil.net_io_counters().bytes_sent, time.perf_counter()
        job = remote.start("models", promote=False)

        def finished() -> bool:
            worker.look_at(service.job_processes())
            cluster.look_at([each for root in roots for each in family(root)])
            return bool(service.job(job, 0.2)["finished_at"])

        until(finished, 3600)
        seconds, sent = time.perf_counter() - start, psutil.net_io_counters().bytes_sent - sent
        ended = service.job(job)
    name = ("Ray" if nodes else "Threads") + (f", under {cap} GB" if cap else "")
    if ended["status"] != "succeeded":
        print_row(name, ended["error"])
        return None
    share = worker.cpu_seconds / (worker.cpu_seconds + cluster.cpu_seconds)
    sizes = (
        f"{each / 1e9:.2f}" for each in (worker.private, worker.resident, cluster.private, sent)
    )
    print_row(name, f"{seconds:.1f}", f"{worker.cpu_seconds:.1f}", f"{share:.0%}", *sizes)
    manifest = max(folder.rglob("model*/manifest.json"), key=lambda path: path.stat().st_mtime)
    return str(json.loads(manifest.read_text())["checksum"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=40_000_000)
    parser.add_argument("--people", action="store_true", help="a social network, not a marketplace")
    parser.add_argument("--cap", type=float, help="train again with so many GB for each process")
    arguments = parser.parse_args()
    if not is_isolated():
        command = isolated(sys.executable, "-m", "benchmarks.scaling", *sys.argv[1:])
        os.execvp(command[0], command)
    graph = (social_network if arguments.people else marketplace)(arguments.edges)
    print(f"{graph.edge_count:,} edges, {graph.node_count:,} nodes")
    with tempfile.TemporaryDirectory() as name, Nodes(_NODES, _STORE_BYTES) as nodes:
        folder = Path(name)
        with Service(folder) as service:
            stored = upload(service, graph)[0].name
        del graph
        memory = "Worker's private GB", "With files", "A node's private GB"
        print_row("On", "Seconds", "Worker's CPU, s", "Its share", *memory, "GB sent")
        caps = [None, arguments.cap] if arguments.cap else [None]
        models = {train(folder, stored, each, cap) for cap in caps for each in (None, nodes)}
    print("The models are", "the same" if len(models - {None}) == 1 else "DIFFERENT")


if __name__ == "__main__":
    main()
