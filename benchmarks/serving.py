"""The time of a top ten over HTTP, alone and beside work, and of exports, scores and changes."""

import argparse
import http.client
import io
import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count, cycle
from threading import Event
from urllib.parse import quote

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.harness import edges_csv, print_row, running, timed, upload
from evenlink import Graph
from evenlink.generators import marketplace
from evenlink.graph.attributes import NodeTable
from tests.support.service import ADMIN_KEY, Remote, Service, answer

_CALLS = 2000
_REPEATS = 3
_WRITERS = 32
_PARTS = "export", "million", "lists"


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
        rounds = [timed(lambda: np.argpartition(items @ items[0], 10))[1] for _ in range(200)]
    numpy, port = np.median(rounds) * 1e3, remote.service.port
    empty, listing = (
        np.median(latencies(port, ADMIN_KEY, paths))
        for paths in (["/healthz"], list_paths(remote, graph))
    )
    figures = (f"{each:.2f}" for each in (empty, numpy, listing))
    print_row(f"{len(items):,}", *figures, f"{listing / (empty + numpy):.3f}")


def agreement(remote: Remote, graph: Graph) -> None:
    users = graph.sides[0].ids.names[:300]
    shares = [len({*remote.top(user)} & {*remote.top(user, exact=True)}) / 10 for user in users]
    print(f"The last has {np.mean(shares):.1%} of the exact top tens", flush=True)


def export(remote: Remote, graph: Graph) -> None:
    """From the request to its success, beside implicit's batch of as many top tens."""
    from implicit.als import AlternatingLeastSquares

    matrix = sparse.csr_matrix(graph.matrix(), dtype=np.float32)
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(32, iterations=1)
        peer.fit(matrix, show_progress=False)
    works = (
        lambda: remote.run("exports", k=10, format="parquet"),
        lambda: peer.recommend(np.arange(matrix.shape[0]), matrix),
    )
    ours, theirs = np.median([[timed(work)[1] for work in works] for _ in range(_REPEATS)], axis=0)
    users, items = matrix.shape
    print(
        f"An export for {users:,} users of {items:,} items: {ours:.2f} s, "
        f"{ours / theirs:.2f} of implicit's batch",
        flush=True,
    )


def scores(remote: Remote, graph: Graph) -> None:
    pairs = _distinct_pairs(graph)
    times = [timed(lambda: answer(remote.post("scores", pairs=pairs)))[1] for _ in range(_REPEATS)]
    print(f"{len(pairs):,} scores of as many users: {np.median(times):.2f} s", flush=True)


def stream(remote: Remote, graph: Graph) -> None:
    """The service's processor time for a one-edge write, over that for an empty request."""
    service, users, items = remote.service, *(side.ids.names for side in graph.sides)

    def cpu_seconds(call: Callable[[int], object]) -> float:
        before = sum(service.process.cpu_times()[:2])
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(call, range(_CALLS)))
        return sum(service.process.cpu_times()[:2]) - before

    def write(number: int) -> None:
        answer(remote.post("edges", add=[[users[number], items[number % len(items)]]]))

    empty = cpu_seconds(lambda _: answer(service.http.get("/healthz")))
    ratio = cpu_seconds(write) / empty
    print(f"A one-edge write among {_WRITERS} writers: {ratio:.1f} empty requests", flush=True)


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
    users, file, pairs = graph.sides[0].ids.names, edges_csv(graph), _distinct_pairs(graph)
    works: dict[str, Callable[[], object]] = {
        "nothing": lambda: Event().wait(3),
        "an upload": lambda: answer(remote.call("PUT", "edges", files={"file": io.BytesIO(file)})),
        "a download of the edges": lambda: remote.get("edges"),
        "a download of the embeddings": lambda: remote.get("models/live/embeddings"),
        "10 batches of 1,000 lists": lambda: [
            answer(remote.post("recommendations", nodes=users[:1000])) for _ in range(10)
        ],
        "3 batches of 100,000 scores": lambda: [
            answer(remote.post("scores", pairs=pairs)) for _ in range(3)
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


def long_catalogue(items: int) -> Graph:
    """A shop with five edges for each item. Most picks come from one aisle for each user."""
    rng = np.random.default_rng(0)
    users, aisles, edges = items // 6, 60, 5 * items
    activity = rng.lognormal(0, 0.9, users)
    sources = rng.choice(users, edges, p=activity / activity.sum())
    aisle = np.where(rng.random(edges) < 0.7, sources % aisles, rng.integers(aisles, size=edges))
    targets = (items // aisles * rng.random(edges) ** 2).astype(int) * aisles + aisle
    nodes = [NodeTable.of(map(str, range(size)), {}) for size in (users, items)]
    graph = Graph.from_indices(nodes, sources, targets).without_isolated()
    groups = rng.choice(["a", "b"], len(graph.sides[0])).tolist()
    return graph.with_attributes(
        {"group": dict(zip(graph.sides[0].ids.names, groups, strict=True))}
    )


def _distinct_pairs(graph: Graph) -> list[tuple[str, str]]:
    users, items = (side.ids.names for side in graph.sides)
    return list(zip(users[:100_000], cycle(items), strict=False))


def _trained(service: Service, graph: Graph) -> tuple[Remote, Graph]:
    remote, _ = upload(service, graph)
    remote.run("models")
    return remote, graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=12_150_000, help="which gives 135,000 items")
    parser.add_argument("--items", type=int, default=1_100_000, help="of the longest catalogue")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    heading = "Items", "Empty request, ms", "numpy, ms", "Top ten, ms", "Ratio"
    with running() as service:
        if "export" in arguments.only:
            export(*_trained(service, marketplace(arguments.edges // 10)))
        if "million" in arguments.only:
            longest = _trained(service, long_catalogue(arguments.items))
            print_row(*heading)
            alone(*longest)
            agreement(*longest)
            answer(longest[0].delete(), 204)
        if "lists" not in arguments.only:
            return
        small, large = (_trained(service, marketplace(each)) for each in (153_000, arguments.edges))
        print_row(*heading)
        for measure in alone, counted:
            measure(*small)
            measure(*large)
        scores(*large)
        filtered(*large)
        print_row("During", "Which takes, s", "Median, ms", "p99, ms", "Worst, ms")
        beside_work(*large)
        print_row("Edges", "Change", "Median, ms")
        changes(*small)
        changes(*large)
        stream(*small)


if __name__ == "__main__":
    main()
