"""Training on two local Ray nodes beside two threads: time, each node's memory, bytes moved.

It runs itself on a loopback network of its own, which needs Linux's `unshare` and `ip`.
"""

import argparse
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.harness import print_row, timed
from evenlink import Graph, fit
from evenlink.compute import engines, threads
from evenlink.generators import marketplace, social_network
from evenlink.methods.debayes.fit import embed
from evenlink.model.packing import pack_model
from evenlink.priors import fit_prior
from evenlink.warming import warm_up
from tests.support.ray_nodes import Nodes, family, is_isolated, isolated

_NODES = 2


class Sweep(NamedTuple):
    """The median of an embedding's sweeps."""

    seconds: float
    cpu_seconds: float
    network_bytes: float


def median_sweep(graph: Graph, processes: list[psutil.Process]) -> Sweep:
    readings = []

    def read(done: float) -> None:
        everyone = [each for process in processes for each in family(process)]
        cpu = time.process_time() + sum(sum(each.cpu_times()[:2]) for each in everyone)
        readings.append((time.perf_counter(), cpu, psutil.net_io_counters().bytes_sent))

    with threads.using(_NODES):
        embed(graph, fit_prior(graph, 2), 32, 0, read, effort=0.3)
    return Sweep(*np.median(np.diff(readings, axis=0), axis=0))


@contextmanager
def peak_memory(nodes: list[psutil.Process]) -> Iterator[list[float]]:
    """For each node, the most GB that its processes held together, its object store included."""
    peaks = [0.0] * len(nodes)
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            for number, node in enumerate(nodes):
                with suppress(psutil.Error):
                    held = sum(each.memory_full_info().pss for each in family(node)) / 1e9
                    peaks[number] = max(peaks[number], held)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def shards(graph: Graph) -> None:
    """The sweeps alone. Memory has a run of its own, since watching it takes time."""
    local = median_sweep(graph, [])
    with Nodes(_NODES, store_bytes=2_000_000_000) as nodes:
        everyone = [nodes.head, *nodes.workers]
        with engines.using_ray(nodes.address, 0), peak_memory(everyone) as idle:
            median_sweep(marketplace(100_000), [])
        with engines.using_ray(nodes.address, 0), peak_memory(everyone) as busy:
            median_sweep(graph, [])
        with engines.using_ray(nodes.address, 0):
            remote = median_sweep(graph, everyone)
    print_row("A sweep", "Seconds", "CPU seconds", "MB moved")
    for name, sweep in ("Threads", local), ("Ray", remote):
        seconds = f"{sweep.seconds:.2f}", f"{sweep.cpu_seconds:.2f}"
        print_row(name, *seconds, f"{sweep.network_bytes / 1e6:.0f}")
    print_row("Peak GB", "Head", *(f"Node {number + 1}" for number in range(_NODES)))
    print_row("A tiny graph", *(f"{each:.2f}" for each in idle))
    print_row("This graph", *(f"{each:.2f}" for each in busy))


def training(graph: Graph) -> None:
    """All of the default training, with joining the cluster and starting its processes."""
    expected, local = timed(lambda: fit(graph, threads=_NODES))
    with Nodes(_NODES, store_bytes=2_000_000_000) as nodes, engines.using_ray(nodes.address, 0):
        found, remote = timed(lambda: fit(graph, threads=_NODES))
    arrays = pack_model(found).arrays
    same = all(np.array_equal(arrays[name], a) for name, a in pack_model(expected).arrays.items())
    print_row("Threads, s", "Ray, s", "Ratio", "The same model")
    print_row(f"{local:.1f}", f"{remote:.1f}", f"{remote / local:.2f}", "yes" if same else "NO")


def memory(graph: Graph) -> None:
    """All of the default training."""
    with Nodes(_NODES, store_bytes=2_000_000_000) as nodes, engines.using_ray(nodes.address, 0):
        sent = psutil.net_io_counters().bytes_sent
        with peak_memory([nodes.head, *nodes.workers]) as peaks:
            fit(graph, threads=_NODES)
        sent = psutil.net_io_counters().bytes_sent - sent
    print_row("GB moved", "Head, GB", *(f"Node {number + 1}, GB" for number in range(_NODES)))
    print_row(*(f"{each:.2f}" for each in (sent / 1e9, *peaks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["training", "shards", "memory"])
    parser.add_argument("--edges", type=int, default=30_000_000)
    parser.add_argument("--people", action="store_true", help="a social network, not a marketplace")
    arguments = parser.parse_args()
    if not is_isolated():
        command = isolated(sys.executable, "-m", "benchmarks.scaling", *sys.argv[1:])
        os.execvp(command[0], command)
    warm_up()
    graph = (social_network if arguments.people else marketplace)(arguments.edges)
    print(f"{graph.edge_count:,} edges, {graph.node_count:,} nodes")
    {"training": training, "shards": shards, "memory": memory}[arguments.what](graph)


if __name__ == "__main__":
    main()
