"""The time of a top ten over HTTP, alone and beside heavy work, and the cost of a change."""

import argparse
import http.client
import io
import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle
from threading import Event
from urllib.parse import quote

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import edges_csv, print_row, running, timed, upload
from evenlink import Graph
from evenlink.generators import marketplace
from tests.support.service import ADMIN_KEY, Remote, answer

_CALLS = 2000


def latencies(port: int, key: str, paths: list[str], stop: Event | None = None) -> list[float]:
    """In milliseconds, one request after another: a fixed number, or until `stop`."""
    connection, found = http.client.HTTPConnection("127.0.0.1", port), []

    def call(path: str) -> None:
        connection.request("GET", path, headers={"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        assert response.read() and response.status == 200

    for path in cycle(paths):
        found.append(timed(lambda path=path: call(path))[1] * 1e3)
        # Beside other work, the pause leaves that work a core.
        if stop.wait(0.005) if stop else len(found) == _CALLS:
            break
    return found


def list_paths(remote: Remote, graph: Graph) -> list[str]:
    users = graph.sides[0].ids.names[:1000]
    remote.top(users[0])
    return [f"/v1/graphs/{remote.name}/recommendations?node={user}" for user in users]


def alone(remote: Remote, graph: Graph) -> None:
    items = np.random.default_rng(0).random((len(graph.sides[1]), 33), np.float32)
    with threadpool_limits(1):
        rounds = [timed(lambda: np.argpartition(items @ items[0], 10))[1] for _ in range(_CALLS)]
    numpy, port = np.median(rounds) * 1e3, remote.service.port
    empty, listing = (
        np.median(latencies(port, ADMIN_KEY, paths))
        for paths in (["/healthz"], list_paths(remote, graph))
    )
    figures = (f"{each:.2f}" for each in (empty, numpy, listing, listing / (empty + numpy)))
    print_row(f"{len(items):,}", *figures)


def filtered(remote: Remote, graph: Graph) -> None:
    """A filter that passes a tenth of the items, over no filter."""
    shelves = [(item, i % 10) for i, item in enumerate(graph.sides[1].ids.names)]
    answer(remote.upload("catalog", [("id", "shelf"), *shelves]))
    paths = list_paths(remote, graph)
    narrowed = [f"{path}&filter={quote(json.dumps({'shelf': 3}))}" for path in paths]
    port = remote.service.port
    plain, narrow = (np.median(latencies(port, ADMIN_KEY, each)) for each in (paths, narrowed))
    print(f"Filtered: {narrow:.2f} ms, {narrow / plain:.2f} times an unfiltered list", flush=True)


def counted(remote: Remote, graph: Graph) -> None:
    """A list that counts, over a preview. The mean includes the steps of the prices."""
    paths = list_paths(remote, graph)
    # They take turns, and no request follows one for the same user.
    previews = [f"{path}&preview=true" for path in reversed(paths)]
    mixed = [path for pair in zip(paths, previews, strict=True) for path in pair]
    times = np.reshape(latencies(remote.service.port, ADMIN_KEY, mixed), (-1, 2))
    median, mean = (np.divide(*average(times, axis=0)) for average in (np.median, np.mean))
    print(f"Counted, over a preview: {median:.2f} by median, {mean:.2f} by mean", flush=True)


def changes(remote: Remote, graph: Graph) -> None:
    users, items, number = *(side.ids.names for side in graph.sides), count()
    kinds = {
        "one edge": lambda i: [[users[i], items[-i]]],
        "a new user with 20 edges": lambda i: [[f"new-{i}", item] for item in items[i : i + 20]],
        "1,000 edges": lambda i: [[user, items[-i]] for user in users[:1000]],
    }
    for name, pairs in kinds.items():
        bodies = [pairs(next(number)) for _ in range(50)]
        seconds = [timed(lambda b=b: answer(remote.post("edges", add=b)))[1] for b in bodies]
        print_row(f"{graph.edge_count:,}", name, f"{np.median(seconds) * 1e3:.1f}")


def beside_work(remote: Remote, graph: Graph) -> None:
    users, items = (side.ids.names for side in graph.sides)
    file, pairs = edges_csv(graph), list(zip(users[:100_000], cycle(items), strict=False))
    works: dict[str, Callable[[], object]] = {
        "nothing": lambda: Event().wait(3),
        "an upload": lambda: answer(remote.call("PUT", "edges", files={"file": io.BytesIO(file)})),
        "a download of the edges": lambda: remote.get("edges"),
        "a download of the embeddings": lambda: remote.get("models/live/embeddings"),
        "10 batches of 1,000 lists": lambda: [
            answer(remote.post("recommendations", nodes=users[:1000])) for _ in range(10)
        ],
        "10 batches of 100,000 scores": lambda: [
            answer(remote.post("scores", pairs=pairs)) for _ in range(10)
        ],
        "training and promotion": lambda: remote.run("models", promote=True),
    }
    paths, context = list_paths(remote, graph), multiprocessing.get_context("spawn")
    # In a process of its own, so that this one's work is not counted as the service's.
    with context.Manager() as manager, ProcessPoolExecutor(1, context) as pool:
        pool.submit(latencies, remote.service.port, ADMIN_KEY, paths).result()
        for name, work in works.items():
            stop = manager.Event()
            probe = pool.submit(latencies, remote.service.port, ADMIN_KEY, paths, stop)
            _, seconds = timed(work)
            stop.set()
            percentiles = np.percentile(probe.result(), [50, 99, 100])
            print_row(name, f"{seconds:.1f}", *(f"{each:.1f}" for each in percentiles))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=12_150_000, help="which gives 135,000 items")
    graphs = [marketplace(edges) for edges in (153_000, parser.parse_args().edges)]
    with running() as service:
        remotes = [upload(service, graph)[0] for graph in graphs]
        for remote in remotes:
            remote.run("models")
        print_row("Items", "Empty request, ms", "numpy, ms", "Top ten, ms", "Ratio")
        for pair in zip(remotes, graphs, strict=True):
            alone(*pair)
        for pair in zip(remotes, graphs, strict=True):
            counted(*pair)
        filtered(remotes[-1], graphs[-1])
        print_row("During", "Which takes, s", "Median, ms", "p99, ms", "Worst, ms")
        beside_work(remotes[-1], graphs[-1])
        print_row("Edges", "Change", "Median, ms")
        for pair in zip(remotes, graphs, strict=True):
            changes(*pair)


if __name__ == "__main__":
    main()
