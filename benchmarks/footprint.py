"""What the service takes to start, at rest, for idle graphs, and for a graph in several processes.

Memory is the proportional set size of all its processes, which counts a shared page once.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import print_row, timed, upload
from evenlink import Graph
from evenlink.generators import marketplace
from tests.support.service import Remote, Service

_IDLE_GRAPHS = 100
_LISTS = 600
_QUIET_SECONDS = 2
"""Long enough for every process to have started, and to have given freed memory back."""


def megabytes(service: Service) -> float:
    time.sleep(_QUIET_SECONDS)
    total = 0
    for process in service.family():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def cpu_seconds(service: Service) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in service.family())


def at_rest(name: str, folder: Path, *arguments: str) -> None:
    service, seconds = timed(lambda: Service(folder, *arguments))
    with service:
        memory, before = megabytes(service), cpu_seconds(service)
        time.sleep(_QUIET_SECONDS)
        busy = (cpu_seconds(service) - before) / _QUIET_SECONDS
    print_row(name, f"{seconds:.1f}", f"{memory:.0f}", f"{busy:.1%}")


def store(folder: Path, graph: Graph) -> str:
    """Many small graphs and this one, with a model. Gives its name."""
    small = marketplace(2000)
    with Service(folder) as service:
        for _ in range(_IDLE_GRAPHS - 1):
            upload(service, small)
        remote, _ = upload(service, graph)
        remote.run("models")
    return remote.name


def added_by_serving(folder: Path, name: str, users: list[str], processes: int) -> float:
    with Service(folder, "--no-worker", "--processes", str(processes)) as service:
        idle = megabytes(service)
        # Any process may take a new connection.
        service.http.headers["Connection"] = "close"
        remote = Remote(service, name)
        _, first = timed(lambda: remote.top(users[0]))
        for user in users:
            remote.top(user)
        added = megabytes(service) - idle
    print_row(processes, f"{idle:.0f}", f"{added:.0f}", f"{first:.2f}")
    return added


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=5_000_000, help="of the served graph")
    graph = marketplace(parser.parse_args().edges)
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        name = store(folder, graph)
        print_row("With a worker", "Start, s", "MB", "Of a core")
        at_rest("No graph", folder / "empty")
        at_rest(f"{_IDLE_GRAPHS} stored graphs", folder)
        at_rest("The same, with three API processes", folder, "--processes", "3")
        print(f"\nServing {graph.edge_count:,} edges")
        print_row("API processes", "At rest, MB", "Added, MB", "The first list, s")
        users = graph.sides[0].ids.names[:_LISTS]
        one, three = (added_by_serving(folder, name, users, count) for count in (1, 3))
    print(f"Three processes over one: {three / one:.2f}")


if __name__ == "__main__":
    main()
