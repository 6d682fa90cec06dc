"""The default training through the service, on two local Ray nodes beside two threads.

It runs itself on a loopback network of its own, which needs Linux's `unshare` and `ip`.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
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

    def look_at(self, processes: list[psutil.Process]) -> int:
        """Gives the most private bytes that one of them holds now."""
        private = 0
        for process in processes:
            with suppress(psutil.Error):
                memory, cpu = process.memory_info(), sum(process.cpu_times()[:2])
                private = max(private, memory.rss - memory.shared)
                self.resident = max(self.resident, memory.rss)
                self._cpu[process.pid] = self._cpu.get(process.pid, (cpu,))[0], cpu
        self.private = max(self.private, private)
        return private


@dataclass
class Stage:
    """What the worker takes while its job shows one stage, which it does up to a second late."""

    seconds: float = 0
    cpu_seconds: float = 0
    private: int = 0


def print_stages(stages: dict[str, Stage]) -> None:
    seconds = sum(each.seconds for each in stages.values())
    cpu_seconds = sum(each.cpu_seconds for each in stages.values())
    for name, each in stages.items():
        shares = f"{each.seconds / seconds:.0%}", f"{each.cpu_seconds / cpu_seconds:.0%}"
        print_row(f"- {name}", *shares, "", f"{each.private / 1e9:.2f}")


def train(folder: Path, graph: str, nodes: Nodes | None, cap: float | None) -> str | None:
    """Prints a row. Gives the stored model's checksum, or None if the job failed."""
    settings = {"EVENLINK_THREADS": str(_NODES)}
    settings |= {"EVENLINK_RAY_ADDRESS": nodes.address} if nodes else {}
    roots = [nodes.head, *nodes.workers] if nodes else []
    worker, cluster = Usage(), Usage()
    stages: defaultdict[str, Stage] = defaultdict(Stage)
    with Service(folder, **settings) as service:
        remote = Remote(service, graph)
        warm = service.process.children()
        for process in [*warm, *(each for root in roots for each in family(root))] if cap else []:
            # A job's process and its hosts inherit the limit.
            process.rlimit(psutil.RLIMIT_DATA, (int(cap * 1e9), psutil.RLIM_INFINITY))
        sent, start = psutil.net_io_counters().bytes_sent, time.perf_counter()
        job = remote.start("models", promote=False)

        def finished() -> bool:
            began, cpu_before = time.perf_counter(), worker.cpu_seconds
            state = service.job(job, 0.2)
            private = worker.look_at(service.job_processes())
            cluster.look_at([each for root in roots for each in family(root)])
            stage = stages[state["stage"]]
            stage.seconds += time.perf_counter() - began
            stage.cpu_seconds += worker.cpu_seconds - cpu_before
            stage.private = max(stage.private, private)
            return bool(state["finished_at"])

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
    manifest = max(folder.rglob("model*/manifest.json"), key=lambda path: path.stat().st_mtime)
    stored = sum(path.stat().st_size for path in manifest.parent.rglob("*"))
    times = f"{seconds:.1f}", f"{worker.cpu_seconds:.1f}", f"{share:.0%}"
    print_row(name, *times, *sizes, f"{stored / 1e9:.2f}")
    if nodes and not cap:
        print_stages(stages)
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
        print_row("On", "Seconds", "Worker's CPU, s", "Its share", *memory, "GB sent", "Stored GB")
        caps = [None, arguments.cap] if arguments.cap else [None]
        models = {train(folder, stored, each, cap) for cap in caps for each in (None, nodes)}
    print("The models are", "the same" if len(models - {None}) == 1 else "DIFFERENT")


if __name__ == "__main__":
    main()
